/* SPDX-License-Identifier: MIT */
#pragma once

#include <linux/perf_event.h>
#include <pmutrace/catalog.h>
#include <pmutrace/events.h>

#include "machine.h"

#define UNLISTED_CPU "GenuineIntel-6-FF-1"
#define DEVICES "server/sys/bus/event_source/devices/"

extern struct pmutrace_context *context;
extern struct pmutrace_events *events;
extern struct perf_event_attr attr;
extern struct pmutrace_attr_info info;

/* A stand-in machine with three tracepoints and a few vendor events. */
void use_machine(const char *name);
/* Sets events, and attr and info to its first. */
int resolve(const char *text);
void look_at(size_t index);
