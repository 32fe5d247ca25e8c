// SPDX-License-Identifier: MIT
#include "inject.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "test.h"

#define DEPTH 8
#define SLOTS (1 << 16)

/* Shared, since the library makes calls between a fork and its exec too. */
static struct {
	enum fault fault;
	unsigned int repeats, run;
	atomic_flag lock;
	const char *_Atomic failed;
	void *stack[DEPTH];
	struct site {
		uint64_t key;
		unsigned int run, seen, tried;
	} sites[SLOTS];
} * state;
static atomic_bool is_armed;

void inject_begin(enum fault fault, unsigned int repeats)
{
	state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	ck_assert(state != MAP_FAILED);
	state->fault = fault;
	state->repeats = repeats;
	backtrace(state->stack, 1); /* the first one loads a library */
}

void inject_next_run(void)
{
	state->run++;
	state->failed = NULL;
}

const char *inject_failed(void)
{
	static char text[512];
	Dl_info program;

	if (!state->failed)
		return NULL;
	dladdr(&state, &program);

	int used = sprintf(text, "%s at", state->failed);

	for (int i = 2; i < DEPTH && state->stack[i]; i++)
		used += sprintf(text + used, " %#tx",
				(char *)state->stack[i] - (char *)program.dli_fbase - 1);
	return text;
}

void inject_arm(bool armed)
{
	if (state)
		is_armed = armed;
}

static __attribute__((noinline)) bool has_its_turn(const char *name)
{
	void *stack[DEPTH] = { 0 };
	uint64_t key = 1;

	backtrace(stack, DEPTH);
	for (int i = 0; i < DEPTH; i++)
		key = (key ^ (uintptr_t)stack[i]) * 0x9e3779b97f4a7c15 | 1;
	while (atomic_flag_test_and_set(&state->lock))
		;

	size_t slot = key >> 48;

	while (state->sites[slot].key && state->sites[slot].key != key)
		slot = (slot + 1) % SLOTS;

	struct site *site = &state->sites[slot];

	site->key = key;
	site->seen = site->run == state->run ? site->seen + 1 : 1;
	site->run = state->run;

	bool turn = !state->failed && site->seen > site->tried && site->seen <= state->repeats;

	if (turn) {
		site->tried = site->seen;
		memcpy(state->stack, stack, sizeof(stack));
		state->failed = name;
	}
	atomic_flag_clear(&state->lock);
	return turn;
}

/* A sanitizer's runtime makes some of these calls itself, before it can check anything. */
#ifdef __clang__
#define UNCHECKED __attribute__((disable_sanitizer_instrumentation, no_sanitize("address")))
#else
#define UNCHECKED __attribute__((no_sanitize("address", "thread")))
#endif

/* Every argument of these calls is an integer or a pointer, so one prototype passes them all on. */
#define ARGUMENTS long a, long b, long c, long d, long e, long f, long g
#define CALL(name, result, number, interruptible)                                              \
	long __real_##name(ARGUMENTS);                                                         \
	long __wrap_##name(ARGUMENTS);                                                         \
	UNCHECKED long __wrap_##name(ARGUMENTS)                                                \
	{                                                                                      \
		if (!is_armed || state->failed ||                                              \
		    (state->fault == FAULT_EINTR && !(interruptible)) || !has_its_turn(#name)) \
			return __real_##name(a, b, c, d, e, f, g);                             \
		errno = state->fault == FAULT_EINTR ? EINTR : (number);                        \
		return result;                                                                 \
	}
#include "calls.h"
