// SPDX-License-Identifier: MIT
/* The compiled file. */
#include <pmutrace/job.h>
#include <pmutrace/listing.h>
#include <pmutrace/metrics.h>

#include "common.h"

#define BLOCK 4096

static struct pmutrace_catalog_summary summary;

static int compile(const char *source, const char *path, struct pmutrace_job *job)
{
	struct pmutrace_catalog_options options = { .size = sizeof(options), .job = job };

	return pmutrace_catalog_compile(NULL, &source, 1, path, &options, &summary, sizeof(summary),
					&test_error);
}

TEST(a_catalog_of_the_first_release_still_resolves)
{
	new_context(NEWLAKE, NO_DEFAULT);
	ck_ok(add_path(COMPILED));
	ck_assert_uint_eq(config_of("loads.miss"), 0x20d1);
	ck_assert_uint_eq(attr.sample_period, 50021);
	ck_assert_uint_eq(config_of("loads.remote"), 0x1b7);
	ck_assert_uint_eq(attr.config1, 0x3f80400001);
	ck_assert_uint_eq(config_of("unc_cha_lines.read"), 0x350);
	ck_assert_double_eq(info.scale, 64.0 / (1 << 20));
	ck_assert_str_eq(info.unit, "MiB");
	ck_assert(info.flags & PMUTRACE_ATTR_PER_PKG);
	ck_fails(resolve("loads.broken"), PMUTRACE_E_CORRUPT,
		 "x86/newlake/cache.json: event loads.broken");
}

/* Every event and metric that a source has for a CPU, as text. */
static const char *contents(const char *source, const char *cpuid)
{
	struct pmutrace_listing_options options = { sizeof(options), .pattern = "*.*" };
	struct pmutrace_listing *listing;
	struct pmutrace_listing_info row;
	struct pmutrace_metric_info metrics[4];
	const char *text = "";
	size_t count;

	new_context(cpuid, NO_DEFAULT);
	ck_ok(add_path(source));
	ck_ok(pmutrace_listing_new(context, &options, &listing, &test_error));
	for (size_t i = 0; i < pmutrace_listing_count(listing); i++) {
		ck_ok(pmutrace_listing_info(listing, i, &row, sizeof(row), &test_error));
		text = test_format("%s%s|%s|%s|%s|%s|%u\n", text, row.name, row.pmu, row.topic,
				   row.description, row.terms, row.flags);
	}
	pmutrace_listing_free(listing);
	ck_ok(pmutrace_context_metrics(context, metrics, sizeof(*metrics), 4, &count, &test_error));
	for (const struct pmutrace_metric_info *at = metrics; at < metrics + count; at++)
		text = test_format("%s%s|%s|%s|%s|%s|%g\n", text, at->name, at->expression,
				   at->threshold, at->groups, at->unit, at->scale);
	return text;
}

static const struct {
	const char *cpuid, *entry;
} first_tables[] = {
	{ NEWLAKE, "remote_share|" },
	{ "AcmeCorp-6-F0-3", "event=0xcb" },
	{ "AcmeCorp-6-F2-0", "cpu_atom" },
	{ "0x00000000aa1f0010", "mesh.flits" },
};

TEST_EACH(a_catalog_of_the_first_release_has_all_that_its_sources_have, first_tables)
{
	const char *pmus[] = { "cpu_core", "cpu_atom", "uncore_mesh_0" };

	for (size_t i = 0; i < 3; i++)
		write_pmu_file(pmus[i], "type", test_format("%zu\n", 30 + i));
	write_pmu_file("uncore_mesh_0", "identifier", "43401\n");

	const char *stored = contents(COMPILED, first_tables[_i].cpuid);

	ck_contains(stored, first_tables[_i].entry);
	ck_assert_str_eq(stored, contents(TREE, first_tables[_i].cpuid));
}

TEST(the_same_sources_give_the_same_bytes_wherever_they_lie)
{
	ck_assert_int_eq(test_shell("cp -r '%s-1.1' elsewhere", TREE).status, 0);
	ck_ok(compile("elsewhere", "new.bin", NULL));
	ck_assert_int_eq(
		test_shell("cmp new.bin '%s'", test_source("tests/abi/fixtures/catalog-1.1.bin"))
			.status,
		0);
}

TEST(a_mean_latency_that_is_no_number_fails_its_event)
{
	new_context(NEWLAKE, NO_DEFAULT);
	ck_ok(add_text("[{\"EventName\":\"a.b\",\"RetirementLatencyMean\":\"3,5\"}]"));
	ck_fails(resolve("a.b"), PMUTRACE_E_CORRUPT, "RetirementLatencyMean '3,5'");
}

TEST(every_entry_is_accounted_for)
{
	ck_assert_int_eq(test_shell("cp -r '%s' tree", TREE).status, 0);
	test_write_text("tree/x86/straylake/a.json", "[]");
	ck_ok(compile("tree", "new.bin", NULL));

	static const struct pmutrace_catalog_summary wanted = { .tables = 5,
								.entries = 12,
								.events = 9,
								.metrics = 1,
								.faulty = 1,
								.nameless = 1,
								.repeated = 1,
								.missing = 1,
								.unmapped = 1 };

	ck_assert_mem_eq(&summary, &wanted, sizeof(summary));
}

