//! Writes messages as a request in a provider's format, or as a row for training.
//! Python counterparts: the writers in `formats/`.

use chatcodec_core::declarations::{server_named, servers::Server};
use chatcodec_core::formats::common::values::MaybeJson;
use chatcodec_core::formats::plan::options::{File, Options};
use chatcodec_core::formats::plan::report::{Location, Report};
use chatcodec_core::formats::table::{Format, provider_named};
use chatcodec_core::formats::write::output_buffer::OutputBuffer;
use chatcodec_core::json::Json;
use chatcodec_core::limits::MAX_FREE_DEPTH;
use chatcodec_core::memory::Buffer;
use chatcodec_core::message::views::View;
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList};

use crate::fast_path::{FastResult, MaybeObject, or_decline};
use crate::ffi::calls::{Arguments, attribute};
use crate::ffi::checked_json;
use crate::ffi::gil::detach_if_large;
use crate::ffi::{Object, new_bytes, strings, values};
use crate::history::with_views;
use crate::{from_python, scratch, to_python};

const FEW_MESSAGES: usize = 64;

pub fn add_to(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(write_request, module)?)
}

/// Write a request in the `shape` `"bytes"`, `"request"`, `"lines"` or `"data"`, with `parameters`.
///
/// If there are losses, or paths that `files` lacks, it returns `(request, (losses, paths))`. It
/// returns `None` for invalid arguments, so that Python reports the error, and for a history that
/// the writer declines.
#[pyfunction]
#[pyo3(signature = (messages, format, shape, parameters, server, cache, reports_losses, files, /))]
#[allow(
    clippy::too_many_arguments,
    reason = "Python passes them one by one, with no object to build for each request"
)]
fn write_request<'py>(
    messages: &Object<'py>,
    format: &str,
    shape: &str,
    parameters: Option<&Bound<'py, PyDict>>,
    server: Option<&str>,
    cache: bool,
    reports_losses: bool,
    files: &[u8],
) -> MaybeObject<'py> {
    let (Ok(messages), Some(writer)) =
        (messages.cast::<PyList>(), Format::named(format.as_bytes()))
    else {
        return Ok(None);
    };
    let py = messages.py();
    with_views(messages, |_, views| {
        let server =
            or_decline(server.map_or(Some(&Server::ANY), |name| server_named(name.as_bytes())))?;
        let mut buffer = Buffer::new();
        let parameters = serialize_parameters(parameters.map(Bound::as_any), &mut buffer)?;
        let files = files_in(files);
        let options = Options {
            server,
            is_request: shape != "lines",
            is_sent: shape == "request",
            parameters,
            adds_cache_marks: cache,
            reports_losses,
            files: &files,
        };
        let (mut held, mut metadata) = (Buffer::new(), MaybeJson(None));
        if matches!(writer, Format::Framework(_)) && matches!(shape, "bytes" | "request") {
            metadata = metadata_of(messages, &mut held)?;
        }
        write_output(py, writer, views, (&options, metadata), shape == "data")
    })
}

/// Fast path for `dumps` of a short history, with no options but `format` and `on_loss`. Declines
/// if there are losses to report, as another format's parameters may be. `metadata` is `None`, a
/// dict, or `bytes` that the caller has checked.
pub fn dump_small<'py>(
    messages: &Bound<'py, PyList>,
    metadata: &Object<'py>,
    call: &Arguments<'_, 'py>,
) -> MaybeObject<'py> {
    let (mut format, mut reports_losses) = (None, true);
    for (name, value) in call.keywords() {
        match (ascii(name), ascii(value)) {
            (b"format", word) => format = provider_named(word).map(|provider| (provider, value)),
            (b"on_loss", word @ (b"warn" | b"ignore")) => reports_losses = word == b"warn",
            _ => return Ok(None),
        }
    }
    let Some((provider, name)) = format.filter(|_| messages.len() <= FEW_MESSAGES) else {
        return Ok(None);
    };
    with_views(messages, |_, views| {
        let mut buffer = Buffer::new();
        let parameters = if metadata.is_instance_of::<PyBytes>() {
            let (json, own) = (or_decline(checked_json::read(metadata))?, ascii(name));
            let is_foreign = |(key, it): (&[u8], Json)| key != own && it.0.starts_with(b"{");
            let json = Some(json).filter(|it| !(reports_losses && it.members().any(is_foreign)));
            provider.parameters_in(or_decline(json)?)
        } else if metadata.is_none() {
            MaybeJson(None)
        } else {
            let metadata = or_decline(metadata.cast_exact::<PyDict>().ok())?;
            let mut foreign = metadata.iter().filter(|(key, _)| ascii(key) != ascii(name));
            let may_lose = reports_losses && foreign.any(|(_, it)| it.is_instance_of::<PyDict>());
            let parameters = or_decline((!may_lose).then_some(metadata))?.get_item(name)?;
            serialize_parameters(parameters.as_ref(), &mut buffer)?
        };
        let options = Options {
            server: &Server::ANY,
            is_request: true,
            is_sent: false,
            parameters,
            adds_cache_marks: false,
            reports_losses,
            files: &[],
        };
        let request = write_output(
            messages.py(),
            Format::Provider(provider),
            views,
            (&options, MaybeJson(None)),
            false,
        )?;
        or_decline(request.is_exact_instance_of::<PyBytes>().then_some(request))
    })
}

