// SPDX-License-Identifier: MIT
/* An event's own text: its template is made on first use, and then filled for each record. */
#include "render/renderer.h"
#include "render/template.h"
#include "render/traceevent.h"

#define MAX_FORMAT (128 << 10)
/* What libtraceevent keeps is several times its descriptions, so this bounds its memory. */
#define MAX_DESCRIBED (8 << 20)
#define MAX_OUTPUT (1 << 30) /* its lengths are of 32 bits */

struct pt_printer {
	unsigned int long_size;
	size_t described;
	PT_VEC(struct pt_template *) templates; /* NULL for a format that is not used */
	struct pt_map printk_index; /* by the address of the format */
	struct pt_text record;
};

/* The template stays NULL if the format cannot be used. printk is NULL for the event's own. */
static int compile(struct pmutrace_renderer *renderer, const struct pt_event_format *format,
		   const char *printk, struct pt_template **template, struct pmutrace_error **err)
{
	struct pt_printer *printer = renderer->printer;
	struct pt_parser parser = { .format = format,
				    .arena = &renderer->arena,
				    .long_size = printer->long_size };
	struct pt_template *made = pt_arena_alloc(&renderer->arena, sizeof(*made));
	PT_AUTO_TEXT struct pt_text description = { 0 };
	const char *text = printk ?: format->print;

	*template = NULL;
	if (!made || !pt_vec_reserve(&printer->templates, 1))
		return pt_no_memory(err);
	pt_lexer_start(&parser.lexer, printk ? ", REC->ip" : text ?: "");
	if (!text)
		pt_lexer_fail(&parser.lexer, "there is none");
	else if (strnlen(text, MAX_FORMAT) == MAX_FORMAT || printer->described > MAX_DESCRIBED)
		pt_lexer_fail(&parser.lexer, "it is past the limit on size");
	else if (printk)
		pt_template_printk(&parser, printk, made, &description);
	else
		pt_template_parse(&parser, made, &description);
	if (description.size)
		printer->described += PT_MAX(description.size, strlen(text ?: ""));
	if (!parser.lexer.problem &&
	    !(made->tep = pt_tep_new(&description, renderer->reader->tracing->big_endian)))
		pt_lexer_fail(&parser.lexer,
			      errno == ENOMEM ? pt_problem_no_memory : "libtraceevent refuses it");
	if (parser.lexer.problem == pt_problem_no_memory)
		return pt_no_memory(err);
	if (parser.lexer.problem)
		pt_log(renderer->reader->ctx, PMUTRACE_LOG_INFO,
		       "%s:%s is shown without its print format: %s", format->system, format->name,
		       parser.lexer.problem);
	else
		*template = made;
	printer->templates.items[printer->templates.count++] = *template;
	return 0;
}

static bool find_bytes(const struct pt_event_format *format, const char *name,
		       const struct pmutrace_record *record, struct pt_span *bytes)
{
	const struct pt_field *field = pt_event_format_field(format, name);

	if (!field || field->info.offset > record->data_size)
		return false;
	*bytes = (struct pt_span){ (const char *)record->data + field->info.offset,
				   record->data_size - field->info.offset };
	return true;
}

static bool find_number(const struct pt_event_format *format, const char *name,
			const struct pmutrace_record *record, uint64_t *number)
{
	const struct pt_field *field = pt_event_format_field(format, name);
	struct pt_span bytes;

	if (!field || field->info.type != PMUTRACE_FIELD_INTEGER ||
	    !pt_render_locate(field, record, &bytes))
		return false;
	*number = pt_fit(pt_field_load(field, bytes.data), field->info.element_size, false);
	return true;
}

static int find_printk(struct pmutrace_renderer *renderer, const struct pt_event_format *format,
		       struct pt_evaluation *evaluation, struct pt_template **template)
{
	struct pt_printer *printer = renderer->printer;
	struct pt_span packed;
	const char *text;
	uint64_t address;

