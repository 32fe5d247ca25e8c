// SPDX-License-Identifier: MIT
#include <pmutrace/version.h>

#include "base/util.h"

PT_EXPORT const char *pmutrace_version(void)
{
	return PT_VERSION;
}

PT_EXPORT uint32_t pmutrace_version_number(void)
{
	return PT_VERSION_NUMBER;
}
