// SPDX-License-Identifier: MIT
#include "perfdata/perfdata.h"

#include <sys/stat.h>

#include <inttypes.h>

#include "perfdata/scan.h"

struct perfdata {
	struct pmutrace_reader reader;
	struct pt_scan scan;
	struct pmutrace_error *fault; /* for when the records before it have been delivered */
	uint64_t time; /* of the latest record delivered */
	bool warned_of_order;
};

struct batch {
	struct pmutrace_record *records;
	size_t count, capacity;
	bool closed;
};

/* A fault ends the scan. */
static void scan_more(struct perfdata *file)
{
	struct pmutrace_error *fault = NULL;

	if (pt_scan_step(&file->scan, &fault) >= 0)
		return;
	file->scan.ended = true;
	if (!pt_reader_damaged(&file->reader, &fault, &file->fault))
		file->scan.gaps++;
}

static int load_tracing(struct perfdata *file, struct pmutrace_error **err)
{
	struct pt_perf_header *header = &file->scan.header;
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;

	if (file->reader.tracing || !header->tracing.size || file->scan.file.payload)
		return 0;

	int rc = pt_tracing_parse(header->tracing.data, header->tracing.size, &file->reader.tracing,
				  &fault);

	pt_text_free(&header->tracing);
	if (!rc)
		return 0;
	pt_error_prefix(&fault, "in the tracing data at offset %" PRIu64, header->tracing_offset);
	pt_error_position(&fault, (int64_t)header->tracing_offset);
	return pt_reader_damaged(&file->reader, &fault, err);
}

static int add_event(struct perfdata *file, size_t index, struct pmutrace_error **err)
{
	const struct pt_perf_header *header = &file->scan.header;
	struct pt_reader_event event = { .attr = header->decoder.layouts.items[index].attr };
	const struct pt_event_format *format = NULL;
	PT_AUTO_TEXT struct pt_text name = { 0 };

	event.name = index < header->names.count ? header->names.items[index] : NULL;
	if (event.name)
		return pt_reader_add_event(&file->reader, &event, err);
	if (event.attr.type == PERF_TYPE_TRACEPOINT && file->reader.tracing)
		PT_TRY(pt_tracing_format(file->reader.tracing, event.attr.config, &format, err));
	if (format)
		pt_text_printf(&name, "%s:%s", format->system, format->name);
	else
		pt_perf_default_name(&event.attr, &name);
	event.name = name.data;
	return name.failed ? pt_no_memory(err) : pt_reader_add_event(&file->reader, &event, err);
}

/* In the pipe form, events can be declared at any point. */
static int add_new_events(struct perfdata *file, struct pmutrace_error **err)
{
	PT_TRY(load_tracing(file, err));
	while (file->reader.events.count < file->scan.header.decoder.layouts.count)
		PT_TRY(add_event(file, file->reader.events.count, err));
	return 0;
}

static int finish_record(struct perfdata *file, struct pmutrace_record *record, uint64_t time,
			 struct pmutrace_error **err)
{
	/* A record of perf's own making has a time of 0, and stands wherever it comes. */
	record->time = time ? time : file->time;
	if (record->time < file->time && !file->warned_of_order) {
		pt_log(file->reader.ctx, PMUTRACE_LOG_WARNING,
		       "the record at time %" PRIu64 " lies too far from its place to be sorted",
		       time);
		file->warned_of_order = true;
	}
	file->time = PT_MAX(file->time, time);
	if (pt_likely(record->type == PMUTRACE_RECORD_SAMPLE))
		return 0;
	if (record->type == PMUTRACE_RECORD_MAP)
		pt_perf_build_id_fill(&file->scan.header, record);
	return pt_follow_names(&file->reader, record, err);
}

/* The size of a run's next record, which is checked again because the file may have changed. */
static size_t next_size(const struct pt_run *run, bool swap)
{
	size_t left = run->end - run->at;
	size_t size =
		left < PT_PERF_HEADER_SIZE ? 0 : pt_load16(run->block->bytes + run->at + 6, swap);

	return size < PT_PERF_HEADER_SIZE || size > left ? 0 : size;
}

