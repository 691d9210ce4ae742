//! Work on many messages at once: filling a list, walking one, and writing a `bytes` in place.

use std::mem::MaybeUninit;

use chatcodec_core::message::output::Output;
use chatcodec_core::message::record::Record;
use pyo3::exceptions::{PyMemoryError, PyTypeError};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyType};

use super::gil::detach_if_large;
use super::object::{self, record_of};
use super::registry::Registry;

/// An instance of a `list` subclass that holds the messages. Its `__init__` is not called.
pub fn message_list<'py>(
    class: &Bound<'py, PyType>,
    records: impl ExactSizeIterator<Item = Record>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, registry, count) = (class.py(), Registry::get()?, records.len());
    // SAFETY: the class is seen to be a list, and its new instance has no items. It is hidden
    // from the collector, and so from all Python code, while its array is set and filled.
    unsafe {
        if ffi::PyType_FastSubclass(class.as_type_ptr(), ffi::Py_TPFLAGS_LIST_SUBCLASS) == 0 {
            return Err(PyTypeError::new_err("expected a list class"));
        }
        let owner =
            Bound::from_owned_ptr_or_err(py, ffi::PyType_GenericAlloc(class.as_type_ptr(), 0))?;
        let list = owner.as_ptr().cast::<ffi::PyListObject>();
        // An append usually follows a load, and should not have to move the array.
        let room = count + 4;
        let items = ffi::PyMem_Malloc(room * size_of::<*mut PyObject>()).cast::<*mut PyObject>();
        if items.is_null() {
            return Err(PyMemoryError::new_err(()));
        }
        ffi::PyObject_GC_UnTrack(list.cast());
        ((*list).ob_item, (*list).allocated) = (items, room.cast_signed());
        let filled = records.take(count).enumerate().try_for_each(|(index, record)| {
            items.add(index).write(object::new(py, registry, record, None)?.into_ptr());
            (*list).ob_base.ob_size += 1;
            Ok(())
        });
        ffi::PyObject_GC_Track(list.cast());
        filled.map(|()| owner)
    }
}

/// Lend `work` the record of each item of the list, or `None` for an item that is no message.
/// `work` must not run Python code.
#[inline(always)]
pub fn with_records<T>(messages: &Bound<'_, PyList>, work: impl FnOnce(Records<'_>) -> T) -> T {
    // SAFETY: while no Python code runs, the list keeps its array and its items.
    let items = unsafe {
        match messages.len() {
            0 => &[],
            count => std::slice::from_raw_parts(
                (*messages.as_ptr().cast::<ffi::PyListObject>()).ob_item,
                count,
            ),
        }
    };
    work(Records(items.iter()))
}

pub struct Records<'a>(std::slice::Iter<'a, *mut PyObject>);

impl<'a> Records<'a> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&'a Record> {
        Self(self.0.as_slice().get(index..)?.iter()).next()?
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Option<&'a Record>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        // SAFETY: only `with_records` makes this, over items that outlive it.
        self.0.next().map(|item| unsafe { record_of(*item) })
    }
}

/// A dict's items. Unlike PyO3's iterator, it does not panic if the dict changes meanwhile.
pub fn dict_items<'py>(
    dict: &Bound<'py, PyDict>,
) -> impl Iterator<Item = (Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    let (mut position, mut key, mut value) = (0, std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: `PyDict_Next` checks the position on every call, and its items are owned at once.
    std::iter::from_fn(move || unsafe {
        (ffi::PyDict_Next(dict.as_ptr(), &raw mut position, &raw mut key, &raw mut value) != 0)
            .then(|| {
                (
                    Bound::from_borrowed_ptr(dict.py(), key),
                    Bound::from_borrowed_ptr(dict.py(), value),
                )
            })
    })
}

/// The document, written straight into the result.
#[inline]
pub fn bytes<'py>(py: Python<'py>, output: &Output) -> PyResult<Bound<'py, PyBytes>> {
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
