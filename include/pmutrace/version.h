/* SPDX-License-Identifier: MIT */
/* The version of the library that is loaded. */
#ifndef PMUTRACE_VERSION_H
#define PMUTRACE_VERSION_H

#include <stddef.h>
#include <stdint.h>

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
 * Return: MAJOR * 10000 + MINOR * 100 + PATCH.
 */
uint32_t pmutrace_version_number(void);

#ifdef __cplusplus
}
#endif

#endif
