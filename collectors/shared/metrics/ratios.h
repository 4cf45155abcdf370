/* The table `ratio_definitions`. The command makes `ratios` from it, since only the command sees
 * every process. Both functions keep errno. */
#pragma once

void ratios_define(const char *name, const char *numerator, const char *denominator);

/* Gives a forked child its parent's definitions. It is called when the child first has a counter or
 * a latency key, so that a child with neither records nothing. */
void ratios_record_inherited(void);
