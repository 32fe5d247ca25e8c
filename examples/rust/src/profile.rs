// SPDX-License-Identifier: MIT
//! Samples with their stacks.

use std::mem::size_of_val;
use std::os::raw::c_int;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::mpsc::{channel, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use crate::error::Failure;
use crate::ffi::{c_string, optional_c_string, or_null, text, Handle};
use crate::{call, sys, Error, Reader, Result, Table, Target};

/// How often samples are named. The files of a short-lived process must be opened soon.
const READ_EVERY: Duration = Duration::from_millis(50);

/// Samples and their stacks, by thread and event.
#[derive(Debug)]
pub struct Profile {
    handle: Handle<sys::pmutrace_profile>,
}

// SAFETY: any one thread at a time may use a profile, and it shares no reader with the caller.
unsafe impl Send for Profile {}

/// Choices for [`Profile::sample_with()`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampling<'a> {
    /// What to record; by default, this whole process but for the profiler's own threads.
    pub target: Option<&'a Target>,
    /// What to sample; by default, CPU time.
    pub events: Option<&'a str>,
    /// About so many samples a second; by default 999.
    pub frequency_hz: u64,
    /// A sample for every so many events, in place of a frequency.
    pub period: u64,
    /// `PMUTRACE_CAPTURE_*` bits, such as [`sys::PMUTRACE_CAPTURE_OFF_CPU`].
    pub flags: u32,
    /// A perf.data file that gets the recording too.
    pub path: Option<&'a Path>,
}

/// The part of a profile that a question is about. The default is all of its first event.
#[derive(Clone, Copy, Debug, Default)]
pub struct Question<'a> {
    /// Only this event. With [`sys::PMUTRACE_CAPTURE_OFF_CPU`] there are `off-cpu` and `wall` too.
    pub event: Option<&'a str>,
    /// Only the threads whose name, or whose process's, fits this pattern.
    pub comm: Option<&'a str>,
    /// Only what a thread did inside its marked spans of this name.
    pub span: Option<&'a str>,
    /// The earliest time, on the recording's clock.
    pub start_ns: u64,
    /// The latest time; 0 for no limit.
    pub end_ns: u64,
    /// For [`Profile::top_with()`], a grouping such as [`sys::PMUTRACE_TOP_BY_THREAD`].
    pub by: u32,
}

impl Question<'_> {
    /// # Safety
    /// As for [`Table::make()`]. `answer` also gets the options.
    unsafe fn ask(
        self,
        answer: impl FnOnce(
            &sys::pmutrace_analysis_options,
            *mut *mut sys::pmutrace_table,
            Failure,
        ) -> c_int,
    ) -> Result<Table> {
        let event = optional_c_string(self.event)?;
        let comm = optional_c_string(self.comm)?;
        let span = optional_c_string(self.span)?;
        let options = sys::pmutrace_analysis_options {
            event: or_null(&event),
            comm: or_null(&comm),
            span: or_null(&span),
            start_ns: self.start_ns,
            end_ns: self.end_ns,
            by: self.by,
            ..Default::default()
        };
        Table::make(|made, e| answer(&options, made, e))
    }
}

/// How far a profile can be trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The samples in the profile.
    pub samples: u64,
    /// The records that the source lost.
    pub lost: u64,
    /// The samples whose innermost frame has no name.
    pub unnamed: u64,
    /// The samples whose stack does not reach the first function of its thread.
    pub cut_short: u64,
    /// All this for people, with each cause and its remedy.
    pub text: String,
}

struct Capture(Handle<sys::pmutrace_capture>);

impl Capture {
    /// Reads until the other end of the channel is dropped, and then stops.
    fn read_until(self, done: Receiver<()>) -> Result<()> {
        while done.recv_timeout(READ_EVERY) == Err(RecvTimeoutError::Timeout) {
            unsafe { call(|e| sys::pmutrace_capture_read(self.0.raw, 0, e))? };
        }
        unsafe { call(|e| sys::pmutrace_capture_stop(self.0.raw, e)) }
    }
}

impl Profile {
    as_ptr!(pmutrace_profile);

    /// An empty profile.
    pub fn new() -> Result<Self> {
        let make = |made, e| unsafe { sys::pmutrace_profile_new(null_mut(), null(), made, e) };
        Ok(Self {
            handle: unsafe { Handle::new(sys::pmutrace_profile_free, make)? },
        })
    }

    /// Adds the records of a file. It takes the reader, since a profile may keep one.
    pub fn import(&mut self, reader: Reader) -> Result<()> {
        unsafe {
            call(|e| sys::pmutrace_profile_import(self.as_ptr(), reader.as_ptr(), 0, null(), e))
        }
    }

    /// Samples this process's CPU time, with whole stacks, while `work` runs.
    ///
    /// Two threads run meanwhile: one empties the kernel's rings, and one names stacks.
    pub fn sample<T>(&mut self, work: impl FnOnce() -> T) -> Result<T> {
        self.sample_with(Sampling::default(), work)
    }

