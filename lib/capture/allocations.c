// SPDX-License-Identifier: MIT
#include "capture/allocations.h"

#include <inttypes.h>

#include "base/ascii.h"
#include "bpf/layout.h"
#include "probe/cookies.h"
#include "profile/heap.h"

#define MOST_HELD (1 << 19)
#define MOST_THREADS 16384
#define FACTORS(first, second) "size=" first ":u64 count=" second ":u64"
#define ONE "\\1"

static const struct {
	const char *name;
	enum pt_bpf_allocator kind;
	const char *fields;
} functions[] = {
	{ "malloc", PT_BPF_MALLOC, FACTORS(PT_ARG0, ONE) },
	{ "valloc", PT_BPF_MALLOC, FACTORS(PT_ARG0, ONE) },
	{ "pvalloc", PT_BPF_MALLOC, FACTORS(PT_ARG0, ONE) },
	{ "calloc", PT_BPF_CALLOC, FACTORS(PT_ARG1, PT_ARG0) },
	{ "realloc", PT_BPF_REALLOC, FACTORS(PT_ARG1, ONE) },
	{ "reallocarray", PT_BPF_REALLOCARRAY, FACTORS(PT_ARG2, PT_ARG1) },
	{ "memalign", PT_BPF_MEMALIGN, FACTORS(PT_ARG1, ONE) },
	{ "aligned_alloc", PT_BPF_MEMALIGN, FACTORS(PT_ARG1, ONE) },
	{ "posix_memalign", PT_BPF_POSIX_MEMALIGN, FACTORS(PT_ARG2, ONE) },
	{ "free", PT_BPF_FREE, FACTORS(ONE, ONE) },
};

struct allocator {
	struct pt_probe_files files;
	PT_VEC(struct pt_site) entries, returns;
	PT_VEC(uint64_t) kinds; /* of the entries */
};

static void allocator_done(struct allocator *allocator)
{
	pt_probe_files_free(&allocator->files);
	pt_vec_free(&allocator->entries);
	pt_vec_free(&allocator->returns);
	pt_vec_free(&allocator->kinds);
}

/*
 * On x86, the kernel single-steps the test for NULL with which most versions of free() begin. It
 * emulates the jump after that, which takes a fifth of the time.
 */
static uint64_t past_test_for_null(const struct pt_probe_file *file, uint64_t offset)
{
	static const char endbr64[] = "\xf3\x0f\x1e\xfa", test_rdi[] = "\x48\x85\xff";
	char code[sizeof(endbr64) + sizeof(test_rdi)] = { 0 };

	if (PT_PROBE_MACHINE == EM_X86_64)
		pt_binary_read(file->binary, code, sizeof(code) - 1, offset);

	const char *rest = pt_skip_prefix(pt_skip_prefix(code, endbr64) ?: code, test_rdi);

	return rest ? offset + (rest - code) : offset;
}

/* No exception leaves these functions, so they can take the kernel's return probe. */
static int add_function(struct allocator *allocator, const struct pt_probe_file *file,
			const struct pt_probe_function *function, size_t which,
			struct pmutrace_error **err)
{
	struct pt_site entry = { file, .fields = functions[which].fields };
	struct pt_instruction step;

	if (function->indirect ||
	    !pt_probe_file_offset(file, function->address, true, &entry.offset) ||
	    !pt_probe_file_decode(file, function->address, &step) || step.unprobeable)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "%s in %s cannot be probed",
			       functions[which].name, file->path);
	if (functions[which].kind == PT_BPF_FREE)
		entry.offset = past_test_for_null(file, entry.offset);

	struct pt_site back = { file, .offset = entry.offset, .fields = "",
				.role = PT_SITE_RETURN };

	pt_vec_for_each (known, &allocator->entries)
		if (known->file == file && known->offset == entry.offset)
			return 0;
	if (!pt_vec_push(&allocator->entries, entry) ||
	    !pt_vec_push(&allocator->kinds, functions[which].kind) ||
	    (functions[which].kind != PT_BPF_FREE && !pt_vec_push(&allocator->returns, back)))
		return pt_no_memory(err);
	return 0;
}

static bool has_malloc(const struct pt_probe_file *file)
{
	pt_vec_for_each (function, &file->functions)
		if (!strcmp(function->symbol, "malloc"))
			return true;
	return false;
}

/* Each file that has a malloc is probed, and the C library for the programs that are run later. */
static int find_allocator(const struct pmutrace_target *target, struct allocator *allocator,
			  struct pmutrace_error **err)
{
	PT_TRY(pt_probe_locate_all(target, &allocator->files, err));

	size_t own = allocator->files.all.count;

