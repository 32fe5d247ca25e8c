// SPDX-License-Identifier: MIT
/* Putting a question about time to recordings, or to a target that is recorded for it. */
#include "analysis/question.h"
#include "analysis/timeline/answer.h"
#include "base/job.h"

static const struct pt_timeline_question *const questions[] = {
	[PMUTRACE_VIEW_STATES] = &pt_states_question,
	[PMUTRACE_VIEW_SCHED] = &pt_sched_question,
	[PMUTRACE_VIEW_SYSCALLS] = &pt_syscalls_question,
	[PMUTRACE_VIEW_IO] = &pt_io_question,
	[PMUTRACE_VIEW_SPANS] = &pt_spans_question,
};

/* A question with all that it was given, copied: a lazy table puts it again at each reading. */
struct inquiry {
	const struct pt_timeline_question *question;
	struct pt_walk_options walk;
	struct pt_arena arena;
	PT_VEC(struct pmutrace_reader *) readers;
};

/* One working-out of an inquiry. */
struct pass {
	const struct inquiry *inquiry;
	struct pt_walk *walk;
	struct pt_answer *answer;
};

static void free_inquiry(void *data)
{
	struct inquiry *inquiry = data;

	if (!inquiry)
		return;
	pt_vec_for_each (reader, &inquiry->readers)
		pmutrace_reader_free(*reader);
	pt_vec_free(&inquiry->readers);
	pt_arena_free(&inquiry->arena);
	free(inquiry);
}

static void free_inquiry_at(struct inquiry **inquiry)
{
	free_inquiry(*inquiry);
}

static bool copy_options(struct inquiry *inquiry, const struct pmutrace_analysis_options *options)
{
	struct pt_timeline_choice *choice = &inquiry->walk.timeline.choice;
	struct pt_arena *arena = &inquiry->arena;

	*choice = (struct pt_timeline_choice){ .start = options->start_ns,
					       .end = options->end_ns,
					       .pid_count = options->pid_count,
					       .tid_count = options->tid_count };
	if (!(options->flags & PMUTRACE_ANALYSIS_INLINED))
		inquiry->walk.timeline.symbolizer_flags = PMUTRACE_SYMBOLIZER_NO_LINES;
	inquiry->walk.clock_hz = options->clock_hz;
	return (!options->span || (choice->span = pt_arena_strdup(arena, options->span))) &&
	       (!options->comm || (choice->comm = pt_arena_strdup(arena, options->comm))) &&
	       (!options->symfs ||
		(inquiry->walk.timeline.symfs = pt_arena_strdup(arena, options->symfs))) &&
	       (!options->pid_count ||
		(choice->pids = (void *)pt_arena_copy(arena, options->pids,
						      options->pid_count * sizeof(int32_t)))) &&
	       (!options->tid_count ||
		(choice->tids = (void *)pt_arena_copy(arena, options->tids,
						      options->tid_count * sizeof(int32_t))));
}

static int new_inquiry(uint32_t view, const struct pmutrace_analysis_options *callers,
		       struct inquiry **inquiry, struct pmutrace_job **job,
		       struct pmutrace_error **err)
{
	struct pmutrace_analysis_options options;

	if (view >= PT_COUNT(questions) || !questions[view])
		return pt_fail(err, PMUTRACE_E_INVALID, "there is no view %u", view);
	PT_TRY(pt_question_options(&options, callers, PT_UNGROUPED, err));
	if (options.event)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "this question chooses its events itself, and takes none");
	*job = options.job;
	*inquiry = calloc(1, sizeof(**inquiry));
	if (!*inquiry || !copy_options(*inquiry, &options))
		return pt_no_memory(err);
	(*inquiry)->question = questions[view];
	return 0;
}

static void clear_pass(struct pass *pass)
{
	pt_walk_free(pass->walk);
	if (!pass->answer)
		return;
	if (pass->inquiry->question->free)
		pass->inquiry->question->free(pass->answer);
	pt_stacks_free(&pass->answer->stacks);
	free(pass->answer);
}

static int begin_pass(struct pass *pass, const struct inquiry *inquiry, struct pt_rows *rows,
		      struct pmutrace_error **err)
{
	const struct pt_timeline_question *question = inquiry->question;
	struct pt_walk_options options = inquiry->walk;
	struct pt_answer *answer = calloc(1, question->answer_size);

	*pass = (struct pass){ .inquiry = inquiry, .answer = answer };
	if (!answer)
		return pt_no_memory(err);
	answer->rows = rows;
	pt_stacks_init(&answer->stacks);
	if (answer->stacks.failed)
		return pt_no_memory(err);
	options.timeline.listener = &question->listener;
	options.timeline.context = answer;
	if (question->needs & PT_NEED_WAIT_STACKS)
		options.timeline.stacks = &answer->stacks;
	PT_TRY(pt_walk_new(&options, &pass->walk, err));
	answer->facts = pt_walk_facts(pass->walk);
	return 0;
}

