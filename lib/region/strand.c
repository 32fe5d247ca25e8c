// SPDX-License-Identifier: MIT
/* A strand's life, and the tree of the names that it has met. */
#include <stdio.h>

#include "region/regions.h"
#include "sys/target.h"

/* A longer path goes to the overflow row. */
#define MOST_PATH_BYTES 1024
#define FIRST_FRAMES 8

static uint32_t push_node(struct pmutrace_strand *strand, uint32_t parent, const char *name,
			  uint32_t path)
{
	size_t width = strand->regions->width;
	struct pt_region_node node = {
		.name = pt_arena_strdup(&strand->arena, name),
		.parent = parent,
		.path = path,
		.entry = pt_region_entry_new(width),
		.last_totals = pt_arena_alloc(&strand->arena, width * sizeof(uint64_t)),
	};

	PT_LOCK(&strand->lock);

	if (node.name && node.entry && node.last_totals && pt_vec_push(&strand->nodes, node)) {
		/* Any page fault is taken now, and not inside a region. */
		explicit_bzero(node.last_totals, width * sizeof(uint64_t));
		return strand->nodes.count - 1;
	}
	free(node.entry);
	return PT_NONE;
}

/* Names that share a hash take the keys that follow it. Gives the name's key, or a free one. */
static uint64_t find_key(const struct pmutrace_strand *strand, uint32_t parent, const char *name)
{
	for (uint64_t key = pt_hash_bytes(name, strlen(name)) + ((uint64_t)parent << 32);; key++) {
		uint32_t index = pt_map_get(&strand->children, key);

		if (index == PT_NONE || (strand->nodes.items[index].parent == parent &&
					 !strcmp(strand->nodes.items[index].name, name)))
			return key;
	}
}

uint32_t pt_strand_find_node(const struct pmutrace_strand *strand, uint32_t parent,
			     const char *name)
{
	if (parent == PT_OVERFLOW_NODE)
		return PT_OVERFLOW_NODE;
	return pt_map_get(&strand->children, find_key(strand, parent, name));
}

/* The number of the path that a name has under a node; PT_NONE if memory ran out. */
static uint32_t find_path(struct pmutrace_strand *strand, uint32_t parent, const char *name)
{
	struct pmutrace_regions *regions = strand->regions;
	char path[MOST_PATH_BYTES + 1];

	PT_LOCK(&regions->lock);

	const char *outer =
		parent ? regions->paths.all.items[strand->nodes.items[parent].path].bytes : "";
	size_t size = snprintf(path, sizeof(path), "%s%s%s", outer, parent ? "/" : "", name);

	if (size > MOST_PATH_BYTES)
		return PT_OVERFLOW_PATH;
	if (regions->paths.all.count <= regions->max_paths)
		return pt_intern_add(&regions->paths, path, size);

	uint32_t known = pt_intern_find(&regions->paths, path, size);

	return known == PT_NONE ? PT_OVERFLOW_PATH : known;
}

uint32_t pt_strand_add_node(struct pmutrace_strand *strand, uint32_t parent, const char *name)
{
	uint32_t path = find_path(strand, parent, name);

	/* Such names are not kept, or memory would grow with them. */
	if (path == PT_OVERFLOW_PATH || path == PT_NONE)
		return path == PT_NONE ? PT_NONE : PT_OVERFLOW_NODE;

	uint32_t node = push_node(strand, parent, name, path);

	return node != PT_NONE &&
			       pt_map_set(&strand->children, find_key(strand, parent, name), node) ?
		       node :
		       PT_NONE;
}

bool pt_strand_grow_frames(struct pmutrace_strand *strand)
{
	uint32_t count = PT_MAX(2 * strand->frame_count, FIRST_FRAMES);
	char *frames = realloc(strand->frames, count * strand->frame_size);

	if (!frames)
		return false;
	explicit_bzero(frames + strand->frame_count * strand->frame_size,
		       (count - strand->frame_count) * strand->frame_size);
	strand->frames = frames;
	strand->frame_count = count;
	return true;
}

