// SPDX-License-Identifier: MIT

// Counts the page faults of reading a trace, and its records.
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

func countRecords(name string) (total int) {
	path := C.CString(name)
	defer C.free(unsafe.Pointer(path))
	var reader *C.struct_pmutrace_reader
	check(C.pmutrace_reader_open(nil, path, nil, &reader, &failure))
	defer C.pmutrace_reader_free(reader)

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
	// The counters follow a thread, so the goroutine must stay on it.
	runtime.LockOSThread()

	text := C.CString("page-faults:u")
	defer C.free(unsafe.Pointer(text))
	var events *C.struct_pmutrace_events
	check(C.pmutrace_events_resolve(nil, text, nil, &events, &failure))
	defer C.pmutrace_events_free(events)
	var counters *C.struct_pmutrace_counters
	check(C.pmutrace_counters_open(events, nil, &counters, &failure))
	defer C.pmutrace_counters_free(counters)

	check(C.pmutrace_counters_start(counters, &failure))
	records := countRecords(os.Args[1])
	var faults C.struct_pmutrace_count
	check(C.pmutrace_counters_read(counters, &faults, C.sizeof_struct_pmutrace_count, 1, nil, &failure))
	fmt.Printf("%d records, %d page faults\n", records, faults.estimate)
}
