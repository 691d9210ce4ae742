//! Calls between Python and Rust. It unpacks vectorcall arguments, turns panics into exceptions,
//! and calls Python functions in a way that is safe during the interpreter's exit
//! (`may_run_python!`).

use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use chatcodec_core::json::text::Points;
use chatcodec_core::memory::{Buffer, OutOfMemory};
use pyo3::exceptions::{PyMemoryError, PySystemError};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use super::gil::may_run_python;
use super::{Object, strings};

/// Run the body of a function that Python called. Running out of memory, or a panic, raises.
#[inline(always)]
pub fn catch_panics<T>(body: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|cause| {
        Err(if cause.is::<OutOfMemory>() {
            PyMemoryError::new_err(())
        } else {
            PySystemError::new_err("a bug in chatcodec's extension")
        })
    })
}

/// As `catch_panics`, for a C function, which says that it raised by returning `failed`.
///
/// # Safety
/// This thread must be attached to the interpreter.
#[inline(always)]
pub unsafe fn trampoline<T>(failed: T, body: impl FnOnce(Python<'_>) -> PyResult<T>) -> T {
    // SAFETY: the caller's promise.
    let py = unsafe { Python::assume_attached() };
    catch_panics(|| body(py)).unwrap_or_else(|error| {
        raise(py, error);
        failed
    })
}

/// PyO3 frees what an error holds only if it knows that the thread is attached. `Python::attach`
/// would tell it, but panics while the interpreter exits, when a `__del__` may still call us.
#[cold]
fn raise(_: Python<'_>, error: PyErr) {
    // SAFETY: the token proves that this thread is attached already.
    unsafe { Python::attach_unchecked(|py| error.restore(py)) }
}

/// The arguments of a vectorcall: the positional values, and then one for each keyword in `names`.
#[derive(Clone, Copy)]
pub struct Arguments<'a, 'py> {
    values: &'a [Object<'py>],
    names: Option<Borrowed<'a, 'py, PyTuple>>,
}

impl<'a, 'py> Arguments<'a, 'py> {
    /// # Safety
    /// These must be the arguments of a vectorcall that lasts for `'a`.
    #[inline(always)]
    pub unsafe fn new(
        py: Python<'py>,
        values: *const *mut PyObject,
        count_and_flag: usize,
        names: *mut PyObject,
    ) -> Self {
        // SAFETY: by the protocol, `names` is null or a tuple, and there are that many live values.
        unsafe {
            let names = Borrowed::from_ptr_or_opt(py, names);
            let names = names.map(|names| names.cast_unchecked::<PyTuple>());
            let count = ffi::PyVectorcall_NARGS(count_and_flag).cast_unsigned()
                + names.map_or(0, |names| names.len());
            let values =
                if count == 0 { &[] } else { std::slice::from_raw_parts(values.cast(), count) };
            Self { values, names }
        }
    }

    #[inline(always)]
    pub fn positional(&self) -> &'a [Object<'py>] {
        &self.values[..self.values.len() - self.names.map_or(0, |names| names.len())]
    }

    #[inline(always)]
    pub fn has_keywords(&self) -> bool {
        self.names.is_some()
    }

    #[inline(always)]
    pub fn keywords(&self) -> impl Iterator<Item = (&Object<'py>, &'a Object<'py>)> {
        let names = self.names.as_deref().map_or(&[][..], PyTupleMethods::as_slice);
        names.iter().zip(&self.values[self.positional().len()..])
    }

    /// Match the arguments to `parameters`, of which those in the range `positional` may be passed
    /// by position. `None` if the arguments do not fit.
    #[inline(always)]
    pub fn bind<const N: usize>(
        &self,
        parameters: [&str; N],
        positional: std::ops::Range<usize>,
    ) -> Option<[Option<&'a Object<'py>>; N]> {
        let mut bound = [None; N];
        (self.positional().len() <= positional.len()).then_some(())?;
        for (place, value) in positional.zip(self.positional()) {
            bound[place] = Some(value);
        }
        for (name, value) in self.keywords() {
            let Ok(Points::Ascii(name)) = strings::points(name.cast::<PyString>().ok()?) else {
                return None;
            };
            let place = parameters.iter().position(|parameter| parameter.as_bytes() == name)?;
            bound[place].replace(value).is_none().then_some(())?;
        }
        Some(bound)
    }

    /// Call `function` with these arguments, preceded by `first` if there is one.
    pub fn pass_to(
        &self,
        function: &Object<'py>,
        first: Option<&Object<'py>>,
    ) -> PyResult<Object<'py>> {
        let joined: Option<Buffer<_>> =
            first.map(|first| [first].into_iter().chain(self.values).cloned().collect());
        let all = joined.as_deref().unwrap_or(self.values);
        let positional = self.positional().len() + usize::from(first.is_some());
        // SAFETY: `all` follows the protocol as `values` did.
        unsafe {
            vectorcall(function, all, positional, self.names.map_or(null_mut(), Borrowed::as_ptr))
        }
    }
}

