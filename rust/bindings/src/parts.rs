//! Fast paths for constructing parts and `Usage`, and for `ToolCall.arguments` and
//! `ToolResult.value`.
//! Python counterparts: `message/parts.py` and `message/usage.py`.

use chatcodec_core::json::text::Points;
use chatcodec_core::json::{Json, Type};
use chatcodec_core::limits::MAX_FREE_DEPTH;
use chatcodec_core::memory::Buffer;
use chatcodec_core::message::part;
use chatcodec_core::message::usage::{COUNTS, Usage};
use chatcodec_core::message::vocabulary::USAGE_KEYS;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};

use crate::arguments::{Extractor, count, flag, non_none};
use crate::fast_path::{Exit, FastResult, MaybeObject, attempt, or_decline};
use crate::ffi::calls::Arguments;
use crate::ffi::{Object, checked_json, strings, values};
use crate::objects::registry::Registry;
use crate::{from_python, scratch, to_python};

/// Construct a `Text` or a `Thinking`.
pub fn new_text<'py>(
    classes: &Registry,
    class: &Object<'py>,
    arguments: Arguments<'_, 'py>,
) -> MaybeObject<'py> {
    attempt(|| {
        let (py, [text, extensions]) =
            (class.py(), or_decline(arguments.bind(["text", "extensions"], 0..1))?);
        let made = or_decline(
            [&classes.text, &classes.thinking].into_iter().find(|made| class.is(made.class(py))),
        )?;
        Ok(made.make(py, [checked_text(or_decline(text)?)?, rest(py, extensions)?])?)
    })
}

pub fn new_call<'py>(
    classes: &Registry,
    class: &Object<'py>,
    arguments: Arguments<'_, 'py>,
) -> MaybeObject<'py> {
    attempt(|| {
        let (py, parameters) = (class.py(), ["id", "name", "arguments", "extensions"]);
        let [id, name, arguments, extensions] = or_decline(arguments.bind(parameters, 0..3))?;
        or_decline(class.is(classes.call.class(py)).then_some(()))?;
        let (id, name) =
            (optional_text(py, Some(or_decline(id)?))?, checked_text(or_decline(name)?)?);
        let arguments = match non_none(arguments) {
            None => checked_json::new(py, Json(b"{}")),
            Some(text) if text.is_instance_of::<PyString>() => scratch::with_arena(py, |arena| {
                match part::Arguments::from_text(
                    Extractor { registry: classes, arena }.string(text)?,
                    arena,
                ) {
                    part::Arguments::Object(object) => Ok(checked_json::new(py, object)),
                    part::Arguments::Invalid(_) => Err(Exit::Declined),
                }
            })?,
            Some(object) => {
                encode_with(object, Some(Type::Object), |json| checked_json::new(py, json))?
            }
        };
        Ok(classes.call.make(py, [id, name, arguments, values::none(py), rest(py, extensions)?])?)
    })
}

pub fn new_result<'py>(
    classes: &Registry,
    class: &Object<'py>,
    arguments: Arguments<'_, 'py>,
) -> MaybeObject<'py> {
    attempt(|| {
        let (py, parameters) =
            (class.py(), ["id", "name", "value", "content", "is_error", "extensions"]);
        let [id, name, value, content, is_error, extensions] =
            or_decline(arguments.bind(parameters, 0..3))?;
        or_decline(class.is(classes.result.class(py)).then_some(()))?;
        let value = non_none(value)
            .map(|value| encode_with(value, None, |json| checked_json::new(py, json)));
        let slots = [
            optional_text(py, Some(or_decline(id)?))?,
            optional_text(py, name)?,
            value.unwrap_or_else(|| Ok(values::none(py)))?,
            non_none(content)
                .map_or(Ok(values::none(py)), |content| result_content(classes, content))?,
            values::boolean(py, is_error.map_or(Ok(false), flag)?),
            rest(py, extensions)?,
        ];
        Ok(classes.result.make(py, slots)?)
    })
}

