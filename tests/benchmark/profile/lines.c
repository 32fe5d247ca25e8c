// SPDX-License-Identifier: MIT
/*
 * The cost of lines and inlined functions, beside libdw, for addresses all over a file's code.
 * usage: lines [FILE]    with its DWARF; by default the C library's debug file
 */
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <pmutrace/symbolizer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define ADDRESSES 2000
#define RUNS 7
#define SKIPPED 77

static uint64_t addresses[ADDRESSES];
static char path[4096];

/* Each gives how many addresses have a line. */
static int ours(void)
{
	static struct pmutrace_symbolizer_frame frames[64];
	struct pmutrace_symbolizer *symbolizer;
	size_t count;
	int found = 0;

	if (pmutrace_symbolizer_open_file(NULL, path, NULL, &symbolizer, NULL))
		return 0;
	for (int i = 0; i < ADDRESSES; i++)
		found += !pmutrace_symbolizer_resolve(symbolizer, addresses + i, 1, frames,
						      sizeof(*frames), 64, &count, NULL) &&
			 frames[0].line;
	return found;
}

static int theirs(void)
{
	Dwarf *dwarf = dwarf_begin(open(path, O_RDONLY | O_CLOEXEC), DWARF_C_READ);
	Dwarf_Die unit, *scopes;
	int found = 0;

	for (int i = 0; dwarf && i < ADDRESSES; i++) {
		if (!dwarf_addrdie(dwarf, addresses[i], &unit))
			continue;
		found += dwarf_getsrc_die(&unit, addresses[i]) != NULL;
		if (dwarf_getscopes(&unit, addresses[i], &scopes) > 0)
			free(scopes);
	}
	return found;
}

/* Each run is a new process, so that it starts with nothing read. */
static void measure(const char *name, int (*look_up)(void))
{
	double least = 1e9;
	struct rusage usage;
	int status;

	for (int i = 0; i < RUNS; i++) {
		if (!fork())
			_exit(look_up() * 100 / ADDRESSES);
		wait3(&status, 0, &usage);

		double ms = 1e3 * (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
			    1e-3 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);

		least = ms < least ? ms : least;
	}
	printf("%s: %.0f ms, %ld MiB, lines for %d%%\n", name, least, usage.ru_maxrss / 1024,
	       WEXITSTATUS(status));
}

static int name_debug_file(struct dl_phdr_info *info, size_t size, void *data)
{
	for (int i = 0; strstr(info->dlpi_name, "/libc.so") && i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		const ElfW(Nhdr) *note = (const void *)(info->dlpi_addr + segment->p_vaddr);

		if (segment->p_type != PT_NOTE || note->n_type != NT_GNU_BUILD_ID)
			continue;

		const uint8_t *id = (const uint8_t *)(note + 1) + 4;
		char *at = path + sprintf(path, "/usr/lib/debug/.build-id/");

		for (uint32_t k = 0; k < note->n_descsz; k++)
			at += sprintf(at, k ? "%02x" : "%02x/", id[k]);
		sprintf(at, ".debug");
	}
	return 0;
}

/* The largest section of code, or one of size 0. */
static GElf_Shdr find_code(void)
{
	Elf *elf = elf_begin(open(path, O_RDONLY | O_CLOEXEC), ELF_C_READ, NULL);
	GElf_Shdr header, code = { 0 };

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    header.sh_size > code.sh_size)
			code = header;
	return code;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		snprintf(path, sizeof(path), "%s", argv[1]);
	else
		dl_iterate_phdr(name_debug_file, NULL);
	elf_version(EV_CURRENT);

	GElf_Shdr code = find_code();

	if (!code.sh_size) {
		puts("skipped: needs a file with DWARF, or libc6-dbg");
		return SKIPPED;
	}
	for (int i = 0; i < ADDRESSES; i++)
		addresses[i] = code.sh_addr + code.sh_size * i / ADDRESSES;
	measure("libpmutrace", ours);
	measure("libdw", theirs);
	return 0;
}
