//! Makes new Python objects from the core's values: JSON, parts and `Usage`.

use chatcodec_core::json::number::parse_float;
use chatcodec_core::json::text::JsonStr;
use chatcodec_core::json::{Json, leading_string};
use chatcodec_core::message::index::PartKind;
use chatcodec_core::message::part::{Arguments, Body, Content, Part, Source};
use chatcodec_core::message::parts::Parts;
use chatcodec_core::message::usage::{COUNTS, Usage};
use pyo3::prelude::*;
use pyo3::types::PyInt;

use crate::ffi::calls::{call, imported};
use crate::ffi::{Object, checked_json, values};
use crate::objects::registry::Registry;
use crate::text::{key, optional_string, string};

/// The Python object for a part. Python counterpart: `part_from_stored`.
#[inline(always)]
pub fn part<'py>(py: Python<'py>, classes: &Registry, part: &Part<'_>) -> PyResult<Object<'py>> {
    let (none, rest) = (|| values::none(py), rest(py, part.extensions, part.unknown_members));
    match part.body {
        Body::Text(text) => classes.text.make(py, [string(py, text)?, rest]),
        Body::Thinking(text) => classes.thinking.make(py, [string(py, text)?, rest]),
        Body::Call(call) => {
            let (arguments, raw) = match call.arguments {
                Arguments::Object(object) => (checked_json::new(py, object), none()),
                Arguments::Invalid(text) => (none(), string(py, text)?),
            };
            classes.call.make(
                py,
                [optional_string(py, call.id)?, key(py, call.name)?, arguments, raw, rest],
            )
        }
        Body::Result(result) => {
            let name = result.name.map_or_else(|| Ok(none()), |name| key(py, name))?;
            let (id, content) =
                (optional_string(py, result.id)?, content(py, classes, result.content)?);
            let is_error = values::boolean(py, result.is_error);
            let value = result.value.map_or_else(none, |json| checked_json::new(py, json));
            classes.result.make(py, [id, name, value, content, is_error, rest])
        }
        Body::Media(media) => {
            let mut sources = Source::ALL.map(|_| none());
            sources[media.source as usize] = match string(py, media.value)? {
                digits if media.source == Source::Data => {
                    call(&imported(py, c"binascii", c"a2b_base64")?, [&digits])?
                }
                place => place,
            };
            let [data, url, path, file_id] = sources;
            let [mime_type, filename] =
                [media.mime_type, media.filename].map(|text| optional_string(py, text));
            classes.media[media.kind as usize]
                .make(py, [data, url, path, file_id, mime_type?, filename?, rest])
        }
        Body::Raw { provider, data } => {
            let data = checked_json::new(py, data.unwrap_or(Json(b"null")));
            classes.raw.make(py, [key(py, provider)?, data, rest])
        }
        Body::Unknown(kind) => classes.unknown.make(py, [string(py, kind)?, rest]),
    }
}

/// A tuple of the parts of the wanted kinds.
#[inline(always)]
pub fn parts<'py>(
    py: Python<'py>,
    registry: &Registry,
    parts: &Parts<'_>,
    is_wanted: impl Fn(PartKind) -> bool,
) -> PyResult<Object<'py>> {
    let positions = || (0..parts.len()).filter(|position| is_wanted(parts.kind(*position)));
    let objects = positions().map(|position| part(py, registry, &parts.get(position)));
    values::tuple(py, positions().count(), objects)
}

#[inline(never)]
fn content<'py>(
    py: Python<'py>,
    classes: &Registry,
    content: Content<'_>,
) -> PyResult<Object<'py>> {
    match content {
        Content::None => Ok(values::none(py)),
        _ => parts(py, classes, &content.parts(), |_| true),
    }
}

