// SPDX-License-Identifier: MIT
#include "perfdata/scan.h"

#include <inttypes.h>
#if PT_HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif

#include "base/file.h"

/* Of the queue and the deferred chains, beside the two blocks that each file is filling. */
#define MEMORY_LIMIT ((size_t)256 << 20)

int pt_scan_locate(int rc, const struct pt_block *block, size_t at, struct pmutrace_error **err)
{
	uint64_t offset = block->offset + (block->unpacked ? 0 : at);

	if (rc == PMUTRACE_E_CORRUPT) {
		pt_error_prefix(err, "%s offset %" PRIu64,
				block->unpacked ? "in the compressed records from" : "at", offset);
		if (block->file->name)
			pt_error_prefix(err, "in %s", block->file->name);
		pt_error_position(err, (int64_t)offset);
	}
	return rc;
}

/* Leave room in the feed's block, by moving the start of a record to a new one if need be. */
static int make_room(struct pt_scan *scan, struct pt_file_scan *file, struct pt_feed *feed,
		     struct pmutrace_error **err)
{
	struct pt_block *old = feed->block;

	if (old && old->size < PT_BLOCK_SIZE)
		return 0;

	struct pt_block *block = pt_queue_new_block(&scan->queue);

	if (!block)
		return pt_no_memory(err);
	if (old) {
		block->size = old->size - feed->at;
		memcpy(block->bytes, old->bytes + feed->at, block->size);
	}
	block->file = &file->file;
	block->unpacked = feed == &file->unpacked;
	block->offset = block->unpacked ? file->packed_offset : file->offset - block->size;
	pt_queue_close_block(&scan->queue, old);
	feed->block = block;
	feed->at = 0;
	return 0;
}

static int begin_unpacking(struct pt_scan *scan, struct pt_file_scan *file, struct pt_feed *feed,
			   struct pt_cursor *in, uint32_t type, struct pmutrace_error **err)
{
	file->packed_offset = feed->block->offset + feed->at;
	file->packed = pt_cursor_part(in, type == PT_PERF_COMPRESSED2 ? pt_cursor_u64(in) :
									pt_cursor_left(in));
	if (in->failed || feed != &file->plain)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "a compressed record is malformed");
	scan->header.compressed = file->unpacking = true;
	return 0;
}

/*
 * perf promises that no record is older than the round before last. One that the kernel was slow
 * to write can break that promise, so allow a round more.
 */
static void end_round(struct pt_file_scan *file)
{
	file->settled_time = file->round_times[1];
	file->round_times[1] = file->round_times[0];
	file->round_times[0] = file->latest_time;
}

static int begin_tracing(struct pt_scan *scan, struct pt_feed *feed, uint32_t size,
			 struct pmutrace_error **err)
{
	if (size > PT_PERF_MAX_SECTION)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "%u bytes are too many for tracing data",
			       size);
	feed->payload = size;
	feed->payload_is_tracing = !scan->header.has_tracing;
	scan->header.has_tracing = true;
	if (feed->payload_is_tracing)
		scan->header.tracing_offset = feed->block->offset + feed->at;
	return 0;
}

static int scan_extra(struct pt_scan *scan, struct pt_file_scan *file, const struct pt_feed *feed,
		      struct pt_cursor record, struct pmutrace_error **err)
{
	struct pt_perf_extras *extras = &scan->header.extras;

	PT_TRY(pt_perf_extra_read(extras, record, err));
	if (extras->present)
		scan->header.decoder.stored = &extras->locations;
	if (feed != &file->plain || !extras->state.finished ||
	    extras->state.offset != feed->block->offset + feed->at)
		return 0;
	/* Sections may follow, if the writer was killed just before it made this the file form. */
	file->ended = true;
	if (file->in_frame)
		return pt_fail(err, PMUTRACE_E_CORRUPT,
			       "the compressed records end before their checksum");
	return 0;
}

