// SPDX-License-Identifier: MIT
/* Functions named try_* return 1 if they found the file, and otherwise 0 or an error code. */
#include "probe/locate.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/ascii.h"
#include "base/file.h"
#include "symbol/maps.h"
#include "sys/directory.h"

#define MOST_TEXT (64 << 20)
#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#ifdef __aarch64__
#define MULTIARCH "aarch64-linux-gnu"
#else
#define MULTIARCH "x86_64-linux-gnu"
#endif
/* Where the dynamic linkers of Debian and of others look if they have no cache. */
#define DEFAULT_LIBRARIES \
	"/lib/" MULTIARCH ":/usr/lib/" MULTIARCH ":/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"

/* One look for a name, through the eyes of one process. */
struct look {
	const char *name;
	int32_t pid; /* 0 for the caller, whose root and environment a command shares */
	struct pt_probe_files *files;
	struct pmutrace_error **err;
	const char *flaw; /* of a file that had the name, but cannot be probed */
};

void pt_probe_files_free(struct pt_probe_files *files)
{
	pt_vec_for_each (file, &files->all)
		pt_probe_file_free(*file);
	pt_vec_free(&files->all);
}

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* "c", "libc" and "libc.so" all stand for libc.so.6, and the first two for libc-2.31.so. */
static bool names_library(const char *name, const char *path)
{
	const char *base = last_part(path), *rest = pt_skip_prefix(base, name);

	if (!rest && pt_skip_prefix(base, "lib"))
		rest = pt_skip_prefix(base + 3, name);
	return rest && strstr(base, ".so") &&
	       (!*rest || *rest == '.' || (*rest == '-' && pt_is_digit(rest[1])));
}

/* A link inside a container must not lead out of it. */
static int open_as(int32_t pid, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	char root[32];

	if (!pid || *path != '/')
		return PT_RETRY(open(path, O_PATH | O_CLOEXEC));
	snprintf(root, sizeof(root), "/proc/%d/root", pid);

	PT_AUTOCLOSE int dir = PT_RETRY(open(root, O_PATH | O_CLOEXEC));

	return dir < 0 ? -1 : PT_RETRY(syscall(SYS_openat2, dir, path, &how, sizeof(how)));
}

/* Closes the descriptor. If that is -1, errno says why. */
static int try_descriptor(struct look *look, int opened, const char *path)
{
	PT_AUTO_PROBE_FILE struct pt_probe_file *file = NULL;
	PT_AUTOCLOSE int fd = opened;
	struct stat status;

	if (fd < 0 && errno == EACCES)
		look->flaw = "may not be read";
	if (fd < 0 && (errno == EMFILE || errno == ENFILE))
		return pt_fail_errno(look->err, errno, "cannot open %s", path);
	if (fd < 0 || fstat(fd, &status))
		return 0;
	pt_vec_for_each (known, &look->files->all)
		if ((*known)->device == status.st_dev && (*known)->binary->inode == status.st_ino)
			return 1;
	PT_TRY(pt_probe_file_open(fd, path, look->pid, &file, look->err));
	if (!file || !pt_probe_file_is_native(file)) {
		look->flaw = file ? "is not 64-bit code for this machine" :
				    "is no readable ELF file; for a script, name its interpreter";
		return 0;
	}
	return pt_vec_push(&look->files->all, pt_take(file)) ? 1 : pt_no_memory(look->err);
}

static int try_path(struct look *look, const char *path)
{
	char real[PATH_MAX];

	/* A debug file is looked for beside the real file. */
	if ((!look->pid || *path != '/') && realpath(path, real))
		return try_descriptor(look, open_as(0, real), real);
	return try_descriptor(look, open_as(look->pid, path), path);
}

/* The mapping's own link still reaches a file that an upgrade has replaced. */
static int try_mapping(struct look *look, const struct pmutrace_record_map *map, const char *path)
{
	char link[80];

	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, look->pid,
		 map->start, map->start + map->length);
	return try_descriptor(look, open_as(0, link), path) ?: try_path(look, path);
}

