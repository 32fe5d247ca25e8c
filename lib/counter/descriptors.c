// SPDX-License-Identifier: MIT
/* Showing a program the descriptors behind its counters. */
#include "attach/group.h"
#include "base/sized.h"
#include "counter/counters.h"

static bool is_shown(const struct pt_attach *attach, const struct pt_attach_group *group)
{
	return pt_attach_leader_fd(attach, group) >= 0 &&
	       pt_attach_member(attach, group, 0)->source;
}

PT_EXPORT int pmutrace_counters_descriptors(const struct pmutrace_counters *counters,
					    struct pmutrace_descriptor *descriptors,
					    size_t descriptor_size, size_t capacity, size_t *count,
					    struct pmutrace_error **error)
{
	PT_REQUIRE(error, counters && (descriptors || !capacity));
	PT_TRY(pt_row_check(descriptor_size, error));

	const struct pt_attach *attach = &counters->attach;
	size_t needed = 0, stored = 0;

	pt_vec_for_each (group, &attach->groups)
		needed += is_shown(attach, group) ? group->count : 0;
	PT_TRY(pt_rows_fit(needed, capacity, count, error));
	pt_vec_for_each (group, &attach->groups)
		for (uint32_t i = 0; is_shown(attach, group) && i < group->count; i++) {
			struct pmutrace_descriptor row = {
				.fd = attach->fds.items[group->first + i].fd,
				.leader_fd = pt_attach_leader_fd(attach, group),
				.attr = attach->fds.items[group->first + i].event,
				.event = pt_attach_asked(pt_attach_member(attach, group, i)),
				.cpu = group->place.cpu,
				.tid = pt_place_is_task(&group->place) ? group->place.pid : -1,
				.read_format = pt_attach_group_attr(attach, group, i).read_format,
			};

			pt_row_store(descriptors, descriptor_size, stored++, &row);
		}
	return 0;
}
