//! Every use of CPython's raw API.
//!
//! `Record` is not a `pyclass`: its instances must be made without a call to `__new__`, stay
//! out of the garbage collector, and offer `role` as a plain slot. Each of these is worth a
//! large share of the time that loading or building a message takes.
#![allow(unsafe_code)]

mod allocator;
pub mod borrowing;
pub mod calls;
pub mod checked_json;
pub mod classes;
pub mod gil;
pub mod new_bytes;
pub mod strings;
pub mod values;

pub type Object<'py> = pyo3::Bound<'py, pyo3::PyAny>;

pub fn is_main_interpreter(_: pyo3::Python<'_>) -> bool {
    // SAFETY: this thread is attached to an interpreter.
    unsafe { pyo3::ffi::PyInterpreterState_Get() == pyo3::ffi::PyInterpreterState_Main() }
}
