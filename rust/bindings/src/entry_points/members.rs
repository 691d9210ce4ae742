//! `register`, which replaces the most used constructors, properties and methods of the Python
//! classes with fast paths.
//!
//! Each replacement tries Rust first. If that declines, it calls the Python member that it
//! replaced.

use std::ffi::{CString, c_void};
use std::ptr::null_mut;

use chatcodec_core::message::role::Role;
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFunction, PySuper, PyType};

use super::record::record_class;
use crate::fast_path::MaybeObject;
use crate::ffi::Object;
use crate::ffi::calls::{Arguments, attribute, call, trampoline};
use crate::ffi::classes::leak;
use crate::objects::message::{MessageClasses, record_of};
use crate::objects::registry::Registry;
use crate::{constructors, parts, views};

/// Define a class's `tp_vectorcall`, which is how Python passes arguments with no tuple or dict.
macro_rules! constructor {
    ($name:ident, $fast_path:expr, $fallback:expr) => {
        unsafe extern "C" fn $name(
            class: *mut PyObject,
            values: *const *mut PyObject,
            count: usize,
            names: *mut PyObject,
        ) -> *mut PyObject {
            // SAFETY: Python calls this while attached, with a class and a vectorcall's arguments.
            unsafe {
                trampoline(null_mut(), |py| {
                    let (class, registry) = (Borrowed::from_ptr(py, class), Registry::get(py)?);
                    let arguments = Arguments::new(py, values, count, names);
                    let made = match $fast_path(registry, &class, arguments)? {
                        Some(made) => made,
                        None => arguments.pass_to(&$fallback(py, registry)?, Some(&class))?,
                    };
                    Ok(made.into_ptr())
                })
            }
        }
    };
}

#[allow(clippy::unnecessary_wraps, reason = "`constructor!` needs one signature")]
fn message_fallback<'py>(py: Python<'py>, registry: &Registry) -> PyResult<Object<'py>> {
    Ok(registry.construct.bind(py).clone().into_any())
}

/// `type.__call__`, which runs the class's own `__init__`.
fn value_fallback<'py>(py: Python<'py>, _: &Registry) -> PyResult<Object<'py>> {
    attribute(&py.get_type::<PyType>(), c"__call__")
}

constructor!(construct_message, constructors::message, message_fallback);
constructor!(construct_text, parts::new_text, value_fallback);
constructor!(construct_call, parts::new_call, value_fallback);
constructor!(construct_result, parts::new_result, value_fallback);
constructor!(construct_usage, parts::new_usage, value_fallback);

/// Define a property's getter. Python passes it the original getter, as its `closure`.
macro_rules! getter {
    ($fast_path:expr) => {{
        unsafe extern "C" fn get(object: *mut PyObject, fallback: *mut c_void) -> *mut PyObject {
            // SAFETY: Python calls this while attached, for a live object. The closure is from
            // `install_getter`, which never frees it.
            unsafe {
                trampoline(null_mut(), |py| {
                    let object = Borrowed::from_ptr(py, object);
                    let fast: MaybeObject<'_> = $fast_path(Registry::get(py)?, &*object);
                    let fallback = Borrowed::from_ptr(py, fallback.cast());
                    Ok(fast?.map_or_else(|| call(&fallback, [&object]), Ok)?.into_ptr())
                })
            }
        }
        get as ffi::getter
    }};
}

/// Define the getter of a message's property, from a function in `views`.
macro_rules! view {
    ($view:expr) => {{
        #[inline(always)]
        fn view<'py>(registry: &Registry, message: &Object<'py>) -> MaybeObject<'py> {
            record_of(message)
                .map(|record| $view(message.py(), registry, record.view()))
                .transpose()
        }
        getter!(view)
    }};
}

/// Define a method of `Message`. It falls back on the method of that name in a base class.
macro_rules! method {
    ($name:literal, $fast_path:expr) => {{
        unsafe extern "C" fn method(
            object: *mut PyObject,
            values: *const *mut PyObject,
            count: isize,
            names: *mut PyObject,
        ) -> *mut PyObject {
            // SAFETY: Python calls this while attached, with a message and a vectorcall's
            // arguments.
            unsafe {
                trampoline(null_mut(), |py| {
                    let message = Borrowed::from_ptr(py, object);
                    let arguments = Arguments::new(py, values, count.cast_unsigned(), names);
                    let outcome = match $fast_path(Registry::get(py)?, &message, arguments)? {
                        Some(outcome) => outcome,
                        None => arguments.pass_to(&inherited(&message, $name)?, None)?,
                    };
                    Ok(outcome.into_ptr())
                })
            }
        }
        ($name, method as ffi::PyCFunctionFastWithKeywords)
    }};
}

