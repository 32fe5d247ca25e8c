// SPDX-License-Identifier: MIT
/* A trace.dat file through the timeline: into a profile, each question and a Perfetto trace. */
#include <pmutrace/pmutrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A directory with no programs in it. */
#define SYMFS "/proc/self/attr"

static void ask(struct pmutrace_reader *reader, size_t size)
{
	struct pmutrace_analysis_options question = { .size = sizeof(question),
						      .span = size % 3 ? NULL : "*n*",
						      .comm = size % 7 ? NULL : "t*",
						      .symfs = SYMFS,
						      .clock_hz = 1000 };
	struct pmutrace_perfetto_options options = { .size = sizeof(options),
						     .symfs = SYMFS,
						     .clock_hz = 1000 };
	struct pmutrace_reader *clone = NULL;

	for (uint32_t view = PMUTRACE_VIEW_STATES; view <= PMUTRACE_VIEW_SPANS; view++) {
		struct pmutrace_table *table = NULL;

		if (!pmutrace_timeline_read(&reader, 1, view, &question, &table, NULL))
			pmutrace_table_write(table, "/dev/null", NULL, NULL);
		pmutrace_table_free(table);
	}
	if (!pmutrace_reader_clone(reader, &clone, NULL))
		pmutrace_perfetto_write(&clone, 1, "/dev/null", &options, NULL);
	pmutrace_reader_free(clone);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pmutrace_reader_options reading = { .size = sizeof(reading),
						   .flags = PMUTRACE_READER_SALVAGE };
	struct pmutrace_import_options import = { .size = sizeof(import),
						  .flags = size % 2 ? PMUTRACE_IMPORT_OFF_CPU : 0,
						  .symfs = SYMFS,
						  .clock_hz = 1000 };
	struct pmutrace_reader *reader = NULL;
	struct pmutrace_profile *profile = NULL;
	int fd = memfd_create("input", MFD_CLOEXEC);
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!pmutrace_reader_open(NULL, path, &reading, &reader, NULL) &&
	    !pmutrace_profile_new(NULL, NULL, &profile, NULL)) {
		ask(reader, size);
		pmutrace_profile_import(profile, reader, -1, &import, NULL);
		/* Whatever was imported can be written. */
		if (pmutrace_profile_export(profile, "/dev/null", NULL, NULL))
			abort();
	}
	pmutrace_profile_free(profile);
	pmutrace_reader_free(reader);
	close(fd);
	return 0;
}
