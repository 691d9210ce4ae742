//! Reads and makes Python strings as arrays of code points, with no UTF-8 in between.

use chatcodec_core::json::text::{Narrowest, Points};
use chatcodec_core::message::builder::Builder;
use chatcodec_core::message::uuid7::Uuid;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::types::string::PyStringData;

use super::Object;
use super::gil::concurrency;

/// The string's own array. Unlike `to_str`, this leaves no UTF-8 copy on it.
#[inline(always)]
pub fn points<'a>(text: &'a Bound<'_, PyString>) -> PyResult<Points<'a>> {
    // SAFETY: the string is live, and PyO3 knows its layout on the CPython being built for.
    Ok(match unsafe { text.data() }? {
        PyStringData::Ucs1(bytes) if is_ascii(text, bytes) => Points::Ascii(bytes),
        PyStringData::Ucs1(bytes) => Points::Latin1(bytes),
        PyStringData::Ucs2(points) => Points::Ucs2(points),
        PyStringData::Ucs4(points) => Points::Ucs4(points),
    })
}

/// The bytes of an ASCII `str` that is of no subclass.
#[inline(always)]
pub fn exact_ascii<'a>(value: &'a Object<'_>) -> Option<&'a [u8]> {
    let text = value.cast_exact::<PyString>().ok()?;
    #[cfg(not(Py_3_14))]
    // SAFETY: the string is live, and a compact ASCII one has its bytes right after its header.
    unsafe {
        let header = text.as_ptr().cast::<ffi::PyASCIIObject>();
        if ffi::PyUnicode_IS_COMPACT_ASCII(text.as_ptr()) != 0 {
            let length = (*header).length.cast_unsigned();
            return Some(std::slice::from_raw_parts(header.add(1).cast(), length));
        }
    }
    match points(text) {
        Ok(Points::Ascii(bytes)) => Some(bytes),
        _ => None,
    }
}

#[cfg(not(Py_3_14))]
#[inline(always)]
fn is_ascii(text: &Bound<'_, PyString>, _: &[u8]) -> bool {
    // SAFETY: the string is live, and reading its data made it ready.
    unsafe { ffi::PyUnicode_IS_ASCII(text.as_ptr()) != 0 }
}

/// From 3.14, PyO3 cannot read the string's ASCII flag.
#[cfg(Py_3_14)]
#[inline(always)]
fn is_ascii(_: &Bound<'_, PyString>, bytes: &[u8]) -> bool {
    bytes.is_ascii()
}

#[inline(always)]
pub fn new<'py>(py: Python<'py>, text: Narrowest<'_>) -> PyResult<Object<'py>> {
    debug_assert!(!matches!(text.points(), Points::Ascii(points) if !points.is_ascii()));
    // SAFETY: a `Narrowest` holds valid code points in the narrowest width, as `from_points` needs.
    unsafe {
        match text.points() {
            Points::Ascii(points) => from_points(py, points, 0x7f),
            Points::Latin1(points) => from_points(py, points, 0xff),
            Points::Ucs2(points) => from_points(py, points, 0xffff),
            Points::Ucs4(points) => from_points(py, points, 0x10_ffff),
        }
    }
}

/// A new UUIDv7, written straight into its string.
#[inline(always)]
pub fn new_id<'py>(py: Python<'py>, builder: &mut Builder) -> PyResult<Object<'py>> {
    // SAFETY: the new string has an item of one byte for each of the id's, and nothing else has
    // seen it. An id is ASCII.
    unsafe {
        let text = ffi::PyUnicode_New(size_of::<Uuid>().cast_signed(), 0x7f);
        let text = Bound::from_owned_ptr_or_err(py, text)?;
        let id = ffi::PyUnicode_DATA(text.as_ptr()).cast::<Uuid>();
        id.write([0; _]);
        builder.write_id(&mut *id, concurrency(py));
        Ok(text)
    }
}

/// # Safety
/// `widest` must be the last code point of the narrowest of Python's four widths that holds
/// `points`, and `T` must be that width's item.
#[inline(always)]
unsafe fn from_points<'py, T>(py: Python<'py>, points: &[T], widest: u32) -> PyResult<Object<'py>> {
    // SAFETY: the new string's items are the size of `T`, it has room for them all, and nothing
    // else has seen it.
    unsafe {
        let text = ffi::PyUnicode_New(points.len().cast_signed(), widest);
        let text = Bound::from_owned_ptr_or_err(py, text)?;
        let data = ffi::PyUnicode_DATA(text.as_ptr()).cast::<T>();
        data.copy_from_nonoverlapping(points.as_ptr(), points.len());
        Ok(text)
    }
}
