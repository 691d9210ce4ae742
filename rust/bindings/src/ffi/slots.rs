//! The `Record` class and `uuid7`, as the C functions and tables that Python calls through.

use std::ffi::{CStr, c_int, c_void};
use std::mem::offset_of;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

use chatcodec_core::message::equality::equal;
use chatcodec_core::message::record::Record;
use pyo3::exceptions::{PySystemError, PyTypeError};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyInt, PyString, PyTuple, PyType};

use super::gil::company;
use super::object::{self, MessageObject, record_of};
use super::registry::Registry;
use super::strings;
use crate::{message, scratch, to_python};

/// Run the body of a function that Python called. A failure or panic becomes an exception.
#[inline(always)]
pub(super) fn guarded<T>(failed: T, body: impl FnOnce(Python<'_>) -> PyResult<T>) -> T {
    // SAFETY: only functions that Python calls use this, and it calls them with the GIL held.
    let py = unsafe { Python::assume_attached() };
    match catch_unwind(AssertUnwindSafe(|| body(py))) {
        Ok(Ok(outcome)) => return outcome,
        Ok(Err(error)) => raise(error),
        Err(_) => raise(PySystemError::new_err("a bug in chatcodec's extension")),
    }
    failed
}

#[cold]
fn raise(error: PyErr) {
    Python::attach(|py| error.restore(py));
}

/// Define a getter, or a method with no arguments, from a closure over the message and its record.
macro_rules! member {
    ($name:ident, $unused:ty, |$message:ident, $record:ident| $body:expr) => {
        unsafe extern "C" fn $name(object: *mut PyObject, _: $unused) -> *mut PyObject {
            guarded(null_mut(), |py| {
                // SAFETY: a descriptor passes only live instances of its own class.
                let ($message, $record): (Borrowed<'_, '_, PyAny>, &Record) = unsafe {
                    (Borrowed::from_ptr(py, object), &(*object.cast::<MessageObject>()).record)
                };
                Ok($body.into_ptr())
            })
        }
    };
}

member!(get_id, *mut c_void, |this, record| to_python::string(this.py(), record.id())?);
member!(get_text, *mut c_void, |this, record| message::text(this.py(), record)?);
member!(get_tool_calls, *mut c_void, |this, record| message::tool_calls(&this, record)?);
member!(to_json, *mut PyObject, |this, record| PyBytes::new(this.py(), record.bytes()));
member!(to_dict, *mut PyObject, |this, record| to_python::value(this.py(), record.json())?);
member!(size, *mut PyObject, |this, record| {
    PyInt::new(this.py(), size_of::<MessageObject>() + record.bytes().len())
});

unsafe extern "C" fn get_attached(object: *mut PyObject, _: *mut c_void) -> *mut PyObject {
    // SAFETY: a descriptor passes only live instances of its own class.
    unsafe {
        let attached = (*object.cast::<MessageObject>()).attached;
        ffi::Py_NewRef(if attached.is_null() { ffi::Py_None() } else { attached })
    }
}

unsafe extern "C" fn hash(object: *mut PyObject) -> ffi::Py_hash_t {
    // SAFETY: Python passes a live instance of the class that has this slot.
    let record = unsafe { &(*object.cast::<MessageObject>()).record };
    guarded(-1, |py| message::hash(py, record))
}

unsafe extern "C" fn compare(
    left: *mut PyObject,
    right: *mut PyObject,
    op: c_int,
) -> *mut PyObject {
    guarded(null_mut(), |py| {
        if op != ffi::Py_EQ && op != ffi::Py_NE {
            return Ok(py.NotImplemented().into_ptr());
        }
        let wants_equal = op == ffi::Py_EQ;
        // SAFETY: both are live for the call.
        if let (Some(left), Some(right)) = unsafe { (record_of(left), record_of(right)) } {
            return Ok(PyBool::new(py, equal(left, right) == wants_equal).to_owned().into_ptr());
        }
        // SAFETY: as above.
        let [left, right] = [left, right].map(|object| unsafe { Borrowed::from_ptr(py, object) });
        Ok(message::compare_other(&left, &right, wants_equal)?.into_ptr())
    })
}

/// Calling a message class. It is how Python passes arguments without a tuple and a dict.
pub unsafe extern "C" fn vectorcall(
    class: *mut PyObject,
    arguments: *const *mut PyObject,
    count_and_flag: usize,
    keywords: *mut PyObject,
) -> *mut PyObject {
    guarded(null_mut(), |py| {
        let registry = Registry::get()?;
        // SAFETY: by the protocol, `arguments` holds the positional values and then one for
        // each name in `keywords`, which is null or a tuple. All are live for the call.
        let (values, names) = unsafe {
            let names = Borrowed::from_ptr_or_opt(py, keywords);
            let names = names.map(|names| names.cast_unchecked::<PyTuple>());
            let count = ffi::PyVectorcall_NARGS(count_and_flag).cast_unsigned()
                + names.map_or(0, |names| names.len());
            let values: &[Bound<'_, PyAny>] = match count {
                0 => &[],
                _ => std::slice::from_raw_parts(arguments.cast(), count),
            };
            (values, names)
        };
        let names = names.as_deref().map_or(&[][..], PyTupleMethods::as_slice);
        if let Some(class_role) = registry.role_of_class(class)
            && let Some((role, content)) = role_and_content(values, names)
            && let Some(message) = message::construct_text(registry, class_role, role, content)?
        {
            return Ok(message.into_ptr());
        }
        let all: Vec<_> = std::iter::once(class).chain(values.iter().map(Bound::as_ptr)).collect();
        let positional = all.len() - names.len();
        // SAFETY: `all` follows the same protocol, with the class as one more positional value.
        Ok(unsafe {
            ffi::PyObject_Vectorcall(
                registry.construct.as_ptr(),
                all.as_ptr(),
                positional,
                keywords,
            )
        })
    })
}

/// The arguments, if they are only `content` or only `role` and `content`, in that order.
#[inline(always)]
fn role_and_content<'a, 'py>(
    values: &'a [Bound<'py, PyAny>],
    names: &[Bound<'py, PyAny>],
) -> Option<(Option<&'a Bound<'py, PyAny>>, &'a Bound<'py, PyAny>)> {
    let is = |name: &Bound<'_, PyAny>, wanted: &str| {
        name.cast::<PyString>().is_ok_and(|name| name == wanted)
    };
    let named_in_order = match names {
        [] => true,
        [content] => is(content, "content"),
        [role, content] => is(role, "role") && is(content, "content"),
        _ => false,
    };
    match values {
        [content] if named_in_order => Some((None, content)),
        [role, content] if named_in_order => Some((Some(role), content)),
        _ => None,
    }
}

