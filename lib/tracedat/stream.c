// SPDX-License-Identifier: MIT
#include "tracedat/stream.h"

#define LARGEST_BLOCK (256U << 10)
#define READ_AHEAD_BUDGET (8U << 20)
/* Every CPU needs a whole chunk in memory, however small that is in the file. */
#define MAX_BLOCK_BYTES (1ULL << 30)

static void load_block(struct pt_task *task, struct pt_tools *tools)
{
	struct pt_block *block = pt_container_of(task, struct pt_block, task);

	pt_piece_load(block->input, &block->piece, tools, block->data, &block->size, &block->fault);
}

void pt_stream_init(struct pt_stream *stream, struct pt_trace_file *file, struct pt_pool *pool,
		    uint32_t buffer, const struct pt_trace_cpu *cpu, size_t peers)
{
	uint32_t page_size = file->trace.buffers.items[buffer].page_size;
	size_t share = READ_AHEAD_BUDGET / peers;
	bool ahead = pool->threads > 1 &&
		     (peers == 1 || share >= (size_t)PT_STREAM_DEPTH * PT_CHUNK_PAGES * page_size);

	*stream = (struct pt_stream){
		.buffer = buffer,
		.cpu = cpu->id,
		.file = file,
		.pool = pool,
		.layout = pt_file_layout(file, page_size),
		.place = { cpu->data, page_size },
		.depth = ahead ? PT_STREAM_DEPTH : 1,
	};
	/* Salvage takes one chunk at a time, so that a fault costs no other. */
	stream->wanted = file->input.salvage && cpu->data.packed ?
				 1 :
				 PT_MAX(PT_MIN(share / stream->depth, LARGEST_BLOCK), 1);
	for (int i = 0; i < PT_STREAM_DEPTH; i++)
		stream->blocks[i] = (struct pt_block){ { load_block }, &file->input };
}

static void drop_blocks(struct pt_stream *stream)
{
	for (struct pt_block *block = stream->blocks; block < stream->blocks + stream->depth;
	     block++) {
		pt_pool_cancel(stream->pool, &block->task);
		pmutrace_error_free(pt_take(block->fault));
	}
	stream->current = NULL;
	stream->planned = 0;
	stream->walk.at = stream->walk.end;
}

void pt_stream_free(struct pt_stream *stream)
{
	drop_blocks(stream);
	for (uint32_t i = 0; i < stream->depth; i++) {
		stream->file->block_bytes -= stream->blocks[i].capacity;
		free(stream->blocks[i].data);
	}
	*stream = (struct pt_stream){ 0 };
}

static int make_room(struct pt_trace_file *file, struct pt_block *block, size_t size,
		     struct pmutrace_error **err)
{
	if (size <= block->capacity && block->data)
		return 0;
	file->block_bytes -= block->capacity;
	block->capacity = 0;
	free(pt_take(block->data));
	if (file->block_bytes + size > MAX_BLOCK_BYTES)
		return pt_fail(err, PMUTRACE_E_LIMIT,
			       "%s needs more than 1 GiB to read so many CPUs at once",
			       file->input.path);
	if (!(block->data = malloc(size + 1)))
		return pt_no_memory(err);
	block->capacity = size;
	file->block_bytes += size;
	return 0;
}

/* Queue blocks to be read ahead. A fault becomes an empty block, reported when it is reached. */
static void plan_blocks(struct pt_stream *stream)
{
	struct pt_trace_file *file = stream->file;

	for (; stream->planned < stream->depth; stream->planned++) {
		struct pt_block *block =
			&stream->blocks[(stream->first + stream->planned) % stream->depth];

		block->size = 0;
		if (pt_place_next(&file->input, &stream->place, stream->wanted, &block->piece,
				  &block->fault))
			continue;
		if (!block->piece.stored)
			break;
		if (!make_room(file, block, PT_ROUND_UP(block->piece.size, stream->layout.size),
			       &block->fault))
			pt_pool_submit(stream->pool, &block->task);
	}
}

/* 1, or 0 at the end of the data. */
static int next_block(struct pt_stream *stream, struct pmutrace_error **err)
{
	struct pt_block *block = pt_take(stream->current);

	stream->walk.at = stream->walk.end = NULL;
	if (block) {
		stream->first = (stream->first + 1) % stream->depth;
		stream->planned--;
		if (block->fault)
			PT_TRY(pt_reader_damaged(&stream->file->reader, &block->fault, err));
	}
	plan_blocks(stream);
	if (!stream->planned)
		return 0;
	stream->current = block = &stream->blocks[stream->first];
	stream->next_page = 0;
	pt_pool_wait(stream->pool, &block->task);
	/* The records in a page that is cut short can still be walked. */
	if (block->size % stream->layout.size)
		memset(block->data + block->size, 0, -block->size % stream->layout.size);
	return 1;
}

static int damaged(struct pt_stream *stream, const uint8_t *at, const char *what,
		   struct pmutrace_error **err)
{
	const struct pt_block *block = stream->current;

	stream->walk.at = stream->walk.end;
	return pt_tolerate(
		stream->file, err,
		pt_piece_corrupt(block->input, &block->piece, at - block->data, what, &fault));
}

