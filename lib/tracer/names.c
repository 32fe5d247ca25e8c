// SPDX-License-Identifier: MIT
#include "tracer/names.h"

#include <sched.h>
#include <stdio.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/file.h"
#include "sys/cpuset.h"
#include "sys/procfs.h"
#include "tracedat/own_options.h"

#define BUFFER_KIB 1024
#define NAME_SIZE 16
/* Where /proc hides tasks, only the kernel's table names the older tasks, and it forgets them. */
#define TABLE_PERIOD_NS PT_NS_PER_S
#define LEAST_TO_FORGET 4096
#define LAST_EVENTS_NS (100ULL * PT_NS_PER_MS)
/* Past this many names, the older half of the time is forgotten. Each takes 24 bytes. */
#define MOST_NAMINGS (4U << 20)

/* Something that was learnt about a task's name. */
struct sighting {
	uint64_t time;
	int32_t tid;
	int32_t parent; /* of a task that was born at that time, or 0 */
	bool is_change; /* it got the name at that time; otherwise it already had it */
	int32_t pid; /* 0 if it is not known, or is that of its parent */
	char name[NAME_SIZE];
};

struct batch {
	PT_VEC(struct sighting) sightings;
	uint64_t now;
	int32_t pid; /* whose threads are being listed */
	bool failed;
};

static void sight(struct batch *batch, struct sighting sighting, struct pt_span name)
{
	memcpy(sighting.name, name.data, strnlen(name.data, PT_MIN(name.size, NAME_SIZE - 1)));
	batch->failed |= !pt_vec_push(&batch->sightings, sighting);
}

static void take_event(const struct pt_name_watch *watch, const struct pt_page_walk *walk,
		       struct batch *batch)
{
	struct pmutrace_record record = pt_page_record(walk, 0, 0);
	const struct pt_name_event *event =
		record.event == watch->birth.id ? &watch->birth : &watch->rename;
	int32_t parent = event == &watch->birth ? record.tid : 0, pid = 0;
	struct pt_span bytes;

	if (record.event != event->id)
		return;
	/* Some kernels do not say which task is renamed. It is nearly always the one that runs. */
	if (event->tid && pt_field_locate(event->tid, walk->data, walk->size, &bytes))
		record.tid = (int32_t)pt_field_load(event->tid, bytes.data);
	if (event->flags && pt_field_locate(event->flags, walk->data, walk->size, &bytes) &&
	    !(pt_field_load(event->flags, bytes.data) & CLONE_THREAD))
		pid = record.tid;
	if (event->old_name && pt_field_locate(event->old_name, walk->data, walk->size, &bytes))
		sight(batch, (struct sighting){ walk->time - 1, record.tid }, bytes);
	if (pt_field_locate(event->name, walk->data, walk->size, &bytes))
		sight(batch, (struct sighting){ walk->time, record.tid, parent, true, pid }, bytes);
}

static int read_events(struct pt_name_watch *watch, struct batch *batch,
		       struct pmutrace_error **err)
{
	pt_vec_for_each (fd, &watch->cpus) {
		/* A storm of forks must not keep the caller for ever. */
		for (size_t left = 2 * BUFFER_KIB * 1024 / watch->layout.size; left; left--) {
			ssize_t got = PT_RETRY(read(*fd, watch->page, watch->layout.size));
			struct pt_page_walk walk;
			struct pt_loss loss;

			if (got < 0 && errno != EAGAIN && errno != ENODEV)
				return pt_fail_errno(err, errno, "cannot read the names of tasks");
			if (got <= 0 ||
			    !pt_page_start(&walk, &watch->layout, watch->page, got, &loss))
				break;
			watch->missed |= loss.happened;
			while (pt_page_next(&walk) > 0)
				take_event(watch, &walk, batch);
			if (walk.time > batch->now)
				break;
		}
	}
	return 0;
}

static int look_at_thread(void *context, int tid)
{
	struct batch *batch = context;
	char path[32], name[PT_TASK_NAME + 1];

	snprintf(path, sizeof(path), "/proc/%d/comm", tid);

	PT_AUTOCLOSE int fd = PT_RETRY(open(path, O_RDONLY | O_CLOEXEC));
	ssize_t size = fd < 0 ? -1 : PT_RETRY(read(fd, name, sizeof(name) - 1));

	if (size <= 0)
		return 0;
	name[--size] = '\0';

	/* /proc adds a kernel worker's current job, as in "kworker/0:1-events". */
	const char *colon = pt_skip_prefix(name, "kworker/") ? strchr(name, ':') : NULL;

	sight(batch, (struct sighting){ batch->now, tid, .pid = batch->pid },
	      (struct pt_span){ name, colon ? colon - name + strcspn(colon, "-+") : (size_t)size });
	return 0;
}

