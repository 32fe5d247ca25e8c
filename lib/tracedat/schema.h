/* SPDX-License-Identifier: MIT */
/*
 * An application's own events: from a short declaration to a format, and from values to a record.
 */
#pragma once

#include <pmutrace/writer.h>

#include "base/text.h"
#include "record/ftrace/format.h"

#define PT_APP_PAGE 4096
#define PT_APP_RECORD_MAX 4072

/* Append the format text, as tracefs would give it, of the fields that a declaration lists. */
int pt_schema_format(const char *name, uint32_t id, const char *declaration, struct pt_text *format,
		     struct pmutrace_error **err);
/* Lay out a record of such a format. The values are the caller's rows, one for each field. */
int pt_schema_encode(const struct pt_event_format *format, int32_t tid, const void *values,
		     size_t value_size, size_t value_count, uint8_t data[PT_APP_RECORD_MAX],
		     uint32_t *size, struct pmutrace_error **err);
/* The length of the name of letters, digits and underscores that the text starts with. */
size_t pt_identifier(const char *text);
