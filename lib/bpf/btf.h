/* SPDX-License-Identifier: MIT */
/*
 * The offsets of members, from BTF in this machine's byte order. libbpf would copy and index all of
 * the kernel's types, which takes ten times as long as this one pass for its structs.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Starts zeroed, and points into the bytes that it was made from. */
struct pt_btf {
	const uint8_t *types;
	const char *strings;
	uint32_t strings_size;
	PT_VEC(struct pt_btf_composite {
		uint32_t id;
		uint32_t offset;
	})
	composites; /* the structs and unions */
};

int pt_btf_parse(struct pt_btf *btf, const void *bytes, size_t size, struct pmutrace_error **err);
/* The id of the first struct of that name, or 0. */
uint32_t pt_btf_struct(const struct pt_btf *btf, const char *name);
/* In bytes, or -1 if the struct or its member is missing. */
int32_t pt_btf_offset(const struct pt_btf *btf, uint32_t id, const char *member);
void pt_btf_free(struct pt_btf *btf);
