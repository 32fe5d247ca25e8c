// SPDX-License-Identifier: MIT
#include "timeline/walk.h"

#include <poll.h>

#include "base/clock.h"
#include "timeline/clock.h"
#include "timeline/lift.h"

#define BATCH 256
#define RECORDS_PER_STEP 8192
/* Once a live source has been found empty, no record that is older than this will come. */
#define LIVE_DELAY_NS (100ULL * PT_NS_PER_MS)

/*
 * A live source's record that waits for the other sources to catch up. It is read at once, so that
 * the kernel's buffer stays empty, and only its stack's number is kept. Its data follows it.
 */
struct held {
	struct pmutrace_record record;
	struct pt_found_stack stack;
	struct pmutrace_record_task task;
	uint64_t vdso; /* the address, if the record is of the one mapping that a timeline takes */
	char name[PT_COMM_SIZE];
};

struct input {
	struct pmutrace_reader *reader;
	struct pt_timeline_source *source;
	struct pt_namer namer; /* with no symbolizer if no stack is wanted of it */
	struct pt_lift lift;
	uint64_t clock_hz;
	bool live, monotonic, ended, every_sample;

	struct pmutrace_record batch[BATCH];
	size_t next, count;

	struct pt_text queue; /* of a live source: held records, the first at queue_head */
	size_t queue_head;
	uint64_t read_until; /* no earlier record is still to be read */
};

struct pt_walk {
	bool unsurveyed; /* some input was not searched for losses */
	struct pt_timeline *timeline;
	struct pt_timeline_choice choice;
	uint64_t records;
	const struct input *feeding;
	size_t input_count;
	struct input inputs[];
};

void pt_walk_free(struct pt_walk *walk)
{
	if (!walk)
		return;
	pt_timeline_free(walk->timeline);
	for (struct input *input = walk->inputs; input < walk->inputs + walk->input_count;
	     input++) {
		pt_namer_clear(&input->namer);
		pt_symbolizer_free(input->namer.symbolizer);
		pt_lift_restore(&input->lift);
		pt_text_free(&input->queue);
		pmutrace_reader_free(input->reader);
	}
	free(walk);
}

static void free_at(struct pt_walk **walk)
{
	pt_walk_free(*walk);
}

/* Of a tracepoint, the instruction address alone says nothing. */
static bool has_stacks(const struct pt_attr *attr, const struct input *input)
{
	return (attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) ||
	       pt_attr_is_clock(attr) || attr->type == PERF_TYPE_HARDWARE ||
	       (input->every_sample && attr->type != PERF_TYPE_TRACEPOINT);
}

static int open_input(struct input *input, struct pmutrace_reader *reader,
		      const struct pt_walk_options *options, struct pmutrace_error **err)
{
	bool named = false;

	if (options->clones && reader->opened.name)
		PT_TRY(pmutrace_reader_clone(reader, &input->reader, err));
	else if (reader->at_end)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "the source has been read to its end, and cannot be read again");
	else
		input->reader = pt_reader_ref(reader);
	input->live = reader->info.flags & PMUTRACE_SOURCE_LIVE;
	input->every_sample = options->timeline.listener->record;
	input->namer.stacks = options->timeline.stacks;
	pt_vec_for_each (event, &input->reader->events)
		named |= input->namer.stacks && has_stacks(&event->attr, input);
	return named ? pt_symbolizer_open(input->reader, options->timeline.symbolizer_flags,
					  options->timeline.symfs, &input->namer.symbolizer, err) :
		       0;
}

static int add_input(struct pt_walk *walk, const struct pt_walk_options *options,
		     struct pt_source_clock *common, struct pt_timeline_choice *choice,
		     struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = options->readers[walk->input_count];
	struct input *input = &walk->inputs[walk->input_count++];
	struct pt_source_clock clock;

	PT_TRY(pt_source_clock(reader, options->clock_hz, &clock, err));
	PT_TRY(pt_clocks_agree(common, &clock, err));
	if (!common->name)
		*common = clock;
	input->clock_hz = clock.hz;
	input->monotonic = clock.name && !strcmp(clock.name, "mono");
	PT_TRY(open_input(input, reader, options, err));
	return pt_lift_selection(&input->lift, input->reader, clock.hz, choice, err);
}

int pt_walk_new(const struct pt_walk_options *options, struct pt_walk **walk,
		struct pmutrace_error **err)
{
	PT_CLEANUP(free_at)
	struct pt_walk *made =
		calloc(1, sizeof(*made) + options->reader_count * sizeof(struct input));
	struct pt_timeline_options timeline = options->timeline;
	struct pt_source_clock common = { 0 };
	bool may_restart = options->may_restart && options->clones;

