// SPDX-License-Identifier: MIT
#include "catalog/perf.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/ascii.h"
#include "base/file.h"
#include "base/vec.h"
#include "catalog/json.h"

#define TIMEOUT_S 60
#define MAX_WORDS 1000 /* of what perf says on standard error */

enum {
	OUT,
	ERR,
	STREAMS
};

struct child {
	pid_t pid;
	int reading[STREAMS];
	int writing[STREAMS];
	int64_t deadline_ms;
};

static int64_t now_ms(void)
{
	return (int64_t)(pt_monotonic_ns() / PT_NS_PER_MS);
}

static void close_all(int *fds)
{
	for (int stream = 0; stream < STREAMS; stream++) {
		pt_close_at(&fds[stream]);
		fds[stream] = -1;
	}
}

static void end_child(struct child *child)
{
	close_all(child->reading);
	close_all(child->writing);
	/* If the host has reaped it, the pid may be another's by now. */
	if (child->pid > 0 && !waitpid(child->pid, NULL, WNOHANG)) {
		kill(child->pid, SIGKILL);
		PT_RETRY(waitpid(child->pid, NULL, 0));
	}
}

static int open_pipes(struct child *child, struct pmutrace_error **err)
{
	for (int stream = 0; stream < STREAMS; stream++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC))
			return pt_fail_errno(err, errno, "cannot make a pipe for perf");
		child->reading[stream] = ends[0];
		/*
		 * If the host has closed its standard streams, the pipe may have got 0, 1 or 2.
		 * Move it above those, which the child's own streams will replace.
		 */
		child->writing[stream] = fcntl(ends[1], F_DUPFD_CLOEXEC, 3);

		int errnum = errno;

		close(ends[1]);
		if (child->writing[stream] < 0)
			return pt_fail_errno(err, errnum, "cannot make a pipe for perf");
	}
	return 0;
}

/* Start perf. Returns 0 or a positive errno. */
static int spawn(struct child *child, char *const *environment)
{
	char *const argv[] = { (char *)"perf", (char *)"list", (char *)"-j", NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	pid_t pid;
	int errnum;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	errnum = posix_spawn_file_actions_adddup2(&actions, child->writing[OUT], STDOUT_FILENO);
	if (!errnum)
		errnum = posix_spawn_file_actions_adddup2(&actions, child->writing[ERR],
							  STDERR_FILENO);
	if (!errnum)
		errnum = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
							  O_RDONLY, 0);
	if (!errnum)
		errnum = posix_spawnp(&pid, argv[0], &actions, &attributes, argv, environment);
	if (!errnum)
		child->pid = pid;
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return errnum;
}

static bool is_replaced(const char *variable)
{
	return pt_skip_prefix(variable, "LC_ALL=") || pt_skip_prefix(variable, "SYSFS_PATH=") ||
	       pt_skip_prefix(variable, "PERF_CPUID=") ||
	       pt_skip_prefix(variable, "TRACEFS_PATH=") ||
	       pt_skip_prefix(variable, "DEBUGFS_PATH=");
}

static int start(const struct pmutrace_context *ctx, struct child *child,
		 struct pmutrace_error **err)
{
	PT_AUTOFREE char *sysfs = pt_format("SYSFS_PATH=%s", ctx->sysfs_root);
	PT_AUTOFREE char *cpuid = pt_format("PERF_CPUID=%s", ctx->cpuid ? ctx->cpuid : "");
	PT_AUTO_VEC(char *) environment = { 0 };
	/* Unless it is told where these two are, perf mounts them, and leaves them mounted. */
	bool ok = sysfs && cpuid && pt_vec_push(&environment, (char *)"LC_ALL=C") &&
		  pt_vec_push(&environment, (char *)"TRACEFS_PATH=/dev/null") &&
		  pt_vec_push(&environment, (char *)"DEBUGFS_PATH=/dev/null") &&
		  (!strcmp(ctx->sysfs_root, "/sys") || pt_vec_push(&environment, sysfs)) &&
		  (!ctx->cpuid || pt_vec_push(&environment, cpuid));

	for (char **variable = environ; ok && variable && *variable; variable++)
		ok = is_replaced(*variable) || pt_vec_push(&environment, *variable);
	if (!ok || !pt_vec_push(&environment, NULL))
		return pt_no_memory(err);
	PT_TRY(open_pipes(child, err));

	int errnum = spawn(child, environment.items);

	close_all(child->writing);
	if (errnum == ENOENT) {
		int rc = pt_fail_full(err, PMUTRACE_E_NOT_FOUND, errnum, -1,
				      "perf was not found on PATH");

		pt_error_hint(err, "install perf 6.2 or later, or a catalog");
		return rc;
	}
	return errnum ? pt_fail_errno(err, errnum, "cannot run perf") : 0;
}

