/* SPDX-License-Identifier: MIT */
/* Opening an event for the first time, giving up what this machine cannot do and may go without. */
#pragma once

#include "attach/attachment.h"

/*
 * Returns a descriptor or -errno. attr is left as it was opened, or after a failure as the variant
 * whose refusal says the most. group is its leader's descriptor, or -1.
 */
int pt_open_with_fallbacks(const struct pt_attach *attach, const struct pt_attach_event *event,
			   struct pt_attr *attr, const struct pt_place *place, int group);

/* Fill in attach->labels, once the events are open. */
int pt_label_fallbacks(struct pt_attach *attach, struct pmutrace_error **err);
