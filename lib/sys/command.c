// SPDX-License-Identifier: MIT
#include "sys/command.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/file.h"
#include "sys/procfs.h"

/* Headers before Linux 5.3 lack it. Calls as new as this have one number on x86 and Arm. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

struct closing {
	int channel;
	int listing;
};

static int close_if_private(void *data, int fd)
{
	const struct closing *keep = data;
	int flags = fcntl(fd, F_GETFD);

	if (fd != keep->channel && fd != keep->listing && flags > 0 && (flags & FD_CLOEXEC))
		close(fd);
	return 0;
}

/* The host may have other threads, so this keeps to calls that are safe in a signal handler. */
static _Noreturn void run_child(int channel, const char *const *argv, const sigset_t *mask)
{
	struct sigaction action;
	char go;

	/* The host's handlers must not run in this copy of it. */
	for (int number = 1; number < NSIG; number++)
		if (!sigaction(number, NULL, &action) && action.sa_handler != SIG_IGN &&
		    action.sa_handler != SIG_DFL)
			sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);

	/*
	 * While it is held it must not keep the host's sockets and events open. The listing will
	 * get the lowest free number.
	 */
	struct closing keep = { channel, dup(channel) };

	if (keep.listing >= 0)
		close(keep.listing);
	pt_each_number("/proc/self/fd", close_if_private, &keep);
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (PT_RETRY(send(channel, "", 1, MSG_NOSIGNAL)) != 1 ||
	    PT_RETRY(read(channel, &go, 1)) != 1)
		_exit(125);
	execvp(argv[0], (char *const *)argv);

	int errnum = errno;

	PT_RETRY(send(channel, &errnum, sizeof(errnum), MSG_NOSIGNAL));
	_exit(errnum == ENOENT ? 127 : 126);
}

int pt_command_spawn(struct pt_command *command, const char *const *argv,
		     struct pmutrace_error **err)
{
	sigset_t all, mask;
	int ends[2];
	char ready;

	command->name = strdup(argv[0]);
	if (!command->name)
		return pt_no_memory(err);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return pt_fail_errno(err, errno, "cannot start %s", argv[0]);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);

	pid_t pid = fork();
	int errnum = errno;

	if (!pid) {
		close(ends[0]);
		run_child(ends[1], argv, &mask);
	}
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	close(ends[1]);
	command->channel = ends[0];
	if (pid < 0)
		return pt_fail_errno(err, errnum, "cannot start %s", argv[0]);
	command->pid = pid;
	command->parent = getpid();
	command->pidfd = syscall(SYS_pidfd_open, pid, 0);
	if (PT_RETRY(read(command->channel, &ready, 1)) != 1)
		return pt_fail(err, PMUTRACE_E_SYSTEM, "%s ended before it could start", argv[0]);
	return 0;
}

static int reap(struct pt_command *command, int options)
{
	struct rusage usage;
	int status;
	pid_t pid = PT_RETRY(wait4(command->pid, &status, options, &usage));

	if (pid <= 0)
		return pid ? -errno : 0;
	command->reaped_ns = pt_monotonic_ns();
	command->user_ns = usage.ru_utime.tv_sec * 1000000000ULL + usage.ru_utime.tv_usec * 1000;
	command->system_ns = usage.ru_stime.tv_sec * 1000000000ULL + usage.ru_stime.tv_usec * 1000;
	command->switches = usage.ru_nvcsw + usage.ru_nivcsw;
	command->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	return 0;
}

int pt_command_release(struct pt_command *command, struct pmutrace_error **err)
{
	int errnum;

	if (command->channel < 0)
		return 0;

	PT_AUTOCLOSE int channel = pt_take_fd(&command->channel);

	command->released_ns = pt_monotonic_ns();
	if (PT_RETRY(send(channel, "", 1, MSG_NOSIGNAL)) != 1)
		return pt_fail_errno(err, errno, "%s ended before it could start", command->name);
	/* A successful exec closes the other end. */
	if (PT_RETRY(read(channel, &errnum, sizeof(errnum))) != sizeof(errnum))
		return 0;
	reap(command, 0);
	return pt_fail_errno(err, errnum, "cannot run %s", command->name);
}

int pt_command_poll(struct pt_command *command, struct pmutrace_error **err)
{
	int rc = command->status < 0 ? reap(command, WNOHANG) : 0;

	if (!rc)
		return 0;
	rc = pt_fail_errno(err, -rc, "cannot wait for %s", command->name);
	pt_error_hint(err, "do not ignore SIGCHLD, or reap this child elsewhere");
	return rc;
}

void pt_command_free(struct pt_command *command)
{
	if (command->pid && command->status < 0 && command->parent == getpid()) {
		/* A held child exits when its channel ends, even if a fork has a copy of ours. */
		bool held = command->channel >= 0 && !shutdown(command->channel, SHUT_RDWR);

		reap(command, held ? 0 : WNOHANG);
	}
	pt_close_at(&command->channel);
	pt_close_at(&command->pidfd);
	free(command->name);
}
