//! Makes a Python `str` from a JSON string that is still escaped.
use std::cell::RefCell;

use chatcodec_core::json::text::JsonStr;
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
#[inline(always)]
pub fn key<'py>(py: Python<'py>, stored: JsonStr<'_>) -> PyResult<Object<'py>> {
    const SLOTS: usize = 256;
    type Recent = [Option<(Words, Py<PyAny>)>; SLOTS];
    exclusive! { static RECENT: RefCell<Recent> = RefCell::new([const { None }; SLOTS]); }
    let Some((ascii, words)) = stored.as_ascii().zip(words_of(stored.bytes())) else {
        return string(py, stored);
    };
    let hash = (words[0] ^ words[1].rotate_left(23) ^ words[4]).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let slot = &mut RECENT.get(py).borrow_mut()[usize::from(hash.to_be_bytes()[0])];
    if let Some((_, known)) = slot.as_ref().filter(|(known, _)| *known == words) {
        return Ok(known.bind(py).clone());
    }
    let made = strings::new(py, ascii)?;
    if let Some((_, evicted)) = slot.replace((words, made.clone().unbind())) {
        evicted.drop_ref(py);
    }
    Ok(made)
}

/// A text's bytes as numbers, which may overlap, and then its length. They compare quickly.
type Words = [u64; 5];

#[inline(always)]
fn words_of(text: &[u8]) -> Option<Words> {
    let word = |at: usize| Some(u64::from_le_bytes(*text[at..].first_chunk()?));
    let half = |at: usize| Some(u64::from(u32::from_le_bytes(*text[at..].first_chunk()?)));
    let (length, byte) = (text.len(), |at: usize| u64::from(text[at]));
    let [first, second, third, fourth] = match length {
        1..4 => [byte(0), byte(length / 2), byte(length - 1), 0],
        4..8 => [half(0)?, half(length - 4)?, 0, 0],
        8..=16 => [word(0)?, word(length - 8)?, 0, 0],
        17..=32 => [word(0)?, word(length - 8)?, word(8)?, word(length - 16)?],
        _ => return None,
    };
    Some([first, second, third, fourth, length as u64])
}
