// SPDX-License-Identifier: MIT
/* From a tree to BPF instructions. Each test loads its term into r0 and jumps; r6 is the context.
 */
#include <linux/bpf_perf_event.h>

#include "base/cursor.h"
#include "filter/expression.h"

enum function {
	CALL_PID,
	CALL_TID,
	CALL_FIELD,
	CALL_COUNT
};

static const struct pt_bpf_code *const functions[CALL_COUNT] = {
	[CALL_PID] = &pt_bpf_term_pid,
	[CALL_TID] = &pt_bpf_term_tid,
	[CALL_FIELD] = &pt_bpf_term_field,
};

/* The jumps or calls that wait for a place, chained through their offsets. 0 ends the chain. */
struct label {
	uint16_t last;
};

struct compiler {
	struct pt_verdict v;
	pt_insns insns;
	struct label calls[CALL_COUNT];
	bool narrow; /* only the low half of r0 is compared */
	bool failed;
};

#define NAME_AT (-PT_BPF_NAME)

static void emit(struct compiler *c, uint8_t code, uint8_t dst, uint8_t src, int16_t off,
		 int32_t imm)
{
	struct bpf_insn insn = { code, dst, src, off, imm };

	c->failed = c->failed || !pt_vec_push(&c->insns, insn);
}

static void append(struct compiler *c, const struct pt_bpf_code *code)
{
	size_t count = code->size / sizeof(struct bpf_insn);

	c->failed = c->failed || !pt_vec_reserve(&c->insns, count);
	if (c->failed)
		return;
	memcpy(c->insns.items + c->insns.count, code->bytes, code->size);
	c->insns.count += count;
}

static void with_number(struct compiler *c, uint8_t op, uint8_t dst, int32_t number)
{
	emit(c, BPF_ALU64 | op | BPF_K, dst, 0, 0, number);
}

static void with_register(struct compiler *c, uint8_t op, uint8_t dst, uint8_t src)
{
	emit(c, BPF_ALU64 | op | BPF_X, dst, src, 0, 0);
}

static void load(struct compiler *c, uint8_t dst, uint8_t base, int16_t offset)
{
	emit(c, BPF_LDX | BPF_MEM | BPF_DW, dst, base, offset, 0);
}

static void helper(struct compiler *c, enum bpf_func_id id)
{
	emit(c, BPF_JMP | BPF_CALL, 0, 0, 0, id);
}

/* Into r1, by halves, since the loader could take a 64-bit load for a parameter. */
static void load_number(struct compiler *c, uint64_t number)
{
	emit(c, BPF_ALU | BPF_MOV | BPF_K, BPF_REG_1, 0, 0, (int32_t)(number >> 32));
	with_number(c, BPF_LSH, BPF_REG_1, 32);
	emit(c, BPF_ALU | BPF_MOV | BPF_K, BPF_REG_2, 0, 0, (int32_t)number);
	with_register(c, BPF_OR, BPF_REG_1, BPF_REG_2);
}

static void refer(struct compiler *c, uint8_t code, uint8_t src, int32_t imm, struct label *to)
{
	emit(c, code, BPF_REG_0, src, (int16_t)to->last, imm);
	to->last = c->insns.count - 1;
}

static void jump(struct compiler *c, struct label *to)
{
	refer(c, BPF_JMP | BPF_JA, 0, 0, to);
}

static void call(struct compiler *c, enum function function)
{
	refer(c, BPF_JMP | BPF_CALL, BPF_PSEUDO_CALL, 0, &c->calls[function]);
}

/* Jump if r0 compares so with the number. */
static void jump_if(struct compiler *c, uint8_t op, uint64_t number, struct label *to)
{
	if (c->narrow || number <= INT32_MAX) {
		refer(c, (c->narrow ? BPF_JMP32 : BPF_JMP) | op | BPF_K, 0, (int32_t)number, to);
		return;
	}
	load_number(c, number);
	refer(c, BPF_JMP | op | BPF_X, BPF_REG_1, 0, to);
}

