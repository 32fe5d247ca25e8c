// SPDX-License-Identifier: MIT
/* The per-CPU files of a tracer: pages, statistics, the time, and waiting. */
#include <poll.h>
#include <stdio.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/ascii.h"
#include "base/file.h"
#include "tracer/tracer.h"

#define TICK_NS 50000000

int pt_tracer_cpu_failed(const struct pt_tracer_cpu *stream, int errnum,
			 struct pmutrace_error **err)
{
	/* A CPU that has never been online has no buffer. */
	if (errnum == EAGAIN || errnum == ENODEV)
		return 0;
	return pt_fail_errno(err, errnum, "cannot read the trace of CPU %u", stream->cpu);
}

int pt_tracer_cpu_damaged(const struct pt_tracer_cpu *stream, struct pmutrace_error **err)
{
	return pt_fail(err, PMUTRACE_E_CORRUPT, "the kernel gave a damaged trace page for CPU %u",
		       stream->cpu);
}

int pt_tracer_cpu_read(const struct pmutrace_tracer *tracer, const struct pt_tracer_cpu *stream,
		       void *page, struct pmutrace_error **err)
{
	ssize_t got = PT_RETRY(read(stream->fd, page, tracer->layout.size));

	if (got <= 0)
		return got ? pt_tracer_cpu_failed(stream, errno, err) : 0;
	return got == tracer->layout.size ? 1 : pt_tracer_cpu_damaged(stream, err);
}

int pt_tracer_cpu_stats(const struct pmutrace_tracer *tracer, struct pt_tracer_cpu *stream,
			bool keep, char stats[PT_STATS_SIZE], struct pmutrace_error **err)
{
	const struct pt_instance *instance = &tracer->buffers.items[stream->buffer].instance;
	PT_AUTO_UNSHARED int opened = -1;
	char file[64];
	int fd = stream->stats_fd;

	snprintf(file, sizeof(file), "per_cpu/cpu%u/stats", stream->cpu);
	if (fd < 0)
		fd = opened = pt_instance_open(instance, file, O_RDONLY);
	if (fd < 0)
		return pt_fail_errno(err, -fd, "cannot open %s/%s", instance->path, file);

	/* The kernel writes the text anew for each call, so a second would not continue it. */
	ssize_t size = PT_RETRY(pread(fd, stats, PT_STATS_SIZE - 1, 0));

	if (size < 0)
		return pt_fail_errno(err, errno, "cannot read %s/%s", instance->path, file);
	stats[size] = '\0';
	if (keep && opened >= 0)
		stream->stats_fd = pt_take_fd(&opened);
	return 0;
}

/* Returns what follows the number, or NULL and 0 if there is none. */
static const char *statistic(const char *stats, const char *label, uint64_t *value)
{
	const char *at = strstr(stats, label);

	*value = 0;
	if (!at)
		return NULL;
	at += strlen(label);
	return pt_scan_u64(at + strspn(at, " "), 10, value);
}

int pt_tracer_update_totals(struct pmutrace_reader *reader, struct pmutrace_error **err)
{
	static const char *const labels[] = { "\noverrun:", "\ncommit overrun:",
					      "\ndropped events:" };
	struct pmutrace_tracer *tracer = pt_container_of(reader, struct pmutrace_tracer, reader);
	char stats[PT_STATS_SIZE];
	uint64_t lost = 0, value;

	pt_vec_for_each (stream, &tracer->streams) {
		PT_TRY(pt_tracer_cpu_stats(tracer, stream, tracer->running, stats, err));
		for (size_t i = 0; i < PT_COUNT(labels); i++)
			lost += statistic(stats, labels[i], &value) ? value : 0;
	}
	reader->totals.lost = lost;
	return 0;
}

/* A time namespace shifts clock_gettime() but not the trace, so only the kernel is asked. */
int pt_tracer_now(const struct pmutrace_tracer *tracer, uint32_t buffer, uint64_t *now,
		  struct pmutrace_error **err)
{
	struct pt_tracer_cpu *stream = tracer->streams.items;
	char stats[PT_STATS_SIZE];
	uint64_t microseconds;

	while (stream->buffer != buffer)
		stream++;
	PT_TRY(pt_tracer_cpu_stats(tracer, stream, true, stats, err));

	const char *rest = statistic(stats, "\nnow ts:", now);

	if (!rest)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "tracefs does not tell the time");
	if (*rest == '.' && pt_scan_u64(rest + 1, 10, &microseconds))
		*now = *now * PT_NS_PER_S + microseconds * 1000;
	return 0;
}

int pt_tracer_now_or_later(const struct pmutrace_tracer *tracer, uint64_t *now,
			   struct pmutrace_error **err)
{
	PT_TRY(pt_tracer_now(tracer, 0, now, err));
	if (tracer->reader.buffers.items[0].flags & PMUTRACE_BUFFER_NANOSECONDS)
		*now += 1000;
	return 0;
}

int pt_tracer_date(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	struct pmutrace_source_info *info = &tracer->reader.info;

	if (info->wall_time_ns)
		return 0;
	PT_TRY(pt_tracer_now(tracer, 0, &info->clock_time, err));
	info->wall_time_ns = pt_clock_ns(CLOCK_REALTIME);
	return 0;
}

void pt_tracer_set_tick(const struct pmutrace_tracer *tracer, bool at_once)
{
	struct itimerspec when = { .it_value.tv_nsec = at_once ? 1 : TICK_NS };

	timerfd_settime(tracer->tick, 0, &when, NULL);
}

bool pt_tracer_wait(const struct pmutrace_tracer *tracer, int32_t timeout_ms)
{
	struct pollfd wanted = { .fd = tracer->reader.poll_fd, .events = POLLIN };

	return poll(&wanted, 1, timeout_ms) > 0;
}
