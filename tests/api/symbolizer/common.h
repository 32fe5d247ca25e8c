/* SPDX-License-Identifier: MIT */
/* One symbolizer for each test, and its answers as text. */
#pragma once

#include <pmutrace/symbolizer.h>

#include "test.h"

#define MOST_FRAMES 64

extern struct pmutrace_symbolizer *symbolizer;
/* Those of the last call of frames_at(). */
extern struct pmutrace_symbolizer_frame frames[MOST_FRAMES];

/* Each replaces the last symbolizer. symfs may be NULL. */
void open_file(const char *path, uint32_t flags, const char *symfs);
void open_process(int32_t pid);
/* Returns how many there are. */
size_t frames_at(uint64_t address);
/* The function that is not inlined, or "?". */
const char *name_at(uint64_t address);

/* Run a command that must succeed, and give its output. */
__attribute__((format(printf, 1, 2))) const char *run(const char *fmt, ...);
/* What nm says. */
uint64_t address_of(const char *file, const char *symbol);
