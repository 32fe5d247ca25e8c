// SPDX-License-Identifier: MIT
/* Any text is refused at a place within it, or compiles to a program whose jumps stay inside. */
#include "filter/expression.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_code(const struct pmutrace_filter *filter)
{
	static const struct pt_layout layout;
	static const struct pt_attr attr = { .type = PERF_TYPE_RAW, .precise_ip = 2 };
	struct pt_verdict verdict = {
		filter, 0, &attr, .body_rejects = true, .layout = &layout, .in_namespace = true
	};
	PT_AUTO_TEXT struct pt_text text = { 0 };
	pt_insns code = { 0 };

	pt_filter_to_ftrace(filter, &text);
	if (!pt_filter_compile(&verdict, true, &pt_bpf_gate_sample, &code) ||
	    code.count > INT16_MAX)
		abort();
	/* The body's own jumps may go backwards. */
	for (size_t i = 0; i < code.count; i++)
		if (BPF_CLASS(code.items[i].code) == BPF_JMP &&
		    i + 1 + code.items[i].off > code.count)
			abort();
	pt_vec_free(&code);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	PT_AUTOFREE char *text = strndup((const char *)data, size);
	PT_AUTO_ERROR struct pmutrace_error *error = NULL;
	struct pmutrace_filter *filter = NULL;

	if (!pmutrace_filter_new(NULL, text, NULL, &filter, &error))
		check_code(filter);
	else if (filter || (uint64_t)pmutrace_error_position(error) > size)
		abort();
	pmutrace_filter_free(filter);
	return 0;
}
