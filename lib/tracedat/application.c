// SPDX-License-Identifier: MIT
/* The public writer, for an application's own events. */
#include <inttypes.h>

#include "base/sized.h"
#include "record/reader.h"
#include "tracedat/schema.h"
#include "tracedat/writer.h"

/* Viewers give the lowest numbers to ftrace's own events. */
#define FIRST_ID 100
#define MAX_NAME 255

struct task {
	int32_t tid;
	uint32_t name;
};

struct pmutrace_writer {
	struct pt_tracing *tracing;
	struct pt_trace_writer *file;
	struct pt_intern event_names;
	struct pt_map declared; /* 1 for each of those names that has a format */
	struct pt_intern task_names;
	PT_VEC(struct task) tasks;
	struct pt_map task_index;
};

static const char header_page[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
				  "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
				  "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
				  "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n";
static const char header_event[] = "# compressed entry header\n"
				   "\ttype_len    :    5 bits\n"
				   "\ttime_delta  :   27 bits\n"
				   "\tarray       :   32 bits\n\n"
				   "\tpadding     : type == 29\n"
				   "\ttime_extend : type == 30\n"
				   "\ttime_stamp : type == 31\n"
				   "\tdata max type_len  == 28\n";

PT_EXPORT void pmutrace_writer_free(struct pmutrace_writer *writer)
{
	if (!writer)
		return;
	pt_trace_writer_free(writer->file);
	pt_tracing_free(writer->tracing);
	pt_intern_free(&writer->event_names);
	pt_map_free(&writer->declared);
	pt_intern_free(&writer->task_names);
	pt_vec_free(&writer->tasks);
	pt_map_free(&writer->task_index);
	free(writer);
}

static void free_at(struct pmutrace_writer **writer)
{
	pmutrace_writer_free(*writer);
}

PT_EXPORT int pmutrace_writer_open(struct pmutrace_context *context, const char *path,
				   const struct pmutrace_writer_options *options,
				   struct pmutrace_writer **writer, struct pmutrace_error **error)
{
	PT_REQUIRE(error, writer);

	PT_CLEANUP(free_at) struct pmutrace_writer *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(error);
	PT_TRY(pt_tracing_new(PT_HOST_BIG_ENDIAN, 8, PT_APP_PAGE, &made->tracing, error));
	PT_TRY(pt_tracing_set_text(made->tracing, PT_TEXT_HEADER_PAGE, header_page,
				   sizeof(header_page) - 1, error));
	PT_TRY(pt_tracing_set_text(made->tracing, PT_TEXT_HEADER_EVENT, header_event,
				   sizeof(header_event) - 1, error));
	PT_TRY(pt_trace_writer_open(path, options, NULL, made->tracing, &made->file, error));
	*writer = pt_take(made);
	return 0;
}

PT_EXPORT int pmutrace_writer_add_buffer(struct pmutrace_writer *writer, const char *name,
					 const char *clock, uint32_t *buffer,
					 struct pmutrace_error **error)
{
	PT_REQUIRE(error, writer && name && buffer);
	if (clock && (!*clock || strpbrk(clock, "[] \t\r\n")))
		return pt_fail(error, PMUTRACE_E_INVALID,
			       "a clock's name is one word with no brackets, unlike '%s'", clock);
	return pt_trace_writer_buffer(writer->file, name, clock, PT_APP_PAGE, buffer, error);
}

PT_EXPORT int pmutrace_writer_add_event(struct pmutrace_writer *writer, const char *name,
					const char *fields, uint32_t *event,
					struct pmutrace_error **error)
{
	PT_AUTO_TEXT struct pt_text format = { 0 };
	char system[MAX_NAME + 1] = "";

	PT_REQUIRE(error, writer && name && fields && event);
	PT_TRY(pt_trace_writer_usable(writer->file, error));

	size_t size = strlen(name), colon = pt_identifier(name);
	uint32_t id = FIRST_ID + writer->tracing->formats.count;

	if (size > MAX_NAME || !colon || name[colon] != ':' || colon + 1 == size ||
	    colon + 1 + pt_identifier(name + colon + 1) != size)
		return pt_fail(error, PMUTRACE_E_INVALID,
			       "an event is SYSTEM:NAME, in at most %u letters, digits and "
			       "underscores, unlike '%.300s'",
			       MAX_NAME, name);
	memcpy(system, name, colon);
	if (!strcmp(system, "ftrace"))
		return pt_fail(error, PMUTRACE_E_INVALID,
			       "the system 'ftrace' is the kernel's own");
	if (id > UINT16_MAX)
		return pt_fail(error, PMUTRACE_E_LIMIT, "a file has at most %u events",
			       UINT16_MAX + 1 - FIRST_ID);
	PT_TRY(pt_schema_format(name + colon + 1, id, fields, &format, error));

	/* A name stays in the set if adding its format then fails, so the set alone cannot tell. */
	uint32_t index = pt_intern_add(&writer->event_names, name, size);

	if (index != PT_NONE && pt_map_get(&writer->declared, index) == 1)
		return pt_fail(error, PMUTRACE_E_INVALID, "there is already an event %s", name);
	if (index == PT_NONE || !pt_map_set(&writer->declared, index, 0))
		return pt_no_memory(error);
	PT_TRY(pt_tracing_add_format(writer->tracing, system, format.data, format.size, event,
				     error));
	pt_map_probe(&writer->declared, index)->value = 1;
	return 0;
}

PT_EXPORT int pmutrace_writer_name_task(struct pmutrace_writer *writer, int32_t tid,
					const char *name, struct pmutrace_error **error)
{
	PT_REQUIRE(error, writer && tid >= 0 && name);
	PT_TRY(pt_trace_writer_usable(writer->file, error));
	if (!*name || strlen(name) > MAX_NAME || strpbrk(name, "\r\n"))
		return pt_fail(error, PMUTRACE_E_INVALID,
			       "a task's name is one line of 1 to %u bytes", MAX_NAME);

	uint32_t index = pt_map_get(&writer->task_index, tid);
	struct task task = { tid, pt_intern_add(&writer->task_names, name, strlen(name)) };

	if (task.name == PT_NONE)
		return pt_no_memory(error);
	if (index == PT_NONE) {
		if (!pt_vec_reserve(&writer->tasks, 1) ||
		    !pt_map_set(&writer->task_index, tid, writer->tasks.count))
			return pt_no_memory(error);
		index = writer->tasks.count++;
	}
	writer->tasks.items[index] = task;
	return 0;
}

PT_EXPORT int pmutrace_writer_append(struct pmutrace_writer *writer,
				     const struct pmutrace_record *record, size_t record_size,
				     const struct pmutrace_writer_value *values, size_t value_size,
				     size_t value_count, struct pmutrace_error **error)
{
	const struct pt_event_format *format;
	uint8_t data[PT_APP_RECORD_MAX];
	struct pmutrace_record ours;

	PT_REQUIRE(error, writer && record);
	PT_REQUIRE(error, !value_count || values);
	if (value_count)
		PT_TRY(pt_row_check(value_size, error));
	PT_TRY(pt_record_size_check(record_size, error));
	pt_row_copy(&ours, sizeof(ours), 0, record, record_size);

	uint64_t before = pt_trace_writer_time(writer->file, ours.buffer, ours.cpu);

	if (ours.type == PMUTRACE_RECORD_LOST && !ours.time)
		ours.time = before;
	if (ours.time < before)
		return pt_fail(error, PMUTRACE_E_INVALID,
			       "time goes backwards on CPU %d, from %" PRIu64 " to %" PRIu64,
			       ours.cpu, before, ours.time);
	if (ours.type == PMUTRACE_RECORD_LOST)
		return pt_trace_writer_record(writer->file, &ours, error);
	if (ours.type && ours.type != PMUTRACE_RECORD_TRACE)
		return pt_fail(error, PMUTRACE_E_INVALID, "trace.dat has no records of type %u",
			       ours.type);
	PT_TRY(pt_tracing_format(writer->tracing, ours.event, &format, error));
	if (!format)
		return pt_fail(error, PMUTRACE_E_NOT_FOUND, "event %u was not declared",
			       ours.event);
	PT_TRY(pt_schema_encode(format, ours.tid, values, value_size, value_count, data,
				&ours.data_size, error));
	ours.data = data;
	return pt_trace_writer_record(writer->file, &ours, error);
}

PT_EXPORT int pmutrace_writer_finish(struct pmutrace_writer *writer, struct pmutrace_error **error)
{
	PT_AUTO_TEXT struct pt_text lines = { 0 };

	PT_REQUIRE(error, writer);
	pt_text_puts(&lines, "");
	pt_vec_for_each (task, &writer->tasks)
		pt_text_printf(&lines, "%d %s\n", task->tid,
			       writer->task_names.all.items[task->name].bytes);
	if (lines.failed)
		return pt_no_memory(error);
	PT_TRY(pt_tracing_set_text(writer->tracing, PT_TEXT_CMDLINES, lines.data, lines.size,
				   error));
	return pt_trace_writer_finish(writer->file, error);
}