/// A tuple of the parts in a string, a part or a flat list of them, or `None` if there are none.
fn result_content<'py>(classes: &Registry, content: &Object<'py>) -> FastResult<Object<'py>> {
    let py = content.py();
    let part = |item: Object<'py>| {
        if item.is_instance_of::<PyString>() {
            return Ok(classes.text.make(py, [checked_text(&item)?, values::none(py)])?);
        }
        let is_media = classes.media.iter().any(|class| class.is_class_of(&item));
        or_decline(
            (is_media || classes.text.is_class_of(&item) || classes.raw.is_class_of(&item))
                .then_some(item),
        )
    };
    let parts: Buffer<_> = if let Ok(list) = content.cast_exact::<PyList>() {
        list.iter().map(part).collect::<FastResult<_>>()?
    } else if let Ok(tuple) = content.cast_exact::<PyTuple>() {
        tuple.iter().map(part).collect::<FastResult<_>>()?
    } else {
        return Ok(values::tuple(py, 1, [Ok(part(content.clone())?)])?);
    };
    if parts.is_empty() {
        return Ok(values::none(py));
    }
    Ok(values::tuple(py, parts.len(), parts.into_iter().map(Ok))?)
}

pub fn new_usage<'py>(
    classes: &Registry,
    class: &Object<'py>,
    arguments: Arguments<'_, 'py>,
) -> MaybeObject<'py> {
    attempt(|| {
        let parameters =
            std::array::from_fn(|at| if at == COUNTS { "cost" } else { USAGE_KEYS[at] });
        let [counts @ .., cost]: [_; COUNTS + 1] = or_decline(arguments.bind(parameters, 0..2))?;
        // A cost is left to Python, which rounds it with `decimal`.
        or_decline(
            (non_none(cost).is_none() && class.is(classes.usage.class(class.py()))).then_some(()),
        )?;
        let mut usage = Usage::default();
        for (place, argument) in usage.counts.iter_mut().zip(counts) {
            *place = non_none(argument).map_or(Ok(0), count)?;
        }
        Ok(to_python::usage(class.py(), classes, &usage.completed()?)?)
    })
}

#[inline]
pub fn arguments<'py>(classes: &Registry, call: &Object<'py>) -> MaybeObject<'py> {
    classes.call.slot(call, 2).as_ref().map_or(Ok(None), decode_slot)
}

pub fn value<'py>(classes: &Registry, result: &Object<'py>) -> MaybeObject<'py> {
    classes.result.slot(result, 2).as_ref().map_or(Ok(None), decode_slot)
}

/// The value in a slot that holds JSON or `None`. Declines if it holds anything else.
#[inline]
fn decode_slot<'py>(slot: &Object<'py>) -> MaybeObject<'py> {
    match checked_json::read(slot) {
        Some(json) => to_python::value(slot.py(), json).map(Some),
        None => Ok(slot.is_none().then(|| slot.clone())),
    }
}

/// The string itself. Declines if it has surrogates, because storing it may join a pair of them.
#[inline(always)]
fn checked_text<'py>(text: &Object<'py>) -> FastResult<Object<'py>> {
    let is_surrogate = |point: u32| u8::from(point & !0x7ff == 0xd800);
    let surrogates = match strings::points(or_decline(text.cast_exact::<PyString>().ok())?)? {
        Points::Ascii(_) | Points::Latin1(_) => 0,
        Points::Ucs2(points) => {
            points.iter().fold(0, |any, point| any | is_surrogate((*point).into()))
        }
        Points::Ucs4(points) => points.iter().fold(0, |any, point| any | is_surrogate(*point)),
    };
    or_decline((surrogates == 0).then(|| text.clone()))
}

#[inline(always)]
fn optional_text<'py>(py: Python<'py>, text: Option<&Object<'py>>) -> FastResult<Object<'py>> {
    non_none(text).map_or_else(|| Ok(values::none(py)), checked_text)
}

/// A part's `_rest` slot, for its `extensions` argument.
#[inline(always)]
fn rest<'py>(py: Python<'py>, extensions: Option<&Object<'py>>) -> FastResult<Object<'py>> {
    let Some(extensions) = non_none(extensions) else { return Ok(values::none(py)) };
    encode_with(extensions, Some(Type::Object), |json| to_python::rest(py, Some(json), b""))
}

/// Encode a value as JSON, which must be of `kind` if one is given, and pass that to `keep`.
#[inline]
fn encode_with<'py>(
    value: &Object<'py>,
    kind: Option<Type>,
    keep: impl FnOnce(Json<'_>) -> Object<'py>,
) -> FastResult<Object<'py>> {
    scratch::with_bytes(value.py(), |out| {
        let is_valid = from_python::try_encode(value, out)?
            && kind.is_none_or(|kind| Json(out).kind() == kind)
            && !Json(out).nests_deeper_than(MAX_FREE_DEPTH);
        if is_valid { Ok(keep(Json(out))) } else { Err(Exit::Declined) }
    })
}
