/* SPDX-License-Identifier: MIT */
#pragma once

#include <inttypes.h>

#include <pmutrace/field.h>
#include <pmutrace/job.h>
#include <pmutrace/reader.h>
#include <pmutrace/record.h>
#include <pmutrace/source.h>
#include <pmutrace/writer.h>

#include "test.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define NONE PMUTRACE_COMPRESSION_NONE
/* Whichever this build has, so that only the tests of one method need to skip. */
#define PACKED PMUTRACE_COMPRESSION_DEFAULT

bool slow(void);
void need_slow(void);
void need_both_methods(void);
/* A file of the reference data, unpacked into the current directory. */
const char *corpus(const char *name);
struct pmutrace_reader *open_trace(const char *path, uint32_t flags);
int try_copy(struct pmutrace_reader *reader, const char *to, uint32_t version, uint32_t method);
void copy(const char *from, const char *to, uint32_t version, uint32_t method);
struct pmutrace_source_info info_of(struct pmutrace_reader *reader);
struct pmutrace_source_buffer buffer_of(struct pmutrace_reader *reader, uint32_t index);
size_t read_some(struct pmutrace_reader *reader, struct pmutrace_record *records, size_t capacity);
/* Read to the end or to a failure, whose code is returned, counting the trace records. */
int drain(struct pmutrace_reader *reader, uint64_t *records);
uint64_t count_records(const char *path);
/* The digest of what trace-cmd prints for the file. */
const char *peer_report(const char *path);
uint64_t random_below(uint64_t *seed, uint64_t limit);

/* A record or a loss, as a file is meant to hold it. */
struct item {
	uint64_t time;
	uint32_t buffer, cpu;
	uint32_t size; /* 0 for a loss */
	uint64_t value; /* the seed of a record's bytes, or a loss's count */
};

struct option {
	uint16_t id;
	uint32_t size;
	const void *data;
};

/* A random trace, and a writer of it that shares no code with the library. */
struct model {
	uint64_t seed;
	uint32_t version;
	bool big_endian;
	uint32_t long_size, kernel_long;
	uint32_t cpu_count, buffer_count;
	uint32_t page_sizes[3];
	uint32_t most_pages; /* of one CPU */
	const struct option *options;
	size_t option_count;
	const char *btf; /* a section for version 7 */
	/* Set by write_model(): by buffer, by CPU, and then in time order. */
	struct item *items;
	size_t item_count;
};

extern const char *const buffer_names[3];
struct model random_model(uint64_t seed);
/* The items last until the next call. */
void write_model(struct model *model, const char *path);
/* 1 to 3, which the file names app:one, app:two and app:three, or 999 for one with no format. */
uint32_t event_of(const struct item *item);
void check_item(const struct model *model, const struct item *item,
		const struct pmutrace_record *record);
