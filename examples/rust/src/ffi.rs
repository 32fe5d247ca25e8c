// SPDX-License-Identifier: MIT
//! What the safe types share: owning a handle, and passing strings and arrays.

use std::borrow::Cow;
use std::ffi::{CStr, CString, OsStr};
use std::mem::size_of;
use std::os::raw::{c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::ptr::{null, null_mut};

use crate::error::{call, Error, ErrorKind, Failure, Result};

/// Owns a C handle. It is neither `Send` nor `Sync`: each safe type says what the library allows.
#[derive(Debug)]
pub struct Handle<T> {
    pub raw: *mut T,
    free: unsafe extern "C" fn(*mut T),
}

impl<T> Handle<T> {
    /// # Safety
    /// If `make` succeeds, it must have stored a new handle that `free` releases.
    pub unsafe fn new(
        free: unsafe extern "C" fn(*mut T),
        make: impl FnOnce(*mut *mut T, Failure) -> c_int,
    ) -> Result<Self> {
        let mut raw = null_mut();
        call(|failure| make(&mut raw, failure))?;
        Ok(Self { raw, free })
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        unsafe { (self.free)(self.raw) }
    }
}

/// Gives `as_ptr()` to a type that has a field `handle`.
macro_rules! as_ptr {
    ($raw:ident) => {
        /// The C handle, for the functions of [`sys`](crate::sys). It stays this value's to free.
        pub fn as_ptr(&self) -> *mut crate::sys::$raw {
            self.handle.raw
        }
    };
}

pub fn c_string(text: impl AsRef<OsStr>) -> Result<CString> {
    let text = text.as_ref();
    CString::new(text.as_bytes()).map_err(|_| Error::invalid(format!("{text:?} holds a NUL")))
}

pub fn optional_c_string(text: Option<impl AsRef<OsStr>>) -> Result<Option<CString>> {
    text.map(c_string).transpose()
}

/// The pointers last as long as the strings.
pub fn c_strings(
    texts: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<(Vec<CString>, Vec<*const c_char>)> {
    let strings = texts
        .into_iter()
        .map(c_string)
        .collect::<Result<Vec<_>>>()?;
    let pointers = strings.iter().map(|text| text.as_ptr()).collect();
    Ok((strings, pointers))
}

pub fn or_null(text: &Option<CString>) -> *const c_char {
    text.as_ref().map_or(null(), |text| text.as_ptr())
}

/// # Safety
/// `start` must be a C string that lasts for `'a`.
pub unsafe fn text<'a>(start: *const c_char) -> Cow<'a, str> {
    CStr::from_ptr(start).to_string_lossy()
}

/// # Safety
/// Unless it is null, `start` must point to `count` items that last for `'a`.
pub unsafe fn slice<'a, T>(start: *const T, count: usize) -> &'a [T] {
    if start.is_null() || count == 0 {
        return &[];
    }
    std::slice::from_raw_parts(start, count)
}

/// Calls a function that fills an array, again with more room for as long as it asks for it.
///
/// # Safety
/// As for [`call`]. `read` gets the rows, the size of one, the room, and where to put their number.
pub unsafe fn fill<T: Clone + Default>(
    rows: &mut Vec<T>,
    read: impl Fn(*mut T, usize, usize, *mut usize, Failure) -> c_int,
) -> Result<()> {
    loop {
        let (room, mut count) = (rows.len(), 0);
        let result = call(|e| read(rows.as_mut_ptr(), size_of::<T>(), room, &mut count, e));
        match result {
            Ok(()) => {
                rows.truncate(count);
                return Ok(());
            }
            Err(error) if error.kind() == ErrorKind::ShortBuffer => {
                rows.resize(count, T::default())
            }
            Err(error) => return Err(error),
        }
    }
}
