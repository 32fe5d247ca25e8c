// SPDX-License-Identifier: MIT
/* Telling the kinds of source apart, to open one or to compile several. */
#include "catalog/source.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/job.h"
#include "base/output.h"
#include "base/sized.h"
#include "catalog/build.h"
#include "sys/cpuid.h"

enum shape {
	DIRECTORY,
	COMPILED_FILE,
	IN_MEMORY
};

static bool is_compiled(const char *start, size_t size)
{
	return size >= PT_IMAGE_MAGIC_SIZE && !memcmp(start, PT_IMAGE_MAGIC, PT_IMAGE_MAGIC_SIZE);
}

/*
 * Open a source and return its enum shape. All but a directory or a compiled file, a pipe too, is
 * read whole into bytes.
 */
static int inspect(const char *path, int *fd, struct pt_text *bytes, struct pmutrace_error **err)
{
	char start[PT_IMAGE_MAGIC_SIZE];

	PT_TRY(pt_file_open(AT_FDCWD, path, fd, err));

	ssize_t got = pt_pread(*fd, start, sizeof(start), 0);

	if (got < 0 && errno == EISDIR)
		return DIRECTORY;
	if (got > 0 && is_compiled(start, got))
		return COMPILED_FILE;
	PT_TRY(pt_file_slurp(*fd, path, PT_CATALOG_MAX_JSON, bytes, err));
	return IN_MEMORY;
}

/* Compile this CPU's tables in memory: from bytes, or if that is NULL from the directory name. */
static int open_json(struct pmutrace_context *ctx, const char *name, struct pt_text *bytes,
		     struct pt_source *source, struct pmutrace_error **err)
{
	PT_AUTO_BUILDER struct pt_builder builder = { .ctx = ctx };
	PT_AUTO_TEXT struct pt_text blocks = { 0 };

	PT_TRY(pt_cpuid(ctx, &builder.cpuid, err));
	PT_TRY(bytes ? pt_builder_add_json(&builder, name, bytes, &source->kind, err) :
		       pt_builder_add_tree(&builder, name, &source->kind, err));
	PT_TRY(pt_builder_finish(&builder, &blocks, err));
	return pt_image_open(name, &(int){ -1 }, &blocks, builder.cpuid, &source->image, err);
}

static int open_compiled(struct pmutrace_context *ctx, const char *name, int *fd,
			 struct pt_text *bytes, struct pt_source *source,
			 struct pmutrace_error **err)
{
	const char *cpuid;

	PT_TRY(pt_cpuid(ctx, &cpuid, err));
	source->kind = PMUTRACE_CATALOG_COMPILED;
	return pt_image_open(name, fd, bytes, cpuid, &source->image, err);
}

int pt_source_open_bytes(struct pmutrace_context *ctx, const char *name, struct pt_text *bytes,
			 struct pt_source *source, struct pmutrace_error **err)
{
	if (is_compiled(bytes->data, bytes->size))
		return open_compiled(ctx, name, &(int){ -1 }, bytes, source, err);
	return open_json(ctx, name, bytes, source, err);
}

int pt_source_open(struct pmutrace_context *ctx, const char *path, struct pt_source *source,
		   struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text bytes = { 0 };
	PT_AUTOCLOSE int fd = -1;
	int shape = inspect(path, &fd, &bytes, err);

	PT_TRY(shape);
	if (shape == DIRECTORY)
		return open_json(ctx, path, NULL, source, err);
	if (shape == COMPILED_FILE)
		return open_compiled(ctx, path, &fd, NULL, source, err);
	return pt_source_open_bytes(ctx, path, &bytes, source, err);
}

static int compile_source(struct pt_builder *builder, const char *path, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text bytes = { 0 };
	PT_AUTOCLOSE int fd = -1;
	int shape = inspect(path, &fd, &bytes, err);
	uint32_t kind;

	PT_TRY(shape);
	if (shape == DIRECTORY)
		return pt_builder_add_tree(builder, path, &kind, err);
	if (shape == COMPILED_FILE || is_compiled(bytes.data, bytes.size))
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "%s is already compiled; give the JSON that it was made from", path);
	return pt_builder_add_json(builder, path, &bytes, &kind, err);
}

static bool is_same_file(const char *path, const char *other)
{
	struct stat a, b;

	return !stat(path, &a) && !stat(other, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

PT_EXPORT int pmutrace_catalog_compile(struct pmutrace_context *context, const char *const *sources,
				       size_t source_count, const char *path,
				       const struct pmutrace_catalog_options *options,
				       struct pmutrace_catalog_summary *summary,
				       size_t summary_size, struct pmutrace_error **error)
{
	struct pmutrace_catalog_options opts;

	PT_REQUIRE(error, sources && source_count && path);
	PT_TRY(pt_options(&opts, options, 0, error));
	if (summary)
		PT_TRY(pt_row_check(summary_size, error));
	if (source_count > PT_IMAGE_MAX_SOURCES)
		return pt_fail(error, PMUTRACE_E_LIMIT, "a catalog holds at most %d sources",
			       PT_IMAGE_MAX_SOURCES);

	PT_AUTO_BUILDER struct pt_builder builder = { .ctx = context, .job = opts.job };
	PT_AUTO_OUTPUT struct pt_output *output = NULL;
	PT_AUTO_TEXT struct pt_text blocks = { 0 };

	for (size_t i = 0; i < source_count; i++) {
		PT_REQUIRE(error, sources[i]);
		if (is_same_file(path, sources[i]))
			return pt_fail(error, PMUTRACE_E_INVALID,
				       "the catalog would replace its source %s", sources[i]);
	}
	PT_TRY(pt_output_open(path, &output, error));
	for (size_t i = 0; i < source_count; i++) {
		PT_TRY(compile_source(&builder, sources[i], error));
		PT_TRY(pt_job_step(opts.job, builder.summary.entries, 0, error));
	}
	PT_TRY(pt_builder_finish(&builder, &blocks, error));
	PT_TRY(pt_output_write(output, blocks.data, blocks.size, error));
	PT_TRY(pt_output_finish(output, error));
	if (summary)
		pt_row_store(summary, summary_size, 0, &builder.summary);
	return 0;
}
