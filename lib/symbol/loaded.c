// SPDX-License-Identifier: MIT
#include "symbol/loaded.h"

#include <dirent.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"

/* The kernel's own limit for one program. */
#define MOST_FUNCTIONS 256
/* The programs are listed at most this often. */
#define LISTING_NS PT_NS_PER_MS

int pt_loaded_open(struct pt_loaded *loaded, struct pmutrace_error **err)
{
	DIR *directory = opendir("/sys/module");
	bool fits = true;

	loaded->opened_ns = pt_clock_ns(CLOCK_REALTIME);
	if (!directory)
		return errno == ENOMEM ? pt_no_memory(err) : 0;
	for (const struct dirent *entry; fits && (entry = readdir(directory));)
		fits = pt_intern_add(&loaded->modules, entry->d_name, strlen(entry->d_name)) !=
			       PT_NONE &&
		       pt_vec_push(&loaded->inodes, entry->d_ino);
	closedir(directory);
	return fits ? 0 : pt_no_memory(err);
}

bool pt_loaded_has_module(const struct pt_loaded *loaded, const char *module)
{
	int length = (int)strcspn(++module, "]");
	uint32_t index = pt_intern_find(&loaded->modules, module, length);
	struct stat status;
	char path[128];

	snprintf(path, sizeof(path), "/sys/module/%.*s", length, module);
	return index != PT_NONE && !stat(path, &status) &&
	       status.st_ino == loaded->inodes.items[index];
}

static int call_bpf(int command, union bpf_attr *attr)
{
	return (int)PT_RETRY(syscall(SYS_bpf, command, attr, sizeof(*attr)));
}

/* A program that has gone, or whose addresses are hidden, adds nothing. False if memory ran out. */
static bool add_program(struct pt_loaded *loaded, uint32_t id, uint64_t booted_ns)
{
	uint64_t starts[MOST_FUNCTIONS] = { 0 };
	uint32_t sizes[MOST_FUNCTIONS] = { 0 };
	struct bpf_prog_info info = { .nr_jited_ksyms = MOST_FUNCTIONS,
				      .nr_jited_func_lens = MOST_FUNCTIONS,
				      .jited_ksyms = (uintptr_t)starts,
				      .jited_func_lens = (uintptr_t)sizes };
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_id = id;

	PT_AUTOCLOSE int fd = call_bpf(BPF_PROG_GET_FD_BY_ID, &attr);

	attr.info.bpf_fd = fd;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	if (fd < 0 || call_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr))
		return true;

	struct pt_bpf_code code = { .program = id, .loaded_ns = booted_ns + info.load_time };

	snprintf(code.name, sizeof(code.name), "bpf_prog_%016llx%s%.15s",
		 (unsigned long long)pt_load64(info.tag, !PT_HOST_BIG_ENDIAN),
		 *info.name ? "_" : "", info.name);
	for (size_t i = 0; i < MOST_FUNCTIONS && starts[i]; i++) {
		code.start = starts[i];
		code.size = sizes[i];
		if (!pt_vec_push(&loaded->functions, code))
			return false;
	}
	return true;
}

static int by_start(const void *a, const void *b)
{
	const struct pt_bpf_code *x = a, *y = b;

	return PT_COMPARE(x->start, y->start);
}

static int list_programs(struct pt_loaded *loaded, uint64_t now_ns, struct pmutrace_error **err)
{
	uint64_t booted_ns = now_ns - pt_clock_ns(CLOCK_BOOTTIME);
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	loaded->functions.count = loaded->listed_ns = 0;
	for (; !call_bpf(BPF_PROG_GET_NEXT_ID, &attr); attr.start_id = attr.next_id) {
		if (add_program(loaded, attr.next_id, booted_ns))
			continue;
		loaded->functions.count = 0;
		return pt_no_memory(err);
	}
	pt_vec_sort(&loaded->functions, by_start);
	loaded->listed_ns = pt_clock_ns(CLOCK_REALTIME);
	return 0;
}

int pt_loaded_find_bpf(struct pt_loaded *loaded, uint64_t address, uint64_t date_ns,
		       const struct pt_bpf_code **code, struct pmutrace_error **err)
{
	uint64_t now_ns = pt_clock_ns(CLOCK_REALTIME);

	if (!loaded->listed_ns || PT_MIN(date_ns, now_ns) > loaded->listed_ns + LISTING_NS)
		PT_TRY(list_programs(loaded, now_ns, err));

	size_t after = pt_vec_after(&loaded->functions, start, address);
	const struct pt_bpf_code *found = after ? &loaded->functions.items[after - 1] : NULL;

	*code = found && address - found->start < found->size && found->loaded_ns <= date_ns ?
			found :
			NULL;
	return 0;
}

void pt_loaded_free(struct pt_loaded *loaded)
{
	pt_intern_free(&loaded->modules);
	pt_vec_free(&loaded->inodes);
	pt_vec_free(&loaded->functions);
}
