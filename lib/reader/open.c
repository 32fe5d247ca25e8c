// SPDX-License-Identifier: MIT
/* Opening a file of either format. */
#include <sys/stat.h>

#include "base/file.h"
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
					       PT_RETRY(read(file->fd, to, left));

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

PT_EXPORT int pmutrace_reader_open(struct pmutrace_context *context, const char *path,
				   const struct pmutrace_reader_options *options,
				   struct pmutrace_reader **reader, struct pmutrace_error **error)
{
	PT_CLEANUP(release) struct pt_reader_file file = { .path = path, .fd = -1 };

	PT_REQUIRE(error, path && reader);
	PT_TRY(pt_options(&file.options, options,
			  PMUTRACE_READER_SALVAGE | PMUTRACE_READER_RAW_TIME, error));
	PT_REQUIRE(error, !file.options.reserved);
	PT_TRY(pt_context_get(context, &file.ctx, error));
	PT_TRY(pt_file_open(AT_FDCWD, path, &file.fd, error));
	PT_TRY(read_head(&file, error));
	if (pt_tracedat_detect(file.head, file.head_size))
		return pt_tracedat_open(&file, reader, error);
	if (pt_perfdata_detect(file.head, file.head_size))
		return pt_perfdata_open(&file, reader, error);
	return refuse(&file, error);
}
