//! What the message layer tells this twin: its classes, and the Python that defines their members.

use std::sync::atomic::{AtomicPtr, Ordering};

use chatcodec_core::message::part::MediaKind;
use chatcodec_core::message::role::Role;
use chatcodec_core::message::vocabulary::USAGE_KEYS;
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::ffi::PyTypeObject;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFunction, PyString, PyType};

use super::gil::keep_for_good;
use super::object::{self, MessageObject};
use super::slotted::{Slotted, has_layout};
use super::{Object, slots, stand_ins};

/// Null, or from a box that is never freed.
static CURRENT: AtomicPtr<Registry> = AtomicPtr::new(std::ptr::null_mut());

pub struct Registry {
    /// By `Role`: the class, and the role's name if it is a known one. `adopt` has checked each.
    roles: [(Py<PyType>, Option<Py<PyAny>>); Role::ALL.len()],
    /// These two are Python functions, so that the recursion limit applies if they call back.
    pub construct: Py<PyFunction>,
    pub equals_other: Py<PyFunction>,
    pub text: Slotted<2>,
    pub thinking: Slotted<2>,
    pub media: [Slotted<7>; MediaKind::ALL.len()],
    pub call: Slotted<5>,
    pub result: Slotted<6>,
    pub raw: Slotted<3>,
    pub unknown: Slotted<2>,
    pub usage: Slotted<{ USAGE_KEYS.len() }>,
}

impl Registry {
    #[inline(always)]
    pub fn get(_: Python<'_>) -> PyResult<&'static Self> {
        let missing = || PyRuntimeError::new_err("import chatcodec before using its extension");
        // SAFETY: see `CURRENT`.
        unsafe { CURRENT.load(Ordering::Acquire).as_ref() }.ok_or_else(missing)
    }

    pub fn install(
        classes: &Bound<'_, PyDict>,
        values: &Bound<'_, PyDict>,
        construct: Py<PyFunction>,
        equals_other: Py<PyFunction>,
    ) -> PyResult<()> {
        let py = classes.py();
        let [system, user, assistant, tool, other] = Role::ALL.map(|role| {
            let class = classes.as_any().get_item(role.name())?.cast_into::<PyType>()?;
            adopt(&class)?;
            let name = role.name().map(|name| PyString::intern(py, name).into_any().unbind());
            PyResult::Ok((class.unbind(), name))
        });
        let class = |name| values.as_any().get_item(name);
        let [image, audio, video, document] = MediaKind::ALL.map(|kind| {
            let slots = ["data", "url", "path", "file_id", "mime_type", "filename", "_rest"];
            Slotted::new(class(kind.name())?, slots)
        });
        let usage_slots = std::array::from_fn(|at| match USAGE_KEYS[at] {
            "cost_nano_usd" => "_nano_usd",
            count => count,
        });
        let registry: &Self = Box::leak(Box::new(Self {
            roles: [system?, user?, assistant?, tool?, other?],
            construct,
            equals_other,
            text: Slotted::new(class("text")?, ["text", "_rest"])?,
            thinking: Slotted::new(class("thinking")?, ["text", "_rest"])?,
            media: [image?, audio?, video?, document?],
            call: Slotted::new(
                class("tool_call")?,
                ["id", "name", "_arguments", "raw_arguments", "_rest"],
            )?,
            result: Slotted::new(
                class("tool_result")?,
                ["id", "name", "_value", "content", "is_error", "_rest"],
            )?,
            raw: Slotted::new(class("raw")?, ["provider", "_data", "_rest"])?,
            unknown: Slotted::new(class("unknown")?, ["type", "_rest"])?,
            usage: Slotted::new(class("usage")?, usage_slots)?,
        }));
        CURRENT.store(std::ptr::from_ref(registry).cast_mut(), Ordering::Release);
        stand_ins::install(registry.roles[Role::Other as usize].0.bind(py), registry)
    }

    #[inline(always)]
    pub(super) fn class_for(&self, role: Role) -> (*mut PyTypeObject, Option<&Py<PyAny>>) {
        let (class, name) = &self.roles[role as usize];
        (class.as_ptr().cast(), name.as_ref())
    }

    #[inline(always)]
    pub fn role_of_class(&self, class: &Object<'_>) -> Option<Role> {
        Role::ALL.into_iter().find(|role| class.is(&self.roles[*role as usize].0))
    }
}

/// Give a Python subclass of `Record` the constructor and destructor that skip Python's own.
fn adopt(class: &Bound<'_, PyType>) -> PyResult<()> {
    if !has_layout(class, &slots::record_class(class.py())?, size_of::<MessageObject>()) {
        return Err(PyTypeError::new_err(
            "a message class must extend Record with empty __slots__",
        ));
    }
    // SAFETY: its instances have exactly `Record`'s layout, so `Record`'s functions fit them.
    unsafe {
        let class = class.as_type_ptr();
        (*class).tp_dealloc = Some(object::dealloc);
        (*class).tp_free = Some(object::free);
        (*class).tp_is_gc = Some(object::is_collected);
        (*class).tp_vectorcall = Some(stand_ins::construct_message);
    }
    keep_for_good(class);
    Ok(())
}
