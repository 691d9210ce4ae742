//! Wrappers of CPython's C API, for what PyO3 lacks or does too slowly. They know nothing of the
//! message classes.
#![allow(unsafe_code)]

mod allocator;
pub mod arrow;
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
