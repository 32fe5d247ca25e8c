// SPDX-License-Identifier: MIT
#include "peer.h"

#if HAVE_PFM
#include <perfmon/pfmlib_perf_event.h>

bool start_peer(void)
{
	return pfm_initialize() == PFM_SUCCESS;
}

bool encode_peer(const char *name)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };

	return pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument) ==
	       PFM_SUCCESS;
}
#else
bool start_peer(void)
{
	return false;
}

bool encode_peer(const char *name)
{
	(void)name;
	return false;
}
#endif
