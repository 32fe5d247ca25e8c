// SPDX-License-Identifier: MIT
#include "base/output.h"

#include "base/ascii.h"
#include "base/destination.h"
#include "base/file.h"

#define BUFFER_SIZE (64 * 1024)

struct pt_output {
	int fd;
	int errnum; /* of the first write that failed */
	char *name;
	bool is_private;
	bool always_syncs;
	bool replaces_input;
	/* At the finish the bytes go to at most one of these three. A direct output has none. */
	struct pt_destination to;
	struct pmutrace_io *memory;
	int stream; /* a pipe that could not be patched; or -1 */

	int64_t start; /* where in the file the output began, or -1 if it can only grow */
	uint64_t flushed;
	size_t buffered;
	char buffer[BUFFER_SIZE];
};

static struct pt_output *new_output(const char *name)
{
	PT_AUTOFREE struct pt_output *made = calloc(1, sizeof(*made));

	if (!made || !(made->name = strdup(name)))
		return NULL;
	made->fd = made->to.dir = made->stream = -1;
	return pt_take(made);
}

/* The descriptor that the path names, or -1. */
static int descriptor_of(const char *path)
{
	const char *digits =
		pt_skip_prefix(path, "/dev/fd/") ?: pt_skip_prefix(path, "/proc/self/fd/");
	uint64_t number;

	if (digits)
		return pt_parse_u64(digits, 10, &number) && number <= INT_MAX ? (int)number : -1;
	return !strcmp(path, "/dev/stdout") ? STDOUT_FILENO :
	       !strcmp(path, "/dev/stderr") ? STDERR_FILENO :
					      -1;
}

/* Write directly to a descriptor that was just opened, or give the errno of that open. */
static int use_directly(struct pt_output *output, int fd)
{
	if ((output->fd = fd) < 0)
		return errno;
	output->start = fcntl(fd, F_GETFL) & O_APPEND ? -1 : lseek(fd, 0, SEEK_CUR);
	return 0;
}

static int open_io(struct pt_output *output, struct pmutrace_io *io)
{
	if (!io->in_memory)
		return use_directly(output, fcntl(io->fd, F_DUPFD_CLOEXEC, 0));
	output->memory = pt_io_ref(io);
	return use_directly(output, pt_io_new_memory());
}

/* After su or sudo, a process may write to a terminal or a pipe that it may not open again. */
static int open_stream(const char *path)
{
	int fd = PT_RETRY(open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC));

	if (fd < 0 && errno == EACCES && descriptor_of(path) >= 0)
		return fcntl(descriptor_of(path), F_DUPFD_CLOEXEC, 0);
	return fd;
}

/* Open a direct output, or find the destination of any other. */
static int open_path(struct pt_output *output, const char *path)
{
	struct stat old;
	bool exists = !stat(path, &old);

	if (!exists && errno != ENOENT)
		return errno;
	/* Opening its path again would lose what the file holds, and what others add later. */
	if (exists && (S_ISREG(old.st_mode) || S_ISSOCK(old.st_mode)) && descriptor_of(path) >= 0)
		return use_directly(output, fcntl(descriptor_of(path), F_DUPFD_CLOEXEC, 0));
	if (exists && !S_ISREG(old.st_mode))
		return use_directly(output, open_stream(path));
	/* Renaming would get round the protection of a read-only file. */
	if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) && errno == EACCES)
		return errno;
	return pt_destination_find(&output->to, path);
}

static int refuse_replacing(const struct pt_output *output, const char *why,
			    struct pmutrace_error **err)
{
	pt_error_set(err, PMUTRACE_E_INVALID, 0, -1, "%s is the input, and is not replaced by %s",
		     output->name, why);
	pt_error_hint(err, "give the output another name");
	return PMUTRACE_E_INVALID;
}

/* old is the file that the output would replace, or write into. */
static int check_origins(struct pt_output *output, const struct pt_output_request *request,
			 const struct pt_provenance *old, struct pmutrace_error **err)
{
	for (size_t i = 0; i < request->origin_count; i++) {
		const struct pt_provenance *origin = &request->origins[i];

		/* It will inherit exactly who can read the input. */
		if (!pt_provenance_same(origin, old)) {
			output->is_private |= !origin->is_public;
			continue;
		}
		if (output->to.dir < 0)
			return pt_fail(
				err, PMUTRACE_E_INVALID,
				"%s is open on the input: to replace that, name it as the output",
				output->name);
		if (!request->format || !origin->format ||
		    strcmp(request->format, origin->format) != 0)
			return refuse_replacing(output, "a file of another format", err);
		output->replaces_input = true;
	}
	return 0;
}

