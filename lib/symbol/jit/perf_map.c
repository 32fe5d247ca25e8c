// SPDX-License-Identifier: MIT
#include "base/ascii.h"
#include "base/file.h"
#include "symbol/jit/formats.h"

#define BLOCK 65536 /* also the longest line; a longer one is passed over */
#define MAX_FILE (1U << 30)

/* The line ends with a newline. False if memory ran out. */
static bool add_line(struct pt_jit_history *history, const char *line, const char *end,
		     struct pt_jit_when when)
{
	const char *at = pt_skip_prefix(line, "\xef\xbb\xbf") ?: line;
	uint64_t start, size;

	at = pt_scan_u64(at + strspn(at, " \t"), 16, &start);
	if (!at || !(at = pt_scan_u64(at + strspn(at, " \t"), 16, &size)) || !strchr(" \t", *at))
		return true;
	at += strspn(at, " \t");
	while (end > at && pt_is_space(end[-1]))
		end--;
	if (at >= end || !*at)
		return true;

	struct pt_jit_entry entry = { start, start + PT_MIN(size, ~start), when.earliest,
				      when.latest, pt_jit_history_name(history, at, end - at) };

	return entry.name != PT_NONE && pt_jit_history_add(history, entry);
}

int pt_perf_map_read(const struct pt_jit_reading *reading, struct pt_jit_when lines,
		     struct pt_jit_when last_line, struct pmutrace_error **err)
{
	uint64_t *consumed = reading->consumed, size = PT_MIN(reading->size, MAX_FILE);
	PT_AUTOFREE char *block = malloc(BLOCK + 1);
	bool in_long_line = false;

	if (!block)
		return pt_no_memory(err);
	for (ssize_t got = BLOCK; got == BLOCK && *consumed < size;) {
		const char *line = block, *end;

		got = pt_pread(reading->fd, block, PT_MIN(BLOCK, size - *consumed), *consumed);
		if (got < 0)
			return pt_fail_errno(err, errno, "cannot read a JIT compiler's map");
		block[got] = reading->growing || got == BLOCK ? '\0' : '\n';
		for (; line < block + got && (end = memchr(line, '\n', block + got + 1 - line));
		     line = end + 1) {
			bool last = *consumed + (end + 1 - block) >= size;

			if (!in_long_line &&
			    !add_line(reading->history, line, end, last ? last_line : lines))
				return pt_no_memory(err);
			in_long_line = false;
		}
		in_long_line = line == block && got == BLOCK;
		*consumed += in_long_line ? BLOCK : PT_MIN(line - block, got);
	}
	return 0;
}
