// SPDX-License-Identifier: MIT
/* The public writer: taking records from readers, and deciding when they reach the file. */
#include <pmutrace/perfdata.h>

#include "base/clock.h"
#include "base/job.h"
#include "codec/compress.h"
#include "perfdata/write/header.h"
#include "perfdata/write/kernel.h"
#include "perfdata/write/names.h"

#define KNOWN_FLAGS                                                         \
	(PMUTRACE_PERFDATA_KEEP_STACK_COPIES | PMUTRACE_PERFDATA_NO_LINES | \
	 PMUTRACE_PERFDATA_OVERWRITE_PARTIAL)

#define CANNOT_HOLD \
	"perf.data cannot hold a latency tracer's text, an event with no format, or a record above 64 KiB"

#define BATCH 256
/* With a caller who comes twice a second, no record then waits a whole second. */
#define SAVE_EVERY_NS ((uint64_t)400 * PT_NS_PER_MS)
#define MOST_WAIT_MS 100
/* A source that is never found empty must not keep a caller whose time is up. */
#define MOST_OVERTIME ((uint64_t)64 * 1024)
/* Readers hold the last few rounds of records in memory, to sort them. */
#define MOST_ROUND_SLICES 128

struct pmutrace_perfdata {
	struct pmutrace_reader *readers[PT_PERF_MOST_READERS];
	size_t reader_count;
	bool live;
	struct pmutrace_job *job;
	struct pmutrace_error *fault; /* once it has failed or finished */

	struct pt_declared declared;
	struct pt_perf_plan plan;
	struct pt_perf_stream stream;
	struct pt_name_store names; /* has no symbolizer for an ftrace source */
	/*
	 * A live source of a user, or with a filter, has the side band of all tasks on its CPUs.
	 * The file gets a thread's name and a process's mappings only when it gets a sample of
	 * them.
	 */
	bool withholds;
	struct pt_map
		disclosed; /* then, the processes that were sampled since their fork or exec */
	/* Then, and of an ftrace source: a hash of the last name that was written, by thread. */
	struct pt_map task_names;

	struct pt_extra_state state;
	uint64_t sample_times[2]; /* the first and the last */
	uint64_t records, saved_records, save_due_ns;
	uint32_t round_slices;
	bool has_news; /* of what tasks did, beyond who they are */
	uint64_t samples, left_out, dropped_copies;
};

/* perf may sort and deliver what is older than the round before this one. */
static void end_round(struct pmutrace_perfdata *writer)
{
	struct pt_text *out = &writer->stream.pending;

	pt_perf_end(out, pt_perf_begin(out, PT_PERF_FINISHED_ROUND, 0));
	writer->round_slices = 0;
}

static void update_state(struct pmutrace_perfdata *writer)
{
	const struct pmutrace_reader *reader = writer->readers[0];
	const struct pt_selection *selection = &reader->selection;
	struct pt_extra_state *state = &writer->state;

	state->began = reader->began ? PT_MAX(reader->began, selection->start) : 0;
	state->ended = PT_MIN(reader->ended, pt_selection_end(selection));
	state->last_time = PT_MAX(state->last_time, reader->last_time);
	state->filtered = reader->totals.filtered;
	state->dropped = reader->totals.dropped;
	state->gaps = reader->totals.gaps;
}

/* Hand all that there is to the kernel, ending with a record that says how far the file has come.
 */
static int save(struct pmutrace_perfdata *writer, struct pmutrace_error **err)
{
	struct pt_perf_stream *stream = &writer->stream;
	struct pt_extra_state *state = &writer->state;
	PT_AUTO_TEXT struct pt_text plain = { 0 };

	PT_TRY(pt_perf_spill(stream, state->finished ? PT_SPILL_LAST : PT_SPILL_ALL, err));

	uint64_t offset = pt_output_size(stream->output);

	if (writer->names.symbolizer)
		PT_TRY(pt_name_store_late_names(&writer->names, &plain, offset, &state->late_names,
						err));
	update_state(writer);
	state->offset = offset + plain.size;

	size_t start = pt_perf_begin_extra(&plain, PT_EXTRA_STATE);

	pt_text_add(&plain, state, sizeof(*state));
	pt_perf_end(&plain, start);
	PT_TRY(pt_perf_write_plain(stream, &plain, err));
	writer->saved_records = writer->records;
	return pt_output_flush(stream->output, err);
}

