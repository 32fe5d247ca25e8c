// SPDX-License-Identifier: MIT
/* Print formats, sound and hostile, against one record. Expected text is what the kernel prints. */
#include <pmutrace/render.h>
#include <pthread.h>

#include "source.h"
#include "test.h"

#define FIELD(declaration, offset, size, sign) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #sign ";\n"

static const char fields[] = FIELD("int minus", 0, 4, 1) FIELD("u8 zero", 4, 1, 0)
	FIELD("u8 five", 5, 1, 0) FIELD("u16 port", 6, 2, 0) FIELD("u64 at", 8, 8, 0)
		FIELD("char comm[4]", 16, 4, 1) FIELD("__data_loc char[] name", 20, 4, 1)
			FIELD("__rel_loc u32[] pair", 24, 4, 0) FIELD("u8 net[16]", 28, 16, 0);
#define RAW_START " minus=-2 zero=0 five=5 port=258 at=8200 comm=full name=abc pair=ARRAY["

static uint8_t payload[56];
static struct pmutrace_record record;
static bool big_endian;
static unsigned int long_size = 8;
static const char *logged;

static void fill_payload(void)
{
	bool swap = big_endian != PT_HOST_BIG_ENDIAN;

	pt_store32(payload, -2, swap);
	payload[5] = 5;
	pt_store16(payload + 6, 0x102, swap);
	pt_store64(payload + 8, 0x2008, swap);
	memcpy(payload + 16, "full", 4); /* NOLINT(bugprone-not-null-terminated-result) */
	pt_store32(payload + 20, 3 << 16 | 44, swap);
	pt_store32(payload + 24, 8 << 16 | 20, swap);
	memcpy(payload + 28, (uint8_t[]){ 10, 1, 2, 3, [15] = 0xff, 'a', 'b', 'c', 'X' }, 20);
	pt_store32(payload + 48, 7, swap);
	pt_store32(payload + 52, 256, swap);
	record = (struct pmutrace_record){ .type = PMUTRACE_RECORD_TRACE,
					   .event = 1,
					   .data = payload,
					   .data_size = sizeof(payload) };
}

static void keep_log(void *data, uint32_t level, const char *message)
{
	logged = test_format("%s", message);
}

static const char *render(const char *system, const char *format, const char *printks)
{
	struct pmutrace_renderer_options options = { sizeof(options), PMUTRACE_RENDER_NO_COLUMNS };
	struct pmutrace_context_options logging = { .size = sizeof(logging), .log = keep_log };
	PT_AUTO_CONTEXT struct pmutrace_context *context = NULL;
	struct pmutrace_renderer *renderer;
	const char *text;
	size_t size;

	if (!PT_HAVE_TRACEEVENT)
		test_skip("built without libtraceevent");
	ck_ok(pmutrace_context_new(&logging, &context, &test_error));

	struct pmutrace_reader *reader =
		source_new(context, big_endian, long_size, system, format, printks);

	logged = "";
	ck_ok(pmutrace_renderer_new(reader, &options, &renderer, &test_error));
	pmutrace_reader_free(reader);
	ck_ok(pmutrace_renderer_render(renderer, &record, sizeof(record), 1, &text, &size,
				       &test_error));
	ck_assert(size && text[size - 1] == '\n');
	text = test_format("%.*s", (int)size - 1, text);
	pmutrace_renderer_free(renderer);
	return text;
}

static const char *print(const char *format)
{
	return render("test",
		      test_format("name: e\nID: 1\nformat:\n%s\nprint fmt: %s\n", fields, format),
		      "0x2008 : \"constant\"\n");
}

