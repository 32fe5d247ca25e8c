// SPDX-License-Identifier: MIT
#include "analysis/weights.h"

/* A stack, as a node in the tree of calls. 0 is the root, and also means no child or sibling. */
struct branch {
	uint64_t weight;
	uint32_t child, sibling;
};

struct tree {
	struct pt_weights *weights;
	pt_weights_choice *choose;
	const void *data;
	const struct pt_stacks *stacks;
	struct branch *branches;
};

/* PT_NONE if memory ran out. */
static uint32_t find_group(struct pt_weights *weights, const struct pt_group *group)
{
	struct pt_group_weight fresh = { *group, .stacks = &weights->view->profile->stacks };
	uint32_t number = pt_intern_add(&weights->index, group, sizeof(*group));

	if (number == weights->groups.count && !pt_vec_push(&weights->groups, fresh))
		return PT_NONE;
	return number;
}

static struct pt_group group_of_frame(const struct pt_stacks *stacks,
				      const struct pt_stack_frame *frame, uint32_t by)
{
	const struct pt_stack_function *function = pt_stacks_function_at(stacks, frame->function);
	struct pt_group group = { .library =
					  pt_stacks_library_at(stacks, function->library)->name };

	if (by != PMUTRACE_TOP_BY_LIBRARY)
		group.function = function->name;
	if (by == PMUTRACE_TOP_BY_LINE && frame->line) {
		group.file = function->file;
		group.line = frame->line;
	}
	return group;
}

static bool group_frames(struct pt_weights *weights, uint32_t by, bool with_inlined)
{
	const struct pt_stacks *stacks = &weights->view->profile->stacks;

	weights->by_frame = calloc(stacks->frames.all.count, sizeof(*weights->by_frame));
	if (!weights->by_frame)
		return false;
	for (uint32_t i = 0; i < stacks->frames.all.count; i++) {
		const struct pt_stack_frame *frame = pt_stacks_frame_at(stacks, i);
		struct pt_group group = group_of_frame(stacks, frame, by);

		if (frame->inline_depth && !with_inlined)
			weights->by_frame[i] = PT_NONE;
		else if ((weights->by_frame[i] = find_group(weights, &group)) == PT_NONE)
			return false;
	}
	return true;
}

/* No stack is needed for these groups, so they get their weights at once. */
static bool group_threads(struct pt_weights *weights, uint32_t by)
{
	const struct pt_thread *threads = weights->view->profile->threads.items;

	pt_vec_for_each (track, &weights->view->tracks) {
		const struct pt_thread *thread = &threads[track->thread];
		struct pt_group group = { .pid = thread->pid,
					  .comm = pt_thread_name(&threads[thread->leader]) };

		if (by == PMUTRACE_TOP_BY_THREAD) {
			group.pid = thread->guessed ? -1 : thread->pid;
			group.tid = thread->tid;
			group.comm = pt_thread_name(thread);
		}

		uint32_t number = find_group(weights, &group);

		if (number == PT_NONE)
			return false;

		struct pt_group_weight *row = &weights->groups.items[number];

		for (size_t i = 0; i < track->count; i++)
			row->total = row->self = pt_weight_sum(row->self, track->samples[i].weight);
	}
	return true;
}

int pt_weights_init(struct pt_weights *weights, const struct pt_question *question,
		    struct pmutrace_error **err)
{
	uint32_t by = question->options.by;
	bool with_inlined =
		by == PMUTRACE_TOP_BY_LINE || (question->options.flags & PMUTRACE_ANALYSIS_INLINED);

	weights->view = &question->view;
	if (find_group(weights, &(struct pt_group){ 0 }) == PT_NONE ||
	    !(by >= PMUTRACE_TOP_BY_THREAD ? group_threads(weights, by) :
					     group_frames(weights, by, with_inlined)))
		return pt_no_memory(err);
	return 0;
}

void pt_weights_free(struct pt_weights *weights)
{
	pt_intern_free(&weights->index);
	pt_vec_free(&weights->groups);
	free(weights->by_frame);
}

static uint32_t group_at(const struct tree *tree, uint32_t stack)
{
	return tree->choose ? tree->choose(tree->weights, stack, tree->data) :
			      pt_weights_group(tree->weights, stack);
}

