// SPDX-License-Identifier: MIT
/* Stacks of this very process, checked against the compiler's unwinder. */
#include <execinfo.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

#include "common.h"

static struct pt_stack stack_of(struct pmutrace_record_sample *detail, uint64_t ip)
{
	struct pmutrace_record record = { .type = PMUTRACE_RECORD_SAMPLE,
					  .pid = getpid(),
					  .tid = getpid(),
					  .ip = ip,
					  .detail = detail };
	struct pt_stack stack;

	ck_ok(pt_symbolizer_stack(symbolizer, &record, &stack, &test_error));
	return stack;
}

static struct {
	uint64_t registers[33];
	struct pmutrace_record_sample detail;
	char copy[1 << 20];
	void *expected[256];
	int depth;
} shot;

/* Take what the kernel would: the registers in its order, and the stack above them. */
static __attribute__((noinline, no_sanitize_address)) void snapshot(int unused)
{
	ucontext_t context;
	pthread_attr_t attributes;
	uintptr_t sp = 0;
	size_t size;
	void *low;

	shot.depth = backtrace(shot.expected, PT_COUNT(shot.expected));
	getcontext(&context);
#if defined(__x86_64__)
	static const int order[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI,
				     REG_RDI, REG_RBP, REG_RSP, REG_RIP };

	for (size_t i = 0; i < PT_COUNT(order); i++)
		shot.registers[i] = context.uc_mcontext.gregs[order[i]];
	shot.detail.user_register_mask = 0x1ff;
	sp = shot.registers[7];
#elif defined(__aarch64__)
	memcpy(shot.registers, context.uc_mcontext.regs, 31 * sizeof(uint64_t));
	sp = shot.registers[31] = context.uc_mcontext.sp;
	shot.registers[32] = context.uc_mcontext.pc;
	shot.detail.user_register_mask = (1ULL << 33) - 1;
#else
	test_skip("unwinding needs x86-64 or arm64");
#endif
	pthread_getattr_np(pthread_self(), &attributes);
	pthread_attr_getstack(&attributes, &low, &size);
	pthread_attr_destroy(&attributes);
	size = PT_MIN((uintptr_t)low + size - sp, sizeof(shot.copy));
	for (size_t i = 0; i < size; i++)
		shot.copy[i] = ((volatile char *)sp)[i];
	shot.detail.user_registers = shot.registers;
	shot.detail.user_stack = shot.copy;
	shot.detail.user_stack_size = size;
	shot.detail.user_abi = PERF_SAMPLE_REGS_ABI_64;
}

static int compare_and_signal(const void *a, const void *b)
{
	return raise(SIGUSR1) + 1;
}

/* The stack passes through the C library, which has no frame pointers, and a signal frame. */
static void take_shot(void)
{
	int numbers[2] = { 0 };

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = snapshot }, NULL);
	qsort(numbers, 2, sizeof(*numbers), compare_and_signal);
	start((struct pt_symbolizer_options){ .live = true, .no_lines = true });
	map_self();
}

TEST(unwinding_agrees_with_backtrace)
{
	take_shot();

	struct pt_stack stack = stack_of(&shot.detail, 0);
	/* A sanitizer adds a frame of its own to the start of the backtrace. */
	int extra = shot.depth - (int)stack.depth;

	ck_assert_int_eq(stack.end, PT_STACK_WHOLE);
	ck_assert_msg(stack.depth > 8 && (extra == 0 || extra == 1), "%u, not %d", stack.depth,
		      shot.depth);
	ck_assert_str_eq(pt_symbolizer_location(symbolizer, stack.locations[0])->functions[0].name,
			 "snapshot");
	for (uint32_t i = 1; i < stack.depth; i++) {
		const struct pt_location *ours =
			pt_symbolizer_location(symbolizer, stack.locations[i]);
		uintptr_t theirs = (uintptr_t)shot.expected[i + extra];

		ck_assert_msg(ours == at(getpid(), theirs - 1) || ours == at(getpid(), theirs),
			      "frame %u", i);
	}
}

TEST(short_copy_is_reported)
{
	take_shot();
	shot.detail.user_stack_size = 256;
	ck_assert_int_eq(stack_of(&shot.detail, 0).end, PT_STACK_COPY_TOO_SHORT);
}

int main(int argc, char **argv);

TEST(frame_pointer_chains_are_judged)
{
	uint64_t chain[128] = { PERF_CONTEXT_USER, (uintptr_t)take_shot, (uintptr_t)main + 1,
				0x1234 };
	struct pmutrace_record_sample detail = { .stack = chain, .stack_depth = 4 };

	start((struct pt_symbolizer_options){ .live = true, .no_lines = true });
	map_self();
	ck_assert_int_eq(stack_of(&detail, chain[1]).end, PT_STACK_WHOLE);
	ck_assert_uint_eq(stack_of(&detail, chain[1]).depth, 3);
	detail.stack_depth = 2;
	ck_assert_int_eq(stack_of(&detail, chain[1]).end, PT_STACK_NO_FRAME_POINTER);
	for (; detail.stack_depth < PT_COUNT(chain); detail.stack_depth++)
		chain[detail.stack_depth] = chain[1] + 1;
	ck_assert_int_eq(stack_of(&detail, chain[1]).end, PT_STACK_TOO_DEEP);
}

TEST(callers_in_no_mapping_share_one_location)
{
	uint64_t real = (uintptr_t)stack_of + 1;
	uint64_t chain[] = { PERF_CONTEXT_USER, 0x1000, 0x2000, real, 0x3000 };

	start((struct pt_symbolizer_options){ .live = true });
	map_self();

	struct pt_stack stack = stack_of(
		&(struct pmutrace_record_sample){ .stack = chain, .stack_depth = 5 }, 0x1000);

	ck_assert_uint_eq(stack.depth, 4);
	ck_assert_uint_eq(pt_symbolizer_location(symbolizer, stack.locations[0])->address, 0x1000);
	ck_assert_uint_eq(pt_symbolizer_location(symbolizer, stack.locations[1])->address, 0);
	ck_assert_str_eq(pt_symbolizer_location(symbolizer, stack.locations[2])->functions->name,
			 "stack_of");
	ck_assert_uint_eq(stack.locations[3], stack.locations[1]);
}
