// SPDX-License-Identifier: MIT
#include "perfdata/scan.h"

#include <inttypes.h>
#if PT_HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif

#include "base/file.h"

int pt_scan_locate(int rc, const struct pt_block *block, size_t at, struct pmutrace_error **err)
{
	uint64_t offset = block->offset + (block->unpacked ? 0 : at);

	if (rc == PMUTRACE_E_CORRUPT) {
		pt_error_prefix(err, "%s offset %" PRIu64,
				block->unpacked ? "in the compressed records from" : "at", offset);
		pt_error_position(err, (int64_t)offset);
	}
	return rc;
}

/* Leave room in the feed's block, by moving the start of a record to a new one if need be. */
static int make_room(struct pt_scan *scan, struct pt_feed *feed, struct pmutrace_error **err)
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
	block->unpacked = feed == &scan->unpacked;
	block->offset = block->unpacked ? scan->packed_offset : scan->offset - block->size;
	pt_queue_close_block(&scan->queue, old);
	feed->block = block;
	feed->at = 0;
	return 0;
}

static int begin_unpacking(struct pt_scan *scan, struct pt_feed *feed, struct pt_cursor *in,
			   uint32_t type, struct pmutrace_error **err)
{
	scan->packed_offset = feed->block->offset + feed->at;
	scan->packed = pt_cursor_part(in, type == PT_PERF_COMPRESSED2 ? pt_cursor_u64(in) :
									pt_cursor_left(in));
	if (in->failed || feed != &scan->file)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "a compressed record is malformed");
	scan->header.compressed = scan->unpacking = true;
	return 0;
}

/*
 * perf promises that no record is older than the round before last. One that the kernel was slow
 * to write can break that promise, so allow a round more.
 */
static void end_round(struct pt_scan *scan)
{
	scan->settled_time = scan->round_times[1];
	scan->round_times[1] = scan->round_times[0];
	scan->round_times[0] = scan->latest_time;
}

static int begin_tracing(struct pt_scan *scan, struct pt_feed *feed, uint32_t size,
			 struct pmutrace_error **err)
{
	if (size > PT_PERF_MAX_SECTION)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "%u bytes are too many for tracing data",
			       size);
	feed->payload = size;
	feed->payload_is_tracing = !scan->header.tracing.size;
	if (feed->payload_is_tracing)
		scan->header.tracing_offset = feed->block->offset + feed->at;
	return 0;
}

static int scan_own_record(struct pt_scan *scan, struct pt_feed *feed, size_t size,
			   struct pmutrace_error **err)
{
	struct pt_cursor in =
		pt_cursor(feed->block->bytes + feed->at, size, scan->header.decoder.swap);
	uint32_t type = pt_cursor_u32(&in);

	pt_cursor_u32(&in);
	switch (type) {
	case PT_PERF_FINISHED_ROUND:
		end_round(scan);
		return 0;
	case PT_PERF_COMPRESSED:
	case PT_PERF_COMPRESSED2:
		return begin_unpacking(scan, feed, &in, type, err);
	case PT_PERF_TRACING_DATA:
		return begin_tracing(scan, feed, pt_cursor_u32(&in), err);
	case PT_PERF_AUXTRACE:
		feed->payload = pt_cursor_u64(&in);
		feed->payload_is_tracing = false;
		return 0;
	default:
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

		if (!type || type >= 2 * PT_PERF_OWN_RECORDS || !size || size % 8)
			return false;
		at += size;
	}
	return true;
}

/* Queue the kernel's records from here on, as far as they are whole. */
static int scan_runs(struct pt_scan *scan, struct pt_feed *feed, struct pmutrace_error **err)
{
	const struct pt_decoder *decoder = &scan->header.decoder;
	struct pt_block *block = feed->block;
	struct pt_run *run = NULL;

	while (block->size - feed->at >= PT_PERF_HEADER_SIZE) {
		const uint8_t *bytes = block->bytes + feed->at;
		uint32_t type = pt_load32(bytes, decoder->swap);
		size_t size = pt_load16(bytes + 6, decoder->swap);

		if (!type || type >= PT_PERF_OWN_RECORDS || size < PT_PERF_HEADER_SIZE ||
		    size > block->size - feed->at)
			break;

		uint64_t time = pt_perf_time(decoder, bytes, size, scan->last_time);

		if (!run || time < scan->last_time)
			run = pt_queue_new_run(&scan->queue, block, feed->at, time);
		if (!run)
			return pt_no_memory(err);
		run->end = feed->at += size;
		scan->last_time = time;
		scan->latest_time = PT_MAX(scan->latest_time, time);
		scan->seen_sample |= type == PERF_RECORD_SAMPLE;
	}
	return 0;
}

