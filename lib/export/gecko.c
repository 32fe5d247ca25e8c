// SPDX-License-Identifier: MIT
/* The Gecko profile format, version 31. */
#include "export/viewer.h"

static void begin_table(struct pt_viewer *viewer, const char *key, const char *schema)
{
	pt_viewer_open(viewer, key, '{');
	pt_json_key(viewer->json, "schema");
	pt_json_raw(viewer->json, schema);
}

/* A table whose row i holds the values that "write" gives. */
#define TABLE(viewer, key, schema, count, write)                       \
	do {                                                           \
		begin_table(viewer, key, schema);                      \
		PT_COLUMN(viewer, "data", count,                       \
			  (pt_json_open((viewer)->json, '['), (write), \
			   pt_json_close((viewer)->json, ']')));       \
		pt_json_close((viewer)->json, '}');                    \
	} while (0)

#define SAMPLE_COLUMNS "{\"stack\":0,\"time\":1,\"eventDelay\":2"

static void write_sample(struct pt_viewer *viewer, const struct pt_profile_sample *sample, bool cpu)
{
	pt_viewer_stack(viewer, sample->stack);
	pt_viewer_time(viewer, sample->time);
	pt_json_raw(viewer->json, "0");
	if (cpu)
		pt_json_u64(viewer->json, sample->weight);
}

static void write_ids(struct pt_viewer *viewer, const struct pt_lane *lane)
{
	pt_viewer_thread(viewer, lane);
	pt_json_key(viewer->json, "pid");
	pt_json_i64(viewer->json, lane->thread->pid);
}

/* A marker's stack is a thread with one sample. */
static void write_cause(struct pt_viewer *viewer, const struct pt_lane *lane,
			const struct pt_marker *marker)
{
	struct pt_profile_sample sample = { .time = marker->start, .stack = marker->stack };

	pt_viewer_open(viewer, "stack", '{');
	pt_json_raw(viewer->json, "\"name\":\"SyncProfile\"");
	write_ids(viewer, lane);
	TABLE(viewer, "samples", SAMPLE_COLUMNS "}", 1, write_sample(viewer, &sample, false));
	pt_json_close(viewer->json, '}');
}

/* The string table holds the text of each frame, and then the names of markers. */
static void write_marker(struct pt_viewer *viewer, const struct pt_lane *lane,
			 const struct pt_marker *marker)
{
	struct pt_json *json = viewer->json;

	pt_json_u64(json, viewer->frames.count + pt_subset_add(&viewer->strings, marker->name));
	pt_viewer_marker_time(viewer, marker, false);
	pt_viewer_marker_time(viewer, marker, true);
	pt_json_u64(json, marker->phase);
	pt_json_u64(json, marker->category);
	pt_json_open(json, '{');
	pt_viewer_marker_fields(viewer, marker);
	if (marker->stack)
		write_cause(viewer, lane, marker);
	pt_json_close(json, '}');
}

static void write_stack(struct pt_viewer *viewer, uint32_t stack)
{
	const struct pt_node *node = &viewer->profile->stacks.items[stack];

	pt_viewer_stack(viewer, node->prefix);
	pt_json_u64(viewer->json, viewer->frames.number[node->frame] - 1);
}

static void write_frame(struct pt_viewer *viewer, size_t index)
{
	const struct pt_stack_frame *frame =
		pt_frame_at(viewer->profile, viewer->frames.rows[index]);
	struct pt_json *json = viewer->json;

	pt_json_u64(json, index);
	pt_json_raw(json, "false,0,null");
	if (frame->line)
		pt_json_u64(json, frame->line);
	else
		pt_json_raw(json, "null");
	pt_json_raw(json, "null");
	pt_json_u64(json, frame->category);
	pt_json_raw(json, "0");
}

/*
 * The viewer parses this text. Only "function (in library)" keeps a name from being read as a
 * script's URL and line, and only if the name does not start as an address does.
 */
static void write_location(struct pt_viewer *viewer, struct pt_text *text, uint32_t index)
{
	const struct pmutrace_profile *profile = viewer->profile;
	const struct pt_stack_frame *frame = pt_frame_at(profile, index);
	const struct pt_stack_function *function = pt_function_at(profile, frame->function);
	const char *name = pt_string_at(profile, function->name);
	uint32_t library = pt_library_at(profile, function->library)->name;

	pt_text_clear(text);
	pt_text_puts(text, strncmp(name, "0x", 2) ? "" : " ");
	pt_text_puts(text, name);
	pt_text_puts(text, frame->inline_depth ? " [inlined] (in " : " (in ");

	size_t inside = text->size;

	pt_text_puts(text, library ? pt_string_at(profile, library) : "[unknown]");
	for (size_t at = 0; at < text->size; at++) {
		char *c = &text->data[at];

		if (*c == '\n' || *c == '\r')
			*c = ' ';
		else if (at >= inside && (*c == '(' || *c == ')'))
			*c = *c == '(' ? '[' : ']';
	}
	pt_text_putc(text, ')');
	pt_export_got(viewer->out, !text->failed);
	pt_json_bytes(viewer->json, text->data, text->size);
}

