// SPDX-License-Identifier: MIT
#include "tracedat/schema.h"

#include <inttypes.h>

#include "base/ascii.h"
#include "base/sized.h"
#include "base/intern.h"

#define COMMON_FIELDS 4
#define COMMON_SIZE 8
#define MAX_FIELDS 256

static const struct type {
	const char *name;
	uint8_t size;
	const char *conversion;
} types[] = {
	{ "u8", 1, "%u" },    { "u16", 2, "%u" },   { "u32", 4, "%u" },
	{ "u64", 8, "%llu" }, { "s8", 1, "%hhd" },  { "s16", 2, "%hd" },
	{ "s32", 4, "%d" },   { "s64", 8, "%lld" }, { "string", 1 },
};

struct declared {
	const struct type *type;
	const char *name;
	int name_size;
	bool dynamic;
	uint64_t count; /* of a fixed array, or 0 */
};

size_t pt_identifier(const char *text)
{
	size_t size = 0;

	while (pt_is_alpha(text[size]) || text[size] == '_' || pt_is_digit(text[size]))
		size++;
	return size;
}

/* NULL and the words for what was expected at *at, if the text is not "TYPE NAME[COUNT];". */
static const char *parse_field(const char **at, struct declared *field)
{
	size_t size = pt_identifier(*at);

	for (size_t i = 0; i < PT_COUNT(types); i++)
		if (size == strlen(types[i].name) && !pt_ncasecmp(*at, types[i].name, size))
			field->type = &types[i];
	if (!field->type)
		return "a type: u8 to u64, s8 to s64, or string";
	field->name = *at = pt_skip_space(*at + size);
	field->name_size = size = pt_identifier(*at);
	if (!size || size > 64 || pt_is_digit(**at) || pt_skip_prefix(*at, "common_"))
		return "a name of at most 64 bytes that does not start with a digit or common_";
	*at = pt_skip_space(*at + size);
	field->dynamic = !field->type->conversion;
	if (**at == '[' && field->type->conversion) {
		*at = pt_skip_space(*at + 1);
		field->dynamic = **at == ']';

		const char *end = field->dynamic ? *at : pt_scan_u64(*at, 10, &field->count);

		if (!field->dynamic && (!end || !field->count || field->count > PT_APP_RECORD_MAX))
			return "']' or a count from 1 to 4072";
		if (*(*at = pt_skip_space(end)) != ']')
			return "']'";
		*at = pt_skip_space(*at + 1);
	}
	return **at && **at != ';' ? "';'" : NULL;
}

static void put_field(const struct declared *field, uint32_t *offset, struct pt_text *format)
{
	const char *type = field->type->conversion ? field->type->name : "char";
	uint32_t each = field->dynamic ? 4 : field->type->size;
	uint32_t size = each * PT_MAX(field->count, 1);

	*offset = PT_ROUND_UP(*offset, each);
	pt_text_printf(format, field->dynamic ? "\tfield:__data_loc %s[] %.*s" : "\tfield:%s %.*s",
		       type, field->name_size, field->name);
	if (field->count)
		pt_text_printf(format, "[%" PRIu64 "]", field->count);
	pt_text_printf(format, ";\toffset:%u;\tsize:%u;\tsigned:%d;\n", *offset, size,
		       *type == 's');
	*offset += size;
}

static void put_printing(const struct declared *field, struct pt_text *words,
			 struct pt_text *values)
{
	const struct type *type = field->type;
	const char *name = field->name;
	int size = field->name_size;

	pt_text_printf(words, "%s%.*s=%s", words->size ? " " : "", size, name,
		       field->dynamic || field->count ? "%s" : type->conversion);
	if (!type->conversion)
		pt_text_printf(values, ", __get_str(%.*s)", size, name);
	else if (field->dynamic)
		pt_text_printf(values,
			       ", __print_array(__get_dynamic_array(%.*s), "
			       "__get_dynamic_array_len(%.*s) / %u, %u)",
			       size, name, size, name, type->size, type->size);
	else if (field->count)
		pt_text_printf(values, ", __print_array(REC->%.*s, %" PRIu64 ", %u)", size, name,
			       field->count, type->size);
	else
		pt_text_printf(values, ", REC->%.*s", size, name);
}

int pt_schema_format(const char *name, uint32_t id, const char *declaration, struct pt_text *format,
		     struct pmutrace_error **err)
{
	PT_AUTO_TEXT struct pt_text words = { 0 };
	PT_AUTO_TEXT struct pt_text values = { 0 };
	PT_AUTO_INTERN struct pt_intern names = { 0 };
	uint32_t offset = COMMON_SIZE;

