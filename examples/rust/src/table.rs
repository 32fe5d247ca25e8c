// SPDX-License-Identifier: MIT
//! Answers: rows under named, typed columns.

use std::fmt;
use std::ops::Index;
use std::os::raw::{c_char, c_int};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use crate::error::Failure;
use crate::ffi::{c_string, fill, slice, text, Handle};
use crate::{call, sys, Result};

/// Rows under named, typed columns. It never changes, and needs nothing that made it.
///
/// It prints as its first 25 rows, and says how many more there are.
#[derive(Debug)]
pub struct Table {
    handle: Handle<sys::pmutrace_table>,
}

// SAFETY: any number of threads may read a table.
unsafe impl Send for Table {}
unsafe impl Sync for Table {}

/// How a table is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum Format {
    /// For people: aligned, rounded and with units. Its layout may change.
    Text = sys::PMUTRACE_TABLE_TEXT,
    /// A line of names, then a line for each row.
    Csv = sys::PMUTRACE_TABLE_CSV,
    /// A line with an object for each row.
    Json = sys::PMUTRACE_TABLE_JSON,
    /// Prometheus's text format, for counts, metrics and regions.
    Prometheus = sys::PMUTRACE_TABLE_PROMETHEUS,
}

/// The description of a column.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// Its name, which no other column of the table has.
    pub name: String,
    /// Such as `ns`, or `ratio` for a fraction of 1; may be empty.
    pub unit: String,
}

/// What one cell holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Nothing, as the value is unknown.
    Null,
    /// A signed integer.
    Integer(i64),
    /// An unsigned integer.
    Unsigned(u64),
    /// A finite number.
    Real(f64),
    /// True or false.
    Boolean(bool),
    /// A text, with U+FFFD for each byte of the original that was not UTF-8.
    Text(String),
    /// Bytes that are not text.
    Bytes(Vec<u8>),
    /// A list of texts, such as a stack.
    Texts(Vec<String>),
    /// A list of signed integers.
    Integers(Vec<i64>),
    /// A list of unsigned integers.
    Unsigneds(Vec<u64>),
}

impl Value {
    /// # Safety
    /// The cell must come from its cursor's latest read.
    unsafe fn copy(cell: &sys::pmutrace_cell) -> Self {
        let size = cell.size as usize;
        match cell.r#type {
            sys::PMUTRACE_CELL_INTEGER => Self::Integer(cell.integer),
            sys::PMUTRACE_CELL_UNSIGNED => Self::Unsigned(cell.integer as u64),
            sys::PMUTRACE_CELL_REAL => Self::Real(cell.real),
            sys::PMUTRACE_CELL_BOOLEAN => Self::Boolean(cell.integer != 0),
            sys::PMUTRACE_CELL_TEXT => {
                Self::Text(String::from_utf8_lossy(slice(cell.text.cast(), size)).into())
            }
            sys::PMUTRACE_CELL_BYTES => Self::Bytes(slice(cell.items.cast(), size).into()),
            sys::PMUTRACE_CELL_TEXT_LIST => {
                let starts: &[*const c_char] = slice(cell.items.cast(), size);
                Self::Texts(starts.iter().map(|&start| text(start).into()).collect())
            }
            sys::PMUTRACE_CELL_INTEGER_LIST => {
                Self::Integers(slice(cell.items.cast(), size).into())
            }
            sys::PMUTRACE_CELL_UNSIGNED_LIST => {
                Self::Unsigneds(slice(cell.items.cast(), size).into())
            }
            _ => Self::Null,
        }
    }

    /// A number of any type, which above 2^53 may be rounded.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Integer(number) => Some(number as f64),
            Self::Unsigned(number) => Some(number as f64),
            Self::Real(number) => Some(number),
            _ => None,
        }
    }

    /// An integer of either sign, if it fits.
    pub fn as_i64(&self) -> Option<i64> {
        match *self {
            Self::Integer(number) => Some(number),
            Self::Unsigned(number) => number.try_into().ok(),
            _ => None,
        }
    }

    /// An integer of either sign, if it fits.
    pub fn as_u64(&self) -> Option<u64> {
        match *self {
            Self::Integer(number) => number.try_into().ok(),
            Self::Unsigned(number) => Some(number),
            _ => None,
        }
    }

    /// A text.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// A copy of one row. `row["name"]` panics if the table has no such column.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    columns: Arc<[Column]>,
    values: Vec<Value>,
}

impl Row {
    /// The value under a column's name; `None` if the table has no such column.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values
            .get(self.columns.iter().position(|column| column.name == name)?)
    }

    /// The values, in the order of [`Table::columns()`].
    pub fn values(&self) -> &[Value] {
        &self.values
    }
}

impl Index<&str> for Row {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        self.get(name)
            .unwrap_or_else(|| panic!("the table has no column {name:?}"))
    }
}

/// The rows of a table. A fault in a file is the last item, after the rows before it.
#[derive(Debug)]
pub struct Rows {
    cursor: Option<Handle<sys::pmutrace_cursor>>,
    columns: Arc<[Column]>,
    cells: Vec<sys::pmutrace_cell>,
}

// SAFETY: any one thread at a time may use a cursor, which keeps its table alive.
unsafe impl Send for Rows {}

