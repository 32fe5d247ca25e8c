// SPDX-License-Identifier: MIT
/*
 * A server whose requests are quick, but for five that are each slow in another way. It marks every
 * request as a span, and prints the ids of its threads and the faults that it planted as JSON.
 */
#include <fcntl.h>
#include <pmutrace/marks.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define SPIKE_MS 120
#define PAGES 2048
#define QUICK_BETWEEN 8

static struct pmutrace_marks *marks;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t ready;
static pid_t holder_tid, hog_tid;
static long faults;
static int journal;

static double now_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline __attribute__((always_inline)) void spin(double ms)
{
	for (double end = now_ms(CLOCK_THREAD_CPUTIME_ID) + ms;
	     now_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 50000; i++)
			;
}

static APART void update_table(void)
{
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
}

static APART void commit_journal(void)
{
	static const char block[4096] = "entry";

	for (double end = now_ms(CLOCK_MONOTONIC) + SPIKE_MS; now_ms(CLOCK_MONOTONIC) < end;)
		if (write(journal, block, sizeof(block)) < 0 || fsync(journal))
			exit(1);
}

static APART void render_report(void)
{
	spin(SPIKE_MS);
}

/* A sanitizer would fault in pages of its own. */
static APART __attribute__((no_sanitize("address"))) void fill_cache(void)
{
	size_t page = sysconf(_SC_PAGESIZE);
	volatile char *cache = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)cache, PAGES * page, MADV_NOHUGEPAGE);
	for (double end = now_ms(CLOCK_THREAD_CPUTIME_ID) + SPIKE_MS;
	     now_ms(CLOCK_THREAD_CPUTIME_ID) < end; faults += PAGES) {
		for (size_t i = 0; i < PAGES; i++)
			cache[i * page] = 1;
		madvise((void *)cache, PAGES * page, MADV_DONTNEED);
	}
	munmap((void *)cache, PAGES * page);
}

/* The thread that this wakes shares its CPU, and has a far higher priority. */
static APART void wait_for_turn(void)
{
	sem_post(&ready);
	spin(20);
}

static void *hold_lock(void *unused)
{
	holder_tid = gettid();
	pthread_setname_np(pthread_self(), "backup");
	pthread_mutex_lock(&table_lock);
	sem_post(&ready);
	usleep(2 * SPIKE_MS * 1000);
	pthread_mutex_unlock(&table_lock);
	return NULL;
}

static void *hog_cpu(void *unused)
{
	hog_tid = gettid();
	pthread_setname_np(pthread_self(), "compaction");
	sem_wait(&ready);
	spin(SPIKE_MS);
	return NULL;
}

/* Other work on the machine must not become the cause. New threads inherit the priority. */
static void take_priority(int level)
{
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = level }))
		setpriority(PRIO_PROCESS, 0, 10 - 15 * level);
}

static void serve(const char *name, void (*work)(void))
{
	pmutrace_marks_begin(marks, name);
	work();
	pmutrace_marks_end(marks);
}

static void serve_quick(void)
{
	for (int i = 0; i < QUICK_BETWEEN; i++)
		serve("quick", update_table);
}

int main(void)
{
	pthread_t other;
	cpu_set_t here;

	journal = open("journal", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (journal < 0 || pmutrace_marks_open(NULL, NULL, &marks, NULL))
		return 1;
	take_priority(2);
	sem_init(&ready, 0, 0);
	serve_quick();
	pthread_create(&other, NULL, hold_lock, NULL);
	sem_wait(&ready);
	serve("locked", update_table);
	pthread_join(other, NULL);
	serve_quick();
	serve("synced", commit_journal);
	serve_quick();
	serve("computed", render_report);
	serve_quick();
	serve("faulted", fill_cache);
	serve_quick();

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
	pthread_create(&other, NULL, hog_cpu, NULL);
	while (!__atomic_load_n(&hog_tid, __ATOMIC_RELAXED))
		usleep(1000);
	take_priority(1);
	serve("queued", wait_for_turn);
	pthread_join(other, NULL);
	printf("{\"server\": %d, \"backup\": %d, \"compaction\": %d, \"faults\": %ld}\n", getpid(),
	       holder_tid, hog_tid, faults);
	pmutrace_marks_free(marks);
	return 0;
}
