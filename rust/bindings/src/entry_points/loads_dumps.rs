//! `loads` and `dumps` as built-in functions, because for one message a Python frame costs more
//! than the work. They handle small inputs with common options, and pass other calls to the Python
//! ones.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use chatcodec_core::json::Json;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyType};

use crate::fast_path::MaybeObject;
use crate::ffi::calls::{Arguments, trampoline};
use crate::ffi::classes::{leak, slot_offset};
use crate::ffi::{Object, borrowing, checked_json, values};
use crate::{documents, providers};

/// Null, or from a box that is never freed. It is set before either function exists.
static FALLBACKS: AtomicPtr<Fallbacks> = AtomicPtr::new(null_mut());

/// The Python functions, and the class of the lists that `loads` returns.
struct Fallbacks {
    loads: Py<PyAny>,
    dumps: Py<PyAny>,
    list_class: Py<PyType>,
    metadata_offset: isize,
}

impl Fallbacks {
    /// A list's `_metadata`, or Python's `None` if it has none. Rust's `None` for an unknown
    /// subclass.
    #[inline(always)]
    fn metadata<'py>(&self, list: &Bound<'py, PyList>) -> Option<Object<'py>> {
        let none = || values::none(list.py());
        if list.get_type_ptr().cast() != self.list_class.as_ptr() {
            return list.is_exact_instance_of::<PyList>().then(none);
        }
        // SAFETY: the offset is that of an object slot of this class.
        let metadata = unsafe { borrowing::slot(list, self.metadata_offset) };
        let is_empty = |held: &Object| held.cast::<PyDict>().is_ok_and(PyDictMethods::is_empty);
        Some(metadata.filter(|held| !is_empty(held)).unwrap_or_else(none))
    }

    #[inline(always)]
    fn load<'py>(&self, data: &Object<'py>, call: &Arguments<'_, 'py>) -> MaybeObject<'py> {
        let (Ok(data), py) = (data.cast_exact::<PyBytes>(), data.py()) else { return Ok(None) };
        let mut format: &[u8] = b"auto";
        for (name, value) in call.keywords() {
            match providers::ascii(name) {
                b"format" => format = providers::ascii(value),
                _ => return Ok(None),
            }
        }
        let loaded = documents::load_small(data.as_bytes(), format, self.list_class.bind(py))?;
        let Some((list, metadata)) = loaded else { return Ok(None) };
        if let Some(json) = metadata {
            let held = checked_json::new(py, Json(&json)).into_ptr();
            // SAFETY: the offset is that of an object slot of this class, which is null in a new
            // list.
            unsafe {
                list.as_ptr().byte_offset(self.metadata_offset).cast::<*mut PyObject>().write(held);
            };
        }
        Ok(Some(list))
    }

    #[inline(always)]
    fn dump<'py>(&self, messages: &Object<'py>, call: &Arguments<'_, 'py>) -> MaybeObject<'py> {
        let Ok(list) = messages.cast::<PyList>() else { return Ok(None) };
        match self.metadata(list) {
            Some(metadata) if call.has_keywords() => providers::dump_small(list, &metadata, call),
            Some(metadata) if metadata.is_none() => {
                Ok(documents::array(list)?.map(Bound::into_any))
            }
            _ => Ok(None),
        }
    }
}

/// Define a built-in function that tries `$fast_path` if it has exactly one positional argument.
macro_rules! function {
    ($name:ident, |$fallbacks:ident, $argument:ident, $call:ident| $fast_path:expr) => {
        unsafe extern "C" fn $name(
            _: *mut PyObject,
            arguments: *const *mut PyObject,
            count: isize,
            keywords: *mut PyObject,
        ) -> *mut PyObject {
            // SAFETY: Python calls this while attached, with a vectorcall's arguments. See
            // `FALLBACKS`.
            unsafe {
                let $fallbacks = &*FALLBACKS.load(Ordering::Acquire);
                trampoline(null_mut(), |py| {
                    let $call = Arguments::new(py, arguments, count.cast_unsigned(), keywords);
                    if let [$argument] = $call.positional()
                        && let Some(result) = $fast_path
                    {
                        return Ok(result.into_ptr());
                    }
                    Ok($call.pass_to($fallbacks.$name.bind(py), None)?.into_ptr())
                })
            }
        }
    };
}

function!(loads, |fallbacks, data, call| fallbacks.load(data, &call)?);

function!(dumps, |fallbacks, messages, call| fallbacks.dump(messages, &call)?);

/// Wrap the Python `loads` and `dumps`. Each comes with a docstring that starts with its signature,
/// which is where `inspect` finds that of a built-in function.
#[pyfunction]
#[pyo3(signature = (loading, dumping, list_class, /))]
pub fn with_fast_paths<'py>(
    loading: (Py<PyAny>, CString),
    dumping: (Py<PyAny>, CString),
    list_class: &Bound<'py, PyType>,
) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    let py = list_class.py();
    let fallbacks = Fallbacks {
        loads: loading.0,
        dumps: dumping.0,
        list_class: list_class.clone().unbind(),
        metadata_offset: slot_offset(list_class, "_metadata")?,
    };
    FALLBACKS.store(Box::into_raw(Box::new(fallbacks)), Ordering::Release);
    let package = PyString::new(py, "chatcodec");
    let built_in = |name: &'static std::ffi::CStr, function, doc: CString| {
        let definition = leak(ffi::PyMethodDef {
            ml_name: name.as_ptr(),
            ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: function },
            ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
            ml_doc: doc.into_raw(),
        });
        // SAFETY: the definition is valid and never freed.
        unsafe {
            let function = ffi::PyCFunction_NewEx(definition.cast(), null_mut(), package.as_ptr());
            Bound::from_owned_ptr_or_err(py, function)
        }
    };
    Ok((built_in(c"loads", loads, loading.1)?, built_in(c"dumps", dumps, dumping.1)?))
}