	pt_text_printf(
		format,
		"name: %s\nID: %u\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
		name, id);
	for (const char *at = pt_skip_space(declaration); *at;
	     at = pt_skip_space(at + (*at == ';'))) {
		struct declared field = { 0 };
		const char *expected = parse_field(&at, &field);

		if (!expected && pt_intern_find(&names, field.name, field.name_size) != PT_NONE) {
			expected = "a name that no other field has";
			at = field.name;
		}
		if (expected)
			return pt_fail_at(err, PMUTRACE_E_SYNTAX, at - declaration,
					  "the fields of %s, column %td: expected %s", name,
					  at - declaration + 1, expected);
		if (pt_intern_add(&names, field.name, field.name_size) == PT_NONE)
			return pt_no_memory(err);
		put_field(&field, &offset, format);
		put_printing(&field, &words, &values);
		if (offset > PT_APP_RECORD_MAX || names.all.count > MAX_FIELDS)
			return pt_fail(
				err, PMUTRACE_E_LIMIT,
				"%s is too large: an event has at most %u fields and %u bytes",
				name, MAX_FIELDS, PT_APP_RECORD_MAX);
	}
	pt_text_printf(format, "\nprint fmt: \"%s\"%s\n", words.size ? words.data : "",
		       values.size ? values.data : "");
	return format->failed || words.failed || values.failed ? pt_no_memory(err) : 0;
}

static int put_integer(const struct pt_field *field, int64_t value, uint8_t *data,
		       struct pmutrace_error **err)
{
	const char *bytes = (const char *)&value + (PT_HOST_BIG_ENDIAN ? 8 - field->info.size : 0);

	if (pt_field_load(field, bytes) != (uint64_t)value)
		return pt_fail(err, PMUTRACE_E_INVALID,
			       "%" PRId64 " does not fit the %s field '%s'", value,
			       field->info.declaration, field->info.name);
	memcpy(data + field->info.offset, bytes, field->info.size);
	return 0;
}

static int put_bytes(const struct pt_field *field, const struct pmutrace_writer_value *value,
		     uint8_t *data, uint32_t *end, struct pmutrace_error **err)
{
	const struct pmutrace_field_info *info = &field->info;
	bool string = info->type == PMUTRACE_FIELD_STRING, fixed = field->place == PT_FIELD_FIXED;
	size_t size = string && value->data ?
			      strnlen(value->data, value->size ? value->size : SIZE_MAX) :
			      value->size;
	size_t at = fixed ? info->offset : PT_ROUND_UP(*end, info->element_size);

	if (size && !value->data)
		return pt_fail(err, PMUTRACE_E_INVALID, "the field '%s' has a size but no data",
			       info->name);
	if (fixed ? size != info->size : size % info->element_size)
		return pt_fail(err, PMUTRACE_E_INVALID, "the %s field '%s' cannot have %zu bytes",
			       info->declaration, info->name, size);
	if (size > PT_APP_RECORD_MAX || at + size + string > PT_APP_RECORD_MAX)
		return pt_fail(err, PMUTRACE_E_LIMIT,
			       "the field '%s', of %zu bytes, takes the record past %u bytes",
			       info->name, size, PT_APP_RECORD_MAX);
	if (size)
		memcpy(data + at, value->data, size);
	if (fixed)
		return 0;
	memset(data + *end, 0, at - *end);
	if (string)
		data[at + size++] = '\0';
	pt_store32(data + info->offset, size << 16 | at, false);
	*end = at + size;
	return 0;
}

int pt_schema_encode(const struct pt_event_format *format, int32_t tid, const void *values,
		     size_t value_size, size_t value_count, uint8_t data[PT_APP_RECORD_MAX],
		     uint32_t *size, struct pmutrace_error **err)
{
	const struct pmutrace_field_info *last = &format->fields[format->field_count - 1].info;

	if (value_count != format->field_count - COMMON_FIELDS)
		return pt_fail(err, PMUTRACE_E_INVALID, "%s has %u fields, not %zu", format->name,
			       format->field_count - COMMON_FIELDS, value_count);
	*size = last->offset + last->size;
	memset(data, 0, *size);
	pt_store16(data, format->id, false);
	pt_store32(data + 4, tid, false);
	for (size_t i = 0; i < value_count; i++) {
		const struct pt_field *field = &format->fields[COMMON_FIELDS + i];
		struct pmutrace_writer_value given, *value = &given;

		PT_TRY(pt_row_load(value, values, value_size, i, err));
		PT_TRY(field->info.type == PMUTRACE_FIELD_INTEGER ?
			       put_integer(field, value->integer, data, err) :
			       put_bytes(field, value, data, size, err));
	}
	return 0;
}
