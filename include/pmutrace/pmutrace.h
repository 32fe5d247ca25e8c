/* SPDX-License-Identifier: MIT */
/* All of libpmutrace. */
#ifndef PMUTRACE_H
#define PMUTRACE_H

#include <pmutrace/analysis.h>
#include <pmutrace/capture.h>
#include <pmutrace/catalog.h>
#include <pmutrace/context.h>
#include <pmutrace/counters.h>
#include <pmutrace/error.h>
#include <pmutrace/events.h>
#include <pmutrace/field.h>
#include <pmutrace/filter.h>
#include <pmutrace/io.h>
#include <pmutrace/job.h>
#include <pmutrace/listing.h>
#include <pmutrace/marks.h>
#include <pmutrace/metrics.h>
#include <pmutrace/perfdata.h>
#include <pmutrace/probes.h>
#include <pmutrace/profile.h>
#include <pmutrace/reader.h>
#include <pmutrace/record.h>
#include <pmutrace/regions.h>
#include <pmutrace/render.h>
#include <pmutrace/sampler.h>
#include <pmutrace/source.h>
#include <pmutrace/stat.h>
#include <pmutrace/symbolizer.h>
#include <pmutrace/table.h>
#include <pmutrace/tally.h>
#include <pmutrace/target.h>
#include <pmutrace/timeline.h>
#include <pmutrace/tracer.h>
#include <pmutrace/version.h>
#include <pmutrace/writer.h>

#endif
