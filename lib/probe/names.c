// SPDX-License-Identifier: MIT
#include "probe/names.h"

#include "base/ascii.h"
#include "event/nearest.h"
#include "symbol/demangle.h"
#include "symbol/elf/section.h"

/* What compilers add to the symbol of a copy that is called in place of the function. */
static const char *const copy_marks[] = { ".isra.", ".constprop.", ".lto_priv.", ".llvm.",
					  ".__uniq." };

bool pt_probe_is_cold(const char *symbol)
{
	const char *mark = strstr(symbol, ".cold");

	return mark && (!mark[5] || mark[5] == '.');
}

static bool is_part(const char *symbol)
{
	return pt_probe_is_cold(symbol) || strstr(symbol, ".part.");
}

static size_t plain_length(const char *symbol)
{
	size_t length = strcspn(symbol, "@");

	for (size_t i = 0; i < PT_COUNT(copy_marks) && memchr(symbol, '.', length); i++) {
		const char *mark = strstr(symbol, copy_marks[i]);

		length = mark ? PT_MIN(length, (size_t)(mark - symbol)) : length;
	}
	return length;
}

static bool is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

void pt_probe_name(const char *symbol, bool parameters, struct pt_text *name)
{
	PT_AUTOFREE char *plain = is_mangled(symbol) ? strndup(symbol, plain_length(symbol)) : NULL;

	pt_text_clear(name);
	if (plain)
		pt_demangle(plain, parameters, name);
	else
		pt_text_add(name, symbol, plain_length(symbol));
}

enum likeness {
	SAME_SYMBOL,
	SAME_NAME,
	FITS_PATTERN
};

static bool is_like(const char *symbol, const char *wanted, enum likeness how, struct pt_text *name)
{
	size_t length = strlen(wanted);

	if (how == SAME_SYMBOL)
		return !strncmp(symbol, wanted, length) &&
		       (!symbol[length] || (plain_length(symbol) == length && !is_part(symbol)));
	if (is_part(symbol) || (how == SAME_NAME && !is_mangled(symbol)))
		return false;
	pt_probe_name(symbol, strchr(wanted, '('), name);
	if (name->failed)
		return false;
	if (how == SAME_NAME)
		return !strcmp(name->data, wanted);
	return pt_glob(wanted, name->data, false) ||
	       (is_mangled(wanted) && pt_glob(wanted, symbol, false));
}

static int collect(const struct pt_probe_file *file, const char *wanted, enum likeness how,
		   pt_probe_functions *found, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text name = { 0 };

	pt_vec_for_each (function, &file->functions) {
		if ((found->count && found->items[found->count - 1].address == function->address) ||
		    !is_like(function->symbol, wanted, how, &name))
			continue;
		if (!pt_vec_push(found, *function))
			return pt_no_memory(err);
	}
	return name.failed ? pt_no_memory(err) : 0;
}

/* A debug file is large, so it is not opened for a name that the file itself has. */
int pt_probe_match(struct pt_probe_file *file, const char *wanted, pt_probe_functions *found,
		   struct pmutrace_error **err)
{
	found->count = 0;
	for (int debug = 0; debug < 2 && !found->count; debug++) {
		size_t known = debug ? file->functions.count : 0;

		PT_TRY(pt_probe_file_load(file, debug, err));
		if (file->functions.count == known)
			continue;
		PT_TRY(collect(file, wanted, SAME_SYMBOL, found, err));
		if (!found->count)
			PT_TRY(collect(file, wanted, SAME_NAME, found, err));
	}
	if (found->count || !pt_probe_is_pattern(wanted))
		return 0;
	return collect(file, wanted, FITS_PATTERN, found, err);
}

/* Whether DWARF's strings have the name, without its namespace. One may be the end of another. */
static bool is_in_debug_strings(const struct pt_binary *binary, const char *wanted)
{
	const char *colon = strrchr(wanted, ':'), *name = colon ? colon + 1 : wanted;
	struct pt_section strings = { 0 };

	pt_section_open(&strings, binary, ".debug_str");

	struct pt_cursor all = pt_section_read(&strings, 0, strings.size);
	bool found = false;

	while (!found && pt_cursor_left(&all))
		found = !strcmp(pt_cursor_string(&all), name);
	pt_section_free(&strings);
	return found;
}

int pt_probe_unknown(struct pt_probe_file *file, const char *wanted, struct pmutrace_error **err)
{
	struct pt_nearest nearest = { { wanted, strlen(wanted) } };
	PT_AUTO_TEXT struct pt_text name = { 0 };
	const char *why = "", *advice = NULL;

	if (pt_probe_file_imports(file, wanted)) {
		why = ": it calls that in a library";
		advice = "name the library in place of this file";
	} else if (is_in_debug_strings(file->debug ?: file->binary, wanted)) {
		why = ": only its debug information has the name, as when every call was inlined";
		advice = "probe a caller, or build it with __attribute__((noinline))";
	} else if (!file->debug && !pt_binary_has(file->binary, ".symtab")) {
		advice = "the file is stripped, so install its debug file";
	}
	pt_vec_for_each (function, &file->functions) {
		pt_probe_name(function->symbol, strchr(wanted, '('), &name);
		if (!name.failed && !is_part(function->symbol))
			pt_nearest_offer(&nearest, name.data);
	}
	pt_error_set(err, PMUTRACE_E_NOT_FOUND, 0, -1, "%s has no function '%s'%s", file->path,
		     wanted, why);
	pt_nearest_hint(&nearest, advice, err);
	return PMUTRACE_E_NOT_FOUND;
}
