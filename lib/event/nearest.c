// SPDX-License-Identifier: MIT
#include "event/nearest.h"

#include "base/ascii.h"
#include "base/text.h"

/* The edits between two names, a swap of neighbours being one; or more than limit. */
static unsigned int edits(struct pt_span a, const char *b, size_t length, unsigned int limit)
{
	unsigned int rows[3][PT_MAX_NAME + 1] = { 0 };

	for (size_t j = 0; j <= length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a.length; i++) {
		unsigned int *row = rows[i % 3], *above = rows[(i + 2) % 3],
			     *top = rows[(i + 1) % 3];
		unsigned int least = row[0] = i;
		char letter = pt_lower(a.at[i - 1]);

		for (size_t j = 1; j <= length; j++) {
			unsigned int best = above[j - 1] + (letter != pt_lower(b[j - 1]));

			best = PT_MIN(best, PT_MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && letter == pt_lower(b[j - 2]) &&
			    pt_lower(a.at[i - 2]) == pt_lower(b[j - 1]))
				best = PT_MIN(best, top[j - 2] + 1);
			row[j] = best;
			least = PT_MIN(least, best);
		}
		if (least > limit)
			return least;
	}
	return rows[a.length % 3][length];
}

void pt_nearest_offer(struct pt_nearest *nearest, const char *name)
{
	struct pt_span wanted = nearest->wanted;
	size_t length = strlen(name), at = nearest->count;
	unsigned int limit = 1 + wanted.length / 4, distance = limit + 1;

	if (length > PT_MAX_NAME || wanted.length > PT_MAX_NAME)
		return;
	if (length <= wanted.length + limit && wanted.length <= length + limit)
		distance = edits(wanted, name, length, limit);
	/* The first part of a name, such as a family without its umask, is as good as a slip. */
	if (distance > 1 && wanted.length > 2 && !pt_ncasecmp(wanted.at, name, wanted.length))
		distance = PT_MIN(limit, 2);
	if (distance > limit)
		return;
	for (size_t i = 0; i < nearest->count; i++)
		if (!strcmp(nearest->best[i].name, name))
			return;
	for (; at && nearest->best[at - 1].distance > distance; at--)
		if (at < PT_NEAREST)
			nearest->best[at] = nearest->best[at - 1];
	if (at == PT_NEAREST)
		return;
	nearest->best[at].distance = distance;
	memcpy(nearest->best[at].name, name, length + 1);
	nearest->count += nearest->count < PT_NEAREST;
}

void pt_nearest_hint(const struct pt_nearest *nearest, const char *advice,
		     struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text hint = { 0 };

	for (size_t i = 0; i < nearest->count; i++)
		pt_text_printf(&hint, "%s%s", i ? ", " : "the nearest names are ",
			       nearest->best[i].name);
	if (advice)
		pt_text_printf(&hint, "%s%s", hint.size ? "; " : "", advice);
	if (hint.size && !hint.failed)
		pt_error_hint(err, "%s", hint.data);
}
