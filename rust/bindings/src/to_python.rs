//! Stored JSON to fresh Python values.

use std::cell::RefCell;

use chatcodec_core::json::number::parse_float;
use chatcodec_core::json::simd::Traits;
use chatcodec_core::json::text::{Points, Stored};
use chatcodec_core::json::{Json, leading_string};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString};

use crate::ffi::gil::UnderGil;
use crate::ffi::strings;
use crate::scratch;

#[inline]
pub fn string<'py>(py: Python<'py>, stored: Stored<'_>) -> PyResult<Bound<'py, PyString>> {
    if stored.traits == Traits::default() {
        return strings::new(py, Points::Ascii(stored.content));
    }
    scratch::with_transcoder(py, |transcoder| strings::new(py, transcoder.decode(stored)))
}

pub fn value<'py>(py: Python<'py>, json: Json<'_>) -> PyResult<Bound<'py, PyAny>> {
    Builder { py, rest: json.0 }.value()
}

struct Builder<'py, 'a> {
    py: Python<'py>,
    rest: &'a [u8],
}

impl<'py, 'a> Builder<'py, 'a> {
    fn value(&mut self) -> PyResult<Bound<'py, PyAny>> {
        let py = self.py;
        match self.rest[0] {
            b'"' => Ok(string(py, self.string())?.into_any()),
            b'{' => {
                let dict = PyDict::new(py);
                while self.has_next() {
                    let key = key(py, self.string())?;
                    self.rest = &self.rest[1..];
                    dict.set_item(key, self.value()?)?;
                }
                Ok(dict.into_any())
            }
            b'[' => {
                let list = PyList::empty(py);
                while self.has_next() {
                    list.append(self.value()?)?;
                }
                Ok(list.into_any())
            }
            _ => {
                let end = self.rest.iter().position(|byte| matches!(byte, b',' | b']' | b'}'));
                let (token, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
                self.rest = rest;
                scalar(py, token)
            }
        }
    }

    fn string(&mut self) -> Stored<'a> {
        let string = leading_string(self.rest);
        self.rest = &self.rest[string.content.len() + 2..];
        string
    }

    /// Step over a bracket or comma, and say whether an item follows.
    fn has_next(&mut self) -> bool {
        let (length, more) = match self.rest {
            [b'[', b']', ..] | [b'{', b'}', ..] => (2, false),
            [b']' | b'}', ..] => (1, false),
            _ => (1, true),
        };
        self.rest = &self.rest[length..];
        more
    }
}

fn scalar<'py>(py: Python<'py>, token: &[u8]) -> PyResult<Bound<'py, PyAny>> {
    Ok(match token[0] {
        b'n' => py.None().into_bound(py),
        first @ (b't' | b'f') => PyBool::new(py, first == b't').to_owned().into_any(),
        _ if token.iter().any(|byte| matches!(byte, b'.' | b'e')) => {
            PyFloat::new(py, parse_float(token).expect("a stored float is finite")).into_any()
        }
        _ => match std::str::from_utf8(token).ok().and_then(|text| text.parse::<i64>().ok()) {
            Some(small) => PyInt::new(py, small).into_any(),
            None => py.get_type::<PyInt>().call1((PyBytes::new(py, token),))?,
        },
    })
}

/// A short string that is likely to recur, such as a key. Sharing it also saves hashing it.
#[inline]
pub fn key<'py>(py: Python<'py>, stored: Stored<'_>) -> PyResult<Bound<'py, PyString>> {
    const SLOTS: usize = 512;
    static RECENT: UnderGil<RefCell<[Option<Py<PyString>>; SLOTS]>> =
        UnderGil::new(RefCell::new([const { None }; SLOTS]));
    let text = stored.content;
    if stored.traits != Traits::default() || text.is_empty() || text.len() > 32 {
        return string(py, stored);
    }
    let sample = [text[0], text[text.len() / 2], text[text.len() - 1]];
    let slot = sample.iter().fold(text.len(), |hash, byte| hash * 31 + usize::from(*byte)) % SLOTS;
    let mut recent = RECENT.get(py).borrow_mut();
    if let Some(known) = recent[slot].as_ref().map(|known| known.bind(py))
        && strings::points(known)? == Points::Ascii(text)
    {
        return Ok(known.clone());
    }
    let made = strings::new(py, Points::Ascii(text))?;
    if let Some(evicted) = recent[slot].replace(made.clone().unbind()) {
        evicted.drop_ref(py);
    }
    Ok(made)
}
