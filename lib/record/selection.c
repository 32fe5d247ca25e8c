// SPDX-License-Identifier: MIT
#include "base/ascii.h"
#include "base/sized.h"
#include "record/reader.h"

void pt_selection_free(struct pt_selection *selection)
{
	pt_map_free(&selection->cpus);
	pt_map_free(&selection->buffers);
	pt_map_free(&selection->events);
	*selection = (struct pt_selection){ 0 };
}

static bool copy_set(struct pt_map *to, const struct pt_map *from)
{
	for (size_t i = 0; i < from->capacity; i++)
		if (from->slots[i].used && !pt_map_set(to, from->slots[i].key, 0))
			return false;
	return true;
}

bool pt_selection_copy(struct pt_selection *to, const struct pt_selection *from)
{
	*to = (struct pt_selection){ .active = from->active,
				     .start = from->start,
				     .end = from->end };
	return copy_set(&to->cpus, &from->cpus) && copy_set(&to->buffers, &from->buffers) &&
	       copy_set(&to->events, &from->events);
}

static int select_buffer(struct pmutrace_reader *reader, const char *name, struct pt_map *set,
			 struct pmutrace_error **err)
{
	PT_REQUIRE(err, name);
	for (size_t i = 0; i < reader->buffers.count; i++)
		if (!strcmp(reader->buffers.items[i].name, name))
			return pt_map_set(set, i, 0) ? 0 : pt_no_memory(err);
	return pt_fail(err, PMUTRACE_E_NOT_FOUND, "the source has no buffer '%s'", name);
}

/* perf adds terms and modifiers to the name that it was given, as in "cycles:ppp". */
static int select_by_stem(const struct pt_event_list *list, const char *stem, struct pt_map *set,
			  struct pmutrace_error **err)
{
	size_t length = strlen(stem);
	bool matched = false;

	pt_vec_for_each (event, &list->all) {
		if (pt_ncasecmp(event->name, stem, length) ||
		    (event->name[length] != ':' && event->name[length] != '/'))
			continue;
		if (!pt_map_set(set, event->event, 0))
			return pt_no_memory(err);
		matched = true;
	}
	return matched ? 0 :
			 pt_fail(err, PMUTRACE_E_NOT_FOUND, "the source has no event '%s'", stem);
}

static int select_events(const struct pt_event_list *list, const char *pattern, struct pt_map *set,
			 struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text full = { 0 };
	bool matched = false;

	PT_REQUIRE(err, pattern);
	pt_vec_for_each (event, &list->all) {
		const char *bare = pt_event_bare_name(event);

		pt_text_clear(&full);
		pt_text_printf(&full, "%s:%s", event->system, bare);
		if (full.failed)
			return pt_no_memory(err);
		if (!pt_glob(pattern, bare, true) && !pt_glob(pattern, full.data, true) &&
		    !(*event->system && pt_glob(pattern, event->system, true)))
			continue;
		if (!pt_map_set(set, event->event, 0))
			return pt_no_memory(err);
		matched = true;
	}
	return matched ? 0 : select_by_stem(list, pattern, set, err);
}

/* A live source knows the CPU from the ring, and an ftrace source has no events in the list. */
static int check_cpus_are_known(const struct pmutrace_reader *reader, struct pmutrace_error **err)
{
	bool known = !reader->events.count || (reader->info.flags & PMUTRACE_SOURCE_LIVE);

	pt_vec_for_each (event, &reader->events)
		known |= !!(event->attr.sample_type & PERF_SAMPLE_CPU);
	if (known)
		return 0;

	int rc = pt_fail(err, PMUTRACE_E_INVALID, "the samples do not say which CPU they were on");

	pt_error_hint(err, "record with perf record --sample-cpu");
	return rc;
}

PT_EXPORT int pmutrace_reader_select(struct pmutrace_reader *reader,
				     const struct pmutrace_selection *selection,
				     struct pmutrace_error **error)
{
	PT_CLEANUP(pt_selection_free) struct pt_selection made = { .active = selection };
	PT_AUTOFREE struct pt_event_list list = { 0 };
	struct pmutrace_selection asked;

	PT_REQUIRE(error, reader);
	PT_TRY(pt_options(&asked, selection, 0, error));
	PT_REQUIRE(error, (asked.cpus || !asked.cpu_count) &&
				  (asked.buffers || !asked.buffer_count) &&
				  (asked.events || !asked.event_count));
	made.start = asked.start;
	made.end = asked.end;
	if (made.start > pt_selection_end(&made))
		return pt_fail(error, PMUTRACE_E_INVALID, "the selection ends before it starts");
	if (asked.cpu_count)
		PT_TRY(check_cpus_are_known(reader, error));
	for (size_t i = 0; i < asked.cpu_count; i++)
		if (!pt_map_set(&made.cpus, asked.cpus[i], 0))
			return pt_no_memory(error);
	for (size_t i = 0; i < asked.buffer_count; i++)
		PT_TRY(select_buffer(reader, asked.buffers[i], &made.buffers, error));
	if (asked.event_count)
		PT_TRY(pt_reader_list_events(reader, &list, error));
	for (size_t i = 0; i < asked.event_count; i++)
		PT_TRY(select_events(&list, asked.events[i], &made.events, error));
	pt_selection_free(&reader->selection);
	reader->selection = made;
	made = (struct pt_selection){ 0 };
	return reader->ops->seek ? pmutrace_reader_seek(reader, 0, error) : 0;
}

bool pt_selection_has(const struct pt_selection *selection, const struct pmutrace_record *record)
{
	bool event =
		record->type == PMUTRACE_RECORD_TRACE || record->type == PMUTRACE_RECORD_SAMPLE;
	/* A loss that names no CPU may have been on a selected one. */
	bool anywhere = record->type == PMUTRACE_RECORD_LOST && record->cpu < 0;

	if ((record->type >= PMUTRACE_RECORD_MAP && record->type <= PMUTRACE_RECORD_EXIT) ||
	    record->type == PMUTRACE_RECORD_LABEL)
		return true;
	/* After a cut, it would make the samples that were left out look like unsampled time. */
	if (record->type == PMUTRACE_RECORD_CPU_TIME && pt_selection_cuts(selection))
		return false;
	return record->time >= selection->start && record->time <= pt_selection_end(selection) &&
	       (pt_selects(&selection->cpus, record->cpu) || anywhere) &&
	       pt_selects(&selection->buffers, record->buffer) &&
	       (!event || pt_selects(&selection->events, record->event));
}
