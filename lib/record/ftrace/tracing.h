/* SPDX-License-Identifier: MIT */
/*
 * The tracing headers: what tracefs says about its pages, events, symbols and tasks. They come from
 * a trace.dat file, from perf.data's tracing data, or piece by piece from tracefs, and each part is
 * loaded and parsed when first wanted. What the calls point to lasts as long as the headers do.
 */
#pragma once

#include <pmutrace/source.h>

#include "base/map.h"
#include "base/text.h"
#include "base/vec.h"
#include "record/ftrace/format.h"

/* The parts as files store them, in their order there. */
enum pt_tracing_section {
	PT_SECTION_HEADERS,
	PT_SECTION_FTRACE,
	PT_SECTION_EVENTS,
	PT_SECTION_KALLSYMS,
	PT_SECTION_PRINTK,
	PT_SECTION_CMDLINES,
	PT_SECTION_COUNT
};

enum pt_tracing_text {
	PT_TEXT_HEADER_PAGE, /* events/header_page */
	PT_TEXT_HEADER_EVENT, /* events/header_event */
	PT_TEXT_KALLSYMS, /* /proc/kallsyms */
	PT_TEXT_PRINTK, /* printk_formats */
	PT_TEXT_CMDLINES, /* saved_cmdlines */
	PT_TEXT_COUNT
};

/* The first bytes of a trace.dat file and of perf's tracing data. */
#define PT_TRACING_MAGIC "\027\010\104tracing"
#define PT_TRACING_MAGIC_SIZE 10

struct pt_address_table {
	bool parsed;
	PT_VEC(struct pmutrace_source_symbol) entries;
};

struct pt_tracing {
	bool big_endian;
	bool swap; /* the byte order is not the host's */
	uint8_t long_size; /* of the recording program; see pt_tracing_kernel_long() */
	uint32_t page_size;

	/* A file sets these to supply its sections on demand. Leaving the text empty means none. */
	int (*load)(void *source, enum pt_tracing_section section, struct pt_text *stored,
		    struct pmutrace_error **err);
	/* Told where a loaded section stops making sense. If it returns 0, what came before is
	 * kept. */
	int (*damaged)(void *source, enum pt_tracing_section section, const char *name, size_t byte,
		       struct pmutrace_error **err);
	void *source;

	/* The rest is private. */
	bool loaded[PT_SECTION_COUNT];
	struct pt_span texts[PT_TEXT_COUNT];
	PT_VEC(struct pt_event_format *) formats;
	struct pt_map format_index;
	struct pt_address_table symbols, printks;
	bool tasks_parsed;
	PT_VEC(const char *) task_names;
	struct pt_map task_index;
	uint8_t kernel_long;
	PT_VEC(char *) owned;
	struct pt_arena arena;
};

/* Empty headers. For this machine: PT_HOST_BIG_ENDIAN, sizeof(long) and its page size. */
int pt_tracing_new(bool big_endian, unsigned int long_size, uint32_t page_size,
		   struct pt_tracing **tracing, struct pmutrace_error **err);
/* From perf's tracing data, which starts with the magic. The bytes are copied. */
int pt_tracing_parse(const void *bytes, size_t size, struct pt_tracing **tracing,
		     struct pmutrace_error **err);
void pt_tracing_free(struct pt_tracing *tracing);

static inline void pt_tracing_free_at(struct pt_tracing **tracing)
{
	pt_tracing_free(*tracing);
}
#define PT_AUTO_TRACING PT_CLEANUP(pt_tracing_free_at)

/* Both copy the text. A text may be set again; what was found in the old one stays valid. */
int pt_tracing_set_text(struct pt_tracing *tracing, enum pt_tracing_text which, const char *text,
			size_t size, struct pmutrace_error **err);
/* Adding the same text again does nothing. id may be NULL. */
int pt_tracing_add_format(struct pt_tracing *tracing, const char *system, const char *text,
			  size_t size, uint32_t *id, struct pmutrace_error **err);

/* Never NULL, and followed by a NUL. */
int pt_tracing_text(struct pt_tracing *tracing, enum pt_tracing_text which, struct pt_span *text,
		    struct pmutrace_error **err);
/* Make tracing->formats complete, with names and ids but not yet with fields. */
int pt_tracing_load_formats(struct pt_tracing *tracing, struct pmutrace_error **err);
/* The long size of the kernel, which pages and records follow. */
int pt_tracing_kernel_long(struct pt_tracing *tracing, unsigned int *size,
			   struct pmutrace_error **err);

/* Each of these succeeds with NULL if there is no such thing. */
/* The format with that id, with its fields. */
int pt_tracing_format(struct pt_tracing *tracing, uint32_t id,
		      const struct pt_event_format **format, struct pmutrace_error **err);
/* The symbol at or below the address. This pointer lasts until the text is set again. */
int pt_tracing_symbol(struct pt_tracing *tracing, uint64_t address,
		      const struct pmutrace_source_symbol **symbol, struct pmutrace_error **err);
/* The string at exactly that address, without its quotes and with \n, \t and \" undone. */
int pt_tracing_printk(struct pt_tracing *tracing, uint64_t address, const char **string,
		      struct pmutrace_error **err);
int pt_tracing_task_name(struct pt_tracing *tracing, int32_t tid, const char **name,
			 struct pmutrace_error **err);

/* A section as files store it, into an empty text.  */
int pt_tracing_store(struct pt_tracing *tracing, enum pt_tracing_section section,
		     struct pt_text *stored, struct pmutrace_error **err);