static int check_memory(const struct pt_answer *answer, struct pmutrace_error **err)
{
	return answer->failed || answer->stacks.failed ? pt_no_memory(err) : 0;
}

/* What the question needs and the records lack, with how to get it; or NULL. */
static const char *lacking(const struct inquiry *inquiry, const struct pt_timeline_facts *facts,
			   const char **remedy)
{
	unsigned int needs = inquiry->question->needs;

	*remedy = "mark them with pmutrace_marks_begin(), or write \"B|PID|NAME\" and \"E|PID\" to "
		  "the file that PMUTRACE_MARKER names; both need write access to tracefs";
	if (!facts->spans && ((needs & PT_NEED_MARKS) || inquiry->walk.timeline.choice.span))
		return "marked spans";
	*remedy = "record sched:sched_switch and sched:sched_waking";
	if (!facts->switches && (needs & PT_NEED_STATES) && !(needs & PT_NEED_MARKS))
		return "context switches";
	*remedy = "record raw_syscalls:sys_enter and raw_syscalls:sys_exit";
	if (!facts->syscalls && (needs & PT_NEED_SYSCALLS))
		return "system calls";
	*remedy = "record block:block_rq_issue and block:block_rq_complete on the whole machine";
	return !facts->requests && (needs & PT_NEED_REQUESTS) ? "block requests" : NULL;
}

static int check_facts(const struct inquiry *inquiry, const struct pt_timeline_facts *facts,
		       struct pmutrace_error **err)
{
	const char *remedy, *lacks = lacking(inquiry, facts, &remedy);
	const char *span = inquiry->walk.timeline.choice.span;

	if (lacks) {
		pt_error_set(err, PMUTRACE_E_NOT_FOUND, 0, -1, "the recording has no %s", lacks);
		pt_error_hint(err, "%s", remedy);
		return PMUTRACE_E_NOT_FOUND;
	}
	if (span && !facts->chosen_spans)
		return pt_fail(err, PMUTRACE_E_NOT_FOUND, "the recording has no span '%s'", span);
	return 0;
}

static void add_notes(const struct pass *pass, struct pmutrace_table *table)
{
	const struct pt_timeline_facts *facts = pass->answer->facts;
	bool states = pass->inquiry->question->needs & PT_NEED_STATES;

	if (facts->losses)
		pt_table_note(table, "Records were lost in %llu place%s, so %s.",
			      (unsigned long long)facts->losses, facts->losses == 1 ? "" : "s",
			      states ? "some time is unknown" : "these figures are too low");
	if (states && !facts->switches)
		pt_table_note(table, "No context switches were recorded, so all time is unknown.");
	else if (states && !facts->wakeups)
		pt_table_note(table,
			      "No wake-ups were recorded, so a sleep includes the wait for a "
			      "CPU that follows it.");
	if (facts->too_deep)
		pt_table_note(table, "Spans nested deeper than %d are left out.", PT_DEEPEST_SLICE);
	if (pt_walk_damaged(pass->walk))
		pt_table_note(table, "A file is damaged: only what could be salvaged is here.");
}

static int finish_pass(struct pass *pass, struct pmutrace_table *table, struct pmutrace_error **err)
{
	struct pt_timeline_facts facts = *pass->answer->facts;

	add_notes(pass, table);
	pt_walk_free(pt_take(pass->walk));
	PT_TRY(check_memory(pass->answer, err));
	if (pass->inquiry->question->finish)
		pass->inquiry->question->finish(pass->answer, &facts);
	return check_memory(pass->answer, err);
}

static int open_lazily(void *inquiry, void **pass, struct pmutrace_error **err)
{
	*pass = calloc(1, sizeof(struct pass));
	return *pass ? begin_pass(*pass, inquiry, NULL, err) : pt_no_memory(err);
}

static int next_rows(void *data, struct pt_rows *rows, bool *done, struct pmutrace_error **err)
{
	struct pass *pass = data;

	pass->answer->rows = rows;
	PT_TRY(pt_walk_step(pass->walk, 0, done, err));
	PT_TRY(check_memory(pass->answer, err));
	return *done ? check_facts(pass->inquiry, pass->answer->facts, err) : 0;
}

static void close_lazily(void *pass)
{
	clear_pass(pass);
	free(pass);
}

static const struct pt_producer producer = { open_lazily, next_rows, close_lazily, free_inquiry };

/* A file's own reader may be given another selection, or be used on another thread. */
static int take_readers(struct inquiry *inquiry, struct pmutrace_reader *const *readers,
			size_t count, bool lazy, struct pmutrace_error **err)
{
	if (!pt_vec_reserve(&inquiry->readers, count))
		return pt_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		struct pmutrace_reader **own = &inquiry->readers.items[i];

		if (lazy)
			PT_TRY(pmutrace_reader_clone(readers[i], own, err));
		else
			*own = pt_reader_ref(readers[i]);
		inquiry->readers.count++;
	}
	inquiry->walk.readers = inquiry->readers.items;
	inquiry->walk.reader_count = count;
	inquiry->walk.clones = true;
	return 0;
}

