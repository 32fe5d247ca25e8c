// SPDX-License-Identifier: MIT
/* A trace.dat file through the timeline, and out in the Firefox format. */
#include <pmutrace/profile.h>
#include <pmutrace/reader.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pmutrace_reader_options reading = { .size = sizeof(reading),
						   .flags = PMUTRACE_READER_SALVAGE };
	struct pmutrace_import_options import = { .size = sizeof(import),
						  .flags = size % 2 ? PMUTRACE_IMPORT_OFF_CPU : 0,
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
