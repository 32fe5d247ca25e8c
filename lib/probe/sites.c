// SPDX-License-Identifier: MIT
#include "probe/sites.h"

#include "base/ascii.h"
#include "base/file.h"
#include "base/intern.h"
#include "event/nearest.h"
#include "probe/exits.h"
#include "probe/names.h"
#include "probe/usdt.h"
#include "symbol/dwarf/lines.h"
#include "sys/tracefs.h"

#define FIELDS(a, b, c, d, e, f)                                                      \
	"arg0=" a ":s64 arg1=" b ":s64 arg2=" c ":s64 arg3=" d ":s64 arg4=" e ":s64 " \
	"arg5=" f ":s64"
#ifdef __aarch64__
#define C_FIELDS FIELDS("%x0", "%x1", "%x2", "%x3", "%x4", "%x5")
#define GO_FIELDS C_FIELDS
#else
#define C_FIELDS FIELDS("%di", "%si", "%dx", "%cx", "%r8", "%r9")
#define GO_FIELDS FIELDS("%ax", "%bx", "%cx", "%di", "%si", "%r8")
#endif
#define RESULT_FIELD "retval=" PT_RESULT ":s64"
#define MOST_KERNEL_NAMES (64 << 20)

/* These read their return address, return twice, change stacks or were never called. */
static const char *const odd_functions[] = {
	"*setjmp*", "*vfork",	"*etcontext", "*swapcontext",  "*clone",    "*clone3",
	"dl*open",  "dl*sym",	"_dl_*",      "*_start_main*", "_start",    "*mcount*",
	"*fentry*", "_Unwind*", "*backtrace", "*restore_rt",   "*fcontext",
};

/* No exception leaves these, and they call nothing of the program's. */
static const char *const allocators[] = {
	"malloc", "calloc", "realloc", "reallocarray", "aligned_alloc", "posix_memalign", "free",
};

/* The finding of one probe's sites in one file after another. */
struct finder {
	struct pt_sites *sites;
	const struct pt_probe_spec *probe;
	bool for_calls; /* returns are paired with entries, so they may be shared or missing */
	bool only_exits; /* one of an event's functions cannot take a return probe, so none does */
	struct pt_probe_file *file;
	struct pt_intern names;
	struct pt_exits_found exits;
	size_t passed_over;
	struct pmutrace_error *refusal; /* of the first function that was passed over */
	struct pmutrace_error **err;
};

static void finder_done(struct finder *finder)
{
	pt_intern_free(&finder->names);
	pt_vec_free(&finder->exits.returns);
	pmutrace_error_free(finder->refusal);
}

void pt_sites_free(struct pt_sites *sites)
{
	pt_probe_files_free(&sites->files);
	pt_vec_free(&sites->all);
	pt_vec_free(&sites->names);
	pt_arena_free(&sites->arena);
}

static int push(struct finder *finder, struct pt_site site)
{
	if (finder->sites->all.count < PT_MOST_SITES)
		return pt_vec_push(&finder->sites->all, site) ? 0 : pt_no_memory(finder->err);
	return pt_fail(finder->err, PMUTRACE_E_LIMIT, "'%s' needs more than %d breakpoints",
		       finder->probe->function, PT_MOST_SITES);
}

static int add_site(struct finder *finder, uint64_t address, enum pt_site_role role,
		    uint32_t function, const char *fields)
{
	struct pt_site site = { finder->file, .fields = finder->for_calls ? "" : fields,
				.function = function, .role = role };

	pt_probe_file_offset(finder->file, address, true, &site.offset);
	return push(finder, site);
}

/* Overloads and copies of a function share a name. Returns its index, or an error code. */
static int add_name(struct finder *finder, const char *symbol)
{
	struct pt_sites *sites = finder->sites;
	const char *wanted = finder->probe->function;
	PT_AUTO_TEXT struct pt_text name = { 0 };

	pt_probe_name(pt_probe_is_pattern(wanted) ? symbol : wanted, strchr(wanted, '('), &name);

	uint32_t index =
		name.failed ? PT_NONE : pt_intern_add(&finder->names, name.data, name.size);

	if (index == sites->names.count) {
		struct pt_site_name added = { pt_arena_strdup(&sites->arena, name.data) };

		index = added.name && pt_vec_push(&sites->names, added) ? index : PT_NONE;
	}
	return index == PT_NONE ? pt_no_memory(finder->err) : (int)index;
}

