// SPDX-License-Identifier: MIT
//! Counts the page faults of reading a trace, and its records, with a region for each step.
//!
//!     cargo run --example count-records -- trace.dat

use std::ffi::OsStr;

use pmutrace::{sys, Counters, Reader, Regions, Result};

fn count_records(regions: &Regions, path: &OsStr) -> Result<usize> {
    let _whole = regions.enter("trace")?;
    let mut reader = Reader::open(path)?;
    let _part = regions.enter("records")?;
    let mut total = 0;
    while let Some(record) = reader.read()? {
        total += usize::from(record.kind() == sys::PMUTRACE_RECORD_TRACE);
    }
    Ok(total)
}

fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).unwrap_or_else(|| {
        eprintln!("usage: count-records TRACE.DAT");
        std::process::exit(2)
    });
    let regions = Regions::new("page-faults")?;
    let mut counters = Counters::new("page-faults")?;

    counters.start()?;
    let records = count_records(&regions, &path)?;
    let faults = counters.read()?[0].raw().estimate;
    print!(
        "{records} records, {faults} page faults\n{}",
        regions.table()?
    );
    Ok(())
}
