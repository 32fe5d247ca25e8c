// SPDX-License-Identifier: MIT
/* Names for files whose symbols and DWARF are elsewhere, checked against the whole file. */
#include <inttypes.h>

#include "common.h"

static const char source[] =
	"int printf(const char *, ...);\n"
	"__attribute__((cold, noreturn)) void abort(void);\n"
	"static inline int checked(int n) { if (n < 0) { printf(\"bad\"); abort(); } return n; }\n"
	"static inline void show(int n) { for (int i = 0; i < n; i++) printf(\"%d\", checked(i ^ n)); }\n"
	"static __attribute__((noinline)) int HIDDEN(int n) { show(n);\n"
	"  return checked(n - 7) + 1; }\n"
	"int SHOWN(int n) { return HIDDEN(n) * 3; }\n";

static void build(const char *compiler, const char *output)
{
	test_write_text("demo.c", source);
	run("for n in a b; do %s -O2 -fPIC -DSHOWN=shown_$n -DHIDDEN=hidden_$n -c demo.c -o $n.o; "
	    "done; cc -shared -Wl,--build-id a.o b.o -o %s",
	    compiler, output);
}

/* Every frame of every address in .text. */
static const char *all_frames(const char *path, const char *symfs)
{
	uint64_t start, size;
	char *text = NULL;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	ck_assert_int_eq(sscanf(run("objdump -h %s | awk '$2 == \".text\" { print $3, $4 }'", path),
				"%" SCNx64 " %" SCNx64, &size, &start),
			 2);
	open_file(path, 0, symfs);
	for (uint64_t at = 0; at < size; at++)
		for (size_t i = 0, count = frames_at(start + at); i < count; i++)
			fprintf(out, "%" PRIx64 " %s %s:%u\n", at, frames[i].function ?: "?",
				frames[i].file ?: "", frames[i].line);
	fclose(out);

	const char *kept = test_format("%s", text);

	free(text);
	return kept;
}

static void check_same(const char *ours, const char *whole)
{
	size_t at = 0;

	ck_contains(whole, " checked /");
	while (ours[at] && ours[at] == whole[at])
		at++;
	at -= at < 30 ? at : 30;
	ck_assert_msg(!strcmp(ours, whole), "'%.200s' is not '%.200s'", ours + at, whole + at);
}

static const struct {
	const char *needs, *compiler, *then, *symfs;
} splits[] = {
	{ "gcc", "gcc -gdwarf-5", "true" },
	{ "gcc", "gcc -gdwarf-4", "true" },
	{ "clang", "clang -gdwarf-5", "true" },
	{ "clang", "clang -gdwarf-4", "true" },
	{ "gcc", "gcc -gdwarf-5", "mkdir flat; mv *.dwo flat", "flat" },
	{ "dwp", "gcc -gdwarf-4", "dwp -e split.so -o split.so.dwp; rm *.dwo" },
	{ "llvm-dwp", "clang -gdwarf-5", "llvm-dwp -e split.so -o split.so.dwp; rm *.dwo" },
	{ "llvm-dwp", "clang -gdwarf-4", "llvm-dwp -e split.so -o split.so.dwp; rm *.dwo" },
};

TEST_EACH(split_dwarf, splits)
{
	test_need_program(splits[_i].needs);
	build(splits[_i].compiler, "whole.so");
	build(test_format("%s -gsplit-dwarf", splits[_i].compiler), "split.so");
	run("%s", splits[_i].then);
	check_same(all_frames("split.so", splits[_i].symfs), all_frames("whole.so", NULL));
}

TEST(split_dwarf_of_another_build_is_not_used)
{
	build("gcc -g -gsplit-dwarf", "split.so");
	build("gcc -g -gsplit-dwarf -Dchecked=renamed", "other.so");

	const char *all = all_frames("split.so", NULL);

	ck_contains(all, " hidden_a /");
	ck_assert_ptr_null(strstr(all, "renamed"));
}

#define DEBUG_FILE "objcopy --only-keep-debug whole.so demo.debug; strip whole.so -o demo.so; "
#define TWINS DEBUG_FILE "cp demo.debug twin.debug; "
#define ID "id=$(readelf -n demo.so | sed -n 's/.*Build ID: //p'); "
#define BY_ID ID "d=root/usr/lib/debug/.build-id/$(echo $id | cut -c-2); f=$(echo $id | cut -c3-); "
#define LINK "; objcopy --add-gnu-debuglink=demo.debug demo.so"

