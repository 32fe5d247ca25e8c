// SPDX-License-Identifier: MIT
#include "perfdata/perfdata.h"

#include <sys/stat.h>

#include <inttypes.h>

#include "perfdata/describe.h"
#include "perfdata/directory.h"

struct perfdata {
	struct pmutrace_reader reader;
	struct pt_scan scan;
	struct pmutrace_error *fault; /* for when the records before it have been delivered */
	uint64_t time; /* of the latest record delivered */
	uint64_t gaps_told;
	bool warned_of_order;
	bool awaits_chain; /* the earliest record is a sample whose chain is yet to be scanned */
	bool exhausted; /* no record is left, though a fault may be */
};

struct batch {
	struct pmutrace_record *records;
	size_t count, capacity;
	bool closed;
};

static int finish_record(struct perfdata *file, struct pmutrace_record *record, uint64_t time,
			 struct pmutrace_error **err)
{
	/* A record of perf's own making has no time, and stands wherever it comes. */
	if (pt_unlikely(time >= PT_PERF_NO_TIME))
		time = 0;
	record->time = time ? time : file->time;
	if (record->time < file->time && !file->warned_of_order) {
		pt_log(file->reader.ctx, PMUTRACE_LOG_WARNING,
		       "the record at time %" PRIu64 " lies too far from its place to be sorted",
		       time);
		file->warned_of_order = true;
	}
	file->time = PT_MAX(file->time, time);
	if (pt_likely(record->type == PMUTRACE_RECORD_SAMPLE)) {
		if (pt_unlikely(file->scan.header.defers_chains))
			pt_deferred_join(&file->scan.deferred, &file->scan.header.decoder, record);
		return 0;
	}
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

/* A thread can sleep for long between a sample and its return to user space. */
static bool must_wait(struct pt_scan *scan, const uint8_t *bytes, size_t size)
{
	const struct pt_decoder *decoder = &scan->header.decoder;

	return scan->header.defers_chains && !scan->ended && !pt_scan_overfull(scan) &&
	       pt_deferred_awaits(&scan->deferred, decoder, bytes, size);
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
	file->awaits_chain = must_wait(scan, bytes, size);
	batch->closed = file->awaits_chain || (batch->count && pt_begins_batch(decoder, bytes));
	if (batch->closed)
		return 0;
	if (pt_unlikely(pt_load32(bytes, decoder->swap) == PT_RECORD_CALLCHAIN_DEFERRED))
		pt_deferred_remove(&scan->deferred, decoder, bytes, size);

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
					  scan->ended || pt_scan_overfull(scan));
}

/* Add to an empty batch, or make some progress towards that. */
static int fill(struct perfdata *file, struct batch *batch, struct pmutrace_error **err)
{
	struct pt_scan *scan = &file->scan;

	pt_queue_tidy(&scan->queue);
	PT_TRY(pt_decoder_begin(&scan->header.decoder, err));
	if (file->gaps_told < scan->gaps) {
		file->gaps_told++;
		batch->records[batch->count++] = pt_perf_loss(file->time, 0);
		batch->records[0].flags = PMUTRACE_RECORD_UNCOUNTED;
	} else if (earliest_is_due(scan) && !file->awaits_chain) {
		while (!batch->closed && earliest_is_due(scan))
			PT_TRY(take_earliest(file, batch, err));
	} else if (!scan->ended) {
		/* A fault waits until the records before it have been delivered. */
		pt_scan_step(scan, &file->fault);
		file->awaits_chain = false;
		PT_TRY(pt_perf_describe_more(scan, err));
	} else if (pt_decode_untold_loss(&scan->header.decoder, file->time, batch->records)) {
		batch->count = 1;
	} else {
		file->exhausted = true;
	}
	return 0;
}

static int perfdata_read(struct pmutrace_reader *reader, struct pmutrace_record *records,
			 size_t capacity, int32_t timeout_ms, size_t *count,
			 struct pmutrace_error **err)
{
	struct perfdata *file = pt_container_of(reader, struct perfdata, reader);
	struct batch batch = { .records = records, .capacity = capacity };

	while (!batch.count && !file->exhausted) {
		struct pmutrace_error *fault = NULL;

		batch.closed = false;
		if (fill(file, &batch, &fault) < 0) {
			pmutrace_error_free(file->fault);
			file->fault = fault;
			file->exhausted = true;
		}
	}
	reader->unread = file->scan.header.decoder.skipped + file->scan.header.unread_features;
	reader->at_end = !batch.count;
	if (!batch.count && file->fault)
		return pt_error_copy(err, file->fault);
	*count = batch.count;
	return 0;
}

