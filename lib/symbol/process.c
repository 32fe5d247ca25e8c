// SPDX-License-Identifier: MIT
#include "symbol/process.h"

#include <stdio.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/file.h"

#define MAX_TEXT (1U << 20) /* status lists the groups, of which there may be 65,536 */
#define FIELDS_TO_START_TIME 20 /* in stat, after the name */

static bool read_file(int32_t pid, const char *name, struct pt_text *text)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	pt_text_clear(text);
	return !pt_file_read(AT_FDCWD, path, MAX_TEXT, text, NULL);
}

/* The numbers of a line of status. If there are more than fit, the last place gets the last. */
static void read_numbers(const char *status, const char *label, uint64_t *numbers, size_t count)
{
	const char *at = strstr(status, label);

	at = at ? at + strlen(label) : NULL;
	for (size_t i = 0; at && *at == '\t'; i++)
		at = pt_scan_u64(at + 1, 10, &numbers[PT_MIN(i, count - 1)]);
}

bool pt_process_facts_read(int32_t pid, struct pt_process_facts *facts)
{
	struct pt_process_facts found = { .inner_pid = pid };
	PT_AUTO_TEXT struct pt_text text = { 0 };
	const char *at = read_file(pid, "stat", &text) ? strrchr(text.data, ')') : NULL;

	for (int i = 0; at && i < FIELDS_TO_START_TIME; i++)
		at = strchr(at + 1, ' ');
	if (!at || !pt_scan_u64(at + 1, 10, &found.start_ticks) || !read_file(pid, "status", &text))
		return false;

	uint64_t now = pt_clock_ns(CLOCK_REALTIME);

	found.start_ns = now - pt_clock_ns(CLOCK_BOOTTIME) +
			 pt_mul_div(found.start_ticks, PT_NS_PER_S, sysconf(_SC_CLK_TCK));
	read_numbers(text.data, "\nUid:", found.uids, PT_COUNT(found.uids));
	read_numbers(text.data, "\nNSpid:", &found.inner_pid, 1);
	*facts = found;
	return true;
}
