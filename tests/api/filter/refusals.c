// SPDX-License-Identifier: MIT
/* Filters that parse, but that an event, a build or a caller cannot have. */
#include <fcntl.h>
#include <linux/capability.h>
#include <pmutrace/context.h>
#include <pmutrace/sampler.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "shares.h"
#include "tallies.h"

static const struct {
	const char *event, *expression, *words;
} lacking[] = {
	{ "cpu-clock", "cpu == 0 && addr > 0", "by 'addr': only faults" },
	{ "page-faults", "weight > 3", "by 'weight': only precise" },
	{ "page-faults", "mem_op == load", "by 'mem_op'" },
	{ "sched:sched_switch", "ip > 0", "by 'ip': a tracepoint" },
};

TEST_EACH(a_term_that_the_event_lacks_is_refused_by_name, lacking)
{
	struct pmutrace_tally *tally;

	test_need_bpf();
	test_need_tracefs();

	struct pmutrace_tally_options options = { sizeof(options), .keys = PMUTRACE_TALLY_BY_CPU,
						  .filter = actor_filter(lacking[_i].expression) };

	ck_fails(
		pmutrace_tally_open(actor_events(lacking[_i].event), &options, &tally, &test_error),
		PMUTRACE_E_UNSUPPORTED, lacking[_i].words);
}

/* Kernels from 6.3 on prepare the sample before the filter runs. */
TEST(a_sample_field_is_right_or_refused)
{
	test_need_bpf();

	struct actor actor = actor_start((struct actor_role){ 0 });
	struct pmutrace_tally_options options = { sizeof(options), .target = actor_process(actor),
						  .keys = PMUTRACE_TALLY_BY_CPU };
	struct pmutrace_tally *tally;

	for (int matches = 0; matches < 2; matches++) {
		options.filter = actor_filter(test_format("%s, time > 0, code_pgsz %s %d",
							  actor_pages_filter(),
							  matches ? ">=" : "<", getpagesize()));
		if (pmutrace_tally_open(actor_events("page-faults"), &options, &tally,
					&test_error)) {
			ck_contains(pmutrace_error_message(test_error),
				    "by 'time': before Linux 6.3");
			ck_assert_int_eq(
				test_shell("uname -r | grep -E '^(5\\.|6\\.[012]\\.)'").status, 0);
			return;
		}
		ck_ok(pmutrace_tally_start(tally, &test_error));
		actor_do(actor, actor_faults, 10);
		ck_assert_uint_eq(finish_tally(tally)->totals[0].sum, matches ? 10 : 0);
	}
}

static void drop_capabilities(uint64_t mask)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct data[2];

	ck_assert_int_eq(syscall(SYS_capget, &header, data), 0);
	data[0].effective &= ~mask;
	data[1].effective &= ~mask >> 32;
	ck_assert_int_eq(syscall(SYS_capset, &header, data), 0);
}

static int count_a_user(void)
{
	struct pmutrace_counters_options options = { sizeof(options), .target = actor_user(0) };
	struct pmutrace_counters *counters;

	return pmutrace_counters_open(actor_events("page-faults:u"), &options, &counters,
				      &test_error);
}

#define ADMIN (1ULL << 21)
#define PERFMON (1ULL << 38)
#define BPF (1ULL << 39)

static const struct {
	uint64_t dropped; /* none for a user namespace */
	const char *words;
} powerless[] = {
	{ ADMIN | BPF, "lacks CAP_BPF" },
	{ ADMIN | PERFMON, "lacks CAP_PERFMON" },
	{ UINT64_MAX, "needs CAP_BPF and CAP_PERFMON" },
	{ 0, "inside a user namespace" },
};

TEST_EACH(missing_privileges_are_named_and_nothing_is_printed, powerless)
{
	struct rlimit limit = { 65536, 65536 };
	struct pmutrace_sampler *sampler;
	struct pmutrace_tally *tally;

	test_need_bpf();

	struct pmutrace_sampler_options options = { sizeof(options),
						    .filter = actor_filter("uid == 0") };
	struct pmutrace_events *events = actor_events("page-faults:u");
	int out = open("printed", O_WRONLY | O_CREAT | O_CLOEXEC, 0666);

	ck_assert_int_eq(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	if (powerless[_i].dropped)
		drop_capabilities(powerless[_i].dropped);
	else if (unshare(CLONE_NEWUSER))
		test_skip("needs user namespaces");
	ck_assert(dup2(out, 1) == 1 && dup2(out, 2) == 2);
	ck_fails(pmutrace_tally_open(events, NULL, &tally, &test_error), PMUTRACE_E_PERMISSION,
		 powerless[_i].words);
	ck_fails(pmutrace_sampler_open(events, &options, &sampler, &test_error),
		 PMUTRACE_E_PERMISSION, powerless[_i].words);
	ck_fails(count_a_user(), PMUTRACE_E_PERMISSION, powerless[_i].words);
	fflush(NULL);
	ck_assert_str_eq(test_read_file("printed", NULL), "");
	ck_assert(!getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur == 65536);
}

TEST(a_build_without_bpf_says_so)
{
	struct pmutrace_sampler *sampler;
	struct pmutrace_tally *tally;

	if (PT_HAVE_BPF)
		test_skip("needs a build without BPF");

	struct pmutrace_sampler_options options = { sizeof(options),
						    .filter = actor_filter("uid == 0") };

	ck_fails(pmutrace_tally_open(actor_events("page-faults:u"), NULL, &tally, &test_error),
		 PMUTRACE_E_UNSUPPORTED, "built without");
	ck_fails(pmutrace_sampler_open(actor_events("page-faults:u"), &options, &sampler,
				       &test_error),
		 PMUTRACE_E_UNSUPPORTED, "built without");
	ck_fails(count_a_user(), PMUTRACE_E_UNSUPPORTED, "built without");
}

static void count_btf_reads(void *reads, uint32_t level, const char *message)
{
	*(int *)reads += strstr(message, "BTF") != NULL;
}

TEST(btf_is_read_only_for_the_terms_that_need_it)
{
	static const char *const expressions[] = {
		"uid == 0, gid == 0, comm == a, cpu == 0, ip > 0, addr > 0, period > 0", "time > 0",
		"id > 0"
	};
	int reads = 0;
	struct pmutrace_context_options logged = { sizeof(logged), .log = count_btf_reads,
						   .log_data = &reads };
	struct pmutrace_context *context;
	struct pmutrace_events *events;

	test_need_bpf();
	ck_ok(pmutrace_context_new(&logged, &context, &test_error));
	ck_ok(pmutrace_events_resolve(context, "page-faults", NULL, &events, &test_error));
	for (int i = 0; i < 3; i++) {
		struct pmutrace_sampler_options options = { sizeof(options),
							    .filter =
								    actor_filter(expressions[i]) };
		struct pmutrace_sampler *sampler = NULL;

		ck_assert(!pmutrace_sampler_open(events, &options, &sampler, NULL) || i);
		ck_assert_int_eq(reads, i > 0);
		pmutrace_sampler_free(sampler);
	}
	pmutrace_events_free(events);
	pmutrace_context_free(context);
}
