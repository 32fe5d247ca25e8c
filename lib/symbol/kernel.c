// SPDX-License-Identifier: MIT
#include "symbol/kernel.h"

#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/kallsyms.h"

#define MAX_LISTING (256U << 20)
/* kallsyms has no sizes, and nothing follows the last function of a module. */
#define MAX_FUNCTION (256U << 10)
#define PAGE 4096
#define PART 8192 /* bytes of a listing */
#define MARGIN 1024 /* is read around a part, for the aliases and the end of its outer symbols */
#define PARTS_BEFORE_TEXT 8

/* The addresses in a listing that tell whether it is of the recorded kernel. */
struct landmarks {
	uint64_t reference;
	bool ends_alike;
};

static bool is_named(const struct pt_kallsyms_line *line, const char *wanted)
{
	return *line->name == *wanted && strlen(wanted) == line->name_size &&
	       !memcmp(line->name, wanted, line->name_size);
}

static const char *module_of(const char *name)
{
	return name + strlen(name) + 1;
}

static bool add_line(struct pt_kernel_symbols *kernel, const char *at, const char *end,
		     struct landmarks *marks)
{
	struct pt_kallsyms_line line;

	if (!pt_kallsyms_parse(at, end, &line))
		return true;

	bool ends_text = is_named(&line, "_etext") || is_named(&line, "_einittext");

	if (!line.module_size && is_named(&line, kernel->reference))
		marks->reference = line.address;
	if (ends_text || is_named(&line, "_edata"))
		marks->ends_alike |= line.address == kernel->end;
	if ((pt_lower(line.type) != 't' && pt_lower(line.type) != 'w') ||
	    (line.module_size && kernel->parts.count))
		return true;

	/* The brackets around the module are copied with it. */
	size_t module_size = line.module_size ? line.module_size + 2 : 0;
	char *copy = pt_arena_alloc(&kernel->names, line.name_size + module_size + 2);

	if (!copy)
		return false;
	memcpy(copy, line.name, line.name_size);
	memcpy(copy + line.name_size + 1, line.module - 1, module_size);

	struct pt_symbol symbol = { line.address, copy, ends_text ? 0 : MAX_FUNCTION,
				    ends_text ?
					    0 :
					    pt_symbol_rank(copy, false, line.type == 'T' ? 2 : 1) };

	return pt_vec_push(&kernel->symbols.all, symbol);
}

static int parse(struct pt_kernel_symbols *kernel, const char *text, size_t size,
		 struct landmarks *marks, struct pmutrace_error **err)
{
	for (size_t at = 0; at < size;) {
		const char *end = memchr(text + at, '\n', size - at);

		end = end ? end : text + size;
		if (!add_line(kernel, text + at, end, marks))
			return pt_no_memory(err);
		at = end + 1 - text;
	}
	return 0;
}

/* A block at a time: the listing is several megabytes, most of which is not kept. */
static int parse_file(struct pt_kernel_symbols *kernel, int fd, struct landmarks *marks,
		      struct pmutrace_error **err)
{
	char block[16384];
	size_t kept = 0;

	for (size_t total = 0; total < MAX_LISTING;) {
		ssize_t got = PT_RETRY(read(fd, block + kept, sizeof(block) - kept));

		if (got < 0)
			return pt_fail_errno(err, errno, "cannot read the kernel's symbols");
		if (!got)
			break;
		total += got;
		kept += got;

		const char *last = memrchr(block, '\n', kept);
		size_t whole = last ? last + 1 - block : 0;

		PT_TRY(parse(kernel, block, whole, marks, err));
		memmove(block, block + whole, kept -= whole);
	}
	return parse(kernel, block, kept, marks, err);
}

static int finish(struct pt_kernel_symbols *kernel, const struct landmarks *marks,
		  struct pmutrace_error **err)
{
	if (!pt_symbols_sort(&kernel->symbols))
		return pt_no_memory(err);
	pt_vec_for_each (symbol, &kernel->symbols.all) {
		bool last = symbol + 1 == kernel->symbols.all.items + kernel->symbols.all.count;

		/* What lies after a module's last page is not its code. */
		if (*module_of(symbol->name) &&
		    (last || strcmp(module_of(symbol->name), module_of(symbol[1].name)) != 0))
			symbol->size = PT_MIN(symbol->size, 2 * PAGE - symbol->start % PAGE);
	}
	if (marks->reference && kernel->reference_address)
		kernel->slide = kernel->reference_address - marks->reference;
	kernel->unnamed = kernel->symbols.all.count ? PMUTRACE_UNNAMED_NO_SYMBOL :
						      PMUTRACE_UNNAMED_KERNEL_HIDDEN;
	kernel->loaded = true;
	return 0;
}