    /// The same, for any events and target.
    pub fn sample_with<T>(
        &mut self,
        sampling: Sampling<'_>,
        work: impl FnOnce() -> T,
    ) -> Result<T> {
        thread::scope(|scope| {
            // Dropping `working` ends the reading, also if the work panics.
            let ((starting, started), (working, done)) = (channel(), channel());
            let profiler = thread::Builder::new()
                .name("pmutrace-names".into())
                .spawn_scoped(scope, move || {
                    let capture = self.start(sampling)?;
                    starting.send(()).expect("the caller waits for this");
                    capture.read_until(done)
                })
                .map_err(|error| {
                    let message = format!("cannot start a thread: {error}");
                    Error::new(sys::PMUTRACE_E_SYSTEM, message)
                })?;
            let result = started.recv().map(|()| work());
            drop(working);
            profiler
                .join()
                .unwrap_or_else(|payload| panic::resume_unwind(payload))?;
            Ok(result.expect("a profiler that did not start has failed"))
        })
    }

    fn start(&mut self, sampling: Sampling<'_>) -> Result<Capture> {
        let others;
        let target = match sampling.target {
            Some(target) => target,
            None => {
                others = Target::other_threads()?;
                &others
            }
        };
        let (events, path) = (
            optional_c_string(sampling.events)?,
            optional_c_string(sampling.path)?,
        );
        let rate = sys::pmutrace_sampler_options {
            frequency_hz: sampling.frequency_hz,
            period: sampling.period,
            ..Default::default()
        };
        let options = sys::pmutrace_capture_options {
            flags: sampling.flags | sys::PMUTRACE_CAPTURE_THREAD,
            target: target.as_ptr(),
            events: or_null(&events),
            sampling: &rate,
            profile: self.as_ptr(),
            path: or_null(&path),
            ..Default::default()
        };
        unsafe {
            let capture = Handle::new(sys::pmutrace_capture_free, |made, e| {
                sys::pmutrace_capture_open(null_mut(), &options, made, e)
            })?;
            call(|e| sys::pmutrace_capture_start(capture.raw, e))?;
            Ok(Capture(capture))
        }
    }

    /// The functions, the heaviest first, with the columns `function`, `self` and `total`.
    pub fn top(&mut self) -> Result<Table> {
        self.top_with(Question::default())
    }

    /// The same for a part of the profile, or by line, library, thread or process.
    pub fn top_with(&mut self, question: Question<'_>) -> Result<Table> {
        let raw = self.as_ptr();
        unsafe { question.ask(|part, made, e| sys::pmutrace_profile_top(raw, part, made, e)) }
    }

    /// The functions that call one, given by name or pattern, with `function`, `weight` and `share`.
    pub fn callers(&mut self, function: &str, question: Question<'_>) -> Result<Table> {
        let (raw, name) = (self.as_ptr(), c_string(function)?);
        unsafe {
            question.ask(|part, made, e| {
                sys::pmutrace_profile_callers(raw, name.as_ptr(), part, made, e)
            })
        }
    }

    /// The functions that one calls.
    pub fn callees(&mut self, function: &str, question: Question<'_>) -> Result<Table> {
        let (raw, name) = (self.as_ptr(), c_string(function)?);
        unsafe {
            question.ask(|part, made, e| {
                sys::pmutrace_profile_callees(raw, name.as_ptr(), part, made, e)
            })
        }
    }

    /// Every sample with its stack, in time order.
    pub fn samples(&mut self, question: Question<'_>) -> Result<Table> {
        let raw = self.as_ptr();
        unsafe { question.ask(|part, made, e| sys::pmutrace_profile_samples(raw, part, made, e)) }
    }

    /// How far it can be trusted.
    pub fn summary(&mut self) -> Result<Summary> {
        let mut raw = sys::pmutrace_profile_summary::default();
        let size = size_of_val(&raw);
        unsafe { call(|e| sys::pmutrace_profile_summary(self.as_ptr(), &mut raw, size, e))? };
        Ok(Summary {
            samples: raw.samples,
            lost: raw.lost,
            unnamed: raw.unnamed,
            cut_short: raw.cut_short,
            text: unsafe { text(raw.text).into() },
        })
    }

    /// Writes it to a file. An ending such as `.svg` or `.pb.gz` chooses the format, and any other
    /// means the Firefox Profiler's.
    pub fn export(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.export_event(path, None)
    }

    /// The same for one event, such as `wall`.
    pub fn export_event(&mut self, path: impl AsRef<Path>, event: Option<&str>) -> Result<()> {
        let (path, event) = (c_string(path.as_ref())?, optional_c_string(event)?);
        let mut options = sys::pmutrace_export_options {
            event: or_null(&event),
            ..Default::default()
        };
        unsafe {
            call(|e| {
                sys::pmutrace_export_format_for(null(), path.as_ptr(), &mut options.format, e)
            })?;
            call(|e| sys::pmutrace_profile_export(self.as_ptr(), path.as_ptr(), &options, e))
        }
    }

    /// Forgets the samples, as after the export of each period.
    pub fn reset(&mut self) -> Result<()> {
        unsafe { call(|e| sys::pmutrace_profile_reset(self.as_ptr(), e)) }
    }
}
