// SPDX-License-Identifier: MIT
/* Names from kallsyms and from JIT map files. */
#include "common.h"
#include "symbol/elf/search.h"

static const char kallsyms[] = "ffffffff81000000 T _text\n"
			       "ffffffff81000100 t __first\n"
			       "ffffffff81000100 T first\n"
			       "ffffffff81000200 T _etext\n"
			       "ffffffff81000300 D data\n"
			       "ffffffffc0000000 t play\t[snd_pcm]\n";

static void map_kernel(uint64_t text)
{
	map(-1, PMUTRACE_RECORD_KERNEL,
	    (struct pmutrace_record_map){ .start = text,
					  .length = 0x200,
					  .offset = text,
					  .path = "[kernel.kallsyms]_text" });
}

TEST(kernel_and_modules)
{
	start((struct pt_symbolizer_options){ .kallsyms = kallsyms,
					      .kallsyms_size = strlen(kallsyms) });
	ck_assert_str_eq(name_at(-1, 0xffffffff810001ff), "first");
	ck_assert_str_eq(name_at(-1, 0xffffffff81000200), "?");
	ck_assert_str_eq(name_at(-1, 0xffffffffc0000010), "play");
	ck_assert_str_eq(at(-1, 0xffffffffc0000010)->library->name, "[snd_pcm]");
	ck_assert_int_eq(at(-1, 0xffffffffc0000010)->origin, PT_ORIGIN_KERNEL);
	ck_assert_str_eq(name_at(-1, 0xffffffffc0100000), "?");
}

TEST(kernel_of_another_boot_is_moved)
{
	test_write_text("root/proc/kallsyms", kallsyms);
	start((struct pt_symbolizer_options){ .symfs = "root" });
	map_kernel(0xffffffff85000000);
	map(-1, PMUTRACE_RECORD_KERNEL,
	    (struct pmutrace_record_map){ .start = 0xffffffffc0000000,
					  .length = 4096,
					  .path = "/lib/modules/snd-hda.ko.xz" });
	ck_assert_str_eq(name_at(-1, 0xffffffff85000110), "first");
	ck_assert_uint_eq(at(-1, 0xffffffff85000110)->address, 0x110);
	ck_assert_str_eq(name_at(-1, 0xffffffffc0000010), "?");
	ck_assert_str_eq(at(-1, 0xffffffffc0000010)->library->name, "[snd_hda]");
}

TEST(hidden_addresses_are_reported)
{
	static const char zeros[] = "0000000000000000 T _text\n0000000000000000 T first\n";

	start((struct pt_symbolizer_options){ .kallsyms = zeros, .kallsyms_size = strlen(zeros) });
	ck_assert_str_eq(name_at(-1, 0xffffffff81000100), "?");
	ck_assert_int_eq(at(-1, 0xffffffff81000100)->unnamed, PMUTRACE_UNNAMED_KERNEL_HIDDEN);
}

TEST(running_kernel_names_only_its_own_recordings)
{
	uint64_t address = number_from("grep -m1 ' vfs_read$' /proc/kallsyms");

	if (!address)
		test_skip("the kernel hides its addresses from this user");
	start((struct pt_symbolizer_options){ .live = true });
	ck_assert_str_eq(name_at(-1, address + 4), "vfs_read");
	start((struct pt_symbolizer_options){ 0 });
	map_kernel(number_from("grep -m1 ' _stext$' /proc/kallsyms"));
	ck_assert_str_eq(name_at(-1, address + 4), "?");
}

TEST(copy_of_the_running_kernel_serves_until_an_address_is_outside_it)
{
	uint64_t text = number_from("grep -m1 ' _stext$' /proc/kallsyms");
	uint64_t address = number_from("grep -m1 ' vfs_read$' /proc/kallsyms");
	struct pmutrace_record_map what = {
		.start = text, .length = 1 << 30, .offset = text, .path = "[kernel.kallsyms]_stext"
	};
	struct pt_build_id id = { 0 };
	char path[256], notes[4096];
	FILE *file = text ? fopen("/sys/kernel/notes", "re") : NULL;

	if (!file)
		test_skip("the kernel hides its addresses or its build id from this user");
	pt_build_id_from_notes(notes, fread(notes, 1, sizeof(notes), file), false, &id);
	fclose(file);
	setenv("HOME", ".", 1);
	ck_assert(pt_search_cache_path(&id, "kallsyms", path, sizeof(path)));
	test_write_text(path, "1000 T _stext\n1100 T copied\n1200 T _etext\n");
	what.build_id_size = id.size;
	memcpy(what.build_id, id.bytes, id.size);
	start((struct pt_symbolizer_options){ 0 });
	map(-1, PMUTRACE_RECORD_KERNEL, what);
	ck_assert_str_eq(name_at(-1, text + 0x104), "copied");
	ck_assert_str_eq(name_at(-1, address + 4), "vfs_read");
}

static void map_anonymous(void)
{
	map(PID, 0,
	    (struct pmutrace_record_map){ .start = 0x1000, .length = 0x1000, .path = "//anon" });
}

TEST(jit_map)
{
	test_write_text("root/tmp/perf-4242.map",
			"\xef\xbb\xbf"
			"1000 10 JS:^fib a.js:1\r\n\r\n"
			"0x1100 0x10 old\n1100 10 JS:*fib a.js:1\njunk\n1A00 8 Ljava/A;::b");
	start((struct pt_symbolizer_options){ .symfs = "root" });
	map_anonymous();
	ck_assert_str_eq(name_at(PID, 0x1001), "JS:fib a.js:1");
	ck_assert_str_eq(name_at(PID, 0x1101), "JS:fib a.js:1");
	ck_assert_str_eq(name_at(PID, 0x1a07), "Ljava/A;::b");
	ck_assert_str_eq(name_at(PID, 0x1a08), "?");
	ck_assert_int_eq(at(PID, 0x1a08)->origin, PT_ORIGIN_JIT);
}

TEST(jit_map_that_grows)
{
	test_write_text("root/tmp/perf-4242.map", "1000 10 one\n1100 10 tw");
	start((struct pt_symbolizer_options){ .live = true, .symfs = "root" });
	map_anonymous();
	ck_assert_str_eq(name_at(PID, 0x1000), "one");
	test_shell("echo o >>root/tmp/perf-4242.map");
	ck_assert_str_eq(name_at(PID, 0x1100), "two");
	test_shell("echo 1000 10 three >>root/tmp/perf-4242.map");
	ck_assert_str_eq(name_at(PID, 0x1001), "three");
}

TEST(jit_code_replaces_older_code_that_starts_elsewhere)
{
	test_write_text("root/tmp/perf-4242.map",
			"1010 10 old\n1020 40 older\n1000 30 new\n1008 4 newest\n");
	start((struct pt_symbolizer_options){ .symfs = "root" });
	map_anonymous();
	ck_assert_str_eq(name_at(PID, 0x1009), "newest");
	ck_assert_str_eq(name_at(PID, 0x1011), "new");
	ck_assert_str_eq(name_at(PID, 0x102f), "new");
	ck_assert_str_eq(name_at(PID, 0x1030), "older");
}
