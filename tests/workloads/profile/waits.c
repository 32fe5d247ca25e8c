// SPDX-License-Identifier: MIT
/* Spins, sleeps and waits on a lock, under marks, and prints what it measured itself as JSON. */
#include <pmutrace/marks.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "spin.h"

#define SPIN_MS 300
#define SLEEP_MS 200
#define LOCK_MS 150

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t held, wanted;

static APART void spinning(void)
{
	spin(SPIN_MS);
}

static APART void sleeping(void)
{
	usleep(SLEEP_MS * 1000);
}

static APART void locking(void)
{
	sem_post(&wanted);
	pthread_mutex_lock(&lock);
}

static void *holder(void *unused)
{
	pthread_mutex_lock(&lock);
	sem_post(&held);
	sem_wait(&wanted);
	usleep(LOCK_MS * 1000);
	pthread_mutex_unlock(&lock);
	return NULL;
}

static APART void phase(struct pmutrace_marks *marks, const char *name, void (*body)(void),
			clockid_t clock)
{
	pmutrace_marks_begin(marks, name);

	double start = now_ms(clock);

	body();
	printf("\"%s\": %f, ", name, now_ms(clock) - start);
	pmutrace_marks_end(marks);
}

int main(void)
{
	struct pmutrace_marks *marks;
	struct rusage usage;
	pthread_t thread;

	if (pmutrace_marks_open(NULL, NULL, &marks, NULL))
		return 1;
	printf("{");
	phase(marks, "spinning", spinning, CLOCK_THREAD_CPUTIME_ID);
	phase(marks, "sleeping", sleeping, CLOCK_MONOTONIC);
	sem_init(&held, 0, 0);
	sem_init(&wanted, 0, 0);
	pthread_create(&thread, NULL, holder, NULL);
	sem_wait(&held);
	phase(marks, "locking", locking, CLOCK_MONOTONIC);
	pmutrace_marks_instant(marks, "done");
	pthread_join(thread, NULL);
	getrusage(RUSAGE_SELF, &usage);
	printf("\"faults\": %ld}\n", usage.ru_minflt + usage.ru_majflt);
	pmutrace_marks_free(marks);
	return 0;
}