/// The bytes of an ASCII `str`. Empty for any other object.
#[inline(always)]
pub fn ascii<'a>(word: &'a Object<'_>) -> &'a [u8] {
    strings::exact_ascii(word).unwrap_or_default()
}

fn serialize_parameters<'a>(
    parameters: Option<&Object<'_>>,
    out: &'a mut Buffer,
) -> FastResult<MaybeJson<'a>> {
    let Some(parameters) = parameters else { return Ok(MaybeJson(None)) };
    out.reserve(1024);
    let is_json = from_python::try_encode_within(parameters, MAX_FREE_DEPTH, out)?;
    or_decline(is_json.then_some(Json(out).into()))
}

/// The list's metadata. A plain list has none, and a new `MessageList` may have none yet.
fn metadata_of<'a>(messages: &Bound<'_, PyList>, out: &'a mut Buffer) -> FastResult<MaybeJson<'a>> {
    let held = match attribute(messages, c"_metadata") {
        Err(error) if error.is_instance_of::<PyAttributeError>(messages.py()) => {
            return Ok(MaybeJson(None));
        }
        held => held?,
    };
    if !held.is_instance_of::<PyBytes>() {
        return serialize_parameters(Some(&held), out);
    }
    out.extend_from_slice(or_decline(checked_json::read(&held))?.0);
    Ok(Json(out).into())
}

/// Parse `files`: a JSON object that maps each path to its base64, or to `{"reason":…}` if the
/// file could not be read. The result is sorted by path.
fn files_in(files: &[u8]) -> Buffer<(&[u8], File<'_>)> {
    let file = |file| match MaybeJson::from(file).string() {
        Some(data) => Ok(data),
        None => Err(MaybeJson::from(file)
            .nonempty_string("reason")
            .and_then(|reason| std::str::from_utf8(reason).ok())
            .unwrap_or_default()),
    };
    let mut files: Buffer<_> =
        Json(files).members().map(|(path, outcome)| (path, file(outcome))).collect();
    files.sort_unstable_by_key(|(path, _)| *path);
    files
}

fn write_output<'py>(
    py: Python<'py>,
    writer: Format,
    views: &[View<'_>],
    (options, metadata): (&Options<'_>, MaybeJson<'_>),
    as_data: bool,
) -> FastResult<Object<'py>> {
    let size = views.iter().map(|view| view.json().0.len()).sum::<usize>();
    scratch::with_arena(py, |arena| {
        scratch::with_bytes(py, |out| {
            out.reserve(if as_data { size + size / 8 } else { size.min(views.len() * 256) });
            let mut output = OutputBuffer::new(std::mem::take(out), !as_data);
            let (output, report) = detach_if_large(py, size, move || {
                let report = writer.write(views, options, metadata, arena, &mut output).ok();
                (output, report.as_ref().map(serialize_report))
            });
            let report = or_decline(report)?;
            let request = if as_data {
                to_python::value(py, Json(&output.json))?
            } else {
                new_bytes::from_chunks(py, &output)?.into_any()
            };
            *out = output.json;
            if report.is_empty() {
                return Ok(request);
            }
            Ok(values::tuple(py, 2, [Ok(request), to_python::value(py, Json(&report))])?)
        })
    })
}

/// The report as JSON: `[[[reason, path], …], [unread path, …]]`. Empty if it has nothing to say.
fn serialize_report(report: &Report<'_>) -> Buffer {
    let mut out = Buffer::new();
    if report.losses.is_empty() && report.unread_paths.is_empty() {
        return out;
    }
    out.extend_from_slice(b"[[");
    for (at, loss) in report.losses.iter().enumerate() {
        out.extend_from_slice(if at == 0 { b"[\"" } else { b",[\"" });
        out.push_all(&loss.reason.map(str::as_bytes));
        match loss.location {
            Location::Message(index) => {
                out.push_all(&[b"\",\"$[", itoa::Buffer::new().format(index).as_bytes(), b"]\"]"]);
            }
            Location::Path(path) => out.push_all(&[b"\",\"", path.as_bytes(), b"\"]"]),
        }
    }
    out.extend_from_slice(b"],[");
    for (at, path) in report.unread_paths.iter().enumerate() {
        out.push_all(&[if at == 0 { b"\"" } else { b",\"" }, path, b"\""]);
    }
    out.extend_from_slice(b"]]");
    out
}
