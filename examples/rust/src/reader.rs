// SPDX-License-Identifier: MIT
//! Recordings, record by record.

use std::borrow::Cow;
use std::mem::{size_of, size_of_val};
use std::path::Path;
use std::ptr::{null, null_mut};

use crate::ffi::{c_string, c_strings, slice, text, Handle};
use crate::{call, sys, Result, Table};

const RECORD_SIZE: usize = size_of::<sys::pmutrace_record>();

/// A trace.dat or perf.data file.
#[derive(Debug)]
pub struct Reader {
    handle: Handle<sys::pmutrace_reader>,
}

// SAFETY: any one thread at a time may use a reader. A table over it has a reader of its own.
unsafe impl Send for Reader {}

/// The records wanted from a reader. An empty list means all.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection<'a> {
    /// The earliest time, as records give it.
    pub start: u64,
    /// The latest time; 0 for no limit.
    pub end: u64,
    /// The CPUs.
    pub cpus: &'a [u32],
    /// The names of buffers; the top one is `""`.
    pub buffers: &'a [&'a str],
    /// The events, each as `NAME`, `SYSTEM:NAME` or `SYSTEM`, with wildcards.
    pub events: &'a [&'a str],
}

impl Reader {
    as_ptr!(pmutrace_reader);

    /// Opens a file, whose format is found from its contents.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, 0)
    }

    /// The same with `PMUTRACE_READER_*` bits, such as [`sys::PMUTRACE_READER_SALVAGE`].
    pub fn open_with(path: impl AsRef<Path>, flags: u32) -> Result<Self> {
        let path = c_string(path.as_ref())?;
        let options = sys::pmutrace_reader_options {
            flags,
            ..Default::default()
        };
        let handle = unsafe {
            Handle::new(sys::pmutrace_reader_free, |made, e| {
                sys::pmutrace_reader_open(null_mut(), path.as_ptr(), &options, made, e)
            })?
        };
        Ok(Self { handle })
    }

    /// The next record in time order, or `None` at the end. It is lent until the next call:
    ///
    /// ```compile_fail,E0499
    /// let mut reader = pmutrace::Reader::open("trace.dat").unwrap();
    /// let first = reader.read().unwrap().unwrap();
    /// reader.read().unwrap();
    /// first.data();
    /// ```
    pub fn read(&mut self) -> Result<Option<Record<'_>>> {
        let (mut raw, mut count) = (sys::pmutrace_record::default(), 0);
        unsafe {
            call(|e| {
                sys::pmutrace_reader_read(self.as_ptr(), &mut raw, RECORD_SIZE, 1, 0, &mut count, e)
            })?
        };
        Ok((count > 0).then_some(Record { raw, reader: self }))
    }

    /// Chooses the records, in place of any earlier choice. A trace.dat file starts again.
    pub fn select(&mut self, wanted: Selection<'_>) -> Result<()> {
        let (_names, buffers) = c_strings(wanted.buffers)?;
        let (_patterns, events) = c_strings(wanted.events)?;
        let selection = sys::pmutrace_selection {
            start: wanted.start,
            end: wanted.end,
            cpus: wanted.cpus.as_ptr(),
            cpu_count: wanted.cpus.len(),
            buffers: buffers.as_ptr(),
            buffer_count: buffers.len(),
            events: events.as_ptr(),
            event_count: events.len(),
            ..Default::default()
        };
        unsafe { call(|e| sys::pmutrace_reader_select(self.as_ptr(), &selection, e)) }
    }

    /// Starts again from the first record.
    pub fn rewind(&mut self) -> Result<()> {
        unsafe { call(|e| sys::pmutrace_reader_rewind(self.as_ptr(), e)) }
    }

    /// Moves to the first record at or after a time. Only trace.dat allows it.
    pub fn seek(&mut self, time: u64) -> Result<()> {
        unsafe { call(|e| sys::pmutrace_reader_seek(self.as_ptr(), time, e)) }
    }

    /// The records of one event, `NAME` or `SYSTEM:NAME`, with a column for each field.
    pub fn table(&mut self, event: &str) -> Result<Table> {
        let event = c_string(event)?;
        unsafe {
            Table::make(|made, e| {
                sys::pmutrace_reader_table(self.as_ptr(), event.as_ptr(), null(), made, e)
            })
        }
    }

    /// What has gone missing, as far as the file has been read.
    pub fn totals(&mut self) -> Result<sys::pmutrace_source_totals> {
        let mut totals = sys::pmutrace_source_totals::default();
        let size = size_of_val(&totals);
        unsafe { call(|e| sys::pmutrace_reader_totals(self.as_ptr(), &mut totals, size, e))? };
        Ok(totals)
    }
}

