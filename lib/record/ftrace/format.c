// SPDX-License-Identifier: MIT
#include "record/ftrace/format.h"

#include "base/ascii.h"
#include "base/map.h"

/* Larger than any ring-buffer record, and small enough that sums of two cannot overflow. */
#define MAX_FIELD_EXTENT (1U << 27)

static struct pt_span trim(const char *start, const char *end)
{
	while (start < end && pt_is_space(*start))
		start++;
	while (start < end && pt_is_space(end[-1]))
		end--;
	return (struct pt_span){ start, end - start };
}

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

/* What follows the key on the first line that starts with it, or NULL. */
static const char *find_line(const char *text, const char *key)
{
	while (*text) {
		const char *value = pt_skip_prefix(skip_blanks(text), key);

		if (value)
			return skip_blanks(value);
		text = strchrnul(text, '\n');
		text += *text == '\n';
	}
	return NULL;
}

bool pt_event_format_identify(struct pt_event_format *format, struct pt_arena *arena)
{
	const char *name = find_line(format->text.data, "name:");
	const char *id = find_line(format->text.data, "ID:");
	struct pt_span span = name ? trim(name, strchrnul(name, '\n')) : (struct pt_span){ "", 0 };
	uint64_t number;

	format->id = id && pt_scan_u64(id, 10, &number) && number < PT_NONE ? number : PT_NONE;
	format->name = pt_arena_copy(arena, span.data, span.size);
	return format->name;
}

static bool attribute(struct pt_span line, const char *key, uint32_t *value)
{
	const char *at = memmem(line.data, line.size, key, strlen(key));
	uint64_t number;

	if (!at || !pt_scan_u64(skip_blanks(at + strlen(key)), 10, &number) ||
	    number > MAX_FIELD_EXTENT)
		return false;
	*value = number;
	return true;
}

static bool is_word_char(char c)
{
	return pt_is_alpha(c) || pt_is_digit(c) || c == '_';
}

static bool has_word(const char *type, const char *word)
{
	size_t size = strlen(word);

	for (const char *at = type; (at = strstr(at, word)); at++)
		if ((at == type || !is_word_char(at[-1])) && !is_word_char(at[size]))
			return true;
	return false;
}

/* For arrays whose declaration gives no count. The first word that the type has decides. */
static uint32_t size_of_type(const char *type, unsigned int long_size)
{
	static const struct {
		const char *word;
		uint8_t size; /* 0 for a long */
	} sizes[] = {
		{ "long long", 8 }, { "long", 0 },     { "size_t", 0 },	  { "cpumask_t", 0 },
		{ "char", 1 },	    { "short", 2 },    { "int", 4 },	  { "unsigned", 4 },
		{ "pid_t", 4 },	    { "u16", 2 },      { "s16", 2 },	  { "__u16", 2 },
		{ "__s16", 2 },	    { "uint16_t", 2 }, { "int16_t", 2 },  { "u32", 4 },
		{ "s32", 4 },	    { "__u32", 4 },    { "__s32", 4 },	  { "uint32_t", 4 },
		{ "int32_t", 4 },   { "u64", 8 },      { "s64", 8 },	  { "__u64", 8 },
		{ "__s64", 8 },	    { "int64_t", 8 },  { "uint64_t", 8 },
	};

	if (strchr(type, '*'))
		return long_size;
	for (size_t i = 0; i < PT_COUNT(sizes); i++)
		if (has_word(type, sizes[i].word))
			return sizes[i].size ? sizes[i].size : long_size;
	return 1;
}

static bool is_integer_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static enum pt_field_place find_place(const struct pmutrace_field_info *info)
{
	if (info->size == 4 && has_word(info->declaration, "__data_loc"))
		return PT_FIELD_DATA_LOC;
	if (info->size == 4 && has_word(info->declaration, "__rel_loc"))
		return PT_FIELD_REL_LOC;
	return info->size ? PT_FIELD_FIXED : PT_FIELD_TAIL;
}

