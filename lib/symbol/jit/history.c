// SPDX-License-Identifier: MIT
#include "symbol/jit/history.h"

#include "base/text.h"

/* V8 marks a function's tier with one character after the colon, but it is one function. */
static size_t tier_prefix(const char *name, size_t size)
{
	static const char *const kinds[] = { "JS:", "LazyCompile:", "Function:",
					     "InterpretedFunction:" };

	for (size_t i = 0; i < PT_COUNT(kinds); i++) {
		size_t length = strlen(kinds[i]);

		if (size > length + 1 && !memcmp(name, kinds[i], length) && name[length] &&
		    strchr("~^+*", name[length]))
			return length + 1 + (name[length + 1] == '\'');
	}
	return 0;
}

uint32_t pt_jit_history_name(struct pt_jit_history *history, const char *name, size_t size)
{
	size_t prefix = tier_prefix(name, size);
	PT_AUTO_TEXT struct pt_text text = { 0 };

	if (!prefix)
		return pt_intern_add(&history->names->all, name, size);
	pt_text_puts(&text, "JS:");
	pt_text_add(&text, name + prefix, size - prefix);
	return text.failed ? PT_NONE : pt_intern_add(&history->names->all, text.data, text.size);
}

static bool apply(struct pt_jit_history *history, const struct pt_jit_entry *entry)
{
	return pt_overlay_put(
		&history->present,
		(struct pt_piece){ entry->start, entry->end, 0, entry->name, history->process });
}

/* Mark what an entry with no time takes from other functions. */
static bool contest(struct pt_jit_history *history, const struct pt_jit_entry *entry)
{
	for (const struct pt_piece *old = pt_overlay_from(&history->present, entry->start);
	     old && old->start < entry->end; old = pt_overlay_from(&history->present, old->end))
		if (old->value != entry->name &&
		    !pt_overlay_put(&history->contested,
				    (struct pt_piece){ PT_MAX(old->start, entry->start),
						       PT_MIN(old->end, entry->end) }))
			return false;
	return true;
}

bool pt_jit_history_add(struct pt_jit_history *history, struct pt_jit_entry entry)
{
	if (!entry.latest && !history->pending.count)
		return (!history->contested_until || contest(history, &entry)) &&
		       apply(history, &entry);
	return history->pending.count < PT_NONE && pt_vec_push(&history->pending, entry);
}

bool pt_jit_history_inherit(struct pt_jit_history *history, const struct pt_jit_history *parent,
			    uint64_t time)
{
	if (!pt_overlay_copy(&history->present, &parent->present))
		return false;
	for (const struct pt_piece *doubt = pt_overlay_from(&parent->contested, 0);
	     doubt && time < parent->contested_until;
	     doubt = pt_overlay_from(&parent->contested, doubt->end))
		if (!pt_overlay_put(&history->present,
				    (struct pt_piece){ doubt->start, doubt->end, 0, PT_NONE,
						       parent->process }))
			return false;
	/* An entry that may or may not have come before the fork counts only if it replaces none.
	 */
	for (size_t i = parent->applied;
	     i < parent->pending.count && parent->pending.items[i].earliest <= time; i++) {
		const struct pt_jit_entry *entry = &parent->pending.items[i];
		const struct pt_piece *old = pt_overlay_from(&parent->present, entry->start);
		bool replaces = old && old->start < entry->end && old->value != PT_NONE &&
				old->value != entry->name;

		if (!pt_overlay_put(&history->present,
				    (struct pt_piece){ entry->start, entry->end, 0,
						       replaces ? PT_NONE : entry->name,
						       parent->process }))
			return false;
	}
	return true;
}

static bool list_coming(struct pt_jit_history *history)
{
	history->pending.count -= history->applied;
	memmove(history->pending.items, history->pending.items + history->applied,
		history->pending.count * sizeof(*history->pending.items));
	history->applied = 0;
	pt_overlay_clear(&history->coming);
	for (uint32_t i = history->pending.count; i--;) {
		const struct pt_jit_entry *entry = &history->pending.items[i];

		if (entry->name != PT_NONE &&
		    !pt_overlay_put(&history->coming,
				    (struct pt_piece){ entry->start, entry->end, 0, i }))
			return false;
	}
	return true;
}

bool pt_jit_history_advance(struct pt_jit_history *history, uint64_t time, bool added)
{
	for (; history->applied < history->pending.count; history->applied++) {
		if (history->pending.items[history->applied].latest > time)
			return !added || list_coming(history);
		if (!apply(history, &history->pending.items[history->applied]))
			return false;
	}
	pt_vec_free(&history->pending);
	pt_overlay_clear(&history->coming);
	history->applied = 0;
	return true;
}

uint64_t pt_jit_history_next_change(const struct pt_jit_history *history, uint64_t time)
{
	uint64_t settled = history->contested.slots.count && time < history->contested_until ?
				   history->contested_until :
				   UINT64_MAX;

	if (history->applied == history->pending.count)
		return settled;

	const struct pt_jit_entry *next = &history->pending.items[history->applied];

	return PT_MIN(next->earliest > time ? next->earliest : next->latest, settled);
}

struct pt_jit_function pt_jit_history_find(const struct pt_jit_history *history, uint64_t address,
					   uint64_t time)
{
	const struct pt_interned *names = history->names->all.all.items;
	const struct pt_piece *now = pt_overlay_find(&history->present, address),
			      *later = pt_overlay_find(&history->coming, address);
	const struct pt_jit_entry *next = later && later->value >= history->applied ?
						  &history->pending.items[later->value] :
						  NULL;

	if (time < history->contested_until && pt_overlay_find(&history->contested, address))
		return (struct pt_jit_function){ .unnamed = PMUTRACE_UNNAMED_JIT_REPLACED };
	if (!now || now->value == PT_NONE)
		return next ? (struct pt_jit_function){ names[next->name].bytes, next->start } :
			      (struct pt_jit_function){ .unnamed = PMUTRACE_UNNAMED_JIT_UNLISTED };
	if (next && next->earliest <= time && next->name != now->value)
		return (struct pt_jit_function){ .unnamed = PMUTRACE_UNNAMED_JIT_REPLACED };
	return (struct pt_jit_function){ names[now->value].bytes, now->start - now->offset,
					 now->mark != history->process };
}

void pt_jit_history_free(struct pt_jit_history *history)
{
	pt_overlay_clear(&history->present);
	pt_overlay_clear(&history->contested);
	pt_overlay_clear(&history->coming);
	pt_vec_free(&history->pending);
	history->applied = 0;
}
