// SPDX-License-Identifier: MIT
#include "reader/events_columns.h"

#include "base/ascii.h"

#define KEY PMUTRACE_COLUMN_KEY

static const struct pmutrace_column common[PT_EVENT_FIELD] = {
	[PT_EVENT_TIME] = { "common_time_ns", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_TIMESTAMP,
			    "ns" },
	[PT_EVENT_BUFFER] = { "common_buffer", PMUTRACE_CELL_TEXT, KEY },
	[PT_EVENT_CPU] = { "common_cpu", PMUTRACE_CELL_INTEGER, KEY },
	[PT_EVENT_TID] = { "common_pid", PMUTRACE_CELL_INTEGER, KEY },
	[PT_EVENT_COMM] = { "common_comm", PMUTRACE_CELL_TEXT, KEY },
	[PT_EVENT_TGID] = { "common_tgid", PMUTRACE_CELL_INTEGER, KEY },
	[PT_EVENT_PERIOD] = { "common_period", PMUTRACE_CELL_INTEGER },
	[PT_EVENT_IP] = { "common_ip", PMUTRACE_CELL_UNSIGNED, PMUTRACE_COLUMN_ADDRESS },
	[PT_EVENT_CLOCK] = { "common_clock", PMUTRACE_CELL_TEXT, KEY },
	[PT_EVENT_TICKS] = { "common_ticks", PMUTRACE_CELL_INTEGER, PMUTRACE_COLUMN_TIMESTAMP },
};

static bool is_named(const struct pmutrace_source_event *event, const char *name)
{
	const char *bare = pt_event_bare_name(event);
	size_t system = strlen(event->system);

	return !pt_casecmp(name, event->name) || !pt_casecmp(name, bare) ||
	       (!pt_ncasecmp(name, event->system, system) && name[system] == ':' &&
		!pt_casecmp(name + system + 1, bare));
}

/* perf adds terms and modifiers to the name that it was given, as in "cycles:ppp". */
static bool has_stem(const struct pmutrace_source_event *event, const char *name)
{
	size_t length = strlen(name);

	return !*event->system && !pt_ncasecmp(event->name, name, length) &&
	       (event->name[length] == ':' || event->name[length] == '/');
}

static int match_events(const struct pt_event_list *list, const char *name,
			bool (*matches)(const struct pmutrace_source_event *, const char *),
			struct pt_map *events, const struct pmutrace_source_event **first,
			struct pmutrace_error **err)
{
	pt_vec_for_each (event, &list->all) {
		if (!matches(event, name))
			continue;
		if (!*first)
			*first = event;
		if (strcmp(event->name, (*first)->name) != 0 ||
		    strcmp(event->system, (*first)->system) != 0)
			return pt_fail(err, PMUTRACE_E_INVALID, "'%s' may be %s%s%s or %s%s%s",
				       name, (*first)->system, *(*first)->system ? ":" : "",
				       pt_event_bare_name(*first), event->system,
				       *event->system ? ":" : "", pt_event_bare_name(event));
		if (!pt_map_set(events, event->event, 0))
			return pt_no_memory(err);
	}
	return 0;
}

int pt_event_match_find(struct pmutrace_reader *reader, const char *name,
			struct pt_event_match *match, struct pmutrace_error **err)
{
	PT_AUTOFREE struct pt_event_list list = { 0 };
	const struct pmutrace_source_event *first = NULL;

	PT_TRY(pt_reader_list_events(reader, &list, err));
	PT_TRY(match_events(&list, name, is_named, &match->events, &first, err));
	if (!first)
		PT_TRY(match_events(&list, name, has_stem, &match->events, &first, err));
	return first ? pt_reader_format(reader, first->event, &match->format, err) : 0;
}

/* Only a field of 64 bits is unsigned, since engines refuse a negative difference of those. */
static struct pmutrace_column describe(const struct pmutrace_field_info *field)
{
	bool is_unsigned = field->element_size == 8 && !(field->flags & PMUTRACE_FIELD_SIGNED);
	struct pmutrace_column column = { field->name, PMUTRACE_CELL_TEXT };

	if (field->type == PMUTRACE_FIELD_INTEGER)
		column.type = is_unsigned ? PMUTRACE_CELL_UNSIGNED : PMUTRACE_CELL_INTEGER;
	else if (field->type == PMUTRACE_FIELD_ARRAY && field->element_size == 1)
		column.type = PMUTRACE_CELL_BYTES;
	else if (field->type == PMUTRACE_FIELD_ARRAY)
		column.type =
			is_unsigned ? PMUTRACE_CELL_UNSIGNED_LIST : PMUTRACE_CELL_INTEGER_LIST;
	/* A format does not say which fields are amounts, so text shows each as the kernel has it.
	 */
	column.flags = field->flags & PMUTRACE_FIELD_POINTER ? PMUTRACE_COLUMN_ADDRESS : KEY;
	return column;
}

