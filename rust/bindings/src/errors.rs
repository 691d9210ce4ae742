//! Converts the core's errors to the exceptions of `chatcodec.errors`.

use chatcodec_core::error::{Error, Kind};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::ffi::calls::{attribute, call, imported};
use crate::ffi::{Object, values};

const MODULE: &std::ffi::CStr = c"chatcodec.errors";

#[cold]
pub fn decode_error(py: Python<'_>, error: &Error, input: &[u8]) -> PyErr {
    let (class, kind) = match error.kind() {
        Kind::Invalid => (c"DecodeError", None),
        Kind::NotUtf8 => (c"DecodeError", Some("not_utf8")),
        Kind::NotFinite => (c"DecodeError", Some("not_finite")),
        Kind::ExtraInput => (c"DecodeError", Some("extra_input")),
        Kind::Limit => (c"LimitError", None),
        Kind::Foreign => (c"FormatError", None),
    };
    let line = input[..error.offset()].split(|byte| *byte == b'\n').count();
    to_error(|| {
        let (offset, line) = (values::int(py, error.offset())?, values::int(py, line)?);
        let (reason, path) = (text(py, error.reason())?, text(py, &error.path())?);
        let made = call(&imported(py, MODULE, class)?, [&reason, &path, &offset, &line])?;
        let kind = kind.map_or_else(|| Ok(values::none(py)), |kind| text(py, kind))?;
        call(&attribute(&made, c"_of_kind")?, [&kind])
    })
}

#[cold]
pub fn encode_error(py: Python<'_>, error: &Error, advice: &str) -> PyErr {
    let class = if error.kind() == Kind::Limit { c"BuildLimitError" } else { c"EncodeError" };
    to_error(|| {
        let (reason, path) = (text(py, error.reason())?, text(py, &error.path())?);
        let made = call(&imported(py, MODULE, class)?, [&reason, &path])?;
        call(&attribute(&made, c"_advise")?, [&text(py, advice)?])
    })
}

fn text<'py>(py: Python<'py>, text: &str) -> PyResult<Object<'py>> {
    PyString::from_bytes(py, text.as_bytes()).map(Bound::into_any)
}

fn to_error<'py>(make: impl FnOnce() -> PyResult<Object<'py>>) -> PyErr {
    make().map_or_else(|failure| failure, PyErr::from_value)
}