static void classify(struct pt_field *field, unsigned int long_size)
{
	struct pmutrace_field_info *info = &field->info;
	const char *type = info->declaration, *bracket = strchr(type, '['), *end;
	bool pointer = strchr(type, '*');
	uint64_t count;

	field->place = find_place(info);
	info->flags |= (pointer ? PMUTRACE_FIELD_POINTER : 0) |
		       (field->place != PT_FIELD_FIXED ? PMUTRACE_FIELD_DYNAMIC : 0) |
		       (pt_skip_prefix(info->name, "common_") ? PMUTRACE_FIELD_COMMON : 0);
	if (!bracket && field->place == PT_FIELD_FIXED) {
		bool integer = is_integer_size(info->size);

		info->type = integer ? PMUTRACE_FIELD_INTEGER : PMUTRACE_FIELD_ARRAY;
		info->element_size = integer ? info->size : 1;
		return;
	}
	info->type = has_word(type, "char") && !has_word(type, "unsigned") && !pointer ?
			     PMUTRACE_FIELD_STRING :
			     PMUTRACE_FIELD_ARRAY;
	info->element_size = size_of_type(type, long_size);
	if (field->place != PT_FIELD_FIXED)
		return;
	end = pt_scan_u64(bracket + 1, 0, &count);
	if (end && !strcmp(end, "]") && count && info->size % count == 0 &&
	    is_integer_size(info->size / count))
		info->element_size = info->size / count;
	else if (info->size % info->element_size)
		info->element_size = 1;
}

/* Split "char comm[16]" into the name "comm" and the type "char[16]". */
static bool name_field(struct pt_field *field, struct pt_span declared, struct pt_arena *arena)
{
	const char *end = declared.data + declared.size, *suffix = end, *name;

	while (suffix > declared.data && suffix[-1] == ']') {
		const char *open = memrchr(declared.data, '[', suffix - declared.data);

		if (!open)
			break;
		suffix = open;
	}
	for (name = suffix; name > declared.data && is_word_char(name[-1]);)
		name--;

	struct pt_span base = trim(declared.data, name);
	char *type = pt_arena_alloc(arena, base.size + (end - suffix) + 1);

	if (type)
		memcpy(mempcpy(type, base.data, base.size), suffix, end - suffix);
	field->info.declaration = type;
	field->info.name = pt_arena_copy(arena, name, suffix - name);
	return type && field->info.name;
}

bool pt_event_format_parse(struct pt_event_format *format, unsigned int long_size, bool swap,
			   struct pt_arena *arena)
{
	const char *print = find_line(format->text.data, "print fmt:"), *at;
	size_t lines = 0, count = 0;

	for (at = format->text.data; (at = find_line(at, "field:")); at = strchrnul(at, '\n'))
		lines++;

	struct pt_field *fields = pt_arena_alloc(arena, lines * sizeof(*fields));

	if (!fields)
		return false;
	for (at = format->text.data; (at = find_line(at, "field:")) && (!print || at < print);
	     at = strchrnul(at, '\n')) {
		const char *semicolon = at + strcspn(at, ";\n");
		struct pt_span rest = trim(semicolon, strchrnul(semicolon, '\n'));
		struct pt_field field = { .swap = swap };
		uint32_t sign;

		if (!attribute(rest, "offset:", &field.info.offset) ||
		    !attribute(rest, "size:", &field.info.size))
			continue;
		if (attribute(rest, "signed:", &sign) && sign)
			field.info.flags = PMUTRACE_FIELD_SIGNED;
		if (!name_field(&field, trim(at, semicolon), arena))
			return false;
		classify(&field, long_size);
		if (*field.info.name)
			fields[count++] = field;
	}
	format->fields = fields;
	format->field_count = count;
	format->print = print;
	format->parsed = true;
	return true;
}

const struct pt_field *pt_event_format_field(const struct pt_event_format *format, const char *name)
{
	for (uint32_t i = 0; i < format->field_count; i++)
		if (!strcmp(format->fields[i].info.name, name))
			return &format->fields[i];
	return NULL;
}
