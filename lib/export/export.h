/* SPDX-License-Identifier: MIT */
/* What the writers of the formats share. */
#pragma once

#include "codec/gzip.h"
#include "codec/json.h"
#include "profile/view.h"

/* A writer appends to the text and lets it drain. Failures stick, and are reported at the end. */
struct pt_export {
	const struct pmutrace_profile *profile;
	struct pt_view view; /* the samples to write */
	struct pt_view
		baseline; /* those to compare them with; its profile is NULL if there are none */
	uint32_t flags;
	const char *summary;
	const char *title;
	int64_t date_ns; /* of the origin, or 0 if unknown */

	struct pt_arena arena; /* for pt_export_format() */
	struct pt_text text;
	struct pt_json json; /* onto text */
	struct pt_output *output;
	struct pt_gzip *gzip;
	struct pmutrace_job *job;
	uint64_t bytes; /* written so far, before compression */
	uint64_t samples_done, samples_total;
	struct pmutrace_error *failure;
};

#define PT_EXPORT_CHUNK (64 * 1024)

/* Pass the text on to the output: stream.c. */
void pt_export_flush(struct pt_export *out, bool last);

static inline void pt_export_drain(struct pt_export *out)
{
	if (pt_unlikely(out->text.size >= PT_EXPORT_CHUNK))
		pt_export_flush(out, false);
}

/* Note whether one of the writer's allocations succeeded, and pass that on. */
static inline bool pt_export_got(struct pt_export *out, bool succeeded)
{
	if (pt_unlikely(!succeeded) && !out->failure)
		pt_no_memory(&out->failure);
	return succeeded;
}

/* A string that lasts as long as the export. */
PT_PRINTF(2, 3) const char *pt_export_format(struct pt_export *out, const char *fmt, ...);

static inline uint64_t pt_export_weight(const struct pt_export *out,
					const struct pt_profile_sample *sample)
{
	return out->flags & PMUTRACE_EXPORT_UNWEIGHTED ? 1 : sample->weight;
}

static inline uint32_t pt_export_unit(const struct pt_export *out, uint32_t event)
{
	return out->flags & PMUTRACE_EXPORT_UNWEIGHTED ? PMUTRACE_WEIGHT_COUNT :
							 out->view.events.items[event].unit;
}

/* Some of a table's rows, numbered again from 0 in order of use. */
struct pt_subset {
	uint32_t *number; /* by row: its number here plus 1, or 0 */
	uint32_t *rows;
	uint32_t count;
};

/* There is room for every row from the start, so adding cannot fail. */
bool pt_subset_init(struct pt_subset *subset, size_t table_size);
void pt_subset_clear(struct pt_subset *subset);
void pt_subset_free(struct pt_subset *subset);

static inline uint32_t pt_subset_add(struct pt_subset *subset, uint32_t row)
{
	if (!subset->number[row]) {
		subset->rows[subset->count] = row;
		subset->number[row] = ++subset->count;
	}
	return subset->number[row] - 1;
}

/* Add a stack that is not 0, after those of its prefixes that are new. */
uint32_t pt_subset_add_stack(struct pt_subset *subset, const struct pmutrace_profile *profile,
			     uint32_t stack);

/* Whether a marker's name or fields may hold a kernel pointer. No frame does. */
bool pt_markers_have_pointers(const struct pmutrace_profile *profile);

void pt_write_firefox(struct pt_export *out);
void pt_write_gecko(struct pt_export *out);
void pt_write_pprof(struct pt_export *out);
void pt_write_folded(struct pt_export *out);
void pt_write_svg(struct pt_export *out);