static int scan_own_record(struct pt_scan *scan, struct pt_file_scan *file, struct pt_feed *feed,
			   size_t size, struct pmutrace_error **err)
{
	struct pt_cursor in =
		pt_cursor(feed->block->bytes + feed->at, size, scan->header.decoder.swap);

	if (pt_extra_kind(in.data, size, in.swap))
		return scan_extra(scan, file, feed, in, err);

	uint32_t type = pt_cursor_u32(&in);

	pt_cursor_u32(&in);
	scan->header.decoder.skipped += type == PT_PERF_AUXTRACE || type == PT_PERF_STAT;
	switch (type) {
	case PT_PERF_FINISHED_ROUND:
		end_round(file);
		return 0;
	case PT_PERF_COMPRESSED:
	case PT_PERF_COMPRESSED2:
		return begin_unpacking(scan, file, feed, &in, type, err);
	case PT_PERF_TRACING_DATA:
		return begin_tracing(scan, feed, pt_cursor_u32(&in), err);
	case PT_PERF_AUXTRACE:
		feed->payload = pt_cursor_u64(&in);
		feed->payload_is_tracing = false;
		return 0;
	default:
		if (scan->header_records_met++ < scan->header_records_taken)
			return 0;
		scan->header_records_taken++;
		return pt_perf_header_record(&scan->header, in.data, size, err);
	}
}

static int scan_payload(struct pt_scan *scan, struct pt_feed *feed, struct pmutrace_error **err)
{
	size_t size = PT_MIN(feed->payload, feed->block->size - feed->at);

	if (feed->payload_is_tracing)
		pt_text_add(&scan->header.tracing, feed->block->bytes + feed->at, size);
	feed->payload -= size;
	feed->at += size;
	return scan->header.tracing.failed ? pt_no_memory(err) : 0;
}

/* Whether records of known kinds follow one another from here, as far as can be seen. */
static bool looks_like_records(const struct pt_block *block, size_t at, bool swap)
{
	for (int i = 0; i < 3 && at + PT_PERF_HEADER_SIZE <= block->size; i++) {
		uint32_t type = pt_load32(block->bytes + at, swap);
		uint16_t size = pt_load16(block->bytes + at + 6, swap);

		if (!type || type >= 2 * PT_PERF_OWN_RECORDS || !size ||
		    (size % 8 && type != PT_PERF_COMPRESSED))
			return false;
		at += size;
	}
	return true;
}

/* Whether a whole record has a place in time: the kernel's do, and those of ours that are like
 * them. */
static bool is_timed(const uint8_t *bytes, uint32_t type, size_t size, bool swap)
{
	return type < PT_PERF_OWN_RECORDS || pt_extra_kind(bytes, size, swap) == PT_EXTRA_RECORD;
}

/* Whether a whole timed record tells of a loss. */
static bool is_loss(const uint8_t *bytes, uint32_t type, size_t size, bool swap)
{
	if (type == PT_EXTRA_TYPE)
		return size >= PT_EXTRA_HEADER_SIZE + 2 &&
		       pt_load16(bytes + PT_EXTRA_HEADER_SIZE, swap) == PMUTRACE_RECORD_LOST;
	return type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES;
}

/* Queue the timed records from here on, as far as they are whole. */
static int scan_runs(struct pt_scan *scan, struct pt_file_scan *file, struct pt_feed *feed,
		     struct pmutrace_error **err)
{
	const struct pt_decoder *decoder = &scan->header.decoder;
	struct pt_block *block = feed->block;
	struct pt_run *run = NULL;

	while (block->size - feed->at >= PT_PERF_HEADER_SIZE) {
		const uint8_t *bytes = block->bytes + feed->at;
		uint32_t type = pt_load32(bytes, decoder->swap);
		size_t size = pt_load16(bytes + 6, decoder->swap);

		if (!type || size < PT_PERF_HEADER_SIZE || size > block->size - feed->at ||
		    !is_timed(bytes, type, size, decoder->swap))
			break;
		if (pt_unlikely(type == PT_RECORD_CALLCHAIN_DEFERRED))
			PT_TRY(pt_deferred_add(&scan->deferred, decoder, bytes, size, err));

		uint64_t time = pt_perf_time(decoder, bytes, size, file->last_time);

		if (!run || time < file->last_time)
			run = pt_queue_new_run(&scan->queue, block, feed->at, time);
		if (!run)
			return pt_no_memory(err);
		run->end = feed->at += size;
		file->last_time = time;
		if (time > file->latest_time && time < PT_PERF_NO_TIME)
			file->latest_time = time;
		if (pt_likely(type == PERF_RECORD_SAMPLE))
			scan->seen_sample = true;
		else
			scan->seen_loss |= is_loss(bytes, type, size, decoder->swap);
	}
	return 0;
}

