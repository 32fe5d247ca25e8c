// SPDX-License-Identifier: MIT
#include "story.h"

#include <sys/mman.h>

#include "record/perf/stored.h"
#include "symbol/symbolizer.h"

#define TRACEPOINT_ID 77
#define FORMAT                                                                 \
	"name: step\nID: 77\nformat:\n"                                        \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n" \
	"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"           \
	"\tfield:u64 count;\toffset:8;\tsize:8;\tsigned:0;\n\n"                \
	"print fmt: \"count=%llu\", REC->count\n"

#define HEADER_PAGE                                                 \
	"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"  \
	"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n" \
	"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"  \
	"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n"

static const struct pt_stored_library library = { "/opt/story/app", "app", { 1, 2, 3, 4 }, 20 };
static const struct pt_stored_function functions[] = {
	{ "_ZN5story4leafEi", "leaf.cc", 12 },
	{ "inlined", "leaf.h", 3 },
	{ "main", "main.c", 40 },
	{ NULL },
};
static const struct pt_stored_location locations[] = {
	{ &library, 0x1010, 0x1000, PT_ORIGIN_USER, .function_count = 2, functions },
	{ &library, 0x1123, 0x1100, PT_ORIGIN_USER, .function_count = 1, functions + 2 },
	{ &library, 0x1208, 0x1200, PT_ORIGIN_USER, PMUTRACE_UNNAMED_STRIPPED, false, 1,
	  functions + 3 },
};
static const struct pt_stored_location *numbered[] = { locations, locations + 1, locations + 2 };
static const pt_stored_locations table = { numbered, PT_COUNT(numbered) };

static void make_sample(uint64_t number, struct pmutrace_record *record)
{
	static const uint32_t numbers[][2] = { { 0, 1 }, { 2, 1 } };
	static const uint64_t chains[][3] = { { PERF_CONTEXT_USER, 0x401010, 0x401124 },
					      { PERF_CONTEXT_USER, 0x401208, 0x401124 } };
	static const struct pmutrace_record_branch branches[] = { { 0x401120, 0x401000, 0x321 } };
	static const uint64_t registers[] = { 11, 12 };
	static struct pmutrace_record_names names;
	static struct pmutrace_record_sample detail;
	/* It keeps the file from packing into nothing. */
	uint64_t noise = pt_hash_u64(number);

	names = (struct pmutrace_record_names){ &table, numbers[number % 2], 2,
						number % 2 ? PT_STACK_COPY_TOO_SHORT : 0 };
	detail = (struct pmutrace_record_sample){
		.size = sizeof(detail),
		.stack = chains[number % 2],
		.stack_depth = 3,
		.names = &names,
		.address = noise,
		.branches = branches,
		.branch_count = 1,
		.registers = registers,
		.register_mask = 5,
		.register_abi = PERF_SAMPLE_REGS_ABI_64,
		.weight = 100,
		.weight2 = 20,
		.weight3 = 3,
		.data_source = 0x42,
		.data_page_size = 4096,
		.code_page_size = 1 << 21,
	};
	record->type = PMUTRACE_RECORD_SAMPLE;
	record->period = 1 + number % 7;
	record->ip = detail.stack[1];
	record->detail = &detail;
}

#define OF(kind, ...)                                       \
	{                                                   \
		.type = PMUTRACE_RECORD_##kind, __VA_ARGS__ \
	}