int pt_strand_open_counters(struct pmutrace_strand *strand, struct pmutrace_error **err)
{
	const struct pmutrace_events *events = strand->regions->events;
	struct pmutrace_target_options self = { sizeof(self), PMUTRACE_TARGET_USER_FALLBACK };
	struct pmutrace_counters_options how = { sizeof(how), PMUTRACE_COUNTERS_PARTIAL |
								      PMUTRACE_COUNTERS_USER_READ };
	PT_AUTO_TARGET struct pmutrace_target *target = NULL;

	if (!events)
		return 0;
	PT_TRY(pmutrace_target_new(events->ctx, &self, &target, err));
	how.target = target;
	PT_TRY(pmutrace_counters_open(events, &how, &strand->counters, err));

	/* The first reading takes the page faults that later ones must not. */
	int rc = pmutrace_counters_start(strand->counters, err) ?:
			 pmutrace_counters_read(strand->counters, strand->rows,
						sizeof(*strand->rows), strand->regions->width, NULL,
						err);

	if (rc)
		pmutrace_counters_free(pt_take(strand->counters));
	return rc;
}

int pt_strand_new(struct pmutrace_regions *regions, struct pmutrace_strand **strand,
		  struct pmutrace_error **err)
{
	struct pmutrace_strand *made = malloc(sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	*made = (struct pmutrace_strand){
		.regions = regions,
		.rows = calloc(regions->width, sizeof(*made->rows)),
		.thread = pt_this_thread(),
		.tid = gettid(),
		.frame_size = sizeof(struct pt_region_frame) +
			      regions->width * sizeof(struct pt_region_lap),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (!made->rows || !pt_strand_grow_frames(made) ||
	    push_node(made, 0, "", PT_OVERFLOW_PATH) == PT_NONE ||
	    push_node(made, PT_NONE, "", PT_OVERFLOW_PATH) == PT_NONE) {
		pt_strand_destroy(made);
		return pt_no_memory(err);
	}

	PT_LOCK(&regions->lock);

	made->next = regions->strands;
	made->link = &regions->strands;
	if (made->next)
		made->next->link = &made->next;
	*strand = regions->strands = made;
	return 0;
}

bool pt_strand_bank(struct pmutrace_strand *strand)
{
	size_t width = strand->regions->width;

	PT_LOCK(&strand->lock);

	pt_vec_for_each (node, &strand->nodes) {
		if (!node->entry->calls)
			continue;
		if (!pt_ledger_add(&strand->banked, node->path, node->entry, width))
			return false;
		pt_region_entry_clear(node->entry, width);
	}
	return true;
}

void pt_strand_destroy(struct pmutrace_strand *strand)
{
	size_t width = strand->regions->width;

	pmutrace_counters_free(strand->counters);
	pt_vec_for_each (node, &strand->nodes)
		pt_region_entry_free(node->entry, width);
	pt_vec_free(&strand->nodes);
	pt_ledger_clear(&strand->banked, width);
	pt_map_free(&strand->children);
	pt_arena_free(&strand->arena);
	free(strand->frames);
	free(strand->rows);
	free(strand);
}

/* False if memory ran out. What has not been handed over is then still the strand's. */
static bool hand_over(struct pmutrace_strand *strand)
{
	struct pmutrace_regions *regions = strand->regions;

	if (!pt_strand_bank(strand))
		return false;
	for (size_t path = 0; path < strand->banked.entries.count; path++) {
		struct pt_region_entry **entry = &strand->banked.entries.items[path];

		if (!pt_ledger_add(&regions->ended, path, *entry, regions->width))
			return false;
		pt_region_entry_free(pt_take(*entry), regions->width);
	}
	return true;
}

void pt_strand_retire(struct pmutrace_strand *strand)
{
	/* In a forked child the locks may be held for ever, and the regions' own free takes it. */
	if (strand->regions->owner != getpid())
		return;
	pmutrace_counters_free(pt_take(strand->counters));

	PT_LOCK(&strand->regions->lock);

	strand->regions->unfinished += strand->depth + strand->unrecorded;
	/* Rather than lose its counts, it stays in the list. */
	if (!hand_over(strand))
		return;
	*strand->link = strand->next;
	if (strand->next)
		strand->next->link = strand->link;
	pt_strand_destroy(strand);
}
