/* SPDX-License-Identifier: MIT */
/* Making BPF maps and loading programs, without letting libbpf print or change a limit. */
#pragma once

#include <linux/bpf.h>

#include "base/context.h"
#include "base/vec.h"
#include "bpf/abi.h"

/* A program from bpf/. */
struct pt_bpf_code {
	const char *name;
	const uint8_t *bytes;
	size_t size;
};

#define PT_BPF_PROGRAMS                                                                           \
	pt_bpf_cgroup_made, pt_bpf_cgroup_removed, pt_bpf_count_switch, pt_bpf_count_commit,      \
		pt_bpf_count_syscall, pt_bpf_gate_sample, pt_bpf_gate_family, pt_bpf_gate_reject, \
		pt_bpf_gate_stack, pt_bpf_gate_exit, pt_bpf_gate_relay, pt_bpf_gate_verdict,      \
		pt_bpf_family_fork, pt_bpf_family_exec, pt_bpf_tally_sample, pt_bpf_tally_hit,    \
		pt_bpf_member_fork, pt_bpf_member_exec, pt_bpf_member_exit, pt_bpf_term_pid,      \
		pt_bpf_term_tid, pt_bpf_term_field, pt_bpf_gate_probe, pt_bpf_span_begin,         \
		pt_bpf_span_end, pt_bpf_alloc_enter, pt_bpf_alloc_return, pt_bpf_own_namespace
extern const struct pt_bpf_code PT_BPF_PROGRAMS;

/* Starts zeroed. A parameter is a number unless its kind is BPF_PSEUDO_MAP_FD or _VALUE. */
struct pt_bpf_params {
	uint64_t values[PT_P_COUNT];
	uint8_t kinds[PT_P_COUNT];
	uint32_t attach_type; /* what the program is loaded for, if its type has several uses */
};

static inline void pt_bpf_param_map(struct pt_bpf_params *params, enum pt_bpf_param which, int fd)
{
	params->values[which] = fd;
	params->kinds[which] = BPF_PSEUDO_MAP_FD;
}

/* The address of an array's only value. */
static inline void pt_bpf_param_data(struct pt_bpf_params *params, enum pt_bpf_param which, int fd)
{
	params->values[which] = fd;
	params->kinds[which] = BPF_PSEUDO_MAP_VALUE;
}

/*
 * Owns the descriptors and mappings that the functions below make, so their callers need no
 * clean-up. Starts zeroed.
 */
struct pt_bpf {
	PT_VEC(int) fds;
	PT_VEC(struct pt_bpf_mapping {
		void *start;
		size_t size;
	})
	mappings;
};

/* Only closes and unmaps, so it is safe in a forked child. */
void pt_bpf_free(struct pt_bpf *bpf);
#define PT_AUTO_BPF PT_CLEANUP(pt_bpf_free)
/* Takes the descriptor over, even on failure. */
int pt_bpf_keep(struct pt_bpf *bpf, int fd, struct pmutrace_error **err);

/* Call it first: it checks the build, the kernel's age and the caller's capabilities. */
int pt_bpf_check(const struct pmutrace_context *ctx, const char *what, struct pmutrace_error **err);
/* Explain the errno of a bpf() call that failed to do what the words say. */
int pt_bpf_fail(struct pmutrace_error **err, int errnum, const char *what);

/* The highest possible CPU plus 1, which sizes arrays that are indexed by CPU. */
int pt_cpu_limit(const struct pmutrace_context *ctx, uint32_t *limit, struct pmutrace_error **err);

/* A hash map has 64-bit keys; the other types are arrays. Returns a descriptor or an error code. */
int pt_bpf_map(struct pt_bpf *bpf, enum bpf_map_type type, uint32_t value_size, uint32_t count,
	       struct pmutrace_error **err);
/* A hash map that takes memory only as it fills. Returns a descriptor or an error code. */
int pt_bpf_sparse_map(struct pt_bpf *bpf, uint32_t value_size, uint32_t count,
		      struct pmutrace_error **err);
/* Step to the next entry of a hash map; *first starts true. Returns 1, or 0 at the end. */
int pt_bpf_next(int map, bool *first, uint64_t *key, void *value, struct pmutrace_error **err);
/* An array that is also mapped into memory. Returns a descriptor or an error code. */
int pt_bpf_array(struct pt_bpf *bpf, uint32_t value_size, uint32_t count, void *start,
		 struct pmutrace_error **err);
int pt_bpf_set(int map, const void *key, const void *value, struct pmutrace_error **err);
/* Put an event or a cgroup in an array of them; -1 takes it out. */
int pt_bpf_set_fd(int map, uint32_t index, int fd, struct pmutrace_error **err);
/* Set PT_P_CGROUP, which confines programs to the subtree of a cgroup's directory. */
int pt_bpf_confine(struct pt_bpf *bpf, int cgroup, struct pt_bpf_params *params,
		   struct pmutrace_error **err);

/* Write the parameters into the instructions and load them. Returns a descriptor or a code. */
int pt_bpf_load_insns(struct pt_bpf *bpf, enum bpf_prog_type type, const char *name,
		      struct bpf_insn *insns, size_t count, const struct pt_bpf_params *params,
		      struct pmutrace_error **err);
int pt_bpf_load(struct pt_bpf *bpf, enum bpf_prog_type type, const struct pt_bpf_code *code,
		const struct pt_bpf_params *params, struct pmutrace_error **err);
/* Attach a raw tracepoint program. PMUTRACE_E_NOT_FOUND if the kernel has none of that name. */
int pt_bpf_hook(struct pt_bpf *bpf, const char *tracepoint, int program,
		struct pmutrace_error **err);
/* Load such a program and attach it. Returns the program's descriptor or an error code. */
int pt_bpf_load_hook(struct pt_bpf *bpf, const char *tracepoint, const struct pt_bpf_code *code,
		     const struct pt_bpf_params *params, struct pmutrace_error **err);
/* Run one now, on that CPU or with -1 on this thread. Later arguments are 0. Returns 0 or -errno.
 */
int pt_bpf_run(int program, int cpu, uint64_t argument, uint32_t *result);
