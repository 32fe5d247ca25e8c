// SPDX-License-Identifier: MIT
/* Locked memory for rings, and the privilege to load BPF. */
#include <sys/resource.h>

#include "sys/cpuset.h"
#include "sys/diagnose.h"

struct locked_limits {
	uint64_t per_cpu_kib;
	uint64_t process_kib;
	unsigned int cpus;
	bool none;
};

static struct locked_limits locked_limits(const struct pmutrace_context *ctx)
{
	struct rlimit limit = { 0 };
	struct pt_cpuset online;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return (struct locked_limits){
		.per_cpu_kib = pt_sysctl(ctx, "perf_event_mlock_kb", 516),
		.process_kib = limit.rlim_cur / 1024,
		.cpus = pt_cpuset_read(ctx, "online", &online, NULL) ? 1 : pt_cpuset_count(&online),
		.none = limit.rlim_cur == RLIM_INFINITY || pt_capable(ctx, PT_CAP_IPC_LOCK) ||
			pt_sysctl(ctx, "perf_event_paranoid", 2) < 0,
	};
}

static size_t page_kib(void)
{
	return sysconf(_SC_PAGESIZE) / 1024;
}

size_t pt_ring_pages_allowed(const struct pmutrace_context *ctx, size_t rings)
{
	struct locked_limits limits = locked_limits(ctx);

	if (limits.none)
		return SIZE_MAX;

	uint64_t all =
		limits.per_cpu_kib / page_kib() * limits.cpus + limits.process_kib / page_kib();
	uint64_t each = all / PT_MAX(rings, 1);

	/* Each ring has a page of its own before its data. */
	return each < 2 ? 0 : (size_t)1 << (63 - __builtin_clzll(each - 1));
}

int pt_diagnose_map(const struct pmutrace_context *ctx, const struct pt_attr *attr,
		    const struct pt_place *place, size_t pages, size_t rings, int errnum,
		    struct pmutrace_error **err)
{
	if (errnum == EINVAL && (pages & (pages - 1)))
		return pt_fail_full(err, PMUTRACE_E_INVALID, errnum, -1,
				    "a ring's size must be a power of two pages, not %zu", pages);
	if (errnum == EINVAL && attr->inherit && place->cpu < 0)
		return pt_fail_full(err, PMUTRACE_E_INVALID, errnum, -1,
				    "an event that children inherit needs a ring on each CPU");
	if (errnum != EPERM)
		return pt_fail_errno(err, errnum, "cannot map a ring of %zu KiB",
				     pages * page_kib());

	struct locked_limits limits = locked_limits(ctx);
	size_t fits = pt_ring_pages_allowed(ctx, rings);

	pt_error_set(err, PMUTRACE_E_LIMIT, errnum, -1,
		     "cannot lock %zu rings of %zu KiB: kernel.perf_event_mlock_kb allows a user "
		     "%ju KiB for each of %u CPUs, and RLIMIT_MEMLOCK %ju KiB more",
		     rings, pages * page_kib(), (uintmax_t)limits.per_cpu_kib, limits.cpus,
		     (uintmax_t)limits.process_kib);
	pt_error_reason(err, PMUTRACE_REASON_LOCKED_MEMORY);
	if (fits && fits < pages)
		pt_error_hint(err,
			      "rings of %zu KiB would fit; or raise a limit (ulimit -l), or get "
			      "CAP_IPC_LOCK",
			      fits * page_kib());
	else
		pt_error_hint(err, "this user's other rings count too; use smaller rings, raise a "
				   "limit (ulimit -l), or get CAP_IPC_LOCK");
	return PMUTRACE_E_LIMIT;
}

int pt_need_bpf_privilege(const struct pmutrace_context *ctx, const char *what,
			  struct pmutrace_error **err)
{
	uint64_t held = pt_kernel(ctx)->capabilities();
	bool bpf = held & (1ULL << PT_CAP_BPF | 1ULL << PT_CAP_SYS_ADMIN);
	bool perfmon = held & (1ULL << PT_CAP_PERFMON | 1ULL << PT_CAP_SYS_ADMIN);

	if (bpf && perfmon)
		return 0;
	pt_error_set(err, PMUTRACE_E_PERMISSION, EPERM, -1,
		     "%s needs CAP_BPF and CAP_PERFMON, and this process lacks %s", what,
		     bpf     ? "CAP_PERFMON" :
		     perfmon ? "CAP_BPF" :
			       "both");
	pt_error_reason(err, PMUTRACE_REASON_BPF_FORBIDDEN);
	pt_error_hint(err, "run as root, or grant both; root in a user namespace is not enough");
	return PMUTRACE_E_PERMISSION;
}
