// SPDX-License-Identifier: MIT
#include "sys/accounts.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "base/ascii.h"
#include "base/file.h"
#include "sys/procfs.h"

struct cpu_time {
	uint64_t user_ns, system_ns;
};

static bool task_time(int32_t id, bool whole, bool children, struct cpu_time *time)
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
static void add_cpu_line(const char *line, const struct pt_cpuset *cpus, struct cpu_time *time)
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

static bool cpus_time(const struct pt_cpuset *cpus, struct cpu_time *time)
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

static bool cgroup_time(int directory, struct cpu_time *time)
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

/* False if the time cannot be had, as after a task's exit. */
static bool account_time(const struct pmutrace_target *target, size_t account,
			 struct cpu_time *time)
{
	const struct pt_command *command = &target->command;

	switch (target->kind) {
	case PT_TARGET_COMMAND:
		*time = (struct cpu_time){ command->user_ns, command->system_ns };
		return command->status >= 0 || task_time(command->pid, true, true, time);
	case PT_TARGET_TASKS:
		if (account < target->pids.count)
			return task_time(target->pids.items[account], true, target->inherit, time);
		return task_time(target->tids.items[account - target->pids.count].tid, false, false,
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
	struct cpu_time time = { 0 };

	if (target->kind == PT_TARGET_CPUS)
		return cpus_time(target->cpus, &time);
	if (target->cpus || target->tree || target->kind == PT_TARGET_USER)
		return false;
	if (target->kind == PT_TARGET_CGROUP)
		return cgroup_time(target->cgroup_fd, &time);
	return !(target->tids.count && target->inherit);
}

static bool add_own_switches(int who, uint64_t *switches)
{
	struct rusage usage;

	if (getrusage(who, &usage))
		return false;
	*switches += usage.ru_nvcsw + usage.ru_nivcsw;
	return true;
}

static bool has_child(void)
{
	siginfo_t info;

	return !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
}

/*
 * /proc has these only for each living thread. The sum for a whole process is given to that process
 * itself, and to its parent when it is reaped.
 */
static bool account_switches(const struct pmutrace_target *target, size_t account,
			     uint64_t *switches)
{
	*switches = target->command.switches;
	if (target->kind == PT_TARGET_COMMAND)
		return pt_target_held(target) ? pt_task_switches(target->command.pid, switches) :
						target->command.status >= 0;
	if (account < target->pids.count)
		return add_own_switches(RUSAGE_SELF, switches) &&
		       (!target->inherit ||
			(!has_child() && add_own_switches(RUSAGE_CHILDREN, switches)));

	int32_t tid = target->tids.items[account - target->pids.count].tid;

	return tid == gettid() ? add_own_switches(RUSAGE_THREAD, switches) :
				 pt_task_switches(tid, switches);
}

bool pt_accounts_have(const struct pmutrace_target *target, enum pt_figure figure)
{
	uint64_t migrations;

	if (target->left_out)
		return false;
	if (figure == PT_FIGURE_CPU_TIME)
		return has_cpu_time(target);
	if (!pt_target_has_tasks(target) || target->cpus || target->tree)
		return false;
	if (target->tids.count)
		return !target->pids.count && !target->inherit &&
		       (figure == PT_FIGURE_SWITCHES ||
			pt_task_migrations(target->tids.items->tid, &migrations));
	if (figure == PT_FIGURE_MIGRATIONS)
		return false;
	if (target->kind == PT_TARGET_COMMAND)
		return target->inherit && pt_target_held(target);
	return target->pids.count == 1 && *target->pids.items == getpid();
}

bool pt_account_read(const struct pmutrace_target *target, size_t account, enum pt_figure figure,
		     uint64_t *values)
{
	struct cpu_time time = { 0 };

	if (figure == PT_FIGURE_SWITCHES)
		return account_switches(target, account, values);
	if (figure == PT_FIGURE_MIGRATIONS)
		return pt_task_migrations(target->tids.items[account].tid, values);
	if (!account_time(target, account, &time))
		return false;
	values[0] = time.user_ns;
	values[1] = time.system_ns;
	return true;
}