/* With no name, all of them. */
static int try_mapped(struct look *look)
{
	PT_AUTO_MAPS struct pt_maps maps = { 0 };
	const char *name = look->name;
	int found = 0, rc;

	if (pt_maps_read(&maps, look->pid, NULL) == PMUTRACE_E_NO_MEMORY)
		return pt_no_memory(look->err);
	pt_vec_for_each (map, &maps.code) {
		const char *deleted = strstr(map->path, " (deleted)");
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%.*s",
			 deleted ? (int)(deleted - map->path) : PATH_MAX - 1, map->path);
		if (*path != '/' || pt_is_anonymous(map->path) ||
		    (name && strcmp(name, path) != 0 && strcmp(name, last_part(path)) != 0 &&
		     !names_library(name, path)))
			continue;
		PT_TRY(rc = try_mapping(look, map, path));
		found |= rc;
	}
	return found;
}

/* Read a file as the process sees it. The text stays empty if there is none. */
static void read_as(int32_t pid, const char *path, struct pt_text *text)
{
	PT_AUTOCLOSE int fd = open_as(pid, path);
	struct stat status;
	char link[48];

	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	if (fd >= 0 && !fstat(fd, &status) && S_ISREG(status.st_mode))
		pt_file_read(AT_FDCWD, link, MOST_TEXT, text, NULL);
}

static const char *variable(const struct look *look, const char *name, struct pt_text *room)
{
	char path[32];

	if (!look->pid)
		return secure_getenv(name);
	snprintf(path, sizeof(path), "/proc/%d/environ", look->pid);
	read_as(0, path, room);
	for (size_t at = 0; at < room->size; at += strlen(room->data + at) + 1) {
		const char *rest = pt_skip_prefix(room->data + at, name);

		if (rest && *rest == '=')
			return rest + 1;
	}
	return NULL;
}

static int try_directory(struct look *look, const char *directory, bool library)
{
	PT_AUTO_DIRECTORY struct pt_directory listed = { 0 };
	PT_AUTO_ARENA struct pt_arena arena = { 0 };
	char path[2 * PATH_MAX];
	int rc = 0;

	if (!library) {
		snprintf(path, sizeof(path), "%s/%s", directory, look->name);
		return try_path(look, path);
	}
	snprintf(path, sizeof(path), "/proc/%d/root/%s", look->pid, directory);
	pt_directory_read(look->pid ? path : directory, &arena, &listed, NULL);
	for (size_t i = 0; !rc && i < listed.names.count; i++) {
		snprintf(path, sizeof(path), "%s/%s", directory, listed.names.items[i]);
		rc = names_library(look->name, path) ? try_path(look, path) : 0;
	}
	return rc;
}

/* list may be NULL. In it, $ORIGIN stands for the directory of the program. */
static int try_directories(struct look *look, const char *list, const char *program, bool library)
{
	int rc = 0;

	for (size_t length; !rc && list && *list; list += length + !!list[length]) {
		const char *rest =
			pt_skip_prefix(list, "$ORIGIN") ?: pt_skip_prefix(list, "${ORIGIN}");
		char directory[PATH_MAX];

		length = strcspn(list, ":");
		if (rest && program)
			snprintf(directory, sizeof(directory), "%.*s%.*s",
				 (int)(last_part(program) - program), program,
				 (int)(list + length - rest), rest);
		else
			snprintf(directory, sizeof(directory), "%.*s", (int)length, list);
		rc = try_directory(look, length ? directory : ".", library);
	}
	return rc;
}

/* The dynamic linker's cache ends with the paths of all libraries, as strings. */
static int try_cache(struct look *look)
{
	PT_AUTO_TEXT struct pt_text cache = { 0 };
	int rc = 0;

	read_as(look->pid, "/etc/ld.so.cache", &cache);
	for (size_t at = 0; !rc && at < cache.size; at += strlen(cache.data + at) + 1)
		if (cache.data[at] == '/' && names_library(look->name, cache.data + at))
			rc = try_path(look, cache.data + at);
	return rc;
}

/* In the dynamic linker's order. program may be NULL. */
static int try_library(struct look *look, const struct pt_probe_file *program)
{
	PT_AUTO_TEXT struct pt_text room = { 0 };
	const char *origin = program ? program->path : NULL;
	const char *lists[] = {
		program ? pt_probe_file_dynamic(program, DT_RPATH, 0) : NULL,
		variable(look, "LD_LIBRARY_PATH", &room),
		program ? pt_probe_file_dynamic(program, DT_RUNPATH, 0) : NULL,
	};
	int rc = 0;

	for (size_t i = 0; !rc && i < PT_COUNT(lists); i++)
		rc = try_directories(look, lists[i], origin, true);
	rc = rc ?: try_cache(look);
	return rc ?: try_directories(look, DEFAULT_LIBRARIES, NULL, true);
}

