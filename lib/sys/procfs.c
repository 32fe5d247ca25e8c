// SPDX-License-Identifier: MIT
#include "sys/procfs.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/ascii.h"
#include "base/file.h"

#define PF_EXITING 4

/* The start of a file, as a string. Returns 0 or -errno. */
static int read_start(const char *path, char *text, size_t size)
{
	PT_AUTOCLOSE int fd = PT_RETRY(open(path, O_RDONLY | O_CLOEXEC));
	ssize_t length = fd < 0 ? -1 : PT_RETRY(read(fd, text, size - 1));

	text[length < 0 ? 0 : length] = '\0';
	return length < 0 ? -errno : 0;
}

uint64_t pt_ticks_to_ns(uint64_t ticks)
{
	return pt_mul_div(ticks, 1000000000, sysconf(_SC_CLK_TCK));
}

bool pt_task_stat(int32_t tid, bool whole, struct pt_task_stat *stat)
{
	enum {
		STATE = 3,
		PARENT,
		FLAGS = 9,
		USER = 14,
		SYSTEM,
		CHILD_USER,
		CHILD_SYSTEM,
		THREADS = 20,
		START = 22
	};
	uint64_t fields[START + 1] = { 0 };
	char path[64], text[1024];

	if (whole)
		snprintf(path, sizeof(path), "/proc/%d/stat", tid);
	else
		snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);
	read_start(path, text, sizeof(text));

	/* The name may itself hold spaces and parentheses. */
	const char *name = strchr(text, '('), *end = strrchr(text, ')');

	if (!name || !end || end < name || !end[1])
		return false;

	const char *at = end + 1;

	for (int field = STATE; at && field <= START; field++, at = strchr(at + 1, ' '))
		pt_scan_u64(at + 1, 10, &fields[field]);
	*stat = (struct pt_task_stat){
		.exited = end[2] == 'Z' || end[2] == 'X',
		.exiting = fields[FLAGS] & PF_EXITING,
		.state = end[2],
		.parent = fields[PARENT],
		.threads = fields[THREADS],
		.start_ns = pt_ticks_to_ns(fields[START]),
		.user_ns = pt_ticks_to_ns(fields[USER]),
		.system_ns = pt_ticks_to_ns(fields[SYSTEM]),
		.child_user_ns = pt_ticks_to_ns(fields[CHILD_USER]),
		.child_system_ns = pt_ticks_to_ns(fields[CHILD_SYSTEM]),
	};
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(end - name - 1), name + 1);
	return true;
}

static int read_task_file(int32_t tid, const char *file, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, file);
	return read_start(path, text, size);
}

/* The number on the line that starts with the key, as in "Tgid:  17" or "nr_switches  :  4". */
static bool find_number(const char *text, const char *key, uint64_t *number)
{
	const char *at = strstr(text, key);

	if (!at)
		return false;
	at += strlen(key);
	return pt_scan_u64(at + strspn(at, ": \t"), 10, number);
}

bool pt_task_runtime(int32_t tid, uint64_t *ns)
{
	char text[96];

	return !read_task_file(tid, "schedstat", text, sizeof(text)) && pt_scan_u64(text, 10, ns);
}

long pt_task_system_call(int32_t tid)
{
	char text[32];
	uint64_t number;

	read_task_file(tid, "syscall", text, sizeof(text));
	if (!strcmp(text, "running\n"))
		return PT_TASK_NOT_WAITING;
	return pt_scan_u64(text, 10, &number) ? (long)number : -1;
}

bool pt_task_switches(int32_t tid, uint64_t *switches)
{
	/* The counts come last, after two masks of CPUs and a list of groups. */
	char text[16384];
	uint64_t voluntary, forced;

	read_task_file(tid, "status", text, sizeof(text));
	if (!find_number(text, "\nvoluntary_ctxt_switches", &voluntary) ||
	    !find_number(text, "\nnonvoluntary_ctxt_switches", &forced))
		return false;
	*switches = voluntary + forced;
	return true;
}

bool pt_task_migrations(int32_t tid, uint64_t *migrations)
{
	char text[1024];

	read_task_file(tid, "sched", text, sizeof(text));
	return find_number(text, "\nse.nr_migrations", migrations);
}

int32_t pt_task_process(int32_t tid)
{
	char text[512];
	uint64_t process;

	PT_TRY(read_task_file(tid, "status", text, sizeof(text)));
	return find_number(text, "\nTgid", &process) ? (int32_t)process : -ESRCH;
}

bool pt_task_gone(int32_t tid, bool whole)
{
	struct pt_task_stat stat;

	/* A file that cannot be read proves nothing: descriptors may have run out. */
	if (!pt_task_stat(tid, whole, &stat))
		return kill(tid, 0) && errno == ESRCH;
	return stat.exited && (!whole || stat.threads <= 1);
}

int pt_each_number(const char *path, int (*visit)(void *data, int number), void *data)
{
	PT_AUTOCLOSE int dir = PT_RETRY(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	_Alignas(struct dirent64) char buffer[4096];
	long size;

	if (dir < 0)
		return -errno;
	while ((size = PT_RETRY(syscall(SYS_getdents64, dir, buffer, sizeof(buffer)))) > 0) {
		for (const char *at = buffer; at < buffer + size;) {
			const char *name = at + offsetof(struct dirent64, d_name);
			unsigned short length;
			uint64_t number;
			int rc;

			memcpy(&length, at + offsetof(struct dirent64, d_reclen), sizeof(length));
			at += length;
			if (pt_parse_u64(name, 10, &number) && number <= INT_MAX) {
				rc = visit(data, number);
				if (rc)
					return rc;
			}
		}
	}
	return size ? -errno : 0;
}