static void place(struct compiler *c, struct label *label)
{
	for (uint16_t at = label->last; at && !c->failed;) {
		struct bpf_insn *insn = &c->insns.items[at];
		int32_t distance = (int32_t)c->insns.count - at - 1;
		bool is_call = BPF_OP(insn->code) == BPF_CALL;

		at = insn->off;
		insn->off = is_call ? 0 : distance;
		if (is_call)
			insn->imm = distance;
	}
}

static void extract(struct compiler *c, uint8_t reg, unsigned int shift, unsigned int bits)
{
	if (shift + bits < 64)
		with_number(c, BPF_LSH, reg, 64 - shift - bits);
	with_number(c, BPF_RSH, reg, 64 - bits);
}

static void load_sample_word(struct compiler *c, const struct pt_term *term)
{
	const uint64_t weights = PERF_SAMPLE_WEIGHT | PT_SAMPLE_WEIGHT_STRUCT;

	with_register(c, BPF_MOV, BPF_REG_1, BPF_REG_6);
	with_number(c, BPF_MOV, BPF_REG_2, c->v.layout->words[term->word]);
	with_number(c, BPF_MOV, BPF_REG_3,
		    term->sample_type & weights ? weights : term->sample_type);
	call(c, CALL_FIELD);
	if (term->sample_type == PERF_SAMPLE_WEIGHT &&
	    c->v.attr->sample_type & PT_SAMPLE_WEIGHT_STRUCT)
		extract(c, BPF_REG_0, 0, 32);
	if (!strcmp(term->name, "mem_snoop")) {
		with_register(c, BPF_MOV, BPF_REG_1, BPF_REG_0);
		extract(c, BPF_REG_0, 19, 5);
		extract(c, BPF_REG_1, 38, 2);
		with_number(c, BPF_LSH, BPF_REG_1, 5);
		with_register(c, BPF_OR, BPF_REG_0, BPF_REG_1);
	}
}

static void load_term(struct compiler *c, const struct pt_term *term)
{
	static const int16_t in_context[] = {
		[PT_FROM_IP] = PT_CONTEXT_IP,
		[PT_FROM_ADDR] = offsetof(struct bpf_perf_event_data, addr),
		[PT_FROM_PERIOD] = offsetof(struct bpf_perf_event_data, sample_period),
	};
	unsigned int shift = term->shift;

	if (pt_term_is_in_sample(term, c->v.attr)) {
		load_sample_word(c, term);
	} else if (term->source >= PT_FROM_IP) {
		load(c, BPF_REG_0, BPF_REG_6, in_context[term->source]);
	} else if (term->source == PT_FROM_CPU) {
		helper(c, BPF_FUNC_get_smp_processor_id);
	} else if (term->source == PT_FROM_UID || term->source == PT_FROM_GID) {
		helper(c, BPF_FUNC_get_current_uid_gid);
	} else if (c->v.in_namespace) {
		call(c, term->source == PT_FROM_PID ? CALL_PID : CALL_TID);
	} else {
		helper(c, BPF_FUNC_get_current_pid_tgid);
		shift = term->source == PT_FROM_PID ? 32 : 0;
	}
	if (term->bits && (shift || !c->narrow))
		extract(c, BPF_REG_0, shift, term->bits);
}

/* The verifier's time grows with the instructions, so the commonest tests get short forms. */
static void start_numbers(struct compiler *c, const struct pt_node *test,
			  const union pt_value *values)
{
	c->narrow = test->term->bits == 32;
	for (uint32_t i = 0; i < test->value_count; i++)
		c->narrow &= values[i].high <= UINT32_MAX;
	load_term(c, test->term);
}

/* Each of these jumps if one of the values matches. */
static void match_numbers(struct compiler *c, const struct pt_node *test,
			  const union pt_value *values, struct label *yes)
{
	static const uint8_t jumps[] = {
		[PT_OP_IN] = BPF_JEQ, [PT_OP_LT] = BPF_JLT, [PT_OP_LE] = BPF_JLE,
		[PT_OP_GT] = BPF_JGT, [PT_OP_GE] = BPF_JGE, [PT_OP_BITS] = BPF_JSET,
	};

	start_numbers(c, test, values);
	for (uint32_t i = 0; i < test->value_count; i++) {
		struct label next = { 0 };

		if (values[i].low == values[i].high) {
			jump_if(c, jumps[test->op], values[i].low, yes);
			continue;
		}
		jump_if(c, BPF_JLT, values[i].low, &next);
		jump_if(c, BPF_JLE, values[i].high, yes);
		place(c, &next);
	}
}

