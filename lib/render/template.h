/* SPDX-License-Identifier: MIT */
/*
 * libtraceevent trusts both its formats and its records, so it gets neither from a source. A
 * template is a print format written anew, in the few forms that libtraceevent handles soundly,
 * for a record that we lay out: a slot of 8 bytes for each value, and then the strings.
 */
#pragma once

#include "render/expression.h"

#define PT_SLOT_SIZE 8
#define PT_MAX_WIDTH 1024

enum pt_piece_kind {
	PT_PIECE_NUMBER,
	PT_PIECE_TEXT, /* bytes or a helper */
	PT_PIECE_FIXED, /* a network address or a UUID, in as many slots as it needs */
	PT_PIECE_BUFFER, /* %ph */
	/* libtraceevent lacks the rest or gets them wrong, so each becomes a string. */
	PT_PIECE_SYMBOL,
	PT_PIECE_ODD_NUMBER,
	PT_PIECE_ODD_TEXT,
	PT_PIECE_PACKED_POINTER, /* which kernels since 4.17 store as text */
};

/* One conversion. */
struct pt_piece {
	enum pt_piece_kind kind;
	char letter; /* for a pointer, the one after the p */
	bool left, plus, space, zero, prefix;
	uint8_t size;
	int width, precision; /* -1 if there is none */
	struct pt_node *width_from, *precision_from, *value;
	uint32_t slot;
	struct pt_piece *next;
};

struct pt_template {
	struct pt_piece *pieces;
	uint32_t slot_count;
	struct tep_handle *tep;
};

/*
 * Each writes the event's description for libtraceevent, unless it leaves a problem in the parser.
 * The first reads a format and its arguments from the lexer; the second is for trace_printk().
 */
void pt_template_parse(struct pt_parser *parser, struct pt_template *template,
		       struct pt_text *description);
void pt_template_printk(struct pt_parser *parser, const char *format, struct pt_template *template,
			struct pt_text *description);

/* Lay out the record for the description. It is sound unless the evaluation is unfit or failed. */
void pt_template_fill(const struct pt_template *template, struct pt_evaluation *evaluation,
		      unsigned int long_size, struct pt_text *record);

/* The symbol's name, or else the address in hexadecimal. */
void pt_add_symbol(struct pt_evaluation *evaluation, uint64_t address, bool with_offset,
		   struct pt_text *text);
