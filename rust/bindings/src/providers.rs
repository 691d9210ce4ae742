//! The providers' formats. Twins: their modules in `chatcodec.formats.providers`.

use chatcodec_core::json::Json;
use chatcodec_core::limits::MAX_FREE_DEPTH;
use chatcodec_core::memory::{Arena, Buffer};
use chatcodec_core::message::views::View;
use chatcodec_core::providers::shared::output::{Options, Place, Report};
use chatcodec_core::providers::shared::servers::{self, server_named};
use chatcodec_core::providers::shared::values::Free;
use chatcodec_core::providers::{self, provider_named};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

use crate::arguments::usual;
use crate::ffi::gil::detach_if_large;
use crate::ffi::stand_ins::Answer;
use crate::ffi::{Object, values};
use crate::history::with_views;
use crate::{from_python, scratch, to_python};

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(write_request, module)?)
}

/// A request as `"bytes"`, `"lines"` or `"data"`. With losses, or with paths that `files` lacks, a
/// tuple of it and those. `None` if anything is amiss that Python should name.
#[pyfunction]
#[pyo3(signature = (messages, format, shape, beside, server, cache, notes_losses, files, /))]
#[allow(
    clippy::too_many_arguments,
    reason = "an object of options would cost a small request half its time"
)]
fn write_request<'py>(
    messages: &Object<'py>,
    format: &str,
    shape: &str,
    beside: Option<&Bound<'py, PyDict>>,
    server: Option<&str>,
    cache: bool,
    notes_losses: bool,
    files: &[u8],
) -> Answer<'py> {
    let (Ok(messages), Some(rules)) =
        (messages.cast::<PyList>(), provider_named(format.as_bytes()))
    else {
        return Ok(None);
    };
    let py = messages.py();
    with_views(messages, |_, views| {
        let server =
            usual(server.map_or(Some(&servers::ANY), |name| server_named(name.as_bytes())))?;
        let mut keys = Buffer::new();
        if let Some(beside) = beside {
            keys.reserve(1024);
            let is_json = from_python::try_encode(beside, &mut keys)?;
            usual((is_json && !Json(&keys).nests_deeper_than(MAX_FREE_DEPTH)).then_some(()))?;
        }
        let files = files_in(files);
        let beside = Free(beside.map(|_| Json(&keys)));
        let options = Options {
            rules,
            server,
            is_whole: shape != "lines",
            beside,
            adds_cache_marks: cache,
            notes_losses,
            files: &files,
        };
        Ok(written(py, views, &options, shape == "data")?)
    })
}

/// Each file's path, and its base64 or else the reason why it was not read, from stored JSON.
fn files_in(files: &[u8]) -> Buffer<(&[u8], providers::shared::output::File<'_>)> {
    let file = |file| match Free::from(file).string() {
        Some(data) => Ok(data),
        None => Err(Free::from(file)
            .word("reason")
            .and_then(|reason| std::str::from_utf8(reason).ok())
            .unwrap_or_default()),
    };
    let mut files: Buffer<_> =
        Json(files).members().map(|(path, outcome)| (path, file(outcome))).collect();
    files.sort_unstable_by_key(|(path, _)| *path);
    files
}

fn written<'py>(
    py: Python<'py>,
    views: &[View<'_>],
    options: &Options<'_>,
    as_data: bool,
) -> PyResult<Object<'py>> {
    let size = views.iter().map(|view| view.json().0.len()).sum::<usize>();
    scratch::with_bytes(py, |out| {
        out.reserve(size + size / 8);
        let report = detach_if_large(py, size, || {
            let arena = Arena::default();
            spelled(&providers::write(views, options, &arena, out))
        });
        let request =
            if as_data { to_python::value(py, Json(out))? } else { values::bytes(py, out)? };
        if report.is_empty() {
            return Ok(request);
        }
        values::tuple(py, 2, [Ok(request), to_python::value(py, Json(&report))])
    })
}

/// The losses' reasons and paths, and the unread paths, as JSON. Empty if there are none.
fn spelled(report: &Report<'_>) -> Buffer {
    let mut out = Buffer::new();
    if report.losses.is_empty() && report.unread_paths.is_empty() {
        return out;
    }
    out.extend_from_slice(b"[[");
    for (at, loss) in report.losses.iter().enumerate() {
        out.extend_from_slice(if at == 0 { b"[\"" } else { b",[\"" });
        out.push_all(&loss.words.map(str::as_bytes));
        match loss.place {
            Place::Message(index) => {
                out.push_all(&[b"\",\"$[", itoa::Buffer::new().format(index).as_bytes(), b"]\"]"]);
            }
            Place::Path(path) => out.push_all(&[b"\",\"", path.as_bytes(), b"\"]"]),
        }
    }
    out.extend_from_slice(b"],[");
    for (at, path) in report.unread_paths.iter().enumerate() {
        out.push_all(&[if at == 0 { b"\"" } else { b",\"" }, path, b"\""]);
    }
    out.extend_from_slice(b"]]");
    out
}
