// SPDX-License-Identifier: MIT
/* pprof's profile.proto. Its fields may come in any order, so each table is written once known. */
#include <stdio.h>

#include "codec/protobuf.h"
#include "export/export.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum {
	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2
};
enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3
};
enum {
	LABEL_KEY = 1,
	LABEL_STRING = 2
};
enum {
	MAPPING_ID = 1,
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4
};

static const char *const unit_names[] = {
	[PMUTRACE_WEIGHT_COUNT] = "count",
	[PMUTRACE_WEIGHT_CPU_NS] = "nanoseconds",
	[PMUTRACE_WEIGHT_NS] = "nanoseconds",
	[PMUTRACE_WEIGHT_BYTES] = "bytes",
};

/* The samples of one track that have the same stack and the same labels. */
struct total {
	uint32_t stack;
	uint32_t labels; /* in label_sets */
	uint64_t samples, weight;
};

struct pprof {
	struct pt_export *out;
	const struct pmutrace_profile *profile;
	struct pt_text message, part, labels;
	struct pt_intern strings;
	/* A location is a frame together with those that it is inlined in. */
	struct pt_subset locations, functions, libraries;

	/* These are for the track that is being written. */
	PT_VEC(struct pt_label) current; /* the application's labels that hold now */
	struct pt_intern label_sets; /* each encoded as the members of a sample */
	PT_VEC(struct total) totals;
	struct pt_map total_index;
};

/* A field that is left out reads as 0. */
static void put_number(struct pt_text *text, unsigned int field, uint64_t value)
{
	if (value)
		pt_proto_number(text, field, value);
}

/* Move the finished message or packed array onto the text. */
static void put_part(struct pprof *pprof, struct pt_text *text, unsigned int field,
		     struct pt_text *part)
{
	pt_export_got(pprof->out, !part->failed);
	pt_proto_bytes(text, field, part->data, part->size);
	pt_text_clear(part);
}

static void end_message(struct pprof *pprof, unsigned int field)
{
	put_part(pprof, &pprof->out->text, field, &pprof->message);
	pt_export_drain(pprof->out);
}

static uint32_t bytes_index(struct pprof *pprof, const char *bytes, size_t size)
{
	uint32_t index = pt_intern_add(&pprof->strings, bytes, size);

	pt_export_got(pprof->out, index != PT_NONE);
	return index;
}

static uint32_t text_index(struct pprof *pprof, const char *text)
{
	return bytes_index(pprof, text, strlen(text));
}

static uint32_t string_index(struct pprof *pprof, uint32_t string)
{
	return text_index(pprof, pt_string_at(pprof->profile, string));
}

static void put_value_type(struct pprof *pprof, unsigned int field, const char *name, uint32_t unit)
{
	put_number(&pprof->message, VALUE_TYPE_TYPE, text_index(pprof, name));
	put_number(&pprof->message, VALUE_TYPE_UNIT, text_index(pprof, unit_names[unit]));
	end_message(pprof, field);
}

static bool counts_samples(const struct pprof *pprof)
{
	return !pprof->profile->heap_period || pprof->out->flags & PMUTRACE_EXPORT_UNWEIGHTED;
}

/*
 * Each event has two values: its samples and their weight. The first event's are the default.
 * A heap profile has only the weights.
 */
static void put_sample_types(struct pprof *pprof)
{
	struct pt_export *out = pprof->out;

	pt_vec_for_each (event, &out->view.events) {
		bool first = event == out->view.events.items;

		if (counts_samples(pprof))
			put_value_type(pprof, PROFILE_SAMPLE_TYPE,
				       first ? "samples" :
					       pt_export_format(out, "%s_samples", event->name),
				       PMUTRACE_WEIGHT_COUNT);
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, event->name, event->unit);
		if (!first)
			continue;
		put_value_type(pprof, PROFILE_PERIOD_TYPE, event->name, event->unit);
		put_number(&out->text, PROFILE_PERIOD,
			   event->sampled_weight / (event->samples ?: 1));
		put_number(&out->text, PROFILE_DEFAULT_SAMPLE_TYPE,
			   text_index(pprof, out->flags & PMUTRACE_EXPORT_UNWEIGHTED ?
						     "samples" :
						     event->name));
	}
	if (!out->view.events.count)
		put_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", PMUTRACE_WEIGHT_COUNT);
}

static void add_label(struct pprof *pprof, const char *key, const char *value)
{
	put_number(&pprof->part, LABEL_KEY, text_index(pprof, key));
	put_number(&pprof->part, LABEL_STRING, text_index(pprof, value));
	put_part(pprof, &pprof->labels, SAMPLE_LABEL, &pprof->part);
}

/* Ids are text, because pprof drops a numeric label of 0 and scales the others like sizes. */
static void add_id_label(struct pprof *pprof, const char *key, int32_t id)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", id);
	add_label(pprof, key, text);
}

