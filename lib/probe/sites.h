/* SPDX-License-Identifier: MIT */
/* From a probe as it was written to its sites: the places where the kernel puts a breakpoint. */
#pragma once

#include "event/events.h"
#include "probe/locate.h"

/* The most sites of one probe. */
#define PT_MOST_SITES 32768

enum pt_site_role {
	PT_SITE_HIT, /* it fires when the instruction is reached */
	PT_SITE_RETURN, /* the kernel's return probe, at the start of a function */
	PT_SITE_EXIT, /* an instruction that returns */
	PT_SITE_ROLES
};

struct pt_site {
	const struct pt_probe_file *file; /* NULL in the kernel */
	const char *symbol; /* in the kernel */
	uint64_t offset, semaphore; /* in the file; the second may be 0 */
	const char *fields; /* what the record gets, in tracefs's words */
	uint32_t function; /* an index of the names */
	enum pt_site_role role;
};

struct pt_site_name {
	const char *name;
	bool escapes; /* some of its returns have no site */
};

/* Set the first two members, and zero the rest. */
struct pt_sites {
	const struct pmutrace_context *ctx;
	const struct pmutrace_target *target;
	struct pt_probe_files files;
	PT_VEC(struct pt_site) all;
	PT_VEC(struct pt_site_name) names;
	bool shares_exits; /* some function returns from the code of another */
	struct pt_arena arena;
};

void pt_sites_free(struct pt_sites *sites);
#define PT_AUTO_SITES PT_CLEANUP(pt_sites_free)

/* Fill in the sites of an event. Either all or none are return probes. */
int pt_sites_of_event(struct pt_sites *sites, const struct pt_probe_spec *probe,
		      struct pmutrace_error **err);
/* Fill in where each of the probe's functions begins and ends. They have no fields. */
int pt_sites_of_calls(struct pt_sites *sites, const struct pt_probe_spec *probe,
		      struct pmutrace_error **err);

/* The registers of a C function's integer arguments and of its result, in tracefs's words. */
#ifdef __aarch64__
#define PT_ARG0 "%x0"
#define PT_ARG1 "%x1"
#define PT_ARG2 "%x2"
#define PT_RESULT "%x0"
#else
#define PT_ARG0 "%di"
#define PT_ARG1 "%si"
#define PT_ARG2 "%dx"
#define PT_RESULT "%ax"
#endif
