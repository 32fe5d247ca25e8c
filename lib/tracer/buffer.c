// SPDX-License-Identifier: MIT
/* Setting up one buffer of a tracer. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>

#include "base/ascii.h"
#include "base/file.h"
#include "base/sized.h"
#include "sys/cpuset.h"
#include "tracer/tracer.h"

#define KIB 1024
#define DEFAULT_SIZE (4 << 20)
#define LEAST_DEFAULT_SIZE (1 << 20)
#define DEFAULT_TOTAL (256 << 20)
#define KNOWN_FLAGS \
	(PMUTRACE_TRACER_STACKS | PMUTRACE_TRACER_IGNORE_CALLER | PMUTRACE_TRACER_USER_STACKS)

/* Whether a list of words, one of which may be in brackets, has this one. */
static bool has_word(const char *list, const char *word)
{
	for (size_t length; *(list += strspn(list, " []\n")); list += length) {
		length = strcspn(list, " []\n");
		if (length == strlen(word) && !memcmp(list, word, length))
			return true;
	}
	return false;
}

static int set_clock(const struct pt_instance *instance, const char *clock,
		     struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text clocks = { 0 };

	PT_TRY(pt_instance_read(instance, "trace_clock", &clocks, err));
	if (has_word(clocks.data, clock))
		return pt_instance_write(instance, "trace_clock", clock, err);
	pt_error_set(err, PMUTRACE_E_NOT_FOUND, 0, -1, "there is no trace clock '%s'", clock);
	pt_error_hint(err, "this kernel has: %.*s", (int)strcspn(clocks.data, "\n"), clocks.data);
	return PMUTRACE_E_NOT_FOUND;
}

static int set_size(const struct pmutrace_tracer *tracer, struct pt_tracer_buffer *buffer,
		    uint64_t size, struct pmutrace_error **err)
{
	uint64_t page = getpagesize(), cpus = PT_MAX(tracer->reader.info.cpu_count, 1U);
	uint64_t most = (uint64_t)sysconf(_SC_PHYS_PAGES) * page / 2 / cpus;
	char text[32];

	if (!size)
		size = PT_MAX(PT_MIN(DEFAULT_TOTAL / cpus, DEFAULT_SIZE), LEAST_DEFAULT_SIZE);
	/* The kernel would try, and wake the out-of-memory killer. */
	if (size > most)
		return pt_fail(err, PMUTRACE_E_LIMIT,
			       "buffers of %" PRIu64 " KiB for each CPU would take over half of "
			       "the memory: the most is %" PRIu64 " KiB",
			       size / KIB, most / KIB);
	/* The kernel's size leaves out the pages' headers and the reader's page. */
	buffer->pages = size / (page - 16) + 4;
	snprintf(text, sizeof(text), "%" PRIu64, PT_ROUND_UP(size, KIB) / KIB);
	return pt_instance_write(&buffer->instance, "buffer_size_kb", text, err);
}

/* A kernel can offer the tracers and yet refuse every file that controls them. */
static int check_function_access(const struct pt_instance *instance, struct pmutrace_error **err)
{
	if (pt_instance_try(instance, "set_ftrace_filter", "") != -EPERM)
		return 0;
	pt_error_set(err, PMUTRACE_E_PERMISSION, EPERM, -1,
		     "this kernel forbids tracing functions");
	pt_error_hint(err, "trace events instead, or sample stacks");
	return PMUTRACE_E_PERMISSION;
}

static int choose_tracer(const struct pmutrace_tracer *tracer, struct pt_tracer_buffer *buffer,
			 const char *name, struct pmutrace_error **err)
{
	static const char *const known[] = { "function", "function_graph" };
	PT_AUTO_TEXT struct pt_text offered = { 0 };

	for (size_t i = 0; i < PT_COUNT(known); i++)
		if (!strcmp(name, known[i]))
			buffer->function_tracer = known[i];
	if (!buffer->function_tracer)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "the function tracer is 'function' or 'function_graph', not '%s'",
			       name);
	PT_TRY(pt_instance_read(&buffer->instance, "available_tracers", &offered, err));
	if (has_word(offered.data, name))
		return check_function_access(&buffer->instance, err);
	PT_TRY(pt_tracer_read_file(tracer->tracefs, "available_tracers", &offered, err));
	if (!has_word(offered.data, name))
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "this kernel was built without the %s tracer", name);
	pt_error_set(err, PMUTRACE_E_UNSUPPORTED, 0, -1,
		     "this kernel offers the %s tracer only at the top level of tracefs, which "
		     "belongs to everyone and is never changed",
		     name);
	pt_error_hint(err, "use the function tracer, or Linux 6.11 or later");
	return PMUTRACE_E_UNSUPPORTED;
}

static int choose_functions(const struct pt_instance *instance, const char *list,
			    struct pmutrace_error **err)
{
	char pattern[256];

	for (size_t length; *(list += strspn(list, " \t\r\n")); list += length) {
		length = strcspn(list, " \t\r\n");
		/* After a colon come commands, some of which act on the whole machine. */
		if (length > sizeof(pattern) - 2 || memchr(list, ':', length) || pt_is_digit(*list))
			return pt_fail(err, PMUTRACE_E_INVALID,
				       "'%.*s' is not a pattern of function names", (int)length,
				       list);
		/* Without the space, the kernel would parse it at the close, and hide a failure. */
		snprintf(pattern, sizeof(pattern), "%.*s ", (int)length, list);

		int rc = pt_instance_try(instance, "set_ftrace_filter", pattern);

		if (rc == -EINVAL)
			return pt_fail(err, PMUTRACE_E_NOT_FOUND,
				       "no kernel function that can be traced matches '%.*s'",
				       (int)length, list);
		if (rc)
			return pt_fail_errno(err, -rc, "the kernel refuses to trace functions");
	}
	return 0;
}

