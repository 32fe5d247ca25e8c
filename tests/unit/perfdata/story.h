/* SPDX-License-Identifier: MIT */
/*
 * A live source that needs no kernel. Each record follows from its number, so a test can tell what
 * a file should hold. The fixtures in tests/abi were made from it: add to it, but change nothing.
 */
#pragma once

#include <pmutrace/perfdata.h>

#include "record/reader.h"
#include "test.h"

#define STORY_PID 5000000 /* above any that a kernel gives */
#define STORY_BEGAN 900
/* One of each kind of record, before the samples begin to repeat. */
#define STORY_OPENING 24

#define PERFDATA_OPTIONS(...)                                                           \
	(&(struct pmutrace_perfdata_options){ sizeof(struct pmutrace_perfdata_options), \
					      __VA_ARGS__ })

/* It ends after that many records. */
struct pmutrace_reader *story_new(uint64_t length);
/* What it points to lasts until the next call. */
struct pmutrace_record story_record(uint64_t number);
/* Check that a reader gives the start of the story, and return how many records that is. */
uint64_t story_check(struct pmutrace_reader *reader);
uint64_t story_check_file(const char *path);
