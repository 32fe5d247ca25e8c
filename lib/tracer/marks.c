// SPDX-License-Identifier: MIT
/* An application's marks, as lines of text in the form that Android's atrace made common. */
#include <linux/magic.h>
#include <pmutrace/marks.h>
#include <sys/mman.h>
#include <sys/statfs.h>

#include "base/file.h"
#include "base/sized.h"
#include "tracer/tracer.h"

#define VARIABLE "PMUTRACE_MARKER"
/* Older kernels cut a line at 1024 bytes. */
#define LONGEST_NAME 900

struct pmutrace_marks {
	int fd; /* -1 if nobody listens */
	struct pmutrace_reader *tracer; /* or NULL */
	/* Our process id, in a page that fork() zeroes; or NULL, and then it is asked for each
	 * time. */
	int32_t *pid;
};

/* Text must not go into whatever other file the variable may name. 0 or -errno. */
static int open_marker(struct pmutrace_marks *marks, const char *path)
{
	const char *name = strrchr(path, '/');
	struct statfs system;

	if (!name || strcmp(name, "/trace_marker") != 0)
		return -EINVAL;
	if (PT_RETRY(statfs(path, &system)))
		return -errno;
	if (system.f_type != TRACEFS_MAGIC)
		return -EINVAL;
	marks->fd = PT_RETRY(open(path, O_WRONLY | O_CLOEXEC));
	return marks->fd < 0 ? -errno : 0;
}

static int32_t *map_pid_cache(void)
{
	void *page = mmap(NULL, sizeof(int32_t), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return NULL;
	if (!madvise(page, sizeof(int32_t), MADV_WIPEONFORK))
		return page;
	munmap(page, sizeof(int32_t));
	return NULL;
}

PT_EXPORT int pmutrace_marks_open(struct pmutrace_context *context,
				  const struct pmutrace_marks_options *options,
				  struct pmutrace_marks **marks, struct pmutrace_error **err)
{
	struct pmutrace_marks_options ours;

	PT_REQUIRE(err, marks);
	PT_TRY(pt_options(&ours, options, 0, err));

	const char *path = ours.tracer ? ours.tracer->marker_path : secure_getenv(VARIABLE);
	PT_AUTOFREE struct pmutrace_marks *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	made->fd = -1;

	int rc = path && *path ? open_marker(made, path) : 0;

	if (rc && ours.tracer)
		return pt_fail_errno(err, -rc, "cannot open %s", path);
	if (rc && context)
		pt_log(context, PMUTRACE_LOG_WARNING,
		       "marks go nowhere: " VARIABLE " names %s, which %s (error %d)", path,
		       rc == -EINVAL ? "is no trace marker" : "cannot be opened", -rc);
	if (made->fd >= 0)
		made->pid = map_pid_cache();
	if (ours.tracer)
		made->tracer = pt_reader_ref(&ours.tracer->reader);
	*marks = pt_take(made);
	return 0;
}

PT_EXPORT void pmutrace_marks_free(struct pmutrace_marks *marks)
{
	if (!marks)
		return;
	pt_close_at(&marks->fd);
	if (marks->pid)
		munmap(marks->pid, sizeof(*marks->pid));
	pmutrace_reader_free(marks->tracer);
	free(marks);
}

static int32_t process_id(const struct pmutrace_marks *marks)
{
	int32_t pid = marks->pid ? __atomic_load_n(marks->pid, __ATOMIC_RELAXED) : 0;

	if (pt_likely(pid))
		return pid;
	pid = getpid();
	if (marks->pid)
		__atomic_store_n(marks->pid, pid, __ATOMIC_RELAXED);
	return pid;
}

/* snprintf() is slow, and is not safe in a signal handler. */
static char *put_number(char *at, int64_t number)
{
	uint64_t left = number < 0 ? -(uint64_t)number : (uint64_t)number;
	char digits[20], *first = digits + sizeof(digits);

	*at++ = '|';
	if (number < 0)
		*at++ = '-';
	do
		*--first = (char)('0' + left % 10);
	while (left /= 10);
	return mempcpy(at, first, digits + sizeof(digits) - first);
}

static char *put_name(char *at, const char *name)
{
	size_t length = strnlen(name, LONGEST_NAME);

	/* Do not cut inside a UTF-8 character. */
	for (int back = 0; back < 3 && length && (name[length] & 0xc0) == 0x80; back++)
		length--;
	*at++ = '|';
	for (size_t i = 0; i < length; i++)
		*at++ = (char)((uint8_t)name[i] < ' ' ? ' ' : name[i]);
	return at;
}

static __attribute__((noinline)) void put(const struct pmutrace_marks *marks, char kind,
					  const char *name, int64_t value)
{
	char line[LONGEST_NAME + 64], *at = line;
	int saved = errno;

	*at++ = kind;
	at = put_number(at, process_id(marks));
	if (kind != 'E')
		at = put_name(at, name ?: "");
	if (kind == 'C')
		at = put_number(at, value);
	*at++ = '\n';
	/* It fails while the tracer is stopped, which is no concern of the application's. */
	PT_RETRY(write(marks->fd, line, at - line));
	errno = saved;
}

static bool active(const struct pmutrace_marks *marks)
{
	return marks && marks->fd >= 0;
}

PT_EXPORT int pmutrace_marks_active(const struct pmutrace_marks *marks)
{
	return active(marks);
}

PT_EXPORT void pmutrace_marks_instant(struct pmutrace_marks *marks, const char *name)
{
	if (active(marks))
		put(marks, 'I', name, 0);
}

PT_EXPORT void pmutrace_marks_begin(struct pmutrace_marks *marks, const char *name)
{
	if (active(marks))
		put(marks, 'B', name, 0);
}

PT_EXPORT void pmutrace_marks_end(struct pmutrace_marks *marks)
{
	if (active(marks))
		put(marks, 'E', NULL, 0);
}

PT_EXPORT void pmutrace_marks_value(struct pmutrace_marks *marks, const char *name, int64_t value)
{
	if (active(marks))
		put(marks, 'C', name, value);
}
