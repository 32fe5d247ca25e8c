// SPDX-License-Identifier: MIT
/*
 * The section is a list of entries. An FDE describes one function, as a program that builds a row
 * of rules for each stretch of its code. It points to a CIE, which holds the start of that program
 * and what many functions share. See DWARF 5, section 6.4, and the LSB for .eh_frame.
 */
#include "symbol/unwind/cfi.h"

#include "symbol/dwarf/debug.h"

/* A longer entry is taken for damage. It bounds the time that one look-up takes. */
#define MAX_ENTRY (1U << 20)
#define MAX_REMEMBERED 16
#define INDEX_AT_ONCE 16384 /* entries */

/* DW_EH_PE_*: the low four bits give the form of a pointer, and the next three its base. */
enum {
	PE_WORD = 0x00,
	PE_ULEB = 0x01,
	PE_U16 = 0x02,
	PE_U32 = 0x03,
	PE_U64 = 0x04,
	PE_SLEB = 0x09,
	PE_S16 = 0x0a,
	PE_S32 = 0x0b,
	PE_S64 = 0x0c,
	PE_FORM = 0x0f,
	PE_FROM_HERE = 0x10,
	PE_FROM_INDEX = 0x30,
	PE_BASE = 0x70,
};

/* DW_CFA_*. The last three hold an operand in their low six bits. */
enum {
	OP_NOP,
	OP_SET_LOC,
	OP_ADVANCE_1,
	OP_ADVANCE_2,
	OP_ADVANCE_4,
	OP_OFFSET_EXTENDED,
	OP_RESTORE_EXTENDED,
	OP_UNDEFINED,
	OP_SAME_VALUE,
	OP_REGISTER,
	OP_REMEMBER_STATE,
	OP_RESTORE_STATE,
	OP_DEF_CFA,
	OP_DEF_CFA_REGISTER,
	OP_DEF_CFA_OFFSET,
	OP_DEF_CFA_EXPRESSION,
	OP_EXPRESSION,
	OP_OFFSET_EXTENDED_SF,
	OP_DEF_CFA_SF,
	OP_DEF_CFA_OFFSET_SF,
	OP_VAL_OFFSET,
	OP_VAL_OFFSET_SF,
	OP_VAL_EXPRESSION,
	OP_NEGATE_RA_STATE_WITH_PC = 0x2c,
	OP_NEGATE_RA_STATE = 0x2d,
	OP_ARGS_SIZE = 0x2e,
	OP_NEGATIVE_OFFSET_EXTENDED = 0x2f,
	OP_ADVANCE = 0x40,
	OP_OFFSET = 0x80,
	OP_RESTORE = 0xc0,
};

struct entry {
	struct pt_cursor body; /* after the id */
	uint64_t cie; /* the offset of an FDE's */
	bool is_cie;
};

struct cie {
	struct pt_cursor program;
	uint64_t code_unit, data_unit, return_register;
	uint8_t encoding;
	bool augmented, signal;
};

struct fde {
	struct cie cie;
	struct pt_cursor program;
	uint64_t start, size;
};

struct row {
	struct pt_saved cfa, saved[PT_REGISTERS];
};

struct machine {
	const struct pt_cfi *cfi;
	const struct cie *cie;
	struct pt_cursor in;
	uint64_t address; /* from which the row holds */
	struct row row, initial, remembered[MAX_REMEMBERED];
	size_t depth;
};

static uint64_t take_sleb(struct pt_cursor *in)
{
	return pt_cursor_leb_slowly(in, true);
}

static uint64_t take_form(struct pt_cursor *in, uint8_t encoding)
{
	switch (encoding & PE_FORM) {
	case PE_WORD:
	case PE_U64:
	case PE_S64:
		return pt_cursor_u64(in);
	case PE_ULEB:
		return pt_cursor_uleb(in);
	case PE_SLEB:
		return take_sleb(in);
	case PE_U16:
		return pt_cursor_u16(in);
	case PE_S16:
		return (int16_t)pt_cursor_u16(in);
	case PE_U32:
		return pt_cursor_u32(in);
	case PE_S32:
		return (int32_t)pt_cursor_u32(in);
	default:
		in->failed = true;
		return 0;
	}
}

/* section is the address at which the cursor's section is loaded. */
static uint64_t take_pointer(struct pt_cursor *in, uint8_t encoding, uint64_t section)
{
	uint64_t base = (encoding & PE_BASE) == PE_FROM_HERE ? section + in->at : 0;

	in->failed |= (encoding & PE_BASE) > PE_FROM_HERE;
	return base + take_form(in, encoding);
}

