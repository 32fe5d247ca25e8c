// SPDX-License-Identifier: MIT
/* Naming the addresses of a file and of this process. */
#include "flow.h"

static uint64_t in_library;

static void build_library(void)
{
	test_need_program("cc");
	test_write_text("demo.c", "int puts(const char *);\n"
				  "static inline int inner(void) { return puts(\"a\"); }\n"
				  "int _Z5outerv(void) { return inner() + 1; }\n");
	in_library = strtoull(
		test_shell(
			"cc -g -gsplit-dwarf -O2 -fPIC -c demo.c && cc -shared demo.o -o demo.so && "
			"nm demo.so | grep outer")
			.out,
		NULL, 16);
	ck_assert_uint_ne(in_library, 0);
}

/* A file that cannot be read costs names and lines, which the frames then show. */
static void resolve(struct run *run, struct pmutrace_symbolizer *symbolizer, uint64_t first)
{
	uint64_t addresses[] = { first, first + 4, first + 8, 1 };
	size_t count;

	ROWS(symbolizer_frame, frames, 32);
	TRY(pmutrace_symbolizer_resolve, symbolizer, addresses, 4, ROOM(frames), 32, &count);
	for (size_t i = 0; i < count; i++) {
		note_text(run, ROW(frames, i)->function ?: "");
		note(run, ROW(frames, i)->line);
		run->unnamed += !ROW(frames, i)->function;
		run->summary_size += ROW(frames, i)->line;
	}
}

static void name_addresses(struct run *run)
{
	MAKE(symbolizer, file, pmutrace_symbolizer_open_file, NULL, "demo.so",
	     OPTIONS(symbolizer_options, .symfs = "."));
	MAKE(symbolizer, process, pmutrace_symbolizer_open_process, NULL, 0,
	     OPTIONS(symbolizer_options, .flags = PMUTRACE_SYMBOLIZER_NO_LINES));
	for (int round = 0; round < 2 && !run->status; round++) {
		TRY(pmutrace_symbolizer_trim, file);
		TRY(pmutrace_symbolizer_trim, process);
		resolve(run, file, in_library);
		if (!run->status)
			resolve(run, process, (uintptr_t)name_addresses);
	}
	if (!run->status)
		flow_halfway(run);
}

const struct flow symbols_flow = { "symbols", build_library, name_addresses };
