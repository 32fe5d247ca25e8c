// SPDX-License-Identifier: MIT
/* Work whose profile is known. usage: workload SCENE MILLISECONDS [COMMAND...] */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "spin.h"

#define FAULTS 4000

static double total_ms;

static APART void hot60(void)
{
	spin(total_ms * 0.6);
}

static APART void warm30(void)
{
	spin(total_ms * 0.3);
}

static APART void cold10(void)
{
	spin(total_ms * 0.1);
}

static APART void split(void)
{
	hot60();
	warm30();
	cold10();
}

static APART void touch(size_t pages)
{
	size_t size = sysconf(_SC_PAGESIZE);
	volatile char *memory = mmap(NULL, pages * size, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, pages * size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		memory[i * size] = 1;
}

static APART void *faulter(void *unused)
{
	prctl(PR_SET_NAME, "faulter");
	touch(FAULTS);
	return NULL;
}

/* One thread has nearly all of the faults, and another nearly all of the CPU time. */
static APART void faults(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, faulter, NULL);
	split();
	pthread_join(thread, NULL);
}

static APART void recurse(int depth)
{
	volatile char frame[256] = { 0 };

	if (depth)
		recurse(depth - 1);
	else
		spin(total_ms);
	frame[1] = frame[0];
}

static APART void deep(void)
{
	recurse(60);
}

static APART int compare(const void *a, const void *b)
{
	spin(total_ms);
	return 0;
}

static APART void through_libc(void)
{
	int numbers[2] = { 0 };

	qsort(numbers, 2, sizeof(*numbers), compare);
}

/* The kernel cuts this name after 15 bytes, inside a character. */
static APART void odd_name(void)
{
	prctl(PR_SET_NAME, "<a>&\";\\\n\xe6\x97\xa5\xe6\x9c\xac\xe8\xaa\x9e");
	split();
}

static APART void naps(void)
{
	for (int i = 0; i < total_ms; i++)
		usleep(1000);
}

/* It says when it is about to block for good. */
static APART void hang(void)
{
	naps();
	if (write(STDOUT_FILENO, "\n", 1) == 1)
		pause();
}

static APART void *moment(void *unused)
{
	spin(0.3);
	return NULL;
}

/* Each thread ends well within one period of the default rate. */
static APART void brief(void)
{
	pthread_t thread;

	while (now_ms(CLOCK_PROCESS_CPUTIME_ID) < total_ms &&
	       !pthread_create(&thread, NULL, moment, NULL))
		pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "split", split },	 { "faults", faults },	   { "deep", deep },
		       { "libc", through_libc }, { "odd-name", odd_name }, { "naps", naps },
		       { "hang", hang },	 { "brief", brief } };
	/* It lies in the copies of the stack that DWARF unwinding takes. */
	char secret[] = "hunter2 is private";

	__asm__ volatile("" : : "r"(secret) : "memory");
	for (size_t i = 0; argc > 2 && i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) != 0)
			continue;
		total_ms = atoi(argv[2]);
		scenes[i].play();
		__asm__ volatile("" : : "r"(secret) : "memory");
		return argc > 3 ? execv(argv[3], argv + 3) : 0;
	}
	return 2;
}
