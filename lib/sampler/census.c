// SPDX-License-Identifier: MIT
/* The names and mappings of tasks that already run, of which the kernel sends no record. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/ascii.h"
#include "base/file.h"
#include "sampler/sampler.h"
#include "symbol/elf/binary.h"
#include "sys/procfs.h"

#define MOST_MAPS_TEXT ((size_t)1 << 30)

struct survey {
	struct pt_census *census;
	struct pmutrace_error **err;
	uint64_t time;
	int32_t process;
	bool mapped; /* the process's mappings have been listed */
	bool failed; /* with an error in err */
	struct pt_text text;
	/* Each file is opened once. */
	struct pt_intern files;
	PT_VEC(struct pt_build_id) build_ids;
};

static int add_record(struct survey *s, uint16_t type, int32_t tid, const void *detail, size_t size)
{
	struct pmutrace_record record = { .time = s->time,
					  .type = type,
					  .cpu = -1,
					  .pid = s->process,
					  .tid = tid,
					  .detail =
						  pt_arena_copy(&s->census->arena, detail, size) };

	return record.detail && pt_vec_push(&s->census->records, record) ? 0 : pt_no_memory(s->err);
}

/* A task may exit or be hidden from us; only a lack of resources is a failure. */
static int read_task_file(struct survey *s, int32_t tid, const char *name)
{
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", s->process, tid, name);
	pt_text_clear(&s->text);

	int rc = pt_file_read(AT_FDCWD, path, MOST_MAPS_TEXT, &s->text, &fault);

	if (rc == PMUTRACE_E_NOT_FOUND || rc == PMUTRACE_E_PERMISSION)
		pt_text_clear(&s->text);
	else if (rc)
		return pt_error_move(s->err, &fault);
	return 0;
}

static int find_build_id(struct survey *s, int32_t tid, struct pmutrace_record_map *map)
{
	uint64_t key[] = { map->device, map->inode };
	uint32_t index = pt_intern_find(&s->files, key, sizeof(key));

	if (index == PT_NONE) {
		PT_AUTOFREE char *path = pt_format("/proc/%d/root%s", tid, map->path);
		PT_AUTO_BINARY struct pt_binary *binary = NULL;

		if (!path)
			return pt_no_memory(s->err);
		PT_TRY(pt_binary_open(path, &binary, s->err));
		/* The path may lead to another file by now. */
		if (!binary || binary->inode != map->inode)
			return 0;
		index = pt_intern_add(&s->files, key, sizeof(key));
		if (index == PT_NONE || !pt_vec_push(&s->build_ids, binary->build_id))
			return pt_no_memory(s->err);
	}
	map->build_id_size = s->build_ids.items[index].size;
	memcpy(map->build_id, s->build_ids.items[index].bytes, sizeof(map->build_id));
	return 0;
}

/* A number and the one character after it. NULL stays NULL. */
static const char *scan(const char *at, unsigned int base, uint64_t *value)
{
	at = at ? pt_scan_u64(at, base, value) : NULL;
	return at && *at ? at + 1 : at;
}

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static int add_map(struct survey *s, int32_t tid, const char *line)
{
	struct pmutrace_record_map map = { .size = sizeof(map), .protection = PROT_EXEC };
	uint64_t end = 0, major = 0, minor = 0;
	const char *at = scan(scan(line, 16, &map.start), 16, &end);

	if (!at || strnlen(at, 5) < 5 || at[2] != 'x')
		return 0;
	map.protection |= (at[0] == 'r' ? PROT_READ : 0) | (at[1] == 'w' ? PROT_WRITE : 0);
	at = scan(scan(scan(scan(at + 5, 16, &map.offset), 16, &major), 16, &minor), 10,
		  &map.inode);
	if (!at)
		return 0;
	at += strspn(at, " ");
	map.length = end - map.start;
	map.device = makedev(major, minor);
	map.path = pt_arena_strdup(&s->census->arena, *at ? at : "//anon");
	if (!map.path)
		return pt_no_memory(s->err);
	if (map.inode && *at == '/')
		PT_TRY(find_build_id(s, tid, &map));
	return add_record(s, PMUTRACE_RECORD_MAP, s->process, &map, sizeof(map));
}

static int add_thread(struct survey *s, int32_t tid)
{
	struct pmutrace_record_task task = { .size = sizeof(task),
					     .parent_pid = -1,
					     .parent_tid = -1 };

	PT_TRY(read_task_file(s, tid, "comm"));
	if (!s->text.size)
		return 0;
	task.name = pt_arena_copy(&s->census->arena, s->text.data, s->text.size - 1);
	if (!task.name)
		return pt_no_memory(s->err);
	PT_TRY(add_record(s, PMUTRACE_RECORD_NAME, tid, &task, sizeof(task)));
	if (s->mapped)
		return 0;
	/* A first thread that has exited shows no mappings, though the others still have them. */
	PT_TRY(read_task_file(s, tid, "maps"));
	s->mapped = s->text.size;
	for (char *rest = s->mapped ? s->text.data : NULL; rest;)
		PT_TRY(add_map(s, tid, strsep(&rest, "\n")));
	return 0;
}

static int visit_thread(void *data, int tid)
{
	struct survey *s = data;
	int rc = add_thread(s, tid);

	s->failed = rc;
	return rc;
}

static int visit_all(struct survey *s, const char *path, int (*visit)(void *data, int number))
{
	int rc = pt_each_number(path, visit, s);

	if (s->failed)
		return rc;
	if (!rc || rc == -ENOENT || rc == -ESRCH || rc == -EACCES || rc == -EPERM)
		return 0;
	s->failed = true;
	return pt_fail_errno(s->err, -rc, "cannot list %s", path);
}

static int visit_process(void *data, int pid)
{
	struct survey *s = data;
	char path[32];

	s->process = pid;
	s->mapped = false;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return visit_all(s, path, visit_thread);
}

static int add_tasks(struct survey *s, const struct pmutrace_target *target)
{
	PT_AUTOFREE pt_places threads = { 0 };

	PT_TRY(pt_target_threads(target, PT_NEVER, &threads, s->err));
	pt_vec_for_each (thread, &threads) {
		/* The first thread names the process, even if it is not sampled. */
		if (s->process != thread->process) {
			s->process = thread->process;
			s->mapped = false;
			PT_TRY(add_thread(s, s->process));
		}
		if (thread->pid != s->process)
			PT_TRY(add_thread(s, thread->pid));
	}
	return 0;
}

int pt_census_take(struct pt_census *census, struct pmutrace_context *ctx,
		   const struct pmutrace_target *target, uint64_t time, struct pmutrace_error **err)
{
	struct survey s = { .census = census, .err = err, .time = time };
	size_t before = census->records.count;
	/* Any process may later join a cgroup or become a user's. */
	int rc = pt_target_has_tasks(target) ? add_tasks(&s, target) :
					       visit_all(&s, "/proc", visit_process);

	if (rc)
		census->records.count = before;
	pt_text_free(&s.text);
	pt_intern_free(&s.files);
	pt_vec_free(&s.build_ids);
	return rc;
}

void pt_census_free(struct pt_census *census)
{
	pt_vec_free(&census->records);
	pt_arena_free(&census->arena);
	*census = (struct pt_census){ 0 };
}
