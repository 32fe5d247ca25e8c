/* SPDX-License-Identifier: MIT */
/* The inside of a reader, which every source of records embeds. */
#pragma once

#include <pmutrace/reader.h>
#include <pmutrace/record.h>

#include "base/access.h"
#include "base/context.h"
#include "base/intern.h"
#include "base/perf_abi.h"
#include "base/sized.h"
#include "record/selection.h"
#include "record/task_history.h"
#include "record/ftrace/tracing.h"

struct pt_reader_ops {
	/* Deliver up to capacity records, which is not 0. Set at_end when no more will come. */
	int (*read)(struct pmutrace_reader *reader, struct pmutrace_record *records,
		    size_t capacity, int32_t timeout_ms, size_t *count,
		    struct pmutrace_error **err);
	/* Free the source that embeds the reader, and the reader with it. */
	void (*destroy)(struct pmutrace_reader *reader);

	/* The rest may be NULL. */
	/*
	 * Start again at a time. A source that can do so also applies reader->selection itself;
	 * for the others, pmutrace_reader_read() drops what is not selected.
	 */
	int (*seek)(struct pmutrace_reader *reader, uint64_t time, struct pmutrace_error **err);
	/* Start again at the first record, for a source with no seek. at_end is reset for it. */
	int (*rewind)(struct pmutrace_reader *reader, struct pmutrace_error **err);
	/* Whether any LOST record may come, which is quicker than reading. Nothing can be read
	 * after. */
	bool (*skim_for_losses)(struct pmutrace_reader *reader);
	/* Bring reader->totals up to date, for a source that does not do so as it reads. */
	int (*update_totals)(struct pmutrace_reader *reader, struct pmutrace_error **err);
};

/* An event of a perf source. */
struct pt_reader_event {
	const char *name;
	const char *unit;
	double scale;
	bool traced; /* its records are of the type TRACE, as marks are, and not samples */
	struct pt_attr
		attr; /* a tracepoint's config is the id of its format in the tracing headers */
};

/* Whose events a source has. Files store these values. */
enum pt_scope {
	PT_SCOPE_UNKNOWN,
	PT_SCOPE_MACHINE,
	PT_SCOPE_TASKS,
	PT_SCOPE_CPUS /* only some, and on them perhaps only some tasks */
};

/* A loss on one CPU that is known, but whose LOST record is still to come. */
struct pt_coming_loss {
	uint64_t from; /* the time of the CPU's last record, or 0 */
	uint64_t until;
	uint32_t buffer;
	int32_t cpu;
};

struct pmutrace_reader {
	struct pt_refs refs;
	const struct pt_reader_ops *ops;
	struct pmutrace_context *ctx;
	int poll_fd; /* the source's to close; -1 for a file */
	bool at_end; /* never set while a fault waits to be delivered */
	bool unstarted; /* a live source that gives nothing until its own thread starts it */
	bool salvage;
	bool filters_samples; /* by a filter or a user, which does not limit its switch records */

	/* pmutrace_reader_open() sets these once the source is open. A live source has neither. */
	struct pt_provenance origin; /* for the outputs that are made from the records */
	struct {
		const char *name; /* NULL if it cannot be opened again */
		int fd; /* the source's to close */
		struct pmutrace_reader_options options;
	} opened;

	/*
	 * The source fills these in, and pmutrace_reader_free() releases them after destroy() has
	 * run. Strings are static, or come from the arena.
	 */
	struct pt_arena arena;
	struct pmutrace_source_info info; /* but for the three counts of the lists below */
	struct pmutrace_source_totals totals;
	uint64_t
		unread; /* records of the file that the reader passed over, and a copy would lack */
	uint64_t last_time; /* of a file's last record, if its header says; else 0 */
	uint64_t modified_ns; /* a file's date, since 1970; 0 if unknown */
	struct pt_tracing *tracing; /* NULL if there are no tracepoints */
	/* Empty for ftrace sources, whose records name their events by format id instead. */
	PT_VEC(struct pt_reader_event) events;
	PT_VEC(struct pmutrace_source_buffer) buffers; /* at least one */
	PT_VEC(struct pmutrace_source_option) options;
	enum pt_scope scope;
	PT_VEC(int32_t) followed; /* if ftrace follows tasks: the threads at the start */
	uint64_t began, ended; /* of the recording, on the records' clock; 0 if unknown */

