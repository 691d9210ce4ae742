//! Fast paths for `Message(...)`, `Message.replace` and `Message.with_metadata`.
//! Python counterparts: `message/members.py` and `message/compose.py`.

use chatcodec_core::json::tape::Tape;
use chatcodec_core::json::text::Points;
use chatcodec_core::json::{Json, Type};
use chatcodec_core::memory::Buffer;
use chatcodec_core::message::draft::Draft;
use chatcodec_core::message::equality::{equal, equal_parts};
use chatcodec_core::message::part::{Body, Part};
use chatcodec_core::message::record::Record;
use chatcodec_core::message::role::Role;
use chatcodec_core::message::usage::Usage;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arguments::{Extractor, flag, non_none};
use crate::fast_path::{FastResult, MaybeObject, attempt, or_decline};
use crate::ffi::calls::Arguments;
use crate::ffi::gil::concurrency;
use crate::ffi::{Object, strings};
use crate::objects::message::{attachment_of, record_of};
use crate::objects::registry::{Registry, new_message};
use crate::scratch;

/// The parameters of the constructor and `replace`. The last ten are the `Fields`.
const PARAMETERS: [&str; 15] = [
    "role",
    "content",
    "parts",
    "tool_calls",
    "reasoning_content",
    "id",
    "usage",
    "name",
    "model",
    "stop_reason",
    "compaction",
    "instructions",
    "annotations",
    "metadata",
    "extensions",
];
type Fields<'a, 'py> = [Option<&'a Object<'py>>; 10];

/// Call a message class. The commonest call, with just a role and a string, needs no `Draft`.
#[inline(always)]
pub fn message<'py>(
    registry: &Registry,
    class: &Object<'py>,
    arguments: Arguments<'_, 'py>,
) -> MaybeObject<'py> {
    let Some(class_role) = registry.messages.role_of(class) else { return Ok(None) };
    let plain = match (
        arguments.bind(["role", "content"], usize::from(class_role != Role::Other)..2),
        class_role,
    ) {
        (Some([Some(role), Some(content)]), Role::Other) => Some((known_role(role)?, content)),
        (Some([None, Some(content)]), _) => Some((class_role, content)),
        _ => None,
    };
    if let Some((role, content)) = plain
        && let Some(made) = text_message(role, content)?
    {
        return Ok(Some(made));
    }
    any_message(class.py(), registry, class_role, arguments)
}

#[inline(always)]
fn known_role(role: &Object<'_>) -> PyResult<Role> {
    Ok(match role.cast::<PyString>().ok().map(strings::points).transpose()? {
        Some(Points::Ascii(name)) => Role::of(name),
        _ => Role::Other,
    })
}

#[inline(always)]
fn text_message<'py>(role: Role, content: &Object<'py>) -> MaybeObject<'py> {
    let (py, Ok(text)) = (content.py(), content.cast::<PyString>()) else { return Ok(None) };
    let text = strings::points(text)?;
    let Some(record) = scratch::builder(py).text_message(role, text, concurrency(py)) else {
        return Ok(None);
    };
    new_message(py, record, None).map(Some)
}

#[inline(never)]
fn any_message<'py>(
    py: Python<'py>,
    registry: &Registry,
    class_role: Role,
    arguments: Arguments<'_, 'py>,
) -> MaybeObject<'py> {
    attempt(|| {
        let takes_role = class_role == Role::Other;
        let [role, content, None, calls, reasoning, fields @ ..] =
            or_decline(arguments.bind(PARAMETERS, usize::from(!takes_role)..2))?
        else {
            return or_decline(None);
        };
        or_decline((role.is_some() == takes_role).then_some(()))?;
        let record = scratch::with_arena(py, |arena| {
            let (extractor, mut parts) = (Extractor { registry, arena }, Buffer::new());
            if let Some(text) = non_none(reasoning) {
                parts.push(Body::Thinking(extractor.string(text)?).into());
            }
            content.map_or(Ok(()), |content| extractor.content(content, &mut parts))?;
            calls.map_or(Ok(()), |calls| extractor.calls(calls, &mut parts))?;
            let mut draft = Draft::new(class_role, &parts);
            set_fields(extractor, role, &fields, &mut draft)?;
            build(py, &draft)
        })?;
        or_decline((takes_role || record.role() == class_role).then_some(()))?;
        Ok(new_message(py, record, None)?)
    })
}

pub fn replace<'py>(
    registry: &Registry,
    message: &Object<'py>,
    arguments: Arguments<'_, 'py>,
) -> MaybeObject<'py> {
    attempt(|| {
        let [role, content, new_parts, calls, reasoning, fields @ ..] =
            or_decline(arguments.bind(PARAMETERS, 0..0))?;
        let old = or_decline(record_of(message))?;
        let record = scratch::with_arena(message.py(), |arena| {
            let (extractor, mut parts) = (Extractor { registry, arena }, Buffer::new());
            match new_parts {
                Some(new) => extractor.content(new, &mut parts)?,
                None => parts.extend(old.view().parts().iter()),
            }
            let is_thinking = |part: &Part| matches!(part.body, Body::Thinking(_));
            let is_call = |part: &Part| matches!(part.body, Body::Call(_));
            if let Some(text) = reasoning {
                let text = extractor.optional_string(text)?;
                let mut thoughts = parts.iter().filter(|part| is_thinking(part));
                let (first, second) = (thoughts.next().map(|part| part.body), thoughts.next());
                or_decline(second.is_none().then_some(()))?;
                if first != text.map(Body::Thinking) {
                    replace_parts(
                        &mut parts,
                        is_thinking,
                        text.map(|text| Body::Thinking(text).into()).as_slice(),
                        0,
                    );
                }
            }
            if let Some(calls) = calls {
                let (mut new, end) = (Buffer::new(), parts.len());
                extractor.calls(calls, &mut new)?;
                replace_parts(&mut parts, is_call, &new, end);
            }
            if let Some(content) = content {
                let (mut new, first_call) = (Buffer::new(), parts.iter().position(is_call));
                extractor.content(content, &mut new)?;
                let default_position = first_call.unwrap_or(parts.len());
                replace_parts(
                    &mut parts,
                    |part| !is_thinking(part) && !is_call(part),
                    &new,
                    default_position,
                );
            }
            let mut draft = old.view().draft(&parts);
            // Extensions may hold copies of thinking that has changed, which Python removes.
            if draft.extensions.is_some() && (new_parts.is_some() || reasoning.is_some()) {
                let before = old.view().parts();
                let mut thoughts = before.iter().filter(is_thinking);
                let is_kept = |old: Part| parts.iter().any(|part| part.body == old.body);
                or_decline(thoughts.all(is_kept).then_some(()))?;
            }
            set_fields(extractor, role, &fields, &mut draft)?;
            build(message.py(), &draft)
        })?;
        copy_of(message, old, record)
    })
}

