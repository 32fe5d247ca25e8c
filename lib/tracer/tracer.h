/* SPDX-License-Identifier: MIT */
/* The inside of a tracer. */
#pragma once

#include <pmutrace/tracer.h>

#include "base/merge.h"
#include "tracer/names.h"

struct pt_trace;

struct pt_tracer_buffer {
	struct pt_instance instance;
	const char *function_tracer; /* or NULL */
	uint32_t flags;
	uint32_t pages; /* that each CPU holds, at most */
	bool armed; /* its streams are open */
	uint64_t window; /* the latest snapshot holds nothing earlier than this */
	uint64_t horizon; /* a live read delivers nothing later than this */
};

/* One CPU of one buffer. */
struct pt_tracer_cpu {
	int fd;
	int stats_fd; /* or -1 */
	uint32_t buffer;
	uint32_t cpu;
	/* The page that a live read is in; or, for snapshots, the pages of the last one. */
	struct pt_text pages;
	struct pt_page_walk walk;
	struct pt_loss loss; /* comes before the walk's record, or before the snapshot's pages */
	bool has_record; /* live, in the walk; while draining, probably in the kernel */
	bool partly_read; /* a recording has taken the start of the page that the kernel is filling
			   */
};

enum pt_tracer_use {
	PT_TRACER_UNUSED,
	PT_TRACER_LIVE,
	PT_TRACER_FILE,
	PT_TRACER_FLIGHT
};

/* What the partial file of a recording has been given. */
struct pt_partial_state {
	uint64_t committed_ns, named_ns; /* when each was last done, on CLOCK_MONOTONIC */
	uint64_t complete_until; /* it has every event before this, on the first buffer's clock */
	size_t formats;
	bool has_addresses;
	struct pt_text new_names; /* since the last commit */
	size_t unlisted; /* bytes of new names since its section of names was written */
	struct pmutrace_error *failure; /* of the first commit; waits for the first drain */
};

struct pmutrace_tracer {
	struct pmutrace_reader reader; /* holds the references; poll_fd is an epoll descriptor */
	pid_t owner;
	char *tracefs;
	char *marker_path;
	struct pt_text available; /* every "SYSTEM:NAME", each ended by a NUL */
	struct pt_page_layout layout;
	PT_VEC(struct pt_tracer_buffer) buffers;
	PT_VEC(struct pt_tracer_cpu) streams;
	int tick; /* a timer that makes poll_fd readable while the buffers are far from full */
	enum pt_tracer_use use;
	bool follows, follows_tasks, started, running;
	bool has_addresses; /* its records need the kernel's symbols */
	struct pt_name_watch names; /* opened by the first start */
	/* If it follows tasks: the tids of the records in the current file. */
	struct pt_map recorded;
	/* The followed threads, if what they start is followed too. */
	struct pt_map ancestors;

	/* live.c */
	pt_merge heap; /* the streams with something to deliver, by time */
	struct pt_arena batch;
	struct pmutrace_error *fault; /* waits for the next read */
	bool last_round, tick_due;

	/* record.c */
	struct pt_recording *recording;
	struct pt_partial_state partial;
	int pipe[2];
	uint8_t *transfer;
};

/* tracer.c */

/* Refuse NULL, and a tracer that was inherited through fork(). */
int pt_tracer_check(const struct pmutrace_tracer *tracer, struct pmutrace_error **err);
/* The same, and refuse a second way of taking the events. */
int pt_tracer_use(struct pmutrace_tracer *tracer, enum pt_tracer_use use,
		  struct pmutrace_error **err);

/* buffer.c */

int pt_tracer_new_buffer(struct pmutrace_tracer *tracer, const char *name,
			 const struct pmutrace_tracer_options *callers,
			 struct pmutrace_error **err);
/* Switch the function tracer on, and open the streams. */
int pt_tracer_arm(struct pmutrace_tracer *tracer, uint32_t index, struct pmutrace_error **err);

