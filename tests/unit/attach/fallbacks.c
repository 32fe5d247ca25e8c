// SPDX-License-Identifier: MIT
/*
 * Kernels and PMUs that refuse things, for counters, the sampler and a tally alike. The stand-in
 * judges each hardware event, and opens in its place a real one whose count is known.
 */
#include <pthread.h>

#include "event/events.h"
#include "machine.h"
#include "meters.h"
#include "sys/kernel.h"

#define FAULTS 50

static struct pt_kernel kernel;
static uint64_t calls_id;
static int (*judge)(const struct pt_attr *attr, int group);
static struct pt_attr accepted; /* the last hardware event that was not a probe */

static int open_judged(struct pt_attr *attr, int pid, int cpu, int group, unsigned long flags)
{
	int errnum = attr ? judge(attr, group) : 0;

	if (errnum)
		return -errnum;
	if (!attr || pt_type_is_software(attr->type))
		return pt_real_kernel.open(attr, pid, cpu, group, flags);

	struct pt_attr real = *attr;

	accepted = attr->pinned ? accepted : *attr;
	real.precise_ip = real.exclude_guest = 0;
	real.type = PERF_TYPE_SOFTWARE;
	real.config = PERF_COUNT_SW_PAGE_FAULTS;
	return pt_real_kernel.open(&real, pid, cpu, group, flags);
}

static int at_most_twice_precise(const struct pt_attr *attr, int group)
{
	return attr->precise_ip > 2 ? EOPNOTSUPP : 0;
}

static int apple(const struct pt_attr *attr, int group)
{
	return !pt_type_is_software(attr->type) && !attr->exclude_guest ? EOPNOTSUPP : 0;
}

static int paranoid(const struct pt_attr *attr, int group)
{
	return attr->exclude_kernel ? 0 : EACCES;
}

static int paranoid_imprecise_apple(const struct pt_attr *attr, int group)
{
	return paranoid(attr, group) ?: apple(attr, group) ?: attr->precise_ip ? EOPNOTSUPP : 0;
}

static int one_counter(const struct pt_attr *attr, int group)
{
	return group >= 0 ? EINVAL : 0;
}

static int needs_aux(const struct pt_attr *attr, int group)
{
	return attr->precise_ip ? ENODATA : 0;
}

static int paranoid_without_event(const struct pt_attr *attr, int group)
{
	return paranoid(attr, group) ?: pt_type_is_software(attr->type) ? 0 : ENOENT;
}

static int sysctl_as_usual(const char *name, int64_t *value)
{
	*value = 2;
	return strcmp(name, "perf_event_paranoid") ? -ENOENT : 0;
}

static const struct {
	const char *events;
	int (*judge)(const struct pt_attr *attr, int group);
	const char *name; /* to show; NULL if it is refused */
	enum pmutrace_reason reason;
	unsigned int precise; /* where it is sampled */
	bool only_sampled;
} cases[] = {
	{ "cycles:P", at_most_twice_precise, "cycles:P", .precise = 2 },
	{ "cycles:ppp", at_most_twice_precise, NULL, PMUTRACE_REASON_NO_FEATURE,
	  .only_sampled = true },
	{ "cycles:P", needs_aux, NULL, PMUTRACE_REASON_NEEDS_LEADER, .only_sampled = true },
	{ "cycles", apple, "cycles" },
	{ "cycles:G", apple, NULL, PMUTRACE_REASON_NO_EVENT },
	{ "cycles", paranoid, "cycles:u" },
	{ "cpu/event=0x3c/", paranoid, "cpu/event=0x3c/u" },
	{ "cycles:P", paranoid_imprecise_apple, "cycles:Pu" },
	{ "cycles", paranoid_without_event, NULL, PMUTRACE_REASON_NO_EVENT },
	{ "{cycles,branches}:W", one_counter, "cycles" },
	{ "{cycles,branches}", one_counter, NULL, PMUTRACE_REASON_NO_COUNTER },
};

/* The stand-in's PMUs, with the real machine's CPUs. */
static struct pmutrace_context *stand_in(const char *machine)
{
	static const char *const lists[] = { "online", "present", "possible" };
	const char *root = test_machine(machine);

