// SPDX-License-Identifier: MIT
//! Named, nested stretches of a program's own code.
//!
//! The C API finds a thread's nesting through a pthread key, and so must not be freed while such a
//! thread exits. Safe Rust cannot promise that: `thread::scope()` returns before its threads have
//! gone. So each thread gets a strand here, which keeps the library's state alive by itself.

use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;
use std::os::raw::c_char;
use std::ptr::null;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::ffi::{c_string, Handle};
use crate::{call, sys, Error, Events, Metrics, Result, Table};

/// The counts of named regions. Any number of threads may enter regions and make tables at once.
#[derive(Debug)]
pub struct Regions {
    threads: Arc<Threads>,
    handle: Handle<sys::pmutrace_regions>,
}

// SAFETY: the library allows this, given that no thread uses its key; see above.
unsafe impl Send for Regions {}
unsafe impl Sync for Regions {}

/// Choices for [`Regions::open()`].
#[derive(Clone, Copy, Debug, Default)]
pub struct RegionsOptions<'a> {
    /// What to count. With neither events nor metrics it is elapsed time, which needs no permission.
    pub events: Option<&'a Events>,
    /// Metrics to give for each path, in place of events.
    pub metrics: Option<&'a Metrics>,
    /// `PMUTRACE_REGIONS_*` bits, such as [`sys::PMUTRACE_REGIONS_FROM_ENVIRONMENT`].
    pub flags: u32,
    /// Measure only the first of every so many calls of a path; 0 for all.
    pub every: u32,
    /// How many paths get rows of their own; 0 for 4096.
    pub max_paths: u32,
}

/// The strands of threads, by their addresses. One goes with its thread, or with the regions.
#[derive(Debug, Default)]
struct Threads(Mutex<HashMap<usize, Strand>>);

impl Threads {
    fn lock(&self) -> MutexGuard<'_, HashMap<usize, Strand>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A thread's claim on one of those strands. The pointer is valid while the regions live.
#[derive(Debug)]
struct Claim {
    threads: Weak<Threads>,
    strand: *mut sys::pmutrace_strand,
    /// For each open region, from the outermost: whether its `Region` has been dropped.
    dropped: RefCell<Vec<bool>>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(threads) = self.threads.upgrade() {
            threads.lock().remove(&(self.strand as usize));
        }
    }
}

/// Regions nest so deep before a claim allocates, which the region around them would count.
const USUAL_DEPTH: usize = 64;

thread_local! {
    static CLAIMS: RefCell<Vec<Rc<Claim>>> = const { RefCell::new(Vec::new()) };
}

impl Regions {
    as_ptr!(pmutrace_regions);

    /// Gets ready to count events, given in perf's syntax.
    pub fn new(events: &str) -> Result<Self> {
        Self::open(RegionsOptions {
            events: Some(&Events::new(events)?),
            ..Default::default()
        })
    }

    /// Gets ready to count events, metrics or elapsed time.
    pub fn open(options: RegionsOptions<'_>) -> Result<Self> {
        let events = options.events.map_or(null(), |events| events.as_ptr());
        let options = sys::pmutrace_regions_options {
            flags: options.flags,
            metrics: options.metrics.map_or(null(), |metrics| metrics.as_ptr()),
            every: options.every,
            max_paths: options.max_paths,
            ..Default::default()
        };
        let handle = unsafe {
            Handle::new(sys::pmutrace_regions_free, |made, e| {
                sys::pmutrace_regions_open(events, &options, made, e)
            })?
        };
        Ok(Self {
            threads: Arc::default(),
            handle,
        })
    }