static int look_at_process(void *batch, int pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	((struct batch *)batch)->pid = pid;
	pt_each_number(path, look_at_thread, batch);
	return 0;
}

static bool add(struct pt_name_watch *watch, int32_t tid, struct pt_naming naming)
{
	if (watch->news && pt_task_history_stores(&watch->reader->history, tid))
		pt_put_naming(watch->news, tid, naming, false);
	return pt_task_history_add(&watch->reader->history, tid, naming);
}

/* A new task is followed if its parent is. Its id may have been one of the target's before. */
static void inherit(struct pt_name_watch *watch, const struct sighting *birth,
		    struct pt_naming *child)
{
	struct pt_naming parent =
		pt_task_history_get(&watch->reader->history, birth->parent, birth->time);

	pt_map_remove(watch->ancestors, (uint32_t)birth->tid);
	child->followed =
		parent.followed || pt_map_get(watch->ancestors, (uint32_t)birth->parent) != PT_NONE;
	child->pid = birth->pid ?: parent.pid;
}

/* A name or process that differs from the known one came while changes were missed. */
static bool apply(struct pt_name_watch *watch, const struct sighting *sighting)
{
	struct pt_naming known =
		pt_task_history_get(&watch->reader->history, sighting->tid, sighting->time);
	struct pt_naming naming = { sighting->time, sighting->name, sighting->pid ?: known.pid };

	if (sighting->parent) {
		inherit(watch, sighting, &naming);
	} else if (sighting->is_change) {
		naming.followed = known.followed;
	} else if (!known.name) {
		naming.time = 0;
	} else if (watch->missed &&
		   (naming.pid != known.pid || strcmp(known.name, naming.name) != 0)) {
		naming.time = PT_MIN(PT_MAX(watch->seen_until, known.time), naming.time);
	} else {
		return true;
	}
	return add(watch, sighting->tid, naming);
}

static int by_time(const void *a, const void *b)
{
	const struct sighting *x = a, *y = b;

	return PT_COMPARE(x->time, y->time) ?: y->is_change - x->is_change;
}

static int read_table(struct pt_name_watch *watch, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };

	watch->table_read_ns = pt_monotonic_ns();
	PT_TRY(pt_tracer_read_file(watch->tracefs, "saved_cmdlines", &text, err));
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		uint64_t tid;
		const char *name = pt_scan_u64(line, 10, &tid);

		if (name && *name == ' ' && tid <= INT32_MAX && strcmp(name + 1, "<...>") != 0 &&
		    !pt_task_history_at(&watch->reader->history, (int32_t)tid, 0) &&
		    !add(watch, (int32_t)tid, (struct pt_naming){ 0, name + 1 }))
			return pt_no_memory(err);
	}
	return 0;
}

static void limit_history(struct pt_name_watch *watch, uint64_t now)
{
	struct pt_task_history *history = &watch->reader->history;
	uint64_t time = watch->reader->began;

	while (history->namings - history->tasks.count > MOST_NAMINGS && time + 1 < now) {
		time += (now - time) / 2;
		pt_task_history_forget(history, time);
		pt_log(watch->reader->ctx, PMUTRACE_LOG_WARNING,
		       "tasks have had over %u names, and the earliest are forgotten",
		       MOST_NAMINGS);
	}
}

int pt_name_watch_update(struct pt_name_watch *watch, uint64_t now, struct pmutrace_error **err)
{
	PT_AUTOFREE struct batch batch = { .now = now };
	bool blind = !watch->sees_tasks;

	PT_TRY(read_events(watch, &batch, err));
	if (watch->missed && !blind) {
		pt_each_number("/proc", look_at_process, &batch);
		batch.now = UINT64_MAX;
		PT_TRY(read_events(watch, &batch, err));
	}
	if (batch.failed)
		return pt_no_memory(err);
	pt_vec_sort(&batch.sightings, by_time);
	pt_vec_for_each (sighting, &batch.sightings)
		if (!apply(watch, sighting))
			return pt_no_memory(err);

	/* The table may have the tasks that were born and died unseen. */
	bool lost = watch->missed && watch->seen_until;

	watch->missed = false;
	watch->seen_until = now;
	limit_history(watch, now);
	if (lost || (blind && pt_monotonic_ns() - watch->table_read_ns > TABLE_PERIOD_NS))
		return read_table(watch, err);
	return 0;
}

