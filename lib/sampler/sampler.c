// SPDX-License-Identifier: MIT
#include "sampler/sampler.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/sized.h"

#define KNOWN_FLAGS (2 * PMUTRACE_SAMPLER_PAGE_SIZES - 1)
#define DEFAULT_STACK 16384
#define MOST_STACK 65528
#define MOST_RING ((uint64_t)1 << 30)

static void destroy(struct pmutrace_reader *reader)
{
	struct pmutrace_sampler *sampler = pt_container_of(reader, struct pmutrace_sampler, reader);

	pt_drain_done(sampler);
	pt_close_at(&reader->poll_fd);
	pt_close_at(&sampler->end_fd);
	pt_sampler_unmap(sampler);
	pt_attach_done(&sampler->attach);
	pt_gate_free(sampler->gate);
	pt_bpf_free(&sampler->family.bpf);
	pmutrace_target_free(sampler->target);
	pmutrace_events_free(sampler->events);
	pt_vec_free(&sampler->rings);
	pt_vec_free(&sampler->heads);
	pt_pending_free(&sampler->pending);
	pt_ledger_done(&sampler->ledger);
	pt_decoder_free(&sampler->decoder);
	free(sampler->whole);
	free(sampler->stacks);
	pt_exits_free(&sampler->exits);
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
	bool automatic = options->stack == PMUTRACE_SAMPLER_STACK_AUTO;
	uint32_t most = automatic ? PT_BPF_STACK_MAX : MOST_STACK;

	PT_REQUIRE(err, !options->reserved);
	if (options->period && options->frequency_hz)
		return pt_fail(err, PMUTRACE_E_INVALID, "give a period or a frequency, not both");
	if (options->stack > PMUTRACE_SAMPLER_STACK_AUTO)
		return pt_fail(err, PMUTRACE_E_INVALID, "%u is no kind of stack", options->stack);
	if (options->user_stack_size > most)
		return pt_fail(err, PMUTRACE_E_INVALID, "at most %u bytes of stack can be copied",
			       most);
	if (options->ring_size > MOST_RING)
		return pt_fail(err, PMUTRACE_E_INVALID, "a ring can have at most 1 GiB");
	if (options->flags & PMUTRACE_SAMPLER_PER_THREAD &&
	    (!pt_target_has_tasks(target) || target->cpus))
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "a ring for each thread needs a target of tasks, with no CPU list");
	if (!options->user_stack_size)
		options->user_stack_size = automatic ? most : DEFAULT_STACK;
	options->user_stack_size = PT_ROUND_UP(options->user_stack_size, 8);
	return 0;
}

/* The thread starts before the events are opened, so that it does not inherit them. */
static int open_waiting(struct pmutrace_sampler *sampler, struct pmutrace_error **err)
{
	sampler->rings_fd = sampler->reader.poll_fd = epoll_create1(EPOLL_CLOEXEC);
	PT_TRY(pt_sampler_watch_flag(sampler->reader.poll_fd, &sampler->end_fd, err));
	return sampler->flags & PMUTRACE_SAMPLER_DRAIN_THREAD ? pt_drain_start(sampler, err) : 0;
}

static int set_up(struct pmutrace_sampler *sampler, struct pmutrace_sampler_options options,
		  struct pmutrace_error **err)
{
	struct pmutrace_context *ctx = sampler->reader.ctx;

	PT_TRY(pt_target_get(ctx, options.target, &sampler->target, err));
	PT_TRY(check_options(&options, sampler->target, err));
	PT_TRY(pt_gate_new(ctx, options.filter,
			   sampler->target->kind == PT_TARGET_USER ? sampler->target->uid :
								     PT_ANY_USER,
			   &sampler->gate, err));
	PT_TRY(pt_sampler_plan(sampler, &options, err));

	PT_LOCK(&sampler->lock);

	PT_TRY(open_waiting(sampler, err));
	PT_TRY(pt_sampler_connect(sampler, &options, err));
	return pt_sampler_describe(sampler, err);
}