static const char *const sound[][2] = {
	{ "\"\"", "" },
	{ "\"100%% \\\"a\\\\b\\\"\\t\" \"\xc3\xa9\\n\"", "100% \"a\\b\"\t\xc3\xa9" },
	{ "\"%d %u %lld %hhx %03o\", REC->minus, REC->minus, (s64)REC->minus, REC->port, REC->five",
	  "-2 4294967294 -2 2 005" },
	{ "\"%+d % d %#x %#06X %#o\", REC->five, REC->five, REC->zero, REC->port, 010",
	  "+5  5 0x0 0X0102 010" },
	{ "\"%c%c%3c\", 'a' + REC->five, REC->zero ? 'y' : '\\n', 'z'", "f\n  z" },
	{ "\"[%*d] [%*d] [%.*s] [%-6s]\", 3, 1, REC->minus, 1, 2, REC->comm, REC->comm",
	  "[  1] [1 ] [fu] [full  ]" },
	{ "\"%s %s %s\", __get_str(name), __get_str(name) + 1, &(REC)->comm[2]", "abc bc ll" },
	{ "\"%s %s\", REC->at, REC->port", "constant 102" },
	{ "\"%ps %pS %ps %ps %p\", (void *)REC->at, REC->at, 0x3001, 5, REC->at",
	  "second second+0x8 0x3001 0x5 0x2008" },
	{ "\"%pI4 %pM %pI6c\", REC->net, REC->net, REC->net",
	  "10.1.2.3 0a:01:02:03:00:00 a01:203::ff" },
	{ "\"%pU %*phC\", REC->net, REC->five - 2, REC->net",
	  "0a010203-0000-0000-0000-0000000000ff 0a:01:02" },
	{ "\"%s\", __print_flags(REC->five | 8, \"|\", {1, \"A\"}, {(1 << 1), \"B\"}, {(gfp_t)4u, \"C\"})",
	  "A|C|0x8" },
	{ "\"[%s]\", __print_flags(REC->zero, \"|\", {ENUM, \"A\"}, {1ULL << 63, \"B\"}, {-1, ((void *)0)})",
	  "[]" },
	{ "\"%s %s\", __print_symbolic(REC->minus, {-2, \"ENOENT\"}), __print_symbolic(REC->zero, {ENUM, \"A\"}, {})",
	  "ENOENT 0x0" },
	{ "\"%s\", REC->zero ? \"a\" : REC->five ? __print_symbolic(REC->five, {5, \"b\"}) : \"c\"",
	  "b" },
	{ "\"%s %s\", __print_hex(REC->net, 2), __print_hex_str(REC->net, REC->five)",
	  "0a 01 0a01020300" },
	{ "\"%s\", __print_array(__get_rel_dynamic_array(pair), __get_rel_dynamic_array_len(pair) / 4, sizeof(u32))",
	  "7 256" },
	{ "\"(%s) %s\", __print_dynamic_array(name, 1), __print_dynamic_array(pair, sizeof(u32))",
	  "(97 98 99) 7 256" },
	{ "\"%u %x\", ((u32 *)__get_rel_dynamic_array(pair))[1], __fswab16(REC->port)", "256 201" },
	{ "\"%d\", REC->zero ? 1 / REC->zero : 0", "0" },
	{ "\"%d %d\", ({ if (REC->five) { f(); } 1; }), REC->five", "? 5" },
	{ "\"page=%p pfn=%d\", (struct page *)vmemmap_base + REC->five, REC->five",
	  "page=? pfn=5" },
};

TEST(formats_print_alike_from_every_kind_of_machine)
{
	for (int machine = 0; machine < 4; machine++) {
		big_endian = machine & 1;
		long_size = machine & 2 ? 4 : 8;
		fill_payload();
		for (size_t i = 0; i < PT_COUNT(sound); i++)
			ck_assert_str_eq(print(sound[i][0]), sound[i][1]);
		ck_assert_str_eq(print("\"%ld %lx\", (long)REC->minus, -1L"),
				 long_size == 4 ? "-2 ffffffff" : "-2 ffffffffffffffff");
	}
}

