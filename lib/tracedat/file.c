// SPDX-License-Identifier: MIT
/* Opening a trace.dat file: what both versions share, and what the reader tells about it. */
#include <inttypes.h>

#include "base/ascii.h"
#include "base/file.h"
#include "tracedat/own_options.h"
#include "tracedat/stream.h"
#include "tracedat/tracedat.h"

bool pt_tracedat_detect(const uint8_t *head, size_t size)
{
	return size && !memcmp(head, PT_TRACING_MAGIC, PT_MIN(size, PT_TRACING_MAGIC_SIZE));
}

static void destroy(struct pmutrace_reader *reader)
{
	struct pt_trace_file *file = pt_container_of(reader, struct pt_trace_file, reader);

	pt_delivery_free(file->delivery);
	pt_pool_free(&file->pool);
	pt_trace_free(&file->trace);
	pt_close_at(&file->input.fd);
	free(file);
}

static const struct pt_reader_ops ops = {
	.read = pt_delivery_read,
	.seek = pt_delivery_seek,
	.destroy = destroy,
};

bool pt_is_tracedat(const struct pmutrace_reader *reader)
{
	return reader->ops == &ops;
}

static int load_section(void *source, enum pt_tracing_section section, struct pt_text *stored,
			struct pmutrace_error **err)
{
	struct pt_trace_file *file = source;

	return pt_tolerate(file, err,
			   pt_input_section(&file->input, &file->trace.sections.items[section].data,
					    stored, &fault));
}

static int section_damaged(void *source, enum pt_tracing_section section, const char *name,
			   size_t byte, struct pmutrace_error **err)
{
	struct pt_trace_file *file = source;
	const struct pt_extent *extent = &file->trace.sections.items[section].data;

	return pt_tolerate(file, err,
			   pt_corrupt(&file->input, extent->offset + (extent->packed ? 0 : byte),
				      &fault, "the %s are damaged", name));
}

int pt_file_add_cpu(struct pt_trace_file *file, struct pt_trace_buffer *buffer, uint32_t id,
		    struct pt_extent data, struct pmutrace_error **err)
{
	const struct pt_input *input = &file->input;

	if (data.size && !pt_input_holds(input, data.offset, data.size)) {
		PT_TRY(pt_tolerate(
			file, err,
			pt_corrupt(input, input->size, &fault,
				   "the file is cut short: CPU %u of buffer '%.64s' has %" PRIu64
				   " bytes from %" PRIu64 ", but the file ends",
				   id, buffer->name, data.size, data.offset)));
		data.size = input->size - PT_MIN(data.offset, input->size);
	}
	if (data.size && !pt_vec_push(&buffer->cpus, (struct pt_trace_cpu){ id, data }))
		return pt_no_memory(err);
	return 0;
}

int pt_file_text(struct pt_trace_file *file, struct pt_place *place, struct pt_text *text,
		 struct pmutrace_error **err)
{
	struct pt_piece piece;
	size_t size;

	PT_TRY(pt_place_next(&file->input, place, place->extent.packed ? 1 : 64 << 10, &piece,
			     err));
	if (!piece.stored)
		return 0;
	if (!pt_text_reserve(text, piece.size))
		return pt_no_memory(err);
	PT_TRY(pt_piece_load(&file->input, &piece, &file->pool.tools,
			     (uint8_t *)text->data + text->size, &size, err));
	text->size += size;
	return 1;
}

static int read_header(struct pt_trace_file *file, struct pmutrace_error **err)
{
	struct pt_trace_scan scan = { .input = &file->input };
	struct pt_trace *trace = &file->trace;
	uint64_t version = 0;

	pt_trace_scan_skip(&scan, PT_TRACING_MAGIC_SIZE);

	const char *stated = pt_trace_scan_string(&scan);

	PT_TRY(pt_trace_scan_check(&scan, "its header", err));
	if (!pt_parse_u64(stated, 10, &version) || (version != 6 && version != 7))
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED,
			       "%s is trace.dat version '%.8s'; only 6 and 7 can be read",
			       file->input.path, stated);

	unsigned int order = pt_trace_scan_number(&scan, 1),
		     long_size = pt_trace_scan_number(&scan, 1);

	file->input.swap = order != PT_HOST_BIG_ENDIAN;

	uint32_t page_size = pt_trace_scan_number(&scan, 4);

	PT_TRY(pt_trace_scan_check(&scan, "its header", err));
	if (order > 1 || (long_size != 4 && long_size != 8) || !pt_is_page_size(page_size))
		return pt_corrupt(
			&file->input, scan.at - 6, err,
			"byte order %u, long size %u and page size %u cannot all be right", order,
			long_size, page_size);
	PT_TRY(pt_tracing_new(order, long_size, page_size, &file->reader.tracing, err));
	PT_TRY(pt_trace_init(trace, file->reader.tracing, err));
	trace->version = version;
	trace->compression = file->input.compression = PMUTRACE_COMPRESSION_NONE;
	return version == 6 ? pt_v6_read(file, &scan, err) : pt_v7_read(file, &scan, err);
}

/* Each byte belongs to one CPU at most, so a small file cannot ask for endless work or memory. */
static int check_cpus(struct pt_trace_file *file, struct pmutrace_error **err)
{
	uint64_t total = 0;

	pt_trace_order_cpus(&file->trace);
	pt_vec_for_each (buffer, &file->trace.buffers) {
		size_t kept = 0;

		pt_vec_for_each (cpu, &buffer->cpus) {
			if (total + cpu->data.size <= file->input.size &&
			    (!kept || buffer->cpus.items[kept - 1].id != cpu->id)) {
				total += cpu->data.size;
				buffer->cpus.items[kept++] = *cpu;
				continue;
			}
			PT_TRY(pt_tolerate(file, err,
					   pt_corrupt(&file->input, cpu->data.offset, &fault,
						      "CPU %u of buffer '%.64s' overlaps another",
						      cpu->id, buffer->name)));
		}
		buffer->cpus.count = kept;
	}
	return 0;
}

