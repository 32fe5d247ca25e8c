// SPDX-License-Identifier: MIT
/* A filter in ftrace's language, which the kernel applies to one tracepoint event alone. */
#include "filter/expression.h"

/* PERF_EVENT_IOC_SET_FILTER takes at most a page. */
#define MAX_TEXT 4095

static bool write_value(const struct pt_node *test, const char *field, const union pt_value *value,
			struct pt_text *text)
{
	static const char *const symbols[] = {
		[PT_OP_IN] = "==", [PT_OP_LT] = "<",  [PT_OP_LE] = "<=",
		[PT_OP_GT] = ">",  [PT_OP_GE] = ">=",
	};

	if (test->term->source == PT_FROM_COMM) {
		pt_text_printf(text, "COMM==\"%s\"", value->name);
		/* It has no escapes, and a name that starts with "!" would turn the test round. */
		return *value->name && *value->name != '!' && !strchr(value->name, '"');
	}
	if (test->op == PT_OP_BITS || value->high > INT32_MAX)
		return false;
	if (value->low == value->high)
		pt_text_printf(text, "%s%s%d", field, symbols[test->op], (int)value->low);
	else
		pt_text_printf(text, "(%s>=%d&&%s<=%d)", field, (int)value->low, field,
			       (int)value->high);
	return true;
}

static bool write_test(const struct pmutrace_filter *filter, const struct pt_node *test,
		       struct pt_text *text)
{
	enum pt_source source = test->term->source;

	if (source != PT_FROM_COMM && source != PT_FROM_CPU &&
	    !(source == PT_FROM_TID && pt_in_initial_pid_namespace()))
		return false;
	for (uint32_t i = 0; i < test->value_count; i++) {
		pt_text_puts(text, i ? "||" : "");
		if (!write_value(test, source == PT_FROM_CPU ? "CPU" : "common_pid",
				 &filter->values.items[test->first_value + i], text))
			return false;
	}
	return true;
}

static bool write_node(const struct pmutrace_filter *filter, uint32_t index, struct pt_text *text)
{
	const struct pt_node *node = &filter->nodes.items[index];

	pt_text_puts(text, node->kind == PT_NODE_NOT ? "(!" : "(");
	if (node->kind == PT_NODE_TEST ? !write_test(filter, node, text) :
					 !write_node(filter, node->left, text))
		return false;
	if (node->kind == PT_NODE_AND || node->kind == PT_NODE_OR) {
		pt_text_puts(text, node->kind == PT_NODE_AND ? "&&" : "||");
		if (!write_node(filter, node->right, text))
			return false;
	}
	pt_text_putc(text, ')');
	return true;
}

bool pt_filter_to_ftrace(const struct pmutrace_filter *filter, struct pt_text *text)
{
	return write_node(filter, filter->nodes.count - 1, text) && text->size <= MAX_TEXT;
}
