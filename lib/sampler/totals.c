// SPDX-License-Identifier: MIT
/* What became of a sampler's samples. */
#include "base/sized.h"
#include "sampler/sampler.h"

int pt_sampler_update_totals(struct pmutrace_reader *reader, struct pmutrace_error **err)
{
	struct pmutrace_sampler *sampler = pt_container_of(reader, struct pmutrace_sampler, reader);
	struct pt_decoder *decoder = &sampler->decoder;
	uint64_t lost = sampler->lost_earlier;
	struct pt_gate_totals gate = pt_gate_totals(sampler->gate);

	PT_TRY(pt_sampler_check_owner(sampler, err));
	PT_TRY(pt_sampler_read_losses(sampler, false, &lost, err));
	decoder->lost_in_all = PT_MAX(decoder->lost_in_all, lost);
	decoder->filtered = gate.filtered + sampler->filtered_here;
	decoder->dropped = gate.dropped;
	pt_decoder_totals(decoder, &reader->totals);
	reader->totals.gaps = sampler->attach.gaps;
	return 0;
}

PT_EXPORT int pmutrace_sampler_totals(struct pmutrace_sampler *sampler,
				      struct pmutrace_sampler_totals *totals, size_t totals_size,
				      struct pmutrace_error **error)
{
	PT_REQUIRE(error, sampler && totals);
	PT_TRY(pt_row_check(totals_size, error));
	PT_TRY(pt_sampler_update_totals(&sampler->reader, error));

	struct pmutrace_sampler_totals ours = {
		.samples = sampler->samples,
		.filtered = sampler->reader.totals.filtered,
		.lost = sampler->reader.totals.lost,
		.throttled = sampler->reader.totals.throttled,
		.late = sampler->late,
		.ring_size = sampler->ring_size,
		.gaps = sampler->attach.gaps,
		.dropped = sampler->reader.totals.dropped,
		.stack_size = sampler->stack_size,
	};

	pt_row_store(totals, totals_size, 0, &ours);
	return 0;
}
