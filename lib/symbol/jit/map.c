// SPDX-License-Identifier: MIT
#include "symbol/jit/map.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/file.h"

#define BLOCK 65536 /* also the longest line; a longer one is passed over */
#define MAX_FILE (1U << 30)
#define MAX_REPLACED 256 /* how many functions a later one may cover, and still be found */

/* The process names the file by its pid in its own namespace. */
static uint64_t inner_pid(int32_t pid)
{
	PT_AUTO_TEXT struct pt_text status = { 0 };
	uint64_t inner = pid;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	if (pt_file_read(AT_FDCWD, path, BLOCK, &status, NULL))
		return inner;

	const char *at = strstr(status.data, "\nNSpid:");

	for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
		at = pt_scan_u64(at + 1, 10, &inner);
	return inner;
}

int pt_jit_open(struct pt_jit *jit, const struct pt_search *search, struct pmutrace_error **err)
{
	char path[PATH_MAX];

	if (!jit->found && search->live) {
		snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%" PRIu64 ".map", jit->pid,
			 inner_pid(jit->pid));
		PT_TRY(pt_open_regular(path, &jit->fd, err));
	}
	if (!jit->found && jit->fd < 0) {
		snprintf(path, sizeof(path), "%s/tmp/perf-%d.map",
			 search->symfs ? search->symfs : "", jit->pid);
		PT_TRY(pt_open_regular(path, &jit->fd, err));
	}
	jit->found |= jit->fd >= 0;
	return 0;
}

/* "START SIZE NAME", in hexadecimal. */
static bool add_line(struct pt_jit *jit, const char *line, const char *end)
{
	uint64_t start, size;
	const char *at = pt_skip_prefix(line, "\xef\xbb\xbf");

	at = pt_scan_u64(at ? at : line, 16, &start);
	if (!at || !(at = pt_scan_u64(at + strspn(at, " \t"), 16, &size)))
		return true;
	at += strspn(at, " \t");
	while (end > at && pt_is_space(end[-1]))
		end--;
	if (at >= end)
		return true;

	/* Code is replaced without notice, so the later line wins. */
	struct pt_symbol symbol = { start, pt_arena_copy(&jit->names, at, end - at),
				    PT_MIN(size, UINT32_MAX), PT_RANK_SIZED | jit->lines++ };

	jit->longest = PT_MAX(jit->longest, symbol.size);
	return symbol.name && pt_vec_push(&jit->symbols.all, symbol);
}

static int read_more(struct pt_jit *jit, bool growing, struct pmutrace_error **err)
{
	PT_AUTOFREE char *block = malloc(BLOCK + 1);
	size_t before = jit->symbols.all.count;

	if (!block)
		return pt_no_memory(err);
	for (ssize_t got = BLOCK; got == BLOCK && jit->consumed < MAX_FILE;) {
		const char *line = block, *end;

		got = pt_pread(jit->fd, block, BLOCK, jit->consumed);
		if (got < 0)
			return pt_fail_errno(err, errno, "cannot read the JIT map of process %d",
					     jit->pid);
		/* In a file that is still written, a line with no end may be half there. */
		block[got] = growing || got == BLOCK ? '\0' : '\n';
		for (; line < block + got && (end = memchr(line, '\n', block + got + 1 - line));
		     line = end + 1)
			if (!add_line(jit, line, end))
				return pt_no_memory(err);
		jit->consumed += line == block && got == BLOCK ? BLOCK : line - block;
	}
	if (jit->symbols.all.count > before && !pt_symbols_sort(&jit->symbols))
		return pt_no_memory(err);
	return 0;
}

/* New code seldom starts just where the code that it replaces did. */
static const struct pt_symbol *latest_at(const struct pt_jit *jit, uint64_t address)
{
	const struct pt_symbol *all = jit->symbols.all.items, *latest = NULL;
	size_t after = pt_vec_after(&jit->symbols.all, start, address);

	for (int tries = 0; after && tries < MAX_REPLACED; tries++) {
		const struct pt_symbol *each = &all[--after];

		if (address - each->start >= jit->longest)
			break;
		if (address - each->start < each->size && (!latest || each->rank > latest->rank))
			latest = each;
	}
	return latest;
}

int pt_jit_find(struct pt_jit *jit, const struct pt_search *search, uint64_t address,
		const struct pt_symbol **symbol, struct pmutrace_error **err)
{
	PT_TRY(pt_jit_open(jit, search, err));
	if (jit->fd >= 0)
		PT_TRY(read_more(jit, search->live, err));
	if (jit->fd >= 0 && !search->live)
		close(pt_take_fd(&jit->fd));
	*symbol = latest_at(jit, address);
	return 0;
}

void pt_jit_free(struct pt_jit *jit)
{
	pt_close_at(&jit->fd);
	pt_vec_free(&jit->symbols.all);
	pt_arena_free(&jit->names);
}