/* Bytes after the NUL are left out, as the kernel does not always clear them. */
static void compare_name_word(struct compiler *c, const char *name, size_t at, uint8_t op,
			      struct label *to)
{
	unsigned int bits = 8 * PT_MIN(strlen(name) + 1 - at, 8);
	uint64_t word = pt_load64(name + at, false);

	load(c, BPF_REG_0, BPF_REG_10, NAME_AT + at);
	if (bits < 64)
		extract(c, BPF_REG_0, PT_HOST_BIG_ENDIAN ? 64 - bits : 0, bits);
	jump_if(c, op, PT_HOST_BIG_ENDIAN ? word >> (64 - bits) : word, to);
}

static void match_names(struct compiler *c, const struct pt_node *test,
			const union pt_value *values, struct label *yes)
{
	with_register(c, BPF_MOV, BPF_REG_1, BPF_REG_10);
	with_number(c, BPF_ADD, BPF_REG_1, NAME_AT);
	with_number(c, BPF_MOV, BPF_REG_2, PT_BPF_NAME);
	helper(c, BPF_FUNC_get_current_comm);
	for (uint32_t i = 0; i < test->value_count; i++) {
		bool is_long = strlen(values[i].name) >= 8;
		struct label next = { 0 };

		if (is_long)
			compare_name_word(c, values[i].name, 0, BPF_JNE, &next);
		compare_name_word(c, values[i].name, is_long ? 8 : 0, BPF_JEQ, yes);
		place(c, &next);
	}
}

static void match_cgroups(struct compiler *c, const struct pt_node *test,
			  const union pt_value *values, struct label *yes)
{
	for (uint32_t i = 0; i < test->value_count; i++) {
		emit(c, BPF_LD | BPF_IMM | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, c->v.cgroups);
		emit(c, 0, 0, 0, 0, 0);
		with_number(c, BPF_MOV, BPF_REG_2, (int32_t)values[i].low);
		helper(c, BPF_FUNC_current_task_under_cgroup);
		jump_if(c, BPF_JEQ, 1, yes);
	}
}

static void branch_on_test(struct compiler *c, const struct pt_node *test, bool when,
			   struct label *to)
{
	const union pt_value *values = c->v.filter->values.items + test->first_value;
	struct label onward = { 0 }, *yes = when ? to : &onward;

	c->narrow = false;
	if (test->term->source == PT_FROM_COMM) {
		match_names(c, test, values, yes);
	} else if (test->term->source == PT_FROM_CGROUP) {
		match_cgroups(c, test, values, yes);
	} else if (when || test->op != PT_OP_IN || test->value_count > 1 ||
		   values->low != values->high) {
		match_numbers(c, test, values, yes);
	} else {
		start_numbers(c, test, values);
		jump_if(c, BPF_JNE, values->low, to);
		return;
	}
	if (!when)
		jump(c, to);
	place(c, &onward);
}

/* Jump if the node's value is "when", and otherwise go on. */
static void branch(struct compiler *c, uint32_t index, bool when, struct label *to)
{
	const struct pt_node *node = &c->v.filter->nodes.items[index];
	struct label onward = { 0 };

	if (node->kind == PT_NODE_TEST) {
		branch_on_test(c, node, when, to);
	} else if (node->kind == PT_NODE_NOT) {
		branch(c, node->left, !when, to);
	} else {
		bool decisive = node->kind == PT_NODE_OR;

		branch(c, node->left, decisive, when == decisive ? to : &onward);
		branch(c, node->right, when, to);
	}
	place(c, &onward);
}

