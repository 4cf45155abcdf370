/* Rewrites the slots through which a module reaches its imports. */
#pragma once

#include "shim/hook_scope.h"

/* Applies every registered hook to a module that the loader has finished relocating. Doing it again
 * changes nothing. Call it during a visit. */
void hook_patch_module(const struct hook_module *module);
