// SPDX-License-Identifier: MIT
#include "perfdata/queue.h"

#include <inttypes.h>

#include "base/file.h"

/* Above this many bytes in memory, a new block is dropped, and read again when it is due. */
#define COMFORTABLE ((size_t)8 << 20)
/* Each time that this many bytes have been read again, all blocks are dropped, not only new ones.
 */
#define CROWDED ((size_t)128 << 20)
#define RUN_COST (sizeof(struct pt_run) + 2 * sizeof(struct pt_merge_head))

static bool give_bytes(struct pt_queue *queue, struct pt_block *block)
{
	if (queue->spare) {
		block->bytes = queue->spare;
		queue->spare = *(void **)queue->spare;
	} else {
		block->bytes = malloc(PT_BLOCK_SIZE);
	}
	queue->memory += block->bytes ? PT_BLOCK_SIZE : 0;
	return block->bytes;
}

static void take_bytes(struct pt_queue *queue, struct pt_block *block)
{
	if (!block->bytes)
		return;
	*(void **)block->bytes = queue->spare;
	queue->spare = pt_take(block->bytes);
	queue->memory -= PT_BLOCK_SIZE;
}

static void put_aside(struct pt_queue *queue, struct pt_block *block)
{
	if (!block->file->is_pipe && !block->unpacked && !block->filling)
		take_bytes(queue, block);
}

struct pt_block *pt_queue_new_block(struct pt_queue *queue)
{
	PT_AUTOFREE struct pt_block *block = calloc(1, sizeof(*block));

	if (!block || !give_bytes(queue, block))
		return NULL;
	block->users = 1;
	block->filling = true;
	return pt_take(block);
}

static void release(struct pt_queue *queue, struct pt_block *block)
{
	if (--block->users)
		return;
	block->next = queue->retired;
	queue->retired = block;
	queue->retired_count++;
}

void pt_queue_close_block(struct pt_queue *queue, struct pt_block *block)
{
	if (!block)
		return;
	block->filling = false;
	if (queue->memory > COMFORTABLE)
		put_aside(queue, block);
	release(queue, block);
}

struct pt_run *pt_queue_new_run(struct pt_queue *queue, struct pt_block *block, size_t at,
				uint64_t time)
{
	PT_AUTOFREE struct pt_run *run = malloc(sizeof(*run));

	if (!run ||
	    !pt_merge_push(&queue->runs, (struct pt_merge_head){ time, queue->runs_added++, run }))
		return NULL;
	*run = (struct pt_run){ block, at, at };
	block->users++;
	queue->memory += RUN_COST;
	return pt_take(run);
}

void pt_queue_pop(struct pt_queue *queue)
{
	struct pt_run *run = queue->runs.items[0].source;

	pt_merge_pop(&queue->runs);
	release(queue, run->block);
	queue->memory -= RUN_COST;
	free(run);
}

int pt_queue_load(struct pt_queue *queue, struct pt_block *block, struct pmutrace_error **err)
{
	if (!give_bytes(queue, block))
		return pt_no_memory(err);

	ssize_t got = pt_pread(block->file->fd, block->bytes, block->size, block->offset);

	queue->loaded += PT_BLOCK_SIZE;
	if (got == (ssize_t)block->size)
		return 0;
	take_bytes(queue, block);
	if (got < 0)
		return pt_fail_errno(err, errno, "cannot read at offset %" PRIu64, block->offset);
	return pt_fail_at(err, PMUTRACE_E_CORRUPT, (int64_t)block->offset + got,
			  "the file was cut at offset %" PRIu64 " while it was being read",
			  block->offset + got);
}

void pt_queue_tidy(struct pt_queue *queue)
{
	while (queue->retired) {
		struct pt_block *block = queue->retired;

		queue->retired = block->next;
		take_bytes(queue, block);
		free(block);
	}
	queue->retired_count = 0;
	if (queue->loaded < CROWDED)
		return;
	queue->loaded = 0;
	pt_vec_for_each (head, &queue->runs)
		put_aside(queue, ((struct pt_run *)head->source)->block);
}

bool pt_queue_untidy(const struct pt_queue *queue)
{
	return queue->retired_count >= 2 || queue->loaded >= CROWDED;
}

void pt_queue_free(struct pt_queue *queue)
{
	while (queue->runs.count)
		pt_queue_pop(queue);
	pt_queue_tidy(queue);
	pt_vec_free(&queue->runs);
	while (queue->spare) {
		void *bytes = queue->spare;

		queue->spare = *(void **)bytes;
		free(bytes);
	}
	*queue = (struct pt_queue){ 0 };
}
