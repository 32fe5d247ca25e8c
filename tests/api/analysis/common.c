// SPDX-License-Identifier: MIT
#include "common.h"

struct pmutrace_profile *profile;
const char *notes;
static uint32_t first_event;

void new_profile(const char *event, uint32_t unit)
{
	pmutrace_profile_free(profile);
	ck_ok(pmutrace_profile_new(NULL, NULL, &profile, &test_error));
	ck_ok(pmutrace_profile_add_event(profile, event, unit, &first_event, &test_error));
}

void add_sample(int32_t tid, uint64_t time, const char *stack, uint64_t weight)
{
	struct pmutrace_profile_sample sample = {
		time, weight, first_event, 0, tid / 10 * 10, tid
	};
	char *rest = *stack ? (char *)test_format("%s", stack) : NULL;

	while (rest) {
		char *name = strsep(&rest, ";"), *line = strchr(name, ':');
		struct pmutrace_profile_frame frame = { .library = "app" };

		if (line) {
			*line = '\0';
			frame.file = "app.c";
			frame.line = atoi(line + 1);
		}
		if (strchr(name, '!'))
			frame.library = strsep(&name, "!");
		frame.function = name;
		ck_ok(pmutrace_profile_add_stack(profile, sample.stack, &frame, sizeof(frame), 1,
						 &sample.stack, &test_error));
	}
	ck_ok(pmutrace_profile_add_samples(profile, &sample, sizeof(sample), 1, &test_error));
}

const char *rows_of(struct pmutrace_table *table)
{
	struct pmutrace_table_write_options options = { sizeof(options),
							.format = PMUTRACE_TABLE_CSV };

	unlink("rows.csv");
	ck_ok(pmutrace_table_write(table, "rows.csv", &options, &test_error));
	notes = test_format("%s", pmutrace_table_notes(table));
	pmutrace_table_free(table);
	return strchr(test_read_file("rows.csv", NULL), '\n') + 1;
}
