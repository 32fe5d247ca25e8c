/* SPDX-License-Identifier: MIT */
/* Recipes that record a target for a purpose. */
#ifndef PMUTRACE_CAPTURE_H
#define PMUTRACE_CAPTURE_H

#include <stddef.h>
#include <stdint.h>

#endif