/* A pattern goes on without such a function. hint may be NULL. */
static int pass_over(struct finder *finder, const struct pt_probe_function *function,
		     const char *why, const char *hint)
{
	PT_AUTO_TEXT struct pt_text name = { 0 };

	if (finder->passed_over++)
		return 0;
	pt_probe_name(*function->symbol ? function->symbol : finder->probe->function, false, &name);
	pt_error_set(&finder->refusal, PMUTRACE_E_UNSUPPORTED, 0, -1, "%s in %s %s",
		     name.data ?: "a function", finder->file->path, why);
	if (hint)
		pt_error_hint(&finder->refusal, "%s", hint);
	return 0;
}

static bool is_among(const char *symbol, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (pt_glob(patterns[i], symbol, false))
			return true;
	return false;
}

static bool has_all_exits(const struct finder *finder)
{
	const struct pt_exits_found *exits = &finder->exits;

	return exits->decoded && !exits->escapes && (finder->for_calls || !exits->shared);
}

/* The return probe is the faster, so it is taken wherever no exception can meet it. */
static bool takes_return_probe(struct finder *finder, const struct pt_probe_function *function)
{
	const struct pt_exits_found *exits = &finder->exits;
	const struct pt_probe_file *file = finder->file;

	if (finder->only_exits || file->is_go ||
	    is_among(function->symbol, odd_functions, PT_COUNT(odd_functions)))
		return false;
	/* It would cut the stacks of the samples that are taken meanwhile. */
	if (!finder->for_calls && has_all_exits(finder))
		return false;
	if ((exits->decoded && !exits->calls && !exits->escapes) ||
	    is_among(function->symbol, allocators, PT_COUNT(allocators)))
		return true;
	/* The kernel follows only 64 nested returns. */
	return file->is_plain && !(exits->recurses && has_all_exits(finder));
}

static int add_with_returns(struct finder *finder, const struct pt_probe_function *function)
{
	const struct pt_exits_found *exits = &finder->exits;

	if (finder->for_calls && finder->file->is_go)
		return pass_over(finder, function,
				 "cannot be timed: Go moves a call to another stack or thread",
				 "its entries and returns can be counted and sampled");
	PT_TRY(pt_probe_exits(finder->file, function, &finder->exits, finder->err));

	bool by_kernel = takes_return_probe(finder, function);

	if (!by_kernel && !has_all_exits(finder) &&
	    (!finder->for_calls || !exits->decoded || !exits->returns.count))
		return pass_over(
			finder, function,
			exits->decoded ?
				"ends by a jump to another function, and a return probe there could kill the program" :
				"has code whose returns cannot be found, and a return probe there could kill the program",
			exits->decoded ?
				"probe its caller or the function that it jumps to, or compile it with -fno-optimize-sibling-calls" :
				"probe its caller");

	int name = add_name(finder, function->symbol);

	PT_TRY(name);
	if (finder->for_calls)
		PT_TRY(add_site(finder, function->address, PT_SITE_HIT, name, ""));
	if (by_kernel)
		return add_site(finder, function->address, PT_SITE_RETURN, name, RESULT_FIELD);
	finder->sites->names.items[name].escapes |= exits->escapes;
	finder->sites->shares_exits |= exits->shared;
	pt_vec_for_each (address, &exits->returns)
		PT_TRY(add_site(finder, *address, PT_SITE_EXIT, name, RESULT_FIELD));
	return 0;
}

static int add_function(struct finder *finder, const struct pt_probe_function *function,
			uint64_t distance)
{
	const struct pt_probe_file *file = finder->file;
	bool returns = finder->for_calls || finder->probe->kind == PT_PROBE_USER_RETURN;
	uint64_t address = distance ? function->address + distance : pt_probe_entry(file, function);
	struct pt_instruction step;

	if (function->indirect)
		return pass_over(
			finder, function,
			"is an indirect function: its code only chooses a variant for this CPU, once",
			"probe the variants, which the debug file names, by a pattern such as __memmove_*");
	if (returns && (distance || pt_probe_is_cold(function->symbol)))
		return pass_over(finder, function, "has a return only from its start", NULL);
	if (distance &&
	    (distance >= function->size || !pt_probe_is_boundary(file, function, address)))
		return pass_over(finder, function, "has no instruction that begins at that offset",
				 NULL);
	if (!pt_probe_file_decode(file, address, &step) || step.unprobeable)
		return pass_over(finder, function,
				 "begins with an instruction that the kernel cannot safely probe",
				 "probe a later one, as FUNCTION+OFFSET");
	if (returns)
		return add_with_returns(finder, function);

	int name = add_name(finder, function->symbol);

	PT_TRY(name);
	return add_site(finder, address, PT_SITE_HIT, name, file->is_go ? GO_FIELDS : C_FIELDS);
}

