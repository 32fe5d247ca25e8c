// SPDX-License-Identifier: MIT
#include "sampler/blocked.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/uio.h>

#include "base/ascii.h"
#include "base/file.h"
#include "base/map.h"
#include "sys/procfs.h"

/* The most of one stack that is copied; and the same once all copies have passed the budget. */
#define STACK_BYTES ((size_t)256 << 10)
#define SHORT_STACK_BYTES ((size_t)16 << 10)
#define BUDGET ((size_t)64 << 20)
#define MOST_CGROUP_DEPTH 64
#define MOST_LIST_TEXT ((size_t)64 << 20)

/* The PERF_REG_* bits of the stack pointer and the pc, which are all that /proc shows. */
#ifdef __aarch64__
#define SP_AND_PC (3ULL << 31)
#else
#define SP_AND_PC (3ULL << 7)
#endif

struct roll {
	struct pt_pending *pending;
	const struct pmutrace_target *target;
	uint64_t time;
	uint32_t event;
	uint8_t *room; /* for one stack; NULL if none are wanted */
	size_t copied;
	int32_t process; /* whose threads are being listed */
};

static bool read_value(int32_t tid, const char *name, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
	return pt_file_value(AT_FDCWD, path, text, size) > 0;
}

static bool has_user(int32_t tid, uint32_t uid)
{
	char status[8192];
	const char *line = read_value(tid, "status", status, sizeof(status)) ?
				   strstr(status, "\nUid:\t") :
				   NULL;
	uint64_t real;

	return line && pt_scan_u64(line + 6, 10, &real) && real == uid;
}

/* The line of a thread that is not running ends with its stack pointer and its pc. */
static bool parse_registers(const char *line, uint64_t *registers)
{
	registers[0] = registers[1] = 0;
	for (const char *at = line; at && (at = strstr(at, " 0x"));) {
		registers[0] = registers[1];
		at = pt_scan_u64(at + 3, 16, &registers[1]);
	}
	return registers[0] && registers[1];
}

/* False if memory ran out. Reading another task's registers or memory needs the right to trace it.
 */
static bool copy_stack(struct roll *r, int32_t tid, struct pmutrace_record *record)
{
	struct pt_arena *arena = &r->pending->arena;
	size_t most = r->copied < BUDGET ? STACK_BYTES : SHORT_STACK_BYTES;
	char before[256], after[256];
	uint64_t registers[2];

	if (!read_value(tid, "syscall", before, sizeof(before)) ||
	    !parse_registers(before, registers))
		return true;
	record->ip = registers[1];

	struct iovec ours = { r->room, most }, theirs = { (void *)(uintptr_t)registers[0], most };
	ssize_t size = r->room ? process_vm_readv(tid, &ours, 1, &theirs, 1, 0) : 0;

	/* If it has woken meanwhile, the copy is of no one moment. */
	if (size <= 0 || !read_value(tid, "syscall", after, sizeof(after)) ||
	    strcmp(before, after) != 0)
		return true;
	r->copied += size;

	struct pmutrace_record_sample detail = {
		.size = sizeof(detail),
		.user_registers = (void *)pt_arena_copy(arena, registers, sizeof(registers)),
		.user_register_mask = SP_AND_PC,
		.user_stack = pt_arena_copy(arena, r->room, size),
		.user_stack_size = size,
		.user_abi = PERF_SAMPLE_REGS_ABI_64,
	};

	record->detail = pt_arena_copy(arena, &detail, sizeof(detail));
	return detail.user_registers && detail.user_stack && record->detail;
}

/* Returns 0 or -ENOMEM, as do the visitors below. */
static int add_thread(void *data, int tid)
{
	struct roll *r = data;
	struct pmutrace_record record =
		pt_made_record(PMUTRACE_RECORD_SAMPLE, r->time, r->process, tid);
	struct pt_task_stat stat;

	if (r->process <= 0 || !pt_task_stat(tid, false, &stat) || stat.exiting ||
	    stat.state == 'R')
		return 0;
	if (!pt_vec_reserve(&r->pending->records, 2))
		return -ENOMEM;
	record.flags = PMUTRACE_RECORD_ONGOING;
	record.event = r->event;
	if (r->event != PT_NONE &&
	    (r->target->kind != PT_TARGET_USER || has_user(tid, r->target->uid)) &&
	    !copy_stack(r, tid, &record))
		return -ENOMEM;
	if (record.ip)
		r->pending->records.items[r->pending->records.count++] = record;
	record = pt_made_record(PMUTRACE_RECORD_SWITCH_OUT, r->time, r->process, tid);
	record.flags = PMUTRACE_RECORD_ONGOING | (stat.state == 'D' ? PMUTRACE_RECORD_BLOCKED : 0);
	r->pending->records.items[r->pending->records.count++] = record;
	return 0;
}

static int add_process(void *data, int pid)
{
	struct roll *r = data;
	char path[32];

	r->process = pid;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return pt_each_number(path, add_thread, r) == -ENOMEM ? -ENOMEM : 0;
}

/* Takes the descriptor of the cgroup's directory over. */
static int add_cgroup(struct roll *r, int fd, int depth)
{
	PT_AUTO_TEXT struct pt_text list = { 0 };
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	uint64_t tid;
	int rc = 0;

	if (!directory) {
		pt_close_at(&fd);
		return 0;
	}
	pt_file_read(fd, r->target->cgroup_id ? "cgroup.threads" : "tasks", MOST_LIST_TEXT, &list,
		     NULL);
	for (const char *at = list.data; !rc && at && (at = pt_scan_u64(at, 10, &tid));
	     at += !!*at) {
		r->process = pt_task_process((int32_t)tid);
		rc = add_thread(r, (int)tid);
	}
	for (struct dirent *entry;
	     !rc && depth < MOST_CGROUP_DEPTH && (entry = readdir(directory));)
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			rc = add_cgroup(r, openat(fd, entry->d_name, O_RDONLY | O_CLOEXEC),
					depth + 1);
	closedir(directory);
	return rc;
}

int pt_blocked_add(struct pt_pending *pending, const struct pmutrace_target *target,
		   const pt_places *threads, uint64_t time, uint32_t event, bool stacks,
		   struct pmutrace_error **err)
{
	PT_AUTOFREE uint8_t *room = stacks ? malloc(STACK_BYTES) : NULL;
	struct roll r = { pending, target, time, event, room };
	int rc = stacks && !room ? -ENOMEM : 0;

	/* A thread that woke on another CPU would seem to wait for ever. */
	if (target->cpus)
		return 0;
	if (target->kind == PT_TARGET_CGROUP)
		rc = rc ?: add_cgroup(&r, openat(target->cgroup_fd, ".", O_RDONLY | O_CLOEXEC), 0);
	else if (!pt_target_has_tasks(target))
		rc = rc ?: pt_each_number("/proc", add_process, &r);
	pt_vec_for_each (thread, threads) {
		r.process = thread->process;
		rc = rc ?: add_thread(&r, thread->pid);
	}
	return rc == -ENOMEM ? pt_no_memory(err) : 0;
}
