// SPDX-License-Identifier: MIT
/*
 * Beginning and ending regions. A region's reading is the last thing in its begin and the first in
 * its end, so its own bookkeeping falls into the region around it. There the usual cost is taken
 * off as a constant; and bookkeeping that allocates, and so may fault or wait, is measured and
 * taken off.
 */
#include "base/clock.h"
#include "region/regions.h"

/* Regions that nest deeper are measured as part of the one at this depth. */
#define MOST_DEPTH 1024

static inline bool is_home(const struct pmutrace_strand *strand)
{
	return strand->pinned || !strand->counters || pt_this_thread() == strand->thread;
}

static inline int take_reading(struct pmutrace_strand *strand, struct pmutrace_error **err)
{
	if (strand->counters)
		return pmutrace_counters_read(strand->counters, strand->rows, sizeof(*strand->rows),
					      strand->regions->width, NULL, err);
	strand->rows->raw = pt_monotonic_ns();
	return 0;
}

/* Call it with -1 before work that is no part of the innermost open region, and with 1 after. */
static void set_aside(struct pmutrace_strand *strand, int sign)
{
	struct pt_region_frame *frame = pt_strand_frame(strand, strand->depth);

	if (!strand->depth)
		return;
	if (!is_home(strand) || take_reading(strand, NULL))
		frame->measured = false;
	for (size_t i = 0; i < strand->regions->width; i++)
		frame->laps[i].cost += sign * strand->rows[i].raw +
				       (sign > 0 ? strand->regions->columns[i].inner_cost : 0);
}

/* What a begin needs only the first time. Returns the node, or an error code. */
static PT_COLD int prepare(struct pmutrace_strand *strand, uint32_t node, const char *name,
			   struct pmutrace_error **err)
{
	if (!strand->counters)
		PT_TRY(pt_strand_open_counters(strand, err));
	set_aside(strand, -1);
	if (node == PT_NONE)
		node = pt_strand_add_node(strand, pt_strand_frame(strand, strand->depth)->node,
					  name);

	bool room = strand->depth + 1 < strand->frame_count || pt_strand_grow_frames(strand);

	set_aside(strand, 1);
	return node != PT_NONE && room ? (int)node : pt_no_memory(err);
}

static inline uint32_t find_node(const struct pmutrace_strand *strand, uint32_t parent,
				 const char *name)
{
	uint32_t last = strand->nodes.items[parent].last_child;

	if (pt_likely(last > PT_OVERFLOW_NODE && !strcmp(strand->nodes.items[last].name, name)))
		return last;
	return pt_strand_find_node(strand, parent, name);
}

static inline __attribute__((always_inline)) int begin(struct pmutrace_strand *strand,
						       const char *name,
						       struct pmutrace_error **err)
{
	const struct pmutrace_regions *regions = strand->regions;

	if (regions->marks)
		pmutrace_marks_begin(regions->marks, name);
	if (pt_unlikely(strand->unrecorded || strand->depth == MOST_DEPTH)) {
		strand->unrecorded++;
		return 0;
	}

	uint32_t parent = pt_strand_frame(strand, strand->depth)->node;
	uint32_t index = find_node(strand, parent, name);

	if (pt_unlikely(index == PT_NONE || strand->depth + 1 == strand->frame_count)) {
		int rc = prepare(strand, index, name, err);

		strand->unrecorded += rc < 0;
		PT_TRY(rc);
		index = rc;
	}

	struct pt_region_node *node = &strand->nodes.items[index];
	struct pt_region_frame *frame = pt_strand_frame(strand, ++strand->depth);
	bool due = !node->countdown;

	strand->nodes.items[parent].last_child = index;
	node->countdown = (due ? regions->every : node->countdown) - 1;
	frame->node = index;
	frame->measured = frame->guessed = false;
	for (size_t i = 0; i < regions->width; i++)
		frame->laps[i].cost = frame->laps[i].inside = 0;
	if (!due || !is_home(strand))
		return 0;
	PT_TRY(take_reading(strand, err));
	frame->measured = true;
	for (size_t i = 0; i < regions->width; i++) {
		frame->laps[i].raw = strand->rows[i].raw;
		frame->laps[i].enabled_ns = strand->rows[i].enabled_ns;
		frame->laps[i].running_ns = strand->rows[i].running_ns;
	}
	return 0;
}

/* Turn a lap's reading into the call's total, and its times into those that passed in the call. */
static inline void close_lap(struct pt_region_lap *lap, const struct pmutrace_count *now,
			     uint64_t inner_cost)
{
	uint64_t total = now->raw - PT_MIN(lap->raw, now->raw);

	lap->enabled_ns = now->enabled_ns - lap->enabled_ns;
	lap->running_ns = now->running_ns - lap->running_ns;
	if (pt_unlikely(lap->running_ns && lap->running_ns < lap->enabled_ns))
		total = pt_mul_div(total, lap->enabled_ns, lap->running_ns);
	lap->raw = total - PT_MIN(total, lap->cost + inner_cost);
}

