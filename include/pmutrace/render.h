/* SPDX-License-Identifier: MIT */
/* Rendering: records as lines of text or JSON. */
#ifndef PMUTRACE_RENDER_H
#define PMUTRACE_RENDER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pmutrace_error;
struct pmutrace_reader;
struct pmutrace_record;
struct pmutrace_symbolizer_options;

/**
 * struct pmutrace_renderer - turns one reader's records into lines
 *
 * It keeps its reader alive, and counts as a use of it: use both on one thread at a time.
 */
struct pmutrace_renderer;

/**
 * enum pmutrace_render_style - what the lines look like
 * @PMUTRACE_RENDER_TEXT: as `trace-cmd report -N`, by each event's print format. Where that is
 *                        unsafe or unreadable, or the record does not fit it, as the next.
 * @PMUTRACE_RENDER_RAW: the same columns, and then each field as NAME=VALUE
 * @PMUTRACE_RENDER_JSON: one JSON object a line, in valid UTF-8
 */
enum pmutrace_render_style {
	PMUTRACE_RENDER_TEXT = 0,
	PMUTRACE_RENDER_RAW = 1,
	PMUTRACE_RENDER_JSON = 2
};

/**
 * enum pmutrace_render_flag - choices for text and raw lines; JSON ignores them
 * @PMUTRACE_RENDER_NANOSECONDS: show times in full, not rounded to microseconds
 * @PMUTRACE_RENDER_NO_COLUMNS: leave out the buffer, task, CPU, time and event name
 * @PMUTRACE_RENDER_PRINTABLE: for a terminal: escape as pmutrace_printable() does all but tabs, so
 *                             that no name or message can send a control character or start a line
 */
enum pmutrace_render_flag {
	PMUTRACE_RENDER_NANOSECONDS = 1 << 0,
	PMUTRACE_RENDER_NO_COLUMNS = 1 << 1,
	PMUTRACE_RENDER_PRINTABLE = 1 << 2
};

/**
 * struct pmutrace_renderer_options - options for pmutrace_renderer_new()
 * @size: the size of this struct
 * @flags: PMUTRACE_RENDER_* bits
 * @style: a PMUTRACE_RENDER_* style
 * @reserved: 0
 * @names: if not NULL, samples and user stacks get their functions and lines, from the programs
 *         and libraries that these options lead to
 */
struct pmutrace_renderer_options {
	uint32_t size;
	uint32_t flags;
	uint32_t style;
	uint32_t reserved;
	const struct pmutrace_symbolizer_options *names;
};

/**
 * pmutrace_renderer_new() - create a renderer
 * @reader: the source of the records, a file or a live one
 * @options: the options, or NULL for the defaults
 * @renderer: gets the renderer
 * @error: gets the details of a failure; may be NULL
 *
 * Return: 0 or a negative PMUTRACE_E_* code; PMUTRACE_E_UNSUPPORTED for PMUTRACE_RENDER_TEXT in a
 * build without libtraceevent.
 */
int pmutrace_renderer_new(struct pmutrace_reader *reader,
			  const struct pmutrace_renderer_options *options,
			  struct pmutrace_renderer **renderer, struct pmutrace_error **error);

/**
 * pmutrace_renderer_render() - turn records into lines
 * @renderer: the renderer
 * @records: records from the latest read of its reader
 * @record_size: the size of one of @records
 * @count: the entries in @records
 * @text: gets the lines, followed by a NUL; they last until the next call on @renderer
 * @size: gets the bytes in @text; may be NULL
 * @error: gets the details of a failure; may be NULL
 *
 * Trace events, samples, losses and latency text each give a line that ends with a newline. In
 * text a stack takes several. So may a message, which holds whatever bytes the source does, unless
 * PMUTRACE_RENDER_PRINTABLE is set. Other records give nothing, but pass them too: they say what a
 * task has mapped. The log is told, once for each event, why a print format is not used.
 *
 * Return: 0 or a negative PMUTRACE_E_* code.
 */
int pmutrace_renderer_render(struct pmutrace_renderer *renderer,
			     const struct pmutrace_record *records, size_t record_size,
			     size_t count, const char **text, size_t *size,
			     struct pmutrace_error **error);

/**
 * pmutrace_renderer_free() - release a renderer
 * @renderer: the renderer, or NULL
 */
void pmutrace_renderer_free(struct pmutrace_renderer *renderer);

#ifdef __cplusplus
}
#endif

#endif
