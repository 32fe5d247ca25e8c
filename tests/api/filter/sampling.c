// SPDX-License-Identifier: MIT
/* Filters in front of a sampler, and beside perf's other users. */
#include <linux/perf_event.h>
#include <pmutrace/field.h>
#include <pmutrace/reader.h>
#include <pmutrace/record.h>
#include <pmutrace/sampler.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "actor.h"

#define ROOM 4096
#define START(names, ...) start(names, (struct pmutrace_sampler_options){ __VA_ARGS__ })

static struct pmutrace_record records[ROOM];
static struct pmutrace_sampler_totals totals;

static struct pmutrace_sampler *start(const char *names, struct pmutrace_sampler_options options)
{
	struct pmutrace_sampler *sampler;

	options.size = sizeof(options);
	options.period = options.period ? options.period : 1;
	ck_ok(pmutrace_sampler_open(actor_events(names), &options, &sampler, &test_error));
	ck_ok(pmutrace_sampler_start(sampler, &test_error));
	return sampler;
}

/* Every sample must be that process's. Gives the sum of their periods. */
static uint64_t finish(struct pmutrace_sampler *sampler, int32_t pid)
{
	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);
	uint64_t sum = 0;
	size_t count;

	ck_ok(pmutrace_sampler_stop(sampler, &test_error));
	while (!pmutrace_reader_at_end(reader)) {
		ck_ok(pmutrace_reader_read(reader, records, sizeof(*records), ROOM, -1, &count,
					   &test_error));
		for (size_t i = 0; i < count; i++) {
			ck_assert_int_eq(records[i].pid, pid);
			sum += records[i].period;
		}
	}
	ck_ok(pmutrace_sampler_totals(sampler, &totals, sizeof(totals), &test_error));
	pmutrace_sampler_free(sampler);
	return sum;
}

static void fault_on_two_pages(long times)
{
	actor_fault(0, times);
	actor_fault(1, 2 * times);
}

TEST(rejected_samples_are_counted_apart)
{
	test_need_bpf();

	struct actor actor = actor_start((struct actor_role){ 0 });

	actor_do(actor, fault_on_two_pages, 1);

	struct pmutrace_sampler *sampler =
		START("page-faults", .target = actor_process(actor),
		      .filter = actor_filter(test_format("addr == %ju", (uintmax_t)actor_page(0))));

	actor_do(actor, fault_on_two_pages, 100);
	ck_assert_uint_eq(finish(sampler, actor.pid), 100);
	ck_assert_uint_eq(totals.filtered, 200);
	ck_assert_uint_eq(totals.lost, 0);
}

static void filter_by_own_pid(void)
{
	struct actor other = actor_start((struct actor_role){ 0 }),
		     child = actor_start((struct actor_role){ 0 });
	struct pmutrace_sampler *sampler =
		START("page-faults", .target = actor_machine(),
		      .filter = actor_filter(test_format("pid == %d, tid == %d, %s", child.pid,
							 child.pid, actor_pages_filter())));

	ck_assert_int_lt(child.pid, 10);
	actor_do(other, actor_faults, 30);
	actor_do(child, actor_faults, 50);
	ck_assert_uint_eq(finish(sampler, child.pid), 50);
}

/* Field report S19. */
TEST(a_pid_means_what_it_does_in_the_callers_namespace)
{
	test_need_bpf();
	test_in_pid_namespace(filter_by_own_pid);
}

