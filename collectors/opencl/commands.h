/* The handlers of the functions that enqueue commands or wait for them. */
#pragma once

#include "collectors/opencl/call.h"

void opencl_launch_range(struct opencl_call *call);
void opencl_launch_task(struct opencl_call *call);
void opencl_launch_native(struct opencl_call *call);
void opencl_launch_command_buffer(struct opencl_call *call);

/* For a transfer that its line in the table describes in full. */
void opencl_transfer(struct opencl_call *call);

void opencl_transfer_map(struct opencl_call *call);
void opencl_transfer_map_pointer(struct opencl_call *call);
void opencl_transfer_unmap(struct opencl_call *call);
void opencl_transfer_between_pointers(struct opencl_call *call);
void opencl_transfer_migrate_objects(struct opencl_call *call);
void opencl_transfer_migrate_pointers(struct opencl_call *call);

/* For a marker or barrier with a wait list. */
void opencl_barrier(struct opencl_call *call);

void opencl_finish(struct opencl_call *call);

/* For a call after which commands are likely to have finished. */
void opencl_collect_after(struct opencl_call *call);

/* For a call that perfshim's events could affect, by keeping a queue or a context alive. */
void opencl_collect_before(struct opencl_call *call);

void opencl_get_event_info(struct opencl_call *call);
