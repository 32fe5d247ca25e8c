// SPDX-License-Identifier: MIT
/* From the table's cells to the caller's rows. Nothing here allocates, unless it fails. */
#include <stdio.h>

#include "base/file.h"
#include "base/sized.h"
#include "counter/groups.h"

struct output {
	struct pmutrace_counters *counters;
	uint32_t key;
	bool interval;
	size_t width; /* rows for each key */
	struct pmutrace_count *rows;
	size_t row_size;
	size_t stored;
	bool percore; /* the rows are by CPU, and some event is summed over each core */
	const struct pt_site *site; /* then, the first of the key at hand */
};

static const struct pmutrace_count no_key = {
	.cpu = -1, .pid = -1, .tid = -1, .socket = -1, .die = -1, .core = -1, .owner = ""
};

static uint64_t add_capped(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* Each cell is scaled by its own times: CPUs and threads differ both in rate and in coverage. */
static void add_history(struct pt_sum *sum, const struct pt_history *history, bool interval,
			bool level)
{
	const struct pt_reading *now = &history->now;
	const struct pt_reading *base = interval ? &history->mark : &history->zero;
	uint64_t raw = level ? now->raw : now->raw - PT_MIN(base->raw, now->raw);
	uint64_t enabled = now->enabled_ns - base->enabled_ns;
	uint64_t running = PT_MIN(now->running_ns - base->running_ns, enabled);

	sum->reading.raw = add_capped(sum->reading.raw, raw);
	sum->reading.enabled_ns = add_capped(sum->reading.enabled_ns, enabled);
	sum->reading.running_ns = add_capped(sum->reading.running_ns, running);
	sum->reading.gaps += now->gaps - base->gaps;
	sum->sources++;
	if (enabled && !running)
		sum->starved_ns = add_capped(sum->starved_ns, enabled);
	else if (running < enabled && !level)
		raw = pt_mul_div(raw, enabled, running);
	sum->estimate = add_capped(sum->estimate, raw);
}

static void add_cell(const struct output *out, const struct pt_cell *cell)
{
	if (cell->attr == PT_NONE)
		return;

	const struct pt_event_attr *attr = pt_counters_attr(out->counters, cell->attr);
	uint32_t column = out->key == PMUTRACE_BY_ATTR ? cell->attr : attr->event;

	if (column == PT_NONE)
		return;
	add_history(&out->counters->sums[column], &cell->history, out->interval,
		    attr->marks & PT_MARK_SNAPSHOT);
	out->counters->sums[column].flags |= cell->flags;
}

static bool is_percore(const struct output *out, const struct pt_cell *cell)
{
	return out->percore && cell->attr != PT_NONE &&
	       (pt_counters_attr(out->counters, cell->attr)->marks & PT_MARK_PERCORE);
}

static bool shares_core(const struct pt_site *a, const struct pt_site *b)
{
	return a->place.cpu == b->place.cpu ||
	       (a->core >= 0 && !pt_site_compare(a, b, PMUTRACE_BY_CORE));
}

/* A core's percore events go into the rows of its lowest CPU. */
static void add_core(const struct output *out)
{
	const struct pt_cells *table = &out->counters->table;

	pt_vec_for_each (other, &table->sites)
		if (other->place.cpu < out->site->place.cpu && shares_core(other, out->site))
			return;
	pt_vec_for_each (cell, &table->cells)
		if (is_percore(out, cell) &&
		    shares_core(&table->sites.items[cell->site], out->site))
			add_cell(out, cell);
}

/* Whether any attr of that event, or with PT_NONE of any event, has the percore term. */
static bool has_percore(const struct pmutrace_counters *counters, uint32_t event)
{
	pt_vec_for_each (attr, &counters->events->attrs)
		if ((attr->marks & PT_MARK_PERCORE) && (event == PT_NONE || attr->event == event))
			return true;
	return false;
}

static void add_tools(const struct output *out)
{
	struct pmutrace_counters *counters = out->counters;
	bool whole = out->key == PMUTRACE_BY_EVENT || out->key == PMUTRACE_BY_ATTR;

	for (size_t i = 0; i < counters->events->attrs.count; i++) {
		const struct pt_event_attr *attr = pt_counters_attr(counters, i);

		if (attr->event == PT_NONE)
			continue;

		enum pt_tool tool = counters->states[attr->event].tool;
		struct pt_sum *sum =
			&counters->sums[out->key == PMUTRACE_BY_ATTR ? i : attr->event];

		/* On a hybrid machine an event may have several attrs, and one figure. */
		if (tool && (whole || tool == PT_TOOL_DURATION) && !sum->sources &&
		    pt_tool_is_known(&counters->tools, tool, out->interval))
			add_history(sum, &counters->tools.times[tool], out->interval, false);
	}
}

/* A thread that slept throughout has no time at all, and its zero is exact. */
static void judge(struct pmutrace_count *row, const struct pt_sum *sum,
		  const struct pmutrace_counters *counters)
{
	const struct pt_reading *reading = &sum->reading;

	row->raw = reading->raw;
	row->enabled_ns = reading->enabled_ns;
	row->running_ns = reading->running_ns;
	row->sources = sum->sources;
	row->flags |= sum->flags | (counters->gone ? PMUTRACE_COUNT_GONE : 0) |
		      (sum->starved_ns ? PMUTRACE_COUNT_STARVED : 0) |
		      (reading->gaps ? PMUTRACE_COUNT_GAP : 0);
	if (!counters->started || !sum->sources ||
	    (!reading->running_ns && (reading->enabled_ns || reading->gaps || counters->gone))) {
		row->status = PMUTRACE_COUNT_NOT_COUNTED;
		return;
	}
	row->status = reading->running_ns < reading->enabled_ns || reading->gaps ?
			      PMUTRACE_COUNT_ESTIMATED :
			      PMUTRACE_COUNT_EXACT;
	/* Cells that never ran are taken to be like those that did. */
	row->estimate = sum->starved_ns && sum->starved_ns < reading->enabled_ns ?
				pt_mul_div(sum->estimate, reading->enabled_ns,
					   reading->enabled_ns - sum->starved_ns) :
				sum->estimate;
}

/* Store the rows of one key, and clear the sums for the next. */
static void emit(struct output *out, const struct pmutrace_count *key)
{
	struct pmutrace_counters *counters = out->counters;

	if (counters->tools.any)
		add_tools(out);
	for (size_t i = 0; i < out->width; i++) {
		const struct pt_event_attr *attr =
			out->key == PMUTRACE_BY_ATTR ? pt_counters_attr(counters, i) : NULL;
		struct pmutrace_count row = *key;

		row.event = attr ? attr->event : i;

		struct pt_event event = row.event == PT_NONE ? (struct pt_event){ "slots", 1, "" } :
							       counters->attach.labels[row.event];

		if (row.event != PT_NONE && counters->states[row.event].refusal)
			row.status = PMUTRACE_COUNT_UNSUPPORTED;
		else
			judge(&row, &counters->sums[i], counters);
		if (out->percore && has_percore(counters, row.event)) {
			row.socket = out->site->socket;
			row.die = out->site->die;
			row.core = out->site->core;
		}
		row.name = event.name;
		row.unit = attr ? attr->unit : event.unit;
		row.value = row.estimate * (attr ? attr->scale : event.scale);
		pt_row_store(out->rows, out->row_size, out->stored++, &row);
		counters->sums[i] = (struct pt_sum){ 0 };
	}
}

/* A name is looked up once, so that it outlives its task and later reads cost nothing. */
static void name_task(const struct pmutrace_counters *counters, struct pt_site *site)
{
	int32_t id = site->place.pid > 0 ? site->place.pid : site->place.process;
	char path[32];

	if (*site->name)
		return;
	if (id == counters->target->command.pid) {
		snprintf(site->name, sizeof(site->name), "%s",
			 basename(counters->target->command.name));
		return;
	}

	char name[64] = "";

	snprintf(path, sizeof(path), "/proc/%d/comm", id);
	if (pt_file_value(AT_FDCWD, path, name, sizeof(name)) > 0)
		snprintf(site->name, sizeof(site->name), "%s", name);
}

static struct pmutrace_count describe(const struct output *out, const struct pt_site *site)
{
	struct pmutrace_count row = no_key;

	switch (out->key) {
	case PMUTRACE_BY_CORE:
		row.die = site->die;
		row.core = site->core;
		/* fall through */
	case PMUTRACE_BY_SOCKET:
		row.socket = site->socket;
		/* fall through */
	case PMUTRACE_BY_CPU:
		row.cpu = site->place.cpu;
		break;
	case PMUTRACE_BY_THREAD:
		row.tid = site->place.pid;
		/* fall through */
	case PMUTRACE_BY_PROCESS:
		row.pid = site->place.process;
		row.owner = site->name;
		row.flags = out->counters->task_flags;
		break;
	default:
		row.cgroup_id = site->cgroup_id;
		row.flags = site->gone ? PMUTRACE_COUNT_GONE : 0;
		row.owner = site->path ?: out->counters->target->cgroup_path ?: "";
	}
	return row;
}

static struct pt_site *site_at(const struct pt_cells *table, size_t rank)
{
	return &table->sites.items[table->order.items[rank]];
}

static bool starts_key(const struct pt_cells *table, size_t rank, uint32_t key)
{
	return !rank || pt_site_compare(site_at(table, rank - 1), site_at(table, rank), key);
}

static size_t count_keys(const struct output *out)
{
	struct pt_cells *table = &out->counters->table;
	size_t keys = 0;

	pt_cells_sort(out->counters->ctx, table, out->key);
	for (size_t rank = 0; rank < table->order.count; rank++) {
		if (!starts_key(table, rank, out->key))
			continue;
		keys++;
		if (out->key == PMUTRACE_BY_THREAD || out->key == PMUTRACE_BY_PROCESS)
			name_task(out->counters, site_at(table, rank));
	}
	return keys;
}

static void emit_keys(struct output *out)
{
	const struct pt_cells *table = &out->counters->table;

	out->percore = out->key == PMUTRACE_BY_CPU && has_percore(out->counters, PT_NONE);
	for (size_t i = 0; out->percore && i < table->sites.count; i++)
		pt_site_locate(out->counters->ctx, &table->sites.items[i]);
	for (size_t rank = 0; rank < table->order.count;) {
		struct pmutrace_count key = describe(out, site_at(table, rank));

		out->site = site_at(table, rank);
		if (out->percore)
			add_core(out);
		do {
			for (uint32_t i = site_at(table, rank)->cells; i != PT_NONE;
			     i = table->cells.items[i].next)
				if (!is_percore(out, &table->cells.items[i]))
					add_cell(out, &table->cells.items[i]);
		} while (++rank < table->order.count && !starts_key(table, rank, out->key));
		emit(out, &key);
	}
}

static int check_key(const struct pmutrace_counters *counters, uint32_t key,
		     struct pmutrace_error **err)
{
	static const char *const needs[] = {
		[PMUTRACE_BY_CPU... PMUTRACE_BY_SOCKET] =
			"rows by CPU, core or socket need PMUTRACE_COUNTERS_PER_CPU or CPUs as the target",
		[PMUTRACE_BY_THREAD] = "rows by thread need tasks as the target",
		[PMUTRACE_BY_PROCESS] =
			"rows by process need PMUTRACE_COUNTERS_PER_PROCESS or tasks as the target",
		[PMUTRACE_BY_CGROUP] =
			"rows by cgroup need PMUTRACE_COUNTERS_PER_CGROUP or a cgroup as the target",
	};

	if (key >= PT_COUNT(needs))
		return pt_fail(err, PMUTRACE_E_INVALID, "%#x is not a way to read counters", key);
	return counters->keys & 1U << key ? 0 : pt_fail(err, PMUTRACE_E_INVALID, "%s", needs[key]);
}

static void end_interval(struct pmutrace_counters *counters)
{
	pt_vec_for_each (cell, &counters->table.cells)
		cell->history.mark = cell->history.now;
	for (size_t i = 0; i < PT_COUNT(counters->tools.times); i++)
		counters->tools.times[i].mark = counters->tools.times[i].now;
}

PT_EXPORT int pmutrace_counters_read_by(struct pmutrace_counters *counters, uint32_t mode,
					struct pmutrace_count *counts, size_t count_size,
					size_t capacity, size_t *count,
					struct pmutrace_error **error)
{
	PT_REQUIRE(error, counters && (counts || !capacity));
	PT_TRY(pt_row_check(count_size, error));

	uint32_t key = mode & ~(PMUTRACE_READ_INTERVAL | PMUTRACE_READ_RESET | PMUTRACE_READ_PRUNE);
	bool keyed = key != PMUTRACE_BY_EVENT && key != PMUTRACE_BY_ATTR;
	struct output out = {
		.counters = counters,
		.key = key,
		.interval = mode & PMUTRACE_READ_INTERVAL,
		.width = key == PMUTRACE_BY_ATTR ? counters->events->attrs.count :
						   counters->events->events.count,
		.rows = counts,
		.row_size = count_size,
	};

	if (keyed)
		PT_TRY(check_key(counters, key, error));
	PT_TRY(pt_counters_update(counters, error));

	size_t needed = out.width * (keyed ? count_keys(&out) : 1);

	PT_TRY(pt_rows_fit(needed, capacity, count, error));
	if (keyed) {
		emit_keys(&out);
	} else {
		pt_vec_for_each (cell, &counters->table.cells)
			if (!counters->table.sites.items[cell->site].rollup)
				add_cell(&out, cell);
		emit(&out, &no_key);
	}
	if (mode & PMUTRACE_READ_PRUNE && counters->backend->prune)
		counters->backend->prune(counters);
	if (mode & PMUTRACE_READ_RESET)
		pt_counters_zero(counters);
	else if (out.interval)
		end_interval(counters);
	return 0;
}

static __attribute__((noinline)) int finish_only_group(struct pmutrace_counters *counters,
						       ssize_t size, uint32_t flags,
						       struct pmutrace_count *counts, size_t *count,
						       struct pmutrace_error **err)
{
	struct pt_group *group = counters->only_group;
	struct output out = { .counters = counters,
			      .width = group->count,
			      .rows = counts,
			      .row_size = sizeof(*counts) };

	PT_TRY(pt_group_take(counters->state, group, size, flags, err));
	pt_vec_for_each (cell, &counters->table.cells)
		add_cell(&out, cell);
	emit(&out, &no_key);
	if (count)
		*count = out.stored;
	return 0;
}

/*
 * The commonest read, of one group that ran throughout, goes straight from the kernel's buffer to
 * the rows, and so costs little more than its system call.
 */
PT_EXPORT int pmutrace_counters_read(struct pmutrace_counters *counters,
				     struct pmutrace_count *counts, size_t count_size,
				     size_t capacity, size_t *count, struct pmutrace_error **error)
{
	if (!counters || !counters->only_group || !counts || count_size != sizeof(*counts) ||
	    capacity < counters->only_group->count || !counters->started)
		return pmutrace_counters_read_by(counters, PMUTRACE_BY_EVENT, counts, count_size,
						 capacity, count, error);

	const struct pt_group *group = counters->only_group;
	const struct pt_event *event = counters->attach.labels;
	const struct pt_cell *cell = counters->table.cells.items;
	const struct pt_reading *zero = &cell->history.zero;
	struct pt_groups *groups = counters->state;
	const uint64_t *words = groups->buffer.items, *values = pt_group_values(groups, group);
	uint32_t flags, members = group->count;
	ssize_t size = pt_group_fetch(groups, group, &flags);

	if (pt_unlikely(size != pt_group_read_size(group) ||
			words[PT_AT_ENABLED] < zero->enabled_ns ||
			words[PT_AT_ENABLED] - zero->enabled_ns !=
				words[PT_AT_RUNNING] - zero->running_ns ||
			cell->history.now.gaps != zero->gaps))
		return finish_only_group(counters, size, flags, counts, count, error);

	uint64_t enabled = words[PT_AT_ENABLED] - zero->enabled_ns;

	for (uint32_t i = 0; i < members; i++) {
		uint64_t raw = values[i] - PT_MIN(cell[i].history.zero.raw, values[i]);
		struct pmutrace_count *row = counts + i;

		/* Field by field: an initialiser becomes a slow string instruction on x86. */
		row->raw = row->estimate = raw;
		row->value = raw * event[i].scale;
		row->enabled_ns = row->running_ns = enabled;
		row->status = PMUTRACE_COUNT_EXACT;
		row->flags = flags | (cell[i].flags & PT_LASTING_FLAGS);
		row->event = i;
		row->cpu = row->pid = row->tid = row->socket = row->die = row->core = -1;
		row->sources = 1;
		row->cgroup_id = 0;
		row->name = event[i].name;
		row->unit = event[i].unit;
		row->owner = "";
	}
	if (count)
		*count = members;
	return 0;
}
