// SPDX-License-Identifier: MIT
/* Taking records into a timeline, and ending it. */
#include "timeline/state.h"

int pt_timeline_new(const struct pt_timeline_options *options, struct pt_timeline **timeline,
		    struct pmutrace_error **err)
{
	const struct pt_timeline_choice *choice = &options->choice;
	struct pt_timeline *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	made->listener = *options->listener;
	made->context = options->context;
	made->choice = *choice;
	made->choice.end = choice->end ?: PT_NEVER;
	made->chooses_tasks = choice->comm || choice->pid_count || choice->tid_count;
	made->wants_names = choice->comm || made->listener.moment;
	made->stacks = options->stacks;
	made->facts.switches = made->live_switches = options->has_switches;
	made->unused_request = PT_NONE;
	made->symbolizer_flags = options->symbolizer_flags;
	if (options->symfs && !(made->symfs = pt_arena_strdup(&made->arena, options->symfs))) {
		free(made);
		return pt_no_memory(err);
	}
	*timeline = made;
	return 0;
}

void pt_timeline_free(struct pt_timeline *timeline)
{
	if (!timeline)
		return;
	pt_lives_free(timeline);
	pt_vec_for_each (each, &timeline->sources) {
		struct pt_timeline_source *source = *each;

		source->reader->announces_gaps = false;
		pt_namer_clear(&source->namer);
		pt_symbolizer_free(source->namer.symbolizer);
		pt_vec_free(&source->events);
		pt_vec_free(&source->lanes);
		pt_vec_free(&source->surveyed_losses);
		pt_vec_free(&source->carries);
		pt_map_free(&source->lane_index);
		pt_map_free(&source->frame_by_address);
		pt_map_free(&source->function_by_address);
	}
	pt_vec_free(&timeline->sources);
	pt_vec_free(&timeline->gaps);
	pt_vec_free(&timeline->requests);
	pt_map_free(&timeline->request_index);
	pt_map_free(&timeline->request_shown);
	pt_intern_free(&timeline->functions);
	pt_arena_free(&timeline->arena);
	free(timeline);
}

int pt_timeline_add_source(struct pt_timeline *timeline, struct pmutrace_reader *reader,
			   uint64_t clock_hz, struct pt_timeline_source **source,
			   struct pmutrace_error **err)
{
	struct pt_timeline_source *made = pt_arena_alloc(&timeline->arena, sizeof(*made));

	if (!made || !pt_vec_push(&timeline->sources, made))
		return pt_no_memory(err);
	made->timeline = timeline;
	made->reader = reader;
	made->clock_hz = clock_hz;
	made->is_perf = reader->events.count;
	reader->announces_gaps = true;
	*source = made;
	return 0;
}

/* A live source knows these things only once it has started. */
static void begin_source(struct pt_timeline_source *source, uint64_t time)
{
	struct pt_timeline *timeline = source->timeline;
	const struct pmutrace_reader *reader = source->reader;

	source->first = reader->began ? PT_MIN(pt_source_ns(source, reader->began), time) : time;
	source->scope = reader->scope ?: source->scope;
	source->has_switch_ins =
		!source->is_perf || source->scope == PT_SCOPE_MACHINE || timeline->live_switches;
	source->has_switches = source->is_perf && timeline->live_switches;
	source->has_entries = !source->is_perf;
	pt_vec_for_each (event, &reader->events) {
		source->has_switch_ins |= event->attr.context_switch;
		timeline->facts.faults |= event->attr.type == PERF_TYPE_SOFTWARE &&
					  event->attr.config == PERF_COUNT_SW_PAGE_FAULTS;
		source->has_entries |= strstr(event->name, "sys_enter") != NULL;
	}
	if (source->scope == PT_SCOPE_CPUS && !timeline->traced)
		timeline->scope = PT_SCOPE_CPUS;
	timeline->picks_tasks |=
		reader->followed.count || (source->is_perf && timeline->sources.count == 1);
	pt_vec_for_each (tid, &reader->followed) {
		uint32_t index = pt_map_get(&timeline->life_index, *tid);
		struct pt_life *life = index != PT_NONE ? timeline->lives.items[index] :
				       *tid > 0		? pt_life_add(source, *tid) :
							  NULL;

		if (life)
			life->followed = true;
	}
}