static int add_offset(struct finder *finder, uint64_t offset)
{
	struct pt_probe_file *file = finder->file;
	uint64_t address = pt_binary_address(file->binary, offset), same;
	struct pt_probe_function function;

	PT_TRY(pt_probe_file_load(file, true, finder->err));
	if (!pt_probe_file_offset(file, address, true, &same) || same != offset ||
	    !pt_probe_file_function_at(file, address, &function))
		return pt_fail(finder->err, PMUTRACE_E_NOT_FOUND,
			       "%s has no function at the file offset %s", file->path,
			       finder->probe->function);
	return add_function(finder, &function, address - function.address);
}

/* Only debug information that is at hand is asked, since finding more would slow every start. */
static int warn_of_inlined_calls(const struct finder *finder, const pt_probe_functions *found)
{
	const struct pt_probe_file *file = finder->file;
	struct pt_lines *lines;
	bool inlined = false;

	PT_TRY(pt_lines_open(file->debug ?: file->binary, NULL, &lines, finder->err));
	pt_vec_for_each (function, found)
		inlined = inlined || pt_lines_was_inlined(lines, function->address);
	pt_lines_free(lines);
	if (inlined)
		pt_log(finder->sites->ctx, PMUTRACE_LOG_WARNING,
		       "the compiler may have inlined some calls of '%s', and those pass no probe; "
		       "to see all, build it with __attribute__((noinline))",
		       finder->probe->function);
	return 0;
}

/* Returns 1 if the file has such a function. */
static int add_functions(struct finder *finder)
{
	const char *wanted = finder->probe->function, *plus = strrchr(wanted, '+');
	PT_AUTOFREE pt_probe_functions found = { 0 };
	uint64_t distance = 0;

	if (pt_parse_u64(wanted, 0, &distance))
		return add_offset(finder, distance) ?: 1;
	if (!plus || !pt_parse_u64(plus + 1, 0, &distance)) {
		plus = wanted + strlen(wanted);
		distance = 0;
	}

	PT_AUTOFREE char *name = strndup(wanted, plus - wanted);

	if (!name)
		return pt_no_memory(finder->err);
	PT_TRY(pt_probe_match(finder->file, name, &found, finder->err));
	pt_vec_for_each (function, &found)
		PT_TRY(add_function(finder, function, distance));
	if (!finder->only_exits)
		PT_TRY(warn_of_inlined_calls(finder, &found));
	return found.count > 0;
}

static bool next_usdt(const struct finder *finder, struct pt_cursor *notes, struct pt_usdt *usdt)
{
	while (pt_usdt_next(notes, usdt))
		if (pt_glob(finder->probe->provider, usdt->provider, false) &&
		    pt_glob(finder->probe->function, usdt->name, false))
			return true;
	return false;
}

/* One record has one layout, so an argument is a field only if all sites agree on its size. */
static void agree_on_sizes(const struct finder *finder, int sizes[PT_USDT_ARGUMENTS])
{
	bool first = true;

	pt_vec_for_each (file, &finder->sites->files.all) {
		struct pt_cursor notes = pt_binary_bytes((*file)->binary, ".note.stapsdt");

		for (struct pt_usdt usdt; next_usdt(finder, &notes, &usdt); first = false) {
			struct pt_usdt_argument arguments[PT_USDT_ARGUMENTS] = { 0 };
			size_t count =
				pt_usdt_arguments(PT_PROBE_MACHINE, usdt.arguments, arguments);

			for (size_t i = 0; i < PT_USDT_ARGUMENTS; i++) {
				bool agrees = first || abs(sizes[i]) == abs(arguments[i].size);

				if (i < count && (first || sizes[i]) &&
				    (!agrees || !arguments[i].size))
					pt_log(finder->sites->ctx, PMUTRACE_LOG_INFO,
					       "%s:%s has no field arg%zu: the kernel cannot fetch it from '%s'",
					       usdt.provider, usdt.name, i, usdt.arguments);
				sizes[i] = !agrees ? 0 : first ? arguments[i].size : sizes[i];
			}
		}
	}
}