/// `super(Message, message).name`.
fn inherited<'py>(message: &Object<'py>, name: &std::ffi::CStr) -> PyResult<Object<'py>> {
    let py = message.py();
    let base = Registry::get(py)?.messages.class(py, Role::Other);
    attribute(&call(&py.get_type::<PySuper>(), [base, message])?, name)
}

#[pyfunction]
pub fn register(
    classes: &Bound<'_, PyDict>,
    values: &Bound<'_, PyDict>,
    construct: Py<PyFunction>,
    equals_other: Py<PyFunction>,
) -> PyResult<()> {
    // SAFETY: that is the layout of `Record`, whose `__new__` allocates nothing and cannot be
    // replaced.
    let messages = unsafe { MessageClasses::new(classes, &record_class(classes.py())?) }?;
    install(classes.py(), Registry::install(messages, values, construct, equals_other)?)
}

fn install(py: Python<'_>, registry: &Registry) -> PyResult<()> {
    let message = registry.messages.class(py, Role::Other);
    let of_messages =
        Role::ALL.map(|role| (registry.messages.class(py, role), construct_message as _));
    let constructors: [(_, ffi::vectorcallfunc); _] = [
        (registry.text.class(py), construct_text),
        (registry.thinking.class(py), construct_text),
        (registry.call.class(py), construct_call),
        (registry.result.class(py), construct_result),
        (registry.usage.class(py), construct_usage),
    ];
    for (class, construct) in constructors.into_iter().chain(of_messages) {
        // SAFETY: any class may have one, and its subclasses do not inherit it.
        unsafe { (*class.as_type_ptr()).tp_vectorcall = Some(construct) };
    }
    for (class, name, get) in [
        (registry.call.class(py), "arguments", getter!(parts::arguments)),
        (registry.result.class(py), "value", getter!(parts::value)),
        (message, "parts", view!(views::parts)),
        (message, "content", view!(views::content)),
        (message, "contents", view!(views::contents)),
        (message, "tool_calls", view!(views::tool_calls)),
        (message, "tool_results", view!(views::tool_results)),
        (message, "usage", view!(views::usage)),
        (message, "is_tool_call", view!(views::is_tool_call)),
        (message, "is_tool_return", view!(views::is_tool_return)),
        (message, "is_compaction", view!(views::is_compaction)),
        (message, "is_instructions", view!(views::is_instructions)),
    ] {
        install_getter(class, name, get)?;
    }
    for ((name, function), parameters) in [
        (method!(c"replace", constructors::replace), "/, **fields"),
        (method!(c"with_metadata", constructors::with_metadata), "/, **items"),
        (method!(c"get", views::get), "key, default=None"),
        (method!(c"_member", views::member), "key"),
    ] {
        let text = name.to_string_lossy();
        let doc =
            format!("{text}($self, {parameters})\n--\n\n{}", doc_of(&message.getattr(&*text)?)?);
        let definition = leak(ffi::PyMethodDef {
            ml_name: name.as_ptr(),
            ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: function },
            ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
            ml_doc: CString::new(doc)?.into_raw(),
        });
        // SAFETY: the definition is valid and never freed.
        let method = unsafe {
            let method = ffi::PyDescr_NewMethod(message.as_type_ptr(), definition.cast());
            Bound::from_owned_ptr_or_err(py, method)?
        };
        message.setattr(&*text, method)?;
    }
    Ok(())
}

fn install_getter(class: &Bound<'_, PyType>, name: &str, get: ffi::getter) -> PyResult<()> {
    let property = class.getattr(name)?;
    let definition = leak(ffi::PyGetSetDef {
        name: CString::new(name)?.into_raw(),
        get: Some(get),
        set: None,
        doc: CString::new(doc_of(&property)?)?.into_raw(),
        closure: property.getattr("fget")?.cast_into::<PyFunction>()?.into_ptr().cast(),
    });
    // SAFETY: the definition is valid, and neither it nor its closure is ever freed.
    let getter = unsafe {
        let getter = ffi::PyDescr_NewGetSet(class.as_type_ptr(), definition.cast());
        Bound::from_owned_ptr_or_err(class.py(), getter)?
    };
    class.setattr(name, getter)
}

fn doc_of(member: &Object<'_>) -> PyResult<String> {
    Ok(member.getattr("__doc__")?.extract::<Option<String>>()?.unwrap_or_default())
}
