// SPDX-License-Identifier: MIT
/* Any trace.dat is opened, read, rendered and copied; a copy must hold the records that were read.
 */
#include <stdio.h>
#include <sys/mman.h>

#include <pmutrace/render.h>

#include "tracedat/tracedat.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A few packed bytes can hold any number of records. */
#define MOST_BATCHES 500

#define require(condition) \
	((condition) ? (void)0 : (fputs("failed: " #condition "\n", stderr), abort()))

/* Sums the records in a way that ignores their order. False unless the whole file was read. */
static bool read_all(struct pmutrace_reader *reader, uint32_t style, uint64_t *sum)
{
	struct pmutrace_renderer_options how = { .size = sizeof(how), .style = style };
	PT_AUTO_ERROR struct pmutrace_error *error = NULL;
	struct pmutrace_renderer *renderer = NULL;
	struct pmutrace_record records[50];
	size_t count = 1, size;
	const char *text;
	int rc = 0;

	/* Print formats cost far more than all the rest, so most inputs go without. */
	if (style <= PMUTRACE_RENDER_JSON)
		pmutrace_renderer_new(reader, &how, &renderer, NULL);
	for (int i = 0; !rc && count && i < MOST_BATCHES; i++) {
		rc = pmutrace_reader_read(reader, records, sizeof(*records), PT_COUNT(records), 0,
					  &count, &error);
		for (size_t k = 0; !rc && k < count; k++)
			if (records[k].type == PMUTRACE_RECORD_TRACE)
				*sum += pt_hash_bytes(records[k].data, records[k].data_size) ^
					(records[k].time + records[k].cpu);
		if (!rc && renderer && i < 2)
			pmutrace_renderer_render(renderer, records, sizeof(*records), count, &text,
						 &size, NULL);
	}
	require(rc != PMUTRACE_E_CORRUPT || pmutrace_error_position(error) >= 0);
	pmutrace_renderer_free(renderer);
	return !rc && !count;
}

static void try(const char *in, uint32_t flags, uint32_t choice)
{
	struct pmutrace_reader_options reading = { sizeof(reading), flags };
	struct pmutrace_writer_options writing = { sizeof(writing), .version = choice % 3 ? 7 : 6,
						   .compression = choice % 3 };
	PT_AUTO_READER struct pmutrace_reader *reader = NULL;
	PT_AUTO_READER struct pmutrace_reader *copy = NULL;
	PT_AUTOCLOSE int output = memfd_create("output", MFD_CLOEXEC);
	struct pmutrace_record first;
	char out[32];
	uint64_t before = 0, after = 0;
	size_t count;

	snprintf(out, sizeof(out), "/proc/self/fd/%d", output);
	if (pmutrace_reader_open(NULL, in, &reading, &reader, NULL))
		return;

	bool whole = read_all(reader, choice / 3 % 8, &before);

	if (!pmutrace_reader_seek(reader, choice * 1000ULL, NULL))
		pmutrace_reader_read(reader, &first, sizeof(first), 1, 0, &count, NULL);
	if (pmutrace_reader_copy(reader, out, &writing, NULL) || !whole)
		return;
	require(!pmutrace_reader_open(NULL, out, NULL, &copy, NULL));
	require(!read_all(copy, UINT32_MAX, &after) || before == after);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PT_AUTOCLOSE int input = memfd_create("input", MFD_CLOEXEC);
	char in[32];

	if (!pt_tracedat_detect(data, size))
		return 0;
	require(write(input, data, size) == (ssize_t)size);
	snprintf(in, sizeof(in), "/proc/self/fd/%d", input);
	try(in, 0, size);
	try(in, PMUTRACE_READER_SALVAGE, size + 1);
	return 0;
}
