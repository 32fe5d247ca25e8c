// SPDX-License-Identifier: MIT
/* Opening, starting, stopping and closing a tally. */
#include "base/sized.h"
#include "tally/tally.h"

#define ALL_KEYS (2 * PMUTRACE_TALLY_BY_CGROUP - 1)
#define HARDWARE_PERIOD 100003
#define CLOCK_PERIOD_NS 1000000

_Static_assert((int)PMUTRACE_TALLY_BY_PROCESS == PT_BPF_BY_PROCESS &&
		       (int)PMUTRACE_TALLY_BY_THREAD == PT_BPF_BY_THREAD &&
		       (int)PMUTRACE_TALLY_BY_CPU == PT_BPF_BY_CPU &&
		       (int)PMUTRACE_TALLY_BY_USER == PT_BPF_BY_USER &&
		       (int)PMUTRACE_TALLY_BY_CGROUP == PT_BPF_BY_CGROUP,
	       "keys go to the programs as they are");

static uint64_t choose_period(const struct pmutrace_context *ctx, const struct pt_event_attr *one,
			      uint64_t asked)
{
	const struct pt_attr *attr = &one->attr;
	uint64_t period =
		asked && !(one->marks & PT_MARK_PERIOD_GIVEN) ? asked : attr->sample_period;

	if (attr->type == PERF_TYPE_TRACEPOINT)
		return 1;
	if (pt_attr_is_clock(attr)) {
		/* At half of the kernel's limit a clock is safe from throttling. */
		uint64_t rate = PT_MAX(pt_sysctl(ctx, "perf_event_max_sample_rate", 100000), 1);
		uint64_t least = PT_MAX(2000000000 / rate, PT_LEAST_CLOCK_PERIOD_NS);

		return PT_MAX(period ? period : CLOCK_PERIOD_NS, least);
	}
	if (period)
		return period;
	return one->marks & PT_MARK_SOFTWARE ? 1 : HARDWARE_PERIOD;
}

static int plan_source(struct pmutrace_tally *tally, uint32_t index, uint64_t period,
		       struct pmutrace_error **err)
{
	struct pt_attach_event *event = &tally->attach.events.items[index];
	const struct pt_event_attr *one = event->source;
	struct pt_attr *attr = &event->attr;

	tally->programs[index] = -1;
	if (one->tool || one->marks & PT_MARK_UNCORE)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "%s cannot be sampled, so it cannot be tallied", event->name);
	if (one->attr.freq)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "%s has a frequency, and a tally needs a period", event->name);
	attr->sample_period = 0;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (one->event == PT_NONE)
		return 0;
	period = choose_period(tally->events->ctx, one, period);
	tally->totals[one->event].cleared.period = period;
	if (attr->type != PERF_TYPE_TRACEPOINT)
		attr->sample_period = period;
	return 0;
}

static void set_running(struct pmutrace_tally *tally, bool on)
{
	const struct pt_cpuset *cpus = tally->target->cpus;

	tally->running = on;

	for (uint32_t cpu = 0; cpu < tally->table.cpu_count; cpu++)
		__atomic_store_n(&pt_sums_cpu(&tally->table, cpu)->on,
				 on && (!cpus || pt_cpuset_has(cpus, cpu)), __ATOMIC_RELEASE);
}

static int set_up(struct pmutrace_tally *tally, const struct pmutrace_tally_options *options,
		  struct pmutrace_error **err)
{
	static const struct pt_attach_hooks hooks = { .opened = pt_tally_opened };
	const struct pmutrace_events *events = tally->events;

	PT_TRY(pt_bpf_check(events->ctx, "a tally", err));
	PT_TRY(pt_target_get(events->ctx, options->target, &tally->target, err));
	PT_TRY(pt_attach_init(&tally->attach, events, tally->target,
			      PT_ATTACH_MUST_RUN | PT_ATTACH_WATCH_CPUS, &hooks, err));
	tally->programs = calloc(events->attrs.count, sizeof(*tally->programs));
	tally->totals = calloc(events->events.count, sizeof(*tally->totals));
	if (!tally->programs || !tally->totals)
		return pt_no_memory(err);
	for (uint32_t i = 0; i < events->attrs.count; i++)
		PT_TRY(plan_source(tally, i, options->period, err));
	tally->table.keys = options->keys ? options->keys : PMUTRACE_TALLY_BY_PROCESS;
	tally->table.max_rows = options->max_keys ? options->max_keys : PT_SUMS_DEFAULT_ROWS;
	tally->table.width = events->events.count;
	tally->table.cpu_width =
		tally->table.width * sizeof(struct pt_bpf_dropped) / sizeof(uint64_t);
	PT_TRY(pt_tally_load(tally, options->filter, err));
	PT_TRY(pt_attach_open(&tally->attach, err));
	set_running(tally, pt_target_held(tally->target));
	return 0;
}

PT_EXPORT int pmutrace_tally_open(const struct pmutrace_events *events,
				  const struct pmutrace_tally_options *options,
				  struct pmutrace_tally **tally, struct pmutrace_error **error)
{
	struct pmutrace_tally_options chosen;

	PT_REQUIRE(error, events && tally);
	PT_TRY(pt_options(&chosen, options, 0, error));
	if (chosen.keys & ~ALL_KEYS)
		return pt_fail(error, PMUTRACE_E_INVALID, "unknown tally keys %#x",
			       chosen.keys & ~ALL_KEYS);
	if (chosen.period > INT64_MAX)
		return pt_fail(error, PMUTRACE_E_INVALID, "a period must be below 2^63");

	struct pmutrace_tally *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(error);
	made->events = pt_events_ref(events);

	int rc = set_up(made, &chosen, error);

	if (rc < 0) {
		pmutrace_tally_free(made);
		return rc;
	}
	*tally = made;
	return 0;
}

PT_EXPORT int pmutrace_tally_start(struct pmutrace_tally *tally, struct pmutrace_error **error)
{
	PT_REQUIRE(error, tally);
	PT_TRY(pt_tally_update(tally, error));
	set_running(tally, true);
	PT_TRY(pt_attach_switch(&tally->attach, false, true, error));
	pt_attach_settle(&tally->attach, NULL);
	return 0;
}

PT_EXPORT int pmutrace_tally_stop(struct pmutrace_tally *tally, struct pmutrace_error **error)
{
	PT_REQUIRE(error, tally);
	PT_TRY(pt_attach_switch(&tally->attach, false, false, error));
	set_running(tally, false);
	pt_attach_settle(&tally->attach, NULL);
	return 0;
}

PT_EXPORT void pmutrace_tally_free(struct pmutrace_tally *tally)
{
	if (!tally)
		return;
	pt_attach_done(&tally->attach);
	pt_vec_free(&tally->readings);
	pt_bpf_free(&tally->bpf);
	pt_sums_free(&tally->table);
	free(tally->programs);
	free(tally->totals);
	pmutrace_target_free(tally->target);
	pmutrace_events_free(tally->events);
	free(tally);
}
