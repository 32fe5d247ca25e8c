/* SPDX-License-Identifier: MIT */
/*
 * The compiled form of a catalog, which docs/catalogs.md lays out. Every source is brought into
 * this form, in memory if need be, so there is one way to look a name up.
 */
#pragma once

#include "base/text.h"
#include "catalog/catalog.h"

#define PT_IMAGE_MAGIC "PMUTRCAT"
#define PT_IMAGE_MAGIC_SIZE 8
#define PT_IMAGE_VERSION 2
#define PT_IMAGE_BLOCK 4096
#define PT_IMAGE_PAYLOAD (PT_IMAGE_BLOCK - 8) /* the rest is the checksum */
#define PT_IMAGE_MAX_SIZE ((size_t)1 << 30)
#define PT_IMAGE_MAX_SOURCES 256

enum pt_image_header {
	PT_IMAGE_AT_VERSION = 8,
	PT_IMAGE_AT_BLOCKS = 12,
	PT_IMAGE_AT_ID = 16,
	PT_IMAGE_AT_DIRECTORY = 24,
	PT_IMAGE_AT_DIRECTORY_SIZE = 28,
	PT_IMAGE_HEADER_SIZE = 32
};

enum pt_image_row {
	PT_IMAGE_ROW_SOURCE = 1, /* starts the rows of a source */
	PT_IMAGE_ROW_CPU = 2, /* the first of a source that matches is chosen */
	PT_IMAGE_ROW_SYSTEM = 3 /* each that matches is added */
};

enum pt_image_event_flag {
	PT_IMAGE_PER_PKG = 1 << 0,
	PT_IMAGE_DEPRECATED = 1 << 1,
	PT_IMAGE_CUT_TO_32_BITS = 1 << 2,
	PT_IMAGE_HAS_LATENCY = 1 << 3 /* since version 2: it follows the period */
};

/* The offsets of a record's strings in its struct, in the order in which they are stored. */
extern const uint8_t pt_image_event_strings[9];
extern const uint8_t pt_image_metric_strings[11];

static inline const char **pt_image_string(const void *record, size_t offset)
{
	return (const char **)((const char *)record + offset);
}

uint32_t pt_image_name_hash(const char *name);
/* Cut contents, which start with a header, into blocks; this fills in their count and the id. */
int pt_image_seal(struct pt_text *contents, struct pt_text *blocks, struct pmutrace_error **err);

/* An open catalog, with the tables of one CPU chosen. Its caller does the locking. */
struct pt_image;

/* What was chosen from one of the sources of the image. */
struct pt_image_choice {
	const char *table;
	const char *key;
};

/* Reads *fd, or if that is negative *bytes, and takes over whichever it reads. */
int pt_image_open(const char *name, int *fd, struct pt_text *bytes, const char *cpuid,
		  struct pt_image **out, struct pmutrace_error **err);
void pt_image_free(struct pt_image *image);

const char *pt_image_name(const struct pt_image *image);
size_t pt_image_choices(const struct pt_image *image, const struct pt_image_choice **choices);
/* The tables in use are numbered from 0, in order of precedence. */
size_t pt_image_table_count(const struct pt_image *image);

int pt_image_find(struct pt_image *image, size_t number, const char *name,
		  const struct pt_catalog_event **entries, size_t *count,
		  struct pmutrace_error **err);
/* The entries of each name in turn, then a count of 0. *position starts at 0. */
int pt_image_next(struct pt_image *image, size_t number, uint32_t *position,
		  const struct pt_catalog_event **entries, size_t *count,
		  struct pmutrace_error **err);
int pt_image_metrics(struct pt_image *image, size_t number,
		     const struct pt_catalog_metric **metrics, size_t *count,
		     struct pmutrace_error **err);
