/* SPDX-License-Identifier: MIT */
/* Numbers as people read them, alike in every locale. */
#pragma once

#include "base/text.h"

/* With that many decimals, from 0 to 9, and commas between the thousands if grouped is set. */
void pt_number_fixed(struct pt_text *text, double value, int decimals, bool grouped);
/* Exactly, with commas between the thousands. */
void pt_number_grouped(struct pt_text *text, uint64_t value);
/* To three figures in the unit that suits it, such as "1.25 ms". value is not negative. */
void pt_number_duration(struct pt_text *text, double ns);
void pt_number_bytes(struct pt_text *text, double bytes);
/* Two hexadecimal digits for each byte. */
void pt_number_hex(struct pt_text *text, const void *bytes, size_t size);