	if (!made)
		return pt_no_memory(err);
	for (size_t i = 0; i < options->reader_count; i++) {
		int rc = add_input(made, options, &common, &timeline.choice, err);

		if (rc && options->readers[i]->opened.name)
			pt_error_prefix(err, "%s", options->readers[i]->opened.name);
		PT_TRY(rc);
		may_restart &= options->readers[i]->opened.name != NULL;
	}
	made->choice = timeline.choice;
	/* The record of a loss before the chosen end may come after it. */
	may_restart &= !made->choice.end || made->choice.end == UINT64_MAX;
	PT_TRY(pt_timeline_new(&timeline, &made->timeline, err));
	for (struct input *input = made->inputs; input < made->inputs + made->input_count;
	     input++) {
		PT_TRY(pt_timeline_add_source(made->timeline, input->reader, input->clock_hz,
					      &input->source, err));
		if (may_restart && input->reader->ops->skim_for_losses)
			made->unsurveyed = true;
		else
			PT_TRY(pt_timeline_survey(input->source, err));
	}
	*walk = pt_take(made);
	return 0;
}

bool pt_walk_must_restart(const struct pt_walk *walk)
{
	return walk->unsurveyed && pt_walk_facts(walk)->losses;
}

static int name_stack(struct input *input, const struct pmutrace_record *record,
		      struct pt_found_stack *stack, struct pmutrace_error **err)
{
	const struct pmutrace_reader *reader = input->reader;
	struct pt_stack found;

	if (record->type != PMUTRACE_RECORD_SAMPLE)
		return pt_symbolizer_observe(input->namer.symbolizer, record, err);
	if (record->event >= reader->events.count ||
	    !has_stacks(&reader->events.items[record->event].attr, input))
		return 0;
	PT_TRY(pt_symbolizer_stack(input->namer.symbolizer, record, &found, err));
	*stack = (struct pt_found_stack){ pt_namer_stack(&input->namer, record->tid, &found),
					  found.end };
	return 0;
}

static size_t held_size(const struct pmutrace_record *record)
{
	return sizeof(struct held) + PT_ROUND_UP(record->data_size, 8);
}

static int hold(struct input *input, const struct pmutrace_record *record,
		struct pmutrace_error **err)
{
	const struct pmutrace_record_task *task = record->detail;
	struct held held = { .record = *record };

	if (input->namer.symbolizer)
		PT_TRY(name_stack(input, record, &held.stack, err));
	if (record->type >= PMUTRACE_RECORD_NAME && record->type <= PMUTRACE_RECORD_EXIT) {
		held.task = *task;
		if (task->name)
			memcpy(held.name, task->name, strnlen(task->name, PT_COMM_SIZE - 1));
	}
	if (record->type == PMUTRACE_RECORD_MAP && pt_timeline_takes_map(record))
		held.vdso = ((const struct pmutrace_record_map *)record->detail)->start;
	if (!pt_text_reserve(&input->queue, held_size(record)))
		return pt_no_memory(err);

	char *at = input->queue.data + input->queue.size;

	memcpy(at, &held, sizeof(held));
	if (record->data_size)
		memcpy(at + sizeof(held), record->data, record->data_size);
	input->queue.size += held_size(record);
	input->read_until = PT_MAX(input->read_until, record->time);
	return 0;
}

static int read_live(struct input *input, struct pmutrace_error **err)
{
	uint64_t now = input->monotonic ? pt_monotonic_ns() : 0;
	struct pt_text *queue = &input->queue;
	size_t count = 1;

	if (input->queue_head > queue->size / 2) {
		queue->size -= input->queue_head;
		memmove(queue->data, queue->data + input->queue_head, queue->size);
		input->queue_head = 0;
	}
	for (size_t taken = 0; count && taken < RECORDS_PER_STEP; taken += count) {
		PT_TRY(pmutrace_reader_read(input->reader, input->batch, sizeof(*input->batch),
					    BATCH, 0, &count, err));
		for (size_t i = 0; i < count; i++)
			PT_TRY(hold(input, &input->batch[i], err));
	}
	if (input->reader->at_end)
		input->read_until = UINT64_MAX;
	else if (!count && now > LIVE_DELAY_NS)
		input->read_until = PT_MAX(input->read_until, now - LIVE_DELAY_NS);
	return 0;
}

static struct held *first_held(const struct input *input)
{
	return input->queue_head < input->queue.size ?
		       (struct held *)(input->queue.data + input->queue_head) :
		       NULL;
}

/* Gives the time before which the input has nothing more, and whether it has a record then. */
static int look_ahead(struct input *input, uint64_t *time, bool *ready, struct pmutrace_error **err)
{
	if (!input->live && input->next == input->count) {
		input->next = input->count = 0;
		PT_TRY(pmutrace_reader_read(input->reader, input->batch, sizeof(*input->batch),
					    BATCH, 0, &input->count, err));
	}

	const struct held *held = first_held(input);

	*ready = held || input->next < input->count;
	*time = held   ? held->record.time :
		*ready ? input->batch[input->next].time :
			 input->read_until;
	if (*ready || (input->live && !input->reader->at_end))
		return 0;
	input->ended = true;
	*time = UINT64_MAX;
	return pt_timeline_end_source(input->source, err);
}

