//! What the message layer tells this twin: its classes, and the Python behind the short cuts.

use std::sync::atomic::{AtomicPtr, Ordering};

use chatcodec_core::message::record::Role;
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString, PyType};

use super::object::{self, MessageObject};
use super::slots;

static CURRENT: AtomicPtr<Registry> = AtomicPtr::new(std::ptr::null_mut());

const CALL_SLOTS: [&str; 5] = ["id", "name", "_arguments", "raw_arguments", "_rest"];

pub struct Registry {
    /// By `Role`: the class, and the role's name if it is a known one.
    pub roles: [(Py<PyType>, Option<Py<PyString>>); Role::ALL.len()],
    pub construct: Py<PyAny>,
    pub calls_of: Py<PyAny>,
    pub equals_other: Py<PyAny>,
    call_class: Py<PyType>,
    call_offsets: [isize; CALL_SLOTS.len()],
}

impl Registry {
    #[inline(always)]
    pub fn get() -> PyResult<&'static Self> {
        // SAFETY: the pointer is null or from a box that is never freed.
        unsafe { CURRENT.load(Ordering::Acquire).as_ref() }
            .ok_or_else(|| PyRuntimeError::new_err("import chatcodec before using its extension"))
    }

    pub fn install(
        classes: &Bound<'_, PyDict>,
        construct: Py<PyAny>,
        call_class: &Bound<'_, PyType>,
        calls_of: Py<PyAny>,
        equals_other: Py<PyAny>,
    ) -> PyResult<()> {
        let [system, user, assistant, tool, other] = Role::ALL.map(|role| {
            let class = classes.as_any().get_item(role.name())?.cast_into::<PyType>()?;
            adopt(&class)?;
            let name = role.name().map(|name| PyString::intern(classes.py(), name).unbind());
            PyResult::Ok((class.unbind(), name))
        });
        let [id, name, arguments, raw, rest] = CALL_SLOTS.map(|slot| offset_of(call_class, slot));
        let registry = Self {
            roles: [system?, user?, assistant?, tool?, other?],
            construct,
            calls_of,
            equals_other,
            call_class: call_class.clone().unbind(),
            call_offsets: [id?, name?, arguments?, raw?, rest?],
        };
        CURRENT.store(Box::into_raw(Box::new(registry)), Ordering::Release);
        Ok(())
    }

    #[inline(always)]
    pub fn role_of_class(&self, class: *mut PyObject) -> Option<Role> {
        Role::ALL.into_iter().find(|role| self.roles[*role as usize].0.as_ptr() == class)
    }

    /// A `ToolCall` with valid arguments, made by filling its slots.
    pub fn new_call<'py>(
        &self,
        id: Option<Bound<'py, PyString>>,
        name: Bound<'py, PyString>,
        arguments: Bound<'py, PyBytes>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = name.py();
        let none = || py.None().into_ptr();
        // SAFETY: each offset is that of an object slot of this class, which starts out null.
        unsafe {
            let call = ffi::PyType_GenericAlloc(self.call_class.as_ptr().cast(), 0);
            let call = Bound::from_owned_ptr_or_err(py, call)?;
            let id = id.map_or_else(none, Bound::into_ptr);
            let values = [id, name.into_ptr(), arguments.into_ptr(), none(), none()];
            for (offset, value) in self.call_offsets.into_iter().zip(values) {
                call.as_ptr().byte_offset(offset).cast::<*mut PyObject>().write(value);
            }
            Ok(call)
        }
    }
}

/// Give a Python subclass of `Record` the constructor and destructor that skip Python's own.
fn adopt(class: &Bound<'_, PyType>) -> PyResult<()> {
    let adds_nothing = class.is_subclass(slots::record_class(class.py())?.as_any())?
        && class.getattr("__basicsize__")?.eq(size_of::<MessageObject>())?
        && class.getattr("__dictoffset__")?.eq(0)?
        && class.getattr("__weakrefoffset__")?.eq(0)?;
    if !adds_nothing {
        return Err(PyTypeError::new_err(
            "a message class must extend Record with empty __slots__",
        ));
    }
    // SAFETY: its instances have exactly `Record`'s layout, so `Record`'s functions fit them.
    unsafe {
        let class = class.as_type_ptr();
        (*class).tp_dealloc = Some(object::dealloc);
        (*class).tp_vectorcall = Some(slots::vectorcall);
    }
    Ok(())
}

/// Where instances of the class keep an object slot.
pub(super) fn offset_of(class: &Bound<'_, PyType>, slot: &str) -> PyResult<isize> {
    let descriptor = class.getattr(slot)?;
    // SAFETY: it is read as a member descriptor only after its type is seen to be that.
    unsafe {
        if descriptor.get_type_ptr() == &raw mut ffi::PyMemberDescr_Type {
            let member = &*descriptor.as_ptr().cast::<ffi::PyMemberDescrObject>();
            if (*member.d_member).type_code == ffi::Py_T_OBJECT_EX
                && ffi::PyType_IsSubtype(class.as_type_ptr(), member.d_common.d_type) == 1
            {
                return Ok((*member.d_member).offset);
            }
        }
    }
    Err(PyTypeError::new_err(format!("the class needs a slot named {slot}")))
}
