// SPDX-License-Identifier: MIT
/*
 * The spans and labels of an application. Any thread may add them, so they wait in the profile's
 * inbox until the thread that uses the profile takes them in.
 */
#include "base/clock.h"
#include "profile/profile.h"

/* In the inbox, each is followed by its name and its value, both with their NULs. */
struct annotation {
	uint64_t start, end;
	int32_t pid, tid;
	bool is_span;
};

static int post(struct pmutrace_profile *profile, struct annotation annotation, const char *name,
		const char *value, struct pmutrace_error **err)
{
	struct pt_text *items = &profile->inbox.items;
	size_t name_size = strlen(name) + 1, value_size = strlen(value) + 1;

	annotation.tid = annotation.tid ?: gettid();

	PT_LOCK(&profile->inbox.lock);

	if (!pt_text_reserve(items, sizeof(annotation) + name_size + value_size)) {
		items->failed = false;
		return pt_no_memory(err);
	}
	pt_text_add(items, &annotation, sizeof(annotation));
	pt_text_add(items, name, name_size);
	pt_text_add(items, value, value_size);
	return 0;
}

PT_EXPORT int pmutrace_profile_set_label(struct pmutrace_profile *profile, int32_t tid,
					 uint64_t time_ns, const char *key, const char *value,
					 struct pmutrace_error **err)
{
	static const char *const taken[] = { "process", "thread", "pid", "tid" };

	PT_REQUIRE(err, profile && tid >= 0 && key && *key);
	for (size_t i = 0; i < PT_COUNT(taken); i++)
		if (!strcmp(key, taken[i]))
			return pt_fail(err, PMUTRACE_E_INVALID,
				       "every sample has the label '%s' already", key);
	return post(profile,
		    (struct annotation){ .start = time_ns ?: pt_monotonic_ns(), .tid = tid }, key,
		    value ?: "", err);
}

PT_EXPORT int pmutrace_profile_add_span(struct pmutrace_profile *profile, int32_t pid, int32_t tid,
					uint64_t start_ns, uint64_t end_ns, const char *name,
					struct pmutrace_error **err)
{
	PT_REQUIRE(err, profile && pid >= 0 && tid >= 0 && name && *name);

	struct annotation span = { .start = start_ns,
				   .end = end_ns ?: pt_monotonic_ns(),
				   .pid = pid ?: getpid(),
				   .tid = tid,
				   .is_span = true };

	if (span.end < span.start)
		return pt_fail(err, PMUTRACE_E_INVALID, "the span '%s' ends before it starts",
			       name);
	return post(profile, span, name, "", err);
}

static void add_span(struct pmutrace_profile *profile, const struct annotation *span, uint32_t name)
{
	struct pt_marker_kind kind = { .name = pt_profile_string(profile, PT_SPAN_KIND),
				       .label = pt_profile_string(profile, "{marker.name}"),
				       .flags = PT_MARKER_IN_TIMELINE | PT_MARKER_NESTED };
	struct pt_marker marker = { .start = span->start,
				    .end = span->end,
				    .name = name,
				    .kind = pt_profile_marker_kind(profile, &kind, NULL),
				    .phase = PT_MARKER_INTERVAL,
				    .category = PT_CATEGORY_MARK };

	pt_profile_marker(profile, pt_profile_thread(profile, span->pid, span->tid, span->start),
			  &marker, NULL);
}

static struct pt_text empty_inbox(struct pt_inbox *inbox)
{
	PT_LOCK(&inbox->lock);
	struct pt_text items = inbox->items;

	inbox->items = (struct pt_text){ 0 };
	return items;
}

void pt_profile_take_inbox(struct pmutrace_profile *profile)
{
	PT_AUTO_TEXT struct pt_text items = empty_inbox(&profile->inbox);

	for (size_t at = 0; at < items.size;) {
		const char *name = items.data + at + sizeof(struct annotation);
		const char *value = name + strlen(name) + 1;
		struct annotation annotation;

		memcpy(&annotation, items.data + at, sizeof(annotation));
		at = value + strlen(value) + 1 - items.data;
		if (annotation.is_span) {
			add_span(profile, &annotation, pt_profile_string(profile, name));
			continue;
		}

		struct pt_label label = { .time = annotation.start,
					  .tid = annotation.tid,
					  .order = profile->labels.count,
					  .key = pt_profile_string(profile, name),
					  .value = pt_profile_string(profile, value) };

		pt_profile_got(profile, pt_vec_push(&profile->labels, label));
	}
}
