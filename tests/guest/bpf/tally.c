// SPDX-License-Identifier: MIT
/* Tallies with real overflow interrupts, and on a machine that changes under them. */
#include <sched.h>
#include <sys/mount.h>

#include "common.h"
#include "tallies.h"

TEST_TAGGED(overflows_add_up_to_a_users_loop, "icount")
{
	struct actor wanted = actor_start((struct actor_role){ test_uid(0) }),
		     other = actor_start((struct actor_role){ test_uid(1) });
	struct pmutrace_tally *tally =
		START_TALLY("cycles:u", .target = actor_user(test_uid(0)), .period = 100000);

	actor_do(wanted, spin, 20000000);
	actor_do(other, spin, 10000000);

	const struct sheet *sheet = finish_tally(tally);

	ck_assert(sheet->count == 1 && !sheet->totals[0].throttled);
	ck_assert_double_eq_tol(SUM_WHERE(sheet, pid, wanted.pid), 20000000, 200001);
	ck_assert_double_eq_tol(sheet->totals[0].filtered, 10000000, 200001);
}

TEST_TAGGED(throttling_is_reported, "icount")
{
	const char *path = "/proc/sys/kernel/perf_event_max_sample_rate",
		   *rate = test_read_file(path, NULL);
	struct actor actor = actor_start((struct actor_role){ 0 });

	test_write_text(path, "1000");

	struct pmutrace_tally *tally =
		START_TALLY("cycles:u", .target = actor_process(actor), .period = 20000);

	actor_do(actor, spin, 40000000);

	const struct pmutrace_tally_totals *totals = finish_tally(tally)->totals;

	test_write_text(path, rate);
	ck_assert_uint_lt(totals->sum, 20000000);
	ck_assert_uint_ge(totals->throttled, 5);
}

TEST_TAGGED(llcstat_takes_another_pair_of_hardware_events, "icount")
{
	struct test_output done =
		test_shell("pmutrace-llcstat -c 100000 -e '{cycles,instructions}' -- "
			   "sh -c 'i=0; while [ $i -lt 2000 ]; do i=$((i+1)); done'");

	ck_assert_msg(!done.status, "%s", done.err);
	ck_contains(done.out, " sh ");
	ck_assert(!strstr(done.out, "References: 0") && !strstr(done.out, "Misses: 0"));
	done = test_shell("pmutrace-llcstat 1");
	ck_assert_int_eq(done.status, 1);
	ck_contains(done.err, "no cache events");
}

/* Field report S16. */
TEST_TAGGED(rows_have_the_real_numbers_of_sparse_cpus, "smp")
{
	struct pmutrace_tally_options options = { sizeof(options),
						  .target = actor_user(test_uid(0)),
						  .filter = actor_filter(actor_pages_filter()),
						  .keys = PMUTRACE_TALLY_BY_CPU, .max_keys = 8 };
	struct actor actor = actor_start((struct actor_role){ test_uid(0) });
	struct pmutrace_events *events = on_sparse_machine("page-faults");
	struct pmutrace_tally *tally;

	ck_ok(pmutrace_tally_open(events, &options, &tally, &test_error));
	pmutrace_events_free(events);
	ck_ok(pmutrace_tally_start(tally, &test_error));
	for (int cpu = 0; cpu < 4; cpu += cpu + 1) {
		actor_do(actor, move_to, cpu);
		actor_do(actor, actor_faults, 10 + cpu);
	}
	set_online(2, true);

	const struct sheet *sheet = finish_tally(tally);

	ck_assert_uint_eq(sheet->count, 3);
	for (int cpu = 0; cpu < 4; cpu += cpu + 1)
		ck_assert_uint_eq(SUM_WHERE(sheet, cpu, cpu), 10 + cpu);
}

TEST_TAGGED(a_read_takes_in_cpus_that_come_online_or_come_back, "smp")
{
	struct actor actor = actor_start((struct actor_role){ test_uid(0) });

	set_online(3, false);

	struct pmutrace_tally *tally = START_TALLY("page-faults", .target = actor_user(test_uid(0)),
						   .filter = actor_filter(actor_pages_filter()),
						   .keys = PMUTRACE_TALLY_BY_CPU);

	for (int round = 1; round <= 2; round++) {
		set_online(3, false);
		set_online(3, true);
		read_tally(tally, 0);
		actor_do(actor, move_to, 3);
		actor_do(actor, actor_faults, 10);
		actor_do(actor, move_to, 0);

		const struct sheet *sheet = read_tally(tally, 0);

		ck_assert_uint_eq(SUM_WHERE(sheet, cpu, 3), 10 * round);
	}
	pmutrace_tally_free(tally);
}

TEST_TAGGED(a_cgroup_means_what_it_does_in_the_callers_namespace, "smp")
{
	const char *root = test_cgroup("root"), *below = test_cgroup("root/below");
	struct actor inside = actor_start((struct actor_role){ .cgroup = below }),
		     outside = actor_start((struct actor_role){ 0 });

	test_write_text(test_format("%s/cgroup.procs", root), "0");
	ck_assert_int_eq(unshare(CLONE_NEWCGROUP | CLONE_NEWNS), 0);
	ck_assert_int_eq(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
	ck_assert_int_eq(umount("/sys/fs/cgroup"), 0);
	ck_assert_int_eq(mount("none", "/sys/fs/cgroup", "cgroup2", 0, NULL), 0);

	struct pmutrace_tally *tally = START_TALLY(
		"page-faults", .target = actor_machine(), .keys = PMUTRACE_TALLY_BY_CGROUP,
		.filter = actor_filter(test_format("cgroup == below, %s", actor_pages_filter())));

	actor_do(inside, actor_faults, 10);
	actor_do(outside, actor_faults, 100);
	ck_assert_uint_eq(finish_tally(tally)->totals[0].sum, 10);
}

TEST_TAGGED(the_two_capabilities_are_enough, "smp")
{
	const char *path = "/proc/sys/kernel/perf_event_paranoid",
		   *level = test_read_file(path, NULL);

	/* Debian's level 3 wants CAP_SYS_ADMIN of everyone. */
	test_write_text(path, "2");

	struct test_output done = test_shell(
		"/usr/bin/setpriv --reuid alice --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon "
		"pmutrace-llcstat -c 1 -e page-faults,cs -u alice -- sleep 0");

	test_write_text(path, level);
	ck_assert_msg(!done.status, "%s", done.err);
	ck_contains(done.out, " sleep ");
}
