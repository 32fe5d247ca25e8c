// SPDX-License-Identifier: MIT
/* What every writer does with its export. */
#include "base/job.h"
#include "export/export.h"

void pt_export_flush(struct pt_export *out, bool last)
{
	struct pt_text *text = &out->text;

	pt_export_got(out, !text->failed);
	if (!out->failure)
		pt_job_step(out->job, out->samples_done, out->samples_total, &out->failure);
	if (!out->failure && out->gzip)
		pt_gzip_write(out->gzip, out->output, text->data, text->size, last, &out->failure);
	else if (!out->failure)
		pt_output_write(out->output, text->data, text->size, &out->failure);
	out->bytes += text->size;
	pt_text_clear(text);
}

const char *pt_export_format(struct pt_export *out, const char *fmt, ...)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	va_list args;

	va_start(args, fmt);
	pt_text_vprintf(&text, fmt, args);
	va_end(args);

	const char *copy =
		text.failed ? NULL : pt_arena_copy(&out->arena, text.data ?: "", text.size);

	return pt_export_got(out, copy) ? copy : "";
}
