// SPDX-License-Identifier: MIT
/* See Documentation/bpf/btf.rst in Linux. */
#include "bpf/btf.h"

#include "base/cursor.h"

#define MAGIC 0xeb9f
/* Of unnamed structs and unions inside one another. */
#define MAX_NESTING 16

enum {
	KIND_STRUCT = 4,
	KIND_UNION = 5
};

struct header {
	uint16_t magic;
	uint8_t version, flags;
	uint32_t size, types_offset, types_size, strings_offset, strings_size;
};

struct type {
	uint32_t name, info, size;
};

struct member {
	uint32_t name, type, bit_offset;
};

/* By kind: the bytes that follow a type once, and those that follow for each of its items. */
static const struct {
	uint8_t once, each;
} trailers[] = {
	[1] = { 4, 0 }, /* an integer */
	[3] = { 12, 0 }, /* an array */
	[KIND_STRUCT] = { 0, sizeof(struct member) },
	[KIND_UNION] = { 0, sizeof(struct member) },
	[6] = { 0, 8 }, /* an enum */
	[13] = { 0, 8 }, /* a prototype */
	[14] = { 4, 0 }, /* a variable */
	[15] = { 0, 12 }, /* a section */
	[17] = { 4, 0 }, /* a tag on a declaration */
	[19] = { 0, 12 }, /* an enum of 64 bits */
};

static struct type type_at(const uint8_t *bytes)
{
	struct type type;

	memcpy(&type, bytes, sizeof(type));
	return type;
}

static uint32_t kind_of(struct type type)
{
	return type.info >> 24 & 0x7f;
}

static uint32_t item_count(struct type type)
{
	return type.info & 0xffffff;
}

static int list_composites(struct pt_btf *btf, size_t size, struct pmutrace_error **err)
{
	struct pt_cursor in = pt_cursor(btf->types, size, false);

	for (uint32_t id = 1; pt_cursor_left(&in) >= sizeof(struct type); id++) {
		struct pt_btf_composite place = { id, in.at };
		struct type type = type_at(pt_cursor_bytes(&in, sizeof(type)));
		uint32_t kind = kind_of(type);

		if (kind >= PT_COUNT(trailers))
			return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
				       "type %u is of the unknown kind %u", id, kind);
		pt_cursor_bytes(&in, trailers[kind].once + trailers[kind].each * item_count(type));
		if ((kind == KIND_STRUCT || kind == KIND_UNION) &&
		    !pt_vec_push(&btf->composites, place))
			return pt_no_memory(err);
	}
	if (in.failed || pt_cursor_left(&in))
		return pt_fail(err, PMUTRACE_E_CORRUPT, "its last type is cut short");
	return 0;
}

int pt_btf_parse(struct pt_btf *btf, const void *bytes, size_t size, struct pmutrace_error **err)
{
	struct header header = { 0 };

	if (size >= sizeof(header))
		memcpy(&header, bytes, sizeof(header));
	if (header.magic != MAGIC)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "it does not start as BTF does");

	uint64_t types = (uint64_t)header.size + header.types_offset;
	uint64_t strings = (uint64_t)header.size + header.strings_offset;

	if (types + header.types_size > size || strings + header.strings_size > size ||
	    !header.strings_size || ((const char *)bytes)[strings + header.strings_size - 1])
		return pt_fail(err, PMUTRACE_E_CORRUPT, "its types or its names are cut short");
	btf->types = (const uint8_t *)bytes + types;
	btf->strings = (const char *)bytes + strings;
	btf->strings_size = header.strings_size;
	return list_composites(btf, header.types_size, err);
}

static bool is_named(const struct pt_btf *btf, uint32_t name, const char *wanted)
{
	return name < btf->strings_size && btf->strings[name] == *wanted &&
	       !strcmp(btf->strings + name, wanted);
}

uint32_t pt_btf_struct(const struct pt_btf *btf, const char *name)
{
	pt_vec_for_each (place, &btf->composites) {
		struct type type = type_at(btf->types + place->offset);

		if (kind_of(type) == KIND_STRUCT && is_named(btf, type.name, name))
			return place->id;
	}
	return 0;
}

/* Members may sit in unnamed structs, as they do when the layout is randomised. */
static int32_t offset_in(const struct pt_btf *btf, uint32_t id, const char *name, int depth)
{
	size_t after = pt_vec_after(&btf->composites, id, id);

	if (!after || btf->composites.items[after - 1].id != id || depth == MAX_NESTING)
		return -1;

	const uint8_t *bytes = btf->types + btf->composites.items[after - 1].offset;
	struct type type = type_at(bytes);
	/* In a struct with this flag, the top byte of an offset is the width of a bit field. */
	uint32_t mask = type.info >> 31 ? 0xffffff : UINT32_MAX;

	for (size_t i = 0; i < item_count(type); i++) {
		struct member member;

		memcpy(&member, bytes + sizeof(type) + i * sizeof(member), sizeof(member));

		int32_t inner = !member.name ? offset_in(btf, member.type, name, depth + 1) :
				is_named(btf, member.name, name) ? 0 :
								   -1;

		if (inner >= 0)
			return (int32_t)((member.bit_offset & mask) / 8 + inner);
	}
	return -1;
}

int32_t pt_btf_offset(const struct pt_btf *btf, uint32_t id, const char *member)
{
	return offset_in(btf, id, member, 0);
}

void pt_btf_free(struct pt_btf *btf)
{
	pt_vec_free(&btf->composites);
}