/// One thing that happened.
#[derive(Debug)]
pub struct Record<'a> {
    raw: sys::pmutrace_record,
    reader: &'a Reader,
}

impl<'a> Record<'a> {
    /// A `PMUTRACE_RECORD_*` type, such as [`sys::PMUTRACE_RECORD_LOST`].
    pub fn kind(&self) -> u32 {
        self.raw.r#type.into()
    }

    /// When, on the clock of its buffer.
    pub fn time(&self) -> u64 {
        self.raw.time
    }

    /// The CPU, if the recording says.
    pub fn cpu(&self) -> Option<u32> {
        self.raw.cpu.try_into().ok()
    }

    /// The thread, if the recording says.
    pub fn tid(&self) -> Option<u32> {
        self.raw.tid.try_into().ok()
    }

    /// What the thread was called at the time.
    pub fn task_name(&self) -> Result<Option<String>> {
        let (reader, mut name) = (self.reader.as_ptr(), null());
        unsafe {
            call(|e| {
                sys::pmutrace_reader_record_task_name(reader, &self.raw, RECORD_SIZE, &mut name, e)
            })?;
            Ok((!name.is_null()).then(|| text(name).into()))
        }
    }

    /// The event's name; `None` unless this is a trace event or a sample.
    pub fn event(&self) -> Result<Option<Cow<'a, str>>> {
        if !matches!(
            self.kind(),
            sys::PMUTRACE_RECORD_TRACE | sys::PMUTRACE_RECORD_SAMPLE
        ) {
            return Ok(None);
        }
        let (reader, mut info) = (self.reader.as_ptr(), sys::pmutrace_source_event::default());
        let size = size_of_val(&info);
        unsafe {
            call(|e| sys::pmutrace_reader_event(reader, self.raw.event, &mut info, size, e))?;
            Ok(Some(text(info.name)))
        }
    }

    /// An integer field of a tracepoint. Cast it to `u64` unless the field is signed.
    pub fn integer(&self, name: &str) -> Result<i64> {
        let (field, mut value) = (self.field(name)?, 0);
        unsafe {
            call(|e| sys::pmutrace_field_integer(field, &self.raw, RECORD_SIZE, 0, &mut value, e))?
        };
        Ok(value)
    }

    /// A string field without its NUL, or the bytes of any other field.
    pub fn bytes(&self, name: &str) -> Result<&'a [u8]> {
        let (field, mut start, mut size) = (self.field(name)?, null(), 0);
        unsafe {
            call(|e| {
                sys::pmutrace_field_bytes(field, &self.raw, RECORD_SIZE, &mut start, &mut size, e)
            })?;
            Ok(slice(start.cast(), size))
        }
    }

    /// The tracepoint's whole payload, in the recording's byte order.
    pub fn data(&self) -> &'a [u8] {
        unsafe { slice(self.raw.data.cast(), self.raw.data_size as usize) }
    }

    /// The whole record, with its period, address and detail.
    pub fn raw(&self) -> &sys::pmutrace_record {
        &self.raw
    }

    fn field(&self, name: &str) -> Result<*const sys::pmutrace_field> {
        let (reader, name, mut field) = (self.reader.as_ptr(), c_string(name)?, null());
        unsafe {
            call(|e| {
                sys::pmutrace_reader_find_field(
                    reader,
                    self.raw.event,
                    name.as_ptr(),
                    &mut field,
                    e,
                )
            })?
        };
        Ok(field)
    }
}
