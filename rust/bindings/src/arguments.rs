//! A constructor's arguments as pieces of a draft. Twin: `message/compose.py`.
//!
//! It takes what is valid and usual, and stops at anything else, for the twin to deal with.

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

use crate::fast_path::{Stop, Taken, usual};
use crate::ffi::calls::{call, imported};
use crate::ffi::{Object, checked_json, strings, values};
use crate::objects::registry::Registry;
use crate::{from_python, scratch};

const DEEPEST_LIST: usize = 8;

/// An argument, unless it is absent or `None`.
#[inline(always)]
pub fn given<'a, 'py>(argument: Option<&'a Object<'py>>) -> Option<&'a Object<'py>> {
    argument.filter(|value| !value.is_none())
}

#[inline(always)]
pub fn flag(value: &Object<'_>) -> Taken<bool> {
    if value.is_none() { Ok(false) } else { Ok(usual(value.cast::<PyBool>().ok())?.is_true()) }
}

#[inline(always)]
pub fn count(value: &Object<'_>) -> Taken<u64> {
    usual(
        values::as_i64(usual(value.cast_exact::<PyInt>().ok())?)
            .and_then(|count| count.try_into().ok()),
    )
}

#[derive(Clone, Copy)]
pub struct Taker<'a> {
    pub registry: &'a Registry,
    pub arena: &'a Arena,
}

