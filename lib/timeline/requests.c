// SPDX-License-Identifier: MIT
/*
 * Block requests. One task makes a request, any may issue it, and an interrupt completes it, so the
 * events are paired by device and sector.
 */
#include "timeline/state.h"

/* More are in flight only where completions are not recorded. All are then given up. */
#define MOST_REQUESTS 65536
#define SECTOR_SIZE 512
#define MINOR_BITS 20

static const char flush[] = "flush";

/* rwbs is an optional F for a flush first, the operation's letter, and then flags. */
static const char *kind_of(struct pt_span rwbs, uint32_t sectors, bool *flushes)
{
	*flushes = rwbs.size && rwbs.data[0] == 'F';

	size_t at = *flushes && rwbs.size > 1 && strchr("WRDFN", rwbs.data[1]);

	if (*flushes && !sectors)
		return flush;
	switch (at < rwbs.size ? rwbs.data[at] : 0) {
	case 'R':
		return "read";
	case 'W':
		return "write";
	case 'D':
		return "discard";
	default:
		return "other";
	}
}

/* A request with no data has no sector either, whatever its events say. */
static uint64_t key_of(const struct pt_open_request *open)
{
	uint64_t place = open->sectors ? open->sector : (uint64_t)-1;

	return pt_hash_u64(pt_hash_u64(open->device) ^ (uint8_t)*open->request.kind) ^ place;
}

static struct pt_open_request read_request(const struct pt_timeline_step *step, bool *flushes)
{
	struct pt_open_request open = { .device = pt_step_integer(step, 0),
					.sector = pt_step_integer(step, 1),
					.sectors = pt_step_integer(step, 2),
					.next = PT_NONE,
					.in_use = true };

	open.request = (struct pt_block_request){
		.start = step->time,
		.major = open.device >> MINOR_BITS,
		.minor = open.device & ((1 << MINOR_BITS) - 1),
		.kind = kind_of(pt_step_string(step, 3), open.sectors, flushes),
		.bytes = (uint64_t)open.sectors * SECTOR_SIZE,
	};
	return open;
}

static void tell(struct pt_timeline *timeline, struct pt_open_request *open, uint64_t end,
		 uint8_t edges)
{
	struct pt_block_request *request = &open->request;

	request->end = edges & PT_NO_LENGTH ? request->start : PT_MAX(end, request->start);
	request->edges |= edges;
	if (open->shown &&
	    pt_choice_clip(&timeline->choice, 0, &request->start, &request->end, &request->edges))
		timeline->listener.request(timeline->context, request);
}

/* Requests with one key wait in a list, oldest first. */
static void link_request(struct pt_timeline *timeline, uint32_t index)
{
	struct pt_open_request *all = timeline->requests.items;
	uint64_t key = key_of(&all[index]);
	uint32_t first = pt_map_get(&timeline->request_index, key);

	all[index].next = PT_NONE;
	all[index].last = index;
	if (first == PT_NONE) {
		pt_timeline_got(timeline, pt_map_set(&timeline->request_index, key, index));
		return;
	}
	all[all[first].last].next = index;
	all[first].last = index;
}

/* Take the oldest with the key out of its list. PT_NONE if there is none. */
static uint32_t unlink_request(struct pt_timeline *timeline, uint64_t key)
{
	struct pt_open_request *all = timeline->requests.items;
	uint32_t first = pt_map_get(&timeline->request_index, key);

	if (first == PT_NONE)
		return PT_NONE;
	if (all[first].next == PT_NONE) {
		pt_map_remove(&timeline->request_index, key);
	} else {
		all[all[first].next].last = all[first].last;
		pt_timeline_got(timeline,
				pt_map_set(&timeline->request_index, key, all[first].next));
	}
	return first;
}

void pt_requests_end(struct pt_timeline *timeline, uint64_t time, uint8_t edges)
{
	/* A trace that follows tasks lacks the completions that interrupted others. */
	if (edges != PT_ENDS_LATER || !timeline->completions || timeline->requests_of_tasks)
		edges = PT_NO_LENGTH;
	pt_vec_for_each (open, &timeline->requests)
		if (open->in_use)
			tell(timeline, open, time, edges);
	timeline->requests.count = 0;
	timeline->unused_request = PT_NONE;
	pt_map_free(&timeline->request_index);
}

