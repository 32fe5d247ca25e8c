// SPDX-License-Identifier: MIT
/* Trees, files and buffers of vendor JSON, and how they stack. */
#include "common.h"

#define ONE_EVENT(name, code) "[{\"EventName\":\"" name "\",\"EventCode\":\"" code "\"}]"

static struct pmutrace_catalog_info only_source(void)
{
	struct pmutrace_catalog_info row;
	size_t count;

	ck_ok(pmutrace_context_catalogs(context, &row, sizeof(row), 1, &count, &test_error));
	ck_assert_uint_eq(count, 1);
	return row;
}

TEST(a_new_cpu_needs_only_a_map_file_and_its_json)
{
	test_write_text("mine/mapfile.csv", "Family-model,Version,Filename,EventType\n"
					    "GenuineIntel-19-7F,v1,futurelake,core\n");
	test_write_text("mine/futurelake/a.json", ONE_EVENT("FUTURE.THING", "0x42"));
	new_context("GenuineIntel-19-7F-1", NO_DEFAULT);
	ck_fails(resolve("future.thing"), PMUTRACE_E_NOT_FOUND, "GenuineIntel-19-7F-1");
	ck_ok(add_path("mine"));
	ck_assert_uint_eq(config_of("future.thing"), 0x42);
	ck_assert_str_eq(info.source, "mine");
	ck_assert_str_eq(only_source().table, "futurelake");
	ck_assert_str_eq(only_source().cpu_pattern, "GenuineIntel-19-7F");
	ck_assert_uint_eq(only_source().kind, PMUTRACE_CATALOG_KERNEL_TREE);
}

TEST(an_extended_umask_fills_the_upper_part_of_a_split_field)
{
	new_context(NEWLAKE, NO_DEFAULT);
	ck_ok(add_text("[{\"EventName\":\"A.B\",\"Unit\":\"CHA\",\"EventCode\":\"0x35\","
		       "\"UMask\":\"0x01\",\"UMaskExt\":\"0xc817fe\"},"
		       "{\"EventName\":\"A.WIDE\",\"Unit\":\"CHA\",\"EventCode\":\"0x35\","
		       "\"UMask\":\"0x01\",\"UMaskExt\":\"0x100c817fe\"}]"));
	ck_assert_uint_eq(config_of("a.b"), 0x00c817fe00000135);
	ck_assert_uint_eq(attr_count, 2);
	ck_fails(resolve("a.wide"), PMUTRACE_E_INVALID, "too wide");
}

static const struct {
	const char *cpuid, *table;
	uint64_t config;
} choices[] = {
	{ "AcmeCorp-6-F0-3", "x86/oldlake", 0x10cb },
	{ "AcmeCorp-6-F0-4", "x86/newlake", 0x20d1 },
	{ "acmecorp-6-f1-0", "x86/newlake", 0x20d1 },
	{ "AcmeCorp-6-F1", "x86/newlake", 0x20d1 },
	{ "AcmeCorp-6-F11-0", "x86/oldlake", 0x10cb },
	/* Its own table is missing, and the catch-all row after it would count the wrong thing. */
	{ "AcmeCorp-6-F3-0", "", 0 },
	{ "AcmeCorp-7-F0-0", "", 0 },
	{ "0x00000000aa1f0010", "arm64/acme/a1", 0x37 },
	{ "0x00000000aa2f0013", "arm64/acme/a1", 0x37 },
	{ "0x00000000aa0f001f", "", 0 },
	{ "0x00000000aa1f0020", "", 0 },
};

TEST_EACH(the_first_row_that_covers_the_cpu_chooses_the_table, choices)
{
	for (int compiled = 0; compiled < 2; compiled++) {
		new_context(choices[_i].cpuid, NO_DEFAULT);
		ck_ok(add_path(compiled ? COMPILED : TREE));
		ck_assert_str_eq(only_source().table, choices[_i].table);
		if (choices[_i].config)
			ck_assert_uint_eq(config_of("Loads.Miss"), choices[_i].config);
		else
			ck_fails(resolve("loads.miss"), PMUTRACE_E_NOT_FOUND, "unknown event");
	}
}

TEST(the_cpu_id_of_arm64_comes_from_the_first_online_cpu)
{
	const char *id;

	new_context(NULL, NO_DEFAULT);
	test_write_text("sys/devices/system/cpu/online", "2-3\n");
	test_write_text("sys/devices/system/cpu/cpu2/regs/identification/midr_el1",
			"0x00000000aa1f0010\n");
	ck_ok(pmutrace_context_cpuid(context, &id, &test_error));
	ck_assert_str_eq(id, "0x00000000aa1f0010");
}

TEST(the_cpu_id_of_x86_agrees_with_the_kernel)
{
#ifdef __x86_64__
	const char *id;

	new_context(NULL, NO_DEFAULT);
	ck_ok(pmutrace_context_cpuid(context, &id, &test_error));
	ck_assert_str_eq(
		id,
		test_shell(
			"%s",
			"awk -F'\t*: ' '{ v[$1] = $2 } END { printf \"%s-%d-%X-%X\", "
			"v[\"vendor_id\"], v[\"cpu family\"], v[\"model\"], v[\"stepping\"] }' /proc/cpuinfo")
			.out);
#else
	test_skip("not x86");
#endif
}

