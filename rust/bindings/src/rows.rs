//! Splits a data set into rows, and reads or converts them, letting other threads run meanwhile.
//! `_pure/rust_only.py` describes the functions.

use chatcodec_core::declarations::STORED;
use chatcodec_core::formats::rows::batch::{self, Options, Run};
use chatcodec_core::formats::rows::outputs::Documents;
use chatcodec_core::formats::rows::split::{self, Span};
use chatcodec_core::formats::rows::tables::{MessageTable, TemplateTable};
use chatcodec_core::formats::table::Format;
use chatcodec_core::json::Json;
use chatcodec_core::memory::{Arena, Buffer};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::ffi::calls::catch_panics;
use crate::ffi::gil::detach_if_large;
use crate::ffi::{Object, arrow, values};
use crate::{readers, to_python};

/// Converting takes about this many times as long as loading, by which large work is measured.
const COST: usize = 8;

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(convert_rows, module)?)?;
    module.add_function(wrap_pyfunction!(read_rows, module)?)?;
    module.add_function(wrap_pyfunction!(split_rows, module)?)
}

#[pyfunction]
#[pyo3(signature = (data, start, lines, most_bytes, /))]
fn split_rows<'py>(
    py: Python<'py>,
    data: &[u8],
    start: usize,
    lines: bool,
    most_bytes: usize,
) -> PyResult<Object<'py>> {
    catch_panics(|| {
        let block = split::split(data.get(start..).unwrap_or_default(), lines, most_bytes);
        let spans = values::bytes(py, block.spans.as_flattened().as_flattened());
        values::tuple(py, 3, [spans, values::int(py, block.size), values::int(py, block.new_lines)])
    })
}

#[pyfunction]
#[pyo3(signature = (data, spans, list_class, format, /))]
fn read_rows<'py>(
    data: &[u8],
    spans: &[u8],
    list_class: &Bound<'py, PyType>,
    format: &str,
) -> PyResult<Object<'py>> {
    let py = list_class.py();
    catch_panics(|| {
        let rows = rows_in(data, spans)?;
        let found: Buffer<_> = detach_if_large(py, data.len(), || {
            let arena = Arena::default();
            rows.iter().map(|row| batch::read(row, format.as_bytes(), true, &arena)).collect()
        });
        let tuples = found
            .into_iter()
            .map(|row| row.map_or(Ok(values::none(py)), |row| readers::to_tuple(list_class, row)));
        Ok(values::list(py, tuples)?.into_any())
    })
}

#[pyfunction]
#[pyo3(signature = (data, spans, format, to, ending, first_number, repair, lists_all_losses, content_keys, /))]
#[allow(clippy::too_many_arguments, reason = "Python passes them one by one")]
fn convert_rows<'py>(
    py: Python<'py>,
    data: &[u8],
    spans: &[u8],
    format: &str,
    to: &str,
    ending: Option<&[u8]>,
    first_number: usize,
    repair: bool,
    lists_all_losses: bool,
    content_keys: &str,
) -> PyResult<Object<'py>> {
    catch_panics(|| {
        let writer = Format::named(to.as_bytes());
        if writer.is_none() && to != STORED {
            return Ok(values::list(py, [])?.into_any());
        }
        let rows = rows_in(data, spans)?;
        let mut keys: Buffer<_> = content_keys.split(' ').map(str::as_bytes).collect();
        keys.sort_unstable();
        let (format, content_keys) = (format.as_bytes(), &*keys);
        let options =
            Options { format, to: writer, repairs: repair, lists_all_losses, content_keys };
        // Memory is reserved for the first run, which is nearly always the only one.
        let (cost, mut room) = (data.len().saturating_mul(COST), data.len());
        let mut room = || std::mem::take(&mut room);
        if let Some(ending) = ending {
            let new = || Documents { json: Buffer::with_capacity(room() / 8 * 9), ending };
            let runs = detach_if_large(py, cost, || batch::convert(&rows, &options, new));
            to_list(py, runs, |documents| values::bytes(py, &documents.json))
        } else if writer.is_none() {
            let new = || MessageTable::new(first_number, room());
            let runs = detach_if_large(py, cost, || batch::convert(&rows, &options, new));
            to_list(py, runs, |table| arrow::capsule(py, table.finish()))
        } else {
            let new = TemplateTable::default;
            let runs = detach_if_large(py, cost, || batch::convert(&rows, &options, new));
            to_list(py, runs, |table| arrow::capsule(py, table.finish()))
        }
    })
}

fn rows_in<'d>(data: &'d [u8], spans: &[u8]) -> PyResult<Buffer<&'d [u8]>> {
    let row = |span: &Span| {
        let [start, end, _] = span.map(|number| u32::from_le_bytes(number) as usize);
        data.get(start..end).ok_or_else(|| PyValueError::new_err("expected spans within the data"))
    };
    spans.as_chunks().0.as_chunks().0.iter().map(row).collect()
}

fn to_list<'py, O>(
    py: Python<'py>,
    runs: Buffer<Run<O>>,
    output: impl Fn(O) -> PyResult<Object<'py>>,
) -> PyResult<Object<'py>> {
    let tuples = runs.into_iter().map(|run| {
        let (start, end) = (values::int(py, run.rows.start), values::int(py, run.rows.end));
        values::tuple(
            py,
            4,
            [start, end, output(run.output), to_python::value(py, Json(&run.tally))],
        )
    });
    Ok(values::list(py, tuples)?.into_any())
}
