//! Chosen members of each line of JSON Lines, as lists. Python counterpart: `_pure/columns.py`.

use chatcodec_core::json::columns::{self, Column};
use chatcodec_core::memory::Arena;
use pyo3::prelude::*;

use crate::ffi::calls::catch_panics;
use crate::ffi::gil::detach_if_large;
use crate::ffi::{Object, values};

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(split_columns, module)?)
}

#[pyfunction]
#[pyo3(signature = (data, paths, /))]
#[expect(clippy::needless_pass_by_value, clippy::disallowed_types, reason = "PyO3 extracts a Vec")]
fn split_columns<'py>(py: Python<'py>, data: &[u8], paths: Vec<String>) -> PyResult<Object<'py>> {
    catch_panics(|| {
        let (arena, paths) = (&mut Arena::default(), &*paths);
        let split = move || {
            // Moving the `&mut` in makes the closure `Send`.
            let arena = arena;
            columns::split(data, paths, arena)
        };
        let Some((lines, columns)) = detach_if_large(py, data.len(), split) else {
            return Ok(values::none(py));
        };
        // Most columns are empty, so those share one list.
        let empty = to_list(py, &Column::new(), lines, false)?;
        let lists = columns.iter().zip(paths).map(|(column, path)| match **column {
            [] => Ok(empty.clone()),
            _ => to_list(py, column, lines, columns::selects_items(path)),
        });
        Ok(values::list(py, lists)?.into_any())
    })
}

/// A cell for each line: `None`, or else its value, or with `has_lists` a list of its values.
fn to_list<'py>(
    py: Python<'py>,
    column: &Column<'_>,
    lines: usize,
    has_lists: bool,
) -> PyResult<Object<'py>> {
    // Members often repeat from line to line, and then share one object.
    let mut last = (&b""[..], values::none(py));
    let mut bytes = |json| {
        if last.0 != json {
            last = (json, values::bytes(py, json)?);
        }
        Ok(last.1.clone())
    };
    let mut rest = column.chunk_by(|left, right| left.0 == right.0).peekable();
    let cells = (0..lines).map(|line| match rest.next_if(|found| found[0].0 == line) {
        None => Ok(values::none(py)),
        Some(found) if has_lists => {
            Ok(values::list(py, found.iter().map(|(_, json)| bytes(*json)))?.into_any())
        }
        Some(found) => bytes(found[0].1),
    });
    Ok(values::list(py, cells)?.into_any())
}