	if (!find_number(format, "fmt", evaluation->record, &address) ||
	    !find_bytes(format, "buf", evaluation->record, &packed))
		return 0;
	evaluation->packed = pt_cursor(packed.data, packed.size, evaluation->tracing->swap);

	uint32_t index = pt_map_get(&printer->printk_index, address);

	if (index != PT_NONE) {
		*template = printer->templates.items[index];
		return 0;
	}
	PT_TRY(pt_tracing_printk(evaluation->tracing, address, &text, evaluation->err));
	if (!text)
		return 0;
	PT_TRY(compile(renderer, format, text, template, evaluation->err));
	return pt_map_set(&printer->printk_index, address, printer->templates.count - 1) ?
		       0 :
		       pt_no_memory(evaluation->err);
}

/* Its print format shows eight frames, however many there are. */
static int print_stack(struct pmutrace_renderer *renderer, const struct pt_event_format *format,
		       struct pt_evaluation *evaluation)
{
	struct pt_field frame = { .info.element_size = renderer->printer->long_size,
				  .swap = evaluation->tracing->swap };
	size_t each = frame.info.element_size;
	uint64_t depth = UINT64_MAX;
	struct pt_span frames;

	if (!find_bytes(format, "caller", evaluation->record, &frames))
		return 0;
	find_number(format, "size", evaluation->record, &depth);
	for (size_t i = 0; i < depth && i < frames.size / each; i++) {
		uint64_t address = pt_field_load(&frame, frames.data + i * each);

		if (!address || address == pt_fit(UINT64_MAX, each, false))
			break;
		pt_text_puts(&renderer->out, "\t=> ");
		pt_add_symbol(evaluation, address, false, &renderer->out);
		pt_render_end_line(renderer);
	}
	return evaluation->status ?: 1;
}

static int start(struct pmutrace_renderer *renderer, struct pmutrace_error **err)
{
	unsigned int long_size;

	PT_TRY(pt_tracing_kernel_long(renderer->reader->tracing, &long_size, err));
	renderer->printer = calloc(1, sizeof(*renderer->printer));
	if (!renderer->printer)
		return pt_no_memory(err);
	renderer->printer->long_size = long_size == 4 ? 4 : 8;
	return 0;
}

int pt_printer_print(struct pmutrace_renderer *renderer, struct pt_shown_event *event,
		     const struct pmutrace_record *record, struct pmutrace_error **err)
{
	struct pt_evaluation evaluation = { record, renderer->reader->tracing, .err = err };
	struct pt_template *template = event->template;

	if (!renderer->printer)
		PT_TRY(start(renderer, err));
	if (event->role == PT_ROLE_USER_STACK && renderer->frames.count) {
		pt_render_frame_lines(renderer, 0);
		return 1;
	}
	if (pt_is_stack(event))
		return print_stack(renderer, event->format, &evaluation);
	if (event->role == PT_ROLE_PRINTK) {
		PT_TRY(find_printk(renderer, event->format, &evaluation, &template));
	} else if (!event->compiled) {
		PT_TRY(compile(renderer, event->format, NULL, &template, err));
		event->template = template;
		event->compiled = true;
	}
	if (!template)
		return 0;

	struct pt_text *laid_out = &renderer->printer->record;

	pt_template_fill(template, &evaluation, renderer->printer->long_size, laid_out);
	PT_TRY(evaluation.status);
	if (laid_out->failed) {
		pt_text_free(laid_out);
		return pt_no_memory(err);
	}
	if (evaluation.unfit)
		return 0;
	if (renderer->out.size > MAX_OUTPUT)
		return pt_fail(err, PMUTRACE_E_LIMIT, "the text of one call is over 1 GiB");
	pt_tep_print(template->tep, laid_out, &renderer->out);
	return 1;
}

void pt_printer_free(struct pt_printer *printer)
{
	if (!printer)
		return;
	pt_vec_for_each (template, &printer->templates)
		if (*template)
			pt_tep_free((*template)->tep);
	pt_vec_free(&printer->templates);
	pt_map_free(&printer->printk_index);
	pt_text_free(&printer->record);
	free(printer);
}
