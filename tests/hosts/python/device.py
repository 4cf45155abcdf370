"""Allocates device memory and builds a program, each on a line that the tests know."""

import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 1 << 20)
cl.Program(context, "kernel void nothing(void) {}").build()
