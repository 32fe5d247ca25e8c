/* SPDX-License-Identifier: MIT */
/* Names for the stubs through which a file calls the functions of other files. */
#pragma once

#include "symbol/elf/binary.h"

/* .plt, .plt.sec, .plt.got and .iplt */
#define PT_PLT_SECTIONS 4

/* Starts zeroed. */
struct pt_plt {
	struct {
		uint64_t start, size;
	} sections[PT_PLT_SECTIONS];
	bool named;
	struct pt_symbols stubs; /* each is NAME@plt */
	struct pt_arena names;
};

/* Find where the stubs are, without reading them. */
void pt_plt_open(struct pt_plt *plt, const struct pt_binary *binary);
bool pt_plt_holds(const struct pt_plt *plt, uint64_t address);
/* Fill in plt->stubs, once. known names the stubs of indirect functions. False if memory ran out.
 */
bool pt_plt_name(struct pt_plt *plt, const struct pt_binary *binary,
		 const struct pt_symbols *known);
void pt_plt_free(struct pt_plt *plt);
