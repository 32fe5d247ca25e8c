/* SPDX-License-Identifier: MIT */
/* A table in Prometheus's text format. */
#pragma once

#include "table/table.h"

/* Append all of its series. A table with no exposition is refused. */
int pt_table_expose(struct pmutrace_table *table, bool terminal, struct pt_text *out,
		    struct pmutrace_error **err);
