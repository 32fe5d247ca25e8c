// SPDX-License-Identifier: MIT
/* usage: calls THREADS COUNT    each thread calls getpgid() with 0 to COUNT - 1 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOST_THREADS 64

static long count;

static void *call(void *unused)
{
	for (long number = 0; number < count; number++)
		syscall(SYS_getpgid, number);
	return NULL;
}

int main(int argc, char **argv)
{
	long wanted = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t threads[MOST_THREADS];

	if (wanted < 1 || wanted > MOST_THREADS)
		return 2;
	count = strtol(argv[2], NULL, 10);
	for (long i = 1; i < wanted; i++)
		if (pthread_create(&threads[i], NULL, call, NULL))
			return 1;
	call(NULL);
	for (long i = 1; i < wanted; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