/* Gives the offset of the next entry, or 0 at the end. */
static uint64_t read_entry(struct pt_cfi *cfi, uint64_t offset, struct entry *entry)
{
	struct pt_cursor in = pt_section_read(&cfi->frames, offset, 12);
	uint64_t length = pt_cursor_u32(&in);
	bool wide = length == UINT32_MAX;

	length = wide ? pt_cursor_u64(&in) : length;
	if (in.failed || !length || length > MAX_ENTRY)
		return 0;

	uint64_t id_at = in.at;

	entry->body = pt_section_read(&cfi->frames, id_at, length);
	wide &= cfi->debug;

	uint64_t id = wide ? pt_cursor_u64(&entry->body) : pt_cursor_u32(&entry->body);

	entry->is_cie = id == (!cfi->debug ? 0 : wide ? UINT64_MAX : UINT32_MAX);
	entry->cie = cfi->debug ? id : id_at - id;
	return entry->body.failed ? 0 : id_at + length;
}

/* Each letter after the z has its own data, in order. An unknown one ends what can be read. */
static bool read_augmentation(struct pt_cursor *in, const char *letters, struct cie *cie)
{
	cie->augmented = *letters == 'z';
	if (!cie->augmented)
		return !*letters;

	struct pt_cursor data = pt_cursor_part(in, pt_cursor_uleb(in));

	for (letters++; *letters && strchr("RLPSBG", *letters); letters++) {
		if (*letters == 'R')
			cie->encoding = pt_cursor_u8(&data);
		else if (*letters == 'L')
			pt_cursor_u8(&data);
		else if (*letters == 'P')
			take_form(&data, pt_cursor_u8(&data));
		cie->signal |= *letters == 'S';
	}
	return !data.failed;
}

static bool read_cie(struct pt_cfi *cfi, uint64_t offset, struct cie *cie)
{
	struct entry entry;
	struct pt_cursor *in = &entry.body;

	if (!read_entry(cfi, offset, &entry) || !entry.is_cie)
		return false;

	uint8_t version = pt_cursor_u8(in);
	struct pt_cursor text = *in;

	/* No real one is long, and a listing reads it again for each function. */
	text.size = PT_MIN(text.size, text.at + 16);

	const char *letters = pt_cursor_string(&text);

	pt_cursor_bytes(in, strlen(letters) + 1);
	/* Version 4 adds the sizes of an address and of a segment selector. */
	if (text.failed || version > 4 ||
	    (version == 4 && (pt_cursor_u8(in) != 8 || pt_cursor_u8(in))))
		return false;
	*cie = (struct cie){ .code_unit = pt_cursor_uleb(in) };
	cie->data_unit = take_sleb(in);
	cie->return_register = version == 1 ? pt_cursor_u8(in) : pt_cursor_uleb(in);
	if (!read_augmentation(in, letters, cie))
		return false;
	cie->program = *in;
	return !in->failed && cie->return_register < PT_REGISTERS;
}

static bool read_fde(struct pt_cfi *cfi, struct entry *entry, struct fde *fde)
{
	struct pt_cursor *in = &entry->body;

	if (entry->is_cie || !read_cie(cfi, entry->cie, &fde->cie))
		return false;
	fde->start = take_pointer(in, fde->cie.encoding, cfi->address);
	fde->size = take_form(in, fde->cie.encoding);
	if (fde->cie.augmented)
		pt_cursor_bytes(in, pt_cursor_uleb(in));
	fde->program = *in;
	return !in->failed;
}

static int by_start(const void *a, const void *b)
{
	const struct pt_cfi_function *first = a, *second = b;

	return PT_COMPARE(first->start, second->start);
}

static void list_functions(struct pt_cfi *cfi)
{
	struct entry entry;
	struct fde fde;

	cfi->listed = true;
	pt_section_read(&cfi->frames, 0, cfi->frames.size);
	for (uint64_t at = 0, next; !cfi->no_memory && (next = read_entry(cfi, at, &entry));
	     at = next) {
		/* A linker gives the start 0 to a function that it has discarded. */
		if (read_fde(cfi, &entry, &fde) && fde.start && fde.size)
			cfi->no_memory = !pt_vec_push(&cfi->functions,
						      (struct pt_cfi_function){ fde.start, at });
	}
	pt_vec_sort(&cfi->functions, by_start);
}

/* Where the index's table begins, or 0 if it has none of the kind that every linker writes. */
static uint64_t read_index_head(struct pt_cfi *cfi, uint64_t *frames, uint64_t *count)
{
	struct pt_cursor in = pt_section_read(&cfi->index, 0, 32);
	const uint8_t *head = pt_cursor_bytes(&in, 4);

	*frames = *count = 0;
	if (!head || head[0] != 1)
		return 0;
	*frames = take_pointer(&in, head[1], cfi->index_address);
	*count = take_form(&in, head[2]);
	if (in.failed || head[3] != (PE_FROM_INDEX | PE_S32) ||
	    *count > (cfi->index.size - in.at) / 8)
		return 0;
	return in.at;
}

