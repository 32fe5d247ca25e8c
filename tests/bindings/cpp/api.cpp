// SPDX-License-Identifier: MIT
// The C++ header against known counts and known files. usage: api CASE FIXTURES_DIR
#include <pmutrace/pmutrace.hpp>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <thread>

#include <sys/resource.h>

#include "pages.hpp"

#define CHECK(condition)                                               \
	do {                                                           \
		if (!(condition)) {                                    \
			std::cerr << __LINE__ << ": " #condition "\n"; \
			std::exit(1);                                  \
		}                                                      \
	} while (0)

namespace fs = std::filesystem;
static fs::path fixtures;

static_assert(std::is_nothrow_copy_constructible_v<pmutrace::error>);
static_assert(std::is_nothrow_move_constructible_v<pmutrace::counters>);
static_assert(!std::is_copy_constructible_v<pmutrace::counters>);
static_assert(!std::is_move_constructible_v<pmutrace::region>);

template <class Exception = pmutrace::error, class Work> static Exception thrown(Work work)
{
	try {
		work();
	} catch (const Exception &failure) {
		return failure;
	}
	CHECK(!"it throws");
}

static bool about(std::optional<double> count, double known)
{
	return count && *count >= known && *count < known + 40;
}

static bool has(std::string_view text, std::string_view part)
{
	return text.find(part) != text.npos;
}

static void errors()
{
	auto typo = thrown([] { pmutrace::events("task-clock,page-fualts"); });
	auto absent = thrown([] { pmutrace::reader("absent.dat"); });

	CHECK(typo.code() == PMUTRACE_E_NOT_FOUND && typo.position() == 11);
	CHECK(has(typo.message(), "page-fualts") && has(typo.hint(), "page-faults"));
	CHECK(has(typo.what(), typo.message()) && has(typo.what(), typo.hint()));
	CHECK(absent.system_errno() == ENOENT && !absent.cause());

	pmutrace_context_options options{};
	options.flags = PMUTRACE_CONTEXT_RUN_PERF;
	setenv("PATH", fs::current_path().c_str(), 1);
	pmutrace::context context(options);
	auto unknown = thrown([&] { pmutrace::events("page-fualts", context.get()); });
	CHECK(unknown.cause() && has(unknown.cause()->message(), "perf"));
}

static void counters()
{
	pmutrace::counters first(std::string("task-clock,page-faults"));

	CHECK(!pmutrace::value(first.read()[1]));
	first.start();
	touch_pages(300);
	pmutrace::counters moved = std::move(first);
	moved.stop();
	touch_pages(300);
	CHECK(moved.read().size() == 2 && about(pmutrace::value(moved.read()[1]), 300));
	CHECK(moved.table().count() == 2 && !moved.reason(1));

	pmutrace::context context;
	context.define_metric("doubled", "faults * 2");
	pmutrace::metrics metrics("doubled", context.get());
	pmutrace::counters planned(metrics);
	planned.start();
	touch_pages(500);
	CHECK(about(metrics.evaluate(planned.read())[0].value, 1000));

	auto command = pmutrace::target::command({ "sh", "-c", "exit 7" });
	pmutrace::counters child("page-faults", command);
	CHECK(command.wait() == 7 && child.read()[0].estimate > 10);
}

static void serve(const pmutrace::regions &regions)
{
	pmutrace::region outer(regions, "request");

	thrown<int>([&] {
		pmutrace::region inner(regions, std::string("fill"));
		touch_pages(100);
		throw 1;
	});
	pmutrace::region later(regions, "reply");
}

static void regions()
{
	pmutrace::regions regions("page-faults");
	std::map<std::string, std::pair<uint64_t, double>> paths;

	std::thread other(serve, std::cref(regions));
	serve(regions);
	other.join();
	{
		pmutrace::strand strand(regions);
		pmutrace::region mine(regions, "thread");
		pmutrace::region its(strand, "task");
		touch_pages(50);
	}
	for (const auto &row : regions.table(PMUTRACE_REGION_ROWS_RESET))
		paths[std::string(*row["path"].text())] = { *row["calls"].unsigned_integer(),
							    *row["total"].number() };
	CHECK(paths.size() == 5 && paths["request/reply"].first == 2);
	CHECK(paths["request/fill"].first == 2 && paths["request/fill"].second >= 200);
	CHECK(about(paths["task"].second, 50));
	CHECK(regions.table().count() == 0);

	// A thread with no descriptor left is told, and its nesting stays right.
	std::thread([&] {
		rlimit usual{}, none{};

		getrlimit(RLIMIT_NOFILE, &usual);
		none.rlim_max = usual.rlim_max;
		setrlimit(RLIMIT_NOFILE, &none);
		thrown([&] { pmutrace::region refused(regions, "refused"); });
		setrlimit(RLIMIT_NOFILE, &usual);
		pmutrace::region next(regions, "next");
	}).join();
	CHECK((*regions.table().begin())["path"].text() == "next");
}