static int set_up(struct pmutrace_tracer *tracer, struct pt_tracer_buffer *buffer,
		  const struct pmutrace_tracer_options *options, struct pmutrace_error **err)
{
	const struct pt_instance *instance = &buffer->instance;

	PT_TRY(pt_instance_make(tracer->tracefs, &buffer->instance, err));
	if (options->function_tracer)
		PT_TRY(choose_tracer(tracer, buffer, options->function_tracer, err));
	if (options->functions)
		PT_TRY(choose_functions(instance, options->functions, err));
	if (options->flags & PMUTRACE_TRACER_STACKS)
		PT_TRY(pt_instance_write(instance, "options/stacktrace", "1", err));
	if (options->flags & PMUTRACE_TRACER_USER_STACKS)
		PT_TRY(pt_instance_write(instance, "options/userstacktrace", "1", err));
	PT_TRY(set_clock(instance, options->clock, err));
	return set_size(tracer, buffer, options->buffer_size, err);
}

int pt_tracer_new_buffer(struct pmutrace_tracer *tracer, const char *name,
			 const struct pmutrace_tracer_options *callers, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = &tracer->reader;
	struct pmutrace_tracer_options options;

	PT_TRY(pt_options(&options, callers, KNOWN_FLAGS, err));
	if (options.functions && !options.function_tracer)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "functions are given, but no tracer for them");
	if (!options.clock)
		options.clock = reader->buffers.count ? reader->buffers.items[0].clock : "mono";
	if (!pt_vec_reserve(&tracer->buffers, 1))
		return pt_no_memory(err);

	struct pt_tracer_buffer buffer = { .flags = options.flags };
	int rc = set_up(tracer, &buffer, &options, err) ?:
			 pt_reader_add_buffer(reader, name, options.clock, err);

	if (rc) {
		pt_instance_free(reader->ctx, &buffer.instance, true);
		return rc;
	}
	if (buffer.function_tracer || (buffer.flags & PMUTRACE_TRACER_STACKS))
		pt_tracer_want_symbols(tracer);
	reader->buffers.items[tracer->buffers.count].page_size = getpagesize();
	tracer->buffers.items[tracer->buffers.count++] = buffer;
	return 0;
}

static int ignore_caller(const struct pt_tracer_buffer *buffer, struct pmutrace_error **err)
{
	static const char *const files[] = { "set_event_notrace_pid", "set_ftrace_notrace_pid" };
	char tid[16];

	snprintf(tid, sizeof(tid), "%d", gettid());
	for (int i = 0; i < (buffer->function_tracer ? 2 : 1); i++) {
		int rc = pt_instance_try(&buffer->instance, files[i], tid);

		/* Before Linux 5.7 there is no way, and the caller is traced like anyone. */
		if (rc && rc != -ENOENT)
			return pt_fail_errno(err, -rc, "cannot leave the caller out of the trace");
	}
	return 0;
}

static int open_stream(struct pmutrace_tracer *tracer, uint32_t buffer, int cpu, bool online,
		       struct pmutrace_error **err)
{
	const struct pt_instance *instance = &tracer->buffers.items[buffer].instance;
	struct epoll_event event = { .events = EPOLLIN };
	PT_AUTO_UNSHARED int fd = -1;

	if (!pt_vec_reserve(&tracer->streams, 1))
		return pt_no_memory(err);
	PT_TRY(pt_instance_open_cpu(instance, cpu, &fd, err));
	/* An offline CPU would poll as an error for ever. If it comes back, the timer finds it. */
	if (online && epoll_ctl(tracer->reader.poll_fd, EPOLL_CTL_ADD, fd, &event))
		return pt_fail_errno(err, errno, "cannot poll CPU %d of %s", cpu, instance->path);
	tracer->streams.items[tracer->streams.count++] = (struct pt_tracer_cpu){
		.fd = pt_take_fd(&fd), .stats_fd = -1, .buffer = buffer, .cpu = cpu
	};
	return 0;
}

int pt_tracer_arm(struct pmutrace_tracer *tracer, uint32_t index, struct pmutrace_error **err)
{
	struct pt_tracer_buffer *buffer = &tracer->buffers.items[index];
	struct pt_cpuset present, online;
	size_t before = tracer->streams.count;
	int rc = 0;

	PT_TRY(pt_cpuset_read(tracer->reader.ctx, "present", &present, err));
	PT_TRY(pt_cpuset_read(tracer->reader.ctx, "online", &online, err));
	if ((buffer->flags & PMUTRACE_TRACER_IGNORE_CALLER) && !tracer->follows_tasks &&
	    pt_in_first_pid_namespace())
		PT_TRY(ignore_caller(buffer, err));
	/* It slows the whole kernel, so it comes late; but the kernel refuses once a stream is
	 * open. */
	if (buffer->function_tracer)
		PT_TRY(pt_instance_write(&buffer->instance, "current_tracer",
					 buffer->function_tracer, err));
	pt_cpuset_for_each (cpu, &present)
		rc = rc ?: open_stream(tracer, index, cpu, pt_cpuset_has(&online, cpu), err);
	while (rc && tracer->streams.count > before)
		pt_unshared_close(&tracer->streams.items[--tracer->streams.count].fd);
	buffer->armed = !rc;
	return rc;
}
