// SPDX-License-Identifier: MIT
#include "common.h"

#include <sys/mman.h>

#include "symbol/maps.h"

struct pt_symbolizer *symbolizer;
uint64_t record_time;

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

	record.time = record_time;
	what.size = sizeof(what);
	what.protection = PROT_READ | PROT_EXEC;
	ck_ok(pt_symbolizer_observe(symbolizer, &record, &test_error));
}

void task(uint16_t type, uint16_t flags, int32_t pid, int32_t tid, int32_t parent)
{
	struct pmutrace_record_task detail = { sizeof(detail), parent, parent };
	struct pmutrace_record record = { record_time, type,	   flags,
					  .pid = pid,  .tid = tid, .detail = &detail };

	ck_ok(pt_symbolizer_observe(symbolizer, &record, &test_error));
}

static struct pt_maps own;

struct pmutrace_record_map own_mapping(uint64_t address)
{
	ck_ok(pt_maps_read(&own, getpid(), &test_error));
	return own.code.items[pt_vec_after(&own.code, start, address) - 1];
}

void map_self(void)
{
	ck_ok(pt_maps_read(&own, getpid(), &test_error));
	pt_vec_for_each (what, &own.code)
		map(getpid(), 0, *what);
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
