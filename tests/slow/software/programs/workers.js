// Worker threads, the thread pool, WebAssembly's guard pages and a child process.
const { Worker, isMainThread, parentPort } = require("worker_threads");
const { execFileSync } = require("child_process");
const zlib = require("zlib");

if (isMainThread) {
    const results = [1, 2, 3].map(
        () => new Promise((resolve) => new Worker(__filename).once("message", resolve)));
    Promise.all(results).then((sizes) => {
        console.log(sizes, new WebAssembly.Memory({ initial: 10 }).grow(10));
        console.log(execFileSync(process.execPath, ["-p", "6 * 7"]).toString());
    });
} else {
    const text = JSON.stringify(Array.from({ length: 300000 }, (_, index) => ({ index })));
    zlib.gzip(text, (error, packed) => parentPort.postMessage(packed.length));
}
