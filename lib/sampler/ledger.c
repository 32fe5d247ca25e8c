// SPDX-License-Identifier: MIT
#include "sampler/ledger.h"

#include <time.h>

void pt_ledger_init(struct pt_ledger *ledger)
{
	*ledger = (struct pt_ledger){ .kept = true, .lock = PTHREAD_MUTEX_INITIALIZER };
}

static struct pt_account *find(const struct pt_ledger *ledger, int32_t pid)
{
	uint32_t index = pt_map_get(&ledger->by_pid, (uint32_t)pid);

	return index == PT_NONE ? NULL : &ledger->accounts.items[index];
}

/* NULL if memory ran out, or the process is in another pid namespace. */
static struct pt_account *find_or_add(struct pt_ledger *ledger, int32_t pid)
{
	struct pt_account *account = find(ledger, pid);

	if (account || pid <= 0)
		return account;
	if (!pt_vec_reserve(&ledger->accounts, 1) ||
	    !pt_map_set(&ledger->by_pid, (uint32_t)pid, ledger->accounts.count)) {
		ledger->no_memory = true;
		return NULL;
	}
	account = &ledger->accounts.items[ledger->accounts.count++];
	*account = (struct pt_account){ .pid = pid };
	return account;
}

static void tell(struct pt_ledger *ledger, struct pt_account *account, uint64_t time)
{
	uint64_t used = PT_MAX(account->by_clock, account->by_switches);
	struct pmutrace_record record =
		pt_made_record(PMUTRACE_RECORD_CPU_TIME, time, account->pid, account->pid);

	if (used <= account->told)
		return;
	record.period = used - account->told;
	account->told = used;
	ledger->no_memory |= !pt_vec_push(&ledger->made, record);
}

/* The last account takes its place. */
static void close_account(struct pt_ledger *ledger, struct pt_account *account, uint64_t time)
{
	const struct pt_account *last = &ledger->accounts.items[--ledger->accounts.count];

	tell(ledger, account, time);
	pt_map_remove(&ledger->by_pid, (uint32_t)account->pid);
	if (account == last)
		return;
	*account = *last;
	ledger->no_memory |= !pt_map_set(&ledger->by_pid, (uint32_t)account->pid,
					 account - ledger->accounts.items);
}

static void read_clock(struct pt_account *account, uint64_t time)
{
	struct timespec used;
	clockid_t clock;

	if (account->gone_at)
		return;
	if (clock_getcpuclockid(account->pid, &clock) || clock_gettime(clock, &used)) {
		account->gone_at = time ?: 1;
		return;
	}

	uint64_t reading = (uint64_t)used.tv_sec * PT_NS_PER_S + used.tv_nsec;

	if (!account->has_origin)
		account->origin = reading - PT_MAX(account->told, account->by_switches);
	account->has_origin = true;
	account->by_clock = reading - account->origin;
}

void pt_ledger_start(struct pt_ledger *ledger, const pt_places *threads)
{
	if (!ledger->kept)
		return;

	PT_LOCK(&ledger->lock);

	ledger->paused = false;
	pt_vec_for_each (thread, threads) {
		struct pt_account *account = find_or_add(ledger, thread->process);

		if (account && (thread == threads->items || thread[-1].process != thread->process))
			account->threads = 0;
		if (account)
			account->threads++;
	}
	pt_vec_for_each (account, &ledger->accounts) {
		account->has_origin = false;
		read_clock(account, 0);
	}
}

static struct pt_stretch *stretch_on(struct pt_ledger *ledger, int32_t cpu)
{
	while (cpu >= 0 && ledger->cpus.count <= (size_t)cpu)
		if (!pt_vec_add(&ledger->cpus)) {
			ledger->no_memory = true;
			return NULL;
		}
	return cpu < 0 ? NULL : &ledger->cpus.items[cpu];
}

static void end_stretch(struct pt_ledger *ledger, struct pt_stretch *stretch,
			const struct pmutrace_record *record)
{
	struct pt_account *account = stretch->tid == record->tid && stretch->since <= record->time ?
					     find_or_add(ledger, record->pid) :
					     NULL;

	if (account)
		account->by_switches += record->time - stretch->since;
	stretch->tid = 0;
}

static void observe_fork(struct pt_ledger *ledger, const struct pmutrace_record *record)
{
	struct pt_account *account = find(ledger, record->pid);

	if (record->pid != record->tid) {
		if (account && account->threads)
			account->threads++;
		return;
	}
	if (account)
		close_account(ledger, account, record->time);
	account = find_or_add(ledger, record->pid);
	if (account)
		*account = (struct pt_account){ record->pid, .threads = 1, .has_origin = true };
}

static void observe_exit(struct pt_ledger *ledger, const struct pmutrace_record *record)
{
	struct pt_account *account = find(ledger, record->pid);

	if (!account || !account->threads || --account->threads)
		return;
	/* It may not have been reaped yet. */
	if (!ledger->paused)
		read_clock(account, record->time);
	close_account(ledger, account, record->time);
}

void pt_ledger_observe(struct pt_ledger *ledger, const struct pmutrace_record *record)
{
	bool leaves =
		record->type == PMUTRACE_RECORD_SWITCH_OUT || record->type == PMUTRACE_RECORD_EXIT;

	if (!ledger->kept || (!leaves && record->type != PMUTRACE_RECORD_SWITCH_IN &&
			      record->type != PMUTRACE_RECORD_FORK))
		return;

	PT_LOCK(&ledger->lock);
	struct pt_stretch *stretch = stretch_on(ledger, record->cpu);

	if (stretch && leaves)
		end_stretch(ledger, stretch, record);
	if (stretch && record->type == PMUTRACE_RECORD_SWITCH_IN)
		*stretch = (struct pt_stretch){ record->time, record->tid };
	if (record->type == PMUTRACE_RECORD_FORK)
		observe_fork(ledger, record);
	if (record->type == PMUTRACE_RECORD_EXIT)
		observe_exit(ledger, record);
}

void pt_ledger_lose_track(struct pt_ledger *ledger)
{
	ledger->cpus.count = 0;
}

void pt_ledger_read(struct pt_ledger *ledger, uint64_t time, bool last)
{
	if (!ledger->kept)
		return;

	PT_LOCK(&ledger->lock);

	pt_vec_for_each (account, &ledger->accounts) {
		if (!ledger->paused)
			read_clock(account, time);
		tell(ledger, account, time);
	}
	ledger->paused |= last;
}

int pt_ledger_collect(struct pt_ledger *ledger, uint64_t observed, struct pt_pending *pending,
		      struct pmutrace_error **err)
{
	if (!ledger->kept)
		return 0;

	PT_LOCK(&ledger->lock);

	for (size_t i = observed ? ledger->accounts.count : 0; i--;)
		if (ledger->accounts.items[i].gone_at - 1 < observed)
			close_account(ledger, &ledger->accounts.items[i], observed);
	if (ledger->no_memory || !pt_vec_reserve(&pending->records, ledger->made.count)) {
		ledger->no_memory = false;
		return pt_no_memory(err);
	}
	pt_vec_for_each (record, &ledger->made)
		pending->records.items[pending->records.count++] = *record;
	ledger->made.count = 0;
	return 0;
}

void pt_ledger_done(struct pt_ledger *ledger)
{
	pt_vec_free(&ledger->accounts);
	pt_map_free(&ledger->by_pid);
	pt_vec_free(&ledger->cpus);
	pt_vec_free(&ledger->made);
}
