// SPDX-License-Identifier: MIT
#include "symbol/traced.h"

#include "record/put.h"

/* The entries are little-endian, whatever the file is. */
#define SWAP PT_HOST_BIG_ENDIAN
#define DEEPEST_STACK 128

void pt_traced_put(struct pt_text *option, const struct pmutrace_record *record)
{
	const struct pmutrace_record_map *map = record->detail;
	const struct pmutrace_record_task *task = record->detail;
	size_t start = option->size;

	if (record->type < PMUTRACE_RECORD_MAP || record->type > PMUTRACE_RECORD_EXIT ||
	    (record->type == PMUTRACE_RECORD_MAP && (record->flags & PMUTRACE_RECORD_KERNEL)))
		return;
	pt_put32(option, 0, SWAP);
	pt_put64(option, record->time, SWAP);
	pt_put16(option, record->type, SWAP);
	pt_put16(option, record->flags, SWAP);
	pt_put32(option, record->pid, SWAP);
	pt_put32(option, record->tid, SWAP);
	if (record->type == PMUTRACE_RECORD_MAP) {
		const uint64_t numbers[] = { map->start, map->length, map->offset, map->inode,
					     map->device };

		for (size_t i = 0; i < PT_COUNT(numbers); i++)
			pt_put64(option, numbers[i], SWAP);
		pt_put32(option, map->protection, SWAP);
		pt_put32(option, map->build_id_size, SWAP);
		pt_text_add(option, map->build_id, map->build_id_size);
		pt_put_string(option, map->path);
	} else {
		pt_put32(option, task->parent_pid, SWAP);
		pt_put32(option, task->parent_tid, SWAP);
		pt_put_string(option, task->name ?: "");
	}
	if (!option->failed)
		pt_store32(option->data + start, option->size - start - sizeof(uint32_t), SWAP);
}

bool pt_traced_has_mappings(const struct pmutrace_reader *reader)
{
	pt_vec_for_each (option, &reader->options)
		if (option->id == PT_TRACED_OPTION)
			return true;
	return false;
}

static void read_map(struct pt_cursor *entry, struct pmutrace_record_map *map)
{
	map->start = pt_cursor_u64(entry);
	map->length = pt_cursor_u64(entry);
	map->offset = pt_cursor_u64(entry);
	map->inode = pt_cursor_u64(entry);
	map->device = pt_cursor_u64(entry);
	map->protection = pt_cursor_u32(entry);
	map->build_id_size = pt_cursor_u32(entry);
	entry->failed |= map->build_id_size > sizeof(map->build_id);

	const void *build_id = pt_cursor_bytes(entry, map->build_id_size);

	if (build_id)
		memcpy(map->build_id, build_id, map->build_id_size);
	map->path = pt_cursor_string(entry);
}

/* The entry stands after its time. */
static int observe_entry(struct pt_symbolizer *symbolizer, struct pt_cursor entry, uint64_t time,
			 struct pmutrace_error **err)
{
	struct pmutrace_record record = { .time = time, .cpu = -1 };
	struct pmutrace_record_map map = { .size = sizeof(map) };
	struct pmutrace_record_task task = { .size = sizeof(task) };

	record.type = pt_cursor_u16(&entry);
	record.flags = pt_cursor_u16(&entry);
	record.pid = (int32_t)pt_cursor_u32(&entry);
	record.tid = (int32_t)pt_cursor_u32(&entry);
	if (record.type == PMUTRACE_RECORD_MAP) {
		read_map(&entry, &map);
		record.detail = &map;
	} else if (record.type > PMUTRACE_RECORD_MAP && record.type <= PMUTRACE_RECORD_EXIT) {
		task.parent_pid = (int32_t)pt_cursor_u32(&entry);
		task.parent_tid = (int32_t)pt_cursor_u32(&entry);
		task.name = pt_cursor_string(&entry);
		record.detail = &task;
	}
	if (entry.failed)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "the trace's list of mappings is damaged");
	return record.detail ? pt_symbolizer_observe(symbolizer, &record, err) : 0;
}

static int observe_until(struct pt_traced *traced, struct pt_symbolizer *symbolizer,
			 struct pmutrace_reader *reader, uint64_t until,
			 struct pmutrace_error **err)
{
	for (; traced->option < reader->options.count; traced->option++, traced->offset = 0) {
		const struct pmutrace_source_option *option =
			&reader->options.items[traced->option];
		struct pt_cursor cursor = pt_cursor(option->data, option->size, SWAP);

		cursor.at = traced->offset;
		while (option->id == PT_TRACED_OPTION && pt_cursor_left(&cursor)) {
			struct pt_cursor entry = pt_cursor_part(&cursor, pt_cursor_u32(&cursor));
			uint64_t time = pt_cursor_u64(&entry);
			struct pmutrace_error *fault = NULL;

			if (time > until)
				return 0;
			traced->offset = cursor.at;
			if (observe_entry(symbolizer, entry, time, &fault))
				PT_TRY(pt_reader_damaged(reader, &fault, err));
		}
	}
	return 0;
}

/* The array is declared with 8 entries, but runs to the record's end. */
size_t pt_traced_callers(const struct pt_field *field, const struct pmutrace_record *record,
			 uint64_t *callers, size_t most)
{
	const char *data = record->data;
	size_t size = field->info.element_size, count = 0;
	uint64_t all_ones = UINT64_MAX >> (64 - 8 * size);

	for (size_t at = field->info.offset; at + size <= record->data_size && count < most;
	     at += size) {
		callers[count] = pt_field_load(field, data + at) & all_ones;
		if (!callers[count] || callers[count] == all_ones)
			break;
		count++;
	}
	return count;
}

int pt_traced_stack(struct pt_traced *traced, struct pt_symbolizer *symbolizer,
		    struct pmutrace_reader *reader, const struct pmutrace_record *record,
		    struct pt_stack *stack, struct pmutrace_error **err)
{
	const struct pt_event_format *format;
	struct pt_span process;

	*stack = (struct pt_stack){ 0 };
	PT_TRY(pt_reader_format(reader, record->event, &format, err));
	if (!format || strcmp(format->name, "user_stack") != 0 || !pt_traced_has_mappings(reader))
		return 0;

	const struct pt_field *caller = pt_event_format_field(format, "caller");
	const struct pt_field *tgid = pt_event_format_field(format, "tgid");
	uint64_t chain[1 + DEEPEST_STACK] = { PERF_CONTEXT_USER };
	size_t depth = caller ? pt_traced_callers(caller, record, chain + 1, DEEPEST_STACK) : 0;

	if (!depth || !tgid || !pt_field_locate(tgid, record->data, record->data_size, &process) ||
	    process.size < tgid->info.element_size)
		return 0;

	struct pmutrace_record_sample detail = { .size = sizeof(detail),
						 .stack_depth = 1 + depth,
						 .stack = chain };
	struct pmutrace_record sample = { .time = record->time,
					  .type = PMUTRACE_RECORD_SAMPLE,
					  .cpu = record->cpu,
					  .pid = (int32_t)pt_field_load(tgid, process.data),
					  .tid = record->tid,
					  .ip = chain[1],
					  .detail = &detail };

	PT_TRY(observe_until(traced, symbolizer, reader, record->time, err));
	return pt_symbolizer_stack(symbolizer, &sample, stack, err);
}
