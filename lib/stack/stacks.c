// SPDX-License-Identifier: MIT
#include "stack/stacks.h"

#include <inttypes.h>

#define FIRST_STACK_SLOTS 1024

static uint32_t intern(struct pt_stacks *stacks, struct pt_intern *set, const void *bytes,
		       size_t size)
{
	uint32_t index = pt_intern_add(set, bytes, size);

	return pt_stacks_got(stacks, index != PT_NONE) ? index : 0;
}

void pt_stacks_init(struct pt_stacks *stacks)
{
	intern(stacks, &stacks->strings, "", 0);
	intern(stacks, &stacks->libraries, &(struct pt_stack_library){ 0 },
	       sizeof(struct pt_stack_library));
	pt_stacks_function(stacks, 0, 0, 0);
	pt_stacks_frame(stacks, &(struct pt_stack_frame){ 0 });
	pt_stacks_got(stacks, pt_vec_add(stacks));
}

void pt_stacks_free(struct pt_stacks *stacks)
{
	pt_intern_free(&stacks->strings);
	pt_intern_free(&stacks->libraries);
	pt_intern_free(&stacks->functions);
	pt_intern_free(&stacks->frames);
	pt_vec_free(stacks);
	free(stacks->slots);
}

uint32_t pt_stacks_bytes(struct pt_stacks *stacks, const void *bytes, size_t size)
{
	return size ? intern(stacks, &stacks->strings, bytes, size) : 0;
}

uint32_t pt_stacks_string(struct pt_stacks *stacks, const char *string)
{
	return string ? pt_stacks_bytes(stacks, string, strlen(string)) : 0;
}

uint32_t pt_stacks_format(struct pt_stacks *stacks, const char *fmt, ...)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	va_list args;

	va_start(args, fmt);
	pt_text_vprintf(&text, fmt, args);
	va_end(args);
	pt_stacks_got(stacks, !text.failed);
	return pt_stacks_bytes(stacks, text.data, text.size);
}

uint32_t pt_stacks_library(struct pt_stacks *stacks, const char *path, const char *name,
			   const uint8_t *build_id, size_t build_id_size)
{
	PT_AUTO_TEXT struct pt_text hex = { 0 };
	const char *slash = strrchr(path, '/');

	for (size_t i = 0; i < build_id_size; i++)
		pt_text_printf(&hex, "%02x", build_id[i]);
	pt_stacks_got(stacks, !hex.failed);
	if (!name)
		name = slash && slash[1] ? slash + 1 : path;

	struct pt_stack_library library = {
		.name = pt_stacks_string(stacks, name),
		.path = pt_stacks_string(stacks, path),
		.build_id = pt_stacks_bytes(stacks, hex.data, hex.size),
	};

	return intern(stacks, &stacks->libraries, &library, sizeof(library));
}

uint32_t pt_stacks_function(struct pt_stacks *stacks, uint32_t name, uint32_t library,
			    uint32_t file)
{
	struct pt_stack_function function = { .name = name, .library = library, .file = file };

	return intern(stacks, &stacks->functions, &function, sizeof(function));
}

static bool is_kernel_address(uint64_t address)
{
	return address > INT64_MAX;
}

uint32_t pt_stacks_offset_name(struct pt_stacks *stacks, uint32_t library, uint64_t offset)
{
	const char *name =
		library ? pt_stacks_string_at(stacks, pt_stacks_library_at(stacks, library)->name) :
			  "[unknown]";

	if ((!library && !offset) || is_kernel_address(offset))
		return pt_stacks_string(stacks, name);
	return pt_stacks_format(stacks, "%s+0x%" PRIx64, name, offset);
}

static struct pt_stack_frame without_kernel_address(struct pt_stack_frame frame)
{
	if (is_kernel_address(frame.address))
		frame.address = 0;
	return frame;
}

uint32_t pt_stacks_frame(struct pt_stacks *stacks, const struct pt_stack_frame *frame)
{
	struct pt_stack_frame kept = without_kernel_address(*frame);

	return intern(stacks, &stacks->frames, &kept, sizeof(kept));
}

/* It is listed with the interned frames, but left out of their index. */
uint32_t pt_stacks_own_frame(struct pt_stacks *stacks, const struct pt_stack_frame *frame)
{
	struct pt_stack_frame kept = without_kernel_address(*frame);
	struct pt_interned own = { pt_arena_copy(&stacks->frames.arena, &kept, sizeof(kept)),
				   sizeof(kept) };

	return pt_stacks_got(stacks, own.bytes && pt_vec_push(&stacks->frames.all, own)) ?
		       stacks->frames.all.count - 1 :
		       0;
}

void pt_stacks_rename(struct pt_stacks *stacks, uint32_t frame, uint32_t function, uint32_t line)
{
	struct pt_stack_frame *own = (struct pt_stack_frame *)pt_stacks_frame_at(stacks, frame);

	own->function = function;
	own->line = line;
	own->unnamed = 0;
}

uint32_t pt_stacks_label(struct pt_stacks *stacks, const char *name, enum pt_category category)
{
	struct pt_stack_frame frame = {
		.function = pt_stacks_function(stacks, pt_stacks_string(stacks, name), 0, 0),
		.category = category,
	};

	return pt_stacks_frame(stacks, &frame);
}

static uint32_t hash_of(uint32_t prefix, uint32_t frame)
{
	return (uint32_t)pt_hash_u64((uint64_t)prefix << 32 | frame);
}

/*
 * A slot has 32 bits, a quarter of a pt_map's, because this is the largest table. Those under the
 * mask are a stack's index. The others repeat its hash, so that a probe seldom fetches a wrong
 * node.
 */
static uint32_t *find_slot(const struct pt_stacks *stacks, uint32_t hash, uint32_t prefix,
			   uint32_t frame)
{
	uint32_t mask = stacks->slot_count - 1;

	for (uint32_t at = hash;; at++) {
		uint32_t *slot = &stacks->slots[at & mask];
		const struct pt_node *node = &stacks->items[*slot & mask];

		if (!*slot ||
		    (!((*slot ^ hash) & ~mask) && node->prefix == prefix && node->frame == frame))
			return slot;
	}
}

static bool grow_slots(struct pt_stacks *stacks)
{
	size_t count = PT_MAX(2 * stacks->slot_count, FIRST_STACK_SLOTS);
	uint32_t *slots = count <= PT_NONE ? calloc(count, sizeof(*slots)) : NULL;
	uint32_t mask = count - 1;

	if (!slots)
		return false;
	free(stacks->slots);
	stacks->slots = slots;
	stacks->slot_count = count;
	for (uint32_t stack = 1; stack < stacks->count; stack++) {
		uint32_t hash = hash_of(stacks->items[stack].prefix, stacks->items[stack].frame),
			 at = hash;

		while (slots[at & mask])
			at++;
		slots[at & mask] = (hash & ~mask) | stack;
	}
	return true;
}

uint32_t pt_stacks_push_slowly(struct pt_stacks *stacks, uint32_t prefix, uint32_t frame)
{
	if (2 * stacks->count > stacks->slot_count && !pt_stacks_got(stacks, grow_slots(stacks)))
		return 0;

	uint32_t hash = hash_of(prefix, frame), mask = stacks->slot_count - 1;
	uint32_t *slot = find_slot(stacks, hash, prefix, frame);

	if (!*slot) {
		struct pt_node node = { .frame = frame, .prefix = prefix };

		if (!pt_stacks_got(stacks, pt_vec_push(stacks, node)))
			return 0;
		*slot = (hash & ~mask) | (stacks->count - 1);
	}
	return stacks->items[prefix].recent = *slot & mask;
}
