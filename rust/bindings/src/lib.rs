//! `chatcodec._native`: the Rust backend, as a CPython extension module. It exposes
//! `chatcodec_core`.
//! Python counterpart: `_pure/`, which has the same names and documents them.
//!
//! From the bottom up: `ffi` wraps CPython's C API, and `objects` lays out message objects. The
//! modules at this level convert values and implement functions, in safe Rust. `entry_points` has
//! the C functions that Python calls without PyO3.
//!
//! No Python code, short of `ctypes`, may crash the process through this module, even by its
//! private names. `tests/test_soundness.py` tries.

#[cfg(any(PyPy, GraalPy, Py_LIMITED_API))]
compile_error!("chatcodec's extension needs CPython and its full API");

mod arguments;
mod columns;
mod constructors;
mod documents;
mod entry_points;
mod errors;
mod fast_path;
mod ffi;
mod from_python;
mod history;
mod objects;
mod parts;
mod providers;
mod readers;
mod requests;
mod rows;
mod scratch;
mod serialized;
mod streams;
mod text;
mod to_python;
mod views;

use chatcodec_core::json::text::JsonStr;
use chatcodec_core::json::{Json, normalize, simd};
use chatcodec_core::message::{document, equality, uuid7};
use pyo3::exceptions::{PyModuleNotFoundError, PyValueError};
use pyo3::prelude::*;

use crate::entry_points::{loads_dumps, members, record};
use crate::ffi::calls::catch_panics;
use crate::ffi::gil::detach_if_large;
use crate::ffi::{Object, values};
use crate::objects::registry::new_message;

#[pyfunction]
#[pyo3(signature = (unix_ms, /))]
fn uuid7_at<'py>(unix_ms: &Object<'py>) -> PyResult<Object<'py>> {
    let time = unix_ms.extract::<u64>().ok().filter(|time| *time < 1 << 48).ok_or_else(|| {
        PyValueError::new_err("a UUIDv7 holds a time from 0 to 2**48 - 1 milliseconds")
    })?;
    text::string(unix_ms.py(), JsonStr::plain(&uuid7::uuid7_at(time)).expect("an id is plain"))
}

#[pyfunction]
#[pyo3(signature = (value, /))]
fn encode_json<'py>(value: &Object<'py>) -> PyResult<Object<'py>> {
    catch_panics(|| {
        scratch::with_bytes(value.py(), |canonical| {
            from_python::encode(value, canonical)?;
            values::bytes(value.py(), canonical)
        })
    })
}

#[pyfunction]
#[pyo3(signature = (data, /))]
fn decode_json<'py>(py: Python<'py>, data: &[u8]) -> PyResult<Object<'py>> {
    with_normalized(py, data, |json| to_python::value(py, json))
}

#[pyfunction]
#[pyo3(signature = (data, /))]
fn comparison_form<'py>(py: Python<'py>, data: &[u8]) -> PyResult<Object<'py>> {
    with_normalized(py, data, |json| values::bytes(py, &equality::comparison_form(json)))
}

fn with_normalized<T>(
    py: Python<'_>,
    data: &[u8],
    then: impl FnOnce(Json<'_>) -> PyResult<T>,
) -> PyResult<T> {
    catch_panics(|| {
        scratch::with_bytes(py, |canonical| {
            detach_if_large(py, data.len(), || normalize::normalize(data, canonical))
                .map_err(|error| errors::decode_error(py, &error, data))?;
            then(Json(canonical))
        })
    })
}

#[pyfunction]
#[pyo3(signature = (data, attached = None, /))]
fn decode_message<'py>(
    py: Python<'py>,
    data: &[u8],
    attached: Option<Object<'py>>,
) -> PyResult<Object<'py>> {
    catch_panics(|| {
        let record = document::decode_message(data)
            .map_err(|error| errors::decode_error(py, &error, data))?;
        new_message(py, record, attached)
    })
}

#[pyfunction]
fn vector_level() -> &'static str {
    simd::kernels().name()
}

#[pymodule(gil_used = false)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    if !ffi::is_main_interpreter(module.py()) {
        // The classes and statics belong to the main one. On this error, the package uses `_pure`.
        let error = PyModuleNotFoundError::new_err(
            "chatcodec's Rust extension runs only in the main interpreter",
        );
        error.value(module.py()).setattr("name", "chatcodec._native")?;
        return Err(error);
    }
    #[cfg(Py_GIL_DISABLED)]
    chatcodec_core::message::ref_count::count_atomically();
    ffi::checked_json::init(module.py())?;
    module.add("Record", record::record_class(module.py())?)?;
    module.add("uuid7", record::uuid7_function(module)?)?;
    module.add_function(wrap_pyfunction!(comparison_form, module)?)?;
    columns::add_to(module)?;
    documents::add_to(module)?;
    rows::add_to(module)?;
    history::add_to(module)?;
    readers::add_to(module)?;
    providers::add_to(module)?;
    requests::add_to(module)?;
    streams::add_to(module)?;
    module.add_function(wrap_pyfunction!(decode_json, module)?)?;
    module.add_function(wrap_pyfunction!(decode_message, module)?)?;
    module.add_function(wrap_pyfunction!(encode_json, module)?)?;
    module.add_function(wrap_pyfunction!(loads_dumps::with_fast_paths, module)?)?;
    module.add_function(wrap_pyfunction!(members::register, module)?)?;
    module.add_function(wrap_pyfunction!(uuid7_at, module)?)?;
    module.add_function(wrap_pyfunction!(vector_level, module)?)
}