static int save_if_due(struct pmutrace_perfdata *writer, struct pmutrace_error **err)
{
	if (!writer->live || writer->records == writer->saved_records)
		return 0;

	bool crowded = pt_name_store_crowded(&writer->names);
	uint64_t now = pt_monotonic_ns();

	if (now >= writer->save_due_ns) {
		writer->save_due_ns = now + SAVE_EVERY_NS;
		end_round(writer);
	} else if (!crowded) {
		return 0;
	}
	PT_TRY(save(writer, err));
	return crowded ? pt_name_store_forget(&writer->names, err) : 0;
}

/* ftrace has no records for names, and perf knows no other way to learn them. */
static int name_task(struct pmutrace_perfdata *writer, const struct pmutrace_record *record,
		     struct pmutrace_error **err)
{
	struct pmutrace_record_task task = { 0 };

	PT_TRY(pt_reader_task_name_at(writer->readers[0], record->buffer, record->tid, record->time,
				      &task.name, err));
	if (!task.name || record->tid <= 0)
		return 0;

	uint32_t hash = pt_hash_bytes(task.name, strlen(task.name)) >> 33;
	struct pmutrace_record name = { .time = record->time,
					.type = PMUTRACE_RECORD_NAME,
					.cpu = record->cpu,
					.pid = record->pid,
					.tid = record->tid,
					.detail = &task };

	if (pt_map_get(&writer->task_names, record->tid) == hash)
		return 0;
	pt_perf_put_side_band(&writer->stream.pending, &writer->declared, 0, &name);
	return pt_map_set(&writer->task_names, record->tid, hash) ? 0 : pt_no_memory(err);
}

/* Write what was withheld of a sample's thread and process. */
static int disclose(struct pmutrace_perfdata *writer, const struct pmutrace_record *sample,
		    struct pmutrace_error **err)
{
	struct pmutrace_record_map map = { 0 };
	struct pmutrace_record record = { .time = sample->time,
					  .type = PMUTRACE_RECORD_MAP,
					  .cpu = sample->cpu,
					  .pid = sample->pid,
					  .tid = sample->pid,
					  .detail = &map };

	if (sample->pid > 0 && pt_map_get(&writer->disclosed, sample->pid) == PT_NONE) {
		if (!pt_map_set(&writer->disclosed, sample->pid, 0))
			return pt_no_memory(err);
		PT_TRY(name_task(writer, &record, err));
		while (pt_symbolizer_mapping(writer->names.symbolizer, sample->pid,
					     map.start + map.length, &map))
			pt_perf_put_side_band(&writer->stream.pending, &writer->declared, 0,
					      &record);
	}
	return name_task(writer, sample, err);
}

/* Whether a record that is no sample is withheld. Of an exec, only the name is. */
static bool withhold(struct pmutrace_perfdata *writer, const struct pmutrace_record *record)
{
	bool exec = record->type == PMUTRACE_RECORD_NAME && record->flags & PMUTRACE_RECORD_EXEC;

	if (exec || record->type == PMUTRACE_RECORD_FORK) {
		pt_map_remove(&writer->task_names, record->tid);
		pt_map_remove(&writer->disclosed, record->tid);
	}
	if (exec) {
		struct pmutrace_record nameless = *record;

		nameless.detail = &(struct pmutrace_record_task){ .name = "" };
		pt_perf_put_side_band(&writer->stream.pending, &writer->declared, 0, &nameless);
	}
	return record->type == PMUTRACE_RECORD_NAME ||
	       (record->type == PMUTRACE_RECORD_MAP && !(record->flags & PMUTRACE_RECORD_KERNEL) &&
		pt_map_get(&writer->disclosed, record->pid) == PT_NONE);
}