/* Move past the earliest record. */
static void advance(struct pt_scan *scan, size_t size)
{
	struct pt_merge_head head = scan->queue.runs.items[0];
	struct pt_run *run = head.source;

	run->at += size;
	if (run->at == run->end) {
		pt_queue_pop(&scan->queue);
		return;
	}
	size = next_size(run, scan->header.decoder.swap);
	if (size)
		head.time = pt_perf_time(&scan->header.decoder, run->block->bytes + run->at, size,
					 head.time);
	pt_merge_replace(&scan->queue.runs, head);
}

static int take_earliest(struct perfdata *file, struct batch *batch, struct pmutrace_error **err)
{
	struct pt_scan *scan = &file->scan;
	struct pt_decoder *decoder = &scan->header.decoder;
	struct pt_run *run = scan->queue.runs.items[0].source;
	struct pmutrace_error *fault = NULL;

	if (!run->block->bytes)
		PT_TRY(pt_queue_load(&scan->queue, run->block, err));

	const uint8_t *bytes = run->block->bytes + run->at;
	size_t size = next_size(run, decoder->swap);

	if (!size)
		return pt_scan_locate(pt_fail(err, PMUTRACE_E_CORRUPT,
					      "the file was changed while it was being read"),
				      run->block, run->at, err);
	batch->closed = batch->count && pt_begins_batch(decoder, bytes);
	if (batch->closed)
		return 0;

	int made = pt_decode(decoder, bytes, size, batch->records + batch->count,
			     batch->capacity - batch->count, &fault);

	if (pt_unlikely(made < 0)) {
		pt_scan_locate(made, run->block, run->at, &fault);
		PT_TRY(pt_reader_damaged(&file->reader, &fault, err));
		scan->gaps++;
	}
	for (int i = 0; i < made; i++, batch->count++)
		PT_TRY(finish_record(file, &batch->records[batch->count],
				     scan->queue.runs.items[0].time, err));
	if (!decoder->resume)
		advance(scan, size);
	batch->closed = batch->count == batch->capacity || pt_decoder_full(decoder) ||
			pt_queue_untidy(&scan->queue) || made < 0;
	return 0;
}

static bool earliest_is_due(const struct pt_scan *scan)
{
	return scan->queue.runs.count && (scan->queue.runs.items[0].time <= scan->settled_time ||
					  scan->ended || pt_queue_overfull(&scan->queue));
}

/* Add to an empty batch, or make some progress towards that. */
static int fill(struct perfdata *file, struct batch *batch, struct pmutrace_error **err)
{
	struct pt_scan *scan = &file->scan;

	pt_queue_tidy(&scan->queue);
	PT_TRY(pt_decoder_begin(&scan->header.decoder, err));
	if (file->reader.totals.uncounted_losses < scan->gaps) {
		file->reader.totals.uncounted_losses++;
		batch->records[batch->count++] = pt_perf_loss(file->time, 0);
		batch->records[0].flags = PMUTRACE_RECORD_UNCOUNTED;
	} else if (earliest_is_due(scan)) {
		while (!batch->closed && earliest_is_due(scan))
			PT_TRY(take_earliest(file, batch, err));
	} else if (!scan->ended) {
		scan_more(file);
		PT_TRY(add_new_events(file, err));
	} else if (pt_decode_untold_loss(&scan->header.decoder, file->time, batch->records)) {
		batch->count = 1;
	} else {
		file->reader.at_end = true;
	}
	return 0;
}

static int perfdata_read(struct pmutrace_reader *reader, struct pmutrace_record *records,
			 size_t capacity, int32_t timeout_ms, size_t *count,
			 struct pmutrace_error **err)
{
	struct perfdata *file = pt_container_of(reader, struct perfdata, reader);
	struct batch batch = { .records = records, .capacity = capacity };

	while (!batch.count && !reader->at_end) {
		struct pmutrace_error *fault = NULL;

		batch.closed = false;
		if (fill(file, &batch, &fault) < 0) {
			pmutrace_error_free(file->fault);
			file->fault = fault;
			reader->at_end = true;
		}
	}
	if (!batch.count && file->fault)
		return pt_error_copy(err, file->fault);
	*count = batch.count;
	return 0;
}

