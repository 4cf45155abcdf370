"""Usage: waves.py [ROUNDS] [timed]. Runs a heavy and a light shader through wgpu, and prints JSON:
a digest of the results, the loops' seconds and, if `timed`, its own timestamps' total for each."""

import hashlib
import json
import sys
import time
from array import array

import wgpu
from wgpu.backends.wgpu_native.extras import set_instance_extras

SHADER = """
@group(0) @binding(0) var<storage, read_write> values: array<f32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    var x = values[id.x];
    for (var step = 0; step < STEPS; step++) { x = sin(x) + 1.0; }
    values[id.x] = x + f32(id.x);
}"""
GROUPS = 1024
ROUNDS = int(sys.argv[1]) if len(sys.argv) > 1 else 20
IS_TIMED = "timed" in sys.argv

set_instance_extras(backends=["Vulkan"], flags=["Debug"])  # Passes the labels on to Vulkan.
adapters = wgpu.gpu.enumerate_adapters_sync()
adapter = next(each for each in adapters if each.info["backend_type"] == "Vulkan")
device = adapter.request_device_sync(required_features=["timestamp-query"] if IS_TIMED else [])
values = device.create_buffer_with_data(data=bytes(GROUPS * 64 * 4), usage="STORAGE|COPY_SRC")
if IS_TIMED:
    queries = device.create_query_set(type="timestamp", count=2)
    stamps = device.create_buffer(size=16, usage="QUERY_RESOLVE|COPY_SRC")
    ENDS = {"query_set": queries, "beginning_of_pass_write_index": 0, "end_of_pass_write_index": 1}


def prepare(label, steps):
    module = device.create_shader_module(label=label, code=SHADER.replace("STEPS", str(steps)))
    stage = {"module": module, "entry_point": "main"}
    pipeline = device.create_compute_pipeline(label=label, layout="auto", compute=stage)
    entries = [{"binding": 0, "resource": {"buffer": values}}]
    layout = pipeline.get_bind_group_layout(0)
    return pipeline, device.create_bind_group(layout=layout, entries=entries)


def dispatch(label, pipeline, group):
    """Gives its nanoseconds on the device, or 0 if it is not timed."""
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass(label=label, timestamp_writes=ENDS if IS_TIMED else None)
    work.set_pipeline(pipeline)
    work.set_bind_group(0, group)
    work.dispatch_workgroups(GROUPS)
    work.end()
    if IS_TIMED:
        encoder.resolve_query_set(queries, 0, 2, stamps, 0)
    device.queue.submit([encoder.finish()])  # SUBMITS
    if not IS_TIMED:
        return 0
    start, end = array("Q", bytes(device.queue.read_buffer(stamps)))
    return end - start


digest = hashlib.sha256()
device_ns = {}
seconds = 0.0
for label, steps in ("heavy", 200), ("light", 20):
    pipeline, group = prepare(label, steps)
    device_ns[label] = 0
    started = time.perf_counter()
    for _ in range(ROUNDS):
        device_ns[label] += dispatch(label, pipeline, group)
        digest.update(device.queue.read_buffer(values))
    seconds += time.perf_counter() - started
print(json.dumps({"digest": digest.hexdigest(), "device_ns": device_ns, "seconds": seconds}))
