//! The read-only properties of a message, such as `text` and `parts`, and its hash.
//! Python counterparts: `_pure/record.py` and `message/views.py`.

use chatcodec_core::formats::dict_members::{Member, member as dict_member};
use chatcodec_core::json::text::Points;
use chatcodec_core::message::equality::message_comparison_form;
use chatcodec_core::message::index::PartKind;
use chatcodec_core::message::layout::MessageFlags;
use chatcodec_core::message::part::Body;
use chatcodec_core::message::views::{TextSegment, View};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::fast_path::MaybeObject;
use crate::ffi::calls::{Arguments, attribute, call};
use crate::ffi::{Object, strings, values};
use crate::objects::message::{record_of, role_of};
use crate::objects::registry::Registry;
use crate::providers::ascii;
use crate::{text, to_python};

type ObjectResult<'py> = PyResult<Object<'py>>;

#[inline]
pub fn text<'py>(py: Python<'py>, message: View<'_>) -> ObjectResult<'py> {
    match message.simple_text() {
        Some(text) => text::string(py, text),
        None => joined_text(py, message),
    }
}

fn joined_text<'py>(py: Python<'py>, message: View<'_>) -> ObjectResult<'py> {
    let plain = |text| PyString::from_bytes(py, text).map(Bound::into_any);
    let string = |segment: &_| match *segment {
        TextSegment::String(text) => text::string(py, text),
        TextSegment::Json(json) => plain(json),
        TextSegment::Newline => plain(b"\n"),
    };
    match &*message.text_segments() {
        [only] => string(only),
        segments => {
            let segments = values::tuple(py, segments.len(), segments.iter().map(string))?;
            call(&attribute(&plain(b"")?, c"join")?, [&segments])
        }
    }
}

fn is_content(kind: PartKind) -> bool {
    !matches!(kind, PartKind::Thinking | PartKind::Call)
}

pub fn parts<'py>(py: Python<'py>, registry: &Registry, message: View<'_>) -> ObjectResult<'py> {
    to_python::parts(py, registry, &message.parts(), |_| true)
}

pub fn contents<'py>(py: Python<'py>, registry: &Registry, message: View<'_>) -> ObjectResult<'py> {
    to_python::parts(py, registry, &message.parts(), is_content)
}

pub fn content<'py>(py: Python<'py>, registry: &Registry, message: View<'_>) -> ObjectResult<'py> {
    let parts = message.parts();
    let mut positions = (0..parts.len()).filter(|position| is_content(parts.kind(*position)));
    let Some(first) = positions.next().map(|position| parts.get(position)) else {
        return Ok(values::none(py));
    };
    match (first.body, positions.next()) {
        (Body::Text(text), None) if first.is_bare() => text::string(py, text),
        _ => to_python::parts(py, registry, &parts, is_content),
    }
}

#[inline]
pub fn tool_calls<'py>(
    py: Python<'py>,
    registry: &Registry,
    message: View<'_>,
) -> ObjectResult<'py> {
    to_python::parts(py, registry, &message.parts(), |kind| kind == PartKind::Call)
}

pub fn tool_results<'py>(
    py: Python<'py>,
    registry: &Registry,
    message: View<'_>,
) -> ObjectResult<'py> {
    to_python::parts(py, registry, &message.parts(), |kind| kind == PartKind::Result)
}

pub fn usage<'py>(py: Python<'py>, registry: &Registry, message: View<'_>) -> ObjectResult<'py> {
    message.usage().map_or(Ok(values::none(py)), |usage| to_python::usage(py, registry, &usage))
}

macro_rules! flag {
    ($name:ident, |$message:ident| $test:expr) => {
        #[allow(clippy::unnecessary_wraps, reason = "every view has one shape")]
        pub fn $name<'py>(py: Python<'py>, _: &Registry, $message: View<'_>) -> ObjectResult<'py> {
            Ok(values::boolean(py, $test))
        }
    };
}

flag!(is_tool_call, |message| message.has_part(|kind| kind == PartKind::Call));
flag!(is_tool_return, |message| message.has_part(|kind| kind == PartKind::Result));
flag!(is_compaction, |message| message.has(MessageFlags::COMPACTION));
flag!(is_instructions, |message| message.has(MessageFlags::INSTRUCTIONS));

/// `Message._member(key)`: one decoded member of the stored object, of those after the parts.
pub fn member<'py>(
    _: &Registry,
    message: &Object<'py>,
    arguments: Arguments<'_, 'py>,
) -> MaybeObject<'py> {
    let (py, Some(record), [key]) = (message.py(), record_of(message), arguments.positional())
    else {
        return Ok(None);
    };
    let Points::Ascii(key) = strings::points(key.cast()?)? else { return Ok(None) };
    let found = record.view().member(key);
    found.map_or(Ok(values::none(py)), |value| to_python::value(py, value)).map(Some)
}

/// `message[key]`.
#[inline(always)]
pub fn item<'py>(message: &Object<'py>, key: &Object<'py>) -> ObjectResult<'py> {
    if let Some(Some(value)) = fast_item(message, key)? {
        return Ok(value);
    }
    let members = call(&attribute(message, c"_as_dict")?, [])?;
    call(&attribute(&members, c"__getitem__")?, [key])
}

/// `message.get(key, default)`.
pub fn get<'py>(
    _: &Registry,
    message: &Object<'py>,
    arguments: Arguments<'_, 'py>,
) -> MaybeObject<'py> {
    let Some([Some(key), default]) = arguments.bind(["key", "default"], 0..2) else {
        return Ok(None);
    };
    let or_default = || default.cloned().unwrap_or_else(|| values::none(message.py()));
    Ok(fast_item(message, key)?.map(|value| value.unwrap_or_else(or_default)))
}

/// The outer `None` declines, and the inner one means that the message has no such key.
#[inline(always)]
#[allow(clippy::option_option, reason = "see above")]
fn fast_item<'py>(
    message: &Object<'py>,
    key: &Object<'py>,
) -> PyResult<Option<Option<Object<'py>>>> {
    let py = message.py();
    let member = record_of(message).and_then(|record| dict_member(record.view(), ascii(key)));
    Ok(match member {
        None => None,
        Some(Member::Missing) => Some(None),
        Some(Member::Role) => Some(role_of(message)),
        Some(Member::Null) => Some(Some(values::none(py))),
        Some(Member::Text(text)) => Some(Some(text::string(py, text)?)),
        Some(Member::Json(json)) => Some(Some(PyString::from_bytes(py, json)?.into_any())),
    })
}

/// Uses Python's hash of `bytes`, so that equal messages of both backends have equal hashes.
pub fn hash(py: Python<'_>, message: View<'_>) -> PyResult<isize> {
    values::bytes(py, &message_comparison_form(message))?.hash()
}

/// Compare a message with an object that is not a `Record`, such as the Python backend's message.
pub fn compare_other<'py>(
    message: &Object<'py>,
    other: &Object<'py>,
    wants_equal: bool,
) -> ObjectResult<'py> {
    let py = message.py();
    let verdict = call(Registry::get(py)?.equals_other.bind(py), [message, other])?;
    if wants_equal || verdict.is(py.NotImplemented()) {
        return Ok(verdict);
    }
    Ok(values::boolean(py, !verdict.is_truthy()?))
}
