/* SPDX-License-Identifier: MIT */
/*
 * Learning what every task was called at every moment. The kernel's own table, saved_cmdlines,
 * drops names when tasks come and go quickly, and has only the last. So an instance of its own
 * records each birth and rename on the machine, and /proc names the tasks that were there before.
 */
#pragma once

#include "record/ftrace/page.h"
#include "record/reader.h"
#include "tracer/instance.h"

/* Starts zeroed. */
struct pt_name_watch {
	struct pt_instance instance;
	struct pmutrace_reader *reader; /* whose history is filled */
	struct pt_map
		*ancestors; /* the threads whose descendants are followed; set it after opening */
	const char *tracefs;
	struct pt_page_layout layout;
	uint8_t *page;
	PT_VEC(int) cpus; /* a descriptor for each */
	struct pt_arena arena;
	struct pt_name_event {
		uint32_t id;
		const struct pt_field *tid, *name, *old_name, *flags; /* all but name may be NULL */
	} birth, rename;

	bool sees_tasks; /* /proc has every task, under the id that ftrace uses */
	bool missed; /* changes happened that were not seen, so /proc must be read again */
	uint64_t seen_until; /* nothing before this time was missed */
	uint64_t table_read_ns;
	size_t namings_kept; /* by the last pt_name_watch_forget() */
	/* If not NULL, gets each new name as in a PT_OPTION_TASK_NAMES. */
	struct pt_text *news;
};

/* Make the instance, on the clock of the reader's first buffer. On failure it is zeroed again. */
int pt_name_watch_open(struct pt_name_watch *watch, struct pmutrace_reader *reader,
		       const char *tracefs, struct pt_page_layout layout,
		       struct pmutrace_error **err);
void pt_name_watch_free(struct pt_name_watch *watch, bool owner);
int pt_name_watch_switch(struct pt_name_watch *watch, bool on, struct pmutrace_error **err);
/* Bring the history up to date. now is the time on its clock, a moment ago. */
int pt_name_watch_update(struct pt_name_watch *watch, uint64_t now, struct pmutrace_error **err);
/* The same, leaving nothing for later, because a file is about to be finished. */
int pt_name_watch_complete(struct pt_name_watch *watch, uint64_t now, struct pmutrace_error **err);
/*
 * Drop the names that were replaced before that time, and the tasks that ended before it with no
 * records, once there are enough to be worth it.
 */
void pt_name_watch_forget(struct pt_name_watch *watch, uint64_t time);
