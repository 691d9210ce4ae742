//! `CheckedJson`: a subclass of `bytes` whose instances are known to hold JSON in canonical form.
//!
//! Parts and lists keep JSON in private slots, such as `ToolCall._arguments`, and Python code can
//! put anything there. Only this module can make a `CheckedJson`, so reading one back needs no
//! scan. Plain `bytes` are scanned each time.

use std::ffi::c_void;
use std::mem::offset_of;
use std::ptr::{NonNull, null_mut};

use chatcodec_core::json::Json;
use chatcodec_core::memory::out_of_memory;
use chatcodec_core::message::scan;
use pyo3::ffi::{self, PyBytesObject, PyObject, PyTypeObject};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyType};

use super::Object;
use super::gil::make_immortal;

static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();

/// The JSON in a `bytes`. `None` for any other object, and for bytes that are not in canonical
/// form.
#[inline(always)]
pub fn read<'a>(object: &'a Object<'_>) -> Option<Json<'a>> {
    let bytes = object.cast::<PyBytes>().ok()?.as_bytes();
    if object.get_type_ptr() == class(object.py()) {
        Some(Json(bytes))
    } else {
        scan::free_form(bytes)
    }
}

#[inline(always)]
pub fn new<'py>(py: Python<'py>, json: Json<'_>) -> Object<'py> {
    concat(py, &[json.0])
}

/// As `new`, for pieces that together are one value in canonical form.
#[inline(always)]
pub fn concat<'py>(py: Python<'py>, pieces: &[&[u8]]) -> Object<'py> {
    const HEADER_BYTES: usize = offset_of!(PyBytesObject, ob_sval);
    let (class, length) = (class(py), pieces.iter().map(|piece| piece.len()).sum::<usize>());
    // SAFETY: the class adds nothing to `bytes`, which is a header, the content and a NUL. There is
    // room for all three, and each is written before anything else sees the object.
    unsafe {
        let object = NonNull::new(ffi::PyObject_Malloc(HEADER_BYTES + length + 1));
        let object = object.unwrap_or_else(|| out_of_memory()).as_ptr().cast::<PyBytesObject>();
        ffi::PyObject_InitVar(object.cast(), class, length.cast_signed());
        #[allow(deprecated, reason = "CPython still caches the hash there")]
        (&raw mut (*object).ob_shash).write(-1);
        let mut end = object.cast::<u8>().add(HEADER_BYTES);
        for piece in pieces {
            end.copy_from_nonoverlapping(piece.as_ptr(), piece.len());
            end = end.add(piece.len());
        }
        end.write(0);
        Bound::from_owned_ptr(py, object.cast())
    }
}

#[inline(always)]
fn class(py: Python<'_>) -> *mut PyTypeObject {
    CLASS.get(py).expect("importing the module made the class").as_ptr().cast()
}

/// Make the class. Python can neither call it, change it nor extend it.
pub fn init(py: Python<'_>) -> PyResult<()> {
    let make = || {
        let mut slots = [
            (ffi::Py_tp_base, py.get_type::<PyBytes>().as_ptr().cast()),
            (ffi::Py_tp_dealloc, dealloc as *mut c_void),
            (0, null_mut()),
        ]
        .map(|(slot, pfunc)| ffi::PyType_Slot { slot, pfunc });
        let flags = ffi::Py_TPFLAGS_IMMUTABLETYPE | ffi::Py_TPFLAGS_DISALLOW_INSTANTIATION;
        let mut spec = ffi::PyType_Spec {
            name: c"chatcodec._native.CheckedJson".as_ptr(),
            basicsize: 0,
            itemsize: 0,
            #[allow(clippy::useless_conversion, reason = "a C long has 32 bits only on Windows")]
            flags: flags.try_into()?,
            slots: slots.as_mut_ptr(),
        };
        // SAFETY: each slot holds a value of its type. Sizes of zero are inherited.
        let class =
            unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&raw mut spec)) };
        let class = class?.cast_into::<PyType>()?;
        make_immortal(&class);
        PyResult::Ok(class.unbind())
    };
    CLASS.get_or_try_init(py, make).map(drop)
}

unsafe extern "C" fn dealloc(object: *mut PyObject) {
    // SAFETY: Python calls this once, for an object from `concat`, which holds its class.
    unsafe {
        let class = ffi::Py_TYPE(object);
        ffi::PyObject_Free(object.cast());
        ffi::Py_DECREF(class.cast());
    }
}
