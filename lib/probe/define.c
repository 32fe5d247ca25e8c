// SPDX-License-Identifier: MIT
#include "probe/define.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/file.h"
#include "event/nearest.h"
#include "sys/diagnose.h"
#include "sys/tracefs.h"

#define MOST_TEXT (64 << 20)
#define LONGEST_NAME 48
/* The kernel's own number for "not supported", which the C library does not know. */
#define ENOTSUPP 524

static int refuse(struct pmutrace_error **err, int code, enum pmutrace_reason reason,
		  const char *message, const char *hint)
{
	pt_error_set(err, code, 0, -1, "%s", message);
	pt_error_reason(err, reason);
	pt_error_hint(err, "%s", hint);
	return code;
}

int pt_probe_check(const struct pmutrace_context *ctx, const struct pmutrace_target *target,
		   bool in_kernel, struct pmutrace_error **err)
{
	char path[PATH_MAX];

	if (PT_PROBE_MACHINE == EM_NONE)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "probes need x86-64 or arm64");
	snprintf(path, sizeof(path), "%s/bus/event_source/devices/%cprobe", ctx->sysfs_root,
		 in_kernel ? 'k' : 'u');
	if (access(path, F_OK) && errno == ENOENT)
		return refuse(err, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NO_FEATURE,
			      in_kernel ? "this kernel has no kprobes" :
					  "this kernel has no uprobes",
			      in_kernel ? "use a kernel with CONFIG_KPROBE_EVENTS" :
					  "use a kernel with CONFIG_UPROBE_EVENTS");
	if (!pt_capable(ctx, PT_CAP_PERFMON))
		return refuse(err, PMUTRACE_E_PERMISSION, PMUTRACE_REASON_NONE,
			      "probes need privilege",
			      "run as root, or with CAP_PERFMON and the right to write to tracefs");
	if (!in_kernel && (target->kind == PT_TARGET_CGROUP || target->kind == PT_TARGET_USER))
		return refuse(
			err, PMUTRACE_E_UNSUPPORTED, PMUTRACE_REASON_NO_FEATURE,
			"for a cgroup or a user, the kernel would put the breakpoints in every process",
			"name the processes, or take the whole machine with a filter");
	return 0;
}

static struct flock byte_at(uint64_t number)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = (off_t)number, .l_len = 1 };
}

static void remove_event(int file, const char *system, size_t length, const char *name)
{
	char line[2 * NAME_MAX];
	int size = snprintf(line, sizeof(line), "-:%.*s/%.*s\n", (int)length, system,
			    (int)strcspn(name, " "), name);

	if (size < (int)sizeof(line))
		pt_write(file, line, size, -1);
}

