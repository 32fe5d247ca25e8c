// SPDX-License-Identifier: MIT
/*
 * The Arrow C stream. A consumer may move any child out of a schema or an array and release it
 * later, so every node of a tree holds a reference to the memory that they all share.
 */
#include "table/table.h"

struct stream {
	struct pt_table_scan scan;
	struct pmutrace_error *error; /* of the last call that failed */
};

struct schema_tree {
	struct pt_refs refs;
	struct pt_arena arena;
};

/* A column's array, and the array of its items if it is a list. */
struct column_arrays {
	struct ArrowArray array, items;
	struct ArrowArray *child;
	const void *buffers[3], *item_buffers[3];
};

struct array_tree {
	struct pt_refs refs;
	struct pt_batch *batch;
	const void *no_nulls;
	struct column_arrays columns[]; /* then a pointer to each */
};

static const char *const formats[] = {
	[PMUTRACE_CELL_INTEGER] = "l",
	[PMUTRACE_CELL_UNSIGNED] = "L",
	[PMUTRACE_CELL_REAL] = "g",
	[PMUTRACE_CELL_BOOLEAN] = "b",
	[PMUTRACE_CELL_TEXT] = "u",
	[PMUTRACE_CELL_BYTES] = "z",
	/* For a list, that of its items. */
	[PMUTRACE_CELL_TEXT_LIST] = "u",
	[PMUTRACE_CELL_INTEGER_LIST] = "l",
	[PMUTRACE_CELL_UNSIGNED_LIST] = "L",
};

static void release_schema(struct ArrowSchema *schema)
{
	struct schema_tree *tree = schema->private_data;

	for (int64_t i = 0; i < schema->n_children; i++)
		if (schema->children[i]->release)
			schema->children[i]->release(schema->children[i]);
	schema->release = NULL;
	if (pt_refs_put(&tree->refs)) {
		pt_arena_free(&tree->arena);
		free(tree);
	}
}

static char *put_counted(char *to, const char *bytes, int32_t count)
{
	memcpy(to, &count, sizeof(count));
	return bytes ? mempcpy(to + sizeof(count), bytes, count) : to + sizeof(count);
}

/* Give a node one pair of metadata, unless the value is empty. False if memory ran out. */
static bool annotate(struct ArrowSchema *schema, const char *key, const char *value)
{
	struct schema_tree *tree = schema->private_data;

	if (!*value)
		return true;

	char *at = pt_arena_alloc(&tree->arena, 3 * sizeof(int32_t) + strlen(key) + strlen(value));

	if (!at)
		return false;
	schema->metadata = at;
	at = put_counted(at, NULL, 1);
	at = put_counted(at, key, (int32_t)strlen(key));
	put_counted(at, value, (int32_t)strlen(value));
	return true;
}

/* Add a child to a node that has room for that many. NULL if memory ran out. */
static struct ArrowSchema *add_field(struct ArrowSchema *parent, size_t room, const char *name,
				     const char *format)
{
	struct schema_tree *tree = parent->private_data;
	struct ArrowSchema *field = pt_arena_alloc(&tree->arena, sizeof(*field));
	const char *copy = pt_arena_strdup(&tree->arena, name);

	if (!parent->children)
		parent->children = pt_arena_alloc(&tree->arena, room * sizeof(void *));
	if (!field || !copy || !parent->children)
		return NULL;
	*field = (struct ArrowSchema){ .format = format,
				       .name = copy,
				       .flags = ARROW_FLAG_NULLABLE,
				       .release = release_schema,
				       .private_data = tree };
	pt_refs_get(&tree->refs);
	return parent->children[parent->n_children++] = field;
}

static bool describe(const struct pmutrace_table *table, struct ArrowSchema *root)
{
	for (size_t i = 0; i < table->width; i++) {
		const struct pmutrace_column *column = &table->columns[i];
		const char *format = formats[column->type];
		bool list = pt_cell_is_list(column->type);
		struct ArrowSchema *field =
			add_field(root, table->width, column->name, list ? "+l" : format);

		if (!field || !annotate(field, "unit", column->unit) ||
		    (list && !add_field(field, 1, "item", format)))
			return false;
	}
	return annotate(root, "notes", pmutrace_table_notes(table));
}

static int no_memory(struct stream *stream)
{
	pmutrace_error_free(stream->error);
	pt_no_memory(&stream->error);
	return ENOMEM;
}

