//! `Record`, the base class of `Message`, and the function `uuid7`.
//! Python counterpart: `_pure/record.py`.
//!
//! `Record` is not a `pyclass`: its instances must be made without `__new__`, stay out of the
//! garbage collector, and have `role` as a plain slot. Each saves a large share of the time of a
//! load.

use std::ffi::{CStr, c_int, c_void};
use std::mem::offset_of;
use std::ptr::{null, null_mut};

use chatcodec_core::memory::Buffer;
use chatcodec_core::message::equality::equal;
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyTuple, PyType};

use crate::ffi::calls::{call_with, trampoline};
use crate::ffi::classes::leak;
use crate::ffi::{strings, values};
use crate::objects::message::{self, MessageObject, attachment_of, record_of};
use crate::objects::registry::Registry;
use crate::{scratch, text, to_python, views};

/// Define a getter, or a method with no arguments, from an expression of the message and its
/// record.
macro_rules! member {
    ($name:ident, $unused:ty, |$message:ident, $record:pat_param| $body:expr) => {
        unsafe extern "C" fn $name(object: *mut PyObject, _: $unused) -> *mut PyObject {
            // SAFETY: Python calls this while attached, for a live object.
            unsafe {
                trampoline(null_mut(), |py| {
                    let $message = Borrowed::from_ptr(py, object);
                    let $record = record_of(&$message).expect("every instance is a message");
                    Ok($body.into_ptr())
                })
            }
        }
    };
}

member!(get_id, *mut c_void, |this, record| text::string(this.py(), record.view().id())?);
member!(get_text, *mut c_void, |this, record| views::text(this.py(), record.view())?);
member!(get_attached, *mut c_void, |this, _| attachment_of(&this)
    .unwrap_or_else(|| values::none(this.py())));
member!(to_json, *mut PyObject, |this, record| values::bytes(this.py(), record.bytes())?);
member!(to_dict, *mut PyObject, |this, record| to_python::value(this.py(), record.view().json())?);
member!(size, *mut PyObject, |this, record| {
    values::int(this.py(), size_of::<MessageObject>() + record.bytes().len())?
});

unsafe extern "C" fn hash(object: *mut PyObject) -> ffi::Py_hash_t {
    // SAFETY: Python calls this while attached, for a live object.
    unsafe {
        trampoline(-1, |py| {
            let message = Borrowed::from_ptr(py, object);
            views::hash(py, record_of(&message).expect("every instance is a message").view())
        })
    }
}

unsafe extern "C" fn item(object: *mut PyObject, key: *mut PyObject) -> *mut PyObject {
    // SAFETY: Python calls this while attached, for two live objects.
    unsafe {
        trampoline(null_mut(), |py| {
            let [message, key] = [object, key].map(|object| Borrowed::from_ptr(py, object));
            Ok(views::item(&message, &key)?.into_ptr())
        })
    }
}

unsafe extern "C" fn compare(
    left: *mut PyObject,
    right: *mut PyObject,
    op: c_int,
) -> *mut PyObject {
    // SAFETY: Python calls this while attached, for two live objects.
    unsafe {
        trampoline(null_mut(), |py| {
            if op != ffi::Py_EQ && op != ffi::Py_NE {
                return Ok(py.NotImplemented().into_ptr());
            }
            let [left, right] = [left, right].map(|object| Borrowed::from_ptr(py, object));
            let verdict = match record_of(&left).zip(record_of(&right)) {
                Some((left, right)) => {
                    values::boolean(py, equal(left, right) == (op == ffi::Py_EQ))
                }
                None => views::compare_other(&left, &right, op == ffi::Py_EQ)?,
            };
            Ok(verdict.into_ptr())
        })
    }
}

/// `Record.__new__`, which passes the call to Python. Calling a message class skips it, and goes to
/// the fast path in `members`.
unsafe extern "C" fn new(
    class: *mut ffi::PyTypeObject,
    arguments: *mut PyObject,
    keywords: *mut PyObject,
) -> *mut PyObject {
    // SAFETY: Python calls this while attached, with a class, a tuple, and a dict or null, all
    // live.
    unsafe {
        trampoline(null_mut(), |py| {
            let class = Bound::from_borrowed_ptr(py, class.cast());
            let arguments =
                Bound::from_borrowed_ptr(py, arguments).cast_into_unchecked::<PyTuple>();
            let all: Buffer<_> = std::iter::once(class).chain(arguments).collect();
            let all = values::tuple(py, all.len(), all.into_iter().map(Ok))?;
            Ok(call_with(Registry::get(py)?.construct.bind(py), all.cast()?, keywords)?.into_ptr())
        })
    }
}

/// It is `METH_FASTCALL` because the interpreter specializes such calls, but not `METH_NOARGS`
/// ones.
unsafe extern "C" fn new_uuid7(
    _: *mut PyObject,
    _: *mut *mut PyObject,
    count: isize,
) -> *mut PyObject {
    // SAFETY: Python calls this while attached.
    unsafe {
        trampoline(null_mut(), |py| match count {
            0 => Ok(strings::new_id(py, &mut scratch::builder(py))?.into_ptr()),
            _ => Err(PyTypeError::new_err("uuid7() takes no arguments")),
        })
    }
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

pub fn uuid7_function<'py>(module: &Bound<'py, PyModule>) -> PyResult<Bound<'py, PyAny>> {
    let doc = c"uuid7()\n--\n\nA new UUIDv7, greater than every one that this process made before.";
    let definition = leak(ffi::PyMethodDef {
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
        (ffi::Py_tp_dealloc, message::dealloc as *mut c_void),
        (ffi::Py_tp_traverse, message::traverse as *mut c_void),
        (ffi::Py_tp_is_gc, message::is_tracked as *mut c_void),
        (ffi::Py_tp_hash, hash as *mut c_void),
        (ffi::Py_tp_richcompare, compare as *mut c_void),
        (ffi::Py_mp_subscript, item as *mut c_void),
        (ffi::Py_tp_members, leak([role, ffi::PyMemberDef::default()])),
        (ffi::Py_tp_getset, leak(getters)),
        (ffi::Py_tp_methods, leak(methods)),
        (0, null_mut()),
    ]
    .map(|(slot, pfunc)| ffi::PyType_Slot { slot, pfunc });
    // If Python could replace `__new__`, it could make an instance that has no record.
    let flags = ffi::Py_TPFLAGS_IMMUTABLETYPE
        | ffi::Py_TPFLAGS_DEFAULT
        | ffi::Py_TPFLAGS_BASETYPE
        | ffi::Py_TPFLAGS_HAVE_GC;
    let mut spec = ffi::PyType_Spec {
        name: c"chatcodec._native.Record".as_ptr(),
        basicsize: size_of::<MessageObject>().try_into()?,
        itemsize: 0,
        #[allow(clippy::useless_conversion, reason = "a C long has 32 bits only on Windows")]
        flags: flags.try_into()?,
        slots: slots.as_mut_ptr(),
    };
    // SAFETY: each slot holds a function of its type, or a table that ends in an empty entry.
    let class = unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_FromSpec(&raw mut spec)) }?;
    Ok(class.cast_into::<PyType>()?.unbind())
}
