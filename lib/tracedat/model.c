// SPDX-License-Identifier: MIT
#include "tracedat/model.h"

#include <stdio.h>

#include "record/put.h"

#define MAX_OPTIONS (1U << 20)

int pt_trace_init(struct pt_trace *trace, const struct pt_tracing *tracing,
		  struct pmutrace_error **err)
{
	struct pt_trace_buffer top = { .name = "", .clock = "", .page_size = tracing->page_size };

	trace->big_endian = tracing->big_endian;
	trace->swap = tracing->swap;
	trace->long_size = tracing->long_size;
	trace->page_size = tracing->page_size;
	for (int i = 0; i < PT_SECTION_COUNT; i++)
		if (!pt_vec_push(&trace->sections,
				 (struct pt_trace_section){ .id = PT_OPTION_FIRST_SECTION + i }))
			return pt_no_memory(err);
	return pt_vec_push(&trace->buffers, top) ? 0 : pt_no_memory(err);
}

void pt_trace_free(struct pt_trace *trace)
{
	pt_vec_for_each (buffer, &trace->buffers)
		pt_vec_free(&buffer->cpus);
	pt_vec_free(&trace->buffers);
	pt_vec_free(&trace->options);
	pt_vec_free(&trace->sections);
	pt_arena_free(&trace->arena);
}

int pt_trace_add_buffer(struct pt_trace *trace, const char *name, const char *clock,
			uint32_t page_size, struct pt_trace_buffer **buffer,
			struct pmutrace_error **err)
{
	if (*name && trace->buffers.count == PT_MAX_BUFFERS)
		return pt_fail(err, PMUTRACE_E_LIMIT, "a trace has at most %u buffers",
			       PT_MAX_BUFFERS);
	if (strlen(name) >= PT_MAX_NAME || strlen(clock) >= PT_MAX_NAME)
		return pt_fail(err, PMUTRACE_E_LIMIT,
			       "the name of a buffer or a clock has at most %u bytes",
			       PT_MAX_NAME - 1);
	name = pt_arena_strdup(&trace->arena, name);
	clock = pt_arena_strdup(&trace->arena, clock);
	if (!name || !clock)
		return pt_no_memory(err);
	*buffer = *name ? pt_vec_add(&trace->buffers) : trace->buffers.items;
	if (!*buffer)
		return pt_no_memory(err);
	(*buffer)->name = name;
	(*buffer)->clock = clock;
	(*buffer)->page_size = page_size;
	return 0;
}

int pt_trace_add_option(struct pt_trace *trace, uint16_t id, const void *data, size_t size,
			struct pmutrace_error **err)
{
	if (trace->options.count == MAX_OPTIONS || size > PT_MAX_SECTION)
		return pt_fail(err, PMUTRACE_E_LIMIT,
			       "a trace has at most %u options, of at most %u MiB", MAX_OPTIONS,
			       PT_MAX_SECTION >> 20);

	struct pmutrace_source_option option = {
		pt_arena_copy(&trace->arena, size ? data : "", size), id, size
	};

	return option.data && pt_vec_push(&trace->options, option) ? 0 : pt_no_memory(err);
}

const struct pmutrace_source_option *pt_trace_option(const struct pt_trace *trace, uint16_t id)
{
	for (size_t i = trace->options.count; i--;)
		if (trace->options.items[i].id == id)
			return &trace->options.items[i];
	return NULL;
}

uint32_t pt_trace_stated_cpus(const struct pt_trace *trace)
{
	uint32_t count = 0;

	pt_vec_for_each (option, &trace->options)
		if (option->id == PT_OPTION_CPUCOUNT && option->size == 4 &&
		    pt_load32(option->data, trace->swap) <= PT_MAX_TRACE_CPUS)
			count = pt_load32(option->data, trace->swap);
	return count;
}

static int by_id(const void *a, const void *b)
{
	return PT_COMPARE(((const struct pt_trace_cpu *)a)->id,
			  ((const struct pt_trace_cpu *)b)->id);
}

void pt_trace_order_cpus(struct pt_trace *trace)
{
	pt_vec_for_each (buffer, &trace->buffers) {
		pt_vec_sort(&buffer->cpus, by_id);
		if (buffer->cpus.count && !buffer->text)
			trace->cpu_count =
				PT_MAX(trace->cpu_count,
				       buffer->cpus.items[buffer->cpus.count - 1].id + 1);
	}
}

void pt_put_file_header(struct pt_text *text, const struct pt_trace *trace, const char *version)
{
	pt_text_add(text, PT_TRACING_MAGIC, PT_TRACING_MAGIC_SIZE);
	pt_put_string(text, version);
	pt_text_putc(text, trace->big_endian);
	pt_text_putc(text, trace->long_size);
	pt_put32(text, trace->page_size, trace->swap);
}

/* Version 7 has the count of CPUs nowhere else, and readers know the clocks only by this option. */
int pt_trace_complete_options(struct pt_trace *trace, struct pmutrace_error **err)
{
	uint32_t stated = pt_trace_stated_cpus(trace), count;
	const char *clock = trace->buffers.items[0].clock;
	char text[PT_MAX_NAME + 2] = "";
	bool clocks = false;

	trace->cpu_count = PT_MAX(trace->cpu_count, PT_MAX(stated, 1));
	pt_store32(&count, trace->cpu_count, trace->swap);
	if (stated != trace->cpu_count &&
	    (trace->version == 7 || pt_trace_option(trace, PT_OPTION_CPUCOUNT)))
		PT_TRY(pt_trace_add_option(trace, PT_OPTION_CPUCOUNT, &count, sizeof(count), err));
	pt_vec_for_each (buffer, &trace->buffers)
		clocks |= *buffer->clock &&
			  (trace->version == 6 || strcmp(buffer->clock, "local") != 0);
	if (!clocks || pt_trace_option(trace, PT_OPTION_TRACECLOCK))
		return 0;
	if (*clock)
		snprintf(text, sizeof(text), "[%s]", clock);
	return pt_trace_add_option(trace, PT_OPTION_TRACECLOCK, text, strlen(text) + 1, err);
}
