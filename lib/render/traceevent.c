// SPDX-License-Identifier: MIT
#include "render/traceevent.h"

#include "base/context.h"

#if PT_HAVE_TRACEEVENT

#include <event-parse.h>

/* libtraceevent keeps state outside its handles. Freeing one touches none of it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Out of memory, libtraceevent drops part of the event and still succeeds; only errno tells. */
struct tep_handle *pt_tep_new(const struct pt_text *description, bool big_endian)
{
	PT_LOCK(&lock);
	struct tep_handle *tep = tep_alloc();
	struct tep_event *event = NULL;

	if (!tep)
		return NULL;
	tep_set_long_size(tep, 8);
	tep_set_file_bigendian(tep, big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	errno = 0;
	if (!tep_parse_format(tep, &event, description->data, description->size, "own") && event &&
	    !(event->flags & TEP_EVENT_FL_FAILED) && errno != ENOMEM)
		return tep;

	int cause = errno;

	tep_free(tep);
	errno = cause;
	return NULL;
}

void pt_tep_print(struct tep_handle *tep, const struct pt_text *record, struct pt_text *out)
{
	struct tep_record theirs = { .data = record->data, .size = record->size };

	/* libtraceevent prints straight into our text, which is given room so that it seldom grows.
	 */
	if (!pt_text_reserve(out, TRACE_SEQ_BUF_SIZE + 4 * record->size))
		return;

	PT_LOCK(&lock);
	struct trace_seq line = { .buffer = out->data,
				  .buffer_size = PT_MIN(out->capacity, INT32_MAX),
				  .len = out->size,
				  .state = TRACE_SEQ__GOOD };

	errno = 0;
	tep_print_event(tep, &line, &theirs, "%s", TEP_PRINT_INFO);
	*out = (struct pt_text){ line.buffer, line.len, line.buffer_size,
				 out->failed || errno == ENOMEM || line.state != TRACE_SEQ__GOOD };
}

void pt_tep_free(struct tep_handle *tep)
{
	tep_free(tep);
}

#else

struct tep_handle *pt_tep_new(const struct pt_text *description, bool big_endian)
{
	errno = ENOSYS;
	return NULL;
}

void pt_tep_print(struct tep_handle *tep, const struct pt_text *record, struct pt_text *out)
{
}

void pt_tep_free(struct tep_handle *tep)
{
}

#endif