pub fn with_metadata<'py>(
    registry: &Registry,
    message: &Object<'py>,
    arguments: Arguments<'_, 'py>,
) -> MaybeObject<'py> {
    attempt(|| {
        let old = or_decline(record_of(message).filter(|_| arguments.positional().is_empty()))?;
        let record = scratch::with_arena(message.py(), |arena| {
            let parts: Buffer<_> = old.view().parts().iter().collect();
            let (extractor, mut draft) = (Extractor { registry, arena }, old.view().draft(&parts));
            let (all, outcome) = arena.alloc_with(|out| {
                out.extend_from_slice(draft.metadata.map_or(b"{}", |metadata| metadata.0));
                arguments.keywords().try_for_each(|(key, value)| {
                    let value = extractor.free_form(value, None)?.unwrap_or(Json(b"null"));
                    out.pop();
                    let comma: &[u8] = if out.len() > 1 { b"," } else { b"" };
                    out.push_all(&[
                        comma,
                        b"\"",
                        extractor.string(key)?.bytes(),
                        b"\":",
                        value.0,
                        b"}",
                    ]);
                    FastResult::Ok(())
                })
            });
            outcome?;
            // A tape keeps the last value of a repeated key, in its first place, as a dict does.
            let may_repeat = draft.metadata.is_some() || arguments.keywords().count() > 1;
            let tape = may_repeat.then(|| Tape::of(Json(all)));
            draft.metadata = Some(tape.as_ref().map_or(Json(all), |tape| tape.root().json()));
            build(message.py(), &draft)
        })?;
        copy_of(message, old, record)
    })
}

#[inline(always)]
fn set_fields<'a>(
    extractor: Extractor<'a>,
    role: Option<&Object<'_>>,
    fields: &Fields<'_, '_>,
    draft: &mut Draft<'a>,
) -> FastResult<()> {
    let [
        id,
        usage,
        name,
        model,
        stop_reason,
        compaction,
        instructions,
        annotations,
        metadata,
        extensions,
    ] = *fields;
    if let Some(role) = role {
        draft.role = extractor.string(role)?;
    }
    if let Some(usage) = usage {
        // If the usage is unchanged, the old one stays, with its unknown members.
        let usage = extractor.usage(usage)?;
        if usage != draft.usage.map(|old| Usage { unknown_members: b"", ..old }) {
            draft.usage = usage;
        }
    }
    for (place, value) in [
        (&mut draft.id, id),
        (&mut draft.name, name),
        (&mut draft.model, model),
        (&mut draft.stop_reason, stop_reason),
    ] {
        if let Some(value) = value {
            *place = extractor.optional_string(value)?;
        }
    }
    for (place, value) in
        [(&mut draft.compaction, compaction), (&mut draft.instructions, instructions)]
    {
        *place = value.map_or(Ok(*place), flag)?;
    }
    for (place, value, kind) in [
        (&mut draft.annotations, annotations, Type::Array),
        (&mut draft.metadata, metadata, Type::Object),
        (&mut draft.extensions, extensions, Type::Object),
    ] {
        if let Some(value) = value {
            *place = extractor.free_form(value, Some(kind))?;
        }
    }
    Ok(())
}

/// Replace the parts that `is_old` selects. `new` goes where the first of them stood, or else at
/// `default_position`. If `new` equals them, nothing moves.
fn replace_parts<'a>(
    parts: &mut Buffer<Part<'a>>,
    is_old: impl Fn(&Part) -> bool,
    new: &[Part<'a>],
    default_position: usize,
) {
    let (old, kept): (Buffer<_>, Buffer<_>) = parts.iter().copied().partition(&is_old);
    if !equal_parts(&old, new) {
        let (before, after) =
            kept.split_at(parts.iter().position(is_old).unwrap_or(default_position));
        *parts = Buffer::concat(&[before, new, after]);
    }
}

#[inline(always)]
fn build(py: Python<'_>, draft: &Draft<'_>) -> FastResult<Record> {
    Ok(scratch::builder(py).build(draft, concurrency(py))?)
}

/// The changed message, with the old one's attachment. If the change made no difference, it keeps
/// the old bytes, and so their key order.
fn copy_of<'py>(message: &Object<'py>, old: &Record, new: Record) -> FastResult<Object<'py>> {
    let is_same = equal(old, &new) && old.view().id() == new.view().id();
    Ok(new_message(message.py(), if is_same { old.clone() } else { new }, attachment_of(message))?)
}