static inline bool begin_step(struct pt_timeline_source *source,
			      const struct pmutrace_record *record, struct pt_timeline_step *step)
{
	struct pt_lane *lane = source->recent_lane;

	if (!lane || lane->cpu->id != record->cpu || lane->buffer != record->buffer)
		lane = source->recent_lane = pt_source_lane(source, record->buffer, record->cpu);
	step->timeline = source->timeline;
	step->source = source;
	step->record = record;
	step->event = NULL;
	step->wish = NULL;
	step->repeats = step->wakes = false;
	step->lane = lane;
	step->time = pt_source_ns(source, record->time);
	source->record_time = record->time;
	if (!lane)
		return false;
	step->life = lane->last;
	if (!step->life || step->life->task.tid != record->tid || step->life->ended ||
	    !step->life->in_use)
		step->life = pt_life_of(step, record->tid);
	return step->life;
}

static int learn_event(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_timeline_source *source = step->source;
	uint32_t number = step->record->event;

	if (source->is_perf && number >= source->reader->events.count)
		return pt_fail(err, PMUTRACE_E_CORRUPT,
			       "a sample belongs to event %u, which was never declared", number);
	while (source->events.count <= number)
		if (!pt_vec_push(&source->events, NULL))
			return pt_no_memory(err);
	step->event = pt_arena_alloc(&step->timeline->arena, sizeof(*step->event));
	if (!step->event)
		return pt_no_memory(err);
	PT_TRY(pt_timeline_classify(source, step->record, step->event, err));
	source->events.items[number] = step->event;
	return 0;
}

/* A perf source makes records only in the context of the tasks that it follows. */
static inline void meet_sampled(const struct pt_timeline_step *step, bool is_sample)
{
	struct pt_life *life = step->life;
	enum pt_members members = step->timeline->choice.members;

	life->followed = true;
	if (pt_unlikely(life->task.pid < 0))
		pt_life_join(step->timeline, life, step->record->pid, step->time);
	if (pt_unlikely(!life->member) &&
	    (members == PT_MEMBERS_TOLD || (members == PT_MEMBERS_SAMPLED && is_sample)))
		pt_life_make_member(step->timeline, life, 0);
}

static inline int take_event(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_timeline_source *source = step->source;
	const struct pmutrace_record *record = step->record;
	struct pt_life *life = step->life;

	if (pt_likely(record->event < source->events.count))
		step->event = source->events.items[record->event];
	if (pt_unlikely(!step->event))
		PT_TRY(learn_event(step, err));

	struct pt_timeline_event *event = step->event;

	*step->lane->carries |= event->carries;
	if (step->timeline->wants_names && !event->sampled && event->handle != pt_timeline_exec)
		pt_step_follow_name(step);
	if (event->sampled) {
		meet_sampled(step, true);
		if (event->takes_wait_stack || (record->flags & PMUTRACE_RECORD_ONGOING)) {
			life->now.stack = step->stack;
			life->now.flags |= PT_STRETCH_SAMPLED;
			life->new_stack = true;
		}
	} else if (step->timeline->stacks) {
		step->wish = &step->lane->wishes[pt_record_context(record)];
		if (!event->is_stack)
			pt_wish_make(step);
	}
	if (pt_unlikely(record->flags & PMUTRACE_RECORD_ONGOING))
		return 0;
	step->repeats = record->buffer != event->buffer && !event->any_buffer;
	return (pt_unlikely(step->repeats) ? pt_timeline_plain : event->handle)(step, err);
}

