/* SPDX-License-Identifier: MIT */
/*
 * Percentiles of any number of values, in at most 15 KiB. Each power of two is divided into 32
 * buckets, so the middle of a bucket is within 1.6% of every value in it.
 */
#pragma once

#include "base/util.h"

#define PT_HISTOGRAM_BITS 5

/* Starts zeroed. */
struct pt_histogram {
	uint64_t count, sum;
	uint64_t least, most; /* exact; 0 while it is empty */
	/* Only the range of buckets that has been needed is allocated. */
	uint64_t *buckets;
	uint32_t first_bucket, bucket_count;
};

/* Values below 64 have a bucket each. */
static inline uint32_t pt_histogram_bucket(uint64_t value)
{
	uint32_t shift = 63 - PT_HISTOGRAM_BITS - __builtin_clzll(value | 1 << PT_HISTOGRAM_BITS);

	return (shift << PT_HISTOGRAM_BITS) + (uint32_t)(value >> shift);
}

/* The lowest value of a bucket. */
uint64_t pt_histogram_low(uint32_t bucket);
/* Allocate that bucket. False if memory ran out, here and below. */
bool pt_histogram_grow(struct pt_histogram *histogram, uint32_t bucket);

/* Whether the value can be added with no allocation. */
static inline bool pt_histogram_has_room(const struct pt_histogram *histogram, uint64_t value)
{
	return pt_histogram_bucket(value) - histogram->first_bucket < histogram->bucket_count;
}

static inline bool pt_histogram_add(struct pt_histogram *histogram, uint64_t value)
{
	uint32_t bucket = pt_histogram_bucket(value);

	if (pt_unlikely(!pt_histogram_has_room(histogram, value)) &&
	    !pt_histogram_grow(histogram, bucket))
		return false;
	histogram->buckets[bucket - histogram->first_bucket]++;
	histogram->least = histogram->count++ ? PT_MIN(histogram->least, value) : value;
	histogram->most = PT_MAX(histogram->most, value);
	histogram->sum += value;
	return true;
}

/* Make room for all of another's values, so that merging them cannot fail. */
bool pt_histogram_reserve(struct pt_histogram *histogram, const struct pt_histogram *other);
void pt_histogram_merge(struct pt_histogram *histogram, const struct pt_histogram *other);
/* Empty it, and keep its buckets. */
void pt_histogram_clear(struct pt_histogram *histogram);

/* The lowest value that so many percent of all are at or below. 0 if there are none. */
uint64_t pt_histogram_percentile(const struct pt_histogram *histogram, unsigned int percent);
void pt_histogram_free(struct pt_histogram *histogram);