/* Each line is like "p:SYSTEM/NAME ...". The kernel refuses to remove one that is in use. */
static void remove_idle(const char *path, int file)
{
	PT_AUTO_TEXT struct pt_text all = { 0 };
	uint64_t number, last = 0;

	if (pt_file_read(AT_FDCWD, path, MOST_TEXT, &all, NULL))
		return;
	for (char *rest = all.data, *line; (line = strsep(&rest, "\n"));) {
		const char *system = strchr(line, ':');
		const char *digits = system ? pt_skip_prefix(++system, PT_PROBE_SYSTEM) : NULL;
		const char *end = digits ? pt_scan_u64(digits, 16, &number) : NULL;

		if (!end || end - digits != 12 || *end != '/' || number == last)
			continue;

		struct flock lock = byte_at(last = number);

		if (!fcntl(file, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK)
			remove_event(file, system, end - system, end + 1);
	}
}

/* Open tracefs's file, and lock a byte whose number then names the system. */
static int claim(const char *root, const char *name, struct pt_defined_probe *made,
		 struct pmutrace_error **err)
{
	uint64_t number = pt_hash_u64(pt_monotonic_ns() ^ (uint64_t)gettid() << 40) >> 16;
	struct flock lock = byte_at(number);
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%cprobe_events", root, made->in_kernel ? 'k' : 'u');
	/* Truncating it would remove everybody's probes. */
	made->file = PT_RETRY(open(path, O_WRONLY | O_APPEND | O_CLOEXEC));
	if (made->file < 0 || fcntl(made->file, F_OFD_SETLK, &lock)) {
		int rc = pt_fail_errno(err, errno, "cannot write to %s", path);

		pt_error_hint(err, "probes need root, or the right to write to tracefs");
		return rc;
	}
	remove_idle(path, made->file);

	char *at = made->tracepoint + sprintf(made->tracepoint, PT_PROBE_SYSTEM "%012" PRIx64 ":%s",
					      number, pt_is_alpha(*name) ? "" : "_");

	for (size_t i = 0; name[i] && i < LONGEST_NAME; i++)
		*at++ = pt_is_alpha(name[i]) || pt_is_digit(name[i]) ? name[i] : '_';
	return 0;
}

/* Kernels differ in their errno for an unknown name, so the list of symbols decides. */
static int find_kernel_function(const char *wanted, struct pmutrace_error **err)
{
	size_t length = strcspn(wanted, "+");
	struct pt_nearest nearest = { { wanted, length } };
	PT_AUTO_TEXT struct pt_text all = { 0 };

	PT_TRY(pt_file_read(AT_FDCWD, "/proc/kallsyms", MOST_TEXT, &all, err));
	for (char *rest = all.data, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, " ");
		if (line && pt_lower(*line) == 't' && line[1] == ' ') {
			line += 2;

			const char *name = strsep(&line, "\t");

			if (!strncmp(name, wanted, length) && !name[length])
				return 0;
			pt_nearest_offer(&nearest, name);
		}
	}
	pt_error_set(err, PMUTRACE_E_NOT_FOUND, ENOENT, -1, "the kernel has no function '%s'",
		     wanted);
	pt_nearest_hint(&nearest, "it may have been inlined, or its module not loaded", err);
	return PMUTRACE_E_NOT_FOUND;
}

static int site_refused(const struct pt_site *site, int errnum, struct pmutrace_error **err)
{
	if (site->file)
		return pt_fail_errno(err, errnum,
				     "the kernel refused a probe at offset %#" PRIx64 " of %s",
				     site->offset, site->file->path);
	if (errnum == ENOENT || errnum == EINVAL)
		PT_TRY(find_kernel_function(site->symbol, err));
	if (errnum == EADDRNOTAVAIL)
		return pt_fail_full(err, PMUTRACE_E_UNSUPPORTED, errnum, -1,
				    "several functions of the kernel are named '%s'", site->symbol);
	if (errnum == EINVAL || errnum == EILSEQ)
		return pt_fail_full(err, PMUTRACE_E_UNSUPPORTED, errnum, -1,
				    "the kernel does not allow a probe at '%s'", site->symbol);
	return pt_fail_errno(err, errnum, "the kernel refused a probe at '%s'", site->symbol);
}

/* The file is named by its descriptor, since its path may be in a container or hold a space. */
static int add_site(const struct pt_defined_probe *made, const struct pt_site *site,
		    struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text line = { 0 };
	int length = (int)strcspn(made->tracepoint, ":");

	pt_text_printf(&line, "%c:%.*s/%s ", site->role == PT_SITE_RETURN ? 'r' : 'p', length,
		       made->tracepoint, made->tracepoint + length + 1);
	if (site->file)
		pt_text_printf(&line, "/proc/thread-self/fd/%d:0x%" PRIx64, site->file->binary->fd,
			       site->offset);
	else
		pt_text_puts(&line, site->symbol);
	if (site->semaphore)
		pt_text_printf(&line, "(0x%" PRIx64 ")", site->semaphore);
	pt_text_printf(&line, " %s\n", site->fields);
	if (line.failed)
		return pt_no_memory(err);

	int errnum = pt_write(made->file, line.data, line.size, -1);

	/* Functions may share an instruction, which the kernel then has already. */
	return errnum && errnum != EEXIST ? site_refused(site, errnum, err) : 0;
}

static int read_id(const char *root, struct pt_defined_probe *made, struct pmutrace_error **err)
{
	int length = (int)strcspn(made->tracepoint, ":");
	char path[PATH_MAX], text[32];

	snprintf(path, sizeof(path), "%s/events/%.*s/%s/id", root, length, made->tracepoint,
		 made->tracepoint + length + 1);

	ssize_t size = pt_file_value(AT_FDCWD, path, text, sizeof(text));

	if (size < 0 || !pt_parse_u64(text, 10, &made->id))
		return pt_fail_errno(err, size < 0 ? (int)-size : EINVAL, "cannot read %s", path);
	return 0;
}

