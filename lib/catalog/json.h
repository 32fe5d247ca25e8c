/* SPDX-License-Identifier: MIT */
/* The JSON files of every dialect, as lists of entries with known fields. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define PT_CATALOG_MAX_JSON ((size_t)128 << 20)

/* clang-format off */
#define PT_KEYS(X) \
	X(AnyThread) X(ArchStdEvent) X(BriefDescription) X(Compat) X(ConfigCode) X(Counter) \
	X(CounterMask) X(CounterType) X(Deprecated) X(EdgeDetect) X(EnAllCores) X(EnAllSlices) \
	X(Encoding) X(Equal) X(EventAlias) X(EventCode) X(EventName) X(EventType) X(EventidCode) \
	X(ExtSel) X(FCMask) X(FILTER_VALUE) X(Filter) X(Invert) X(MSRIndex) X(MSRValue) \
	X(MetricConstraint) X(MetricExpr) X(MetricGroup) X(MetricName) X(MetricThreshold) \
	X(NodeType) X(PerPkg) X(PortMask) X(PublicDescription) X(RdWrMask) \
	X(RetirementLatencyMean) X(SampleAfterValue) X(ScaleUnit) X(SliceId) X(ThreadMask) \
	X(Topic) X(UMask) X(UMaskExt) X(Unit)
/* clang-format on */

enum pt_key {
#define PT_KEY_ENUM(name) PT_KEY_##name,
	PT_KEYS(PT_KEY_ENUM) PT_KEY_COUNT
};

const char *pt_key_name(enum pt_key key);

struct pt_json_entry {
	const char *values[PT_KEY_COUNT]; /* NULL if absent or empty; last as long as the list */
	const char *not_text; /* a key whose value is a list or an object, or holds a NUL */
};

struct pt_json_list {
	struct json_object *root;
	struct json_object *entries; /* NULL if the file is an object with no list of events */
	size_t count;
	bool has_header; /* the list was under "Events", as in Intel's perfmon */
};

/* Overwrites the flaws that perf is known to leave in its output. name is for messages. */
int pt_json_list_parse(struct pt_text *text, const char *name, struct pt_json_list *list,
		       struct pmutrace_error **err);
void pt_json_list_get(const struct pt_json_list *list, size_t index, struct pt_json_entry *entry);
void pt_json_list_free(struct pt_json_list *list);
#define PT_AUTO_JSON_LIST PT_CLEANUP(pt_json_list_free)
