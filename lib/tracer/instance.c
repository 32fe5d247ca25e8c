// SPDX-License-Identifier: MIT
#include "tracer/instance.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/ascii.h"
#include "base/file.h"
#include "sys/directory.h"
#include "sys/procfs.h"

/* An instance is called pmutrace-PID-PIDNAMESPACE-TIME. */
#define PREFIX "pmutrace-"
#define FIRST_PID_NAMESPACE 0xeffffffc
#define FILE_LIMIT (256 << 20)
#define REMOVE_ATTEMPTS 10
#define REMOVE_PAUSE_US 5000

/* An instance starts with the options that the top level has. Old kernels lack some of these. */
static const char *const settings[][2] = {
	{ "options/overwrite", "1" },	   { "options/markers", "1" },
	{ "options/function-trace", "1" }, { "options/block", "0" },
	{ "options/stacktrace", "0" },	   { "options/userstacktrace", "0" },
	{ "options/event-fork", "0" },	   { "options/function-fork", "0" },
	{ "buffer_percent", "25" },
};

static uint64_t pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ? FIRST_PID_NAMESPACE : status.st_ino;
}

bool pt_in_first_pid_namespace(void)
{
	return pid_namespace() == FIRST_PID_NAMESPACE;
}

static bool join(char path[PATH_MAX], const char *directory, const char *file)
{
	return snprintf(path, PATH_MAX, "%s/%s", directory, file) < PATH_MAX;
}

int pt_instance_open(const struct pt_instance *instance, const char *file, int flags)
{
	char path[PATH_MAX];

	return join(path, instance->path, file) ? pt_unshared_open(path, flags) : -ENAMETOOLONG;
}

int pt_instance_open_cpu(const struct pt_instance *instance, int cpu, int *fd,
			 struct pmutrace_error **err)
{
	char file[64];

	snprintf(file, sizeof(file), "per_cpu/cpu%d/trace_pipe_raw", cpu);
	*fd = pt_instance_open(instance, file, O_RDONLY | O_NONBLOCK);
	return *fd < 0 ? pt_fail_errno(err, -*fd, "cannot open %s/%s", instance->path, file) : 0;
}

int pt_instance_try(const struct pt_instance *instance, const char *file, const char *text)
{
	PT_AUTO_UNSHARED int fd = pt_instance_open(instance, file, O_WRONLY);

	if (fd < 0)
		return fd;
	for (size_t left = strlen(text); left;) {
		ssize_t done = PT_RETRY(write(fd, text, left));

		if (done <= 0)
			return done ? -errno : -EIO;
		text += done;
		left -= done;
	}
	return 0;
}

int pt_instance_write(const struct pt_instance *instance, const char *file, const char *text,
		      struct pmutrace_error **err)
{
	int rc = pt_instance_try(instance, file, text);

	return rc ? pt_fail_errno(err, -rc, "cannot write '%.80s' to %s/%s", text, instance->path,
				  file) :
		    0;
}

int pt_tracer_read_file(const char *directory, const char *file, struct pt_text *text,
			struct pmutrace_error **err)
{
	char path[PATH_MAX];

	if (!join(path, directory, file))
		return pt_fail_errno(err, ENAMETOOLONG, "cannot read %s/%s", directory, file);
	pt_text_clear(text);
	return pt_file_read(AT_FDCWD, path, FILE_LIMIT, text, err);
}

int pt_instance_read(const struct pt_instance *instance, const char *file, struct pt_text *text,
		     struct pmutrace_error **err)
{
	PT_AUTO_UNSHARED int fd = pt_instance_open(instance, file, O_RDONLY);

	if (fd < 0)
		return pt_fail_errno(err, -fd, "cannot open %s/%s", instance->path, file);
	pt_text_clear(text);
	return pt_file_slurp(fd, file, FILE_LIMIT, text, err);
}

/* Leave an instance that cannot be removed yet with no cost to the machine. */
static void disarm(const struct pt_instance *instance)
{
	pt_instance_try(instance, "tracing_on", "0");
	pt_instance_try(instance, "events/enable", "0");
	pt_instance_try(instance, "current_tracer", "nop");
	pt_instance_try(instance, "buffer_size_kb", "1");
}

enum owner {
	NOT_OURS,
	ALIVE,
	DEAD,
	THIS_PROCESS,
	ELSEWHERE
};

static enum owner owner_of(const char *name, uint64_t our_namespace)
{
	const char *at = pt_skip_prefix(name, PREFIX);
	uint64_t numbers[3];

	for (size_t i = 0; i < PT_COUNT(numbers); i++) {
		at = at ? pt_scan_u64(at, 10, &numbers[i]) : NULL;
		if (!at || *at++ != (i + 1 < PT_COUNT(numbers) ? '-' : '\0'))
			return NOT_OURS;
	}
	if (numbers[0] > INT32_MAX)
		return NOT_OURS;
	if (numbers[1] != our_namespace)
		return ELSEWHERE;
	if (numbers[0] == (uint64_t)getpid())
		return THIS_PROCESS;
	return pt_task_gone((int32_t)numbers[0], true) ? DEAD : ALIVE;
}

