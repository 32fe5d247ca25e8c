/* SPDX-License-Identifier: MIT */
/* What the tests of tracers share. */
#pragma once

#include <pmutrace/marks.h>
#include <pmutrace/reader.h>
#include <pmutrace/record.h>
#include <pmutrace/source.h>
#include <pmutrace/tracer.h>

#include "actor.h"

#define TRACEFS "/sys/kernel/tracing"
/* Its argument numbers the calls. */
#define KNOWN_CALL "syscalls:sys_enter_getpgid"

/* Each instance takes seconds under emulation, so there this skips unless slow tests are wanted. */
void tracer_slow_in_guest(void);
/* Skips unless tracing is allowed here. events may be NULL. */
struct pmutrace_tracer *tracer_open(struct pmutrace_tracer_options options, const char *events);
void tracer_follow(struct pmutrace_tracer *tracer, struct pmutrace_target_options options);
/* With KNOWN_CALL, following this thread, and started. */
struct pmutrace_tracer *tracer_on_self(uint64_t buffer_size);
struct pmutrace_marks *tracer_marks(struct pmutrace_tracer *tracer);
/* Make that many known calls, numbered on from the last that this process made, and from 0. */
void tracer_calls(long count);
/* How many instances that process owns. */
int tracer_instances(int pid);
/* A file of the tracer's first instance. */
const char *tracer_file(struct pmutrace_tracer *tracer, const char *name);

struct tracer_tally {
	long calls, first, last; /* the known calls, and their numbers */
	long skipped; /* numbers missing between the first and the last */
	long others, losses;
	long by_buffer[2];
	int32_t tid; /* of the known calls; -1 if several threads made them */
	const char *marks; /* the lines, joined */
};

/* Read to the end, and check that time never goes back. */
struct tracer_tally tracer_tally(struct pmutrace_reader *reader);
struct tracer_tally tracer_tally_file(const char *path);
/* Stop the tracer first. */
struct tracer_tally tracer_tally_live(struct pmutrace_tracer *tracer);
uint64_t tracer_lost(struct pmutrace_tracer *tracer);
