// SPDX-License-Identifier: MIT
#include "sampler/sampler.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "base/sized.h"
#include "base/clock.h"

#define KNOWN_FLAGS                                                                          \
	(PMUTRACE_SAMPLER_SIDE_BAND | PMUTRACE_SAMPLER_SWITCHES | PMUTRACE_SAMPLER_ADDRESS | \
	 PMUTRACE_SAMPLER_PER_THREAD | PMUTRACE_SAMPLER_PERF_CLOCK)
#define DEFAULT_STACK 16384
#define MOST_STACK 65528
#define MOST_RING ((uint64_t)1 << 30)

static void destroy(struct pmutrace_reader *reader)
{
	struct pmutrace_sampler *sampler = pt_container_of(reader, struct pmutrace_sampler, reader);

	pt_close_at(&reader->poll_fd);
	pt_close_at(&sampler->end_fd);
	pt_sampler_unmap(sampler);
	pt_attach_done(&sampler->attach);
	pt_gate_free(sampler->gate);
	pmutrace_target_free(sampler->target);
	pmutrace_events_free(sampler->events);
	pt_vec_free(&sampler->rings);
	pt_vec_free(&sampler->heads);
	pt_census_free(&sampler->census);
	pt_decoder_free(&sampler->decoder);
	free(sampler->whole);
	free(sampler);
}

static const struct pt_reader_ops ops = {
	.read = pt_sampler_read,
	.destroy = destroy,
	.update_totals = pt_sampler_update_totals,
};

static int check_options(struct pmutrace_sampler_options *options,
			 const struct pmutrace_target *target, struct pmutrace_error **err)
{
	if (options->period && options->frequency_hz)
		return pt_fail(err, PMUTRACE_E_INVALID, "give a period or a frequency, not both");
	if (options->stack > PMUTRACE_SAMPLER_STACK_DWARF)
		return pt_fail(err, PMUTRACE_E_INVALID, "%u is no kind of stack", options->stack);
	if (options->user_stack_size > MOST_STACK)
		return pt_fail(err, PMUTRACE_E_INVALID, "at most %d bytes of stack can be copied",
			       MOST_STACK);
	if (options->ring_size > MOST_RING)
		return pt_fail(err, PMUTRACE_E_INVALID, "a ring can have at most 1 GiB");
	if (options->flags & PMUTRACE_SAMPLER_PER_THREAD &&
	    (!pt_target_has_tasks(target) || target->cpus))
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "a ring for each thread needs a target of tasks, with no CPU list");
	options->user_stack_size = PT_ROUND_UP(options->user_stack_size ?: DEFAULT_STACK, 8);
	return 0;
}

static int open_waiting(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	sampler->reader.poll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (sampler->reader.poll_fd >= 0)
		sampler->end_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	struct epoll_event watch = { .events = EPOLLIN, .data.fd = sampler->end_fd };

	if (sampler->end_fd < 0 ||
	    epoll_ctl(sampler->reader.poll_fd, EPOLL_CTL_ADD, sampler->end_fd, &watch))
		return pt_fail_errno(err, errno, "cannot make a descriptor to wait on");
	return 0;
}

PT_EXPORT int pmutrace_sampler_open(const struct pmutrace_events *events,
				    const struct pmutrace_sampler_options *options,
				    struct pmutrace_sampler **sampler,
				    struct pmutrace_error **error)
{
	struct pmutrace_sampler_options ours;

	PT_REQUIRE(error, events && sampler);
	PT_REQUIRE(error, events->attrs.count);
	PT_TRY(pt_options(&ours, options, KNOWN_FLAGS, error));

	struct pmutrace_sampler *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(error);

	PT_AUTO_READER struct pmutrace_reader *reader = &made->reader;

	pt_reader_init(reader, &ops, pt_context_ref(events->ctx));
	made->events = pt_events_ref(events);
	made->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	made->flags = ours.flags;
	made->owner = getpid();
	made->end_fd = -1;
	made->decoder.copy = true;
	PT_TRY(pt_target_get(reader->ctx, ours.target, &made->target, error));
	PT_TRY(check_options(&ours, made->target, error));
	PT_TRY(pt_gate_new(reader->ctx, ours.filter,
			   made->target->kind == PT_TARGET_USER ? made->target->uid : PT_ANY_USER,
			   &made->gate, error));
	PT_TRY(pt_sampler_plan(made, &ours, error));
	PT_TRY(open_waiting(made, error));
	PT_TRY(pt_sampler_connect(made, &ours, error));
	PT_TRY(pt_sampler_describe(made, error));
	*sampler = pt_container_of(pt_take(reader), struct pmutrace_sampler, reader);
	return 0;
}

