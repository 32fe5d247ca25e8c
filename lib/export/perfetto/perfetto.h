/* SPDX-License-Identifier: MIT */
/*
 * Writing a Perfetto trace, as the listener of a timeline. The file is a list of packets, which its
 * reader sorts by time. Each file's calls are listed below those that it uses.
 */
#pragma once

#include "codec/gzip.h"
#include "codec/protobuf.h"
#include "timeline/walk.h"

/* The fields of TracePacket. */
enum {
	PT_PACKET_FTRACE = 1,
	PT_PACKET_TIME = 8,
	PT_PACKET_SEQUENCE = 10,
	PT_PACKET_TRACK_EVENT = 11,
	PT_PACKET_INTERNED = 12,
	PT_PACKET_FLAGS = 13,
	PT_PACKET_SYSTEM = 45,
	PT_PACKET_DEFAULTS = 59,
	PT_PACKET_TRACK = 60,
	PT_PACKET_SAMPLE = 66,
};

/* The sequence of the packets that intern nothing. Those of samples follow it. */
#define PT_PLAIN_SEQUENCE 1

/* One CPU's ftrace events that have not been written yet, and what the reader believes of it. */
struct pt_perfetto_cpu {
	uint32_t id;
	struct pt_text events;
	bool lost; /* the next bundle says that events were */
	bool switched; /* a switch has been written, so the next must take off who that put on */
	struct pt_party running;
	uint64_t running_until; /* the last time at which it was seen there */
};

/* The samples of one event. Numbers in it are those of the stacks' tables. */
struct pt_perfetto_sequence {
	struct pt_map stacks, frames, names, libraries; /* that it has interned */
	uint64_t path_parts; /* how many */
	struct pt_map total_index; /* by CPU */
	PT_VEC(uint64_t) totals;
};

struct pt_perfetto {
	struct pt_text text; /* whole packets */
	struct pt_output *output;
	struct pt_gzip *gzip; /* or NULL */
	struct pmutrace_error *failure; /* it sticks, and is reported between batches */
	bool has_pointers; /* of the kernel */

	struct pt_walk *walk;
	struct pt_stacks stacks;
	int64_t known_syscalls; /* every reader has names for the numbers below this */
	uint64_t chosen_start, chosen_end;
	uint64_t last_written, last_known; /* times */

	PT_VEC(struct pt_perfetto_cpu) cpus;
	PT_VEC(struct pt_perfetto_event) events;
	PT_VEC(struct pt_perfetto_sequence) sequences;
	struct pt_map cpu_index, event_index, sequence_index;
	struct pt_map described; /* the tracks that outlive a task */
	uint64_t tasks; /* that have been given tracks */
	struct pt_text scratch;
};

static inline bool pt_perfetto_got(struct pt_perfetto *out, bool succeeded)
{
	if (pt_unlikely(!succeeded) && !out->failure)
		pt_no_memory(&out->failure);
	return succeeded;
}

/* packets.c */

/* Begin a packet in out->text, with no time if that is 0. Gives what pt_packet_end() takes. */
size_t pt_packet_begin(struct pt_perfetto *out, uint32_t sequence, uint64_t time);
void pt_packet_end(struct pt_perfetto *out, size_t packet);
void pt_packets_flush(struct pt_perfetto *out, bool last);

/* How the fields of an event are numbered in a message: in a GenericFtraceEvent, or as arguments.
 */
struct pt_field_numbers {
	unsigned int field, name, text, signed_value, unsigned_value;
};

void pt_put_event_fields(struct pt_perfetto *out, struct pt_text *text,
			 const struct pt_field_numbers *numbers,
			 const struct pt_event_format *format, struct pt_span data);
void pt_put_text_field(struct pt_text *text, const struct pt_field_numbers *numbers,
		       const char *name, struct pt_span value);

/* samples.c */

/* event is a reader's, or NULL for the stacks of a trace. */
void pt_perfetto_sample(struct pt_perfetto *out, const struct pt_reader_event *event,
			const struct pmutrace_record *sample, uint32_t stack);
void pt_perfetto_samples_free(struct pt_perfetto *out);

/* tracks.c */

enum pt_perfetto_track {
	PT_TRACK_THREAD, /* its own, which has its system calls */
	PT_TRACK_SPANS,
	PT_TRACK_FUNCTIONS,
	PT_TRACK_INTERRUPTS,
	PT_TRACK_WAITS,
	PT_TRACK_LOSSES,
	PT_TRACK_COUNT
};

/* The uuid of a task's track, which is described if it is new. 0 if memory ran out. */
uint64_t pt_perfetto_track(struct pt_perfetto *out, struct pt_timeline_task *task,
			   enum pt_perfetto_track kind, uint64_t time);
/* The same for a CPU; or with -1, for the whole recording. */
uint64_t pt_perfetto_cpu_track(struct pt_perfetto *out, int32_t cpu, enum pt_perfetto_track kind);
/* A slice, or a moment if it has no length. Its format, if it has one, gives its arguments. */
void pt_perfetto_slice(struct pt_perfetto *out, uint64_t track, const struct pt_slice *slice);
void pt_perfetto_value(struct pt_perfetto *out, const struct pt_moment *value);
void pt_perfetto_task(void *context, struct pt_timeline_task *task, enum pt_task_change change,
		      uint64_t time);

/* ftrace.c */

#define PT_NATIVE_FIELDS 7

/* What is worked out once for each format. */
struct pt_perfetto_event {
	const struct pt_native_event *native; /* NULL if it is written as a generic event */
	const struct pt_field *fields[PT_NATIVE_FIELDS];
	uint64_t preempted;
};

/* Write the record if Perfetto has a message of its own for it. */
void pt_perfetto_native(struct pt_perfetto *out, const struct pt_moment *moment);
/* Write it with its fields unless Perfetto has such a message. */
void pt_perfetto_generic(struct pt_perfetto *out, const struct pt_moment *moment);
void pt_perfetto_switch_record(struct pt_perfetto *out, const struct pt_moment *moment);
/* A run whose switch was not recorded, as it began earlier. */
void pt_perfetto_first_run(struct pt_perfetto *out, const struct pt_stretch *run);
/* A task has ended, and the source has no last switch of it. */
void pt_perfetto_last_run(struct pt_perfetto *out, const struct pt_timeline_task *task,
			  uint64_t time);
void pt_perfetto_syscall(struct pt_perfetto *out, const struct pt_slice *call);
void pt_perfetto_lost(struct pt_perfetto *out, const struct pt_gap *gap);
void pt_perfetto_flush_cpus(struct pt_perfetto *out);
