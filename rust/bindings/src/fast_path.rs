use pyo3::prelude::*;

use crate::ffi::Object;

pub type Answer<'py> = PyResult<Option<Object<'py>>>;

pub enum Stop {
    /// The Python twin is to take the call.
    Unusual,
    Raised(Box<PyErr>),
}

impl From<PyErr> for Stop {
    #[cold]
    fn from(error: PyErr) -> Self {
        Self::Raised(Box::new(error))
    }
}

impl From<chatcodec_core::error::Error> for Stop {
    fn from(_: chatcodec_core::error::Error) -> Self {
        Self::Unusual
    }
}

pub type Taken<T> = Result<T, Stop>;

#[inline(always)]
pub fn usual<T>(value: Option<T>) -> Taken<T> {
    value.ok_or(Stop::Unusual)
}

#[inline(always)]
pub fn answer<'py>(work: impl FnOnce() -> Taken<Object<'py>>) -> Answer<'py> {
    match work() {
        Ok(made) => Ok(Some(made)),
        Err(Stop::Unusual) => Ok(None),
        Err(Stop::Raised(error)) => Err(*error),
    }
}