/// # Safety
/// `values` must be as many as `positional` and the null or tuple `names` say.
unsafe fn vectorcall<'py>(
    function: &Object<'py>,
    values: &[Object<'py>],
    positional: usize,
    names: *mut PyObject,
) -> PyResult<Object<'py>> {
    // SAFETY: the caller's promise.
    unsafe {
        let outcome = may_run_python!(PyObject_Vectorcall(
            function.as_ptr() => *mut PyObject,
            values.as_ptr().cast() => *const *mut PyObject,
            positional => usize,
            names => *mut PyObject
        ) -> *mut PyObject);
        Bound::from_owned_ptr_or_err(function.py(), outcome)
    }
}

pub fn call<'py, const N: usize>(
    function: &Object<'py>,
    arguments: [&Object<'py>; N],
) -> PyResult<Object<'py>> {
    // SAFETY: all are live, and positional.
    unsafe { vectorcall(function, &arguments.map(Bound::clone), N, null_mut()) }
}

/// Call with a tuple, and with a dict or null.
///
/// # Safety
/// `keywords` must be that, and live.
pub unsafe fn call_with<'py>(
    function: &Object<'py>,
    arguments: &Bound<'py, PyTuple>,
    keywords: *mut PyObject,
) -> PyResult<Object<'py>> {
    // SAFETY: the caller's promise.
    unsafe {
        let outcome = may_run_python!(PyObject_Call(
            function.as_ptr() => *mut PyObject,
            arguments.as_ptr() => *mut PyObject,
            keywords => *mut PyObject
        ) -> *mut PyObject);
        Bound::from_owned_ptr_or_err(function.py(), outcome)
    }
}

pub fn attribute<'py>(owner: &Object<'py>, name: &CStr) -> PyResult<Object<'py>> {
    // SAFETY: both are live, and the result is a new reference or null.
    unsafe {
        let found = may_run_python!(PyObject_GetAttrString(
            owner.as_ptr() => *mut PyObject,
            name.as_ptr() => *const c_char
        ) -> *mut PyObject);
        Bound::from_owned_ptr_or_err(owner.py(), found)
    }
}

/// `from module import name`.
pub fn imported<'py>(py: Python<'py>, module: &CStr, name: &CStr) -> PyResult<Object<'py>> {
    // SAFETY: as above.
    let module = unsafe {
        let module = may_run_python!(PyImport_ImportModule(module.as_ptr() => *const c_char) -> *mut PyObject);
        Bound::from_owned_ptr_or_err(py, module)?
    };
    attribute(&module, name)
}

pub fn is_instance(value: &Object<'_>, class: &Object<'_>) -> PyResult<bool> {
    // SAFETY: both are live.
    let verdict = unsafe {
        may_run_python!(PyObject_IsInstance(
            value.as_ptr() => *mut PyObject,
            class.as_ptr() => *mut PyObject
        ) -> c_int)
    };
    if verdict < 0 { Err(PyErr::fetch(value.py())) } else { Ok(verdict == 1) }
}
