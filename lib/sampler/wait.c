// SPDX-License-Identifier: MIT
/* Waiting for a sampler's rings to fill, and for its tasks to end. */
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "sampler/sampler.h"

int pt_sampler_watch_flag(int poll_fd, int *flag, struct pmutrace_error **err)
{
	if (poll_fd >= 0)
		*flag = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	struct epoll_event watch = { .events = EPOLLIN, .data.fd = *flag };

	if (*flag < 0 || epoll_ctl(poll_fd, EPOLL_CTL_ADD, *flag, &watch))
		return pt_fail_errno(err, errno, "cannot make a descriptor to wait on");
	return 0;
}

int pt_sampler_await(struct pmutrace_sampler *sampler, int poll_fd, int timeout_ms,
		     struct pmutrace_error **err)
{
	struct epoll_event ready[64];

	for (bool more = true; more; timeout_ms = 0) {
		int count = epoll_wait(poll_fd, ready, PT_COUNT(ready), timeout_ms);

		if (count < 0)
			return errno == EINTR ?
				       1 :
				       pt_fail_errno(err, errno, "cannot wait for samples");
		more = false;
		for (int i = 0; i < count; i++) {
			if (!(ready[i].events & (EPOLLHUP | EPOLLERR)))
				continue;
			if (epoll_ctl(poll_fd, EPOLL_CTL_DEL, ready[i].data.fd, NULL))
				return pt_fail_errno(err, errno, "cannot stop watching a ring");
			more = count == PT_COUNT(ready);
			if (!__atomic_sub_fetch(&sampler->live, 1, __ATOMIC_ACQ_REL))
				eventfd_write(sampler->end_fd, 1);
		}
	}
	return 0;
}
