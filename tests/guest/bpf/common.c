// SPDX-License-Identifier: MIT
#include "common.h"

#include "machine.h"

void spin(long instructions)
{
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, #2; b.gt 1b" : "+r"(instructions) : : "cc");
#else
	abort();
#endif
}

void move_to(long cpu)
{
	test_pin((int)cpu);
}

void set_online(int cpu, bool online)
{
	if (!test_in_guest())
		test_skip("takes CPUs offline, so it runs only in the guest");
	test_write_text(test_format("/sys/devices/system/cpu/cpu%d/online", cpu),
			online ? "1" : "0");
}

struct pmutrace_events *on_sparse_machine(const char *names)
{
	struct pmutrace_events *events;

	set_online(2, false);
	test_write_text("sys/devices/system/cpu/possible", "0-127\n");
	test_write_text("sys/devices/system/cpu/online", "0-1,3\n");
	test_write_text("sys/bus/event_source/devices/software/type", "1\n");

	struct pmutrace_context *context = test_machine_context("sys", NULL);

	ck_ok(pmutrace_events_resolve(context, names, NULL, &events, &test_error));
	pmutrace_context_free(context);
	return events;
}
