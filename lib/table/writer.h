/* SPDX-License-Identifier: MIT */
/* What the formats of a table share. A new format is one function, listed in write.c. */
#pragma once

#include "base/job.h"
#include "base/output.h"
#include "table/cursor.h"

struct pt_table_writer {
	const struct pmutrace_table *table;
	struct pmutrace_cursor *cursor;
	struct pt_output *output;
	struct pmutrace_job *job;
	uint64_t left; /* how many more rows may be written */
	bool terminal;
	struct pt_text text; /* a format appends here, and the writer passes it on */
};

/* Pass on the text so far if there is much, and give the next row to write, or NULL. */
static inline int pt_table_writer_next(struct pt_table_writer *writer,
				       const struct pmutrace_cell **cells,
				       struct pmutrace_error **err)
{
	*cells = NULL;
	if (writer->text.size >= 32768 && !writer->text.failed) {
		PT_TRY(pt_job_step(writer->job, 0, 0, err));
		PT_TRY(pt_output_write(writer->output, writer->text.data, writer->text.size, err));
		pt_text_clear(&writer->text);
	}
	if (writer->text.failed)
		return pt_no_memory(err);
	if (!writer->left)
		return 0;
	writer->left--;
	return pt_table_next_row(writer->cursor, cells, err);
}

int pt_table_write_text(struct pt_table_writer *writer, struct pmutrace_error **err);
int pt_table_write_csv(struct pt_table_writer *writer, struct pmutrace_error **err);
int pt_table_write_json(struct pt_table_writer *writer, struct pmutrace_error **err);
