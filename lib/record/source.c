// SPDX-License-Identifier: MIT
/* What a reader knows about its source. */
#include <inttypes.h>

#include "base/ascii.h"
#include "base/sized.h"
#include "record/reader.h"

#define MAX_DAMAGE 1000

int pt_reader_add_event(struct pmutrace_reader *reader, const struct pt_reader_event *event,
			struct pmutrace_error **err)
{
	struct pt_reader_event kept = *event;

	kept.name = pt_arena_strdup(&reader->arena, event->name ? event->name : "");
	kept.unit = pt_arena_strdup(&reader->arena, event->unit ? event->unit : "");
	kept.scale = event->scale != 0 ? event->scale : 1;
	return kept.name && kept.unit && pt_vec_push(&reader->events, kept) ? 0 : pt_no_memory(err);
}

int pt_reader_add_buffer(struct pmutrace_reader *reader, const char *name, const char *clock,
			 struct pmutrace_error **err)
{
	static const char *const other_units[] = { "counter", "uptime", "x86-tsc", "ppc-tb" };
	struct pmutrace_source_buffer buffer = {
		.name = pt_arena_strdup(&reader->arena, name),
		.clock = pt_arena_strdup(&reader->arena, clock),
		.flags = PMUTRACE_BUFFER_NANOSECONDS,
	};

	for (size_t i = 0; i < PT_COUNT(other_units); i++)
		if (!strcmp(clock, other_units[i]))
			buffer.flags = 0;
	return buffer.name && buffer.clock && pt_vec_push(&reader->buffers, buffer) ?
		       0 :
		       pt_no_memory(err);
}

int pt_reader_name_task(struct pmutrace_reader *reader, int32_t tid, const char *name,
			struct pmutrace_error **err)
{
	uint32_t index = pt_intern_add(&reader->task_names, name, strlen(name));

	return index != PT_NONE && pt_map_set(&reader->task_index, (uint32_t)tid, index) ?
		       0 :
		       pt_no_memory(err);
}

int pt_reader_rename_task(struct pmutrace_reader *reader, int32_t tid, uint64_t time,
			  const char *name, struct pmutrace_error **err)
{
	uint32_t index = pt_map_get(&reader->task_index, (uint32_t)tid);

	if (index != PT_NONE &&
	    !pt_vec_push(&reader->former_names,
			 (struct pt_former_name){ time, reader->task_names.all.items[index].bytes,
						  tid }))
		return pt_no_memory(err);
	return pt_reader_name_task(reader, tid, name, err);
}

int pt_reader_announce_loss(struct pmutrace_reader *reader, struct pt_coming_loss loss,
			    struct pmutrace_error **err)
{
	return !reader->announces_gaps || pt_vec_push(&reader->coming_losses, loss) ?
		       0 :
		       pt_no_memory(err);
}

int pt_reader_damaged(struct pmutrace_reader *reader, struct pmutrace_error **fault,
		      struct pmutrace_error **err)
{
	if (!reader->salvage || pmutrace_error_code(*fault) != PMUTRACE_E_CORRUPT)
		return pt_error_move(err, fault);

	PT_AUTO_ERROR struct pmutrace_error *kept = pt_take(*fault);

	if (reader->damage.count > MAX_DAMAGE)
		return 0;
	/* Seeking back meets the same faults again. */
	pt_vec_for_each (known, &reader->damage)
		if (!strcmp(pmutrace_error_message(*known), pmutrace_error_message(kept)))
			return 0;
	if (reader->damage.count == MAX_DAMAGE)
		pt_error_prefix(&kept, "more faults follow that are not listed; the first");
	return pt_vec_push(&reader->damage, pt_take(kept)) ? 0 : pt_no_memory(err);
}

PT_EXPORT const struct pmutrace_error *pmutrace_reader_damage(const struct pmutrace_reader *reader,
							      size_t index)
{
	return reader && index < reader->damage.count ? reader->damage.items[index] : NULL;
}

PT_EXPORT int pmutrace_reader_info(struct pmutrace_reader *reader,
				   struct pmutrace_source_info *info, size_t info_size,
				   struct pmutrace_error **error)
{
	PT_REQUIRE(error, reader && info);
	PT_TRY(pt_row_check(info_size, error));

	struct pmutrace_source_info ours = reader->info;
	const char **strings[] = { &ours.format, &ours.arch, &ours.host, &ours.release,
				   &ours.command_line };

