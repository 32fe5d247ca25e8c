// SPDX-License-Identifier: MIT
#include "symbol/subject.h"

#include "symbol/draft.h"

int pt_subject_open_file(struct pt_subject *subject, const char *path, struct pmutrace_error **err)
{
	struct pt_symbolizer *symbolizer = subject->symbolizer;
	PT_AUTOFREE char *real = realpath(path, NULL);
	PT_AUTO_BINARY struct pt_binary *binary = NULL;

	if (eaccess(path, R_OK))
		return pt_fail_errno(err, errno, "cannot open %s", path);
	PT_TRY(pt_binary_open(path, &binary, err));
	if (!binary)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "%s is not an ELF file", path);
	if (binary->header.e_type != ET_EXEC && binary->header.e_type != ET_DYN)
		return pt_fail(
			err, PMUTRACE_E_UNSUPPORTED,
			"%s is not a linked program or library, so its code has no addresses",
			path);

	struct pt_module *module = pt_modules_add(&symbolizer->modules, PT_ORIGIN_USER,
						  &(struct pt_wanted){ .path = real ?: path });
	struct pt_space *space = pt_symbolizer_space(symbolizer, 0);

	if (!module || !space ||
	    !pt_space_map(space, (struct pt_piece){ 0, UINT64_MAX, 0, module->library.index }))
		return pt_no_memory(err);
	/* With no segments, an offset in the file is taken for an address. */
	binary->segments.count = 0;
	pt_module_adopt(module, pt_take(binary));
	symbolizer->keeps_processes = true;
	return pt_module_load(&symbolizer->modules, module, err);
}

static uint64_t digest_of(const struct pt_maps *maps)
{
	uint64_t digest = 0;

	pt_vec_for_each (map, &maps->code) {
		uint64_t parts[] = { digest,	  map->start, map->length,
				     map->offset, map->inode, map->device };

		digest = pt_hash_bytes(parts, sizeof(parts));
	}
	return digest;
}

/* As if a recording had told of each mapping just now. */
static int take_mappings(struct pt_subject *subject, struct pmutrace_error **err)
{
	struct pt_space *space = pt_symbolizer_space(subject->symbolizer, subject->pid);
	struct pmutrace_record record = { .type = PMUTRACE_RECORD_MAP,
					  .pid = subject->pid,
					  .tid = subject->pid };
	uint64_t digest = digest_of(&subject->maps);

	if (!space)
		return pt_no_memory(err);
	if (!subject->maps.code.count || digest == subject->digest)
		return 0;
	subject->digest = 0;
	pt_overlay_clear(&space->mappings);
	pt_space_forget_locations(space);
	pt_vec_for_each (map, &subject->maps.code) {
		record.detail = map;
		PT_TRY(pt_symbolizer_observe(subject->symbolizer, &record, err));
	}
	subject->digest = digest;
	return 0;
}

int pt_subject_open_process(struct pt_subject *subject, int32_t pid, struct pmutrace_error **err)
{
	struct pt_process_facts facts;
	bool seen = pt_process_facts_read(pid, &facts);
	int rc = pt_maps_read(&subject->maps, pid, err);

	if (rc == PMUTRACE_E_NOT_FOUND)
		pt_error_prefix(err, "there is no process %d", pid);
	if (rc == PMUTRACE_E_PERMISSION)
		pt_error_hint(err, "run as the process's user, or with CAP_SYS_PTRACE");
	PT_TRY(rc);
	if (!seen)
		return pt_fail(err, PMUTRACE_E_SYSTEM, "cannot read the status of process %d", pid);
	subject->pid = pid;
	subject->start_ticks = facts.start_ticks;
	subject->symbolizer->keeps_processes = true;
	return take_mappings(subject, err);
}

int pt_subject_refresh(struct pt_subject *subject, struct pmutrace_error **err)
{
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;
	struct pt_process_facts facts;
	struct pt_space *space;

	if (!subject->pid)
		return 0;

	int rc = pt_maps_read(&subject->maps, subject->pid, &fault);

	if (rc && rc != PMUTRACE_E_NOT_FOUND && rc != PMUTRACE_E_PERMISSION)
		return pt_error_move(err, &fault);
	/* Checked after the reading, so that it was not of a later process with the same pid. */
	if (!rc && pt_process_facts_read(subject->pid, &facts) &&
	    facts.start_ticks == subject->start_ticks)
		PT_TRY(take_mappings(subject, err));
	space = pt_symbolizer_space(subject->symbolizer, subject->pid);
	if (!space)
		return pt_no_memory(err);
	return space->jit ? pt_jit_code_update(subject->symbolizer, space, true, err) : 0;
}

int pt_subject_locate(struct pt_subject *subject, uint64_t address, uint32_t *location,
		      struct pmutrace_error **err)
{
	struct pt_symbolizer *symbolizer = subject->symbolizer;
	struct pt_space *space = pt_symbolizer_space(symbolizer, subject->pid);

	if (!space)
		return pt_no_memory(err);
	if (subject->pid && address >> 63 && !pt_overlay_find(&space->mappings, address))
		space = &symbolizer->kernel_space;
	return pt_symbolizer_find(symbolizer, space, address, location, err);
}
