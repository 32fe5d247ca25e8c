// SPDX-License-Identifier: MIT
#include "catalog/mapfile.h"

#include "base/ascii.h"
#include "base/file.h"
#include "catalog/match.h"

#define MAX_MAP_SIZE (1 << 20)
#define MAX_MAP_ROWS 4096

/* Cut one cell out of a line, in place. *line becomes NULL after the last. */
static const char *next_cell(char **line)
{
	char *start = *line + strspn(*line, " \t"), *end = start, *from = start;
	bool quoted = false;

	for (; *from && (quoted || *from != ','); from++)
		if (*from == '"')
			quoted = !quoted;
		else
			*end++ = *from;
	*line = *from ? from + 1 : NULL;
	while (end > start && pt_is_space(end[-1]))
		end--;
	*end = '\0';
	return start;
}

static int parse_line(struct pt_mapfile *map, char *line, struct pmutrace_error **err)
{
	struct pt_map_row row = { 0 };

	for (size_t i = 0; i < PT_MAP_COLUMNS; i++)
		row.cells[i] = line ? next_cell(&line) : "";

	const char *key = row.cells[PT_MAP_KEY];

	if (*key == '#' || (!*key && !*row.cells[PT_MAP_PATH]) ||
	    !pt_casecmp(row.cells[PT_MAP_PATH], "Filename"))
		return 0;
	if (!*key || !*row.cells[PT_MAP_PATH])
		return pt_fail(err, PMUTRACE_E_CORRUPT, "expected CPU,VERSION,PATH,TYPE");
	if (pt_pattern_match(key, "", 0) < 0)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "'%.100s' is not a regular expression",
			       key);
	if (map->rows.count == MAX_MAP_ROWS)
		return pt_fail(err, PMUTRACE_E_LIMIT, "more than %d rows", MAX_MAP_ROWS);
	row.cells[PT_MAP_PATH] += strspn(row.cells[PT_MAP_PATH], "/");
	return pt_vec_push(&map->rows, row) ? 0 : pt_no_memory(err);
}

int pt_mapfile_read(const char *root, const char *dir, struct pt_mapfile *map,
		    struct pmutrace_error **err)
{
	PT_AUTOFREE char *path = pt_format("%s/%s" PT_MAP_FILE, root, dir);

	if (!path)
		return pt_no_memory(err);
	PT_TRY(pt_file_read(AT_FDCWD, path, MAX_MAP_SIZE, &map->text, err));
	if (strlen(map->text.data) != map->text.size)
		return pt_fail(err, PMUTRACE_E_CORRUPT, "%s: not UTF-8 text", path);

	char *at = map->text.data + (pt_skip_prefix(map->text.data, "\xef\xbb\xbf") ? 3 : 0);

	for (size_t number = 1; *at; number++) {
		char *line = at, *end = at + strcspn(at, "\r\n");

		at = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
		*end = '\0';

		int rc = parse_line(map, line, err);

		if (rc) {
			pt_error_prefix(err, "%s: line %zu", path, number);
			return rc;
		}
	}
	return 0;
}

void pt_mapfile_free(struct pt_mapfile *map)
{
	pt_text_free(&map->text);
	pt_vec_free(&map->rows);
}
