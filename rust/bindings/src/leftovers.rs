//! The busiest loop of the frameworks' readers.
//! Twin: `_pure/leftovers.py`.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt};

#[pyfunction]
#[pyo3(signature = (members, known, /))]
pub fn leftovers<'py>(
    members: &Bound<'py, PyDict>,
    known: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyDict>> {
    // Gathered first, since `in` and `bool` can run code that changes the dict.
    let mut given = Vec::with_capacity(members.len());
    given.extend(members.iter().filter(|(_, value)| !value.is_none()));
    let left = PyDict::new(members.py());
    for (key, value) in given {
        let is_number =
            value.is_exact_instance_of::<PyInt>() || value.is_exact_instance_of::<PyFloat>();
        if !known.contains(&key)? && (is_number || value.is_truthy()?) {
            left.set_item(key, value)?;
        }
    }
    Ok(left)
}