static int stage(struct pt_output *output, struct pmutrace_error **err)
{
	if (isatty(output->fd))
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "%s is a terminal, and this output is not text", output->name);
	output->stream = output->fd;
	output->start = 0;
	output->fd = pt_file_scratch(-1);
	if (output->fd < 0)
		return pt_fail_errno(err, errno, "cannot create a scratch file for %s",
				     output->name);
	return 0;
}

static int create(struct pt_output *output, const struct pt_output_request *request,
		  struct pmutrace_error **err)
{
	struct pt_destination *to = &output->to;
	int errnum = request->io ? open_io(output, request->io) : open_path(output, request->path);

	if (errnum)
		return pt_fail_errno(err, errnum, "cannot create %s", output->name);

	struct pt_provenance old = to->dir < 0 ? pt_provenance_of(output->fd, NULL) :
						 pt_provenance_of(to->dir, to->name);

	output->is_private = request->flags & (PT_OUTPUT_PRIVATE | PT_OUTPUT_PARTIAL);
	PT_TRY(check_origins(output, request, &old, err));
	if (to->dir < 0)
		return (request->flags & PT_OUTPUT_PATCHED) && output->start < 0 ?
			       stage(output, err) :
			       0;
	if (request->flags & PT_OUTPUT_PARTIAL)
		return pt_destination_create_partial(
			to, request->flags & PT_OUTPUT_OVERWRITE_PARTIAL, &output->fd, err);
	errnum = pt_destination_create(to, output->is_private || old.is_file ? 0600 : 0666,
				       &output->fd);
	return errnum ? pt_fail_errno(err, errnum, "cannot create %s", output->name) : 0;
}

int pt_output_create(const struct pt_output_request *request, struct pt_output **output,
		     struct pmutrace_error **err)
{
	if (!request->path && !request->io)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "bad argument: needs a path, or the option io");

	PT_AUTO_OUTPUT struct pt_output *made = new_output(pt_io_name(request->path, request->io));

	if (!made)
		return pt_no_memory(err);
	PT_TRY(create(made, request, err));
	*output = pt_take(made);
	return 0;
}

int pt_output_open(const char *path, struct pt_output **output, struct pmutrace_error **err)
{
	return pt_output_create(&(struct pt_output_request){ path }, output, err);
}

int pt_output_open_scratch(const struct pt_output *beside, struct pt_output **scratch,
			   struct pmutrace_error **err)
{
	PT_AUTO_OUTPUT struct pt_output *made = new_output(beside->name);

	if (!made)
		return pt_no_memory(err);
	made->fd = beside->memory ? pt_io_new_memory() : pt_file_scratch(beside->to.dir);
	if (made->fd < 0)
		return pt_fail_errno(err, errno, "cannot create a scratch file for %s", made->name);
	*scratch = pt_take(made);
	return 0;
}

int pt_output_make_private(struct pt_output *output, struct pmutrace_error **err)
{
	if (output->is_private || output->to.dir < 0)
		return 0;
	output->is_private = true;
	if (fchmod(output->fd, 0600) && errno != EPERM && errno != ENOTSUP)
		return pt_fail_errno(err, errno, "cannot make %s private", output->name);
	return 0;
}

void pt_output_require_sync(struct pt_output *output)
{
	output->always_syncs = true;
}

/* A negative offset appends. */
static int put(struct pt_output *output, const char *bytes, size_t size, int64_t offset,
	       struct pmutrace_error **err)
{
	if (offset >= 0 && output->start < 0 && !output->errnum)
		output->errnum = ESPIPE;
	if (!output->errnum)
		output->errnum = pt_write(output->fd, bytes, size,
					  offset < 0 ? offset : output->start + offset);
	if (output->errnum)
		return pt_fail_errno(err, output->errnum, "cannot write %s",
				     output->to.partial_path ?: output->name);
	if (offset < 0)
		output->flushed += size;
	return 0;
}

int pt_output_flush(struct pt_output *output, struct pmutrace_error **err)
{
	PT_TRY(put(output, output->buffer, output->buffered, -1, err));
	output->buffered = 0;
	return 0;
}

int pt_output_write(struct pt_output *output, const void *bytes, size_t size,
		    struct pmutrace_error **err)
{
	if (output->errnum || size > BUFFER_SIZE - output->buffered)
		PT_TRY(pt_output_flush(output, err));
	if (size >= BUFFER_SIZE)
		return put(output, bytes, size, -1, err);
	if (size)
		memcpy(output->buffer + output->buffered, bytes, size);
	output->buffered += size;
	return 0;
}

