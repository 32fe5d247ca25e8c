// SPDX-License-Identifier: MIT
/* The columns and the JSON of each type of record. */
#include <pmutrace/render.h>

#include "source.h"
#include "test.h"

static const char format[] = "name: note\nID: 1\nformat:\n"
			     "\tfield:char text[4];\toffset:0;\tsize:4;\tsigned:1;\n"
			     "\tfield:s8 pair[2];\toffset:4;\tsize:2;\tsigned:1;\n"
			     "\tfield:int beyond;\toffset:8;\tsize:4;\tsigned:1;\n";
static const struct pmutrace_record records[] = {
	{ 1999999500, PMUTRACE_RECORD_TRACE, 0, 1, 0, 2, 7, 7, "\"\xff\1\0\xff\2", .period = 1,
	  .data_size = 6 },
	{ 42, PMUTRACE_RECORD_TRACE, 0, 999, 1, 1234, 7, 123456, "\xe7\3", .period = 1,
	  .data_size = 2 },
	{ .type = PMUTRACE_RECORD_LOST, .period = 37 },
	{ .type = PMUTRACE_RECORD_LOST, .flags = PMUTRACE_RECORD_UNCOUNTED, .cpu = 1, .buffer = 1 },
	{ .type = PMUTRACE_RECORD_TEXT, .data = "# tracer\n", .data_size = 9 },
	{ .type = 200 },
};

static const char *render(uint32_t style, uint32_t flags)
{
	PT_AUTO_READER struct pmutrace_reader *reader =
		source_new(NULL, false, 8, "test", format, "");
	struct pmutrace_renderer_options options = { sizeof(options), flags, style };
	struct pmutrace_record stray = { .type = PMUTRACE_RECORD_LOST, .buffer = 2 };
	struct pmutrace_renderer *renderer;
	const char *text;

	ck_ok(pt_reader_add_buffer(reader, "tsc", "x86-tsc", &test_error));
	ck_ok(pt_reader_name_task(reader, 7, "old", &test_error));
	ck_ok(pt_reader_name_task(reader, 123456, "old", &test_error));
	ck_ok(pt_reader_rename_task(reader, 7, 40, "n\"ew", &test_error));
	ck_ok(pt_reader_rename_task(reader, 7, 2000000000, "later", &test_error));
	ck_ok(pmutrace_renderer_new(reader, &options, &renderer, &test_error));
	ck_fails(pmutrace_renderer_render(renderer, &stray, sizeof(stray), 1, &text, NULL,
					  &test_error),
		 PMUTRACE_E_INVALID, "buffer 2");
	ck_ok(pmutrace_renderer_render(renderer, records, sizeof(records[0]), PT_COUNT(records),
				       &text, NULL, &test_error));
	text = test_format("%s", text);
	pmutrace_renderer_free(renderer);
	return text;
}

TEST(columns_have_the_name_that_a_task_had_at_the_time)
{
	const char *exact = render(PMUTRACE_RENDER_RAW, PMUTRACE_RENDER_NANOSECONDS);

	ck_assert_str_eq(
		render(PMUTRACE_RENDER_RAW, 0),
		"                 n\"ew-7     [002]     2.000000: note:                 "
		" text=\"\xff\1 pair=ARRAY[ff, 02] beyond=?\n"
		"tsc:              old-123456 [1234]          42: unknown:              id=999 data=e703\n"
		"     CPU:0 [37 EVENTS DROPPED]\n"
		"tsc: CPU:1 [EVENTS DROPPED]\n"
		"# tracer\n");
	ck_contains(exact, "]     1.999999500: ");
}

TEST(json_is_valid_whatever_the_bytes)
{
	ck_assert_str_eq(
		render(PMUTRACE_RENDER_JSON, 0),
		"{\"event\":\"note\",\"buffer\":\"\",\"cpu\":2,\"time_ns\":1999999500,\"pid\":7,\"tid\":7,"
		"\"comm\":\"n\\\"ew\",\"period\":1,\"fields\":{\"text\":\"\\\"\xef\xbf\xbd\\u0001\","
		"\"pair\":[-1,2],\"beyond\":null}}\n"
		"{\"event\":\"unknown\",\"id\":999,\"buffer\":\"tsc\",\"cpu\":1234,\"time\":42,\"pid\":7,"
		"\"tid\":123456,\"comm\":\"old\",\"period\":1,\"fields\":{},\"data\":\"e703\"}\n"
		"{\"event\":\"lost\",\"cpu\":0,\"count\":37}\n"
		"{\"event\":\"lost\",\"cpu\":1,\"count\":null,\"buffer\":\"tsc\"}\n"
		"{\"event\":\"text\",\"text\":\"# tracer\"}\n");
}
