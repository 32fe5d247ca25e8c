// SPDX-License-Identifier: MIT
/* The calls for a file, a running process and a reader. */
#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pmutrace/events.h>
#include <pmutrace/reader.h>
#include <pmutrace/record.h>
#include <pmutrace/sampler.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

#include "common.h"

static const char source[] = "int puts(const char *);\n"
			     "static inline __attribute__((always_inline)) void inner(void)\n"
			     "{ puts(\"a\"); }\n"
			     "int NAME(void) { inner();\n"
			     "  return 1; }\n";

static void build(const char *name, const char *flags)
{
	test_write_text("demo.c", source);
	run("cc -g -O1 -shared -fPIC -DNAME=%s %s demo.c -o %s.so", name, flags, name);
}

static uint64_t load(const char *path, const char *name, void **handle)
{
	ck_assert_ptr_nonnull(*handle = dlopen(path, RTLD_NOW));
	return (uintptr_t)dlsym(*handle, name);
}

TEST(batch_as_addr2line)
{
	uint64_t addresses[16];
	const char *list = "", *ours = "";
	size_t count, needed;

	build("outer", "");
	open_file("outer.so", 0, NULL);
	for (size_t i = 0; i < 16; i++) {
		addresses[i] = (i ? addresses[0] : address_of("outer.so", "outer")) + i * 7 % 16;
		list = test_format("%s %" PRIx64, list, addresses[i]);
	}
	ck_fails(pmutrace_symbolizer_resolve(symbolizer, addresses, 16, frames, sizeof(*frames), 16,
					     &needed, &test_error),
		 PMUTRACE_E_SHORT_BUFFER, "16");
	ck_ok(pmutrace_symbolizer_resolve(symbolizer, addresses, 16, frames, sizeof(*frames),
					  needed, &count, &test_error));
	for (size_t i = 0, index = 0; i < count; i++) {
		ours = test_format("%s%s\n%s:%u\n", ours, frames[i].function, frames[i].file,
				   frames[i].line);
		ck_assert_uint_eq(frames[i].index, index);
		ck_assert_uint_eq(frames[i].address, addresses[index]);
		ck_assert_uint_eq(frames[i].offset, addresses[index] - addresses[0]);
		index += !(frames[i].flags & PMUTRACE_CODE_INLINED);
	}
	ck_assert_str_eq(ours, run("addr2line -fi -e outer.so %s", list));

	open_file("outer.so", PMUTRACE_SYMBOLIZER_NO_LINES, NULL);
	ck_ok(pmutrace_symbolizer_resolve(symbolizer, addresses, 16, frames, sizeof(*frames), 16,
					  &count, &test_error));
	ck_assert_ptr_null(frames[0].file);
}

TEST(parameters_can_be_left_out)
{
	if (!PT_HAVE_DEMANGLE)
		test_skip("built without libiberty");
	build("_ZN4demo4workIiEET_PKc", "");
	run("mv _Z*.so demo.so");

	uint64_t address = address_of("demo.so", "_ZN4demo4workIiEET_PKc");

	open_file("demo.so", 0, NULL);
	ck_assert_str_eq(name_at(address), "int demo::work<int>(char const*)");
	open_file("demo.so", PMUTRACE_SYMBOLIZER_NO_PARAMETERS, NULL);
	ck_assert_str_eq(name_at(address), "demo::work<int>");
}

