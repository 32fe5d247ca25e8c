/* SPDX-License-Identifier: MIT */
/* The inside of a context. */
#pragma once

#include <pmutrace/context.h>
#include <pthread.h>

#include "base/error.h"

/* Higher layers keep their caches here, each made on first use and guarded by the lock. */
enum pt_slot_id {
	PT_SLOT_CPUID,
	PT_SLOT_PMUS,
	PT_SLOT_TOPOLOGY,
	PT_SLOT_CATALOGS,
	PT_SLOT_EVENTS,
	PT_SLOT_METRICS,
	PT_SLOT_LAYOUT,
	PT_SLOT_COUNT
};

struct pt_slot {
	void *data;
	void (*free)(void *data);
};

struct pmutrace_context {
	struct pt_refs refs;
	uint32_t flags;
	char *sysfs_root; /* never NULL */
	char *cpuid; /* NULL unless the caller chose one */
	/* Tests put a stand-in for the kernel here; NULL means the real one. */
	const struct pt_kernel *kernel;
	void (*log)(void *log_data, uint32_t level, const char *message);
	void *log_data;
	/* Recursive. Never taken on the way to freeing a handle, which must work after fork(). */
	pthread_mutex_t lock;
	struct pt_slot slots[PT_SLOT_COUNT];
};

/* A new reference to the caller's context, or a new default one for NULL. */
int pt_context_get(struct pmutrace_context *callers, struct pmutrace_context **ctx,
		   struct pmutrace_error **err);

static inline struct pmutrace_context *pt_context_ref(struct pmutrace_context *ctx)
{
	pt_refs_get(&ctx->refs);
	return ctx;
}

static inline void pt_context_free_at(struct pmutrace_context **ctx)
{
	pmutrace_context_free(*ctx);
}
#define PT_AUTO_CONTEXT PT_CLEANUP(pt_context_free_at)

static inline void pt_unlock_at(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Hold a mutex until the end of the enclosing block. */
#define PT_LOCK(mutex) \
	PT_CLEANUP(pt_unlock_at) pthread_mutex_t *held_ = (pthread_mutex_lock(mutex), (mutex))

PT_PRINTF(3, 4)
void pt_log(const struct pmutrace_context *ctx, enum pmutrace_log_level level, const char *fmt,
	    ...);
