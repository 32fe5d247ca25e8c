// SPDX-License-Identifier: MIT
/*
 * Spends its CPU time in code that is hard to name: spin(), or a copy of it called "generated".
 * usage: generator at-exit | fork | contained | server | move | memfd | await PID
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CPU_MS 400
#define CODE_SIZE 128

typedef void spinner(long turns);

/* It refers to nothing outside itself, so that a copy runs too. */
static __attribute__((noinline, aligned(CODE_SIZE))) void spin(long turns)
{
	while (turns--)
		__asm__ volatile("");
}

static void check(bool succeeded)
{
	if (!succeeded) {
		perror("generator");
		exit(1);
	}
}

static long cpu_ms(clockid_t clock)
{
	struct timespec now;

	check(!clock_gettime(clock, &now));
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void run(spinner *volatile code)
{
	for (long end = cpu_ms(CLOCK_THREAD_CPUTIME_ID) + CPU_MS;
	     cpu_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
		code(1000000);
}

static void *copy_of(const void *code, size_t size, int protection)
{
	char *copy = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(copy != MAP_FAILED);
	memcpy(copy, code, size);
	__builtin___clear_cache(copy, copy + size);
	return copy;
}

static void write_map(const void *code, bool contained)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "we"), *list = contained ? NULL : fopen("maps", "ae");

	check(map && fprintf(map, "%p %x generated\n", code, CODE_SIZE) > 0 && !fclose(map));
	check(contained || (list && fprintf(list, "%s\n", path) > 0 && !fclose(list)));
}

static void generate(const char *mode)
{
	bool server = !strcmp(mode, "server"), contained = server || !strcmp(mode, "contained");
	char pid[32] = "";

	/* Only the first process of a pid namespace is taken to have its own mounts too. */
	check(!contained || (getpid() == 1 && !mount("none", "/tmp", "tmpfs", 0, NULL)));

	void *code = copy_of(spin, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);

	if (server || !strcmp(mode, "fork"))
		write_map(code, contained);
	if (!strcmp(mode, "fork")) {
		if (fork())
			wait(NULL);
		else
			run(code);
		return;
	}
	/* /proc is still the host's, so this is its pid there. */
	check(!server || (readlink("/proc/self", pid, sizeof(pid) - 1) > 0 && puts(pid) >= 0 &&
			  !fflush(stdout)));
	for (int round = 0; round < (server ? 150 : 1); round++)
		run(code);
	write_map(code, contained);
}

static void move_own_code(void)
{
	size_t page = sysconf(_SC_PAGESIZE);
	void *code = (void *)((uintptr_t)spin / page * page);

	check(mremap(copy_of(code, page, PROT_READ | PROT_WRITE | PROT_EXEC), page, page,
		     MREMAP_MAYMOVE | MREMAP_FIXED, code) == code);
	check(!mprotect(code, page, PROT_READ | PROT_EXEC));
}

static void run_from_memory(void)
{
	int memory = memfd_create("program", MFD_CLOEXEC);

	check(sendfile(memory, open("/proc/self/exe", O_RDONLY | O_CLOEXEC), NULL, 1 << 30) > 0);
	check(!fexecve(memory, (char *[]){ "generator", "spin", NULL }, environ));
}

/* Return once another process has used CPU_MS more. */
static void await(pid_t pid)
{
	clockid_t clock;

	check(!clock_getcpuclockid(pid, &clock));
	for (long end = cpu_ms(clock) + CPU_MS; cpu_ms(clock) < end;)
		usleep(20000);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "spin";

	if (!strcmp(mode, "move"))
		move_own_code();
	if (!strcmp(mode, "move") || !strcmp(mode, "spin"))
		run(spin);
	else if (!strcmp(mode, "memfd"))
		run_from_memory();
	else if (argc > 2)
		await(strtol(argv[2], NULL, 10));
	else
		generate(mode);
	return 0;
}