TEST(compat_must_match_the_whole_identifier)
{
	new_context("0x00000000bb0f0000", NO_DEFAULT);
	for (int box = 0; box < 2; box++) {
		const char *pmu = test_format("mesh_%d", box);

		write_pmu_file(pmu, "type", test_format("3%d", box));
		write_pmu_file(pmu, "identifier", box ? "43401" : "1434");
		write_pmu_file(pmu, "format/event", "config:0-7");
	}
	ck_ok(add_path(COMPILED));
	ck_assert_uint_eq(config_of("mesh.flits"), 7);
	ck_assert_uint_eq(attr_count, 1);
	ck_assert_str_eq(info.pmu, "mesh_1");
}

TEST(the_first_source_to_know_a_name_wins)
{
	struct pmutrace_catalog_info rows[2];
	size_t count;

	new_context(NEWLAKE, NO_DEFAULT);
	ck_ok(add_text(ONE_EVENT("LOADS.MISS", "1")));
	ck_ok(add_path(COMPILED));
	ck_assert_uint_eq(config_of("loads.miss"), 1);
	ck_assert_str_eq(info.source, "mine");
	ck_assert_uint_eq(config_of("loads.remote"), 0x1b7);
	ck_assert_str_eq(info.source, COMPILED);
	ck_fails(pmutrace_context_catalogs(context, NULL, sizeof(*rows), 0, &count, &test_error),
		 PMUTRACE_E_SHORT_BUFFER, "2 rows");
	ck_ok(pmutrace_context_catalogs(context, rows, sizeof(*rows), count, &count, &test_error));
	ck_assert_uint_eq(rows[0].kind, PMUTRACE_CATALOG_EVENTS_FILE);
	ck_assert_uint_eq(rows[1].kind, PMUTRACE_CATALOG_COMPILED);
}

static void install(const char *directory, const char *code)
{
	test_write_text(test_format("%s/pmutrace/catalog.bin", directory),
			test_format(ONE_EVENT("A.B", "%s"), code));
	new_context(NEWLAKE, 0);
}

TEST(an_installed_catalog_is_found_in_the_documented_order)
{
	char here[4096];

	ck_assert(getcwd(here, sizeof(here)));
	setenv("HOME", here, 1);
	unsetenv("PMUTRACE_CATALOG");
	unsetenv("XDG_DATA_HOME");
	unsetenv("XDG_CACHE_HOME");
	install(".cache", "1");
	ck_assert_uint_eq(config_of("a.b"), 1);
	setenv("XDG_CACHE_HOME", test_format("%s/cache", here), 1);
	install("cache", "2");
	ck_assert_uint_eq(config_of("a.b"), 2);
	install(".local/share", "3");
	ck_assert_uint_eq(config_of("a.b"), 3);
	setenv("XDG_DATA_HOME", test_format("%s/data", here), 1);
	install("data", "4");
	ck_assert_uint_eq(config_of("a.b"), 4);
	setenv("PMUTRACE_CATALOG", test_format("%s:named/pmutrace/catalog.bin", COMPILED), 1);
	install("named", "5");
	ck_assert_uint_eq(config_of("a.b"), 5);
	ck_ok(add_text(ONE_EVENT("A.B", "6")));
	ck_assert_uint_eq(config_of("a.b"), 6);

	new_context(NEWLAKE, NO_DEFAULT);
	ck_fails(resolve("a.b"), PMUTRACE_E_NOT_FOUND, "unknown event");
	setenv("PMUTRACE_CATALOG", "", 1);
	new_context(NEWLAKE, 0);
	ck_fails(resolve("a.b"), PMUTRACE_E_NOT_FOUND, "unknown event");
	setenv("PMUTRACE_CATALOG", "absent", 1);
	new_context(NEWLAKE, 0);
	ck_fails(resolve("a.b"), PMUTRACE_E_NOT_FOUND, "PMUTRACE_CATALOG: cannot open absent");
	ck_ok(resolve("task-clock"));
}

static const struct {
	const char *fields;
	int code;
	const char *words;
} bad_entries[] = {
	{ "\"EventCode\":\"0xZZ\"", PMUTRACE_E_CORRUPT, "EventCode '0xZZ' is not a number" },
	{ "\"UMask\":-1", PMUTRACE_E_CORRUPT, "UMask '-1'" },
	{ "\"UMask\":\"0x10000000000000000\"", PMUTRACE_E_CORRUPT, "64 bits" },
	{ "\"MSRValue\":99999999999999999999", PMUTRACE_E_CORRUPT, "64 bits" },
	{ "\"UMask\":[1]", PMUTRACE_E_CORRUPT, "UMask is neither text nor a number" },
	{ "\"UMask\":\"0x100\"", PMUTRACE_E_INVALID, "too wide" },
	{ "\"ScaleUnit\":\"MiB\"", PMUTRACE_E_CORRUPT, "bad ScaleUnit 'MiB'" },
	{ "\"ScaleUnit\":\"6,1e-5MiB\"", PMUTRACE_E_CORRUPT, "bad ScaleUnit" },
	{ "\"MSRIndex\":\"0x123\"", PMUTRACE_E_UNSUPPORTED, "MSRIndex 0x123" },
	{ "\"Filter\":\"colour=3\"", PMUTRACE_E_NOT_FOUND, "unknown term 'colour'" },
	{ "\"ArchStdEvent\":\"NOWHERE\"", PMUTRACE_E_CORRUPT, "ArchStdEvent" },
	{ "\"UMaskExt\":\"0\",\"CounterType\":\"FREERUN\"", PMUTRACE_E_UNSUPPORTED,
	  "free-running" },
};

