//! What the members of `Record` do. `ffi::slots` connects them to Python.
//! Twin: `_pure/record.py`.

use chatcodec_core::json::text::Points;
use chatcodec_core::message::equality::message_form;
use chatcodec_core::message::record::{Record, Role};
use chatcodec_core::message::views::Piece;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyTuple};

use crate::ffi::gil::company;
use crate::ffi::registry::Registry;
use crate::ffi::{object, strings};
use crate::{scratch, to_python};

type Object<'py> = PyResult<Bound<'py, PyAny>>;

/// The message for a known role and a string, which needs none of Python's `construct`.
/// `class_role` is `Role::Other` for `Message` itself, which takes the role as an argument.
#[inline]
pub fn construct_text<'py>(
    registry: &Registry,
    class_role: Role,
    role: Option<&Bound<'py, PyAny>>,
    content: &Bound<'py, PyAny>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let role = match role.map(Bound::cast::<PyString>) {
        None => class_role,
        Some(Ok(name)) if class_role == Role::Other => match strings::points(name)? {
            Points::Ascii(name) => Role::of(name),
            _ => Role::Other,
        },
        Some(_) => Role::Other,
    };
    let Ok(text) = content.cast::<PyString>() else { return Ok(None) };
    let text = strings::points(text)?;
    scratch::with_builder(content.py(), |builder| {
        builder.text_message(role, text, company(content.py()))
    })
    .map(|record| object::new(content.py(), registry, record, None))
    .transpose()
}

#[inline]
pub fn text<'py>(py: Python<'py>, record: &Record) -> Object<'py> {
    match record.simple_text() {
        Some(text) => Ok(to_python::string(py, text)?.into_any()),
        None => pieced_text(py, record),
    }
}

fn pieced_text<'py>(py: Python<'py>, record: &Record) -> Object<'py> {
    let pieces = record.text_pieces().into_iter().map(|piece| match piece {
        Piece::String(text) => to_python::string(py, text),
        Piece::Json(json) => PyString::from_bytes(py, json),
        Piece::Newline => Ok(PyString::new(py, "\n")),
    });
    let mut pieces = pieces.collect::<PyResult<Vec<_>>>()?;
    if pieces.len() == 1 {
        return Ok(pieces.swap_remove(0).into_any());
    }
    PyString::new(py, "").call_method1("join", (pieces,))
}

#[inline]
pub fn tool_calls<'py>(message: &Bound<'py, PyAny>, record: &Record) -> Object<'py> {
    let (py, registry) = (message.py(), Registry::get()?);
    let Some(calls) = record.simple_calls() else {
        return registry.calls_of.bind(py).call1((message,));
    };
    let mut calls = calls.map(|call| {
        let id = call.id.map(|id| to_python::string(py, id)).transpose()?;
        let name = to_python::key(py, call.name)?;
        registry.new_call(id, name, PyBytes::new(py, call.arguments.0))
    });
    let tuple = match (calls.next(), calls.next()) {
        (None, _) => PyTuple::empty(py),
        (Some(only), None) => PyTuple::new(py, [only?])?,
        (first, second) => {
            let all = first.into_iter().chain(second).chain(calls);
            PyTuple::new(py, all.collect::<PyResult<Vec<_>>>()?)?
        }
    };
    Ok(tuple.into_any())
}

/// Python's own keyed hash, so that it also agrees with the other twin.
pub fn hash(py: Python<'_>, record: &Record) -> PyResult<isize> {
    PyBytes::new(py, &message_form(record)).hash()
}

/// Compare with what is not a `Record`.
pub fn compare_other<'py>(
    message: &Bound<'py, PyAny>,
    other: &Bound<'py, PyAny>,
    wants_equal: bool,
) -> Object<'py> {
    let py = message.py();
    let verdict = Registry::get()?.equals_other.bind(py).call1((message, other))?;
    if wants_equal || verdict.is(py.NotImplemented()) {
        return Ok(verdict);
    }
    Ok(pyo3::types::PyBool::new(py, !verdict.is_truthy()?).to_owned().into_any())
}