static int try_program(struct look *look)
{
	PT_AUTO_TEXT struct pt_text room = { 0 };

	if (strchr(look->name, '/'))
		return try_path(look, look->name);
	return try_directories(look, variable(look, "PATH", &room) ?: DEFAULT_PATH, NULL, false);
}

/* A path may also be one of the caller's own, such as one below /proc/PID/root. */
static int try_process(struct look *look)
{
	int rc = try_mapped(look);

	if (rc || !look->name)
		return rc;
	rc = try_program(look);
	return rc || strchr(look->name, '/') ? rc : try_library(look, NULL);
}

static int try_processes(struct look *look, const struct pmutrace_target *target)
{
	PT_AUTOFREE pt_places threads = { 0 };
	int32_t last = -1;
	int found = 0, rc;

	PT_TRY(pt_target_threads(target, PT_NEVER, &threads, look->err));
	pt_vec_for_each (thread, &threads) {
		if (thread->process == last)
			continue;
		last = thread->process;
		look->pid = thread->pid;
		PT_TRY(rc = try_process(look));
		found |= rc;
	}
	look->pid = 0;
	return found;
}

static int try_caller(struct look *look, const struct pmutrace_target *target)
{
	PT_AUTO_PROBE_FILES struct pt_probe_files programs = { 0 };
	const char *command = target && pt_target_held(target) ? target->command.name : NULL;
	struct look own = { command, .files = &programs, .err = look->err };

	if (command && !strcmp(look->name, last_part(command)))
		look->name = command;

	int rc = try_program(look);

	if (rc || strchr(look->name, '/'))
		return rc;
	if (command)
		PT_TRY(try_program(&own));
	return try_library(look, programs.all.count ? programs.all.items[0] : NULL);
}

static bool runs(const struct pmutrace_target *target)
{
	return target && pt_target_has_tasks(target) && !pt_target_held(target);
}

int pt_probe_locate(const struct pmutrace_target *target, const char *name,
		    struct pt_probe_files *files, struct pmutrace_error **err)
{
	struct look look = { name, .files = files, .err = err };
	int rc = runs(target) ? try_processes(&look, target) : 0;

	rc = rc ?: try_caller(&look, target);
	if (rc)
		return PT_MIN(rc, 0);
	if (look.flaw)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "%s %s", name, look.flaw);
	if (strchr(name, '/'))
		return pt_fail_errno(err, ENOENT, "cannot open %s", name);
	pt_error_set(err, PMUTRACE_E_NOT_FOUND, ENOENT, -1,
		     "'%s' is neither a program on PATH nor a library", name);
	pt_error_hint(err, "give the file's path, such as ./%s", name);
	return PMUTRACE_E_NOT_FOUND;
}

static int add_preloaded(struct look *look)
{
	PT_AUTOFREE char *list = strdup(secure_getenv("LD_PRELOAD") ?: "");

	if (!list)
		return pt_no_memory(look->err);
	for (char *rest = list; (look->name = strsep(&rest, ": "));)
		if (*look->name)
			PT_TRY(strchr(look->name, '/') ? try_path(look, look->name) :
							 try_library(look, NULL));
	return 0;
}

int pt_probe_locate_all(const struct pmutrace_target *target, struct pt_probe_files *files,
			struct pmutrace_error **err)
{
	struct look look = { .files = files, .err = err };
	size_t first = files->all.count;
	int rc;

	if (runs(target)) {
		PT_TRY(try_processes(&look, target));
		return 0;
	}
	if (!pt_target_held(target))
		return 0;
	look.name = target->command.name;
	PT_TRY(rc = try_program(&look));

	const struct pt_probe_file *program =
		rc && files->all.count > first ? files->all.items[first] : NULL;

	for (size_t i = 0; program && (look.name = pt_probe_file_dynamic(program, DT_NEEDED, i));
	     i++)
		PT_TRY(try_library(&look, program));
	return add_preloaded(&look);
}
