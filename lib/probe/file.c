// SPDX-License-Identifier: MIT
#include "probe/file.h"

#include <stdio.h>

#include "base/ascii.h"
#include "symbol/elf/go.h"
#include "symbol/elf/search.h"

/* A function that only .eh_frame tells of is taken to end within this many bytes. */
#define LONGEST_UNNAMED (1 << 20)

const char *pt_probe_file_dynamic(const struct pt_probe_file *file, int64_t tag, size_t nth)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(pt_binary_section(file->binary, ".dynamic", &header), NULL);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag && !nth--)
			return elf_strptr(file->binary->elf, header.sh_link, entry.d_un.d_val);
	return NULL;
}

bool pt_probe_file_imports(const struct pt_probe_file *file, const char *symbol)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(pt_binary_section(file->binary, ".dynsym", &header), NULL);
	GElf_Sym entry;

	for (int i = 1; data && gelf_getsym(data, i, &entry); i++)
		if (entry.st_shndx == SHN_UNDEF &&
		    !strcmp(elf_strptr(file->binary->elf, header.sh_link, entry.st_name) ?: "",
			    symbol))
			return true;
	return false;
}

/* Any program may use a library, and any library but C's own may throw through a callback. */
static bool is_plain(const struct pt_probe_file *file)
{
	static const char *const runtime[] = { "libc.*", "libm.*", "libpthread.*", "librt.*",
					       "ld-*" };
	static const char *const risks[] = { "dlopen", "dlmopen", "setcontext", "swapcontext",
					     "backtrace" };
	size_t known = 0, needed = 0;

	if (pt_probe_file_dynamic(file, DT_SONAME, 0) || !pt_binary_has(file->binary, ".interp") ||
	    pt_binary_has(file->binary, ".gcc_except_table"))
		return false;
	for (const char *name; (name = pt_probe_file_dynamic(file, DT_NEEDED, needed)); needed++)
		for (size_t i = 0; i < PT_COUNT(runtime); i++)
			known += pt_glob(runtime[i], name, false);
	for (size_t i = 0; i < PT_COUNT(risks); i++)
		if (pt_probe_file_imports(file, risks[i]))
			return false;
	return needed && known == needed;
}

static void classify(struct pt_probe_file *file)
{
	file->is_go = pt_binary_has(file->binary, ".go.buildinfo") ||
		      pt_binary_has(file->binary, ".gopclntab");
	file->is_plain = is_plain(file);
}

int pt_probe_file_open(int fd, const char *path, int32_t pid, struct pt_probe_file **file,
		       struct pmutrace_error **err)
{
	PT_AUTO_PROBE_FILE struct pt_probe_file *made = calloc(1, sizeof(*made));
	struct stat status;
	char link[48];

	*file = NULL;
	if (!made || !(made->path = strdup(path)))
		return pt_no_memory(err);
	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	PT_TRY(pt_binary_open(link, &made->binary, err));
	if (!made->binary || fstat(fd, &status))
		return 0;
	made->device = status.st_dev;
	made->pid = pid;
	classify(made);
	*file = pt_take(made);
	return 0;
}

void pt_probe_file_free(struct pt_probe_file *file)
{
	if (!file)
		return;
	pt_vec_free(&file->functions);
	pt_binary_free(file->debug);
	pt_binary_free(file->binary);
	free(file->path);
	free(file);
}

bool pt_probe_file_is_native(const struct pt_probe_file *file)
{
	const GElf_Ehdr *header = &file->binary->header;

	return header->e_machine == PT_PROBE_MACHINE && header->e_ident[EI_CLASS] == ELFCLASS64;
}

bool pt_probe_file_offset(const struct pt_probe_file *file, uint64_t address, bool code,
			  uint64_t *offset)
{
	pt_vec_for_each (segment, &file->binary->segments) {
		if (address - segment->address >= segment->size || (code && !segment->code))
			continue;
		*offset = segment->offset + (address - segment->address);
		return true;
	}
	return false;
}

