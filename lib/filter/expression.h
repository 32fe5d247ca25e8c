/* SPDX-License-Identifier: MIT */
/* The inside of a filter: its tree, and the terms that it can test. */
#pragma once

#include <pmutrace/filter.h>

#include "base/perf_abi.h"
#include "base/text.h"
#include "bpf/layout.h"

/* These keep every jump of the program within 16 bits. */
#define PT_FILTER_MAX_LENGTH 65536
#define PT_FILTER_MAX_DEPTH 32
#define PT_FILTER_MAX_TESTS 256
#define PT_FILTER_MAX_VALUES 1024

/* Where a term's value comes from. Those before PT_FROM_IP describe the task, and any event has
 * them. */
enum pt_source {
	PT_FROM_UID,
	PT_FROM_GID,
	PT_FROM_PID,
	PT_FROM_TID,
	PT_FROM_COMM,
	PT_FROM_CGROUP,
	PT_FROM_CPU,
	PT_FROM_IP,
	PT_FROM_ADDR,
	PT_FROM_PERIOD,
	PT_FROM_SAMPLE,
};

enum pt_term_need {
	PT_NEEDS_ADDRESS = 1 << 0, /* an event that has a data address */
	PT_NEEDS_PRECISE = 1 << 1, /* a PMU that records more than a count */
	PT_NEEDS_PREPARED = 1 << 2, /* a kernel that fills the sample in before a program runs */
};

struct pt_constant {
	const char *name;
	uint64_t value;
};

struct pt_term {
	const char *name;
	enum pt_source source;
	enum pt_sample_word word;
	uint64_t sample_type;
	uint32_t needs;
	uint8_t shift;
	uint8_t bits; /* 0 for all 64 */
	const struct pt_constant *constants; /* ends with a NULL name */
};

/* Letter case is ignored. NULL if there is none. */
const struct pt_term *pt_term_find(const char *name);
void pt_term_list(struct pt_text *text);

enum pt_node_kind {
	PT_NODE_TEST,
	PT_NODE_NOT,
	PT_NODE_AND,
	PT_NODE_OR
};
enum pt_operator {
	PT_OP_IN,
	PT_OP_LT,
	PT_OP_LE,
	PT_OP_GT,
	PT_OP_GE,
	PT_OP_BITS
};

union pt_value {
	struct {
		uint64_t low; /* for a cgroup, its index in the filter */
		uint64_t high; /* differs only for a range in a set */
	};
	char name[PT_BPF_NAME];
};

struct pt_node {
	enum pt_node_kind kind;
	uint32_t left;
	uint32_t right;
	/* For a test. Equality is a set of one, and inequality its negation. */
	const struct pt_term *term;
	enum pt_operator op;
	uint32_t first_value;
	uint32_t value_count;
	uint32_t position;
};

struct pmutrace_filter {
	struct pt_refs refs;
	struct pmutrace_context *ctx;
	PT_VEC(struct pt_node) nodes; /* the root is last */
	PT_VEC(union pt_value) values;
	PT_VEC(int) cgroups; /* open directories */
};

/* Turn a word into a value of the term, adding it to the filter. Ranges are for sets. */
int pt_filter_add_value(struct pmutrace_filter *filter, const struct pt_term *term,
			const char *word, bool allow_range, struct pmutrace_error **err);

static inline struct pmutrace_filter *pt_filter_ref(const struct pmutrace_filter *filter)
{
	struct pmutrace_filter *shared = (struct pmutrace_filter *)filter;

	if (shared)
		pt_refs_get(&shared->refs);
	return shared;
}

/* Write the filter in ftrace's language, if that can say the same. */
bool pt_filter_to_ftrace(const struct pmutrace_filter *filter, struct pt_text *text);

/* Which samples a program keeps. */
struct pt_verdict {
	const struct pmutrace_filter *filter; /* or NULL */
	uint32_t uid; /* or PT_BPF_ANY_USER */
	const struct pt_attr *attr; /* of the event that it will run for */
	bool body_rejects; /* a sample that passes is kept, and the body runs only for the rest */
	/* pt_filter_load() finds these, where the terms need them. */
	const struct pt_layout *layout;
	bool in_namespace;
	int cgroups; /* a map of the filter's */
};

typedef PT_VEC(struct bpf_insn) pt_insns;

/* The half of pt_filter_load() that needs no kernel. False if memory ran out; free insns anyway. */
bool pt_filter_compile(const struct pt_verdict *verdict, bool has_period,
		       const struct pt_bpf_code *body, pt_insns *insns);

/* Refuse a term that the event or the kernel cannot supply, and ask for the fields of the rest. */
int pt_filter_fit(const struct pmutrace_filter *filter, struct pmutrace_context *ctx,
		  const char *name, struct pt_attr *attr, struct pmutrace_error **err);

/*
 * Compile the verdict, follow it with the body, and load them. The body is called with the context,
 * the verdict as 0 or 1, and for a perf event the period. Returns a descriptor or an error code.
 */
int pt_filter_load(struct pt_bpf *bpf, struct pmutrace_context *ctx,
		   const struct pt_verdict *verdict, enum bpf_prog_type type,
		   const struct pt_bpf_code *body, struct pt_bpf_params *params,
		   struct pmutrace_error **err);

/* Whether a term is read from the kernel's struct perf_sample_data for that event. */
bool pt_term_is_in_sample(const struct pt_term *term, const struct pt_attr *attr);

/* Where the instruction pointer is in a perf event program's context, or -1 if that is not known.
 */
#if defined(__x86_64__)
#define PT_CONTEXT_IP 128
#elif defined(__aarch64__)
#define PT_CONTEXT_IP 256
#else
#define PT_CONTEXT_IP (-1)
#endif
