// SPDX-License-Identifier: MIT
/* Reading a tally, and holding its sums against the events' own counts. */
#include "base/sized.h"
#include "tally/tally.h"

enum {
	VALUE,
	ENABLED,
	RUNNING
};

static int read_group(struct pmutrace_tally *tally, const struct pt_attach_group *group,
		      struct pmutrace_error **err)
{
	const struct pt_attach *attach = &tally->attach;

	for (uint32_t i = 0; i < group->count; i++) {
		int fd = attach->fds.items[group->first + i].fd;
		uint64_t now[PT_BPF_READING];
		ssize_t size = fd < 0 ? 0 : attach->kernel->read(fd, now, sizeof(now));

		if (size < 0)
			return pt_fail_errno(err, (int)-size, "cannot read %s",
					     pt_attach_member(attach, group, i)->name);
		if (size == sizeof(now))
			memcpy(tally->readings.items[group->first + i].now, now, sizeof(now));
	}
	return 0;
}

static void retire(struct pt_tally_reading *reading)
{
	for (size_t i = 0; i < PT_BPF_READING; i++) {
		reading->earlier[i] += reading->now[i];
		reading->now[i] = 0;
	}
	reading->replaced++;
}

int pt_tally_update(struct pmutrace_tally *tally, struct pmutrace_error **err)
{
	struct pt_attach *attach = &tally->attach;

	while (tally->readings.count < attach->fds.count)
		if (!pt_vec_add(&tally->readings))
			return pt_no_memory(err);
	pt_attach_find_dead(attach);
	pt_vec_for_each (group, &attach->groups)
		PT_TRY(read_group(tally, group, err));
	pt_vec_for_each (group, &attach->groups)
		for (uint32_t i = 0; group->dead && i < group->count; i++)
			retire(&tally->readings.items[group->first + i]);
	PT_TRY(pt_attach_follow(attach, err));
	return 0;
}

/* The counts were read before the sums, so whatever they have in excess is missing from those. */
static void total_event(struct pmutrace_tally *tally, uint32_t index)
{
	struct pt_tally_event *event = &tally->totals[index];
	const struct pmutrace_tally_totals *cleared = &event->cleared;
	const struct pt_sums *table = &tally->table;
	struct pmutrace_tally_totals all = { .period = cleared->period };
	uint64_t counted = 0;
	/* Each CPU may be between counting an occurrence and summing it. */
	unsigned __int128 explained =
		tally->running ? (unsigned __int128)all.period * table->cpu_count : 0;

	for (size_t i = 0; i < tally->readings.count; i++) {
		const struct pt_attach_event *source =
			&tally->attach.events.items[tally->attach.fds.items[i].event];
		const struct pt_tally_reading *reading = &tally->readings.items[i];

		if (pt_attach_asked(source) != index)
			continue;
		counted += reading->earlier[VALUE] + reading->now[VALUE];
		all.enabled_ns += reading->earlier[ENABLED] + reading->now[ENABLED];
		all.running_ns += reading->earlier[RUNNING] + reading->now[RUNNING];
		explained += (PT_MAX(source->attr.sample_period, 1) - 1) *
			     (unsigned __int128)(reading->replaced + 1);
	}
	for (uint32_t cpu = 0; cpu < table->cpu_count; cpu++) {
		const struct pt_bpf_dropped *dropped =
			(struct pt_bpf_dropped *)pt_sums_cpu(table, cpu)->values + index;

		all.filtered += __atomic_load_n(&dropped->filtered, __ATOMIC_RELAXED);
		all.throttled += __atomic_load_n(&dropped->throttled, __ATOMIC_RELAXED);
	}
	for (size_t i = 0; i < pt_sums_row_count(table); i++)
		all.sum += pt_sums_row(table, i)->values[index];
	explained += cleared->sum + all.sum + all.filtered;
	if (counted > explained + event->lost)
		event->lost = counted - explained;

	all.overflow = pt_sums_row(table, 0)->values[index];
	all.lost = event->lost - cleared->lost;
	all.filtered -= cleared->filtered;
	all.throttled -= cleared->throttled;
	all.enabled_ns -= cleared->enabled_ns;
	all.running_ns -= cleared->running_ns;
	all.gaps = PT_MAX(tally->attach.gaps - tally->gaps_cleared,
			  (uint64_t)tally->attach.incomplete);
	all.name = tally->attach.labels[index].name;
	event->shown = all;
}

static void clear(struct pmutrace_tally *tally)
{
	for (size_t i = 0; i < tally->table.width; i++) {
		struct pt_tally_event *event = &tally->totals[i];

		event->cleared.sum += event->shown.sum;
		event->cleared.filtered += event->shown.filtered;
		event->cleared.throttled += event->shown.throttled;
		event->cleared.lost += event->shown.lost;
		event->cleared.enabled_ns += event->shown.enabled_ns;
		event->cleared.running_ns += event->shown.running_ns;
	}
	tally->gaps_cleared = tally->attach.gaps;
	pt_sums_clear(&tally->table);
}

static struct pmutrace_tally_row describe(const struct pt_bpf_entry *entry, uint32_t keys)
{
	struct pmutrace_tally_row row = {
		.start_ns = entry->key.start_ns,
		.cgroup_id = entry->key.cgroup,
		.pid = keys & (PT_BPF_BY_PROCESS | PT_BPF_BY_THREAD) ? (int32_t)entry->pid : -1,
		.tid = keys & PT_BPF_BY_THREAD ? (int32_t)entry->tid : -1,
		.cpu = keys & PT_BPF_BY_CPU ? (int32_t)entry->key.cpu : -1,
		.uid = keys & PT_BPF_BY_USER ? entry->key.uid : UINT32_MAX,
	};

	memcpy(row.name, entry->name, sizeof(row.name));
	return row;
}

PT_EXPORT int pmutrace_tally_read(struct pmutrace_tally *tally, uint32_t flags,
				  struct pmutrace_tally_row *rows, size_t row_size, size_t capacity,
				  size_t *count, struct pmutrace_error **error)
{
	PT_REQUIRE(error, tally && count && (rows || !capacity));
	PT_TRY(pt_row_check(row_size, error));
	if (flags & ~PMUTRACE_TALLY_RESET)
		return pt_fail(error, PMUTRACE_E_INVALID, "unknown read flags %#x", flags);
	PT_TRY(pt_tally_update(tally, error));
	PT_TRY(pt_sums_collect(&tally->table, error));

	const struct pt_sums *table = &tally->table;
	size_t keys = pt_sums_row_count(table) - 1;

	PT_TRY(pt_rows_fit(keys * table->width, capacity, count, error));
	for (size_t key = 0; key < keys; key++) {
		const struct pt_bpf_entry *entry = pt_sums_row(table, key + 1);
		struct pmutrace_tally_row row = describe(entry, table->keys);

		for (row.event = 0; row.event < table->width; row.event++) {
			row.sum = entry->values[row.event];
			pt_row_store(rows, row_size, key * table->width + row.event, &row);
		}
	}
	for (uint32_t i = 0; i < table->width; i++)
		total_event(tally, i);
	if (flags & PMUTRACE_TALLY_RESET)
		clear(tally);
	return 0;
}

PT_EXPORT int pmutrace_tally_totals(const struct pmutrace_tally *tally, size_t event,
				    struct pmutrace_tally_totals *totals, size_t totals_size,
				    struct pmutrace_error **error)
{
	PT_REQUIRE(error, tally && totals && event < tally->table.width);
	PT_TRY(pt_row_check(totals_size, error));
	pt_row_store(totals, totals_size, 0, &tally->totals[event].shown);
	return 0;
}
