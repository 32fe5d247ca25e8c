/* SPDX-License-Identifier: MIT */
/* The two kinds of file in which a JIT compiler names its code. Both are read as they grow. */
#pragma once

#include "base/error.h"
#include "symbol/jit/history.h"

/* One reading of a file, from where the last one stopped. */
struct pt_jit_reading {
	int fd;
	uint64_t *consumed; /* bytes of whole lines or records; moved on */
	uint64_t size; /* where to stop */
	bool growing; /* a line with no end may be half written */
	struct pt_jit_history *history;
};

/* When lines of a map were written, on the records' clock; see struct pt_jit_entry. */
struct pt_jit_when {
	uint64_t earliest, latest;
};

/* /tmp/perf-PID.map: a line "START SIZE NAME" for each function, the numbers in hexadecimal. */
int pt_perf_map_read(const struct pt_jit_reading *reading, struct pt_jit_when lines,
		     struct pt_jit_when last_line, struct pmutrace_error **err);

/* What is kept of a jitdump file between readings. Starts zeroed. */
struct pt_jitdump {
	bool swap, timed;
	struct pt_map name_by_index; /* for code that is moved */
};

/* jit-PID.dump. Its times are used if the records' clock is monotonic too. */
int pt_jitdump_read(const struct pt_jit_reading *reading, struct pt_jitdump *dump, bool monotonic,
		    struct pmutrace_error **err);