TEST(arithmetic_agrees_with_the_compiler)
{
	const struct {
		int minus;
		uint8_t zero, five;
		uint16_t port;
		uint64_t at;
	} values = { -2, 0, 5, 0x102, 0x2008 }, *REC = &values;

	fill_payload();
#define CHECK(...)                                         \
	ck_assert_str_eq(print("\"%lld\", " #__VA_ARGS__), \
			 test_format("%lld", (long long)(__VA_ARGS__)))
	CHECK(REC->port - REC->five - 3 * REC->five % 4);
	CHECK(REC->port / REC->five / 2 + -REC->minus);
	CHECK(REC->five / REC->minus + (REC->minus >> 1));
	CHECK((unsigned int)REC->minus >> 1);
	CHECK(REC->minus + 1U);
	CHECK(REC->minus * REC->at);
	CHECK((REC->minus < 0) + 2 * ((unsigned long)REC->minus < 1) + 4 * (REC->five >= 5));
	CHECK((REC->port ^ REC->five) | (~REC->five & 0xf0));
	CHECK(!REC->zero + !!REC->port + (bool)REC->port + (signed char)(REC->port + 253));
	CHECK(REC->zero || (REC->five && REC->minus != -2) ? 1 : REC->five <= 4 ? 2 : 0xffffffff);
	CHECK(sizeof(REC->port) + sizeof(unsigned long long) + (1ULL << 40));
}

static const char *const hostile[][2] = {
	{ "\"%d\", REC->five / REC->zero", "" },
	{ "\"%d\", REC->five % REC->zero", "" },
	{ "\"%s\", __print_symbolic(1 / 0, {1 % 0, \"a\"})", "" },
	{ "\"%lld\", (s64)(1ULL << 63) / (REC->minus + 1)", "" },
	{ "\"%d\", 1 << REC->port", "" },
	{ "\"%d\", REC->net[REC->minus]", "" },
	{ "\"%d\", REC->net[16]", "" },
	{ "\"%s\", __print_hex(REC->net, REC->minus)", "" },
	{ "\"%s\", __print_array(REC->net, 1, REC->zero)", "" },
	{ "\"%s\", __print_dynamic_array(name, REC->zero)", "" },
	{ "\"%pI6\", REC->comm", "" },
	{ "\"%n\", REC->at", "unknown conversion" },
	{ "\"%1$d\", REC->at", "unknown conversion" },
	{ "\"%\"", "unknown conversion" },
	{ "\"%2147483647d\", 1", "width is too large" },
	{ "\"%d %s\", 1", "too few arguments" },
	{ "\"%s\", __print_flags(REC->absent, \"|\", {1, \"A\"})", "a field that the event lacks" },
	{ "\"%s\", __print_symbolic(1, {1, \"\\\\\"})", "not plain text" },
	{ "\"%d\", ({ int x = REC->five; x; })", "only the kernel has" },
	{ "\"%d\", (REC->five", "plain C" },
	{ "\"%u\", jiffies_to_msecs(REC->at)", "only the kernel has" },
	{ "\"%d", "malformed" },
	{ "", "string is missing" },
};

TEST(an_unsafe_or_unreadable_format_gives_the_raw_fields)
{
	fill_payload();
	for (size_t i = 0; i < PT_COUNT(hostile); i++) {
		const char *text = print(hostile[i][0]);

		ck_assert_msg(strstr(text, RAW_START) == text, "%s gave %s", hostile[i][0], text);
		ck_contains(logged, hostile[i][1]);
	}
}

TEST(a_format_that_is_cut_anywhere_never_prints_through_the_host)
{
	ck_assert_ptr_nonnull(freopen("stderr", "w", stderr));
	fill_payload();
	for (size_t i = 0; i < PT_COUNT(sound); i++)
		for (int length = strlen(sound[i][0]); length--;)
			print(test_format("%.*s", length, sound[i][0]));
	fflush(stderr);
	ck_assert_str_eq(test_read_file("stderr", NULL), "");
}

static const char *const repeats[][3] = {
	{ "(", "1", "nests too deeply" },
	{ "-", "1", "nests too deeply" },
	{ "1?1:", "1", "nests too deeply" },
	{ "REC->at+", "1", "nests too deeply" },
	{ "1+1+1+1+1+1+1+1+", "1", "limit on size" },
};

TEST_EACH(a_format_past_the_limits_is_refused, repeats)
{
	PT_AUTO_TEXT struct pt_text format = { 0 };

	fill_payload();
	pt_text_puts(&format, "\"%d\", ");
	for (int i = 0; i < 10000; i++)
		pt_text_puts(&format, repeats[_i][0]);
	pt_text_puts(&format, repeats[_i][1]);

	const char *text = print(format.data);

	ck_contains(text, RAW_START);
	ck_contains(logged, repeats[_i][2]);
}

TEST(a_huge_format_is_not_repeated_for_each_record)
{
	fill_payload();
	record.data_size = 2;
	ck_assert_str_eq(print(test_format("\"%600000s\"", "")), "id=1 data=feff");
}

TEST(masks_and_socket_addresses_follow_the_sources_byte_order)
{
	for (int order = 0; order < 2; order++) {
		big_endian = order;
		long_size = 4;
		fill_payload();
		pt_store16(payload + 28, 2, big_endian != PT_HOST_BIG_ENDIAN);
		memcpy(payload + 30, (uint8_t[]){ 0, 80, 192, 0, 2, 1 }, 6);
		ck_assert_str_eq(print("\"%s %s %pIScp\", __get_rel_bitmask(pair), "
				       "__get_rel_cpumask(pair), (struct sockaddr *)&REC->net"),
				 "00000100,00000007 0-2,40 192.0.2.1:80");
	}
}

TEST(a_short_record_shows_what_it_has)
{
	fill_payload();
	record.data_size = 18;
	ck_assert_str_eq(print("\"%s\", REC->comm"), "fu");
	ck_assert_str_eq(print("\"%s\", __get_str(name)"),
			 " minus=-2 zero=0 five=5 port=258 at=8200 comm=fu name=? pair=? net=?");
}

static const char *printk(const char *format, const void *packed, size_t size)
{
	static const char event[] =
		"name: bprint\nID: 1\nformat:\n" FIELD("unsigned long ip", 0, 8, 0)
			FIELD("const char * fmt", 8, 8, 0) FIELD("u32 buf[]", 16, 0, 0);

	fill_payload();
	pt_store64(payload, 0x1000, PT_HOST_BIG_ENDIAN);
	memcpy(payload + 16, packed, size);
	record.data_size = 16 + size;
	return render("ftrace", event, test_format("0x2008 : \"%s\"\n", format));
}
#define PRINTK(format, packed) printk(format, packed, sizeof(packed) - 1)

TEST(packed_arguments_follow_the_kernels_alignment)
{
	ck_assert_str_eq(
		PRINTK("%c %hd %s %lld %*d\\n", "x.\xff\xffok\0.\2\0\0\0\1\0\0\0\2\0\0\0\7\0\0\0"),
		"first: x -1 ok 4294967298  7");
	ck_assert_str_eq(PRINTK("%pI4 %hhu %ps", "1.2.3.4\0\11...\0\x20\0\0\0\0\0\0"),
			 "first: 1.2.3.4 9 second");
	ck_assert_str_eq(PRINTK("%pM", "\0\x80\0\0\xff\xff\xff\xff"), "first: 0xffffffff00008000");
	ck_assert_str_eq(PRINTK("%s", "open"), " ip=0x1000 fmt=0x2008 buf=ARRAY[6f, 70, 65, 6e]");
}

TEST(a_stack_shows_every_frame_whatever_its_format_declares)
{
	static const char event[] =
		"name: kernel_stack\nID: 1\nformat:\n" FIELD("int size", 0, 4, 1)
			FIELD("unsigned long caller[1]", 8, 8, 0);

	fill_payload();
	pt_store32(payload, 2, PT_HOST_BIG_ENDIAN);
	pt_store64(payload + 16, 0x1001, PT_HOST_BIG_ENDIAN);
	ck_assert_str_eq(render("ftrace", event, ""), "\t=> second\n\t=> first");
}

static void *render_often(void *format)
{
	struct pmutrace_renderer_options options = { sizeof(options), PMUTRACE_RENDER_NO_COLUMNS };
	bool right = true;

	for (int i = 0; i < 200 && right; i++) {
		PT_AUTO_READER struct pmutrace_reader *reader =
			source_new(NULL, false, 8, "test", format, "");
		struct pmutrace_renderer *renderer = NULL;
		const char *text;

		right = !pmutrace_renderer_new(reader, &options, &renderer, NULL) &&
			!pmutrace_renderer_render(renderer, &record, sizeof(record), 1, &text, NULL,
						  NULL) &&
			!strcmp(text, "A|C|0x8\n");
		pmutrace_renderer_free(renderer);
	}
	return right ? format : NULL;
}

TEST(threads_render_at_once)
{
	const char *format =
		test_format("name: e\nID: 1\n%s\nprint fmt: %s\n", fields, sound[11][0]);
	pthread_t threads[4];
	void *result;

	fill_payload();
	print(sound[0][0]);
	for (int i = 0; i < 4; i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, render_often, (void *)format),
				 0);
	for (int i = 0; i < 4; i++) {
		pthread_join(threads[i], &result);
		ck_assert_ptr_nonnull(result);
	}
}