static int perfdata_totals(struct pmutrace_reader *reader, struct pmutrace_error **err)
{
	struct perfdata *file = pt_container_of(reader, struct perfdata, reader);
	const struct pt_perf_header *header = &file->scan.header;

	pt_decoder_totals(&header->decoder, &reader->totals);
	reader->totals.uncounted_losses = file->gaps_told + header->decoder.uncounted_losses;
	reader->totals.filtered += header->extras.state.filtered;
	reader->totals.dropped += header->extras.state.dropped;
	reader->totals.gaps = header->extras.state.gaps;
	return 0;
}

static int perfdata_rewind(struct pmutrace_reader *reader, struct pmutrace_error **err)
{
	struct perfdata *file = pt_container_of(reader, struct perfdata, reader);

	if (!file->scan.input.seekable)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "the records of a pipe can be read only once");
	pt_scan_rewind(&file->scan);
	pmutrace_error_free(pt_take(file->fault));
	file->time = file->gaps_told = 0;
	file->awaits_chain = file->exhausted = false;
	/* The names that tasks got later must not show on their earlier records. */
	pt_map_free(&reader->task_index);
	return pt_reader_name_task(reader, 0, "swapper", err);
}

/* Scan without sorting or decoding. What lies beyond a fault is not known. */
static bool perfdata_skim(struct pmutrace_reader *reader)
{
	struct perfdata *file = pt_container_of(reader, struct perfdata, reader);
	struct pt_scan *scan = &file->scan;

	file->exhausted = true;
	while (!scan->ended && !scan->seen_loss && !file->fault) {
		while (scan->queue.runs.count)
			pt_queue_pop(&scan->queue);
		pt_queue_tidy(&scan->queue);
		pt_deferred_free(&scan->deferred);
		pt_scan_step(scan, &file->fault);
	}
	return scan->seen_loss || scan->gaps || file->fault;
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
	.rewind = perfdata_rewind,
	.skim_for_losses = perfdata_skim,
	.update_totals = perfdata_totals,
};

/* In the pipe form the header is made of records, which come before the first sample. */
static bool header_goes_on(const struct pt_scan *scan)
{
	if (scan->header.extras.present)
		return !scan->header.extras.described;
	return scan->header.pipe_form && !scan->seen_sample;
}

/* Also in the file form, the first records may name events, list threads, or be our own. */
static int read_header(struct perfdata *file, const struct pt_reader_file *from,
		       struct pmutrace_error **err)
{
	struct pt_scan *scan = &file->scan;
	struct pt_perf_header *header = &scan->header;

	PT_TRY(pt_perf_header_read(header, &scan->input, from->head, err));

	struct pt_perf_file first = { .fd = scan->input.fd,
				      .is_pipe = !from->seekable,
				      .start = header->data_start,
				      .end = header->data_end };

	PT_TRY(pt_scan_add_file(scan, &first, err));
	if (header->in_directory)
		PT_TRY(pt_perf_add_directory(scan, from->path, err));
	do {
		pt_queue_tidy(&scan->queue);
		pt_scan_step(scan, &file->fault);
	} while (header_goes_on(scan) && !scan->ended && !pt_scan_overfull(scan));
	if (file->fault && (!header->decoder.layouts.count ||
			    pmutrace_error_code(file->fault) == PMUTRACE_E_NO_MEMORY))
		return pt_error_move(err, &file->fault);
	if (!header->decoder.layouts.count)
		return pt_fail_at(err, PMUTRACE_E_CORRUPT, 16,
				  "no event is declared after offset 16");
	if (header->extras.present && from->seekable)
		PT_TRY(pt_perf_extras_look_ahead(&header->extras, first.fd, first.end,
						 header->decoder.swap, err));
	return pt_perf_describe(scan, err);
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
	if (fstat(scan->input.fd, &status))
		return pt_fail_errno(err, errno, "cannot read %s", from->path);
	if (from->seekable)
		made->modified_ns = status.st_mtim.tv_sec * 1000000000ULL + status.st_mtim.tv_nsec;
	PT_TRY(read_header(file, from, err));
	*reader = pt_take(made);
	return 0;
}
