// SPDX-License-Identifier: MIT
/*
 * Folded stacks: a line of "thread;outermost;...;leaf WEIGHT" for each stack. With a baseline,
 * its weight comes before the other.
 */
#include <inttypes.h>

#include "base/printable.h"
#include "export/calltree.h"

/* The format has no escapes, so what would end a name or a line is replaced. */
static void add_name(struct pt_text *line, const char *name)
{
	size_t from = line->size;

	for (size_t left = strlen(name), length; left; name += length, left -= length) {
		length = pt_printable_span(name, left);
		pt_text_add(line, name, length);
		if (length)
			continue;
		length = pt_utf8_length(name, left);
		pt_text_puts(line, length ? "?" : PT_UTF8_REPLACEMENT);
		length = length ?: 1;
	}
	for (size_t at = from; at < line->size; at++)
		if (line->data[at] == ';')
			line->data[at] = ':';
}

void pt_write_folded(struct pt_export *out)
{
	PT_CLEANUP(pt_calltree_free) struct pt_calltree tree = { 0 };
	PT_AUTO_VEC(size_t) ends = { 0 }; /* by depth: how much of the line is the call's */
	PT_AUTO_TEXT struct pt_text line = { 0 };

	if (!pt_calltree_build(&tree, out, false))
		return;
	for (uint32_t at = 0; (at = pt_calltree_next(&tree, at, true)) && !out->failure;) {
		const struct pt_call *call = &tree.calls.items[at];

		ends.count = PT_MIN(ends.count, call->depth - 1);
		line.size = ends.count ? ends.items[ends.count - 1] : 0;
		if (ends.count)
			pt_text_putc(&line, ';');
		add_name(&line, pt_call_name(&tree, call));
		pt_export_got(out, !line.failed && pt_vec_push(&ends, line.size));
		if (!call->sampled)
			continue;
		pt_text_add(&out->text, line.data, line.size);
		if (out->baseline.profile)
			pt_text_printf(&out->text, " %" PRIu64, call->self_before);
		pt_text_printf(&out->text, " %" PRIu64 "\n", call->self);
		pt_export_drain(out);
	}
}
