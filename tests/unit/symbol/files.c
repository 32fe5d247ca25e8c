// SPDX-License-Identifier: MIT
/* Names from ELF files that are built here, checked against binutils. */
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common.h"

static const char source[] = "#include <stdio.h>\n"
			     "static inline __attribute__((always_inline)) void inner(int n)\n"
			     "{ printf(\"%d\", n); }\n"
			     "static __attribute__((noinline)) int hidden(int n)\n"
			     "{ inner(n);\n"
			     "  return n + 1; }\n"
			     "int shown(int n) { return hidden(n) * FACTOR; }\n"
			     "int __shown(int) __attribute__((alias(\"shown\")));\n";

static char library[PATH_MAX];
static uint64_t shown, hidden;

static void build(const char *flags)
{
	test_need_program("cc");
	test_write_text("demo.c", source);
	ck_assert_str_eq(
		test_shell("rm -f demo.so; cc -O1 -shared -fPIC %s demo.c -o demo.so", flags).err,
		"");
	ck_assert_ptr_nonnull(realpath("demo.so", library));
	shown = number_from("nm demo.so | grep ' shown$'");
	hidden = number_from("nm demo.so | grep ' hidden$'");
}

static struct pmutrace_record_map mapping(void)
{
	return (struct pmutrace_record_map){ .start = BASE, .length = 1 << 20, .path = library };
}

static struct pmutrace_record_map mapping_with_id(void)
{
	const char *id = test_shell("readelf -n demo.so | sed -n 's/.*Build ID: //p'").out;
	struct pmutrace_record_map what = mapping();

	while (what.build_id_size < 20 && sscanf(id + 2 * what.build_id_size, "%2hhx",
						 &what.build_id[what.build_id_size]) == 1)
		what.build_id_size++;
	ck_assert_uint_gt(what.build_id_size, 0);
	return what;
}

static void open_plain(void)
{
	start((struct pt_symbolizer_options){ 0 });
	map(PID, 0, mapping());
}

TEST(names_and_aliases)
{
	build("-DFACTOR=3");
	open_plain();
	ck_assert_str_eq(name_at(PID, BASE + shown + 1), "shown");
	ck_assert_str_eq(name_at(PID, BASE + hidden), "hidden");
	ck_assert_str_eq(at(PID, BASE + hidden)->library->name, "demo.so");
	ck_assert_int_eq(at(PID, BASE - 1)->origin, PT_ORIGIN_UNKNOWN);
}

TEST(address_differs_from_file_offset)
{
	build("-DFACTOR=3 -Wl,-Ttext-segment=0x400000");
	open_plain();
	ck_assert_str_eq(name_at(PID, BASE + hidden - 0x400000), "hidden");
	ck_assert_uint_eq(at(PID, BASE + hidden - 0x400000)->address, hidden);
}

TEST(stripped_code_is_grouped_by_function)
{
	build("-DFACTOR=3");
	ck_assert_int_eq(test_shell("strip demo.so").status, 0);
	open_plain();
	ck_assert_str_eq(name_at(PID, BASE + shown), "shown");

	const struct pt_location *location = at(PID, BASE + hidden + 4);

	ck_assert_ptr_null(location->functions[0].name);
	ck_assert_uint_eq(location->address, hidden + 4);
	ck_assert_uint_eq(location->function_start, hidden);
	ck_assert_int_eq(location->unnamed, PMUTRACE_UNNAMED_STRIPPED);
}

static const char *const id_styles[] = { "sha1", "none" };

TEST_EACH(debug_link_is_checked, id_styles)
{
	build(test_format("-g -DFACTOR=12345 -Wl,--build-id=%s", id_styles[_i]));
	test_shell("objcopy --only-keep-debug demo.so other.debug");
	build(test_format("-g -DFACTOR=3 -Wl,--build-id=%s", id_styles[_i]));
	ck_assert_int_eq(
		test_shell("objcopy --only-keep-debug demo.so demo.debug && strip demo.so && "
			   "objcopy --add-gnu-debuglink=demo.debug demo.so")
			.status,
		0);
	open_plain();
	ck_assert_str_eq(name_at(PID, BASE + hidden), "hidden");
	ck_assert_int_eq(rename("other.debug", "demo.debug"), 0);
	open_plain();
	ck_assert_str_eq(name_at(PID, BASE + hidden), "?");
}

TEST(debug_file_by_build_id_under_symfs)
{
	build("-g -DFACTOR=3 -Wl,--build-id=0xabcdef0123456789");
	ck_assert_int_eq(test_shell("d=root/usr/lib/debug/.build-id/ab; mkdir -p $d root/opt && "
				    "objcopy --only-keep-debug demo.so $d/cdef0123456789.debug && "
				    "strip demo.so -o root/opt/demo.so")
				 .status,
			 0);
	strcpy(library, "/opt/demo.so");
	start((struct pt_symbolizer_options){ .symfs = "root" });
	map(PID, 0, mapping_with_id());
	ck_assert_str_eq(name_at(PID, BASE + hidden), "hidden");
}

