// SPDX-License-Identifier: MIT
/* Samples and their stacks. Each event has a sequence, which interns a stack before its first use.
 */
#include "base/ascii.h"
#include "export/perfetto/perfetto.h"

// clang-format off
enum { SEQUENCE_CLEARED = 1, SEQUENCE_NEEDS_STATE = 2 };
enum { DEFAULTS_SAMPLE = 12, SAMPLE_DEFAULTS_TIMEBASE = 1 };
enum { TIMEBASE_PERIOD = 1, TIMEBASE_FREQUENCY = 2, TIMEBASE_NAME = 10 };
enum { SAMPLE_CPU = 1, SAMPLE_PID, SAMPLE_TID, SAMPLE_STACK, SAMPLE_MODE, SAMPLE_TOTAL };
enum { MODE_KERNEL = 1, MODE_USER };
enum { INTERNED_NAME = 5, INTERNED_FRAME, INTERNED_STACK, INTERNED_BUILD_ID = 16, INTERNED_PATH,
       INTERNED_MAPPING = 19 };
/* Every interned thing has its id in field 1, and a string its bytes in field 2. */
enum { IID = 1, STRING_BYTES };
enum { MAPPING_BUILD_ID = 2, MAPPING_PATH = 7 };
enum { FRAME_NAME = 2, FRAME_MAPPING, FRAME_ADDRESS };
enum { STACK_FRAME = 2 };
// clang-format on

static bool is_new(struct pt_perfetto *out, struct pt_map *interned, uint32_t index)
{
	return pt_map_get(interned, index) == PT_NONE &&
	       pt_perfetto_got(out, pt_map_set(interned, index, 0));
}

static void put_string(struct pt_text *text, unsigned int table, uint64_t iid, const void *bytes,
		       size_t size)
{
	size_t entry = pt_proto_begin(text, table);

	pt_proto_number(text, IID, iid);
	pt_proto_bytes(text, STRING_BYTES, bytes, size);
	pt_proto_end(text, entry);
}

/* An iid is an index plus 1, since 0 is none, and a frame with no library still needs a mapping. */
static void intern_library(struct pt_perfetto *out, struct pt_perfetto_sequence *sequence,
			   uint32_t index)
{
	const struct pt_stack_library *library = pt_stacks_library_at(&out->stacks, index);
	const char *hex = pt_stacks_string_at(&out->stacks, library->build_id);
	const char *path = index ? pt_stacks_string_at(&out->stacks, library->path) : "[unknown]";
	uint64_t first_part = sequence->path_parts;
	uint8_t build_id[32];
	size_t size = 0;

	for (; size < sizeof(build_id) && hex[2 * size]; size++)
		build_id[size] = pt_hex_digit(hex[2 * size]) * 16 + pt_hex_digit(hex[2 * size + 1]);
	put_string(&out->text, INTERNED_BUILD_ID, index + 1, build_id, size);
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		put_string(&out->text, INTERNED_PATH, ++sequence->path_parts, path, length);
	}

	size_t mapping = pt_proto_begin(&out->text, INTERNED_MAPPING);

	pt_proto_number(&out->text, IID, index + 1);
	pt_proto_number(&out->text, MAPPING_BUILD_ID, index + 1);
	while (first_part < sequence->path_parts)
		pt_proto_number(&out->text, MAPPING_PATH, ++first_part);
	pt_proto_end(&out->text, mapping);
}

static void intern_frame(struct pt_perfetto *out, struct pt_perfetto_sequence *sequence,
			 uint32_t index)
{
	const struct pt_stack_frame *frame = pt_stacks_frame_at(&out->stacks, index);
	const struct pt_stack_function *function =
		pt_stacks_function_at(&out->stacks, frame->function);
	const char *name = pt_stacks_string_at(&out->stacks, function->name);

	if (is_new(out, &sequence->names, function->name))
		put_string(&out->text, INTERNED_NAME, function->name + 1, name, strlen(name));
	if (is_new(out, &sequence->libraries, function->library))
		intern_library(out, sequence, function->library);

	size_t entry = pt_proto_begin(&out->text, INTERNED_FRAME);

	pt_proto_number(&out->text, IID, index + 1);
	pt_proto_number(&out->text, FRAME_NAME, function->name + 1);
	pt_proto_number(&out->text, FRAME_MAPPING, function->library + 1);
	pt_proto_number(&out->text, FRAME_ADDRESS, frame->address);
	pt_proto_end(&out->text, entry);
}