/* Labels and data are left out: a breakpoint there could be anywhere but at an instruction. */
static bool add_symbols(struct pt_probe_file *file, const struct pt_binary *from,
			const char *section)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(pt_binary_section(from, section, &header), NULL);
	GElf_Sym symbol;
	uint64_t offset;

	for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
		    !pt_probe_file_offset(file, symbol.st_value, true, &offset))
			continue;

		struct pt_probe_function function = {
			symbol.st_value, symbol.st_size,
			elf_strptr(from->elf, header.sh_link, symbol.st_name), type == STT_GNU_IFUNC
		};

		if (function.symbol && *function.symbol && !pt_vec_push(&file->functions, function))
			return false;
	}
	return true;
}

static bool add_go_symbols(struct pt_probe_file *file)
{
	PT_AUTOFREE struct pt_symbols symbols = { 0 };

	if (!pt_go_symbols(file->binary, &symbols))
		return false;
	pt_vec_for_each (symbol, &symbols.all)
		if (!pt_vec_push(&file->functions,
				 (struct pt_probe_function){ symbol->start, symbol->size,
							     symbol->name }))
			return false;
	return true;
}

/* Of aliases, the one with the fewest leading underscores comes first. */
static int by_address(const void *a, const void *b)
{
	const struct pt_probe_function *left = a, *right = b;

	return PT_COMPARE(left->address, right->address)				 ?:
		       PT_COMPARE(strspn(left->symbol, "_"), strspn(right->symbol, "_")) ?:
		       strcmp(left->symbol, right->symbol);
}

static int find_debug_file(struct pt_probe_file *file, struct pmutrace_error **err)
{
	struct pt_wanted wanted = { .path = file->path, .pid = file->pid };
	struct pt_search search = { .live = true };
	int rc = pt_search_debug_file(&search, &wanted, file->binary, &file->debug, err);

	pt_search_free(&search);
	file->searched = true;
	return rc;
}

int pt_probe_file_load(struct pt_probe_file *file, bool debug, struct pmutrace_error **err)
{
	bool whole = pt_binary_has(file->binary, ".symtab");
	size_t before = file->functions.count;

	if (!before && (!add_symbols(file, file->binary, whole ? ".symtab" : ".dynsym") ||
			(!whole && !add_go_symbols(file))))
		return pt_no_memory(err);
	if (debug && !file->searched && !pt_binary_has(file->binary, ".debug_info")) {
		PT_TRY(find_debug_file(file, err));
		if (file->debug && !whole && !add_symbols(file, file->debug, ".symtab"))
			return pt_no_memory(err);
	}
	if (file->functions.count > before)
		pt_vec_sort(&file->functions, by_address);
	return 0;
}

/* .eh_frame's index gives only starts, so the end is where the answer changes. */
static bool unnamed_function_at(struct pt_probe_file *file, uint64_t address,
				struct pt_probe_function *function)
{
	uint64_t start = pt_binary_function_start(file->binary, address);
	uint64_t low = address, high = address + LONGEST_UNNAMED;
	GElf_Shdr text;

	if (!pt_binary_section(file->binary, ".text", &text) || start < text.sh_addr ||
	    address - text.sh_addr >= text.sh_size ||
	    pt_binary_function_start(file->binary, start + 1) != start)
		return false;
	high = PT_MIN(high, text.sh_addr + text.sh_size);
	while (low + 1 < high) {
		uint64_t middle = low + (high - low) / 2;

		*(pt_binary_function_start(file->binary, middle) == start ? &low : &high) = middle;
	}
	*function = (struct pt_probe_function){ start, high - start, "" };
	return true;
}

bool pt_probe_file_function_at(struct pt_probe_file *file, uint64_t address,
			       struct pt_probe_function *function)
{
	const struct pt_probe_function *all = file->functions.items;
	size_t at = pt_vec_after(&file->functions, address, address);

	while (at > 1 && all[at - 2].address == all[at - 1].address)
		at--;
	if (!at || address - all[at - 1].address >= all[at - 1].size)
		return unnamed_function_at(file, address, function);
	*function = all[at - 1];
	return true;
}

bool pt_probe_file_decode(const struct pt_probe_file *file, uint64_t address,
			  struct pt_instruction *step)
{
	uint8_t code[PT_LONGEST_INSTRUCTION];
	uint64_t offset;

	if (!pt_probe_file_offset(file, address, true, &offset))
		return false;

	ssize_t size = pt_binary_read(file->binary, code, sizeof(code), offset);

	return size > 0 && pt_instruction_decode(file->binary->header.e_machine, code, size, step);
}
