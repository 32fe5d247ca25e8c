// SPDX-License-Identifier: MIT
#include "record/reader.h"

#include "base/sized.h"

void pt_reader_init(struct pmutrace_reader *reader, const struct pt_reader_ops *ops,
		    struct pmutrace_context *ctx)
{
	*reader = (struct pmutrace_reader){ .ops = ops, .ctx = ctx, .poll_fd = -1 };
}

static bool keeps(struct pmutrace_reader *reader, const struct pmutrace_record *record)
{
	struct pt_selection *selection = &reader->selection;
	bool has = pt_selection_has(selection, record);

	if (record->type != PMUTRACE_RECORD_SAMPLE)
		return has;
	if (record->cpu < 0 && selection->cpus.count && !selection->warned_of_cpus) {
		pt_log(reader->ctx, PMUTRACE_LOG_WARNING,
		       "samples that name no CPU are left out: record with 'perf record --sample-cpu'");
		selection->warned_of_cpus = true;
	}
	selection->settled |= has;
	return has;
}

static int read_selected(struct pmutrace_reader *reader, struct pmutrace_record *records,
			 size_t capacity, int32_t timeout_ms, size_t *count,
			 struct pmutrace_error **err)
{
	size_t got, kept = 0;

	if (!reader->selection.active || reader->ops->seek)
		return reader->ops->read(reader, records, capacity, timeout_ms, count, err);
	/* From a file, no records would mean the end. */
	do {
		got = 0;
		PT_TRY(reader->ops->read(reader, records, capacity, timeout_ms, &got, err));
		for (size_t i = 0; i < got; i++)
			if (keeps(reader, &records[i]))
				records[kept++] = records[i];
	} while (got && !kept && !(reader->info.flags & PMUTRACE_SOURCE_LIVE));
	if (!kept && reader->at_end && !reader->selection.settled &&
	    !(reader->info.flags & PMUTRACE_SOURCE_LIVE)) {
		pt_log(reader->ctx, PMUTRACE_LOG_WARNING, "no sample of the file is selected");
		reader->selection.settled = true;
	}
	*count = kept;
	return 0;
}

/* For a caller whose release has another record size than ours. */
static int read_resized(struct pmutrace_reader *reader, struct pmutrace_record *records,
			size_t record_size, size_t capacity, int32_t timeout_ms, size_t *count,
			struct pmutrace_error **err)
{
	struct pmutrace_record ours[128];

	PT_TRY(pt_row_check(record_size, err));
	PT_TRY(read_selected(reader, ours, PT_MIN(capacity, PT_COUNT(ours)), timeout_ms, count,
			     err));
	for (size_t i = 0; i < *count; i++)
		pt_row_store(records, record_size, i, &ours[i]);
	return 0;
}

PT_EXPORT int pmutrace_reader_read(struct pmutrace_reader *reader, struct pmutrace_record *records,
				   size_t record_size, size_t capacity, int32_t timeout_ms,
				   size_t *count, struct pmutrace_error **error)
{
	size_t got = 0;

	PT_REQUIRE(error, reader && records && capacity && count);
	reader->former_names.count = 0;
	if (record_size == sizeof(*records))
		PT_TRY(read_selected(reader, records, capacity, timeout_ms, &got, error));
	else
		PT_TRY(read_resized(reader, records, record_size, capacity, timeout_ms, &got,
				    error));
	*count = got;
	return 0;
}

PT_EXPORT int pmutrace_reader_seek(struct pmutrace_reader *reader, uint64_t time,
				   struct pmutrace_error **error)
{
	PT_REQUIRE(error, reader);
	if (!reader->ops->seek)
		return pt_fail(error, PMUTRACE_E_UNSUPPORTED, "only a trace.dat reader can seek");
	reader->at_end = false;
	reader->totals = (struct pmutrace_source_totals){ 0 };
	return reader->ops->seek(reader, time, error);
}

PT_EXPORT int pmutrace_reader_rewind(struct pmutrace_reader *reader, struct pmutrace_error **error)
{
	PT_REQUIRE(error, reader);
	if (reader->ops->seek)
		return pmutrace_reader_seek(reader, 0, error);
	if (!reader->ops->rewind)
		return pt_fail(error, PMUTRACE_E_UNSUPPORTED, "this %s cannot start again",
			       reader->info.format);
	PT_TRY(reader->ops->rewind(reader, error));
	reader->at_end = false;
	reader->totals = (struct pmutrace_source_totals){ 0 };
	return 0;
}

PT_EXPORT int pmutrace_reader_at_end(const struct pmutrace_reader *reader)
{
	return !reader || reader->at_end;
}

PT_EXPORT int pmutrace_reader_fd(const struct pmutrace_reader *reader)
{
	return reader ? reader->poll_fd : -1;
}

PT_EXPORT void pmutrace_reader_free(struct pmutrace_reader *reader)
{
	if (!reader || !pt_refs_put(&reader->refs))
		return;

	/* The source frees the memory that the reader lies in. */
	struct pmutrace_reader rest = *reader;

	reader->ops->destroy(reader);
	pt_vec_for_each (fault, &rest.damage)
		pmutrace_error_free(*fault);
	pt_vec_free(&rest.damage);
	pt_vec_free(&rest.events);
	pt_vec_free(&rest.buffers);
	pt_vec_free(&rest.options);
	pt_vec_free(&rest.former_names);
	pt_vec_free(&rest.followed);
	pt_vec_free(&rest.coming_losses);
	pt_vec_free(&rest.fields);
	pt_map_free(&rest.field_index);
	pt_map_free(&rest.task_index);
	pt_intern_free(&rest.task_names);
	pt_task_history_free(&rest.history);
	pt_selection_free(&rest.selection);
	pt_tracing_free(rest.tracing);
	pt_arena_free(&rest.arena);
	pmutrace_context_free(rest.ctx);
}