struct pmutrace_record story_record(uint64_t number)
{
	static const struct pmutrace_record_task name = { sizeof(name), -1, -1, 0, "app" };
	static const struct pmutrace_record_task kin = { sizeof(kin), 1, 2 };
	static const struct pmutrace_record_switch other = { sizeof(other), 8, 9 };
	static const struct pmutrace_record_map maps[] = {
		{ sizeof(*maps),
		  PROT_READ | PROT_EXEC,
		  0x401000,
		  0x1000,
		  0x1000,
		  .build_id_size = 20,
		  { 1, 2, 3, 4 },
		  "/opt/story/app" },
		{ sizeof(*maps), PROT_READ, 0x500000, 0x2000, 0, 42, 0x801,
		  .path = "/opt/story/data" },
	};
	static const uint8_t step[16] = { TRACEPOINT_ID, [8] = 5 };
	static const struct pmutrace_record opening[STORY_OPENING] = {
		OF(FORK, .detail = &kin),
		OF(NAME, .flags = PMUTRACE_RECORD_EXEC, .detail = &name),
		OF(MAP, .detail = &maps[0]),
		OF(MAP, .detail = &maps[1]),
		OF(SAMPLE, .flags = PMUTRACE_RECORD_ONGOING, .event = 1),
		OF(SWITCH_OUT, .flags = PMUTRACE_RECORD_ONGOING | PMUTRACE_RECORD_BLOCKED),
		OF(SWITCH_IN, .detail = &other),
		OF(SWITCH_OUT, .flags = PMUTRACE_RECORD_PREEMPTED, .detail = &other),
		OF(SWITCH_IN),
		OF(LABEL, .data = "tenant\0blue", .data_size = 12),
		OF(SAMPLE, .flags = PMUTRACE_RECORD_EXACT, .event = 1, .period = 1, .ip = 0x401010,
		   .data = step, .data_size = sizeof(step)),
		OF(LOST, .period = 37),
		OF(LOST, .flags = PMUTRACE_RECORD_UNCOUNTED),
		OF(THROTTLE, .event = 1),
		OF(UNTHROTTLE, .event = 1),
		OF(CPU_TIME, .period = 123456789),
		OF(STOP),
		{ .type = 999,
		  .flags = 1 << 15,
		  .period = 2,
		  .ip = 3,
		  .data = "new",
		  .data_size = 3 },
	};
	struct pmutrace_record record = { 0 };

	if (number < STORY_OPENING)
		record = opening[number];
	if (!record.type)
		make_sample(number, &record);
	record.time = 1000 + 1000 * number;
	record.cpu = (int32_t)(number % 3) - 1;
	record.pid = record.tid = STORY_PID;
	return record;
}

struct story {
	struct pmutrace_reader reader;
	uint64_t next, length;
};

static int tell(struct pmutrace_reader *reader, struct pmutrace_record *records, size_t capacity,
		int32_t timeout_ms, size_t *count, struct pmutrace_error **err)
{
	struct story *story = pt_container_of(reader, struct story, reader);

	reader->at_end = story->next == story->length;
	*count = !reader->at_end;
	if (reader->at_end)
		reader->ended = story_record(story->length).time;
	else
		*records = story_record(story->next++);
	return 0;
}

static void destroy(struct pmutrace_reader *reader)
{
	free(pt_container_of(reader, struct story, reader));
}

struct pmutrace_reader *story_new(uint64_t length)
{
	static const struct pt_reader_ops ops = { .read = tell, .destroy = destroy };
	static const struct pt_reader_event events[] = {
		{ "loads", "MiB", 0.25,
		  .attr = { .type = PERF_TYPE_RAW,
			    .config = 0x1cd,
			    .sample_period = 7,
			    .exclude_kernel = 1,
			    .sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_ADDR |
					   PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_INTR |
					   PT_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC |
					   PT_SAMPLE_DATA_PAGE_SIZE | PT_SAMPLE_CODE_PAGE_SIZE,
			    .branch_sample_type = PERF_SAMPLE_BRANCH_ANY,
			    .sample_regs_intr = 5 } },
		{ "story:step", .attr = { .type = PERF_TYPE_TRACEPOINT,
					  .config = TRACEPOINT_ID,
					  .sample_period = 1,
					  .exclude_kernel = 1 } },
	};
	struct story *story = calloc(1, sizeof(*story));
	struct pmutrace_reader *reader = &story->reader;
	struct pmutrace_context *ctx;

	ck_ok(pt_context_get(NULL, &ctx, &test_error));
	pt_reader_init(reader, &ops, ctx);
	story->length = length;
	reader->info = (struct pmutrace_source_info){ "sampler",
						      "none",
						      "x86_64",
						      "story",
						      "6.0",
						      "",
						      1700000000000000000,
						      500,
						      PMUTRACE_SOURCE_LIVE,
						      .long_size = 8,
						      .cpu_count = 2 };
	reader->began = STORY_BEGAN;
	reader->scope = PT_SCOPE_TASKS;
	reader->filters_samples = true;
	reader->totals = (struct pmutrace_source_totals){ .filtered = 5, .dropped = 6, .gaps = 7 };
	ck_ok(pt_reader_add_buffer(reader, "", "mono", &test_error));
	ck_ok(pt_tracing_new(false, 8, 4096, &reader->tracing, &test_error));
	ck_ok(pt_tracing_set_text(reader->tracing, PT_TEXT_HEADER_PAGE, HEADER_PAGE,
				  strlen(HEADER_PAGE), &test_error));
	ck_ok(pt_tracing_set_text(reader->tracing, PT_TEXT_HEADER_EVENT, "#\n", 2, &test_error));
	ck_ok(pt_tracing_add_format(reader->tracing, "story", FORMAT, strlen(FORMAT), NULL,
				    &test_error));
	for (size_t i = 0; i < PT_COUNT(events); i++)
		ck_ok(pt_reader_add_event(reader, &events[i], &test_error));
	return reader;
}