static bool is_running(const struct pt_build_id *recorded)
{
	PT_AUTO_TEXT struct pt_text notes = { 0 };
	struct pt_build_id running = { 0 };

	if (!pt_file_read(AT_FDCWD, "/sys/kernel/notes", 65536, &notes, NULL))
		pt_build_id_from_notes(notes.data, notes.size, false, &running);
	return pt_build_id_equal(recorded, &running);
}

/* A listing that was saved on the recording machine. */
static int open_saved(const struct pt_kernel_symbols *kernel, const struct pt_search *search,
		      int *fd, struct pmutrace_error **err)
{
	char path[PATH_MAX];

	/* With "/" as the root, its /proc is this machine's and needs checking like any other. */
	if (search->symfs && search->symfs[strspn(search->symfs, "/")]) {
		snprintf(path, sizeof(path), "%s/proc/kallsyms", search->symfs);
		PT_TRY(pt_open_regular(path, fd, err));
	}
	if (*fd < 0 && !is_running(&kernel->build_id) &&
	    pt_search_cache_path(&kernel->build_id, "kallsyms", path, sizeof(path)))
		PT_TRY(pt_open_regular(path, fd, err));
	return 0;
}

static void drop_copy(struct pt_kernel_symbols *kernel)
{
	if (kernel->parts.count)
		close(kernel->copy);
	pt_vec_for_each (part, &kernel->parts)
		pt_vec_free(&part->symbols.all);
	pt_vec_free(&kernel->parts);
	kernel->slide = 0;
}

/* The kernel's own symbols come first, and in order. False if memory ran out. */
static bool list_parts(struct pt_kernel_symbols *kernel, int fd)
{
	struct pt_kallsyms_line line = { 0 };
	char text[MARGIN];

	for (uint64_t at = 0, last = 0; at < MAX_LISTING; at += PART, last = line.address) {
		ssize_t got = pt_pread(fd, text, sizeof(text), at);
		const char *start = got > 0 ? memchr(text, '\n', got) : NULL;
		const char *end = start ? memchr(start + 1, '\n', text + got - start - 1) : NULL;

		if (!end)
			break;
		if (!pt_kallsyms_parse(start + 1, end, &line))
			continue;
		if (line.module_size || line.address < last)
			break;
		if (!pt_vec_push(&kernel->parts,
				 (struct pt_kernel_part){ line.address, at + (start + 1 - text) }))
			return false;
	}
	return true;
}

static int read_part(struct pt_kernel_symbols *kernel, struct pt_kernel_part *part,
		     struct landmarks *marks, struct pmutrace_error **err)
{
	char text[PART + 3 * MARGIN];
	uint64_t from = part->offset - PT_MIN(part->offset, MARGIN);
	ssize_t got = pt_pread(kernel->copy, text, sizeof(text), from);
	const char *end = got > 0 ? memrchr(text, '\n', got) : NULL;

	if (got < 0)
		return pt_fail_errno(err, errno, "cannot read the kernel's symbols");
	if (!end)
		return 0;

	const char *start = from ? memchr(text, '\n', got) : text;

	kernel->symbols.all.count = 0;
	PT_TRY(parse(kernel, start, end - start, marks, err));
	if (!pt_symbols_sort(&kernel->symbols))
		return pt_no_memory(err);
	/* It is not known where the last one ends. */
	if (kernel->symbols.all.count)
		kernel->symbols.all.items[kernel->symbols.all.count - 1].size = 0;
	pt_vec_free(&part->symbols.all);
	part->symbols = kernel->symbols;
	kernel->symbols = (struct pt_symbols){ 0 };
	return 0;
}

/*
 * The kernel takes longer to list its symbols than a short profile takes to export. The copy that
 * perf record keeps serves for as long as no address is outside the kernel's own code.
 */
