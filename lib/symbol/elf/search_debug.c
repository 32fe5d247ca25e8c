// SPDX-License-Identifier: MIT
/* Finding the files to which a binary's debug information was moved. */
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "symbol/elf/hunt.h"

#define DEBUG_DIR "/usr/lib/debug"
#define ROOTS 3

/* The directories that may stand for the root of the process. Some are NULL. */
struct roots {
	const char *all[ROOTS];
	char of_process[32];
};

static void list_roots(struct roots *roots, const struct pt_search *search,
		       const struct pt_wanted *wanted)
{
	snprintf(roots->of_process, sizeof(roots->of_process), "/proc/%d/root", wanted->pid);
	roots->all[0] = search->symfs;
	roots->all[1] = "";
	roots->all[2] = wanted->pid > 0 ? roots->of_process : NULL;
}

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* With its last slash. */
static int directory_length(const char *path)
{
	return last_part(path) - path;
}

/* The file name in .gnu_debuglink, or NULL. */
static const char *debug_link(const struct pt_binary *binary, struct pt_hunt *hunt)
{
	struct pt_cursor in = pt_binary_bytes(binary, ".gnu_debuglink");
	const char *name = pt_cursor_string(&in);

	pt_cursor_bytes(&in, -in.at % 4);
	hunt->checksum = pt_cursor_u32(&in);
	hunt->has_checksum = !in.failed;
	return in.failed || strchr(name, '/') ? NULL : name;
}

static int try_by_id(struct pt_hunt *hunt, const char *root, struct pmutrace_error **err)
{
	char hex[PT_BUILD_ID_TEXT];

	pt_build_id_text(&hunt->build_id, hex);
	return *hex ? pt_hunt_try(hunt, err, "%s" DEBUG_DIR "/.build-id/%.2s/%s.debug", root, hex,
				  hex + 2) :
		      0;
}

int pt_search_debug_file(struct pt_search *search, const struct pt_wanted *wanted,
			 const struct pt_binary *binary, struct pt_binary **debug,
			 struct pmutrace_error **err)
{
	PT_AUTO_HUNT struct pt_hunt hunt = { search, binary ? binary->build_id : wanted->build_id,
					     .section = ".debug_info" };
	const char *link = binary ? debug_link(binary, &hunt) : NULL, *path = wanted->path;
	int dir = directory_length(path);
	struct roots roots;

	list_roots(&roots, search, wanted);
	for (size_t i = 0; i < ROOTS; i++) {
		const char *root = roots.all[i];

		if (root)
			PT_TRY(try_by_id(&hunt, root, err));
		if (!root || !link)
			continue;
		PT_TRY(pt_hunt_try(&hunt, err, "%s%.*s.debug/%s", root, dir, path, link));
		PT_TRY(pt_hunt_try(&hunt, err, "%s" DEBUG_DIR "%.*s%s", root, dir, path, link));
		if (strcmp(path + dir, link) != 0)
			PT_TRY(pt_hunt_try(&hunt, err, "%s%.*s%s", root, dir, path, link));
	}
	PT_TRY(pt_hunt_try_stores(&hunt, true, err));
	*debug = pt_hunt_take(&hunt);
	if (!pt_binary_has(*debug, ".debug_info") && !pt_binary_has(*debug, ".symtab"))
		pt_binary_free(pt_take(*debug));
	return 0;
}

/* The name in a .debug_sup section of DWARF 5, which ends with a checksum that both files have. */
static const char *supplement_link(const struct pt_binary *binary, struct pt_build_id *checksum)
{
	struct pt_cursor in = pt_binary_bytes(binary, ".debug_sup");

	pt_cursor_bytes(&in, 3); /* the version, and whether this is the supplement */

	const char *name = pt_cursor_string(&in);

	pt_cursor_u8(&in); /* the size of the checksum */
	*checksum = (struct pt_build_id){ PT_MIN(pt_cursor_left(&in), sizeof(checksum->bytes)) };
	if (checksum->size)
		memcpy(checksum->bytes, in.data + in.at, checksum->size);
	return name;
}

