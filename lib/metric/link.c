// SPDX-License-Identifier: MIT
/*
 * Linking turns a metric's definition into a program: one array of operations, in which the metrics
 * that it names are expanded and all that is constant on this machine is worked out.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/ascii.h"
#include "metric/latency.h"
#include "metric/planner.h"
#include "sys/cpuid.h"

/* The functions that link return the index of an op, or a negative code. */
struct linker {
	struct pt_planner *planner;
	const struct pt_metric_definition *root;
	uint32_t parameter;
	PT_VEC(struct pt_op) ops;
	PT_VEC(struct pt_input) inputs;
	struct pt_intern named; /* the core type and name of each of inputs, in its order */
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

/* Note what source_count() or aggr_nr() gives on this machine, for counts that do not tell. */
static int count_sources(struct linker *linker, enum pt_opcode code, struct pt_input *input)
{
	const struct pt_lookup *lookup;
	double online = 0;

	PT_TRY(pt_look_up(linker->planner, input->name, input->core, &lookup, linker->err));
	input->boxes = lookup->boxes;
	if (code != PT_OP_AGGR_NR)
		return 0;
	if (lookup->boxes && !lookup->counters)
		PT_TRY(pt_literal(&linker->planner->literals, "num_cpus_online", &online,
				  linker->err));
	input->counters = lookup->counters + lookup->boxes * online;
	return 0;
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

		input.is_latency = pt_is_latency(name);
		if (input.is_latency)
			PT_TRY(pt_latency_mean(linker->planner->metrics->ctx, name, core,
					       &input.mean_latency, linker->err));
		if (!input.name || !pt_vec_push(&linker->inputs, input))
			return pt_no_memory(linker->err);
	}
	if (number == PT_NONE)
		return pt_no_memory(linker->err);
	if (code == PT_OP_SOURCE_COUNT || code == PT_OP_AGGR_NR)
		PT_TRY(count_sources(linker, code, &linker->inputs.items[number]));
	return emit(linker, (struct pt_op){ code, .input = number });
}

/*
 * Find the metric, if any, that a name refers to in a formula for one core type. `perf list -j`
 * does not give a formula's core type, so from there a name that has one metric for each type is
 * refused as ambiguous.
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
	const struct pt_lookup *lookup;

	PT_TRY(find_nested(linker, name, core, &nested));
	/* A metric may be named after an event that it reads. */
	if (nested && nested->open) {
		PT_TRY(pt_look_up(linker->planner, name, core, &lookup, linker->err));
		if (!lookup->failure)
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
	const struct pt_lookup *lookup;
	double value;

	switch (op.code) {
	case PT_OP_NAME:
		return link_name(linker, op.name, core);
	case PT_OP_SOURCE_COUNT:
	case PT_OP_AGGR_NR:
		return emit_input(linker, op.code, op.name, core);
	case PT_OP_HAS_EVENT:
		if (pt_is_latency(op.name))
			return emit_input(linker, op.code, op.name, core);
		PT_TRY(pt_look_up(planner, op.name, core, &lookup, linker->err));
		/* After these failures the event may still exist, so 0 would be a guess. */
		if (lookup->failure == PMUTRACE_E_CORRUPT || lookup->failure == PMUTRACE_E_SYSTEM ||
		    lookup->failure == PMUTRACE_E_LIMIT)
			return pt_lookup_fail(planner, op.name, core, linker->err);
		/* Supplied counts may come from a machine that has it. */
		if (lookup->failure && pt_planner_supplied(planner))
			return emit_input(linker, op.code, op.name, core);
		return emit_number(linker, !lookup->failure);
	case PT_OP_IS_CPU:
		return link_is_cpu(linker, op.name);
	case PT_OP_LITERAL:
		/* Saved counts do not name their target, but only those of CPUs have cpu-clock. */
		if (pt_planner_supplied(planner) && !planner->options.target &&
		    !pt_casecmp(op.name, "target_cpu") &&
		    !pt_literal_is_set(planner->metrics->ctx, op.name, &value))
			return emit_input(linker, PT_OP_HAS_EVENT, "cpu-clock", core);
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

/* Returns 1 if a MetricConstraint forbids one group on this machine as it is set up now. */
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
	/*
	 * NO_THRESHOLD_AND_NMI only keeps a threshold's events out of the value's group, as
	 * planning does anyway. Any other constraint, known or not, forbids the group.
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

/*
 * Walk back from the value and the threshold, and set in uses[] the enum use bits of each op that
 * they reach. Inputs get the same marks. Returns how many ops are reached.
 */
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
		if (op->code == PT_OP_NAME || op->code == PT_OP_SOURCE_COUNT ||
		    op->code == PT_OP_AGGR_NR) {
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

/*
 * Copy the ops that are used into the metric. places[] holds first their uses, and then their new
 * indexes.
 */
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
