//! The core's errors as the exceptions of `chatcodec.errors`.

use chatcodec_core::error::{Error, Kind};
use pyo3::prelude::*;

#[cold]
pub fn decode_error(py: Python<'_>, error: &Error, input: &[u8]) -> PyErr {
    let (class, kind) = match error.kind() {
        Kind::Invalid => ("DecodeError", None),
        Kind::NotUtf8 => ("DecodeError", Some("not_utf8")),
        Kind::NotFinite => ("DecodeError", Some("not_finite")),
        Kind::ExtraInput => ("DecodeError", Some("extra_input")),
        Kind::Limit => ("LimitError", None),
        Kind::Foreign => ("FormatError", None),
    };
    let line = input[..error.offset()].split(|byte| *byte == b'\n').count();
    raised(py, class, |class| {
        class
            .call1((error.reason(), error.path(), error.offset(), line))?
            .call_method1("_of_kind", (kind,))
    })
}

#[cold]
pub fn encode_error(py: Python<'_>, error: &Error, advice: &str) -> PyErr {
    let class = if error.kind() == Kind::Limit { "BuildLimitError" } else { "EncodeError" };
    raised(py, class, |class| {
        class.call1((error.reason(), error.path()))?.call_method1("_advise", (advice,))
    })
}

fn raised<'py>(
    py: Python<'py>,
    class: &str,
    make: impl FnOnce(Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>,
) -> PyErr {
    let class = py.import("chatcodec.errors").and_then(|errors| errors.getattr(class));
    class.and_then(make).map_or_else(|failure| failure, PyErr::from_value)
}
