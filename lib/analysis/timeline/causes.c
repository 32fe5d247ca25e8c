// SPDX-License-Identifier: MIT
#include "analysis/timeline/causes.h"

#include "base/ascii.h"

#define MOST_PATTERNS 12

/* Calls such as read() can wait for anything, and are judged by the functions that they call. */
static const struct {
	const char *name;
	const char *syscalls[MOST_PATTERNS], *functions[MOST_PATTERNS];
} causes[PT_CAUSE_COUNT] = {
	// clang-format off
	[PT_CAUSE_UNKNOWN] = { "unknown" },
	[PT_CAUSE_CPU] = { "cpu" },
	[PT_CAUSE_RUN_QUEUE] = { "run-queue" },
	[PT_CAUSE_FAULTS] = { "faults", { NULL },
		{ "*exc_page_fault", "*do_page_fault", "page_fault", "do_mem_abort",
		  "handle_mm_fault" } },
	[PT_CAUSE_LOCK] = { "lock", { "futex*", "flock", "semop", "semtimedop*" },
		{ "futex_*wait*", "locks_lock_inode_wait", "fcntl_setlk*", "*mutex_lock*",
		  "rwsem_down_*" } },
	[PT_CAUSE_IO] = { "io", { "*sync", "sync*", "io_*getevents*" },
		{ "io_schedule*", "vfs_fsync*", "*_sync_file", "jbd2_*wait*", "submit_bio_wait",
		  "folio_wait_*", "wait_on_page_*", "balance_dirty_pages*", "*iomap_dio_rw" } },
	[PT_CAUSE_NETWORK] = { "network", { "accept*", "connect", "recv*", "send", "sendto", "send*msg" },
		{ "sock_*_iter", "sock_recvmsg", "sk_wait_data", "sk_stream_wait_*",
		  "unix_stream_*" } },
	[PT_CAUSE_PIPE] = { "pipe", { NULL }, { "*pipe_read", "*pipe_write" } },
	[PT_CAUSE_POLL] = { "poll", { "*poll", "ppoll*", "*select*", "epoll_*wait*" },
		{ "do_select", "ep_poll", "poll_schedule_timeout*" } },
	[PT_CAUSE_CHILD] = { "child", { "wait4", "waitid", "waitpid", "vfork" },
		{ "do_wait", "kernel_clone" } },
	[PT_CAUSE_SLEEP] = { "sleep", { "*nanosleep*", "pause", "rt_sigsuspend" },
		{ "do_nanosleep" } },
	[PT_CAUSE_STOPPED] = { "stopped" },
	[PT_CAUSE_BLOCKED] = { "blocked" },
	// clang-format on
};

const char *pt_cause_name(enum pt_cause cause)
{
	return causes[cause].name;
}

static enum pt_cause find_cause(const char *name, bool syscall)
{
	for (int cause = 0; cause < PT_CAUSE_COUNT; cause++)
		for (const char *const *pattern = syscall ? causes[cause].syscalls :
							    causes[cause].functions;
		     *pattern; pattern++)
			if (pt_glob(*pattern, name, false))
				return cause;
	return PT_CAUSE_UNKNOWN;
}

static enum pt_cause judge_function(struct pt_verdicts *verdicts, struct pt_stacks *stacks,
				    uint32_t function)
{
	uint32_t cause = pt_map_get(&verdicts->by_function, function);

	if (cause != PT_NONE)
		return cause;

	const char *name =
		pt_stacks_string_at(stacks, pt_stacks_function_at(stacks, function)->name);
	/* A call's own function has a name such as __x64_sys_fsync. */
	const char *call = strstr(name, "sys_");

	cause = call ? find_cause(call + strlen("sys_"), true) : find_cause(name, false);
	pt_stacks_got(stacks, pt_map_set(&verdicts->by_function, function, cause));
	return cause;
}

/* The outermost frame that tells decides: a lock inside of fsync() is still a wait for the disk. */
struct pt_stack_verdict pt_judge_stack(struct pt_verdicts *verdicts, struct pt_stacks *stacks,
				       uint32_t stack)
{
	while (verdicts->by_stack.count <= stack) {
		const struct pt_node *node = &stacks->items[verdicts->by_stack.count];
		struct pt_stack_verdict verdict = { 0 };

		if (verdicts->by_stack.count) {
			const struct pt_stack_frame *frame =
				pt_stacks_frame_at(stacks, node->frame);

			verdict = verdicts->by_stack.items[node->prefix];
			verdict.functions = pt_hash_u64(verdict.functions + frame->function + 1);
			if (!verdict.cause && frame->category == PT_CATEGORY_KERNEL)
				verdict.cause = judge_function(verdicts, stacks, frame->function);
		}
		if (!pt_stacks_got(stacks, pt_vec_push(&verdicts->by_stack, verdict)))
			return verdict;
	}
	return verdicts->by_stack.items[stack];
}

enum pt_cause pt_judge_wait(const struct pt_stretch *wait, enum pt_cause of_stack)
{
	if (wait->state == PT_STATE_RUNNABLE)
		return PT_CAUSE_RUN_QUEUE;
	if (wait->flags & PT_STRETCH_STOPPED)
		return PT_CAUSE_STOPPED;

	enum pt_cause cause = of_stack ?: wait->syscall ? find_cause(wait->syscall, true) : 0;

	if (cause || wait->state == PT_STATE_SLEEPING)
		return cause ?: PT_CAUSE_SLEEP;
	/* An interrupt that ends an uninterruptible wait is nearly always a device's. */
	return wait->flags & PT_STRETCH_BY_INTERRUPT ? PT_CAUSE_IO : PT_CAUSE_BLOCKED;
}

void pt_verdicts_free(struct pt_verdicts *verdicts)
{
	pt_vec_free(&verdicts->by_stack);
	pt_map_free(&verdicts->by_function);
}
