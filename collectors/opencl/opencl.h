/* The `opencl` counter. */
#pragma once

#include "shim/collector.h"

extern INTERNAL struct collector opencl_collector;