static int describe_buffer(struct pt_trace_file *file, const struct pt_trace_buffer *buffer,
			   bool raw, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = &file->reader;

	PT_TRY(pt_reader_add_buffer(reader, buffer->name, buffer->clock, err));

	struct pmutrace_source_buffer *told = &reader->buffers.items[reader->buffers.count - 1];

	if (file->clock.multiplier)
		told->flags = raw ? 0 : PMUTRACE_BUFFER_NANOSECONDS;
	if (buffer->text) {
		told->flags |= PMUTRACE_BUFFER_TEXT;
		return 0;
	}
	told->page_size = buffer->page_size;
	if (!buffer->cpus.count)
		return 0;

	uint32_t *ids = pt_arena_alloc(&reader->arena, buffer->cpus.count * sizeof(*ids));

	if (!ids)
		return pt_no_memory(err);
	pt_vec_for_each (cpu, &buffer->cpus)
		ids[told->cpu_count++] = cpu->id;
	told->cpus = ids;
	return 0;
}

/* "Linux HOST RELEASE MACHINE" */
static int describe_machine(struct pt_trace_file *file, struct pmutrace_error **err)
{
	const struct pmutrace_source_option *uname = pt_trace_option(&file->trace, PT_OPTION_UNAME);
	struct pmutrace_source_info *info = &file->reader.info;
	const char **parts[] = { &info->host, &info->release, &info->arch };
	const char *at = uname ? strchrnul(uname->data, ' ') : "";

	for (size_t i = 0; i < PT_COUNT(parts) && *at == ' '; i++) {
		size_t size = strcspn(++at, " \n");

		if (!(*parts[i] = pt_arena_copy(&file->reader.arena, at, size)))
			return pt_no_memory(err);
		at += size;
	}
	return 0;
}

/* With a date, the adjusted time of any early page is a time of day. */
static int describe_date(struct pt_trace_file *file, bool raw, struct pmutrace_error **err)
{
	struct pmutrace_source_info *info = &file->reader.info;

	pt_vec_for_each (buffer, &file->trace.buffers) {
		if (buffer->text || !buffer->cpus.count)
			continue;

		const struct pt_trace_cpu *cpu = buffer->cpus.items;
		struct pt_place place = { cpu->data, buffer->page_size };
		uint64_t time;

		PT_TRY(pt_place_time(file, place, &time, err));
		if (time == UINT64_MAX)
			continue;
		info->wall_time_ns = pt_clock_adjust(&file->clock, cpu->id, time);
		info->clock_time = raw ? time : info->wall_time_ns;
		break;
	}
	return 0;
}

static int describe(struct pt_trace_file *file, bool raw, struct pmutrace_error **err)
{
	struct pmutrace_reader *reader = &file->reader;
	struct pt_trace *trace = &file->trace;

	reader->info = (struct pmutrace_source_info){
		.format = "trace.dat",
		.arch = "",
		.host = "",
		.release = "",
		.command_line = "",
		.compression = pt_compression_name(trace->compression),
		.flags = trace->big_endian ? PMUTRACE_SOURCE_BIG_ENDIAN : 0,
		.version = trace->version,
		.long_size = trace->long_size,
		.cpu_count = trace->cpu_count,
	};
	PT_TRY(describe_machine(file, err));
	PT_TRY(pt_clock_read(&file->clock, trace, err));
	if (file->clock.dated)
		PT_TRY(describe_date(file, raw, err));
	pt_vec_for_each (buffer, &trace->buffers)
		PT_TRY(describe_buffer(file, buffer, raw, err));
	pt_vec_for_each (option, &trace->options)
		if (!pt_vec_push(&reader->options, *option))
			return pt_no_memory(err);
	if (raw)
		file->clock = (struct pt_clock){ 0 };
	if (file->input.unfinished)
		pt_log(reader->ctx, PMUTRACE_LOG_WARNING,
		       "%s is a recording that was not finished, and may lack its last second",
		       file->input.path);
	return pt_read_own_options(reader, trace, &file->clock, err);
}

int pt_tracedat_open(struct pt_reader_file *opened, struct pmutrace_reader **reader,
		     struct pmutrace_error **err)
{
	struct pt_trace_file *file = calloc(1, sizeof(*file));
	unsigned int kernel_long;

	if (!file)
		return pt_no_memory(err);
	pt_reader_init(&file->reader, &ops, pt_context_ref(opened->ctx));

	PT_AUTO_READER struct pmutrace_reader *made = &file->reader;

	made->salvage = opened->options.flags & PMUTRACE_READER_SALVAGE;
	file->input = (struct pt_input){
		.fd = pt_take_fd(&opened->fd),
		.path = pt_arena_strdup(&made->arena, opened->path),
		.size = opened->size,
		.salvage = made->salvage,
	};
	if (!file->input.path)
		return pt_no_memory(err);
	pt_pool_init(&file->pool, opened->options.threads);
	PT_TRY(read_header(file, err));
	PT_TRY(check_cpus(file, err));
	made->tracing->load = load_section;
	made->tracing->damaged = section_damaged;
	made->tracing->source = file;
	PT_TRY(pt_tracing_kernel_long(made->tracing, &kernel_long, err));
	file->kernel_long = kernel_long;
	PT_TRY(describe(file, opened->options.flags & PMUTRACE_READER_RAW_TIME, err));
	*reader = pt_take(made);
	return 0;
}
