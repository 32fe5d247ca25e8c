// SPDX-License-Identifier: MIT
/* From a definition to a program that stands alone. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/ascii.h"
#include "metric/planner.h"
#include "sys/cpuid.h"

/* The functions that link return the index of an op, or a negative code. */
struct linker {
	struct pt_planner *planner;
	const struct pt_metric_definition *root;
	uint32_t parameter;
	PT_VEC(struct pt_op) ops;
	PT_VEC(struct pt_input) inputs;
	struct pt_intern named; /* numbered as inputs are */
	/* The metrics on the way from the root to the one at hand. */
	struct pt_metric_definition *path[PT_MAX_METRIC_DEPTH];
	unsigned int depth;
	struct pt_map ungrouped; /* the ops that are the values of constrained metrics */
	bool blamed; /* the error already names its metric */
	struct pmutrace_error **err;
};

enum use {
	FOR_VALUE = 1,
	FOR_THRESHOLD = 2
};

static int link_metric(struct linker *linker, struct pt_metric_definition *definition);

static int emit(struct linker *linker, struct pt_op op)
{
	if (!pt_vec_push(&linker->ops, op))
		return pt_no_memory(linker->err);
	return (int)linker->ops.count - 1;
}

static int emit_number(struct linker *linker, double number)
{
	return emit(linker, (struct pt_op){ PT_OP_NUMBER, .number = number });
}

/* Leave out what a constant operand makes irrelevant, so that its events are not counted. */
static int emit_folded(struct linker *linker, struct pt_op op)
{
	double values[3] = { NAN, NAN, NAN };
	bool constant[3] = { true, true, true };

	for (unsigned int i = 0; i < pt_op_arity(op.code); i++) {
		const struct pt_op *operand = &linker->ops.items[op.operands[i]];

		constant[i] = operand->code == PT_OP_NUMBER;
		if (constant[i])
			values[i] = operand->number;
	}
	if (op.code == PT_OP_IF && constant[1])
		return (int)op.operands[values[1] == 0 ? 2 : 0];

	double result = pt_op_apply(op.code, values);
	bool decides = op.code == PT_OP_AND || op.code == PT_OP_OR || op.code == PT_OP_RATIO;

	if ((constant[0] && constant[1] && constant[2]) || (decides && !isnan(result)))
		return emit_number(linker, result);
	return emit(linker, op);
}

static int emit_input(struct linker *linker, enum pt_opcode code, const char *name,
		      const char *core)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };

	for (const char *at = name; *at; at++)
		if (*at == '?' && linker->parameter != PT_NONE)
			pt_text_printf(&text, "%u", linker->parameter);
		else
			pt_text_putc(&text, *at);

	PT_AUTOFREE char *key = text.failed ? NULL : pt_format("%s %s", core, text.data);

	if (!key)
		return pt_no_memory(linker->err);
	pt_fold_event_name(key);

	uint32_t number = pt_intern_add(&linker->named, key, strlen(key));

	if (number == linker->inputs.count) {
		struct pt_input input = { pt_arena_strdup(&linker->planner->metrics->arena,
							  text.data),
					  core, .is_time = pt_is_time(name), .row = PT_NONE };

		if (!input.name || !pt_vec_push(&linker->inputs, input))
			return pt_no_memory(linker->err);
	}
	if (number == PT_NONE)
		return pt_no_memory(linker->err);
	if (code == PT_OP_SOURCE_COUNT) {
		const struct pt_probe *probe;

		PT_TRY(pt_probe(linker->planner, text.data, core, &probe, linker->err));
		linker->inputs.items[number].boxes = probe->boxes;
	}
	return emit(linker, (struct pt_op){ code, .input = number });
}

/*
 * Find the metric that a name means to a formula of one core type, if there is one. A catalog's
 * formula with no core type is from perf's list, which leaves that out: it could be for either.
 */
static int find_nested(const struct linker *linker, const char *name, const char *core,
		       struct pt_metric_definition **nested)
{
	size_t count;
	struct pt_metric_definition *first =
		pt_metric_definitions_find(&linker->planner->definitions, name, &count);

