// SPDX-License-Identifier: MIT
/* The functions of a sample's stack, by name. */
#include <inttypes.h>

#include "render/renderer.h"

int pt_render_find_frames(struct pmutrace_renderer *renderer, const struct pmutrace_record *record,
			  struct pmutrace_error **err)
{
	renderer->frames.count = 0;
	while (renderer->symbolizer) {
		PT_AUTO_ERROR struct pmutrace_error *failure = NULL;
		size_t count = 0;
		int rc = pmutrace_symbolizer_stack(renderer->symbolizer, record,
						   renderer->record_size, renderer->frames.items,
						   sizeof(*renderer->frames.items),
						   renderer->frames.capacity, &count, &failure);

		if (!rc) {
			renderer->frames.count = count;
			break;
		}
		if (rc != PMUTRACE_E_SHORT_BUFFER)
			return pt_error_move(err, &failure);
		if (!pt_vec_reserve(&renderer->frames, count))
			return pt_no_memory(err);
	}
	return 0;
}

/* "leaf at a.c:3 (inlined)", "main+0x1f at a.c:9 (/bin/a)", or with no name "0x11f (/bin/a)". */
void pt_render_frame(struct pt_text *out, const struct pmutrace_symbolizer_frame *frame)
{
	bool inlined = frame->flags & PMUTRACE_CODE_INLINED;

	if (!frame->function)
		pt_text_printf(out, "0x%" PRIx64, frame->address);
	else
		pt_text_puts(out, frame->function);
	if (frame->function && frame->offset && !inlined)
		pt_text_printf(out, "+0x%" PRIx64, frame->offset);
	if (frame->file)
		pt_text_printf(out, " at %s:%" PRIu32, frame->file, frame->line);
	pt_text_printf(out, " (%s)", inlined ? "inlined" : frame->library ?: "unknown");
}

void pt_render_frame_lines(struct pmutrace_renderer *renderer, size_t first)
{
	for (size_t i = first; i < renderer->frames.count; i++) {
		pt_text_puts(&renderer->out, "\t=> ");
		pt_render_frame(&renderer->out, &renderer->frames.items[i]);
		pt_render_end_line(renderer);
	}
}