static int read_to_end(struct pass *pass, struct inquiry *inquiry, struct pmutrace_job *job,
		       struct pmutrace_error **err)
{
	const int32_t step_ms = 20;

	for (bool done = false; !done;) {
		PT_TRY(pt_job_step(job, pt_walk_records(pass->walk), 0, err));
		PT_TRY(pt_walk_step(pass->walk, step_ms, &done, err));
		if (pt_walk_must_restart(pass->walk)) {
			struct pt_rows *rows = pass->answer->rows;

			clear_pass(pass);
			inquiry->walk.may_restart = done = false;
			PT_TRY(begin_pass(pass, inquiry, rows, err));
		}
	}
	return check_facts(pass->inquiry, pass->answer->facts, err);
}

PT_EXPORT int pmutrace_timeline_read(struct pmutrace_reader *const *readers, size_t reader_count,
				     uint32_t view,
				     const struct pmutrace_analysis_options *question,
				     struct pmutrace_table **table, struct pmutrace_error **err)
{
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;
	PT_CLEANUP(free_inquiry_at) struct inquiry *inquiry = NULL;
	PT_CLEANUP(clear_pass) struct pass pass = { 0 };
	struct pmutrace_job *job;

	PT_REQUIRE(err, readers && reader_count && table);
	PT_TRY(new_inquiry(view, question, &inquiry, &job, err));
	PT_TRY(pt_table_new(inquiry->question->columns, inquiry->question->width, &made, err));

	bool lazy = !inquiry->question->finish;

	/* The other questions make no row before the end. */
	inquiry->walk.may_restart = !lazy;
	for (size_t i = 0; i < reader_count; i++) {
		PT_REQUIRE(err, readers[i]);
		lazy &= readers[i]->opened.name != NULL;
		pt_table_add_origin(made, &readers[i]->origin);
	}
	PT_TRY(take_readers(inquiry, readers, reader_count, lazy, err));
	/* For a lazy table too, so that sources that do not go together are refused now. */
	PT_TRY(begin_pass(&pass, inquiry, &made->rows, err));
	if (lazy) {
		pt_table_set_producer(made, &producer, pt_take(inquiry));
	} else {
		PT_TRY(read_to_end(&pass, inquiry, job, err));
		PT_TRY(finish_pass(&pass, made, err));
	}
	return pt_table_finish(&made, table, err);
}

/* That the target did nothing of the kind is an answer, and no failure. */
static void note_recording(const struct pass *pass, const struct pt_timeline_recording *recording)
{
	const char *span = pass->inquiry->walk.timeline.choice.span;
	const char *remedy, *lacks = lacking(pass->inquiry, pass->answer->facts, &remedy);
	const struct pmutrace_context *ctx = recording->readers[0]->ctx;

	if (recording->untraced)
		pt_log(ctx, PMUTRACE_LOG_WARNING, "wake-ups are not recorded: %s",
		       pmutrace_error_message(recording->untraced));
	if (lacks && !pass->answer->facts->spans &&
	    (span || pass->inquiry->question->needs & PT_NEED_MARKS))
		pt_log(ctx, PMUTRACE_LOG_WARNING, "the target marked no spans: %s", remedy);
	else if (span && !pass->answer->facts->chosen_spans)
		pt_log(ctx, PMUTRACE_LOG_WARNING, "the target marked no span '%s'", span);
}

PT_EXPORT int pmutrace_timeline_record(struct pmutrace_target *target, uint32_t view,
				       const struct pmutrace_timeline_options *options,
				       const struct pmutrace_analysis_options *question,
				       struct pmutrace_table **table, struct pmutrace_error **err)
{
	PT_AUTO_TABLE struct pmutrace_table *made = NULL;
	PT_CLEANUP(free_inquiry_at) struct inquiry *inquiry = NULL;
	PT_CLEANUP(pt_timeline_recording_free) struct pt_timeline_recording recording = { 0 };
	PT_CLEANUP(clear_pass) struct pass pass = { 0 };
	struct pmutrace_timeline_options ours;
	struct pmutrace_job *job;

	PT_REQUIRE(err, target && table);
	PT_TRY(pt_options(&ours, options, PMUTRACE_TIMELINE_THREAD, err));
	PT_TRY(new_inquiry(view, question, &inquiry, &job, err));
	PT_TRY(pt_table_new(inquiry->question->columns, inquiry->question->width, &made, err));

	unsigned int needs =
		inquiry->question->needs | (inquiry->walk.timeline.choice.span ? PT_NEED_MARKS : 0);

	PT_TRY(pt_timeline_recording_open(&recording, target, needs, &ours, &inquiry->walk, err));
	PT_TRY(begin_pass(&pass, inquiry, &made->rows, err));
	PT_TRY(pt_timeline_recording_run(&recording, pass.walk, target, ours.until ?: target, job,
					 err));
	note_recording(&pass, &recording);
	PT_TRY(finish_pass(&pass, made, err));
	return pt_table_finish(&made, table, err);
}
