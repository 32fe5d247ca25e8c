// SPDX-License-Identifier: MIT
/* What strings mean on the stand-in machines, whose formats are in support/machine.c. */
#include "common.h"

/*
 * Each attr as PMU:TYPE:CONFIG[:CONFIG1][#CONFIG2], then what is not the default. '+' joins a
 * group.
 */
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
		if (attr.config2 && !attr.bp_type)
			text = test_format("%s#%llx", text, attr.config2);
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

TEST(the_term_cpu_takes_numbers_ranges_and_pmus)
{
	CHECK("hybrid", { "msr/tsc,cpu=cpu_atom/", "msr:10:0@4-7" },
	      { "cs/cpu=1,cpu=5-6/", "software:1:3@1,5-6" },
	      { "cs/cpu='0,2'/", "software:1:3@0,2" },
	      { "cycles/cpu=1/", "cpu_core:0:400000000@1" },
	      { "cycles/cpu=3-4/", "cpu_atom:0:800000000@4 cpu_core:0:400000000@3" },
	      { "sched:sched_switch/cpu=2/", "tracepoint:2:12c@2" });
	ck_fails(resolve("cpu_atom/cycles,cpu=0/"), PMUTRACE_E_NOT_FOUND, "none of those CPUs");
}

TEST(a_group_holds_only_members_with_the_same_cpus)
{
	CHECK("server",
	      { "{cycles/cpu=1/,faults,cs/cpu=1/}", "cpu:0:0@1+software:1:3@1 software:1:2" },
	      { "topdown-retiring/cpu=2/,topdown-fe-bound",
		"cpu:4:400@2+cpu:4:8000@2 cpu:4:400+cpu:4:8200" },
	      { "power/energy-pkg,cpu=6/", "power:11:2@4" });
}

TEST(the_modifier_x_leaves_an_event_where_it_is_written)
{
	CHECK("server", { "{mem-loads,slots}", "cpu:4:400+cpu:4:1cd:3" },
	      { "{mem-loads,slots:X}", "cpu:4:1cd:3+cpu:4:400" },
	      { "slots:X,topdown-retiring", "cpu:4:400 cpu:4:400+cpu:4:8000" },
	      { "{ slots:X,topdown-retiring}", "cpu:4:400+cpu:4:8000" },
	      { "cpu/topdown-retiring/X", "cpu:4:8000" });
}

/* The first group, with its masks and periods, is the example in perf's intel-acr.txt. */
TEST(a_ratio_sets_the_other_period_and_both_reload_masks)
{
	test_write_text(DEVICES "cpu/format/acr_mask", "config2:0-63\n");
	CHECK("server",
	      { "{instructions,cycles/period=100000,ratio-to-prev=0.5/}",
		"cpu:0:1#2*200000+cpu:0:0#3*100000" },
	      { "{r1,cycles/period=100000/,instructions/ratio-to-prev=2/}",
		"cpu:4:1+cpu:0:0#4*100000+cpu:0:1#6*200000" });
	ck_fails(resolve("r1,cycles/period=9,ratio-to-prev=2/"), PMUTRACE_E_INVALID, "before it");
	ck_fails(resolve("{cs,cycles/period=9,ratio-to-prev=2/}"), PMUTRACE_E_INVALID, "same PMU");
	ck_fails(resolve("{r1,cycles/ratio-to-prev=2/}"), PMUTRACE_E_INVALID,
		 "period= on just one");
	ck_fails(resolve("{r1,cycles/period=1,ratio-to-prev=9/}"), PMUTRACE_E_INVALID,
		 "at least 1");
	ck_fails(resolve("{cs,faults/period=9,ratio-to-prev=2/}"), PMUTRACE_E_UNSUPPORTED,
		 "acr_mask");
}

TEST(config4_is_set_by_name_or_by_a_format)
{
	const char *texts[] = { "cpu/config4=0x50/", "cpu/sources=5/" };
	uint64_t words[18];

	test_write_text(DEVICES "cpu/format/sources", "config4:4-63\n");
	use_machine("server");
	for (size_t i = 0; i < 2; i++) {
		ck_ok(pmutrace_events_resolve(context, texts[i], NULL, &events, &test_error));
		ck_ok(pmutrace_events_attr(events, 0, words, 144, &test_error));
		ck_assert_uint_eq(words[17], 0x50);
		ck_fails(pmutrace_events_attr(events, 0, words, 136, &test_error),
			 PMUTRACE_E_SHORT_BUFFER, "144 bytes");
		pmutrace_events_free(events);
		events = NULL;
	}
}

TEST(a_built_in_name_may_be_written_under_its_pmu)
{
	CHECK("virtual", { "software/cpu-clock,name=c/", "software:1:0" },
	      { "tool/duration_time/", "software:1:9" });
	ck_assert(info.flags & PMUTRACE_ATTR_TOOL);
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
	{ "cs/cpu=8/", PMUTRACE_E_NOT_FOUND, 8, "no CPU 8" },
	{ "cs/cpu=3-1/", PMUTRACE_E_SYNTAX, 8, "a CPU, a range or a PMU" },
	{ "cs/cpu=cpu_core/", PMUTRACE_E_NOT_FOUND, 8, "cpu_core" },
	{ "cs/cpu/", PMUTRACE_E_SYNTAX, 4, "needs a value" },
	{ "user_time/cpu=0/", PMUTRACE_E_UNSUPPORTED, 1, "cannot be limited to CPUs" },
	{ "cycles/ratio-to-prev=0/", PMUTRACE_E_INVALID, 22, "above 0" },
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