static void end_state(struct pt_timeline *timeline, struct pt_life *life, uint64_t end)
{
	/* A target's thread that was not waiting at the start, and of which nothing came since. */
	if (!life->seen && life->followed && timeline->choice.members == PT_MEMBERS_TOLD) {
		life->seen = true;
		life->now.start = timeline->switches_from;
	}
	/* A trace that follows some tasks has their wake-ups of others, who never seem to run. */
	if (life->now.state == PT_STATE_RUNNABLE && !life->followed && !life->switches &&
	    timeline->scope != PT_SCOPE_MACHINE)
		life->now.state = PT_STATE_UNKNOWN;
	pt_stretch_cut(timeline, life, PT_MAX(end, life->now.start), PT_ENDS_LATER);
	life->now.state = PT_STATE_UNKNOWN;
}

/* The source tells of no more switches. Unless another does, no state is known from here on. */
static void end_switches(struct pt_timeline_source *source)
{
	struct pt_timeline *timeline = source->timeline;

	if (!source->has_switches)
		return;
	source->has_switches = false;
	timeline->switches_from = source->first;
	timeline->switches_until = PT_MAX(timeline->switches_until, source->last);
	pt_vec_for_each (other, &timeline->sources)
		if ((*other)->has_switches)
			return;
	pt_vec_for_each (life, &timeline->lives)
		if ((*life)->in_use && !(*life)->ended && (*life)->task.tid)
			end_state(timeline, *life, timeline->switches_until);
}

/* A record that was made in a task's context, at its time. */
static inline void pass_time(const struct pt_timeline_step *step)
{
	step->lane->last = step->life;
	step->lane->last_time = step->time;
	step->life->lane = step->lane;
}

static inline int dispatch(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	switch (step->record->type) {
	case PMUTRACE_RECORD_TRACE:
	case PMUTRACE_RECORD_SAMPLE:
		pass_time(step);
		return take_event(step, err);
	case PMUTRACE_RECORD_SWITCH_IN:
	case PMUTRACE_RECORD_SWITCH_OUT:
		pass_time(step);
		meet_sampled(step, false);
		*step->lane->carries |= PT_CARRIES_STATES;
		return pt_timeline_switch_record(step, err);
	case PMUTRACE_RECORD_LOST:
		return pt_timeline_lost(step, err);
	case PMUTRACE_RECORD_STOP:
		end_switches(step->source);
		return 0;
	case PMUTRACE_RECORD_MAP:
		return pt_timeline_map_record(step, err);
	case PMUTRACE_RECORD_NAME:
		return pt_timeline_name_record(step, err);
	case PMUTRACE_RECORD_FORK:
		return pt_timeline_fork_record(step, err);
	default:
		return pt_timeline_exit_record(step, err);
	}
}

#define TYPE(name) (1U << PMUTRACE_RECORD_##name)
/* These are never made up, as names and forks are for the tasks that exist at the start. */
#define TIMELY (TYPE(TRACE) | TYPE(SAMPLE) | TYPE(SWITCH_IN) | TYPE(SWITCH_OUT) | TYPE(LOST))
#define TAKEN (TIMELY | TYPE(NAME) | TYPE(FORK) | TYPE(EXIT) | TYPE(STOP))

int pt_timeline_add(struct pt_timeline_source *source, const struct pmutrace_record *record,
		    struct pt_found_stack stack, struct pmutrace_error **err)
{
	struct pt_timeline *timeline = source->timeline;
	uint32_t type = record->type < 32 ? 1U << record->type : 0;
	struct pt_timeline_step step;