/* An unrelated user of perf, which counts a tracepoint on an actor. */
static int open_bystander(const char *tracepoint, struct actor actor)
{
	const char *id =
		test_read_file(test_format("/sys/kernel/tracing/events/%s/id", tracepoint), NULL);
	struct perf_event_attr attr = { PERF_TYPE_TRACEPOINT, sizeof(attr),
					strtoull(id, NULL, 10) };
	int fd = (int)syscall(SYS_perf_event_open, &attr, actor.pid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	ck_assert_int_ge(fd, 0);
	return fd;
}

static void rename_self(long times)
{
	char name[16];

	prctl(PR_GET_NAME, name);
	while (times--)
		prctl(PR_SET_NAME, name);
}

static void signal_self(long times)
{
	while (times--)
		kill(getpid(), SIGURG);
}

/* Between them, these take each way of filtering a tracepoint. */
static const struct {
	const char *system, *name;
	void (*work)(long);
	bool by_name;
} shared[] = {
	{ "syscalls", "sys_enter_getppid", actor_calls },
	{ "task", "task_rename", rename_self },
	{ "signal", "signal_generate", signal_self },
	{ "syscalls", "sys_enter_getppid", actor_calls, true },
};

TEST_EACH(a_filtered_tracepoint_hides_nothing_from_others, shared)
{
	test_need_bpf();
	test_need_tracefs();

	const char *name = test_format("w%u", test_uid(0));
	struct actor wanted = actor_start((struct actor_role){ test_uid(0), .name = name });
	struct actor other = actor_start((struct actor_role){ test_uid(1) });
	const char *path = test_format("%s/%s", shared[_i].system, shared[_i].name);
	int bystanders[] = { open_bystander(path, wanted), open_bystander(path, other) };
	struct pmutrace_sampler *sampler = START(
		test_format("%s:%s", shared[_i].system, shared[_i].name),
		.target = shared[_i].by_name ? actor_machine() : actor_user(test_uid(0)),
		.filter = shared[_i].by_name ?
				  actor_filter(test_format("!(comm != %s || cpu > 9000)", name)) :
				  NULL);

	actor_do(wanted, shared[_i].work, 100);
	actor_do(other, shared[_i].work, 200);
	ck_assert_uint_eq(finish(sampler, wanted.pid), 100);
	if (!shared[_i].by_name)
		ck_assert_uint_ge(totals.filtered, 200);
	for (uint64_t i = 0, count; i < 2; i++) {
		ck_assert_int_eq(read(bystanders[i], &count, sizeof(count)), sizeof(count));
		ck_assert_uint_eq(count, 100 * (i + 1));
	}
}

static void close_nothing(long fd)
{
	close((int)fd);
}

static void run_true(long unused)
{
	if (system("exec /bin/true"))
		_exit(1);
}

static const struct pmutrace_record *last_field(struct pmutrace_sampler *sampler, const char *name,
						const struct pmutrace_field **field)
{
	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);
	size_t count;

	ck_ok(pmutrace_sampler_stop(sampler, &test_error));
	ck_ok(pmutrace_reader_read(reader, records, sizeof(*records), ROOM, -1, &count,
				   &test_error));
	ck_assert_uint_gt(count, 0);
	ck_ok(pmutrace_reader_find_field(reader, 0, name, field, &test_error));
	return &records[count - 1];
}

TEST(a_users_tracepoints_keep_their_fields)
{
	const struct pmutrace_record *record;
	const struct pmutrace_field *field;
	const void *bytes;
	int64_t number;
	size_t size;

	test_need_bpf();
	test_need_tracefs();

	struct actor actor = actor_start((struct actor_role){ test_uid(0) });
	struct pmutrace_sampler *sampler =
		START("syscalls:sys_enter_close", .target = actor_user(test_uid(0)));

	actor_do(actor, close_nothing, 98765);
	record = last_field(sampler, "fd", &field);
	ck_ok(pmutrace_field_integer(field, record, sizeof(*record), 0, &number, &test_error));
	ck_assert_int_eq(number, 98765);
	pmutrace_sampler_free(sampler);

	sampler = START("sched:sched_process_exec", .target = actor_user(test_uid(0)));
	actor_do(actor, run_true, 0);
	record = last_field(sampler, "filename", &field);
	ck_ok(pmutrace_field_bytes(field, record, sizeof(*record), &bytes, &size, &test_error));
	ck_assert_str_eq(test_format("%.*s", (int)size, (const char *)bytes), "/bin/true");
	pmutrace_sampler_free(sampler);
}

TEST(a_users_tracepoint_keeps_its_period)
{
	test_need_bpf();
	test_need_tracefs();

	struct actor wanted =
		actor_start((struct actor_role){ test_uid(0), .pinned = true, .cpu = test_cpu(0) });
	struct actor other =
		actor_start((struct actor_role){ test_uid(1), .pinned = true, .cpu = test_cpu(0) });
	struct pmutrace_sampler *sampler = START("syscalls:sys_enter_getppid",
						 .target = actor_user(test_uid(0)), .period = 10);

	/* The two take turns in step with the period, which must not give either the other's share.
	 */
	for (int i = 0; i < 20; i++) {
		actor_do(wanted, actor_calls, 5);
		actor_do(other, actor_calls, 5);
	}
	ck_assert_uint_eq(finish(sampler, wanted.pid), 100);
	ck_assert_uint_eq(totals.samples, 10);
}
