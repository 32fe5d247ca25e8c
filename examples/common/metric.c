// SPDX-License-Identifier: MIT
#include "metric.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "context.h"

#define MAX_SETTINGS 1024

static struct {
	const char *text;
	bool is_literal;
} settings[MAX_SETTINGS];
static size_t setting_count;

static double literal_value(const char *setting)
{
	const char *text = strchr(setting, '=') + 1;
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end || !isfinite(value))
		cli_usage("--set needs a number, not '%s'", text);
	return value;
}

bool metric_option(int option, const char *value)
{
	bool is_literal = option == METRIC_OPTION_SET;

	if (!is_literal && option != METRIC_OPTION_DEFINE)
		return false;
	if (!strchr(value, '=') || value[*value == '#'] == '=')
		cli_usage("expected %s, not '%s'", is_literal ? "#NAME=NUMBER" : "NAME=EXPR",
			  value);
	if (setting_count == MAX_SETTINGS)
		cli_usage("--set and --define may be given at most %d times", MAX_SETTINGS);
	if (is_literal)
		literal_value(value);
	settings[setting_count].text = value;
	settings[setting_count++].is_literal = is_literal;
	return true;
}

void metric_join(char **list, const char *name)
{
	size_t size = (*list ? strlen(*list) : 0) + strlen(name) + 2;
	char *longer = cli_alloc(size, 1);

	snprintf(longer, size, "%s%s%s", *list ? *list : "", *list ? "," : "", name);
	free(*list);
	*list = longer;
}

static void apply(struct pmutrace_context *context, const char *setting, bool is_literal)
{
	size_t length = strcspn(setting, "=");
	struct pmutrace_metric_info info = { .expression = setting + length + 1 };

	while (length && setting[length - 1] == ' ')
		length--;

	char *name = memcpy(cli_alloc(length + 1, 1), setting, length);

	info.name = name;

	int rc = is_literal ?
			 pmutrace_context_set_literal(context, name, literal_value(setting),
						      &cli_error) :
			 pmutrace_context_define_metric(context, &info, sizeof(info), &cli_error);

	free(name);
	cli_check(rc);
}

struct pmutrace_context *metric_context(void)
{
	struct pmutrace_context *context = context_get();

	for (size_t i = 0; i < setting_count; i++)
		apply(context, settings[i].text, settings[i].is_literal);
	setting_count = 0;
	return context;
}
