// SPDX-License-Identifier: MIT
#include "record/reader.h"

#include "base/sized.h"

void pt_reader_init(struct pmutrace_reader *reader, const struct pt_reader_ops *ops,
		    struct pmutrace_context *ctx)
{
	*reader = (struct pmutrace_reader){ .ops = ops, .ctx = ctx, .poll_fd = -1 };
}

/* For a caller whose release has another record size than ours. */
static int read_resized(struct pmutrace_reader *reader, struct pmutrace_record *records,
			size_t record_size, size_t capacity, int32_t timeout_ms, size_t *count,
			struct pmutrace_error **err)
{
	struct pmutrace_record ours[128];

	PT_TRY(pt_row_check(record_size, err));
	PT_TRY(reader->ops->read(reader, ours, PT_MIN(capacity, PT_COUNT(ours)), timeout_ms, count,
				 err));
	for (size_t i = 0; i < *count; i++)
		pt_row_store(records, record_size, i, &ours[i]);
	return 0;
}

PT_EXPORT int pmutrace_reader_read(struct pmutrace_reader *reader, struct pmutrace_record *records,
				   size_t record_size, size_t capacity, int32_t timeout_ms,
				   size_t *count, struct pmutrace_error **error)
{
	size_t got = 0;

	PT_REQUIRE(error, reader && records && capacity && count);
	if (record_size == sizeof(*records))
		PT_TRY(reader->ops->read(reader, records, capacity, timeout_ms, &got, error));
	else
		PT_TRY(read_resized(reader, records, record_size, capacity, timeout_ms, &got,
				    error));
	*count = got;
	return 0;
}

PT_EXPORT int pmutrace_reader_at_end(const struct pmutrace_reader *reader)
{
	return !reader || reader->at_end;
}

PT_EXPORT int pmutrace_reader_fd(const struct pmutrace_reader *reader)
{
	return reader ? reader->poll_fd : -1;
}

PT_EXPORT void pmutrace_reader_free(struct pmutrace_reader *reader)
{
	if (!reader || !pt_refs_put(&reader->refs))
		return;

	struct pmutrace_context *ctx = reader->ctx;

	reader->ops->destroy(reader);
	pmutrace_context_free(ctx);
}