int pt_name_watch_complete(struct pt_name_watch *watch, uint64_t now, struct pmutrace_error **err)
{
	watch->table_read_ns = 0;
	return pt_name_watch_update(watch, now, err);
}

void pt_name_watch_forget(struct pt_name_watch *watch, uint64_t time)
{
	struct pt_task_history *history = &watch->reader->history;

	if (history->namings < 2 * watch->namings_kept + LEAST_TO_FORGET)
		return;
	pt_task_history_forget(history, time);
	watch->namings_kept = 0;
	pt_vec_for_each (task, &history->tasks) {
		/* A task's last events come a moment after it can no longer be found. */
		if (!task->gone && watch->sees_tasks && sched_getscheduler(task->tid) < 0 &&
		    errno == ESRCH)
			task->gone = watch->seen_until + LAST_EVENTS_NS;
		if (!task->gone || task->has_records)
			watch->namings_kept += task->namings.count;
	}
	/* Those that were just found to be gone stay until the next time. */
	watch->namings_kept = PT_MAX(watch->namings_kept, history->namings / 2);
}

int pt_name_watch_switch(struct pt_name_watch *watch, bool on, struct pmutrace_error **err)
{
	watch->missed |= on;
	return pt_instance_write(&watch->instance, "tracing_on", on ? "1" : "0", err);
}

static int enable(struct pt_name_watch *watch, const char *name, const char *name_field,
		  struct pt_name_event *event, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	struct pt_event_format format = { .system = "task" };
	char file[64];

	snprintf(file, sizeof(file), "events/task/%s/format", name);
	PT_TRY(pt_instance_read(&watch->instance, file, &text, err));
	format.text = (struct pt_span){ text.data, text.size };
	if (!pt_event_format_identify(&format, &watch->arena) ||
	    !pt_event_format_parse(&format, watch->layout.long_size, false, &watch->arena))
		return pt_no_memory(err);
	*event = (struct pt_name_event){ format.id, pt_event_format_field(&format, "pid"),
					 pt_event_format_field(&format, name_field),
					 pt_event_format_field(&format, "oldcomm"),
					 pt_event_format_field(&format, "clone_flags") };
	if (!event->name)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "this kernel's %s has no field %s",
			       name, name_field);
	snprintf(file, sizeof(file), "events/task/%s/enable", name);
	return pt_instance_write(&watch->instance, file, "1", err);
}

static int set_up(struct pt_name_watch *watch, struct pmutrace_error **err)
{
	struct pt_cpuset present;
	char text[64];

	if (!(watch->page = malloc(watch->layout.size)))
		return pt_no_memory(err);
	PT_TRY(pt_instance_make(watch->tracefs, &watch->instance, err));
	PT_TRY(pt_instance_write(&watch->instance, "trace_clock",
				 watch->reader->buffers.items[0].clock, err));
	snprintf(text, sizeof(text), "%d", BUFFER_KIB);
	PT_TRY(pt_instance_write(&watch->instance, "buffer_size_kb", text, err));
	PT_TRY(enable(watch, "task_newtask", "comm", &watch->birth, err));
	PT_TRY(enable(watch, "task_rename", "newcomm", &watch->rename, err));
	PT_TRY(pt_cpuset_read(watch->reader->ctx, "present", &present, err));
	pt_cpuset_for_each (cpu, &present) {
		if (!pt_vec_reserve(&watch->cpus, 1))
			return pt_no_memory(err);
		PT_TRY(pt_instance_open_cpu(&watch->instance, cpu,
					    &watch->cpus.items[watch->cpus.count], err));
		watch->cpus.count++;
	}
	return 0;
}

int pt_name_watch_open(struct pt_name_watch *watch, struct pmutrace_reader *reader,
		       const char *tracefs, struct pt_page_layout layout,
		       struct pmutrace_error **err)
{
	*watch = (struct pt_name_watch){ .reader = reader,
					 .tracefs = tracefs,
					 .layout = layout,
					 .sees_tasks = pt_in_first_pid_namespace() &&
						       !access("/proc/1/comm", R_OK) };

	int rc = set_up(watch, err);

	if (rc)
		pt_name_watch_free(watch, true);
	return rc;
}

void pt_name_watch_free(struct pt_name_watch *watch, bool owner)
{
	if (!watch->reader)
		return;
	pt_vec_for_each (fd, &watch->cpus)
		pt_unshared_close(fd);
	pt_vec_free(&watch->cpus);
	pt_instance_free(watch->reader->ctx, &watch->instance, owner);
	pt_arena_free(&watch->arena);
	free(watch->page);
	*watch = (struct pt_name_watch){ 0 };
}
