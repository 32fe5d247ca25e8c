// SPDX-License-Identifier: MIT
#include "sys/tracepoints.h"

#include <limits.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/file.h"
#include "sys/directory.h"
#include "sys/tracefs.h"

/* The longest file of tracefs that is read here, in bytes. */
#define MOST_TEXT ((size_t)1 << 20)

struct walk {
	const char *root;
	bool with_ids;
	bool ignore_case;
	size_t found;
	int (*visit)(void *data, const char *name, uint64_t id);
	void *data;
	struct pt_arena *arena;
	struct pmutrace_error **err;
};

/* What may match in events/ or in one system of it. A plain name saves listing thousands. */
static int candidates(struct walk *walk, const char *system, const char *pattern,
		      struct pt_directory *directory)
{
	if (!walk->ignore_case && !strpbrk(pattern, "*?["))
		return pt_vec_push(&directory->names, pattern) ? 0 : pt_no_memory(walk->err);

	PT_AUTOFREE char *path = pt_format("%s/events/%s", walk->root, system);

	return path ? pt_directory_read(path, walk->arena, directory, walk->err) :
		      pt_no_memory(walk->err);
}

static int visit_one(struct walk *walk, const char *system, const char *name)
{
	char path[PATH_MAX + 2 * NAME_MAX + 16], text[2 * NAME_MAX + 2];
	uint64_t id = 0;

	if (!strcmp(name, "enable") || !strcmp(name, "filter"))
		return 0;
	if (walk->with_ids) {
		snprintf(path, sizeof(path), "%s/events/%s/%s/id", walk->root, system, name);

		ssize_t length = pt_file_value(AT_FDCWD, path, text, sizeof(text));

		/* Some of ftrace's own events have no id, and so cannot be opened. */
		if (length == -ENOENT || length == -ENOTDIR)
			return 0;
		if (length < 0)
			return pt_fail_errno(walk->err, -length, "cannot read %s", path);
		if (!pt_parse_u64(text, 10, &id))
			return pt_fail(walk->err, PMUTRACE_E_CORRUPT, "%s does not hold a number",
				       path);
	}
	snprintf(text, sizeof(text), "%s:%s", system, name);
	walk->found++;
	return walk->visit(walk->data, text, id);
}

static int walk_system(struct walk *walk, const char *system, const char *pattern)
{
	PT_AUTO_DIRECTORY struct pt_directory directory = { 0 };

	PT_TRY(candidates(walk, system, pattern, &directory));
	pt_vec_for_each (name, &directory.names)
		if (pt_glob(pattern, *name, walk->ignore_case))
			PT_TRY(visit_one(walk, system, *name));
	return 0;
}

static int walk_systems(struct walk *walk, const char *systems, const char *names)
{
	PT_AUTO_DIRECTORY struct pt_directory directory = { 0 };

	PT_TRY(candidates(walk, "", systems, &directory));
	pt_vec_for_each (system, &directory.names)
		if (pt_glob(systems, *system, walk->ignore_case))
			PT_TRY(walk_system(walk, *system, names));
	return 0;
}

int pt_tracepoints_each(const struct pmutrace_context *ctx, const char *systems, const char *names,
			bool with_ids, int (*visit)(void *data, const char *name, uint64_t id),
			void *data, struct pmutrace_error **err)
{
	PT_AUTO_ARENA struct pt_arena arena = { 0 };
	PT_AUTOFREE char *root = NULL;

	PT_TRY(pt_tracefs_find(ctx, &root, err));

	struct walk walk = { root, with_ids, false, 0, visit, data, &arena, err };

	PT_TRY(walk_systems(&walk, systems, names));
	walk.ignore_case = true;
	return walk.found ? 0 : walk_systems(&walk, systems, names);
}

struct search {
	uint64_t id;
	char *name;
};

static int match_id(void *data, const char *name, uint64_t id)
{
	struct search *search = data;

	if (id == search->id)
		snprintf(search->name, PT_TRACEPOINT_NAME, "%s", name);
	return 0;
}

int pt_tracepoint_name(const struct pmutrace_context *ctx, uint64_t id,
		       char name[PT_TRACEPOINT_NAME], struct pmutrace_error **err)
{
	*name = '\0';
	PT_TRY(pt_tracepoints_each(ctx, "*", "*", true, match_id, &(struct search){ id, name },
				   err));
	return *name ? 0 :
		       pt_fail(err, PMUTRACE_E_NOT_FOUND, "no tracepoint has the id %ju",
			       (uintmax_t)id);
}

int pt_tracefs_read(const struct pmutrace_context *ctx, const char *file, struct pt_text *text,
		    struct pmutrace_error **err)
{
	PT_AUTOFREE char *root = NULL, *path = NULL;

	PT_TRY(pt_tracefs_find(ctx, &root, err));
	path = pt_format("%s/%s", root, file);
	return path ? pt_file_read(AT_FDCWD, path, MOST_TEXT, text, err) : pt_no_memory(err);
}

int pt_tracepoint_format(const struct pmutrace_context *ctx, const char *name,
			 struct pt_text *format, struct pmutrace_error **err)
{
	char file[PT_TRACEPOINT_NAME + 16];
	int length = (int)strcspn(name, ":");

	snprintf(file, sizeof(file), "events/%.*s/%s/format", length, name, name + length + 1);
	return pt_tracefs_read(ctx, file, format, err);
}
