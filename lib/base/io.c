// SPDX-License-Identifier: MIT
#include "base/io.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"

const char *pt_io_name(const char *path, const struct pmutrace_io *io)
{
	return path ? path : io->in_memory ? "(memory)" : "(descriptor)";
}

int pt_io_open_input(const char *path, const struct pmutrace_io *io, int *fd,
		     struct pmutrace_error **err)
{
	if (!io)
		return pt_file_open(AT_FDCWD, path, fd, err);
	*fd = fcntl(io->fd, F_DUPFD_CLOEXEC, 0);
	return *fd < 0 ? pt_fail_errno(err, errno, "cannot open %s", pt_io_name(path, io)) : 0;
}

int pt_io_new_memory(void)
{
	return memfd_create("pmutrace", MFD_CLOEXEC);
}

static void unmap(struct pmutrace_io *io)
{
	if (io->mapping)
		munmap(pt_take(io->mapping), io->mapped_size + 1);
}

void pt_io_replace_memory(struct pmutrace_io *io, int fd)
{
	unmap(io);
	close(io->fd);
	io->fd = fd;
}

static int wrap(int *fd, bool in_memory, struct pmutrace_io **io, struct pmutrace_error **err)
{
	struct pmutrace_io *made = malloc(sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	*made = (struct pmutrace_io){ .fd = pt_take_fd(fd), .in_memory = in_memory };
	*io = made;
	return 0;
}

PT_EXPORT int pmutrace_io_from_fd(int fd, struct pmutrace_io **io, struct pmutrace_error **error)
{
	PT_REQUIRE(error, io);

	PT_AUTOCLOSE int ours = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	if (ours < 0)
		return pt_fail_errno(error, errno, "cannot use descriptor %d", fd);
	return wrap(&ours, false, io, error);
}

PT_EXPORT int pmutrace_io_from_memory(const void *data, size_t size, struct pmutrace_io **io,
				      struct pmutrace_error **error)
{
	PT_REQUIRE(error, io && (data || !size));

	PT_AUTOCLOSE int fd = pt_io_new_memory();
	int errnum = fd < 0 ? errno : pt_write(fd, data, size, 0);

	if (errnum)
		return pt_fail_errno(error, errnum, "cannot keep %zu bytes in memory", size);
	return wrap(&fd, true, io, error);
}

/* The file is mapped over anonymous zeros, which supply the NUL when it ends with a page. */
static int map(struct pmutrace_io *io)
{
	struct stat status;

	if (fstat(io->fd, &status))
		return errno;

	size_t size = status.st_size;
	void *at = mmap(NULL, size + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (at == MAP_FAILED)
		return errno;
	if (size && mmap(at, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, io->fd, 0) == MAP_FAILED) {
		int errnum = errno;

		munmap(at, size + 1);
		return errnum;
	}
	io->mapping = at;
	io->mapped_size = size;
	return 0;
}

PT_EXPORT int pmutrace_io_bytes(struct pmutrace_io *io, const void **data, size_t *size,
				struct pmutrace_error **error)
{
	PT_REQUIRE(error, io && data && size);
	if (!io->in_memory)
		return pt_fail(error, PMUTRACE_E_INVALID, "the io is a descriptor, not memory");

	int errnum = io->mapping ? 0 : map(io);

	if (errnum)
		return pt_fail_errno(error, errnum, "cannot map the io's bytes");
	*data = io->mapping;
	*size = io->mapped_size;
	return 0;
}

PT_EXPORT void pmutrace_io_free(struct pmutrace_io *io)
{
	if (!io || !pt_refs_put(&io->refs))
		return;
	unmap(io);
	close(io->fd);
	free(io);
}
