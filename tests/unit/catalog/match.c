// SPDX-License-Identifier: MIT
#include <regex.h>

#include "catalog/match.h"
#include "catalog/catalog.h"
#include "test.h"

static const char *const patterns[] = {
	"",	    "ab",	   "a|b|",	  "a*b+1?",	  "(a|ab)(1|b1)*", "(a*)*b",
	"(a|b){2}", "a{2,}b{0,2}", "[^a]+",	  "[a-b1]{1,3}-", "[[:digit:]-]*", "[]a]b",
	"^a.*$",    "a\\-1",	   "((a|b)-?)+1", "a^b",	  "(a?){3}1",
};

TEST_EACH(patterns_mean_what_they_do_to_libc, patterns)
{
	regex_t regex;

	ck_assert_int_eq(
		regcomp(&regex, test_format("^(%s)$", patterns[_i]), REG_EXTENDED | REG_NOSUB), 0);
	for (size_t length = 0; length <= 5; length++)
		for (unsigned int letters = 0; letters < 1U << 2 * length; letters++) {
			char text[6] = { 0 };

			for (size_t i = 0; i < length; i++)
				text[i] = "ab1-"[letters >> 2 * i & 3];

			int expected = !regexec(&regex, text, 0, NULL, 0);

			if (pt_pattern_match(patterns[_i], text, length) != expected ||
			    pt_catalog_cpu_matches(patterns[_i], text) != expected) {
				/* With four parts, a CPU id has a stepping, which a key may leave
				 * out. */
				size_t dashes = 0;

				for (size_t i = 0; i < length; i++)
					dashes += text[i] == '-';
				ck_assert_msg(dashes == 3 && pt_pattern_match(patterns[_i], text,
									      length) == expected,
					      "%s on '%s'", patterns[_i], text);
			}
		}
	regfree(&regex);
}

static const char *const malformed[] = {
	"(a",		"a)",  "[a",
	"[[:colour:]]", "*a",  "a{",
	"a{2,1}",	"a\\", "(((((((((((((((((a)))))))))))))))))",
};

TEST_EACH(a_malformed_pattern_is_told_from_a_mismatch, malformed)
{
	ck_assert_int_eq(pt_pattern_match(malformed[_i], "a", 1), -1);
}

TEST(a_costly_pattern_is_given_up)
{
	ck_assert_int_eq(pt_pattern_match("((a?){99999}){99999}", "a", 1), -1);
}

static const struct {
	const char *unit, *pmu;
	bool applies;
} units[] = {
	{ "uncore_imc", "uncore_imc", true },
	{ "uncore_imc", "uncore_imc_12", true },
	{ "uncore_imc", "uncore_imc_free_running_0", false },
	{ "uncore_imc_1", "uncore_imc_10", false },
	{ "uncore_m2", "uncore_m2m_0", false },
	{ "cpu", "cpu_atom", false },
	{ "amd_l3", "amd_l3", true },
	{ "imx8_ddr", "imx8_ddr0", true },
	{ "ali_drw", "ali_drw_a5000", true },
	{ "hisi_sccl,ddrc", "hisi_sccl3_ddrc0_1", true },
	{ "hisi_sccl,ddrc", "hisi_sccl3_l3c0", false },
	{ "uncore_smmuv3_pmcg", "smmuv3_pmcg_100020", true },
};

TEST_EACH(a_unit_means_its_boxes_and_no_other_pmu, units)
{
	struct pt_catalog_unit where = { units[_i].unit, "" };

	ck_assert_int_eq(pt_catalog_applies(&where, units[_i].pmu, NULL, NULL, false),
			 units[_i].applies);
}
