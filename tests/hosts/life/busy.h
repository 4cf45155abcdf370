#pragma once

/* The threads that run at once, and the size class of the blocks that they count. */
enum {
    BUSY_THREADS = 4,
    BUSY_CLASS_BYTES = 8192
};
