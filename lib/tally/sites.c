// SPDX-License-Identifier: MIT
/* The open events of a tally, on tasks or on CPUs that come and go. */
#include "attach/tracepoint.h"
#include "sys/diagnose.h"
#include "tally/tally.h"

void pt_tally_close_sites(struct pmutrace_tally *tally, size_t from)
{
	while (tally->sites.count > from) {
		int fd = tally->sites.items[--tally->sites.count].fd;

		if (fd >= 0)
			pt_kernel(tally->events->ctx)->close(fd);
	}
}

/* Returns the descriptor or -errno. */
static int open_event(struct pmutrace_tally *tally, uint32_t index, const struct pt_place *place,
		      int group)
{
	struct pt_attr *attr = &tally->sources[index].attr;
	bool flexible = tally->events->attrs.items[index].marks & PT_MARK_PRECISE_MAX;
	int fd;

	while ((fd = pt_perf_open(tally->events->ctx, attr, place, group)) < 0 && flexible &&
	       attr->precise_ip && (fd == -EINVAL || fd == -EOPNOTSUPP))
		attr->precise_ip--;
	return fd;
}

int pt_tally_open_place(struct pmutrace_tally *tally, const struct pt_place *place,
			struct pmutrace_error **err)
{
	const struct pmutrace_events *events = tally->events;
	size_t first = tally->sites.count;
	int group = -1;

	if (!pt_vec_reserve(&tally->sites, events->attrs.count))
		return pt_no_memory(err);
	for (uint32_t i = 0; i < events->attrs.count; i++) {
		const struct pt_event_attr *one = &events->attrs.items[i];
		const struct pt_tally_source *source = &tally->sources[i];

		if (one->leader == i)
			group = -1;
		if (one->cpus && place->cpu >= 0 && !pt_cpuset_has(one->cpus, place->cpu))
			continue;

		int fd = open_event(tally, i, place, group), rc = 0;

		if (fd >= 0)
			tally->sites.items[tally->sites.count++] =
				(struct pt_tally_site){ i, place->cpu, fd };
		if (fd >= 0 && source->program >= 0)
			rc = pt_bpf_attach(events->ctx, fd, source->program, err);
		if (fd < 0 && !pt_place_gone(events->ctx, place, -fd)) {
			struct pt_refusal refusal = { pt_tally_name(tally, i),
						      &source->attr,
						      *place,
						      -fd,
						      group,
						      group < 0 ? NULL :
								  &tally->sources[one->leader].attr,
						      i - one->leader };

			rc = pt_diagnose_open(events->ctx, &refusal, err);
		}
		if (fd < 0 || rc < 0) {
			pt_tally_close_sites(tally, first);
			return rc;
		}
		if (one->leader == i)
			group = fd;
	}
	return 0;
}

int pt_tally_control(struct pmutrace_tally *tally, size_t from, bool on,
		     struct pmutrace_error **err)
{
	for (size_t i = from; i < tally->sites.count; i++) {
		const struct pt_tally_site *site = &tally->sites.items[i];

		if (site->fd < 0 || !tally->sources[site->source].attr.disabled)
			continue;

		int rc = pt_kernel(tally->events->ctx)
				 ->ioctl(site->fd,
					 on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);

		if (rc < 0)
			return pt_fail_errno(err, -rc, "cannot %s %s", on ? "start" : "stop",
					     pt_tally_name(tally, site->source));
	}
	return 0;
}

static bool has_stopped(const struct pt_kernel *kernel, int fd)
{
	uint64_t first[2], second[2];

	return kernel->read(fd, first, sizeof(first)) == sizeof(first) &&
	       kernel->read(fd, second, sizeof(second)) == sizeof(second) && first[1] == second[1];
}

/* A CPU's events are dead once it has been offline. Their last readings stay in the totals. */
static void drop_dead_cpus(struct pmutrace_tally *tally, struct pt_cpuset *alive)
{
	const struct pt_kernel *kernel = pt_kernel(tally->events->ctx);
	size_t kept = 0;

	pt_vec_for_each (watch, &tally->watches) {
		if (has_stopped(kernel, watch->fd)) {
			kernel->close(watch->fd);
			continue;
		}
		pt_cpuset_add(alive, watch->cpu);
		tally->watches.items[kept++] = *watch;
	}
	tally->watches.count = kept;
	pt_vec_for_each (site, &tally->sites)
		if (site->fd >= 0 && !pt_cpuset_has(alive, site->cpu))
			kernel->close(pt_take_fd(&site->fd));
}

static int add_cpu(struct pmutrace_tally *tally, int cpu, struct pmutrace_error **err)
{
	static const struct pt_attr dummy = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED };
	const struct pmutrace_context *ctx = tally->events->ctx;
	struct pt_place whole = { -1, cpu, 0, -1 }, place = whole;
	size_t first = tally->sites.count;

	if (tally->target->kind == PT_TARGET_CGROUP)
		place = (struct pt_place){ tally->target->cgroup_fd, cpu, PERF_FLAG_PID_CGROUP,
					   -1 };
	if (!pt_vec_reserve(&tally->watches, 1))
		return pt_no_memory(err);

	int fd = pt_perf_open(ctx, &dummy, &whole, -1);
	struct pt_refusal refusal = { pt_tally_name(tally, 0), &dummy, whole, -fd, -1 };

	if (fd < 0)
		return pt_place_gone(ctx, &whole, -fd) ? 0 : pt_diagnose_open(ctx, &refusal, err);

	int rc = pt_tally_open_place(tally, &place, err);

	if (rc >= 0 && tally->running)
		rc = pt_tally_control(tally, first, true, err);
	if (rc < 0) {
		pt_tally_close_sites(tally, first);
		pt_kernel(ctx)->close(fd);
		return rc;
	}
	tally->watches.items[tally->watches.count++] = (struct pt_tally_watch){ cpu, fd };
	return 0;
}

int pt_tally_follow_cpus(struct pmutrace_tally *tally, struct pmutrace_error **err)
{
	struct pt_cpuset online = { 0 }, covered = { 0 };

	if (pt_target_has_tasks(tally->target))
		return 0;
	PT_TRY(pt_cpuset_read(tally->events->ctx, "online", &online, err));
	if (tally->target->cpus)
		pt_cpuset_intersect(&online, tally->target->cpus);
	drop_dead_cpus(tally, &covered);
	pt_cpuset_for_each (cpu, &online)
		if (!pt_cpuset_has(&covered, cpu))
			PT_TRY(add_cpu(tally, cpu, err));
	return 0;
}

int pt_tally_read_sites(struct pmutrace_tally *tally, struct pmutrace_error **err)
{
	const struct pt_kernel *kernel = pt_kernel(tally->events->ctx);

	pt_vec_for_each (site, &tally->sites) {
		uint64_t now[PT_BPF_READING];
		ssize_t size = site->fd < 0 ? 0 : kernel->read(site->fd, now, sizeof(now));

		if (size < 0)
			return pt_fail_errno(err, (int)-size, "cannot read %s",
					     pt_tally_name(tally, site->source));
		if (size == sizeof(now))
			memcpy(site->reading, now, sizeof(now));
	}
	return 0;
}
