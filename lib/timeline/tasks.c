// SPDX-License-Identifier: MIT
/* A timeline's tables of tasks, CPUs and lanes. */
#include "timeline/state.h"

/* This many tasks are remembered after their end, since a few records still name each. */
#define ENDED_KEPT 256

static void begin_life(const struct pt_timeline *timeline, struct pt_life *life, int32_t tid)
{
	life->task = (struct pt_timeline_task){ .tid = tid, .pid = -1 };
	life->now = (struct pt_stretch){ .task = &life->task, .cpu = -1 };
	life->in_use = true;
	life->member = timeline->choice.members == PT_MEMBERS_ALL;
	life->shown_from = life->member && !timeline->choice.span ? 0 : PT_NEVER;
}

struct pt_timeline_cpu *pt_timeline_cpu(struct pt_timeline *timeline, int32_t id)
{
	uint32_t index = pt_map_get(&timeline->cpu_index, (uint32_t)id);

	if (index != PT_NONE)
		return timeline->cpus.items[index];

	struct pt_timeline_cpu *cpu = pt_arena_alloc(&timeline->arena, sizeof(*cpu));
	struct pt_life *idle = pt_arena_alloc(&timeline->arena, sizeof(*idle));

	if (!cpu || !idle || !pt_vec_push(&timeline->lives, idle) ||
	    !pt_vec_push(&timeline->cpus, cpu) ||
	    !pt_map_set(&timeline->cpu_index, (uint32_t)id, timeline->cpus.count - 1)) {
		timeline->failed = true;
		return NULL;
	}
	begin_life(timeline, idle, 0);
	idle->task.idle_cpu = cpu->id = id;
	cpu->idle = idle;
	return cpu;
}

struct pt_lane *pt_source_lane(struct pt_timeline_source *source, uint32_t buffer, int32_t cpu)
{
	struct pt_timeline *timeline = source->timeline;
	uint64_t key = (uint64_t)buffer << 32 | (uint32_t)cpu;
	uint32_t index = pt_map_get(&source->lane_index, key);

	if (pt_likely(index != PT_NONE))
		return source->lanes.items[index];
	while (source->carries.count <= buffer) {
		uint8_t *carries = pt_arena_alloc(&timeline->arena, sizeof(*carries));

		if (!pt_timeline_got(timeline, carries && pt_vec_push(&source->carries, carries)))
			return NULL;
	}

	struct pt_lane *lane = pt_arena_alloc(&timeline->arena, sizeof(*lane));

	if (!pt_timeline_got(timeline, lane))
		return NULL;
	lane->cpu = pt_timeline_cpu(timeline, cpu);
	lane->buffer = buffer;
	lane->carries = source->carries.items[buffer];
	return pt_timeline_got(timeline, lane->cpu && pt_vec_push(&source->lanes, lane) &&
						 pt_map_set(&source->lane_index, key,
							    source->lanes.count - 1)) ?
		       lane :
		       NULL;
}

static void clear_life(struct pt_life *life)
{
	for (int i = 0; i < PT_PAIR_COUNT; i++) {
		pt_text_free(&life->pairs[i].text);
		pt_text_free(&life->pairs[i].data);
	}
	pt_vec_free(&life->calls);
	pt_vec_free(&life->spans);
	pt_text_free(&life->span_names);
	*life = (struct pt_life){ .index = life->index };
}

static struct pt_life *take_unused(struct pt_timeline *timeline)
{
	struct pt_life *life = timeline->unused;

	if (life) {
		timeline->unused = pt_take(life->next);
		return life;
	}
	life = pt_arena_alloc(&timeline->arena, sizeof(*life));
	if (!life || !pt_vec_push(&timeline->lives, life))
		return NULL;
	life->index = timeline->lives.count - 1;
	return life;
}

struct pt_life *pt_life_add(struct pt_timeline_source *source, int32_t tid)
{
	struct pt_timeline *timeline = source->timeline;
	struct pt_life *life = take_unused(timeline);
	const char *name = NULL;

	if (!life || !pt_map_set(&timeline->life_index, tid, life->index)) {
		timeline->failed = true;
		return NULL;
	}
	begin_life(timeline, life, tid);
	life->first = source->first;
	/* A damaged list of names spoils no state: the task then has no name yet. */
	if (!source->is_perf &&
	    pmutrace_reader_task_name(source->reader, tid, &name, NULL) == PMUTRACE_E_NO_MEMORY)
		timeline->failed = true;
	if (name)
		pt_life_set_comm(life, (struct pt_span){ name, strlen(name) });

	/* Our own traces know these, which their events do not tell. */
	struct pt_naming past =
		pt_task_history_get(&source->reader->history, tid, source->record_time);

	life->followed = past.followed;
	pt_life_join(timeline, life, past.pid, pt_source_ns(source, source->record_time));
	return life;
}

void pt_life_tell(struct pt_timeline *timeline, struct pt_life *life, enum pt_task_change change,
		  uint64_t time)
{
	if (timeline->listener.task && !life->ended)
		timeline->listener.task(timeline->context, &life->task, change, time);
}

bool pt_life_set_comm(struct pt_life *life, struct pt_span name)
{
	char *comm = life->task.comm;
	size_t size = PT_MIN(name.size, PT_COMM_SIZE - 1);

	if (!size || (!comm[size] && !memcmp(comm, name.data, size)))
		return false;
	memset(comm, 0, PT_COMM_SIZE);
	memcpy(comm, name.data, size);
	return true;
}

void pt_life_join(struct pt_timeline *timeline, struct pt_life *life, int32_t pid, uint64_t time)
{
	if (life->task.pid > 0 || pid <= 0 || !life->task.tid)
		return;
	life->task.pid = pid;
	pt_life_tell(timeline, life, PT_TASK_JOINED, time);
}

void pt_life_make_member(struct pt_timeline *timeline, struct pt_life *life, uint64_t time)
{
	if (life->member || !life->task.tid)
		return;
	life->member = true;
	if (!timeline->choice.span || life->chosen_spans)
		life->shown_from = time;
}

static void forget_oldest(struct pt_timeline *timeline)
{
	struct pt_life *life = timeline->oldest_ended;

	timeline->oldest_ended = life->next;
	timeline->ended_count--;
	if (pt_map_get(&timeline->life_index, life->task.tid) == life->index)
		pt_map_remove(&timeline->life_index, life->task.tid);
	clear_life(life);
	life->next = timeline->unused;
	timeline->unused = life;
}

void pt_life_retire(struct pt_timeline *timeline, struct pt_life *life, uint64_t time)
{
	pt_life_tell(timeline, life, PT_TASK_DROPPED, time);
	life->ended = true;
	life->shown_from = PT_NEVER;
	life->member = true;
	if (timeline->ended_count++)
		timeline->newest_ended->next = life;
	else
		timeline->oldest_ended = life;
	timeline->newest_ended = life;
	if (timeline->ended_count > ENDED_KEPT)
		forget_oldest(timeline);
}

void pt_lives_free(struct pt_timeline *timeline)
{
	pt_vec_for_each (life, &timeline->lives) {
		if ((*life)->in_use)
			pt_life_tell(timeline, *life, PT_TASK_DROPPED, 0);
		clear_life(*life);
	}
	pt_vec_free(&timeline->lives);
	pt_vec_free(&timeline->cpus);
	pt_map_free(&timeline->life_index);
	pt_map_free(&timeline->cpu_index);
}
