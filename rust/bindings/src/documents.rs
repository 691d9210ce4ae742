//! Whole documents, in and out. Twin: `_pure/document.py`.

use chatcodec_core::chat;
use chatcodec_core::json::Json;
use chatcodec_core::message::document;
use chatcodec_core::message::equality::all_equal;
use chatcodec_core::message::output::Output;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyType};

use crate::ffi::bulk::{self, Records};
use crate::ffi::gil::detach_if_large;
use crate::ffi::short_cuts;
use crate::{errors, scratch, to_python};

type Object<'py> = Bound<'py, PyAny>;

/// `loads` hands a larger document to its Python, whose cost no longer shows.
/// Then a failure here is never long work done twice.
const SMALL_BYTES: usize = 256 * 1024;

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(decode, module)?)?;
    module.add_function(wrap_pyfunction!(decode_chat, module)?)?;
    module.add_function(wrap_pyfunction!(encode, module)?)?;
    module.add_function(wrap_pyfunction!(encode_chat, module)?)?;
    module.add_function(wrap_pyfunction!(encode_lines, module)?)?;
    module.add_function(wrap_pyfunction!(lists_equal, module)?)?;
    module.add_function(wrap_pyfunction!(short_cuts::with_short_cuts, module)?)
}

#[pyfunction]
#[pyo3(signature = (data, list_class, claimed = false, /))]
fn decode<'py>(
    data: &[u8],
    list_class: &Bound<'py, PyType>,
    claimed: bool,
) -> PyResult<(Object<'py>, Option<Object<'py>>)> {
    let py = list_class.py();
    let document = detach_if_large(py, data.len(), || document::decode(data, claimed))
        .map_err(|error| errors::decode_error(py, &error, data))?;
    let metadata = document.metadata.map(|json| to_python::value(py, Json(&json))).transpose()?;
    Ok((bulk::message_list(list_class, document.records.into_iter())?, metadata))
}

#[pyfunction]
#[pyo3(signature = (data, list_class, /))]
fn decode_chat<'py>(data: &[u8], list_class: &Bound<'py, PyType>) -> PyResult<Option<Object<'py>>> {
    detach_if_large(list_class.py(), data.len(), || chat::decode(data))
        .map(|records| bulk::message_list(list_class, records.into_iter()))
        .transpose()
}

/// What `loads` gives for a small document with no metadata that needs none of its Python.
#[inline]
pub fn load_small<'py>(
    data: &[u8],
    list_class: &Bound<'py, PyType>,
) -> PyResult<Option<Object<'py>>> {
    if data.len() >= SMALL_BYTES {
        return Ok(None);
    }
    if let Some(record) = document::decode_lone(data) {
        return bulk::message_list(list_class, std::iter::once(record)).map(Some);
    }
    if let Some(messages) = decode_chat(data, list_class)? {
        return Ok(Some(messages));
    }
    let document = document::decode(data, false).ok().filter(|read| read.metadata.is_none());
    document.map(|read| bulk::message_list(list_class, read.records.into_iter())).transpose()
}

/// The document that `fill` makes of the messages, unless it gives up.
#[inline(always)]
fn written<'py>(
    messages: &Bound<'py, PyList>,
    fill: impl FnOnce(Records<'_>, &mut Output) -> Option<()>,
) -> PyResult<Option<Bound<'py, PyBytes>>> {
    scratch::with_output(messages.py(), |output| {
        bulk::with_records(messages, |records| fill(records, output))
            .map(|()| bulk::bytes(messages.py(), output))
            .transpose()
    })
}

/// The messages as an array, or `None` if the list holds anything else.
#[inline]
pub fn array<'py>(messages: &Bound<'py, PyList>) -> PyResult<Option<Bound<'py, PyBytes>>> {
    written(messages, |records, output| {
        output.glue.push(b'[');
        output.push_messages(records, b',').map(|()| output.glue.push(b']'))
    })
}

#[pyfunction]
#[pyo3(signature = (messages, metadata = None, /))]
fn encode<'py>(
    messages: &Bound<'py, PyList>,
    metadata: Option<&[u8]>,
) -> PyResult<Bound<'py, PyBytes>> {
    let Some(metadata) = metadata else { return array(messages)?.ok_or_else(not_messages) };
    let envelope = written(messages, |records, output| {
        output.glue.extend_from_slice(b"{\"messages\":[");
        output.push_messages(records, b',')?;
        output.glue.extend([b"],\"metadata\":", metadata, b"}"].concat());
        Some(())
    });
    envelope?.ok_or_else(not_messages)
}

#[pyfunction]
#[pyo3(signature = (messages, /))]
fn encode_lines<'py>(messages: &Bound<'py, PyList>) -> PyResult<Bound<'py, PyBytes>> {
    let ending = (!messages.is_empty()).then_some(b'\n');
    let lines = written(messages, |records, output| {
        output.push_messages(records, b'\n').map(|()| output.glue.extend(ending))
    });
    lines?.ok_or_else(not_messages)
}

#[pyfunction]
#[pyo3(signature = (messages, lines = false, /))]
fn encode_chat<'py>(
    messages: &Bound<'py, PyList>,
    lines: bool,
) -> PyResult<Option<Bound<'py, PyBytes>>> {
    let (opening, separator, closing): (&[u8], u8, &[u8]) = match lines {
        true if messages.is_empty() => (b"", b'\n', b""),
        true => (b"", b'\n', b"\n"),
        false => (b"{\"messages\":[", b',', b"]}"),
    };
    written(messages, |records, output| {
        output.glue.extend_from_slice(opening);
        chat::encode(records, separator, output).map(|()| output.glue.extend_from_slice(closing))
    })
}

#[pyfunction]
#[pyo3(signature = (left, right, /))]
fn lists_equal(left: &Bound<'_, PyList>, right: &Bound<'_, PyList>) -> Option<bool> {
    let count = left.len();
    if count != right.len() {
        return Some(false);
    }
    bulk::with_records(left, |left| {
        bulk::with_records(right, |right| {
            all_equal(count, |index| left.get(index).zip(right.get(index)))
        })
    })
}

fn not_messages() -> PyErr {
    PyTypeError::new_err("expected a list of messages")
}
