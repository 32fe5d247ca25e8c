// SPDX-License-Identifier: MIT
/* Names from kallsyms. */
#include <linux/bpf.h>
#include <sys/syscall.h>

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

/* A filter that is attached to nothing. Gives its descriptor, and its address as kallsyms has it.
 */
static int load_program(const char *name, uint64_t *address)
{
	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					 { .code = BPF_JMP | BPF_EXIT } };
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insn_cnt = PT_COUNT(code);
	attr.insns = (uintptr_t)code;
	attr.license = (uintptr_t) "MIT";
	snprintf(attr.prog_name, sizeof(attr.prog_name), "%s%d", name, getpid());

	int fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));

	*address =
		number_from(test_format("grep '_%s\\s' /proc/kallsyms || echo 0", attr.prog_name));
	if (fd < 0 || !*address)
		test_skip("needs BPF programs that are listed in kallsyms");
	return fd;
}

static const char *listed_name(const char *name)
{
	return test_shell("grep -o 'bpf_prog_[0-9a-f]*_%s%d' /proc/kallsyms | tr -d '\\n'", name,
			  getpid())
		.out;
}

TEST(bpf_program_has_its_name_only_while_it_is_loaded)
{
	uint64_t early, late;

	test_need_root();

	int first = load_program("early", &early);
	const char *name = listed_name("early");

	start((struct pt_symbolizer_options){ .live = true, .monotonic = true });
	ck_assert_str_eq(name_at(-1, early + 1), name);
	close(first);

	/* It may take the place of the first, or lie right after it. */
	int second = load_program("late", &late);

	ck_assert_str_eq(name_at(-1, late + 1), listed_name("late"));
	ck_assert_str_ne(name_at(-1, early + 1), name);
	close(second);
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
	test_write_text(path, "1000 T _stext\n");
	test_shell(
		"awk 'BEGIN { for (i = 1; i < 3000; i++) "
		"printf \"%%x t __alias\\n%%x T copied%%d\\n\", 4096 + 16 * i, 4096 + 16 * i, i }' >>%s",
		path);
	what.build_id_size = id.size;
	memcpy(what.build_id, id.bytes, id.size);
	start((struct pt_symbolizer_options){ 0 });
	map(-1, PMUTRACE_RECORD_KERNEL, what);
	for (uint64_t i = 2998; i; i--)
		ck_assert_str_eq(name_at(-1, text + 16 * i + i % 16),
				 test_format("copied%d", (int)i));
	ck_assert_str_eq(name_at(-1, address + 4), "vfs_read");
}

static const char *const listings[] = { kallsyms, NULL };

TEST_EACH(no_location_shows_where_the_kernel_lies, listings)
{
	/* In the kernel, in a module, in code of no module, and below them all. */
	static const uint64_t addresses[] = { 0xffffffff81000104, 0xffffffffc0000014,
					      0xffffffffc0400014, 0xffff800000000014 };

	start((struct pt_symbolizer_options){ .kallsyms = listings[_i],
					      .kallsyms_size = strlen(kallsyms) });
	for (size_t i = 0; i < PT_COUNT(addresses); i++) {
		for (int32_t pid = -1; pid < 1; pid++) {
			const struct pt_location *location = at(pid, addresses[i]);

			ck_assert_uint_lt(location->address, 0x10000);
			ck_assert_uint_le(location->function_start, location->address);
		}
	}
	ck_assert_uint_ne(at(-1, addresses[2])->address, at(-1, addresses[3])->address);
}

TEST(listing_as_editors_save_it)
{
	static const char saved[] = "\xef\xbb\xbf"
				    "FFFFFFFF81000000 T first\r\n\r\n"
				    "ffffffffc0000000 t play    [snd_pcm]  \r\n";

	start((struct pt_symbolizer_options){ .kallsyms = saved, .kallsyms_size = strlen(saved) });
	ck_assert_str_eq(name_at(-1, 0xffffffff81000010), "first");
	ck_assert_str_eq(name_at(-1, 0xffffffffc0000010), "play");
	ck_assert_str_eq(at(-1, 0xffffffffc0000010)->library->name, "[snd_pcm]");
}
