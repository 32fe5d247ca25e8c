// SPDX-License-Identifier: MIT
#include "table/prometheus_name.h"

#include "base/ascii.h"

struct pt_base_unit pt_base_unit_of(const char *unit)
{
	static const struct {
		const char *unit;
		struct pt_base_unit base;
	} units[] = {
		{ "ns", { "seconds", 1, 1e9 } },
		{ "us", { "seconds", 1, 1e6 } },
		{ "ms", { "seconds", 1, 1e3 } },
		{ "msec", { "seconds", 1, 1e3 } },
		{ "s", { "seconds", 1, 1 } },
		{ "sec", { "seconds", 1, 1 } },
		{ "B", { "bytes", 1, 1 } },
		{ "bytes", { "bytes", 1, 1 } },
		{ "KiB", { "bytes", 0x1p10, 1 } },
		{ "MiB", { "bytes", 0x1p20, 1 } },
		{ "GiB", { "bytes", 0x1p30, 1 } },
		{ "KB", { "bytes", 1e3, 1 } },
		{ "MB", { "bytes", 1e6, 1 } },
		{ "GB", { "bytes", 1e9, 1 } },
		{ "MB/s", { "bytes_per_second", 1e6, 1 } },
		{ "GB/s", { "bytes_per_second", 1e9, 1 } },
		{ "MHz", { "hertz", 1e6, 1 } },
		{ "GHz", { "hertz", 1e9, 1 } },
		{ "Joules", { "joules", 1, 1 } },
		{ "%", { "ratio", 1, 100 } },
		{ "ratio", { "ratio", 1, 1 } },
	};

	for (size_t i = 0; i < PT_COUNT(units); i++)
		if (!pt_casecmp(unit, units[i].unit))
			return units[i].base;
	return (struct pt_base_unit){ "", 1, 1 };
}

static bool is_among(const char *words, const char *word, size_t length)
{
	for (size_t size; *words; words += size + 1) {
		size = strcspn(words, " ");
		if (size == length && !pt_ncasecmp(words, word, length))
			return true;
	}
	return false;
}

/* Whether Prometheus would take the word for a type, a part of a histogram, or a wrong unit. */
static bool misleads(const char *word, size_t length, bool ends_name)
{
	static const char *const scaled[] = { "seconds", "bytes", "joules" };

	for (size_t i = 0; i < PT_COUNT(scaled); i++) {
		size_t base = strlen(scaled[i]);

		if (length > base && !pt_ncasecmp(word + length - base, scaled[i], base))
			return true;
	}
	return is_among("s ms us ns sec b kb mb gb tb pb m h d bits minutes hours days weeks "
			"counter gauge histogram summary ",
			word, length) ||
	       (ends_name && is_among("count sum bucket total ", word, length));
}

static bool is_word(char c)
{
	return pt_is_alpha(c) || pt_is_digit(c);
}

/* A word that would mislead is joined to the one before it. */
static void add_words(struct pt_text *name, const char *text, size_t size, bool ends_name)
{
	while (size && !is_word(text[size - 1]))
		size--;
	for (size_t at = 0, length; at < size; at += length + 1) {
		for (length = 0; at + length < size && is_word(text[at + length]);)
			length++;
		if (length && !misleads(text + at, length, ends_name && at + length == size))
			pt_text_putc(name, '_');
		for (size_t i = 0; i < length; i++)
			pt_text_putc(name, pt_lower(text[at + i]));
	}
}

/* Without an event's modifiers, so that a fall-back to user space changes a label and not the name.
 */
static size_t stem_length(const char *subject)
{
	size_t size = strlen(subject), end = size;

	while (end && strchr("ukhIGHpPSDWebX", subject[end - 1]))
		end--;
	return end > 1 && (subject[end - 1] == ':' || subject[end - 1] == '/') ? end - 1 : size;
}

void pt_prometheus_name(struct pt_text *name, const char *stem, const char *subject,
			const char *unit, bool counter)
{
	size_t unit_size = strlen(unit);

	pt_text_clear(name);
	pt_text_puts(name, "pmutrace");
	add_words(name, stem, strlen(stem), false);
	add_words(name, subject, stem_length(subject), !counter && !unit_size);
	if (unit_size && !name->failed &&
	    (name->size < unit_size || strcmp(name->data + name->size - unit_size, unit) != 0))
		pt_text_printf(name, "_%s", unit);
	if (counter)
		pt_text_puts(name, "_total");
}