	for (size_t i = 0; i < PT_COUNT(lists); i++)
		test_write_text(
			test_format("%s/devices/system/cpu/%s", root, lists[i]),
			test_read_file(test_format("/sys/devices/system/cpu/%s", lists[i]), NULL));

	struct pmutrace_context *ctx = test_machine_context(root, NULL);

	kernel = pt_real_kernel;
	kernel.open = open_judged;
	kernel.sysctl = sysctl_as_usual;
	ctx->kernel = &kernel;
	return ctx;
}

TEST_WITH(each_fallback_and_refusal_is_alike, NULL, PT_COUNT(cases) * METER_KINDS)
{
	const __typeof__(*cases) *one = &cases[_i / METER_KINDS];
	enum meter_kind kind = _i % METER_KINDS;

	meter_need(kind);
	judge = one->judge;

	struct actor actor = actor_start((struct actor_role){ 0 });
	struct pmutrace_target_options options = { sizeof(options), PMUTRACE_TARGET_USER_FALLBACK,
						   &actor.pid, .pid_count = 1 };
	PT_AUTO_CONTEXT struct pmutrace_context *ctx = stand_in("server");
	PT_AUTO_EVENTS struct pmutrace_events *events = NULL;
	struct meter meter;

	actor_do(actor, actor_faults, 1);
	ck_ok(pmutrace_events_resolve(ctx, one->events, NULL, &events, &test_error));

	int rc = meter_open(&meter, kind, events, actor_target(options));

	if (!one->name && !(one->only_sampled && kind == METER_COUNTERS)) {
		ck_assert_int_lt(rc, 0);
		ck_assert_msg(pmutrace_error_reason(test_error) == one->reason, "%s",
			      pmutrace_error_describe(test_error));
		return;
	}
	ck_ok(rc);
	ck_assert_uint_eq(accepted.precise_ip, kind == METER_COUNTERS ? 0 : one->precise);
	meter_start(&meter);
	actor_do(actor, actor_faults, FAULTS);

	struct meter_reading reading = meter_finish(&meter);

	ck_assert_uint_eq(reading.count, FAULTS);
	ck_assert_str_eq(reading.name, one->name ?: one->events);
}

static int thread_starts, opens_before_start;
static pthread_t threads[8];
static pthread_barrier_t gate;
static bool refuse_tags;

static void *call_once(void *unused)
{
	pthread_barrier_wait(&gate);
	actor_calls(1);
	return NULL;
}

/* This process is the target, and starts a thread in the middle of each of the first openings. */
static int start_thread_midway(const struct pt_attr *attr, int group)
{
	if (attr->type == PERF_TYPE_TRACEPOINT && attr->config == calls_id &&
	    thread_starts < (int)PT_COUNT(threads) && ++opens_before_start % 2)
		ck_assert(!pthread_create(&threads[thread_starts++], NULL, call_once, NULL));
	return refuse_tags && attr->context_switch ? EMFILE : 0;
}

TEST_WITH(a_thread_that_starts_midway_is_measured_or_the_result_says_not, NULL, 2 * METER_KINDS)
{
	enum meter_kind kind = _i % METER_KINDS;

	meter_need(kind);
	judge = start_thread_midway;
	refuse_tags = _i >= METER_KINDS;
	kernel = pt_real_kernel;
	kernel.open = open_judged;
	actor_context()->kernel = &kernel;

	struct pmutrace_events *events = actor_events(METER_CALLS ",dummy," METER_CALLS);
	struct meter meter;

	calls_id = events->attrs.items->attr.config;
	pthread_barrier_init(&gate, NULL, PT_COUNT(threads) + 1);
	ck_ok(meter_open(&meter, kind, events, actor_process((struct actor){ getpid() })));
	ck_assert_int_gt(thread_starts, 1);
	while (thread_starts < (int)PT_COUNT(threads))
		ck_assert(!pthread_create(&threads[thread_starts++], NULL, call_once, NULL));
	meter_start(&meter);
	pthread_barrier_wait(&gate);
	for (size_t i = 0; i < PT_COUNT(threads); i++)
		pthread_join(threads[i], NULL);

	struct meter_reading reading = meter_finish(&meter);

	ck_assert_int_eq(reading.incomplete, refuse_tags);
	if (!refuse_tags)
		ck_assert_uint_eq(reading.count, PT_COUNT(threads));
}
