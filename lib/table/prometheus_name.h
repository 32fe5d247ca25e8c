/* SPDX-License-Identifier: MIT */
/* Names and units by Prometheus's conventions. */
#pragma once

#include "base/text.h"

struct pt_base_unit {
	const char *name; /* empty if the unit has no base that we know */
	double times, over; /* dividing by 1e9 is exact where multiplying by 1e-9 is not */
};

struct pt_base_unit pt_base_unit_of(const char *unit);
/* Replace the text with "pmutrace_", the words of the stem and the subject, the unit and "_total".
 */
void pt_prometheus_name(struct pt_text *name, const char *stem, const char *subject,
			const char *unit, bool counter);
