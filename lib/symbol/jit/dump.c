// SPDX-License-Identifier: MIT
/* The format is that of tools/perf/Documentation/jitdump-specification.txt in Linux. */
#include "base/cursor.h"
#include "base/file.h"
#include "symbol/jit/formats.h"

#define MAGIC 0x4a695444
#define FILE_HEADER 40
#define OWN_CLOCK 1 /* a flag: times count the CPU's cycles */
#define RECORD_HEADER 16
#define BLOCK 65536 /* also how much of a record is looked at, which bounds a name */

enum {
	CODE_LOAD = 0,
	CODE_MOVE = 1
};

/* False if it is not a jitdump file, or not yet. */
static bool read_header(struct pt_cursor in, struct pt_jitdump *dump, bool monotonic,
			uint64_t *consumed)
{
	uint32_t magic = pt_cursor_u32(&in);

	dump->swap = in.swap = magic != MAGIC;
	pt_cursor_u32(&in); /* the version */

	uint32_t size = pt_cursor_u32(&in);

	pt_cursor_bytes(&in, 20); /* the machine, padding, the pid and the time */
	dump->timed = !(pt_cursor_u64(&in) & OWN_CLOCK) && monotonic;
	if (in.failed || (in.swap && magic != __builtin_bswap32(MAGIC)) || size < FILE_HEADER)
		return false;
	*consumed = size;
	return true;
}

/* The cursor stands after the record's header. False if memory ran out. */
static bool add_record(struct pt_jit_history *history, struct pt_jitdump *dump, uint32_t kind,
		       uint64_t time, struct pt_cursor in)
{
	struct pt_jit_entry entry = { .earliest = time, .latest = time };

	/* The pid, the tid, the address at which the code is mapped, and where it was moved from.
	 */
	pt_cursor_bytes(&in, kind == CODE_MOVE ? 24 : 16);
	entry.start = pt_cursor_u64(&in);

	uint64_t size = pt_cursor_u64(&in), index = pt_cursor_u64(&in);
	const char *name = kind == CODE_LOAD ? pt_cursor_string(&in) : NULL;

	entry.end = entry.start + PT_MIN(size, ~entry.start);
	if (in.failed || (name && !*name))
		return true;
	if (!name) {
		entry.name = pt_map_get(&dump->name_by_index, index);
		return pt_jit_history_add(history, entry);
	}
	entry.name = pt_jit_history_name(history, name, strlen(name));
	return entry.name != PT_NONE && pt_map_set(&dump->name_by_index, index, entry.name) &&
	       pt_jit_history_add(history, entry);
}

/* Gives 1 if the next block is worth reading. The block starts with a record. */
static int read_block(const struct pt_jit_reading *reading, struct pt_jitdump *dump,
		      struct pt_cursor in, struct pmutrace_error **err)
{
	while (pt_cursor_left(&in) >= RECORD_HEADER) {
		bool first = !in.at;
		uint32_t kind = pt_cursor_u32(&in), size = pt_cursor_u32(&in);
		uint64_t time = pt_cursor_u64(&in);

		if (size < RECORD_HEADER || size > reading->size - *reading->consumed)
			return 0;
		if (!first && size - RECORD_HEADER > pt_cursor_left(&in))
			return 1;

		struct pt_cursor body =
			pt_cursor_part(&in, PT_MIN(size - RECORD_HEADER, pt_cursor_left(&in)));

		if ((kind == CODE_LOAD || kind == CODE_MOVE) &&
		    !add_record(reading->history, dump, kind, dump->timed ? time : 0, body))
			return pt_no_memory(err);
		*reading->consumed += size;
	}
	return in.at > 0;
}

int pt_jitdump_read(const struct pt_jit_reading *reading, struct pt_jitdump *dump, bool monotonic,
		    struct pmutrace_error **err)
{
	PT_AUTOFREE void *block = malloc(BLOCK);
	uint64_t *consumed = reading->consumed;
	int more = block ? 1 : pt_no_memory(err);

	while (more > 0 && *consumed < reading->size) {
		ssize_t got = pt_pread(reading->fd, block, PT_MIN(BLOCK, reading->size - *consumed),
				       *consumed);

		if (got < 0)
			return pt_fail_errno(err, errno, "cannot read a jitdump file");
		more = *consumed ?
			       read_block(reading, dump, pt_cursor(block, got, dump->swap), err) :
			       read_header(pt_cursor(block, got, false), dump, monotonic, consumed);
	}
	return PT_MIN(more, 0);
}
