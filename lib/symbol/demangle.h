/* SPDX-License-Identifier: MIT */
/* Readable names for C++ and Rust symbols. */
#pragma once

#include "base/text.h"

/* Substitutions let a short symbol expand without bound; past this it stays as it is. */
#define PT_MAX_DEMANGLED 8192

/*
 * Replace the text with the symbol's readable name, less any "@VERSION". A symbol that is not
 * mangled, or not understood, stays as it is.
 */
void pt_demangle(const char *symbol, struct pt_text *text);

/* These append to the text, and return false if the symbol is not of their kind. */
bool pt_demangle_rust_legacy(const char *symbol, struct pt_text *text);
bool pt_demangle_rust_v0(const char *symbol, struct pt_text *text);
/* Append a character as UTF-8. False if it is not one that a name can hold. */
bool pt_demangle_put_code(struct pt_text *text, uint64_t code);
