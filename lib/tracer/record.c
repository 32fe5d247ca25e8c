// SPDX-License-Identifier: MIT
/* Recording to a file, page by page. */
#include "base/file.h"
#include "base/clock.h"
#include "tracedat/writer.h"
#include "tracer/tracer.h"

/* Small enough to stay in the cache on its way from the kernel to the writer. */
#define TRANSFER_SIZE (256 << 10)
/* Reading the names holds up the draining, so it is rarer while pages are coming. */
#define NAMES_PERIOD_NS 1000000000ULL
#define BUSY_NAMES_PERIOD_NS (10 * NAMES_PERIOD_NS)
#define LONGEST_WAIT_MS 50

static int open_transfer(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	if (!tracer->transfer && !(tracer->transfer = malloc(TRANSFER_SIZE)))
		return pt_no_memory(err);
	if (tracer->pipe[0] < 0 && pipe2(tracer->pipe, O_CLOEXEC | O_NONBLOCK))
		return pt_fail_errno(err, errno, "cannot make a pipe for the trace");
	/* If this is refused, the transfers are only smaller. */
	fcntl(tracer->pipe[0], F_SETPIPE_SZ, TRANSFER_SIZE);
	return 0;
}

PT_EXPORT int pmutrace_tracer_record(struct pmutrace_tracer *tracer, const char *path,
				     const struct pmutrace_writer_options *options,
				     struct pmutrace_error **err)
{
	PT_TRY(pt_tracer_use(tracer, PT_TRACER_FILE, err));
	if (tracer->writer)
		return pt_fail(err, PMUTRACE_E_INVALID, "the tracer is recording already");
	PT_TRY(open_transfer(tracer, err));
	return pt_tracer_begin_file(tracer, path, options, &tracer->writer, err);
}

/*
 * Unlike read(), splice() takes many pages in one call and never one that is still being filled.
 * Gives the bytes moved.
 */
static int move_full_pages(struct pmutrace_tracer *tracer, const struct pt_tracer_cpu *stream,
			   struct pmutrace_error **err)
{
	ssize_t size = PT_RETRY(
		splice(stream->fd, NULL, tracer->pipe[1], NULL, TRANSFER_SIZE, SPLICE_F_NONBLOCK));

	if (size <= 0)
		return size ? pt_tracer_cpu_failed(stream, errno, err) : 0;
	for (ssize_t have = 0, got; have < size; have += got) {
		got = PT_RETRY(read(tracer->pipe[0], tracer->transfer + have, size - have));
		if (got <= 0)
			return pt_fail_errno(err, got ? errno : EIO,
					     "cannot read the trace's pipe");
	}
	return pt_trace_writer_pages(tracer->writer, stream->buffer, stream->cpu, tracer->transfer, size, err) ?:
		       (int)size;
}

/* The CPUs take turns, so that a busy one cannot starve the others, or keep the caller for ever. */
static int drain(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	uint64_t left = 0;
	bool more = true, busy = false;

	pt_vec_for_each (buffer, &tracer->buffers)
		left = PT_MAX(left, (uint64_t)buffer->pages * tracer->layout.size);
	pt_vec_for_each (stream, &tracer->streams)
		stream->has_record = true;
	for (; more && left; left -= PT_MIN(left, TRANSFER_SIZE)) {
		more = false;
		pt_vec_for_each (stream, &tracer->streams) {
			int size = stream->has_record ? move_full_pages(tracer, stream, err) : 0;

			PT_TRY(size);
			stream->has_record = size >= TRANSFER_SIZE / 4;
			busy |= size > 0;
			more |= stream->has_record;
		}
	}
	if (pt_monotonic_ns() - tracer->names_read_ns >
	    (busy ? BUSY_NAMES_PERIOD_NS : NAMES_PERIOD_NS))
		return pt_tracer_read_names(tracer, err);
	return 0;
}

static int check_recording(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	PT_TRY(pt_tracer_check(tracer, err));
	return tracer->writer ? 0 : pt_fail(err, PMUTRACE_E_INVALID, "the tracer is not recording");
}

/* The pipe goes too, since after a failure it may hold pages. */
static int end_recording(struct pmutrace_tracer *tracer, int rc)
{
	pt_trace_writer_free(pt_take(tracer->writer));
	close(pt_take_fd(&tracer->pipe[0]));
	close(pt_take_fd(&tracer->pipe[1]));
	return rc;
}

PT_EXPORT int pmutrace_tracer_drain(struct pmutrace_tracer *tracer, int32_t timeout_ms,
				    struct pmutrace_error **err)
{
	PT_TRY(check_recording(tracer, err));
	if (timeout_ms)
		pt_tracer_wait(tracer, timeout_ms < 0 ? LONGEST_WAIT_MS :
							PT_MIN(timeout_ms, LONGEST_WAIT_MS));
	pt_tracer_set_tick(tracer, false);

	int rc = drain(tracer, err);

	return rc ? end_recording(tracer, rc) : 0;
}

static int finish(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	PT_TRY(pmutrace_tracer_stop(tracer, err));
	PT_TRY(drain(tracer, err));
	pt_vec_for_each (stream, &tracer->streams) {
		int rc;

		while ((rc = pt_tracer_cpu_read(tracer, stream, tracer->transfer, err)) > 0)
			PT_TRY(pt_trace_writer_pages(tracer->writer, stream->buffer, stream->cpu,
						     tracer->transfer, tracer->layout.size, err));
		PT_TRY(rc);
	}
	return pt_tracer_finish_file(tracer, tracer->writer, err);
}

PT_EXPORT int pmutrace_tracer_finish(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	PT_TRY(check_recording(tracer, err));
	return end_recording(tracer, finish(tracer, err));
}
