/* SPDX-License-Identifier: MIT */
/* A symbolizer for one test, and records made up for it. */
#pragma once

#include "symbol/symbolizer.h"
#include "test.h"

#define PID 4242424 /* above the highest that the kernel can give */
#define BASE 0x7f0000000000

extern struct pt_symbolizer *symbolizer;
/* Of the records that map() and task() make. */
extern uint64_t record_time;

/* Replaces the last one. */
void start(struct pt_symbolizer_options options);
/* A file, from its first byte on. The struct's size and protection are filled in. */
void map(int32_t pid, uint16_t flags, struct pmutrace_record_map what);
/* A fork, a name or an exit. */
void task(uint16_t type, uint16_t flags, int32_t pid, int32_t tid, int32_t parent);
/* The mapping of this process that holds an address. */
struct pmutrace_record_map own_mapping(uint64_t address);
/* Everything that this process has mapped. */
void map_self(void);
const struct pt_location *at(int32_t pid, uint64_t address);
/* The outermost function's name, or "?". */
const char *name_at(int32_t pid, uint64_t address);
/* A command's output, which must be one hexadecimal number. */
uint64_t number_from(const char *command);
