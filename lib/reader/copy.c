// SPDX-License-Identifier: MIT
/* Writing any reader as trace.dat. */
#include "base/job.h"
#include "base/sized.h"
#include "tracedat/own_options.h"
#include "tracedat/tracedat.h"
#include "tracedat/writer.h"

#define BATCH 256
#define CANCEL_CHECK_MS 100

struct conversion {
	struct pmutrace_reader *reader;
	struct pt_trace_writer *writer;
	struct pt_task_history names; /* of the threads that have records */
	uint64_t done;
	uint64_t without_cpu, left_out;
};

static void free_conversion(struct conversion *conversion)
{
	pt_trace_writer_free(conversion->writer);
	pt_task_history_free(&conversion->names);
}

static int start(struct conversion *conversion, const char *path,
		 const struct pmutrace_writer_options *options, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = conversion->reader;
	const struct pmutrace_source_info *info = &reader->info;
	uint32_t index;

	if (!reader->tracing) {
		pt_error_set(err, PMUTRACE_E_UNSUPPORTED, 0, -1,
			     "trace.dat holds only tracepoints, and this %s has none",
			     info->format);
		pt_error_hint(err, "write its samples as perf.data, or export them as a profile");
		return PMUTRACE_E_UNSUPPORTED;
	}
	PT_TRY(pt_trace_writer_open(path, options, &reader->origin, reader->tracing,
				    &conversion->writer, err));

	struct pt_trace *trace = pt_trace_writer_trace(conversion->writer);

	trace->cpu_count = PT_MIN(info->cpu_count, PT_MAX_TRACE_CPUS);
	pt_vec_for_each (buffer, &reader->buffers)
		PT_TRY(pt_trace_writer_buffer(conversion->writer, buffer->name, buffer->clock,
					      buffer->page_size ? buffer->page_size :
								  reader->tracing->page_size,
					      &index, err));
	pt_vec_for_each (option, &reader->options)
		if (option->id == PT_OPTION_MAPPINGS)
			PT_TRY(pt_trace_add_option(trace, option->id, option->data, option->size,
						   err));
	if (!*info->host || !*info->release || !*info->arch)
		return 0;

	PT_AUTOFREE char *uname =
		pt_format("Linux %s %s %s", info->host, info->release, info->arch);

	return uname ? pt_trace_add_option(trace, PT_OPTION_UNAME, uname, strlen(uname) + 1, err) :
		       pt_no_memory(err);
}

static int name_task(struct conversion *conversion, const struct pmutrace_record *record,
		     struct pmutrace_error **err)
{
	const struct pt_naming *known =
		pt_task_history_at(&conversion->names, record->tid, record->time);
	struct pt_naming now =
		pt_task_history_get(&conversion->reader->history, record->tid, record->time);

	now.time = record->time;
	PT_TRY(pt_reader_task_name_at(conversion->reader, record->buffer, record->tid, record->time,
				      &now.name, err));
	if (!now.name || (known && known->pid == now.pid && known->followed == now.followed &&
			  !strcmp(known->name, now.name)))
		return 0;
	return pt_task_history_add(&conversion->names, record->tid, now) ? 0 : pt_no_memory(err);
}

static int convert(struct conversion *conversion, struct pmutrace_record *record,
		   struct pmutrace_error **err)
{
	const struct pt_event_format *format = NULL;

	if (record->type == PMUTRACE_RECORD_TEXT)
		return pt_trace_writer_text(conversion->writer, record->buffer, record->data,
					    record->data_size, err);
	if (record->type == PMUTRACE_RECORD_SAMPLE) {
		PT_TRY(pt_reader_format(conversion->reader, record->event, &format, err));
		if (!format || !record->data_size) {
			conversion->left_out++;
			return 0;
		}
	} else if (record->type != PMUTRACE_RECORD_TRACE && record->type != PMUTRACE_RECORD_LOST) {
		return 0;
	}
	if (record->cpu < 0) {
		conversion->without_cpu += record->type != PMUTRACE_RECORD_LOST;
		record->cpu = 0;
	}
	if (record->tid > 0)
		PT_TRY(name_task(conversion, record, err));
	conversion->done += record->data_size;
	return pt_trace_writer_record(conversion->writer, record, err);
}

static int describe_tasks(struct conversion *conversion, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = conversion->reader;
	struct pt_trace *trace = pt_trace_writer_trace(conversion->writer);
	PT_AUTO_TEXT struct pt_text lines = { 0 };

	PT_TRY(pt_trace_add_scope(trace, reader,
				  pt_scope_selected(pt_scope_of(reader), &reader->selection), err));
	PT_TRY(pt_trace_add_past_names(trace, &conversion->names, 0, err));
	pt_put_last_names(&lines, &conversion->names);
	if (lines.failed)
		return pt_no_memory(err);
	return lines.size ? pt_tracing_set_text(reader->tracing, PT_TEXT_CMDLINES, lines.data,
						lines.size, err) :
			    0;
}

static int copy_stream(struct pmutrace_reader *reader, const char *path,
		       const struct pmutrace_writer_options *options, struct pmutrace_error **err)
{
	PT_CLEANUP(free_conversion) struct conversion conversion = { reader };
	PT_AUTOFREE struct pmutrace_record *records = malloc(BATCH * sizeof(*records));
	struct pmutrace_writer_options asked;
	size_t count;

	if (!records)
		return pt_no_memory(err);
	PT_TRY(pt_options(&asked, options, PT_WRITER_FLAGS, err));
	if (reader->unstarted)
		return pt_fail(err, PMUTRACE_E_INVALID, "the %s has not been started",
			       reader->info.format);
	PT_TRY(start(&conversion, path, options, err));
	do {
		PT_TRY(pt_job_step(asked.job, conversion.done, 0, err));
		PT_TRY(pmutrace_reader_read(reader, records, sizeof(*records), BATCH,
					    CANCEL_CHECK_MS, &count, err));
		for (size_t i = 0; i < count; i++)
			PT_TRY(convert(&conversion, &records[i], err));
	} while (count || !reader->at_end);
	if (conversion.left_out)
		pt_log(reader->ctx, PMUTRACE_LOG_WARNING,
		       "%llu samples have no tracepoint data, and were left out",
		       (unsigned long long)conversion.left_out);
	if (conversion.without_cpu)
		pt_log(reader->ctx, PMUTRACE_LOG_WARNING,
		       "%llu records name no CPU, and were written as CPU 0",
		       (unsigned long long)conversion.without_cpu);
	PT_TRY(describe_tasks(&conversion, err));
	return pt_trace_writer_finish(conversion.writer, err);
}

PT_EXPORT int pmutrace_reader_copy(struct pmutrace_reader *reader, const char *path,
				   const struct pmutrace_writer_options *options,
				   struct pmutrace_error **error)
{
	PT_REQUIRE(error, reader);
	return pt_is_tracedat(reader) ? pt_tracedat_copy(reader, path, options, error) :
					copy_stream(reader, path, options, error);
}
