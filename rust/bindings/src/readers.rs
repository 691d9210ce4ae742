//! Reads a provider's request or reply as messages. For input that the core declines, each function
//! returns `None`. Python counterparts: the readers in `formats/providers/`.

use chatcodec_core::formats::decode::{self, Decoded};
use chatcodec_core::formats::read::timestamps::lasting_id;
use chatcodec_core::json::Json;
use chatcodec_core::json::search::Search;
use chatcodec_core::json::tape::Tape;
use chatcodec_core::json::text::JsonStr;
use chatcodec_core::memory::Buffer;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyType};

use crate::documents::to_list;
use crate::ffi::calls::catch_panics;
use crate::ffi::gil::detach_if_large;
use crate::ffi::{Object, values};
use crate::{text, to_python};

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(lasting_ids, module)?)?;
    module.add_function(wrap_pyfunction!(may_contain, module)?)?;
    module.add_function(wrap_pyfunction!(read_provider, module)?)
}

#[pyfunction]
#[pyo3(signature = (data, list_class, format, unless_stored = false, items = None, ids = b"".as_slice(), /))]
fn read_provider<'py>(
    data: &[u8],
    list_class: &Bound<'py, PyType>,
    format: &str,
    unless_stored: bool,
    items: Option<usize>,
    ids: &[u8],
) -> PyResult<Option<Object<'py>>> {
    let py = list_class.py();
    catch_panics(|| {
        if unless_stored && decode::may_be_stored(data) {
            return Ok(None);
        }
        let read = || decode::read(data, format.as_bytes(), items, ids.as_chunks().0);
        let Ok(found) = detach_if_large(py, data.len(), read) else { return Ok(None) };
        to_tuple(list_class, found).map(Some)
    })
}

/// The messages, the format, whether they are a reply, and the metadata.
pub fn to_tuple<'py>(list_class: &Bound<'py, PyType>, found: Decoded) -> PyResult<Object<'py>> {
    let py = list_class.py();
    let metadata = found.metadata.as_deref().filter(|json| !Json(json).is_blank());
    let members = [
        to_list(list_class, found.messages),
        text::key(py, JsonStr::literal(found.format)),
        Ok(values::boolean(py, found.is_reply)),
        Ok(to_python::metadata(py, metadata)),
    ];
    values::tuple(py, members.len(), members)
}

#[pyfunction]
#[pyo3(signature = (timestamps, names, /))]
fn lasting_ids<'py>(timestamps: &[u8], names: &Bound<'py, PyList>) -> PyResult<Object<'py>> {
    let py = names.py();
    catch_panics(|| {
        let Ok(tape) = Tape::read(timestamps) else { return Ok(values::none(py)) };
        let ids = values::list(py, [])?;
        for (timestamp, name) in tape.root().items().zip(names) {
            let Some(id) = lasting_id(timestamp, name.cast::<PyBytes>()?.as_bytes()) else {
                return Ok(values::none(py));
            };
            ids.append(text::string(py, JsonStr::plain(&id).expect("an id is plain"))?)?;
        }
        Ok(ids.into_any())
    })
}

#[pyfunction]
#[pyo3(signature = (texts, words, characters, ignores_case, /))]
fn may_contain<'py>(
    texts: &Bound<'py, PyList>,
    words: &[u8],
    characters: &str,
    ignores_case: bool,
) -> PyResult<Bound<'py, PyList>> {
    catch_panics(|| {
        let words: Buffer<&[u8]> = words.split(|byte| *byte == b'\n').collect();
        let units: Buffer<u16> = characters.encode_utf16().collect();
        let search = Search::new(&words, &units, ignores_case);
        let mut found = Buffer::new();
        for (at, text) in texts.iter().enumerate() {
            if search.may_match(text.cast::<PyBytes>()?.as_bytes()) {
                found.push(at);
            }
        }
        values::list(texts.py(), found.into_iter().map(|at| values::int(texts.py(), at)))
    })
}
