// SPDX-License-Identifier: MIT
#include "common.h"

#define MAX_CPUS 12

const char *const buffer_names[3] = { "", "zeta", "alpha" };

static uint8_t file[8 << 20];
static struct item items[1 << 18];
static size_t at;
static bool big_endian;

static void store(uint8_t *to, uint64_t value, int size, bool big)
{
	for (int i = 0; i < size; i++)
		to[big ? size - 1 - i : i] = value >> 8 * i;
}

/* Returns where it went, for a later patch. */
static uint8_t *number(uint64_t value, int size)
{
	store(file + at, value, size, big_endian);
	return file + (at += size) - size;
}

static void bytes(const void *from, size_t size)
{
	memcpy(file + at, from, size);
	at += size;
}

static void string(const char *text)
{
	bytes(text, strlen(text) + 1);
}

static void sized(const char *text, int width)
{
	number(strlen(text), width);
	bytes(text, strlen(text));
}

struct model random_model(uint64_t seed)
{
	struct model model = { .seed = seed, .most_pages = 14 };

	model.version = 6 + random_below(&seed, 2);
	model.big_endian = random_below(&seed, 2);
	model.long_size = 4 << random_below(&seed, 2);
	model.kernel_long = 4 << random_below(&seed, 2);
	model.cpu_count = 1 + random_below(&seed, 6);
	model.buffer_count = 1 + random_below(&seed, 3);
	for (int i = 0; i < 3; i++)
		model.page_sizes[i] = i && model.version == 6 ? model.page_sizes[0] :
								512U << random_below(&seed, 4);
	return model;
}

uint32_t event_of(const struct item *item)
{
	return item->value % 4 ? item->value % 4 : 999;
}

static void fill(const struct model *model, const struct item *item, uint8_t *data)
{
	for (uint32_t i = 0; i < item->size; i++)
		data[i] = (item->value >> i % 32) + i;
	store(data, event_of(item), 2, model->big_endian);
}

void check_item(const struct model *model, const struct item *item,
		const struct pmutrace_record *record)
{
	uint8_t data[4096];
	bool same = record->cpu == (int32_t)item->cpu;

	fill(model, item, data);
	if (item->size)
		same &= record->type == PMUTRACE_RECORD_TRACE && record->time == item->time &&
			record->event == event_of(item) && record->data_size == item->size &&
			!memcmp(record->data, data, item->size);
	else
		same &= record->type == PMUTRACE_RECORD_LOST && record->period == item->value &&
			!(record->flags & PMUTRACE_RECORD_UNCOUNTED) == !!item->value;
	if (!same)
		ck_abort_msg("seed %" PRIu64 ": expected %u bytes on CPU %u at %" PRIu64
			     ", got type %u, %u bytes on CPU %d at %" PRIu64,
			     model->seed, item->size, item->cpu, item->time, record->type,
			     record->data_size, record->cpu, record->time);
}

static void entry(uint32_t type, uint32_t delta)
{
	number(big_endian ? type << 27 | delta : delta << 5 | type, 4);
}

/* Padding, a time extend or an absolute time, or none of them. */
static void write_prelude(uint64_t *seed, uint64_t *time)
{
	uint64_t kind = random_below(seed, 24),
		 step = 1 + random_below(seed, kind ? 1ULL << 34 : 99);

	if (kind > 2)
		return;
	*time += step;
	step = kind == 2 ? *time : step;
	entry(29 + kind, step & ((1 << 27) - 1));
	number(kind ? step >> 27 : 8, 4);
	at += kind ? 0 : 4;
}

static void write_page(struct model *model, uint64_t *seed, struct item *last)
{
	uint32_t page_size = model->page_sizes[last->buffer], header = 8 + model->kernel_long;
	size_t start = at, end = start + page_size - 8;
	struct item *loss = random_below(seed, 6) ? NULL : &items[model->item_count++];

	number(last->time += random_below(seed, 1000), 8);
	at = start + header;
	for (bool first = true; at + 24 <= end && (first || random_below(seed, 60));
	     first = false) {
		write_prelude(seed, &last->time);

		uint64_t delta = random_below(seed, 3) * random_below(seed, 5000);
		size_t room = (end - at - 8) / 4;

		last->size =
			4 + 4 * random_below(seed, room > 30 && random_below(seed, 9) ? 30 : room);
		last->value = random_below(seed, UINT64_MAX);
		last->time += delta;
		entry(last->size > 112 ? 0 : last->size / 4, delta);
		if (last->size > 112)
			number(last->size + 4, 4);
		fill(model, last, file + at);
		at += last->size;
		items[model->item_count++] = *last;
	}

	uint64_t commit = at - start - header;

	if (loss) {
		*loss = loss[1];
		loss->size = 0;
		loss->value = random_below(seed, 3) * (1 + random_below(seed, 1000));
		number(loss->value, model->kernel_long);
		/* The kernel's flag is an int, which spreads its sign over the long. */
		commit |= ~0ULL << 31 | (loss->value ? 1 << 30 : 0);
	}
	store(file + start + 8, commit, model->kernel_long, big_endian);
	at = start + page_size;
}

