// SPDX-License-Identifier: MIT
/* What no sampler reaches on a machine without a PMU. */
#include <sys/ioctl.h>

#include "actor.h"
#include "attach/gate.h"
#include "bpf/layout.h"
#include "sys/kernel.h"

static struct pt_gate *gate_for(const char *expression)
{
	struct pt_gate *gate;

	ck_ok(pt_gate_new(actor_context(), actor_filter(expression), PT_ANY_USER, &gate,
			  &test_error));
	return gate;
}

TEST(a_filter_on_an_event_that_only_counts_is_refused)
{
	struct pt_attach_event event = { .attr.type = PERF_TYPE_SOFTWARE, .name = "cpu-clock" };
	struct pt_gate *gate = gate_for("uid == 0");

	ck_fails(pt_gate_prepare(gate, 0, true, &event, &test_error), PMUTRACE_E_INVALID,
		 "would do nothing on cpu-clock");
	pt_gate_free(gate);
}

/* The kernel gives a fault no weight, and "not available" in each part of its data source. */
static const struct {
	const char *expression;
	bool passes;
} sources[] = {
	{ "mem_op == na, mem_snoop == na, mem_lock == na, mem_dtlb == na, mem_lvl == na", true },
	{ "mem_remote == 0, mem_hops == 0, weight == 0, weight2 == 0, txn == 0", true },
	{ "mem_op == load || mem_snoop & fwd || mem_lvl == l1 || mem_dtlb == l1_hit || weight > 0",
	  false },
};

TEST_EACH(the_terms_of_precise_events_find_their_bits, sources)
{
	struct pt_attach_event event = {
		{ .type = PERF_TYPE_RAW, .precise_ip = 2, .sample_period = 1 }, .name = "loads"
	};
	struct pt_bpf_params params;
	const struct pt_layout *layout;

	test_need_bpf();
	ck_ok(pt_layout_get(actor_context(), &params, &layout, &test_error));
	if (!layout->prepares_samples)
		test_skip("needs Linux 6.3");

	struct actor actor = actor_start((struct actor_role){ 0 });
	struct pt_gate *gate = gate_for(sources[_i].expression);

	ck_ok(pt_gate_prepare(gate, 0, false, &event, &test_error));

	struct pt_attr attr = event.attr;

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	attr.precise_ip = 0;
	attr.disabled = 1;

	int fd = pt_perf_open(actor_context(), &attr, &(struct pt_place){ actor.pid, -1, 0, -1 },
			      -1);
	uint64_t faults;

	ck_ok(pt_gate_attach(gate, 0, fd, -1, &test_error));
	ck_assert_int_eq(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0), 0);
	actor_do(actor, actor_faults, 10);
	ck_assert_int_eq(read(fd, &faults, sizeof(faults)), sizeof(faults));
	ck_assert_uint_ge(faults, 10);
	ck_assert_uint_eq(pt_gate_totals(gate).filtered, sources[_i].passes ? 0 : faults);
	close(fd);
	pt_gate_free(gate);
}
