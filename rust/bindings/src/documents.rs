//! Loads, saves and compares whole lists of messages in the stored format.
//! Python counterpart: `_pure/document.py`.

use chatcodec_core::formats::decode::{may_be_stored, read};
use chatcodec_core::json::Json;
use chatcodec_core::memory::Buffer;
use chatcodec_core::message::document;
use chatcodec_core::message::output::Output;
use chatcodec_core::message::packer::Packed;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyType};

use crate::ffi::calls::catch_panics;
use crate::ffi::gil::detach_if_large;
use crate::ffi::{Object, new_bytes, values};
use crate::objects::lists;
use crate::{errors, scratch, to_python};

/// From this size on, `loads` goes through Python, whose overhead no longer shows. So when the fast
/// path fails, little work is done twice.
const SMALL_BYTES: usize = 256 * 1024;

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(decode, module)?)?;
    module.add_function(wrap_pyfunction!(decode_run, module)?)?;
    module.add_function(wrap_pyfunction!(encode, module)?)?;
    module.add_function(wrap_pyfunction!(encode_lines, module)?)?;
    module.add_function(wrap_pyfunction!(lists_equal, module)?)
}

#[pyfunction]
#[pyo3(signature = (data, list_class, claimed = false, /))]
fn decode<'py>(
    data: &[u8],
    list_class: &Bound<'py, PyType>,
    claimed: bool,
) -> PyResult<Object<'py>> {
    let py = list_class.py();
    catch_panics(|| {
        let document = detach_if_large(py, data.len(), || document::decode(data, claimed))
            .map_err(|error| errors::decode_error(py, &error, data))?;
        let metadata = document.metadata.filter(|json| !Json(json).is_blank());
        let metadata = to_python::metadata(py, metadata.as_deref());
        values::tuple(py, 2, [to_list(list_class, document.messages), Ok(metadata)])
    })
}

#[pyfunction]
#[pyo3(signature = (data, start, lines, claimed, /))]
fn decode_run<'py>(
    py: Python<'py>,
    data: &[u8],
    start: usize,
    lines: bool,
    claimed: bool,
) -> PyResult<Object<'py>> {
    catch_panics(|| {
        let (messages, end) = document::decode_run(data, start, lines, claimed);
        values::tuple(py, 2, [to_list(&py.get_type::<PyList>(), messages), values::int(py, end)])
    })
}

pub fn to_list<'py>(list_class: &Bound<'py, PyType>, messages: Packed) -> PyResult<Object<'py>> {
    lists::message_list(list_class, messages.into_records().into_iter())
}

/// Fast path for `loads` of a small document. Returns the list and its metadata, or `None` to
/// decline.
#[inline]
pub fn load_small<'py>(
    data: &[u8],
    format: &[u8],
    list_class: &Bound<'py, PyType>,
) -> PyResult<Option<(Object<'py>, Option<Buffer>)>> {
    if data.len() >= SMALL_BYTES {
        return Ok(None);
    }
    if format == b"auto" {
        if let Some(record) = document::decode_single(data) {
            return Ok(Some((lists::message_list(list_class, std::iter::once(record))?, None)));
        }
        if may_be_stored(data)
            && let Ok(read) = document::decode(data, false)
        {
            return Ok(Some((to_list(list_class, read.messages)?, read.metadata)));
        }
    }
    let Ok(read) = read(data, format, None, &[]) else { return Ok(None) };
    Ok(Some((to_list(list_class, read.messages)?, read.metadata)))
}

/// Run `fill`, and return what it collected as `bytes`. `None` if `fill` returns that.
#[inline(always)]
fn write_document<'py>(
    messages: &Bound<'py, PyList>,
    fill: impl FnOnce(&mut Output) -> Option<()>,
) -> PyResult<Option<Bound<'py, PyBytes>>> {
    catch_panics(|| {
        scratch::with_output(messages.py(), |output| {
            fill(output).map(|()| new_bytes::from_chunks(messages.py(), output)).transpose()
        })
    })
}

/// The messages as an array, or `None` if the list holds anything else.
#[inline]
pub fn array<'py>(messages: &Bound<'py, PyList>) -> PyResult<Option<Bound<'py, PyBytes>>> {
    write_document(messages, |output| {
        output.framing.push(b'[');
        lists::push_messages(messages, b',', output).map(|()| output.framing.push(b']'))
    })
}

#[pyfunction]
#[pyo3(signature = (messages, metadata = None, /))]
fn encode<'py>(
    messages: &Bound<'py, PyList>,
    metadata: Option<&[u8]>,
) -> PyResult<Bound<'py, PyBytes>> {
    let Some(metadata) = metadata else { return array(messages)?.ok_or_else(not_messages) };
    let envelope = write_document(messages, |output| {
        output.framing.extend_from_slice(b"{\"messages\":[");
        lists::push_messages(messages, b',', output)?;
        output.framing.push_all(&[b"],\"metadata\":", metadata, b"}"]);
        Some(())
    });
    envelope?.ok_or_else(not_messages)
}

#[pyfunction]
#[pyo3(signature = (messages, /))]
fn encode_lines<'py>(messages: &Bound<'py, PyList>) -> PyResult<Bound<'py, PyBytes>> {
    let lines = write_document(messages, |output| {
        lists::push_messages(messages, b'\n', output)?;
        output.framing.extend(output.has_messages().then_some(b'\n'));
        Some(())
    });
    lines?.ok_or_else(not_messages)
}

#[pyfunction]
#[pyo3(signature = (left, right, /))]
fn lists_equal(left: &Bound<'_, PyList>, right: &Bound<'_, PyList>) -> PyResult<Option<bool>> {
    catch_panics(|| Ok(lists::equal(left, right)))
}

fn not_messages() -> PyErr {
    PyTypeError::new_err("expected a list of messages")
}