/* Check's own assertions cost a system call each, even when they hold. */
#define SAME(member)                     \
	if (got->member != want->member) \
	ck_abort_msg("line %d: " #member " differs", __LINE__)
#define SAME_BYTES(member, size)                                         \
	if ((size) != 0 && memcmp(got->member, want->member, size) != 0) \
	ck_abort_msg("line %d: " #member " differs", __LINE__)
#define SAME_TEXT(member)                                         \
	if (strcmp(got->member ?: "-", want->member ?: "-") != 0) \
	ck_abort_msg("line %d: " #member " differs", __LINE__)

static void compare_locations(const struct pt_stored_location *got,
			      const struct pt_stored_location *want)
{
	SAME(address);
	SAME(function_start);
	SAME(origin);
	SAME(unnamed);
	SAME_TEXT(library->path);
	SAME_BYTES(library->build_id, want->library->build_id_size);
	SAME(function_count);
	for (uint32_t i = 0; i < want->function_count; i++) {
		SAME_TEXT(functions[i].symbol);
		SAME_TEXT(functions[i].file);
		SAME(functions[i].line);
	}
}

static void compare_samples(const struct pmutrace_record_sample *got,
			    const struct pmutrace_record_sample *want)
{
	SAME(stack_depth);
	SAME_BYTES(stack, want->stack_depth * sizeof(uint64_t));
	SAME(address);
	SAME(branch_count);
	SAME_BYTES(branches, want->branch_count * sizeof(*want->branches));
	SAME(register_mask);
	SAME_BYTES(registers, 2 * sizeof(uint64_t));
	SAME(weight);
	SAME(weight2);
	SAME(weight3);
	SAME(data_source);
	SAME(data_page_size);
	SAME(code_page_size);
	SAME(names->depth);
	SAME(names->end);
	for (uint32_t i = 0; i < want->names->depth; i++)
		compare_locations(got->names->locations->items[got->names->numbers[i]],
				  numbered[want->names->numbers[i]]);
}

static void compare_maps(const struct pmutrace_record_map *got,
			 const struct pmutrace_record_map *want)
{
	if (memcmp(got, want, offsetof(struct pmutrace_record_map, path)) != 0)
		ck_abort_msg("the mapping of %s differs", want->path);
	SAME_TEXT(path);
}

static void compare_tasks(const struct pmutrace_record_task *got,
			  const struct pmutrace_record_task *want)
{
	SAME(parent_pid);
	SAME(parent_tid);
	SAME_TEXT(name);
}

static void compare(const struct pmutrace_record *got, const struct pmutrace_record *want)
{
	SAME(time);
	SAME(type);
	SAME(flags);
	SAME(event);
	SAME(cpu);
	SAME(pid);
	SAME(tid);
	SAME(period);
	SAME(ip);
	SAME(data_size);
	SAME_BYTES(data, want->data_size);
	if (!want->detail)
		return;
	if (want->type == PMUTRACE_RECORD_SAMPLE)
		compare_samples(got->detail, want->detail);
	else if (want->type == PMUTRACE_RECORD_MAP)
		compare_maps(got->detail, want->detail);
	else if (want->type <= PMUTRACE_RECORD_EXIT)
		compare_tasks(got->detail, want->detail);
	else
		SAME_BYTES(detail, sizeof(struct pmutrace_record_switch));
}

uint64_t story_check(struct pmutrace_reader *reader)
{
	struct pmutrace_record records[64];
	uint64_t number = 0;
	size_t count;

	while (!pmutrace_reader_at_end(reader)) {
		ck_ok(pmutrace_reader_read(reader, records, sizeof(*records), PT_COUNT(records), 0,
					   &count, &test_error));
		for (size_t i = 0; i < count; i++) {
			struct pmutrace_record want = story_record(number++);

			compare(&records[i], &want);
		}
	}
	return number;
}

uint64_t story_check_file(const char *path)
{
	PT_AUTO_READER struct pmutrace_reader *reader = NULL;

	ck_ok(pmutrace_reader_open(NULL, path, NULL, &reader, &test_error));
	return story_check(reader);
}