const struct pt_field *pt_event_column_field(const struct pmutrace_column *column,
					     const struct pt_event_format *format)
{
	const struct pt_field *field = format ? pt_event_format_field(format, column->name) : NULL;
	uint32_t type = field ? describe(&field->info).type : PMUTRACE_CELL_NULL;

	/* A long is signed here if it has 32 bits, and not if it has 64. */
	if (type == PMUTRACE_CELL_INTEGER && column->type == PMUTRACE_CELL_UNSIGNED &&
	    !(field->info.flags & PMUTRACE_FIELD_SIGNED))
		return field;
	return type == column->type ? field : NULL;
}

/* A name that is there already is left at that. False if memory ran out. */
static bool add(struct pt_event_columns *columns, struct pmutrace_column column,
		enum pt_event_cell cell)
{
	pt_vec_for_each (known, &columns->all) {
		if (strcmp(known->name, column.name) != 0)
			continue;
		if (cell == PT_EVENT_FIELD && known->type == PMUTRACE_CELL_INTEGER &&
		    column.type == PMUTRACE_CELL_UNSIGNED)
			known->type = column.type;
		return true;
	}
	return pt_vec_push(&columns->all, column) && pt_vec_push(&columns->cells, cell);
}

static bool add_common(struct pt_event_columns *columns, enum pt_event_cell first,
		       enum pt_event_cell last)
{
	for (enum pt_event_cell cell = first; cell <= last; cell++)
		if (!add(columns, common[cell], cell))
			return false;
	return true;
}

static bool add_own_fields(struct pt_event_columns *columns, const struct pt_event_match *match)
{
	if (!match->format)
		return !match->events.count || add_common(columns, PT_EVENT_TGID, PT_EVENT_IP);
	for (size_t i = 0; i < match->format->field_count; i++) {
		const struct pmutrace_field_info *field = &match->format->fields[i].info;

		if (!(field->flags & PMUTRACE_FIELD_COMMON) &&
		    !add(columns, describe(field), PT_EVENT_FIELD))
			return false;
	}
	return true;
}

static int no_such_field(const struct pt_event_format *format, const char *name,
			 struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text names = { 0 };
	int rc = pt_fail(err, PMUTRACE_E_NOT_FOUND, "the event has no field '%s'", name);

	for (size_t i = 0; format && i < format->field_count; i++)
		pt_text_printf(&names, " %s", format->fields[i].info.name);
	if (names.data)
		pt_error_hint(err, "its fields are:%s", names.data);
	return rc;
}

static int add_named(struct pt_event_columns *columns, const struct pt_event_match *matches,
		     size_t count, const char *name, struct pmutrace_error **err)
{
	bool found = false;

	PT_REQUIRE(err, name);
	for (enum pt_event_cell cell = 0; cell < PT_EVENT_FIELD; cell++)
		if (!strcmp(name, common[cell].name))
			return add_common(columns, cell, cell) ? 0 : pt_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		const struct pt_field *field =
			matches[i].format ? pt_event_format_field(matches[i].format, name) : NULL;

		if (field && !add(columns, describe(&field->info), PT_EVENT_FIELD))
			return pt_no_memory(err);
		found |= field != NULL;
	}
	return found ? 0 : no_such_field(matches->format, name, err);
}

/* Times that cannot be compared, or that are not nanoseconds, must say so in their rows. */
static bool add_clocks(struct pt_event_columns *columns, struct pmutrace_reader *const *readers,
		       size_t count)
{
	bool differ = false, ticks = false;
	const char *clock = NULL;

	for (size_t i = 0; i < count; i++) {
		for (size_t n = 0; n < readers[i]->buffers.count; n++) {
			const struct pmutrace_source_buffer *buffer = &readers[i]->buffers.items[n];

			if (!pt_selects(&readers[i]->selection.buffers, n))
				continue;
			differ |= clock && strcmp(clock, buffer->clock) != 0;
			ticks |= !(buffer->flags & PMUTRACE_BUFFER_NANOSECONDS);
			clock = buffer->clock;
		}
	}
	return !(differ || ticks) ||
	       add_common(columns, PT_EVENT_CLOCK, ticks ? PT_EVENT_TICKS : PT_EVENT_CLOCK);
}

int pt_event_columns_plan(struct pt_event_columns *columns, struct pmutrace_reader *const *readers,
			  const struct pt_event_match *matches, size_t count,
			  const char *const *fields, size_t field_count,
			  struct pmutrace_error **err)
{
	if (!add_common(columns, PT_EVENT_TIME, PT_EVENT_COMM))
		return pt_no_memory(err);
	for (size_t i = 0; !fields && i < count; i++)
		if (!add_own_fields(columns, &matches[i]))
			return pt_no_memory(err);
	for (size_t i = 0; fields && i < field_count; i++)
		PT_TRY(add_named(columns, matches, count, fields[i], err));
	return add_clocks(columns, readers, count) ? 0 : pt_no_memory(err);
}

void pt_event_columns_free(struct pt_event_columns *columns)
{
	pt_vec_free(&columns->all);
	pt_vec_free(&columns->cells);
}
