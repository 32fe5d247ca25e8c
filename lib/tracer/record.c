// SPDX-License-Identifier: MIT
/* Recording to a file, page by page. */
#include <poll.h>

#include "base/clock.h"
#include "base/file.h"
#include "tracedat/recording.h"
#include "tracer/tracer.h"

/* Small enough to stay in the cache on its way from the kernel to the file. */
#define TRANSFER_SIZE (256 << 10)
#define LONGEST_WAIT_MS 50
/* Half of the second that a kill may cost, to leave time for a late drain. */
#define COMMIT_PERIOD_NS (500ULL * PT_NS_PER_MS)
#define NAMES_PERIOD_NS (40ULL * PT_NS_PER_MS)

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

/* The pipe goes too, since after a failure it may hold pages. */
static int end_recording(struct pmutrace_tracer *tracer, int rc, struct pmutrace_error **err)
{
	if (rc)
		pt_recording_abandon(pt_take(tracer->recording), err);
	else
		pt_recording_free(pt_take(tracer->recording));
	pt_tracer_forget_partial(tracer);
	close(pt_take_fd(&tracer->pipe[0]));
	close(pt_take_fd(&tracer->pipe[1]));
	return rc;
}

PT_EXPORT int pmutrace_tracer_record(struct pmutrace_tracer *tracer, const char *path,
				     const struct pmutrace_writer_options *options,
				     struct pmutrace_error **err)
{
	PT_TRY(pt_tracer_use(tracer, PT_TRACER_FILE, err));
	if (tracer->recording)
		return pt_fail(err, PMUTRACE_E_INVALID, "the tracer is recording already");
	PT_TRY(open_transfer(tracer, err));
	PT_TRY(pt_recording_open(path, options, tracer->reader.tracing, &tracer->recording, err));

	int rc = pt_tracer_begin_file(tracer, &tracer->recording->trace, err);

	return rc ? end_recording(tracer, rc, err) : 0;
}

/* A trace of some tasks has the names only of those that made its records. */
static int name_tasks(struct pmutrace_tracer *tracer, size_t size, struct pmutrace_error **err)
{
	int32_t last = -1;

	for (size_t at = 0; at + tracer->layout.size <= size; at += tracer->layout.size) {
		struct pt_page_walk walk;
		struct pt_loss loss;

		if (!pt_page_start(&walk, &tracer->layout, tracer->transfer + at,
				   tracer->layout.size, &loss))
			continue;
		while (pt_page_next(&walk) > 0) {
			int32_t tid = pt_page_record(&walk, 0, 0).tid;

			if (tid != last)
				PT_TRY(pt_tracer_name_in_file(tracer, tid, err));
			last = tid;
		}
	}
	return 0;
}

static int keep(struct pmutrace_tracer *tracer, const struct pt_tracer_cpu *stream, size_t size,
		struct pmutrace_error **err)
{
	if (tracer->follows_tasks)
		PT_TRY(name_tasks(tracer, size, err));
	return pt_growing_pages(&tracer->recording->growing, stream->buffer, stream->cpu,
				tracer->transfer, size, err);
}

/* Take one page, even if the kernel is still filling it: 1, or 0 if there is none. */
static int move_any_page(struct pmutrace_tracer *tracer, struct pt_tracer_cpu *stream,
			 struct pmutrace_error **err)
{
	int rc = pt_tracer_cpu_read(tracer, stream, tracer->transfer, err);

	if (rc <= 0)
		return rc;
	stream->partly_read = true;
	return keep(tracer, stream, tracer->layout.size, err) ?: 1;
}

/*
 * Unlike read(), splice() takes many pages in one call and never one that is still being filled.
 * Gives the bytes moved.
 */
static int move_full_pages(struct pmutrace_tracer *tracer, struct pt_tracer_cpu *stream,
			   struct pmutrace_error **err)
{
	ssize_t size = PT_RETRY(
		splice(stream->fd, NULL, tracer->pipe[1], NULL, TRANSFER_SIZE, SPLICE_F_NONBLOCK));

	if (size < 0)
		PT_TRY(pt_tracer_cpu_failed(stream, errno, err));
	/* Older kernels splice nothing until the rest of a partly read page has been read too. */
	if (size <= 0 && stream->partly_read &&
	    poll(&(struct pollfd){ stream->fd, POLLIN }, 1, 0) > 0)
		return move_any_page(tracer, stream, err);
	if (size <= 0)
		return 0;
	stream->partly_read = false;
	for (ssize_t have = 0, got; have < size; have += got) {
		got = PT_RETRY(read(tracer->pipe[0], tracer->transfer + have, size - have));
		if (got <= 0)
			return pt_fail_errno(err, got ? errno : EIO,
					     "cannot read the trace's pipe");
	}
	return keep(tracer, stream, size, err) ?: (int)size;
}