/* perf cannot read a file that has a tracepoint with no format. Any other event was added late. */
static int skip_undeclared(struct pmutrace_perfdata *writer, struct pmutrace_reader *reader,
			   uint32_t event, struct pmutrace_error **err)
{
	struct pmutrace_source_event known;

	if (pmutrace_reader_event(reader, event, &known, sizeof(known), NULL)) {
		writer->left_out++;
		return 0;
	}
	return pt_fail(
		err, PMUTRACE_E_UNSUPPORTED,
		"cannot write a record of %s, which was not among the events when %s was begun",
		known.name, pt_output_name(writer->stream.output));
}

static int write_sample(struct pmutrace_perfdata *writer, uint32_t event,
			const struct pmutrace_record *record, struct pmutrace_error **err)
{
	struct pt_text *out = &writer->stream.pending;
	struct pt_written_stack stack = { 0 };

	if (writer->withholds)
		PT_TRY(disclose(writer, record, err));
	if (!writer->names.symbolizer)
		PT_TRY(name_task(writer, record, err));
	else if (record->type == PMUTRACE_RECORD_SAMPLE)
		PT_TRY(pt_name_store_stack(&writer->names, record, out, &stack, err));

	enum pt_put put = pt_perf_put_sample(out, &writer->declared, event, record, &stack);

	writer->left_out += put == PT_PUT_NOTHING;
	writer->dropped_copies += put == PT_PUT_WITHOUT_COPY;
	if (put == PT_PUT_NOTHING)
		return 0;
	if (!writer->samples++)
		writer->sample_times[0] = record->time;
	writer->sample_times[0] = PT_MIN(writer->sample_times[0], record->time);
	writer->sample_times[1] = PT_MAX(writer->sample_times[1], record->time);
	return 0;
}

static int write_side_band(struct pmutrace_perfdata *writer, uint32_t event,
			   const struct pmutrace_record *record, struct pmutrace_error **err)
{
	bool of_event = record->type == PMUTRACE_RECORD_THROTTLE ||
			record->type == PMUTRACE_RECORD_UNTHROTTLE;

	/* The event was not selected. */
	if (of_event && event == PT_NONE)
		return 0;
	if (writer->withholds && withhold(writer, record))
		return pt_name_store_observe(&writer->names, record, err);
	if (record->type == PMUTRACE_RECORD_TEXT ||
	    !pt_perf_put_side_band(&writer->stream.pending, &writer->declared, of_event ? event : 0,
				   record))
		writer->left_out++;
	return writer->names.symbolizer ? pt_name_store_observe(&writer->names, record, err) : 0;
}

static bool tells_news(uint16_t type)
{
	return (type < PMUTRACE_RECORD_MAP || type > PMUTRACE_RECORD_EXIT) &&
	       type != PMUTRACE_RECORD_CPU_TIME && type != PMUTRACE_RECORD_STOP;
}

static int write_record(struct pmutrace_perfdata *writer, size_t reader,
			const struct pmutrace_record *record, struct pmutrace_error **err)
{
	uint32_t event = pt_map_get(&writer->declared.by_reader[reader], record->event);

	if (record->type != PMUTRACE_RECORD_SAMPLE && record->type != PMUTRACE_RECORD_TRACE)
		PT_TRY(write_side_band(writer, event, record, err));
	else if (event == PT_NONE)
		PT_TRY(skip_undeclared(writer, writer->readers[reader], record->event, err));
	else
		PT_TRY(write_sample(writer, event, record, err));
	writer->records++;
	writer->has_news |= tells_news(record->type);
	writer->state.last_time = PT_MAX(writer->state.last_time, record->time);
	if (writer->stream.pending.size < PT_PERF_SLICE && !writer->stream.pending.failed)
		return 0;
	/* A live record can come a little late, and one from another reader as late as a save. */
	if (!writer->live ||
	    (++writer->round_slices >= MOST_ROUND_SLICES && writer->reader_count == 1))
		end_round(writer);
	return pt_perf_spill(&writer->stream, PT_SPILL_SLICES, err);
}

static int write_batch(struct pmutrace_perfdata *writer, size_t reader,
		       const struct pmutrace_record *records, size_t record_size, size_t count,
		       struct pmutrace_error **err)
{
	for (size_t i = 0; i < count; i++) {
		struct pmutrace_record record;

		pt_row_copy(&record, sizeof(record), 0, (const char *)records + i * record_size,
			    record_size);
		PT_TRY(write_record(writer, reader, &record, err));
	}
	return save_if_due(writer, err);
}

