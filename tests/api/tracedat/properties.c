// SPDX-License-Identifier: MIT
/* Seeded random traces, read, moved through, converted and cut. */
#include "common.h"

#define ROUNDS (slow() ? 400 : 12)

static int by_time(const void *a, const void *b)
{
	const struct item *x = *(const struct item *const *)a, *y = *(const struct item *const *)b;

	return x->time != y->time ? (x->time < y->time ? -1 : 1) : x < y ? -1 : 1;
}

/* Everything from a time on, merged; at equal times by buffer and then by CPU. */
static void check_merged(const struct model *model, struct pmutrace_reader *reader, uint64_t start,
			 size_t capacity)
{
	const struct item **order = calloc(model->item_count + 1, sizeof(*order));
	struct pmutrace_record records[300];
	size_t wanted = 0, got = 0;

	for (size_t i = 0; i < model->item_count; i++)
		if (model->items[i].time >= start)
			order[wanted++] = &model->items[i];
	qsort(order, wanted, sizeof(*order), by_time);
	for (size_t count; (count = read_some(reader, records, capacity));) {
		ck_assert_uint_le(got + count, wanted);
		for (size_t i = 0; i < count; i++, got++) {
			if (records[i].buffer != order[got]->buffer ||
			    records[i].time != order[got]->time)
				ck_abort_msg("seed %" PRIu64 ": item %zu is out of order",
					     model->seed, got);
			check_item(model, order[got], &records[i]);
		}
	}
	ck_assert_uint_eq(got, wanted);
	ck_assert(pmutrace_reader_at_end(reader));
	free(order);
}

static void check_description(const struct model *model, struct pmutrace_reader *reader)
{
	struct pmutrace_source_info info = info_of(reader);
	struct pmutrace_source_option option;
	struct pmutrace_source_symbol symbol;
	const char *name;

	ck_assert_uint_eq(info.flags, model->big_endian ? PMUTRACE_SOURCE_BIG_ENDIAN : 0);
	ck_assert_uint_eq(info.long_size, model->long_size);
	ck_assert_uint_eq(info.cpu_count, model->cpu_count);
	ck_assert_uint_eq(info.buffer_count, model->buffer_count);
	for (uint32_t i = 0; i < model->buffer_count; i++) {
		ck_assert_str_eq(buffer_of(reader, i).name, buffer_names[i]);
		ck_assert_str_eq(buffer_of(reader, i).clock, i ? "boot" : "mono");
	}
	ck_ok(pmutrace_reader_option(reader, 0, &option, sizeof(option), &test_error));
	ck_assert_uint_eq(option.id, 4242);
	ck_assert_str_eq(option.data, "not known");
	ck_ok(pmutrace_reader_symbol(reader, 0x2010, &symbol, sizeof(symbol), &test_error));
	ck_assert_str_eq(test_format("%s %s", symbol.name, symbol.module), "probe extra");
	ck_ok(pmutrace_reader_task_name(reader, 7, &name, &test_error));
	ck_assert_pstr_eq(name, "seven");
}

static void convert_randomly(uint64_t *seed, struct pmutrace_reader *reader, const char *to)
{
	uint32_t method = random_below(seed, 4);

	if ((method == PMUTRACE_COMPRESSION_ZSTD && !PT_HAVE_ZSTD) ||
	    (method == PMUTRACE_COMPRESSION_ZLIB && !PT_HAVE_ZLIB))
		method = PACKED;
	ck_ok(try_copy(reader, to, method ? 7 : 6, method));
}

static uint64_t random_time(const struct model *model, uint64_t *seed)
{
	return model->item_count ? model->items[random_below(seed, model->item_count)].time +
					   random_below(seed, 2) :
				   1;
}

TEST_WITH(random_traces_survive_conversions_and_seeks, NULL, 3)
{
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t seed = _i * 1000 + round;
		struct model model = random_model(seed);

		model.most_pages = round % 6 ? 14 : 70;
		write_model(&model, "t.dat");
		for (int step = 0; step < 4; step++) {
			struct pmutrace_reader *reader = open_trace("t.dat", 0);
			uint64_t time = random_time(&model, &seed);

			check_description(&model, reader);
			check_merged(&model, reader, 0, 20 + random_below(&seed, 280));
			ck_ok(pmutrace_reader_seek(reader, time, &test_error));
			convert_randomly(&seed, reader, "t.dat");
			check_merged(&model, reader, time, 300);
			pmutrace_reader_free(reader);
		}
	}
}

TEST_WITH(a_wrong_count_of_cpus_in_version_7_costs_version_6_no_records, NULL, 2)
{
	struct model model = random_model(1);
	size_t size;

	model.version = 7;
	model.big_endian = false;
	model.cpu_count = 3;
	write_model(&model, "t.dat");

	char *bytes = (char *)test_read_file("t.dat", &size);
	char *option = memmem(bytes, size, "\10\0\4\0\0\0\3\0\0\0", 10);

	ck_assert(option && model.item_count);
	option[6] = (char)_i;
	test_write_file("t.dat", bytes, size);
	copy("t.dat", "6.dat", 6, NONE);

	struct pmutrace_reader *reader = open_trace("6.dat", 0);

	check_merged(&model, reader, 0, 300);
	pmutrace_reader_free(reader);
}

/* The next item of the model that a cut keeps. A copy joins like losses that become neighbours. */
static bool next_kept(const struct model *model, const struct pmutrace_selection *cut, bool joins,
		      size_t *at, struct item *kept)
{
	bool found = false;

	for (; *at < model->item_count; ++*at) {
		const struct item *item = &model->items[*at];

		if (item->time < cut->start || item->time > cut->end ||
		    (cut->cpu_count && item->cpu != *cut->cpus) ||
		    (cut->buffer_count && buffer_names[item->buffer] != *cut->buffers) ||
		    (item->size && cut->event_count && event_of(item) != 2 && event_of(item) != 3))
			continue;
		if (!found)
			*kept = *item;
		else if (joins && !item->size && !kept->size && item->cpu == kept->cpu &&
			 item->buffer == kept->buffer && !item->value == !kept->value)
			kept->value += item->value;
		else
			break;
		found = true;
	}
	return found;
}

