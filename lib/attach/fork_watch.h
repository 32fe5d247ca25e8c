/* SPDX-License-Identifier: MIT */
/*
 * A fork copies its thread's events at its start, and its child shows in /proc only at its end. So
 * after events are opened on a thread, a child that lacks them may still appear, until the thread
 * has been seen outside a fork.
 */
#pragma once

#include "base/util.h"

/* Starts zeroed, once the events are open. */
struct pt_fork_watch {
	uint64_t runtime_ns; /* the thread's CPU time, as last taken */
	uint8_t readings; /* how many different ones have been taken, up to 2 */
	bool over;
};

/*
 * Look at the thread again, and say whether any fork that it was in is over. It has then also run
 * at least once. processes says that new processes matter, which take longer to make than threads.
 */
bool pt_fork_is_over(struct pt_fork_watch *watch, int32_t tid, bool processes);
