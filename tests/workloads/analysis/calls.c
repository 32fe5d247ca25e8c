// SPDX-License-Identifier: MIT
/*
 * Touches PAGES fresh pages. Then calls fsync() on the descriptors 1000 to 1009, which are not
 * open, with 1003 to 1005 and 1008 inside spans called "inner". usage: analysis-calls [PAGES]
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <unistd.h>

#include "../profile/spin.h"

static APART void touch(int pages)
{
	volatile char *page =
		mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	while (pages--) {
		*page = 1;
		madvise((void *)page, 1, MADV_DONTNEED);
	}
}

int main(int argc, char **argv)
{
	const char *path = getenv("PMUTRACE_MARKER");
	int marker = open(path ? path : "/dev/null", O_WRONLY | O_CLOEXEC);

	touch(argc > 1 ? atoi(argv[1]) : 0);
	for (int fd = 1000; fd < 1010; fd++) {
		/* The span of 1004 lies inside another of the same name. */
		if (fd == 1003 || fd == 1004 || fd == 1008)
			dprintf(marker, "B|%d|inner", getpid());
		fsync(fd);
		if (fd == 1004 || fd == 1005 || fd == 1008)
			dprintf(marker, "E|%d", getpid());
	}
	return 0;
}
