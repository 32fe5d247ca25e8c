// SPDX-License-Identifier: MIT
#include "common.h"

#include <stdarg.h>

struct pmutrace_symbolizer *symbolizer;
struct pmutrace_symbolizer_frame frames[MOST_FRAMES];

void open_file(const char *path, uint32_t flags, const char *symfs)
{
	struct pmutrace_symbolizer_options options = { sizeof(options), flags, symfs };

	pmutrace_symbolizer_free(symbolizer);
	ck_ok(pmutrace_symbolizer_open_file(NULL, path, &options, &symbolizer, &test_error));
}

void open_process(int32_t pid)
{
	pmutrace_symbolizer_free(symbolizer);
	ck_ok(pmutrace_symbolizer_open_process(NULL, pid, NULL, &symbolizer, &test_error));
}

size_t frames_at(uint64_t address)
{
	size_t count;

	ck_ok(pmutrace_symbolizer_resolve(symbolizer, &address, 1, frames, sizeof(*frames),
					  MOST_FRAMES, &count, &test_error));
	return count;
}

const char *name_at(uint64_t address)
{
	const char *name = frames[frames_at(address) - 1].function;

	return name ? name : "?";
}

const char *run(const char *fmt, ...)
{
	char command[4096];
	va_list args;

	va_start(args, fmt);
	ck_assert_int_lt(vsnprintf(command, sizeof(command), fmt, args), sizeof(command));
	va_end(args);

	struct test_output done = test_shell("set -e; %s", command);

	ck_assert_msg(!done.status, "%.500s: %.1000s", command, done.err);
	return done.out;
}

uint64_t address_of(const char *file, const char *symbol)
{
	return strtoull(run("nm %s | awk '$3 == \"%s\"' | grep .", file, symbol), NULL, 16);
}
