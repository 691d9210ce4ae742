//! Converts a constructor's Python arguments to the core's types, such as `Part` and `Usage`.
//!
//! It handles the common, valid cases and declines the rest (see `fast_path`).
//! Python counterpart: `message/compose.py`.

use chatcodec_core::json::text::JsonStr;
use chatcodec_core::json::{Json, Type};
use chatcodec_core::limits::MAX_FREE_DEPTH;
use chatcodec_core::memory::{Arena, Buffer};
use chatcodec_core::message::part::{
    Arguments, Body, Call, Content, Media, MediaKind, Part, Source, ToolResult,
};
use chatcodec_core::message::usage::{COUNTS, Usage};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyInt, PyList, PyString, PyTuple};

use crate::fast_path::{Exit, FastResult, or_decline};
use crate::ffi::calls::{call, imported};
use crate::ffi::{Object, checked_json, strings, values};
use crate::objects::registry::Registry;
use crate::{from_python, scratch};

const MAX_LIST_DEPTH: usize = 8;

/// An argument, unless it is absent or `None`.
#[inline(always)]
pub fn non_none<'a, 'py>(argument: Option<&'a Object<'py>>) -> Option<&'a Object<'py>> {
    argument.filter(|value| !value.is_none())
}

#[inline(always)]
pub fn flag(value: &Object<'_>) -> FastResult<bool> {
    if value.is_none() { Ok(false) } else { Ok(or_decline(value.cast::<PyBool>().ok())?.is_true()) }
}

/// A non-negative `int`.
#[inline(always)]
pub fn count(value: &Object<'_>) -> FastResult<u64> {
    or_decline(
        values::as_i64(or_decline(value.cast_exact::<PyInt>().ok())?)
            .and_then(|count| count.try_into().ok()),
    )
}

/// Converts Python values, keeping their bytes in `arena`.
#[derive(Clone, Copy)]
pub struct Extractor<'a> {
    pub registry: &'a Registry,
    pub arena: &'a Arena,
}

