#pragma once

#include "report/core/format.h"

/* The process's arguments as one text, quoted as a shell needs them; NAME_NONE without /proc.
 * It takes 100 KiB of stack. */
name_id command_line_name(void);
