// SPDX-License-Identifier: MIT
#include "symbol/jit/jit.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "symbol/maps.h"

/* The kernel dates a file by its last tick, which is up to this long before the write. */
#define TICK_NS ((uint64_t)10 * PT_NS_PER_MS)
/* How often files are looked at when the records' clock cannot be compared with ours. */
#define POLL_NS PT_NS_PER_MS
#define DIGEST_BYTES 256

struct pt_jit *pt_jit_new(const struct pt_jit *parent, const struct pt_overlay *mappings,
			  uint64_t time)
{
	struct pt_jit *jit = calloc(1, sizeof(*jit));

	if (!jit)
		return NULL;
	jit->tmp = jit->map.fd = jit->dump.fd = -1;
	jit->names = parent ? parent->names : calloc(1, sizeof(*jit->names));
	if (parent)
		pt_refs_get(&jit->names->refs);
	if (!jit->names ||
	    (parent &&
	     (!pt_overlay_copy(&jit->inherited, mappings) ||
	      !pt_jit_history_inherit(&jit->map.history, &parent->map.history, time) ||
	      !pt_jit_history_inherit(&jit->dump.history, &parent->dump.history, time)))) {
		pt_jit_free(jit);
		return NULL;
	}
	jit->map.history.names = jit->dump.history.names = jit->names;
	jit->map.history.process = jit->dump.history.process = jit->names->processes++;
	return jit;
}

static void close_file(struct pt_jit_file *file)
{
	if (file->fd >= 0)
		close(pt_take_fd(&file->fd));
}

bool pt_jit_announce_dump(struct pt_jit *jit, const char *path, uint64_t inode)
{
	char *copy = strdup(path);

	if (!copy)
		return false;
	free(jit->dump_path);
	jit->dump_path = copy;
	jit->dump_inode = inode;
	jit->read_until = 0;
	return true;
}

/* A recording may be old, or from another machine, and its pid then belongs to a stranger. */
static bool is_recorded_process(const struct pt_jit *jit)
{
	PT_AUTO_MAPS struct pt_maps maps = { 0 };

	if ((jit->source.ended_ns && jit->facts.start_ns > jit->source.ended_ns) ||
	    pt_maps_read(&maps, jit->pid, NULL))
		return false;
	pt_vec_for_each (map, &maps.code)
		if (map->start == jit->program_start)
			return true;
	return false;
}

static bool has_own_tmp(const char *path)
{
	struct stat its, ours;

	return !stat(path, &its) &&
	       (stat("/tmp", &ours) || its.st_dev != ours.st_dev || its.st_ino != ours.st_ino);
}