	if (!(type & TAKEN) && !(type == TYPE(MAP) && pt_timeline_takes_map(record)))
		return 0;
	if (pt_unlikely(!source->first) && record->time &&
	    ((type & TIMELY) || (record->flags & PMUTRACE_RECORD_EXEC) ||
	     (source->reader->began && record->time >= source->reader->began)))
		begin_source(source, pt_source_ns(source, record->time));
	if (pt_unlikely(source->reader->coming_losses.count ||
			source->next_loss < source->surveyed_losses.count))
		pt_losses_foresee(source, record->time);
	if (!begin_step(source, record, &step))
		return pt_no_memory(err);
	step.stack = stack;
	timeline->now = step.time;
	source->last = PT_MAX(source->last, step.time);
	PT_TRY(dispatch(&step, err));
	if (timeline->listener.record && (type & TIMELY & ~TYPE(LOST)))
		pt_step_tell_record(&step);
	return pt_unlikely(timeline->failed) ? pt_no_memory(err) : 0;
}

void pt_timeline_extend(struct pt_timeline_source *source, uint64_t record_time)
{
	source->last = PT_MAX(source->last, pt_source_ns(source, record_time));
}

int pt_timeline_end_source(struct pt_timeline_source *source, struct pmutrace_error **err)
{
	struct pt_timeline *timeline = source->timeline;
	bool more = false;
	uint64_t end = 0;

	if (!source->first && source->reader->began)
		begin_source(source, pt_source_ns(source, source->reader->began));
	source->ended = true;
	pt_timeline_extend(source, source->reader->ended);
	pt_vec_for_each (lane, &source->lanes)
		for (int i = 0; i < PT_CONTEXTS; i++)
			pt_wish_settle(timeline, &(*lane)->wishes[i]);
	end_switches(source);
	pt_vec_for_each (other, &timeline->sources) {
		more |= !(*other)->ended;
		end = PT_MAX(end, (*other)->last);
	}
	for (size_t i = 0; !more && i < timeline->lives.count; i++) {
		pt_slices_end(timeline, timeline->lives.items[i], end, PT_ENDS_LATER);
		pt_spans_end(timeline, timeline->lives.items[i], end, PT_ENDS_LATER);
	}
	if (!more && timeline->listener.request)
		pt_requests_end(timeline, end, PT_ENDS_LATER);
	return timeline->failed ? pt_no_memory(err) : 0;
}

static bool waits(const struct pt_life *life)
{
	return life->in_use && !life->ended && life->now.state != PT_STATE_RUNNING;
}

void pt_timeline_peek(struct pt_timeline *timeline, uint64_t time)
{
	pt_vec_for_each (life, &timeline->lives)
		if (waits(*life))
			pt_stretch_peek(timeline, *life, time);
}

void pt_timeline_skip(struct pt_timeline *timeline, uint64_t time)
{
	pt_vec_for_each (life, &timeline->lives) {
		if (!waits(*life) || time <= (*life)->now.start)
			continue;
		(*life)->now.start = time;
		(*life)->now.edges = PT_BEGAN_EARLIER;
	}
	pt_vec_for_each (source, &timeline->sources)
		if ((*source)->first)
			(*source)->first = PT_MAX((*source)->first, time);
}

void pt_timeline_renumber(struct pt_timeline *timeline,
			  uint32_t (*renumber)(void *context, uint32_t stack), void *context)
{
	pt_vec_for_each (source, &timeline->sources) {
		pt_vec_for_each (lane, &(*source)->lanes)
			memset((*lane)->wishes, 0, sizeof((*lane)->wishes));
		pt_map_free(&(*source)->frame_by_address);
		pt_namer_clear(&(*source)->namer);
	}
	pt_vec_for_each (each, &timeline->lives) {
		struct pt_life *life = *each;

		life->now.stack.stack = life->ended ? 0 : renumber(context, life->now.stack.stack);
		for (struct pt_open_pair *pair = life->pairs; pair < life->pairs + PT_PAIR_COUNT;
		     pair++)
			pair->stack = pair->event ? renumber(context, pair->stack) : 0;
	}
}

const struct pt_timeline_facts *pt_timeline_facts(const struct pt_timeline *timeline)
{
	return &timeline->facts;
}
