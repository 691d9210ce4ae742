//! `chatcodec._native`: the Rust twin. `chatcodec._pure` offers the same names and documents them.

#[cfg(any(Py_GIL_DISABLED, PyPy, GraalPy, Py_LIMITED_API))]
compile_error!("chatcodec's extension needs CPython with the GIL");

mod documents;
mod errors;
mod ffi;
mod from_python;
mod message;
mod scratch;
mod to_python;

use chatcodec_core::json::Json;
use chatcodec_core::json::text::Points;
use chatcodec_core::json::{respell, simd};
use chatcodec_core::message::{document, equality, uuid7};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString, PyType};

use crate::ffi::gil::detach_if_large;
use crate::ffi::registry::Registry;

#[pyfunction]
fn register(
    classes: &Bound<'_, PyDict>,
    construct: Py<PyAny>,
    call_class: &Bound<'_, PyType>,
    calls_of: Py<PyAny>,
    equals_other: Py<PyAny>,
) -> PyResult<()> {
    Registry::install(classes, construct, call_class, calls_of, equals_other)
}

#[pyfunction]
#[pyo3(signature = (unix_ms, /))]
fn uuid7_at<'py>(unix_ms: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyString>> {
    let time = unix_ms.extract::<u64>().ok().filter(|time| *time < 1 << 48).ok_or_else(|| {
        PyValueError::new_err("a UUIDv7 holds a time from 0 to 2**48 - 1 milliseconds")
    })?;
    ffi::strings::new(unix_ms.py(), Points::Ascii(&uuid7::uuid7_at(time)))
}

#[pyfunction]
#[pyo3(signature = (value, /))]
fn encode_json<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
    scratch::with_bytes(value.py(), |spelled| {
        from_python::encode(value, spelled)?;
        Ok(PyBytes::new(value.py(), spelled))
    })
}

#[pyfunction]
#[pyo3(signature = (data, /))]
fn decode_json<'py>(py: Python<'py>, data: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    with_respelled(py, data, |json| to_python::value(py, json))
}

#[pyfunction]
#[pyo3(signature = (data, /))]
fn comparison_form<'py>(py: Python<'py>, data: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
    with_respelled(py, data, |json| Ok(PyBytes::new(py, &equality::comparison_form(json))))
}

fn with_respelled<T>(
    py: Python<'_>,
    data: &[u8],
    then: impl FnOnce(Json<'_>) -> PyResult<T>,
) -> PyResult<T> {
    scratch::with_bytes(py, |spelled| {
        detach_if_large(py, data.len(), || respell::respell(data, spelled))
            .map_err(|error| errors::decode_error(py, &error, data))?;
        then(Json(spelled))
    })
}

#[pyfunction]
#[pyo3(signature = (data, attached = None, /))]
fn decode_message<'py>(
    py: Python<'py>,
    data: &[u8],
    attached: Option<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let record =
        document::decode_message(data).map_err(|error| errors::decode_error(py, &error, data))?;
    ffi::object::new(py, Registry::get()?, record, attached)
}

#[pyfunction]
fn vector_level() -> &'static str {
    simd::kernels().name()
}

// Blocks are counted without atomics, under the GIL.
#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("Record", ffi::slots::record_class(module.py())?)?;
    module.add("uuid7", ffi::slots::uuid7_function(module)?)?;
    module.add_function(wrap_pyfunction!(comparison_form, module)?)?;
    documents::add_to(module)?;
    module.add_function(wrap_pyfunction!(decode_json, module)?)?;
    module.add_function(wrap_pyfunction!(decode_message, module)?)?;
    module.add_function(wrap_pyfunction!(encode_json, module)?)?;
    module.add_function(wrap_pyfunction!(register, module)?)?;
    module.add_function(wrap_pyfunction!(uuid7_at, module)?)?;
    module.add_function(wrap_pyfunction!(vector_level, module)?)
}
