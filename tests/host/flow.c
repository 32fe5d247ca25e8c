// SPDX-License-Identifier: MIT
#include "flow.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#define TAIL 16
#define GARBAGE 0xa5
#define OLDER "an older file"

static void require(bool good, const char *what)
{
	/* Check's assertions write to a file even when they pass, and are not for threads. */
	if (!good)
		ck_abort_msg("%s", what);
}

void flow_own(struct run *run, void *handle, void (*release)(void *))
{
	require(handle && run->owned_count < MAX_OWNED, "no handle, or too many");
	run->owned[run->owned_count++] = (struct owned){ handle, release };
}

void flow_release(struct run *run)
{
	for (unsigned int seed = run->order; run->owned_count;) {
		struct owned *chosen = &run->owned[rand_r(&seed) % run->owned_count];

		chosen->release(chosen->handle);
		*chosen = run->owned[--run->owned_count];
	}
}

static void *scratch(struct run *run, size_t size)
{
	inject_arm(false);

	void *bytes = malloc(size);

	flow_own(run, bytes, free);
	return memset(bytes, GARBAGE, size);
}

size_t flow_given_size(struct run *run, const void *row, size_t size)
{
	static const char zeros[8];

	while (run->sizes == SIZES_OLDER && size > 8 && !memcmp(row + size - 8, zeros, 8))
		size -= 8;
	return size + (run->sizes >= SIZES_NEWER ? TAIL : 0);
}

/* Garbage follows it, which a library that read too far would act on. */
const void *flow_given(struct run *run, const void *row, size_t size)
{
	size_t given = flow_given_size(run, row, size);
	char *copy = memset(scratch(run, size + 2 * TAIL), 0, given);

	inject_arm(true);
	return memcpy(copy, row, given < size ? given : size);
}

const void *flow_options(struct run *run, const void *options, size_t size)
{
	uint32_t *copy = (uint32_t *)flow_given(run, options, size);

	*copy = flow_given_size(run, options, size);
	if (++run->options_seen == run->unknown_at)
		copy[*copy / sizeof(*copy) - 1] = 1;
	return copy;
}

size_t flow_row_size(const struct run *run, size_t size)
{
	return run->sizes == SIZES_OLDER ? size - 8 : run->sizes == SIZES_SAME ? size : size + TAIL;
}

/* No larger than asked for, so that ASan sees a write past the last row. */
void *flow_rows(struct run *run, size_t size, size_t count)
{
	return scratch(run, size * count);
}

const void *flow_row(const struct run *run, const void *rows, size_t size, size_t index)
{
	static const char zeros[TAIL];
	const char *row = rows + size * index;

	require(run->sizes < SIZES_NEWER || !memcmp(row + size - TAIL, zeros, TAIL),
		"the tail of a newer row was not cleared");
	return row;
}

void note(struct run *run, uint64_t value)
{
	run->digest = (run->digest ^ value) * 0x100000001b3 + 1;
}

void note_text(struct run *run, const char *text)
{
	while (*text)
		note(run, *text++);
}

const char *flow_output(struct run *run, const char *suffix)
{
	snprintf(run->path, sizeof(run->path), "%s/%d%s", run->directory, run->outputs++, suffix);

	FILE *file = fopen(run->path, "we");

	require(file && fputs(OLDER, file) >= 0 && !fclose(file), run->path);
	run->path_pending = true;
	return run->path;
}

static uint64_t digest_of(const char *path)
{
	struct run sum = { 0 };
	FILE *file = fopen(path, "re");

	require(file, "an output is gone");
	for (int byte; (byte = getc_unlocked(file)) != EOF;)
		note(&sum, byte);
	fclose(file);
	return sum.digest;
}

static bool is_older(const char *path)
{
	struct run older = { 0 };

	note_text(&older, OLDER);
	return digest_of(path) == older.digest;
}

void flow_written(struct run *run, bool steady)
{
	require(!is_older(run->path), "the output was not written");
	if (steady)
		note(run, digest_of(run->path));
	run->path_pending = false;
}

void flow_write_table(struct run *run, struct pmutrace_table *table, const char *suffix)
{
	const char *path = flow_output(run, suffix);
	uint32_t format = PMUTRACE_TABLE_TEXT;

	TRY(pmutrace_table_format_for, NULL, path, &format);
	TRY(pmutrace_table_write, table, path, OPTIONS(table_write_options, .format = format));
	flow_written(run, true);
}

void flow_halfway(struct run *run)
{
	if (run->halfway)
		run->halfway(run);
}

static int remove_files(const char *path)
{
	DIR *directory = opendir(path);
	int count = 0;

	require(directory, path);
	for (struct dirent *entry; (entry = readdir(directory));)
		count += !unlinkat(dirfd(directory), entry->d_name, 0);
	closedir(directory);
	return count;
}

void flow_run(const struct flow *flow, struct run *run)
{
	if (!run->directory)
		run->directory = "out";
	mkdir(run->directory, 0755);
	flow->body(run);
	flow_release(run);
	require(!run->path_pending || is_older(run->path), "a failure replaced the older file");
	/* A recording that fails keeps its events. */
	if (run->status && run->path_pending) {
		char partial[sizeof(run->path) + 16];

		snprintf(partial, sizeof(partial), "%s.partial", run->path);
		unlink(partial);
	}
	require(remove_files(run->directory) == run->outputs, "a temporary file was left");
	require(run->status == pmutrace_error_code(run->error), "a failure came with no error");
}
