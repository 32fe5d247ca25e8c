// SPDX-License-Identifier: MIT
/* The terms, and which events can supply them. */
#include "base/ascii.h"
#include "filter/expression.h"

/* The values of union perf_mem_data_src, under the names that perf gives them. */
static const struct pt_constant operations[] = { { "na", 1 },	  { "load", 2 },  { "store", 4 },
						 { "pfetch", 8 }, { "exec", 16 }, { 0 } };
static const struct pt_constant levels[] = { { "l1", 1 },	  { "l2", 2 },	 { "l3", 3 },
					     { "l4", 4 },	  { "cxl", 9 },	 { "io", 10 },
					     { "any_cache", 11 }, { "lfb", 12 }, { "ram", 13 },
					     { "pmem", 14 },	  { "na", 15 },	 { 0 } };
static const struct pt_constant snoops[] = { { "na", 1 },    { "none", 2 },  { "hit", 4 },
					     { "miss", 8 },  { "hitm", 16 }, { "fwd", 32 },
					     { "peer", 64 }, { 0 } };
static const struct pt_constant remotes[] = { { "remote", 1 }, { 0 } };
static const struct pt_constant locks[] = { { "na", 1 }, { "locked", 2 }, { 0 } };
static const struct pt_constant tlbs[] = { { "na", 1 },
					   { "any_hit", 2 },
					   { "any_miss", 4 },
					   { "l1_hit", 10 },
					   { "l1_miss", 12 },
					   { "l2_hit", 18 },
					   { "l2_miss", 20 },
					   { "walk", 32 },
					   { "os", 64 },
					   { "fault", 64 },
					   { 0 } };
static const struct pt_constant blocks[] = {
	{ "na", 1 }, { "by_data", 2 }, { "by_addr", 4 }, { 0 }
};
static const struct pt_constant hops[] = {
	{ "hops0", 1 }, { "hops1", 2 }, { "hops2", 3 }, { "hops3", 4 }, { 0 }
};

#define WEIGHT_PART(name, shift, bits)                                                           \
	{                                                                                        \
		name, PT_FROM_SAMPLE, PT_WORD_WEIGHT, PT_SAMPLE_WEIGHT_STRUCT, PT_NEEDS_PRECISE, \
			shift, bits                                                              \
	}
#define MEMORY(name, shift, bits, constants)                                                    \
	{                                                                                       \
		name, PT_FROM_SAMPLE, PT_WORD_DATA_SRC, PERF_SAMPLE_DATA_SRC, PT_NEEDS_PRECISE, \
			shift, bits, constants                                                  \
	}

static const struct pt_term terms[] = {
	{ "uid", PT_FROM_UID, .bits = 32 },
	{ "gid", PT_FROM_GID, .shift = 32, .bits = 32 },
	{ "pid", PT_FROM_PID, .bits = 32 },
	{ "tid", PT_FROM_TID, .bits = 32 },
	{ "comm", PT_FROM_COMM },
	{ "cgroup", PT_FROM_CGROUP },
	{ "cpu", PT_FROM_CPU, .bits = 32 },
	{ "ip", PT_FROM_IP, PT_WORD_IP, PERF_SAMPLE_IP, PT_NEEDS_PREPARED },
	{ "addr", PT_FROM_ADDR, PT_WORD_ADDR, PERF_SAMPLE_ADDR, PT_NEEDS_ADDRESS },
	{ "period", PT_FROM_PERIOD },
	{ "id", PT_FROM_SAMPLE, PT_WORD_ID, PERF_SAMPLE_ID, PT_NEEDS_PREPARED },
	{ "time", PT_FROM_SAMPLE, PT_WORD_TIME, PERF_SAMPLE_TIME, PT_NEEDS_PREPARED },
	{ "phys_addr", PT_FROM_SAMPLE, PT_WORD_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR,
	  PT_NEEDS_ADDRESS | PT_NEEDS_PREPARED },
	{ "code_pgsz", PT_FROM_SAMPLE, PT_WORD_CODE_PAGE, PT_SAMPLE_CODE_PAGE_SIZE,
	  PT_NEEDS_PREPARED },
	{ "data_pgsz", PT_FROM_SAMPLE, PT_WORD_DATA_PAGE, PT_SAMPLE_DATA_PAGE_SIZE,
	  PT_NEEDS_ADDRESS | PT_NEEDS_PREPARED },
	{ "txn", PT_FROM_SAMPLE, PT_WORD_TXN, PERF_SAMPLE_TRANSACTION, PT_NEEDS_PRECISE },
	{ "weight", PT_FROM_SAMPLE, PT_WORD_WEIGHT, PERF_SAMPLE_WEIGHT, PT_NEEDS_PRECISE },
	WEIGHT_PART("weight1", 0, 32),
	WEIGHT_PART("weight2", 32, 16),
	WEIGHT_PART("weight3", 48, 16),
	WEIGHT_PART("ins_lat", 32, 16),
	WEIGHT_PART("p_stage_cyc", 48, 16),
	WEIGHT_PART("retire_lat", 48, 16),
	MEMORY("mem_op", 0, 5, operations),
	MEMORY("mem_lvl", 33, 4, levels),
	MEMORY("mem_lvlnum", 33, 4, levels),
	/* The compiler joins its two parts, at bits 19 and 38, into the low bits first. */
	MEMORY("mem_snoop", 0, 7, snoops),
	MEMORY("mem_remote", 37, 1, remotes),
	MEMORY("mem_lock", 24, 2, locks),
	MEMORY("mem_dtlb", 26, 7, tlbs),
	MEMORY("mem_blk", 40, 3, blocks),
	MEMORY("mem_hops", 43, 3, hops),
};