impl<'a> Taker<'a> {
    #[inline]
    pub fn string(self, value: &Object<'_>) -> Taken<JsonStr<'a>> {
        let points = strings::points(usual(value.cast::<PyString>().ok())?)?;
        Ok(scratch::with_transcoder(value.py(), |transcoder| transcoder.store(points, self.arena)))
    }

    #[inline(always)]
    pub fn optional_string(self, value: &Object<'_>) -> Taken<Option<JsonStr<'a>>> {
        given(Some(value)).map(|value| self.string(value)).transpose()
    }

    /// Free JSON, which must be of `kind` if one is given. `None` is unset.
    pub fn free(self, value: &Object<'_>, kind: Option<Type>) -> Taken<Option<Json<'a>>> {
        if value.is_none() {
            return Ok(None);
        }
        let (json, is_json) = self.arena.alloc_with(|out| from_python::try_encode(value, out));
        let is_fine = is_json?
            && kind.is_none_or(|kind| Json(json).kind() == kind)
            && !Json(json).nests_deeper_than(MAX_FREE_DEPTH);
        usual(is_fine.then_some(Some(Json(json))))
    }

    pub fn usage(self, value: &Object<'_>) -> Taken<Option<Usage<'a>>> {
        if value.is_none() {
            return Ok(None);
        }
        let (slots, mut usage) = (usual(self.registry.usage.read(value))?, Usage::default());
        for (place, slot) in usage.counts.iter_mut().zip(&slots) {
            *place = count(slot)?;
        }
        usage.cost_nano_usd = given(Some(&slots[COUNTS])).map(count).transpose()?;
        Ok(Some(usage))
    }

    /// Add the parts in `None`, a string, a part, or a nested list of strings and parts.
    #[inline]
    pub fn content(self, content: &Object<'_>, parts: &mut Buffer<Part<'a>>) -> Taken<()> {
        if content.is_none() { Ok(()) } else { self.flatten(content, DEEPEST_LIST, parts) }
    }

    pub fn calls(self, calls: &Object<'_>, parts: &mut Buffer<Part<'a>>) -> Taken<()> {
        let first = parts.len();
        if !calls.is_none() {
            self.flatten(calls, 1, parts)?;
        }
        usual(parts[first..].iter().all(|part| matches!(part.body, Body::Call(_))).then_some(()))
    }

    fn flatten(
        self,
        content: &Object<'_>,
        depth: usize,
        parts: &mut Buffer<Part<'a>>,
    ) -> Taken<()> {
        let mut inner = |item: Object<'_>| self.flatten(&item, usual(depth.checked_sub(1))?, parts);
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
    fn part(self, part: &Object<'_>) -> Taken<Part<'a>> {
        let classes = self.registry;
        let (body, rest) = if part.is_instance_of::<PyString>() {
            return Ok(Body::Text(self.string(part)?).into());
        } else if let Some([id, name, arguments, raw, rest]) = classes.call.read(part) {
            let arguments = match self.frozen(&arguments)? {
                Some(object) => Arguments::Object(object),
                None => Arguments::from_text(self.string(&raw)?, self.arena),
            };
            let (id, name) = (self.optional_string(&id)?, self.string(&name)?);
            (Body::Call(Call { id, name, arguments }), rest)
        } else if let Some([id, name, value, content, is_error, rest]) = classes.result.read(part) {
            let result = ToolResult {
                id: self.optional_string(&id)?,
                name: self.optional_string(&name)?,
                value: self.frozen(&value)?,
                content: self.result_content(&content)?,
                is_error: flag(&is_error)?,
            };
            (Body::Result(result), rest)
        } else if let Some([text, rest]) = classes.text.read(part) {
            (Body::Text(self.string(&text)?), rest)
        } else if let Some([text, rest]) = classes.thinking.read(part) {
            (Body::Thinking(self.string(&text)?), rest)
        } else if let Some([provider, data, rest]) = classes.raw.read(part) {
            (Body::Raw { provider: self.string(&provider)?, data: self.frozen(&data)? }, rest)
        } else {
            self.media(part)?
        };
        Ok(Part { extensions: self.extensions(&rest)?, ..body.into() })
    }

    fn result_content(self, content: &Object<'_>) -> Taken<Content<'a>> {
        let mut parts = Buffer::new();
        for item in content.cast::<PyTuple>().map_or(&[][..], |items| items.as_slice()) {
            usual((!self.registry.result.is_class_of(item)).then_some(()))?;
            parts.push(self.part(item)?);
        }
        Ok(Content::of(&parts, self.arena)?)
    }

    #[inline(never)]
    fn media<'py>(self, part: &Object<'py>) -> Taken<(Body<'a>, Object<'py>)> {
        let mut classes = MediaKind::ALL.into_iter().zip(&self.registry.media);
        let (kind, [sources @ .., mime_type, filename, rest]) =
            usual(classes.find_map(|(kind, class)| Some((kind, class.read(part)?))))?;
        let mut set = Source::ALL.into_iter().zip(sources).filter(|(_, value)| !value.is_none());
        let (Some((source, value)), None) = (set.next(), set.next()) else {
            return Err(Stop::Unusual);
        };
        let value = if source == Source::Data {
            let line = call(&imported(part.py(), c"binascii", c"b2a_base64")?, [&value])?;
            let digits = usual(line.cast::<PyBytes>().ok())?.as_bytes().trim_ascii_end();
            usual(JsonStr::plain(self.arena.alloc_with(|out| out.extend_from_slice(digits)).0))?
        } else {
            self.string(&value)?
        };
        let (mime_type, filename) =
            (self.optional_string(&mime_type)?, self.optional_string(&filename)?);
        Ok((Body::Media(Media { kind, source, value, mime_type, filename }), rest))
    }

    /// The JSON that a part checked and froze when it was made.
    #[inline(always)]
    fn frozen(self, slot: &Object<'_>) -> Taken<Option<Json<'a>>> {
        let Some(slot) = given(Some(slot)) else { return Ok(None) };
        Ok(Some(Json(self.arena.copy(usual(checked_json::read(slot))?.0))))
    }

    /// A part's `_rest`, if that has no members of a later version.
    #[inline(always)]
    fn extensions(self, rest: &Object<'_>) -> Taken<Option<Json<'a>>> {
        let Some(rest) = self.frozen(rest)? else { return Ok(None) };
        usual((rest.kind() == Type::Object).then_some(()))?;
        let mut members = rest.members();
        match (members.next(), members.next()) {
            (Some((b"extensions", object)), None) if object.kind() == Type::Object => {
                Ok(Some(object))
            }
            _ => Err(Stop::Unusual),
        }
    }
}
