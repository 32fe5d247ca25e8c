// SPDX-License-Identifier: MIT
/*
 * usage: faults PAGES THREADS CHILDREN
 * The main thread, each thread and each child take PAGES page faults more than with PAGES at 0.
 */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t pages;

static void *touch(void *unused)
{
	size_t page = sysconf(_SC_PAGESIZE), size = (pages + 1) * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		_exit(1);
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		((volatile char *)memory)[i * page] = 1;
	munmap(memory, size);
	return unused;
}

int main(int argc, char **argv)
{
	cpu_set_t here;

	if (argc != 4)
		return 2;
	/* Tasks that fault on a shared page at the same moment may each fault again. */
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
	pages = atoi(argv[1]);
	touch(NULL);
	for (int i = atoi(argv[2]); i--;) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, touch, NULL) || pthread_join(thread, NULL))
			return 1;
	}
	for (int i = atoi(argv[3]), status; i--;) {
		pid_t child = fork();

		if (!child)
			_exit(touch(NULL) != NULL);
		if (child < 0 || waitpid(child, &status, 0) < 0 || status)
			return 1;
	}
	return 0;
}
