/* SPDX-License-Identifier: MIT */
/* The library's main flows, written once so that they can be run under every kind of disturbance.
 */
#pragma once

#include <pmutrace/pmutrace.h>

#include "inject.h"
#include "test.h"

#define MAX_OWNED 128

enum sizes {
	SIZES_SAME,
	SIZES_OLDER, /* rows lack their last 8 bytes; options end after the last field that is set
		      */
	SIZES_NEWER, /* both have a tail of zeros */
	SIZES_UNKNOWN, /* one of the options has a tail that is not zero */
};

struct run {
	/* Set by the test. */
	const char *directory;
	enum sizes sizes;
	int unknown_at; /* which of the options, from 1 */
	unsigned int order; /* seeds the order in which handles are freed */
	void (*halfway)(struct run *run);
	/* Results. The digest covers all that must be the same in every successful run. */
	uint64_t digest;
	const char *wrong;
	size_t unnamed, summary_size; /* what a profile says of its quality */
	struct pmutrace_error *error;
	int status, options_seen;
	/* Private. */
	struct owned {
		void *handle;
		void (*release)(void *);
	} owned[MAX_OWNED];
	int owned_count;
	char path[256];
	bool path_pending;
	int outputs;
};

struct flow {
	const char *name;
	void (*prepare)(void); /* makes the inputs in the current directory, or skips */
	void (*body)(struct run *run);
};

/* meson finds each line "const struct flow NAME = ..." in this folder, and lists it in EVERY_FLOW.
 */
#define FLOW(name) extern const struct flow name;
EVERY_FLOW
#undef FLOW

/* Run a flow, free its handles, and check that it left no file but whole outputs. */
void flow_run(const struct flow *flow, struct run *run);
void flow_release(struct run *run);

/* The rest is for flows, in which the variable is called run. A failed call ends the flow. */
#define TRY(function, ...)                                          \
	do {                                                        \
		inject_arm(true);                                   \
		run->status = (function)(__VA_ARGS__, &run->error); \
		inject_arm(false);                                  \
		if (run->status)                                    \
			return;                                     \
	} while (0)
/* Declare a handle, and make it. */
#define MAKE(kind, name, function, ...)      \
	struct pmutrace_##kind *name = NULL; \
	TRY(function, __VA_ARGS__, &name);   \
	flow_own(run, name, release_##kind)
#define RELEASE(kind)                               \
	static inline void release_##kind(void *it) \
	{                                           \
		pmutrace_##kind##_free(it);         \
	}
RELEASE(context);
RELEASE(events);
RELEASE(listing);
RELEASE(metrics);
RELEASE(target);
RELEASE(counters);
RELEASE(filter);
RELEASE(sampler);
RELEASE(tally);
RELEASE(tracer);
RELEASE(marks);
RELEASE(reader);
RELEASE(renderer);
RELEASE(writer);
RELEASE(profile);
RELEASE(job);
RELEASE(table);
RELEASE(diff);
RELEASE(io);
RELEASE(capture);
RELEASE(symbolizer);
void flow_own(struct run *run, void *handle, void (*release)(void *));

/* Options, and rows that the library reads, as a program of another release would pass them. */
#define OPTIONS(kind, ...) \
	flow_options(run, &(struct pmutrace_##kind){ __VA_ARGS__ }, sizeof(struct pmutrace_##kind))
const void *flow_options(struct run *run, const void *options, size_t size);
#define GIVEN(row) flow_given(run, row, sizeof(*(row))), flow_given_size(run, row, sizeof(*(row)))
const void *flow_given(struct run *run, const void *row, size_t size);
size_t flow_given_size(struct run *run, const void *row, size_t size);

/* Declare room for rows that the library writes. Pass it with ROOM(), and read it with ROW(). */
#define ROWS(kind, name, count)                                                  \
	size_t name##_size = flow_row_size(run, sizeof(struct pmutrace_##kind)); \
	struct pmutrace_##kind *(name) = flow_rows(run, name##_size, count)
/* The same for rows that go back to the library. Those must be whole: no release has smaller. */
#define WHOLE_ROWS(kind, name, count)                                                           \
	size_t name##_size = sizeof(struct pmutrace_##kind) + 16 * (run->sizes == SIZES_NEWER); \
	struct pmutrace_##kind *(name) = flow_rows(run, name##_size, count)
#define ROOM(name) name, name##_size
#define ROW(name, index) ((typeof(name))flow_row(run, name, name##_size, index))
size_t flow_row_size(const struct run *run, size_t size);
void *flow_rows(struct run *run, size_t size, size_t count);
const void *flow_row(const struct run *run, const void *rows, size_t size, size_t index);

void note(struct run *run, uint64_t value);
void note_text(struct run *run, const char *text);
/* What the workload makes certain. A run that gets it wrong without an error fails the test. */
#define expect(run, truth) ((run)->wrong = (truth) ? (run)->wrong : #truth)
/* A path that holds an older file. Say when it is written, and whether its bytes are steady. */
const char *flow_output(struct run *run, const char *suffix);
void flow_written(struct run *run, bool steady);
/* Write a table to a file whose name ends in @suffix, which chooses the format. */
void flow_write_table(struct run *run, struct pmutrace_table *table, const char *suffix);
/* Call this with the handles open and at work. */
void flow_halfway(struct run *run);
