// SPDX-License-Identifier: MIT
/* Our walk through pages and our lists of fields, against libtraceevent's, on real files. */
#include "test.h"
#include "tracedat/stream.h"

#if PT_HAVE_TRACEEVENT && PT_HAVE_ZSTD
#include <traceevent/event-parse.h>
#include <traceevent/kbuffer.h>

static const char *const files[] = {
	"x64-allevents-v7-zstd.dat", "s390x-marker-v7-zstd.dat",    "i386-lost-v6.dat.xz",
	"x64-gaps-v7-none.dat.xz",   "rt-extract-lost-v7-zstd.dat", "k612-subbuf16k-v6.dat.xz",
	"x64-user32-v6.dat.xz",	     "ppc64le-syscalls-v6.dat.xz",  "rt-latency-v7-zstd.dat",
};

static struct pt_trace_file *open_file(const char *name)
{
	const char *path = test_shared(test_format("traces/%s", name));
	struct pmutrace_reader *reader;

	test_need_program("xz");
	ck_assert_int_eq(test_shell("xz -dcf '%s' >t.dat", path).status, 0);
	ck_ok(pmutrace_reader_open(NULL, "t.dat", NULL, &reader, &test_error));
	return pt_container_of(reader, struct pt_trace_file, reader);
}

static size_t compare_page(struct kbuffer *peer, struct pt_page_layout layout, uint8_t *page)
{
	struct pt_page_walk walk;
	unsigned long long time;
	struct pt_loss loss;
	size_t records = 0;

	ck_assert(pt_page_start(&walk, &layout, page, layout.size, &loss));
	ck_assert_int_eq(kbuffer_load_subbuffer(peer, page), 0);
	/* It tells of a loss only while it stands at the very start of the page. */
	if (!kbuffer_curr_index(peer))
		ck_assert_int_eq(kbuffer_missed_events(peer),
				 loss.uncounted ? -1 : (int)loss.count);
	for (void *data = kbuffer_read_event(peer, &time); data;
	     data = kbuffer_next_event(peer, &time), records++)
		if (pt_page_next(&walk) != 1 || walk.data != data || walk.time != time ||
		    (int)walk.size != kbuffer_event_size(peer))
			ck_abort_msg("the record at %llu differs", time);
	ck_assert_int_eq(pt_page_next(&walk), 0);
	return records;
}

TEST_WITH(pages_give_the_records_that_kbuffer_finds, NULL, PT_COUNT(files) - 1)
{
	struct pt_trace_file *file = open_file(files[_i]);
	struct pt_page_layout layout = pt_file_layout(file, file->trace.page_size);
	struct kbuffer *peer =
		kbuffer_alloc(layout.long_size == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4,
			      layout.big_endian ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);
	size_t records = 0;

	pt_vec_for_each (cpu, &file->trace.buffers.items[0].cpus) {
		PT_AUTO_TEXT struct pt_text pages = { 0 };
		struct pt_place place = { cpu->data, layout.size };

		while (pt_file_text(file, &place, &pages, NULL) > 0)
			continue;
		for (size_t at = 0; at < pages.size; at += layout.size)
			records += compare_page(peer, layout, (uint8_t *)pages.data + at);
	}
	ck_assert_uint_gt(records, 0);
	kbuffer_free(peer);
	pmutrace_reader_free(&file->reader);
}

static void compare_fields(const struct pt_event_format *format,
			   const struct tep_format_field *peer)
{
	for (; peer; peer = peer->next) {
		const struct pt_field *ours = pt_event_format_field(format, peer->name);
		bool located = ours && (ours->place == PT_FIELD_DATA_LOC ||
					ours->place == PT_FIELD_REL_LOC);

		if (!ours || (int)ours->info.offset != peer->offset ||
		    (int)ours->info.size != peer->size ||
		    !(ours->info.flags & PMUTRACE_FIELD_SIGNED) !=
			    !(peer->flags & TEP_FIELD_IS_SIGNED) ||
		    located != !!(peer->flags & TEP_FIELD_IS_DYNAMIC) ||
		    (peer->flags & TEP_FIELD_IS_ARRAY &&
		     ours->info.type == PMUTRACE_FIELD_INTEGER) ||
		    (ours->info.type == PMUTRACE_FIELD_STRING && peer->size &&
		     !(peer->flags & TEP_FIELD_IS_STRING)))
			ck_abort_msg("%s.%s differs", format->name, peer->name);
	}
}

TEST_EACH(formats_give_the_fields_that_libtraceevent_finds, files)
{
	struct pt_trace_file *file = open_file(files[_i]);
	struct pt_tracing *tracing = file->reader.tracing;
	struct tep_handle *tep = tep_alloc();

	tep_set_long_size(tep, file->kernel_long);
	ck_ok(pt_tracing_load_formats(tracing, &test_error));
	ck_assert_uint_gt(tracing->formats.count, 10);
	pt_vec_for_each (listed, &tracing->formats) {
		const struct pt_event_format *format;
		struct tep_event *event = NULL;

		ck_ok(pt_tracing_format(tracing, (*listed)->id, &format, &test_error));

		/* It leaks over some print formats, which are not what is compared. */
		const char *text = test_format(
			"%.*s\"\"\n", (int)(format->print - format->text.data), format->text.data);

		ck_assert_int_eq(tep_parse_format(tep, &event, text, strlen(text), format->system),
				 0);
		ck_assert_str_eq(event->name, format->name);
		ck_assert_int_eq(event->id, format->id);
		ck_assert_int_eq(event->format.nr_common + event->format.nr_fields,
				 format->field_count);
		compare_fields(format, event->format.common_fields);
		compare_fields(format, event->format.fields);
	}
	tep_free(tep);
	pmutrace_reader_free(&file->reader);
}
#else
TEST(pages_and_fields_agree_with_libtraceevent)
{
	test_skip("built without libtraceevent or zstd");
}
#endif
