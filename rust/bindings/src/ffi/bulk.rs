//! Work on many messages at once: filling a list, saving and comparing lists, and writing a `bytes` in place.

use std::mem::MaybeUninit;

use chatcodec_core::message::equality::all_equal;
use chatcodec_core::message::output::{Chunks, Output};
use chatcodec_core::message::record::Record;
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::sync::critical_section::{with_critical_section, with_critical_section2};
use pyo3::types::{PyBytes, PyList, PyType};

use super::borrowing::Records;
use super::gil::{detach_if_large, running_python};
use super::object::Maker;

/// An instance of a `list` subclass that holds the messages. Its `__init__` is not called.
pub fn message_list<'py>(
    class: &Bound<'py, PyType>,
    records: impl ExactSizeIterator<Item = Record>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, count) = (class.py(), records.len());
    let mut maker = Maker::new(py, count)?;
    // SAFETY: the class is seen to be a list whose `__new__` only allocates, so skipping that is
    // sound. No Python code runs while the array is filled, and each item counts once it is written.
    unsafe {
        let new_of = |class: *const ffi::PyTypeObject| (*class).tp_new.map(|new| new as usize);
        if ffi::PyType_FastSubclass(class.as_type_ptr(), ffi::Py_TPFLAGS_LIST_SUBCLASS) == 0
            || new_of(class.as_type_ptr()) != new_of(&raw const ffi::PyList_Type)
        {
            return Err(PyTypeError::new_err("expected a list class with no __new__ of its own"));
        }
        let owner = running_python!(
            PyType_GenericAlloc(class.as_type_ptr() => *mut ffi::PyTypeObject, 0 => isize) -> *mut PyObject
        );
        let owner = Bound::from_owned_ptr_or_err(py, owner)?;
        let list = owner.as_ptr().cast::<ffi::PyListObject>();
        // An append usually follows a load, and should not have to move the array.
        let room = count + 4;
        let items = item_array(py, room)?;
        ((*list).ob_item, (*list).allocated) = (items, room.cast_signed());
        let filled = records.take(count).enumerate().try_for_each(|(index, record)| {
            items.add(index).write(maker.make(record)?.into_ptr());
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

/// Here such an array has a head that is CPython's secret, so it is taken from a new list.
#[cfg(Py_GIL_DISABLED)]
fn item_array(py: Python<'_>, room: usize) -> PyResult<*mut *mut PyObject> {
    // SAFETY: nothing else has seen the list, and it is left as an empty one is made.
    unsafe {
        let giver = Bound::from_owned_ptr_or_err(py, ffi::PyList_New(room.cast_signed()))?;
        let list = giver.as_ptr().cast::<ffi::PyListObject>();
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
        // SAFETY: the core knows nothing of Python, and `output` keeps blocks, not records.
        output.push_messages(unsafe { Records::of(messages) }, separator)
    })
}

/// Whether two lists are equal, or `None` if an item is no message.
pub fn equal(left: &Bound<'_, PyList>, right: &Bound<'_, PyList>) -> Option<bool> {
    with_critical_section2(left, right, || {
        if left.len() != right.len() {
            return Some(false);
        }
        // SAFETY: the core knows nothing of Python.
        let (count, left, right) = unsafe { (left.len(), Records::of(left), Records::of(right)) };
        all_equal(count, |index| left.get(index).zip(right.get(index)))
    })
}

/// The document, written straight into the result.
#[inline]
pub fn bytes<'py>(py: Python<'py>, output: &impl Chunks) -> PyResult<Bound<'py, PyBytes>> {
    let length = output.length();
    // SAFETY: a new `bytes` of this length has that many bytes to write, which only we can see.
    let (result, mut room) = unsafe {
        let result = ffi::PyBytes_FromStringAndSize(std::ptr::null(), length.cast_signed());
        let result = Bound::from_owned_ptr_or_err(py, result)?.cast_into_unchecked::<PyBytes>();
        let start = ffi::PyBytes_AsString(result.as_ptr()).cast::<MaybeUninit<u8>>();
        (result, std::slice::from_raw_parts_mut(start, length))
    };
    detach_if_large(py, length, || {
        prefer_huge_pages(room);
        output.write(|piece| {
            let place = room.split_off_mut(..piece.len()).expect("the length covers every piece");
            match (place, piece) {
                // Most glue is this short, and a call to copy it would cost more.
                ([place], [byte]) => _ = place.write(*byte),
                // SAFETY: `place` is exactly as long as `piece`, and is in another allocation.
                (place, piece) => unsafe {
                    place
                        .as_mut_ptr()
                        .cast::<u8>()
                        .copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                },
            }
        });
        assert!(room.is_empty(), "every byte is written");
    });
    Ok(result)
}

/// Faulting in fresh memory 4 KiB at a time costs more than the copy that fills it.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(room: &mut [MaybeUninit<u8>]) {
    const HUGE_PAGE: usize = 2 * 1024 * 1024;
    if room.len() >= 2 * HUGE_PAGE {
        let skipped = room.as_ptr().align_offset(HUGE_PAGE);
        let pages = &mut room[skipped..];
        let length = pages.len() - pages.len() % HUGE_PAGE;
        // SAFETY: the range is ours, and this advice never changes its contents.
        unsafe { libc::madvise(pages.as_mut_ptr().cast(), length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn prefer_huge_pages(_: &mut [MaybeUninit<u8>]) {}