unsafe extern "C" fn new(
    class: *mut ffi::PyTypeObject,
    arguments: *mut PyObject,
    keywords: *mut PyObject,
) -> *mut PyObject {
    guarded(null_mut(), |py| {
        // SAFETY: Python passes a class, a tuple, and a dict or null, all live for the call.
        let (class, arguments, keywords) = unsafe {
            (
                Bound::from_borrowed_ptr(py, class.cast()),
                Bound::from_borrowed_ptr(py, arguments).cast_into_unchecked::<PyTuple>(),
                Bound::from_borrowed_ptr_or_opt(py, keywords)
                    .map(|keywords| keywords.cast_into_unchecked::<PyDict>()),
            )
        };
        let all = PyTuple::new(py, std::iter::once(class).chain(arguments).collect::<Vec<_>>())?;
        Ok(Registry::get()?.construct.bind(py).call(all, keywords.as_ref())?.into_ptr())
    })
}

/// The interpreter has a short cut for calls of this kind, and none for those with no arguments.
unsafe extern "C" fn new_uuid7(
    _: *mut PyObject,
    _: *mut *mut PyObject,
    count: isize,
) -> *mut PyObject {
    guarded(null_mut(), |py| {
        if count != 0 {
            return Err(PyTypeError::new_err("uuid7() takes no arguments"));
        }
        let id = strings::ascii(py, |id| {
            scratch::with_builder(py, |builder| builder.write_id(id, company(py)));
        });
        Ok(id?.into_ptr())
    })
}

