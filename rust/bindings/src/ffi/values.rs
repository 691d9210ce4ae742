//! Makes and releases plain Python values. When memory runs out, these constructors raise
//! `MemoryError`, where PyO3's panic.

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList};

use super::Object;
use super::gil::may_run_python;

#[inline(always)]
pub fn none(py: Python<'_>) -> Object<'_> {
    py.None().into_bound(py)
}

#[inline(always)]
pub fn boolean(py: Python<'_>, value: bool) -> Object<'_> {
    PyBool::new(py, value).to_owned().into_any()
}

#[inline(always)]
pub fn int(py: Python<'_>, value: impl TryInto<i64>) -> PyResult<Object<'_>> {
    let value = value.try_into().ok().expect("counts and indexes fit in 63 bits");
    // SAFETY: each function in this module returns a new reference, or null with an error set.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyLong_FromLongLong(value)) }
}

#[inline(always)]
pub fn float(py: Python<'_>, value: f64) -> PyResult<Object<'_>> {
    // SAFETY: as above.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyFloat_FromDouble(value)) }
}

#[inline(always)]
pub fn bytes<'py>(py: Python<'py>, bytes: &[u8]) -> PyResult<Object<'py>> {
    let (start, length) = (bytes.as_ptr().cast(), bytes.len().cast_signed());
    // SAFETY: as above, and it reads just these bytes.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyBytes_FromStringAndSize(start, length)) }
}

#[inline(always)]
pub fn dict(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    // SAFETY: as above, and it is a dict.
    unsafe {
        let dict = may_run_python!(PyDict_New() -> *mut PyObject);
        Ok(Bound::from_owned_ptr_or_err(py, dict)?.cast_into_unchecked())
    }
}

#[inline(always)]
pub fn list<'py>(
    py: Python<'py>,
    items: impl IntoIterator<Item = PyResult<Object<'py>>>,
) -> PyResult<Bound<'py, PyList>> {
    // SAFETY: as above, and it is a list.
    let list: Bound<'py, PyList> = unsafe {
        let list = may_run_python!(PyList_New(0 => isize) -> *mut PyObject);
        Bound::from_owned_ptr_or_err(py, list)?.cast_into_unchecked()
    };
    items.into_iter().try_for_each(|item| list.append(item?))?;
    Ok(list)
}

/// A tuple of `length` items. The garbage collector does not track it, so a cycle through it would
/// leak.
#[inline(always)]
pub fn tuple<'py>(
    py: Python<'py>,
    length: usize,
    items: impl IntoIterator<Item = PyResult<Object<'py>>>,
) -> PyResult<Object<'py>> {
    // SAFETY: as above. Nothing else sees the tuple before each of its places is filled.
    unsafe {
        let tuple = may_run_python!(PyTuple_New(length.cast_signed() => isize) -> *mut PyObject);
        let (tuple, mut items) = (Bound::from_owned_ptr_or_err(py, tuple)?, items.into_iter());
        if length > 0 {
            ffi::PyObject_GC_UnTrack(tuple.as_ptr().cast());
        }
        for place in 0..length.cast_signed() {
            let item = items.next().expect("there are as many items as was said")?;
            ffi::PyTuple_SET_ITEM(tuple.as_ptr(), place, item.into_ptr());
        }
        Ok(tuple)
    }
}

/// The value, unless it is too large.
#[inline(always)]
pub fn as_i64(value: &Bound<'_, pyo3::types::PyInt>) -> Option<i64> {
    let mut overflow = 0;
    // SAFETY: it is a live int, for which this runs no code and sets no error.
    let value = unsafe { ffi::PyLong_AsLongLongAndOverflow(value.as_ptr(), &raw mut overflow) };
    (overflow == 0).then_some(value)
}

/// Release a reference from a destructor, without deep recursion if it starts a long chain.
///
/// # Safety
/// The thread must be attached, and `object` must be a reference that the caller gives up.
#[inline(always)]
pub unsafe fn release_member(object: *mut PyObject) {
    // SAFETY: the caller's promise.
    unsafe {
        if ffi::Py_REFCNT(object) == 1 && may_recurse(object) {
            release_in_tuple(object);
        } else {
            ffi::Py_DECREF(object);
        }
    }
}

/// Whether the object is a container whose destructor may not limit its own depth.
///
/// # Safety
/// `object` must be live.
#[inline(always)]
pub unsafe fn may_recurse(object: *mut PyObject) -> bool {
    // SAFETY: a live object has a live class.
    unsafe { ffi::PyType_IS_GC(ffi::Py_TYPE(object)) != 0 && ffi::PyTuple_Check(object) == 0 }
}

/// A tuple's destructor defers its work when calls nest deeply (CPython's "trashcan").
///
/// # Safety
/// As for `release_member`.
#[cold]
#[allow(deprecated, reason = "CPython 3.11 has no other way to set an exception aside")]
pub unsafe fn release_in_tuple(object: *mut PyObject) {
    let [mut kind, mut value, mut traceback] = [std::ptr::null_mut(); 3];
    // SAFETY: the caller's promise. The new tuple takes the reference. With no memory for one, the
    // object leaks. Any exception that was being raised is put back.
    unsafe {
        ffi::PyErr_Fetch(&raw mut kind, &raw mut value, &raw mut traceback);
        let tuple = may_run_python!(PyTuple_New(1 => isize) -> *mut PyObject);
        if !tuple.is_null() {
            ffi::PyTuple_SET_ITEM(tuple, 0, object);
            may_run_python!(Py_DecRef(tuple => *mut PyObject) -> ());
        }
        ffi::PyErr_Restore(kind, value, traceback);
    }
}