static void write_cpus(struct model *model, uint64_t *seed, uint32_t buffer, uint64_t table[][2])
{
	for (uint32_t cpu = 0; cpu < model->cpu_count; cpu++) {
		struct item last = { 1000 + random_below(seed, 1000), buffer, cpu };

		at += -at % model->page_sizes[buffer];
		table[cpu][0] = at;
		for (int pages = random_below(seed, 4) ? 1 + random_below(seed, model->most_pages) :
							 0;
		     pages--;)
			write_page(model, seed, &last);
		table[cpu][1] = at - table[cpu][0];
	}
}

static void write_metadata(const struct model *model, int section)
{
	static const char *const names[] = { "one", "two", "three" };

	if (section == 0) {
		string("header_page");
		sized(test_format("\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n",
				  model->kernel_long),
		      8);
		string("header_event");
		sized("", 8);
	} else if (section == 2) {
		number(1, 4);
		string("app");
		number(3, 4);
		for (int i = 0; i < 3; i++)
			sized(test_format("name: %s\nID: %d\nformat:\n", names[i], i + 1), 8);
	} else {
		sized(section == 3 ? "00001000 T start\n00002000 t probe\t[extra]\n" :
		      section == 5 ? "7 seven\n" :
				     "",
		      section == 5 ? 8 : 4);
	}
}

static void option(uint16_t id, const void *data, uint32_t size)
{
	number(id, 2);
	number(size, 4);
	bytes(data, size);
}

static void write_options(const struct model *model)
{
	option(4242, "not known", 9);
	option(4, "local [mono]", 13);
	for (size_t i = 0; i < model->option_count; i++)
		option(model->options[i].id, model->options[i].data, model->options[i].size);
}

static void write_v6(struct model *model, uint64_t *seed)
{
	uint64_t table[MAX_CPUS][2] = { 0 };
	uint8_t *links[3];

	for (int section = 0; section < 6; section++)
		write_metadata(model, section);
	number(model->cpu_count, 4);
	string("options  ");
	write_options(model);
	for (uint32_t i = 1; i < model->buffer_count; i++) {
		number(3, 2);
		number(9 + strlen(buffer_names[i]), 4);
		links[i] = number(0, 8);
		string(buffer_names[i]);
	}
	number(0, 2);
	for (uint32_t i = 0; i < model->buffer_count; i++) {
		if (i)
			store(links[i], at, 8, big_endian);
		string("flyrecord");

		uint8_t *place = file + at;

		at += 16 * model->cpu_count;
		sized(i ? "[boot]" : "[mono]", 8);
		write_cpus(model, seed, i, table);
		for (uint32_t k = 0; k < 2 * model->cpu_count; k++)
			store(place + 8 * k, table[k / 2][k % 2], 8, big_endian);
	}
}

static size_t begin_section(uint16_t id)
{
	number(id, 2);
	at += 14;
	return at - 16;
}

static void end_section(size_t start)
{
	store(file + start + 8, at - start - 16, 8, big_endian);
}

static uint8_t *offset_option(uint16_t id, uint64_t offset)
{
	number(id, 2);
	number(8, 4);
	return number(offset, 8);
}

/* As trace-cmd lays it out: each buffer's table follows its data. */
static void write_v7(struct model *model, uint64_t *seed)
{
	uint64_t table[MAX_CPUS][2] = { 0 }, sections[8] = { 0 };
	size_t start;

	bytes("none\0", 6);

	uint8_t *link = number(0, 8);

	for (int i = 0; i < (model->btf ? 8 : 6); i += 1 + (i == 5)) {
		sections[i] = begin_section(16 + i);
		if (i < 6)
			write_metadata(model, i);
		else
			string(model->btf);
		end_section(sections[i]);
	}
	store(link, start = begin_section(0), 8, big_endian);
	for (int i = 0; i < 8; i++)
		if (sections[i])
			offset_option(16 + i, sections[i]);
	write_options(model);
	number(8, 2);
	number(4, 4);
	number(model->cpu_count, 4);
	link = offset_option(0, 0);
	end_section(start);
	for (uint32_t i = 0; i < model->buffer_count; i++) {
		size_t data = begin_section(3);

		write_cpus(model, seed, i, table);
		end_section(data);
		store(link, start = begin_section(0), 8, big_endian);
		link = offset_option(3, data);
		string(buffer_names[i]);
		string(i ? "boot" : "mono");
		number(model->page_sizes[i], 4);
		number(model->cpu_count, 4);
		for (uint32_t cpu = model->cpu_count; cpu--;) {
			number(cpu, 4);
			number(table[cpu][0], 8);
			number(table[cpu][1], 8);
		}
		store(link - 4, file + at - link, 4, big_endian);
		link = offset_option(0, 0);
		end_section(start);
	}
}

void write_model(struct model *model, const char *path)
{
	uint64_t seed = model->seed * 77;

	memset(file, 0, at);
	at = 0;
	big_endian = model->big_endian;
	model->items = items;
	model->item_count = 0;
	string(model->version == 6 ? "\027\010\104tracing6" : "\027\010\104tracing7");
	number(big_endian, 1);
	number(model->long_size, 1);
	number(model->page_sizes[0], 4);
	(model->version == 6 ? write_v6 : write_v7)(model, &seed);
	test_write_file(path, file, at);
}
