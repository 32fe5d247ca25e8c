// SPDX-License-Identifier: MIT
#include "tracedat/sink.h"

#include "base/job.h"
#include "base/sized.h"
#include "record/put.h"

#define PIECE_SIZE (320U << 10)
/* For chunks that are not unpacked. It counts unpacked bytes, so a few hundred kilobytes move. */
#define UNCHECKED_PIECE_SIZE (2U << 20)

int pt_sink_open(struct pt_sink *sink, const char *path,
		 const struct pmutrace_writer_options *options, const struct pt_provenance *origin,
		 struct pmutrace_error **err)
{
	struct pmutrace_writer_options asked;

	PT_TRY(pt_options(&asked, options, PT_WRITER_FLAGS, err));
	sink->flags = asked.flags;
	PT_REQUIRE(err, !asked.reserved);
	sink->version = asked.version ? asked.version : 7;
	if (sink->version != 6 && sink->version != 7)
		return pt_fail(err, PMUTRACE_E_INVALID, "the file version must be 6 or 7, not %u",
			       sink->version);
	sink->compression = asked.compression;
	if (sink->version == 6 && !sink->compression)
		sink->compression = PMUTRACE_COMPRESSION_NONE;
	PT_TRY(pt_compression_check(&sink->compression, err));
	sink->packs = sink->compression != PMUTRACE_COMPRESSION_NONE;
	if (sink->version == 6 && sink->packs)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "version 6 cannot hold %s compression",
			       pt_compression_name(sink->compression));
	sink->job = pt_job_ref(asked.job);
	pt_pool_init(&sink->pool, asked.threads);

	struct pt_output_request request = {
		.path = path,
		.io = asked.io,
		.flags = PT_OUTPUT_PATCHED,
		.origins = origin,
		.origin_count = !!origin,
		.format = "trace.dat",
	};

	return pt_output_create(&request, &sink->output, err);
}

static uint32_t slot_count(const struct pt_sink *sink)
{
	return sink->pool.threads > 1 ? 2 * sink->pool.threads + 2 : 1;
}

void pt_sink_free(struct pt_sink *sink)
{
	for (struct pt_sink_slot *slot = sink->slots; slot < sink->slots + slot_count(sink);
	     slot++) {
		pt_pool_cancel(&sink->pool, &slot->task);
		pt_text_free(&slot->plain);
		pt_text_free(&slot->packed);
		pmutrace_error_free(slot->fault);
	}
	pt_pool_free(&sink->pool);
	pt_output_free(sink->output);
	pmutrace_job_free(sink->job);
	memset(sink, 0, sizeof(*sink));
}

int pt_put_block(struct pt_compressor *compressor, uint32_t method, bool swap, const void *bytes,
		 size_t size, struct pt_text *to, struct pmutrace_error **err)
{
	size_t packed;

	if (!pt_text_reserve(to, 8 + pt_pack_bound(size)) ||
	    pt_pack(compressor, method, bytes, size, to->data + to->size + 8, &packed))
		return pt_no_memory(err);
	pt_store32(to->data + to->size, packed, swap);
	pt_store32(to->data + to->size + 4, size, swap);
	to->size += 8 + packed;
	return 0;
}

int pt_sink_pack(struct pt_sink *sink, struct pt_text *text, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text plain = *text;

	*text = (struct pt_text){ 0 };
	if (plain.failed)
		return pt_no_memory(err);
	return pt_put_block(&sink->pool.tools.compressor, sink->compression, sink->swap,
			    plain.size ? plain.data : "", plain.size, text, err);
}

/* Walk every page, so that a copy of a damaged file fails instead of hiding the damage. */
static int check_pages(const struct pt_sink_slot *slot, struct pmutrace_error **err)
{
	const uint8_t *data = (uint8_t *)slot->plain.data;
	struct pt_page_walk walk;
	struct pt_loss loss;

	for (size_t at = 0; at < slot->plain.size; at += slot->layout.size) {
		if (!pt_page_start(&walk, &slot->layout, data + at,
				   PT_MIN(slot->layout.size, slot->plain.size - at), &loss))
			return pt_piece_corrupt(slot->input, &slot->piece, at, PT_BAD_PAGE, err);

		const uint8_t *fault = pt_page_fault(walk);

		if (fault)
			return pt_piece_corrupt(slot->input, &slot->piece, fault - data,
						PT_BAD_RECORD, err);
	}
	return 0;
}

