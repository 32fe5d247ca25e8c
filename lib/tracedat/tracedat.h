/* SPDX-License-Identifier: MIT */
/* Reading and copying trace.dat. */
#pragma once

#include <pmutrace/writer.h>

#include "record/reader.h"

/* Whether a file that starts with these bytes is trace.dat, or the start of one. */
bool pt_tracedat_detect(const uint8_t *head, size_t size);
/* The file must be seekable. */
int pt_tracedat_open(struct pt_reader_file *opened, struct pmutrace_reader **reader,
		     struct pmutrace_error **err);

/* Whether the reader came from pt_tracedat_open(), as it must have for a copy. */
bool pt_is_tracedat(const struct pmutrace_reader *reader);
int pt_tracedat_copy(struct pmutrace_reader *reader, const char *path,
		     const struct pmutrace_writer_options *options, struct pmutrace_error **err);
