// SPDX-License-Identifier: MIT
/* Opening a file of either format. */
#include <sys/stat.h>

#include "base/file.h"
#include "base/io.h"
#include "base/sized.h"
#include "perfdata/perfdata.h"
#include "tracedat/tracedat.h"

static int read_head(struct pt_reader_file *file, struct pmutrace_error **err)
{
	struct stat status;

	if (fstat(file->fd, &status))
		return pt_fail_errno(err, errno, "cannot read %s", file->path);
	file->seekable = S_ISREG(status.st_mode);
	file->size = file->seekable ? status.st_size : 0;
	while (file->head_size < sizeof(file->head)) {
		uint8_t *to = file->head + file->head_size;
		size_t left = sizeof(file->head) - file->head_size;
		ssize_t got = file->seekable ? pt_pread(file->fd, to, left, file->head_size) :
					       pt_read(file->fd, to, left);

		if (got < 0)
			return pt_fail_errno(err, errno, "cannot read %s", file->path);
		if (!got)
			break;
		file->head_size += got;
	}
	return 0;
}

static int refuse(const struct pt_reader_file *file, struct pmutrace_error **err)
{
	static const struct {
		const char *magic, *program;
	} packers[] = {
		{ "\x1f\x8b", "gzip" },
		{ "\3757zXZ", "xz" },
		{ "\x28\xb5\x2f\xfd", "zstd" },
		{ "BZh", "bzip2" },
	};

	pt_error_set(err, PMUTRACE_E_CORRUPT, 0, 0,
		     file->head_size ?
			     "%s is neither trace.dat nor perf.data: no magic at offset 0" :
			     "%s is empty: it ends at offset 0",
		     file->path);
	for (size_t i = 0; i < PT_COUNT(packers); i++)
		if (!memcmp(file->head, packers[i].magic, strlen(packers[i].magic)))
			pt_error_hint(err, "unpack it first, with %s -d", packers[i].program);
	return PMUTRACE_E_CORRUPT;
}

static void release(struct pt_reader_file *file)
{
	pt_close_at(&file->fd);
	pmutrace_context_free(file->ctx);
}

/* trace.dat is not read in sequence, so all that a pipe gives is first put in a file. */
static int save_stream(struct pt_reader_file *file, struct pmutrace_error **err)
{
	PT_AUTOCLOSE int stream = file->fd;

	file->fd = pt_file_scratch(-1);

	int errnum = file->fd < 0					 ? errno :
		     pt_write(file->fd, file->head, file->head_size, -1) ?:
									   pt_pour(stream, file->fd);

	if (errnum)
		return pt_fail_errno(err, errnum, "cannot copy %s to a scratch file", file->path);
	return read_head(file, err);
}

static int open_source(struct pt_reader_file *file, struct pmutrace_reader **reader,
		       struct pmutrace_error **err)
{
	PT_AUTO_READER struct pmutrace_reader *made = NULL;

	PT_TRY(read_head(file, err));

	bool is_trace = pt_tracedat_detect(file->head, file->head_size);

	if (!is_trace && !pt_perfdata_detect(file->head, file->head_size))
		return refuse(file, err);
	if (is_trace && !file->seekable)
		PT_TRY(save_stream(file, err));

	int fd = file->fd;

	PT_TRY((is_trace ? pt_tracedat_open : pt_perfdata_open)(file, &made, err));
	made->origin = pt_provenance_of(fd, NULL);
	made->origin.format = made->info.format;
	made->opened.fd = fd;
	made->opened.options = file->options;
	if (file->seekable && !(made->opened.name = pt_arena_strdup(&made->arena, file->path)))
		return pt_no_memory(err);
	*reader = pt_take(made);
	return 0;
}

/* `perf record --threads` makes a directory, whose header is in the file "data". */
static int enter_directory(struct pt_reader_file *file, char **inner, struct pmutrace_error **err)
{
	int fd = PT_RETRY(openat(file->fd, "data", O_RDONLY | O_CLOEXEC | O_NOCTTY));

	if (fd < 0)
		return errno == ENOTDIR || errno == ENOENT ?
			       0 :
			       pt_fail_errno(err, errno, "cannot open %s/data", file->path);
	close(file->fd);
	file->fd = fd;
	file->path = *inner = pt_format("%s/data", file->path);
	return *inner ? 0 : pt_no_memory(err);
}

PT_EXPORT int pmutrace_reader_open(struct pmutrace_context *context, const char *path,
				   const struct pmutrace_reader_options *options,
				   struct pmutrace_reader **reader, struct pmutrace_error **error)
{
	PT_CLEANUP(release) struct pt_reader_file file = { .fd = -1 };
	PT_AUTOFREE char *inner = NULL;

	PT_TRY(pt_options(&file.options, options,
			  PMUTRACE_READER_SALVAGE | PMUTRACE_READER_RAW_TIME, error));

	const struct pmutrace_io *io = pt_take(file.options.io);

	PT_REQUIRE(error, (path || io) && reader);
	PT_REQUIRE(error, !file.options.reserved);
	file.path = pt_io_name(path, io);
	PT_TRY(pt_context_get(context, &file.ctx, error));
	PT_TRY(pt_io_open_input(path, io, &file.fd, error));
	if (!io)
		PT_TRY(enter_directory(&file, &inner, error));
	return open_source(&file, reader, error);
}

PT_EXPORT int pmutrace_reader_clone(const struct pmutrace_reader *reader,
				    struct pmutrace_reader **clone, struct pmutrace_error **error)
{
	PT_CLEANUP(release) struct pt_reader_file file = { .fd = -1 };
	PT_AUTO_READER struct pmutrace_reader *made = NULL;

	PT_REQUIRE(error, reader && clone);
	if (!reader->opened.name)
		return pt_fail(error, PMUTRACE_E_UNSUPPORTED,
			       "the records of a live source or a pipe can be read only once");
	file.ctx = pt_context_ref(reader->ctx);
	file.path = reader->opened.name;
	file.options = reader->opened.options;
	file.fd = fcntl(reader->opened.fd, F_DUPFD_CLOEXEC, 0);
	if (file.fd < 0)
		return pt_fail_errno(error, errno, "cannot open %s again", file.path);
	PT_TRY(open_source(&file, &made, error));
	if (!pt_selection_copy(&made->selection, &reader->selection))
		return pt_no_memory(error);
	*clone = pt_take(made);
	return 0;
}
