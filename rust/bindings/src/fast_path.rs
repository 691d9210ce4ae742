use pyo3::prelude::*;

use crate::ffi::Object;

pub type MaybeObject<'py> = PyResult<Option<Object<'py>>>;

pub enum Exit {
    /// The Python twin is to take the call.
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

pub type FastResult<T> = Result<T, Exit>;

#[inline(always)]
pub fn or_decline<T>(value: Option<T>) -> FastResult<T> {
    value.ok_or(Exit::Declined)
}

#[inline(always)]
pub fn attempt<'py>(work: impl FnOnce() -> FastResult<Object<'py>>) -> MaybeObject<'py> {
    match work() {
        Ok(made) => Ok(Some(made)),
        Err(Exit::Declined) => Ok(None),
        Err(Exit::Raised(error)) => Err(*error),
    }
}