/* Returns 1 after some progress, or 0 if more bytes are needed. */
static int scan_next(struct pt_scan *scan, struct pt_file_scan *file, struct pt_feed *feed,
		     struct pmutrace_error **err)
{
	size_t left = feed->block->size - feed->at;
	bool swap = scan->header.decoder.swap;

	if (feed->payload && left)
		return scan_payload(scan, feed, err) ?: 1;
	if (left < PT_PERF_HEADER_SIZE)
		return 0;
	if (feed->searching) {
		feed->searching = !looks_like_records(feed->block, feed->at, swap);
		feed->at += feed->searching;
		return 1;
	}

	uint32_t type = pt_load32(feed->block->bytes + feed->at, swap);
	size_t size = pt_load16(feed->block->bytes + feed->at + 6, swap);

	if (!type || type > UINT16_MAX || size < PT_PERF_HEADER_SIZE)
		return pt_fail(err, PMUTRACE_E_CORRUPT,
			       "a record cannot have type %u and %zu bytes", type, size);
	if (size > left)
		return 0;
	if (is_timed(feed->block->bytes + feed->at, type, size, swap))
		return scan_runs(scan, file, feed, err) ?: 1;
	PT_TRY(scan_own_record(scan, file, feed, size, err));
	feed->at += size;
	return 1;
}

/* Returns 1 if it stopped at a compressed record, or 0 if more bytes are needed. */
static int scan_feed(struct pt_scan *scan, struct pt_file_scan *file, struct pt_feed *feed,
		     struct pmutrace_error **err)
{
	for (;;) {
		PT_AUTO_ERROR struct pmutrace_error *fault = NULL;
		int rc = scan_next(scan, file, feed, &fault);

		if (rc < 0) {
			pt_scan_locate(rc, feed->block, feed->at, &fault);
			PT_TRY(pt_reader_damaged(scan->input.reader, &fault, err));
			scan->gaps++;
			feed->searching = true;
			feed->at++;
			if (file->ended)
				return 0;
		} else if (!rc || file->ended || (file->unpacking && feed == &file->plain)) {
			return rc;
		}
	}
}

#if PT_HAVE_ZSTD
/* All the compressed records of a file are pieces of one stream. */
static int unpack(struct pt_scan *scan, struct pt_file_scan *file, struct pmutrace_error **err)
{
	if (!file->zstd)
		file->zstd = ZSTD_createDStream();
	if (!file->zstd)
		return pt_no_memory(err);
	PT_TRY(make_room(scan, file, &file->unpacked, err));

	struct pt_block *block = file->unpacked.block;
	ZSTD_inBuffer in = { file->packed.data, file->packed.size, file->packed.at };
	ZSTD_outBuffer out = { block->bytes, PT_BLOCK_SIZE, block->size };
	size_t result = in.size ? ZSTD_decompressStream(file->zstd, &out, &in) : 0;

	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return pt_no_memory(err);
	if (ZSTD_isError(result))
		return pt_fail_at(err, PMUTRACE_E_CORRUPT, (int64_t)file->packed_offset,
				  "at offset %" PRIu64 ": cannot decompress the record: %s",
				  file->packed_offset, ZSTD_getErrorName(result));
	if (in.pos > file->packed.at || out.pos > block->size)
		file->in_frame = result;
	file->packed.at = in.pos;
	file->unpacking = in.pos < in.size || out.pos == out.size;
	block->size = out.pos;
	return scan_feed(scan, file, &file->unpacked, err);
}
#else
static int unpack(struct pt_scan *scan, struct pt_file_scan *file, struct pmutrace_error **err)
{
	return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
		       "the file is compressed with zstd, which this build of the library lacks");
}
#endif

static int check_ending(const struct pt_feed *feed, struct pmutrace_error **err)
{
	if (!feed->block || feed->searching || (feed->at == feed->block->size && !feed->payload))
		return 0;
	return pt_scan_locate(pt_fail(err, PMUTRACE_E_CORRUPT, "the last record is cut short"),
			      feed->block, feed->at, err);
}

/* A recording of ours may stop at any byte. Any other file must end where its writer ended it. */
static int check_file_ending(const struct pt_scan *scan, const struct pt_file_scan *file,
			     struct pmutrace_error **err)
{
	const struct pt_perf_extras *extras = &scan->header.extras;
	bool unfinished = scan->header.pipe_form && extras->present && !extras->state.finished;

