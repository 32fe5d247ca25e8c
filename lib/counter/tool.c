// SPDX-License-Identifier: MIT
#include "counter/tool.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/ascii.h"
#include "base/file.h"
#include "counter/counters.h"
#include "sys/procfs.h"

static bool task_time(int32_t id, bool whole, bool children, struct pt_cpu_time *time)
{
	struct pt_task_stat stat;
	struct rusage usage;

	/* Our own time is known more finely than to a clock tick. */
	if (!children && id == (whole ? getpid() : gettid()) &&
	    !getrusage(whole ? RUSAGE_SELF : RUSAGE_THREAD, &usage)) {
		time->user_ns =
			usage.ru_utime.tv_sec * 1000000000ULL + usage.ru_utime.tv_usec * 1000;
		time->system_ns =
			usage.ru_stime.tv_sec * 1000000000ULL + usage.ru_stime.tv_usec * 1000;
		return true;
	}
	if (!pt_task_stat(id, whole, &stat))
		return false;
	time->user_ns = stat.user_ns + (children ? stat.child_user_ns : 0);
	time->system_ns = stat.system_ns + (children ? stat.child_system_ns : 0);
	return true;
}

/* A line of /proc/stat: "cpuN user nice system idle iowait irq softirq ...", in ticks. */
static void add_cpu_line(const char *line, const struct pt_cpuset *cpus, struct pt_cpu_time *time)
{
	uint64_t cpu, ticks[7] = { 0 };
	const char *at = pt_scan_u64(line + strlen("cpu"), 10, &cpu);

	if (!at || (cpus && !pt_cpuset_has(cpus, cpu)))
		return;
	for (size_t i = 0; at && *at == ' ' && i < PT_COUNT(ticks); i++)
		at = pt_scan_u64(at + 1, 10, &ticks[i]);
	time->user_ns += pt_ticks_to_ns(ticks[0] + ticks[1]);
	time->system_ns += pt_ticks_to_ns(ticks[2] + ticks[5] + ticks[6]);
}

static bool cpus_time(const struct pt_cpuset *cpus, struct pt_cpu_time *time)
{
	PT_AUTOCLOSE int fd = PT_RETRY(open("/proc/stat", O_RDONLY | O_CLOEXEC));
	char text[4096];

	for (uint64_t offset = 0; fd >= 0;) {
		ssize_t size = pt_pread(fd, text, sizeof(text) - 1, offset);
		const char *line = text, *end;

		if (size <= 0)
			return false;
		text[size] = '\0';
		for (; (end = strchr(line, '\n')) && pt_skip_prefix(line, "cpu"); line = end + 1)
			add_cpu_line(line, cpus, time);
		if (end || line == text)
			return true;
		offset += line - text;
	}
	return false;
}

static bool cgroup_time(int directory, struct pt_cpu_time *time)
{
	char text[1024];

	if (pt_file_value(directory, "cpu.stat", text, sizeof(text)) < 0)
		return false;

	const char *user = strstr(text, "user_usec "), *system = strstr(text, "system_usec ");

	if (!user || !system || !pt_scan_u64(strchr(user, ' ') + 1, 10, &time->user_ns) ||
	    !pt_scan_u64(strchr(system, ' ') + 1, 10, &time->system_ns))
		return false;
	time->user_ns *= 1000;
	time->system_ns *= 1000;
	return true;
}

static size_t part_count(const struct pmutrace_target *target)
{
	return PT_MAX(target->pids.count + target->tids.count, 1);
}

/* False if the time cannot be had, as after a task's exit. */
static bool part_time(const struct pmutrace_target *target, size_t part, struct pt_cpu_time *time)
{
	const struct pt_command *command = &target->command;

	switch (target->kind) {
	case PT_TARGET_COMMAND:
		*time = (struct pt_cpu_time){ command->user_ns, command->system_ns };
		return command->status >= 0 || task_time(command->pid, true, true, time);
	case PT_TARGET_TASKS:
		if (part < target->pids.count)
			return task_time(target->pids.items[part], true, target->inherit, time);
		return task_time(target->tids.items[part - target->pids.count].tid, false, false,
				 time);
	case PT_TARGET_CPUS:
		return cpus_time(target->cpus, time);
	case PT_TARGET_CGROUP:
		return cgroup_time(target->cgroup_fd, time);
	default:
		return false;
	}
}

static bool has_cpu_time(const struct pmutrace_target *target)
{
	struct pt_cpu_time time = { 0 };

	if (target->kind == PT_TARGET_CPUS)
		return cpus_time(target->cpus, &time);
	if (target->cpus || target->kind == PT_TARGET_USER)
		return false;
	if (target->kind == PT_TARGET_CGROUP)
		return cgroup_time(target->cgroup_fd, &time);
	return !(target->tids.count && target->inherit);
}

int pt_tools_open(struct pmutrace_counters *counters, struct pmutrace_error **err)
{
	struct pt_tools *tools = &counters->tools;

	pt_vec_for_each (attr, &counters->events->attrs) {
		PT_AUTO_ERROR struct pmutrace_error *why = NULL;

		tools->any |= attr->tool != PT_TOOL_NONE;
		if (attr->tool <= PT_TOOL_DURATION)
			continue;
		if (has_cpu_time(counters->target)) {
			tools->cpu_time = true;
			continue;
		}
		pt_error_set(&why, PMUTRACE_E_UNSUPPORTED, 0, -1,
			     "cannot measure %s: the kernel keeps no such time for this target",
			     counters->events->events.items[attr->event].name);
		pt_error_hint(&why, "count task-clock, which is user and system time together");
		PT_TRY(pt_counters_refuse(counters, attr->event, &why, err));
	}
	tools->from_exec = pt_target_held(counters->target);
	if (!tools->cpu_time)
		return 0;
	tools->last = calloc(part_count(counters->target), sizeof(*tools->last));
	return tools->last ? 0 : pt_no_memory(err);
}

/* How far a total has risen. Coarse and fine sources may disagree, so it never falls. */
static uint64_t rise(uint64_t *last, uint64_t now)
{
	uint64_t before = *last;

	*last = PT_MAX(before, now);
	return *last - before;
}

void pt_tools_update(struct pmutrace_counters *counters)
{
	struct pt_tools *tools = &counters->tools;
	const struct pmutrace_target *target = counters->target;
	uint64_t passed[PT_COUNT(tools->times)] = { 0 };
	bool missing = false;

	if (!tools->any || pt_target_held(target))
		return;
	if (tools->from_exec)
		tools->since_ns = target->command.released_ns;
	tools->from_exec = false;
	passed[PT_TOOL_DURATION] =
		rise(&tools->since_ns, target->command.reaped_ns ?: pt_monotonic_ns());
	for (size_t i = 0; tools->cpu_time && i < part_count(target); i++) {
		struct pt_cpu_time time = { 0 };

		missing |= !part_time(target, i, &time);
		passed[PT_TOOL_USER_TIME] += rise(&tools->last[i].user_ns, time.user_ns);
		passed[PT_TOOL_SYSTEM_TIME] += rise(&tools->last[i].system_ns, time.system_ns);
	}
	for (size_t tool = PT_TOOL_DURATION; counters->running && tool < PT_COUNT(passed); tool++) {
		struct pt_reading *now = &tools->times[tool].now;

		now->raw += passed[tool];
		now->running_ns = now->enabled_ns += passed[PT_TOOL_DURATION];
		now->gaps += missing && tool != PT_TOOL_DURATION;
	}
}
