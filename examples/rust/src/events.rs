// SPDX-License-Identifier: MIT
//! Names of events and metrics, resolved for this machine.

use std::mem::{size_of, size_of_val};
use std::ptr::{null, null_mut};

use crate::ffi::{c_string, text, Handle};
use crate::{call, sys, Count, Result};

/// The caches behind names, and your own metrics. One context makes many names quick to resolve.
#[derive(Debug)]
pub struct Context {
    handle: Handle<sys::pmutrace_context>,
}

/// Events in perf's syntax, such as `{cycles,instructions}:u,page-faults`. Nothing is open yet.
#[derive(Debug)]
pub struct Events {
    handle: Handle<sys::pmutrace_events>,
}

/// Metrics, such as `IPC`, with the events that they need.
#[derive(Debug)]
pub struct Metrics {
    handle: Handle<sys::pmutrace_metrics>,
}

// SAFETY: any number of threads may use a context at once, and the other two never change.
unsafe impl Send for Context {}
unsafe impl Sync for Context {}
unsafe impl Send for Events {}
unsafe impl Sync for Events {}
unsafe impl Send for Metrics {}
unsafe impl Sync for Metrics {}

/// One event, as it was asked for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// As written, or as given by `name=`.
    pub name: String,
    /// The unit of a count times `scale`; may be empty.
    pub unit: String,
    /// What to multiply a count by.
    pub scale: f64,
}

/// One metric's result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Metric {
    /// The metric's name.
    pub name: String,
    /// Its core type on a hybrid machine; otherwise empty.
    pub pmu: String,
    /// `None` if an event was not counted, or the formula divides by zero.
    pub value: Option<f64>,
    /// The unit of `value`; may be empty.
    pub unit: String,
    /// A count is an estimate, or the events could not be kept in one group.
    pub estimated: bool,
}

impl Context {
    as_ptr!(pmutrace_context);

    /// A context for this machine, with the installed catalog.
    pub fn new() -> Result<Self> {
        let make = |made, e| unsafe { sys::pmutrace_context_new(null(), made, e) };
        Ok(Self {
            handle: unsafe { Handle::new(sys::pmutrace_context_free, make)? },
        })
    }

    /// Adds a metric, with a formula in perf's language, such as `faults * 4096`.
    pub fn define_metric(&self, name: &str, expression: &str) -> Result<()> {
        let (name, expression) = (c_string(name)?, c_string(expression)?);
        let info = sys::pmutrace_metric_info {
            name: name.as_ptr(),
            expression: expression.as_ptr(),
            ..Default::default()
        };
        let size = size_of_val(&info);
        unsafe { call(|e| sys::pmutrace_context_define_metric(self.as_ptr(), &info, size, e)) }
    }

    /// As [`Events::new()`], with this context's caches.
    pub fn events(&self, names: &str) -> Result<Events> {
        Events::resolve(Some(self), names)
    }

    /// As [`Metrics::new()`], with this context's metrics too.
    pub fn metrics(&self, names: &str) -> Result<Metrics> {
        Metrics::resolve(Some(self), names)
    }
}

impl Events {
    as_ptr!(pmutrace_events);

    /// Resolves events and groups with commas between them.
    pub fn new(names: &str) -> Result<Self> {
        Self::resolve(None, names)
    }

    fn resolve(context: Option<&Context>, names: &str) -> Result<Self> {
        let (context, names) = (
            context.map_or(null_mut(), Context::as_ptr),
            c_string(names)?,
        );
        let handle = unsafe {
            Handle::new(sys::pmutrace_events_free, |made, e| {
                sys::pmutrace_events_resolve(context, names.as_ptr(), null(), made, e)
            })?
        };
        Ok(Self { handle })
    }

    /// The events in the order written, which is that of their counts.
    pub fn list(&self) -> Result<Vec<Event>> {
        let describe = |index| unsafe {
            let mut info = sys::pmutrace_event_info::default();
            let size = size_of_val(&info);
            call(|e| sys::pmutrace_events_info(self.as_ptr(), index, &mut info, size, e))?;
            Ok(Event {
                name: text(info.name).into(),
                unit: text(info.unit).into(),
                scale: info.scale,
            })
        };
        (0..unsafe { sys::pmutrace_events_count(self.as_ptr()) })
            .map(describe)
            .collect()
    }
}

impl Metrics {
    as_ptr!(pmutrace_metrics);

    /// Resolves metrics, groups of metrics and wildcards, with commas between them.
    pub fn new(names: &str) -> Result<Self> {
        Self::resolve(None, names)
    }

    fn resolve(context: Option<&Context>, names: &str) -> Result<Self> {
        let (context, names) = (
            context.map_or(null_mut(), Context::as_ptr),
            c_string(names)?,
        );
        let handle = unsafe {
            Handle::new(sys::pmutrace_metrics_free, |made, e| {
                sys::pmutrace_metrics_resolve(context, names.as_ptr(), null(), made, e)
            })?
        };
        Ok(Self { handle })
    }

    /// Their values, from the totals of [`Counters::of_metrics()`](crate::Counters::of_metrics).
    pub fn evaluate(&self, counts: &[Count]) -> Result<Vec<Metric>> {
        type Row = sys::pmutrace_metric_value;
        let mut rows = vec![Row::default(); unsafe { sys::pmutrace_metrics_count(self.as_ptr()) }];
        unsafe {
            call(|e| {
                sys::pmutrace_metrics_evaluate(
                    self.as_ptr(),
                    counts.as_ptr().cast(),
                    size_of::<Count>(),
                    counts.len(),
                    rows.as_mut_ptr(),
                    size_of::<Row>(),
                    rows.len(),
                    e,
                )
            })?
        };
        let copy = |row: &Row| unsafe {
            let estimated = row.status == sys::PMUTRACE_METRIC_ESTIMATED;
            Metric {
                name: text(row.name).into(),
                pmu: text(row.pmu).into(),
                value: (estimated || row.status == sys::PMUTRACE_METRIC_EXACT).then_some(row.value),
                unit: text(row.unit).into(),
                estimated,
            }
        };
        Ok(rows.iter().map(copy).collect())
    }
}