static void note_maker(const struct pt_timeline_step *step, const struct pt_open_request *open)
{
	struct pt_timeline *timeline = step->timeline;

	/* Those that were merged into others are never issued. */
	if (timeline->request_shown.count == MOST_REQUESTS)
		pt_map_free(&timeline->request_shown);
	pt_timeline_got(timeline, pt_map_set(&timeline->request_shown, key_of(open),
					     pt_life_shown(timeline, step->life)));
}

int pt_timeline_queue(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	if (step->timeline->listener.request) {
		bool flushes;
		struct pt_open_request open = read_request(step, &flushes);

		note_maker(step, &open);
		if (flushes) {
			open.sectors = 0;
			open.request.kind = flush;
			note_maker(step, &open);
		}
	}
	return pt_timeline_plain(step, err);
}

static void issue(const struct pt_timeline_step *step)
{
	struct pt_timeline *timeline = step->timeline;
	bool flushes;
	struct pt_open_request open = read_request(step, &flushes);
	uint64_t key = key_of(&open);
	uint32_t index = pt_map_get(&timeline->request_index, key);
	uint32_t shown = pt_map_get(&timeline->request_shown, key);

	if (index != PT_NONE && timeline->requests.items[index].requeued) {
		timeline->requests.items[index].requeued = false;
		return;
	}
	open.shown = shown == PT_NONE ? pt_life_shown(timeline, step->life) : shown;
	if (shown != PT_NONE)
		pt_map_remove(&timeline->request_shown, key);
	if (timeline->unused_request == PT_NONE && timeline->requests.count == MOST_REQUESTS)
		pt_requests_end(timeline, step->time, PT_END_LOST);
	index = timeline->unused_request;
	if (index != PT_NONE)
		timeline->unused_request = timeline->requests.items[index].next;
	else if (pt_timeline_got(timeline, pt_vec_add(&timeline->requests)))
		index = timeline->requests.count - 1;
	else
		return;
	timeline->requests.items[index] = open;
	link_request(timeline, index);
}

int pt_timeline_issue(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	step->timeline->facts.requests = true;
	step->timeline->requests_of_tasks |= step->source->scope == PT_SCOPE_TASKS;
	if (step->timeline->listener.request)
		issue(step);
	return pt_timeline_plain(step, err);
}

int pt_timeline_requeue(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	bool flushes;
	struct pt_open_request open = read_request(step, &flushes);
	uint32_t index = pt_map_get(&step->timeline->request_index, key_of(&open));

	if (index != PT_NONE)
		step->timeline->requests.items[index].requeued = true;
	return pt_timeline_plain(step, err);
}

/* It was issued before the recording or in a gap, and nothing says for whom. */
static void complete_alone(const struct pt_timeline_step *step, struct pt_open_request *done)
{
	struct pt_timeline *timeline = step->timeline;

	/* A write with no data only asked for a flush, and was never issued itself. */
	done->shown = done->sectors && !timeline->chooses_tasks && !timeline->choice.span &&
		      timeline->choice.members == PT_MEMBERS_ALL;
	tell(timeline, done, step->time, PT_NO_LENGTH);
}

static void complete(const struct pt_timeline_step *step)
{
	struct pt_timeline *timeline = step->timeline;
	bool flushes;
	struct pt_open_request done = read_request(step, &flushes);
	uint32_t index = unlink_request(timeline, key_of(&done));

	if (index == PT_NONE) {
		complete_alone(step, &done);
		return;
	}

	struct pt_open_request *open = &timeline->requests.items[index];

	if (done.sectors < open->sectors) {
		open->sector += done.sectors;
		open->sectors -= done.sectors;
		link_request(timeline, index);
		return;
	}
	tell(timeline, open, step->time, 0);
	open->in_use = false;
	open->next = timeline->unused_request;
	timeline->unused_request = index;
}

int pt_timeline_complete(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	step->timeline->facts.requests = step->timeline->completions = true;
	if (step->timeline->listener.request)
		complete(step);
	return pt_timeline_plain(step, err);
}
