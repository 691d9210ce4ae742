//! Everything that depends on the GIL: statics that it guards, work without it, the end of a thread
//! that asks for it too late, and what stays put only because no other thread can run.
//!
//! One more thing does: a block's and a slab's count of holders are not atomic.

use std::cell::Cell;

use chatcodec_core::message::record::Record;
use chatcodec_core::message::uuid7::Company;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use super::Object;
use super::object::record_of;

/// A static. It is quicker than a thread-local in a shared library. And a thread-local is dropped
/// without the GIL, so it could not hold a Python object or a block.
pub struct UnderGil<T>(T);

// SAFETY: the value is reached only with the GIL held, and no build without one is allowed. A
// reference to it leaves the GIL behind only if `T` is `Sync`, since `detach` asks for `Send`.
unsafe impl<T> Sync for UnderGil<T> {}

impl<T> UnderGil<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }

    #[inline(always)]
    pub fn get<'py>(&'static self, _: Python<'py>) -> &'py T {
        &self.0
    }
}

/// Below this, waiting to get the GIL back from a busy thread would dwarf the work.
const LARGE_BYTES: usize = 256 * 1024;

/// How many threads are at work here without the GIL. A fork can only leave it too high.
static DETACHED: UnderGil<Cell<usize>> = UnderGil::new(Cell::new(0));

#[inline(always)]
pub fn company(py: Python<'_>) -> Company {
    if DETACHED.get(py).get() == 0 { Company::Alone } else { Company::Others }
}

/// Run `work`, letting other threads run meanwhile if it is about `size` bytes or more.
#[inline(always)]
pub fn detach_if_large<T: Send>(py: Python<'_>, size: usize, work: impl Send + FnOnce() -> T) -> T {
    struct Counted<'py>(&'py Cell<usize>);
    impl Drop for Counted<'_> {
        fn drop(&mut self) {
            self.0.update(|count| count - 1);
        }
    }

    if size < LARGE_BYTES {
        return work();
    }
    let counted = Counted(DETACHED.get(py));
    counted.0.update(|count| count + 1);
    py.detach(work)
}

/// Call a function of CPython's that may run Python code. Making a container is one, since it can
/// start the collector.
///
/// Before 3.14, a daemon thread that asks for the GIL during the exit is ended by an unwinding, which
/// aborts the process when it meets Rust. This holds the thread for good instead, as 3.14 does.
macro_rules! running_python {
    ($function:ident($($argument:expr => $kind:ty),*) -> $outcome:ty) => {{
        type Plain = unsafe extern "C" fn($($kind),*) -> $outcome;
        type Unwinding = unsafe extern "C-unwind" fn($($kind),*) -> $outcome;
        // Were the function known, the optimiser would take PyO3's word that it never unwinds.
        let function = std::mem::transmute::<Plain, Unwinding>(pyo3::ffi::$function);
        let (function, hold) = (std::hint::black_box(function), $crate::ffi::gil::HoldThread);
        let outcome = function($($argument),*);
        std::mem::forget(hold);
        outcome
    }};
}
pub(super) use running_python;

pub struct HoldThread;

impl Drop for HoldThread {
    #[cold]
    fn drop(&mut self) {
        loop {
            std::thread::sleep(std::time::Duration::MAX);
        }
    }
}

/// The record of each item of a list, or `None` for an item that is no message.
#[derive(Clone)]
pub struct Records<'a>(std::slice::Iter<'a, Object<'a>>);

impl<'a> Records<'a> {
    /// # Safety
    /// No Python code may run, and the GIL may not be released, while this or a record is in use.
    #[inline(always)]
    pub unsafe fn of(list: &'a Bound<'a, PyList>) -> Self {
        // SAFETY: until Python code runs, the list keeps its array and its items. `Bound` is a
        // transparent wrapper of the pointer.
        let items = unsafe {
            let items = (*list.as_ptr().cast::<ffi::PyListObject>()).ob_item;
            if list.is_empty() { &[] } else { std::slice::from_raw_parts(items.cast(), list.len()) }
        };
        Self(items.iter())
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&'a Record> {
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

/// A dict's items. Unlike PyO3's iterator, it does not panic if the dict changes meanwhile.
pub fn dict_items<'py>(
    dict: &Bound<'py, PyDict>,
) -> impl Iterator<Item = (Object<'py>, Object<'py>)> {
    let (mut position, mut key, mut value) = (0, std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: `PyDict_Next` checks the position on every call, and its items are owned at once.
    std::iter::from_fn(move || unsafe {
        let owned = |item: *mut PyObject| Bound::from_borrowed_ptr(dict.py(), item);
        (ffi::PyDict_Next(dict.as_ptr(), &raw mut position, &raw mut key, &raw mut value) != 0)
            .then(|| (owned(key), owned(value)))
    })
}
