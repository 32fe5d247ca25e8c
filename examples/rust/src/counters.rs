// SPDX-License-Identifier: MIT
//! Events that are open for counting.

use std::borrow::Cow;

use crate::ffi::{fill, slice, text, Handle};
use crate::{call, sys, Error, Events, Metrics, Result, Table, Target};

/// Events that are open for counting. They begin stopped.
///
/// They count their target wherever they are moved, so those of a thread go on counting that thread.
#[derive(Debug)]
pub struct Counters {
    handle: Handle<sys::pmutrace_counters>,
    rows: Vec<sys::pmutrace_count>,
}

// SAFETY: any one thread at a time may use counters, and the rows point only into them.
unsafe impl Send for Counters {}

/// Choices for [`Counters::open()`].
#[derive(Clone, Copy, Debug, Default)]
pub struct CountersOptions<'a> {
    /// What to count; by default, the calling thread.
    pub target: Option<&'a Target>,
    /// `PMUTRACE_COUNTERS_*` bits, such as [`sys::PMUTRACE_COUNTERS_PARTIAL`].
    pub flags: u32,
}

/// What each row of counts stands for, beside its event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(u32)]
pub enum By {
    /// Nothing more: the totals.
    Event = sys::PMUTRACE_BY_EVENT,
    /// A CPU. Tasks need [`sys::PMUTRACE_COUNTERS_PER_CPU`] for this and the next two.
    Cpu = sys::PMUTRACE_BY_CPU,
    /// A core.
    Core = sys::PMUTRACE_BY_CORE,
    /// A socket.
    Socket = sys::PMUTRACE_BY_SOCKET,
    /// A thread.
    Thread = sys::PMUTRACE_BY_THREAD,
    /// A process.
    Process = sys::PMUTRACE_BY_PROCESS,
    /// A cgroup, which needs [`sys::PMUTRACE_COUNTERS_PER_CGROUP`].
    Cgroup = sys::PMUTRACE_BY_CGROUP,
}

/// How far a count can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It was counted for all of the time.
    Exact,
    /// It was counted for part of the time, and scaled up.
    Estimated,
    /// It was never counted, which is not the same as zero.
    NotCounted,
    /// It could not be opened; see [`Counters::reason()`].
    Unsupported,
}

/// One event's count. It is lent until the next call on its counters.
#[derive(Debug)]
#[repr(transparent)]
pub struct Count(sys::pmutrace_count);

impl Count {
    /// The event's name.
    pub fn name(&self) -> Cow<'_, str> {
        unsafe { text(self.0.name) }
    }

    /// The count in its unit; `None`, and never 0, if it was not counted.
    pub fn value(&self) -> Option<f64> {
        matches!(self.status(), Status::Exact | Status::Estimated).then_some(self.0.value)
    }

    /// The unit of the value; may be empty.
    pub fn unit(&self) -> Cow<'_, str> {
        unsafe { text(self.0.unit) }
    }

    /// How far the value can be trusted.
    pub fn status(&self) -> Status {
        match self.0.status {
            sys::PMUTRACE_COUNT_EXACT => Status::Exact,
            sys::PMUTRACE_COUNT_ESTIMATED => Status::Estimated,
            sys::PMUTRACE_COUNT_UNSUPPORTED => Status::Unsupported,
            _ => Status::NotCounted,
        }
    }

    /// The name of the row's thread or process, or its cgroup's directory; otherwise empty.
    pub fn owner(&self) -> Cow<'_, str> {
        unsafe { text(self.0.owner) }
    }

    /// The whole row, with its times, flags and key.
    pub fn raw(&self) -> &sys::pmutrace_count {
        &self.0
    }
}

impl Counters {
    as_ptr!(pmutrace_counters);

    /// Opens events, given in perf's syntax, on the calling thread.
    pub fn new(events: &str) -> Result<Self> {
        Self::open(&Events::new(events)?, CountersOptions::default())
    }

    /// Opens events on any target.
    pub fn open(events: &Events, options: CountersOptions<'_>) -> Result<Self> {
        unsafe { Self::of(events.as_ptr(), options) }
    }

    /// Opens the events that metrics need, for [`Metrics::evaluate()`].
    pub fn of_metrics(metrics: &Metrics, options: CountersOptions<'_>) -> Result<Self> {
        unsafe { Self::of(sys::pmutrace_metrics_events(metrics.as_ptr()), options) }
    }

    /// # Safety
    /// `events` must be valid.
    unsafe fn of(
        events: *const sys::pmutrace_events,
        options: CountersOptions<'_>,
    ) -> Result<Self> {
        let thread;
        let target = match options.target {
            Some(target) => target,
            None => {
                thread = Target::thread()?;
                &thread
            }
        };
        let options = sys::pmutrace_counters_options {
            flags: options.flags,
            target: target.as_ptr(),
            ..Default::default()
        };
        let handle = Handle::new(sys::pmutrace_counters_free, |made, e| {
            sys::pmutrace_counters_open(events, &options, made, e)
        })?;
        let rows = vec![Default::default(); sys::pmutrace_events_count(events)];
        Ok(Self { handle, rows })
    }

    /// Starts counting, or goes on after a stop.
    pub fn start(&mut self) -> Result<()> {
        unsafe { call(|e| sys::pmutrace_counters_start(self.as_ptr(), e)) }
    }

    /// Stops counting, and keeps the counts.
    pub fn stop(&mut self) -> Result<()> {
        unsafe { call(|e| sys::pmutrace_counters_stop(self.as_ptr(), e)) }
    }

    /// Sets the counts to zero.
    pub fn reset(&mut self) -> Result<()> {
        unsafe { call(|e| sys::pmutrace_counters_reset(self.as_ptr(), e)) }
    }

    /// Each event's total, in the order asked for. It allocates nothing.
    ///
    /// ```compile_fail,E0505
    /// let mut counters = pmutrace::Counters::new("page-faults").unwrap();
    /// let counts = counters.read().unwrap();
    /// drop(counters); // the names are the counters'
    /// counts[0].name();
    /// ```
    pub fn read(&mut self) -> Result<&[Count]> {
        self.read_by(By::Event)
    }

    /// A row for each key and event, ordered by key.
    pub fn read_by(&mut self, by: By) -> Result<&[Count]> {
        self.rows(by as u32)
    }

    /// The same, but only what was counted since the last call of this.
    pub fn read_interval(&mut self, by: By) -> Result<&[Count]> {
        self.rows(by as u32 | sys::PMUTRACE_READ_INTERVAL)
    }

    fn rows(&mut self, mode: u32) -> Result<&[Count]> {
        let raw = self.as_ptr();
        unsafe {
            fill(&mut self.rows, |rows, size, room, count, e| {
                sys::pmutrace_counters_read_by(raw, mode, rows, size, room, count, e)
            })?;
            Ok(slice(self.rows.as_ptr().cast(), self.rows.len()))
        }
    }

    /// The counts as a table.
    pub fn table(&mut self, by: By) -> Result<Table> {
        unsafe {
            Table::make(|made, e| sys::pmutrace_counters_table(self.as_ptr(), by as u32, made, e))
        }
    }

    /// Why the event of this index has no count, if that is known.
    pub fn reason(&mut self, event: usize) -> Option<Error> {
        unsafe { Error::copy(sys::pmutrace_counters_reason(self.as_ptr(), event)) }
    }
}
