// SPDX-License-Identifier: MIT
/* The names and mappings of tasks that already run, of which the kernel sends no record. */
#include <stdio.h>

#include "base/file.h"
#include "sampler/sampler.h"
#include "symbol/elf/binary.h"
#include "symbol/maps.h"
#include "sys/procfs.h"

#define MOST_NAME_TEXT 4096

struct survey {
	struct pt_pending *pending;
	struct pmutrace_error **err;
	uint64_t time;
	int32_t process;
	bool mapped; /* the process's mappings have been listed */
	bool failed; /* with an error in err */
	struct pt_text text;
	struct pt_maps maps;
	/* Each file is opened once. */
	struct pt_intern files;
	PT_VEC(struct pt_build_id) build_ids;
};

static int add_record(struct survey *s, uint16_t type, int32_t tid, const void *detail, size_t size)
{
	struct pmutrace_record record = pt_made_record(type, s->time, s->process, tid);

	record.detail = pt_arena_copy(&s->pending->arena, detail, size);
	return record.detail && pt_vec_push(&s->pending->records, record) ? 0 :
									    pt_no_memory(s->err);
}

/* A task may exit or be hidden from us; only a lack of resources is a failure. */
static int excuse(struct survey *s, struct pmutrace_error **fault)
{
	int code = pmutrace_error_code(*fault);

	return code == PMUTRACE_E_NOT_FOUND || code == PMUTRACE_E_PERMISSION ?
		       0 :
		       pt_error_move(s->err, fault);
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

static int add_maps(struct survey *s, int32_t tid)
{
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;

	/* A first thread that has exited shows no mappings, though the others still have them. */
	if (pt_maps_read(&s->maps, tid, &fault))
		return excuse(s, &fault);
	s->mapped = s->maps.code.count;
	pt_vec_for_each (map, &s->maps.code) {
		map->path = pt_arena_strdup(&s->pending->arena, map->path);
		if (!map->path)
			return pt_no_memory(s->err);
		if (map->inode && *map->path == '/')
			PT_TRY(find_build_id(s, tid, map));
		PT_TRY(add_record(s, PMUTRACE_RECORD_MAP, s->process, map, sizeof(*map)));
	}
	return 0;
}

static int add_thread(struct survey *s, int32_t tid)
{
	struct pmutrace_record_task task = { .size = sizeof(task),
					     .parent_pid = -1,
					     .parent_tid = -1 };
	PT_AUTO_ERROR struct pmutrace_error *fault = NULL;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", s->process, tid);
	pt_text_clear(&s->text);
	if (pt_file_read(AT_FDCWD, path, MOST_NAME_TEXT, &s->text, &fault))
		return excuse(s, &fault);
	if (!s->text.size)
		return 0;
	task.name = pt_arena_copy(&s->pending->arena, s->text.data, s->text.size - 1);
	if (!task.name)
		return pt_no_memory(s->err);
	PT_TRY(add_record(s, PMUTRACE_RECORD_NAME, tid, &task, sizeof(task)));
	return s->mapped ? 0 : add_maps(s, tid);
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

static int add_tasks(struct survey *s, const pt_places *threads)
{
	pt_vec_for_each (thread, threads) {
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

int pt_census_take(struct pt_pending *pending, const pt_places *threads, uint64_t time,
		   struct pmutrace_error **err)
{
	struct survey s = { .pending = pending, .err = err, .time = time };
	int rc = threads ? add_tasks(&s, threads) : visit_all(&s, "/proc", visit_process);

	pt_text_free(&s.text);
	pt_maps_free(&s.maps);
	pt_intern_free(&s.files);
	pt_vec_free(&s.build_ids);
	return rc;
}