static int open_copy(struct pt_kernel_symbols *kernel, struct pmutrace_error **err)
{
	struct landmarks marks = { 0 };
	PT_AUTOCLOSE int fd = -1;
	char path[PATH_MAX];
	int rc = 0;

	if (!kernel->reference_address || !is_running(&kernel->build_id) ||
	    !pt_search_cache_path(&kernel->build_id, "kallsyms", path, sizeof(path)))
		return 0;
	PT_TRY(pt_open_regular(path, &fd, err));
	if (fd >= 0 && !list_parts(kernel, fd))
		rc = pt_no_memory(err);
	if (kernel->parts.count)
		kernel->copy = pt_take_fd(&fd);
	for (size_t i = 0;
	     !rc && !marks.reference && i < PT_MIN(kernel->parts.count, PARTS_BEFORE_TEXT); i++)
		rc = read_part(kernel, &kernel->parts.items[i], &marks, err);
	kernel->slide = kernel->reference_address - marks.reference;
	kernel->unnamed = PMUTRACE_UNNAMED_NO_SYMBOL;
	if (rc || !marks.reference)
		drop_copy(kernel);
	return rc;
}

/* There must be parts. */
static struct pt_kernel_part *part_at(const struct pt_kernel_symbols *kernel, uint64_t listed)
{
	size_t after = pt_vec_after(&kernel->parts, start, listed);

	return &kernel->parts.items[after ? after - 1 : 0];
}

/* Gives 1 if the copy has a name for the address. */
static int try_copy(struct pt_kernel_symbols *kernel, const struct pt_search *search,
		    uint64_t address, struct pmutrace_error **err)
{
	struct landmarks marks = { 0 };

	if (!kernel->tried_copy && !kernel->listing_size && !search->live && !search->symfs)
		PT_TRY(open_copy(kernel, err));
	kernel->tried_copy = true;
	if (!kernel->parts.count)
		return 0;

	struct pt_kernel_part *part = part_at(kernel, address - kernel->slide);

	if (!part->symbols.all.count)
		PT_TRY(read_part(kernel, part, &marks, err));
	return pt_symbols_find(&part->symbols, address - kernel->slide) != NULL;
}

int pt_kernel_symbols_load(struct pt_kernel_symbols *kernel, const struct pt_search *search,
			   uint64_t address, struct pmutrace_error **err)
{
	struct landmarks marks = { 0 };
	bool unproven = false;
	PT_AUTOCLOSE int fd = -1;
	int ready = kernel->loaded ? 1 : try_copy(kernel, search, address, err);

	if (ready)
		return PT_MIN(ready, 0);
	drop_copy(kernel);
	kernel->symbols.all.count = 0;
	if (kernel->listing_size) {
		PT_TRY(parse(kernel, kernel->listing, kernel->listing_size, &marks, err));
		return finish(kernel, &marks, err);
	}
	if (!search->live)
		PT_TRY(open_saved(kernel, search, &fd, err));
	if (fd < 0) {
		unproven = !search->live && !kernel->build_id.size;
		if (search->live ||
		    (unproven ? kernel->reference_address : is_running(&kernel->build_id)))
			PT_TRY(pt_open_regular("/proc/kallsyms", &fd, err));
	}
	if (fd < 0) {
		kernel->unnamed = PMUTRACE_UNNAMED_KERNEL_OTHER;
		kernel->loaded = true;
		return 0;
	}
	PT_TRY(parse_file(kernel, fd, &marks, err));
	PT_TRY(finish(kernel, &marks, err));

	/* With no build id, only a kernel that starts and ends at the same places is the same. */
	if (unproven && kernel->symbols.all.count &&
	    (marks.reference != kernel->reference_address || !marks.ends_alike)) {
		pt_vec_free(&kernel->symbols.all);
		kernel->unnamed = PMUTRACE_UNNAMED_KERNEL_OTHER;
	}
	return 0;
}

const char *pt_kernel_symbols_find(const struct pt_kernel_symbols *kernel, uint64_t address,
				   uint64_t *start, const char **module)
{
	uint64_t listed = address - kernel->slide;
	const struct pt_symbol *symbol = pt_symbols_find(
		kernel->parts.count ? &part_at(kernel, listed)->symbols : &kernel->symbols, listed);

	/* After another boot, modules are wherever they happened to be loaded. */
	if (!symbol || (kernel->slide && *module_of(symbol->name)))
		return NULL;
	*start = symbol->start + kernel->slide;
	*module = module_of(symbol->name);
	return symbol->name;
}

uint64_t pt_kernel_symbols_first(const struct pt_kernel_symbols *kernel, const char *module)
{
	pt_vec_for_each (symbol, &kernel->symbols.all)
		if (!strcmp(module_of(symbol->name), module))
			return symbol->start + kernel->slide;
	return 0;
}

void pt_kernel_symbols_free(struct pt_kernel_symbols *kernel)
{
	drop_copy(kernel);
	pt_vec_free(&kernel->symbols.all);
	pt_arena_free(&kernel->names);
}
