// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Exact counts: whenever a CPU's task or its user changes, the task gets what was counted since. */
#include "sums.h"

#define CHANGE_JIFFIES 250
#define TRIAL_JIFFIES 1000
#define MISSED_JIFFIES 100000
#define X32_BIT 0x40000000ULL

/*
 * A context switch cannot be interrupted. Elsewhere one may come between reading a counter and
 * storing the reading; it has then credited this task with the same counts, and more.
 */
INLINE uint64_t advance(uint64_t *last, uint64_t before, uint64_t now, bool interruptible)
{
	if (!interruptible)
		*last = now;
	else if (__sync_val_compare_and_swap(last, before, now) != before)
		return 0;
	return now - before;
}

/* The real credentials: a file system may lend a task another user's while it works for it. */
INLINE uint32_t uid_of(uint64_t task)
{
	return peek32(peek64(task + PARAM(TASK_CRED)) + PARAM(CRED_UID));
}

/* The idle tasks have root's uid, but are nobody's. */
INLINE bool is_users(uint64_t task)
{
	return uid_of(task) == PARAM(UID) && (PARAM(UID) || peek32(task + PARAM(TASK_TID)));
}

INLINE bool is_wanted(void)
{
	uint32_t uid = PARAM(UID);

	if (uid == PT_BPF_ANY_USER)
		return !outside_cgroup();
	if (PARAM(TASK_CRED))
		return is_users(current_task());
	return (uint32_t)current_uid_gid() == uid && (uid || current_pid_tgid());
}

INLINE struct pt_bpf_cpu *counting_cpu(void)
{
	struct pt_bpf_cpu *cpu = element(POINTER(CPUS), current_cpu());

	return cpu && cpu->on ? cpu : NULL;
}

/* A kernel can leave a switch untraced. The stretch then holds the counts of two tasks or more. */
INLINE bool missed_switch(const struct pt_bpf_cpu *cpu)
{
	return cpu->task && cpu->task != current_task();
}

INLINE bool read_counter(uint64_t index, uint64_t now[PT_BPF_READING])
{
	if (PARAM(VALUE_ONLY)) {
		now[PT_BPF_VALUE] = event_count(POINTER(EVENTS), index);
		now[PT_BPF_ENABLED] = monotonic_ns();
		now[PT_BPF_NOT_RUNNING] = 0;
		return !is_error(now[PT_BPF_VALUE]);
	}
	if (event_read(POINTER(EVENTS), index, now, sizeof(uint64_t[PT_BPF_READING])))
		return false;
	now[PT_BPF_NOT_RUNNING] = now[PT_BPF_ENABLED] - now[2];
	return true;
}

/*
 * After another event on a cgroup is closed, the kernel can go on showing the cgroup's clock as
 * running while it is idle, and takes that time back once it next runs. Only the enabled time is
 * affected. This gives the nanoseconds that were taken back, which are no task's.
 */
INLINE uint64_t clock_fall(const uint64_t before[PT_BPF_READING],
			   const uint64_t now[PT_BPF_READING])
{
	int64_t fall = before[PT_BPF_NOT_RUNNING] - now[PT_BPF_NOT_RUNNING];

	return fall > 0 ? fall : 0;
}

/* Credit what the CPU has counted since the last call to the current task, if that is wanted. */
INLINE void settle(struct pt_bpf_cpu *cpu, bool wanted, bool leaving, bool interruptible)
{
	uint32_t number = current_cpu();
	bool keyed = wanted && PARAM(KEYS);
	struct pt_bpf_entry *entry = keyed ? table_enter(cpu) : NULL;

	if (entry && missed_switch(cpu))
		__sync_fetch_and_add(&entry->gaps, 1);

#pragma clang loop unroll(disable)
	for (uint64_t i = 0; i < PARAM(EVENT_COUNT); i++) {
		struct pt_bpf_count *count = (struct pt_bpf_count *)cpu->values + i;
		uint64_t before[PT_BPF_READING], now[PT_BPF_READING];

		for (int j = 0; j < PT_BPF_READING; j++)
			before[j] = ONCE(count->last[j]);
		if (!read_counter(number * PARAM(EVENT_COUNT) + i, now))
			continue;
		/*
		 * The kernel counts a switch just after this hook, which would give it to the next
		 * task, or in a cgroup to nobody. So it is counted in advance, and the event
		 * catches up.
		 */
		if (count->counts_switches) {
			now[PT_BPF_VALUE] += leaving && (wanted || !PARAM(CGROUP));
			if (now[PT_BPF_VALUE] < before[PT_BPF_VALUE])
				now[PT_BPF_VALUE] = before[PT_BPF_VALUE];
		}
		/* The clock, unlike an event's time, does not start from zero or stand still. */
		if (PARAM(VALUE_ONLY) && !before[PT_BPF_ENABLED])
			count->last[PT_BPF_ENABLED] = before[PT_BPF_ENABLED] = now[PT_BPF_ENABLED];

		uint64_t fall = interruptible ? 0 : clock_fall(before, now);

#pragma clang loop unroll(full)
		for (int j = 0; j < PT_BPF_READING; j++) {
			uint64_t gain = advance(&count->last[j], before[j], now[j], interruptible);

			if (!wanted)
				continue;
			if (j != PT_BPF_VALUE)
				gain += fall;
			if (interruptible)
				__sync_fetch_and_add(&count->sum[j], gain);
			else
				count->sum[j] += gain;
			if (entry)
				__sync_fetch_and_add(&entry->values[i * PT_BPF_READING + j], gain);
		}
	}
	if (keyed)
		table_leave(cpu);
}

