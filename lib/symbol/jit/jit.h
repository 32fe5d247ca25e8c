/* SPDX-License-Identifier: MIT */
/* The generated code of one process: finding the files that name it, and deciding to trust them. */
#pragma once

#include "symbol/elf/search.h"
#include "symbol/jit/formats.h"
#include "symbol/process.h"

/* A map or a jitdump file, as far as it has been read. */
struct pt_jit_file {
	int fd; /* kept only while a live process may write more; otherwise -1 */
	bool found;
	uint64_t inode;
	struct pt_stamp stamp;
	uint64_t consumed;
	uint64_t digest; /* of the first and the last bytes consumed, which shows a rewrite */
	struct pt_jit_history history;
};

/* What a JIT needs to know of the recording. */
struct pt_jit_source {
	const struct pt_search *search;
	bool monotonic; /* the records' clock is CLOCK_MONOTONIC */
	uint64_t ended_ns; /* a date by which the recording had ended, or 0 */
	int64_t to_date_ns; /* as in the symbolizer's options */
};

struct pt_jit {
	/* The caller sets these. */
	struct pt_jit_source source;
	int32_t pid, parent_pid;
	uint64_t born_ns; /* the date of its fork or exec, or 0 */
	uint64_t program_start; /* where its program was mapped, or 0 */
	bool may_hold; /* it may keep descriptors, up to three */

	bool identified; /* the next two have been looked for */
	bool running; /* /proc/PID was the recorded process, and gave the facts */
	struct pt_process_facts facts;
	int tmp; /* its own /tmp, held since that goes with its mount namespace; or -1 */

	struct pt_jit_names *names;
	struct pt_overlay inherited; /* its parent's mappings at the fork */
	struct pt_jit_file map, dump;
	char *dump_path;
	uint64_t dump_inode;
	struct pt_jitdump dump_state;
	enum pmutrace_unnamed refusal; /* why a map that was found is not believed */
	uint64_t read_until; /* the files have all that was written before this time */
	uint64_t polled; /* when they were last looked at, on CLOCK_MONOTONIC; or 0 */
	bool ended;
};

/* If there is a parent, it forked at that time with those mappings. NULL if memory ran out. */
struct pt_jit *pt_jit_new(const struct pt_jit *parent, const struct pt_overlay *mappings,
			  uint64_t time);
/* The process mapped a jitdump file, which is how it announces one. False if memory ran out. */
bool pt_jit_announce_dump(struct pt_jit *jit, const char *path, uint64_t inode);
/* Learn who a live process is, and hold its /tmp, before it can exit. */
void pt_jit_identify(struct pt_jit *jit);
/*
 * Bring the names up to a record's time, reading the files if they may have more to say of it, or
 * if look is set. Gives 1 if any were added.
 */
int pt_jit_update(struct pt_jit *jit, uint64_t time, bool look, struct pmutrace_error **err);
/* The first time after this one at which a name may change without a look. */
uint64_t pt_jit_next_change(const struct pt_jit *jit, uint64_t time);
/* The name lasts as long as the JIT. */
struct pt_jit_function pt_jit_find(const struct pt_jit *jit, uint64_t address, uint64_t time);
/* The process has ended, and its files will not be read again. */
void pt_jit_close(struct pt_jit *jit);
void pt_jit_free(struct pt_jit *jit);
