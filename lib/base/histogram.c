// SPDX-License-Identifier: MIT
#include "base/histogram.h"

#include <string.h>

#define PER_OCTAVE (1U << PT_HISTOGRAM_BITS)

static uint32_t shift_of(uint32_t bucket)
{
	return bucket < PER_OCTAVE ? 0 : bucket / PER_OCTAVE - 1;
}

uint64_t pt_histogram_low(uint32_t bucket)
{
	return (uint64_t)(bucket - shift_of(bucket) * PER_OCTAVE) << shift_of(bucket);
}

bool pt_histogram_grow(struct pt_histogram *histogram, uint32_t bucket)
{
	uint32_t first = bucket / PER_OCTAVE * PER_OCTAVE, end = first + PER_OCTAVE;

	if (histogram->buckets) {
		first = PT_MIN(first, histogram->first_bucket);
		end = PT_MAX(end, histogram->first_bucket + histogram->bucket_count);
	}

	uint64_t *buckets = malloc((end - first) * sizeof(*buckets));

	if (!buckets)
		return false;
	/* Unlike calloc(), this takes any page fault now, so that adding a value takes none. */
	explicit_bzero(buckets, (end - first) * sizeof(*buckets));
	if (histogram->buckets)
		memcpy(buckets + (histogram->first_bucket - first), histogram->buckets,
		       histogram->bucket_count * sizeof(*buckets));
	free(histogram->buckets);
	histogram->buckets = buckets;
	histogram->first_bucket = first;
	histogram->bucket_count = end - first;
	return true;
}

static bool make_room(struct pt_histogram *histogram, uint64_t value)
{
	return pt_histogram_has_room(histogram, value) ||
	       pt_histogram_grow(histogram, pt_histogram_bucket(value));
}

bool pt_histogram_reserve(struct pt_histogram *histogram, const struct pt_histogram *other)
{
	return !other->count ||
	       (make_room(histogram, other->least) && make_room(histogram, other->most));
}

void pt_histogram_merge(struct pt_histogram *histogram, const struct pt_histogram *other)
{
	if (!other->count)
		return;
	for (uint32_t i = pt_histogram_bucket(other->least); i <= pt_histogram_bucket(other->most);
	     i++)
		histogram->buckets[i - histogram->first_bucket] +=
			other->buckets[i - other->first_bucket];
	histogram->least = histogram->count ? PT_MIN(histogram->least, other->least) : other->least;
	histogram->most = PT_MAX(histogram->most, other->most);
	histogram->count += other->count;
	histogram->sum += other->sum;
}

void pt_histogram_clear(struct pt_histogram *histogram)
{
	if (histogram->buckets)
		memset(histogram->buckets, 0,
		       histogram->bucket_count * sizeof(*histogram->buckets));
	histogram->count = histogram->sum = histogram->least = histogram->most = 0;
}

uint64_t pt_histogram_percentile(const struct pt_histogram *histogram, unsigned int percent)
{
	uint64_t above = pt_mul_div(histogram->count, 100 - percent, 100), passed = 0;

	/* The highest value is known exactly. */
	if (!above)
		return histogram->most;
	for (uint32_t i = histogram->bucket_count; i--;) {
		passed += histogram->buckets[i];
		if (passed <= above)
			continue;

		uint32_t bucket = histogram->first_bucket + i;
		uint64_t middle = pt_histogram_low(bucket) + (1ULL << shift_of(bucket)) / 2;

		return PT_MIN(PT_MAX(middle, histogram->least), histogram->most);
	}
	return histogram->least;
}

void pt_histogram_free(struct pt_histogram *histogram)
{
	free(histogram->buckets);
	*histogram = (struct pt_histogram){ 0 };
}
