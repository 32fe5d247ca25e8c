// SPDX-License-Identifier: MIT
#include <pmutrace/listing.h>

#include "common.h"

static struct pmutrace_listing *listing;

static size_t list(const char *pattern)
{
	struct pmutrace_listing_options options = { .size = sizeof(options), .pattern = pattern };

	pmutrace_listing_free(listing);
	ck_ok(pmutrace_listing_new(context, &options, &listing, &test_error));
	return pmutrace_listing_count(listing);
}

static struct pmutrace_listing_info row(size_t index)
{
	struct pmutrace_listing_info listed;

	ck_ok(pmutrace_listing_info(listing, index, &listed, sizeof(listed), &test_error));
	return listed;
}

static const char *names(const char *pattern)
{
	const char *text = "";

	for (size_t i = 0, count = list(pattern); i < count; i++)
		text = test_format("%s%s%s", text, i ? " " : "", row(i).name);
	return text;
}

static const char *const machines[] = { "server", "hybrid", "virtual" };

TEST_EACH(every_listed_name_resolves_from_the_listed_source, machines)
{
	use_machine(machines[_i]);
	ck_assert_uint_ge(list(NULL), 19);
	for (size_t i = 0; i < pmutrace_listing_count(listing); i++) {
		if (row(i).flags & PMUTRACE_LISTING_FAULTY) {
			ck_assert_int_lt(resolve(row(i).name), 0);
			continue;
		}
		ck_ok(resolve(row(i).name));
		ck_assert_str_eq(info.source, row(i).source);
		if (*row(i).alias)
			ck_ok(resolve(row(i).alias));
	}
}

TEST(a_pattern_is_part_of_a_name_a_wildcard_a_kind_or_a_pmu)
{
	use_machine("server");
	ck_assert_str_eq(names("CAS_count"), "uncore_imc/cas_count_read/");
	ck_assert_str_eq(names("*s*h"), "sched:sched_switch");
	ck_assert_str_eq(names("vendor"), "loads.bad loads.miss loads.old unc_cha.ticks");
	ck_assert_str_eq(names("uncore_cha"), "unc_cha.ticks");
	ck_assert_str_eq(names("c?"), "context-switches");
	ck_assert_str_eq(names("nothing"), "");
}

TEST(a_vendor_event_is_described_for_each_core_type)
{
	use_machine("hybrid");
	ck_assert_uint_eq(list("loads.[mo]*"), 4);
	pmutrace_context_free(context);
	ck_assert_str_eq(row(0).pmu, "cpu_atom");
	ck_assert_str_eq(row(1).pmu, "cpu_core");
	ck_assert_str_eq(row(1).description, "Loads that missed");
	ck_contains(row(1).terms, "umask=0x20");
	ck_assert_uint_eq(row(1).flags, 0);
	ck_assert_uint_eq(row(2).flags, PMUTRACE_LISTING_DEPRECATED);
}

TEST(a_machine_with_no_pmu_lists_no_hardware_event)
{
	use_machine("virtual");
	ck_assert_str_eq(names("cycles"), "");
	ck_assert_str_eq(names("loads"), "");
}