    /// Begins a region inside this thread's innermost one. It ends when the result is dropped.
    ///
    /// Bind that to a name, since `let _ =` drops it at once. It cannot leave the thread:
    ///
    /// ```compile_fail,E0277
    /// let regions = pmutrace::Regions::new("page-faults").unwrap();
    /// let region = regions.enter("here").unwrap();
    /// std::thread::scope(|scope| drop(scope.spawn(move || drop(region))));
    /// ```
    #[inline]
    pub fn enter(&self, name: &str) -> Result<Region<'_>> {
        let claim = CLAIMS
            .try_with(|claims| self.claim(claims))
            .map_err(|_| Error::invalid(format!("{name:?} begins as its thread exits")))??;
        let depth = {
            // Any allocation comes before the region begins.
            let mut dropped = claim.dropped.borrow_mut();
            dropped.reserve(1);
            unsafe { begin(claim.strand, name)? };
            dropped.push(false);
            dropped.len() - 1
        };
        Ok(Region {
            claim,
            depth,
            regions: PhantomData,
        })
    }

    fn claim(&self, claims: &RefCell<Vec<Rc<Claim>>>) -> Result<Rc<Claim>> {
        // A weak pointer keeps its address from being used again, so equal means the same regions.
        let ours = |claim: &&Rc<Claim>| claim.threads.as_ptr() == Arc::as_ptr(&self.threads);
        if let Some(claim) = claims.borrow().iter().find(ours) {
            return Ok(Rc::clone(claim));
        }
        let strand = self.strand()?;
        let claim = Rc::new(Claim {
            threads: Arc::downgrade(&self.threads),
            strand: strand.as_ptr(),
            dropped: RefCell::new(Vec::with_capacity(USUAL_DEPTH)),
        });
        self.threads.lock().insert(claim.strand as usize, strand);
        let mut claims = claims.borrow_mut();
        claims.retain(|claim| claim.threads.strong_count() > 0);
        claims.push(Rc::clone(&claim));
        Ok(claim)
    }

    /// A nesting of its own, for an asynchronous task.
    pub fn strand(&self) -> Result<Strand> {
        let handle = unsafe {
            Handle::new(sys::pmutrace_strand_free, |made, e| {
                sys::pmutrace_strand_open(self.as_ptr(), made, e)
            })?
        };
        Ok(Strand { handle })
    }

    /// A row for each path and event, of the regions that have ended.
    pub fn table(&self) -> Result<Table> {
        self.table_with(0)
    }

    /// The same with `PMUTRACE_REGION_ROWS_*` bits, such as [`sys::PMUTRACE_REGION_ROWS_RESET`].
    pub fn table_with(&self, flags: u32) -> Result<Table> {
        let options = sys::pmutrace_regions_table_options {
            flags,
            ..Default::default()
        };
        unsafe {
            Table::make(|made, e| sys::pmutrace_regions_table(self.as_ptr(), &options, made, e))
        }
    }
}

/// A region of a thread that is open. If it is dropped before one inside it, it ends with that one.
#[derive(Debug)]
#[must_use = "the region ends when this is dropped"]
pub struct Region<'a> {
    claim: Rc<Claim>,
    depth: usize,
    regions: PhantomData<&'a Regions>,
}

impl Drop for Region<'_> {
    #[inline]
    fn drop(&mut self) {
        let mut dropped = self.claim.dropped.borrow_mut();
        dropped[self.depth] = true;
        while dropped.last() == Some(&true) {
            unsafe { end(self.claim.strand) };
            dropped.pop();
        }
    }
}

/// One nesting of regions that may move between threads, as an asynchronous task does.
///
/// Elapsed time is right wherever it runs. Events are those of the thread that made it, with
/// whatever else that runs meanwhile, and a call that begins or ends on another is not measured.
#[derive(Debug)]
pub struct Strand {
    handle: Handle<sys::pmutrace_strand>,
}

// SAFETY: any one thread at a time may use a strand.
unsafe impl Send for Strand {}

impl Strand {
    as_ptr!(pmutrace_strand);

    /// Begins a region, which ends when the result is dropped.
    #[inline]
    pub fn enter(&mut self, name: &str) -> Result<StrandRegion<'_>> {
        unsafe { begin(self.as_ptr(), name)? };
        Ok(StrandRegion(self))
    }
}

/// A region of a strand that is open. It may be held across an `await`.
#[derive(Debug)]
#[must_use = "the region ends when this is dropped"]
pub struct StrandRegion<'a>(&'a mut Strand);

impl StrandRegion<'_> {
    /// Begins a region inside this one.
    #[inline]
    pub fn enter(&mut self, name: &str) -> Result<StrandRegion<'_>> {
        self.0.enter(name)
    }
}

impl Drop for StrandRegion<'_> {
    #[inline]
    fn drop(&mut self) {
        unsafe { end(self.0.as_ptr()) }
    }
}

/// A name of fewer bytes than this gets its NUL on the stack, so that entering allocates nothing.
const SHORT_NAME: usize = 128;

/// # Safety
/// The strand must be valid, and in use on no other thread. Likewise for `end()`.
#[inline]
unsafe fn begin(strand: *mut sys::pmutrace_strand, name: &str) -> Result<()> {
    let (mut short, long);
    let start: *const c_char = if name.len() < SHORT_NAME && !name.contains('\0') {
        short = [0_u8; SHORT_NAME];
        short[..name.len()].copy_from_slice(name.as_bytes());
        short.as_ptr().cast()
    } else {
        long = c_string(name)?;
        long.as_ptr()
    };
    let begun = call(|e| sys::pmutrace_strand_begin(strand, start, e));
    if begun.is_err() {
        end(strand);
    }
    begun
}

/// A failure to read leaves the call unmeasured, and the table then marks its row as estimated.
#[inline]
unsafe fn end(strand: *mut sys::pmutrace_strand) {
    sys::pmutrace_strand_end(strand, std::ptr::null_mut());
}