void pt_jit_identify(struct pt_jit *jit)
{
	bool live = jit->source.search->live;
	char path[32];

	if (jit->identified)
		return;
	jit->identified = true;
	jit->running =
		pt_process_facts_read(jit->pid, &jit->facts) && (live || is_recorded_process(jit));
	/* Of a live process that has already gone, the likeliest user is its parent's. */
	if (!jit->running && !(live && pt_process_facts_read(jit->parent_pid, &jit->facts)))
		jit->facts = (struct pt_process_facts){ .uids = { geteuid() } };
	if (!jit->running)
		jit->facts.inner_pid = jit->pid;
	else if (!jit->born_ns)
		jit->born_ns = jit->facts.start_ns;
	snprintf(path, sizeof(path), "/proc/%d/root/tmp", jit->pid);
	if (jit->running && jit->may_hold && has_own_tmp(path))
		jit->tmp = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Whether the process ran where we can tell who it was, so that the rules of trust apply. */
static bool is_local(const struct pt_jit *jit)
{
	return jit->source.search->live || jit->running;
}

static bool is_own_user(const struct pt_process_facts *facts, uid_t owner)
{
	for (size_t i = 0; i < PT_COUNT(facts->uids); i++)
		if (facts->uids[i] == owner)
			return true;
	return !owner;
}

static bool may_have_written(struct pt_jit *jit, uid_t owner)
{
	struct pt_process_facts now;

	/* It may have changed its user since. */
	if (!is_own_user(&jit->facts, owner) && jit->running &&
	    pt_process_facts_read(jit->pid, &now) && now.start_ticks == jit->facts.start_ticks)
		jit->facts = now;
	return is_own_user(&jit->facts, owner);
}

/* Anyone may write to /tmp, so a link there is not followed, nor a stranger's file read. */
static int open_map_at(struct pt_jit *jit, int directory, const char *path, int *fd,
		       struct pmutrace_error **err)
{
	bool checked = is_local(jit);
	struct stat status;

	if (*fd >= 0 || fstatat(directory, path, &status, checked ? AT_SYMLINK_NOFOLLOW : 0) ||
	    !S_ISREG(status.st_mode))
		return 0;

	PT_AUTOCLOSE int opened = PT_RETRY(
		openat(directory, path,
		       O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (checked ? O_NOFOLLOW : 0)));

	if (opened < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
		return pt_fail_errno(err, errno, "cannot open %s for its symbols", path);
	if (opened < 0 || fstat(opened, &status))
		jit->refusal = PMUTRACE_UNNAMED_FILE_DENIED;
	else if (checked && !may_have_written(jit, status.st_uid))
		jit->refusal = PMUTRACE_UNNAMED_JIT_FOREIGN;
	else
		*fd = pt_take_fd(&opened);
	return 0;
}

/* The process names the file by its pid in its own namespace. Tools copy it out under ours. */
static int open_map(struct pt_jit *jit, int *fd, struct pmutrace_error **err)
{
	const char *symfs = jit->source.search->symfs;
	char path[PATH_MAX];

	if (jit->running) {
		snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%" PRIu64 ".map", jit->pid,
			 jit->facts.inner_pid);
		PT_TRY(jit->tmp < 0 ? open_map_at(jit, AT_FDCWD, path, fd, err) :
				      open_map_at(jit, jit->tmp, strrchr(path, '/') + 1, fd, err));
	}
	if (symfs) {
		snprintf(path, sizeof(path), "%s/tmp/perf-%d.map", symfs, jit->pid);
		PT_TRY(open_map_at(jit, AT_FDCWD, path, fd, err));
		snprintf(path, sizeof(path), "%s/perf-%d.map", symfs, jit->pid);
		PT_TRY(open_map_at(jit, AT_FDCWD, path, fd, err));
	}
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", jit->pid);
	return symfs && !is_local(jit) ? 0 : open_map_at(jit, AT_FDCWD, path, fd, err);
}

static int open_dump(struct pt_jit *jit, int *fd, struct pmutrace_error **err)
{
	const char *symfs = jit->source.search->symfs;
	char path[PATH_MAX];
	struct stat status;

	for (int flat = 0; symfs && flat < 2 && *fd < 0; flat++) {
		snprintf(path, sizeof(path), "%s/%s", symfs,
			 flat ? strrchr(jit->dump_path, '/') : jit->dump_path);
		PT_TRY(pt_open_regular(path, fd, err));
	}
	snprintf(path, sizeof(path), "/proc/%d/root%s", jit->pid, jit->dump_path);
	for (int ours = !jit->running; ours < 2 && *fd < 0; ours++) {
		const char *each = ours ? jit->dump_path : path;

		if (!stat(each, &status) &&
		    (!jit->dump_inode || (uint32_t)jit->dump_inode == (uint32_t)status.st_ino))
			PT_TRY(pt_open_regular(each, fd, err));
	}
	return 0;
}

static uint64_t digest_of(const struct pt_jit_file *file)
{
	size_t size = PT_MIN(file->consumed, DIGEST_BYTES);
	char bytes[2 * DIGEST_BYTES] = { 0 };

	pt_pread(file->fd, bytes, size, 0);
	pt_pread(file->fd, bytes + size, size, file->consumed - size);
	return pt_hash_bytes(bytes, sizeof(bytes));
}

enum change {
	UNCHANGED,
	GROWN,
	REWRITTEN
};

/* Take over fd, the file that has its name now. If it is -1, go on with the one that is open. */
static enum change look_at(struct pt_jit_file *file, int fd)
{
	struct pt_jit_file before = *file;
	struct stat status;

	if (fd >= 0) {
		close_file(file);
		file->fd = fd;
	}
	if (file->fd < 0 || fstat(file->fd, &status))
		return UNCHANGED;
	file->found = true;
	file->inode = status.st_ino;
	file->stamp = pt_stamp_of(&status);
	if (file->inode == before.inode && pt_stamp_equal(file->stamp, before.stamp))
		return UNCHANGED;
	if (!file->consumed ||
	    (file->inode == before.inode && file->stamp.size > before.stamp.size &&
	     digest_of(file) == file->digest))
		return GROWN;
	file->consumed = 0;
	return REWRITTEN;
}

static struct pt_jit_reading reading_of(const struct pt_jit *jit, struct pt_jit_file *file)
{
	return (struct pt_jit_reading){ file->fd, &file->consumed, file->stamp.size,
					jit->source.search->live, &file->history };
}

/*
 * A map has no times. But what is new in it was written after the last look, and its last line at
 * the file's date.
 */
static void date_lines(struct pt_jit *jit, enum change change, struct pt_jit_when *lines,
		       struct pt_jit_when *last_line)
{
	uint64_t now = pt_monotonic_ns(), date = pt_clock_ns(CLOCK_REALTIME);
	uint64_t age = date - PT_MIN(date, jit->map.stamp.modified_ns);
	uint64_t written = now - PT_MIN(now, age);

	*lines = *last_line = (struct pt_jit_when){ 0 };
	if (!jit->source.search->live)
		jit->map.history.contested_until = UINT64_MAX;
	/* A map that is newer than a recording is a copy, or was written on request afterwards. */
	if (!jit->source.search->live && jit->source.to_date_ns &&
	    jit->map.stamp.modified_ns <= jit->source.ended_ns) {
		int64_t time = (int64_t)(jit->map.stamp.modified_ns - jit->source.to_date_ns);

		*last_line = (struct pt_jit_when){ PT_MAX(time, 0), PT_MAX(time, 0) };
		jit->map.history.contested_until = last_line->latest;
	}
	if (!jit->source.search->live || !jit->source.monotonic)
		return;
	*last_line = (struct pt_jit_when){ written, PT_MIN(written + TICK_NS, now) };
	if (jit->polled)
		*lines = (struct pt_jit_when){ PT_MIN(jit->polled, written), last_line->latest };
	else
		jit->map.history.contested_until = last_line->latest;
	if (change == REWRITTEN)
		*last_line = *lines;
}

static int read_map(struct pt_jit *jit, struct pmutrace_error **err)
{
	struct pt_jit_file *map = &jit->map;
	struct pt_jit_when lines, last_line;
	int fd = -1;

	PT_TRY(open_map(jit, &fd, err));

	enum change change = look_at(map, fd);
	struct pt_jit_reading reading = reading_of(jit, map);

	if (change == UNCHANGED)
		return 0;
	date_lines(jit, change, &lines, &last_line);
	if (change == REWRITTEN &&
	    !pt_jit_history_add(&map->history, (struct pt_jit_entry){ 0, UINT64_MAX, lines.earliest,
								      lines.latest, PT_NONE }))
		return pt_no_memory(err);

	/* What an earlier process with this pid left is passed over, in case this one appends. */
	bool stale = is_local(jit) && map->stamp.modified_ns + TICK_NS < jit->born_ns;

	jit->refusal = stale ? PMUTRACE_UNNAMED_JIT_STALE : PMUTRACE_UNNAMED_NOT;
	if (stale)
		map->consumed = map->stamp.size;
	else
		PT_TRY(pt_perf_map_read(&reading, lines, last_line, err));
	map->digest = digest_of(map);
	return !stale;
}

static int read_dump(struct pt_jit *jit, struct pmutrace_error **err)
{
	int fd = -1;

	if (!jit->dump_path)
		return 0;
	PT_TRY(open_dump(jit, &fd, err));
	if (look_at(&jit->dump, fd) == UNCHANGED)
		return 0;

	struct pt_jit_reading reading = reading_of(jit, &jit->dump);

	/* This matters only if its times are on another clock than the records'. */
	if (!jit->source.search->live)
		jit->dump.history.contested_until = UINT64_MAX;
	PT_TRY(pt_jitdump_read(&reading, &jit->dump_state, jit->source.monotonic, err));
	jit->dump.digest = digest_of(&jit->dump);
	return 1;
}

static int read_files(struct pt_jit *jit, uint64_t time, struct pmutrace_error **err)
{
	uint64_t now = pt_monotonic_ns();
	bool live = jit->source.search->live;
	int in_map, in_dump;

	pt_jit_identify(jit);
	PT_TRY(in_map = read_map(jit, err));
	PT_TRY(in_dump = read_dump(jit, err));
	jit->polled = now;
	jit->read_until = !live ? UINT64_MAX : jit->source.monotonic ? now : time + POLL_NS;
	if (!jit->may_hold) {
		close_file(&jit->map);
		close_file(&jit->dump);
	}
	return in_map || in_dump;
}

int pt_jit_update(struct pt_jit *jit, uint64_t time, bool look, struct pmutrace_error **err)
{
	int added = 0;

	if (!jit->ended && (time >= jit->read_until || (look && jit->source.search->live)))
		PT_TRY(added = read_files(jit, time, err));
	if (!pt_jit_history_advance(&jit->map.history, time, added) ||
	    !pt_jit_history_advance(&jit->dump.history, time, added))
		return pt_no_memory(err);
	return added;
}

uint64_t pt_jit_next_change(const struct pt_jit *jit, uint64_t time)
{
	uint64_t map = pt_jit_history_next_change(&jit->map.history, time),
		 dump = pt_jit_history_next_change(&jit->dump.history, time);

	return PT_MIN(map, dump);
}

static struct pt_jit_function find_in(const struct pt_jit *jit, const struct pt_jit_file *file,
				      uint64_t address, uint64_t time)
{
	struct pt_jit_function found = pt_jit_history_find(&file->history, address, time);

	/* A map with no times also lists what the parent made after the fork. */
	if (found.inherited && !pt_overlay_find(&jit->inherited, address))
		return (struct pt_jit_function){ .unnamed = PMUTRACE_UNNAMED_JIT_UNLISTED };
	return found;
}

struct pt_jit_function pt_jit_find(const struct pt_jit *jit, uint64_t address, uint64_t time)
{
	struct pt_jit_function found = find_in(jit, &jit->dump, address, time);

	if (!found.name)
		found = find_in(jit, &jit->map, address, time);
	if (found.unnamed == PMUTRACE_UNNAMED_JIT_UNLISTED && !jit->dump.found)
		found.unnamed = jit->refusal   ? jit->refusal :
				jit->map.found ? found.unnamed :
						 PMUTRACE_UNNAMED_JIT_NO_MAP;
	return found;
}

void pt_jit_close(struct pt_jit *jit)
{
	close_file(&jit->map);
	close_file(&jit->dump);
	if (jit->tmp >= 0)
		close(pt_take_fd(&jit->tmp));
	jit->ended = true;
	jit->may_hold = false;
	jit->read_until = UINT64_MAX;
}

void pt_jit_free(struct pt_jit *jit)
{
	if (!jit)
		return;
	pt_jit_close(jit);
	pt_jit_history_free(&jit->map.history);
	pt_jit_history_free(&jit->dump.history);
	pt_overlay_clear(&jit->inherited);
	pt_map_free(&jit->dump_state.name_by_index);
	if (jit->names && pt_refs_put(&jit->names->refs)) {
		pt_intern_free(&jit->names->all);
		free(jit->names);
	}
	free(jit->dump_path);
	free(jit);
}
