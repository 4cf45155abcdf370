/* The real libcupti behind the double: the toolkit's, or the one in DOUBLE_REAL_CUPTI. */
#pragma once

void *real_cupti_function(const char *name);

#define REAL(name) ((__typeof__(name) *)real_cupti_function(#name))
