/* SPDX-License-Identifier: MIT */
/* Bringing JSON sources into the compiled form. */
#pragma once

#include <pmutrace/catalog.h>

#include "base/arena.h"
#include "base/vec.h"
#include "catalog/image.h"
#include "catalog/json.h"

/* Set the first three members, and zero the rest. */
struct pt_builder {
	const struct pmutrace_context *ctx;
	const char *cpuid; /* only this CPU's tables are read; NULL means all */
	struct pmutrace_job *job;
	struct pmutrace_catalog_summary summary;
	struct pt_text contents;
	struct pt_text directory;
	/* The table that is being gathered. Its strings may be NULL, which is stored as empty. */
	PT_VEC(struct pt_catalog_event) events;
	PT_VEC(struct pt_catalog_metric) metrics;
	struct pt_arena arena;
	bool no_memory; /* checked when the table is written */
};

void pt_builder_free(struct pt_builder *builder);
#define PT_AUTO_BUILDER PT_CLEANUP(pt_builder_free)

/* A copy that lasts until the table is written, without trailing white space. NULL for NULL. */
char *pt_builder_keep(struct pt_builder *builder, const char *text);
PT_PRINTF(2, 3) const char *pt_builder_format(struct pt_builder *builder, const char *fmt, ...);
/* Record why an event cannot be used. The first reason is kept. */
#define pt_builder_fault(builder, event, code, ...)                               \
	do {                                                                      \
		if (!(event)->error) {                                            \
			(event)->error = pt_builder_format(builder, __VA_ARGS__); \
			(event)->error_code = (code);                             \
		}                                                                 \
	} while (0)

/* Write what was gathered as a table. */
int pt_builder_table(struct pt_builder *builder, uint32_t *offset, struct pmutrace_error **err);
/* An empty key matches any CPU. A table of 0 is none. */
void pt_builder_row(struct pt_builder *builder, enum pt_image_row kind, const char *key,
		    const char *name, uint32_t table);
int pt_builder_finish(struct pt_builder *builder, struct pt_text *blocks,
		      struct pmutrace_error **err);

/* What the entries of a vendor's file have in common. */
struct pt_vendor_file {
	const char *name; /* within its source */
	const char *core_pmu; /* for entries with no Unit; may be NULL */
	/* The entries that ArchStdEvent can name. */
	const struct pt_json_entry *standard;
	size_t standard_count;
};

/* Gather the entries of a file of the kernel's tree or of perfmon. */
void pt_builder_vendor_list(struct pt_builder *builder, const struct pt_json_list *list,
			    const struct pt_vendor_file *file);
/* The fields that every dialect shares. NULL if memory ran out. */
struct pt_catalog_event *pt_builder_event(struct pt_builder *builder,
					  const struct pt_json_entry *entry, const char *name,
					  const char *file);
struct pt_catalog_metric *pt_builder_metric(struct pt_builder *builder,
					    const struct pt_json_entry *entry, const char *file);
void pt_builder_nameless(struct pt_builder *builder, const char *file, size_t index);

bool pt_is_perf_list(const struct pt_json_list *list);
void pt_builder_perf_list(struct pt_builder *builder, const struct pt_json_list *list,
			  const char *file);

/* Add a whole source, and give its PMUTRACE_CATALOG_* kind. The text is altered. */
int pt_builder_add_json(struct pt_builder *builder, const char *name, struct pt_text *text,
			uint32_t *kind, struct pmutrace_error **err);
int pt_builder_add_tree(struct pt_builder *builder, const char *path, uint32_t *kind,
			struct pmutrace_error **err);
