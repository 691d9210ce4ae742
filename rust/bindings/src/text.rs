//! Makes a Python `str` from a JSON string that is still escaped.
use std::cell::RefCell;

use chatcodec_core::json::text::{JsonStr, Points};
use pyo3::prelude::*;

use crate::ffi::gil::exclusive;
use crate::ffi::{Object, strings, values};
use crate::scratch;

#[inline]
pub fn string<'py>(py: Python<'py>, stored: JsonStr<'_>) -> PyResult<Object<'py>> {
    if let Some(ascii) = stored.as_ascii() {
        return strings::new(py, ascii);
    }
    scratch::with_transcoder(py, |transcoder| strings::new(py, transcoder.decode(stored)))
}

#[inline(always)]
pub fn optional_string<'py>(py: Python<'py>, stored: Option<JsonStr<'_>>) -> PyResult<Object<'py>> {
    stored.map_or_else(|| Ok(values::none(py)), |stored| string(py, stored))
}

/// As `string`, for a short one that is likely to recur, such as a key. Recent ones are cached,
/// which also saves hashing them again.
#[inline]
pub fn key<'py>(py: Python<'py>, stored: JsonStr<'_>) -> PyResult<Object<'py>> {
    const SLOTS: usize = 512;
    exclusive! {
        static RECENT: RefCell<[Option<Py<PyAny>>; SLOTS]> = RefCell::new([const { None }; SLOTS]);
    }
    let text = stored.bytes();
    let Some(ascii) = stored.as_ascii().filter(|_| (1..=32).contains(&text.len())) else {
        return string(py, stored);
    };
    let sample = [text[0], text[text.len() / 2], text[text.len() - 1]];
    let slot = sample.iter().fold(text.len(), |hash, byte| hash * 31 + usize::from(*byte)) % SLOTS;
    let mut recent = RECENT.get(py).borrow_mut();
    if let Some(known) = recent[slot].as_ref().map(|known| known.bind(py))
        && strings::points(known.cast()?)? == Points::Ascii(text)
    {
        return Ok(known.clone());
    }
    let made = strings::new(py, ascii)?;
    if let Some(evicted) = recent[slot].replace(made.clone().unbind()) {
        evicted.drop_ref(py);
    }
    Ok(made)
}