static const char *alternate_link(const struct pt_binary *binary, struct pt_build_id *id)
{
	struct pt_cursor in = pt_binary_bytes(binary, ".gnu_debugaltlink");
	const char *name = pt_cursor_string(&in);

	*id = (struct pt_build_id){ PT_MIN(pt_cursor_left(&in), sizeof(id->bytes)) };
	if (id->size)
		memcpy(id->bytes, in.data + in.at, id->size);
	return name;
}

/* dwz gives its file a build id or a checksum, according to the form of the link. */
static PT_PRINTF(3, 4) int try_shared(struct pt_hunt *hunt, struct pmutrace_error **err,
				      const char *fmt, ...)
{
	PT_AUTO_TEXT struct pt_text path = { 0 };
	struct pt_binary *binary;
	va_list args;

	if (hunt->found)
		return 0;
	va_start(args, fmt);
	pt_text_vprintf(&path, fmt, args);
	va_end(args);
	if (path.failed)
		return pt_no_memory(err);
	PT_TRY(pt_binary_open(path.data, &binary, err));
	if (binary && !binary->build_id.size)
		supplement_link(binary, &binary->build_id);
	pt_hunt_judge(hunt, binary);
	return 0;
}

int pt_search_shared_debug(struct pt_search *search, const struct pt_wanted *wanted,
			   const struct pt_binary *debug, struct pt_binary **shared,
			   struct pmutrace_error **err)
{
	PT_AUTO_HUNT struct pt_hunt hunt = { search };
	const char *link = alternate_link(debug, &hunt.build_id), *path = debug->path;
	struct roots roots;

	*shared = NULL;
	if (!hunt.build_id.size)
		link = supplement_link(debug, &hunt.build_id);
	if (!hunt.build_id.size)
		return 0;
	list_roots(&roots, search, wanted);
	if (*link != '/') {
		/* The link starts from the file itself, to which those in .build-id only point. */
		PT_AUTOFREE char *real = realpath(path, NULL);

		PT_TRY(try_shared(&hunt, err, "%.*s%s", directory_length(path), path, link));
		if (real)
			PT_TRY(try_shared(&hunt, err, "%.*s%s", directory_length(real), real,
					  link));
	}
	for (size_t i = 0; i < ROOTS; i++) {
		if (!roots.all[i])
			continue;
		PT_TRY(try_shared(&hunt, err, "%s/%s", roots.all[i], link));
		PT_TRY(try_by_id(&hunt, roots.all[i], err));
		PT_TRY(try_shared(&hunt, err, "%s" DEBUG_DIR "/.dwz/%s", roots.all[i],
				  last_part(link)));
	}
	PT_TRY(try_shared(&hunt, err, "%.*s%s", directory_length(path), path, last_part(link)));
	if (search->symfs)
		PT_TRY(try_shared(&hunt, err, "%s/%s", search->symfs, last_part(link)));
	PT_TRY(pt_hunt_try_stores(&hunt, true, err));
	*shared = pt_hunt_take(&hunt);
	return 0;
}

int pt_search_split_debug(const struct pt_search *search, const struct pt_wanted *wanted,
			  const char *directory, const char *name, unsigned int attempt,
			  struct pt_binary **split, struct pmutrace_error **err)
{
	const char *program = wanted->path, *root;
	unsigned int way = attempt / ROOTS;
	int dir = directory_length(program);
	PT_AUTOFREE char *path = NULL;
	struct roots roots;

	*split = NULL;
	list_roots(&roots, search, wanted);
	root = roots.all[attempt % ROOTS];
	if (way > 3)
		return 0;
	/* The last way is for a flat directory. */
	if (!root || (way == 3 && root != search->symfs) || (way == 2 && !name))
		return 1;
	if (!name)
		path = pt_format("%s%s/%s.dwp", root, way == 1 ? DEBUG_DIR : "",
				 way == 3 ? program + dir : program);
	else if (way == 0)
		path = pt_format("%s/%s/%s", root, *name == '/' || !directory ? "" : directory,
				 name);
	else
		path = pt_format("%s/%.*s%s", root, way == 3 ? 0 : dir, program,
				 way == 1 ? name : last_part(name));
	if (!path)
		return pt_no_memory(err);
	PT_TRY(pt_binary_open(path, split, err));
	return 1;
}
