// SPDX-License-Identifier: MIT
// Counts the page faults of reading a trace, and its records, with a region for each step.
//   c++ -std=c++17 main.cpp $(pkg-config --cflags --libs pmutrace) && ./a.out trace.dat
#include <pmutrace/pmutrace.hpp>

#include <iostream>

static size_t count_records(const pmutrace::regions &regions, const char *path)
{
	pmutrace::region whole(regions, "trace");
	pmutrace::reader reader(path);
	pmutrace::region part(regions, "records");
	size_t total = 0;

	for (const pmutrace_record &record : reader)
		total += record.type == PMUTRACE_RECORD_TRACE;
	return total;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		std::cerr << "usage: " << argv[0] << " TRACE.DAT\n";
		return 2;
	}
	try {
		pmutrace::regions regions("page-faults");
		pmutrace::counters counters("page-faults");

		counters.start();
		size_t records = count_records(regions, argv[1]);
		uint64_t faults = counters.read()[0].estimate;

		std::cout << records << " records, " << faults << " page faults\n"
			  << regions.table();
	} catch (const std::exception &error) {
		std::cerr << error.what() << '\n';
		return 1;
	}
}