TEST(rebuilt_file_gives_no_names)
{
	build("-DFACTOR=3 -Wl,--build-id");

	struct pmutrace_record_map recorded = mapping_with_id();

	build("-DFACTOR=5 -Wl,--build-id");
	start((struct pt_symbolizer_options){ 0 });
	map(PID, 0, recorded);
	ck_assert_str_eq(name_at(PID, BASE + shown), "?");
	ck_assert_int_eq(at(PID, BASE + shown)->unnamed, PMUTRACE_UNNAMED_FILE_CHANGED);
}

TEST(deleted_file_of_a_live_process)
{
	build("-DFACTOR=3");

	uintptr_t address = (uintptr_t)dlsym(dlopen(library, RTLD_NOW), "shown");

	start((struct pt_symbolizer_options){ .live = true });
	map_self();
	ck_assert_int_eq(unlink(library), 0);
	ck_assert_str_eq(name_at(getpid(), address), "shown");

	/* Gone before the symbolizer began: only root may reach it through the process. */
	start((struct pt_symbolizer_options){ .live = true });
	map_self();
	if (!geteuid())
		ck_assert_str_eq(name_at(getpid(), address), "shown");
}

static const char *const dwarf_styles[] = { "-gdwarf-2", "-gdwarf-4", "-gdwarf-5 -gz" };

TEST_EACH(lines_and_inlines_as_addr2line, dwarf_styles)
{
	int inlined = 0;

	if (!PT_HAVE_ZLIB && strstr(dwarf_styles[_i], "-gz"))
		test_skip("built without zlib");
	build(test_format("-DFACTOR=3 -U_FORTIFY_SOURCE %s", dwarf_styles[_i]));
	open_plain();
	for (uint64_t address = hidden; !strcmp(name_at(PID, BASE + address), "hidden");
	     address += 4) {
		const struct pt_location *location = at(PID, BASE + address);
		const char *ours = "";

		for (const struct pt_function *f = location->functions;
		     f < location->functions + location->function_count; f++)
			ours = test_format("%s\n%s:%u\n%s", f->name, basename(f->file), f->line,
					   ours);
		ck_assert_str_eq(ours,
				 test_shell("addr2line -fis -e demo.so %" PRIx64, address).out);
		inlined += location->function_count == 2;
	}
	ck_assert_int_gt(inlined, 0);
}

TEST(fork_exec_and_remapping)
{
	build("-DFACTOR=3");
	open_plain();
	task(PMUTRACE_RECORD_FORK, 0, 7, 7, PID);
	ck_assert_str_eq(name_at(7, BASE + shown), "shown");
	ck_assert_ptr_eq(at(7, BASE + shown), at(PID, BASE + shown));

	/* A hole in the middle leaves both sides as they were. */
	map(7, 0,
	    (struct pmutrace_record_map){
		    .start = BASE + hidden + 1, .length = 1, .path = "/none" });
	ck_assert_str_eq(name_at(7, BASE + hidden), "hidden");
	ck_assert_int_eq(at(7, BASE + hidden + 1)->unnamed, PMUTRACE_UNNAMED_FILE_MISSING);
	ck_assert_uint_eq(at(7, BASE + hidden + 2)->address, hidden + 2);

	task(PMUTRACE_RECORD_NAME, PMUTRACE_RECORD_EXEC, 7, 7, 0);
	ck_assert_int_eq(at(7, BASE + shown)->origin, PT_ORIGIN_UNKNOWN);
	ck_assert_str_eq(name_at(PID, BASE + shown), "shown");
}

TEST(more_libraries_than_descriptors)
{
	build("-g -DFACTOR=3");
	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 32, 32 }), 0);
	start((struct pt_symbolizer_options){ .live = true });
	for (int pid = 0; pid < 100; pid++) {
		struct pmutrace_record_map what = mapping();

		what.path = test_format("%s.%d", library, pid);
		ck_assert_int_eq(link(library, what.path), 0);
		map(PID + pid, 0, what);
	}
	for (int pid = 0; pid < 100; pid++) {
		ck_assert_str_eq(name_at(PID + pid, BASE + shown), "shown");
		ck_assert_uint_eq(at(PID + pid, BASE + shown)->functions[0].line, 7);
	}
}

TEST(pipes_and_cut_files_are_harmless)
{
	build("-g -DFACTOR=3");
	for (int size = 12000; size >= 0; size -= 500) {
		ck_assert_int_eq(truncate(library, size), 0);
		open_plain();
		ck_assert_uint_eq(at(PID, BASE + shown)->address, shown);
	}
	ck_assert(!unlink(library) && !mkfifo(library, 0600));
	open_plain();
	ck_assert_int_eq(at(PID, BASE + shown)->unnamed, PMUTRACE_UNNAMED_FILE_MISSING);
}

TEST(vdso)
{
	void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
	void *function = dlsym(vdso, "__vdso_clock_getres");

	if (!vdso || !function)
		test_skip("needs the x86-64 vdso");
	start((struct pt_symbolizer_options){ .live = true });
	map_self();
	ck_assert_str_eq(name_at(getpid(), (uintptr_t)function), "clock_getres");
}
