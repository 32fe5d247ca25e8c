// SPDX-License-Identifier: MIT
#include "attach/fallback.h"

#include "event/resolve.h"

struct trial {
	const struct pt_attach *attach;
	const struct pt_attach_event *event;
	const struct pt_place *place;
	int group;
};

/* Each concession changes the attr and returns true if that could cure the errno. */

/* Linux 6.0 added it. */
static bool without_loss_count(const struct trial *trial, struct pt_attr *attr, int errnum)
{
	bool had = attr->read_format & PT_FORMAT_LOST;

	attr->read_format &= ~(uint64_t)PT_FORMAT_LOST;
	return had && errnum == EINVAL;
}

/* Linux 5.12 added them. */
static bool without_build_ids(const struct trial *trial, struct pt_attr *attr, int errnum)
{
	bool had = attr->build_id;

	attr->build_id = 0;
	return had && errnum == EINVAL;
}

static bool in_user_space(const struct trial *trial, struct pt_attr *attr, int errnum)
{
	if (errnum != EACCES || !trial->attach->target->user_fallback || attr->exclude_user ||
	    attr->exclude_kernel || attr->exclude_hv || trial->event->marks & PT_MARK_KERNEL_ONLY)
		return false;
	attr->exclude_kernel = attr->exclude_hv = 1;
	attr->exclude_callchain_kernel = !!(attr->sample_type & PERF_SAMPLE_CALLCHAIN);
	return true;
}

/*
 * A generic event names its core type in the top half of its config. Arm's driver understands that
 * only since Linux 6.6, but lists the same events in sysfs under the architecture's names.
 */
static bool by_its_pmus_name(const struct trial *trial, struct pt_attr *attr, int errnum)
{
	static const char *const names[] = {
		[PERF_COUNT_HW_CPU_CYCLES] = "cpu_cycles",
		[PERF_COUNT_HW_INSTRUCTIONS] = "inst_retired",
		[PERF_COUNT_HW_CACHE_REFERENCES] = "l1d_cache",
		[PERF_COUNT_HW_CACHE_MISSES] = "l1d_cache_refill",
		[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "br_retired",
		[PERF_COUNT_HW_BRANCH_MISSES] = "br_mis_pred",
		[PERF_COUNT_HW_BUS_CYCLES] = "bus_cycles",
		[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stall_frontend",
		[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stall_backend",
	};
	uint32_t generic = (uint32_t)attr->config;

	if (errnum != ENOENT || !(trial->event->marks & PT_MARK_HYBRID) ||
	    attr->type != PERF_TYPE_HARDWARE || generic >= PT_COUNT(names))
		return false;

	PT_AUTOFREE char *name = pt_format("%s/%s/", trial->event->source->pmu, names[generic]);
	PT_AUTO_EVENTS struct pmutrace_events *own = pt_events_new(trial->attach->asked->ctx);

	if (!name || !own ||
	    pt_events_append(own, name, &(struct pt_resolve_options){ .never_run_perf = true },
			     NULL))
		return false;
	attr->type = own->attrs.items->attr.type;
	attr->config = own->attrs.items->attr.config;
	return true;
}

/*
 * Apple's PMU, and x86's while it is lent to a guest, count only the host. That cannot be the
 * default, because AMD's IBS refuses the bit.
 */
static bool without_guests(const struct trial *trial, struct pt_attr *attr, int errnum)
{
	if (errnum != EOPNOTSUPP || attr->exclude_guest || attr->exclude_host)
		return false;
	attr->exclude_guest = 1;
	return true;
}

static bool less_precisely(const struct trial *trial, struct pt_attr *attr, int errnum)
{
	if ((errnum != EOPNOTSUPP && errnum != EINVAL) || !attr->precise_ip ||
	    !(trial->event->marks & PT_MARK_PRECISE_MAX))
		return false;
	attr->precise_ip--;
	return true;
}

/* In the order of the kernel's checks, so that each can uncover only the need for a later one. */
static bool (*const concessions[])(const struct trial *trial, struct pt_attr *attr, int errnum) = {
	without_loss_count, without_build_ids, in_user_space,  by_its_pmus_name,
	without_guests,	    less_precisely,    less_precisely, less_precisely,
};

/* Make concessions from that one on. Later ones are tried first, so none is made needlessly. */
static int open_from(const struct trial *trial, struct pt_attr *attr, size_t first)
{
	int fd = pt_perf_open(trial->attach->ctx, attr, trial->place, trial->group);

	if (fd >= 0)
		return fd;
	for (size_t i = PT_COUNT(concessions); i-- > first;) {
		struct pt_attr variant = *attr;

		if (!concessions[i](trial, &variant, -fd))
			continue;

		int result = open_from(trial, &variant, i + 1);

		/* Those two errors may be the concession's own doing. Any other was hidden behind.
		 */
		if (result != -EINVAL && result != -EOPNOTSUPP) {
			*attr = variant;
			return result;
		}
	}
	return fd;
}

int pt_open_with_fallbacks(const struct pt_attach *attach, const struct pt_attach_event *event,
			   struct pt_attr *attr, const struct pt_place *place, int group)
{
	return open_from(&(struct trial){ attach, event, place, group }, attr, 0);
}

/* What adds the modifier u to a name: cycles:u, but cycles:Pu and cpu/cycles/u. */
static const char *user_suffix(const char *name)
{
	size_t end = strlen(name), start = end;

	while (start && strchr("IGHpPSDWeb", name[start - 1]))
		start--;
	return start && (name[start - 1] == '/' || (name[start - 1] == ':' && start < end)) ? "u" :
											      ":u";
}

int pt_label_fallbacks(struct pt_attach *attach, struct pmutrace_error **err)
{
	const struct pt_event *asked = attach->asked->events.items;
	struct pt_event *labels = NULL;

	pt_vec_for_each (event, &attach->events) {
		uint32_t index = pt_attach_asked(event);

		if (!event->user_only || event->skipped || index == PT_NONE)
			continue;
		if (!labels) {
			size_t size = attach->asked->events.count * sizeof(*labels);

			labels = pt_arena_alloc(&attach->arena, size);
			if (!labels)
				return pt_no_memory(err);
			memcpy(labels, asked, size);
		}

		PT_AUTOFREE char *name =
			pt_format("%s%s", asked[index].name, user_suffix(asked[index].name));

		labels[index].name = name ? pt_arena_strdup(&attach->arena, name) : NULL;
		if (!labels[index].name)
			return pt_no_memory(err);
	}
	if (!labels)
		return 0;
	if (attach->labels == asked)
		pt_log(attach->ctx, PMUTRACE_LOG_WARNING,
		       "measuring user space only (:u): kernel.perf_event_paranoid is %d, and the kernel "
		       "needs 1 or CAP_PERFMON",
		       (int)pt_sysctl(attach->ctx, "perf_event_paranoid", 2));
	attach->labels = labels;
	return 0;
}