/* Give the caller the writer's fault, if it has one. After a cancellation it can go on. */
static int outcome(struct pmutrace_perfdata *writer, struct pmutrace_error **err)
{
	const char *partial = pt_output_partial_path(writer->stream.output);

	if (!writer->fault)
		return 0;
	if (pmutrace_error_code(writer->fault) == PMUTRACE_E_CANCELLED)
		return pt_error_move(err, &writer->fault);

	int rc = pt_error_copy(err, writer->fault);

	if (partial && writer->has_news)
		pt_error_hint(err, "what was recorded until then is in %s", partial);
	return rc;
}

/* Records from a caller must not make a file that no reader takes. */
static bool is_well_formed(const struct pmutrace_record *record)
{
	if (record->type >= PMUTRACE_RECORD_MAP && record->type <= PMUTRACE_RECORD_EXIT)
		return record->detail;
	if (record->type == PMUTRACE_RECORD_LABEL)
		return pt_is_label(record);
	return record->type && (record->data || !record->data_size);
}

PT_EXPORT int pmutrace_perfdata_append(struct pmutrace_perfdata *perfdata,
				       struct pmutrace_reader *reader,
				       const struct pmutrace_record *records, size_t record_size,
				       size_t count, struct pmutrace_error **error)
{
	PT_REQUIRE(error, perfdata && reader && (records || !count));
	PT_REQUIRE(error, reader == perfdata->readers[0] || reader == perfdata->readers[1]);
	PT_TRY(pt_record_size_check(record_size, error));
	for (size_t i = 0; i < count; i++)
		if (!is_well_formed((const void *)((const char *)records + i * record_size)))
			return pt_fail(error, PMUTRACE_E_INVALID,
				       "record %zu lacks the data or the detail of its type", i);
	if (!perfdata->fault)
		write_batch(perfdata, reader != perfdata->readers[0], records, record_size, count,
			    &perfdata->fault);
	return outcome(perfdata, error);
}

/* Take a batch from each reader, waiting only for the first. Returns how many have not ended. */
static int take_batches(struct pmutrace_perfdata *writer, int32_t wait_ms,
			struct pmutrace_error **err)
{
	struct pmutrace_record records[BATCH];
	int running = 0;

	for (size_t i = 0; i < writer->reader_count; i++) {
		struct pmutrace_reader *reader = writer->readers[i];
		size_t count;

		if (reader->at_end)
			continue;
		PT_TRY(pmutrace_reader_read(reader, records, sizeof(*records), BATCH,
					    running ? 0 : wait_ms, &count, err));
		PT_TRY(write_batch(writer, i, records, sizeof(*records), count, err));
		running += !reader->at_end;
	}
	return running;
}

static int drain(struct pmutrace_perfdata *writer, int32_t timeout_ms, struct pmutrace_error **err)
{
	bool timed = writer->live && timeout_ms >= 0, busy = true;
	uint64_t deadline = pt_monotonic_ns() + (uint64_t)timeout_ms * PT_NS_PER_MS, overtime = 0;

	for (;;) {
		uint64_t now = pt_monotonic_ns(), before = writer->records;
		uint64_t left_ms = !timed	  ? MOST_WAIT_MS :
				   now < deadline ? (deadline - now - 1) / PT_NS_PER_MS + 1 :
						    0;

		PT_TRY(pt_job_step(writer->job, writer->records, 0, err));

		/* Waiting for one reader must not hold up another that has more. */
		bool hurry = busy && writer->reader_count > 1;
		int running = take_batches(writer, hurry ? 0 : PT_MIN(left_ms, MOST_WAIT_MS), err);

		busy = writer->records > before;
		overtime += left_ms ? 0 : writer->records - before;
		if (running <= 0 || (!left_ms && (!busy || overtime >= MOST_OVERTIME)))
			return PT_MIN(running, 0);
	}
}