int pt_output_patch(struct pt_output *output, uint64_t offset, const void *bytes, size_t size,
		    struct pmutrace_error **err)
{
	PT_TRY(pt_output_flush(output, err));
	return put(output, bytes, size, offset, err);
}

int pt_output_fd(const struct pt_output *output)
{
	return output->fd;
}

int pt_output_take(struct pt_output *scratch, uint64_t offset, void *bytes, size_t size,
		   struct pmutrace_error **err)
{
	PT_TRY(pt_output_flush(scratch, err));

	ssize_t got = pt_pread(scratch->fd, bytes, size, offset);

	if (got != (ssize_t)size)
		return pt_fail_errno(err, got < 0 ? errno : EIO,
				     "cannot read the scratch file for %s", scratch->name);
	/* A file system that cannot do this only keeps the space until the end. */
	if (size >= BUFFER_SIZE / 2)
		fallocate(scratch->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
	return 0;
}

bool pt_output_seekable(const struct pt_output *output)
{
	return output->start >= 0;
}

bool pt_output_is_renamed(const struct pt_output *output)
{
	return output->to.dir >= 0;
}

bool pt_output_is_terminal(const struct pt_output *output)
{
	return isatty(output->fd);
}

uint64_t pt_output_size(const struct pt_output *output)
{
	return output->flushed + output->buffered;
}

const char *pt_output_name(const struct pt_output *output)
{
	return output->name;
}

bool pt_output_replaces_input(const struct pt_output *output)
{
	return output->replaces_input;
}

int pt_output_check_kept(const struct pt_output *output, bool has_records, uint64_t dropped,
			 struct pmutrace_error **err)
{
	if (!output->replaces_input || (has_records && !dropped))
		return 0;
	return refuse_replacing(
		output,
		has_records ?
			"a copy that lacks records or sections which were not asked to be dropped" :
			"a copy with no records",
		err);
}

/* The old file may be the only copy of its contents, so a crash must leave one of the two whole. */
static int prepare_to_replace(struct pt_output *output)
{
	struct stat old;
	bool exists = !fstatat(output->to.dir, output->to.name, &old, 0);
	int errnum = exists || errno == ENOENT ? 0 : errno;

	if (exists && !output->is_private)
		errnum = pt_access_inherit(output->fd, output->to.path, &old);
	if (errnum || (!exists && !output->always_syncs))
		return errnum;
	return PT_RETRY(fsync(output->fd)) && errno != EINVAL ? errno : 0;
}

static int publish(struct pt_output *output)
{
	bool renames = output->to.dir >= 0;
	int errnum = 0;

	if (output->memory) {
		pt_io_replace_memory(output->memory, pt_take_fd(&output->fd));
		return 0;
	}
	if (output->stream >= 0) {
		errnum = lseek(output->fd, 0, SEEK_SET) ? errno :
							  pt_pour(output->fd, output->stream);
		close(output->fd);
		output->fd = pt_take_fd(&output->stream);
	}
	if (renames)
		errnum = prepare_to_replace(output) ?: pt_destination_link(&output->to, output->fd);
	if (errnum)
		return errnum;
	/* A network file system may report a failed write only now. */
	if (close(pt_take_fd(&output->fd)) && errno != EINTR)
		return errno;
	return renames ? pt_destination_rename(&output->to) : 0;
}

int pt_output_finish(struct pt_output *output, struct pmutrace_error **err)
{
	PT_TRY(pt_output_flush(output, err));

	int errnum = publish(output);

	output->errnum = errnum ? errnum : EBADF;
	return errnum ? pt_fail_errno(err, errnum, "cannot write %s", output->name) : 0;
}

const char *pt_output_partial_path(const struct pt_output *output)
{
	return output ? output->to.partial_path : NULL;
}

void pt_output_remove_partial(struct pt_output *output)
{
	if (pt_output_partial_path(output))
		pt_destination_discard(&output->to);
}

void pt_output_free(struct pt_output *output)
{
	if (!output)
		return;
	if (!output->to.partial_path)
		pt_destination_discard(&output->to);
	free(output->to.partial_path);
	pt_close_at(&output->to.dir);
	pt_close_at(&output->fd);
	pt_close_at(&output->stream);
	pmutrace_io_free(output->memory);
	free(output->name);
	free(output);
}
