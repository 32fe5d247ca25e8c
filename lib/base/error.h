/* SPDX-License-Identifier: MIT */
/* Building errors. Every function accepts a NULL err, and then only passes the code on. */
#pragma once

#include <errno.h>
#include <pmutrace/error.h>

#include "base/util.h"

PT_COLD PT_PRINTF(5, 6) void pt_error_set(struct pmutrace_error **err, int code, int errnum,
					  int64_t position, const char *fmt, ...);

/* These store a new error and give its code: return pt_fail(err, PMUTRACE_E_INVALID, "..."). */
#define pt_fail_full(err, code, errnum, position, ...)                   \
	({                                                               \
		int code_ = (code);                                      \
		pt_error_set(err, code_, errnum, position, __VA_ARGS__); \
		code_;                                                   \
	})
#define pt_fail(err, code, ...) pt_fail_full(err, code, 0, -1, __VA_ARGS__)
/* The position is not added to the message, which should say "column N" or "offset N" itself. */
#define pt_fail_at(err, code, position, ...) pt_fail_full(err, code, 0, position, __VA_ARGS__)
/* The code follows from errnum, and the message gains ": " and the system's words for it. */
#define pt_fail_errno(err, errnum, ...)                        \
	({                                                     \
		int errnum_ = (errnum);                        \
		pt_error_set_errno(err, errnum_, __VA_ARGS__); \
		pt_errno_code(errnum_);                        \
	})

PT_COLD PT_PRINTF(3, 4) void pt_error_set_errno(struct pmutrace_error **err, int errnum,
						const char *fmt, ...);
PT_COLD void pt_error_set_no_memory(struct pmutrace_error **err);

static inline int pt_no_memory(struct pmutrace_error **err)
{
	pt_error_set_no_memory(err);
	return PMUTRACE_E_NO_MEMORY;
}

static inline int pt_errno_code(int errnum)
{
	if (errnum == ENOMEM)
		return PMUTRACE_E_NO_MEMORY;
	if (errnum == ENOENT || errnum == ESRCH)
		return PMUTRACE_E_NOT_FOUND;
	if (errnum == EACCES || errnum == EPERM)
		return PMUTRACE_E_PERMISSION;
	if (errnum == EMFILE || errnum == ENFILE)
		return PMUTRACE_E_LIMIT;
	return errnum == EBUSY ? PMUTRACE_E_BUSY : PMUTRACE_E_SYSTEM;
}

/* Refuse a public call whose required pointers are missing. */
#define PT_REQUIRE(err, condition)                                                            \
	do {                                                                                  \
		if (pt_unlikely(!(condition)))                                                \
			return pt_fail(err, PMUTRACE_E_INVALID, "%s: bad argument: needs %s", \
				       __func__, #condition);                                 \
	} while (0)

/* These amend the error that was just stored in *err. */
PT_PRINTF(2, 3) void pt_error_hint(struct pmutrace_error **err, const char *fmt, ...);
/* Put "text: " before the message. */
PT_PRINTF(2, 3) void pt_error_prefix(struct pmutrace_error **err, const char *fmt, ...);
void pt_error_position(struct pmutrace_error **err, int64_t position);
void pt_error_reason(struct pmutrace_error **err, enum pmutrace_reason reason);
/* Takes the cause over, even if err is NULL. */
void pt_error_cause(struct pmutrace_error **err, struct pmutrace_error *cause);

/* Give the caller a copy of an error that was kept, and return its code. */
int pt_error_copy(struct pmutrace_error **err, const struct pmutrace_error *kept);
/* Give the caller *local, which becomes NULL, and return its code. */
int pt_error_move(struct pmutrace_error **err, struct pmutrace_error **local);

static inline void pt_error_free_at(struct pmutrace_error **error)
{
	pmutrace_error_free(*error);
}
#define PT_AUTO_ERROR PT_CLEANUP(pt_error_free_at)
