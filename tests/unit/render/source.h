/* SPDX-License-Identifier: MIT */
/* A reader with no records, whose tracing headers the caller fills in. The fuzzer uses it too. */
#pragma once

#include "record/reader.h"

#define SOURCE_SYMBOLS "1000 T first\n2000 t second\t[module]\n3000 T last\n"

static inline void source_destroy(struct pmutrace_reader *reader)
{
	free(reader);
}

static inline struct pmutrace_reader *source_new(struct pmutrace_context *context, bool big_endian,
						 unsigned int long_size, const char *system,
						 const char *format, const char *printks)
{
	static const struct pt_reader_ops ops = { .destroy = source_destroy };
	struct pmutrace_reader *reader = calloc(1, sizeof(*reader));
	struct pmutrace_context *ctx;

	if (!reader || pt_context_get(context, &ctx, NULL))
		abort();
	pt_reader_init(reader, &ops, ctx);
	if (pt_reader_add_buffer(reader, "", "local", NULL) ||
	    pt_tracing_new(big_endian, long_size, 4096, &reader->tracing, NULL) ||
	    pt_tracing_set_text(reader->tracing, PT_TEXT_KALLSYMS, SOURCE_SYMBOLS,
				strlen(SOURCE_SYMBOLS), NULL) ||
	    pt_tracing_set_text(reader->tracing, PT_TEXT_PRINTK, printks, strlen(printks), NULL))
		abort();
	/* One that is refused leaves an unknown event. */
	pt_tracing_add_format(reader->tracing, system, format, strlen(format), NULL, NULL);
	return reader;
}