fn method(name: &'static CStr, function: ffi::PyCFunction, doc: &'static CStr) -> ffi::PyMethodDef {
    ffi::PyMethodDef {
        ml_name: name.as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunction: function },
        ml_flags: ffi::METH_NOARGS,
        ml_doc: doc.as_ptr(),
    }
}

fn getter(name: &'static CStr, get: ffi::getter, doc: &'static CStr) -> ffi::PyGetSetDef {
    ffi::PyGetSetDef {
        name: name.as_ptr(),
        get: Some(get),
        doc: doc.as_ptr(),
        ..Default::default()
    }
}

/// Python keeps pointers into a table for good.
pub(super) fn forever<T>(table: T) -> *mut c_void {
    Box::into_raw(Box::new(table)).cast()
}

pub fn uuid7_function<'py>(module: &Bound<'py, PyModule>) -> PyResult<Bound<'py, PyAny>> {
    let doc = c"uuid7()\n--\n\nA new UUIDv7, greater than every one that this process made before.";
    let definition = forever(ffi::PyMethodDef {
        ml_name: c"uuid7".as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFast: new_uuid7 },
        ml_flags: ffi::METH_FASTCALL,
        ml_doc: doc.as_ptr(),
    });
    let name = module.name()?;
    // SAFETY: the definition is valid and never freed, and the other two are live.
    unsafe {
        let function = ffi::PyCFunction_NewEx(definition.cast(), module.as_ptr(), name.as_ptr());
        Bound::from_owned_ptr_or_err(module.py(), function)
    }
}

pub fn record_class(py: Python<'_>) -> PyResult<Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    Ok(CLASS.get_or_try_init(py, || make_record_class(py))?.bind(py).clone())
}

fn make_record_class(py: Python<'_>) -> PyResult<Py<PyType>> {
    let role = ffi::PyMemberDef {
        name: c"role".as_ptr(),
        type_code: ffi::Py_T_OBJECT_EX,
        offset: offset_of!(MessageObject, role).cast_signed(),
        flags: ffi::Py_READONLY,
        doc: null(),
    };
    let getters = [
        getter(c"id", get_id, c"A UUIDv7, unless another id was given."),
        getter(c"text", get_text, c"The texts and the results' texts. Never None."),
        getter(c"tool_calls", get_tool_calls, c"The calls, in order."),
        getter(c"_attached", get_attached, c"What belongs to the running program."),
        ffi::PyGetSetDef::default(),
    ];
    let methods = [
        method(c"to_json", to_json, c"to_json($self, /)\n--\n\nThe stored JSON."),
        method(c"to_dict", to_dict, c"to_dict($self, /)\n--\n\nThe stored JSON, as fresh data."),
        method(c"__sizeof__", size, c"__sizeof__($self, /)\n--\n\nCounts the stored JSON too."),
        ffi::PyMethodDef::zeroed(),
    ];
    let mut slots = [
        (ffi::Py_tp_new, new as *mut c_void),
        (ffi::Py_tp_dealloc, object::dealloc as *mut c_void),
        (ffi::Py_tp_traverse, object::traverse as *mut c_void),
        (ffi::Py_tp_hash, hash as *mut c_void),
        (ffi::Py_tp_richcompare, compare as *mut c_void),
        (ffi::Py_tp_members, forever([role, ffi::PyMemberDef::default()])),
        (ffi::Py_tp_getset, forever(getters)),
        (ffi::Py_tp_methods, forever(methods)),
        (0, null_mut()),
    ]
    .map(|(slot, pfunc)| ffi::PyType_Slot { slot, pfunc });
    let flags = ffi::Py_TPFLAGS_DEFAULT | ffi::Py_TPFLAGS_BASETYPE | ffi::Py_TPFLAGS_HAVE_GC;
    let mut spec = ffi::PyType_Spec {
        name: c"chatcodec._native.Record".as_ptr(),
        basicsize: size_of::<MessageObject>().try_into()?,
        itemsize: 0,
        flags: flags.try_into()?,
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: each slot holds a function of its type, or a table that ends in an empty entry.
    let class = unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&raw mut spec)) }?;
    Ok(class.cast_into::<PyType>()?.unbind())
}
