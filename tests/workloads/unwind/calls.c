// SPDX-License-Identifier: MIT
/* Calls of many shapes, for a tracer to step through from the trap in main(). x86-64 only. */
#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static void (*generated)(void (*)(void));

static KEEP void leaf(void)
{
	USE(0);
}

static KEEP int recurse(int depth)
{
	int result = depth ? recurse(depth - 1) : 0;

	USE(result);
	return result + depth;
}

/* This leaves return addresses behind, for the next one's buffer to cover. */
static KEEP void litter(void)
{
	USE(recurse(6));
}

static KEEP void untouched_buffer(void)
{
	char buffer[400];

	USE(buffer);
	leaf();
	USE(buffer);
}

static KEEP void realigned(size_t size)
{
	char aligned[64] __attribute__((aligned(64)));

	USE(aligned);
	USE(alloca(size));
	leaf();
	USE(aligned);
}

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static KEEP void through_libraries(void)
{
	int numbers[] = { 3, 1, 2 };
	struct timespec now;

	qsort(numbers, 3, sizeof(*numbers), compare);
	clock_gettime(CLOCK_MONOTONIC, &now);
	USE(numbers);
}

static KEEP void through_generated_code(void)
{
	generated(leaf);
	USE(0);
}

static void generate(const char *code, size_t size)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	generated = memcpy(memset(page, 0x90, 4096), code, size);
}

int main(int argc, char **argv)
{
	/* Each calls its argument: in a frame, or with junk in the frame pointer. */
	static const char framed[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
	static const char bare[] = "\x55\x31\xed\x50\x50\xff\xd7\x58\x58\x5d\xc3";
	char scene = argv[1][0];

	if (scene == 'f')
		generate(framed, sizeof(framed));
	if (scene == 'b')
		generate(bare, sizeof(bare));
	__asm__ volatile("int3");
	if (generated) {
		through_generated_code();
	} else {
		litter();
		untouched_buffer();
	}
	if (scene == 'a') {
		realigned(argc * 24);
		through_libraries();
	}
	__asm__ volatile("int3");
	_exit(0);
}
