// SPDX-License-Identifier: MIT
/* The set of modules, and which of them a mapping belongs to. */
#include "base/text.h"
#include "symbol/elf/embedded.h"
#include "symbol/module.h"

#define FILE_KIND 'f'

struct pt_module *pt_modules_add(struct pt_modules *modules, enum pt_origin origin,
				 const struct pt_wanted *wanted)
{
	size_t size = strlen(wanted->path) + 1;
	struct pt_module *made = NULL;

	/* Room to free every number, so that removing cannot fail. */
	if (pt_vec_reserve(modules, 1) &&
	    pt_vec_reserve(&modules->free_numbers,
			   modules->count + 1 - modules->free_numbers.count))
		made = calloc(1, sizeof(*made) + size);
	if (!made)
		return NULL;

	const char *path = memcpy(made + 1, wanted->path, size), *slash = strrchr(path, '/');
	uint32_t number = modules->free_numbers.count ?
				  modules->free_numbers.items[--modules->free_numbers.count] :
				  modules->count++;

	made->library = (struct pt_library){ .path = path,
					     .name = slash ? slash + 1 : path,
					     .index = number,
					     .build_id_size = wanted->build_id.size };
	memcpy(made->library.build_id, wanted->build_id.bytes, sizeof(made->library.build_id));
	made->origin = origin;
	made->wanted = *wanted;
	made->wanted.path = path;
	return modules->items[number] = made;
}

static uint64_t key_of(enum pt_origin origin, char kind, const struct pt_wanted *wanted)
{
	uint64_t parts[] = { pt_hash_bytes(wanted->path, strlen(wanted->path)), origin << 8 | kind,
			     wanted->build_id.size ? pt_hash_bytes(wanted->build_id.bytes,
								   sizeof(wanted->build_id.bytes)) :
						     wanted->inode,
			     wanted->build_id.size ? 0 : wanted->device };

	return pt_hash_bytes(parts, sizeof(parts)) | 1;
}

static struct pt_module *find(const struct pt_modules *modules, uint64_t key,
			      const struct pt_wanted *wanted)
{
	uint32_t number = pt_map_get(&modules->by_key, key);
	struct pt_module *module = number == PT_NONE ? NULL : modules->items[number];

	/* Two keys may be equal by chance. */
	if (!module || strcmp(module->wanted.path, wanted->path) != 0)
		return NULL;
	if (wanted->build_id.size)
		return pt_build_id_equal(&module->wanted.build_id, &wanted->build_id) ? module :
											NULL;
	return module->wanted.inode == wanted->inode ? module : NULL;
}

/* It takes the place of any other module with the key. */
static struct pt_module *add_with_key(struct pt_modules *modules, enum pt_origin origin,
				      uint64_t key, const struct pt_wanted *wanted)
{
	struct pt_module *made = pt_modules_add(modules, origin, wanted);

	if (!made || !pt_map_set(&modules->by_key, key, made->library.index))
		return NULL;
	made->key = key;
	return made;
}

struct pt_module *pt_modules_named(struct pt_modules *modules, enum pt_origin origin, char kind,
				   const struct pt_wanted *wanted)
{
	uint64_t key = key_of(origin, kind, wanted);

	return find(modules, key, wanted) ?: add_with_key(modules, origin, key, wanted);
}

/* While we have a file open, no other can get its inode. */
static bool is_held_unchanged(const struct pt_module *module)
{
	const struct pt_binary *file = module->binary ?: module->archive;

	return file && file->fd >= 0 && pt_binary_intact(file);
}

int pt_modules_file(struct pt_modules *modules, const struct pt_wanted *wanted,
		    struct pt_module **module, struct pmutrace_error **err)
{
	uint64_t key = key_of(PT_ORIGIN_USER, FILE_KIND, wanted);
	struct pt_module *old = find(modules, key, wanted);
	enum pmutrace_unnamed cause = PMUTRACE_UNNAMED_NOT;
	struct pt_wanted now = *wanted;

	now.stamp = old ? old->wanted.stamp : (struct pt_stamp){ 0 };
	if (!now.build_id.size && *now.path == '/' && !(old && now.inode && is_held_unchanged(old)))
		PT_TRY(pt_search_stamp(modules->search, &now, now.stamp, &cause, err));
	*module = old && pt_stamp_equal(old->wanted.stamp, now.stamp) ?
			  old :
			  add_with_key(modules, PT_ORIGIN_USER, key, &now);
	if (!*module)
		return pt_no_memory(err);
	if (cause) {
		(*module)->unnamed = cause;
		(*module)->loaded = true;
		return 0;
	}
	if (!modules->search->live)
		return 0;
	/* The newest process that has the file is the likeliest to be alive when it is wanted. */
	now.path = (*module)->wanted.path;
	(*module)->wanted = now;
	return pt_module_hold(modules, *module, err);
}

static int add_member(struct pt_modules *modules, struct pt_module *module, uint64_t offset,
		      struct pmutrace_error **err)
{
	PT_AUTO_BINARY struct pt_binary *reopened = NULL, *binary = NULL;
	struct pt_piece piece = { offset & ~0xfffULL, (offset | 0xfff) + 1, .value = PT_NONE };
	const struct pt_binary *archive = module->archive;
	enum pmutrace_unnamed cause;
	uint64_t start;

	if (archive->fd < 0) {
		PT_TRY(pt_search_binary(modules->search, &module->wanted, &reopened, &cause, err));
		archive = reopened;
	}
	if (archive)
		PT_TRY(pt_embedded_member(archive, offset, &binary, &start, err));
	if (binary) {
		PT_AUTOFREE char *path = pt_format("%s!/%s", module->library.path, binary->path);
		struct pt_wanted wanted = { .path = path, .pid = module->wanted.pid };
		struct pt_module *member =
			path ? pt_modules_add(modules, PT_ORIGIN_USER, &wanted) : NULL;

		if (!member)
			return pt_no_memory(err);
		piece = (struct pt_piece){ start, start + binary->size, 0, member->library.index };
		pt_module_adopt(member, pt_take(binary));
	}
	return pt_overlay_put(&module->members, piece) ? 0 : pt_no_memory(err);
}

int pt_modules_member(struct pt_modules *modules, struct pt_module **module, uint64_t *offset,
		      struct pmutrace_error **err)
{
	struct pt_module *outer = *module;

	if (!outer->archive)
		return 0;
	if (!pt_overlay_find(&outer->members, *offset))
		PT_TRY(add_member(modules, outer, *offset, err));

	const struct pt_piece *piece = pt_overlay_find(&outer->members, *offset);

	if (!piece || piece->value == PT_NONE)
		return 0;
	*module = modules->items[piece->value];
	*offset = *offset - piece->start + piece->offset;
	return pt_module_load(modules, *module, err);
}

void pt_modules_remove(struct pt_modules *modules, struct pt_module *module)
{
	uint32_t number = module->library.index;

	if (pt_map_get(&modules->by_key, module->key) == number)
		pt_map_remove(&modules->by_key, module->key);
	pt_module_release(modules, module);
	pt_module_free(module);
	modules->items[number] = NULL;
	modules->free_numbers.items[modules->free_numbers.count++] = number;
}

void pt_modules_free(struct pt_modules *modules)
{
	pt_vec_for_each (module, modules)
		pt_module_free(*module);
	pt_vec_free(modules);
	pt_vec_free(&modules->free_numbers);
	pt_map_free(&modules->by_key);
}