static int feed_held(struct pt_walk *walk, struct input *input, uint64_t limit,
		     struct pmutrace_error **err)
{
	for (struct held *held; (held = first_held(input)) && held->record.time <= limit;) {
		struct pmutrace_record_map map;

		input->queue_head += held_size(&held->record);
		held->task.name = held->task.name ? held->name : NULL;
		held->record.detail = held->task.size ? &held->task : NULL;
		if (held->vdso) {
			map = (struct pmutrace_record_map){ .start = held->vdso, .path = "[vdso]" };
			held->record.detail = &map;
		}
		held->record.data = held->record.data ? held + 1 : NULL;
		walk->records++;
		PT_TRY(pt_timeline_add(input->source, &held->record, held->stack, err));
	}
	return 0;
}

static int feed_batch(struct pt_walk *walk, struct input *input, uint64_t limit,
		      struct pmutrace_error **err)
{
	while (input->next < input->count && input->batch[input->next].time <= limit) {
		const struct pmutrace_record *record = &input->batch[input->next++];
		struct pt_found_stack stack = { 0 };

		if (input->namer.symbolizer)
			PT_TRY(name_stack(input, record, &stack, err));
		walk->records++;
		PT_TRY(pt_timeline_add(input->source, record, stack, err));
	}
	return 0;
}

/* Feed the earliest input up to the next earliest. Gives 0 if none can be fed now, otherwise 1. */
static int feed(struct pt_walk *walk, bool *done, struct pmutrace_error **err)
{
	uint64_t earliest = UINT64_MAX, limit = UINT64_MAX;
	struct input *chosen = NULL;

	*done = true;
	for (struct input *input = walk->inputs; input < walk->inputs + walk->input_count;
	     input++) {
		uint64_t time = UINT64_MAX;
		bool ready = false;

		if (!input->ended)
			PT_TRY(look_ahead(input, &time, &ready, err));
		*done &= input->ended;
		if (ready && (!chosen || time < earliest)) {
			limit = PT_MIN(limit, earliest);
			earliest = time;
			chosen = input;
		} else {
			limit = PT_MIN(limit, time);
		}
	}
	if (!chosen || earliest > limit)
		return 0;
	walk->feeding = chosen;
	PT_TRY((chosen->live ? feed_held : feed_batch)(walk, chosen, limit, err));
	return 1;
}

static int wait_for_records(const struct pt_walk *walk, int32_t timeout_ms,
			    struct pmutrace_error **err)
{
	PT_AUTO_VEC(struct pollfd) waits = { 0 };

	for (size_t i = 0; i < walk->input_count; i++) {
		const struct pmutrace_reader *reader = walk->inputs[i].reader;

		if (!reader->at_end &&
		    !pt_vec_push(&waits, (struct pollfd){ reader->poll_fd, POLLIN }))
			return pt_no_memory(err);
	}
	poll(waits.items, waits.count, timeout_ms);
	return 0;
}

int pt_walk_step(struct pt_walk *walk, int32_t timeout_ms, bool *done, struct pmutrace_error **err)
{
	uint64_t before = walk->records;
	bool live = false;
	int fed;

	for (struct input *input = walk->inputs; input < walk->inputs + walk->input_count;
	     input++) {
		if (!input->live || input->reader->at_end)
			continue;
		PT_TRY(read_live(input, err));
		live = true;
	}
	/* What live sources have given is all taken, or their queues would grow. */
	do
		fed = feed(walk, done, err);
	while (fed > 0 && (live || walk->records - before < RECORDS_PER_STEP));
	PT_TRY(fed);
	if (live && !*done && timeout_ms && walk->records - before < BATCH)
		return wait_for_records(walk, timeout_ms, err);
	return 0;
}

const struct pmutrace_reader *pt_walk_reader(const struct pt_walk *walk)
{
	return walk->feeding->reader;
}

const struct pt_timeline_choice *pt_walk_choice(const struct pt_walk *walk)
{
	return &walk->choice;
}

uint64_t pt_walk_records(const struct pt_walk *walk)
{
	return walk->records;
}

bool pt_walk_damaged(const struct pt_walk *walk)
{
	for (size_t i = 0; i < walk->input_count; i++)
		if (walk->inputs[i].reader->damage.count)
			return true;
	return false;
}

const struct pt_timeline_facts *pt_walk_facts(const struct pt_walk *walk)
{
	return pt_timeline_facts(walk->timeline);
}
