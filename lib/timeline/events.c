// SPDX-License-Identifier: MIT
/* The events that mean something to a timeline, and the fields that their handlers read. */
#include "base/ascii.h"
#include "timeline/state.h"

static int fault(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	struct pt_timeline *timeline = step->timeline;

	/* A tracepoint and a software event may both count them. */
	timeline->fault_event = timeline->fault_event ?: step->event;
	timeline->facts.faults = true;
	pt_step_tell(step, (struct pt_moment){ .kind = timeline->fault_event == step->event ?
							       PT_MOMENT_FAULT :
							       PT_MOMENT_EVENT });
	return 0;
}

static int sample(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	/* A thread that never leaves its CPU has no other record. */
	if (!step->life->seen)
		pt_stretch_runs(step);
	pt_step_tell(step, (struct pt_moment){ .kind = PT_MOMENT_SAMPLE });
	return 0;
}

/* The scheduler also charges the tasks of other CPUs, which proves nothing. */
static int runtime(struct pt_timeline_step *step, struct pmutrace_error **err)
{
	if ((int32_t)pt_step_integer(step, 0) == step->life->task.tid) {
		step->life->followed |= step->source->has_switches;
		pt_stretch_runs(step);
	}
	return pt_timeline_plain(step, err);
}

#define STATES PT_CARRIES_STATES
#define PAIRS PT_CARRIES_PAIRS
#define REQUEST(name, handle)                                                    \
	{                                                                        \
		"block", name, handle, { "dev", "sector", "nr_sector", "rwbs" }, \
			PT_CARRIES_REQUESTS                                      \
	}

static const struct role {
	const char *system, *name; /* the name is a pattern */
	pt_timeline_handler *handle;
	/* With "?" in front, a field may be missing. */
	const char *fields[PT_EVENT_FIELDS];
	uint8_t carries;
	int variant;
} roles[] = {
	// clang-format off
	{ "sched", "sched_switch", pt_timeline_switch,
	  { "prev_pid", "prev_comm", "prev_state", "next_pid", "next_comm" }, STATES },
	{ "sched", "sched_waking", pt_timeline_wake, { "pid", "comm", "?success", "?target_cpu" },
	  STATES, PT_WAKE_BEGINS },
	{ "sched", "sched_wakeup", pt_timeline_wake, { "pid", "comm", "?success", "?target_cpu" },
	  STATES, PT_WAKE_ENDS },
	{ "sched", "sched_migrate_task", pt_timeline_migrate, { "pid", "orig_cpu", "dest_cpu" } },
	{ "sched", "sched_wakeup_new", pt_timeline_birth, { "pid", "comm" }, STATES,
	  PT_BIRTH_WAKEUP },
	{ "sched", "sched_process_fork", pt_timeline_birth, { "child_pid", "child_comm" }, 0,
	  PT_BIRTH_FORK },
	{ "task", "task_newtask", pt_timeline_birth, { "pid", "comm", "clone_flags" }, 0,
	  PT_BIRTH_TASK },
	{ "sched", "sched_stat_runtime", runtime, { "pid" } },
	{ "sched", "sched_process_exec", pt_timeline_exec, { "filename", "?old_pid" } },
	{ "sched", "sched_process_exit", pt_timeline_exiting, { "pid", "comm" } },

	/* An entry has its key and a detail of its name; an exit, its key and its result. */
	{ "syscalls", "sys_enter_*", pt_timeline_enter, { "?__syscall_nr" }, PAIRS, PT_PAIR_SYSCALL },
	{ "syscalls", "sys_exit_*", pt_timeline_exit, { "?__syscall_nr", "ret" }, PAIRS,
	  PT_PAIR_SYSCALL },
	{ "raw_syscalls", "sys_enter", pt_timeline_enter, { "id", "?", "?args" }, PAIRS,
	  PT_PAIR_SYSCALL },
	{ "raw_syscalls", "sys_exit", pt_timeline_exit, { "id", "ret" }, PAIRS, PT_PAIR_SYSCALL },
	{ "irq", "irq_handler_entry", pt_timeline_enter, { "irq", "name" }, PAIRS, PT_PAIR_IRQ },
	{ "irq", "irq_handler_exit", pt_timeline_exit, { "irq", "ret" }, PAIRS, PT_PAIR_IRQ },
	{ "irq", "softirq_entry", pt_timeline_enter, { "vec" }, PAIRS, PT_PAIR_SOFTIRQ },
	{ "irq", "softirq_exit", pt_timeline_exit, { "vec" }, PAIRS, PT_PAIR_SOFTIRQ },
	{ "irq_vectors", "*_entry", pt_timeline_enter, { "vector" }, PAIRS, PT_PAIR_VECTOR },
	{ "irq_vectors", "*_exit", pt_timeline_exit, { "vector" }, PAIRS, PT_PAIR_VECTOR },
	{ "ipi", "ipi_entry", pt_timeline_enter, { "reason" }, PAIRS, PT_PAIR_VECTOR },
	{ "ipi", "ipi_exit", pt_timeline_exit, { "reason" }, PAIRS, PT_PAIR_VECTOR },

	REQUEST("block_getrq", pt_timeline_queue),
	REQUEST("block_rq_issue", pt_timeline_issue),
	REQUEST("block_rq_requeue", pt_timeline_requeue),
	REQUEST("block_rq_complete", pt_timeline_complete),
	{ "exceptions", "page_fault_*", fault },

	{ "ftrace", "funcgraph_entry", pt_timeline_call, { "func", "depth" }, PAIRS },
	{ "ftrace", "funcgraph_exit", pt_timeline_return,
	  { "func", "depth", "?calltime", "?rettime" }, PAIRS },
	{ "ftrace", "function", pt_timeline_function, { "ip", "parent_ip" } },
	{ "ftrace", "print", pt_timeline_print, { "buf" }, PT_CARRIES_SPANS },
	{ "ftrace", "bputs", pt_timeline_printk, { "str" } },
	{ "ftrace", "bprint", pt_timeline_printk, { "fmt" } },
	{ "ftrace", "kernel_stack", pt_timeline_kernel_stack, { "caller", "?size" } },
	{ "ftrace", "user_stack", pt_timeline_user_stack, { "caller" } },
	// clang-format on
};

