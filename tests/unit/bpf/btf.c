// SPDX-License-Identifier: MIT
/* Our pass over BTF, checked against libbpf's reading of the same bytes. */
#include "bpf/btf.h"

#include "base/file.h"
#include "test.h"

#if PT_HAVE_BPF
#include <bpf/btf.h>

static void check_members(const struct pt_btf *ours, uint32_t outer, const struct btf *theirs,
			  uint32_t id, uint32_t base, size_t *checked)
{
	const struct btf_type *type = btf__type_by_id(theirs, id);

	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		const char *name = btf__name_by_offset(theirs, member->name_off);
		uint32_t offset = base + btf_member_bit_offset(type, i) / 8;

		if (!*name)
			check_members(ours, outer, theirs, member->type, offset, checked);
		else if (pt_btf_offset(ours, outer, name) != (int32_t)offset)
			ck_abort_msg("%s of type %u is not at %u", name, outer, offset);
		*checked += 1;
	}
}

TEST(every_member_of_the_kernels_structs_is_where_libbpf_finds_it)
{
	PT_CLEANUP(pt_btf_free) struct pt_btf ours = { 0 };
	PT_AUTO_TEXT struct pt_text bytes = { 0 };
	size_t checked = 0;

	if (access("/sys/kernel/btf/vmlinux", R_OK))
		test_skip("needs a kernel with BTF");
	ck_ok(pt_file_read(AT_FDCWD, "/sys/kernel/btf/vmlinux", SIZE_MAX, &bytes, &test_error));
	ck_ok(pt_btf_parse(&ours, bytes.data, bytes.size, &test_error));

	struct btf *theirs = btf__new(bytes.data, bytes.size);

	ck_assert_ptr_nonnull(theirs);
	for (uint32_t id = 1; id < btf__type_cnt(theirs); id++)
		check_members(&ours, id, theirs, id, 0, &checked);
	ck_assert_uint_gt(checked, 10000);
	ck_assert_int_eq(pt_btf_struct(&ours, "task_struct"),
			 btf__find_by_name_kind(theirs, "task_struct", BTF_KIND_STRUCT));
	ck_assert_int_eq(pt_btf_offset(&ours, pt_btf_struct(&ours, "task_struct"), "none"), -1);
	ck_assert_int_eq(pt_btf_offset(&ours, pt_btf_struct(&ours, "no such"), "pid"), -1);
	btf__free(theirs);
}
#endif

/* One struct "a", whose members are "b" at byte 8, and the struct itself with no name. */
static const struct {
	uint16_t magic;
	uint8_t version, flags;
	uint32_t header[5], type[3], members[6];
	char strings[8];
} small = {
	0xeb9f, 1, 0, { 24, 0, 36, 36, 8 }, { 1, 4 << 24 | 2, 16 }, { 3, 0, 64, 0, 1, 0 }, "\0a\0b",
};

TEST(damaged_types_are_refused_or_lack_members)
{
	for (size_t size = 0; size <= sizeof(small); size++) {
		PT_CLEANUP(pt_btf_free) struct pt_btf btf = { 0 };
		PT_AUTOFREE void *bytes = memcpy(malloc(size ?: 1), &small, size);
		int rc = pt_btf_parse(&btf, bytes, size, NULL);

		ck_assert_int_eq(rc, size < sizeof(small) ? PMUTRACE_E_CORRUPT : 0);
		if (rc)
			continue;
		ck_assert_int_eq(pt_btf_offset(&btf, pt_btf_struct(&btf, "a"), "b"), 8);
		ck_assert_int_eq(pt_btf_offset(&btf, pt_btf_struct(&btf, "a"), "c"), -1);
	}
}
