// SPDX-License-Identifier: MIT
/* From the text of a uid filter to a loaded program, beside libbpf loading a ready-made one. */
#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "attach/gate.h"

#include "../bench.h"

#define ROUNDS 201

static struct pmutrace_context *context;
static struct pt_gate *gate;
static int program = -1;

static void load_bare(void)
{
	static const struct bpf_insn insns[] = {
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_current_uid_gid },
		{ BPF_ALU | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_0 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = 1 },
		{ BPF_JMP | BPF_JEQ | BPF_K, BPF_REG_1, .off = 1, .imm = 1000 },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = 0 },
		{ BPF_JMP | BPF_EXIT },
	};

	program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "bare", "GPL", insns, PT_COUNT(insns),
				NULL);
	check(program);
}

static void load_ours(void)
{
	struct pt_attr attr = { .type = PERF_TYPE_SOFTWARE, .sample_period = 1 };
	struct pmutrace_filter *filter;

	check(pmutrace_filter_new(context, "uid == 1000", NULL, &filter, &error));
	check(pt_gate_new(context, filter, PT_ANY_USER, &gate, &error));
	check(pt_gate_prepare(gate, 0, true, &(struct pt_attach_event){ attr, .name = "cpu-clock" },
			      &error));
	pmutrace_filter_free(filter);
}

static double time_load(void (*load)(void))
{
	double start = now_ns(CLOCK_THREAD_CPUTIME_ID);

	load();

	double took = now_ns(CLOCK_THREAD_CPUTIME_ID) - start;

	pt_gate_free(pt_take(gate));
	if (program >= 0)
		close(pt_take_fd(&program));
	return took;
}

static void compare(const char *what, bool fresh)
{
	double(*times)[ROUNDS] = mmap(NULL, sizeof(double[2][ROUNDS]), PROT_READ | PROT_WRITE,
				      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;

	check(times == MAP_FAILED ? -1 : 0);
	for (int i = 0; i < 2 * ROUNDS; i++) {
		if (fresh && fork()) {
			check(wait(&status));
			if (status)
				exit(WEXITSTATUS(status) ?: 1);
			continue;
		}
		times[i % 2][i / 2] = time_load(i % 2 ? load_bare : load_ours);
		if (fresh)
			_exit(0);
	}

	double ours = median(times[0], ROUNDS), bare = median(times[1], ROUNDS);

	printf("uid filter, %s: ours %.0f us, bare load %.0f us, ratio %.2f (target: at most 1.5)\n",
	       what, ours / 1e3, bare / 1e3, ours / bare);
	fflush(stdout);
}

int main(void)
{
	check(pmutrace_context_new(NULL, &context, &error));
	compare("first in its process", true);
	compare("repeated", false);
	pmutrace_context_free(context);
	return 0;
}