static void write_strings(struct pt_viewer *viewer)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	size_t frames = viewer->frames.count;

	PT_COLUMN(viewer, "stringTable", frames + viewer->strings.count,
		  i < frames ? write_location(viewer, &text, viewer->frames.rows[i]) :
			       pt_viewer_text(viewer, viewer->strings.rows[i - frames]));
}

static void write_samples(struct pt_viewer *viewer, const struct pt_lane *lane)
{
	bool cpu = pt_viewer_has_cpu(viewer, lane);

	TABLE(viewer, "samples", cpu ? SAMPLE_COLUMNS ",\"threadCPUDelta\":3}" : SAMPLE_COLUMNS "}",
	      lane->sample_count, write_sample(viewer, &lane->samples[i], cpu));
}

static void write_lane(struct pt_viewer *viewer, const struct pt_lane *lane)
{
	const char *label = lane->label;

	if (viewer->out->failure)
		return;
	pt_viewer_enter(viewer, lane);
	pt_json_open(viewer->json, '{');
	/* The viewer knows a main thread by this name, and shows that of the process instead. */
	if (!lane->main && !strcmp(label, "GeckoMain"))
		label = "GeckoMain ";
	pt_json_key(viewer->json, "name");
	pt_json_string(viewer->json, lane->main ? "GeckoMain" : label);
	write_ids(viewer, lane);
	write_samples(viewer, lane);
	TABLE(viewer, "markers",
	      "{\"name\":0,\"startTime\":1,\"endTime\":2,\"phase\":3,\"category\":4,\"data\":5}",
	      lane->marker_count, write_marker(viewer, lane, &lane->markers[i]));
	TABLE(viewer, "stackTable", "{\"prefix\":0,\"frame\":1}", viewer->stacks.count,
	      write_stack(viewer, viewer->stacks.rows[i]));
	TABLE(viewer, "frameTable",
	      "{\"location\":0,\"relevantForJS\":1,\"innerWindowID\":2,\"implementation\":3,"
	      "\"line\":4,\"column\":5,\"category\":6,\"subcategory\":7}",
	      viewer->frames.count, write_frame(viewer, i));
	write_strings(viewer);
	pt_json_close(viewer->json, '}');
}

/* This format cannot say that a track is a level, so each of its points is shown as it is. */
static void write_point(struct pt_viewer *viewer, const struct pt_counter_track *counter, size_t i)
{
	const struct pt_counter_point *points = counter->points.items;
	double before = counter->kind == PMUTRACE_TRACK_LEVEL ? 0 : points[i ? i - 1 : 0].value;

	pt_viewer_time(viewer, points[i].time);
	pt_json_double(viewer->json, points[i].value - before);
}

static bool counts_for(const struct pt_counter_track *counter, int32_t pid)
{
	return counter->points.count && counter->pid == pid;
}

static void write_counters(struct pt_viewer *viewer, int32_t pid)
{
	pt_viewer_open(viewer, "counters", '[');
	pt_vec_for_each (counter, &viewer->profile->counters) {
		if (!counts_for(counter, pid))
			continue;
		pt_json_open(viewer->json, '{');
		pt_viewer_counter(viewer, counter);
		TABLE(viewer, "samples", "{\"time\":0,\"count\":1}", counter->points.count,
		      write_point(viewer, counter, i));
		pt_json_close(viewer->json, '}');
	}
	pt_json_close(viewer->json, ']');
}

static bool has_counters(const struct pt_viewer *viewer, int32_t pid)
{
	pt_vec_for_each (counter, &viewer->profile->counters)
		if (counts_for(counter, pid))
			return true;
	return false;
}

/*
 * A profile's counters go to the process of its first main thread, so each further process that
 * has counters is a nested profile. All other threads stay in the outermost.
 */
static void begin_process(struct pt_viewer *viewer, int32_t pid, bool outermost)
{
	struct pt_json *json = viewer->json;

	pt_json_open(json, '{');
	pt_viewer_open(viewer, "meta", '{');
	pt_json_raw(json, "\"presymbolicated\":true,\"shutdownTime\":null");
	pt_viewer_meta(viewer);
	pt_viewer_marker_schema(viewer);
	pt_json_close(json, '}');
	pt_json_raw(json, "\"libs\":[],\"pausedRanges\":[]");
	pt_viewer_open(viewer, "threads", '[');
	pt_vec_for_each (lane, &viewer->lanes) {
		int32_t own = lane->thread->pid;

		if (own == pid || (outermost && !has_counters(viewer, own)))
			write_lane(viewer, lane);
	}
	pt_json_close(json, ']');
	write_counters(viewer, pid);
	pt_viewer_open(viewer, "processes", '[');
}

static void end_process(struct pt_viewer *viewer)
{
	pt_json_close(viewer->json, ']');
	pt_json_close(viewer->json, '}');
}

void pt_write_gecko(struct pt_export *out)
{
	PT_CLEANUP(pt_viewer_free) struct pt_viewer viewer;
	bool begun = false;

	if (!pt_viewer_init(&viewer, out, true))
		return;
	pt_vec_for_each (lane, &viewer.lanes) {
		if (!lane->main || (begun && !has_counters(&viewer, lane->thread->pid)))
			continue;
		begin_process(&viewer, lane->thread->pid, !begun);
		if (begun)
			end_process(&viewer);
		begun = true;
	}
	end_process(&viewer);
	pt_json_newline(&out->json);
}
