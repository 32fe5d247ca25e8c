// SPDX-License-Identifier: MIT
/* The flow of an always-on profiler: a capture, labels and spans, and an export for each period. */
#include <sys/mman.h>
#include <time.h>

#include "flow.h"

#define PAGES 8

/* Only these faults fall inside the span, however many the library's own work takes. */
static void serve(struct run *run, struct pmutrace_profile *profile)
{
	size_t size = sysconf(_SC_PAGESIZE);
	volatile char *memory = mmap(NULL, PAGES * size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct timespec times[2];

	ck_assert(memory != MAP_FAILED);
	clock_gettime(CLOCK_MONOTONIC, &times[0]);
	for (int i = 0; i < PAGES; i++)
		memory[i * size] = 1;
	clock_gettime(CLOCK_MONOTONIC, &times[1]);
	munmap((void *)memory, PAGES * size);
	TRY(pmutrace_profile_set_label, profile, 0, 0, "tenant", "a");
	TRY(pmutrace_profile_add_span, profile, 0, 0,
	    times[0].tv_sec * 1000000000ULL + times[0].tv_nsec,
	    times[1].tv_sec * 1000000000ULL + times[1].tv_nsec, "request");
}

static void periods(struct run *run)
{
	ROWS(profile_summary, summary, 1);
	struct pmutrace_import_options names = { sizeof(names), PMUTRACE_IMPORT_NO_LINES };
	const char *text;

	MAKE(profile, profile, pmutrace_profile_new, NULL, NULL);
	MAKE(capture, capture, pmutrace_capture_open, NULL,
	     OPTIONS(capture_options, .flags = PMUTRACE_CAPTURE_NO_STACKS,
		     .events = "page-faults/period=1/u", .import = &names, .profile = profile,
		     .counters = "page-faults:u"));
	TRY(pmutrace_capture_start, capture);
	serve(run, profile);
	if (run->status)
		return;
	flow_halfway(run);
	TRY(pmutrace_capture_read, capture, 0);
	TRY(pmutrace_profile_reset, profile);
	serve(run, profile);
	if (run->status)
		return;
	TRY(pmutrace_capture_stop, capture);
	TRY(pmutrace_capture_summary, capture, &text);
	TRY(pmutrace_profile_export_summary, profile, OPTIONS(export_options, .span = "request"),
	    ROOM(summary));
	expect(run, ROW(summary, 0)->samples >= PAGES && strstr(text, " counted\n"));

	const char *path = flow_output(run, ".pb");

	TRY(pmutrace_profile_export, profile, path,
	    OPTIONS(export_options, .format = PMUTRACE_EXPORT_PPROF));
	flow_written(run, false);
}

const struct flow periods_flow = { "periods", test_need_user_events, periods };