static int get_schema(struct ArrowArrayStream *self, struct ArrowSchema *out)
{
	struct stream *stream = self->private_data;
	struct schema_tree *tree = calloc(1, sizeof(*tree));

	if (!tree)
		return no_memory(stream);
	*out = (struct ArrowSchema){
		.format = "+s", .name = "", .release = release_schema, .private_data = tree
	};
	if (describe(stream->scan.table, out))
		return 0;
	release_schema(out);
	return no_memory(stream);
}

static void release_array(struct ArrowArray *array)
{
	struct array_tree *tree = array->private_data;

	for (int64_t i = 0; i < array->n_children; i++)
		if (array->children[i]->release)
			array->children[i]->release(array->children[i]);
	array->release = NULL;
	if (pt_refs_put(&tree->refs)) {
		pt_batch_free(tree->batch);
		free(tree);
	}
}

static struct ArrowArray node(struct array_tree *tree, size_t length, const void **buffers,
			      int count)
{
	return (struct ArrowArray){ .length = (int64_t)length,
				    .n_buffers = count,
				    .buffers = buffers,
				    .release = release_array,
				    .private_data = tree };
}

static void export_column(struct array_tree *tree, const struct pt_cells *cells,
			  struct column_arrays *to)
{
	static const uint64_t nothing;
	const void *bytes = cells->bytes.data ? (const void *)cells->bytes.data : &nothing;
	bool list = pt_cell_is_list(cells->type), texts = cells->type == PMUTRACE_CELL_TEXT_LIST;
	size_t rows = tree->batch->count;

	pt_refs_get(&tree->refs);
	to->array =
		node(tree, rows, to->buffers, pt_cell_has_offsets(cells->type) && !list ? 3 : 2);
	to->array.null_count = cells->nulls;
	to->buffers[0] = cells->nulls ? cells->valid : NULL;
	to->buffers[1] = cells->words;
	to->buffers[2] = bytes;
	if (!list)
		return;
	pt_refs_get(&tree->refs);
	to->items = node(tree, cells->offsets[rows], to->item_buffers, texts ? 3 : 2);
	to->item_buffers[1] = texts ? cells->item_offsets.items : bytes;
	to->item_buffers[2] = bytes;
	to->child = &to->items;
	to->array.children = &to->child;
	to->array.n_children = 1;
}

static int get_next(struct ArrowArrayStream *self, struct ArrowArray *out)
{
	struct stream *stream = self->private_data;
	size_t width = stream->scan.table->width;

	*out = (struct ArrowArray){ 0 };
	pmutrace_error_free(pt_take(stream->error));

	/* Before the batch is taken, so that a failure loses no rows. */
	struct array_tree *tree =
		calloc(1, sizeof(*tree) + width * (sizeof(*tree->columns) + sizeof(void *)));

	if (!tree)
		return no_memory(stream);

	int rc = pt_table_scan_next(&stream->scan, &tree->batch, &stream->error);

	if (!tree->batch) {
		free(tree);
		return rc >= 0 ? 0 : rc == PMUTRACE_E_NO_MEMORY ? ENOMEM : EIO;
	}
	*out = node(tree, tree->batch->count, &tree->no_nulls, 1);
	out->children = (struct ArrowArray **)&tree->columns[width];
	out->n_children = (int64_t)width;
	for (size_t i = 0; i < width; i++) {
		export_column(tree, &tree->batch->columns[i], &tree->columns[i]);
		out->children[i] = &tree->columns[i].array;
	}
	return 0;
}

static const char *get_last_error(struct ArrowArrayStream *self)
{
	const struct stream *stream = self->private_data;

	return stream->error ? pmutrace_error_describe(stream->error) : NULL;
}

static void release_stream(struct ArrowArrayStream *self)
{
	struct stream *stream = self->private_data;

	pt_table_scan_free(&stream->scan);
	pmutrace_error_free(stream->error);
	free(stream);
	self->release = NULL;
}

PT_EXPORT int pmutrace_table_arrow(struct pmutrace_table *table, struct ArrowArrayStream *stream,
				   struct pmutrace_error **error)
{
	PT_REQUIRE(error, table && stream);

	struct stream *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(error);
	pt_table_scan_init(&made->scan, table);
	*stream = (struct ArrowArrayStream){ get_schema, get_next, get_last_error, release_stream,
					     made };
	return 0;
}
