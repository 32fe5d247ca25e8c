// SPDX-License-Identifier: MIT
/* Any perf.data must give records whose every byte can be read, or an error that says where. */
#include <sys/mman.h>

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
	} else if (record->type == PMUTRACE_RECORD_MAP) {
		touch(map->path, strlen(map->path));
		touch(map->build_id, map->build_id_size);
	} else if (record->type == PMUTRACE_RECORD_NAME) {
		touch(task->name, strlen(task->name));
	}
}

static void read_all(const uint8_t *data, size_t size, uint32_t flags)
{
	struct pt_reader_file file = { .path = "input",
				       .fd = memfd_create("input", MFD_CLOEXEC),
				       .seekable = true,
				       .size = size,
				       .head_size = PT_MIN(size, sizeof(file.head)),
				       .options.flags = flags };
	PT_AUTO_ERROR struct pmutrace_error *error = NULL;
	PT_AUTO_READER struct pmutrace_reader *reader = NULL;
	struct pmutrace_record records[7];
	size_t count = 1;

	if (write(file.fd, data, size) != (ssize_t)size || pt_context_get(NULL, &file.ctx, NULL))
		abort();
	memcpy(file.head, data, file.head_size);

	int rc = pt_perfdata_open(&file, &reader, &error);

	for (int i = 0; !rc && count && i < MOST_BATCHES; i++) {
		rc = pmutrace_reader_read(reader, records, sizeof(*records), PT_COUNT(records), 0,
					  &count, &error);
		for (size_t j = 0; !rc && j < count; j++)
			visit(reader, &records[j]);
	}
	if (rc && (pmutrace_error_code(error) != rc ||
		   (rc == PMUTRACE_E_CORRUPT && !strstr(pmutrace_error_message(error), "offset"))))
		abort();
	pt_close_at(&file.fd);
	pmutrace_context_free(file.ctx);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (pt_perfdata_detect(data, size)) {
		read_all(data, size, 0);
		read_all(data, size, PMUTRACE_READER_SALVAGE);
	}
	return 0;
}
