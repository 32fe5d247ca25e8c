// SPDX-License-Identifier: MIT
//! Performance counters, kernel traces and profiles for Linux programs, through libpmutrace.
//!
//! ```
//! let regions = pmutrace::Regions::new("task-clock,page-faults")?;
//! {
//!     let _fill = regions.enter("fill")?;
//!     let memory = vec![1_u8; 4 << 20];
//! #   drop(memory);
//! }
//! print!("{}", regions.table()?);
//! # Ok::<(), pmutrace::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Count events over a stretch of code, or in a command | [`Counters`] |
//! | Find what each part of a program costs, on any threads | [`Regions`] |
//! | Find where the time goes | [`Profile`] |
//! | Read trace.dat or perf.data | [`Reader`] |
//! | Read or write any answer | [`Table`] |
//! | Call the rest of the C API | [`sys`], with each type's `as_ptr()` and [`call()`] |
#![warn(missing_docs)]

#[macro_use]
mod ffi;
mod counters;
mod error;
mod events;
mod profile;
mod reader;
mod regions;
#[rustfmt::skip]
pub mod sys;
mod table;
mod target;

pub use counters::{By, Count, Counters, CountersOptions, Status};
pub use error::{call, Error, ErrorKind, Result};
pub use events::{Context, Event, Events, Metric, Metrics};
pub use profile::{Profile, Question, Sampling, Summary};
pub use reader::{Reader, Record, Selection};
pub use regions::{Region, Regions, RegionsOptions, Strand, StrandRegion};
pub use table::{ArrowStream, Column, Format, Row, Rows, Table, Value};
pub use target::Target;
