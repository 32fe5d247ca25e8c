// SPDX-License-Identifier: MIT
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/printable.h"

struct pmutrace_error {
	int code;
	int errnum;
	enum pmutrace_reason reason;
	int64_t position;
	char *message;
	char *hint;
	char *description; /* NULL if it would be the same as the message */
	struct pmutrace_error *cause;
};

/* Stands in for an error that could not be allocated. It is never written or freed. */
static const struct pmutrace_error no_memory = {
	.code = PMUTRACE_E_NO_MEMORY,
	.errnum = ENOMEM,
	.position = -1,
	.message = (char *)"out of memory",
};

static struct pmutrace_error *amendable(struct pmutrace_error **err)
{
	return err && *err != &no_memory ? *err : NULL;
}

static char *format(const char *fmt, va_list args)
{
	struct pt_text text = { 0 };

	pt_text_vprintf(&text, fmt, args);
	return pt_text_take(&text);
}

static void describe(struct pmutrace_error *error)
{
	struct pt_text text = { 0 };

	pt_printable_puts(&text, error->message);
	for (const struct pmutrace_error *cause = error->cause; cause; cause = cause->cause) {
		pt_text_puts(&text, "\n  cause: ");
		pt_printable_puts(&text, cause->message);
	}
	for (const struct pmutrace_error *each = error; each; each = each->cause) {
		if (!each->hint)
			continue;
		pt_text_puts(&text, "\n  hint: ");
		pt_printable_puts(&text, each->hint);
	}
	free(error->description);
	error->description = pt_text_take(&text);
}

void pt_error_set_no_memory(struct pmutrace_error **err)
{
	if (err)
		*err = (struct pmutrace_error *)&no_memory;
}

/* Takes the message over. */
static void store(struct pmutrace_error **err, int code, int errnum, int64_t position,
		  char *message)
{
	struct pmutrace_error *error = message ? malloc(sizeof(*error)) : NULL;

	if (!error) {
		free(message);
		pt_error_set_no_memory(err);
		return;
	}
	*error = (struct pmutrace_error){
		.code = code,
		.errnum = errnum,
		.position = position,
		.message = message,
	};
	if (pt_printable_span(message, strlen(message)) < strlen(message))
		describe(error);
	*err = error;
}

void pt_error_set(struct pmutrace_error **err, int code, int errnum, int64_t position,
		  const char *fmt, ...)
{
	va_list args;

	if (!err)
		return;
	va_start(args, fmt);
	store(err, code, errnum, position, format(fmt, args));
	va_end(args);
}

void pt_error_set_errno(struct pmutrace_error **err, int errnum, const char *fmt, ...)
{
	struct pt_text text = { 0 };
	va_list args;

	if (!err)
		return;
	va_start(args, fmt);
	pt_text_vprintf(&text, fmt, args);
	va_end(args);

	/* Unlike strerror(), this is not translated. */
	const char *words = strerrordesc_np(errnum);

	pt_text_printf(&text, ": %s", words ? words : "Unknown error");
	store(err, pt_errno_code(errnum), errnum, -1, pt_text_take(&text));
}

void pt_error_hint(struct pmutrace_error **err, const char *fmt, ...)
{
	struct pmutrace_error *error = amendable(err);
	va_list args;

	if (!error)
		return;
	va_start(args, fmt);
	char *hint = format(fmt, args);
	va_end(args);
	free(error->hint);
	error->hint = hint;
	describe(error);
}

void pt_error_prefix(struct pmutrace_error **err, const char *fmt, ...)
{
	struct pmutrace_error *error = amendable(err);
	struct pt_text text = { 0 };
	va_list args;

	if (!error)
		return;
	va_start(args, fmt);
	pt_text_vprintf(&text, fmt, args);
	va_end(args);
	pt_text_printf(&text, ": %s", error->message);

	char *message = pt_text_take(&text);

	if (!message)
		return;
	free(error->message);
	error->message = message;
	describe(error);
}

void pt_error_position(struct pmutrace_error **err, int64_t position)
{
	struct pmutrace_error *error = amendable(err);

	if (error)
		error->position = position;
}

void pt_error_reason(struct pmutrace_error **err, enum pmutrace_reason reason)
{
	struct pmutrace_error *error = amendable(err);

	if (error)
		error->reason = reason;
}

void pt_error_cause(struct pmutrace_error **err, struct pmutrace_error *cause)
{
	struct pmutrace_error *error = amendable(err);

	if (!error) {
		pmutrace_error_free(cause);
		return;
	}
	pmutrace_error_free(error->cause);
	error->cause = cause;
	describe(error);
}

int pt_error_copy(struct pmutrace_error **err, const struct pmutrace_error *kept)
{
	pt_error_set(err, kept->code, kept->errnum, kept->position, "%s", kept->message);
	pt_error_reason(err, kept->reason);
	if (kept->hint)
		pt_error_hint(err, "%s", kept->hint);
	if (err && kept->cause) {
		struct pmutrace_error *cause = NULL;

		pt_error_copy(&cause, kept->cause);
		pt_error_cause(err, cause);
	}
	return kept->code;
}

int pt_error_move(struct pmutrace_error **err, struct pmutrace_error **local)
{
	struct pmutrace_error *error = pt_take(*local);
	int code = pmutrace_error_code(error);

	if (err && error)
		*err = error;
	else
		pmutrace_error_free(error);
	return code;
}

PT_EXPORT int pmutrace_error_code(const struct pmutrace_error *error)
{
	return error ? error->code : 0;
}

PT_EXPORT uint32_t pmutrace_error_reason(const struct pmutrace_error *error)
{
	while (error && !error->reason)
		error = error->cause;
	return error ? error->reason : PMUTRACE_REASON_NONE;
}

PT_EXPORT const char *pmutrace_error_message(const struct pmutrace_error *error)
{
	return error ? error->message : "no error";
}

PT_EXPORT const char *pmutrace_error_hint(const struct pmutrace_error *error)
{
	return error && error->hint ? error->hint : "";
}

PT_EXPORT int pmutrace_error_errno(const struct pmutrace_error *error)
{
	return error ? error->errnum : 0;
}

PT_EXPORT int64_t pmutrace_error_position(const struct pmutrace_error *error)
{
	return error ? error->position : -1;
}

PT_EXPORT const struct pmutrace_error *pmutrace_error_cause(const struct pmutrace_error *error)
{
	return error ? error->cause : NULL;
}

PT_EXPORT const char *pmutrace_error_describe(const struct pmutrace_error *error)
{
	return error && error->description ? error->description : pmutrace_error_message(error);
}

PT_EXPORT void pmutrace_error_free(struct pmutrace_error *error)
{
	while (error && error != &no_memory) {
		struct pmutrace_error *cause = error->cause;

		free(error->message);
		free(error->hint);
		free(error->description);
		free(error);
		error = cause;
	}
}
