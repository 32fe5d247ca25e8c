/* SPDX-License-Identifier: MIT */
/* What a source's timeline adds to a profile: states, waits, spans, and markers of tracepoints. */
#pragma once

#include "profile/profile.h"
#include "stack/carry.h"
#include "timeline/timeline.h"

struct pt_timeline_import;

/*
 * The reader is borrowed. With off_cpu, waits also become samples. clock_hz is the rate of the
 * records' times, or 0 if they are nanoseconds. The flags and symfs are for a trace's user stacks.
 */
int pt_timeline_import_open(struct pmutrace_profile *profile, struct pmutrace_reader *reader,
			    bool off_cpu, uint32_t symbolizer_flags, const char *symfs,
			    uint64_t clock_hz, struct pt_timeline_import **import,
			    struct pmutrace_error **err);
void pt_timeline_import_free(struct pt_timeline_import *import);

/*
 * To clip at the edges of the reader's selection, the timeline has it deliver what lies beyond
 * them too. The rest of the import must pass over such a record.
 */
bool pt_timeline_import_selects(const struct pt_timeline_import *import,
				const struct pmutrace_record *record);
/* Whether the sample only gives a wait its stack, and is no sample of the profile. */
bool pt_timeline_import_claims(const struct pt_timeline_import *import,
			       const struct pmutrace_record *sample);
/* Take every record, after the profile's threads have followed it. A sample comes with its stack.
 */
int pt_timeline_import_add(struct pt_timeline_import *import, const struct pmutrace_record *record,
			   struct pt_found_stack stack, struct pmutrace_error **err);
/* Before the import returns: add the waits so far or, at the source's end, all that is open. */
int pt_timeline_import_pause(struct pt_timeline_import *import, struct pmutrace_error **err);
/* After a reset: move to the profile's new tables. Open waits count from the last pause. */
void pt_timeline_import_carry(struct pt_timeline_import *import, struct pt_carry *carry);
