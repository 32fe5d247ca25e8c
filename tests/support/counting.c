// SPDX-License-Identifier: MIT
#include "counting.h"

#include <sched.h>
#include <sys/mman.h>
#include <time.h>

struct pmutrace_context *counting_context;
struct pmutrace_count rows[COUNTING_ROWS];

int counting_try(const char *events, uint32_t flags, const struct pmutrace_target_options *target,
		 struct pmutrace_counters **counters)
{
	struct pmutrace_counters_options options = { .size = sizeof(options), .flags = flags };
	struct pmutrace_events *resolved = NULL;
	struct pmutrace_target *made = NULL;
	int rc = pmutrace_events_resolve(counting_context, events, NULL, &resolved, &test_error);

	if (!rc && target) {
		struct pmutrace_target_options sized = *target;

		sized.size = sizeof(sized);
		rc = pmutrace_target_new(counting_context, &sized, &made, &test_error);
		options.target = made;
	}
	if (!rc)
		rc = pmutrace_counters_open(resolved, &options, counters, &test_error);
	pmutrace_target_free(made);
	pmutrace_events_free(resolved);
	return rc;
}

/* In the guest, each test sets the permissions that it means to have. */
static void need_the_right(const char *events, const struct pmutrace_target_options *target)
{
	if (getenv("PMUTRACE_GUEST"))
		return;
	test_need_user_events();
	if (!strstr(events, ":u"))
		test_need_kernel_events();
	if (target && (target->flags & PMUTRACE_TARGET_MACHINE || target->cpus))
		test_need_cpu_events();
}

struct pmutrace_counters *counting_start(const char *events, uint32_t flags,
					 const struct pmutrace_target_options *target)
{
	struct pmutrace_counters *counters = NULL;
	int rc = counting_try(events, flags, target, &counters);

	if (rc)
		need_the_right(events, target);
	ck_ok(rc);
	ck_ok(pmutrace_counters_start(counters, &test_error));
	return counters;
}

size_t counting_read(struct pmutrace_counters *counters, uint32_t mode)
{
	size_t count = 0;

	ck_ok(mode ? pmutrace_counters_read_by(counters, mode, rows, sizeof(*rows), COUNTING_ROWS,
					       &count, &test_error) :
		     pmutrace_counters_read(counters, rows, sizeof(*rows), COUNTING_ROWS, &count,
					    &test_error));
	return count;
}

const char *counting_repeat(const char *event, int times)
{
	const char *text = event;

	while (--times)
		text = test_format("%s,%s", text, event);
	return text;
}

/* A sanitizer's checks would fault in pages of their own. */
__attribute__((no_sanitize("address", "undefined"))) void counting_fault(size_t pages)
{
	size_t page = sysconf(_SC_PAGESIZE), size = (pages + 1) * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		((volatile char *)memory)[i * page] = 1;
	munmap(memory, size);
}

static uint64_t thread_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void counting_spin(uint64_t ns)
{
	for (uint64_t end = thread_ns() + ns; thread_ns() < end;)
		for (volatile int i = 0; i < 20000; i++)
			;
}

void counting_pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		test_skip("needs to run on CPUs 0 and 1");
}
