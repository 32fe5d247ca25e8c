// SPDX-License-Identifier: MIT
#include "tracedat/writer.h"

#include "tracedat/pager.h"
#include "tracedat/sink.h"

/* The spool is the scratch file. Each run of a CPU's bytes in it starts with a link to the next. */
struct link {
	uint64_t next; /* 0 for none */
	uint64_t size;
};

/* One CPU of one buffer. */
struct lane {
	struct pt_trace_writer *writer;
	struct pt_pager pager;
	struct pt_text waiting;
	bool spooled;
	uint64_t first, last; /* of its links */
	uint64_t time;
};

struct pt_trace_writer {
	struct pt_supplier supplier;
	struct pt_tracing *tracing;
	struct pt_trace trace;
	struct pt_sink sink;
	struct pt_output *spool;
	PT_VEC(struct lane *) lanes;
	struct pt_map lane_index;
	bool finished;
	struct pmutrace_error *failure; /* after which data may be missing */
};

int pt_trace_writer_open(const char *path, const struct pmutrace_writer_options *options,
			 const struct pt_provenance *origin, struct pt_tracing *tracing,
			 struct pt_trace_writer **writer, struct pmutrace_error **err)
{
	PT_AUTO_TRACE_WRITER struct pt_trace_writer *made = calloc(1, sizeof(*made));

	if (!made)
		return pt_no_memory(err);
	if (!pt_is_page_size(tracing->page_size))
		return pt_fail(err, PMUTRACE_E_UNSUPPORTED, "pages cannot have %u bytes",
			       tracing->page_size);
	made->tracing = tracing;
	PT_TRY(pt_trace_init(&made->trace, tracing, err));
	made->trace.buffers.items[0].clock = "local";
	PT_TRY(pt_sink_open(&made->sink, path, options, origin, err));
	PT_TRY(pt_output_open_scratch(made->sink.output, &made->spool, err));
	*writer = pt_take(made);
	return 0;
}

void pt_trace_writer_free(struct pt_trace_writer *writer)
{
	if (!writer)
		return;
	pt_vec_for_each (lane, &writer->lanes) {
		pt_pager_free(&(*lane)->pager);
		pt_text_free(&(*lane)->waiting);
	}
	pt_vec_free(&writer->lanes);
	pt_map_free(&writer->lane_index);
	pt_output_free(writer->spool);
	pt_sink_free(&writer->sink);
	pt_trace_free(&writer->trace);
	pmutrace_error_free(writer->failure);
	free(writer);
}

int pt_trace_writer_usable(const struct pt_trace_writer *writer, struct pmutrace_error **err)
{
	if (pt_unlikely(writer->failure))
		return pt_error_copy(err, writer->failure);
	if (pt_unlikely(writer->finished))
		return pt_fail(err, PMUTRACE_E_INVALID, "the writer has finished");
	return 0;
}

/* Run a call whose last argument is &writer->failure. */
#define FATAL(writer, err, call) ((call) < 0 ? pt_error_copy(err, (writer)->failure) : 0)

int pt_trace_writer_buffer(struct pt_trace_writer *writer, const char *name, const char *clock,
			   uint32_t page_size, uint32_t *buffer, struct pmutrace_error **err)
{
	struct pt_trace *trace = &writer->trace;
	struct pt_trace_buffer *made = trace->buffers.items;

	PT_TRY(pt_trace_writer_usable(writer, err));
	if (!pt_is_page_size(page_size) ||
	    (!*name && made->cpus.count && made->page_size != page_size))
		return pt_fail(err, PMUTRACE_E_INVALID, "buffer '%s' cannot have pages of %u bytes",
			       name, page_size);
	pt_vec_for_each (known, &trace->buffers)
		if (*name && !strcmp(known->name, name))
			return pt_fail(err, PMUTRACE_E_INVALID, "there is already a buffer '%s'",
				       name);
	PT_TRY(pt_trace_add_buffer(trace, name, clock ? clock : "local", page_size, &made, err));
	*buffer = made - trace->buffers.items;
	return 0;
}

struct pt_trace *pt_trace_writer_trace(struct pt_trace_writer *writer)
{
	return &writer->trace;
}

