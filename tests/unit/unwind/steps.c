// SPDX-License-Identifier: MIT
/* Unwinding at every instruction of a traced program, against the calls that it was seen to make.
 */
#include "test.h"

#ifdef __x86_64__
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "symbol/maps.h"
#include "symbol/symbolizer.h"

enum view {
	INTERRUPTED,
	PRECISE, /* the last instruction's address, with the registers from after it */
	BLOCKED, /* only the stack pointer and the pc */
};

static struct {
	pid_t pid;
	int memory;
	struct pt_symbolizer *symbolizer;
	struct user_regs_struct now, before;
	uint64_t returns[64]; /* of the calls that are open, outermost first */
	size_t depth, depth_before;
} child;

static void observe_mappings(void)
{
	struct pmutrace_record record = { .type = PMUTRACE_RECORD_MAP,
					  .pid = child.pid,
					  .tid = child.pid };
	PT_AUTO_MAPS struct pt_maps maps = { 0 };

	ck_ok(pt_maps_read(&maps, child.pid, &test_error));
	pt_vec_for_each (map, &maps.code) {
		record.detail = map;
		ck_ok(pt_symbolizer_observe(child.symbolizer, &record, &test_error));
	}
}

static void resume(int how)
{
	int status;

	ck_assert(!how || !ptrace(how, child.pid, 0, 0));
	ck_assert(waitpid(child.pid, &status, 0) == child.pid && WIFSTOPPED(status));
	child.before = child.now;
	ptrace(PTRACE_GETREGS, child.pid, 0, &child.now);
}

static void launch(const char *build, const char *scene)
{
	test_need_program("cc");

	struct test_output made = test_shell("cc -o calls %s -Wl,-z,lazy %s",
					     test_source("tests/workloads/unwind/calls.c"), build);

	ck_assert_msg(!made.status, "%s", made.err);
	child.pid = fork();
	if (!child.pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execl("./calls", "calls", scene, NULL);
		_exit(1);
	}
	resume(0);
	ptrace(PTRACE_SETOPTIONS, child.pid, 0, PTRACE_O_EXITKILL);
	resume(PTRACE_CONT);
	child.memory = open(test_format("/proc/%d/mem", child.pid), O_RDONLY | O_CLOEXEC);
	ck_ok(pt_symbolizer_new(NULL,
				&(struct pt_symbolizer_options){ .live = true, .no_lines = true },
				&child.symbolizer, &test_error));
	observe_mappings();
}

static uint64_t peek(uint64_t address)
{
	return ptrace(PTRACE_PEEKDATA, child.pid, address, 0);
}

/* False at the trap that ends the scene. */
static bool step(void)
{
	if ((peek(child.now.rip) & 0xff) == 0xcc)
		return false;
	resume(PTRACE_SINGLESTEP);
	child.depth_before = child.depth;

	uint64_t top = peek(child.now.rsp);

	if (child.now.rsp == child.before.rsp - 8 && top - child.before.rip - 2 <= 5 &&
	    child.now.rip - child.before.rip > 1)
		child.returns[child.depth++] = top;
	else if (child.depth && child.now.rip == child.returns[child.depth - 1] &&
		 child.now.rsp == child.before.rsp + 8)
		child.depth--;
	return true;
}

/* The chain's addresses, without its marks. */
static size_t unwind(enum view view, size_t copied, const uint64_t *kernel_chain, size_t links,
		     uint64_t *addresses, enum pt_stack_end *end)
{
	static char copy[65536];
	const struct user_regs_struct *r = &child.now;
	uint64_t pc = view == PRECISE ? child.before.rip : r->rip;
	uint64_t registers[] = { r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp, pc,
				 r->r8,	 r->r9,	 r->r10, r->r11, r->r12, r->r13, r->r14, r->r15 };
	struct pmutrace_record_sample detail = {
		.stack = kernel_chain,
		.stack_depth = links,
		.user_registers = view == BLOCKED ? registers + 7 : registers,
		.user_register_mask = view == BLOCKED ? 0x180 : 0xff01ff,
		.user_stack = copy,
		.user_stack_size = pread(child.memory, copy, copied ?: sizeof(copy), r->rsp),
		.user_abi = PERF_SAMPLE_REGS_ABI_64,
	};
	struct pmutrace_record record = { .type = PMUTRACE_RECORD_SAMPLE,
					  .flags = view == PRECISE ? PMUTRACE_RECORD_EXACT : 0,
					  .pid = child.pid,
					  .tid = child.pid,
					  .ip = pc,
					  .detail = &detail };
	struct pt_stack stack;
	size_t count = 0;

	ck_ok(pt_symbolizer_stack(child.symbolizer, &record, &stack, &test_error));
	for (uint32_t i = 0; i < stack.chain_depth && count < 64; i++)
		if (stack.chain[i] < (uint64_t)PERF_CONTEXT_MAX)
			addresses[count++] = stack.chain[i];
	ck_assert_uint_eq(count, stack.depth);
	*end = stack.end;
	return count;
}