static const struct {
	const char *needs, *command;
} moves[] = {
	/* dwz alone; with a shared file by GNU's link, by a relative one and by DWARF 5's. */
	{ "dwz", DEBUG_FILE "dwz demo.debug" LINK },
	{ "dwz", TWINS "dwz -m $PWD/shared.debug demo.debug twin.debug" LINK },
	{ "dwz", TWINS "mkdir up; dwz -r -m up/shared.debug demo.debug twin.debug" LINK },
	{ "dwz", TWINS "dwz -5 -m $PWD/shared.debug demo.debug twin.debug" LINK },
	/* As Fedora lays it out: the link is relative to the file, not to its name by build id. */
	{ "dwz", TWINS BY_ID "t=root/usr/lib/debug; mkdir -p $d $t/usr/bin $t/common; "
			     "dwz -m $t/common/all -M ../../common/all demo.debug twin.debug; "
			     "mv $t/common $t/usr/; mv demo.debug $t/usr/bin; mkdir $t/usr/bin/x; "
			     "mv $t/usr/bin/demo.debug $t/usr/bin/x; "
			     "ln -s ../../usr/bin/x/demo.debug $d/$f.debug" },
	{ "dwz", TWINS "dwz -m root/one -M /gone/shared.debug demo.debug twin.debug; "
		       "mv demo.debug root/two" },
	/* Stores by build id. */
	{ "strip", DEBUG_FILE "mv demo.debug root/any-name" },
	{ "strip", DEBUG_FILE "cp demo.so root/a; cp whole.so root/b; cp demo.so root/c" },
	{ "strip", DEBUG_FILE ID "mkdir root/$id; mv demo.debug root/$id/debuginfo" },
	{ "strip", DEBUG_FILE ID "d=home/.cache/debuginfod_client/$id; mkdir -p $d; "
				 "mv demo.debug $d/debuginfo" },
	{ "strip", DEBUG_FILE ID "mkdir -p cache/$id; mv demo.debug cache/$id/debuginfo" },
#if PT_HAVE_ZLIB
	{ "strip", "objcopy --compress-debug-sections=zlib-gnu whole.so demo.so" },
#endif
};

TEST_EACH(debug_information_elsewhere, moves)
{
	test_need_program(moves[_i].needs);
	build("gcc -g", "whole.so");
	run("mkdir root; %s", moves[_i].command);
	setenv("HOME", "home", 1);
	setenv("DEBUGINFOD_CACHE_PATH", "cache", 1);
	check_same(all_frames("demo.so", "root"), all_frames("whole.so", NULL));
}

TEST(packed_symbols_add_to_the_exports)
{
	if (!PT_HAVE_LZMA)
		test_skip("built without liblzma");
	test_need_program("xz");
	build("gcc", "whole.so");
	run("objcopy --only-keep-debug whole.so mini; objcopy -S -K hidden_a mini; xz mini; "
	    "strip whole.so -o demo.so; objcopy --add-section .gnu_debugdata=mini.xz demo.so");
	open_file("demo.so", 0, NULL);
	ck_assert_str_eq(name_at(address_of("whole.so", "hidden_a")), "hidden_a");
	ck_assert_str_eq(name_at(address_of("whole.so", "shown_a")), "shown_a");
	ck_assert_str_eq(name_at(address_of("whole.so", "hidden_b")), "?");
	ck_assert_uint_eq(frames[0].unnamed, PMUTRACE_UNNAMED_STRIPPED);
}

static const char *const go_flags[] = { "", "-buildmode=pie", "-ldflags=-linkmode=external",
					"-buildmode=pie -ldflags=-linkmode=external" };

TEST(stripped_go)
{
	test_need_program("go");
	test_write_text("main.go", "package main\n"
				   "type box struct{ n int }\n"
				   "//go:noinline\n"
				   "func (b *box) grind() int { return b.n * 3 }\n"
				   "func main() { println((&box{2}).grind()) }\n");
	/* The other ways compile the runtime anew. */
	for (size_t i = 0; i < (getenv("PMUTRACE_TEST_SLOW") ? 4 : 1); i++) {
		run("CC=cc CGO_ENABLED=%d GOFLAGS= go build %s -o whole main.go; strip whole -o bare",
		    i > 1, go_flags[i]);
		open_file("bare", 0, NULL);
		ck_assert_str_eq(name_at(address_of("whole", "main.(*box).grind") + 2),
				 "main.(*box).grind");
		ck_assert_uint_eq(frames[0].offset, 2);
		ck_assert_str_eq(name_at(address_of("whole", "runtime.main")), "runtime.main");
		ck_assert_str_eq(name_at(address_of("whole", "runtime.goexit.abi0")),
				 "runtime.goexit");
	}
}
