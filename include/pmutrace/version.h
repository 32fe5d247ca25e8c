/* SPDX-License-Identifier: MIT */
/* The version of these headers, and of the library that is loaded. */
#ifndef PMUTRACE_VERSION_H
#define PMUTRACE_VERSION_H

#include <stddef.h>
#include <stdint.h>

/* The release that a program is compiled against. The build takes its version from these. */
#define PMUTRACE_VERSION_MAJOR 1
#define PMUTRACE_VERSION_MINOR 1
#define PMUTRACE_VERSION_PATCH 0

/* For #if, and to compare with pmutrace_version_number(). */
#define PMUTRACE_VERSION_NUMBER \
	(PMUTRACE_VERSION_MAJOR * 10000 + PMUTRACE_VERSION_MINOR * 100 + PMUTRACE_VERSION_PATCH)

#ifdef __cplusplus
extern "C" {
#endif

/**
 * pmutrace_version() - get the version of the library that is loaded
 *
 * Return: "MAJOR.MINOR.PATCH", which lasts as long as the library is loaded.
 */
const char *pmutrace_version(void);

/**
 * pmutrace_version_number() - get the version as a number to compare
 *
 * PMUTRACE_VERSION_NUMBER is the same number for the headers that the program was compiled with.
 * PMUTRACE_VERSION_MAJOR, PMUTRACE_VERSION_MINOR and PMUTRACE_VERSION_PATCH are its parts.
 *
 * Return: MAJOR * 10000 + MINOR * 100 + PATCH.
 */
uint32_t pmutrace_version_number(void);

#ifdef __cplusplus
}
#endif

#endif
