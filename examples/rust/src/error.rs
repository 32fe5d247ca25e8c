// SPDX-License-Identifier: MIT
//! Failures, copied out of the library.

use std::fmt;
use std::os::raw::c_int;
use std::ptr::null_mut;

use crate::ffi::text;
use crate::sys;

/// The result of any call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// The last argument of a C function that can fail.
pub type Failure = *mut *mut sys::pmutrace_error;

/// The kinds of failure, as the `PMUTRACE_E_*` codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument is wrong, or the call is made in the wrong state.
    Invalid,
    /// An allocation failed.
    NoMemory,
    /// An event string or an expression does not parse.
    Syntax,
    /// No such event, field, file, task or other named thing.
    NotFound,
    /// The kernel refused the caller.
    Permission,
    /// This hardware, kernel, file format or build cannot do it.
    Unsupported,
    /// Past a limit of the library or of the system.
    Limit,
    /// The caller's buffer is too small. Only [`call()`] gives this.
    ShortBuffer,
    /// A file is cut short, damaged or of another format.
    Corrupt,
    /// A system call failed for another reason.
    System,
    /// Someone else holds the resource.
    Busy,
    /// The job was cancelled.
    Cancelled,
    /// A code that is newer than this crate.
    Other,
}

/// What went wrong, where, and what to do about it.
///
/// It prints as the whole story, with its causes and hints, also when `main()` returns it.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone, Default)]
struct Details {
    code: c_int,
    reason: u32,
    errno: c_int,
    position: Option<u64>,
    message: String,
    hint: String,
    whole: String,
    cause: Option<Error>,
}

impl Error {
    /// # Safety
    /// `raw` must be null or an error of the library.
    pub(crate) unsafe fn copy(raw: *const sys::pmutrace_error) -> Option<Self> {
        (!raw.is_null()).then(|| {
            Self(Box::new(Details {
                code: sys::pmutrace_error_code(raw),
                reason: sys::pmutrace_error_reason(raw),
                errno: sys::pmutrace_error_errno(raw),
                position: sys::pmutrace_error_position(raw).try_into().ok(),
                message: text(sys::pmutrace_error_message(raw)).into(),
                hint: text(sys::pmutrace_error_hint(raw)).into(),
                whole: text(sys::pmutrace_error_describe(raw)).into(),
                cause: Self::copy(sys::pmutrace_error_cause(raw)),
            }))
        })
    }

    pub(crate) fn new(code: c_int, message: String) -> Self {
        Self(Box::new(Details {
            code,
            whole: message.clone(),
            message,
            ..Details::default()
        }))
    }

    pub(crate) fn invalid(message: String) -> Self {
        Self::new(sys::PMUTRACE_E_INVALID, message)
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        match self.0.code {
            sys::PMUTRACE_E_INVALID => ErrorKind::Invalid,
            sys::PMUTRACE_E_NO_MEMORY => ErrorKind::NoMemory,
            sys::PMUTRACE_E_SYNTAX => ErrorKind::Syntax,
            sys::PMUTRACE_E_NOT_FOUND => ErrorKind::NotFound,
            sys::PMUTRACE_E_PERMISSION => ErrorKind::Permission,
            sys::PMUTRACE_E_UNSUPPORTED => ErrorKind::Unsupported,
            sys::PMUTRACE_E_LIMIT => ErrorKind::Limit,
            sys::PMUTRACE_E_SHORT_BUFFER => ErrorKind::ShortBuffer,
            sys::PMUTRACE_E_CORRUPT => ErrorKind::Corrupt,
            sys::PMUTRACE_E_SYSTEM => ErrorKind::System,
            sys::PMUTRACE_E_BUSY => ErrorKind::Busy,
            sys::PMUTRACE_E_CANCELLED => ErrorKind::Cancelled,
            _ => ErrorKind::Other,
        }
    }

    /// The cause as a `PMUTRACE_REASON_*` value, such as [`sys::PMUTRACE_REASON_NO_PMU`].
    pub fn reason(&self) -> u32 {
        self.0.reason
    }

    /// The error number of the system call that failed.
    pub fn errno(&self) -> Option<i32> {
        (self.0.errno != 0).then_some(self.0.errno)
    }

    /// The offset of the fault, in bytes, in the string or the file.
    pub fn position(&self) -> Option<u64> {
        self.0.position
    }

    /// What went wrong, without its causes and hints.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The remedy; empty if none is known.
    pub fn hint(&self) -> &str {
        &self.0.hint
    }

    /// The failure that led to this one. It is no `source()`, since this error's text holds it.
    pub fn caused_by(&self) -> Option<&Error> {
        self.0.cause.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.whole)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}

/// Lends a function of [`sys`] its last argument, and turns its code into a `Result`.
///
/// # Safety
/// `function` may store nothing in that argument but a new error of the library.
#[inline]
pub unsafe fn call(function: impl FnOnce(*mut *mut sys::pmutrace_error) -> c_int) -> Result<()> {
    let mut raw = null_mut();
    match function(&mut raw) {
        0.. => Ok(()),
        code => Err(take(code, raw)),
    }
}

#[cold]
unsafe fn take(code: c_int, raw: *mut sys::pmutrace_error) -> Error {
    let error = Error::copy(raw);
    sys::pmutrace_error_free(raw);
    error.unwrap_or_else(|| Error::new(code, format!("the call failed with code {code}")))
}
