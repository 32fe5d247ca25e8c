// SPDX-License-Identifier: MIT
#include "sys/diagnose.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/file.h"
#include "sys/cpuset.h"
#include "sys/procfs.h"

/* Beside the events, an open needs this many descriptors for a moment, to read /proc and sysfs. */
#define SPARE_DESCRIPTORS 2

/* One diagnosis. The finders below fill in the answer and return true if they know it. */
struct inquiry {
	const struct pmutrace_context *ctx;
	const struct pt_refusal *r;
	const struct pt_attr *attr;
	int errnum;
	int code;
	enum pmutrace_reason reason;
	char cause[320];
	char hint[320];
};

PT_PRINTF(4, 5)
static bool because(struct inquiry *q, int code, enum pmutrace_reason reason, const char *fmt, ...)
{
	va_list args;

	q->code = code;
	q->reason = reason;
	va_start(args, fmt);
	vsnprintf(q->cause, sizeof(q->cause), fmt, args);
	va_end(args);
	return true;
}

PT_PRINTF(2, 3) static bool remedy(struct inquiry *q, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(q->hint, sizeof(q->hint), fmt, args);
	va_end(args);
	return true;
}

/* 0 if that would open, otherwise the errno. */
static int probe(const struct inquiry *q, struct pt_attr attr, const struct pt_place *place,
		 int group)
{
	attr.disabled = 1;
	attr.enable_on_exec = 0;

	int fd = pt_perf_open(q->ctx, &attr, place, group);

	if (fd < 0)
		return -fd;
	pt_kernel(q->ctx)->close(fd);
	return 0;
}

static bool is_core_type(uint32_t type)
{
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
}

/* x86 calls a lone core PMU "cpu"; every other has a "cpus" file. */
static unsigned int count_core_pmus(const struct pmutrace_context *ctx)
{
	char path[PATH_MAX];
	unsigned int count = 0;

	snprintf(path, sizeof(path), "%s/bus/event_source/devices", ctx->sysfs_root);

	DIR *dir = opendir(path);

	if (!dir)
		return 1;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		snprintf(path, sizeof(path), "%s/cpus", entry->d_name);
		count += !strcmp(entry->d_name, "cpu") || !strcmp(entry->d_name, "cpum_cf") ||
			 !faccessat(dirfd(dir), path, F_OK, 0);
	}
	closedir(dir);
	return count;
}

static bool no_core_pmu(struct inquiry *q)
{
	return is_core_type(q->attr->type) && !count_core_pmus(q->ctx) &&
	       because(q, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NO_PMU,
		       "this machine has no hardware PMU, probably because it is a virtual machine") &&
	       remedy(q, "software events such as task-clock still work; for hardware events, "
			 "have the hypervisor expose the PMU");
}

static bool no_such_event(struct inquiry *q)
{
	if (no_core_pmu(q))
		return true;
	if (q->r->place.flags & PERF_FLAG_PID_CGROUP &&
	    !probe(q, *q->attr, &(struct pt_place){ .pid = -1, .cpu = q->r->place.cpu }, -1))
		return because(q, PMUTRACE_E_NOT_FOUND, PMUTRACE_REASON_GONE,
			       "the cgroup was removed, or lacks the perf_event controller");
	if (!is_core_type(q->attr->type))
		return because(
			q, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NO_EVENT,
			"the kernel has no PMU of type %u, or that PMU has no event %#" PRIx64,
			q->attr->type, q->attr->config);
	if (q->r->place.cpu >= 0 && count_core_pmus(q->ctx) > 1)
		return because(q, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NO_EVENT,
			       "the core type of CPU %d does not have this event",
			       q->r->place.cpu) &&
		       remedy(q, "use the CPUs in the 'cpus' file of the event's PMU");
	return because(q, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NO_EVENT,
		       "this CPU's PMU does not have this event") &&
	       remedy(q, "pmutrace-list shows the events of this machine");
}

