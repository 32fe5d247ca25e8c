// SPDX-License-Identifier: MIT
/* Any bytes as a JIT compiler's map and as its jitdump file, read in two steps as they grow. */
#include <sys/mman.h>

#include "symbol/jit/formats.h"

static void look_up(struct pt_jit_history *history, uint64_t time, bool added)
{
	if (!pt_jit_history_advance(history, time, added))
		abort();
	for (uint64_t address = 0x1000; address < 0x1400; address += 24) {
		struct pt_jit_function found = pt_jit_history_find(history, address, time);

		if (found.name ? found.start > address || !*found.name : !found.unnamed)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PT_AUTOCLOSE int fd = memfd_create("input", MFD_CLOEXEC);

	if (write(fd, data, size) < 0)
		abort();
	for (int is_dump = 0; is_dump < 2; is_dump++) {
		struct pt_jit_names names = { 0 };
		struct pt_jit_history history = { &names };
		struct pt_jitdump dump = { 0 };
		uint64_t consumed = 0;

		for (uint64_t step = 1; step <= 2; step++) {
			struct pt_jit_reading reading = { fd, &consumed, size * step / 2, step == 1,
							  &history };
			struct pt_jit_when when = { step * 100, step * 100 + 50 };

			if (is_dump ? pt_jitdump_read(&reading, &dump, true, NULL) :
				      pt_perf_map_read(&reading, when, when, NULL))
				abort();
			look_up(&history, when.earliest, true);
			look_up(&history, when.latest, false);
		}
		pt_map_free(&dump.name_by_index);
		pt_jit_history_free(&history);
		pt_intern_free(&names.all);
	}
	return 0;
}