/* An event that had no counter for all of a call says nothing about it. */
static inline bool has_total(const struct pt_region_frame *frame, size_t event)
{
	return frame->measured && (frame->laps[event].running_ns || !frame->laps[event].enabled_ns);
}

static PT_COLD bool grow_histogram(struct pmutrace_strand *strand, struct pt_histogram *histogram,
				   uint64_t value)
{
	set_aside(strand, -1);

	bool grown = pt_histogram_grow(histogram, pt_histogram_bucket(value));

	set_aside(strand, 1);
	return grown;
}

/* The frame is closed already. False if memory ran out, and the call then counts as not measured.
 */
static inline bool record(struct pmutrace_strand *strand, const struct pt_region_frame *frame,
			  struct pt_region_frame *outer)
{
	const struct pmutrace_regions *regions = strand->regions;
	struct pt_region_node *node = &strand->nodes.items[frame->node];
	/* Inside the overflow row, a region is part of a call that the row gets anyway. */
	bool own_call = outer->node != PT_OVERFLOW_NODE, stored = true;

	PT_LOCK(&strand->lock);

	node->entry->calls += own_call;
	for (size_t i = 0; i < regions->width; i++) {
		const struct pt_region_lap *lap = &frame->laps[i];
		struct pt_region_sum *sum = &node->entry->sums[i];
		bool known = own_call && has_total(frame, i);

		if (known && pt_unlikely(!pt_histogram_has_room(&sum->totals, lap->raw)) &&
		    !grow_histogram(strand, &sum->totals, lap->raw))
			known = stored = false;
		if (known) {
			pt_histogram_add(&sum->totals, lap->raw);
			sum->self += lap->raw - PT_MIN(lap->inside, lap->raw);
			sum->scaled |= frame->guessed || lap->running_ns < lap->enabled_ns;
			node->last_totals[i] = lap->raw;
		}
		outer->guessed |= own_call && !known;
		outer->laps[i].inside += own_call ? node->last_totals[i] : 0;
		outer->laps[i].cost +=
			lap->cost + (frame->measured ? regions->columns[i].outer_cost : 0);
	}
	return stored;
}

static inline __attribute__((always_inline)) int end(struct pmutrace_strand *strand,
						     struct pmutrace_error **err)
{
	if (pt_unlikely(!strand || !(strand->depth || strand->unrecorded)))
		return pt_fail(err, PMUTRACE_E_INVALID, "no region is open, so none can end");

	const struct pmutrace_regions *regions = strand->regions;
	int rc = 0;

	if (pt_unlikely(strand->unrecorded)) {
		strand->unrecorded--;
	} else {
		struct pt_region_frame *frame = pt_strand_frame(strand, strand->depth);

		frame->measured =
			frame->measured && is_home(strand) && !(rc = take_reading(strand, err));
		for (size_t i = 0; frame->measured && i < regions->width; i++)
			close_lap(&frame->laps[i], &strand->rows[i],
				  regions->columns[i].inner_cost);
		if (!record(strand, frame, pt_strand_frame(strand, --strand->depth)))
			rc = pt_no_memory(err);
	}
	if (regions->marks)
		pmutrace_marks_end(regions->marks);
	return rc;
}

static PT_COLD int adopt_thread(struct pmutrace_regions *regions, struct pmutrace_strand **strand,
				struct pmutrace_error **err)
{
	PT_TRY(pt_strand_new(regions, strand, err));
	(*strand)->pinned = true;
	if (!pthread_setspecific(regions->key, *strand))
		return 0;
	pt_strand_retire(*strand);
	return pt_no_memory(err);
}

PT_EXPORT int pmutrace_regions_begin(struct pmutrace_regions *regions, const char *name,
				     struct pmutrace_error **error)
{
	PT_REQUIRE(error, regions && name);

	struct pmutrace_strand *strand = pthread_getspecific(regions->key);

	if (pt_unlikely(!strand))
		PT_TRY(adopt_thread(regions, &strand, error));
	return begin(strand, name, error);
}

PT_EXPORT int pmutrace_regions_end(struct pmutrace_regions *regions, struct pmutrace_error **error)
{
	PT_REQUIRE(error, regions);
	return end(pthread_getspecific(regions->key), error);
}

PT_EXPORT int pmutrace_strand_begin(struct pmutrace_strand *strand, const char *name,
				    struct pmutrace_error **error)
{
	PT_REQUIRE(error, strand && name);
	return begin(strand, name, error);
}

PT_EXPORT int pmutrace_strand_end(struct pmutrace_strand *strand, struct pmutrace_error **error)
{
	PT_REQUIRE(error, strand);
	return end(strand, error);
}