	*nested = NULL;
	for (size_t i = 0; i < count; i++)
		if (!*first[i].info.pmu || !strcmp(first[i].info.pmu, core))
			*nested = &first[i];
	if (*nested || !count || *core)
		return 0;
	if (count == 1 && !linker->root->entry) {
		*nested = first;
		return 0;
	}
	return pt_fail(linker->err, PMUTRACE_E_NOT_FOUND,
		       "it uses %s, but does not say of which core type", first->info.name);
}

static int link_name(struct linker *linker, const char *name, const char *core)
{
	struct pt_metric_definition *nested;
	const struct pt_probe *probe;

	PT_TRY(find_nested(linker, name, core, &nested));
	/* A metric may be named after an event that it reads. */
	if (nested && nested->open) {
		PT_TRY(pt_probe(linker->planner, name, core, &probe, linker->err));
		if (!probe->failure)
			nested = NULL;
	}
	return nested ? link_metric(linker, nested) : emit_input(linker, PT_OP_NAME, name, core);
}

static int link_is_cpu(struct linker *linker, const char *key)
{
	const char *cpuid;
	char padded[24];
	uint64_t midr;

	PT_TRY(pt_cpuid(linker->planner->metrics->ctx, &cpuid, linker->err));
	/* Formulas write a MIDR without the leading zeros that mark one in a map file. */
	if (pt_parse_u64(key, 0, &midr)) {
		snprintf(padded, sizeof(padded), "0x%016" PRIx64, midr);
		key = padded;
	}
	return emit_number(linker, pt_catalog_cpu_matches(key, cpuid));
}

static int link_leaf(struct linker *linker, struct pt_op op, const char *core)
{
	struct pt_planner *planner = linker->planner;
	const struct pt_probe *probe;
	double value;

	switch (op.code) {
	case PT_OP_NAME:
		return link_name(linker, op.name, core);
	case PT_OP_SOURCE_COUNT:
		return emit_input(linker, op.code, op.name, core);
	case PT_OP_HAS_EVENT:
		PT_TRY(pt_probe(planner, op.name, core, &probe, linker->err));
		/* These do not say that the event is absent. */
		if (probe->failure == PMUTRACE_E_CORRUPT || probe->failure == PMUTRACE_E_SYSTEM ||
		    probe->failure == PMUTRACE_E_LIMIT)
			return pt_probe_fail(planner, op.name, core, linker->err);
		/* Supplied counts may come from a machine that has it. */
		if (probe->failure && pt_planner_supplied(planner))
			return emit_input(linker, op.code, op.name, core);
		return emit_number(linker, !probe->failure);
	case PT_OP_IS_CPU:
		return link_is_cpu(linker, op.name);
	case PT_OP_LITERAL:
		PT_TRY(pt_literal(&planner->literals, op.name, &value, linker->err));
		return isnan(value) ? emit(linker, op) : emit_number(linker, value);
	default:
		return emit(linker, op);
	}
}

static int link_formula(struct linker *linker, const struct pt_formula *formula, const char *core)
{
	linker->planner->work += formula->count;
	if (linker->planner->work > PT_MAX_METRIC_WORK)
		return pt_fail(linker->err, PMUTRACE_E_LIMIT,
			       "the metrics expand to more than %zu operations",
			       PT_MAX_METRIC_WORK);

	PT_AUTOFREE uint32_t *linked = calloc(formula->count, sizeof(*linked));
	int at = 0;

	if (!linked)
		return pt_no_memory(linker->err);
	for (size_t i = 0; i < formula->count; i++) {
		struct pt_op op = formula->ops[i];
		unsigned int arity = pt_op_arity(op.code);

		for (unsigned int j = 0; j < arity; j++)
			op.operands[j] = linked[op.operands[j]];
		PT_TRY(at = arity ? emit_folded(linker, op) : link_leaf(linker, op, core));
		linked[i] = at;
	}
	return at;
}

