/* SPDX-License-Identifier: MIT */
/* The numbers of trace.dat's options, which version 7 gives to its sections too. */
#pragma once

enum pt_option_id {
	PT_OPTION_DONE = 0,
	PT_OPTION_DATE = 1,
	PT_OPTION_CPUSTAT = 2,
	PT_OPTION_BUFFER = 3,
	PT_OPTION_TRACECLOCK = 4,
	PT_OPTION_UNAME = 5,
	PT_OPTION_HOOK = 6,
	PT_OPTION_OFFSET = 7,
	PT_OPTION_CPUCOUNT = 8,
	PT_OPTION_VERSION = 9,
	PT_OPTION_PROCMAPS = 10,
	PT_OPTION_TRACEID = 11,
	PT_OPTION_TIME_SHIFT = 12,
	PT_OPTION_GUEST = 13,
	PT_OPTION_TSC2NSEC = 14,
	PT_OPTION_STRINGS = 15,
	PT_OPTION_FIRST_SECTION = 16, /* then one for each enum pt_tracing_section */
	PT_OPTION_BUFFER_TEXT = 22,
	PT_OPTION_BTF = 23,
	PT_OPTION_LAST_BOOT_INFO = 24,
	PT_OPTION_MODULES = 25,
	/* Ours, which trace-cmd passes over. docs/traces.md has their layouts. */
	PT_OPTION_UNFINISHED = 0x7000,
	PT_OPTION_SCOPE = 0x7001,
	PT_OPTION_TASK_NAMES = 0x7002,
	PT_OPTION_MAPPINGS = 0x7003,
};

#define PT_WRITER_FLAGS (PMUTRACE_WRITER_OVERWRITE_PARTIAL | PMUTRACE_WRITER_UNCHECKED)

/* The one flag in a section's header. */
#define PT_SECTION_PACKED 1
