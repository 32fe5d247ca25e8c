// SPDX-License-Identifier: MIT
/* A file lends its names only to what was mapped from it, as it was then. */
#include <dlfcn.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "common.h"

#define OTHER (PID + 1)

static uint64_t function;

/* Libraries whose one function is at the same address. */
static void build(const char *flags)
{
	test_write_text("demo.c", "int NAME(int n) { return n + 1; }\n");
	ck_assert_str_eq(
		test_shell("for n in one two; do cc -g -shared -fPIC -DNAME=$n %s demo.c -o $n; "
			   "done; cp one service",
			   flags)
			.err,
		"");
	function = BASE + number_from("nm one | grep ' one$'");
}

static struct pmutrace_record_map service(void)
{
	static char path[PATH_MAX];
	struct stat status;

	ck_assert(realpath("service", path) && !stat(path, &status));
	return (struct pmutrace_record_map){ .start = BASE,
					     .length = 1 << 20,
					     .inode = status.st_ino,
					     .device = status.st_dev,
					     .path = path };
}

static void give_id(struct pmutrace_record_map *what)
{
	const char *id = test_shell("readelf -n one | sed -n 's/.*Build ID: //p'").out;

	for (; what->build_id_size < 20; what->build_id_size++)
		ck_assert_int_eq(sscanf(id + 2 * what->build_id_size, "%2hhx",
					&what->build_id[what->build_id_size]),
				 1);
}

/* After more than a tick of the clock that dates files. */
static void later(const char *command)
{
	ck_assert_str_eq(test_shell("sleep 0.03; %s", command).err, "");
}

static const char *const copies[] = { "cp two service", "cp -p two service",
				      "rm service; cp two service" };

TEST_EACH(overwritten_between_two_runs, copies)
{
	build("-Wl,--build-id=none");
	start((struct pt_symbolizer_options){ .live = true, .monotonic = true });
	map(PID, 0, service());
	ck_assert_str_eq(name_at(PID, function), "one");
	later(copies[_i]);
	map(OTHER, 0, service());
	ck_assert_str_eq(name_at(OTHER, function), "two");
	ck_assert_str_eq(name_at(PID, function + 1), "one");
}

TEST_EACH(overwritten_before_the_record_is_read, copies)
{
	build("-Wl,--build-id=none");

	struct pmutrace_record_map recorded = service();
	uint64_t date = pt_clock_ns(CLOCK_REALTIME);

	record_time = pt_monotonic_ns();
	later(copies[_i]);
	for (int live = 0; live < 2; live++) {
		start((struct pt_symbolizer_options){
			.live = live, .monotonic = true, .ended_ns = live ? 0 : date });
		map(PID, 0, recorded);
		ck_assert_int_eq(at(PID, function)->unnamed, PMUTRACE_UNNAMED_FILE_CHANGED);
	}
}

TEST(overwritten_in_the_middle_of_a_recording)
{
	build("-Wl,--build-id=none");
	start((struct pt_symbolizer_options){
		.to_date_ns = (int64_t)(pt_clock_ns(CLOCK_REALTIME) - pt_monotonic_ns()) });
	record_time = pt_monotonic_ns();
	later("cp two service; sleep 0.1");
	map(PID, 0, service());
	record_time = pt_monotonic_ns() + PT_NS_PER_S;
	map(OTHER, 0, service());
	ck_assert_str_eq(name_at(PID, function), "?");
	ck_assert_str_eq(name_at(OTHER, function), "two");
}

static const char *const ids[] = { "-Wl,--build-id=none", "-Wl,--build-id=sha1" };

TEST_EACH(overwritten_while_we_hold_it, ids)
{
	build(ids[_i]);

	struct pmutrace_record_map what = service();

	if (_i)
		give_id(&what);
	start((struct pt_symbolizer_options){ .live = true });
	map(PID, 0, what);
	later("cp two service");
	ck_assert_int_eq(at(PID, function)->unnamed, PMUTRACE_UNNAMED_FILE_CHANGED);
}

TEST(touching_a_file_with_a_build_id_changes_nothing)
{
	build("-Wl,--build-id=sha1");

	struct pmutrace_record_map what = service();

	give_id(&what);
	start((struct pt_symbolizer_options){ .live = true });
	map(PID, 0, what);
	later("touch service; rm service");
	ck_assert_str_eq(name_at(PID, function), "one");
	ck_assert_uint_eq(at(PID, function)->functions[0].line, 1);
}

/* Two containers: one path and one inode number, on two file systems. */
TEST(twin_on_another_device)
{
	build("-Wl,--build-id=none");

	struct pmutrace_record_map what = service();

	if (!major(what.device) && strcmp(test_shell("stat -fc %%T .").out, "tmpfs\n") != 0)
		test_skip("needs a file system with a device of its own");
	start((struct pt_symbolizer_options){ .live = true });
	map(PID, 0, what);
	what.device++;
	map(OTHER, 0, what);
	ck_assert_str_eq(name_at(PID, function), "one");
	ck_assert_str_eq(name_at(OTHER, function), "?");
}

static const char *const stores[] = { "mv one flat/anything",
				      "objcopy --only-keep-debug one flat/one.debug" };

TEST_EACH(missing_file_is_found_by_its_id, stores)
{
	build("-Wl,--build-id=sha1");

	uintptr_t address = (uintptr_t)dlsym(dlopen("./service", RTLD_NOW), "one");
	struct pmutrace_record_map what = own_mapping(address);

	give_id(&what);
	later(test_format("mkdir flat; mv two flat/service; rm service; %s", stores[_i]));
	start((struct pt_symbolizer_options){ .symfs = "flat" });
	map(PID, 0, what);
	ck_assert_str_eq(name_at(PID, address), "one");
	ck_assert_uint_eq(at(PID, address)->functions[0].line, 1);
}

TEST(only_the_program_is_taken_to_have_moved_its_code)
{
	struct pmutrace_record_map library, anonymous = { .length = 4096, .path = "//anon" };

	build("");
	library = service();
	library.start = 2 * BASE;
	library.path = test_format("%s/two", getcwd((char[PATH_MAX]){ 0 }, PATH_MAX));
	library.inode = 0;
	start((struct pt_symbolizer_options){ 0 });
	map(PID, 0, service());
	map(PID, 0, library);
	ck_assert_str_eq(name_at(PID, function + BASE), "two");
	for (int i = 0; i < 2; i++) {
		anonymous.start = (function & ~4095ULL) + i * BASE;
		map(PID, 0, anonymous);
	}
	ck_assert_str_eq(name_at(PID, function), "one");
	/* The library may have been unloaded, and a JIT compiler given its place. */
	ck_assert_int_eq(at(PID, function + BASE)->origin, PT_ORIGIN_JIT);
}
