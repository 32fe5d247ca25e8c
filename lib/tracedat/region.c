// SPDX-License-Identifier: MIT
/*
 * A region that is three quarters full doubles: in place if it is the last in the file, and else by
 * moving. Each append moves a few times its own size, because a recorder that paused to move
 * gigabytes at once would lose events.
 */
#include "tracedat/region.h"

#include "base/file.h"

#define LEAST_CAPACITY (16U << 10)
/* Bytes moved for each one appended: enough for the move to end before the last quarter is full. */
#define MOVE_RATE 5
#define MOVE_STEP (256U << 10)

uint64_t pt_region_reserve(struct pt_region_file *file, uint64_t size)
{
	uint64_t offset = PT_ROUND_UP(file->end, file->alignment);

	file->end = offset + size;
	return offset;
}

static int move(struct pt_region_file *file, struct pt_region *region, uint64_t most)
{
	uint64_t until = region->moved + PT_MIN(most, region->size - region->moved);

	if (!pt_text_reserve(&file->moving, MOVE_STEP) || !pt_vec_reserve(&file->vacated, 1))
		return ENOMEM;
	for (size_t step; (step = PT_MIN(until - region->moved, MOVE_STEP));
	     region->moved += step) {
		ssize_t got =
			pt_pread(file->fd, file->moving.data, step, region->offset + region->moved);

		if (got != (ssize_t)step)
			return got < 0 ? errno : EIO;

		int errnum = pt_write(file->fd, file->moving.data, step,
				      (int64_t)(region->next_offset + region->moved));

		if (errnum)
			return errnum;
	}
	if (region->moved < region->size)
		return 0;
	file->vacated.items[file->vacated.count++] =
		(struct pt_extent){ region->offset, region->capacity };
	*region = (struct pt_region){ region->next_offset, region->size, 2 * region->capacity };
	return 0;
}

int pt_region_append(struct pt_region_file *file, struct pt_region *region, const void *bytes,
		     size_t size)
{
	uint64_t needed = region->size + size;
	int errnum = 0;

	if (!region->capacity) {
		region->capacity = PT_ROUND_UP(PT_MAX(2 * needed, LEAST_CAPACITY), file->alignment);
		region->offset = pt_region_reserve(file, region->capacity);
	}
	while (!errnum && needed > region->capacity / 4 * 3) {
		if (region->offset + region->capacity == file->end) {
			file->end += region->capacity;
			region->capacity *= 2;
			continue;
		}
		if (!region->next_offset)
			region->next_offset = pt_region_reserve(file, 2 * region->capacity);
		errnum = move(file, region,
			      needed > region->capacity ? UINT64_MAX : MOVE_RATE * size);
		if (region->next_offset)
			break;
	}
	errnum =
		errnum ?: pt_write(file->fd, bytes, size, (int64_t)(region->offset + region->size));
	if (!errnum)
		region->size = needed;
	return errnum;
}

void pt_region_release_vacated(struct pt_region_file *file)
{
	/* A file system that cannot do this keeps the space until the file is removed. */
	pt_vec_for_each (place, &file->vacated)
		fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  (off_t)place->offset, (off_t)place->size);
	file->vacated.count = 0;
}

void pt_region_file_free(struct pt_region_file *file)
{
	pt_vec_free(&file->vacated);
	pt_text_free(&file->moving);
}