const struct pt_term *pt_term_find(const char *name)
{
	for (size_t i = 0; i < PT_COUNT(terms); i++)
		if (!pt_casecmp(name, terms[i].name))
			return &terms[i];
	return NULL;
}

void pt_term_list(struct pt_text *text)
{
	for (size_t i = 0; i < PT_COUNT(terms); i++)
		pt_text_printf(text, "%s%s", i ? ", " : "", terms[i].name);
}

/* These always come with an address, and a program's context holds it. */
static bool is_fault_or_breakpoint(const struct pt_attr *attr)
{
	const uint64_t faults =
		1 << PERF_COUNT_SW_PAGE_FAULTS | 1 << PERF_COUNT_SW_PAGE_FAULTS_MIN |
		1 << PERF_COUNT_SW_PAGE_FAULTS_MAJ | 1 << PERF_COUNT_SW_ALIGNMENT_FAULTS |
		1 << PERF_COUNT_SW_EMULATION_FAULTS;

	return attr->type == PERF_TYPE_BREAKPOINT ||
	       (attr->type == PERF_TYPE_SOFTWARE && attr->config < 64 &&
		faults >> attr->config & 1);
}

static bool is_precise(const struct pt_attr *attr)
{
	if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_BREAKPOINT)
		return false;
	/* A PMU with a type of its own, such as AMD's IBS, needs no modifier. */
	return attr->precise_ip || attr->type >= PERF_TYPE_MAX;
}

bool pt_term_is_in_sample(const struct pt_term *term, const struct pt_attr *attr)
{
	if (term->source == PT_FROM_ADDR)
		return !is_fault_or_breakpoint(attr);
	return term->source == PT_FROM_SAMPLE || (term->source == PT_FROM_IP && PT_CONTEXT_IP < 0);
}

static const char *what_event_lacks(const struct pt_term *term, const struct pt_attr *attr)
{
	if (term->source >= PT_FROM_IP && attr->type == PERF_TYPE_TRACEPOINT)
		return "a tracepoint can be filtered only by its task and CPU";
	if (term->needs & PT_NEEDS_ADDRESS && !is_fault_or_breakpoint(attr) && !is_precise(attr))
		return "only faults, breakpoints and precise events have a data address";
	if (term->needs & PT_NEEDS_PRECISE && !is_precise(attr))
		return "only precise hardware events (:p) record it";
	return NULL;
}

static const char *what_kernel_lacks(const struct pt_term *term, const struct pt_layout *layout)
{
	if (term->needs & PT_NEEDS_PREPARED && !layout->prepares_samples)
		return "before Linux 6.3 the kernel fills it in only after the filter has run";
	if (layout->params[PT_P_SAMPLE_FLAGS] < 0 || layout->words[term->word] < 0)
		return "this kernel does not show it to a filter";
	return NULL;
}

int pt_filter_fit(const struct pmutrace_filter *filter, struct pmutrace_context *ctx,
		  const char *name, struct pt_attr *attr, struct pmutrace_error **err)
{
	for (size_t i = 0; filter && i < filter->nodes.count; i++) {
		const struct pt_node *node = &filter->nodes.items[i];
		const struct pt_term *term = node->term;
		const char *lack = term ? what_event_lacks(term, attr) : NULL;

		if (term && !lack && pt_term_is_in_sample(term, attr)) {
			struct pt_bpf_params unused;
			const struct pt_layout *layout;

			PT_TRY(pt_layout_get(ctx, &unused, &layout, err));
			lack = what_kernel_lacks(term, layout);
			attr->sample_type |= term->sample_type;
		}
		if (lack)
			return pt_fail_at(err, PMUTRACE_E_UNSUPPORTED, node->position,
					  "cannot filter %s by '%s': %s", name, term->name, lack);
		if (term && term->needs & PT_NEEDS_ADDRESS)
			attr->sample_type |= PERF_SAMPLE_ADDR;
	}
	/* The kernel takes only one form of the weight. */
	if (attr->sample_type & PT_SAMPLE_WEIGHT_STRUCT)
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_WEIGHT;
	return 0;
}
