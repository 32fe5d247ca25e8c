// SPDX-License-Identifier: MIT
/* What strings mean on the stand-in machines, whose formats are in support/machine.c. */
#include "common.h"

/* Each attr as PMU:TYPE:CONFIG[:CONFIG1], then what is not the default. '+' joins a group. */
static const char *shown(void)
{
	const char *text = "";

	for (size_t i = 0; i < pmutrace_events_attr_count(events); i++) {
		look_at(i);
		text = test_format("%s%s%s:%u:%llx", text,
				   info.leader != i ? "+" :
				   i		    ? " " :
						      "",
				   info.pmu, attr.type, attr.config);
		if (attr.config1)
			text = test_format("%s:%llx", text, attr.config1);
		if (attr.bp_type)
			text = test_format("%s/%llu/%u", text, attr.bp_len, attr.bp_type);
		if (attr.sample_period)
			text = test_format("%s*%llu%s", text, attr.sample_period,
					   attr.freq ? "Hz" : "");
		text = test_format("%s%s%s%s%s%s%s%s%.*s%s%s", text, attr.exclude_user ? "-u" : "",
				   attr.exclude_kernel ? "-k" : "", attr.exclude_hv ? "-h" : "",
				   attr.exclude_guest ? "-G" : "", attr.exclude_host ? "-H" : "",
				   attr.exclude_idle ? "-I" : "", attr.pinned ? "!" : "",
				   (int)attr.precise_ip, "ppp", *info.cpus ? "@" : "", info.cpus);
	}
	return text;
}

struct meaning {
	const char *text, *attrs;
};

static void check(const char *machine, const struct meaning *rows)
{
	use_machine(machine);
	for (; rows->text; rows++) {
		ck_ok(resolve(rows->text));
		ck_assert_msg(!strcmp(shown(), rows->attrs), "%s is %s, not %s", rows->text,
			      shown(), rows->attrs);
	}
}
#define CHECK(machine, ...) check(machine, (const struct meaning[]){ __VA_ARGS__, { 0 } })

TEST(every_kind_of_event)
{
	CHECK("server", { "cycles,faults", "cpu:0:0 software:1:2" },
	      { "LLC-store-misses", "cpu:3:10102" }, { "r1a8", "cpu:4:1a8" },
	      { "10:5", "msr:10:5" }, { "cpu/event=0x3c,umask=1,inv,cmask=2/", "cpu:4:280013c" },
	      { "cpu/mem-loads/", "cpu:4:1cd:3" }, { "tsc", "msr:10:0" },
	      { "loads.miss", "cpu:4:8020d1*7" }, { "cycles/freq=99/", "cpu:0:0*99Hz" },
	      { "mem:0x1000/8:w", "breakpoint:5:0:1000/8/2" },
	      { "mem:4096:k", "breakpoint:5:0:1000/4/3-u-h" },
	      { "uncore_cha_0/umask=0xc817fe01/", "uncore_cha_0:30:c817fe00000100@0,4" });
}

TEST(tracepoints_take_wildcards_terms_and_modifiers)
{
	CHECK("virtual", { "sched:sched_switch", "tracepoint:2:12c" },
	      { "9p:9p_req/period=2/k", "tracepoint:2:190*2-u-h" },
	      { "sched:*", "tracepoint:2:12c tracepoint:2:12d" },
	      { "{*:*_[rw]*}", "tracepoint:2:190+tracepoint:2:12d" });
}

TEST(an_uncore_name_means_every_box_of_its_kind_and_no_other_kind)
{
	CHECK("server",
	      { "imc/cas_count_read/", "uncore_imc_0:20:304@0,4 uncore_imc_1:21:304@0,4" },
	      { "uncore_c*/event=1/", "uncore_cha_0:30:1@0,4 uncore_cha_1:31:1@0,4" },
	      { "uncore_type_0_1/event=1/", "uncore_cha_1:31:1@0,4" },
	      { "{unc_cha.ticks,cha/event=2/}", "uncore_cha_0:30:1@0,4+uncore_cha_0:30:2@0,4 "
						"uncore_cha_1:31:1@0,4+uncore_cha_1:31:2@0,4" });
}