TEST(refusals)
{
	struct pmutrace_symbolizer_options options = { .size = sizeof(options),
						       .symfs = "nowhere" };
	struct pmutrace_record record = { 0 };

	build("outer", "-c");
	ck_fails(pmutrace_symbolizer_open_file(NULL, "none", NULL, &symbolizer, &test_error),
		 PMUTRACE_E_NOT_FOUND, "none");
	ck_fails(pmutrace_symbolizer_open_file(NULL, "demo.c", NULL, &symbolizer, &test_error),
		 PMUTRACE_E_CORRUPT, "not an ELF file");
	ck_fails(pmutrace_symbolizer_open_file(NULL, "outer.so", NULL, &symbolizer, &test_error),
		 PMUTRACE_E_UNSUPPORTED, "not a linked");
	ck_fails(pmutrace_symbolizer_open_process(NULL, INT32_MAX, NULL, &symbolizer, &test_error),
		 PMUTRACE_E_NOT_FOUND, "no process");
	ck_fails(pmutrace_symbolizer_open_process(NULL, 0, &options, &symbolizer, &test_error),
		 PMUTRACE_E_NOT_FOUND, "nowhere");
	open_process(0);
	ck_fails(pmutrace_symbolizer_observe(symbolizer, &record, sizeof(record), &test_error),
		 PMUTRACE_E_INVALID, "reader");
	ck_assert_str_eq(name_at(16), "?");
	ck_assert_ptr_null(frames[0].library);
	ck_contains(pmutrace_unnamed_describe(frames[0].unnamed), "mapping");
}

TEST(libraries_come_and_go)
{
	int descriptors = 0;
	void *handle;

	build("first", "-Wl,--build-id=none");
	build("second", "-Wl,--build-id=none");
	open_process(0);
	for (int round = 0; round < 20; round++) {
		const char *name = round % 2 ? "first" : "second";
		const char *path = test_format("./%d.so", round);

		run("cp %s.so %s", name, path);

		uint64_t address = load(path, name, &handle);

		ck_assert_str_eq(name_at(address), name);
		ck_contains(frames[0].library, path + 1);
		dlclose(handle);
		ck_assert_str_eq(name_at(address), "?");
		ck_ok(pmutrace_symbolizer_trim(symbolizer, &test_error));
		descriptors = descriptors ?: test_count_fds();
		ck_assert_int_eq(test_count_fds(), descriptors);
	}
}

TEST(another_process_and_after_its_exit)
{
	int ready[2];
	uint64_t address;
	void *handle;

	build("outer", "");
	ck_assert_int_eq(pipe(ready), 0);

	pid_t child = fork();

	if (!child) {
		address = load("./outer.so", "outer", &handle);
		_exit(write(ready[1], &address, sizeof(address)) < 0 || sleep(60));
	}
	ck_assert_int_eq(read(ready[0], &address, sizeof(address)), sizeof(address));
	open_process(child);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	unlink("outer.so");
	ck_ok(pmutrace_symbolizer_trim(symbolizer, &test_error));
	ck_assert_str_eq(name_at(address), "outer");
	ck_assert_uint_eq(frames[0].line, 4);
}

TEST(library_in_a_memfd)
{
	int memory = memfd_create("plugin", 0);
	void *handle;

	build("outer", "");
	ck_assert_int_gt(sendfile(memory, open("outer.so", O_RDONLY), NULL, 1 << 20), 0);
	unlink("outer.so");

	uint64_t address = load(test_format("/proc/self/fd/%d", memory), "outer", &handle);

	open_process(0);
	ck_assert_str_eq(name_at(address), "outer");
}

TEST(library_in_a_zip_archive)
{
	long page = sysconf(_SC_PAGESIZE);

	build("first", "-nostdlib");
	build("second", "-nostdlib");
	/* Prints where the second starts. */
	test_write_text("pack.py",
			"import struct, sys, zipfile\n"
			"with zipfile.ZipFile('app.apk', 'w') as archive:\n"
			"    archive.comment = b'a comment'\n"
			"    for name in 'first.so', 'second.so':\n"
			"        info = zipfile.ZipInfo('lib/' + name)\n"
			"        at = archive.fp.tell() + 34 + len(info.filename)\n"
			"        pad = -at % int(sys.argv[1])\n"
			"        info.extra = struct.pack('<HH', 0xD935, pad) + bytes(pad)\n"
			"        archive.writestr(info, open(name, 'rb').read())\n"
			"print(at + pad)\n");

	long start = strtol(run("python3 pack.py %ld", page), NULL, 10);
	uint64_t address = address_of("second.so", "second");
	char *code = mmap(NULL, address + 1, PROT_READ | PROT_EXEC, MAP_PRIVATE,
			  open("app.apk", O_RDONLY), start);

	open_process(0);
	for (int round = 0; round < 2; round++) {
		ck_assert_str_eq(name_at((uintptr_t)code + address), "second");
		ck_contains(frames[0].library, "/app.apk!/lib/second.so");
		ck_assert_uint_eq(frames[0].line, 4);
		ck_ok(pmutrace_symbolizer_trim(symbolizer, &test_error));
	}
}