static int perfdata_totals(struct pmutrace_reader *reader, struct pmutrace_error **err)
{
	struct perfdata *file = pt_container_of(reader, struct perfdata, reader);

	pt_decoder_totals(&file->scan.header.decoder, &reader->totals);
	return 0;
}

static void perfdata_destroy(struct pmutrace_reader *reader)
{
	struct perfdata *file = pt_container_of(reader, struct perfdata, reader);

	pt_scan_free(&file->scan);
	pt_close_at(&file->scan.input.fd);
	pmutrace_error_free(file->fault);
	free(file);
}

static const struct pt_reader_ops ops = {
	.read = perfdata_read,
	.destroy = perfdata_destroy,
	.update_totals = perfdata_totals,
};

static uint32_t long_size(const struct perfdata *file)
{
	const char *arch = file->scan.header.arch;

	if (file->reader.tracing)
		return file->reader.tracing->long_size;
	return !arch || strstr(arch, "64") || !strcmp(arch, "s390x") ? 8 : 4;
}

static int describe(struct perfdata *file, struct pmutrace_error **err)
{
	const struct pt_perf_header *header = &file->scan.header;

	if (!header->decoder.layouts.count)
		return file->fault ? pt_error_move(err, &file->fault) :
				     pt_fail_at(err, PMUTRACE_E_CORRUPT, 16,
						"no event is declared after offset 16");
	file->reader.info = (struct pmutrace_source_info){
		.format = "perf.data",
		.compression = header->compressed ? "zstd" : "none",
		.arch = header->arch ?: "",
		.host = header->hostname ?: "",
		.release = header->release ?: "",
		.command_line = "",
		.wall_time_ns = header->wall_ns,
		.clock_time = header->wall_time,
		.flags = header->big_endian ? PMUTRACE_SOURCE_BIG_ENDIAN : 0,
		.version = 2,
		.cpu_count = header->cpu_count,
	};
	PT_TRY(add_new_events(file, err));
	file->reader.info.long_size = long_size(file);
	PT_TRY(pt_reader_name_task(&file->reader, 0, "swapper", err));
	return pt_reader_add_buffer(&file->reader, "",
				    pt_attr_clock(&header->decoder.layouts.items->attr), err);
}

bool pt_perfdata_detect(const uint8_t *head, size_t size)
{
	static const char *const magics[] = { "PERFILE2", "2ELIFREP", "PERFFILE", "ELIFFREP" };

	for (size_t i = 0; i < PT_COUNT(magics); i++)
		if (size >= 8 && !memcmp(head, magics[i], 8))
			return true;
	return false;
}

int pt_perfdata_open(struct pt_reader_file *from, struct pmutrace_reader **reader,
		     struct pmutrace_error **err)
{
	if (from->head_size < sizeof(from->head))
		return pt_fail_at(err, PMUTRACE_E_CORRUPT, (int64_t)from->head_size,
				  "the file ends at offset %zu, inside its header",
				  from->head_size);

	struct perfdata *file = calloc(1, sizeof(*file));

	if (!file)
		return pt_no_memory(err);

	PT_AUTO_READER struct pmutrace_reader *made = &file->reader;
	struct pt_scan *scan = &file->scan;
	struct stat status;

	pt_reader_init(made, &ops, pt_context_ref(from->ctx));
	made->salvage = from->options.flags & PMUTRACE_READER_SALVAGE;
	scan->input = (struct pt_perf_input){ .fd = pt_take_fd(&from->fd),
					      .seekable = from->seekable,
					      .reader = made,
					      .size = from->seekable ? from->size : UINT64_MAX };
	scan->queue.fd = from->seekable ? scan->input.fd : -1;
	if (from->seekable && !fstat(scan->input.fd, &status))
		made->modified_ns = status.st_mtim.tv_sec * 1000000000ULL + status.st_mtim.tv_nsec;
	PT_TRY(pt_perf_header_read(&scan->header, &scan->input, from->head, err));
	scan->offset = scan->header.data_start;
	/* In the pipe form the header is made of records, which come before the first sample. */
	while (scan->header.pipe_form && !scan->seen_sample && !scan->ended &&
	       !pt_queue_overfull(&scan->queue)) {
		pt_queue_tidy(&scan->queue);
		scan_more(file);
	}
	PT_TRY(describe(file, err));
	*reader = pt_take(made);
	return 0;
}