TEST(groups_share_modifiers_and_top_down_events_get_their_leader)
{
	CHECK("server", { "{cycles:p,cs:k}:uD", "cpu:0:0-k-h!p+software:1:3-h" },
	      { "topdown-retiring", "cpu:4:400+cpu:4:8000" },
	      { "{topdown-retiring,slots}", "cpu:4:400+cpu:4:8000" });
}

TEST(a_written_term_beats_the_alias_and_a_later_one_an_earlier)
{
	CHECK("server", { "cpu/mem-loads,ldlat=4/", "cpu:4:1cd:4" },
	      { "cpu/ldlat=4,mem-loads/", "cpu:4:1cd:4" }, { "loads.miss/inv=0/", "cpu:4:20d1*7" },
	      { "cpu/period=9,loads.miss/", "cpu:4:8020d1*9" },
	      { "cpu/event=1,event=2/", "cpu:4:2" },
	      { "cpu/event=0x3c,config=0xff00/", "cpu:4:ff00" });
}

TEST(event_names_ignore_case_and_harmless_spellings_pass)
{
	CHECK("server", { "CYCLES,l1-DCACHE-loads,TSC", "cpu:0:0 cpu:3:0 msr:10:0" },
	      { "Loads.Miss", "cpu:4:8020d1*7" }, { "SCHED:Sched_Switch", "tracepoint:2:12c" },
	      { " { cs , faults } ", "software:1:3+software:1:2" },
	      { "cpu/event=0X3C/:k", "cpu:4:3c-u-h" }, { "r0x1a8", "cpu:4:1a8" });
}

TEST(guests_and_hosts_are_excluded_only_on_request)
{
	CHECK("server", { "cycles:up", "cpu:0:0-k-hp" }, { "cycles:H", "cpu:0:0-G" },
	      { "cycles:G", "cpu:0:0-H" }, { "cycles:GHI", "cpu:0:0-I" });
}

TEST(a_software_member_of_a_hybrid_group_counts_on_every_core_type)
{
	CHECK("hybrid", { "cycles", "cpu_atom:0:800000000@4-7 cpu_core:0:400000000@0-3" },
	      { "{cycles,cs}", "cpu_atom:0:800000000@4-7+software:1:3@4-7 "
			       "cpu_core:0:400000000@0-3+software:1:3@0-3" },
	      { "{cpu_core/cycles/,cs}", "cpu_core:0:400000000@0-3 software:1:3" });
}

TEST(a_field_of_64_bits_keeps_its_whole_value)
{
	CHECK("server", { "cpu/event=0xb7,umask=0x1,offcore_rsp=0x10001/", "cpu:4:1b7:10001" },
	      { "cpu/offcore_rsp=0xffffffffffffffff/", "cpu:4:0:ffffffffffffffff" });
}