/*
 * Returns a descriptor that holds the folder's lock, or -errno. It keeps a sweep, by any thread or
 * process, from coming between a mkdir and its claim. The kernel finds an instance by its address,
 * so a claim that meets a removal can land on the next instance that is made.
 */
static int lock_instances(const char *tracefs)
{
	char path[PATH_MAX];
	int fd =
		join(path, tracefs, "instances") ? pt_unshared_open(path, O_RDONLY) : -ENAMETOOLONG;

	if (fd < 0 || !PT_RETRY(flock(fd, LOCK_EX)))
		return fd;

	int errnum = errno;

	pt_unshared_close(&fd);
	return -errnum;
}

int pt_instance_sweep(const struct pmutrace_context *ctx, const char *tracefs,
		      struct pmutrace_error **err)
{
	PT_AUTO_ARENA struct pt_arena arena = { 0 };
	PT_AUTO_DIRECTORY struct pt_directory directory = { 0 };
	char parent[PATH_MAX], path[PATH_MAX];
	uint64_t ours = pid_namespace();
	PT_AUTO_UNSHARED int lock = lock_instances(tracefs);

	if (lock < 0 || !join(parent, tracefs, "instances"))
		return 0;
	PT_TRY(pt_directory_read(parent, &arena, &directory, err));
	pt_vec_for_each (name, &directory.names) {
		enum owner owner = owner_of(*name, ours);

		/* One that is in use is safe: its owner's claim makes the kernel refuse. */
		if (owner >= DEAD && join(path, parent, *name) && !PT_RETRY(rmdir(path)))
			pt_log(ctx, PMUTRACE_LOG_INFO, "removed %s, which was left behind", path);
	}
	return 0;
}

static int refused(const char *tracefs, int errnum, struct pmutrace_error **err)
{
	int rc = pt_fail_errno(err, errnum, "cannot make a tracing instance in %s/instances",
			       tracefs);

	if (errnum == EROFS)
		pt_error_hint(err, "as root: mount -o remount,rw %s", tracefs);
	else if (rc == PMUTRACE_E_PERMISSION)
		pt_error_hint(err, "tracing needs root, and a kernel that is not locked down");
	return rc;
}

static int settle(const struct pt_instance *instance, struct pmutrace_error **err)
{
	PT_TRY(pt_instance_write(instance, "tracing_on", "0", err));
	/*
	 * The top buffer gets its size when events are first set anywhere. On older kernels,
	 * resizing an instance before that would leave it tiny for good.
	 */
	PT_TRY(pt_instance_write(instance, "set_event", "\n", err));
	/* If we die, closing the claim stops the tracing and frees the buffers. */
	PT_TRY(pt_instance_write(instance, "options/disable_on_free", "1", err));
	for (size_t i = 0; i < PT_COUNT(settings); i++) {
		int rc = pt_instance_try(instance, settings[i][0], settings[i][1]);

		if (rc && rc != -ENOENT)
			return pt_fail_errno(err, -rc, "cannot set %s/%s", instance->path,
					     settings[i][0]);
	}
	return 0;
}

static int make_claimed(const char *tracefs, struct pt_instance *instance,
			struct pmutrace_error **err)
{
	PT_AUTO_UNSHARED int lock = lock_instances(tracefs);
	PT_AUTOFREE char *path = pt_format("%s/instances/" PREFIX "%d-%" PRIu64 "-%" PRIu64,
					   tracefs, getpid(), pid_namespace(), pt_monotonic_ns());

	if (lock < 0)
		return refused(tracefs, -lock, err);
	if (!path)
		return pt_no_memory(err);
	if (PT_RETRY(mkdir(path, 0700)))
		return refused(tracefs, errno, err);
	instance->path = pt_take(path);
	instance->claim = pt_instance_open(instance, "free_buffer", O_WRONLY);
	return instance->claim < 0 ? refused(tracefs, -instance->claim, err) : 0;
}

int pt_instance_make(const char *tracefs, struct pt_instance *instance, struct pmutrace_error **err)
{
	PT_TRY(make_claimed(tracefs, instance, err));
	return settle(instance, err);
}

static void remove_instance(const struct pmutrace_context *ctx, const struct pt_instance *instance)
{
	/* Another thread's child holds copies of our descriptors until its exec. */
	for (int attempt = 0; attempt < REMOVE_ATTEMPTS; attempt++) {
		if (!PT_RETRY(rmdir(instance->path)) || errno == ENOENT || errno == ENODEV)
			return;
		usleep(REMOVE_PAUSE_US);
	}
	disarm(instance);
	pt_log(ctx, PMUTRACE_LOG_WARNING,
	       "another process holds %s open; it is stopped, and a later tracer will remove it",
	       instance->path);
}

void pt_instance_free(const struct pmutrace_context *ctx, struct pt_instance *instance, bool owner)
{
	if (!instance->path)
		return;
	pt_unshared_close(&instance->claim);
	if (owner)
		remove_instance(ctx, instance);
	free(pt_take(instance->path));
}