PT_EXPORT int pmutrace_perfdata_drain(struct pmutrace_perfdata *perfdata, int32_t timeout_ms,
				      struct pmutrace_error **error)
{
	PT_REQUIRE(error, perfdata);
	for (size_t i = 0; timeout_ms < 0 && i < perfdata->reader_count; i++)
		if (perfdata->readers[i]->unstarted)
			return pt_fail(error, PMUTRACE_E_INVALID,
				       "the %s was never started, so its records would never end",
				       perfdata->readers[i]->info.format);
	if (!perfdata->fault)
		drain(perfdata, timeout_ms, &perfdata->fault);
	return outcome(perfdata, error);
}

static int finish(struct pmutrace_perfdata *writer, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = writer->readers[0];
	struct pt_output *output = writer->stream.output;
	struct pmutrace_source_totals totals;

	PT_TRY(pmutrace_reader_totals(reader, &totals, sizeof(totals), err));
	PT_TRY(pt_output_check_kept(output, writer->samples,
				    reader->unread + writer->left_out + writer->dropped_copies,
				    err));
	if (writer->left_out && !writer->samples && !writer->live)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "no record is left: " CANNOT_HOLD);
	if (writer->left_out)
		pt_log(reader->ctx, PMUTRACE_LOG_WARNING,
		       "%llu records were left out: " CANNOT_HOLD,
		       (unsigned long long)writer->left_out);
	end_round(writer);
	writer->state.finished = 1;
	PT_TRY(save(writer, err));
	if (pt_output_seekable(output))
		PT_TRY(pt_perf_write_file_form(&writer->plan, &writer->stream, &writer->declared,
					       writer->sample_times, err));
	return pt_output_finish(output, err);
}

PT_EXPORT int pmutrace_perfdata_finish(struct pmutrace_perfdata *perfdata,
				       struct pmutrace_error **error)
{
	PT_REQUIRE(error, perfdata);
	if (perfdata->fault || finish(perfdata, &perfdata->fault))
		return outcome(perfdata, error);
	pt_fail(&perfdata->fault, PMUTRACE_E_INVALID, "the file is already finished");
	return 0;
}

PT_EXPORT int pmutrace_perfdata_totals(struct pmutrace_perfdata *perfdata,
				       struct pmutrace_perfdata_totals *totals, size_t totals_size,
				       struct pmutrace_error **error)
{
	PT_REQUIRE(error, perfdata && totals);
	PT_TRY(pt_row_check(totals_size, error));

	struct pmutrace_perfdata_totals ours = {
		.samples = perfdata->samples,
		.cut_short = perfdata->names.cut_short,
		.unnamed = perfdata->names.unnamed,
		.left_out = perfdata->left_out,
		.bytes = pt_output_size(perfdata->stream.output),
		.partial_path = pt_output_partial_path(perfdata->stream.output),
	};

	pt_row_store(totals, totals_size, 0, &ours);
	return 0;
}

PT_EXPORT void pmutrace_perfdata_free(struct pmutrace_perfdata *perfdata)
{
	if (!perfdata)
		return;
	/* A recording of nothing would only be in the way of the next. */
	if (!perfdata->has_news)
		pt_output_remove_partial(perfdata->stream.output);
	pt_perf_stream_free(&perfdata->stream);
	pt_name_store_free(&perfdata->names);
	pt_declared_free(&perfdata->declared);
	pt_map_free(&perfdata->task_names);
	pt_map_free(&perfdata->disclosed);
	pmutrace_error_free(perfdata->fault);
	pmutrace_job_free(perfdata->job);
	for (size_t i = 0; i < perfdata->reader_count; i++)
		pmutrace_reader_free(perfdata->readers[i]);
	free(perfdata);
}

static int choose_packing(struct pmutrace_perfdata *writer, uint32_t method,
			  struct pmutrace_error **err)
{
	if (method == PMUTRACE_COMPRESSION_ZLIB)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "perf.data can be packed only with zstd");
	PT_TRY(pt_compression_check(&method, err));
	writer->stream.packs = method == PMUTRACE_COMPRESSION_ZSTD;
	return 0;
}