static void emit_program(struct compiler *c, uint32_t uid, bool has_period,
			 const struct pt_bpf_code *body)
{
	struct label reject = { 0 }, join = { 0 };

	with_register(c, BPF_MOV, BPF_REG_6, BPF_REG_1);
	if (uid != PT_BPF_ANY_USER) {
		helper(c, BPF_FUNC_get_current_uid_gid);
		refer(c, BPF_JMP32 | BPF_JNE | BPF_K, 0, (int32_t)uid, &reject);
	}
	/* The idle tasks have root's uid, but are nobody's. */
	if (uid == 0) {
		helper(c, BPF_FUNC_get_current_pid_tgid);
		jump_if(c, BPF_JEQ, 0, &reject);
	}
	if (c->v.filter)
		branch(c, c->v.filter->nodes.count - 1, false, &reject);
	if (c->v.body_rejects) {
		with_number(c, BPF_MOV, BPF_REG_0, 1);
		emit(c, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
		place(c, &reject);
	} else {
		with_number(c, BPF_MOV, BPF_REG_2, 1);
		if (reject.last) {
			jump(c, &join);
			place(c, &reject);
			with_number(c, BPF_MOV, BPF_REG_2, 0);
			place(c, &join);
		}
		with_register(c, BPF_MOV, BPF_REG_1, BPF_REG_6);
		if (has_period)
			load(c, BPF_REG_3, BPF_REG_6,
			     offsetof(struct bpf_perf_event_data, sample_period));
	}
	append(c, body);
	for (int i = 0; i < CALL_COUNT; i++) {
		if (c->calls[i].last) {
			place(c, &c->calls[i]);
			append(c, functions[i]);
		}
	}
}

bool pt_filter_compile(const struct pt_verdict *verdict, bool has_period,
		       const struct pt_bpf_code *body, pt_insns *insns)
{
	struct compiler c = { *verdict };

	emit_program(&c, verdict->uid, has_period, body);
	*insns = c.insns;
	return !c.failed;
}

/* Get what the terms need of the kernel, and nothing else. */
static int gather(struct pt_verdict *verdict, struct pt_bpf *bpf, struct pmutrace_context *ctx,
		  struct pt_bpf_params *params, struct pmutrace_error **err)
{
	const struct pmutrace_filter *filter = verdict->filter;
	bool tests_pids = false;

	pt_vec_for_each (node, &filter->nodes) {
		if (!node->term)
			continue;
		tests_pids |=
			node->term->source == PT_FROM_PID || node->term->source == PT_FROM_TID;
		if (!verdict->layout && pt_term_is_in_sample(node->term, verdict->attr))
			PT_TRY(pt_layout_get(ctx, params, &verdict->layout, err));
	}
	if (tests_pids)
		PT_TRY(pt_layout_pids(ctx, params, err));
	verdict->in_namespace = params->values[PT_P_NS_LEVEL];
	if (!filter->cgroups.count)
		return 0;
	verdict->cgroups =
		pt_bpf_map(bpf, BPF_MAP_TYPE_CGROUP_ARRAY, sizeof(int), filter->cgroups.count, err);
	PT_TRY(verdict->cgroups);
	for (size_t i = 0; i < filter->cgroups.count; i++)
		PT_TRY(pt_bpf_set_fd(verdict->cgroups, i, filter->cgroups.items[i], err));
	return 0;
}

int pt_filter_load(struct pt_bpf *bpf, struct pmutrace_context *ctx,
		   const struct pt_verdict *verdict, enum bpf_prog_type type,
		   const struct pt_bpf_code *body, struct pt_bpf_params *params,
		   struct pmutrace_error **err)
{
	struct pt_verdict whole = *verdict;
	PT_AUTOFREE pt_insns insns = { 0 };

	if (whole.filter)
		PT_TRY(gather(&whole, bpf, ctx, params, err));
	if (!pt_filter_compile(&whole, type == BPF_PROG_TYPE_PERF_EVENT, body, &insns))
		return pt_no_memory(err);
	return pt_bpf_load_insns(bpf, type, body->name, insns.items, insns.count, params, err);
}
