// SPDX-License-Identifier: MIT
/* What describes a tracer's records: formats, symbols and the names of tasks. */
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "sys/directory.h"
#include "tracedat/own_options.h"
#include "tracer/tracer.h"

#define MARK_SYMBOL " tracing_mark_write\n"
#define SYMBOLS_STEP (64 << 10)

/* A section is its text after a size of 4 or 8 bytes, which is known only at the end. */
static int end_section(struct pt_text *stored, size_t width, struct pmutrace_error **err)
{
	if (stored->failed)
		return pt_no_memory(err);
	if (width == sizeof(uint32_t))
		pt_store32(stored->data, stored->size - width, false);
	else
		pt_store64(stored->data, stored->size - width, false);
	return 0;
}

static int load_file(const struct pmutrace_tracer *tracer, const char *directory, const char *file,
		     struct pt_text *stored, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	PT_AUTO_ERROR struct pmutrace_error *why = NULL;
	int rc = pt_tracer_read_file(directory, file, &text, &why);

	if (rc == PMUTRACE_E_NOT_FOUND || rc == PMUTRACE_E_PERMISSION) {
		pt_log(tracer->reader.ctx, PMUTRACE_LOG_WARNING, "the trace will lack names: %s",
		       pmutrace_error_message(why));
		return 0;
	}
	if (rc)
		return pt_error_move(err, &why);
	pt_text_add(stored, &(uint32_t){ 0 }, sizeof(uint32_t));
	pt_text_add(stored, text.data, text.size);
	return end_section(stored, sizeof(uint32_t), err);
}

/*
 * All the symbols take longer to read than the rest of a short recording, and megabytes to store.
 * With no other addresses in a trace, it needs only the function that readers know marks by.
 */
static int load_mark_symbol(struct pt_text *stored, struct pmutrace_error **err)
{
	PT_AUTOCLOSE int fd = PT_RETRY(open("/proc/kallsyms", O_RDONLY | O_CLOEXEC));
	PT_AUTO_TEXT struct pt_text text = { 0 };
	const char *name = NULL;

	while (!name || !strchr(name + strlen(MARK_SYMBOL), '\n')) {
		size_t from = name ? (size_t)(name - text.data) :
				     text.size - PT_MIN(text.size, strlen(MARK_SYMBOL));

		if (!pt_text_reserve(&text, SYMBOLS_STEP))
			return pt_no_memory(err);

		ssize_t got = fd < 0 ? 0 : PT_RETRY(read(fd, text.data + text.size, SYMBOLS_STEP));

		/* Marks are then shown by their address. */
		if (got <= 0)
			return 0;
		text.data[text.size += got] = '\0';
		name = strstr(text.data + from, MARK_SYMBOL);
	}

	const char *line = memrchr(text.data, '\n', name - text.data);
	const char *next = name + strlen(MARK_SYMBOL);

	line = line ? line + 1 : text.data;
	pt_text_add(stored, &(uint32_t){ 0 }, sizeof(uint32_t));
	pt_text_add(stored, line, next - line + strcspn(next, " "));
	pt_text_puts(stored, " t symbols_not_recorded\n");
	return end_section(stored, sizeof(uint32_t), err);
}

void pt_tracer_want_symbols(struct pmutrace_tracer *tracer)
{
	struct pt_tracing *tracing = tracer->reader.tracing;

	if (tracing && !tracer->has_addresses)
		tracing->loaded[PT_SECTION_KALLSYMS] = tracing->symbols.parsed = false;
	tracer->has_addresses = true;
}

static bool shows_addresses(const char *format)
{
	for (const char *at = format; (at = strstr(at, "%p")); at += 2)
		if (at[2] && strchr("sSfFB", at[2]))
			return true;
	return strstr(format, "__probe_");
}

static int load_names(const struct pmutrace_reader *reader, struct pt_text *stored,
		      struct pmutrace_error **err)
{
	pt_text_add(stored, &(uint64_t){ 0 }, sizeof(uint64_t));
	pt_put_last_names(stored, &reader->history);
	return end_section(stored, sizeof(uint64_t), err);
}

/* These are costly, or change, so they are read when they are wanted. */
static int load(void *source, enum pt_tracing_section section, struct pt_text *stored,
		struct pmutrace_error **err)
{
	const struct pmutrace_tracer *tracer = source;

	if (section == PT_SECTION_KALLSYMS && !tracer->has_addresses &&
	    tracer->use > PT_TRACER_LIVE)
		return load_mark_symbol(stored, err);
	if (section == PT_SECTION_KALLSYMS)
		return load_file(tracer, "/proc", "kallsyms", stored, err);
	if (section == PT_SECTION_PRINTK)
		return load_file(tracer, tracer->tracefs, "printk_formats", stored, err);
	return section == PT_SECTION_CMDLINES ? load_names(&tracer->reader, stored, err) : 0;
}

int pt_tracer_add_format(struct pmutrace_tracer *tracer, const char *system, const char *name,
			 struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	char file[PATH_MAX];

	snprintf(file, sizeof(file), "events/%s/%s/format", system, name);
	PT_TRY(pt_instance_read(&tracer->buffers.items[0].instance, file, &text, err));
	if (strcmp(system, "ftrace") != 0 && shows_addresses(text.data))
		pt_tracer_want_symbols(tracer);
	return pt_tracing_add_format(tracer->reader.tracing, system, text.data, text.size, NULL,
				     err);
}

/* Marks, stacks and the function tracers have formats, but are not events that one enables. */
static int add_ftrace_formats(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	PT_AUTO_ARENA struct pt_arena arena = { 0 };
	PT_AUTO_DIRECTORY struct pt_directory directory = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/events/ftrace", tracer->buffers.items[0].instance.path);
	PT_TRY(pt_directory_read(path, &arena, &directory, err));
	pt_vec_for_each (name, &directory.names)
		if (strcmp(*name, "enable") != 0 && strcmp(*name, "filter") != 0)
			PT_TRY(pt_tracer_add_format(tracer, "ftrace", *name, err));
	return 0;
}

int pt_tracer_read_headers(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	static const char *const files[] = { [PT_TEXT_HEADER_PAGE] = "events/header_page",
					     [PT_TEXT_HEADER_EVENT] = "events/header_event" };
	struct pmutrace_reader *reader = &tracer->reader;
	PT_AUTO_TEXT struct pt_text text = { 0 };
	unsigned int long_size;

	PT_TRY(pt_tracing_new(PT_HOST_BIG_ENDIAN, sizeof(long), getpagesize(), &reader->tracing,
			      err));
	reader->tracing->load = load;
	reader->tracing->source = tracer;
	for (size_t i = 0; i < PT_COUNT(files); i++) {
		PT_TRY(pt_instance_read(&tracer->buffers.items[0].instance, files[i], &text, err));
		PT_TRY(pt_tracing_set_text(reader->tracing, i, text.data, text.size, err));
	}
	PT_TRY(pt_tracing_kernel_long(reader->tracing, &long_size, err));
	tracer->layout = (struct pt_page_layout){ getpagesize(), long_size, PT_HOST_BIG_ENDIAN };
	return add_ftrace_formats(tracer, err);
}
