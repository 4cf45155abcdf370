"""Launches one kernel 40 times and checks its result. Prints its device time and the loader."""

from pathlib import Path

import numpy as np
import pyopencl as cl

SOURCE = """kernel void square(global int *sums) {
    int i = get_global_id(0);
    sums[i] += i * i;
}"""
LAUNCHES = 40

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
square = cl.Program(context, SOURCE).build().square
sums = np.zeros(64, dtype=np.int32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=sums)
events = [square(queue, sums.shape, None, buffer) for _ in range(LAUNCHES)]
cl.enqueue_copy(queue, sums, buffer)
assert list(sums) == [LAUNCHES * i * i for i in range(len(sums))]

total = sum(event.profile.end - event.profile.start for event in events)
loader = next(word for word in Path("/proc/self/maps").read_text().split() if "libOpenCL" in word)
print(f"total_ns,loader\n{total},{loader}")
