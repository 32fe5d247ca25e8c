// SPDX-License-Identifier: MIT
/*
 * Work with known counts. It prints its process id, and its context switches as the kernel counted
 * them, as JSON.
 *
 * usage: known calls|pingpong|writes|nap COUNT
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

/* Each round: getppid() twice, a chdir() that fails, and a sleep of a millisecond. */
static void calls(long rounds)
{
	for (long i = 0; i < rounds; i++) {
		syscall(SYS_getppid);
		syscall(SYS_getppid);
		syscall(SYS_chdir, "");
		usleep(1000);
	}
}

static void pingpong(long rounds)
{
	int there[2], back[2];
	char ball = 0;

	if (pipe(there) || pipe(back))
		exit(1);
	if (!fork()) {
		for (long i = 0; i < rounds; i++)
			if (read(there[0], &ball, 1) != 1 || write(back[1], &ball, 1) != 1)
				_exit(1);
		_exit(0);
	}
	for (long i = 0; i < rounds; i++)
		if (write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1)
			exit(1);
	wait(NULL);
}

/* Each is one request of 16 KiB, which passes the page cache by. */
static void writes(long count)
{
	static char block[16384] __attribute__((aligned(4096)));
	int file = open("written", O_WRONLY | O_CREAT | O_DIRECT, 0600);

	for (long i = 0; i < count; i++)
		if (pwrite(file, block, sizeof(block), 0) != sizeof(block))
			exit(1);
}

static APART void doze(long ms)
{
	struct timespec length = { ms / 1000, ms % 1000 * 1000000 };

	/* This wrapper leaves the frame pointer alone, which others in the C library may not. */
	syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &length, NULL);
}

static APART void nap(long ms)
{
	doze(ms);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long count);
	} modes[] = {
		{ "calls", calls }, { "pingpong", pingpong }, { "writes", writes }, { "nap", nap }
	};
	struct rusage used;

	for (size_t i = 0; argc == 3 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		modes[i].run(atol(argv[2]));
		getrusage(RUSAGE_SELF, &used);
		printf("{\"pid\": %d, \"switches\": %ld}\n", getpid(),
		       used.ru_nvcsw + used.ru_nivcsw);
		return 0;
	}
	return 2;
}
