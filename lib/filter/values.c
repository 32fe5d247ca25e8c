// SPDX-License-Identifier: MIT
/* What the word after an operator means for each term. */
#include "base/ascii.h"
#include "filter/expression.h"
#include "sys/target.h"

static int open_cgroup(struct pmutrace_filter *filter, const char *name, uint64_t *index,
		       struct pmutrace_error **err)
{
	struct pmutrace_target found = { .cgroup_fd = -1 };
	int rc = pt_target_find_cgroup(&found, name, err);
	PT_AUTOFREE char *path = found.cgroup_path;
	PT_AUTOCLOSE int fd = found.cgroup_fd;

	PT_TRY(rc);
	if (!found.cgroup_id) {
		pt_error_set(err, PMUTRACE_E_UNSUPPORTED, 0, -1,
			     "%s is a cgroup of version 1, which BPF cannot see", path);
		pt_error_hint(err, "give the full path of a directory in a cgroup2 mount");
		return PMUTRACE_E_UNSUPPORTED;
	}
	*index = filter->cgroups.count;
	return pt_vec_push(&filter->cgroups, pt_take_fd(&fd)) ? 0 : pt_no_memory(err);
}

static int find_constant(const struct pt_term *term, const char *word, uint64_t *value,
			 struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text names = { 0 };

	for (const struct pt_constant *known = term->constants; known && known->name; known++) {
		if (!pt_casecmp(word, known->name)) {
			*value = known->value;
			return 0;
		}
		pt_text_printf(&names, "%s%s", names.size ? ", " : "", known->name);
	}
	pt_error_set(err, PMUTRACE_E_SYNTAX, 0, -1,
		     "%s needs a number of at most 64 bits, not '%.60s'", term->name, word);
	if (names.size && !names.failed)
		pt_error_hint(err, "it also takes %s", names.data);
	return PMUTRACE_E_SYNTAX;
}

static int find_name(const struct pt_term *term, const char *word, uint64_t *value,
		     struct pmutrace_error **err)
{
	uint32_t id = 0;

	if (term->source != PT_FROM_UID && term->source != PT_FROM_GID)
		return find_constant(term, word, value, err);
	PT_TRY((term->source == PT_FROM_UID ? pt_user_find : pt_user_group_find)(word, &id, err));
	*value = id;
	return 0;
}

static int read_number(const struct pt_term *term, const char *word, bool allow_range,
		       union pt_value *value, struct pmutrace_error **err)
{
	const char *end = pt_scan_u64(word, 0, &value->low);

	if (allow_range && end && *end == '-' && pt_parse_u64(end + 1, 0, &value->high)) {
		if (value->high < value->low)
			return pt_fail(err, PMUTRACE_E_SYNTAX, "the range %s runs backwards", word);
		return 0;
	}
	if (!end || *end)
		PT_TRY(find_name(term, word, &value->low, err));
	value->high = value->low;
	return 0;
}

int pt_filter_add_value(struct pmutrace_filter *filter, const struct pt_term *term,
			const char *word, bool allow_range, struct pmutrace_error **err)
{
	union pt_value value = { 0 };

	/* The kernel cuts a task's name in the same place. */
	if (term->source == PT_FROM_COMM)
		memcpy(value.name, word, strnlen(word, sizeof(value.name) - 1));
	else if (term->source == PT_FROM_CGROUP)
		PT_TRY(open_cgroup(filter, word, &value.low, err));
	else
		PT_TRY(read_number(term, word, allow_range, &value, err));
	return pt_vec_push(&filter->values, value) ? 0 : pt_no_memory(err);
}
