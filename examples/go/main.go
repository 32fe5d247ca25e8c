// SPDX-License-Identifier: MIT

// Counts the page faults of reading a trace, and its records, with a region for each step.
//
//	go run . trace.dat
package main

// #cgo pkg-config: pmutrace
// #include <pmutrace/pmutrace.h>
// #include <stdlib.h>
import "C"

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"unsafe"
)

var failure *C.struct_pmutrace_error

func check(status C.int) {
	if status != 0 {
		log.Fatal(C.GoString(C.pmutrace_error_describe(failure)))
	}
}

// A goroutine has no thread of its own by which the library could find its open regions,
// so it keeps them in a strand. The result ends the region.
func region(strand *C.struct_pmutrace_strand, name string) (end func()) {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	check(C.pmutrace_strand_begin(strand, text, &failure))
	return func() { check(C.pmutrace_strand_end(strand, &failure)) }
}

func printRegions(regions *C.struct_pmutrace_regions) {
	var table *C.struct_pmutrace_table
	check(C.pmutrace_regions_table(regions, nil, &table, &failure))
	defer C.pmutrace_table_free(table)
	options := C.struct_pmutrace_table_write_options{size: C.sizeof_struct_pmutrace_table_write_options}
	check(C.pmutrace_io_from_fd(C.int(os.Stdout.Fd()), &options.io, &failure))
	defer C.pmutrace_io_free(options.io)
	check(C.pmutrace_table_write(table, nil, &options, &failure))
}

func countRecords(strand *C.struct_pmutrace_strand, name string) (total int) {
	defer region(strand, "trace")()
	path := C.CString(name)
	defer C.free(unsafe.Pointer(path))
	var reader *C.struct_pmutrace_reader
	check(C.pmutrace_reader_open(nil, path, nil, &reader, &failure))
	defer C.pmutrace_reader_free(reader)

	defer region(strand, "records")()
	records := make([]C.struct_pmutrace_record, 1024)
	for {
		var count C.size_t
		check(C.pmutrace_reader_read(reader, &records[0], C.sizeof_struct_pmutrace_record,
			C.size_t(len(records)), 0, &count, &failure))
		if count == 0 {
			return total
		}
		for _, record := range records[:count] {
			if record._type == C.PMUTRACE_RECORD_TRACE {
				total++
			}
		}
	}
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: example TRACE.DAT")
	}
	// Counters and a strand's events follow a thread, so the goroutine must stay on it.
	runtime.LockOSThread()

	text := C.CString("page-faults:u")
	defer C.free(unsafe.Pointer(text))
	var events *C.struct_pmutrace_events
	check(C.pmutrace_events_resolve(nil, text, nil, &events, &failure))
	defer C.pmutrace_events_free(events)
	var counters *C.struct_pmutrace_counters
	check(C.pmutrace_counters_open(events, nil, &counters, &failure))
	defer C.pmutrace_counters_free(counters)
	var regions *C.struct_pmutrace_regions
	check(C.pmutrace_regions_open(events, nil, &regions, &failure))
	defer C.pmutrace_regions_free(regions)
	var strand *C.struct_pmutrace_strand
	check(C.pmutrace_strand_open(regions, &strand, &failure))
	defer C.pmutrace_strand_free(strand)

	check(C.pmutrace_counters_start(counters, &failure))
	records := countRecords(strand, os.Args[1])
	var faults C.struct_pmutrace_count
	check(C.pmutrace_counters_read(counters, &faults, C.sizeof_struct_pmutrace_count, 1, nil, &failure))
	fmt.Printf("%d records, %d page faults\n", records, faults.estimate)
	printRegions(regions)
}