/* The CPUs take turns, so that a busy one cannot starve the others, or keep the caller for ever. */
static int drain(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	uint64_t left = 0;
	bool more = true;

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
			more |= stream->has_record;
		}
	}
	return 0;
}

/* After a drain, each CPU has at most the rest of one page and the start of another. */
static int take_recent_pages(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	pt_vec_for_each (stream, &tracer->streams)
		for (int left = 2, more = 1; left && more; left--)
			PT_TRY(more = move_any_page(tracer, stream, err));
	return 0;
}

static int advance(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	struct pt_partial_state *partial = &tracer->partial;
	uint64_t now_ns = pt_monotonic_ns(), now;
	bool commits =
		tracer->recording->survives && now_ns - partial->committed_ns >= COMMIT_PERIOD_NS;

	if (partial->failure)
		return pt_error_move(err, &partial->failure);
	if (!tracer->started || (!commits && now_ns - partial->named_ns < NAMES_PERIOD_NS))
		return drain(tracer, err);
	PT_TRY(pt_tracer_now(tracer, 0, &now, err));
	PT_TRY(drain(tracer, err));
	if (commits)
		PT_TRY(take_recent_pages(tracer, err));
	partial->named_ns = now_ns;
	PT_TRY(pt_name_watch_update(&tracer->names, now, err));
	if (!commits)
		return 0;
	now = tracer->reader.ended ?: now;
	PT_TRY(pt_tracer_commit(tracer, now, err));
	partial->complete_until = now;
	return 0;
}

/* Keep in the partial file as much as can be, and stop filling buffers that nobody will empty. */
static int give_up(struct pmutrace_tracer *tracer, int rc, struct pmutrace_error **err)
{
	pmutrace_tracer_stop(tracer, NULL);
	if (tracer->started)
		pt_tracer_commit(tracer, tracer->partial.complete_until, NULL);
	return end_recording(tracer, rc, err);
}

static int check_recording(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	PT_TRY(pt_tracer_check(tracer, err));
	return tracer->recording ? 0 :
				   pt_fail(err, PMUTRACE_E_INVALID, "the tracer is not recording");
}

PT_EXPORT int pmutrace_tracer_drain(struct pmutrace_tracer *tracer, int32_t timeout_ms,
				    struct pmutrace_error **err)
{
	PT_TRY(check_recording(tracer, err));
	if (timeout_ms)
		pt_tracer_wait(tracer, timeout_ms < 0 ? LONGEST_WAIT_MS :
							PT_MIN(timeout_ms, LONGEST_WAIT_MS));
	pt_tracer_set_tick(tracer, false);

	int rc = advance(tracer, err);

	return rc ? give_up(tracer, rc, err) : 0;
}

static int take_the_rest(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	PT_TRY(pmutrace_tracer_stop(tracer, err));
	if (tracer->partial.failure)
		return pt_error_move(err, &tracer->partial.failure);
	PT_TRY(drain(tracer, err));
	pt_vec_for_each (stream, &tracer->streams)
		for (int more = 1; more;)
			PT_TRY(more = move_any_page(tracer, stream, err));
	return tracer->started ? pt_tracer_commit(tracer, tracer->reader.ended, err) : 0;
}

PT_EXPORT int pmutrace_tracer_finish(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	PT_TRY(check_recording(tracer, err));

	struct pmutrace_reader *reader = &tracer->reader;
	int rc = take_the_rest(tracer, err);

	if (rc)
		return give_up(tracer, rc, err);
	rc = pt_tracer_end_file(tracer, &tracer->recording->trace, reader->began, reader->ended, err) ?:
		     pt_recording_finish(tracer->recording, err);
	/* The buffers are empty, so another recording begins with the next start. */
	pt_task_history_forget(&reader->history, UINT64_MAX);
	reader->began = 0;
	return end_recording(tracer, rc, err);
}

int pt_tracer_add_option(struct pmutrace_tracer *tracer, uint16_t id, const void *data, size_t size,
			 struct pmutrace_error **err)
{
	PT_TRY(check_recording(tracer, err));
	return pt_trace_add_option(&tracer->recording->trace, id, data, size, err);
}
