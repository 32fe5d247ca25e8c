// SPDX-License-Identifier: MIT
/* A sample's stack: the one that its recording stored, if there is one, or else from walking it. */
#include "record/perf/stored.h"
#include "symbol/draft.h"

#define STORED_KIND 's'

static struct pt_module *module_of(struct pt_symbolizer *symbolizer,
				   const struct pt_stored_location *stored)
{
	const struct pt_stored_library *library = stored->library;
	struct pt_wanted wanted = { .path = library->path };

	wanted.build_id.size = PT_MIN(library->build_id_size, sizeof(wanted.build_id.bytes));
	memcpy(wanted.build_id.bytes, library->build_id, wanted.build_id.size);
	return pt_modules_named(&symbolizer->modules, stored->origin, STORED_KIND, &wanted);
}

static int adopt(struct pt_symbolizer *symbolizer, const struct pt_stored_location *stored,
		 uint32_t *location, struct pmutrace_error **err)
{
	bool known = stored->library && stored->origin < PT_ORIGIN_UNKNOWN;
	bool lines = !symbolizer->modules.no_lines;
	struct pt_draft draft;

	pt_draft_init(&draft, known ? module_of(symbolizer, stored) : NULL, stored->address);
	if (known && !draft.module)
		return pt_no_memory(err);
	draft.location.function_start = stored->function_start;
	draft.location.function_count = lines ? PT_MIN(stored->function_count, PT_MAX_INLINED) : 1;
	draft.location.provisional = stored->provisional;
	draft.location.unnamed = stored->unnamed && stored->unnamed < PT_UNNAMED_COUNT ?
					 stored->unnamed :
					 PMUTRACE_UNNAMED_NO_SYMBOL;
	for (uint32_t i = 0; i < draft.location.function_count; i++) {
		const struct pt_stored_function *from = &stored->functions[i];

		draft.functions[i] = (struct pt_function){
			.name = stored->origin == PT_ORIGIN_JIT ? from->symbol : NULL,
			.symbol = from->symbol,
			.file = lines ? from->file : NULL,
			.line = lines ? from->line : 0,
		};
	}
	PT_TRY(pt_draft_demangle(symbolizer, &draft, err));
	return pt_draft_keep(symbolizer, &draft, &symbolizer->stored, (uintptr_t)stored, location,
			     err);
}

/* Where the recorder had to leave a name or its lines out, this machine may have them. */
static int improve(struct pt_symbolizer *symbolizer, const struct pmutrace_record *sample,
		   struct pmutrace_error **err)
{
	const struct pt_place *places;
	struct pt_stack walked;

	PT_TRY(pt_unwind_stack(symbolizer, sample, &walked, err));
	places = symbolizer->places.items;
	for (uint32_t i = 0; walked.depth == symbolizer->stored_stack.count && i < walked.depth;
	     i++) {
		const struct pt_location *theirs =
						 places[symbolizer->stored_stack.items[i]].location,
					 *ours = places[walked.locations[i]].location;

		if (theirs->provisional && ours->functions[0].name &&
		    ours->origin == theirs->origin)
			symbolizer->stored_stack.items[i] = walked.locations[i];
	}
	return 0;
}

int pt_symbolizer_stack(struct pt_symbolizer *symbolizer, const struct pmutrace_record *sample,
			struct pt_stack *stack, struct pmutrace_error **err)
{
	const struct pmutrace_record_sample *detail = sample->detail;
	const struct pmutrace_record_names *names = detail ? detail->names : NULL;
	bool provisional = false;

	if (!names)
		return pt_unwind_stack(symbolizer, sample, stack, err);
	symbolizer->stored_stack.count = 0;
	if (!pt_vec_reserve(&symbolizer->stored_stack, names->depth))
		return pt_no_memory(err);
	for (uint32_t i = 0; i < names->depth; i++) {
		const struct pt_stored_location *stored =
			names->locations->items[names->numbers[i]];
		uint32_t location = pt_map_get(&symbolizer->stored, (uintptr_t)stored);

		if (location == PT_NONE)
			PT_TRY(adopt(symbolizer, stored, &location, err));
		symbolizer->stored_stack.items[symbolizer->stored_stack.count++] = location;
		provisional |= stored->provisional;
	}
	if (provisional)
		PT_TRY(improve(symbolizer, sample, err));
	*stack = (struct pt_stack){ symbolizer->stored_stack.items, names->depth,
				    names->end < PT_STACK_END_COUNT ? names->end :
								      PT_STACK_NO_UNWIND_INFO };
	return 0;
}
