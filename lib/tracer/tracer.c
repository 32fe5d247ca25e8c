// SPDX-License-Identifier: MIT
/* A tracer's life: opening, starting, stopping and freeing. */
#include "tracer/tracer.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>

#include "sys/cpuset.h"
#include "sys/tracefs.h"
#include "tracedat/recording.h"

#define MOST_BUFFERS 64
#define LONGEST_BUFFER_NAME 255

static void destroy(struct pmutrace_reader *reader)
{
	struct pmutrace_tracer *tracer = pt_container_of(reader, struct pmutrace_tracer, reader);

	pt_vec_for_each (stream, &tracer->streams) {
		pt_unshared_close(&stream->fd);
		pt_unshared_close(&stream->stats_fd);
		pt_text_free(&stream->pages);
	}
	pt_close_at(&reader->poll_fd);
	pt_close_at(&tracer->tick);
	pt_close_at(&tracer->pipe[0]);
	pt_close_at(&tracer->pipe[1]);
	pt_vec_for_each (buffer, &tracer->buffers)
		pt_instance_free(reader->ctx, &buffer->instance, tracer->owner == getpid());
	pt_name_watch_free(&tracer->names, tracer->owner == getpid());
	pt_map_free(&tracer->recorded);
	pt_map_free(&tracer->ancestors);
	pt_vec_free(&tracer->buffers);
	pt_vec_free(&tracer->streams);
	pt_vec_free(&tracer->heap);
	pt_arena_free(&tracer->batch);
	pt_text_free(&tracer->available);
	pmutrace_error_free(tracer->fault);
	free(tracer->transfer);
	free(tracer->marker_path);
	free(tracer->tracefs);
	free(tracer);
}

static const struct pt_reader_ops ops = {
	.read = pt_tracer_read,
	.destroy = destroy,
	.update_totals = pt_tracer_update_totals,
};

int pt_tracer_check(const struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	if (!tracer)
		return pt_fail(err, PMUTRACE_E_INVALID, "bad argument: needs a tracer");
	if (tracer->owner != getpid())
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "the tracer belongs to process %d: a forked child can only free it",
			       tracer->owner);
	return 0;
}

int pt_tracer_use(struct pmutrace_tracer *tracer, enum pt_tracer_use use,
		  struct pmutrace_error **err)
{
	static const char *const uses[] = {
		[PT_TRACER_LIVE] = "is read live",
		[PT_TRACER_FILE] = "records to a file",
		[PT_TRACER_FLIGHT] = "takes snapshots",
	};

	PT_TRY(pt_tracer_check(tracer, err));
	if (tracer->use && tracer->use != use)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "this tracer %s, and its events can be taken in only one way",
			       uses[tracer->use]);
	tracer->use = use;
	return 0;
}

static int describe_machine(struct pmutrace_reader *reader, struct pmutrace_error **err)
{
	struct pmutrace_source_info *info = &reader->info;
	struct utsname names = { 0 };
	struct pt_cpuset present;

	PT_TRY(pt_cpuset_read(reader->ctx, "present", &present, err));
	uname(&names);
	*info = (struct pmutrace_source_info){
		.format = "tracer",
		.compression = "none",
		.arch = pt_arena_strdup(&reader->arena, names.machine),
		.host = pt_arena_strdup(&reader->arena, names.nodename),
		.release = pt_arena_strdup(&reader->arena, names.release),
		.command_line = "",
		.flags = PMUTRACE_SOURCE_LIVE |
			 (PT_HOST_BIG_ENDIAN ? PMUTRACE_SOURCE_BIG_ENDIAN : 0),
		.long_size = sizeof(long),
	};
	pt_cpuset_for_each (cpu, &present)
		info->cpu_count = cpu + 1;
	return info->arch && info->host && info->release ? 0 : pt_no_memory(err);
}

static int open_poll(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	struct epoll_event event = { .events = EPOLLIN };

	tracer->reader.poll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (tracer->reader.poll_fd >= 0)
		tracer->tick = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (tracer->tick < 0 ||
	    epoll_ctl(tracer->reader.poll_fd, EPOLL_CTL_ADD, tracer->tick, &event))
		return pt_fail_errno(err, errno, "cannot make the tracer's descriptor");
	return 0;
}

PT_EXPORT int pmutrace_tracer_open(struct pmutrace_context *context,
				   const struct pmutrace_tracer_options *options,
				   struct pmutrace_tracer **tracer, struct pmutrace_error **err)
{
	PT_AUTO_CONTEXT struct pmutrace_context *ctx = NULL;

	PT_REQUIRE(err, tracer);
	PT_TRY(pt_context_get(context, &ctx, err));

	struct pmutrace_tracer *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);

	PT_AUTO_READER struct pmutrace_reader *reader = &made->reader;

	pt_reader_init(reader, &ops, pt_take(ctx));
	reader->unstarted = true;
	reader->scope = PT_SCOPE_MACHINE;
	made->owner = getpid();
	made->tick = made->pipe[0] = made->pipe[1] = -1;
	PT_TRY(pt_tracefs_find(reader->ctx, &made->tracefs, err));
	PT_TRY(pt_instance_sweep(reader->ctx, made->tracefs, err));
	PT_TRY(describe_machine(reader, err));
	PT_TRY(open_poll(made, err));
	PT_TRY(pt_tracer_new_buffer(made, "", options, err));
	PT_TRY(pt_tracer_read_headers(made, err));
	made->marker_path = pt_format("%s/trace_marker", made->buffers.items[0].instance.path);
	if (!made->marker_path)
		return pt_no_memory(err);
	*tracer = pt_container_of(pt_take(reader), struct pmutrace_tracer, reader);
	return 0;
}

