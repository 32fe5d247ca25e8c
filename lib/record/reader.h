/* SPDX-License-Identifier: MIT */
/* The inside of a reader, which every source of records embeds. */
#pragma once

#include <pmutrace/reader.h>
#include <pmutrace/record.h>

#include "base/context.h"

struct pt_reader_ops {
	/* Deliver up to capacity records, which is not 0. Set at_end when no more will come. */
	int (*read)(struct pmutrace_reader *reader, struct pmutrace_record *records,
		    size_t capacity, int32_t timeout_ms, size_t *count,
		    struct pmutrace_error **err);
	/* Free the source that embeds the reader, and the reader with it. */
	void (*destroy)(struct pmutrace_reader *reader);
};

struct pmutrace_reader {
	struct pt_refs refs;
	const struct pt_reader_ops *ops;
	struct pmutrace_context *ctx;
	int poll_fd; /* the source's to close; -1 for a file */
	bool at_end;
};

/* Takes the reference to the context over. From here on, pmutrace_reader_free() cleans up. */
void pt_reader_init(struct pmutrace_reader *reader, const struct pt_reader_ops *ops,
		    struct pmutrace_context *ctx);

static inline struct pmutrace_reader *pt_reader_ref(struct pmutrace_reader *reader)
{
	pt_refs_get(&reader->refs);
	return reader;
}

static inline void pt_reader_free_at(struct pmutrace_reader **reader)
{
	pmutrace_reader_free(*reader);
}
#define PT_AUTO_READER PT_CLEANUP(pt_reader_free_at)
