//! The memory of a message object, from its making to its end.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use chatcodec_core::message::record::Record;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;

use super::registry::Registry;
use crate::to_python;

#[repr(C)]
pub struct MessageObject {
    head: PyObject,
    pub role: *mut PyObject,
    /// What belongs to the running program, or null. Only this can close a cycle, so the
    /// garbage collector tracks only the messages that have it.
    pub attached: *mut PyObject,
    /// Its block's count is not atomic: it is cloned and dropped only under the GIL.
    pub record: Record,
}

/// A message of the class that its role calls for.
#[inline(always)]
pub fn new<'py>(
    py: Python<'py>,
    registry: &Registry,
    record: Record,
    attached: Option<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let (class, role) = &registry.roles[record.layout.role as usize];
    let role = match role {
        Some(known) => known.bind(py).clone(),
        None => to_python::key(py, record.role_name())?,
    };
    // SAFETY: the registry holds only classes with this layout. Every field is written before
    // the object is shown to the collector or anyone else.
    unsafe {
        let object = ffi::PyObject_GC_New::<MessageObject>(class.as_ptr().cast());
        if object.is_null() {
            return Err(PyErr::fetch(py));
        }
        let attached = attached.map_or(null_mut(), Bound::into_ptr);
        (&raw mut (*object).role).write(role.into_ptr());
        (&raw mut (*object).attached).write(attached);
        (&raw mut (*object).record).write(record);
        if !attached.is_null() {
            ffi::PyObject_GC_Track(object.cast());
        }
        Ok(Bound::from_owned_ptr(py, object.cast()))
    }
}

/// The record of a message object.
///
/// # Safety
/// `object` must be live for `'a`, and the GIL held.
#[inline(always)]
pub unsafe fn record_of<'a>(object: *mut PyObject) -> Option<&'a Record> {
    // SAFETY: instances are only made of registered classes, which are the ones that have
    // this destructor. A record never changes.
    unsafe {
        let destructor = (*ffi::Py_TYPE(object)).tp_dealloc?;
        std::ptr::fn_addr_eq(destructor, dealloc as ffi::destructor)
            .then(|| &(*object.cast::<MessageObject>()).record)
    }
}

#[inline(never)]
pub unsafe extern "C" fn dealloc(object: *mut PyObject) {
    // SAFETY: Python calls this once, under the GIL, for an object that `new` made.
    unsafe {
        let (message, class) = (object.cast::<MessageObject>(), ffi::Py_TYPE(object));
        let attached = (*message).attached;
        if !attached.is_null() {
            ffi::PyObject_GC_UnTrack(object.cast());
        }
        ffi::Py_DECREF((*message).role);
        (&raw mut (*message).record).drop_in_place();
        ffi::PyObject_GC_Del(object.cast());
        ffi::Py_XDECREF(attached);
        ffi::Py_DECREF(class.cast());
    }
}

/// There is no `tp_clear`: as with a tuple, any cycle also passes through something mutable.
pub unsafe extern "C" fn traverse(
    object: *mut PyObject,
    visit: ffi::visitproc,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: Python calls this for a live message, whose references are live too.
    unsafe {
        let attached = (*object.cast::<MessageObject>()).attached;
        match visit(ffi::Py_TYPE(object).cast(), argument) {
            0 if !attached.is_null() => visit(attached, argument),
            stop => stop,
        }
    }
}