int pt_probe_define(const struct pmutrace_context *ctx, const struct pmutrace_target *target,
		    const char *name, const struct pt_site *sites, size_t count,
		    struct pt_defined_probe **list, struct pmutrace_error **err)
{
	PT_AUTOFREE char *root = NULL;

	PT_TRY(pt_tracefs_find(ctx, &root, err));

	struct pt_defined_probe *made = malloc(sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	*made = (struct pt_defined_probe){
		ctx,	      target,	    .in_kernel = !sites->file, .owner = getpid(),
		.holder = -1, .next = *list
	};
	*list = made;
	PT_TRY(claim(root, name, made, err));
	for (size_t i = 0; i < count; i++)
		PT_TRY(add_site(made, &sites[i], err));
	return read_id(root, made, err);
}

int pt_probe_define_event(const struct pmutrace_context *ctx, const struct pmutrace_target *target,
			  const struct pt_probe_spec *probe, struct pt_defined_probe **list,
			  struct pmutrace_error **err)
{
	bool returns = probe->kind == PT_PROBE_USER_RETURN || probe->kind == PT_PROBE_KERNEL_RETURN;
	PT_AUTO_SITES struct pt_sites sites = { ctx, target };
	char name[LONGEST_NAME + 1];

	PT_TRY(pt_probe_check(ctx, target, !probe->path, err));
	PT_TRY(pt_sites_of_event(&sites, probe, err));
	snprintf(name, sizeof(name), "%.40s%s", probe->function, returns ? "__return" : "");
	return pt_probe_define(ctx, target, name, sites.all.items, sites.all.count, list, err);
}

/* An event on a CPU would put a uprobe's breakpoints in every process, so tasks hold their own. */
int pt_probe_hook(struct pt_defined_probe *definition, int program, struct pmutrace_error **err)
{
	const struct pmutrace_target *target = definition->target;
	const struct pmutrace_context *ctx = definition->ctx;
	struct pt_attr attr = { .type = PERF_TYPE_TRACEPOINT,
				.config = definition->id,
				.disabled = 1,
				.enable_on_exec = pt_target_held(target) };
	struct pt_refusal refusal = { definition->tracepoint, &attr, .errnum = ESRCH, .group = -1 };
	PT_AUTOFREE pt_places places = { 0 };
	struct pt_cpuset online = { 0 };

	if (pt_target_has_tasks(target)) {
		PT_TRY(pt_target_threads(target, PT_NEVER, &places, err));
	} else {
		PT_TRY(pt_cpuset_read(ctx, "online", &online, err));
		if (!pt_vec_push(&places,
				 (struct pt_place){ -1, pt_cpuset_next(&online, -1), 0, -1 }))
			return pt_no_memory(err);
	}
	for (size_t i = 0; i < places.count && refusal.errnum == ESRCH; i++) {
		refusal.place = places.items[i];
		definition->holder = pt_perf_open(ctx, &attr, &refusal.place, -1);
		refusal.errnum = PT_MAX(-definition->holder, 0);
	}
	if (refusal.errnum == ESRCH)
		return refuse(err, PMUTRACE_E_NOT_FOUND, PMUTRACE_REASON_GONE,
			      "the target has exited", "name a process that runs");
	if (refusal.errnum == ENOTSUPP)
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "the kernel cannot probe one of the instructions");
	if (refusal.errnum)
		return pt_diagnose_open(ctx, &refusal, err);

	int rc = pt_kernel(ctx)->ioctl(definition->holder, PERF_EVENT_IOC_SET_BPF, program);

	return rc < 0 ? pt_fail_errno(err, -rc, "cannot attach a BPF program to a probe") : 0;
}

void pt_probe_undefine(struct pt_defined_probe **list)
{
	while (*list) {
		PT_AUTOFREE struct pt_defined_probe *first = *list;
		size_t length = strcspn(first->tracepoint, ":");

		*list = first->next;
		pt_close_at(&first->holder);
		if (length && first->owner == getpid())
			remove_event(first->file, first->tracepoint, length,
				     first->tracepoint + length + 1);
		pt_close_at(&first->file);
	}
}