static int spool(struct lane *lane, const void *bytes, size_t size, struct pmutrace_error **err)
{
	struct pt_trace_writer *writer = lane->writer;
	uint64_t at = pt_output_size(writer->spool);
	struct link link = { 0, size };

	if (lane->spooled)
		PT_TRY(pt_output_patch(writer->spool, lane->last, &at, sizeof(at), err));
	else
		lane->first = at;
	lane->spooled = true;
	lane->last = at;
	PT_TRY(pt_output_write(writer->spool, &link, sizeof(link), err));
	return pt_output_write(writer->spool, bytes, size, err);
}

static int take_bytes(void *taker, const void *bytes, size_t size, struct pmutrace_error **err)
{
	const size_t run = 60 << 10;
	struct lane *lane = taker;

	lane->writer->sink.total += size;
	if (lane->waiting.size && lane->waiting.size + size > run) {
		PT_TRY(spool(lane, lane->waiting.data, lane->waiting.size, err));
		pt_text_clear(&lane->waiting);
	}
	if (size > run)
		return spool(lane, bytes, size, err);
	pt_text_add(&lane->waiting, bytes, size);
	return lane->waiting.failed ? pt_no_memory(err) : 0;
}

static int find_lane(struct pt_trace_writer *writer, uint32_t index, uint32_t cpu, bool text,
		     struct lane **lane, struct pmutrace_error **err)
{
	uint64_t key = (uint64_t)index << 32 | cpu;
	uint32_t known = pt_map_get(&writer->lane_index, key);
	unsigned int long_size;

	PT_TRY(pt_trace_writer_usable(writer, err));
	if (index >= writer->trace.buffers.count)
		return pt_fail(err, PMUTRACE_E_NOT_FOUND, "there is no buffer %u", index);

	struct pt_trace_buffer *buffer = &writer->trace.buffers.items[index];

	if (buffer->cpus.count && buffer->text != text)
		return pt_fail(err, PMUTRACE_E_INVALID, "a buffer holds text or events, not both");
	if (known != PT_NONE) {
		*lane = writer->lanes.items[known];
		return 0;
	}
	if (cpu >= PT_MAX_TRACE_CPUS)
		return pt_fail(err, PMUTRACE_E_LIMIT, "a CPU must be from 0 to %u, not %d",
			       PT_MAX_TRACE_CPUS - 1, (int32_t)cpu);
	PT_TRY(pt_tracing_kernel_long(writer->tracing, &long_size, err));
	*lane = pt_arena_alloc(&writer->trace.arena, sizeof(**lane));
	if (!*lane || !pt_vec_reserve(&writer->lanes, 1) || !pt_vec_reserve(&buffer->cpus, 1) ||
	    !pt_map_set(&writer->lane_index, key, writer->lanes.count))
		return pt_no_memory(err);
	(*lane)->writer = writer;
	(*lane)->pager = (struct pt_pager){
		{ { buffer->page_size, long_size, writer->trace.big_endian } }, take_bytes, *lane
	};
	writer->lanes.items[writer->lanes.count++] = *lane;
	buffer->cpus.items[buffer->cpus.count++] = (struct pt_trace_cpu){ cpu, .origin = *lane };
	buffer->text = text;
	return 0;
}

int pt_trace_writer_text(struct pt_trace_writer *writer, uint32_t buffer, const void *text,
			 size_t size, struct pmutrace_error **err)
{
	struct lane *lane;

	PT_TRY(find_lane(writer, buffer, 0, true, &lane, err));
	return FATAL(writer, err, take_bytes(lane, text, size, &writer->failure));
}

int pt_trace_writer_record(struct pt_trace_writer *writer, const struct pmutrace_record *record,
			   struct pmutrace_error **err)
{
	struct pt_loss loss = { true, record->flags & PMUTRACE_RECORD_UNCOUNTED, record->period };
	struct lane *lane;

	PT_TRY(find_lane(writer, record->buffer, record->cpu, false, &lane, err));
	lane->time = PT_MAX(lane->time, record->time);
	if (record->type == PMUTRACE_RECORD_LOST)
		return FATAL(writer, err,
			     pt_pager_loss(&lane->pager, lane->time, &loss, &writer->failure));
	return FATAL(writer, err,
		     pt_pager_record(&lane->pager, record->time, record->data, record->data_size,
				     &writer->failure));
}

