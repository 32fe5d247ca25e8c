/* SPDX-License-Identifier: MIT */
/* perf's event syntax, taken apart without looking anything up. */
#pragma once

#include <string.h>

#include "base/error.h"
#include "base/vec.h"

#define PT_MAX_EVENT_TEXT (1 << 20)
#define PT_MAX_NAME 255

/* A part of a string. */
struct pt_span {
	const char *at;
	size_t length;
};
/* For "%.*s". */
#define PT_SPAN(span) (int)PT_MIN((span).length, PT_MAX_NAME), (span).at

static inline bool pt_span_is(struct pt_span span, const char *text)
{
	return span.at[0] == text[0] && !strncmp(span.at, text, span.length) && !text[span.length];
}

/* The parser has checked the length of every name. */
static inline const char *pt_span_copy(struct pt_span span, char name[PT_MAX_NAME + 1])
{
	size_t length = PT_MIN(span.length, PT_MAX_NAME);

	memcpy(name, span.at, length);
	name[length] = '\0';
	return name;
}

enum pt_modifier {
	PT_MOD_USER = 1 << 0,
	PT_MOD_KERNEL = 1 << 1,
	PT_MOD_HYPERVISOR = 1 << 2,
	PT_MOD_GUEST = 1 << 3,
	PT_MOD_HOST = 1 << 4,
	PT_MOD_NOT_IDLE = 1 << 5,
	PT_MOD_PRECISE_MAX = 1 << 6,
	PT_MOD_SAMPLE_READ = 1 << 7,
	PT_MOD_PINNED = 1 << 8,
	PT_MOD_WEAK = 1 << 9,
	PT_MOD_EXCLUSIVE = 1 << 10,
	PT_MOD_BPF = 1 << 11,
	PT_MOD_NO_REGROUP = 1 << 12,
};

struct pt_modifiers {
	uint16_t bits;
	uint16_t precise;
};

enum pt_spec_kind {
	PT_SPEC_NAME, /* head is an event or, with terms, perhaps a PMU */
	PT_SPEC_NUMERIC, /* type:config */
	PT_SPEC_TRACEPOINT, /* head:tail */
	PT_SPEC_BREAKPOINT,
	PT_SPEC_PROBE, /* head:[path:[provider:]]tail, with an enum pt_probe_type as its type */
};

/* One event as written. */
struct pt_spec {
	enum pt_spec_kind kind;
	uint32_t group; /* 0 outside braces; otherwise the same for all of a group */
	struct pt_span text, head, tail;
	struct pt_span path, provider; /* of a probe, without quotes; at is NULL if there is none */
	struct pt_span terms; /* between the slashes; at is NULL if there are none */
	struct pt_modifiers modifiers; /* with those of its group */
	uint32_t type; /* or a breakpoint's HW_BREAKPOINT_* access */
	uint64_t config; /* or a breakpoint's address */
	uint64_t breakpoint_length;
};

struct pt_specs {
	PT_VEC(struct pt_spec) list;
};

static inline void pt_specs_free(struct pt_specs *specs)
{
	pt_vec_free(&specs->list);
}
#define PT_AUTO_SPECS PT_CLEANUP(pt_specs_free)

int pt_syntax_parse(const char *text, struct pt_specs *specs, struct pmutrace_error **err);

/* name, or name=value. */
struct pt_term {
	struct pt_span name;
	struct pt_span value; /* without quotes; at is NULL if there is none */
	bool is_number; /* a term with no value is the number 1 */
	uint64_t number;
};

/*
 * Read the term at *at and step past its comma. The list ends at a slash or a NUL. Returns 1, or 0
 * at the end. Columns count from text.
 */
int pt_term_next(const char *text, const char **at, struct pt_term *term,
		 struct pmutrace_error **err);

/* Store an error about a place in text, whose column ends the message. */
PT_COLD PT_PRINTF(5, 6) void pt_error_in_text(struct pmutrace_error **err, int code,
					      const char *text, const char *at, const char *fmt,
					      ...);
#define pt_fail_in(err, code, text, at, ...) \
	(pt_error_in_text(err, code, text, at, __VA_ARGS__), (code))
