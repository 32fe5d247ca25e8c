/* SPDX-License-Identifier: MIT */
#include "filter/filter.h"

int pt_gate_new(struct pmutrace_context *ctx, const struct pmutrace_filter *filter, uint32_t uid,
		struct pt_gate **gate, struct pmutrace_error **err)
{
	if (filter || uid != PT_ANY_USER)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "this build has no BPF filters");
	*gate = NULL;
	return 0;
}

int pt_gate_prepare(struct pt_gate *gate, uint32_t index, const char *name, bool by_cpu,
		    struct pt_attr *attr, struct pmutrace_error **err)
{
	return 0;
}

int pt_gate_attach(struct pt_gate *gate, uint32_t index, int fd, int cpu,
		   struct pmutrace_error **err)
{
	return 0;
}

void pt_gate_switch(struct pt_gate *gate, bool on)
{
}

uint64_t pt_gate_filtered(const struct pt_gate *gate)
{
	return 0;
}

void pt_gate_free(struct pt_gate *gate)
{
}

PT_EXPORT int pmutrace_filter_new(struct pmutrace_context *context, const char *expression,
				  const struct pmutrace_filter_options *options,
				  struct pmutrace_filter **filter, struct pmutrace_error **error)
{
	return pt_fail(error, PMUTRACE_E_UNSUPPORTED, "this build has no BPF filters");
}

PT_EXPORT void pmutrace_filter_free(struct pmutrace_filter *filter)
{
}
