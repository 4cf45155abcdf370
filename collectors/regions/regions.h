/* Beginning and ending regions. */
#pragma once

#include "collectors/regions/region_thread.h"

/* These are called outside thread_enter. */
void region_begin(region_domain domain, const char *name);
void region_begin_named(region_domain domain, name_id name);

/* Ends the domain's innermost region. */
void region_end(region_domain domain);

/* For the life cycle, inside thread_enter. The first begins again what a forking thread had open,
 * and the second ends what a thread has left open. */
void region_inherit(struct thread *thread, struct region_thread *state,
                    const struct region_thread *parent);
void region_cut_short(struct thread *thread, struct region_thread *state);
