/* SPDX-License-Identifier: MIT */
/* A small machine under ./sys, with a core PMU and two uncore boxes. */
#pragma once

#include <linux/perf_event.h>
#include <pmutrace/catalog.h>
#include <pmutrace/context.h>
#include <pmutrace/events.h>

#include "test.h"

#define NEWLAKE "AcmeCorp-6-F0-4"
#define TREE test_source("tests/abi/fixtures/catalog-source")
#define COMPILED test_source("tests/abi/fixtures/catalog-1.0.bin")
#define NO_DEFAULT PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG

/* The context that the functions below use. Each new one frees the last. */
extern struct pmutrace_context *context;
void new_context(const char *cpuid, uint32_t flags);
void write_pmu_file(const char *pmu, const char *file, const char *text);

#define add_path(path) pmutrace_context_add_catalog(context, path, &test_error)
int add_text(const char *json);

/* The first attr of what was last resolved. */
extern struct perf_event_attr attr;
extern struct pmutrace_attr_info info;
extern size_t attr_count;
int resolve(const char *name);
uint64_t config_of(const char *name);