impl<'a> Extractor<'a> {
    #[inline]
    pub fn string(self, value: &Object<'_>) -> FastResult<JsonStr<'a>> {
        let points = strings::points(or_decline(value.cast::<PyString>().ok())?)?;
        Ok(scratch::with_transcoder(value.py(), |transcoder| transcoder.store(points, self.arena)))
    }

    #[inline(always)]
    pub fn optional_string(self, value: &Object<'_>) -> FastResult<Option<JsonStr<'a>>> {
        non_none(Some(value)).map(|value| self.string(value)).transpose()
    }

    /// Any value as JSON, which must be of `kind` if one is given. Python's `None` means unset.
    pub fn free_form(self, value: &Object<'_>, kind: Option<Type>) -> FastResult<Option<Json<'a>>> {
        if value.is_none() {
            return Ok(None);
        }
        let (json, is_json) = self.arena.alloc_with(|out| from_python::try_encode(value, out));
        let is_valid = is_json?
            && kind.is_none_or(|kind| Json(json).kind() == kind)
            && !Json(json).nests_deeper_than(MAX_FREE_DEPTH);
        or_decline(is_valid.then_some(Some(Json(json))))
    }

    pub fn usage(self, value: &Object<'_>) -> FastResult<Option<Usage<'a>>> {
        if value.is_none() {
            return Ok(None);
        }
        let (slots, mut usage) = (or_decline(self.registry.usage.read(value))?, Usage::default());
        for (place, slot) in usage.counts.iter_mut().zip(&slots) {
            *place = count(slot)?;
        }
        usage.cost_nano_usd = non_none(Some(&slots[COUNTS])).map(count).transpose()?;
        Ok(Some(usage))
    }

    /// Add the parts in `None`, a string, a part, or a nested list of strings and parts.
    #[inline]
    pub fn content(self, content: &Object<'_>, parts: &mut Buffer<Part<'a>>) -> FastResult<()> {
        if content.is_none() { Ok(()) } else { self.flatten(content, MAX_LIST_DEPTH, parts) }
    }

    /// Add the parts in a `tool_calls` argument, which must all be calls.
    pub fn calls(self, calls: &Object<'_>, parts: &mut Buffer<Part<'a>>) -> FastResult<()> {
        let first = parts.len();
        if !calls.is_none() {
            self.flatten(calls, 1, parts)?;
        }
        or_decline(
            parts[first..].iter().all(|part| matches!(part.body, Body::Call(_))).then_some(()),
        )
    }

    fn flatten(
        self,
        content: &Object<'_>,
        depth: usize,
        parts: &mut Buffer<Part<'a>>,
    ) -> FastResult<()> {
        let mut inner =
            |item: Object<'_>| self.flatten(&item, or_decline(depth.checked_sub(1))?, parts);
        if let Ok(list) = content.cast_exact::<PyList>() {
            list.iter().try_for_each(inner)
        } else if let Ok(tuple) = content.cast_exact::<PyTuple>() {
            tuple.iter().try_for_each(&mut inner)
        } else {
            parts.push(self.part(content)?);
            Ok(())
        }
    }

    #[inline(always)]
    fn part(self, part: &Object<'_>) -> FastResult<Part<'a>> {
        let classes = self.registry;
        let (body, rest) = if part.is_instance_of::<PyString>() {
            return Ok(Body::Text(self.string(part)?).into());
        } else if let Some([id, name, arguments, raw, rest]) = classes.call.read(part) {
            let arguments = match self.json_slot(&arguments)? {
                Some(object) => Arguments::Object(object),
                None => Arguments::from_text(self.string(&raw)?, self.arena),
            };
            let (id, name) = (self.optional_string(&id)?, self.string(&name)?);
            (Body::Call(Call { id, name, arguments }), rest)
        } else if let Some([id, name, value, content, is_error, rest]) = classes.result.read(part) {
            let result = ToolResult {
                id: self.optional_string(&id)?,
                name: self.optional_string(&name)?,
                value: self.json_slot(&value)?,
                content: self.result_content(&content)?,
                is_error: flag(&is_error)?,
            };
            (Body::Result(result), rest)
        } else if let Some([text, rest]) = classes.text.read(part) {
            (Body::Text(self.string(&text)?), rest)
        } else if let Some([text, rest]) = classes.thinking.read(part) {
            (Body::Thinking(self.string(&text)?), rest)
        } else if let Some([provider, data, rest]) = classes.raw.read(part) {
            (Body::Raw { provider: self.string(&provider)?, data: self.json_slot(&data)? }, rest)
        } else {
            self.media(part)?
        };
        Ok(Part { extensions: self.extensions(&rest)?, ..body.into() })
    }

    fn result_content(self, content: &Object<'_>) -> FastResult<Content<'a>> {
        let mut parts = Buffer::new();
        for item in content.cast::<PyTuple>().map_or(&[][..], |items| items.as_slice()) {
            or_decline((!self.registry.result.is_class_of(item)).then_some(()))?;
            parts.push(self.part(item)?);
        }
        Ok(Content::of(&parts, self.arena)?)
    }

    #[inline(never)]
    fn media<'py>(self, part: &Object<'py>) -> FastResult<(Body<'a>, Object<'py>)> {
        let mut classes = MediaKind::ALL.into_iter().zip(&self.registry.media);
        let (kind, [sources @ .., mime_type, filename, rest]) =
            or_decline(classes.find_map(|(kind, class)| Some((kind, class.read(part)?))))?;
        let mut set = Source::ALL.into_iter().zip(sources).filter(|(_, value)| !value.is_none());
        let (Some((source, value)), None) = (set.next(), set.next()) else {
            return Err(Exit::Declined);
        };
        let value = if source == Source::Data {
            let line = call(&imported(part.py(), c"binascii", c"b2a_base64")?, [&value])?;
            let digits = or_decline(line.cast::<PyBytes>().ok())?.as_bytes().trim_ascii_end();
            or_decline(JsonStr::plain(
                self.arena.alloc_with(|out| out.extend_from_slice(digits)).0,
            ))?
        } else {
            self.string(&value)?
        };
        let (mime_type, filename) =
            (self.optional_string(&mime_type)?, self.optional_string(&filename)?);
        Ok((Body::Media(Media { kind, source, value, mime_type, filename }), rest))
    }

    /// The JSON in one of a part's private slots, or `None` if the slot holds `None`.
    #[inline(always)]
    fn json_slot(self, slot: &Object<'_>) -> FastResult<Option<Json<'a>>> {
        let Some(slot) = non_none(Some(slot)) else { return Ok(None) };
        Ok(Some(Json(self.arena.copy(or_decline(checked_json::read(slot))?.0))))
    }

    /// The extensions in a part's `_rest` slot. Declines if that also has unknown members.
    #[inline(always)]
    fn extensions(self, rest: &Object<'_>) -> FastResult<Option<Json<'a>>> {
        let Some(rest) = self.json_slot(rest)? else { return Ok(None) };
        or_decline((rest.kind() == Type::Object).then_some(()))?;
        let mut members = rest.members();
        match (members.next(), members.next()) {
            (Some((b"extensions", object)), None) if object.kind() == Type::Object => {
                Ok(Some(object))
            }
            _ => Err(Exit::Declined),
        }
    }
}
