/* SPDX-License-Identifier: MIT */
/* What the steps of resolving share. They all run with the context's lock held. */
#pragma once

#include "catalog/catalog.h"
#include "event/resolve.h"
#include "event/syntax.h"
#include "sys/pmu.h"
#include "sys/tracepoints.h"

#define PT_SLOTS_CONFIG 0x0400

struct pt_resolver {
	struct pmutrace_context *ctx;
	struct pmutrace_events *events;
	struct pt_resolve_options options;
	const char *text;
	const struct pt_spec *spec; /* the one at hand */
	struct pt_span label; /* its name= term, if it has one */
	struct pmutrace_error **err;
};

#define pt_resolver_fail(resolver, code, at, ...) \
	pt_fail_in((resolver)->err, code, (resolver)->text, at, __VA_ARGS__)

/* What a name stands for on one PMU. */
struct pt_definition {
	const struct pt_catalog_event *entry; /* or NULL */
	const struct pt_pmu_alias *alias; /* or NULL; beside an entry, it fills the entry's gaps */
	const char *written_at; /* the term that gave the name, if one did */
};

/* encode.c */

/*
 * Start an attr for the event at hand, with its modifiers. pmu may be NULL. The pointer lasts
 * until the next attr is added.
 */
int pt_attr_add(struct pt_resolver *resolver, struct pt_pmu *pmu, struct pt_event_attr **attr);
/* Apply a definition, and then the written terms. Only a PMU's own encoding has its formats. */
int pt_attr_encode(struct pt_resolver *resolver, struct pt_event_attr *attr,
		   struct pt_pmu *formats_of, const struct pt_definition *definition);
/* Set the marks, and any unit, that follow from its type, config and PMU. */
void pt_attr_classify(struct pt_event_attr *attr);
/* Whether every event takes this term, whatever its PMU. */
bool pt_term_is_common(struct pt_span name);
/* End the event at hand, which has the attrs from first on. It copies the name. */
int pt_event_add(struct pt_resolver *resolver, struct pt_span name, size_t first);

/* cpu_term.c */

/* Apply the cpu= terms of the event at hand to its attrs, which are those from first on. */
int pt_attrs_choose_cpus(struct pt_resolver *resolver, size_t first);

/* ratio_term.c */

/* Apply ratio-to-prev= to the attrs from first on, which are already in their groups. */
int pt_attrs_apply_ratios(struct pt_resolver *resolver, size_t first);

/* units.c */

/* The loaded PMUs on which a catalog's entry counts. The set lasts as long as the context. */
int pt_unit_pmus(struct pmutrace_context *ctx, const struct pt_catalog_unit *where,
		 const struct pt_pmu_set **set, struct pmutrace_error **err);

/* group.c */

/*
 * Put the attrs from first on into groups that the kernel can open. Until then, an attr's leader
 * holds the group of its spec.
 */
int pt_attrs_group(struct pt_resolver *resolver, size_t first);

/* suggest.c */

/* These store the error for a name that nothing knows, with the nearest names as its hint. */
int pt_unknown_event(struct pt_resolver *resolver, struct pt_span name);
int pt_unknown_pmu(struct pt_resolver *resolver, struct pt_span name);
int pt_unknown_term(struct pt_resolver *resolver, struct pt_pmu *pmu, const struct pt_term *term);
int pt_unknown_tracepoint(struct pt_resolver *resolver);