uint64_t pt_cfi_indexed_address(struct pt_cfi *cfi)
{
	uint64_t frames, count;

	read_index_head(cfi, &frames, &count);
	return frames;
}

/* The offset of the last FDE that starts at or before the address, or UINT64_MAX. */
static uint64_t find_fde(struct pt_cfi *cfi, uint64_t address)
{
	uint64_t frames, low = 0, high, found = UINT64_MAX;
	uint64_t table = read_index_head(cfi, &frames, &high);

	if (!table) {
		if (!cfi->listed)
			list_functions(cfi);
		high = pt_vec_after(&cfi->functions, start, address);
		return high ? cfi->functions.items[high - 1].offset : found;
	}
	for (struct pt_cursor in = { 0 }; low < high;) {
		uint64_t middle = low + (high - low) / 2, at = table + middle * 8;

		/* Once few entries are left, they are read together. */
		if (at < in.at || at >= in.size)
			in = high - low > INDEX_AT_ONCE ?
				     pt_section_read(&cfi->index, at, 8) :
				     pt_section_read(&cfi->index, table + low * 8,
						     (high - low) * 8);
		if (in.failed)
			return UINT64_MAX;
		if (cfi->index_address + (int32_t)pt_load32(in.data + at, in.swap) > address) {
			high = middle;
		} else {
			found = cfi->index_address + (int32_t)pt_load32(in.data + at + 4, in.swap) -
				cfi->address;
			low = middle + 1;
		}
	}
	return found;
}

/* Registers that unwinding never needs, such as the vector ones, are left out. */
static void save(struct machine *m, uint64_t number, enum pt_saved_how how, uint64_t value)
{
	if (number >= PT_REGISTERS)
		return;
	if (how == PT_SAVED_IN_REGISTER && value >= PT_REGISTERS)
		how = PT_SAVED_NOWHERE;
	m->row.saved[number] = (struct pt_saved){ (int32_t)value, 0, number, how };
}

static struct pt_saved take_expression(struct machine *m, uint64_t number, enum pt_saved_how how)
{
	uint64_t size = pt_cursor_uleb(&m->in), at = m->in.at;

	pt_cursor_bytes(&m->in, size);
	m->in.failed |= size > UINT16_MAX || at > INT32_MAX;
	return (struct pt_saved){ (int32_t)at, size, number, how };
}

static void set_cfa_register(struct machine *m, uint64_t number)
{
	m->row.cfa.number = number;
	m->row.cfa.how = number < PT_REGISTERS ? PT_SAVED_IS_OFFSET : PT_SAVED_NOWHERE;
}

/* The instructions whose first operand is a register. */
static void run_on_register(struct machine *m, uint8_t op, uint64_t number)
{
	struct pt_cursor *in = &m->in;
	uint64_t unit = m->cie->data_unit;
	struct pt_saved expression;

	switch (op) {
	case OP_OFFSET:
	case OP_OFFSET_EXTENDED:
		return save(m, number, PT_SAVED_AT_OFFSET, pt_cursor_uleb(in) * unit);
	case OP_OFFSET_EXTENDED_SF:
		return save(m, number, PT_SAVED_AT_OFFSET, take_sleb(in) * unit);
	case OP_NEGATIVE_OFFSET_EXTENDED:
		return save(m, number, PT_SAVED_AT_OFFSET, -pt_cursor_uleb(in) * unit);
	case OP_VAL_OFFSET:
		return save(m, number, PT_SAVED_IS_OFFSET, pt_cursor_uleb(in) * unit);
	case OP_VAL_OFFSET_SF:
		return save(m, number, PT_SAVED_IS_OFFSET, take_sleb(in) * unit);
	case OP_UNDEFINED:
		return save(m, number, PT_SAVED_NOWHERE, 0);
	case OP_SAME_VALUE:
		return save(m, number, PT_SAVED_SAME, 0);
	case OP_REGISTER:
		return save(m, number, PT_SAVED_IN_REGISTER, pt_cursor_uleb(in));
	case OP_RESTORE:
	case OP_RESTORE_EXTENDED:
		if (number < PT_REGISTERS)
			m->row.saved[number] = m->initial.saved[number];
		return;
	case OP_EXPRESSION:
	case OP_VAL_EXPRESSION:
		expression = take_expression(m, number,
					     op == OP_EXPRESSION ? PT_SAVED_AT_EXPRESSION :
								   PT_SAVED_IS_EXPRESSION);
		if (number < PT_REGISTERS)
			m->row.saved[number] = expression;
		return;
	case OP_DEF_CFA:
		m->row.cfa.value = (int32_t)pt_cursor_uleb(in);
		return set_cfa_register(m, number);
	case OP_DEF_CFA_SF:
		m->row.cfa.value = (int32_t)(take_sleb(in) * unit);
		return set_cfa_register(m, number);
	case OP_DEF_CFA_REGISTER:
		return set_cfa_register(m, number);
	default:
		in->failed = true;
	}
}