static const char *name_of(uint64_t address)
{
	uint32_t location;

	ck_ok(pt_symbolizer_locate(child.symbolizer, child.pid, address, &location, &test_error));
	return pt_symbolizer_location(child.symbolizer, location)->functions[0].name ?: "?";
}

/* The stack must be whole, with main() and then exactly the open calls. */
static void check(enum view view, size_t copied, const uint64_t *kernel_chain, size_t links)
{
	/* Above main() are two functions of the C library, and _start. */
	size_t depth = view == PRECISE ? child.depth_before : child.depth, above = 3;
	uint64_t found[64];
	enum pt_stack_end end;
	size_t count = unwind(view, copied, kernel_chain, links, found, &end);
	bool right = end == PT_STACK_WHOLE && (copied ? count > depth : count == 1 + depth + above);

	for (size_t i = 1; right && i <= depth; i++) {
		uint64_t expected = child.returns[depth - i];
		/* After a return, only the caller's function can be known, and not the place in it.
		 */
		bool gone = view == PRECISE && i == 1 && child.depth < depth;

		/* main() is called through a pointer, so nothing leads to it. */
		if (gone && i == depth && !strcmp(name_of(found[i] - 1), "?"))
			continue;
		right = found[i] == expected ||
			(gone && !strcmp(name_of(found[i] - 1), name_of(expected - 1)));
	}
	if (right)
		return;

	const char *text = "";

	for (size_t i = 0; i < count; i++)
		text = test_format("%s %s", text, name_of(found[i] - !!i));
	ck_abort_msg("at %#lx, %zu calls deep, end %d:%s", found[0], depth, end, text);
}

static void check_every_step(enum view view, size_t least)
{
	size_t steps = 0;

	for (; step(); steps++)
		check(view, 0, NULL, 0);
	ck_assert_uint_gt(steps, least);
}

static const char *const linkers[] = { "bfd", "gold", "lld", "mold" };

/* That includes each stub, the dynamic linker's lazy binding and the vdso. */
TEST_EACH(with_each_linker, linkers)
{
	test_need_program(test_format("ld.%s", linkers[_i]));
	launch(test_format("-O2 -fuse-ld=%s", linkers[_i]), "all");
	check_every_step(INTERRUPTED, 1000);
}

static const char *const builds[] = {
	"-O0 -no-pie",
	"-O2 -fcf-protection -Wl,-z,ibtplt",
	"-O2 -Wl,--no-eh-frame-hdr",
	"-O2 -g -fno-asynchronous-unwind-tables -gz",
	/* The count of section headers becomes 0. */
	"-O2 && printf '\\0\\0\\0\\0' | dd of=calls bs=1 seek=60 conv=notrunc",
};

TEST_EACH(with_rules_in_each_form, builds)
{
	launch(builds[_i], "all");
	check_every_step(INTERRUPTED, 1000);
}

TEST(with_frame_pointers_and_no_rules)
{
	launch("-O1 -fno-omit-frame-pointer -fno-shrink-wrap -fno-asynchronous-unwind-tables",
	       "plain");
	check_every_step(INTERRUPTED, 50);
}

static const char *const generated[] = { "framed", "bare" };

TEST_EACH(through_generated_code, generated)
{
	launch("-O2", generated[_i]);
	check_every_step(INTERRUPTED, 8);
}

static const char *const frames[] = { "-O0", "-O2", "-O2 -fno-omit-frame-pointer" };

TEST_EACH(with_registers_from_after_the_instruction, frames)
{
	launch(frames[_i], "plain");
	check_every_step(PRECISE, 50);
}

TEST_EACH(with_only_the_stack_pointer, frames)
{
	size_t checked = 0;

	/* A thread blocks in a function that it has called, as it stands here. */
	setenv("LD_BIND_NOW", "1", 1);
	for (launch(frames[_i], "all"); step();) {
		if (child.depth > child.depth_before && child.depth < 5) {
			check(BLOCKED, 0, NULL, 0);
			checked++;
		}
	}
	ck_assert_uint_gt(checked, 10);
}

TEST(frame_pointers_carry_on_where_the_copy_ends)
{
	uint64_t chain[32] = { PERF_CONTEXT_USER }, found[64];
	enum pt_stack_end end;
	size_t links = 1;

	for (launch("-O0", "plain"); child.depth < 8;)
		ck_assert(step());
	chain[links++] = child.now.rip;
	for (uint64_t fp = child.now.rbp; fp > child.now.rsp; fp = peek(fp))
		chain[links++] = peek(fp + 8);
	check(INTERRUPTED, 128, chain, links);
	ck_assert_uint_lt(unwind(INTERRUPTED, 128, NULL, 0, found, &end), 8);
	ck_assert_int_eq(end, PT_STACK_COPY_TOO_SHORT);
}
#endif
