// SPDX-License-Identifier: MIT
/* Laying out the record that a template describes. */
#include <inttypes.h>
#include <netinet/in.h>
#include <stdio.h>

#include "base/ascii.h"
#include "render/digits.h"
#include "render/template.h"

#define SOCKET_ADDRESS sizeof(struct sockaddr_in6)
#define MAX_BUFFER_SHOWN 64 /* by the kernel's %ph */

struct filler {
	struct pt_evaluation *evaluation;
	struct pt_text *record;
	unsigned int long_size;
	bool swap;
};

static void set_number(struct filler *filler, uint32_t slot, uint64_t number)
{
	pt_store64(filler->record->data + (size_t)slot * PT_SLOT_SIZE, number, filler->swap);
}

/* Point a slot at all that was added from start on. */
static void set_extent(struct filler *filler, uint32_t slot, size_t start)
{
	struct pt_text *record = filler->record;

	if (record->size > UINT16_MAX)
		filler->evaluation->unfit = true;
	pt_store32(record->data + (size_t)slot * PT_SLOT_SIZE, (record->size - start) << 16 | start,
		   filler->swap);
}

static void end_string(struct filler *filler, uint32_t slot, size_t start)
{
	pt_text_putc(filler->record, '\0');
	set_extent(filler, slot, start);
}

/* Returns the copy, which is aligned; NULL if memory ran out. */
static char *set_bytes(struct filler *filler, uint32_t slot, struct pt_span bytes)
{
	struct pt_text *record = filler->record;

	pt_text_add(record, "\0\0\0\0\0\0\0", -record->size % PT_SLOT_SIZE);

	size_t start = record->size;

	pt_text_add(record, bytes.data, bytes.size);
	set_extent(filler, slot, start);
	return record->failed ? NULL : record->data + start;
}

static void reverse(char *bytes, size_t size)
{
	for (char *end = bytes + size; bytes + 1 < end; bytes++) {
		char last = *--end;

		*end = *bytes;
		*bytes = last;
	}
}

static void reverse_each(char *bytes, size_t size, size_t each)
{
	for (size_t at = 0; at + each <= size; at += each)
		reverse(bytes + at, each);
}

static void fill_array(struct filler *filler, const struct pt_node *node)
{
	struct pt_evaluation *evaluation = filler->evaluation;
	uint64_t count = pt_evaluate_number(evaluation, node->b);
	uint64_t each = pt_evaluate_number(evaluation, node->c);
	struct pt_span bytes = pt_evaluate_bytes(evaluation, node->a);

	if ((each != 1 && each != 2 && each != 4 && each != 8) || count > bytes.size / each) {
		evaluation->unfit = true;
		return;
	}

	char *copy = set_bytes(filler, node->slot, (struct pt_span){ bytes.data, count * each });

	/* libtraceevent reads these in the host's order. */
	if (copy && filler->swap)
		reverse_each(copy, count * each, each);
	set_number(filler, node->slot + 1, count);
	if (node->operation == PT_OP_ARRAY)
		set_number(filler, node->slot + 2, each);
}

static void fill_mask(struct filler *filler, const struct pt_node *node)
{
	struct pt_span bytes = pt_evaluate_bytes(filler->evaluation, node->a);
	char *copy = set_bytes(filler, node->slot, bytes);

	filler->evaluation->unfit |= !bytes.size;
	/* libtraceevent takes it for one big-endian number, but the lowest long comes first. */
	if (copy && filler->evaluation->tracing->big_endian) {
		reverse_each(copy, bytes.size, filler->long_size);
		reverse(copy, bytes.size);
	}
}

static void fill_text(struct filler *filler, const struct pt_node *node)
{
	struct pt_evaluation *evaluation = filler->evaluation;

	while (node->kind == PT_VALUE_HELPER && node->operation == PT_OP_CHOICE) {
		bool first = pt_evaluate_number(evaluation, node->a);

		set_number(filler, node->slot, first);
		node = first ? node->b : node->c;
	}
	if (node->kind == PT_VALUE_BYTES) {
		struct pt_span bytes = pt_evaluate_bytes(evaluation, node);
		size_t start = filler->record->size;

		pt_text_add(filler->record, bytes.data, strnlen(bytes.data, bytes.size));
		end_string(filler, node->slot, start);
	} else if (node->operation <= PT_OP_SYMBOLIC) {
		set_number(filler, node->slot,
			   pt_fit(pt_evaluate_number(evaluation, node->a), node->size, false));
	} else if (node->operation <= PT_OP_ARRAY) {
		fill_array(filler, node);
	} else {
		fill_mask(filler, node);
	}
}

