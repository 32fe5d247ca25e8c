// SPDX-License-Identifier: MIT
//! The tasks or CPUs that are measured.

use std::ffi::OsStr;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, PoisonError};

use crate::ffi::{c_string, c_strings, Handle};
use crate::{call, sys, Result};

type Options = sys::pmutrace_target_options;

/// Tasks or CPUs to measure.
///
/// Where the kernel may not be measured, user space alone is, and an event's name gains `:u`.
#[derive(Debug)]
pub struct Target {
    handle: Handle<sys::pmutrace_target>,
    waiting: Mutex<()>,
}

// SAFETY: any thread may open handles on a target, and the mutex lets one at a time wait for it.
unsafe impl Send for Target {}
unsafe impl Sync for Target {}

impl Target {
    as_ptr!(pmutrace_target);

    /// The calling thread.
    pub fn thread() -> Result<Self> {
        unsafe { Self::new(Options::default()) }
    }

    /// Every thread of a process, and its later children. 0 is this process.
    pub fn process(pid: i32) -> Result<Self> {
        unsafe {
            Self::new(Options {
                pids: &pid,
                pid_count: 1,
                ..Options::default()
            })
        }
    }

    /// This process without the calling thread.
    pub fn other_threads() -> Result<Self> {
        unsafe {
            Self::new(Options {
                flags: sys::PMUTRACE_TARGET_OTHER_THREADS,
                ..Options::default()
            })
        }
    }

    /// A program and its arguments. It is held until [`wait()`](Self::wait).
    pub fn command(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Self> {
        let (_words, mut pointers) = c_strings(words)?;
        pointers.push(null());
        unsafe {
            Self::new(Options {
                command: pointers.as_ptr(),
                ..Options::default()
            })
        }
    }

    /// A cgroup and those below it, as a directory or relative to the cgroup mount.
    pub fn cgroup(path: impl AsRef<OsStr>) -> Result<Self> {
        let path = c_string(path)?;
        unsafe {
            Self::new(Options {
                cgroup: path.as_ptr(),
                ..Options::default()
            })
        }
    }

    /// Everything on some CPUs, given as a list such as `0-3,8`.
    pub fn cpus(list: &str) -> Result<Self> {
        let list = c_string(list)?;
        unsafe {
            Self::new(Options {
                cpus: list.as_ptr(),
                ..Options::default()
            })
        }
    }

    /// Everything on every CPU.
    pub fn machine() -> Result<Self> {
        unsafe {
            Self::new(Options {
                flags: sys::PMUTRACE_TARGET_MACHINE,
                ..Options::default()
            })
        }
    }

    /// # Safety
    /// The pointers in `options` must be valid.
    unsafe fn new(mut options: Options) -> Result<Self> {
        options.flags |= sys::PMUTRACE_TARGET_USER_FALLBACK;
        let handle = Handle::new(sys::pmutrace_target_free, |made, e| {
            sys::pmutrace_target_new(null_mut(), &options, made, e)
        })?;
        Ok(Self {
            handle,
            waiting: Mutex::new(()),
        })
    }

    /// Lets a command run, and gives its exit status, or 128 plus the signal that ended it.
    ///
    /// For other tasks it waits until they are gone. CPUs and cgroups never end.
    pub fn wait(&self) -> Result<i32> {
        let _alone = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        let mut status = -1;
        unsafe { call(|e| sys::pmutrace_target_release(self.as_ptr(), e))? };
        while status < 0 {
            unsafe { call(|e| sys::pmutrace_target_wait(self.as_ptr(), -1, &mut status, e))? };
        }
        Ok(status)
    }
}