static bool find_fields(const struct role *role, struct pt_timeline_event *event)
{
	for (int i = 0; i < PT_EVENT_FIELDS && role->fields[i]; i++) {
		bool optional = *role->fields[i] == '?';

		event->fields[i] = pt_event_format_field(event->format, role->fields[i] + optional);
		if (!event->fields[i] && !optional)
			return false;
	}
	return true;
}

static void classify_tracepoint(struct pt_timeline_event *event)
{
	const struct pt_event_format *format = event->format;

	for (const struct role *role = roles; role < roles + PT_COUNT(roles); role++) {
		if (strcmp(role->system, format->system) != 0 ||
		    !pt_glob(role->name, format->name, false) || !find_fields(role, event))
			continue;
		event->handle = role->handle;
		event->variant = role->variant;
		event->carries = role->carries ?: PT_CARRIES_OTHER;
		event->any_buffer = !strcmp(role->system, "ftrace") && role->carries != PAIRS;
		event->preempted = pt_preempted_bit(format);
		if (!strcmp(role->system, "syscalls"))
			event->syscall = format->name + strlen(role->name) - strlen("*");
		return;
	}
}

static void classify_sampled(struct pt_timeline_event *event, const struct pt_attr *attr,
			     bool has_data)
{
	bool software = attr->type == PERF_TYPE_SOFTWARE;

	event->takes_wait_stack = event->handle == pt_timeline_switch ||
				  (software && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES);
	if (software && attr->config == PERF_COUNT_SW_PAGE_FAULTS) {
		event->handle = fault;
	} else if (pt_attr_is_clock(attr) || (attr->type == PERF_TYPE_HARDWARE &&
					      (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES)) {
		event->handle = sample;
	} else if (event->handle != fault && (attr->freq || attr->sample_period > 1 || !has_data)) {
		/* Only some of its hits are there, so none can be paired with another. */
		event->handle = pt_timeline_plain;
		event->carries = PT_CARRIES_OTHER;
	}
}

int pt_timeline_classify(struct pt_timeline_source *source, const struct pmutrace_record *record,
			 struct pt_timeline_event *event, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = source->reader;

	event->buffer = record->buffer;
	event->handle = pt_timeline_plain;
	event->carries = PT_CARRIES_OTHER;
	PT_TRY(pt_reader_format(reader, record->event, &event->format, err));
	if (event->format)
		classify_tracepoint(event);
	event->sampled = source->is_perf && record->type == PMUTRACE_RECORD_SAMPLE;
	if (event->sampled)
		classify_sampled(event, &reader->events.items[record->event].attr, record->data);
	event->is_stack = event->handle == pt_timeline_kernel_stack ||
			  event->handle == pt_timeline_user_stack;
	return 0;
}