int pt_sampler_check_owner(const struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	if (sampler->owner == getpid())
		return 0;
	return pt_fail(err, PMUTRACE_E_INVALID,
		       "a forked child can only free its parent's sampler");
}

static int disable(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	PT_LOCK(&sampler->lock);

	int rc = pt_attach_switch(&sampler->attach, false, false, err);
	int side_rc = pt_attach_switch(&sampler->attach, true, false, rc ? NULL : err);

	pt_gate_switch(sampler->gate, false);
	return rc ?: side_rc;
}

/* The side band comes first, so that it tells of whatever changes during the census. */
static int enable(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	uint64_t time = sampler->flags & PMUTRACE_SAMPLER_PERF_CLOCK ? 0 : pt_monotonic_ns();

	pt_gate_switch(sampler->gate, true);
	PT_TRY(pt_attach_switch(&sampler->attach, true, true, err));
	if (sampler->flags & PMUTRACE_SAMPLER_SIDE_BAND && !pt_target_held(sampler->target))
		PT_TRY(pt_census_take(&sampler->census, sampler->reader.ctx, sampler->target, time,
				      err));
	return pt_attach_switch(&sampler->attach, false, true, err);
}

PT_EXPORT int pmutrace_sampler_start(struct pmutrace_sampler *sampler,
				     struct pmutrace_error **error)
{
	eventfd_t ends;

	PT_REQUIRE(error, sampler);
	PT_TRY(pt_sampler_check_owner(sampler, error));
	if (__atomic_load_n(&sampler->running, __ATOMIC_ACQUIRE))
		return 0;

	int rc = enable(sampler, error);

	if (rc) {
		disable(sampler, NULL);
		return rc;
	}
	if (sampler->stopped && sampler->live)
		eventfd_read(sampler->end_fd, &ends);
	sampler->reader.at_end = false;
	__atomic_store_n(&sampler->stopped, false, __ATOMIC_RELEASE);
	__atomic_store_n(&sampler->running, true, __ATOMIC_RELEASE);
	return 0;
}

PT_EXPORT int pmutrace_sampler_stop(struct pmutrace_sampler *sampler, struct pmutrace_error **error)
{
	PT_REQUIRE(error, sampler);
	PT_TRY(pt_sampler_check_owner(sampler, error));

	int rc = disable(sampler, error);

	__atomic_store_n(&sampler->running, false, __ATOMIC_RELEASE);
	__atomic_store_n(&sampler->stopped, true, __ATOMIC_RELEASE);
	eventfd_write(sampler->end_fd, 1);
	return rc;
}

PT_EXPORT struct pmutrace_reader *pmutrace_sampler_reader(struct pmutrace_sampler *sampler)
{
	return sampler ? &sampler->reader : NULL;
}

int pt_sampler_update_totals(struct pmutrace_reader *reader, struct pmutrace_error **err)
{
	struct pmutrace_sampler *sampler = pt_container_of(reader, struct pmutrace_sampler, reader);
	struct pt_decoder *decoder = &sampler->decoder;
	uint64_t lost = sampler->lost_earlier;

	PT_TRY(pt_sampler_check_owner(sampler, err));
	PT_TRY(pt_sampler_read_losses(sampler, false, &lost, err));
	decoder->lost_in_all = PT_MAX(decoder->lost_in_all, lost);
	decoder->filtered = pt_gate_filtered(sampler->gate);
	pt_decoder_totals(decoder, &reader->totals);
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
	};

	pt_row_store(totals, totals_size, 0, &ours);
	return 0;
}

PT_EXPORT void pmutrace_sampler_free(struct pmutrace_sampler *sampler)
{
	if (!sampler)
		return;
	/* A forked child's copies of the descriptors would keep the events sampling. */
	if (sampler->running && sampler->owner == getpid())
		pmutrace_sampler_stop(sampler, NULL);
	pmutrace_reader_free(&sampler->reader);
}
