// SPDX-License-Identifier: MIT
/* Adding a file to a comparison, as a recording or as counts. */
#include <pmutrace/io.h>
#include <pmutrace/reader.h>

#include "analysis/diff.h"
#include "base/file.h"
#include "metric/stat_lines.h"

/* Every recording has a NUL among its first bytes, and text has none. */
#define HEAD_SIZE 16

struct recording {
	struct pmutrace_io *io; /* holds what came through a pipe */
	struct pmutrace_reader *reader;
	struct pmutrace_profile *profile;
};

static void free_recording(struct recording *recording)
{
	pmutrace_profile_free(recording->profile);
	pmutrace_reader_free(recording->reader);
	pmutrace_io_free(recording->io);
}

/* piped is empty unless the file has been read already. */
static int add_recording(struct pmutrace_diff *diff, uint32_t side, const char *path,
			 const struct pt_text *piped, struct pmutrace_analysis_options options,
			 struct pmutrace_error **err)
{
	PT_CLEANUP(free_recording) struct recording made = { 0 };
	struct pmutrace_reader_options reading = { .size = sizeof(reading) };
	struct pmutrace_import_options import = { .size = sizeof(import),
						  .symfs = pt_take(options.symfs),
						  .job = options.job,
						  .clock_hz = options.clock_hz };
	const char *event = options.event ?: diff->total.name ?: "";

	options.clock_hz = 0;
	if (!(options.flags & PMUTRACE_ANALYSIS_INLINED))
		import.flags |= PMUTRACE_IMPORT_NO_LINES;
	if (!strcmp(event, "off-cpu") || !strcmp(event, "wall"))
		import.flags |= PMUTRACE_IMPORT_OFF_CPU;
	if (piped->size)
		PT_TRY(pmutrace_io_from_memory(piped->data, piped->size, &made.io, err));
	reading.io = made.io;
	PT_TRY(pmutrace_reader_open(diff->ctx, path, &reading, &made.reader, err));
	PT_TRY(pmutrace_profile_new(diff->ctx, NULL, &made.profile, err));

	int rc = pmutrace_profile_import(made.profile, made.reader, -1, &import, err);

	rc = rc ?: pmutrace_diff_add_profile(diff, side, made.profile, &options, err);
	if (rc)
		pt_error_prefix(err, "%s", path);
	return rc;
}

PT_EXPORT int pmutrace_diff_add_file(struct pmutrace_diff *diff, uint32_t side, const char *path,
				     const struct pmutrace_analysis_options *options,
				     struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	struct pmutrace_analysis_options ours;
	PT_AUTOCLOSE int fd = -1;
	char head[HEAD_SIZE];

	PT_REQUIRE(err, diff && path && side < PT_SIDES);
	PT_TRY(pt_question_options(&ours, options, PT_DIFF_GROUPINGS, err));
	ours.size = sizeof(ours);
	PT_TRY(pt_file_open(AT_FDCWD, path, &fd, err));

	ssize_t got = pt_pread(fd, head, sizeof(head), 0);

	if (got < 0 ? errno == EISDIR : memchr(head, 0, got) != NULL)
		return add_recording(diff, side, path, &text, ours, err);
	PT_TRY(pt_file_slurp(fd, path, PT_STAT_MAX_FILE, &text, err));
	if (!text.size)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "%s is empty", path);
	if (memchr(text.data, 0, PT_MIN(text.size, HEAD_SIZE)))
		return add_recording(diff, side, path, &text, ours, err);
	if (!pt_vec_reserve(&diff->origins, 1))
		return pt_no_memory(err);
	PT_TRY(pt_diff_add_counts(diff, side, path, &text, &ours, err));
	diff->origins.items[diff->origins.count++] = pt_provenance_of(fd, NULL);
	return 0;
}