PT_EXPORT int pmutrace_tracer_add_buffer(struct pmutrace_tracer *tracer, const char *name,
					 const struct pmutrace_tracer_options *options,
					 uint32_t *buffer, struct pmutrace_error **err)
{
	PT_TRY(pt_tracer_check(tracer, err));
	PT_REQUIRE(err, name && buffer);
	if (!*name || strlen(name) > LONGEST_BUFFER_NAME)
		return pt_fail(err, PMUTRACE_E_INVALID, "a buffer's name has from 1 to %d bytes",
			       LONGEST_BUFFER_NAME);
	if (tracer->started || tracer->follows || tracer->recording)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "add every buffer before the tracer follows, records or starts");
	if (tracer->buffers.count == MOST_BUFFERS)
		return pt_fail(err, PMUTRACE_E_LIMIT, "a tracer has at most %d buffers",
			       MOST_BUFFERS);
	pt_vec_for_each (other, &tracer->reader.buffers)
		if (!strcmp(other->name, name))
			return pt_fail(err, PMUTRACE_E_INVALID, "there is a buffer '%s' already",
				       name);
	PT_TRY(pt_tracer_new_buffer(tracer, name, options, err));
	*buffer = tracer->buffers.count - 1;
	return 0;
}

PT_EXPORT const char *pmutrace_tracer_marker_path(const struct pmutrace_tracer *tracer)
{
	return tracer ? tracer->marker_path : NULL;
}

PT_EXPORT struct pmutrace_reader *pmutrace_tracer_reader(struct pmutrace_tracer *tracer)
{
	return tracer ? &tracer->reader : NULL;
}

/* Every buffer is tried, so that one failure cannot leave the others running. */
static int switch_all(struct pmutrace_tracer *tracer, const char *on, struct pmutrace_error **err)
{
	int rc = 0;

	pt_vec_for_each (buffer, &tracer->buffers) {
		int one = pt_instance_write(&buffer->instance, "tracing_on", on, rc ? NULL : err);

		rc = rc ?: one;
	}
	return rc;
}

static int start_names(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	uint64_t now;

	if (!tracer->names.reader)
		PT_TRY(pt_name_watch_open(&tracer->names, &tracer->reader, tracer->tracefs,
					  tracer->layout, err));
	tracer->names.ancestors = &tracer->ancestors;
	PT_TRY(pt_name_watch_switch(&tracer->names, true, err));
	PT_TRY(pt_tracer_now(tracer, 0, &now, err));
	return pt_name_watch_update(&tracer->names, now, err);
}

PT_EXPORT int pmutrace_tracer_start(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	PT_TRY(pt_tracer_check(tracer, err));
	if (tracer->running)
		return 0;
	for (uint32_t i = 0; i < tracer->buffers.count; i++)
		if (!tracer->buffers.items[i].armed)
			PT_TRY(pt_tracer_arm(tracer, i, err));
	PT_TRY(start_names(tracer, err));
	/* A full disk ends a recording, but it is no reason not to run what was to be recorded. */
	if (tracer->recording && !tracer->partial.failure)
		pt_tracer_commit(tracer, 0, &tracer->partial.failure);
	PT_TRY(pt_tracer_date(tracer, err));
	if (!tracer->reader.began)
		PT_TRY(pt_tracer_now(tracer, 0, &tracer->reader.began, err));
	tracer->reader.ended = 0;
	pt_tracer_set_tick(tracer, false);

	int rc = switch_all(tracer, "1", err);

	if (rc) {
		switch_all(tracer, "0", NULL);
		return rc;
	}
	tracer->started = tracer->running = true;
	tracer->reader.unstarted = tracer->reader.at_end = tracer->last_round = false;
	return 0;
}

PT_EXPORT int pmutrace_tracer_stop(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	PT_TRY(pt_tracer_check(tracer, err));
	if (!tracer->running)
		return 0;
	PT_TRY(switch_all(tracer, "0", err));
	tracer->running = false;
	pt_tracer_set_tick(tracer, true);
	PT_TRY(pt_name_watch_switch(&tracer->names, false, err));
	PT_TRY(pt_tracer_now_or_later(tracer, &tracer->reader.ended, err));
	return pt_name_watch_complete(&tracer->names, tracer->reader.ended, err);
}

PT_EXPORT void pmutrace_tracer_free(struct pmutrace_tracer *tracer)
{
	if (!tracer)
		return;
	if (tracer->running && tracer->owner == getpid()) {
		switch_all(tracer, "0", NULL);
		pt_name_watch_switch(&tracer->names, false, NULL);
		tracer->running = false;
	}
	pt_recording_free(pt_take(tracer->recording));
	pt_tracer_forget_partial(tracer);
	pmutrace_reader_free(&tracer->reader);
}
