// SPDX-License-Identifier: MIT
/* libiberty does the work. This keeps its time, its output and its use of the stack in bounds. */
#include "symbol/demangle.h"

#if PT_HAVE_DEMANGLE
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

/* Without this, libiberty.h declares a basename() that clashes with the C library's. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/ascii.h"

/* The longest C++ symbol that libiberty takes on its caller's stack. */
#define SHORT_SYMBOL (DEMANGLE_RECURSION_LIMIT / 2)
#define MAX_STACK ((uint64_t)4 << 30) /* of address space; little of it is touched */

/* One call of a demangler. */
struct attempt {
	int (*demangler)(const char *symbol, int options, demangle_callbackref put, void *data);
	const char *symbol;
	int options;
	struct pt_text *text;
	bool succeeded;
	/* The way out when there is too much output, from another stack or from this one. */
	ucontext_t *caller;
	jmp_buf too_long;
};

static bool is_ascii(const char *bytes, size_t size)
{
	while (size && !(bytes[size - 1] & 0x80))
		size--;
	return !size;
}

static void put(const char *bytes, size_t size, void *data)
{
	struct attempt *attempt = data;

	if (attempt->text->size <= PT_MAX_DEMANGLED)
		pt_text_add(attempt->text, bytes, size);
	if (attempt->text->size <= PT_MAX_DEMANGLED && !attempt->text->failed)
		return;
	/* The demanglers hold no memory, but for Rust's while it puts a name that is not ASCII. */
	if (attempt->demangler == rust_demangle_callback && !is_ascii(bytes, size))
		return;
	if (attempt->caller)
		setcontext(attempt->caller);
	longjmp(attempt->too_long, 1);
}

static void run(struct attempt *attempt)
{
	attempt->succeeded = attempt->demangler(attempt->symbol, attempt->options, put, attempt) &&
			     attempt->text->size <= PT_MAX_DEMANGLED;
}

static bool run_here(struct attempt *attempt)
{
	if (attempt->text->failed)
		return false;
	pt_text_clear(attempt->text);
	if (setjmp(attempt->too_long))
		return false;
	run(attempt);
	return attempt->succeeded;
}

/*
 * The C++ demangler keeps all on the stack: a tree of 72 bytes for each character, the frames of a
 * recursion as deep as the symbol is long, and 64 bytes for each pair of a template, which starts
 * with I, and a reference, which starts with R or O.
 */
static uint64_t stack_needed(const char *symbol)
{
	uint64_t length = 0, templates = 0, references = 0;

	for (; symbol[length]; length++) {
		templates += symbol[length] == 'I';
		references += symbol[length] == 'R' || symbol[length] == 'O';
	}
	return (4U << 20) + 1024 * length + 64 * templates * references;
}

/* makecontext() passes only ints. */
static void run_from_halves(unsigned int high, unsigned int low)
{
	run((struct attempt *)(uintptr_t)((uint64_t)high << 32 | low));
}

/* Returns when the attempt has finished or was given up. */
static void switch_stack(struct attempt *attempt, void *stack, size_t size)
{
	uint64_t pointer = (uintptr_t)attempt;
	volatile bool started = false;
	ucontext_t own;

	if (getcontext(&own))
		return;
	own.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	own.uc_link = attempt->caller;
	makecontext(&own, (void (*)(void))run_from_halves, 2, (unsigned int)(pointer >> 32),
		    (unsigned int)pointer);
	if (!getcontext(attempt->caller) && !started) {
		started = true;
		setcontext(&own);
	}
}

/* The host's thread may have far less stack than a long symbol takes. */
static bool run_on_own_stack(struct attempt *attempt)
{
	uint64_t size = stack_needed(attempt->symbol);
	ucontext_t caller;

	if (size > MAX_STACK || attempt->text->failed)
		return false;

	void *stack = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

	if (stack == MAP_FAILED)
		return false;
	pt_text_clear(attempt->text);
	attempt->options |= DMGL_NO_RECURSE_LIMIT;
	attempt->caller = &caller;
	switch_stack(attempt, stack, size);
	attempt->caller = NULL;
	munmap(stack, size);
	return attempt->succeeded;
}

static bool demangle_cxx(const char *symbol, int options, struct pt_text *text)
{
	struct attempt attempt = { cplus_demangle_v3_callback, symbol, options, text };

	return strlen(symbol) <= SHORT_SYMBOL ? run_here(&attempt) : run_on_own_stack(&attempt);
}

static bool demangle_rust(const char *symbol, struct pt_text *text)
{
	return run_here(&(struct attempt){ rust_demangle_callback, symbol, 0, text });
}

/*
 * "FG" or "DG" and a number give a count of lifetimes, through which libiberty counts even where it
 * prints nothing, for years if the number is long. The same letters also occur in hashes and names.
 * With H for G they are still valid there, and only there.
 */
static bool would_finish(const char *symbol, struct pt_text *text)
{
	PT_AUTOFREE char *copy = strdup(symbol);
	size_t digits = 0;
	bool changed = false;

	text->failed |= !copy;
	if (!copy)
		return false;
	for (size_t at = strlen(copy); --at;) {
		if (copy[at] == 'G' && digits > 2 && strchr("FD", copy[at - 1])) {
			copy[at] = 'H';
			changed = true;
		}
		digits = pt_is_digit(copy[at]) || pt_is_alpha(copy[at]) ? digits + 1 : 0;
	}
	return !changed || demangle_rust(copy, text);
}

static bool demangle(const char *symbol, bool parameters, struct pt_text *text)
{
	if (pt_skip_prefix(symbol, "_R"))
		return would_finish(symbol, text) && demangle_rust(symbol, text);
	/* Rust's older symbols are C++ names that end with a hash. */
	return pt_skip_prefix(symbol, "_Z") &&
	       (demangle_rust(symbol, text) ||
		(parameters && demangle_cxx(symbol, DMGL_PARAMS | DMGL_ANSI, text)) ||
		((!parameters || text->size) && demangle_cxx(symbol, DMGL_ANSI, text)));
}
#else
static bool demangle(const char *symbol, bool parameters, struct pt_text *text)
{
	return false;
}
#endif

void pt_demangle(const char *symbol, bool parameters, struct pt_text *text)
{
	size_t length = strcspn(symbol, "@");
	bool mangled = symbol[0] == '_' && length <= PT_MAX_MANGLED;
	PT_AUTOFREE char *bare = mangled ? strndup(symbol, length) : NULL;

	pt_text_clear(text);
	text->failed = mangled && !bare;
	if (!(bare && demangle(bare, parameters, text)) && !text->failed) {
		pt_text_clear(text);
		pt_text_add(text, symbol, length);
	}
	if (!strcmp(symbol + length, "@plt"))
		pt_text_puts(text, "@plt");
}