	if (pt_probe_locate(target, "libc.so", &allocator->files, NULL) == PMUTRACE_E_NO_MEMORY)
		return pt_no_memory(err);
	pt_vec_for_each (file, &allocator->files.all) {
		PT_TRY(pt_probe_file_load(*file, false, err));
		if (!has_malloc(*file))
			continue;
		pt_vec_for_each (function, &(*file)->functions)
			for (size_t i = 0; i < PT_COUNT(functions); i++)
				if (!strcmp(function->symbol, functions[i].name))
					PT_TRY(add_function(allocator, *file, function, i, err));
	}
	/* Sites are in the order of their files, so none of the target's own has any. */
	if (own && own < allocator->files.all.count && allocator->entries.count &&
	    allocator->entries.items->file == allocator->files.all.items[own])
		pt_log(target->ctx, PMUTRACE_LOG_WARNING,
		       "%s has no symbol malloc and no C library, so only the programs that it runs are seen",
		       allocator->files.all.items[0]->path);
	return allocator->returns.count ?
		       0 :
		       pt_fail(err, PMUTRACE_E_NOT_FOUND,
			       "none of the target's files has a function malloc");
}

static int make_maps(struct pt_allocations *allocations, struct pt_bpf_params *params,
		     struct pmutrace_error **err)
{
	struct pt_bpf *bpf = &allocations->bpf;
	int fd;

	PT_TRY(fd = pt_bpf_map(bpf, BPF_MAP_TYPE_LRU_HASH, sizeof(struct pt_bpf_allocation),
			       MOST_THREADS, err));
	pt_bpf_param_map(params, PT_P_CALLS, fd);
	PT_TRY(fd = pt_bpf_sparse_map(bpf, sizeof(struct pt_bpf_block), MOST_HELD, err));
	pt_bpf_param_map(params, PT_P_HELD, allocations->held = fd);
	PT_TRY(fd = pt_bpf_array(bpf, sizeof(*allocations->shared), 1, &allocations->shared, err));
	pt_bpf_param_data(params, PT_P_CONTROL, fd);
	return 0;
}

static int hook(struct pt_allocations *allocations, const struct pmutrace_target *target,
		const struct pt_site *sites, size_t count, struct pt_bpf_params *params,
		struct pmutrace_error **err)
{
	bool returns = sites->role == PT_SITE_RETURN;

	pt_probe_registers(params, sites->role);

	int program =
		pt_bpf_load(&allocations->bpf, BPF_PROG_TYPE_KPROBE,
			    returns ? &pt_bpf_alloc_return : &pt_bpf_alloc_enter, params, err);

	PT_TRY(program);
	PT_TRY(pt_probe_define(target->ctx, target, returns ? "allocated" : "allocate", sites,
			       count, &allocations->probes, err));
	return pt_probe_hook(allocations->probes, program, err);
}

int pt_allocations_open(struct pt_allocations *allocations, struct pmutrace_context *ctx,
			const struct pmutrace_target *target, uint64_t period,
			struct pmutrace_error **err)
{
	PT_CLEANUP(allocator_done) struct allocator found = { 0 };
	struct pt_bpf_params params = { .values[PT_P_PERIOD] = period };

	if (period > UINT32_MAX)
		return pt_fail(err, PMUTRACE_E_INVALID, "the period of allocations is below 4 GiB");
	PT_TRY(pt_bpf_check(ctx, "sampling allocations", err));
	PT_TRY(pt_probe_check(ctx, target, false, err));
	PT_TRY(find_allocator(target, &found, err));
	PT_TRY(pt_layout_pids(ctx, &params, err));
	PT_TRY(make_maps(allocations, &params, err));
	PT_TRY(pt_probe_cookies(ctx, &allocations->bpf, found.entries.items, found.kinds.items,
				found.entries.count, &params, err));
	PT_TRY(hook(allocations, target, found.returns.items, found.returns.count, &params, err));
	PT_TRY(hook(allocations, target, found.entries.items, found.entries.count, &params, err));
	/* The second event is never sampled: it brings the target's children their return probes.
	 */
	allocations->events =
		pt_format("%s/name=" PT_ALLOCATED "/,%s/name=alloc_returns/",
			  allocations->probes->tracepoint, allocations->probes->next->tracepoint);
	return allocations->events ? 0 : pt_no_memory(err);
}

void pt_allocations_switch(struct pt_allocations *allocations, bool on)
{
	if (allocations->shared)
		__atomic_store_n(&allocations->shared->on, on, __ATOMIC_SEQ_CST);
}

int pt_allocations_finish(struct pt_allocations *allocations, struct pmutrace_profile *profile,
			  struct pmutrace_error **err)
{
	PT_AUTO_VEC(struct pt_held_block) blocks = { 0 };
	struct pt_bpf_block block;
	bool first = true;
	uint64_t key;
	int rc;

	if (!allocations->shared)
		return 0;
	while ((rc = pt_bpf_next(allocations->held, &first, &key, &block, err)) > 0)
		if (!pt_vec_push(&blocks, (struct pt_held_block){ block.from_ns, block.until_ns,
								  block.tid, block.failed }))
			return pt_no_memory(err);
	PT_TRY(rc);
	pt_heap_end(profile, blocks.items, blocks.count);
	if (allocations->shared->untracked)
		pt_profile_note(profile,
				"The held bytes are too low: %" PRIu64
				" chosen blocks found no room, which a longer period prevents",
				allocations->shared->untracked);
	return pt_profile_check(profile, err);
}

void pt_allocations_free(struct pt_allocations *allocations)
{
	pt_probe_undefine(&allocations->probes);
	pt_bpf_free(&allocations->bpf);
	free(allocations->events);
}