static int too_slow(struct pmutrace_error **err)
{
	return pt_fail(err, PMUTRACE_E_LIMIT, PT_PERF_LIST " did not finish in %d seconds",
		       TIMEOUT_S);
}

/* Append what a pipe has ready. At the end of its data, close it. */
static int read_some(int *fd, struct pt_text *text, struct pmutrace_error **err)
{
	if (!pt_text_reserve(text, 1 << 16))
		return pt_no_memory(err);

	ssize_t got = PT_RETRY(read(*fd, text->data + text->size, 1 << 16));

	if (got < 0)
		return pt_fail_errno(err, errno, "cannot read from perf");
	if (!got)
		close(pt_take_fd(fd));
	text->size += got;
	text->data[text->size] = '\0';
	return 0;
}

/* Both pipes are drained together, or perf could block on the one that is not being read. */
static int collect(struct child *child, struct pt_text *const *texts, struct pmutrace_error **err)
{
	while (child->reading[OUT] >= 0 || child->reading[ERR] >= 0) {
		struct pollfd waits[] = { { child->reading[OUT], POLLIN, 0 },
					  { child->reading[ERR], POLLIN, 0 } };
		int64_t left = child->deadline_ms - now_ms();

		if (left <= 0)
			return too_slow(err);
		if (poll(waits, STREAMS, (int)left) < 0 && errno != EINTR)
			return pt_fail_errno(err, errno, "cannot wait for perf");
		for (int stream = 0; stream < STREAMS; stream++)
			if (waits[stream].revents)
				PT_TRY(read_some(&child->reading[stream], texts[stream], err));
		texts[ERR]->size = PT_MIN(texts[ERR]->size, MAX_WORDS);
		if (texts[OUT]->size > PT_CATALOG_MAX_JSON)
			return pt_fail(err, PMUTRACE_E_LIMIT,
				       PT_PERF_LIST " printed more than %zu MiB",
				       PT_CATALOG_MAX_JSON >> 20);
	}
	return 0;
}

/* A host that ignores SIGCHLD, or reaps every child, leaves no status. That counts as 0. */
static int wait_for_exit(struct child *child, int *status, struct pmutrace_error **err)
{
	while (!waitpid(child->pid, status, WNOHANG)) {
		if (now_ms() > child->deadline_ms)
			return too_slow(err);
		poll(NULL, 0, 1);
	}
	child->pid = 0;
	return 0;
}

static int judge(int status, const struct pt_text *output, struct pt_text *words,
		 struct pmutrace_error **err)
{
	while (words->size && pt_is_space(words->data[words->size - 1]))
		words->size--;
	words->data[words->size] = '\0';

	const char *said = words->data + strspn(words->data, " \t\n");
	const char *colon = *said ? ": " : "";

	if (strstr(said, "unknown switch `j'")) {
		int rc = pt_fail(err, PMUTRACE_E_UNSUPPORTED,
				 "perf is older than 6.2, and cannot list events as JSON");

		pt_error_hint(err, "install perf 6.2 or later, or a catalog");
		return rc;
	}
	if (WIFSIGNALED(status))
		return pt_fail(err, PMUTRACE_E_SYSTEM, PT_PERF_LIST " failed with signal %d%s%s",
			       WTERMSIG(status), colon, said);
	if (status)
		return pt_fail(err, PMUTRACE_E_SYSTEM, PT_PERF_LIST " failed with status %d%s%s",
			       WEXITSTATUS(status), colon, said);
	if (!output->size)
		return pt_fail(err, PMUTRACE_E_SYSTEM, PT_PERF_LIST " failed to print a list%s%s",
			       colon, said);
	return 0;
}

int pt_run_perf_list(const struct pmutrace_context *ctx, struct pt_text *output,
		     struct pmutrace_error **err)
{
	PT_CLEANUP(end_child)
	struct child child = { .reading = { -1, -1 },
			       .writing = { -1, -1 },
			       .deadline_ms = now_ms() + (int64_t)TIMEOUT_S * 1000 };
	PT_AUTO_TEXT struct pt_text words = { 0 };
	int status = 0;

	if (getauxval(AT_SECURE))
		return pt_fail(
			err, PMUTRACE_E_PERMISSION,
			"perf is not run from a program with raised privileges, whose caller chose PATH");
	PT_TRY(start(ctx, &child, err));
	PT_TRY(collect(&child, (struct pt_text *[]){ output, &words }, err));
	PT_TRY(wait_for_exit(&child, &status, err));
	return judge(status, output, &words, err);
}
