// SPDX-License-Identifier: MIT
//! Counts the page faults of reading a trace, and its records.
//!
//!     rustc --edition 2021 main.rs -L "$(pkg-config --variable libdir pmutrace)" && ./main trace.dat

use std::ffi::{c_void, CStr, CString};
use std::mem::size_of;
use std::os::raw::c_char;
use std::os::unix::ffi::OsStringExt;
use std::ptr::null_mut;

type Ptr = *mut c_void;
type Out = *mut Ptr;

/// The layout of `struct pmutrace_count`.
#[repr(C)]
#[derive(Default)]
struct Count {
    raw: u64,
    estimate: u64,
    rest: [u64; 12],
}

/// The layout of `struct pmutrace_record`.
#[repr(C)]
#[derive(Clone, Default)]
struct Record {
    time: u64,
    kind: u16,
    rest: [u64; 7],
}
const RECORD_TRACE: u16 = 1;

#[link(name = "pmutrace")]
extern "C" {
    fn pmutrace_error_describe(error: Ptr) -> *const c_char;
    fn pmutrace_error_free(error: Ptr);
    fn pmutrace_events_resolve(ctx: Ptr, text: *const c_char, opts: Ptr, out: Out, e: Out) -> i32;
    fn pmutrace_events_free(events: Ptr);
    fn pmutrace_counters_open(events: Ptr, opts: Ptr, out: Out, e: Out) -> i32;
    fn pmutrace_counters_start(counters: Ptr, e: Out) -> i32;
    fn pmutrace_counters_read(
        c: Ptr,
        rows: *mut Count,
        size: usize,
        room: usize,
        n: *mut usize,
        e: Out,
    ) -> i32;
    fn pmutrace_counters_free(counters: Ptr);
    fn pmutrace_reader_open(ctx: Ptr, path: *const c_char, opts: Ptr, out: Out, e: Out) -> i32;
    fn pmutrace_reader_read(
        r: Ptr,
        rows: *mut Record,
        size: usize,
        room: usize,
        timeout_ms: i32,
        n: *mut usize,
        e: Out,
    ) -> i32;
    fn pmutrace_reader_free(reader: Ptr);
}

fn call(function: impl FnOnce(Out) -> i32) -> Result<(), String> {
    let mut error = null_mut();
    if function(&mut error) == 0 {
        return Ok(());
    }
    let text = unsafe { CStr::from_ptr(pmutrace_error_describe(error)) };
    let text = text.to_string_lossy().into_owned();
    unsafe { pmutrace_error_free(error) };
    Err(text)
}

struct Handle(Ptr, unsafe extern "C" fn(Ptr));

impl Handle {
    fn new(
        free: unsafe extern "C" fn(Ptr),
        open: impl FnOnce(Out, Out) -> i32,
    ) -> Result<Self, String> {
        let mut pointer = null_mut();
        call(|error| open(&mut pointer, error))?;
        Ok(Handle(pointer, free))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        unsafe { self.1(self.0) }
    }
}

fn count_records(path: &CStr) -> Result<usize, String> {
    let reader = Handle::new(pmutrace_reader_free, |out, e| unsafe {
        pmutrace_reader_open(null_mut(), path.as_ptr(), null_mut(), out, e)
    })?;
    let mut rows = vec![Record::default(); 1024];
    let (mut total, mut count, size, room) = (0, 0, size_of::<Record>(), rows.len());
    loop {
        call(|e| unsafe {
            pmutrace_reader_read(reader.0, rows.as_mut_ptr(), size, room, 0, &mut count, e)
        })?;
        if count == 0 {
            return Ok(total);
        }
        total += rows[..count]
            .iter()
            .filter(|row| row.kind == RECORD_TRACE)
            .count();
    }
}

fn main() -> Result<(), String> {
    let path = std::env::args_os().nth(1).ok_or("usage: main TRACE.DAT")?;
    let path = CString::new(path.into_vec()).map_err(|error| error.to_string())?;
    let events = Handle::new(pmutrace_events_free, |out, e| unsafe {
        pmutrace_events_resolve(
            null_mut(),
            b"page-faults:u\0".as_ptr().cast(),
            null_mut(),
            out,
            e,
        )
    })?;
    let counters = Handle::new(pmutrace_counters_free, |out, e| unsafe {
        pmutrace_counters_open(events.0, null_mut(), out, e)
    })?;

    call(|e| unsafe { pmutrace_counters_start(counters.0, e) })?;
    let records = count_records(&path)?;
    let mut faults = Count::default();
    call(|e| unsafe {
        pmutrace_counters_read(
            counters.0,
            &mut faults,
            size_of::<Count>(),
            1,
            null_mut(),
            e,
        )
    })?;
    println!("{records} records, {} page faults", faults.estimate);
    Ok(())
}
