// SPDX-License-Identifier: MIT
#include "common.h"

#include <inttypes.h>
#include <sys/mman.h>

struct pt_symbolizer *symbolizer;

void start(struct pt_symbolizer_options options)
{
	pt_symbolizer_free(symbolizer);
	ck_ok(pt_symbolizer_new(NULL, &options, &symbolizer, &test_error));
}

void map(int32_t pid, uint16_t flags, struct pmutrace_record_map what)
{
	struct pmutrace_record record = {
		.type = PMUTRACE_RECORD_MAP, .flags = flags, .pid = pid, .tid = pid, .detail = &what
	};

	what.size = sizeof(what);
	what.protection = PROT_READ | PROT_EXEC;
	ck_ok(pt_symbolizer_observe(symbolizer, &record, &test_error));
}

void map_self(void)
{
	for (const char *line = test_read_file("/proc/self/maps", NULL); *line;
	     line = strchr(line, '\n') + 1) {
		struct pmutrace_record_map what = { 0 };
		char rights[5];
		uint64_t end;
		int used = 0;

		sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 "%n",
		       &what.start, &end, rights, &what.offset, &what.inode, &used);
		ck_assert_int_gt(used, 0);
		used += strspn(line + used, " ");
		what.length = end - what.start;
		what.path = test_format("%.*s", (int)strcspn(line + used, "\n"), line + used);
		if (rights[2] == 'x')
			map(getpid(), 0, what);
	}
}

const struct pt_location *at(int32_t pid, uint64_t address)
{
	uint32_t location;

	ck_ok(pt_symbolizer_locate(symbolizer, pid, address, &location, &test_error));
	return pt_symbolizer_location(symbolizer, location);
}

const char *name_at(int32_t pid, uint64_t address)
{
	const char *name = at(pid, address)->functions[0].name;

	return name ? name : "?";
}

uint64_t number_from(const char *command)
{
	struct test_output done = test_shell("%s", command);
	char *end;
	uint64_t number = strtoull(done.out, &end, 16);

	ck_assert_msg(end > done.out, "%s gave '%s' and '%s'", command, done.out, done.err);
	return number;
}
