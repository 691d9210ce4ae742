//! `Serialized`: a list of tools that Python carries into a request without decoding it.

use chatcodec_core::json::Json;
use chatcodec_core::memory::Buffer;
use pyo3::prelude::*;

use crate::ffi::Object;

/// One JSON value in canonical form. Python cannot make one, so the encoder copies it unchecked.
#[pyclass(frozen, module = "chatcodec._native")]
pub struct Serialized(Buffer);

impl Serialized {
    /// `json` is a list of definitions that nest no deeper than `MAX_TOOLS_DEPTH`.
    pub fn object(py: Python<'_>, json: Buffer) -> PyResult<Object<'_>> {
        Ok(Bound::new(py, Self(json))?.into_any())
    }

    pub fn json(&self) -> Json<'_> {
        Json(&self.0)
    }
}
