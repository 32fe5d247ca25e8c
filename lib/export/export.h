/* SPDX-License-Identifier: MIT */
/* What the writers of the formats share. */
#pragma once

#include "codec/gzip.h"
#include "codec/json.h"
#include "profile/profile.h"

/* A writer appends to the text and lets it drain. Failures stick, and are reported at the end. */
struct pt_export {
	struct pmutrace_profile *profile;
	uint32_t flags;
	uint32_t event; /* the one event to write, or PT_NONE for all */
	const char *summary;
	uint32_t title;
	int64_t date_ns; /* of the origin, or 0 if unknown */

	struct pt_text text;
	struct pt_json json; /* onto text */
	struct pt_output *output;
	struct pt_gzip *gzip;
	struct pmutrace_job *job;
	uint64_t samples_done, samples_total;
	struct pmutrace_error *failure;
};

#define PT_EXPORT_CHUNK (64 * 1024)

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

/* Whether the event has samples, and they are to be written. */
static inline bool pt_export_wants(const struct pt_export *out, uint32_t event)
{
	return out->profile->events.items[event].samples &&
	       (out->event == PT_NONE || out->event == event);
}

static inline uint64_t pt_export_weight(const struct pt_export *out,
					const struct pt_profile_sample *sample)
{
	return out->flags & PMUTRACE_EXPORT_UNWEIGHTED ? 1 : sample->weight;
}

static inline uint32_t pt_export_unit(const struct pt_export *out, uint32_t event)
{
	return out->flags & PMUTRACE_EXPORT_UNWEIGHTED ? PMUTRACE_WEIGHT_COUNT :
							 out->profile->events.items[event].unit;
}

static inline uint64_t pt_add_weights(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* The time from which the others count. */
uint64_t pt_export_origin(const struct pt_export *out);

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

void pt_write_firefox(struct pt_export *out);
void pt_write_gecko(struct pt_export *out);
void pt_write_pprof(struct pt_export *out);
void pt_write_folded(struct pt_export *out);
void pt_write_svg(struct pt_export *out);
