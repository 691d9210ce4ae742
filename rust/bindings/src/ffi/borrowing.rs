//! Reads containers that Python code could change meanwhile: a list, a dict, and an object's slot.
//!
//! With a GIL, they cannot change while this thread runs no Python code. A free-threaded build also
//! needs the object's lock (a "critical section"), which compiles to nothing with a GIL.

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::{PyDict, PyList, PyTuple};

use super::{Object, values};

/// The list's items, where no other code can change them.
pub fn snapshot<'py>(list: &Bound<'py, PyList>) -> PyResult<Bound<'py, PyTuple>> {
    with_critical_section(list, || {
        // Making the tuple may start the collector, whose finalizers may change the list.
        let length = list.len();
        let items = (0..length).map(|index| {
            if index >= list.len() {
                return list.get_item(index);
            }
            // SAFETY: the index is within the list, which cannot change before the item is owned.
            Ok(unsafe { list.get_item_unchecked(index) })
        });
        Ok(values::tuple(list.py(), length, items)?.cast_into()?)
    })
}

/// Lend `work` a dict's items. Unlike PyO3's iterator, they do not panic if the dict changes.
#[inline(always)]
pub fn with_items<'py, T, E: From<PyErr>>(
    dict: &Bound<'py, PyDict>,
    work: impl FnOnce(Items<'_, 'py>) -> Result<T, E>,
) -> Result<T, E> {
    // A critical section would lapse whenever `work` waited for another, and a key that was taken
    // out and put back meanwhile would come twice.
    #[cfg(Py_GIL_DISABLED)]
    let dict = &dict.copy()?;
    work(Items { dict, position: 0 })
}

pub struct Items<'a, 'py> {
    dict: &'a Bound<'py, PyDict>,
    position: isize,
}

impl<'py> Iterator for Items<'_, 'py> {
    type Item = (Object<'py>, Object<'py>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (dict, mut key, mut value) = (self.dict, std::ptr::null_mut(), std::ptr::null_mut());
        // SAFETY: no other thread changes the dict during this. `PyDict_Next` checks the position
        // on every call, and its items are owned at once.
        unsafe {
            let owned = |item: *mut PyObject| Bound::from_borrowed_ptr(dict.py(), item);
            let position = &raw mut self.position;
            (ffi::PyDict_Next(dict.as_ptr(), position, &raw mut key, &raw mut value) != 0)
                .then(|| (owned(key), owned(value)))
        }
    }
}

/// What a slot holds, if it is set.
///
/// # Safety
/// `offset` must be that of an object slot of the owner's class.
#[inline(always)]
pub unsafe fn slot<'py>(owner: &Object<'py>, offset: isize) -> Option<Object<'py>> {
    // SAFETY: such a slot is null or live, and Python sets it only under the owner's lock.
    with_critical_section(owner, || unsafe {
        let held = *owner.as_ptr().byte_offset(offset).cast::<*mut PyObject>();
        Bound::from_borrowed_ptr_or_opt(owner.py(), held)
    })
}
