// SPDX-License-Identifier: MIT
/*
 * Print all that a reader gives, as JSON lines with text in hexadecimal. The last line describes
 * the source. usage: list-records FILE READER_FLAGS CAPACITY [again]
 * With "again", it reads to the end and starts again before it prints.
 */
#include <inttypes.h>
#include <pmutrace/error.h>
#include <pmutrace/reader.h>
#include <pmutrace/record.h>
#include <pmutrace/source.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct pmutrace_reader *reader;
static struct pmutrace_error *error;

static void number(const char *key, uint64_t value)
{
	printf(",\"%s\":%" PRIu64, key, value);
}

static void bytes(const char *key, const void *data, size_t size)
{
	printf(",\"%s\":\"", key);
	for (size_t i = 0; i < size; i++)
		printf("%02x", ((const uint8_t *)data)[i]);
	putchar('"');
}

static void text(const char *key, const char *string)
{
	bytes(key, string, string ? strlen(string) : 0);
}

static void words(const char *key, const uint64_t *values, size_t count)
{
	printf(",\"%s\":[", key);
	for (size_t i = 0; i < count; i++)
		printf("%s%" PRIu64, i ? "," : "", values[i]);
	putchar(']');
}

static void print_detail(const struct pmutrace_record *record)
{
	const struct pmutrace_record_sample *sample = record->detail;
	const struct pmutrace_record_map *map = record->detail;
	const struct pmutrace_record_task *task = record->detail;
	const struct pmutrace_record_switch *other = record->detail;

	if (record->type == PMUTRACE_RECORD_SAMPLE) {
		number("address", sample->address);
		words("stack", sample->stack, sample->stack_depth);
		words("registers", sample->user_registers,
		      __builtin_popcountll(sample->user_register_mask));
		number("user_stack_size", sample->user_stack_size);
		bytes("user_stack", sample->user_stack, sample->user_stack_size < 8 ? 0 : 8);
		words("branches", (const uint64_t *)sample->branches,
		      3 * (size_t)sample->branch_count);
		words("interrupted", sample->registers,
		      __builtin_popcountll(sample->register_mask));
		words("weights", (uint64_t[]){ sample->weight, sample->weight2, sample->weight3 },
		      3);
		words("page_sizes", (uint64_t[]){ sample->data_page_size, sample->code_page_size },
		      2);
		number("data_source", sample->data_source);
		number("physical_address", sample->physical_address);
		number("transaction", sample->transaction);
		number("cgroup", sample->cgroup);
		number("chain_flags", sample->chain_flags);
	} else if (record->type == PMUTRACE_RECORD_SWITCH_IN ||
		   record->type == PMUTRACE_RECORD_SWITCH_OUT) {
		printf(",\"other\":[%d,%d]", other->other_pid, other->other_tid);
	} else if (record->type == PMUTRACE_RECORD_MAP) {
		number("start", map->start);
		number("length", map->length);
		number("offset", map->offset);
		number("inode", map->inode);
		bytes("build_id", map->build_id, map->build_id_size);
		text("path", map->path);
	} else {
		text("name", task->name);
	}
}

static void print_record(const struct pmutrace_record *record)
{
	const char *comm = NULL;

	printf("{\"type\":%u,\"cpu\":%d,\"pid\":%d,\"tid\":%d", record->type, record->cpu,
	       record->pid, record->tid);
	number("time", record->time);
	number("flags", record->flags);
	number("event", record->event);
	number("period", record->period);
	number("ip", record->ip);
	bytes("data", record->data, record->data_size);
	pmutrace_reader_task_name(reader, record->tid, &comm, NULL);
	text("comm", comm);
	if (record->detail)
		print_detail(record);
	puts("}");
}

static void print_source(void)
{
	struct pmutrace_source_totals totals = { 0 };
	struct pmutrace_source_buffer buffer = { 0 };
	struct pmutrace_source_info info = { 0 };
	struct pmutrace_source_event event;
	const struct pmutrace_error *damage;

	printf(",\"events\":[");
	for (uint32_t i = 0; !pmutrace_reader_event(reader, i, &event, sizeof(event), NULL); i++) {
		printf("%s{\"period\":%" PRIu64, i ? "," : "", event.period);
		text("name", event.name);
		putchar('}');
	}
	printf("],\"damage\":[");
	for (uint32_t i = 0; (damage = pmutrace_reader_damage(reader, i)); i++)
		printf("%s%" PRId64, i ? "," : "", pmutrace_error_position(damage));
	putchar(']');
	pmutrace_reader_totals(reader, &totals, sizeof(totals), NULL);
	pmutrace_reader_info(reader, &info, sizeof(info), NULL);
	pmutrace_reader_buffer(reader, 0, &buffer, sizeof(buffer), NULL);
	number("lost", totals.lost);
	number("gaps", totals.uncounted_losses);
	number("throttled", totals.throttled);
	number("long_size", info.long_size);
	text("compression", info.compression);
	text("clock", buffer.clock);
}

/* The loop that the manual teaches. */
static int read_all(size_t capacity, void (*each)(const struct pmutrace_record *record))
{
	static struct pmutrace_record records[1024];
	size_t count;
	int rc = 0;

	while (!rc && !pmutrace_reader_at_end(reader)) {
		rc = pmutrace_reader_read(reader, records, sizeof(*records), capacity, 0, &count,
					  &error);
		for (size_t i = 0; each && !rc && i < count; i++)
			each(&records[i]);
	}
	return rc;
}

int main(int argc, char **argv)
{
	if (argc != 4 && argc != 5)
		return 2;

	struct pmutrace_reader_options options = { sizeof(options), strtoul(argv[2], NULL, 10) };
	size_t capacity = strtoul(argv[3], NULL, 10) % 1025;
	int rc = pmutrace_reader_open(NULL, argv[1], &options, &reader, &error);

	if (!rc && argc == 5)
		rc = read_all(capacity, NULL) ?: pmutrace_reader_rewind(reader, &error);
	if (!rc)
		rc = read_all(capacity, print_record);
	printf("{\"status\":%d,\"position\":%" PRId64, rc, pmutrace_error_position(error));
	text("message", rc ? pmutrace_error_describe(error) : "");
	if (reader)
		print_source();
	puts("}");
	pmutrace_error_free(error);
	pmutrace_reader_free(reader);
	return 0;
}
