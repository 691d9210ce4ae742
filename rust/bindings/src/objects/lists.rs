//! Fills, saves and compares Python lists of messages, working directly on a list's array.

use chatcodec_core::message::equality::all_equal;
use chatcodec_core::message::output::Output;
use chatcodec_core::message::record::Record;
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::sync::critical_section::{with_critical_section, with_critical_section2};
use pyo3::types::{PyList, PyType};

use super::message::{ListAllocator, record_of};
use super::registry::Registry;
use crate::ffi::Object;
use crate::ffi::gil::may_run_python;

/// A new instance of `class`, a list or a subclass, that holds the messages. `__init__` is not
/// called.
pub fn message_list<'py>(
    class: &Bound<'py, PyType>,
    records: impl ExactSizeIterator<Item = Record>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, count) = (class.py(), records.len());
    let mut allocator = ListAllocator::new(py, &Registry::get(py)?.messages, count);
    // SAFETY: the class is seen to be a list whose `__new__` only allocates, so skipping that is
    // sound. No Python code runs while the array is filled, and each item counts once it is
    // written.
    unsafe {
        let new_of = |class: *const ffi::PyTypeObject| (*class).tp_new.map(|new| new as usize);
        if ffi::PyType_FastSubclass(class.as_type_ptr(), ffi::Py_TPFLAGS_LIST_SUBCLASS) == 0
            || new_of(class.as_type_ptr()) != new_of(&raw const ffi::PyList_Type)
        {
            return Err(PyTypeError::new_err("expected a list class with no __new__ of its own"));
        }
        let owner = may_run_python!(
            PyType_GenericAlloc(class.as_type_ptr() => *mut ffi::PyTypeObject, 0 => isize) -> *mut PyObject
        );
        let owner = Bound::from_owned_ptr_or_err(py, owner)?;
        let list = owner.as_ptr().cast::<ffi::PyListObject>();
        // An append usually follows a load, and should not have to move the array.
        let room = count + 4;
        let items = item_array(py, room)?;
        ((*list).ob_item, (*list).allocated) = (items, room.cast_signed());
        let filled = records.take(count).enumerate().try_for_each(|(index, record)| {
            items.add(index).write(allocator.make(record)?.into_ptr());
            (*list).ob_base.ob_size += 1;
            Ok(())
        });
        filled.map(|()| owner)
    }
}

/// An array that a list can own.
#[cfg(not(Py_GIL_DISABLED))]
#[inline(always)]
fn item_array(_: Python<'_>, room: usize) -> PyResult<*mut *mut PyObject> {
    // SAFETY: this thread is attached.
    let items = unsafe { ffi::PyMem_Malloc(room * size_of::<*mut PyObject>()) };
    if items.is_null() {
        Err(pyo3::exceptions::PyMemoryError::new_err(()))
    } else {
        Ok(items.cast())
    }
}

/// Without a GIL, a list's array has a private header, so one is taken from a new list.
#[cfg(Py_GIL_DISABLED)]
fn item_array(py: Python<'_>, room: usize) -> PyResult<*mut *mut PyObject> {
    // SAFETY: nothing else has seen the list, and it is left as an empty one is made.
    unsafe {
        let donor = Bound::from_owned_ptr_or_err(py, ffi::PyList_New(room.cast_signed()))?;
        let list = donor.as_ptr().cast::<ffi::PyListObject>();
        ((*list).ob_base.ob_size, (*list).allocated) = (0, 0);
        Ok(std::mem::take(&mut (*list).ob_item))
    }
}

/// Add the list's messages to `output`, unless it holds anything else.
#[inline(always)]
pub fn push_messages(
    messages: &Bound<'_, PyList>,
    separator: u8,
    output: &mut Output,
) -> Option<()> {
    with_critical_section(messages, || {
        // SAFETY: the list is locked, the core runs no Python code, and `output` keeps blocks, not
        // records.
        output.push_messages(unsafe { Records::of(messages) }, separator)
    })
}

pub fn are_messages(items: &Bound<'_, PyList>) -> bool {
    // SAFETY: the list is locked, and no Python code runs.
    with_critical_section(items, || unsafe { Records::of(items) }.all(|record| record.is_some()))
}

/// Whether two lists are equal, or `None` if an item is no message.
pub fn equal(left: &Bound<'_, PyList>, right: &Bound<'_, PyList>) -> Option<bool> {
    with_critical_section2(left, right, || {
        if left.len() != right.len() {
            return Some(false);
        }
        // SAFETY: both lists are locked, and the core runs no Python code.
        let (count, left, right) = unsafe { (left.len(), Records::of(left), Records::of(right)) };
        all_equal(count, |index| left.get(index).zip(right.get(index)))
    })
}

/// The record of each item of a list, or `None` for an item that is no message.
#[derive(Clone)]
struct Records<'a>(std::slice::Iter<'a, Object<'a>>);

impl<'a> Records<'a> {
    /// # Safety
    /// While this or a record is in use, the list's critical section must last, and this thread may
    /// neither run Python code nor detach.
    #[inline(always)]
    unsafe fn of(list: &'a Bound<'a, PyList>) -> Self {
        // SAFETY: for that long, the list keeps its array and its items. `Bound` is a transparent
        // wrapper of the pointer.
        let items = unsafe {
            let items = (*list.as_ptr().cast::<ffi::PyListObject>()).ob_item;
            if list.is_empty() { &[] } else { std::slice::from_raw_parts(items.cast(), list.len()) }
        };
        Self(items.iter())
    }

    #[inline(always)]
    fn get(&self, index: usize) -> Option<&'a Record> {
        record_of(self.0.as_slice().get(index)?)
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Option<&'a Record>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(record_of)
    }
}