	for (size_t i = 0; i < PT_COUNT(strings); i++)
		if (!*strings[i])
			*strings[i] = "";
	if (!ours.compression)
		ours.compression = "none";
	ours.buffer_count = reader->buffers.count;
	ours.option_count = reader->options.count;
	ours.damage_count = reader->damage.count;
	pt_row_store(info, info_size, 0, &ours);
	return 0;
}

PT_EXPORT int pmutrace_reader_buffer(struct pmutrace_reader *reader, size_t index,
				     struct pmutrace_source_buffer *buffer, size_t buffer_size,
				     struct pmutrace_error **error)
{
	PT_REQUIRE(error, reader && buffer);
	PT_TRY(pt_row_check(buffer_size, error));
	if (index >= reader->buffers.count)
		return pt_fail(error, PMUTRACE_E_INVALID, "there is no buffer %zu", index);
	pt_row_store(buffer, buffer_size, 0, &reader->buffers.items[index]);
	return 0;
}

PT_EXPORT int pmutrace_reader_option(struct pmutrace_reader *reader, size_t index,
				     struct pmutrace_source_option *option, size_t option_size,
				     struct pmutrace_error **error)
{
	PT_REQUIRE(error, reader && option);
	PT_TRY(pt_row_check(option_size, error));
	if (index >= reader->options.count)
		return pt_fail(error, PMUTRACE_E_INVALID, "there is no option %zu", index);
	pt_row_store(option, option_size, 0, &reader->options.items[index]);
	return 0;
}

PT_EXPORT int pmutrace_reader_totals(struct pmutrace_reader *reader,
				     struct pmutrace_source_totals *totals, size_t totals_size,
				     struct pmutrace_error **error)
{
	PT_REQUIRE(error, reader && totals);
	PT_TRY(pt_row_check(totals_size, error));
	if (reader->ops->update_totals)
		PT_TRY(reader->ops->update_totals(reader, error));
	pt_row_store(totals, totals_size, 0, &reader->totals);
	return 0;
}

int pt_reader_task_name_at(struct pmutrace_reader *reader, uint32_t buffer, int32_t tid,
			   uint64_t time, const char **name, struct pmutrace_error **err)
{
	const struct pmutrace_source_buffer *buffers = reader->buffers.items;
	bool comparable = !buffer || (buffer < reader->buffers.count &&
				      !strcmp(buffers[buffer].clock, buffers[0].clock));
	const struct pt_naming *naming =
		pt_task_history_at(&reader->history, tid, comparable ? time : UINT64_MAX);

	if (naming) {
		*name = naming->name;
		return 0;
	}
	pt_vec_for_each (former, &reader->former_names) {
		if (former->tid == tid && time < former->until) {
			*name = former->name;
			return 0;
		}
	}

	uint32_t index = pt_map_get(&reader->task_index, (uint32_t)tid);

	if (index == PT_NONE && reader->tracing)
		return pt_tracing_task_name(reader->tracing, tid, name, err);
	*name = index == PT_NONE ? NULL : reader->task_names.all.items[index].bytes;
	return 0;
}

PT_EXPORT int pmutrace_reader_task_name(struct pmutrace_reader *reader, int32_t tid,
					const char **name, struct pmutrace_error **error)
{
	PT_REQUIRE(error, reader && name);
	return pt_reader_task_name_at(reader, 0, tid, UINT64_MAX, name, error);
}

PT_EXPORT int pmutrace_reader_record_task_name(struct pmutrace_reader *reader,
					       const struct pmutrace_record *record,
					       size_t record_size, const char **name,
					       struct pmutrace_error **error)
{
	PT_REQUIRE(error, reader && record && name);
	PT_TRY(pt_record_size_check(record_size, error));
	return pt_reader_task_name_at(reader, record->buffer, record->tid, record->time, name,
				      error);
}

PT_EXPORT int pmutrace_reader_symbol(struct pmutrace_reader *reader, uint64_t address,
				     struct pmutrace_source_symbol *symbol, size_t symbol_size,
				     struct pmutrace_error **error)
{
	const struct pmutrace_source_symbol *found = NULL;

	PT_REQUIRE(error, reader && symbol);
	PT_TRY(pt_row_check(symbol_size, error));
	if (reader->tracing)
		PT_TRY(pt_tracing_symbol(reader->tracing, address, &found, error));
	if (!found)
		return pt_fail(error, PMUTRACE_E_NOT_FOUND, "no recorded symbol covers 0x%" PRIx64,
			       address);
	pt_row_copy(symbol, symbol_size, 0, found, sizeof(*found));
	return 0;
}

