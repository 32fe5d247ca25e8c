// SPDX-License-Identifier: MIT
#include "export/calltree.h"

#define LOOK_BITS 5 /* a frame's category, and whether it is inlined */

struct builder {
	struct pt_calltree *tree;
	struct pt_export *out;
	const struct pt_view *view;
	bool drawn;
	uint32_t
		*name_of; /* by the profile's string: its number in the tree's names plus 1, or 0 */
	struct pt_subset stacks;
	uint32_t *call_of; /* by number in stacks */
};

static uint32_t name_of(struct builder *builder, uint32_t string)
{
	const char *name = pt_string_at(builder->view->profile, string);

	if (!builder->name_of[string])
		builder->name_of[string] =
			pt_intern_add(&builder->tree->names, name, strlen(name)) + 1;
	return pt_export_got(builder->out, builder->name_of[string]) ?
		       builder->name_of[string] - 1 :
		       0;
}

static uint32_t child_of(struct builder *builder, struct pt_call call)
{
	struct pt_calltree *tree = builder->tree;
	uint64_t look = builder->drawn ? call.category << 1 | call.inlined : 0;
	uint64_t key = ((uint64_t)call.parent << LOOK_BITS | look) << 32 | call.name;
	uint32_t found = pt_map_get(&tree->index, key);

	if (found != PT_NONE)
		return found;
	found = tree->calls.count;
	call.depth = tree->calls.items[call.parent].depth + 1;
	if (!pt_export_got(builder->out, found <= PT_NONE >> LOOK_BITS &&
						 pt_vec_push(&tree->calls, call) &&
						 pt_map_set(&tree->index, key, found)))
		return 0;
	return found;
}

/* Find the calls of the stacks that were numbered since the last time. */
static void place_stacks(struct builder *builder, uint32_t thread_call, uint32_t from)
{
	const struct pmutrace_profile *profile = builder->view->profile;
	bool with_inlined = builder->drawn || (builder->out->flags & PMUTRACE_EXPORT_INLINED);

	for (uint32_t i = from; i < builder->stacks.count; i++) {
		const struct pt_node *node = &profile->stacks.items[builder->stacks.rows[i]];
		const struct pt_stack_frame *frame = pt_frame_at(profile, node->frame);
		struct pt_call call = {
			.name = name_of(builder, pt_function_at(profile, frame->function)->name),
			.parent =
				node->prefix ?
					builder->call_of[builder->stacks.number[node->prefix] - 1] :
					thread_call,
			.category = frame->category,
			.inlined = frame->inline_depth,
		};

		builder->call_of[i] =
			call.inlined && !with_inlined ? call.parent : child_of(builder, call);
	}
}

static void add_track(struct builder *builder, const struct pt_view_track *track)
{
	const struct pmutrace_profile *profile = builder->view->profile;
	uint32_t thread_call = child_of(
		builder,
		(struct pt_call){
			.name = name_of(builder,
					pt_thread_name(&profile->threads.items[track->thread])),
			.category = PT_CATEGORY_OTHER });

	pt_subset_clear(&builder->stacks);
	for (const struct pt_profile_sample *sample = track->samples;
	     sample < track->samples + track->count; sample++) {
		uint32_t known = builder->stacks.count, index = thread_call;

		if (sample->stack) {
			index = pt_subset_add_stack(&builder->stacks, profile, sample->stack);
			place_stacks(builder, thread_call, known);
			index = builder->call_of[index];
		}

		struct pt_call *call = &builder->tree->calls.items[index];
		uint64_t *self =
			builder->view == &builder->out->view ? &call->self : &call->self_before;

		*self = pt_add_weights(*self, pt_export_weight(builder->out, sample));
		call->sampled = true;
	}
	builder->out->samples_done += track->count;
}

struct sort_key {
	const char *name;
	uint32_t parent, call;
};

static int by_parent_and_name(const void *left, const void *right)
{
	const struct sort_key *a = left, *b = right;

	if (a->parent != b->parent)
		return PT_COMPARE(a->parent, b->parent);
	return strcmp(a->name, b->name) ?: PT_COMPARE(a->call, b->call);
}

/* A call comes after its parent, so going backwards each total is whole before it is passed up. */
static void link_calls(struct pt_calltree *tree, struct pt_export *out)
{
	struct pt_call *calls = tree->calls.items;
	size_t count = tree->calls.count;
	PT_AUTOFREE struct sort_key *keys = calloc(count, sizeof(*keys));

	if (!pt_export_got(out, keys))
		return;
	for (uint32_t i = count - 1; i; i--) {
		struct pt_call *parent = &calls[calls[i].parent];

		calls[i].total = pt_add_weights(calls[i].total, calls[i].self);
		parent->total = pt_add_weights(parent->total, calls[i].total);
		calls[i].total_before = pt_add_weights(calls[i].total_before, calls[i].self_before);
		parent->total_before = pt_add_weights(parent->total_before, calls[i].total_before);
		keys[i] = (struct sort_key){ pt_call_name(tree, &calls[i]), calls[i].parent, i };
	}
	qsort(keys + 1, count - 1, sizeof(*keys), by_parent_and_name);
	for (uint32_t i = count - 1; i; i--) {
		calls[keys[i].call].sibling = calls[keys[i].parent].child;
		calls[keys[i].parent].child = keys[i].call;
	}
}

static void add_view(struct pt_calltree *tree, struct pt_export *out, const struct pt_view *view,
		     bool drawn)
{
	const struct pt_stacks *stacks = &view->profile->stacks;
	PT_AUTOFREE uint32_t *call_of = calloc(stacks->count, sizeof(*call_of));
	PT_AUTOFREE uint32_t *names = calloc(stacks->strings.all.count, sizeof(*names));
	struct builder builder = { .tree = tree,
				   .out = out,
				   .view = view,
				   .drawn = drawn,
				   .name_of = names,
				   .call_of = call_of };

	pt_export_got(out, call_of && names && pt_subset_init(&builder.stacks, stacks->count));
	for (size_t i = 0; i < view->tracks.count && !out->failure; i++)
		add_track(&builder, &view->tracks.items[i]);
	pt_subset_free(&builder.stacks);
}

bool pt_calltree_build(struct pt_calltree *tree, struct pt_export *out, bool drawn)
{
	pt_export_got(out, pt_intern_add(&tree->names, "all", strlen("all")) != PT_NONE &&
				   pt_vec_push(&tree->calls,
					       (struct pt_call){ .category = PT_CATEGORY_OTHER }));
	add_view(tree, out, &out->view, drawn);
	if (out->baseline.profile)
		add_view(tree, out, &out->baseline, drawn);
	pt_map_free(&tree->index);
	if (!out->failure)
		link_calls(tree, out);
	return !out->failure;
}

void pt_calltree_free(struct pt_calltree *tree)
{
	pt_vec_free(&tree->calls);
	pt_intern_free(&tree->names);
	pt_map_free(&tree->index);
}

uint32_t pt_calltree_next(const struct pt_calltree *tree, uint32_t call, bool descend)
{
	const struct pt_call *calls = tree->calls.items;

	if (descend && calls[call].child)
		return calls[call].child;
	while (call && !calls[call].sibling)
		call = calls[call].parent;
	return calls[call].sibling;
}