static int add_usdt(struct finder *finder, const struct pt_usdt *usdt,
		    const int sizes[PT_USDT_ARGUMENTS])
{
	const struct pt_probe_file *file = finder->file;
	struct pt_usdt_argument arguments[PT_USDT_ARGUMENTS];
	size_t count = pt_usdt_arguments(PT_PROBE_MACHINE, usdt->arguments, arguments);
	PT_AUTO_TEXT struct pt_text fields = { 0 };
	struct pt_site site = { file };
	struct pt_instruction step;
	GElf_Shdr base;
	/* A prelinker moves the code, and leaves the notes as they were. */
	uint64_t moved = usdt->base && pt_binary_section(file->binary, ".stapsdt.base", &base) ?
				 base.sh_addr - usdt->base :
				 0;

	/* The linker keeps the note of code that it has discarded. */
	if (!pt_probe_file_offset(file, usdt->address + moved, true, &site.offset) ||
	    usdt->address < sizeof(Elf64_Ehdr))
		return 0;
	if (!pt_probe_file_decode(file, usdt->address + moved, &step) ||
	    step.flow != PT_FLOW_ONWARD ||
	    (usdt->semaphore &&
	     !pt_probe_file_offset(file, usdt->semaphore + moved, false, &site.semaphore)))
		return pt_fail(finder->err, PMUTRACE_E_CORRUPT,
			       "the note of %s:%s in %s is damaged", usdt->provider, usdt->name,
			       file->path);
	pt_text_puts(&fields, "");
	for (size_t i = 0; i < count; i++)
		if (sizes[i])
			pt_text_printf(&fields, "arg%zu=%s:%c%d ", i, arguments[i].fetch,
				       sizes[i] < 0 ? 's' : 'u', 8 * abs(sizes[i]));
	site.fields = fields.failed ? NULL : pt_arena_strdup(&finder->sites->arena, fields.data);
	return site.fields ? push(finder, site) : pt_no_memory(finder->err);
}

static int add_usdts(struct finder *finder)
{
	struct pt_cursor notes = pt_binary_bytes(finder->file->binary, ".note.stapsdt");
	size_t before = finder->sites->all.count;
	int sizes[PT_USDT_ARGUMENTS] = { 0 };

	agree_on_sizes(finder, sizes);
	for (struct pt_usdt usdt; next_usdt(finder, &notes, &usdt);)
		PT_TRY(add_usdt(finder, &usdt, sizes));
	return finder->sites->all.count > before;
}

static int unknown_usdt(const struct finder *finder)
{
	struct pt_cursor notes = pt_binary_bytes(finder->file->binary, ".note.stapsdt");
	PT_AUTOFREE char *wanted =
		pt_format("%s:%s", finder->probe->provider, finder->probe->function);

	if (!wanted)
		return pt_no_memory(finder->err);

	struct pt_nearest nearest = { { wanted, strlen(wanted) } };

	for (struct pt_usdt usdt; pt_usdt_next(&notes, &usdt);) {
		PT_AUTOFREE char *name = pt_format("%s:%s", usdt.provider, usdt.name);

		pt_nearest_offer(&nearest, name ?: "");
	}
	pt_error_set(finder->err, PMUTRACE_E_NOT_FOUND, 0, -1, "%s has no USDT probe '%s'",
		     finder->file->path, wanted);
	pt_nearest_hint(&nearest, notes.size ? NULL : "it was built with none", finder->err);
	return PMUTRACE_E_NOT_FOUND;
}

static int find_in_files(struct finder *finder)
{
	const char *wanted = finder->probe->function;
	bool usdt = finder->probe->kind == PT_PROBE_USDT;
	int known = 0, rc;

	finder->sites->all.count = finder->passed_over = 0;
	pmutrace_error_free(pt_take(finder->refusal));
	pt_vec_for_each (file, &finder->sites->files.all) {
		finder->file = *file;
		PT_TRY(rc = usdt ? add_usdts(finder) : add_functions(finder));
		known |= rc;
	}
	if (!known)
		return usdt ? unknown_usdt(finder) :
			      pt_probe_unknown(finder->file, wanted, finder->err);
	if (finder->refusal && (!finder->sites->all.count || !pt_probe_is_pattern(wanted)))
		return pt_error_move(finder->err, &finder->refusal);
	return finder->sites->all.count ?
		       0 :
		       pt_fail(finder->err, PMUTRACE_E_UNSUPPORTED, "%s never returns", wanted);
}

