/* SPDX-License-Identifier: MIT */
/* The only calls into libtraceevent. */
#pragma once

#include "base/text.h"

struct tep_handle;

/* A handle with this one event, or NULL: with ENOMEM in errno if memory ran out. */
struct tep_handle *pt_tep_new(const struct pt_text *description, bool big_endian);
/* Add the text of a record of that event. A failed allocation shows in out. */
void pt_tep_print(struct tep_handle *tep, const struct pt_text *record, struct pt_text *out);
void pt_tep_free(struct tep_handle *tep);
