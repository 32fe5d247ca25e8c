// SPDX-License-Identifier: MIT
/* Known numbers of calls, of known lengths and sizes. usage: probed MODE N */
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PROBED(type, name, ...)                           \
	__attribute__((noinline)) type name(__VA_ARGS__); \
	type name(__VA_ARGS__)
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")
#define THREADS 3
#define GENERATIONS 3
#define SIBLINGS 4

/* The note of <sys/sdt.h>, for a probe with a semaphore, a signed int and a long in memory. */
#ifdef __aarch64__
#define IN_MEMORY "Q"
#else
#define IN_MEMORY "m"
#endif
#define USDT(name, first, second)                                                        \
	__asm__ volatile("1: nop\n.pushsection .note.stapsdt,\"\",\"note\"\n.balign 4\n" \
			 ".4byte 8, 3f-2f, 3\n.asciz \"stapsdt\"\n"                      \
			 "2: .8byte 1b, 0, semaphore\n"                                  \
			 ".asciz \"shop\", \"" name "\", \"-4@%0 8@%1\"\n"               \
			 "3: .balign 4\n.popsection"                                     \
			 :                                                               \
			 : "r"((long)(first)), IN_MEMORY(second))

__attribute__((section(".probes"), used)) volatile unsigned short semaphore;
static long times;
static jmp_buf escape;

static uint64_t now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static inline __attribute__((always_inline)) long always_inlined(long value)
{
	KEEP(value);
	return value + 1;
}

PROBED(long, tick, long first, long second)
{
	KEEP(first);
	return first - second;
}

PROBED(void, nap, long ms)
{
	nanosleep(&(struct timespec){ .tv_nsec = ms * 1000000 }, NULL);
	KEEP(ms);
}

PROBED(long, descend, long depth)
{
	if (depth)
		depth = always_inlined(descend(depth - 1));
	else
		nap(5);
	KEEP(depth);
	return depth;
}

PROBED(void, leave, long jumps)
{
	if (jumps)
		longjmp(escape, 1);
	KEEP(jumps);
}

static void *ticks(void *unused)
{
	for (long i = 0; i < times; i++)
		KEEP(tick(i, 7));
	return unused;
}

/* On one CPU, so that parents and children switch straight to each other. */
static void breed(int generations)
{
	for (int i = 0; generations && i < SIBLINGS; i++) {
		if (!fork()) {
			breed(generations - 1);
			_exit(0);
		}
		wait(NULL);
	}
	ticks(NULL);
}

/* THREADS + 2 runs of ticks, and one for each of the 85 processes of the tree. */
static int family(char **argv)
{
	pthread_t threads[THREADS];
	cpu_set_t one;

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, ticks, NULL))
			return 1;
	ticks(NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	breed(GENERATIONS);
	return execl("/proc/self/exe", "probed", "ticks", argv[2], NULL);
}

/* Prints each nap's time as its caller saw it. */
static void naps(void)
{
	for (long i = 0; i < times; i++) {
		uint64_t start = now_ns(CLOCK_MONOTONIC);

		nap(i % 4 ? 1 : 10);
		printf("%ju\n", (uintmax_t)(now_ns(CLOCK_MONOTONIC) - start));
	}
}

static void leaves(void)
{
	while (times > 0) {
		times--;
		if (!setjmp(escape))
			leave(times % 2);
	}
}

static void orders(void)
{
	for (long i = 0; i < times && semaphore; i++) {
		volatile long price = 1000 + i;

		USDT("begin", (int)-i, price);
		nap(1);
		USDT("end", (int)i, price);
	}
}

PROBED(void, leak, void)
{
	KEEP(malloc(2000));
}

PROBED(void, churn, size_t size)
{
	void *block = malloc(size);

	KEEP(block);
	free(block);
	KEEP(size);
}

/* Holds 1 + 2 + 4 + 8 MiB, and allocates 1 MiB more. */
PROBED(void, hold_each_kind, void)
{
	volatile size_t too_much = SIZE_MAX / 4;
	void *block, *volatile nothing = NULL;

	KEEP(calloc(1024, 1024));
	block = realloc(nothing, 1 << 20);
	KEEP(block);
	KEEP(realloc(block, 2 << 20));
	KEEP(aligned_alloc(4096, 4 << 20));
	KEEP(posix_memalign(&block, 64, 8 << 20));
	KEEP(malloc(too_much));
}

static __attribute__((noinline)) void allocate(void)
{
	hold_each_kind();
	for (long i = 0; i < times; i++) {
		leak();
		churn(i % 2 ? 100 : 5900);
	}
}

/*
 * For each byte of input, run the ticks: in a new thread for t, and a child for f. For c, churn
 * instead. Prints the CPU time.
 */
static void serve(void)
{
	pthread_t thread;
	char order;

	for (puts("ready"); !fflush(stdout) && read(0, &order, 1) == 1;) {
		uint64_t start = now_ns(CLOCK_PROCESS_CPUTIME_ID);

		if (order == 't' && !pthread_create(&thread, NULL, ticks, NULL))
			pthread_join(thread, NULL);
		else if (order == 'f' && !fork())
			_exit(ticks(NULL) != NULL);
		else if (order == 'f')
			wait(NULL);
		else if (order == 'c')
			for (long i = 0; i < times; i++)
				churn(100);
		else
			ticks(NULL);
		printf("%ju\n", (uintmax_t)(now_ns(CLOCK_PROCESS_CPUTIME_ID) - start));
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "naps", naps },
		      { "leaves", leaves },
		      { "orders", orders },
		      { "allocate", allocate },
		      { "serve", serve } };

	if (argc != 3)
		return 2;
	times = strtol(argv[2], NULL, 10);
	if (!strcmp(argv[1], "family"))
		return family(argv);
	if (!strcmp(argv[1], "ticks"))
		return ticks(NULL) != NULL;
	if (!strcmp(argv[1], "descend"))
		return descend(times) != times;
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		if (!strcmp(argv[1], modes[i].name))
			modes[i].run();
	return 0;
}
