/* SPDX-License-Identifier: MIT */
/* One look for a file, which tries paths until one has the right identity. */
#pragma once

#include "symbol/elf/search.h"

/* "abcdef…" and its NUL */
#define PT_BUILD_ID_TEXT 41

struct pt_hunt {
	struct pt_search *search;
	/* The identity is the build id if there is one, and else the CRC-32 if there is one. */
	struct pt_build_id build_id;
	bool has_checksum;
	uint32_t checksum;
	/*
	 * A file that lacks this section, as a stripped one lacks .debug_info and a debug file
	 * lacks .text, is only the second best. May be NULL.
	 */
	const char *section;

	struct pt_binary *found, *second_best;
	bool mismatch; /* a file of another identity was met */
};

void pt_build_id_text(const struct pt_build_id *id, char text[PT_BUILD_ID_TEXT]);
/* Take the binary over, which may be NULL, and keep it if it is the one. */
void pt_hunt_judge(struct pt_hunt *hunt, struct pt_binary *binary);
/* These do nothing once the file is found. */
PT_PRINTF(3, 4)
int pt_hunt_try(struct pt_hunt *hunt, struct pmutrace_error **err, const char *fmt, ...);
/* Wherever files are kept by build id, outside the system's own directories. */
int pt_hunt_try_stores(struct pt_hunt *hunt, bool debug, struct pmutrace_error **err);
/* Hand over the best that was found, or NULL. */
struct pt_binary *pt_hunt_take(struct pt_hunt *hunt);

static inline void pt_hunt_free(struct pt_hunt *hunt)
{
	pt_binary_free(hunt->found);
	pt_binary_free(hunt->second_best);
}
#define PT_AUTO_HUNT PT_CLEANUP(pt_hunt_free)
