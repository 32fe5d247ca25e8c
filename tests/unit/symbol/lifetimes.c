// SPDX-License-Identifier: MIT
/* What is kept of processes, and what that costs. */
#include <dlfcn.h>
#include <limits.h>

#include "base/clock.h"
#include "symbol/state.h"

/* Last, since its global has the name of many parameters. */
#include "common.h"

static uint64_t function;

static void map_library(int32_t pid, const char *name)
{
	char path[PATH_MAX];

	if (!function) {
		test_write_text("demo.c", "int work(int n) { return n + 1; }\n");
		test_shell("cc -g -shared -fPIC demo.c -o demo.so");
		function = BASE + number_from("nm demo.so | grep ' work$'");
	}
	ck_assert(!link("demo.so", name) && realpath(name, path));
	map(pid, 0, (struct pmutrace_record_map){ .start = BASE, .length = 1 << 20, .path = path });
}

static size_t modules(void)
{
	return symbolizer->modules.count - symbolizer->modules.free_numbers.count;
}

static void forget(void)
{
	ck_ok(pt_symbolizer_forget(symbolizer, &test_error));
}

TEST(process_lasts_as_long_as_its_last_thread)
{
	start((struct pt_symbolizer_options){ 0 });
	map_library(PID, "a.so");
	task(PMUTRACE_RECORD_FORK, 0, PID, PID + 1, PID);
	task(PMUTRACE_RECORD_NAME, 0, PID, PID + 2, 0);
	for (int tid = PID; tid < PID + 3; tid++) {
		forget();
		ck_assert_str_eq(name_at(PID, function), "work");
		task(PMUTRACE_RECORD_EXIT, 0, PID, tid, 1);
	}
	/* It is still sampled while it exits. */
	ck_assert_str_eq(name_at(PID, function), "work");
	forget();
	ck_assert(!symbolizer->spaces.count && !modules());
}

TEST(descriptors_and_modules_stay_flat)
{
	int descriptors = test_count_fds();

	test_write_text("root/tmp/other", "");
	start((struct pt_symbolizer_options){ .live = true, .symfs = "root" });
	for (int pid = PID; pid < PID + 600; pid++) {
		test_write_text(test_format("root/tmp/perf-%d.map", pid), "1000 10 generated\n");
		map_library(pid, test_format("%d.so", pid));
		map(pid, 0,
		    (struct pmutrace_record_map){
			    .start = 0x1000, .length = 16, .path = "//anon" });
		ck_assert_str_eq(name_at(pid, function), "work");
		ck_assert_str_eq(name_at(pid, 0x1000), "generated");
		task(PMUTRACE_RECORD_EXIT, 0, pid, pid, 1);
		if (pid % 10 == 1) {
			forget();
			ck_assert_int_eq(test_count_fds(), descriptors);
		}
	}
	ck_assert_uint_le(symbolizer->modules.count, 20);
}

TEST(ended_processes_go_without_being_asked)
{
	start((struct pt_symbolizer_options){ 0 });
	map_library(PID, "a.so");
	for (int pid = PID + 1; pid < PID + 5000; pid++) {
		record_time += PT_NS_PER_S / 10;
		task(PMUTRACE_RECORD_FORK, 0, pid, pid, PID);
		task(PMUTRACE_RECORD_EXIT, 0, pid, pid, PID);
	}
	ck_assert_uint_le(symbolizer->spaces.count, 12);
}

TEST(live_source_notices_what_went_without_a_record)
{
	start((struct pt_symbolizer_options){ .live = true });
	map_library(PID, "a.so");

	void *library = dlopen("./a.so", RTLD_NOW);
	uintptr_t address = (uintptr_t)dlsym(library, "work");

	map_self();
	dlclose(library);
	/* Samples of both may still come. */
	forget();
	ck_assert_str_eq(name_at(PID, function), "work");
	ck_assert_str_eq(name_at(getpid(), address), "work");
	forget();
	ck_assert_uint_eq(symbolizer->spaces.count, 1);
	ck_assert_int_eq(at(getpid(), address)->origin, PT_ORIGIN_UNKNOWN);
	ck_assert_str_eq(name_at(getpid(), (uintptr_t)map_self), "map_self");
}

/* From the top down, as the kernel hands out addresses. */
static uint64_t cost_of_mappings(uint64_t count)
{
	struct pmutrace_record_map what = { .size = sizeof(what),
					    .length = 4096,
					    .path = "[code]" };
	struct pmutrace_record record = { .type = PMUTRACE_RECORD_MAP,
					  .pid = PID,
					  .detail = &what };
	uint64_t before = pt_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int rc = 0;

	start((struct pt_symbolizer_options){ 0 });
	for (what.start = count * 4096; what.start; what.start -= 4096)
		rc |= pt_symbolizer_observe(symbolizer, &record, NULL);
	ck_assert_int_eq(rc, 0);
	return pt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;
}

TEST(mappings_take_linear_time)
{
	uint64_t few = cost_of_mappings(10000);

	/* The square would give 256 times. */
	ck_assert_uint_lt(cost_of_mappings(160000), 64 * few);
}
