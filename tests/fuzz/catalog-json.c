// SPDX-License-Identifier: MIT
/* JSON of every dialect. Input that starts with '#' is a map file instead. */
#include <stdio.h>
#include <sys/stat.h>

#define FORGED_INDEX false
#include "catalog.h"

static char tree[] = "/tmp/pmutrace-fuzz.XXXXXX", map[64];

static void remove_tree(void)
{
	unlink(map);
	rmdir(tree);
}

static void read_map(const uint8_t *data, size_t size)
{
	struct pmutrace_context_options options = { .size = sizeof(options),
						    .cpuid = "AcmeCorp-6-F0-4" };
	PT_AUTO_CONTEXT struct pmutrace_context *ctx = NULL;

	/* Rows must not lead out of the tree. */
	if (memmem(data, size, "..", 2) || memmem(data, size, ".\"", 2))
		return;
	if (!*map) {
		if (!mkdtemp(tree))
			abort();
		snprintf(map, sizeof(map), "%s/mapfile.csv", tree);
		atexit(remove_tree);
	}

	FILE *file = fopen(map, "we");

	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		abort();
	if (!pmutrace_context_new(&options, &ctx, NULL))
		pmutrace_context_add_catalog(ctx, tree, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size && *data == '#')
		read_map(data, size);
	else
		read_everything(data, size, "AcmeCorp-6-F0-4");
	return 0;
}