static int open_names(struct pmutrace_perfdata *writer,
		      const struct pmutrace_perfdata_options *options, struct pmutrace_error **err)
{
	struct pt_name_store *names = &writer->names;

	names->live = writer->live;
	names->no_lines = options->flags & PMUTRACE_PERFDATA_NO_LINES;
	if (!writer->readers[0]->events.count)
		return 0;
	/* Readers demangle, each under its own options. */
	return pt_symbolizer_open(writer->readers[0],
				  PT_SYMBOLIZER_MANGLED |
					  (names->no_lines ? PMUTRACE_SYMBOLIZER_NO_LINES : 0),
				  options->symfs, &names->symbolizer, err);
}

static int open_output(struct pmutrace_perfdata *writer, const char *path,
		       const struct pmutrace_perfdata_options *options, struct pmutrace_error **err)
{
	bool overwrites = options->flags & PMUTRACE_PERFDATA_OVERWRITE_PARTIAL;
	struct pt_output_request request = {
		.path = path,
		.io = options->io,
		.flags = (writer->live ? PT_OUTPUT_PARTIAL : 0) |
			 (overwrites ? PT_OUTPUT_OVERWRITE_PARTIAL : 0),
		.origins = &writer->readers[0]->origin,
		.origin_count = 1,
		.format = "perf.data",
	};

	PT_TRY(pt_output_create(&request, &writer->stream.output, err));
	if (pt_output_is_terminal(writer->stream.output))
		return pt_fail(err, PMUTRACE_E_INVALID, "perf.data is not written to a terminal");
	return 0;
}

static bool samples_kernel(const struct pmutrace_reader *reader)
{
	pt_vec_for_each (event, &reader->events)
		if (!event->attr.exclude_kernel)
			return true;
	return false;
}

static int begin(struct pmutrace_perfdata *writer, const char *path,
		 const struct pmutrace_perfdata_options *options, struct pmutrace_error **err)
{
	struct pt_declaration from = { writer->readers, writer->reader_count,
				       options->flags & PMUTRACE_PERFDATA_KEEP_STACK_COPIES,
				       writer->job };

	PT_TRY(choose_packing(writer, options->compression, err));
	PT_TRY(open_output(writer, path, options, err));
	PT_TRY(pt_declare_events(&writer->declared, &from, err));
	PT_TRY(pt_perf_write_head(&writer->plan, &writer->stream, &writer->declared,
				  writer->readers[0], err));
	PT_TRY(save(writer, err));
	if (writer->live && samples_kernel(writer->readers[0]))
		PT_TRY(pt_perf_put_kernel_maps(&writer->stream.pending, &writer->declared, err));
	return open_names(writer, options, err);
}

static bool is_live(const struct pmutrace_reader *reader)
{
	return reader->info.flags & PMUTRACE_SOURCE_LIVE;
}

static void free_at(struct pmutrace_perfdata **perfdata)
{
	pmutrace_perfdata_free(*perfdata);
}

PT_EXPORT int pmutrace_perfdata_open(struct pmutrace_reader *const *readers, size_t reader_count,
				     const char *path,
				     const struct pmutrace_perfdata_options *options,
				     struct pmutrace_perfdata **perfdata,
				     struct pmutrace_error **error)
{
	struct pmutrace_perfdata_options ours;

	PT_TRY(pt_options(&ours, options, KNOWN_FLAGS, error));
	PT_REQUIRE(error, readers && reader_count && readers[0] && (path || ours.io) && perfdata);
	PT_REQUIRE(error, !ours.reserved);
	if (reader_count > 1 &&
	    (reader_count > PT_PERF_MOST_READERS || !readers[1] || !is_live(readers[0]) ||
	     !is_live(readers[1]) || !readers[0]->events.count || readers[1]->events.count))
		return pt_fail(
			error, PMUTRACE_E_UNSUPPORTED,
			"only a sampler's reader and then a tracer's can share a perf.data file");

	PT_CLEANUP(free_at) struct pmutrace_perfdata *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(error);
	for (; made->reader_count < reader_count; made->reader_count++)
		made->readers[made->reader_count] = pt_reader_ref(readers[made->reader_count]);
	made->live = is_live(readers[0]);
	made->withholds =
		made->live && readers[0]->filters_samples && readers[0]->scope != PT_SCOPE_TASKS;
	made->job = pt_job_ref(ours.job);
	PT_TRY(begin(made, path, &ours, error));
	*perfdata = pt_take(made);
	return 0;
}