	if (unfinished && extras->start.flags & PT_START_RECORDING) {
		pt_log(scan->input.reader->ctx, PMUTRACE_LOG_WARNING,
		       "the recording was not finished, so its last second may be missing");
		return 0;
	}
	PT_TRY(check_ending(&file->plain, err));
	PT_TRY(check_ending(&file->unpacked, err));
	if (unfinished)
		return pt_fail_at(err, PMUTRACE_E_CORRUPT, (int64_t)file->offset,
				  "the file ends at offset %" PRIu64 ", before its last record",
				  file->offset);
	return 0;
}

static int read_more(struct pt_scan *scan, struct pt_file_scan *file, struct pmutrace_error **err)
{
	PT_TRY(make_room(scan, file, &file->plain, err));

	struct pt_block *block = file->plain.block;
	uint8_t *to = block->bytes + block->size;
	size_t size = PT_MIN(PT_BLOCK_SIZE - block->size, file->file.end - file->offset);
	ssize_t got = file->file.is_pipe ? pt_read(file->file.fd, to, size) :
					   pt_pread(file->file.fd, to, size, file->offset);

	if (got < 0)
		return pt_fail_errno(err, errno, "cannot read at offset %" PRIu64, file->offset);
	block->size += got;
	file->offset += got;
	if (got)
		return 0;
	file->ended = true;
	if (size && !file->file.is_pipe)
		return pt_fail_at(err, PMUTRACE_E_CORRUPT, (int64_t)file->offset,
				  "the file was cut at offset %" PRIu64 " while it was being read",
				  file->offset);
	return check_file_ending(scan, file, err);
}

static int step_file(struct pt_scan *scan, struct pt_file_scan *file, struct pmutrace_error **err)
{
	if (file->unpacking)
		return unpack(scan, file, err);
	if (file->hungry || !file->plain.block)
		PT_TRY(read_more(scan, file, err));

	int rc = scan_feed(scan, file, &file->plain, err);

	file->hungry = !rc;
	return rc;
}

int pt_scan_step(struct pt_scan *scan, struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;
	struct pt_file_scan *behind = scan->files.items;
	int rc = 0;

	pt_vec_for_each (file, &scan->files)
		if (!file->ended && (behind->ended || file->latest_time < behind->latest_time))
			behind = file;
	if (step_file(scan, behind, &fault) < 0) {
		behind->ended = true;
		rc = pt_reader_damaged(scan->input.reader, &fault, err);
		scan->gaps += !rc;
	}
	scan->settled_time = UINT64_MAX;
	pt_vec_for_each (file, &scan->files)
		if (!file->ended)
			scan->settled_time = PT_MIN(scan->settled_time, file->settled_time);
	scan->ended = rc || scan->settled_time == UINT64_MAX;
	return rc;
}

bool pt_scan_overfull(const struct pt_scan *scan)
{
	return scan->queue.memory + scan->deferred.memory >
	       MEMORY_LIMIT + scan->files.count * 2 * PT_BLOCK_SIZE;
}

int pt_scan_add_file(struct pt_scan *scan, const struct pt_perf_file *file,
		     struct pmutrace_error **err)
{
	struct pt_file_scan fresh = { .file = *file, .offset = file->start };

	return pt_vec_push(&scan->files, fresh) ? 0 : pt_no_memory(err);
}

void pt_scan_rewind(struct pt_scan *scan)
{
	pt_vec_for_each (file, &scan->files) {
		pt_queue_close_block(&scan->queue, file->plain.block);
		pt_queue_close_block(&scan->queue, file->unpacked.block);
#if PT_HAVE_ZSTD
		ZSTD_freeDStream(file->zstd);
#endif
		*file = (struct pt_file_scan){ .file = file->file, .offset = file->file.start };
	}
	pt_queue_free(&scan->queue);
	pt_deferred_free(&scan->deferred);
	pt_decoder_rewind(&scan->header.decoder);
	scan->header_records_met = scan->settled_time = scan->gaps = 0;
	scan->ended = false;
}

void pt_scan_free(struct pt_scan *scan)
{
	pt_scan_rewind(scan);
	pt_vec_for_each (file, &scan->files)
		if (file->file.name)
			close(file->file.fd);
	pt_vec_free(&scan->files);
	pt_perf_header_free(&scan->header);
}