TEST(a_catalog_keeps_the_order_of_its_sources_and_stands_alone)
{
	const char *sources[] = { "first.json", TREE };
	size_t size;

	test_write_text("first.json", "[{\"EventName\":\"loads.miss\",\"EventCode\":\"1\"}]");
	ck_ok(pmutrace_catalog_compile(NULL, sources, 2, "both.bin", NULL, NULL, 0, &test_error));
	ck_assert_int_eq(unlink("first.json"), 0);

	const char *bytes = test_read_file("both.bin", &size);

	new_context(NEWLAKE, NO_DEFAULT);
	ck_ok(pmutrace_context_add_catalog_buffer(context, "embedded", bytes, size, &test_error));
	ck_assert_uint_eq(config_of("loads.miss"), 1);
	ck_assert_uint_eq(config_of("loads.remote"), 0x1b7);
}

TEST(a_failed_or_cancelled_compilation_leaves_the_old_file)
{
	struct pmutrace_job *job;

	test_write_text("old.bin", "old");
	test_write_text("bad.json", "[");
	ck_fails(compile("bad.json", "old.bin", NULL), PMUTRACE_E_CORRUPT, "bad.json: bad JSON");
	ck_fails(compile(COMPILED, "old.bin", NULL), PMUTRACE_E_INVALID, "already compiled");
	ck_ok(pmutrace_job_new(NULL, &job, &test_error));
	pmutrace_job_cancel(job);
	ck_fails(compile(TREE, "old.bin", job), PMUTRACE_E_CANCELLED, "");
	pmutrace_job_free(job);
	ck_assert_str_eq(test_read_file("old.bin", NULL), "old");
}

/* A catalog of many blocks, in which e.N has the code N % 256. */
static char *compile_large(size_t *size)
{
	FILE *file = fopen("large.json", "we");

	ck_assert(file);
	for (int i = 0; i < 1000; i++)
		fprintf(file, "%c{\"EventName\":\"e.%03d\",\"EventCode\":%d}", i ? ',' : '[', i,
			i % 256);
	fputs("]", file);
	ck_assert_int_eq(fclose(file), 0);
	ck_ok(compile("large.json", "large.bin", NULL));
	new_context(NEWLAKE, NO_DEFAULT);
	return (char *)test_read_file("large.bin", size);
}

TEST(damage_fails_only_the_look_ups_that_read_it_and_never_gives_a_wrong_code)
{
	size_t size, opened = 0;
	char *bytes = compile_large(&size);

	for (size_t at = 100; at < size; at += BLOCK + 1) {
		int good = 0;

		bytes[at] ^= 0x10;
		test_write_file("bad.bin", bytes, size);
		bytes[at] ^= 0x10;
		new_context(NEWLAKE, NO_DEFAULT);
		if (at < BLOCK || at >= size - BLOCK) {
			ck_fails(add_path("bad.bin"), PMUTRACE_E_CORRUPT, "checksum");
			pmutrace_error_free(test_error);
			test_error = NULL;
			continue;
		}
		ck_ok(add_path("bad.bin"));
		opened++;
		for (int i = 0; i < 1000; i++) {
			int rc = resolve(test_format("e.%03d", i));

			if (rc ? rc != PMUTRACE_E_CORRUPT || pmutrace_error_position(test_error) !=
								     (int64_t)(at - at % BLOCK) :
				 attr.config != (uint64_t)i % 256)
				ck_abort_msg("e.%03d: %s", i,
					     rc ? pmutrace_error_describe(test_error) :
						  "wrong code");
			if (rc)
				pmutrace_error_free(test_error);
			test_error = NULL;
			good += !rc;
		}
		ck_assert_int_gt(good, 500);
		ck_assert_int_lt(good, 1000);
	}
	ck_assert_uint_gt(opened, 10);
}

TEST(a_short_or_newer_file_is_refused)
{
	size_t size;
	char *bytes = compile_large(&size);
	const size_t cuts[] = { 8, 31, 100, BLOCK, size - 1 };
	int fds = test_count_fds();

	for (size_t i = 0; i < sizeof(cuts) / sizeof(*cuts); i++) {
		test_write_file("bad.bin", bytes, cuts[i]);
		ck_fails(add_path("bad.bin"), PMUTRACE_E_CORRUPT, "cut short");
	}
	bytes[8] = 3;
	test_write_file("bad.bin", bytes, size);
	ck_fails(add_path("bad.bin"), PMUTRACE_E_UNSUPPORTED, "format version 3");
	ck_assert_int_eq(test_count_fds(), fds);
}

TEST(a_file_that_changes_while_it_is_open_gives_an_error)
{
	size_t size;

	compile_large(&size);
	ck_ok(add_path("large.bin"));
	/* The same layout, with valid checksums of its own. */
	ck_assert_int_eq(test_shell("sed -i s/:255}/:254}/ large.json").status, 0);
	ck_ok(compile("large.json", "other.bin", NULL));
	ck_assert_int_eq(test_shell("cat other.bin >large.bin").status, 0);
	ck_fails(resolve("e.255"), PMUTRACE_E_CORRUPT, "checksum");
	ck_assert_int_eq(truncate("large.bin", 0), 0);
	ck_fails(resolve("e.500"), PMUTRACE_E_CORRUPT, "cut short");
}
