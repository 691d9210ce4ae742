//! The Python classes that Rust makes instances of, and the Python functions that it falls back on.
//!
//! They are defined in `chatcodec.message`, which passes them to `_native.register` on import.

use std::sync::atomic::{AtomicPtr, Ordering};

use chatcodec_core::message::part::MediaKind;
use chatcodec_core::message::record::Record;
use chatcodec_core::message::vocabulary::USAGE_KEYS;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFunction};

use super::message::MessageClasses;
use crate::ffi::Object;
use crate::ffi::classes::SlotsClass;

/// Null, or from a box that is never freed.
static CURRENT: AtomicPtr<Registry> = AtomicPtr::new(std::ptr::null_mut());

pub struct Registry {
    pub messages: MessageClasses,
    /// These two are Python functions, so that the recursion limit applies if they call back.
    pub construct: Py<PyFunction>,
    pub equals_other: Py<PyFunction>,
    pub text: SlotsClass<2>,
    pub thinking: SlotsClass<2>,
    pub media: [SlotsClass<7>; MediaKind::ALL.len()],
    pub call: SlotsClass<5>,
    pub result: SlotsClass<6>,
    pub raw: SlotsClass<3>,
    pub unknown: SlotsClass<2>,
    pub usage: SlotsClass<{ USAGE_KEYS.len() }>,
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
            SlotsClass::new(class(kind.name())?, slots)
        });
        let usage_slots = std::array::from_fn(|at| match USAGE_KEYS[at] {
            "cost_nano_usd" => "_nano_usd",
            count => count,
        });
        let registry: &Self = Box::leak(Box::new(Self {
            messages,
            construct,
            equals_other,
            text: SlotsClass::new(class("text")?, ["text", "_rest"])?,
            thinking: SlotsClass::new(class("thinking")?, ["text", "_rest"])?,
            media: [image?, audio?, video?, document?],
            call: SlotsClass::new(
                class("tool_call")?,
                ["id", "name", "_arguments", "raw_arguments", "_rest"],
            )?,
            result: SlotsClass::new(
                class("tool_result")?,
                ["id", "name", "_value", "content", "is_error", "_rest"],
            )?,
            raw: SlotsClass::new(class("raw")?, ["provider", "_data", "_rest"])?,
            unknown: SlotsClass::new(class("unknown")?, ["type", "_rest"])?,
            usage: SlotsClass::new(class("usage")?, usage_slots)?,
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
