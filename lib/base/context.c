// SPDX-License-Identifier: MIT
#include "base/context.h"

#include "base/sized.h"
#include "base/text.h"

PT_EXPORT int pmutrace_context_new(const struct pmutrace_context_options *options,
				   struct pmutrace_context **context, struct pmutrace_error **error)
{
	struct pmutrace_context_options opts;

	PT_REQUIRE(error, context);
	PT_TRY(pt_options(&opts, options,
			  PMUTRACE_CONTEXT_RUN_PERF | PMUTRACE_CONTEXT_NO_DEFAULT_CATALOG, error));

	PT_AUTO_CONTEXT struct pmutrace_context *ctx = malloc(sizeof(*ctx));

	if (!ctx)
		return pt_no_memory(error);
	*ctx = (struct pmutrace_context){
		.flags = opts.flags,
		.sysfs_root = strdup(opts.sysfs_root ? opts.sysfs_root : "/sys"),
		.cpuid = opts.cpuid ? strdup(opts.cpuid) : NULL,
		.log = opts.log,
		.log_data = opts.log_data,
		.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
	};
	if (!ctx->sysfs_root || (opts.cpuid && !ctx->cpuid))
		return pt_no_memory(error);
	if (opts.sysfs_root && access(opts.sysfs_root, X_OK))
		return pt_fail_errno(error, errno, "cannot use %s as sysfs", opts.sysfs_root);
	*context = pt_take(ctx);
	return 0;
}

PT_EXPORT void pmutrace_context_free(struct pmutrace_context *context)
{
	if (!context || !pt_refs_put(&context->refs))
		return;
	for (int id = PT_SLOT_COUNT - 1; id >= 0; id--)
		if (context->slots[id].data)
			context->slots[id].free(context->slots[id].data);
	free(context->sysfs_root);
	free(context->cpuid);
	free(context);
}

int pt_context_get(struct pmutrace_context *callers, struct pmutrace_context **ctx,
		   struct pmutrace_error **err)
{
	if (!callers)
		return pmutrace_context_new(NULL, ctx, err);
	*ctx = pt_context_ref(callers);
	return 0;
}

void pt_log(const struct pmutrace_context *ctx, enum pmutrace_log_level level, const char *fmt, ...)
{
	PT_AUTO_TEXT struct pt_text text = { 0 };
	va_list args;

	if (!ctx || !ctx->log)
		return;
	va_start(args, fmt);
	pt_text_vprintf(&text, fmt, args);
	va_end(args);
	if (!text.failed)
		ctx->log(ctx->log_data, level, text.data);
}
