//! Hands arrays to Python through Arrow's C data interface, with no copy.
//!
//! The layout of `ArrowArray` and the rules of its release are those of
//! <https://arrow.apache.org/docs/format/CDataInterface.html>.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use chatcodec_core::formats::rows::arrays::{Array, Values};
use chatcodec_core::memory::Buffer;
use pyo3::ffi;
use pyo3::prelude::*;

use super::Object;

const CAPSULE_NAME: &CStr = c"arrow_array";

#[repr(C)]
struct ArrowArray {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *mut *const c_void,
    children: *mut *mut ArrowArray,
    dictionary: *mut ArrowArray,
    /// A consumer that takes the array copies this struct, and sets this to `None`.
    release: Option<unsafe extern "C" fn(*mut ArrowArray)>,
    private_data: *mut c_void,
}

/// What an `ArrowArray` points into. Moving it moves none of that.
struct Owner {
    _values: Buffer<Values>,
    buffers: Buffer<*const c_void>,
    _children: Buffer<ArrowArray>,
    children: Buffer<*mut ArrowArray>,
}

impl ArrowArray {
    fn new(array: Array) -> Self {
        let buffers = array.buffers.iter().map(|values| match values {
            Values::Bytes(values) => values.as_ptr().cast(),
            Values::Int32(values) => values.as_ptr().cast(),
            Values::Int64(values) => values.as_ptr().cast(),
            Values::Int128(values) => values.as_ptr().cast(),
        });
        let buffers = buffers.collect();
        let mut arrays: Buffer<_> = array.children.into_iter().map(Self::new).collect();
        let children = arrays.iter_mut().map(std::ptr::from_mut).collect();
        let mut owner =
            Box::new(Owner { _values: array.buffers, buffers, _children: arrays, children });
        let count = |count| i64::try_from(count).expect("it fits in memory");
        Self {
            length: count(array.length),
            null_count: count(array.null_count),
            offset: 0,
            n_buffers: count(owner.buffers.len()),
            n_children: count(owner.children.len()),
            buffers: owner.buffers.as_mut_ptr(),
            children: owner.children.as_mut_ptr(),
            dictionary: null_mut(),
            release: Some(release),
            private_data: Box::into_raw(owner).cast(),
        }
    }
}

impl Drop for ArrowArray {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the array is live, and no consumer has taken it.
            unsafe { release(self) }
        }
    }
}

/// Any thread may call this, since it touches nothing of Python's.
unsafe extern "C" fn release(array: *mut ArrowArray) {
    // SAFETY: the interface calls this once, for an array from `new`, whose data is an `Owner`.
    // Dropping that releases each child that no consumer has taken.
    unsafe {
        (*array).release = None;
        drop(Box::from_raw((*array).private_data.cast::<Owner>()));
    }
}

/// The capsule that `__arrow_c_array__` returns for this array.
pub fn capsule(py: Python<'_>, array: Array) -> PyResult<Object<'_>> {
    unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
        // SAFETY: Python calls this once, for a capsule that owns a boxed `ArrowArray`.
        unsafe {
            let array = ffi::PyCapsule_GetPointer(capsule, CAPSULE_NAME.as_ptr());
            drop(Box::from_raw(array.cast::<ArrowArray>()));
        }
    }
    let array = Box::into_raw(Box::new(ArrowArray::new(array)));
    // SAFETY: the name is static. The box is the capsule's if that is made, and else still ours.
    unsafe {
        let capsule = ffi::PyCapsule_New(array.cast(), CAPSULE_NAME.as_ptr(), Some(destroy));
        Bound::from_owned_ptr_or_err(py, capsule).inspect_err(|_| drop(Box::from_raw(array)))
    }
}
