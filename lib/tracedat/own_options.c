// SPDX-License-Identifier: MIT
#include "tracedat/own_options.h"

#include "record/put.h"

/* In the thread id of a naming. */
#define FOLLOWED_BIT (1U << 31)
#define HAS_PID_BIT (1U << 30)

void pt_put_scope(struct pt_text *data, const struct pmutrace_reader *reader,
		  struct pt_trace_scope scope, bool swap)
{
	pt_put64(data, scope.began, swap);
	pt_put64(data, scope.ended, swap);
	pt_put32(data, scope.kind, swap);
	pt_put32(data, reader->followed.count, swap);
	pt_vec_for_each (tid, &reader->followed)
		pt_put32(data, *tid, swap);
}

void pt_put_naming(struct pt_text *data, int32_t tid, struct pt_naming naming, bool swap)
{
	pt_put64(data, naming.time, swap);
	pt_put32(data, tid | (naming.followed ? FOLLOWED_BIT : 0) | (naming.pid ? HAS_PID_BIT : 0),
		 swap);
	if (naming.pid)
		pt_put32(data, naming.pid, swap);
	pt_put_string(data, naming.name);
}

/* Whether a line of the section gives the name back. trace-cmd stops at one with no name. */
static bool fits_a_line(const char *name)
{
	return *name && *name != ' ' && !strpbrk(name, "\r\n");
}

void pt_put_last_names(struct pt_text *lines, const struct pt_task_history *history)
{
	pt_vec_for_each (task, &history->tasks) {
		const char *name = pt_task_last_name(task);
		int length = (int)strcspn(name, "\r\n");

		if ((int)strspn(name, " \t") < length && pt_task_history_stores(history, task->tid))
			pt_text_printf(lines, "%d %.*s\n", task->tid, length, name);
	}
}

static int add_data(struct pt_trace *trace, uint16_t id, const struct pt_text *data,
		    struct pmutrace_error **err)
{
	if (data->failed)
		return pt_no_memory(err);
	return data->size ? pt_trace_add_option(trace, id, data->data, data->size, err) : 0;
}

int pt_trace_add_scope(struct pt_trace *trace, const struct pmutrace_reader *reader,
		       struct pt_trace_scope scope, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text data = { 0 };

	if (scope.kind != PT_SCOPE_UNKNOWN)
		pt_put_scope(&data, reader, scope, trace->swap);
	return add_data(trace, PT_OPTION_SCOPE, &data, err);
}

int pt_trace_add_past_names(struct pt_trace *trace, const struct pt_task_history *history,
			    uint64_t since, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text data = { 0 };

	pt_vec_for_each (task, &history->tasks) {
		const struct pt_naming *first = pt_task_history_at(history, task->tid, since);
		const struct pt_naming *end = task->namings.items + task->namings.count;
		bool needed = !fits_a_line(first->name);

		if (!pt_task_history_stores(history, task->tid))
			continue;
		/* Names are interned, so equal ones have one address. */
		for (const struct pt_naming *at = first; at < end; at++)
			needed |= at->name != first->name || at->followed || at->pid;
		for (const struct pt_naming *at = first; needed && at < end; at++)
			if (at == first || at->name != at[-1].name || at->pid != at[-1].pid ||
			    at->followed != at[-1].followed)
				pt_put_naming(&data, task->tid, *at, trace->swap);
	}
	return add_data(trace, PT_OPTION_TASK_NAMES, &data, err);
}

struct pt_trace_scope pt_scope_selected(struct pt_trace_scope scope,
					const struct pt_selection *selection)
{
	if (selection->cpus.count && scope.kind != PT_SCOPE_UNKNOWN)
		scope.kind = PT_SCOPE_CPUS;
	if (scope.ended) {
		scope.ended = PT_MIN(scope.ended, pt_selection_end(selection));
		scope.began = PT_MIN(PT_MAX(scope.began, selection->start), scope.ended);
	}
	return scope;
}

static uint64_t take_time(struct pt_cursor *data, const struct pt_clock *clock)
{
	uint64_t time = pt_cursor_u64(data);

	return time ? pt_clock_adjust(clock, 0, time) : 0;
}

static bool read_scope(struct pmutrace_reader *reader, struct pt_cursor *data,
		       const struct pt_clock *clock)
{
	uint64_t began = take_time(data, clock), ended = take_time(data, clock);
	uint32_t kind = pt_cursor_u32(data), count = pt_cursor_u32(data);

	if (data->failed || kind > PT_SCOPE_CPUS || count > pt_cursor_left(data) / 4)
		return true;
	reader->scope = kind;
	reader->began = began;
	reader->ended = ended;
	for (reader->followed.count = 0; count; count--)
		if (!pt_vec_push(&reader->followed, (int32_t)pt_cursor_u32(data)))
			return false;
	return true;
}

static bool read_names(struct pt_task_history *history, struct pt_cursor *data,
		       const struct pt_clock *clock)
{
	while (pt_cursor_left(data)) {
		uint64_t time = take_time(data, clock);
		uint32_t id = pt_cursor_u32(data);
		int32_t tid = (int32_t)(id & ~(FOLLOWED_BIT | HAS_PID_BIT));
		int32_t pid = id & HAS_PID_BIT ? (int32_t)pt_cursor_u32(data) : 0;
		const char *name = pt_cursor_string(data);
		const struct pt_naming *last = pt_task_history_at(history, tid, UINT64_MAX);

		if (data->failed)
			break;
		/* A file whose times all ran backwards would take quadratic time to insert. */
		time = last ? PT_MAX(time, last->time) : time;
		if (!pt_task_history_add(history, tid,
					 (struct pt_naming){ time, name, pid, id & FOLLOWED_BIT }))
			return false;
	}
	return true;
}

int pt_read_own_options(struct pmutrace_reader *reader, const struct pt_trace *trace,
			const struct pt_clock *clock, struct pmutrace_error **err)
{
	pt_vec_for_each (option, &trace->options) {
		struct pt_cursor data = pt_cursor(option->data, option->size, trace->swap);

		if ((option->id == PT_OPTION_SCOPE && !read_scope(reader, &data, clock)) ||
		    (option->id == PT_OPTION_TASK_NAMES &&
		     !read_names(&reader->history, &data, clock)))
			return pt_no_memory(err);
	}
	return 0;
}