TEST(code_that_was_moved_to_anonymous_memory)
{
	size_t page = sysconf(_SC_PAGESIZE);
	void *handle;

	build("outer", "-Wl,-z,separate-code");

	uint64_t address = load("./outer.so", "outer", &handle);
	void *code = (void *)(address / page * page);
	void *copy = mmap(NULL, page, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ck_assert_ptr_eq(
		mremap(memcpy(copy, code, page), page, page, MREMAP_MAYMOVE | MREMAP_FIXED, code),
		code);
	open_process(0);
	ck_assert_str_eq(name_at(address), "outer");
}

TEST(kernel_address_comes_back_as_an_offset)
{
	uint64_t address = strtoull(run("grep -m1 ' vfs_read$' /proc/kallsyms"), NULL, 16);

	if (!address)
		test_skip("the kernel hides its addresses from this user");
	open_process(0);
	ck_assert_str_eq(name_at(address + 4), "vfs_read");
	ck_assert_uint_eq(frames[0].flags, PMUTRACE_CODE_KERNEL);
	ck_assert_uint_eq(frames[0].offset, 4);
	ck_assert_uint_lt(frames[0].address, 1 << 28);
}

static __attribute__((noinline, no_sanitize("address"))) void touch(volatile char *pages,
								    size_t count)
{
	for (size_t i = 0, page = sysconf(_SC_PAGESIZE); i < count; i++)
		pages[i * page] = 1;
}

TEST(stacks_of_a_sampler)
{
	struct pmutrace_sampler_options options = { .size = sizeof(options),
						    .flags = PMUTRACE_SAMPLER_SIDE_BAND,
						    .period = 1,
						    .stack = PMUTRACE_SAMPLER_STACK_DWARF };
	char *pages = mmap(NULL, 10 * sysconf(_SC_PAGESIZE), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct pmutrace_sampler *sampler;
	struct pmutrace_events *events;
	struct pmutrace_record record;
	size_t got, count, touches = 0;

	test_need_user_events();
	ck_ok(pmutrace_events_resolve(NULL, "page-faults:u", NULL, &events, &test_error));
	ck_ok(pmutrace_sampler_open(events, &options, &sampler, &test_error));

	struct pmutrace_reader *reader = pmutrace_sampler_reader(sampler);

	ck_ok(pmutrace_symbolizer_open_reader(reader, NULL, &symbolizer, &test_error));
	ck_ok(pmutrace_sampler_start(sampler, &test_error));
	touch(pages, 10);
	ck_ok(pmutrace_sampler_stop(sampler, &test_error));
	while (!pmutrace_reader_read(reader, &record, sizeof(record), 1, -1, &got, NULL) && got) {
		ck_ok(pmutrace_symbolizer_observe(symbolizer, &record, sizeof(record),
						  &test_error));
		ck_ok(pmutrace_symbolizer_stack(symbolizer, &record, sizeof(record), frames,
						sizeof(*frames), MOST_FRAMES, &count, &test_error));
		ck_assert_int_eq(count > 0, record.type == PMUTRACE_RECORD_SAMPLE);
		if (count < 2 || !frames[0].function ||
		    strncmp(frames[0].function, "touch", 5) != 0)
			continue;
		ck_assert_str_eq(frames[1].function, "test_stacks_of_a_sampler");
		ck_assert_uint_eq(frames[1].index, 1);
		touches++;
	}
	/* Its own code may have to be paged in too. */
	ck_assert_uint_ge(touches, 10);
	ck_assert_uint_le(touches, 12);
	pmutrace_sampler_free(sampler);
	pmutrace_events_free(events);
	pmutrace_symbolizer_free(symbolizer);
}