/* The number in label_sets of the labels that the thread has now. */
static uint32_t make_labels(struct pprof *pprof, const struct pt_thread *thread)
{
	const struct pmutrace_profile *profile = pprof->profile;

	pt_text_clear(&pprof->labels);
	add_label(pprof, "process",
		  pt_string_at(profile, pt_thread_name(&profile->threads.items[thread->leader])));
	add_label(pprof, "thread", pt_string_at(profile, pt_thread_name(thread)));
	add_id_label(pprof, "pid", thread->pid);
	add_id_label(pprof, "tid", thread->tid);
	pt_vec_for_each (label, &pprof->current)
		add_label(pprof, pt_string_at(profile, label->key),
			  pt_string_at(profile, label->value));

	uint32_t set = pt_intern_add(&pprof->label_sets, pprof->labels.data, pprof->labels.size);

	pt_export_got(pprof->out, !pprof->labels.failed && set != PT_NONE);
	return set;
}

static void change_label(struct pprof *pprof, const struct pt_label *change)
{
	pt_vec_for_each (label, &pprof->current) {
		if (label->key != change->key)
			continue;
		*label = change->value ? *change : pprof->current.items[--pprof->current.count];
		return;
	}
	if (change->value)
		pt_export_got(pprof->out, pt_vec_push(&pprof->current, *change));
}

static void put_sample(struct pprof *pprof, uint32_t event, const struct total *total)
{
	const struct pt_interned *labels = &pprof->label_sets.all.items[total->labels];
	const struct pt_node *nodes = pprof->profile->stacks.items;

	for (uint32_t stack = total->stack; stack;) {
		uint32_t frame = nodes[stack].frame;

		pt_proto_varint(&pprof->part, pt_subset_add(&pprof->locations, frame) + 1);
		for (int up = pt_frame_at(pprof->profile, frame)->inline_depth; up >= 0; up--)
			stack = nodes[stack].prefix;
	}
	put_part(pprof, &pprof->message, SAMPLE_LOCATION, &pprof->part);
	for (uint32_t i = 0; i < pprof->out->view.events.count; i++) {
		if (counts_samples(pprof))
			pt_proto_varint(&pprof->part, i == event ? total->samples : 0);
		pt_proto_varint(&pprof->part, i == event ? PT_MIN(total->weight, INT64_MAX) : 0);
	}
	put_part(pprof, &pprof->message, SAMPLE_VALUE, &pprof->part);
	pt_text_add(&pprof->message, labels->bytes, labels->size);
	end_message(pprof, PROFILE_SAMPLE);
}

static void add_to_total(struct pprof *pprof, const struct pt_profile_sample *sample,
			 uint32_t labels)
{
	uint64_t key = (uint64_t)labels << 32 | sample->stack;
	uint32_t at = pt_map_get(&pprof->total_index, key);

	if (at == PT_NONE) {
		at = pprof->totals.count;
		if (!pt_export_got(pprof->out, pt_vec_push(&pprof->totals,
							   (struct total){ .stack = sample->stack,
									   .labels = labels }) &&
						       pt_map_set(&pprof->total_index, key, at)))
			return;
	}
	pprof->totals.items[at].samples += !sample->unsampled;
	pprof->totals.items[at].weight =
		pt_add_weights(pprof->totals.items[at].weight, sample->weight);
}

/* Samples and changes of labels are both in time order, so they are walked side by side. */
static void sum_track(struct pprof *pprof, const struct pt_view_track *track)
{
	const struct pmutrace_profile *profile = pprof->profile;
	const struct pt_thread *thread = &profile->threads.items[track->thread];
	const struct pt_label *changes = profile->labels.items;
	size_t next = pt_vec_after(&profile->labels, tid, (int64_t)thread->tid - 1);
	size_t end = pt_vec_after(&profile->labels, tid, thread->tid);
	uint32_t unlabelled = make_labels(pprof, thread), labels = unlabelled;

	/* Those from before its start were for another task with this tid. */
	while (next < end && changes[next].time < thread->start)
		next++;
	for (size_t i = 0; i < track->count && !pprof->out->failure; i++) {
		size_t first = next;

		for (; next < end && changes[next].time <= track->samples[i].time; next++)
			change_label(pprof, &changes[next]);
		if (next != first)
			labels = make_labels(pprof, thread);
		add_to_total(pprof, &track->samples[i],
			     track->samples[i].unsampled ? unlabelled : labels);
	}
}

static void put_samples(struct pprof *pprof)
{
	struct pt_export *out = pprof->out;

	pt_vec_for_each (track, &out->view.tracks) {
		sum_track(pprof, track);
		for (size_t i = 0; i < pprof->totals.count && !out->failure; i++)
			put_sample(pprof, track->event, &pprof->totals.items[i]);
		pprof->current.count = pprof->totals.count = 0;
		pt_intern_free(&pprof->label_sets);
		pt_map_free(&pprof->total_index);
		out->samples_done += track->count;
	}
}

