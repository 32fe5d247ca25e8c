// SPDX-License-Identifier: MIT
#include "catalog/json.h"

#include <json.h>

#include "base/ascii.h"

/* json-c spends hundreds of bytes on an object, so the size of the text is no bound on memory. */
#define MAX_CONTAINERS 500000
#define MAX_VALUES 5000000
#define MAX_DEPTH 16

static const struct {
	char name[23];
	uint8_t length;
} keys[] = {
#define KEY_ROW(name) { #name, sizeof(#name) - 1 },
	PT_KEYS(KEY_ROW)
};

const char *pt_key_name(enum pt_key key)
{
	return keys[key].name;
}

static int bad_json(const struct pt_text *text, const char *name, size_t offset, const char *why,
		    struct pmutrace_error **err)
{
	size_t line = 1;

	for (size_t i = 0; i < offset && i < text->size; i++)
		line += text->data[i] == '\n';
	return pt_fail_at(err, PMUTRACE_E_CORRUPT, (int64_t)offset,
			  "%s: bad JSON at line %zu (offset %zu): %s", name, line, offset, why);
}

/* Step to a string's closing quote. perf 6.3 copies carriage returns into strings unescaped. */
static char *mend_string(char *at, const char *end)
{
	for (; at < end && *at != '"'; at++)
		if (*at == '\\' && at + 1 < end)
			at++;
		else if (*at == '\r' || *at == '\n' || *at == '\t')
			*at = ' ';
	return at;
}

/* Blank out what is not JSON but means no harm, so that offsets stay true, and apply the limits. */
static int mend(struct pt_text *text, const char *name, struct pmutrace_error **err)
{
	size_t containers = 0, values = 0;
	char *end = text->data + text->size;
	int depth = 0;

	if (pt_skip_prefix(text->data, "\xef\xbb\xbf"))
		memset(text->data, ' ', 3);
	for (char *at = text->data; at < end; at++) {
		if (*at == '"') {
			at = mend_string(at + 1, end);
		} else if (*at == '{' || *at == '[') {
			containers++;
			if (++depth > MAX_DEPTH)
				return pt_fail_at(err, PMUTRACE_E_LIMIT, at - text->data,
						  "%s: JSON is nested more than %d deep", name,
						  MAX_DEPTH);
		} else if (*at == '}' || *at == ']') {
			depth--;
		} else if (*at == ',') {
			values++;
		} else if (*at == 'E' && depth == 1 && pt_skip_prefix(at, "Error:")) {
			/* perf 6.5 complains in the middle of its list. */
			memset(at, ' ', strcspn(at, "\n"));
		}
	}
	if (containers > MAX_CONTAINERS || values > MAX_VALUES)
		return pt_fail(err, PMUTRACE_E_LIMIT, "%s: more than %d JSON objects or %d values",
			       name, MAX_CONTAINERS, MAX_VALUES);
	return 0;
}

static void find_entries(struct pt_json_list *list)
{
	struct json_object_iter member;

	if (json_object_is_type(list->root, json_type_array)) {
		list->entries = list->root;
	} else if (json_object_is_type(list->root, json_type_object)) {
		json_object_object_foreachC(list->root, member)
		{
			if (!pt_casecmp(member.key, "Events") &&
			    json_object_is_type(member.val, json_type_array))
				list->entries = member.val;
		}
		list->has_header = list->entries;
	}
	list->count = list->entries ? json_object_array_length(list->entries) : 0;
}

int pt_json_list_parse(struct pt_text *text, const char *name, struct pt_json_list *list,
		       struct pmutrace_error **err)
{
	if (text->size > PT_CATALOG_MAX_JSON)
		return pt_fail(err, PMUTRACE_E_LIMIT, "%s: more than %zu MiB of JSON", name,
			       PT_CATALOG_MAX_JSON >> 20);
	if (!text->size)
		return bad_json(text, name, 0, "it is empty", err);
	PT_TRY(mend(text, name, err));

	struct json_tokener *tokener = json_tokener_new_ex(MAX_DEPTH + 2);

	if (!tokener)
		return pt_no_memory(err);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	errno = 0;
	list->root = json_tokener_parse_ex(tokener, text->data, (int)text->size + 1);

	bool no_memory = errno == ENOMEM;
	enum json_tokener_error fault = json_tokener_get_error(tokener);
	size_t end = json_tokener_get_parse_end(tokener);

	json_tokener_free(tokener);
	/* json-c may drop a value that it had no memory for, and report success. */
	if (no_memory)
		return pt_no_memory(err);
	if (fault != json_tokener_success)
		return bad_json(text, name, PT_MIN(end, text->size), json_tokener_error_desc(fault),
				err);
	if (end < text->size)
		return bad_json(text, name, end, "more follows its end", err);
	find_entries(list);
	return 0;
}

static enum pt_key find_key(const char *name)
{
	size_t length = strlen(name);
	enum pt_key key = 0;

	while (key < PT_KEY_COUNT &&
	       (keys[key].length != length || (keys[key].name[0] | 0x20) != (name[0] | 0x20) ||
		pt_casecmp(keys[key].name, name)))
		key++;
	return key;
}

/* NULL if the value cannot be read as text. */
static const char *text_of(struct json_object *value)
{
	switch (json_object_get_type(value)) {
	case json_type_null:
		return "";
	case json_type_boolean:
		return json_object_get_boolean(value) ? "1" : "0";
	case json_type_string:
		if (strlen(json_object_get_string(value)) !=
		    (size_t)json_object_get_string_len(value))
			return NULL;
		return json_object_get_string(value);
	case json_type_int:
		/* json-c turns a number that is too large into the largest. */
		if (json_object_get_uint64(value) == UINT64_MAX)
			return NULL;
		return json_object_get_string(value);
	case json_type_double:
		return json_object_get_string(value);
	default:
		return NULL;
	}
}

void pt_json_list_get(const struct pt_json_list *list, size_t index, struct pt_json_entry *entry)
{
	struct json_object *object = json_object_array_get_idx(list->entries, index);
	struct json_object_iter member;

	*entry = (struct pt_json_entry){ 0 };
	if (!json_object_is_type(object, json_type_object))
		return;
	json_object_object_foreachC(object, member)
	{
		enum pt_key key = find_key(member.key);

		if (key == PT_KEY_COUNT)
			continue;

		const char *text = text_of(member.val);

		if (!text)
			entry->not_text = keys[key].name;
		while (text && pt_is_space(*text))
			text++;
		entry->values[key] = text && *text ? text : NULL;
	}
}

void pt_json_list_free(struct pt_json_list *list)
{
	json_object_put(list->root);
	*list = (struct pt_json_list){ 0 };
}
