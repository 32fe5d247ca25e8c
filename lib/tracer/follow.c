// SPDX-License-Identifier: MIT
/* Narrowing a tracer to a target's tasks and CPUs. */
#include "sys/target.h"
#include "tracer/tracer.h"

/* Threads that are born while a process is listed are found by listing it again. */
#define LISTINGS 4

static int write_all(const struct pmutrace_tracer *tracer, const char *for_events,
		     const char *for_functions, const char *text, struct pmutrace_error **err)
{
	pt_vec_for_each (buffer, &tracer->buffers) {
		PT_TRY(pt_instance_write(&buffer->instance, for_events, text, err));
		if (buffer->function_tracer && for_functions)
			PT_TRY(pt_instance_write(&buffer->instance, for_functions, text, err));
	}
	return 0;
}

static int follow_cpus(const struct pmutrace_tracer *tracer, const struct pt_cpuset *cpus,
		       struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text mask = { 0 };
	int last = 0;

	pt_cpuset_for_each (cpu, cpus)
		last = cpu;
	for (int word = last / 32; word >= 0; word--)
		pt_text_printf(&mask, "%x%s", (uint32_t)(cpus->bits[word / 2] >> word % 2 * 32),
			       word ? "," : "");
	return mask.failed ? pt_no_memory(err) :
			     write_all(tracer, "tracing_cpumask", NULL, mask.data, err);
}

/* 1 if there were any that are not in the set yet, otherwise 0. */
static int follow_new_tasks(struct pmutrace_tracer *tracer, const struct pmutrace_target *target,
			    struct pt_map *known, struct pmutrace_error **err)
{
	PT_AUTOFREE pt_places places = { 0 };
	PT_AUTO_TEXT struct pt_text list = { 0 };

	PT_TRY(pt_target_threads(target, PT_NEVER, &places, err));
	if (!places.count && !known->count)
		return pt_fail_full(err, PMUTRACE_E_NOT_FOUND, ESRCH, -1, "the target has exited");
	pt_vec_for_each (place, &places) {
		if (pt_map_get(known, place->pid) != PT_NONE)
			continue;
		pt_text_printf(&list, "%d ", place->pid);
		if (list.failed || !pt_map_set(known, place->pid, 0) ||
		    (target->inherit && !pt_map_set(&tracer->ancestors, place->pid, 0)) ||
		    !pt_vec_push(&tracer->reader.followed, place->pid))
			return pt_no_memory(err);
	}
	if (!list.size)
		return 0;
	return write_all(tracer, "set_event_pid", "set_ftrace_pid", list.data, err) ?: 1;
}

static int follow_tasks(struct pmutrace_tracer *tracer, const struct pmutrace_target *target,
			struct pmutrace_error **err)
{
	PT_AUTO_MAP struct pt_map known = { 0 };
	int more = 1;

	PT_TRY(write_all(tracer, "options/event-fork", "options/function-fork",
			 target->inherit ? "1" : "0", err));
	for (int i = 0; more > 0 && i < (target->inherit && target->pids.count ? LISTINGS : 1); i++)
		more = follow_new_tasks(tracer, target, &known, err);
	return PT_MIN(more, 0);
}

PT_EXPORT int pmutrace_tracer_follow(struct pmutrace_tracer *tracer,
				     const struct pmutrace_target *target,
				     struct pmutrace_error **err)
{
	PT_TRY(pt_tracer_check(tracer, err));
	PT_REQUIRE(err, target);
	if (tracer->started || tracer->follows)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "a tracer is given one target, before it is started");
	if (target->kind == PT_TARGET_CGROUP || target->kind == PT_TARGET_USER)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "ftrace can follow tasks and CPUs, but not a cgroup or a user");
	if (pt_target_has_tasks(target) && !pt_in_first_pid_namespace()) {
		pt_error_set(err, PMUTRACE_E_UNSUPPORTED, 0, -1,
			     "ftrace knows tasks by their ids outside this pid namespace");
		pt_error_hint(err, "trace from the host's pid namespace, or the whole machine");
		return PMUTRACE_E_UNSUPPORTED;
	}
	if (target->cpus)
		PT_TRY(follow_cpus(tracer, target->cpus, err));
	if (pt_target_has_tasks(target))
		PT_TRY(follow_tasks(tracer, target, err));
	tracer->reader.scope = target->omits_cpus	   ? PT_SCOPE_CPUS :
			       pt_target_has_tasks(target) ? PT_SCOPE_TASKS :
							     PT_SCOPE_MACHINE;
	tracer->follows = true;
	tracer->follows_tasks = pt_target_has_tasks(target);
	tracer->reader.history.stored = tracer->follows_tasks ? &tracer->recorded : NULL;
	return 0;
}