/* Gives 1 if the constraint forbids a group on this machine as it is now. */
static int forbids_group(struct linker *linker, const char *constraint)
{
	struct pt_planner *planner = linker->planner;
	double smt;

	if (!*constraint || pt_planner_supplied(planner))
		return 0;
	if (!pt_casecmp(constraint, "NO_GROUP_EVENTS_SMT")) {
		PT_TRY(pt_literal(&planner->literals, "smt_on", &smt, linker->err));
		return smt != 0;
	}
	if (!pt_casecmp(constraint, "NO_GROUP_EVENTS_NMI") ||
	    !pt_casecmp(constraint, "NO_NMI_WATCHDOG"))
		return pt_sysctl(planner->metrics->ctx, "nmi_watchdog", 0) != 0;
	/* This one is about a threshold's events, which never join a group of the value's anyway.
	 */
	return pt_casecmp(constraint, "NO_THRESHOLD_AND_NMI") != 0;
}

static int fail_cycle(struct linker *linker, const struct pt_metric_definition *definition)
{
	PT_AUTO_TEXT struct pt_text cycle = { 0 };
	unsigned int from = 0;

	while (linker->path[from] != definition)
		from++;
	for (; from < linker->depth; from++)
		pt_text_printf(&cycle, "%s -> ", linker->path[from]->info.name);
	if (cycle.failed)
		return pt_no_memory(linker->err);
	return pt_fail(linker->err, PMUTRACE_E_SYNTAX,
		       "metrics refer to each other in a cycle: %s%s", cycle.data,
		       definition->info.name);
}

static int link_body(struct linker *linker, struct pt_metric_definition *definition)
{
	const char *core = *definition->info.pmu ? definition->info.pmu : linker->root->info.pmu;
	int op, forbidden;

	if (definition->entry && *definition->entry->error)
		return pt_fail(linker->err, PMUTRACE_E_CORRUPT, "%s", definition->entry->error);
	if (!definition->formula.count)
		PT_TRY(pt_formula_parse(definition->info.expression, &linker->planner->arena,
					&definition->formula, linker->err));
	PT_TRY(op = link_formula(linker, &definition->formula, core));
	PT_TRY(forbidden = forbids_group(linker, definition->info.constraint));
	if (forbidden && !pt_map_set(&linker->ungrouped, op, 0))
		return pt_no_memory(linker->err);
	definition->program = linker->planner->programs;
	definition->op = op;
	return op;
}

static void blame(const struct pt_metric_definition *definition, struct pmutrace_error **err)
{
	const struct pt_catalog_metric *entry = definition->entry;

	pt_error_prefix(err, "metric %s", definition->info.name);
	if (entry)
		pt_error_prefix(err, "%s%s%s", entry->source, *entry->file ? ": " : "",
				entry->file);
}

static int link_metric(struct linker *linker, struct pt_metric_definition *definition)
{
	bool linked = definition->program == linker->planner->programs;
	int op = (int)definition->op;

	if (definition->open)
		return fail_cycle(linker, definition);
	if (!linked)
		definition->height = 1;
	if (linker->depth + definition->height > PT_MAX_METRIC_DEPTH)
		return pt_fail(linker->err, PMUTRACE_E_LIMIT,
			       "metrics are nested more than %d deep", PT_MAX_METRIC_DEPTH);
	if (!linked) {
		linker->path[linker->depth++] = definition;
		definition->open = true;
		op = link_body(linker, definition);
		definition->open = false;
		linker->depth--;
	}
	if (op < 0 && (!linker->blamed || !linker->depth))
		blame(definition, linker->err);
	linker->blamed = op < 0;
	if (linker->depth) {
		struct pt_metric_definition *parent = linker->path[linker->depth - 1];

		parent->height = PT_MAX(parent->height, definition->height + 1);
	}
	return op;
}

/* A faulty threshold is unknown; the value is still good. */
static int link_threshold(struct linker *linker, const struct pt_metric_definition *definition)
{
	PT_AUTO_ERROR struct pmutrace_error *failure = NULL;
	struct pmutrace_error **err = linker->err;
	struct pt_formula formula;
	int op = pt_formula_parse(definition->info.threshold, &linker->planner->arena, &formula,
				  &failure);

	linker->err = &failure;
	if (op >= 0)
		op = link_formula(linker, &formula, definition->info.pmu);
	linker->err = err;
	if (op >= 0)
		return op;
	if (op == PMUTRACE_E_NO_MEMORY)
		return pt_no_memory(err);
	pt_log(linker->planner->metrics->ctx, PMUTRACE_LOG_WARNING,
	       "the threshold of metric %s is ignored: %s", definition->info.name,
	       pmutrace_error_message(failure));
	return emit_number(linker, NAN);
}