static void readers()
{
	pmutrace::reader reader(fixtures / "trace-1.0.dat");
	auto is_event = [](const auto &record) { return record.type == PMUTRACE_RECORD_TRACE; };

	for (const auto &record : reader) {
		CHECK(reader.event(record).name == std::string("step") && record.cpu == 2);
		CHECK(reader.integer(record, "b") == -128 &&
		      reader.text(record, "path") == "/tmp/x y");
		CHECK(thrown([&] { reader.integer(record, "z"); }).code() == PMUTRACE_E_NOT_FOUND);
		break;
	}
	CHECK(std::count_if(reader.begin(), reader.end(), is_event) == 2);
	CHECK(reader.totals().lost == 37);
	reader.rewind();
	CHECK(std::count_if(reader.begin(), reader.end(), is_event) == 3);

	// A profile takes these two buffers only apart, as their clocks differ.
	const char *top = "";
	pmutrace_selection selection{};
	pmutrace::profile profile;

	thrown([&] { profile.load(fixtures / "trace-1.0.dat"); });
	selection.buffers = &top;
	selection.buffer_count = 1;
	reader.select(selection);
	profile.load(std::move(reader));
	CHECK(profile.summary().lost == 37);
}

static void tables()
{
	auto table = pmutrace::reader(fixtures / "trace-1.0.dat").table("step");
	std::ostringstream shown;

	for (const auto &row : table) {
		CHECK(row["e"].integer() == INT64_MIN && row["f"].unsigned_integer() == UINT64_MAX);
		CHECK(row.at(table.column("d")).number() == 4e9 &&
		      row["path"].text() == "/tmp/x y");
		CHECK(row["ports"].integers()->at(0) == 80);
		thrown<std::invalid_argument>([&] { row["f"].integer(); });
		thrown<std::invalid_argument>([&] { row["path"].number(); });
		thrown([&] { row["absent"]; });
	}
	CHECK(std::distance(table.begin(), table.end()) == 3 && has(table.notes(), "37"));
	CHECK(table.columns()[0].name == std::string("common_time_ns"));
	table.write(fs::path("steps.csv"), PMUTRACE_TABLE_CSV);
	shown << std::ifstream("steps.csv").rdbuf();
	CHECK(shown.str() == table.str(PMUTRACE_TABLE_CSV) && has(shown.str(), ",4000000000,"));
}

static void profiles()
{
	pmutrace::profile profile, loaded;
	pmutrace_capture_options options{};
	pmutrace_sampler_options sampling{};

	sampling.period = 1;
	options.events = "page-faults";
	options.sampling = &sampling;
	options.path = "perf.data";
	options.flags = PMUTRACE_CAPTURE_NO_STACKS;
	profile.sample(
		[] {
			std::thread(touch_pages, 1000).join();
			std::this_thread::sleep_for(std::chrono::milliseconds(150));
		},
		options);
	// Naming them takes thousands more, on the profiler's own thread.
	CHECK(profile.summary().samples < 1100);
	loaded.load("perf.data");
	for (pmutrace::profile *each : { &profile, &loaded }) {
		double faults = 0;

		for (const auto &row : each->top())
			faults += has(*row["function"].text(), "touch_pages") ?
					  *row["self"].number() :
					  0;
		CHECK(about(faults, 1000) && each->summary().samples >= 1000);
	}
	profile.write("flame.svg");
	std::ostringstream svg;
	svg << std::ifstream("flame.svg").rdbuf();
	CHECK(has(svg.str(), "<svg") && has(svg.str(), "touch_pages"));
	CHECK(thrown<int>([&] { profile.sample([] { throw 5; }); }) == 5);
	options.events = "page-fualts";
	CHECK(has(thrown([&] { profile.sample([] { throw 5; }, options); }).what(), "fualts"));
}

int main(int, char **argv)
{
	const std::map<std::string, void (*)()> cases = {
		{ "errors", errors },	{ "counters", counters }, { "regions", regions },
		{ "readers", readers }, { "tables", tables },	  { "profiles", profiles },
	};

	fixtures = argv[2];
	cases.at(argv[1])();
}
