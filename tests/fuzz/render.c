// SPDX-License-Identifier: MIT
/* The input is a byte of choices, an event's format, a NUL, printk_formats, a NUL and a record. */
#include <pmutrace/render.h>

#include "../unit/render/source.h"

/* Whatever we write for libtraceevent, it must accept. */
static void check_log(void *data, uint32_t level, const char *message)
{
	const char *refusal = "libtraceevent refuses it";
	size_t length = strlen(message);

	if (length > strlen(refusal) && !strcmp(message + length - strlen(refusal), refusal))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pmutrace_context_options logging = { .size = sizeof(logging), .log = check_log };
	PT_AUTO_CONTEXT struct pmutrace_context *context = NULL;
	struct pt_cursor input = pt_cursor(data, size, false);
	uint8_t choices = pt_cursor_u8(&input);
	const char *format = pt_cursor_string(&input), *printks = pt_cursor_string(&input);
	struct pmutrace_record record = { .type = PMUTRACE_RECORD_TRACE,
					  .event = 1,
					  .data_size = pt_cursor_left(&input) };

	record.data = pt_cursor_bytes(&input, record.data_size);
	if (pmutrace_context_new(&logging, &context, NULL))
		abort();

	PT_AUTO_READER struct pmutrace_reader *reader =
		source_new(context, choices & 1, choices & 2 ? 4 : 8, "ftrace", format, printks);

	for (uint32_t style = !PT_HAVE_TRACEEVENT; style <= PMUTRACE_RENDER_JSON; style++) {
		struct pmutrace_renderer_options options = { .size = sizeof(options),
							     .style = style };
		struct pmutrace_renderer *renderer;
		const char *text;
		size_t length;

		if (pmutrace_renderer_new(reader, &options, &renderer, NULL) ||
		    pmutrace_renderer_render(renderer, &record, sizeof(record), 1, &text, &length,
					     NULL) ||
		    text[length - 1] != '\n' || text[length])
			abort();
		pmutrace_renderer_free(renderer);
	}
	return 0;
}