/* Start on the next page: 1, or 0 if it is damaged and held records must be delivered first. */
static int next_page(struct pt_stream *stream, bool held, struct pmutrace_error **err)
{
	const uint8_t *page = stream->current->data + stream->next_page;
	const uint8_t *limit = stream->current->data + stream->current->size;
	struct pt_page_walk *walk = &stream->walk;
	bool sound = pt_page_start(walk, &stream->layout, page, stream->layout.size, &stream->loss);

	if (pt_unlikely(!sound || walk->end > limit)) {
		struct pt_page_walk part = *walk;

		walk->at = walk->end;
		if (held)
			return 0;
		PT_TRY(damaged(stream, page, PT_BAD_PAGE, err));
		if (sound && part.at <= limit) {
			*walk = part;
			walk->end = limit;
		}
	}
	stream->next_page += stream->layout.size;
	if (pt_unlikely(stream->loss.happened)) {
		struct pt_page_walk ahead = *walk;

		stream->loss_time = pt_page_next(&ahead) > 0 ? ahead.time : walk->time;
	}
	return 1;
}

int pt_stream_step(struct pt_stream *stream, bool held, struct pmutrace_error **err)
{
	for (stream->loss.happened = false; !stream->loss.happened;) {
		int rc = pt_page_next(&stream->walk);

		if (rc > 0)
			break;
		if (!rc && stream->current && stream->next_page < stream->current->size) {
			if ((rc = next_page(stream, held, err)) <= 0)
				return rc ? rc : PT_STREAM_STALLED;
		} else if (held) {
			return PT_STREAM_STALLED;
		} else if (rc < 0) {
			PT_TRY(damaged(stream, stream->walk.at, PT_BAD_RECORD, err));
		} else if ((rc = next_block(stream, err)) <= 0) {
			return rc;
		}
	}
	return PT_STREAM_ITEM;
}

/* A seek ignores damage: if it lies in the wanted range, the later read reports it. */
static int pass_damage(struct pmutrace_error **fault, struct pmutrace_error **err)
{
	return pmutrace_error_code(*fault) == PMUTRACE_E_CORRUPT ? 0 : pt_error_move(err, fault);
}

int pt_place_time(struct pt_trace_file *file, struct pt_place place, uint64_t *time,
		  struct pmutrace_error **err)
{
	struct pt_page_layout layout = pt_file_layout(file, place.unit);
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;
	PT_AUTOFREE uint8_t *data = NULL;
	struct pt_page_walk walk;
	struct pt_piece piece;
	struct pt_loss loss;
	size_t size;

	*time = UINT64_MAX;
	if (pt_place_next(&file->input, &place, 1, &piece, &fault))
		return pass_damage(&fault, err);
	if (!piece.size)
		return 0;
	if (!(data = malloc(piece.size)))
		return pt_no_memory(err);
	if (pt_piece_load(&file->input, &piece, &file->pool.tools, data, &size, &fault))
		return pass_damage(&fault, err);
	if (pt_page_start(&walk, &layout, data, PT_MIN(size, layout.size), &loss) &&
	    pt_page_next(&walk) > 0)
		*time = walk.time;
	return 0;
}

/* Move to the first boundary that is not before that byte of the extent, or stop at damage. */
static int skip_to(struct pt_trace_file *file, struct pt_place *place, uint64_t byte,
		   struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;
	struct pt_piece piece = { .stored = 1 };

	if (!place->extent.packed)
		place->done = PT_MIN(PT_ROUND_UP(byte, place->unit), place->extent.size);
	while (place->done < byte && piece.stored) {
		struct pt_place next = *place;

		if (pt_place_next(&file->input, &next, 1, &piece, &fault))
			return pass_damage(&fault, err);
		*place = next;
	}
	return 0;
}

/* Bisect for the last place whose first record is earlier than the time. */
static int find_place(struct pt_stream *stream, uint64_t time, struct pmutrace_error **err)
{
	struct pt_place *low = &stream->place;

	for (uint64_t high = low->extent.size; low->done + 1 < high;) {
		uint64_t half = low->done + (high - low->done) / 2, found = UINT64_MAX;
		struct pt_place middle = *low;

		PT_TRY(skip_to(stream->file, &middle, half, err));
		if (middle.done > low->done && middle.done < high)
			PT_TRY(pt_place_time(stream->file, middle, &found, err));
		if (found != UINT64_MAX &&
		    pt_clock_adjust(&stream->file->clock, stream->cpu, found) < time)
			*low = middle;
		else
			high = half;
	}
	return 0;
}

int pt_stream_seek(struct pt_stream *stream, uint64_t time, struct pmutrace_error **err)
{
	int rc;

	drop_blocks(stream);
	stream->place = (struct pt_place){ stream->place.extent, stream->place.unit };
	if (time)
		PT_TRY(find_place(stream, time, err));
	do
		rc = pt_stream_step(stream, false, err);
	while (rc == PT_STREAM_ITEM && pt_stream_time(stream) < time);
	return rc;
}