uint64_t pt_trace_writer_time(const struct pt_trace_writer *writer, uint32_t buffer, uint32_t cpu)
{
	uint32_t known = pt_map_get(&writer->lane_index, (uint64_t)buffer << 32 | cpu);

	return known == PT_NONE ? 0 : writer->lanes.items[known]->time;
}

static int supply_section(struct pt_supplier *supplier, size_t index, struct pt_text *bytes,
			  bool *packed, struct pmutrace_error **err)
{
	struct pt_trace_writer *writer =
		pt_container_of(supplier, struct pt_trace_writer, supplier);

	return pt_tracing_store(writer->tracing, index, bytes, err);
}

static int take_page(void *sink, const void *page, size_t size, struct pmutrace_error **err)
{
	return pt_sink_bytes(sink, page, size, err);
}

/* Version 6 has one page size, so smaller pages pour their records into larger ones. */
static int pour(const struct lane *lane, struct pt_pager *pager, const char *bytes, size_t size,
		struct pmutrace_error **err)
{
	const struct pt_page_layout *layout = &lane->pager.builder.layout;
	struct pt_page_walk walk;
	struct pt_loss loss;

	lane->writer->sink.done += size;
	if (pager->builder.layout.size == layout->size)
		return pt_sink_bytes(pager->taker, bytes, size, err);
	for (size_t at = 0; at < size; at += layout->size) {
		if (!pt_page_start(&walk, layout, bytes + at, layout->size, &loss) ||
		    pt_page_fault(walk))
			return pt_fail(err, PMUTRACE_E_CORRUPT, "a recorded page is damaged");
		if (loss.happened)
			PT_TRY(pt_pager_loss(pager, walk.time, &loss, err));
		while (pt_page_next(&walk) > 0)
			PT_TRY(pt_pager_record(pager, walk.time, walk.data, walk.size, err));
	}
	return 0;
}

static int supply_data(struct pt_supplier *supplier, const struct pt_trace_buffer *buffer,
		       const struct pt_trace_cpu *cpu, struct pmutrace_error **err)
{
	const struct lane *lane = cpu->origin;
	struct pt_trace_writer *writer = lane->writer;
	PT_CLEANUP(pt_pager_free)
	struct pt_pager pager = { { lane->pager.builder.layout }, take_page, &writer->sink };
	size_t most = PT_MAX(pager.builder.layout.size, 64 << 10);
	PT_AUTOFREE char *bytes = malloc(most);
	struct link link = { lane->first };

	if (!bytes)
		return pt_no_memory(err);
	pager.builder.layout.size = buffer->page_size;
	for (bool more = lane->spooled; more; more = link.next) {
		uint64_t at = link.next + sizeof(link);

		PT_TRY(pt_output_take(writer->spool, link.next, &link, sizeof(link), err));
		for (size_t part; (part = PT_MIN(link.size, most)); link.size -= part, at += part) {
			PT_TRY(pt_output_take(writer->spool, at, bytes, part, err));
			PT_TRY(pour(lane, &pager, bytes, part, err));
		}
	}
	PT_TRY(pour(lane, &pager, lane->waiting.data, lane->waiting.size, err));
	return pt_pager_flush(&pager, err);
}

static int finish(struct pt_trace_writer *writer, struct pmutrace_error **err)
{
	writer->supplier = (struct pt_supplier){ supply_section, supply_data };
	pt_vec_for_each (lane, &writer->lanes)
		PT_TRY(pt_pager_flush(&(*lane)->pager, err));
	PT_TRY(pt_sink_write(&writer->sink, &writer->trace, &writer->supplier, err));
	return pt_output_finish(writer->sink.output, err);
}

int pt_trace_writer_finish(struct pt_trace_writer *writer, struct pmutrace_error **err)
{
	PT_TRY(pt_trace_writer_usable(writer, err));
	writer->finished = true;

	int rc = FATAL(writer, err, finish(writer, &writer->failure));

	pt_sink_free(&writer->sink);
	pt_output_free(pt_take(writer->spool));
	return rc;
}
