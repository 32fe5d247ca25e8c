// SPDX-License-Identifier: MIT
/* Folded stacks: a line of "thread;outermost;...;leaf WEIGHT" for each stack. */
#include "export/calltree.h"

/* The format has no escapes, so what would end a name or a line is replaced. */
static void add_name(struct pt_text *line, const char *name)
{
	size_t from = line->size;

	pt_utf8_add(line, name, strlen(name));
	for (size_t at = from; at < line->size; at++) {
		if (line->data[at] == ';')
			line->data[at] = ':';
		else if ((uint8_t)line->data[at] < ' ' || line->data[at] == 0x7f)
			line->data[at] = '?';
	}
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
		add_name(&line, pt_string_at(out->profile, call->name));
		pt_export_got(out, !line.failed && pt_vec_push(&ends, line.size));
		if (!call->sampled)
			continue;
		pt_text_add(&out->text, line.data, line.size);
		pt_text_putc(&out->text, ' ');
		pt_json_u64(&out->json, call->self);
		pt_json_newline(&out->json);
		pt_export_drain(out);
	}
}
