/* SPDX-License-Identifier: MIT */
/* Workloads with a known number of page faults, and the draining of samplers and other readers. */
#pragma once

#include <pmutrace/reader.h>
#include <pmutrace/record.h>
#include <pmutrace/sampler.h>
#include <pmutrace/source.h>
#include <pmutrace/target.h>

#include "test.h"

#define SAMPLER_OPTIONS(...) \
	(&(struct pmutrace_sampler_options){ sizeof(struct pmutrace_sampler_options), __VA_ARGS__ })
#define TARGET_OF(...)                                                                             \
	sampling_target(&(struct pmutrace_target_options){ sizeof(struct pmutrace_target_options), \
							   __VA_ARGS__ })

/* Untouched pages, at the same address in forked children. */
struct region {
	char *start;
	size_t pages;
};

struct region region_new(size_t pages);
/* Make exactly that many faults, from that page on. The pages are then untouched again. */
void region_touch(struct region region, size_t first, size_t count);
/* The page that a sample's address is in, or -1. */
long region_page(struct region region, const struct pmutrace_record *record);

/* Records with copies of all that they point to. */
struct drained {
	struct pmutrace_record *records;
	size_t count;
	size_t of_type[16];
	size_t backwards; /* those that are earlier than one before them */
	uint64_t latest, lost;
};

#define drained_for_each(record, all)                                 \
	for (const struct pmutrace_record *(record) = (all)->records; \
	     (record) && (record) < (all)->records + (all)->count; (record)++)

/* One read, whose count it returns. */
size_t drain_once(struct pmutrace_reader *reader, size_t capacity, int timeout_ms,
		  struct drained *all);
/* Read to the end. */
void drain(struct pmutrace_reader *reader, size_t capacity, struct drained *all);
/* The samples in the region; for a tid other than 0, only that thread's. */
size_t drained_in(const struct drained *all, struct region region, int32_t tid);
void drained_free(struct drained *all);

struct pmutrace_target *sampling_target(const struct pmutrace_target_options *options);
/* Resolve and open. The result is that of the open, with its error in test_error. */
int sampling_try(const char *names, const struct pmutrace_sampler_options *options,
		 struct pmutrace_sampler **sampler);
/* Open and start, or skip if this user may not open such events. Frees the options' target. */
struct pmutrace_sampler *sampling_start(const char *events,
					const struct pmutrace_sampler_options *options);
/* Stop, drain and free. */
struct pmutrace_sampler_totals sampling_finish(struct pmutrace_sampler *sampler,
					       struct drained *all);

/* A forked child that runs body once it is let go. With a uid other than 0, as that user. */
struct worker {
	int32_t pid;
	int gate;
};

struct worker worker_new(uid_t uid, void (*body)(struct region region), struct region region);
void worker_go(struct worker worker);
void worker_wait(struct worker worker);
/* A body that touches the whole region. */
void touch_all(struct region region);

void become_user(uid_t uid);
/* Move to the nth of the CPUs that were allowed at the first call, and return its number. */
int move_to_cpu(size_t nth);
uint64_t sampling_now(void);
/* Use that much CPU time. */
void spin_ms(unsigned int ms);
