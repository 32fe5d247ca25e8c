// SPDX-License-Identifier: MIT
/* Choosing a tracer's events, by pattern and with filters. */
#include <limits.h>
#include <stdio.h>

#include "base/ascii.h"
#include "tracer/tracer.h"

/* The kernel takes a filter in one write of less than a page. */
#define LONGEST_FILTER 4095

struct match {
	const char *system, *name;
	const char *old_filter; /* once the new one has been tried */
};

struct choice {
	const struct pt_instance *instance;
	PT_VEC(struct match) matches;
	struct pt_arena arena;
};

static void choice_free(struct choice *choice)
{
	pt_vec_free(&choice->matches);
	pt_arena_free(&choice->arena);
}

static int list_events(struct pmutrace_tracer *tracer, struct pmutrace_error **err)
{
	struct pt_text *list = &tracer->available;

	/* It is read each time, because probes and modules add events. */
	PT_TRY(pt_tracer_read_file(tracer->tracefs, "available_events", list, err));
	for (size_t i = 0; i < list->size; i++)
		if (list->data[i] == '\n')
			list->data[i] = '\0';
	return 0;
}

static int find(struct pmutrace_tracer *tracer, const char *pattern, struct choice *choice,
		struct pmutrace_error **err)
{
	char *first = pt_arena_strdup(&choice->arena, pt_casecmp(pattern, "all") ? pattern : "*");
	const struct pt_text *list = &tracer->available;

	if (!first)
		return pt_no_memory(err);
	PT_TRY(list_events(tracer, err));

	char *second = first;

	strsep(&second, ":/");
	for (char *at = list->data, *next; at < list->data + list->size; at = next) {
		next = at + strlen(at) + 1;

		char *name = at, *system = strsep(&name, ":");

		if (!name)
			continue;

		bool matches = second ? pt_glob(*first ? first : "*", system, true) &&
						pt_glob(*second ? second : "*", name, true) :
					pt_glob(first, system, true) || pt_glob(first, name, true);

		if (matches && !pt_vec_push(&choice->matches, (struct match){ system, name, NULL }))
			return pt_no_memory(err);
	}
	if (choice->matches.count)
		return 0;
	pt_error_set(err, PMUTRACE_E_NOT_FOUND, 0, -1, "no trace event matches '%s'", pattern);
	pt_error_hint(err, "they are listed in %s/available_events", tracer->tracefs);
	return PMUTRACE_E_NOT_FOUND;
}

static const char *file_of(char path[PATH_MAX], const struct match *match, const char *file)
{
	snprintf(path, PATH_MAX, "events/%s/%s/%s", match->system, match->name, file);
	return path;
}

/* After a refusal the file holds the filter, a line with a caret, and the reason. */
static int explain_filter(const struct choice *choice, const struct match *match,
			  const char *filter, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	char path[PATH_MAX];

	PT_TRY(pt_instance_read(choice->instance, file_of(path, match, "filter"), &text, err));

	const char *reason = strstr(text.data, "parse_error: ");

	reason = reason ? strchr(reason, ' ') + 1 : "no reason is given";
	pt_error_set(err, PMUTRACE_E_SYNTAX, EINVAL, -1,
		     "the kernel refuses the filter '%s' for %s:%s: %.*s", filter, match->system,
		     match->name, (int)strcspn(reason, "\n"), reason);
	pt_error_hint(err, "the event's fields are in tracefs, in %s",
		      file_of(path, match, "format"));
	return PMUTRACE_E_SYNTAX;
}

static int set_filters(struct choice *choice, const char *filter, struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text old = { 0 };
	char path[PATH_MAX];

	pt_vec_for_each (match, &choice->matches) {
		PT_TRY(pt_instance_read(choice->instance, file_of(path, match, "filter"), &old,
					err));
		match->old_filter = strcmp(old.data, "none\n") ?
					    pt_arena_strdup(&choice->arena, old.data) :
					    "0";
		if (!match->old_filter)
			return pt_no_memory(err);

		int rc = pt_instance_try(choice->instance, path, filter);

		if (rc == -EINVAL)
			return explain_filter(choice, match, filter, err);
		if (rc)
			return pt_fail_errno(err, -rc, "cannot set the filter of %s:%s",
					     match->system, match->name);
	}
	return 0;
}

static void restore_filters(const struct choice *choice)
{
	char path[PATH_MAX];

	pt_vec_for_each (match, &choice->matches)
		if (match->old_filter)
			pt_instance_try(choice->instance, file_of(path, match, "filter"),
					match->old_filter);
}

/* Among many, an event that this machine cannot give does not spoil the rest. */
static int enable(struct pmutrace_tracer *tracer, const struct choice *choice,
		  struct pmutrace_error **err)
{
	size_t refused = 0;
	char path[PATH_MAX];

	pt_vec_for_each (match, &choice->matches) {
		int rc = pt_instance_try(choice->instance, file_of(path, match, "enable"), "1");

		if (!rc)
			continue;
		if (++refused == choice->matches.count || rc == -ENOMEM || rc == -EMFILE)
			return pt_fail_errno(err, -rc, "cannot enable %s:%s", match->system,
					     match->name);
		pt_log(tracer->reader.ctx, PMUTRACE_LOG_WARNING,
		       "the kernel cannot enable %s:%s (error %d)", match->system, match->name,
		       -rc);
	}
	return 0;
}

PT_EXPORT int pmutrace_tracer_add_events(struct pmutrace_tracer *tracer, uint32_t buffer,
					 const char *pattern, const char *filter,
					 struct pmutrace_error **err)
{
	PT_CLEANUP(choice_free) struct choice choice = { 0 };

	PT_TRY(pt_tracer_check(tracer, err));
	PT_REQUIRE(err, pattern && buffer < tracer->buffers.count);
	if (filter && strlen(filter) > LONGEST_FILTER)
		return pt_fail(err, PMUTRACE_E_LIMIT, "a filter has at most %d bytes",
			       LONGEST_FILTER);
	if (filter && !filter[strspn(filter, " \t\r\n")])
		return pt_fail(err, PMUTRACE_E_SYNTAX, "the filter for '%s' is empty", pattern);
	choice.instance = &tracer->buffers.items[buffer].instance;
	PT_TRY(find(tracer, pattern, &choice, err));
	pt_vec_for_each (match, &choice.matches)
		PT_TRY(pt_tracer_add_format(tracer, match->system, match->name, err));

	int rc = filter ? set_filters(&choice, filter, err) : 0;

	if (rc)
		restore_filters(&choice);
	return rc ?: enable(tracer, &choice, err);
}