static void run_one(struct machine *m, uint8_t op)
{
	struct pt_cursor *in = &m->in;

	switch (op) {
	case OP_SET_LOC:
		m->address = take_pointer(in, m->cie->encoding, m->cfi->address);
		return;
	case OP_ADVANCE_1:
	case OP_ADVANCE_2:
	case OP_ADVANCE_4:
		m->address += pt_cursor_sized(in, 1U << (op - OP_ADVANCE_1)) * m->cie->code_unit;
		return;
	case OP_REMEMBER_STATE:
		in->failed |= m->depth == MAX_REMEMBERED;
		if (!in->failed)
			m->remembered[m->depth++] = m->row;
		return;
	case OP_RESTORE_STATE:
		in->failed |= !m->depth;
		if (!in->failed)
			m->row = m->remembered[--m->depth];
		return;
	case OP_DEF_CFA_OFFSET:
	case OP_DEF_CFA_OFFSET_SF:
		m->row.cfa.value =
			(int32_t)(op == OP_DEF_CFA_OFFSET ? pt_cursor_uleb(in) :
							    take_sleb(in) * m->cie->data_unit);
		/* That value has replaced the place of any expression. */
		if (m->row.cfa.how == PT_SAVED_IS_EXPRESSION)
			m->row.cfa.how = PT_SAVED_NOWHERE;
		return;
	case OP_DEF_CFA_EXPRESSION:
		m->row.cfa = take_expression(m, 0, PT_SAVED_IS_EXPRESSION);
		return;
	case OP_ARGS_SIZE:
		pt_cursor_uleb(in);
		return;
	/* A signature is masked off every return address, so these two say nothing new. */
	case OP_NEGATE_RA_STATE:
	case OP_NEGATE_RA_STATE_WITH_PC:
	case OP_NOP:
		return;
	default:
		run_on_register(m, op, pt_cursor_uleb(in));
	}
}

/* Run a program until its row is the one for the address. */
static bool run(struct machine *m, struct pt_cursor program, uint64_t address)
{
	for (m->in = program; pt_cursor_left(&m->in) && m->address <= address;) {
		uint8_t op = pt_cursor_u8(&m->in), operand = op & 0x3f;

		if (op - operand == OP_ADVANCE)
			m->address += operand * m->cie->code_unit;
		else if (op != operand)
			run_on_register(m, op - operand, operand);
		else
			run_one(m, op);
	}
	return !m->in.failed;
}

static bool make_rule(const struct machine *m, struct pt_unwind_rule *rule)
{
	const struct row *row = &m->row;

	*rule = (struct pt_unwind_rule){
		.bytes = m->in.data,
		.cfa = row->cfa,
		.kind = row->cfa.how == PT_SAVED_IS_OFFSET ? PT_RULE_OFFSETS : PT_RULE_GENERAL,
		.return_register = m->cie->return_register,
		.signal = m->cie->signal,
	};
	if (row->saved[rule->return_register].how == PT_SAVED_NOWHERE) {
		rule->kind = PT_RULE_OUTERMOST;
		return true;
	}
	for (size_t i = 0; i < PT_REGISTERS; i++) {
		if (row->saved[i].how == PT_SAVED_SAME)
			continue;
		if (row->saved[i].how != PT_SAVED_AT_OFFSET)
			rule->kind = PT_RULE_GENERAL;
		rule->saved[rule->count++] = row->saved[i];
	}
	return row->cfa.how == PT_SAVED_IS_OFFSET || row->cfa.how == PT_SAVED_IS_EXPRESSION;
}

bool pt_cfi_rule(struct pt_cfi *cfi, uint64_t address, union pt_rule_draft *draft)
{
	struct entry entry;
	struct machine m;
	struct fde fde;

	if (!cfi->frames.size || !read_entry(cfi, find_fde(cfi, address), &entry) ||
	    !read_fde(cfi, &entry, &fde) || address - fde.start >= fde.size)
		return false;
	m.cfi = cfi;
	m.cie = &fde.cie;
	m.address = fde.start;
	m.depth = 0;
	m.initial = m.row = (struct row){ 0 };
	if (!run(&m, fde.cie.program, address))
		return false;
	m.initial = m.row;
	return run(&m, fde.program, address) && make_rule(&m, &draft->rule);
}

void pt_cfi_read_all(struct pt_cfi *cfi)
{
	pt_section_read(&cfi->index, 0, cfi->index.size);
	pt_section_read(&cfi->frames, 0, cfi->frames.size);
}

void pt_cfi_free(struct pt_cfi *cfi)
{
	pt_section_free(&cfi->frames);
	pt_section_free(&cfi->index);
	pt_vec_free(&cfi->functions);
}
