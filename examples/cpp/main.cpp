// SPDX-License-Identifier: MIT
// Counts the page faults of reading a trace, and its records.
//   c++ -std=c++17 main.cpp $(pkg-config --cflags --libs pmutrace) && ./a.out trace.dat
#include <pmutrace/pmutrace.h>

#include <array>
#include <iostream>
#include <memory>
#include <stdexcept>

template <class Function, class... Arguments> static void call(Function function, Arguments... all)
{
	pmutrace_error *error;

	if (function(all..., &error) == 0)
		return;
	std::unique_ptr<pmutrace_error, void (*)(pmutrace_error *)> owner(error,
									  pmutrace_error_free);
	throw std::runtime_error(pmutrace_error_describe(error));
}

template <class T, class Function, class... Arguments>
static auto own(void (*release)(T *), Function function, Arguments... all)
{
	T *handle;

	call(function, all..., &handle);
	return std::unique_ptr<T, void (*)(T *)>(handle, release);
}

static size_t count_records(const char *path)
{
	auto reader = own(pmutrace_reader_free, pmutrace_reader_open, nullptr, path, nullptr);
	std::array<pmutrace_record, 256> records;
	size_t total = 0, count;

	do {
		call(pmutrace_reader_read, reader.get(), records.data(), sizeof(records[0]),
		     records.size(), 0, &count);
		for (size_t i = 0; i < count; i++)
			total += records[i].type == PMUTRACE_RECORD_TRACE;
	} while (count);
	return total;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		std::cerr << "usage: " << argv[0] << " TRACE.DAT\n";
		return 2;
	}
	try {
		auto events = own(pmutrace_events_free, pmutrace_events_resolve, nullptr,
				  "page-faults:u", nullptr);
		auto counters =
			own(pmutrace_counters_free, pmutrace_counters_open, events.get(), nullptr);
		pmutrace_count faults;

		call(pmutrace_counters_start, counters.get());
		size_t records = count_records(argv[1]);
		call(pmutrace_counters_read, counters.get(), &faults, sizeof(faults), 1, nullptr);
		std::cout << records << " records, " << faults.estimate << " page faults\n";
	} catch (const std::exception &error) {
		std::cerr << error.what() << '\n';
		return 1;
	}
}