static void fill_fixed(struct filler *filler, const struct pt_piece *piece)
{
	struct pt_span bytes = pt_evaluate_bytes(filler->evaluation, piece->value);
	char *slot = filler->record->data + (size_t)piece->slot * PT_SLOT_SIZE;
	size_t needed = piece->size;

	memcpy(slot, bytes.data, PT_MIN(bytes.size, needed));
	if (needed == SOCKET_ADDRESS) {
		uint16_t family = pt_load16(slot, filler->swap);

		pt_store16(slot, family, false);
		needed = family == AF_INET6 ? offsetof(struct sockaddr_in6, sin6_scope_id) :
					      offsetof(struct sockaddr_in, sin_zero);
	}
	filler->evaluation->unfit |= bytes.size < needed;
}

void pt_add_symbol(struct pt_evaluation *evaluation, uint64_t address, bool with_offset,
		   struct pt_text *text)
{
	const struct pmutrace_source_symbol *symbol = NULL, *last = NULL;
	char digits[PT_DIGITS_ROOM];

	if (!evaluation->status)
		evaluation->status =
			pt_tracing_symbol(evaluation->tracing, address, &symbol, evaluation->err) ?:
				pt_tracing_symbol(evaluation->tracing, UINT64_MAX, &last,
						  evaluation->err);
	/* Nothing says where the last symbol ends. */
	if (symbol && (symbol != last || symbol->address == address)) {
		pt_text_puts(text, symbol->name);
		if (!with_offset)
			return;
		pt_text_putc(text, '+');
		address -= symbol->address;
	}
	pt_text_add(text, digits, pt_put_hex(digits, address) - digits);
}

static void add_repeated(struct pt_text *text, char c, int count)
{
	while (count-- > 0)
		pt_text_putc(text, c);
}

static bool is_signed(const struct pt_piece *piece)
{
	return piece->letter == 'd' || piece->letter == 'i';
}

static void add_number(struct pt_text *text, const struct pt_piece *piece, uint64_t number)
{
	bool negative = is_signed(piece) && (int64_t)number < 0;
	const char *lead = negative	     ? "-" :
			   !is_signed(piece) ? "" :
			   piece->plus	     ? "+" :
			   piece->space	     ? " " :
					       "";
	char digits[PT_DIGITS_ROOM];
	int length;

	if (piece->letter == 'x' || piece->letter == 'X') {
		length = snprintf(digits, sizeof(digits),
				  piece->letter == 'x' ? "%" PRIx64 : "%" PRIX64, number);
		lead = !piece->prefix ? "" : piece->letter == 'x' ? "0x" : "0X";
	} else if (piece->letter == 'o') {
		length = snprintf(digits, sizeof(digits), "%" PRIo64, number);
		lead = piece->prefix && number ? "0" : "";
	} else {
		length = pt_put_unsigned(digits, negative ? -number : number) - digits;
	}

	int least = piece->zero && !piece->left ? piece->width - (int)strlen(lead) : 0;

	pt_text_puts(text, lead);
	add_repeated(text, '0', PT_MAX(least, piece->precision) - length);
	pt_text_add(text, digits, length);
}

/* Older kernels store the address instead, which does not look like text. */
static void add_packed_pointer(struct filler *filler, const struct pt_piece *piece)
{
	struct pt_cursor ahead = filler->evaluation->packed;
	const char *text = pt_cursor_string(&ahead), *end = text;
	char digits[PT_DIGITS_ROOM];

	while (*end >= ' ' && *end <= '~')
		end++;
	if (!ahead.failed && !*end && (end > text || piece->width_from)) {
		filler->evaluation->packed = ahead;
		pt_text_puts(filler->record, text);
		return;
	}
	end = pt_put_hex(digits, pt_fit(pt_evaluate_number(filler->evaluation, piece->value),
					piece->size, false));
	pt_text_add(filler->record, digits, end - digits);
}