TEST_EACH(a_bad_entry_fails_alone_and_is_named, bad_entries)
{
	test_write_text("tree/mapfile.csv", "AcmeCorp-6-F0,v1,model,core\n");
	test_write_text(
		"tree/model/cache.json",
		test_format(
			"[{\"EventName\":\"A.BAD\",%s}, 7, {\"EventName\":\"A.GOOD\",\"EventCode\":9}]",
			bad_entries[_i].fields));
	new_context(NEWLAKE, NO_DEFAULT);
	ck_ok(add_path("tree"));
	ck_fails(resolve("a.bad"), bad_entries[_i].code, bad_entries[_i].words);
	ck_contains(pmutrace_error_message(test_error), "tree: model/cache.json: event a.bad");
	ck_assert_uint_eq(config_of("a.good"), 9);
}

TEST(untidy_files_read_like_clean_ones)
{
	test_write_text("tree/mapfile.csv", "\xef\xbb\xbf"
					    "FAMILY-MODEL,VERSION,FILENAME,EVENTTYPE\r\n\r\n,,,\r\n"
					    "\"acmecorp-6-f[0-9]{1,2}\", v1, model , CORE");
	test_write_text(
		"tree/model/Cache.JSON",
		"\xef\xbb\xbf\r\n[\r\n{\"eventname\": \" a.b \", \"EVENTCODE\": \"0XD1\",\r\n"
		"\"umask\": 32, \"unit\": \"cha\", \"scaleunit\": \"4 Bytes\"}\r\n]\r\n\r\n");
	new_context(NEWLAKE, NO_DEFAULT);
	ck_ok(add_path("tree"));
	ck_assert_uint_eq(config_of("A.B"), 0x20d1);
	ck_assert_double_eq(info.scale, 4);
	ck_assert_str_eq(info.unit, "Bytes");
}

static const struct {
	const char *json;
	int code;
	const char *words;
} bad_files[] = {
	{ "", PMUTRACE_E_CORRUPT, "it is empty" },
	{ "[\n{\"EventName\":\"a\"", PMUTRACE_E_CORRUPT, "bad JSON at line 2" },
	{ ONE_EVENT("a", "1") "]", PMUTRACE_E_CORRUPT, "bad JSON" },
	{ "{\"name\":\"a\"}", PMUTRACE_E_CORRUPT, "not a list of events" },
	{ "[1, 2]", PMUTRACE_E_CORRUPT, "not a list of events" },
	{ "[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]", PMUTRACE_E_LIMIT, "nested more than 16" },
};

TEST_EACH(a_bad_file_is_refused_with_its_cause, bad_files)
{
	new_context(NEWLAKE, NO_DEFAULT);
	ck_fails(add_text(bad_files[_i].json), bad_files[_i].code, bad_files[_i].words);
	ck_contains(pmutrace_error_message(test_error), "mine: ");
}

TEST(files_past_the_limits_are_refused)
{
	FILE *file = fopen("many.json", "we");

	new_context(NEWLAKE, NO_DEFAULT);
	ck_assert(file);
	fputs("[", file);
	for (int i = 0; i < 500000; i++)
		fputs("{},", file);
	fputs("{}]", file);
	ck_assert_int_eq(fclose(file), 0);
	ck_fails(add_path("many.json"), PMUTRACE_E_LIMIT, "more than 500000 JSON objects");
	ck_assert_int_eq(truncate("many.json", 129 << 20), 0);
	ck_fails(add_path("many.json"), PMUTRACE_E_LIMIT, "many.json");
}

TEST(a_bad_map_file_or_directory_is_named)
{
	new_context(NEWLAKE, NO_DEFAULT);
	ck_fails(add_path("absent"), PMUTRACE_E_NOT_FOUND, "absent");
	ck_fails(add_path("sys"), PMUTRACE_E_NOT_FOUND, "no mapfile.csv");
	test_write_text("tree/mapfile.csv", "# comment\nAcmeCorp-(6,v1,model,core\n");
	ck_fails(add_path("tree"), PMUTRACE_E_CORRUPT, "line 2: 'AcmeCorp-(6' is not a regular");
	test_write_text("tree/mapfile.csv", "AcmeCorp-6-F0;v1;model;core\n");
	ck_fails(add_path("tree"), PMUTRACE_E_CORRUPT, "line 1: expected CPU,VERSION,PATH,TYPE");
}
