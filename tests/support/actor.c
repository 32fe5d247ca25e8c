// SPDX-License-Identifier: MIT
#include "actor.h"

#include <errno.h>
#include <inttypes.h>
#include <pmutrace/context.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "machine.h"

#define MAX_KEPT 4096

struct order {
	void (*work)(long);
	long amount;
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker names these */
extern const char __start_actor_code[], __stop_actor_code[];

static char *pages(void)
{
	static char *start;

	if (!start)
		start = mmap(NULL, (size_t)ACTOR_PAGES * getpagesize(), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (start == MAP_FAILED)
		abort();
	return start;
}

uint64_t actor_page(int page)
{
	return (uintptr_t)pages() + (uint64_t)page * getpagesize();
}

__attribute__((noinline, section("actor_code"), no_sanitize("address"))) static void touch(
	char *byte)
{
	*(volatile char *)byte = 1;
}

void actor_fault(int page, long times)
{
	char *byte = pages() + (size_t)page * getpagesize();

	while (times--) {
		touch(byte);
		madvise(byte, 1, MADV_DONTNEED);
	}
}

uint64_t actor_code_start(void)
{
	return (uintptr_t)__start_actor_code;
}

uint64_t actor_code_end(void)
{
	return (uintptr_t)__stop_actor_code;
}

const char *actor_pages_filter(void)
{
	return test_format("addr in {%" PRIu64 "-%" PRIu64 "}", actor_page(0),
			   actor_page(ACTOR_PAGES) - 1);
}

void actor_faults(long times)
{
	actor_fault(0, times);
}

void actor_calls(long times)
{
	while (times--)
		syscall(SYS_getppid);
}

static void act(struct actor_role role, int channel)
{
	struct order order;

	if (role.pinned)
		test_pin(role.cpu);
	if ((role.name && prctl(PR_SET_NAME, role.name)) || (role.gid && setgid(role.gid)) ||
	    (role.uid && setuid(role.uid)) || prctl(PR_SET_PDEATHSIG, SIGKILL))
		_exit(1);
	while (read(channel, &order, sizeof(order)) == sizeof(order)) {
		order.work(order.amount);
		if (write(channel, "", 1) != 1)
			break;
	}
	_exit(0);
}

struct actor actor_start(struct actor_role role)
{
	int ends[2];

	pages();
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);

	struct actor actor = { fork(), ends[0] };

	ck_assert_int_ge(actor.pid, 0);
	if (!actor.pid) {
		close(ends[0]);
		act(role, ends[1]);
	}
	close(ends[1]);
	if (role.cgroup)
		test_write_text(test_format("%s/cgroup.procs", role.cgroup),
				test_format("%d", actor.pid));
	actor_do(actor, actor_faults, 1);
	return actor;
}

void actor_begin(struct actor actor, void (*work)(long), long amount)
{
	struct order order = { work, amount };

	ck_assert_int_eq(write(actor.channel, &order, sizeof(order)), sizeof(order));
}

void actor_wait(struct actor actor)
{
	char done;

	ck_assert_msg(read(actor.channel, &done, 1) == 1, "the actor died");
}

void actor_do(struct actor actor, void (*work)(long), long amount)
{
	actor_begin(actor, work, amount);
	actor_wait(actor);
}

void actor_end(struct actor actor)
{
	kill(actor.pid, SIGKILL);
	ck_assert_int_eq(waitpid(actor.pid, NULL, 0), actor.pid);
	close(actor.channel);
}

uint32_t test_uid(int number)
{
	static uint32_t first;

	if (!first)
		first = (1U << 30) + 8 * getpid();
	return first + number;
}

int test_cpu(int nth)
{
	static cpu_set_t allowed;
	int cpu = -1;

	if (!CPU_COUNT(&allowed))
		ck_assert_int_eq(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
	for (nth %= CPU_COUNT(&allowed); nth >= 0;) {
		cpu++;
		nth -= CPU_ISSET(cpu, &allowed) != 0;
	}
	return cpu;
}

void test_pin(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	if (sched_setaffinity(0, sizeof(one), &one))
		abort();
}

bool test_in_guest(void)
{
	return getenv("PMUTRACE_GUEST");
}

void test_need_bpf(void)
{
	if (!PT_HAVE_BPF)
		test_skip("needs a build with BPF");
	test_need_root();

	/* The start of a union bpf_attr: an array of one word. */
	uint32_t array[] = { 2, 4, 4, 1 };
	int fd = (int)syscall(SYS_bpf, 0, array, sizeof(array));
	struct stat ns;

	if (fd < 0 || stat("/proc/self/ns/user", &ns) || ns.st_ino != 0xeffffffd)
		test_skip("needs the right to use BPF");
	close(fd);
	if (access("/sys/kernel/btf/vmlinux", R_OK))
		test_skip("needs a kernel with BTF");
	test_uid(0);
}

const char *test_cgroup(const char *path)
{
	const char *own = test_format("/sys/fs/cgroup/test-%u", test_uid(0));
	const char *whole = test_format("%s/%s", own, path);

	if (!test_in_guest())
		test_skip("makes cgroups, so it runs only in the guest");
	ck_assert(!mkdir(own, 0755) || errno == EEXIST);
	ck_assert_int_eq(mkdir(whole, 0755), 0);
	return whole;
}

uint64_t test_cgroup_id(const char *directory)
{
	struct stat status;

	ck_assert_int_eq(stat(directory, &status), 0);
	return status.st_ino;
}

static void wait_for_success(pid_t pid)
{
	int status = -1;

	/* A child's failed assertion has left its message, which another here would replace. */
	if (pid < 0 || waitpid(pid, &status, 0) != pid || status)
		_exit(1);
}

/* The test itself stays outside, so that it keeps its /proc and can still fork. */
void test_in_pid_namespace(void (*body)(void))
{
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
		test_skip("needs the right to make namespaces");

	pid_t outer = fork();

	if (!outer) {
		ck_assert_int_eq(unshare(CLONE_NEWPID | CLONE_NEWNS), 0);

		pid_t first = fork();

		if (!first) {
			ck_assert_int_eq(mount("proc", "/proc", "proc", 0, NULL), 0);
			body();
			_exit(0);
		}
		wait_for_success(first);
		_exit(0);
	}
	wait_for_success(outer);
}

static struct {
	struct pmutrace_context *context;
	struct pmutrace_events *events[MAX_KEPT];
	struct pmutrace_filter *filters[MAX_KEPT];
	struct pmutrace_target *targets[MAX_KEPT];
	int count;
} kept;

static void free_kept(void)
{
	for (int i = 0; i < kept.count; i++) {
		pmutrace_events_free(kept.events[i]);
		pmutrace_filter_free(kept.filters[i]);
		pmutrace_target_free(kept.targets[i]);
	}
	pmutrace_context_free(kept.context);
	memset(&kept, 0, sizeof(kept));
}

struct pmutrace_context *actor_context(void)
{
	if (!kept.context) {
		kept.context = test_machine_context(NULL, NULL);
		atexit(free_kept);
	}
	return kept.context;
}

static int next_place(void)
{
	ck_assert_int_lt(kept.count, MAX_KEPT);
	return kept.count++;
}

struct pmutrace_events *actor_events(const char *names)
{
	int i = next_place();

	ck_ok(pmutrace_events_resolve(actor_context(), names, NULL, &kept.events[i], &test_error));
	return kept.events[i];
}

struct pmutrace_filter *actor_filter(const char *expression)
{
	int i = next_place();

	ck_ok(pmutrace_filter_new(actor_context(), expression, NULL, &kept.filters[i],
				  &test_error));
	return kept.filters[i];
}

struct pmutrace_target *actor_target(struct pmutrace_target_options options)
{
	int i = next_place();

	options.size = sizeof(options);
	ck_ok(pmutrace_target_new(actor_context(), &options, &kept.targets[i], &test_error));
	return kept.targets[i];
}

struct pmutrace_target *actor_user(uint32_t uid)
{
	return actor_target((struct pmutrace_target_options){ .user = test_format("%u", uid) });
}

struct pmutrace_target *actor_process(struct actor actor)
{
	return actor_target((struct pmutrace_target_options){ .pids = &actor.pid, .pid_count = 1 });
}

struct pmutrace_target *actor_machine(void)
{
	return actor_target((struct pmutrace_target_options){ .flags = PMUTRACE_TARGET_MACHINE });
}