/* Returns 1 after some progress, or 0 if more bytes are needed. */
static int scan_next(struct pt_scan *scan, struct pt_feed *feed, struct pmutrace_error **err)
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
	if (type < PT_PERF_OWN_RECORDS)
		return scan_runs(scan, feed, err) ?: 1;
	PT_TRY(scan_own_record(scan, feed, size, err));
	feed->at += size;
	return 1;
}

/* Returns 1 if it stopped at a compressed record, or 0 if more bytes are needed. */
static int scan_feed(struct pt_scan *scan, struct pt_feed *feed, struct pmutrace_error **err)
{
	for (;;) {
		PT_AUTO_ERROR struct pmutrace_error *fault = NULL;
		int rc = scan_next(scan, feed, &fault);

		if (rc < 0) {
			pt_scan_locate(rc, feed->block, feed->at, &fault);
			PT_TRY(pt_reader_damaged(scan->input.reader, &fault, err));
			scan->gaps++;
			feed->searching = true;
			feed->at++;
		} else if (!rc || (scan->unpacking && feed == &scan->file)) {
			return rc;
		}
	}
}

#if PT_HAVE_ZSTD
/* All the compressed records of a file are pieces of one stream. */
static int unpack(struct pt_scan *scan, struct pmutrace_error **err)
{
	if (!scan->zstd)
		scan->zstd = ZSTD_createDStream();
	if (!scan->zstd)
		return pt_no_memory(err);
	PT_TRY(make_room(scan, &scan->unpacked, err));

	struct pt_block *block = scan->unpacked.block;
	ZSTD_inBuffer in = { scan->packed.data, scan->packed.size, scan->packed.at };
	ZSTD_outBuffer out = { block->bytes, PT_BLOCK_SIZE, block->size };
	size_t result = in.size ? ZSTD_decompressStream(scan->zstd, &out, &in) : 0;

	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return pt_no_memory(err);
	if (ZSTD_isError(result))
		return pt_fail_at(err, PMUTRACE_E_CORRUPT, (int64_t)scan->packed_offset,
				  "at offset %" PRIu64 ": cannot decompress the record: %s",
				  scan->packed_offset, ZSTD_getErrorName(result));
	scan->packed.at = in.pos;
	scan->unpacking = in.pos < in.size || out.pos == out.size;
	block->size = out.pos;
	return scan_feed(scan, &scan->unpacked, err);
}
#else
static int unpack(struct pt_scan *scan, struct pmutrace_error **err)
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

static int read_more(struct pt_scan *scan, struct pmutrace_error **err)
{
	PT_TRY(make_room(scan, &scan->file, err));

	struct pt_block *block = scan->file.block;
	uint8_t *to = block->bytes + block->size;
	size_t size = PT_MIN(PT_BLOCK_SIZE - block->size, scan->header.data_end - scan->offset);
	ssize_t got = scan->input.seekable ? pt_pread(scan->input.fd, to, size, scan->offset) :
					     PT_RETRY(read(scan->input.fd, to, size));

	if (got < 0)
		return pt_fail_errno(err, errno, "cannot read at offset %" PRIu64, scan->offset);
	block->size += got;
	scan->offset += got;
	if (got)
		return 0;
	scan->ended = true;
	if (size && scan->input.seekable)
		return pt_fail_at(err, PMUTRACE_E_CORRUPT, (int64_t)scan->offset,
				  "the file was cut at offset %" PRIu64 " while it was being read",
				  scan->offset);
	PT_TRY(check_ending(&scan->file, err));
	return check_ending(&scan->unpacked, err);
}

int pt_scan_step(struct pt_scan *scan, struct pmutrace_error **err)
{
	if (scan->unpacking)
		return unpack(scan, err);
	if (scan->hungry || !scan->file.block)
		PT_TRY(read_more(scan, err));

	int rc = scan_feed(scan, &scan->file, err);

	scan->hungry = !rc;
	return PT_MIN(rc, 0);
}

void pt_scan_free(struct pt_scan *scan)
{
	pt_queue_close_block(&scan->queue, scan->file.block);
	pt_queue_close_block(&scan->queue, scan->unpacked.block);
	pt_queue_free(&scan->queue);
	pt_perf_header_free(&scan->header);
#if PT_HAVE_ZSTD
	ZSTD_freeDStream(scan->zstd);
#endif
}