/* Give uses[] the uses of each op, and the inputs theirs. Returns how many ops are used. */
static int mark_uses(struct linker *linker, struct pt_metric *metric, uint32_t *uses)
{
	int used = 0;

	uses[metric->value] = FOR_VALUE;
	if (metric->threshold != PT_NONE)
		uses[metric->threshold] |= FOR_THRESHOLD;
	for (size_t i = linker->ops.count; i--;) {
		const struct pt_op *op = &linker->ops.items[i];

		used += !!uses[i];
		for (unsigned int j = 0; j < pt_op_arity(op->code); j++)
			uses[op->operands[j]] |= uses[i];
		if (op->code == PT_OP_NAME || op->code == PT_OP_SOURCE_COUNT) {
			linker->inputs.items[op->input].for_value |= !!(uses[i] & FOR_VALUE);
			linker->inputs.items[op->input].for_threshold |=
				!!(uses[i] & FOR_THRESHOLD);
		}
		if (!(uses[i] & FOR_VALUE))
			continue;
		metric->ungrouped |= pt_map_get(&linker->ungrouped, i) != PT_NONE;
		if (op->code == PT_OP_LITERAL) {
			pt_fail(linker->err, PMUTRACE_E_NOT_FOUND,
				"metric %s: this machine does not tell the value of #%s",
				metric->info.name, op->name);
			pt_error_hint(linker->err,
				      "give it one with pmutrace_context_set_literal(), "
				      "or with --set '#%s=VALUE'",
				      op->name);
			return PMUTRACE_E_NOT_FOUND;
		}
	}
	return used;
}

/* Keep the ops that are used. */
static int finish(struct linker *linker, struct pt_metric *metric)
{
	struct pt_arena *arena = &linker->planner->metrics->arena;
	PT_AUTOFREE uint32_t *places = calloc(linker->ops.count, sizeof(*places));
	int used = places ? mark_uses(linker, metric, places) : pt_no_memory(linker->err);

	PT_TRY(used);
	metric->ops = pt_arena_alloc(arena, used * sizeof(*metric->ops));
	metric->inputs =
		pt_arena_alloc(arena, (linker->inputs.count + 1) * sizeof(*metric->inputs));
	if (!metric->ops || !metric->inputs)
		return pt_no_memory(linker->err);
	pt_vec_for_each (input, &linker->inputs)
		metric->inputs[metric->input_count++] = *input;
	for (size_t i = 0; i < linker->ops.count; i++) {
		struct pt_op op = linker->ops.items[i];

		if (!places[i])
			continue;
		for (unsigned int j = 0; j < pt_op_arity(op.code); j++)
			op.operands[j] = places[op.operands[j]];
		if (op.code == PT_OP_LITERAL)
			op = (struct pt_op){ .code = PT_OP_LITERAL };
		places[i] = metric->op_count;
		metric->ops[metric->op_count++] = op;
	}
	metric->value = places[metric->value];
	if (metric->threshold != PT_NONE)
		metric->threshold = places[metric->threshold];
	return 0;
}

static int link_program(struct linker *linker, struct pt_metric_definition *definition,
			struct pt_metric *metric)
{
	int op;

	PT_TRY(op = link_metric(linker, definition));
	metric->value = op;
	metric->threshold = PT_NONE;
	if (*definition->info.threshold) {
		PT_TRY(op = link_threshold(linker, definition));
		metric->threshold = op;
	}
	return finish(linker, metric);
}

int pt_metric_link(struct pt_planner *planner, struct pt_metric_definition *definition,
		   uint32_t parameter, struct pt_metric *metric, struct pmutrace_error **err)
{
	struct linker linker = { planner, definition, parameter, .err = err };

	planner->programs++;

	int rc = link_program(&linker, definition, metric);

	pt_vec_free(&linker.ops);
	pt_vec_free(&linker.inputs);
	pt_intern_free(&linker.named);
	pt_map_free(&linker.ungrouped);
	return rc;
}
