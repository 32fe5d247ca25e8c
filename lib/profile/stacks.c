// SPDX-License-Identifier: MIT
/* The interned tables of a profile: strings, libraries, functions, frames and stacks. */
#include <inttypes.h>

#include "profile/profile.h"

#define FIRST_STACK_SLOTS 1024

static uint32_t intern(struct pmutrace_profile *profile, struct pt_intern *set, const void *bytes,
		       size_t size)
{
	uint32_t index = pt_intern_add(set, bytes, size);

	return pt_profile_got(profile, index != PT_NONE) ? index : 0;
}

void pt_profile_tables_init(struct pmutrace_profile *profile)
{
	intern(profile, &profile->strings, "", 0);
	intern(profile, &profile->libraries, &(struct pt_profile_library){ 0 },
	       sizeof(struct pt_profile_library));
	pt_profile_function(profile, 0, 0, 0);
	pt_profile_frame(profile, &(struct pt_stack_frame){ 0 });
	pt_profile_got(profile, pt_vec_add(&profile->stacks));
}

void pt_profile_tables_free(struct pmutrace_profile *profile)
{
	pt_intern_free(&profile->strings);
	pt_intern_free(&profile->libraries);
	pt_intern_free(&profile->functions);
	pt_intern_free(&profile->frames);
	pt_vec_free(&profile->stacks);
	free(profile->stack_slots);
}

uint32_t pt_profile_bytes(struct pmutrace_profile *profile, const void *bytes, size_t size)
{
	return size ? intern(profile, &profile->strings, bytes, size) : 0;
}

uint32_t pt_profile_string(struct pmutrace_profile *profile, const char *string)
{
	return string ? pt_profile_bytes(profile, string, strlen(string)) : 0;
}

uint32_t pt_profile_format(struct pmutrace_profile *profile, const char *fmt, ...)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	va_list args;

	va_start(args, fmt);
	pt_text_vprintf(&text, fmt, args);
	va_end(args);
	pt_profile_got(profile, !text.failed);
	return pt_profile_bytes(profile, text.data, text.size);
}

uint32_t pt_profile_library(struct pmutrace_profile *profile, const char *path, const char *name,
			    const uint8_t *build_id, size_t build_id_size)
{
	PT_AUTO_TEXT struct pt_text hex = { 0 };
	const char *slash = strrchr(path, '/');

	for (size_t i = 0; i < build_id_size; i++)
		pt_text_printf(&hex, "%02x", build_id[i]);
	pt_profile_got(profile, !hex.failed);
	if (!name)
		name = slash && slash[1] ? slash + 1 : path;

	struct pt_profile_library library = {
		.name = pt_profile_string(profile, name),
		.path = pt_profile_string(profile, path),
		.build_id = pt_profile_bytes(profile, hex.data, hex.size),
	};

	return intern(profile, &profile->libraries, &library, sizeof(library));
}

uint32_t pt_profile_function(struct pmutrace_profile *profile, uint32_t name, uint32_t library,
			     uint32_t file)
{
	struct pt_profile_function function = { .name = name, .library = library, .file = file };

	return intern(profile, &profile->functions, &function, sizeof(function));
}

uint32_t pt_profile_offset_name(struct pmutrace_profile *profile, uint32_t library, uint64_t offset)
{
	const char *name = library ? pt_string_at(profile, pt_library_at(profile, library)->name) :
				     "[unknown]";

	if (!library && !offset)
		return pt_profile_string(profile, name);
	return pt_profile_format(profile, "%s+0x%" PRIx64, name, offset);
}

uint32_t pt_profile_frame(struct pmutrace_profile *profile, const struct pt_stack_frame *frame)
{
	return intern(profile, &profile->frames, frame, sizeof(*frame));
}

/* The slots hold only indexes: a quarter of the memory of a pt_map, for the largest table. */
static uint32_t *find_slot(const struct pmutrace_profile *profile, uint32_t prefix, uint32_t frame)
{
	size_t mask = profile->stack_slot_count - 1;

	for (size_t at = pt_hash_u64((uint64_t)prefix << 32 | frame);; at++) {
		uint32_t *slot = &profile->stack_slots[at & mask];
		const struct pt_node *node = &profile->stacks.items[*slot];

		if (!*slot || (node->prefix == prefix && node->frame == frame))
			return slot;
	}
}

static bool grow_slots(struct pmutrace_profile *profile)
{
	size_t count = PT_MAX(2 * profile->stack_slot_count, FIRST_STACK_SLOTS);
	uint32_t *slots = count <= PT_NONE ? calloc(count, sizeof(*slots)) : NULL;

	if (!slots)
		return false;
	free(profile->stack_slots);
	profile->stack_slots = slots;
	profile->stack_slot_count = count;
	for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
		const struct pt_node *node = &profile->stacks.items[stack];
		size_t at = pt_hash_u64((uint64_t)node->prefix << 32 | node->frame);

		while (slots[at & (count - 1)])
			at++;
		slots[at & (count - 1)] = stack;
	}
	return true;
}

uint32_t pt_profile_push_slowly(struct pmutrace_profile *profile, uint32_t prefix, uint32_t frame)
{
	if (2 * profile->stacks.count > profile->stack_slot_count &&
	    !pt_profile_got(profile, grow_slots(profile)))
		return 0;

	uint32_t *slot = find_slot(profile, prefix, frame);

	if (!*slot) {
		struct pt_node node = { .frame = frame, .prefix = prefix };

		if (!pt_profile_got(profile, pt_vec_push(&profile->stacks, node)))
			return 0;
		*slot = profile->stacks.count - 1;
	}
	profile->stacks.items[prefix].recent = *slot;
	return *slot;
}
