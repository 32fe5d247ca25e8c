// SPDX-License-Identifier: MIT
/*
 * Any bytes as a mapped file: its stubs, Go's table, packed symbols, and the members of a zip
 * archive. The same bytes are its package of split DWARF.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "symbol/symbolizer.h"

static char directory[] = "/tmp/pmutrace-fuzz.XXXXXX", path[64], package[64];

static void clean_up(void)
{
	unlink(path);
	unlink(package);
	rmdir(directory);
}

static void store(const uint8_t *data, size_t size)
{
	if (!*path) {
		if (!mkdtemp(directory) || atexit(clean_up))
			abort();
		snprintf(path, sizeof(path), "%s/input", directory);
		snprintf(package, sizeof(package), "%s/input.dwp", directory);
		if (symlink(path, package))
			abort();
	}

	PT_AUTOCLOSE int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (write(fd, data, size) < 0 || ftruncate(fd, size))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pmutrace_record_map map = { .size = sizeof(map), .length = size, .path = path };
	struct pmutrace_record record = { .type = PMUTRACE_RECORD_MAP, .detail = &map };
	struct pt_symbolizer *symbolizer;
	uint32_t number;

	store(data, size);
	if (pt_symbolizer_new(NULL, &(struct pt_symbolizer_options){ 0 }, &symbolizer, NULL) ||
	    pt_symbolizer_observe(symbolizer, &record, NULL))
		abort();
	for (uint64_t address = 0; address < size; address += 12) {
		if (pt_symbolizer_locate(symbolizer, 0, address, &number, NULL))
			break;

		const struct pt_location *location = pt_symbolizer_location(symbolizer, number);
		const char *name = location->functions[0].name;

		if (name ? strlen(name) > 1 << 21 : !location->unnamed)
			abort();
	}
	pt_symbolizer_free(symbolizer);
	return 0;
}