static bool has_role(const struct pt_sites *sites, enum pt_site_role role)
{
	pt_vec_for_each (site, &sites->all)
		if (site->role == role)
			return true;
	return false;
}

static int find_in_user_space(struct finder *finder)
{
	struct pt_sites *sites = finder->sites;

	PT_TRY(pt_probe_locate(sites->target, finder->probe->path, &sites->files, finder->err));
	PT_TRY(find_in_files(finder));
	finder->only_exits = !finder->for_calls && has_role(sites, PT_SITE_RETURN) &&
			     has_role(sites, PT_SITE_EXIT);
	if (finder->only_exits)
		PT_TRY(find_in_files(finder));
	if (finder->refusal)
		pt_log(sites->ctx, PMUTRACE_LOG_WARNING,
		       "%zu of the functions that match '%s' are left out; the first: %s",
		       finder->passed_over, finder->probe->function,
		       pmutrace_error_message(finder->refusal));
	return 0;
}

static int add_kernel_site(struct finder *finder, const char *name)
{
	bool returns = finder->probe->kind == PT_PROBE_KERNEL_RETURN;
	struct pt_site site = { .symbol = pt_arena_strdup(&finder->sites->arena, name),
				.fields = returns ? RESULT_FIELD : C_FIELDS,
				.role = returns ? PT_SITE_RETURN : PT_SITE_HIT };

	return site.symbol ? push(finder, site) : pt_no_memory(finder->err);
}

/* A pattern matches what ftrace can hook. The kernel refuses a name that two functions have. */
static int match_in_kernel(struct finder *finder)
{
	PT_AUTO_TEXT struct pt_text list = { 0 };
	PT_AUTOFREE char *root = NULL, *path = NULL;
	PT_AUTO_VEC(uint32_t) uses = { 0 };

	PT_TRY(pt_tracefs_find(finder->sites->ctx, &root, finder->err));
	if (!(path = pt_format("%s/available_filter_functions", root)))
		return pt_no_memory(finder->err);
	PT_TRY(pt_file_read(AT_FDCWD, path, MOST_KERNEL_NAMES, &list, finder->err));
	for (char *rest = list.data, *line; (line = strsep(&rest, "\n"));) {
		const char *name = strsep(&line, " ");

		if (!*name || strchr(name, '.') || pt_skip_prefix(name, "__ftrace_invalid") ||
		    !pt_glob(finder->probe->function, name, false))
			continue;

		uint32_t index = pt_intern_add(&finder->names, name, strlen(name));

		if (index < uses.count)
			uses.items[index]++;
		else if (index == PT_NONE || !pt_vec_push(&uses, 1))
			return pt_no_memory(finder->err);
	}
	for (size_t i = 0; i < uses.count; i++)
		if (uses.items[i] == 1)
			PT_TRY(add_kernel_site(finder, finder->names.all.items[i].bytes));
	return finder->sites->all.count ?
		       0 :
		       pt_fail(finder->err, PMUTRACE_E_NOT_FOUND,
			       "no function of the kernel matches '%s'", finder->probe->function);
}

static int find(struct pt_sites *sites, const struct pt_probe_spec *probe, bool for_calls,
		struct pmutrace_error **err)
{
	PT_CLEANUP(finder_done)
	struct finder finder = { sites, probe, for_calls, .err = err };

	if (probe->path)
		return find_in_user_space(&finder);
	return pt_probe_is_pattern(probe->function) ? match_in_kernel(&finder) :
						      add_kernel_site(&finder, probe->function);
}

int pt_sites_of_event(struct pt_sites *sites, const struct pt_probe_spec *probe,
		      struct pmutrace_error **err)
{
	return find(sites, probe, false, err);
}

int pt_sites_of_calls(struct pt_sites *sites, const struct pt_probe_spec *probe,
		      struct pmutrace_error **err)
{
	return find(sites, probe, true, err);
}
