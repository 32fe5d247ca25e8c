// SPDX-License-Identifier: MIT
#include "tracer/descriptors.h"

#include "base/context.h"
#include "base/file.h"
#include "base/vec.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
/* Held across a fork, and never across a system call that can wait. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static PT_VEC(int) descriptors;

static void before_fork(void)
{
	pthread_mutex_lock(&lock);
}

static void after_fork(void)
{
	pthread_mutex_unlock(&lock);
}

/* The numbers stay taken, so that freeing an inherited handle cannot close someone else's file. */
static void in_child(void)
{
	int saved = errno;
	int nothing = descriptors.count ? open("/", O_PATH | O_CLOEXEC) : -1;

	for (size_t i = 0; nothing >= 0 && i < descriptors.count; i++)
		dup3(nothing, descriptors.items[i], O_CLOEXEC);
	pt_close_at(&nothing);
	descriptors.count = 0;
	after_fork();
	errno = saved;
}

/* The C library drops these again when this one is unloaded. */
static void watch_forks(void)
{
	pthread_atfork(before_fork, after_fork, in_child);
}

static bool remember(int fd)
{
	PT_LOCK(&lock);

	return pt_vec_push(&descriptors, fd);
}

static void forget(int fd)
{
	PT_LOCK(&lock);

	for (size_t i = descriptors.count; i--;) {
		if (descriptors.items[i] == fd) {
			descriptors.items[i] = descriptors.items[--descriptors.count];
			break;
		}
	}
	if (!descriptors.count)
		pt_vec_free(&descriptors);
}

int pt_unshared_open(const char *path, int flags)
{
	pthread_once(&once, watch_forks);

	int fd = PT_RETRY(open(path, flags | O_CLOEXEC));

	if (fd < 0)
		return -errno;
	if (remember(fd))
		return fd;
	close(fd);
	return -ENOMEM;
}

void pt_unshared_close(const int *fd)
{
	if (*fd < 0)
		return;
	forget(*fd);
	close(*fd);
}