impl Iterator for Rows {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        let cursor = self.cursor.as_ref()?.raw;
        let read = unsafe {
            fill(&mut self.cells, |cells, size, room, count, e| {
                sys::pmutrace_cursor_read(cursor, cells, size, room, count, e)
            })
        };
        if read.is_err() || self.cells.is_empty() {
            self.cursor = None;
            return read.err().map(Err);
        }
        let values = self
            .cells
            .iter()
            .map(|cell| unsafe { Value::copy(cell) })
            .collect();
        Some(Ok(Row {
            columns: Arc::clone(&self.columns),
            values,
        }))
    }
}

/// A stream of the Arrow C stream interface. It is released on drop, unless a consumer has taken it.
#[derive(Debug)]
pub struct ArrowStream(sys::ArrowArrayStream);

// SAFETY: the stream is a cursor of its own.
unsafe impl Send for ArrowStream {}

impl ArrowStream {
    /// The `struct ArrowArrayStream`, for an Arrow library to import.
    pub fn as_mut_ptr(&mut self) -> *mut sys::ArrowArrayStream {
        &mut self.0
    }
}

impl Drop for ArrowStream {
    fn drop(&mut self) {
        if let Some(release) = self.0.release {
            unsafe { release(&mut self.0) }
        }
    }
}

impl Table {
    as_ptr!(pmutrace_table);

    /// Takes the table from a function of [`sys`], which is lent its last two arguments.
    ///
    /// # Safety
    /// As for [`call()`]; and if `make` succeeds, it must have stored a new table.
    pub unsafe fn make(
        make: impl FnOnce(*mut *mut sys::pmutrace_table, Failure) -> c_int,
    ) -> Result<Self> {
        Ok(Self {
            handle: Handle::new(sys::pmutrace_table_free, make)?,
        })
    }

    /// The columns. Later releases may add more, so find one by its name.
    pub fn columns(&self) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        unsafe {
            fill(&mut columns, |rows, size, room, count, e| {
                sys::pmutrace_table_columns(self.as_ptr(), rows, size, room, count, e)
            })?;
            let copy = |column: &sys::pmutrace_column| Column {
                name: text(column.name).into(),
                unit: text(column.unit).into(),
            };
            Ok(columns.iter().map(copy).collect())
        }
    }

    /// Copies of the rows, from the first. For millions, [`arrow()`](Self::arrow) is faster.
    pub fn rows(&self) -> Result<Rows> {
        let cursor = unsafe {
            Handle::new(sys::pmutrace_cursor_free, |made, e| {
                sys::pmutrace_cursor_open(self.as_ptr(), made, e)
            })?
        };
        let columns: Arc<[Column]> = self.columns()?.into();
        Ok(Rows {
            cursor: Some(cursor),
            cells: vec![Default::default(); columns.len()],
            columns,
        })
    }

    /// The number of rows. A table over a file is read through.
    pub fn count(&self) -> Result<u64> {
        let mut rows = 0;
        unsafe { call(|e| sys::pmutrace_table_count(self.as_ptr(), &mut rows, e))? };
        Ok(rows)
    }

    /// What a reader should know, such as that records were lost. Ask after reading the rows.
    pub fn notes(&self) -> String {
        unsafe { text(sys::pmutrace_table_notes(self.as_ptr())).into() }
    }

    /// A new stream of the rows, with no copy.
    pub fn arrow(&self) -> Result<ArrowStream> {
        let mut stream = ArrowStream(Default::default());
        unsafe { call(|e| sys::pmutrace_table_arrow(self.as_ptr(), stream.as_mut_ptr(), e))? };
        Ok(stream)
    }

    /// Writes every row to a file, which appears whole or not at all.
    pub fn write(&self, path: impl AsRef<Path>, format: Format) -> Result<()> {
        let (path, options) = (c_string(path.as_ref())?, every_row(format));
        unsafe { call(|e| sys::pmutrace_table_write(self.as_ptr(), path.as_ptr(), &options, e)) }
    }

    /// Every row, as a string.
    pub fn render(&self, format: Format) -> Result<String> {
        self.in_memory(every_row(format))
    }

    fn in_memory(&self, mut options: sys::pmutrace_table_write_options) -> Result<String> {
        let (mut data, mut size) = (null(), 0);
        unsafe {
            let memory = Handle::new(sys::pmutrace_io_free, |made, e| {
                sys::pmutrace_io_from_memory(null_mut(), 0, made, e)
            })?;
            options.io = memory.raw;
            call(|e| sys::pmutrace_table_write(self.as_ptr(), null(), &options, e))?;
            call(|e| sys::pmutrace_io_bytes(memory.raw, &mut data, &mut size, e))?;
            Ok(String::from_utf8_lossy(slice(data.cast(), size)).into())
        }
    }
}

fn every_row(format: Format) -> sys::pmutrace_table_write_options {
    sys::pmutrace_table_write_options {
        format: format as u32,
        limit: if format == Format::Text { u64::MAX } else { 0 },
        ..Default::default()
    }
}

impl fmt::Display for Table {
    /// A fault in the table's file is shown in place of the rows, since `fmt::Error` has no text.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.in_memory(Default::default()) {
            Ok(shown) => out.write_str(&shown),
            Err(error) => writeln!(out, "{error}"),
        }
    }
}
