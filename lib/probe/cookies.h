/* SPDX-License-Identifier: MIT */
/* What the programs on probes need to know: where the registers are, and which site was hit. */
#pragma once

#include "bpf/load.h"
#include "probe/sites.h"

/* Set the parameters that say where a function's stack, arguments and result are. */
void pt_probe_registers(struct pt_bpf_params *params, enum pt_site_role role);
/*
 * A cookie is a number, not 0, that a program gets for the site that was hit. Set the parameters
 * for the sites of one definition, whose offsets differ.
 */
int pt_probe_cookies(struct pmutrace_context *ctx, struct pt_bpf *bpf, const struct pt_site *sites,
		     const uint64_t *cookies, size_t count, struct pt_bpf_params *params,
		     struct pmutrace_error **err);