int pt_reader_format(struct pmutrace_reader *reader, uint32_t event,
		     const struct pt_event_format **format, struct pmutrace_error **err)
{
	*format = NULL;
	if (reader->events.count) {
		const struct pt_attr *attr =
			event < reader->events.count ? &reader->events.items[event].attr : NULL;

		if (!attr || attr->type != PERF_TYPE_TRACEPOINT || attr->config >= PT_NONE)
			return 0;
		event = attr->config;
	}
	return reader->tracing ? pt_tracing_format(reader->tracing, event, format, err) : 0;
}

static struct pmutrace_source_event describe_format(const struct pt_event_format *format)
{
	return (struct pmutrace_source_event){
		.name = format ? format->name : "",
		.system = format ? format->system : "",
		.format = format ? format->text.data : "",
		.unit = "",
		.scale = 1,
		.event = format ? format->id : 0,
	};
}

PT_EXPORT int pmutrace_reader_event(struct pmutrace_reader *reader, uint32_t event,
				    struct pmutrace_source_event *info, size_t info_size,
				    struct pmutrace_error **error)
{
	const struct pt_event_format *format;

	PT_REQUIRE(error, reader && info);
	PT_TRY(pt_row_check(info_size, error));
	PT_TRY(pt_reader_format(reader, event, &format, error));

	struct pmutrace_source_event ours = describe_format(format);

	if (event < reader->events.count) {
		const struct pt_reader_event *sampled = &reader->events.items[event];

		ours.name = sampled->name;
		ours.unit = sampled->unit;
		ours.scale = sampled->scale;
		*(sampled->attr.freq ? &ours.frequency_hz : &ours.period) =
			sampled->attr.sample_period;
		ours.event = event;
	} else if (!format) {
		return pt_fail(error, PMUTRACE_E_NOT_FOUND, "the source does not describe event %u",
			       event);
	}
	pt_row_store(info, info_size, 0, &ours);
	return 0;
}

int pt_reader_list_events(struct pmutrace_reader *reader, struct pt_event_list *list,
			  struct pmutrace_error **err)
{
	struct pt_tracing *tracing = reader->tracing;

	if (!pt_vec_reserve(&list->all, reader->events.count))
		return pt_no_memory(err);
	for (uint32_t i = 0; i < reader->events.count; i++)
		PT_TRY(pmutrace_reader_event(reader, i, &list->all.items[list->all.count++],
					     sizeof(*list->all.items), err));
	if (reader->events.count || !tracing)
		return 0;
	PT_TRY(pt_tracing_load_formats(tracing, err));
	for (size_t i = 0; i < tracing->formats.count; i++) {
		const struct pt_event_format *format = tracing->formats.items[i];

		if (pt_map_get(&tracing->format_index, format->id) == i &&
		    !pt_vec_push(&list->all, describe_format(format)))
			return pt_no_memory(err);
	}
	return 0;
}

PT_EXPORT int pmutrace_reader_events(struct pmutrace_reader *reader,
				     struct pmutrace_source_event *events, size_t event_size,
				     size_t capacity, size_t *count, struct pmutrace_error **error)
{
	PT_AUTOFREE struct pt_event_list list = { 0 };

	PT_REQUIRE(error, reader && (events || !capacity) && count);
	PT_TRY(pt_row_check(event_size, error));
	PT_TRY(pt_reader_list_events(reader, &list, error));
	PT_TRY(pt_rows_fit(list.all.count, capacity, count, error));
	for (size_t i = 0; i < list.all.count; i++)
		pt_row_store(events, event_size, i, &list.all.items[i]);
	return 0;
}

const char *pt_event_bare_name(const struct pmutrace_source_event *event)
{
	const char *rest = pt_skip_prefix(event->name, event->system);

	return rest && *event->system && *rest == ':' ? rest + 1 : event->name;
}

PT_EXPORT int pmutrace_reader_find_event(struct pmutrace_reader *reader, const char *name,
					 uint32_t *event, struct pmutrace_error **error)
{
	PT_AUTOFREE struct pt_event_list list = { 0 };

	PT_REQUIRE(error, reader && name && event);
	PT_TRY(pt_reader_list_events(reader, &list, error));
	pt_vec_for_each (known, &list.all) {
		const char *bare = pt_event_bare_name(known);
		size_t system = strlen(known->system);

		if (!pt_casecmp(name, known->name) || !pt_casecmp(name, bare) ||
		    (!pt_ncasecmp(name, known->system, system) && name[system] == ':' &&
		     !pt_casecmp(name + system + 1, bare))) {
			*event = known->event;
			return 0;
		}
	}
	return pt_fail(error, PMUTRACE_E_NOT_FOUND, "the source has no event '%s'", name);
}