static int prepare(struct pt_sink_slot *slot, struct pt_tools *tools, struct pmutrace_error **err)
{
	const struct pt_sink *sink = slot->sink;
	struct pt_text *plain = &slot->plain;

	if (slot->verbatim && (sink->flags & PMUTRACE_WRITER_UNCHECKED)) {
		slot->chunks = slot->piece.chunks;
		PT_TRY(pt_input_section(
			slot->input, &(struct pt_extent){ slot->piece.offset, slot->piece.stored },
			&slot->packed, err));
		return pt_input_framed(slot->input, &slot->packed, slot->piece.offset, slot->chunks,
				       err);
	}
	if (slot->input) {
		size_t whole = PT_ROUND_UP(slot->piece.size, PT_MAX(slot->layout.size, 1));

		if (!pt_text_reserve(plain, whole))
			return pt_no_memory(err);
		PT_TRY(pt_piece_load(slot->input, &slot->piece, tools, (uint8_t *)plain->data,
				     &plain->size, err));
		if (slot->layout.size)
			PT_TRY(check_pages(slot, err));
		memset(plain->data + plain->size, 0, whole - plain->size);
		plain->size = whole;
	}
	if (slot->verbatim) {
		slot->chunks = slot->piece.chunks;
		pt_text_add(&slot->packed, tools->scratch.data, slot->piece.stored);
		return 0;
	}
	for (size_t at = 0; sink->packs && at < plain->size; at += sink->chunk_size, slot->chunks++)
		PT_TRY(pt_put_block(&tools->compressor, sink->compression, sink->swap,
				    plain->data + at, PT_MIN(sink->chunk_size, plain->size - at),
				    &slot->packed, err));
	return 0;
}

static void run_slot(struct pt_task *task, struct pt_tools *tools)
{
	struct pt_sink_slot *slot = pt_container_of(task, struct pt_sink_slot, task);

	prepare(slot, tools, &slot->fault);
}

static int write_oldest(struct pt_sink *sink, struct pmutrace_error **err)
{
	struct pt_sink_slot *slot = &sink->slots[sink->first];

	pt_pool_wait(&sink->pool, &slot->task);
	if (slot->fault)
		return pt_error_move(err, &slot->fault);
	PT_TRY(pt_sink_append(sink, sink->packs ? &slot->packed : &slot->plain, err));
	pt_text_clear(&slot->plain);
	sink->chunks += slot->chunks;
	sink->first = (sink->first + 1) % slot_count(sink);
	sink->busy--;
	return pt_job_step(sink->job, sink->done, sink->total, err);
}

/* The slot that is being filled. submit() always leaves one that is not busy. */
static struct pt_sink_slot *free_slot(struct pt_sink *sink)
{
	return &sink->slots[(sink->first + sink->busy) % slot_count(sink)];
}

static int submit(struct pt_sink *sink, const struct pt_input *input, bool verbatim,
		  struct pmutrace_error **err)
{
	struct pt_sink_slot *slot = free_slot(sink);

	slot->task.run = run_slot;
	slot->sink = sink;
	slot->input = input;
	slot->verbatim = verbatim;
	slot->chunks = 0;
	pt_pool_submit(&sink->pool, &slot->task);
	return ++sink->busy == slot_count(sink) ? write_oldest(sink, err) : 0;
}

int pt_sink_extent(struct pt_sink *sink, const struct pt_input *input, struct pt_extent extent,
		   struct pt_page_layout layout, struct pmutrace_error **err)
{
	struct pt_place place = { extent, PT_MAX(layout.size, 1) };
	bool verbatim = extent.packed && input->compression == sink->compression;
	bool unchecked = verbatim && (sink->flags & PMUTRACE_WRITER_UNCHECKED);
	uint64_t before = sink->done;

