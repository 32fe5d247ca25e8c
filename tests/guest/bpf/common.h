/* SPDX-License-Identifier: MIT */
#pragma once

#include "actor.h"

/* Work for actors: run that many instructions, or go to that CPU. */
void spin(long instructions);
void move_to(long cpu);

void set_online(int cpu, bool online);
/* Take CPU 2 offline, and resolve events on a machine that claims 128 possible CPUs. */
struct pmutrace_events *on_sparse_machine(const char *names);