/* Follow each CPU's expected items through the merged records. */
static void check_cut(const struct model *model, const struct pmutrace_selection *cut, bool copied,
		      struct pmutrace_reader *reader)
{
	struct pmutrace_record records[256];
	size_t places[3][12] = { 0 }, expected = 0, got = 0;
	struct item item;

	for (size_t at = 0; next_kept(model, cut, copied, &at, &item);)
		expected++;
	for (size_t i = model->item_count; i--;)
		places[model->items[i].buffer][model->items[i].cpu] = i;
	for (size_t count; (count = read_some(reader, records, COUNT(records))); got += count) {
		for (struct pmutrace_record *record = records; record < records + count; record++) {
			uint32_t buffer = record->buffer;

			if (copied && buffer && cut->buffer_count)
				buffer = *cut->buffers == buffer_names[1] ? 1 : 2;
			if (!next_kept(model, cut, copied, &places[buffer][record->cpu], &item))
				ck_abort_msg("seed %" PRIu64 ": a record too many", model->seed);
			check_item(model, &item, record);
		}
	}
	ck_assert_uint_eq(got, expected);
}

TEST_WITH(random_cuts_keep_the_chosen_records_and_the_places_of_losses, NULL, 3)
{
	for (int round = 0; round < 2 * ROUNDS; round++) {
		uint64_t seed = 5000 + _i * 1000 + round;
		struct model model = random_model(seed);

		write_model(&model, "t.dat");
		if (round % 2)
			copy("t.dat", "t.dat", 7, PACKED);

		uint64_t one = random_time(&model, &seed), other = random_time(&model, &seed);
		uint32_t cpu = random_below(&seed, model.cpu_count),
			 kinds = random_below(&seed, 32);
		struct pmutrace_selection cut = {
			.size = sizeof(cut),
			.start = kinds & 1 ? (one < other ? one : other) : 0,
			.end = kinds & 2 ? (one < other ? other : one) : UINT64_MAX,
			.cpus = &cpu,
			.cpu_count = !!(kinds & 4),
			.buffers = &buffer_names[random_below(&seed, model.buffer_count)],
			.buffer_count = !!(kinds & 8),
			.events = (const char *[]){ "app:t*" },
			.event_count = !!(kinds & 16),
		};
		struct pmutrace_reader *reader = open_trace("t.dat", 0);

		ck_ok(pmutrace_reader_select(reader, &cut, &test_error));
		check_cut(&model, &cut, false, reader);
		convert_randomly(&seed, reader, "cut.dat");
		pmutrace_reader_free(reader);
		reader = open_trace("cut.dat", 0);
		check_cut(&model, &cut, true, reader);
		pmutrace_reader_free(reader);
	}
}

TEST(time_options_apply_in_their_order)
{
	/* For CPU 0, two syncs: the offset grows from 100 to 1100 as the time goes from 0 to 1000.
	 */
	static const uint32_t shift[] = { 0,	0, 1, 1, 2, 0, 0, 1000, 0, 100, 0,
					  1100, 0, 6, 0, 6, 0, 1, 0,	1, 0 };
	static const uint32_t tsc[] = { 10, 1, 12345, 0 };
	const struct option options[] = { { 1, 5, "0x10" },
					  { 7, 3, "-7" },
					  { 14, sizeof(tsc), tsc },
					  { 12, sizeof(shift), shift } };
	struct model model = { 3, 6, false, 8, 8, 4, 1, { 4096 }, 2, options, COUNT(options) };
	struct pmutrace_record record;
	uint32_t seen = 0;

	write_model(&model, "t.dat");
	copy("t.dat", "t.dat", 7, PACKED);

	struct pmutrace_reader *reader = open_trace("t.dat", 0);

	for (const struct item *item = model.items; item < model.items + model.item_count; item++) {
		struct pmutrace_selection cpu = { sizeof(cpu), .cpus = &item->cpu, .cpu_count = 1 };
		uint64_t host = item->cpu ? item->time : item->time * 3 + 100 + item->time;

		if (!(seen & 1 << item->cpu))
			ck_ok(pmutrace_reader_select(reader, &cpu, &test_error));
		seen |= 1 << item->cpu;
		ck_assert_uint_eq(read_some(reader, &record, 1), 1);
		ck_assert_uint_eq(record.time, host * 5 + 16000 - 7);
	}
	ck_assert(seen & 1 && seen > 1);
	pmutrace_reader_free(reader);
}

TEST(a_btf_section_moves_with_its_option_and_version_6_leaves_it_out)
{
	struct model model = random_model(1);

	model.version = 7;
	model.btf = "the kernel's types";
	write_model(&model, "t.dat");
	copy("t.dat", "t.dat", 7, PACKED);
	copy("t.dat", "t.dat", 7, NONE);
	ck_assert_int_eq(test_shell("grep -q \"the kernel's types\" t.dat").status, 0);

	struct pmutrace_reader *reader = open_trace("t.dat", 0);

	ck_fails(try_copy(reader, "six.dat", 8, NONE), PMUTRACE_E_INVALID, "6 or 7");
	ck_assert(access("six.dat", F_OK));
	ck_ok(try_copy(reader, "six.dat", 6, NONE));
	ck_assert_uint_eq(count_records("six.dat"), count_records("t.dat"));
	pmutrace_reader_free(reader);
}
