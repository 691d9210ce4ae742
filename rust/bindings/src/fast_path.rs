//! The result types of a fast path: Rust that does the work of a Python function in the common
//! cases.
//!
//! A fast path declines any call that is invalid or rare. The Python function then gets that call,
//! so only Python words the errors.
use pyo3::prelude::*;

use crate::ffi::Object;

/// A fast path's result as Python gets it. `None` means that it declined.
pub type MaybeObject<'py> = PyResult<Option<Object<'py>>>;

/// Why a fast path ended without a result.
pub enum Exit {
    /// The Python function must handle the call.
    Declined,
    Raised(Box<PyErr>),
}

impl From<PyErr> for Exit {
    #[cold]
    fn from(error: PyErr) -> Self {
        Self::Raised(Box::new(error))
    }
}

impl From<chatcodec_core::error::Error> for Exit {
    fn from(_: chatcodec_core::error::Error) -> Self {
        Self::Declined
    }
}

/// The result of a step inside a fast path, so that `?` can decline.
pub type FastResult<T> = Result<T, Exit>;

#[inline(always)]
pub fn or_decline<T>(value: Option<T>) -> FastResult<T> {
    value.ok_or(Exit::Declined)
}

/// Run a fast path.
#[inline(always)]
pub fn attempt<'py>(work: impl FnOnce() -> FastResult<Object<'py>>) -> MaybeObject<'py> {
    match work() {
        Ok(made) => Ok(Some(made)),
        Err(Exit::Declined) => Ok(None),
        Err(Exit::Raised(error)) => Err(*error),
    }
}