/* stream.c */

/* Take the stream's next page, which may be only partly filled: 1, or 0 if it has none. */
int pt_tracer_cpu_read(const struct pmutrace_tracer *tracer, const struct pt_tracer_cpu *stream,
		       void *page, struct pmutrace_error **err);
/* What a failed read or splice means: 0 if only that there is nothing to take. */
int pt_tracer_cpu_failed(const struct pt_tracer_cpu *stream, int errnum,
			 struct pmutrace_error **err);
int pt_tracer_cpu_damaged(const struct pt_tracer_cpu *stream, struct pmutrace_error **err);
/*
 * The kernel's counts, as text. Opening or closing a file of tracefs waits for anyone who is making
 * or removing an instance, so a caller that will ask again while events flow keeps it open.
 */
#define PT_STATS_SIZE 1024
int pt_tracer_cpu_stats(const struct pmutrace_tracer *tracer, struct pt_tracer_cpu *stream,
			bool keep, char stats[PT_STATS_SIZE], struct pmutrace_error **err);
/* The time on a buffer's clock, rounded down to a microsecond. */
int pt_tracer_now(const struct pmutrace_tracer *tracer, uint32_t buffer, uint64_t *now,
		  struct pmutrace_error **err);
/* The time on the first buffer's clock, rounded up, so that no event so far is later. */
int pt_tracer_now_or_later(const struct pmutrace_tracer *tracer, uint64_t *now,
			   struct pmutrace_error **err);
/* Tie the first buffer's clock to the date. */
int pt_tracer_date(struct pmutrace_tracer *tracer, struct pmutrace_error **err);
int pt_tracer_update_totals(struct pmutrace_reader *reader, struct pmutrace_error **err);
/* Start the timer so that it fires at once, or after one period. */
void pt_tracer_set_tick(const struct pmutrace_tracer *tracer, bool at_once);
/* Wait until the descriptor polls readable, or for the timeout. False unless it did. */
bool pt_tracer_wait(const struct pmutrace_tracer *tracer, int32_t timeout_ms);

/* headers.c */

/* Make reader.tracing and the layout, from the first buffer's instance. */
int pt_tracer_read_headers(struct pmutrace_tracer *tracer, struct pmutrace_error **err);
int pt_tracer_add_format(struct pmutrace_tracer *tracer, const char *system, const char *name,
			 struct pmutrace_error **err);
/* From now on, files get all the kernel's symbols. */
void pt_tracer_want_symbols(struct pmutrace_tracer *tracer);

/* live.c */

int pt_tracer_read(struct pmutrace_reader *reader, struct pmutrace_record *records, size_t capacity,
		   int32_t timeout_ms, size_t *count, struct pmutrace_error **err);

/* file.c */

/* Give a new trace the tracer's buffers and machine. */
int pt_tracer_begin_file(struct pmutrace_tracer *tracer, struct pt_trace *trace,
			 struct pmutrace_error **err);
/* The file has a record of the task, and so gets its names. */
int pt_tracer_name_in_file(struct pmutrace_tracer *tracer, int32_t tid,
			   struct pmutrace_error **err);
/* Give it what is known only at its end. It covers the times from began to ended. */
int pt_tracer_end_file(struct pmutrace_tracer *tracer, struct pt_trace *trace, uint64_t began,
		       uint64_t ended, struct pmutrace_error **err);

/* record.c */

/* Add a PT_OPTION_* to the file that is being recorded. The partial file gets it too. */
int pt_tracer_add_option(struct pmutrace_tracer *tracer, uint16_t id, const void *data, size_t size,
			 struct pmutrace_error **err);

/* partial.c */

/* Make what has been recorded readable in the partial file. It has all events until that time. */
int pt_tracer_commit(struct pmutrace_tracer *tracer, uint64_t until, struct pmutrace_error **err);
void pt_tracer_forget_partial(struct pmutrace_tracer *tracer);