static void add_to(uint64_t *sum, uint64_t weight)
{
	*sum = pt_weight_sum(*sum, weight);
}

/* A caller's stack has the lower index, so going down, each weight is whole when it is reached. */
static void add_selves(struct tree *tree)
{
	struct pt_group_weight *groups = tree->weights->groups.items;
	struct branch *branches = tree->branches;

	for (uint32_t at = tree->stacks->count - 1; at; at--) {
		if (!branches[at].weight)
			continue;

		uint32_t group = group_at(tree, at);

		if (group != PT_NONE) {
			add_to(&groups[group].self, branches[at].weight);
			continue;
		}
		add_to(&branches[tree->stacks->items[at].prefix].weight, branches[at].weight);
		branches[at].weight = 0;
	}
	if (!tree->choose) {
		add_to(&groups[0].self, branches[0].weight);
		groups[0].total = branches[0].weight;
	}
}

/* Afterwards a branch's weight includes all that it calls. Those with none stay out of the tree. */
static void link_branches(struct tree *tree)
{
	for (uint32_t at = tree->stacks->count - 1; at; at--) {
		struct branch *branch = &tree->branches[at];
		struct branch *parent = &tree->branches[tree->stacks->items[at].prefix];

		if (!branch->weight)
			continue;
		add_to(&parent->weight, branch->weight);
		branch->sibling = parent->child;
		parent->child = at;
	}
}

/*
 * Walk the tree depth first, counting how often each group is on the path. Only a group's outermost
 * branch adds to its total, since that branch's weight includes the inner ones'.
 */
static void add_totals(struct tree *tree, uint32_t *on_path)
{
	const struct branch *branches = tree->branches;

	for (uint32_t at = branches[0].child; at;) {
		uint32_t group = group_at(tree, at);

		if (group != PT_NONE && !on_path[group]++)
			add_to(&tree->weights->groups.items[group].total, branches[at].weight);
		if (branches[at].child) {
			at = branches[at].child;
			continue;
		}
		for (; at; at = tree->stacks->items[at].prefix) {
			group = group_at(tree, at);
			if (group != PT_NONE)
				on_path[group]--;
			if (branches[at].sibling)
				break;
		}
		at = branches[at].sibling;
	}
}

int pt_weights_add_up(struct pt_weights *weights, pt_weights_choice *choose, const void *data,
		      struct pmutrace_error **err)
{
	if (!weights->by_frame)
		return 0;

	const struct pt_stacks *stacks = &weights->view->profile->stacks;
	PT_AUTOFREE struct branch *branches = calloc(stacks->count, sizeof(*branches));
	PT_AUTOFREE uint32_t *on_path = calloc(weights->groups.count, sizeof(*on_path));
	struct tree tree = { weights, choose, data, stacks, branches };

	if (!branches || !on_path)
		return pt_no_memory(err);
	pt_vec_for_each (group, &weights->groups)
		group->self = group->total = 0;
	pt_vec_for_each (track, &weights->view->tracks)
		for (size_t i = 0; i < track->count; i++)
			add_to(&branches[track->samples[i].stack].weight, track->samples[i].weight);
	add_selves(&tree);
	link_branches(&tree);
	add_totals(&tree, on_path);
	return 0;
}

static int by_name(const struct pt_stacks *stacks, uint32_t a, uint32_t b)
{
	return strcmp(pt_stacks_string_at(stacks, a), pt_stacks_string_at(stacks, b));
}

static int heaviest_first(const void *left, const void *right)
{
	const struct pt_group_weight *a = left, *b = right;
	int order = PT_COMPARE(b->self, a->self) ?: PT_COMPARE(b->total, a->total);

	order = order ?: by_name(a->stacks, a->group.function, b->group.function);
	order = order ?: by_name(a->stacks, a->group.library, b->group.library);
	order = order ?: PT_COMPARE(a->group.line, b->group.line);
	order = order ?: PT_COMPARE(a->group.pid, b->group.pid);
	return order ?: PT_COMPARE(a->group.tid, b->group.tid);
}

void pt_weights_sort(struct pt_weights *weights)
{
	size_t kept = 0;

	pt_vec_for_each (group, &weights->groups)
		if (group->total)
			weights->groups.items[kept++] = *group;
	weights->groups.count = kept;
	pt_vec_sort(&weights->groups, heaviest_first);
}
