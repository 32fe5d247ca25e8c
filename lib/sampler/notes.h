/* SPDX-License-Identifier: MIT */
/* Joining the notes that BPF programs write into a ring to the samples that follow them. */
#pragma once

#include <pmutrace/record.h>

#include "base/error.h"
#include "sampler/ring.h"

/* Take in a sample of the event for notes. events is how many the sampler has. */
int pt_notes_add(struct pt_notes *notes, const uint8_t *sample, size_t size, size_t events,
		 struct pmutrace_error **err);
/* Give a sample the stack that was noted for it, as a copy in room. Returns the bytes used there.
 */
size_t pt_notes_give_stack(const struct pt_notes *notes, const struct pmutrace_record *sample,
			   uint8_t *room);
/* Whether a hit of the event with that index has passed the filter. */
bool pt_notes_pass(const struct pt_notes *notes, uint32_t event, int32_t tid);
void pt_notes_free(struct pt_notes *notes);
