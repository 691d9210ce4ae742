//! What the message layer tells this twin: its classes, and the Python that defines their members.

use std::sync::atomic::{AtomicPtr, Ordering};

use chatcodec_core::message::part::MediaKind;
use chatcodec_core::message::record::Record;
use chatcodec_core::message::vocabulary::USAGE_KEYS;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFunction};

use super::message::MessageClasses;
use crate::ffi::Object;
use crate::ffi::classes::Slotted;

/// Null, or from a box that is never freed.
static CURRENT: AtomicPtr<Registry> = AtomicPtr::new(std::ptr::null_mut());

pub struct Registry {
    pub messages: MessageClasses,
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

    /// Make a new registry the current one.
    pub fn install(
        messages: MessageClasses,
        values: &Bound<'_, PyDict>,
        construct: Py<PyFunction>,
        equals_other: Py<PyFunction>,
    ) -> PyResult<&'static Self> {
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
            messages,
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
        Ok(registry)
    }
}

/// A message of the registered class for its role.
#[inline(always)]
pub fn new_message<'py>(
    py: Python<'py>,
    record: Record,
    attached: Option<Object<'py>>,
) -> PyResult<Object<'py>> {
    Registry::get(py)?.messages.make(py, record, attached)
}