/* With no attr to read, a call that reaches the kernel's own code fails with EFAULT. */
static bool filtered(struct inquiry *q)
{
	int answer = -pt_kernel(q->ctx)->open(NULL, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (answer != q->errnum)
		return false;
	return because(q, PMUTRACE_E_PERMISSION, PMUTRACE_REASON_SANDBOX,
		       "not permitted: a seccomp filter or a security module blocks perf_event_open") &&
	       remedy(q, "allow that system call; in a container, add CAP_PERFMON");
}

static bool paranoid(struct inquiry *q, int level, int needed, const char *what, const char * or)
{
	enum pmutrace_reason reason =
		needed ? PMUTRACE_REASON_KERNEL_FORBIDDEN : PMUTRACE_REASON_CPUS_FORBIDDEN;

	return level > needed &&
	       because(q, PMUTRACE_E_PERMISSION, reason,
		       "not permitted: kernel.perf_event_paranoid is %d, which forbids %s without "
		       "CAP_PERFMON",
		       level, what) &&
	       remedy(q, "%sget CAP_PERFMON, or run: sysctl kernel.perf_event_paranoid=%d", or,
		      needed);
}

static bool not_permitted(struct inquiry *q)
{
	const struct pt_place *place = &q->r->place;
	int level = pt_sysctl(q->ctx, "perf_event_paranoid", 2);
	struct pt_attr user_only = *q->attr;

	/* The kernel checks permission first, which hides that the event does not exist. */
	user_only.exclude_kernel = user_only.exclude_hv = 1;

	int on_self = probe(q, user_only, &(struct pt_place){ .cpu = -1 }, -1);

	if (no_core_pmu(q))
		return true;
	if (on_self == ENOENT && !q->r->uncore)
		return no_such_event(q);
	if (level > 2 && on_self == EACCES && !pt_capable(q->ctx, PT_CAP_SYS_ADMIN))
		return because(q, PMUTRACE_E_PERMISSION, PMUTRACE_REASON_ALL_FORBIDDEN,
			       "not permitted: kernel.perf_event_paranoid is %d, which forbids every "
			       "event without CAP_SYS_ADMIN; CAP_PERFMON is not enough",
			       level) &&
		       remedy(q, "run as root, or run: sysctl kernel.perf_event_paranoid=%d",
			      !pt_place_is_task(place) ? 0 :
			      q->attr->exclude_kernel  ? 2 :
							 1);
	if (filtered(q))
		return true;
	if (q->errnum == EPERM && (q->attr->sample_type & PERF_SAMPLE_REGS_INTR))
		return because(q, PMUTRACE_E_PERMISSION, PMUTRACE_REASON_SANDBOX,
			       "not permitted: kernel lockdown forbids sampling the kernel's registers") &&
		       remedy(q, "sample user registers only");
	if (!pt_capable(q->ctx, PT_CAP_PERFMON)) {
		if (!pt_place_is_task(place) && paranoid(q, level, 0, "measuring whole CPUs", ""))
			return true;
		if (pt_place_is_task(place) && !on_self && probe(q, user_only, place, -1) == EACCES)
			return because(q, PMUTRACE_E_PERMISSION, PMUTRACE_REASON_OTHER_USER,
				       "not permitted: task %d is another user's, or cannot be traced",
				       place->pid) &&
			       remedy(q, "run as its owner, or get CAP_PERFMON or CAP_SYS_PTRACE");
		if (!q->attr->exclude_kernel &&
		    paranoid(q, level, 1, "measuring the kernel",
			     q->r->kernel_only ?
				     "" :
				     "add :u to the event to measure user space only, "))
			return true;
		if ((q->attr->sample_type & PERF_SAMPLE_PHYS_ADDR) &&
		    paranoid(q, level, 1, "sampling physical addresses", ""))
			return true;
		if (q->attr->type == PERF_TYPE_TRACEPOINT &&
		    paranoid(q, level, -1, "reading tracepoints' data", ""))
			return true;
	}
	return because(q, PMUTRACE_E_PERMISSION, PMUTRACE_REASON_SANDBOX,
		       "not permitted by its PMU or by a security module "
		       "(kernel.perf_event_paranoid is %d)",
		       level) &&
	       remedy(q,
		      "probes and kernel breakpoints need CAP_SYS_ADMIN; also see the audit log");
}

/* What an attr can ask for that a PMU or an old kernel may lack. */
static const struct feature {
	const char *what;
	const char *remedy;
	struct pt_attr bits;
} features[] = {
	{ "precise sampling", "use fewer p modifiers, or P", { .precise_ip = 3 } },
	{ "excluding idle time", "drop the modifier I", { .exclude_idle = 1 } },
	{ "telling guest from host",
	  "drop the modifiers G and H",
	  { .exclude_host = 1, .exclude_guest = 1 } },
	{ "telling user space from the kernel",
	  "drop the modifiers u, k and h",
	  { .exclude_user = 1, .exclude_kernel = 1, .exclude_hv = 1 } },
	{ "branch stacks",
	  "use a hardware event on a CPU that records branches",
	  { .sample_type = PERF_SAMPLE_BRANCH_STACK, .branch_sample_type = UINT64_MAX } },
	{ "reading counts in the samples of inherited events",
	  "drop the modifier S, or measure without children",
	  { .sample_type = PERF_SAMPLE_READ } },
	{ "sampling these registers",
	  "use frame pointers for stacks",
	  { .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR,
	    .sample_regs_user = UINT64_MAX,
	    .sample_regs_intr = UINT64_MAX } },
	{ "this size of stack copy",
	  "use a multiple of 8 below 65528",
	  { .sample_type = PERF_SAMPLE_STACK_USER, .sample_stack_user = UINT32_MAX } },
	{ "this clock", "use CLOCK_MONOTONIC", { .use_clockid = 1, .clockid = -1 } },
	{ "cgroups in samples",
	  "it needs Linux 5.7",
	  { .sample_type = PT_SAMPLE_CGROUP, .cgroup = 1 } },
	{ "page sizes in samples",
	  "it needs Linux 5.11",
	  { .sample_type = PT_SAMPLE_DATA_PAGE_SIZE | PT_SAMPLE_CODE_PAGE_SIZE } },
	{ "split weights", "it needs Linux 5.12", { .sample_type = PT_SAMPLE_WEIGHT_STRUCT } },
	{ "build ids in mappings", "it needs Linux 5.12", { .build_id = 1 } },
	{ "inherit_thread", "it needs Linux 5.13", { .inherit_thread = 1 } },
	{ "counting lost samples", "it needs Linux 6.0", { .read_format = PT_FORMAT_LOST } },
	{ "aux_sample_size", "it needs Linux 5.5", { .aux_sample_size = UINT32_MAX } },
	{ "sig_data", "it needs Linux 5.13", { .sig_data = UINT64_MAX, .sigtrap = 1 } },
	{ "config3", "it needs Linux 6.3", { .config3 = UINT64_MAX } },
	{ "config4", "it needs Linux 6.19", { .config4 = UINT64_MAX } },
	{ "sampling",
	  "count this event, and sample another, such as cpu-clock",
	  { .sample_period = UINT64_MAX,
	    .freq = 1,
	    .precise_ip = 3,
	    .sample_type = UINT64_MAX,
	    .branch_sample_type = UINT64_MAX } },
};

/* Clear the feature's bits, and say whether any was set. */
static bool strip(struct pt_attr *attr, const struct feature *feature)
{
	const uint8_t *mask = (const uint8_t *)&feature->bits;
	uint8_t *bytes = (uint8_t *)attr, had = 0;

	for (size_t i = 0; i < sizeof(*attr); i++) {
		had |= bytes[i] & mask[i];
		bytes[i] &= ~mask[i];
	}
	return had;
}

/* Take features away one after another: the last to go before it opens is at fault. */
static bool lacks_feature(struct inquiry *q)
{
	struct pt_attr attr = *q->attr;

	for (const struct feature *f = features; f < features + PT_COUNT(features); f++)
		if (strip(&attr, f) && !probe(q, attr, &q->r->place, -1))
			return because(q, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NO_FEATURE,
				       "its PMU or this kernel does not support %s", f->what) &&
			       remedy(q, "%s", f->remedy);
	return false;
}

static bool bad_place(struct inquiry *q)
{
	const struct pt_place *place = &q->r->place;
	struct pt_cpuset cpus;

	if (place->pid < 0 && place->cpu < 0)
		return because(q, PMUTRACE_E_INVALID, PMUTRACE_REASON_NONE,
			       "it needs a task or a CPU");
	if (place->cpu >= 0 && !pt_cpuset_read(q->ctx, "online", &cpus, NULL) &&
	    !pt_cpuset_has(&cpus, place->cpu))
		return because(q, PMUTRACE_E_NOT_FOUND, PMUTRACE_REASON_GONE,
			       "CPU %d is offline or does not exist", place->cpu);
	if (pt_place_is_task(place) && place->pid &&
	    (q->errnum == ESRCH || pt_task_gone(place->pid, false)))
		return because(q, PMUTRACE_E_NOT_FOUND, PMUTRACE_REASON_GONE, "task %d has exited",
			       place->pid);
	return q->r->uncore && place->pid >= 0 &&
	       because(q, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NEEDS_CPUS,
		       "an uncore event counts for a whole socket, not for a task or a cgroup") &&
	       remedy(q, "make the target the machine, or a list of CPUs");
}

static bool lost_leader(struct inquiry *q)
{
	return q->r->group >= 0 && pt_place_is_task(&q->r->place) &&
	       !probe(q, *q->attr, &q->r->place, -1) &&
	       because(q, PMUTRACE_E_BUSY, PMUTRACE_REASON_NONE,
		       "the task forked or exited while its group was opened") &&
	       remedy(q, "try again, or open the events without a group");
}

static bool over_sysctl(struct inquiry *q, enum pmutrace_reason reason, const char *what,
			uint64_t value, const char *name)
{
	int64_t limit = pt_sysctl(q->ctx, name, INT64_MAX);

	return value > (uint64_t)limit &&
	       because(q, PMUTRACE_E_INVALID, PMUTRACE_REASON_NONE,
		       "%s of %" PRIu64 " is over kernel.%s, which is %" PRId64, what, value, name,
		       limit) &&
	       remedy(q, "ask for less, or raise that sysctl");
}

static bool bad_in_group(struct inquiry *q)
{
	const struct pt_attr *leader = q->r->leader, *attr = q->attr;

	if (q->r->group < 0)
		return false;
	if (attr->pinned || attr->exclusive)
		return because(q, PMUTRACE_E_INVALID, PMUTRACE_REASON_NONE,
			       "only a group's leader can be pinned or exclusive") &&
		       remedy(q, "put the modifier D or e on the group");
	if (probe(q, *attr, &q->r->place, -1))
		return false;
	if (leader && leader->inherit != attr->inherit)
		return because(q, PMUTRACE_E_INVALID, PMUTRACE_REASON_NONE,
			       "it differs from its leader in inherit");
	if (q->errnum == E2BIG)
		because(q, PMUTRACE_E_LIMIT, PMUTRACE_REASON_NO_COUNTER,
			"its group of %u events is too large to read", q->r->members + 1);
	else if (leader && leader->type != attr->type && leader->type != PERF_TYPE_SOFTWARE &&
		 !(is_core_type(leader->type) && is_core_type(attr->type)) &&
		 (q->r->uncore || q->r->members == 1))
		because(q, PMUTRACE_E_LIMIT, PMUTRACE_REASON_NO_COUNTER,
			"it cannot share a group with events of another PMU");
	else
		because(q, PMUTRACE_E_LIMIT, PMUTRACE_REASON_NO_COUNTER,
			"its group does not fit the hardware: there is no counter left for member %u",
			q->r->members + 1);
	return remedy(q, "make the group smaller, or let it be split with {...}:W");
}

static bool invalid(struct inquiry *q)
{
	const struct pt_attr *attr = q->attr;

	if (bad_place(q) ||
	    (attr->freq && over_sysctl(q, PMUTRACE_REASON_SAMPLE_RATE, "a frequency",
				       attr->sample_freq, "perf_event_max_sample_rate")) ||
	    bad_in_group(q) || lacks_feature(q) || no_core_pmu(q))
		return true;
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return because(q, PMUTRACE_E_NOT_FOUND, PMUTRACE_REASON_NO_EVENT,
			       "no tracepoint has the id %" PRIu64, attr->config);
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return because(q, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NO_FEATURE,
			       "the hardware cannot watch that address, length and kind of access") &&
		       remedy(q, "align the address to the length; x86 cannot watch reads alone");
	if (q->errnum == E2BIG)
		return because(q, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NO_FEATURE,
			       "it uses a field too new for this kernel");
	if (pt_place_is_task(&q->r->place) &&
	    !probe(q, *attr, &(struct pt_place){ .pid = -1, .cpu = PT_MAX(q->r->place.cpu, 0) },
		   -1))
		return because(q, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NEEDS_CPUS,
			       "its PMU counts only for whole CPUs") &&
		       remedy(q, "make the target the machine, or a list of CPUs");
	return because(q, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NO_EVENT,
		       "its PMU does not accept config %#" PRIx64 " with these settings",
		       attr->config) &&
	       remedy(q, "check the terms against the PMU's format in sysfs; some events work only "
			 "in a group, or only for sampling");
}

static bool out_of_descriptors(struct inquiry *q)
{
	struct rlimit limit = { 0 };
	size_t needed = q->r->fds_needed;

	getrlimit(RLIMIT_NOFILE, &limit);

	/* Every number below the limit is taken, and those that this call did not take stay so. */
	uintmax_t most = limit.rlim_cur, others = most - PT_MIN(most, q->r->fds_opened);

	if (!needed)
		return because(q, PMUTRACE_E_LIMIT, PMUTRACE_REASON_DESCRIPTORS,
			       "the limit of %ju open files is reached", most) &&
		       remedy(q, "raise it with ulimit -n");
	return because(q, PMUTRACE_E_LIMIT, PMUTRACE_REASON_DESCRIPTORS,
		       "the events need %zu descriptors, and the limit is %ju, with %ju in use",
		       needed, most, others) &&
	       remedy(q, "run ulimit -n %ju, or measure fewer events, threads or CPUs",
		      needed + others + SPARE_DESCRIPTORS);
}

static bool explain(struct inquiry *q)
{
	switch (q->errnum) {
	case EACCES:
	case EPERM:
		return not_permitted(q);
	case ENOENT:
	case ENXIO:
		return no_such_event(q);
	case ENODEV:
	case ESRCH:
		return bad_place(q) || lost_leader(q) || no_such_event(q);
	case EINVAL:
	case E2BIG:
	case EOPNOTSUPP:
		return invalid(q);
	case EMFILE:
		return out_of_descriptors(q);
	case ENOSPC:
		if (q->attr->type != PERF_TYPE_BREAKPOINT)
			return bad_in_group(q);
		return because(q, PMUTRACE_E_LIMIT, PMUTRACE_REASON_NO_COUNTER,
			       "every hardware breakpoint is in use") &&
		       remedy(q, "watch fewer addresses: x86 has four, which debuggers share");
	case EOVERFLOW:
		return over_sysctl(q, PMUTRACE_REASON_NONE, "a stack depth",
				   q->attr->sample_max_stack, "perf_event_max_stack");
	case ENODATA:
		return because(q, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NEEDS_LEADER,
			       "this CPU tells where a load's data came from only if mem-loads-aux leads the group") &&
		       remedy(q,
			      "put it in braces behind that event, as in {mem-loads-aux,mem-loads}:P");
	case EBUSY:
		return because(q, PMUTRACE_E_BUSY, PMUTRACE_REASON_NO_COUNTER,
			       "another user has its PMU exclusively") &&
		       remedy(q, "stop the other profiler or tracer");
	case ENOSYS:
		return because(q, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_SANDBOX,
			       "the kernel has no perf events, or a sandbox hides them") &&
		       remedy(q, "use a kernel with CONFIG_PERF_EVENTS, and allow perf_event_open");
	default:
		return false;
	}
}

int pt_diagnose_open(const struct pmutrace_context *ctx, const struct pt_refusal *refusal,
		     struct pmutrace_error **err)
{
	struct inquiry q = {
		.ctx = ctx, .r = refusal, .attr = refusal->attr, .errnum = refusal->errnum
	};

	if (!explain(&q))
		return pt_fail_errno(err, q.errnum, "cannot open %s", refusal->name);
	pt_error_set(err, q.code, q.errnum, -1, "cannot open %s: %s", refusal->name, q.cause);
	pt_error_reason(err, q.reason);
	if (*q.hint)
		pt_error_hint(err, "%s", q.hint);
	return q.code;
}

/* A task's events end well before it becomes a zombie. */
static bool is_leaving(int32_t tid)
{
	struct pt_task_stat stat;

	return pt_task_stat(tid, false, &stat) ? stat.exiting : pt_task_gone(tid, false);
}

bool pt_place_gone(const struct pmutrace_context *ctx, const struct pt_place *place, int errnum)
{
	struct pt_cpuset online;

	/* A member whose leader's task has exited is refused in several ways. */
	if (pt_place_is_task(place))
		return errnum == ESRCH ||
		       ((errnum == ENODEV || errnum == EINVAL || errnum == EACCES) &&
			is_leaving(place->pid));
	return errnum == ENODEV && !pt_cpuset_read(ctx, "online", &online, NULL) &&
	       !pt_cpuset_has(&online, place->cpu);
}
