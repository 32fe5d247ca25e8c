/* SPDX-License-Identifier: MIT */
/* The numbers and layouts of perf.data that its reader and its writer share. */
#pragma once

#include "record/perf/sample.h"

#define PT_PERF_PIPE_HEADER_SIZE 16
#define PT_PERF_FILE_HEADER_SIZE 104

#define PT_PERF_MAX_EVENTS 16384
#define PT_PERF_MAX_SECTION ((size_t)256 << 20)

/* perf record --off-cpu ends with sums of waits, and gives them this time and later to sort last.
 */
#define PT_PERF_NO_TIME (UINT64_MAX << 32)

/* The kinds of record that perf adds to the kernel's. */
enum {
	PT_PERF_OWN_RECORDS = 64,
	PT_PERF_ATTR = 64,
	PT_PERF_EVENT_TYPE = 65,
	PT_PERF_TRACING_DATA = 66,
	PT_PERF_BUILD_ID = 67,
	PT_PERF_FINISHED_ROUND = 68,
	PT_PERF_AUXTRACE = 71,
	PT_PERF_THREAD_MAP = 73,
	PT_PERF_STAT = 76,
	PT_PERF_EVENT_UPDATE = 78,
	PT_PERF_FEATURE = 80,
	PT_PERF_COMPRESSED = 81,
	PT_PERF_COMPRESSED2 = 83,
};

/* What an EVENT_UPDATE record sets. */
#define PT_PERF_UPDATE_NAME 2

/* The optional sections of the header, which perf calls features. */
enum {
	PT_FEATURE_TRACING = 1,
	PT_FEATURE_BUILD_IDS = 2,
	PT_FEATURE_HOSTNAME = 3,
	PT_FEATURE_RELEASE = 4,
	PT_FEATURE_ARCH = 6,
	PT_FEATURE_CPU_COUNT = 7,
	PT_FEATURE_EVENT_NAMES = 12,
	PT_FEATURE_SAMPLE_TIMES = 21,
	PT_FEATURE_DIRECTORY = 24,
	PT_FEATURE_COMPRESSION = 27,
	PT_FEATURE_CLOCK = 29,
	PT_FEATURE_COUNT
};

struct pt_perf_section {
	uint64_t offset, size;
};

/*
 * The bodies of our extra records, in the file's byte order; see enum pt_extra. Zeros may follow
 * a body. A number of a text or a library counts from 1,
 * and 0 is none.
 */

enum pt_start_flag {
	PT_START_RECORDING = 1 << 0, /* written as it happened, so it may stop anywhere */
	PT_START_FILTERED = 1 << 1, /* as pmutrace_reader.filters_samples */
};

/* The first record of the data. The name of the clock follows. */
struct pt_extra_start {
	uint32_t flags;
	uint32_t scope; /* an enum pt_scope */
	uint64_t wall_time_ns, clock_time; /* as in pmutrace_source_info */
	uint64_t modified_ns; /* the date of the file that this is a copy of, or 0 */
};

/* One for each event, after the start. The unit follows. */
struct pt_extra_event {
	uint32_t event;
	uint32_t traced; /* 1 if its samples were trace events */
	double scale;
};

/* Never compressed. It follows the events, each piece of a recording, and the last record. */
struct pt_extra_state {
	uint64_t offset; /* its own, by which it is known when it is sought from the end */
	uint64_t finished; /* 1 in the last */
	uint64_t late_names; /* the offset of the latest such record, or 0 */
	uint64_t began, ended, last_time; /* as in pmutrace_reader */
	uint64_t filtered, dropped, gaps; /* as in pmutrace_source_totals */
};

struct pt_extra_library {
	uint32_t number;
	uint32_t path, name; /* texts */
	uint32_t build_id_size;
	uint8_t build_id[20];
};

/* Its functions follow, outermost first. */
struct pt_extra_location {
	uint64_t address, function_start;
	uint32_t number; /* from 0 */
	uint32_t library;
	uint8_t origin, unnamed, provisional, reserved;
	uint32_t function_count;
};

struct pt_extra_function {
	uint32_t symbol, file; /* texts */
	uint32_t line;
};

/*
 * A name that a JIT compiler gave after the location was stored. Its symbol and its file follow as
 * strings. A record of these is never compressed. It starts with the offset of the one before, or
 * 0, and their count, of 64 bits each, so that a reader can have them all before the first sample.
 */
struct pt_extra_late_name {
	uint64_t function_start;
	uint32_t location;
	uint32_t line;
};