/* *uses_bpf says whether it may, and then whether it tried to, for what the caller did not ask. */
static int open_once(const struct pmutrace_events *events,
		     const struct pmutrace_sampler_options *options, bool *uses_bpf,
		     struct pmutrace_sampler **sampler, struct pmutrace_error **err)
{
	struct pmutrace_sampler *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);

	PT_AUTO_READER struct pmutrace_reader *reader = &made->reader;

	pt_reader_init(reader, &ops, pt_context_ref(events->ctx));
	reader->unstarted = true;
	made->events = pt_events_ref(events);
	made->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	made->flags = options->flags;
	made->owner = getpid();
	made->has_filter = options->filter;
	made->has_stacks = options->stack;
	made->prompt = options->wakeup_samples;
	made->may_use_bpf = *uses_bpf;
	made->notes = made->timer = PT_NONE;
	made->page_size = sysconf(_SC_PAGESIZE);
	made->end_fd = made->rings_fd = made->drain.ready_fd = made->drain.quit_fd = -1;
	made->decoder.copy = true;

	int rc = set_up(made, *options, err);

	*uses_bpf = made->by_cpu || made->live_stacks;
	PT_TRY(rc);
	*sampler = pt_container_of(pt_take(reader), struct pmutrace_sampler, reader);
	return 0;
}

PT_EXPORT int pmutrace_sampler_open(const struct pmutrace_events *events,
				    const struct pmutrace_sampler_options *options,
				    struct pmutrace_sampler **sampler,
				    struct pmutrace_error **error)
{
	PT_AUTO_ERROR struct pmutrace_error *why = NULL;
	struct pmutrace_sampler_options ours;

	PT_REQUIRE(error, events && sampler);
	PT_REQUIRE(error, events->attrs.count);
	PT_TRY(pt_options(&ours, options, KNOWN_FLAGS, error));

	bool uses_bpf = PT_HAVE_BPF && pt_capable(events->ctx, PT_CAP_BPF) &&
			pt_capable(events->ctx, PT_CAP_PERFMON);
	int rc = open_once(events, &ours, &uses_bpf, sampler, &why);

	if (!rc || !uses_bpf || rc == PMUTRACE_E_NO_MEMORY)
		return rc ? pt_error_move(error, &why) : 0;
	uses_bpf = false;
	PT_TRY(open_once(events, &ours, &uses_bpf, sampler, error));
	pt_log(events->ctx, PMUTRACE_LOG_INFO, "sampling without the help of BPF: %s",
	       pmutrace_error_message(why));
	return 0;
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
	if (sampler->in_run)
		PT_TRY(pt_run_end(sampler, err));

	uint64_t time = pt_sampler_now(sampler);
	bool early = sampler->flags & PMUTRACE_SAMPLER_SWITCHES;
	size_t queued = sampler->pending.records.count;

	pt_gate_switch(sampler->gate, true);

	int rc = pt_attach_switch(&sampler->attach, true, true, err);

	/* Samples would crowd the rings during the census, but a wait without one has no stack. */
	if (!early)
		rc = rc ?: pt_run_begin(sampler, time, err);
	rc = rc ?: pt_attach_switch(&sampler->attach, false, true, err);
	if (early)
		rc = rc ?: pt_run_begin(sampler, time, err);
	if (rc)
		sampler->pending.records.count = queued;
	sampler->in_run = !rc;
	return rc;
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
	pt_attach_settle(&sampler->attach, &sampler->lock);
	if (sampler->stopped && __atomic_load_n(&sampler->live, __ATOMIC_ACQUIRE))
		eventfd_read(sampler->end_fd, &ends);
	sampler->reader.at_end = sampler->reader.unstarted = false;
	__atomic_store_n(&sampler->stopped, false, __ATOMIC_RELEASE);
	__atomic_store_n(&sampler->running, true, __ATOMIC_RELEASE);
	return 0;
}

PT_EXPORT int pmutrace_sampler_stop(struct pmutrace_sampler *sampler, struct pmutrace_error **error)
{
	PT_REQUIRE(error, sampler);
	PT_TRY(pt_sampler_check_owner(sampler, error));

	int rc = disable(sampler, error);

	if (__atomic_exchange_n(&sampler->running, false, __ATOMIC_ACQ_REL)) {
		uint64_t time = pt_sampler_now(sampler);

		pt_ledger_read(&sampler->ledger, time, true);
		__atomic_store_n(&sampler->stop_time, time, __ATOMIC_RELEASE);
		pt_attach_settle(&sampler->attach, &sampler->lock);
	}
	__atomic_store_n(&sampler->stopped, true, __ATOMIC_RELEASE);
	eventfd_write(sampler->end_fd, 1);
	return rc;
}

PT_EXPORT struct pmutrace_reader *pmutrace_sampler_reader(struct pmutrace_sampler *sampler)
{
	return sampler ? &sampler->reader : NULL;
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