static void put_location(struct pprof *pprof, uint32_t index)
{
	const struct pt_stack_frame *frame =
		pt_frame_at(pprof->profile, pprof->locations.rows[index]);
	uint32_t library = pt_function_at(pprof->profile, frame->function)->library;

	put_number(&pprof->message, LOCATION_ID, index + 1);
	put_number(&pprof->message, LOCATION_MAPPING,
		   pt_subset_add(&pprof->libraries, library) + 1);
	put_number(&pprof->message, LOCATION_ADDRESS, frame->address);
	for (;; frame = pt_frame_at(pprof->profile, frame->inlined_in)) {
		put_number(&pprof->part, LINE_FUNCTION,
			   pt_subset_add(&pprof->functions, frame->function) + 1);
		put_number(&pprof->part, LINE_NUMBER, frame->line);
		put_part(pprof, &pprof->message, LOCATION_LINE, &pprof->part);
		if (!frame->inline_depth)
			break;
	}
	end_message(pprof, PROFILE_LOCATION);
}

static void put_function(struct pprof *pprof, uint32_t index)
{
	const struct pt_stack_function *function =
		pt_function_at(pprof->profile, pprof->functions.rows[index]);

	/* With no system name pprof keeps the name as it is; otherwise it would merge overloads. */
	put_number(&pprof->message, FUNCTION_ID, index + 1);
	put_number(&pprof->message, FUNCTION_NAME, string_index(pprof, function->name));
	put_number(&pprof->message, FUNCTION_FILE, string_index(pprof, function->file));
	end_message(pprof, PROFILE_FUNCTION);
}

/* Addresses are offsets in their library, so each mapping starts at 0. */
static void put_mapping(struct pprof *pprof, uint32_t index)
{
	const struct pt_stack_library *library =
		pt_library_at(pprof->profile, pprof->libraries.rows[index]);

	put_number(&pprof->message, MAPPING_ID, index + 1);
	put_number(&pprof->message, MAPPING_LIMIT, UINT64_MAX);
	put_number(&pprof->message, MAPPING_FILE, string_index(pprof, library->path));
	put_number(&pprof->message, MAPPING_BUILD_ID, string_index(pprof, library->build_id));
	put_number(&pprof->message, MAPPING_HAS_FUNCTIONS, true);
	end_message(pprof, PROFILE_MAPPING);
}

static void put_facts(struct pprof *pprof)
{
	struct pt_export *out = pprof->out;

	put_number(&out->text, PROFILE_TIME_NANOS, out->date_ns);
	put_number(&out->text, PROFILE_DURATION_NANOS,
		   pprof->profile->last_time - pt_profile_origin(pprof->profile));
	for (const char *line = out->summary; *line; line = strchr(line, '\n') + 1)
		put_number(&out->text, PROFILE_COMMENT,
			   bytes_index(pprof, line, strcspn(line, "\n")));
}

/* pprof takes the first mapping for the program. */
static void put_program_first(struct pprof *pprof)
{
	const char *title = pprof->out->title;

	for (uint32_t i = 1; i < pprof->profile->stacks.libraries.all.count; i++) {
		uint32_t name = pt_library_at(pprof->profile, i)->name;

		if (!strncmp(pt_string_at(pprof->profile, name), title, strlen(title))) {
			pt_subset_add(&pprof->libraries, i);
			return;
		}
	}
}

static void release(struct pprof *pprof)
{
	pt_text_free(&pprof->message);
	pt_text_free(&pprof->part);
	pt_text_free(&pprof->labels);
	pt_intern_free(&pprof->strings);
	pt_subset_free(&pprof->locations);
	pt_subset_free(&pprof->functions);
	pt_subset_free(&pprof->libraries);
	pt_vec_free(&pprof->current);
	pt_vec_free(&pprof->totals);
}

void pt_write_pprof(struct pt_export *out)
{
	const struct pmutrace_profile *profile = out->profile;
	PT_CLEANUP(release) struct pprof pprof = { .out = out, .profile = profile };

	if (!pt_export_got(
		    out,

		    pt_subset_init(&pprof.locations, profile->stacks.frames.all.count) &&
			    pt_subset_init(&pprof.functions, profile->stacks.functions.all.count) &&
			    pt_subset_init(&pprof.libraries, profile->stacks.libraries.all.count)))
		return;
	text_index(&pprof, "");
	put_program_first(&pprof);
	put_sample_types(&pprof);
	put_facts(&pprof);
	put_samples(&pprof);
	for (uint32_t i = 0; i < pprof.locations.count; i++)
		put_location(&pprof, i);
	for (uint32_t i = 0; i < pprof.functions.count; i++)
		put_function(&pprof, i);
	for (uint32_t i = 0; i < pprof.libraries.count; i++)
		put_mapping(&pprof, i);
	pt_vec_for_each (string, &pprof.strings.all) {
		pt_utf8_add(&pprof.message, string->bytes, string->size);
		end_message(&pprof, PROFILE_STRING);
	}
}