static const struct {
	const char *text;
	int code, column;
	const char *words;
} refusals[] = {
	{ "", PMUTRACE_E_SYNTAX, 1, "expected an event" },
	{ "cycles,,cs", PMUTRACE_E_SYNTAX, 8, "expected an event, not ','" },
	{ "cpu/event=-1/", PMUTRACE_E_SYNTAX, 11, "expected a value, not '-'" },
	{ "cpu/umask/", PMUTRACE_E_SYNTAX, 5, "the term 'umask' needs a value" },
	{ "cpu/event=1", PMUTRACE_E_SYNTAX, 12, "'/' to close the terms" },
	{ "{cycles,cs", PMUTRACE_E_SYNTAX, 11, "'}' to close the group" },
	{ "{cs,{cs}}", PMUTRACE_E_SYNTAX, 5, "groups do not nest" },
	{ "cycles:", PMUTRACE_E_SYNTAX, 8, "expected a modifier" },
	{ "cycles:z", PMUTRACE_E_SYNTAX, 8, "unknown modifier" },
	{ "cycles:uu", PMUTRACE_E_SYNTAX, 9, "given twice" },
	{ "cycles:pppp", PMUTRACE_E_SYNTAX, 11, "at most 3 times" },
	{ "cycles:R", PMUTRACE_E_UNSUPPORTED, 8, "retire latency" },
	{ "cycles\xc2\xa0", PMUTRACE_E_SYNTAX, 7, "the byte 0xc2" },
	{ "mem:0x1000/3", PMUTRACE_E_SYNTAX, 12, "length is 1, 2, 4 or 8" },
	{ "mem:0x1000:wx", PMUTRACE_E_SYNTAX, 12, "both code and data" },
	{ "cpu/umask=abc/", PMUTRACE_E_SYNTAX, 11, "needs a number, not 'abc'" },
	{ "cpu/config=0x10000000000000000/", PMUTRACE_E_SYNTAX, 12, "does not fit in 64 bits" },
	{ "cpu/event=0x100/", PMUTRACE_E_INVALID, 11, "too wide for the term 'event'" },
	{ "cs,task-clok", PMUTRACE_E_NOT_FOUND, 4, "task-clock" },
	{ "loads.mis", PMUTRACE_E_NOT_FOUND, 1, "loads.miss" },
	{ "unc_upi.flits", PMUTRACE_E_NOT_FOUND, 1, "'uncore_upi', which is not there" },
	{ "CPU/event=1/", PMUTRACE_E_NOT_FOUND, 1, "unknown PMU" },
	{ "cpu/EVENT=1/", PMUTRACE_E_NOT_FOUND, 5, "unknown term 'EVENT' for PMU 'cpu'" },
	{ "cpu/mem-load/", PMUTRACE_E_NOT_FOUND, 5, "mem-loads" },
	{ "cpu/mem-loads,instructions/", PMUTRACE_E_NOT_FOUND, 15, "'instructions'" },
	{ "cycles/umask=1/", PMUTRACE_E_NOT_FOUND, 8, "unknown term 'umask'" },
	{ "cycles/call-graph=fp/", PMUTRACE_E_UNSUPPORTED, 8, "set in options" },
	{ "sched:sched_swich", PMUTRACE_E_NOT_FOUND, 1, "sched:sched_switch" },
	{ "cs,loads.bad", PMUTRACE_E_CORRUPT, 4, "0xzz" },
};

TEST(a_refusal_gives_the_column_the_cause_and_the_nearest_names)
{
	use_machine("server");
	for (size_t i = 0; i < sizeof(refusals) / sizeof(refusals[0]); i++) {
		ck_assert_msg(resolve(refusals[i].text), "%s resolves", refusals[i].text);
		ck_fails(resolve(refusals[i].text), refusals[i].code, refusals[i].words);
		ck_assert_msg(pmutrace_error_position(test_error) == refusals[i].column - 1, "%s",
			      pmutrace_error_describe(test_error));
		if (refusals[i].code != PMUTRACE_E_CORRUPT)
			ck_contains(pmutrace_error_message(test_error),
				    test_format("column %d ", refusals[i].column));
		ck_assert_ptr_null(events);
		ck_assert_int_eq(
			pmutrace_events_resolve(context, refusals[i].text, NULL, &events, NULL),
			refusals[i].code);
	}
}

static const char *repeated(const char *part, size_t times)
{
	char *text = calloc(times + 1, strlen(part));

	for (char *end = text; times--;)
		end = stpcpy(end, part);

	const char *kept = test_format("%scs", text);

	free(text);
	return kept;
}

TEST(input_past_the_limits_is_refused)
{
	use_machine("server");
	ck_ok(resolve(repeated("cs,", 65535)));
	ck_fails(resolve(repeated("cs,", 65536)), PMUTRACE_E_LIMIT, "65536 attrs");
	ck_fails(resolve(repeated(" ", 1 << 20)), PMUTRACE_E_LIMIT, "longer than");
	ck_fails(resolve(repeated("a", 5000)), PMUTRACE_E_LIMIT, "a name is longer");
}