/// A part's `_rest` slot: a JSON object of `extensions` and any unknown members, or `None`.
#[inline(always)]
pub fn rest<'py>(
    py: Python<'py>,
    extensions: Option<Json<'_>>,
    unknown_members: &[u8],
) -> Object<'py> {
    match (extensions.filter(|extensions| !extensions.is_blank()), unknown_members) {
        (None, []) => values::none(py),
        (None, [_, unknown_members @ ..]) => {
            checked_json::concat(py, &[b"{", unknown_members, b"}"])
        }
        (Some(extensions), _) => {
            checked_json::concat(py, &[br#"{"extensions":"#, extensions.0, unknown_members, b"}"])
        }
    }
}

/// A list's `_metadata` as it is loaded: still JSON, or `None`.
pub fn metadata<'py>(py: Python<'py>, json: Option<&[u8]>) -> Object<'py> {
    json.map_or_else(|| values::none(py), |json| checked_json::new(py, Json(json)))
}

pub fn usage<'py>(py: Python<'py>, classes: &Registry, usage: &Usage<'_>) -> PyResult<Object<'py>> {
    let mut slots: [_; COUNTS + 1] = std::array::from_fn(|_| values::none(py));
    for (slot, count) in slots.iter_mut().zip(usage.counts.into_iter().chain(usage.cost_nano_usd)) {
        *slot = values::int(py, count)?;
    }
    classes.usage.make(py, slots)
}

/// Decode JSON in one pass. It is known to be valid, so there is no need for a tape.
pub fn value<'py>(py: Python<'py>, json: Json<'_>) -> PyResult<Object<'py>> {
    Builder { py, rest: json.0 }.value()
}

/// A cursor in JSON that is in canonical form.
struct Builder<'py, 'a> {
    py: Python<'py>,
    rest: &'a [u8],
}

impl<'py, 'a> Builder<'py, 'a> {
    fn value(&mut self) -> PyResult<Object<'py>> {
        let py = self.py;
        match self.rest[0] {
            b'"' => string(py, self.string()),
            b'{' => {
                let dict = values::dict(py)?;
                while self.has_next() {
                    let name = self.string();
                    self.rest = &self.rest[1..];
                    let value = match (name.bytes(), self.rest) {
                        // Their values recur as keys do.
                        (b"role" | b"type", [b'"', ..]) => key(py, self.string()),
                        (_, [b'"', ..]) => string(py, self.string()),
                        _ => self.value(),
                    };
                    dict.set_item(key(py, name)?, value?)?;
                }
                Ok(dict.into_any())
            }
            b'[' => {
                let list = values::list(py, [])?;
                while self.has_next() {
                    list.append(self.value()?)?;
                }
                Ok(list.into_any())
            }
            _ => {
                let end = self.rest.iter().position(|byte| matches!(byte, b',' | b']' | b'}'));
                let (token, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
                self.rest = rest;
                scalar(py, token)
            }
        }
    }

    #[inline(always)]
    fn string(&mut self) -> JsonStr<'a> {
        let string = leading_string(self.rest);
        self.rest = &self.rest[string.bytes().len() + 2..];
        string
    }

    /// Step over a bracket or comma, and say whether an item follows.
    #[inline(always)]
    fn has_next(&mut self) -> bool {
        let (length, more) = match self.rest {
            [b'[', b']', ..] | [b'{', b'}', ..] => (2, false),
            [b']' | b'}', ..] => (1, false),
            _ => (1, true),
        };
        self.rest = &self.rest[length..];
        more
    }
}

fn scalar<'py>(py: Python<'py>, token: &[u8]) -> PyResult<Object<'py>> {
    Ok(match token[0] {
        b'n' => py.None().into_bound(py),
        first @ (b't' | b'f') => values::boolean(py, first == b't'),
        _ if token.iter().any(|byte| matches!(byte, b'.' | b'e')) => {
            values::float(py, parse_float(token).expect("a stored float is finite"))?
        }
        _ => match std::str::from_utf8(token).ok().and_then(|text| text.parse::<i64>().ok()) {
            Some(small) => values::int(py, small)?,
            None => call(&py.get_type::<PyInt>(), [&values::bytes(py, token)?])?,
        },
    })
}