	for (;;) {
		struct pt_sink_slot *slot = free_slot(sink);

		PT_TRY(pt_place_next(input, &place,
				     unchecked ? UNCHECKED_PIECE_SIZE : sink->piece_size,
				     &slot->piece, err));
		if (!slot->piece.stored)
			return 0;
		slot->layout = layout;
		sink->done = before + PT_MIN(place.done, extent.size);
		PT_TRY(submit(sink, input, verbatim, err));
	}
}

int pt_sink_bytes(struct pt_sink *sink, const void *bytes, size_t size, struct pmutrace_error **err)
{
	for (size_t at = 0, part; at < size; at += part) {
		struct pt_text *plain = &free_slot(sink)->plain;

		part = PT_MIN(size - at, sink->piece_size - plain->size);
		pt_text_add(plain, (const char *)bytes + at, part);
		if (plain->failed)
			return pt_no_memory(err);
		if (plain->size == sink->piece_size)
			PT_TRY(submit(sink, NULL, false, err));
	}
	return 0;
}

int pt_sink_append(struct pt_sink *sink, struct pt_text *text, struct pmutrace_error **err)
{
	if (text->failed)
		return pt_no_memory(err);
	PT_TRY(pt_output_write(sink->output, text->data, text->size, err));
	pt_text_clear(text);
	return 0;
}

int pt_sink_patch(struct pt_sink *sink, uint64_t offset, struct pt_text *text,
		  struct pmutrace_error **err)
{
	if (text->failed)
		return pt_no_memory(err);
	PT_TRY(pt_output_patch(sink->output, offset, text->data, text->size, err));
	pt_text_clear(text);
	return 0;
}

int pt_sink_cpu(struct pt_sink *sink, const struct pt_trace_buffer *buffer,
		struct pt_trace_cpu *cpu, struct pmutrace_error **err)
{
	static const char zeros[1024];
	uint64_t at = pt_output_size(sink->output);
	uint64_t start = buffer->text ? at : PT_ROUND_UP(at, buffer->page_size);
	uint32_t count;

	for (uint64_t first = start + (sink->packs ? sizeof(count) : 0); at < first;
	     at += sizeof(zeros))
		PT_TRY(pt_output_write(sink->output, zeros, PT_MIN(first - at, sizeof(zeros)),
				       err));
	sink->chunk_size = (size_t)PT_CHUNK_PAGES * buffer->page_size;
	sink->piece_size = PT_ROUND_UP(PIECE_SIZE, sink->chunk_size);
	sink->chunks = 0;
	PT_TRY(sink->supplier->data(sink->supplier, buffer, cpu, err));
	if (free_slot(sink)->plain.size)
		PT_TRY(submit(sink, NULL, false, err));
	while (sink->busy)
		PT_TRY(write_oldest(sink, err));
	cpu->data = (struct pt_extent){ start, pt_output_size(sink->output) - start, sink->packs };
	if (sink->chunks > UINT32_MAX)
		return pt_fail(err, PMUTRACE_E_LIMIT, "CPU %u has too many chunks", cpu->id);
	pt_store32(&count, sink->chunks, sink->swap);
	return sink->packs ? pt_output_patch(sink->output, start, &count, sizeof(count), err) : 0;
}

int pt_sink_write(struct pt_sink *sink, struct pt_trace *trace, struct pt_supplier *supplier,
		  struct pmutrace_error **err)
{
	sink->swap = trace->swap;
	sink->supplier = supplier;
	trace->version = sink->version;
	trace->compression = sink->compression;
	pt_trace_order_cpus(trace);
	PT_TRY(pt_trace_complete_options(trace, err));
	PT_TRY(pt_job_step(sink->job, sink->done, sink->total, err));
	PT_TRY(sink->version == 6 ? pt_v6_write(sink, trace, err) : pt_v7_write(sink, trace, err));
	return pt_job_step(sink->job, sink->total, sink->total, err);
}
