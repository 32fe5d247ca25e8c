// SPDX-License-Identifier: MIT
/*
 * Any perf.data must give records whose every byte can be read, or an error that says where. What
 * it gives must go through the writer, and the file that results must have as many samples.
 */
#include <pmutrace/io.h>
#include <pmutrace/perfdata.h>
#include <pmutrace/writer.h>

#include "perfdata/perfdata.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A few compressed bytes can hold any number of records. */
#define MOST_BATCHES 2000

static volatile uint64_t sink;

static void touch(const void *bytes, size_t size)
{
	if (size)
		sink = pt_hash_bytes(bytes, size);
}

static void visit(struct pmutrace_reader *reader, const struct pmutrace_record *record)
{
	const struct pmutrace_record_sample *sample = record->detail;
	const struct pmutrace_record_map *map = record->detail;
	const struct pmutrace_record_task *task = record->detail;
	struct pmutrace_source_event event;

	touch(record->data, record->data_size);
	if (record->type == PMUTRACE_RECORD_SAMPLE &&
	    pmutrace_reader_event(reader, record->event, &event, sizeof(event), NULL) ==
		    PMUTRACE_E_NOT_FOUND)
		abort();
	if (record->type == PMUTRACE_RECORD_SAMPLE && sample) {
		touch(sample->stack, (size_t)sample->stack_depth * 8);
		touch(sample->user_registers,
		      (size_t)__builtin_popcountll(sample->user_register_mask) * 8);
		touch(sample->user_stack, sample->user_stack_size);
		touch(sample->branches, sample->branch_count * sizeof(*sample->branches));
		touch(sample->registers, (size_t)__builtin_popcountll(sample->register_mask) * 8);
	} else if (record->type == PMUTRACE_RECORD_MAP) {
		touch(map->path, strlen(map->path));
		touch(map->build_id, map->build_id_size);
	} else if (record->type == PMUTRACE_RECORD_NAME) {
		touch(task->name, strlen(task->name));
	}
}

/* Returns the number of samples read, or with a copy, written; -1 after a failure. */
static int64_t read_all(struct pmutrace_io *io, uint32_t flags, int batches,
			struct pmutrace_io *copy)
{
	struct pmutrace_reader_options reading = { sizeof(reading), flags, .io = io };
	/* Nothing can be found under this root, so no file of this machine is opened. */
	struct pmutrace_perfdata_options writing = { sizeof(writing), 0, PMUTRACE_COMPRESSION_NONE,
						     .symfs = "/proc/self/attr", .io = copy };
	PT_AUTO_ERROR struct pmutrace_error *error = NULL;
	PT_AUTO_READER struct pmutrace_reader *reader = NULL;
	struct pmutrace_perfdata_totals written = { 0 };
	struct pmutrace_perfdata *writer = NULL;
	struct pmutrace_record records[7];
	int64_t samples = 0;
	size_t count = 1;
	int rc = pmutrace_reader_open(NULL, NULL, &reading, &reader, &error);

	if (!rc && flags &&
	    !pmutrace_reader_read(reader, records, sizeof(*records), 1, 0, &count, NULL))
		rc = pmutrace_reader_rewind(reader, &error);
	if (!rc && copy)
		pmutrace_perfdata_open(&reader, 1, NULL, &writing, &writer, NULL);
	for (int i = 0; !rc && !pmutrace_reader_at_end(reader) && i < batches; i++) {
		rc = pmutrace_reader_read(reader, records, sizeof(*records), PT_COUNT(records), 0,
					  &count, &error);
		for (size_t j = 0; !rc && j < count; j++) {
			visit(reader, &records[j]);
			samples += records[j].type <= PMUTRACE_RECORD_SAMPLE;
		}
		if (!rc && writer)
			pmutrace_perfdata_append(writer, reader, records, sizeof(*records), count,
						 NULL);
	}
	if (rc && (pmutrace_error_code(error) != rc ||
		   (rc == PMUTRACE_E_CORRUPT && !strstr(pmutrace_error_message(error), "offset"))))
		abort();
	if (writer && !pmutrace_perfdata_finish(writer, NULL) &&
	    !pmutrace_perfdata_totals(writer, &written, sizeof(written), NULL)) {
		samples = (int64_t)written.samples;
	} else if (copy || rc) {
		samples = -1;
	}
	pmutrace_perfdata_free(writer);
	return samples;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pmutrace_io *input, *copy;

	if (!pt_perfdata_detect(data, size))
		return 0;
	if (pmutrace_io_from_memory(data, size, &input, NULL) ||
	    pmutrace_io_from_memory(NULL, 0, &copy, NULL))
		abort();
	read_all(input, 0, MOST_BATCHES, NULL);

	int64_t written = read_all(input, PMUTRACE_READER_SALVAGE, MOST_BATCHES, copy);

	if (written >= 0 && read_all(copy, 0, INT32_MAX, NULL) != written)
		abort();
	pmutrace_io_free(input);
	pmutrace_io_free(copy);
	return 0;
}