	/* Whoever sets announces_gaps empties the list; nothing is added to it otherwise. */
	bool announces_gaps;
	PT_VEC(struct pt_coming_loss) coming_losses;

	struct pt_selection selection;
	PT_VEC(struct pmutrace_error *) damage;
	struct pt_intern task_names;
	struct pt_map task_index;
	/* What task_index said before each rename of the latest batch, which it has run ahead to.
	 */
	PT_VEC(struct pt_former_name {
		uint64_t until;
		const char *name;
		int32_t tid;
	})
	former_names;
	struct pt_task_history history; /* of an ftrace source, on the clock of its first buffer */
	PT_VEC(struct pmutrace_field *) fields;
	struct pt_map field_index;
};

/* Takes the reference to the context over. From here on, pmutrace_reader_free() cleans up. */
void pt_reader_init(struct pmutrace_reader *reader, const struct pt_reader_ops *ops,
		    struct pmutrace_context *ctx);

/* These copy their strings. A NULL unit is empty, and a scale of 0 is 1. */
int pt_reader_add_event(struct pmutrace_reader *reader, const struct pt_reader_event *event,
			struct pmutrace_error **err);
/* PMUTRACE_BUFFER_NANOSECONDS follows from the clock's name; a perf source's default is "perf". */
int pt_reader_add_buffer(struct pmutrace_reader *reader, const char *name, const char *clock,
			 struct pmutrace_error **err);
/* A name given here wins over the one in the tracing headers. */
int pt_reader_name_task(struct pmutrace_reader *reader, int32_t tid, const char *name,
			struct pmutrace_error **err);

/* The same, for a record of the batch that is being made: earlier ones keep the old name. */
int pt_reader_rename_task(struct pmutrace_reader *reader, int32_t tid, uint64_t time,
			  const char *name, struct pmutrace_error **err);
/* Add to coming_losses, if anyone has asked for them. */
int pt_reader_announce_loss(struct pmutrace_reader *reader, struct pt_coming_loss loss,
			    struct pmutrace_error **err);
/* As pmutrace_reader_task_name(), but at the time of a record of the latest batch. */
int pt_reader_task_name_at(struct pmutrace_reader *reader, uint32_t buffer, int32_t tid,
			   uint64_t time, const char **name, struct pmutrace_error **err);

/* The format, with fields, of a record's event; NULL if it is unknown or no tracepoint. */
int pt_reader_format(struct pmutrace_reader *reader, uint32_t event,
		     const struct pt_event_format **format, struct pmutrace_error **err);

/* Starts zeroed; PT_AUTOFREE releases it. */
struct pt_event_list {
	PT_VEC(struct pmutrace_source_event) all;
};

int pt_reader_list_events(struct pmutrace_reader *reader, struct pt_event_list *list,
			  struct pmutrace_error **err);
/* Without the "SYSTEM:" that perf puts before a tracepoint's name. */
const char *pt_event_bare_name(const struct pmutrace_source_event *event);
/* Refuse a size that no release's record has, for records that a caller hands back. */
static inline int pt_record_size_check(size_t record_size, struct pmutrace_error **err)
{
	if (pt_likely(record_size == sizeof(struct pmutrace_record)))
		return 0;
	PT_REQUIRE(err, record_size >= offsetof(struct pmutrace_record, reserved));
	return pt_row_check(record_size, err);
}

/*
 * Deal with *fault, which becomes NULL. If it is PMUTRACE_E_CORRUPT and the reader salvages, it
 * joins the list of damage and the result is 0. Otherwise it is moved to err.
 */
int pt_reader_damaged(struct pmutrace_reader *reader, struct pmutrace_error **fault,
		      struct pmutrace_error **err);

/* What pmutrace_reader_open() hands to the format that it recognised. */
struct pt_reader_file {
	struct pmutrace_context *ctx; /* borrowed: use pt_context_ref() */
	const char *path;
	int fd; /* keep it with pt_take_fd() */
	bool seekable; /* if not, the descriptor stands just after the head */
	uint64_t size; /* of a seekable file */
	uint8_t head[16];
	size_t head_size;
	struct pmutrace_reader_options options;
};

static inline struct pmutrace_reader *pt_reader_ref(struct pmutrace_reader *reader)
{
	pt_refs_get(&reader->refs);
	return reader;
}

static inline void pt_reader_free_at(struct pmutrace_reader **reader)
{
	pmutrace_reader_free(*reader);
}
#define PT_AUTO_READER PT_CLEANUP(pt_reader_free_at)
