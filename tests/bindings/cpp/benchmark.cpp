// SPDX-License-Identifier: MIT
// Benchmarks whose every iteration causes 10 page faults, beside others that must not count.
#include <benchmark/benchmark.h>
#include <pmutrace/pmutrace.hpp>

#include "pages.hpp"

static void plain(benchmark::State &state)
{
	touch_pages(1000);
	for (auto _ : pmutrace::counted(state, "page-faults,task-clock"))
		touch_pages(10);
	touch_pages(1000);
}
BENCHMARK(plain)->Iterations(200);
BENCHMARK(plain)->Iterations(200)->Threads(2)->Name("threads");

static void paused(benchmark::State &state)
{
	pmutrace::counted loop(state, pmutrace::events("page-faults"));

	for (auto _ : loop) {
		loop.pause();
		touch_pages(7);
		loop.resume();
		touch_pages(10);
	}
	touch_pages(1000);
}
BENCHMARK(paused)->Iterations(200);

static void metric(benchmark::State &state)
{
	pmutrace::context context;

	context.define_metric("thousands", "faults / 1000");
	for (auto _ : pmutrace::counted(state, pmutrace::metrics("thousands", context.get())))
		touch_pages(10);
}
BENCHMARK(metric)->Iterations(200)->Threads(2);

// No kernel has this software event.
static void partial(benchmark::State &state)
{
	std::string events = "page-faults,software/config=999,name=absent/";

	for (auto _ : pmutrace::counted(state, events, PMUTRACE_COUNTERS_PARTIAL))
		touch_pages(10);
}
BENCHMARK(partial)->Iterations(200);

static void typo(benchmark::State &state)
{
	for (auto _ : pmutrace::counted(state, "page-fualts"))
		touch_pages(10);
}
BENCHMARK(typo);

BENCHMARK_MAIN();
