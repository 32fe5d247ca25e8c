/* SPDX-License-Identifier: MIT */
/* The inside of an io. Memory is a memfd, so that readers and writers know only descriptors. */
#pragma once

#include <pmutrace/io.h>

#include "base/error.h"

struct pmutrace_io {
	struct pt_refs refs;
	int fd;
	bool in_memory;
	void *mapping; /* what pmutrace_io_bytes() last gave, or NULL */
	size_t mapped_size; /* without the NUL */
};

/* What messages call an input or output: the path if there is one. One of the two is not NULL. */
const char *pt_io_name(const char *path, const struct pmutrace_io *io);
/* A descriptor of the caller's own, to read the io or else the path. */
int pt_io_open_input(const char *path, const struct pmutrace_io *io, int *fd,
		     struct pmutrace_error **err);
/* An empty memfd, or -1 and errno. */
int pt_io_new_memory(void);
/* Make a memfd the io's bytes, taking it over. Readers of the old bytes keep them. */
void pt_io_replace_memory(struct pmutrace_io *io, int fd);

/* Accepts NULL. */
static inline struct pmutrace_io *pt_io_ref(struct pmutrace_io *io)
{
	if (io)
		pt_refs_get(&io->refs);
	return io;
}
