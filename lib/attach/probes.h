/* SPDX-License-Identifier: MIT */
/* What probes need of an attachment. */
#pragma once

#include "attach/attachment.h"

/* If the event is a probe, find its sites and define it, and give it a source that names that. */
int pt_attach_probe(struct pt_attach *attach, struct pt_attach_event *event,
		    struct pmutrace_error **err);
/*
 * To speed up a switch between two tasks with copies of the same events, the kernel lets them trade
 * those. A uprobe's event stays bound to its first task, so when the other exits with it, the first
 * loses its breakpoints. A pin is an inherited event that forbids the trade, from Linux 6.12.
 *
 * On older kernels, an event that is not inherited forbids it to the subject and its own children.
 * A second one counts the forks of all descendants, to tell whether any other pair has existed.
 */
int pt_attach_pin(struct pt_attach *attach, const struct pt_place *subject,
		  struct pmutrace_error **err);
/* Mark the attachment as incomplete if a task may have lost its breakpoints. */
void pt_attach_check_pins(struct pt_attach *attach);
