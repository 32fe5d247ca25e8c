/* SPDX-License-Identifier: MIT */
/* Reading perf.data. */
#pragma once

#include "record/reader.h"

/* Whether a file that starts with these bytes is perf.data. */
bool pt_perfdata_detect(const uint8_t *head, size_t size);
int pt_perfdata_open(struct pt_reader_file *from, struct pmutrace_reader **reader,
		     struct pmutrace_error **err);
