// SPDX-License-Identifier: MIT
/* The trace events that mean more than a marker, and the fields that their handlers read. */
#include "base/ascii.h"
#include "profile/import_trace.h"

/* An id that no record has, for a format that we make. */
#define MADE_ID (1U << 31)
#define MODERN_PREEMPTED 0x100

static const struct role {
	const char *system, *name; /* patterns */
	pt_trace_handler *handle;
	/* With "?" in front, a field may be missing. */
	const char *fields[PT_EVENT_FIELDS];
	enum pt_pair pair;
} roles[] = {
	{ "sched",
	  "sched_switch",
	  pt_trace_switch,
	  { "prev_pid", "prev_comm", "prev_state", "next_pid", "next_comm" } },
	{ "sched", "sched_waking", pt_trace_wakeup, { "pid", "comm" } },
	{ "sched", "sched_wakeup", pt_trace_wakeup, { "pid", "comm" } },
	{ "sched", "sched_wakeup_new", pt_trace_wakeup, { "pid", "comm" } },
	{ "sched", "sched_process_fork", pt_trace_fork, { "child_pid", "child_comm" } },
	{ "task", "task_newtask", pt_trace_fork, { "pid", "comm", "clone_flags" } },
	{ "sched", "sched_process_exec", pt_trace_exec, { "filename" } },
	{ "sched", "sched_process_exit", pt_trace_rename, { "pid", "comm" } },

	/* An entry has its key and a detail of its name; an exit, its key and its result. */
	{ "syscalls", "sys_enter_*", pt_trace_enter, { "?__syscall_nr" }, PT_PAIR_SYSCALL },
	{ "syscalls", "sys_exit_*", pt_trace_exit, { "?__syscall_nr", "ret" }, PT_PAIR_SYSCALL },
	{ "raw_syscalls", "sys_enter", pt_trace_enter, { "id" }, PT_PAIR_RAW_SYSCALL },
	{ "raw_syscalls", "sys_exit", pt_trace_exit, { "id", "ret" }, PT_PAIR_RAW_SYSCALL },
	{ "irq", "irq_handler_entry", pt_trace_enter, { "irq", "name" }, PT_PAIR_IRQ },
	{ "irq", "irq_handler_exit", pt_trace_exit, { "irq", "ret" }, PT_PAIR_IRQ },
	{ "irq", "softirq_entry", pt_trace_enter, { "vec" }, PT_PAIR_SOFTIRQ },
	{ "irq", "softirq_exit", pt_trace_exit, { "vec" }, PT_PAIR_SOFTIRQ },
	{ "irq_vectors", "*_entry", pt_trace_enter, { "vector" }, PT_PAIR_VECTOR },
	{ "irq_vectors", "*_exit", pt_trace_exit, { "vector" }, PT_PAIR_VECTOR },
	{ "ipi", "ipi_entry", pt_trace_enter, { "reason" }, PT_PAIR_VECTOR },
	{ "ipi", "ipi_exit", pt_trace_exit, { "reason" }, PT_PAIR_VECTOR },

	{ "ftrace", "funcgraph_entry", pt_trace_call, { "func", "depth" } },
	{ "ftrace",
	  "funcgraph_exit",
	  pt_trace_return,
	  { "func", "depth", "?calltime", "?rettime" } },
	{ "ftrace", "function", pt_trace_function, { "ip", "parent_ip" } },
	{ "ftrace", "print", pt_trace_print, { "buf" } },
	{ "ftrace", "bputs", pt_trace_printk, { "str" } },
	{ "ftrace", "bprint", pt_trace_printk, { "fmt" } },
	{ "ftrace", "kernel_stack", pt_trace_kernel_stack, { "caller", "?size" } },
	{ "ftrace", "user_stack", pt_trace_user_stack, { "caller" } },
};

static bool find_fields(const struct role *role, struct pt_trace_event *event)
{
	for (int i = 0; i < PT_EVENT_FIELDS && role->fields[i]; i++) {
		bool optional = *role->fields[i] == '?';

		event->fields[i] = pt_event_format_field(event->format, role->fields[i] + optional);
		if (!event->fields[i] && !optional)
			return false;
	}
	return true;
}

/* Before Linux 4.14 the bit moved about, and only the print format tells where it is. */
static uint64_t preempted_bit(const struct pt_event_format *format)
{
	static const char before[] = "REC->prev_state & (";
	const char *at = format->print ? strstr(format->print, before) : NULL;
	uint64_t bit;

	at = at ? pt_scan_u64(at + strlen(before), 10, &bit) : NULL;
	return at && pt_skip_prefix(at, "-1)") ? bit : MODERN_PREEMPTED;
}

/* The span's record is the entry's, with the result in place of the common fields. */
static void add_result(struct pt_trace_timeline *timeline, struct pt_trace_event *event)
{
	static const struct pt_field result = { .info = { .name = "result",
							  .type = PMUTRACE_FIELD_INTEGER,
							  .flags = PMUTRACE_FIELD_SIGNED,
							  .size = 8,
							  .element_size = 8 } };
	const struct pt_event_format *entry = event->format;
	struct pt_event_format *made = pt_arena_alloc(&timeline->arena, sizeof(*made));
	struct pt_field *fields =
		pt_arena_alloc(&timeline->arena, (entry->field_count + 1) * sizeof(*fields));

	if (!made || !fields) {
		timeline->profile->failed = true;
		return;
	}
	*made = (struct pt_event_format){
		.id = entry->id | MADE_ID, .system = "span", .name = entry->name, .fields = fields
	};
	for (uint32_t i = 0; i < entry->field_count; i++)
		fields[made->field_count++] = entry->fields[i];
	fields[made->field_count++] = result;
	event->with_result = made;
}

void pt_trace_classify(struct pt_trace_timeline *timeline, struct pt_trace_event *event)
{
	const struct pt_event_format *format = event->format;

	for (const struct role *role = roles; role < roles + PT_COUNT(roles); role++) {
		if (strcmp(role->system, format->system) != 0 ||
		    !pt_glob(role->name, format->name, false) || !find_fields(role, event))
			continue;
		event->handle = role->handle;
		event->pair = role->pair;
		event->any_buffer =
			!strcmp(role->system, "ftrace") && !pt_skip_prefix(role->name, "funcgraph");
		if (role->handle == pt_trace_switch)
			event->preempted = preempted_bit(format);
		if (role->handle == pt_trace_enter)
			add_result(timeline, event);
		return;
	}
}
