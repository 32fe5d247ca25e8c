// SPDX-License-Identifier: MIT
/* Writing counts and metrics in perf's layouts. */
#include <inttypes.h>
#include <locale.h>

#include "base/output.h"
#include "base/sized.h"
#include "stat/layout.h"
#include "table/prometheus.h"

#define ALL_FLAGS                                                                              \
	(PMUTRACE_LAYOUT_METRICS_ONLY | PMUTRACE_LAYOUT_HEADINGS | PMUTRACE_LAYOUT_CPU_TIMES | \
	 PMUTRACE_LAYOUT_SUPPORTED_ONLY)

static void add_title(struct pt_layout *layout)
{
	pt_text_puts(&layout->out, "\n Performance counter stats for '");
	pt_printable_puts(&layout->out, layout->options.title);
	pt_text_putc(&layout->out, '\'');
	if (layout->stat->elapsed.count > 1)
		pt_text_printf(&layout->out, " (%" PRIu64 " runs)", layout->stat->elapsed.count);
	pt_text_puts(&layout->out, ":\n\n");
}

static void add_times(struct pt_layout *layout)
{
	const struct pt_mean *elapsed = &layout->stat->elapsed;

	pt_text_printf(&layout->out, "\n%18.9f seconds time elapsed", elapsed->value);
	if (elapsed->count > 1)
		pt_text_printf(&layout->out, "  ( +- %5.2f%% )", 100 * pt_mean_spread(elapsed));
	pt_text_puts(&layout->out, "\n\n");
	if (layout->options.flags & PMUTRACE_LAYOUT_CPU_TIMES)
		pt_text_printf(&layout->out, "%18.9f seconds user\n%18.9f seconds sys\n\n",
			       (double)layout->options.user_ns / PT_NS_PER_S,
			       (double)layout->options.system_ns / PT_NS_PER_S);
}

static bool lay_out_stat(struct pt_layout *layout)
{
	const struct pmutrace_layout_options *options = &layout->options;
	bool text = options->format == PMUTRACE_TABLE_TEXT;
	bool counts = !(options->flags & PMUTRACE_LAYOUT_METRICS_ONLY);

	if (text && options->title)
		add_title(layout);
	if (text && options->flags & PMUTRACE_LAYOUT_HEADINGS)
		pt_layout_headings(layout);
	if (counts && !pt_layout_counts(layout))
		return false;
	if (text && counts && layout->stat->metrics_per_key && !options->time_ns)
		pt_text_putc(&layout->out, '\n');
	pt_layout_metrics(layout, true);
	if (text && options->title)
		add_times(layout);
	return true;
}

static bool lay_out_metrics(struct pt_layout *layout)
{
	pt_layout_metrics(layout, false);
	return true;
}

/* Only memory can fail here. */
static bool lay_out_series(struct pt_layout *layout)
{
	PT_AUTO_TABLE struct pmutrace_table *counts = NULL;
	PT_AUTO_TABLE struct pmutrace_table *metrics = NULL;

	if (!(layout->options.flags & PMUTRACE_LAYOUT_METRICS_ONLY) &&
	    (pmutrace_stat_counts(layout->stat, &counts, NULL) ||
	     pt_table_expose(counts, layout->terminal, &layout->out, NULL)))
		return false;
	return !pmutrace_stat_metrics(layout->stat, &metrics, NULL) &&
	       !pt_table_expose(metrics, layout->terminal, &layout->out, NULL);
}

static int take_options(struct pt_layout *layout, const char *path,
			const struct pmutrace_layout_options *options, uint32_t known_flags,
			struct pmutrace_error **err)
{
	struct pmutrace_layout_options *chosen = &layout->options;

	PT_TRY(pt_options(chosen, options, known_flags, err));
	PT_REQUIRE(err, (path || chosen->io) && !chosen->reserved);
	if (chosen->format > PMUTRACE_TABLE_PROMETHEUS)
		return pt_fail(err, PMUTRACE_E_INVALID, "perf stat has no format %u",
			       chosen->format);
	layout->json = chosen->format == PMUTRACE_TABLE_JSON;
	layout->csv = chosen->format == PMUTRACE_TABLE_CSV;
	if (chosen->separator && (!layout->csv || !*chosen->separator))
		return pt_fail(err, PMUTRACE_E_INVALID, "a separator is for CSV, and is not empty");
	if (!chosen->separator)
		chosen->separator = layout->csv ? "," : " ";
	return 0;
}

static int write_layout(struct pt_layout *layout, bool (*lay_out)(struct pt_layout *layout),
			const char *path, struct pmutrace_error **err)
{
	struct pt_output_request request = { .path = path, .io = layout->options.io };
	PT_AUTO_OUTPUT struct pt_output *output = NULL;

	PT_TRY(pt_output_create(&request, &output, err));
	layout->terminal = pt_output_is_terminal(output);

	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);

	if (!plain)
		return pt_no_memory(err);

	locale_t callers = uselocale(plain);
	bool whole = (layout->options.format == PMUTRACE_TABLE_PROMETHEUS ? lay_out_series :
									    lay_out)(layout);
	PT_AUTO_TEXT struct pt_text text = layout->out;

	uselocale(callers);
	freelocale(plain);
	if (!whole || text.failed)
		return pt_no_memory(err);
	if (text.size)
		PT_TRY(pt_output_write(output, text.data, text.size, err));
	return pt_output_finish(output, err);
}

PT_EXPORT int pmutrace_stat_write(const struct pmutrace_stat *stat, const char *path,
				  const struct pmutrace_layout_options *options,
				  struct pmutrace_error **error)
{
	struct pt_layout layout = { stat };

	PT_REQUIRE(error, stat);
	PT_TRY(take_options(&layout, path, options, ALL_FLAGS, error));
	if (!stat->elapsed.count)
		return pt_fail(error, PMUTRACE_E_INVALID, "there is no run to write");
	return write_layout(&layout, lay_out_stat, path, error);
}

PT_EXPORT int pmutrace_metrics_write(const struct pmutrace_metrics *metrics,
				     const struct pmutrace_metric_value *values, size_t value_size,
				     const char *path,
				     const struct pmutrace_layout_options *options,
				     struct pmutrace_error **error)
{
	PT_AUTO_STAT struct pmutrace_stat stat = { 0 };
	struct pt_layout layout = { &stat };

	PT_REQUIRE(error, metrics && values);
	PT_TRY(take_options(&layout, path, options, PMUTRACE_LAYOUT_SUPPORTED_ONLY, error));
	if (layout.csv || layout.options.title || layout.options.cgroup)
		return pt_fail(error, PMUTRACE_E_INVALID,
			       "metrics alone have no CSV, title or cgroup");
	PT_TRY(pt_stat_load_metrics(&stat, metrics, values, value_size, error));
	return write_layout(&layout, lay_out_metrics, path, error);
}
