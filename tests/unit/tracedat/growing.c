// SPDX-License-Identifier: MIT
/* A partial file is sound wherever its writer stops. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "test.h"
#include "tracedat/recording.h"

#define CPUS 3
#define PAGE 4096
#define PER_PAGE 50

/* How many records of each CPU the writer has committed. They are numbered from 0. */
static volatile uint64_t *committed;

static void fill_page(uint8_t *page, uint64_t *number, unsigned int *seed)
{
	struct pt_page_builder builder = { { PAGE, 8, PT_HOST_BIG_ENDIAN } };

	pt_page_begin(&builder, page, *number, &(struct pt_loss){ 0 });
	for (int i = 0; i < PER_PAGE; i++, ++*number) {
		/* The random part makes the chunks differ in size. */
		uint64_t data[] = { 1, *number, rand_r(seed), rand_r(seed) };

		pt_page_add(&builder, *number, data, sizeof(data));
	}
	pt_page_end(&builder);
}

/* Until a write fails, or for that many steps. */
static int record(unsigned int seed, long steps)
{
	static uint8_t pages[24][PAGE];
	struct pt_text scope = { 0 };
	struct pt_recording *recording;
	struct pt_tracing *tracing;
	uint64_t numbers[CPUS] = { 0 };
	int rc = 0;

	if (pt_tracing_new(PT_HOST_BIG_ENDIAN, 8, PAGE, &tracing, NULL) ||
	    pt_recording_open("t.dat", NULL, tracing, &recording, NULL))
		abort();
	recording->trace.cpu_count = CPUS;
	rc = pt_recording_commit(recording, &scope, NULL);
	for (; !rc && steps; steps--) {
		int cpu = rand_r(&seed) % CPUS, count = 1 + rand_r(&seed) % (1 + 11 * cpu);

		for (int i = 0; i < count; i++)
			fill_page(pages[i], &numbers[cpu], &seed);
		rc = pt_growing_pages(&recording->growing, 0, cpu, pages, (size_t)count * PAGE,
				      NULL);
		if (!rc && steps > 1 && rand_r(&seed) % 3)
			continue;
		pt_growing_option(&recording->growing, 0x7fff, pages, rand_r(&seed) % 999);
		rc = pt_recording_commit(recording, &scope, NULL) ?: rc;
		for (int i = 0; !rc && i < CPUS; i++)
			committed[i] = numbers[i];
	}
	return rc;
}

static pid_t start_writer(unsigned int seed, long steps, rlim_t most_bytes)
{
	committed = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	unlink("t.dat.partial");

	pid_t child = fork();

	if (!child) {
		if (most_bytes)
			setrlimit(RLIMIT_FSIZE, &(struct rlimit){ most_bytes, most_bytes });
		_exit(!!record(seed, steps));
	}
	return child;
}

static uint64_t check_partial(void)
{
	PT_AUTO_READER struct pmutrace_reader *reader = NULL;
	struct pmutrace_record records[256];
	uint64_t numbers[CPUS] = { 0 };
	size_t count;

	ck_ok(pmutrace_reader_open(NULL, "t.dat.partial", NULL, &reader, &test_error));
	do {
		ck_ok(pmutrace_reader_read(reader, records, sizeof(*records), 256, 0, &count,
					   &test_error));
		for (struct pmutrace_record *at = records; at < records + count; at++)
			if (pt_load64((const char *)at->data + 8, false) != numbers[at->cpu]++)
				ck_abort_msg("CPU %d has a gap", at->cpu);
	} while (count);
	for (int i = 0; i < CPUS; i++)
		ck_assert_uint_ge(numbers[i], committed[i]);
	return numbers[0] + numbers[1] + numbers[2];
}

TEST(a_kill_at_any_moment_leaves_all_that_was_committed)
{
	for (unsigned int seed = 0; seed < 60; seed++) {
		pid_t child = start_writer(seed, 2000, 0);

		while (committed[2] <= seed * 500)
			usleep(100);
		kill(child, SIGKILL);
		ck_assert_int_eq(waitpid(child, NULL, 0), child);
		check_partial();
	}
}

TEST(a_failed_write_at_any_size_leaves_all_that_was_committed)
{
	for (unsigned int seed = 0; seed < 40; seed++) {
		int status;

		ck_assert_int_gt(waitpid(start_writer(seed, -1, 50000 + seed * 31337), &status, 0),
				 0);
		ck_assert(WIFEXITED(status) && WEXITSTATUS(status));
		check_partial();
	}
}

TEST(regions_that_have_moved_give_their_space_back)
{
	struct stat partial, copy;
	int status;

	ck_assert(waitpid(start_writer(1, 600, 0), &status, 0) > 0 && !status);
	ck_assert_uint_eq(check_partial(), committed[0] + committed[1] + committed[2]);

	PT_AUTO_READER struct pmutrace_reader *reader = NULL;
	struct pmutrace_writer_options same = {
		sizeof(same), .compression = PT_HAVE_ZSTD ? 0 : PMUTRACE_COMPRESSION_NONE
	};

	ck_ok(pmutrace_reader_open(NULL, "t.dat.partial", NULL, &reader, &test_error));
	ck_ok(pmutrace_reader_copy(reader, "copy.dat", &same, &test_error));
	ck_assert(!stat("t.dat.partial", &partial) && !stat("copy.dat", &copy));
	/* A move that is under way holds some bytes twice. */
	ck_assert_int_lt(partial.st_blocks * 512, 2 * copy.st_size);
	ck_assert_int_lt(partial.st_size, 6 * copy.st_size);
}