/*
 * Nothing need be read between two tasks that are both the user's, or both not. But one untraced
 * switch would then mix the user with all that others did since the last reading, so theirs are
 * skipped only once the kernel has gone a while without missing any.
 */
INLINE bool may_skip(struct pt_bpf_cpu *cpu, bool wanted, bool missed, uint64_t next)
{
	struct pt_bpf_skips *skips = POINTER(SKIPS);
	uint64_t now = jiffies();

	if (missed || !skips->others_from)
		skips->others_from = now + (missed ? MISSED_JIFFIES : TRIAL_JIFFIES);
	cpu->unsure = now < skips->any_from || !next;
	cpu->wanted = next && is_users(next);
	return !cpu->unsure && cpu->wanted == wanted && (wanted || now >= skips->others_from);
}

/* The library also runs this on each CPU before it reads, with no next task. */
PROGRAM(count_switch, const uint64_t *args)
{
	struct pt_bpf_cpu *cpu = counting_cpu();
	uint64_t next = args[2];

	if (!cpu)
		return 0;

	bool missed = missed_switch(cpu);
	/* After a miss, the stretch goes to the side that has probably had the most of it. */
	bool known = PARAM(SKIPS) && cpu->task && !cpu->unsure && (!missed || cpu->skipped);
	bool wanted = known ? cpu->wanted : is_wanted();

	if (missed && (cpu->wanted || is_wanted()))
		cpu->gaps++;
	cpu->skipped = PARAM(SKIPS) && may_skip(cpu, wanted, missed, next);
	if (!cpu->skipped)
		settle(cpu, wanted, next, false);
	if (next)
		cpu->fired = true;
	cpu->task = next ? next : current_task();
	return 0;
}

/*
 * The uid is about to change. The task may leave its CPU before it does, and must not come back to
 * a stretch that holds other tasks' counts, so for a while every switch settles.
 */
INLINE void before_change(void)
{
	struct pt_bpf_skips *skips = POINTER(SKIPS);

	struct pt_bpf_cpu *cpu = counting_cpu();

	if (skips)
		skips->any_from = jiffies() + CHANGE_JIFFIES;
	if (!cpu)
		return;
	cpu->unsure = true;
	if (missed_switch(cpu))
		__sync_fetch_and_add(&cpu->gaps, 1);
	settle(cpu, is_wanted(), false, true);
}

/* A probe on commit_creds(), through which every change of credentials goes. */
PROGRAM(count_commit, void *registers)
{
	uint64_t cred = peek64((uint64_t)registers + PARAM(REG_ARGUMENT));

	if ((peek32(cred + PARAM(CRED_UID)) == PARAM(UID)) !=
	    (uid_of(current_task()) == PARAM(UID)))
		before_change();
	return 0;
}

/* Those three calls on 32-bit x86 and Arm, for uids of 16 and of 32 bits. */
INLINE bool is_32_bit_change(uint64_t registers, uint64_t call)
{
	return (call == 23 || call == 70 || call == 164 || call == 213 || call == 203 ||
		call == 208) &&
	       (peek64(registers + PARAM(REG_MODE)) & PARAM(MODE_MASK)) == PARAM(MODE_32);
}

/* For kernels without probes: the entry of every system call. */
PROGRAM(count_syscall, const uint64_t *args)
{
	uint64_t call = args[1] & ~X32_BIT;

	if (call == PARAM(SETUID) || call == PARAM(SETREUID) || call == PARAM(SETRESUID) ||
	    is_32_bit_change(args[0], call))
		before_change();
	return 0;
}
