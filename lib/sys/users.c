// SPDX-License-Identifier: MIT
/* From the names of users and groups to their ids. */
#include <grp.h>
#include <pwd.h>

#include "base/ascii.h"
#include "sys/target.h"

#define MAX_ENTRY (16 << 20)

static int find(const char *name, bool is_group, uint32_t *id, struct pmutrace_error **err)
{
	struct passwd user, *found_user = NULL;
	struct group group, *found_group = NULL;
	uint64_t number;
	int errnum = ERANGE;

	/* A container's or a service's id often has no name. */
	if (pt_parse_u64(name, 10, &number) && number < UINT32_MAX) {
		*id = number;
		return 0;
	}
	for (size_t size = 4096; errnum == ERANGE && size <= MAX_ENTRY; size *= 4) {
		PT_AUTOFREE char *buffer = malloc(size);

		if (!buffer)
			return pt_no_memory(err);
		errnum = is_group ? getgrnam_r(name, &group, buffer, size, &found_group) :
				    getpwnam_r(name, &user, buffer, size, &found_user);
	}
	if (found_user || found_group) {
		*id = found_user ? found_user->pw_uid : found_group->gr_gid;
		return 0;
	}
	if (errnum && errnum != ENOENT && errnum != ESRCH)
		return pt_fail_errno(err, errnum, "cannot look up %s %s",
				     is_group ? "group" : "user", name);
	return pt_fail(err, PMUTRACE_E_NOT_FOUND, "Invalid %s: %s", is_group ? "Group" : "User",
		       name);
}

int pt_user_find(const char *name, uint32_t *uid, struct pmutrace_error **err)
{
	return find(name, false, uid, err);
}

int pt_user_group_find(const char *name, uint32_t *gid, struct pmutrace_error **err)
{
	return find(name, true, gid, err);
}