static void intern_stack(struct pt_perfetto *out, struct pt_perfetto_sequence *sequence,
			 uint32_t stack)
{
	const struct pt_node *nodes = out->stacks.items;
	size_t interned = pt_proto_begin(&out->text, PT_PACKET_INTERNED);
	PT_AUTO_VEC(uint32_t) frames = { 0 };

	for (uint32_t at = stack; at; at = nodes[at].prefix) {
		pt_perfetto_got(out, pt_vec_push(&frames, nodes[at].frame));
		if (is_new(out, &sequence->frames, nodes[at].frame))
			intern_frame(out, sequence, nodes[at].frame);
	}

	size_t entry = pt_proto_begin(&out->text, INTERNED_STACK);

	pt_proto_number(&out->text, IID, stack);
	while (frames.count--)
		pt_proto_number(&out->text, STACK_FRAME, frames.items[frames.count] + 1);
	pt_proto_end(&out->text, entry);
	pt_proto_end(&out->text, interned);
}

static void begin_sequence(struct pt_perfetto *out, uint32_t id,
			   const struct pt_reader_event *event, uint64_t time)
{
	struct pt_text *text = &out->text;
	size_t packet = pt_packet_begin(out, id, time);

	pt_proto_number(text, PT_PACKET_FLAGS, SEQUENCE_CLEARED);

	size_t defaults = pt_proto_begin(text, PT_PACKET_DEFAULTS);
	size_t of_samples = pt_proto_begin(text, DEFAULTS_SAMPLE);
	size_t timebase = pt_proto_begin(text, SAMPLE_DEFAULTS_TIMEBASE);

	pt_proto_number(text, event && event->attr.freq ? TIMEBASE_FREQUENCY : TIMEBASE_PERIOD,
			event ? event->attr.sample_period : 1);
	pt_proto_string(text, TIMEBASE_NAME, event ? event->name : "stacks");
	pt_proto_end(text, timebase);
	pt_proto_end(text, of_samples);
	pt_proto_end(text, defaults);
	pt_packet_end(out, packet);
}

/* The reader takes the weight of a sample from a total for each CPU. */
static uint64_t add_to_total(struct pt_perfetto *out, struct pt_perfetto_sequence *sequence,
			     uint32_t cpu, uint64_t period)
{
	uint32_t index = pt_map_get(&sequence->total_index, cpu);

	if (index == PT_NONE) {
		index = sequence->totals.count;
		if (!pt_perfetto_got(out, pt_vec_push(&sequence->totals, 0) &&
						  pt_map_set(&sequence->total_index, cpu, index)))
			return 0;
	}
	return sequence->totals.items[index] += period;
}

void pt_perfetto_sample(struct pt_perfetto *out, const struct pt_reader_event *event,
			const struct pmutrace_record *sample, uint32_t stack)
{
	uint32_t index = pt_map_get(&out->sequence_index, (uintptr_t)event);
	uint32_t cpu = PT_MAX(sample->cpu, 0);
	struct pt_text *text = &out->text;

	if (index == PT_NONE) {
		index = out->sequences.count;
		if (!pt_perfetto_got(
			    out, pt_vec_add(&out->sequences) &&
					 pt_map_set(&out->sequence_index, (uintptr_t)event, index)))
			return;
		begin_sequence(out, PT_PLAIN_SEQUENCE + 1 + index, event, sample->time);
	}

	struct pt_perfetto_sequence *sequence = &out->sequences.items[index];
	size_t packet = pt_packet_begin(out, PT_PLAIN_SEQUENCE + 1 + index, sample->time);

	pt_proto_number(text, PT_PACKET_FLAGS, SEQUENCE_NEEDS_STATE);
	if (stack && is_new(out, &sequence->stacks, stack))
		intern_stack(out, sequence, stack);

	size_t message = pt_proto_begin(text, PT_PACKET_SAMPLE);

	pt_proto_number(text, SAMPLE_CPU, cpu);
	pt_proto_number(text, SAMPLE_PID, PT_MAX(sample->pid, 0));
	pt_proto_number(text, SAMPLE_TID, PT_MAX(sample->tid, 0));
	if (stack)
		pt_proto_number(text, SAMPLE_STACK, stack);
	pt_proto_number(text, SAMPLE_MODE,
			sample->flags & PMUTRACE_RECORD_KERNEL ? MODE_KERNEL : MODE_USER);
	pt_proto_number(text, SAMPLE_TOTAL, add_to_total(out, sequence, cpu, sample->period));
	pt_proto_end(text, message);
	pt_packet_end(out, packet);
}

void pt_perfetto_samples_free(struct pt_perfetto *out)
{
	pt_vec_for_each (sequence, &out->sequences) {
		pt_map_free(&sequence->stacks);
		pt_map_free(&sequence->frames);
		pt_map_free(&sequence->names);
		pt_map_free(&sequence->libraries);
		pt_map_free(&sequence->total_index);
		pt_vec_free(&sequence->totals);
	}
	pt_vec_free(&out->sequences);
	pt_map_free(&out->sequence_index);
}