static uint64_t number_for(struct filler *filler, const struct pt_piece *piece)
{
	return pt_fit(pt_evaluate_number(filler->evaluation, piece->value), piece->size,
		      is_signed(piece));
}

static void fill_string(struct filler *filler, const struct pt_piece *piece)
{
	struct pt_text *record = filler->record;
	size_t start = record->size;

	if (piece->kind == PT_PIECE_PACKED_POINTER) {
		add_packed_pointer(filler, piece);
		end_string(filler, piece->slot, start);
		return;
	}
	if (piece->kind == PT_PIECE_SYMBOL) {
		pt_add_symbol(filler->evaluation, number_for(filler, piece),
			      piece->letter != pt_lower(piece->letter), record);
	} else if (piece->kind == PT_PIECE_ODD_TEXT) {
		struct pt_span bytes = pt_evaluate_bytes(filler->evaluation, piece->value);

		pt_text_add(record, bytes.data,
			    strnlen(bytes.data, PT_MIN(bytes.size, (size_t)piece->precision)));
	} else if (piece->letter == 'c') {
		char c = number_for(filler, piece);

		pt_text_add(record, &c, c != 0);
	} else {
		add_number(record, piece, number_for(filler, piece));
	}

	size_t length = record->size - start;

	add_repeated(record, ' ', piece->width - (int)PT_MIN(length, PT_MAX_WIDTH));
	if (!piece->left && !record->failed) {
		size_t padding = record->size - start - length;

		memmove(record->data + start + padding, record->data + start, length);
		memset(record->data + start, ' ', padding);
	}
	end_string(filler, piece->slot, start);
}

static void fill_piece(struct filler *filler, const struct pt_piece *piece)
{
	struct pt_span bytes;

	switch (piece->kind) {
	case PT_PIECE_NUMBER:
		set_number(filler, piece->slot, number_for(filler, piece));
		break;
	case PT_PIECE_TEXT:
		fill_text(filler, piece->value);
		break;
	case PT_PIECE_FIXED:
		fill_fixed(filler, piece);
		break;
	case PT_PIECE_BUFFER:
		bytes = pt_evaluate_bytes(filler->evaluation, piece->value);
		bytes.size = PT_MIN(
			bytes.size,
			piece->width < 0 ? 1U : (size_t)PT_MIN(piece->width, MAX_BUFFER_SHOWN));
		set_bytes(filler, piece->slot, bytes);
		break;
	default:
		fill_string(filler, piece);
	}
}

/* The piece with the numbers that its stars stand for. */
static struct pt_piece with_widths(struct pt_evaluation *evaluation, struct pt_piece piece)
{
	if (piece.width_from) {
		int64_t width = (int32_t)pt_evaluate_number(evaluation, piece.width_from);

		piece.left |= width < 0;
		piece.width = PT_MIN(llabs(width), PT_MAX_WIDTH);
	}
	if (piece.precision_from) {
		int32_t precision = pt_evaluate_number(evaluation, piece.precision_from);

		piece.precision = piece.letter == 's' ? precision : PT_MIN(precision, PT_MAX_WIDTH);
		piece.precision = PT_MAX(piece.precision, 0);
	}
	return piece;
}

void pt_template_fill(const struct pt_template *template, struct pt_evaluation *evaluation,
		      unsigned int long_size, struct pt_text *record)
{
	struct filler filler = { evaluation, record, long_size, evaluation->tracing->swap };
	size_t size = (size_t) template->slot_count * PT_SLOT_SIZE;

	pt_text_clear(record);
	if (!pt_text_reserve(record, size))
		return;
	memset(record->data, 0, size);
	record->size = size;
	set_number(&filler, 0, 1);
	for (const struct pt_piece *piece = template->pieces; piece && !evaluation->unfit;
	     piece = piece->next) {
		if (piece->width_from || piece->precision_from) {
			struct pt_piece sized = with_widths(evaluation, *piece);

			fill_piece(&filler, &sized);
		} else {
			fill_piece(&filler, piece);
		}
	}
}
