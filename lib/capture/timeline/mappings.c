// SPDX-License-Identifier: MIT
/* Storing a target's mappings in a trace that is being recorded, to name its user stacks later. */
#include <pmutrace/timeline.h>

#include "capture/sampling.h"
#include "symbol/traced.h"
#include "sys/target.h"
#include "tracedat/options.h"
#include "tracer/tracer.h"

#define BATCH 256

struct pmutrace_mappings {
	struct pmutrace_tracer *tracer;
	struct pmutrace_sampler *sampler;
	struct pt_text option;
};

PT_EXPORT void pmutrace_mappings_free(struct pmutrace_mappings *mappings)
{
	if (!mappings)
		return;
	pmutrace_sampler_free(mappings->sampler);
	pmutrace_reader_free(&mappings->tracer->reader);
	pt_text_free(&mappings->option);
	free(mappings);
}

static void free_at(struct pmutrace_mappings **mappings)
{
	pmutrace_mappings_free(*mappings);
}

static int check_clocks(const struct pmutrace_reader *reader, struct pmutrace_error **err)
{
	pt_vec_for_each (buffer, &reader->buffers)
		if (strcmp(buffer->clock, "mono") != 0)
			return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
				       "mappings are on the clock 'mono', and this trace on '%s'",
				       buffer->clock);
	return 0;
}

PT_EXPORT int pmutrace_mappings_open(struct pmutrace_tracer *tracer,
				     const struct pmutrace_mappings_options *options,
				     struct pmutrace_mappings **mappings,
				     struct pmutrace_error **err)
{
	struct pmutrace_capture_options only_side_band = { .flags = PMUTRACE_CAPTURE_NO_STACKS,
							   .events = "dummy" };
	struct pmutrace_mappings_options ours;

	PT_REQUIRE(err, tracer && mappings);
	PT_TRY(pt_options(&ours, options, 0, err));
	PT_TRY(check_clocks(&tracer->reader, err));

	PT_CLEANUP(free_at) struct pmutrace_mappings *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	made->tracer = tracer;
	pt_reader_ref(&tracer->reader);
	PT_TRY(pt_capture_open_sampler(tracer->reader.ctx, ours.target, &only_side_band,
				       &made->sampler, err));
	PT_TRY(pmutrace_sampler_start(made->sampler, err));
	PT_TRY(pmutrace_mappings_drain(made, 0, err));
	*mappings = pt_take(made);
	return 0;
}

PT_EXPORT int pmutrace_mappings_drain(struct pmutrace_mappings *mappings, int last,
				      struct pmutrace_error **err)
{
	struct pmutrace_record records[BATCH];
	size_t count;

	PT_REQUIRE(err, mappings);

	struct pmutrace_reader *reader = pmutrace_sampler_reader(mappings->sampler);

	if (last)
		PT_TRY(pmutrace_sampler_stop(mappings->sampler, err));
	pt_text_clear(&mappings->option);
	do {
		PT_TRY(pmutrace_reader_read(reader, records, sizeof(*records), BATCH, last ? -1 : 0,
					    &count, err));
		for (size_t i = 0; i < count; i++) {
			pt_traced_put(&mappings->option, &records[i]);
			if (records[i].type == PMUTRACE_RECORD_LOST)
				pt_log(reader->ctx, PMUTRACE_LOG_WARNING,
				       "records of mappings were lost: some user stacks may be misnamed");
		}
	} while (count || (last && !reader->at_end));
	if (mappings->option.failed)
		return pt_no_memory(err);
	return mappings->option.size ?
		       pt_tracer_add_option(mappings->tracer, PT_OPTION_MAPPINGS,
					    mappings->option.data, mappings->option.size, err) :
		       0;
}
