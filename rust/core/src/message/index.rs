//! The part index: the offsets of each part in a message's bytes, so that reading parses nothing.
//!
//! The scanner and the serializer record one `Entry` for each part, and the message's block keeps
//! them. `parts` reads a message through them.

use super::layout::offset;
use super::part::{Arguments, Body, Call, Content, Media, MediaKind, Part, Source, ToolResult};
use crate::json::Json;
use crate::json::simd::StrFlags;
use crate::json::text::JsonStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartKind {
    Text,
    Thinking,
    Media(MediaKind),
    Call,
    Result,
    Raw,
    Unknown,
}

/// The last slot, which holds `extensions` and any unknown members.
pub(super) const REST: usize = 4;
const IS_ERROR: &str = r#","is_error":true"#;
const EXTENSIONS: &str = r#","extensions":"#;

/// A part's members, as adjacent slots. Each is `,"key":value`, or empty if it is unset.
///
/// | Kind | Slots, before `REST` |
/// | --- | --- |
/// | text, thinking, unknown | the text or the type, with no key |
/// | media | the source, `mime_type`, `filename` |
/// | call | `id`, `name`, `arguments` or `raw_arguments` |
/// | result | `id`, `name`, `value`, `content` |
/// | raw | `provider`, `data` |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    bounds: [u32; REST + 2],
    pub kind: PartKind,
    /// Two bits of `StrFlags` for each slot that holds a string.
    flags: u8,
    /// For media, its `Source`. For a call, 1 if its arguments are invalid. For a result, 1 if it
    /// is an error: `REST` then starts with the `is_error` member.
    pub(super) variant: u8,
    pub(super) has_unknown_members: bool,
}

impl Entry {
    #[inline(always)]
    pub(super) fn open(kind: PartKind, at: usize) -> Self {
        Self { bounds: [offset(at); _], kind, flags: 0, variant: 0, has_unknown_members: false }
    }

    /// End a slot. Those after it are empty until they are ended too.
    #[inline(always)]
    pub(super) fn close(&mut self, slot: usize, at: usize, flags: StrFlags) {
        self.bounds[slot + 1..].fill(offset(at));
        if slot < REST {
            self.flags |= flags.bits() << (2 * slot);
        }
    }

    #[inline(always)]
    fn slot<'a>(&self, slot: usize, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.bounds[slot] as usize..self.bounds[slot + 1] as usize]
    }

    #[inline(always)]
    pub(super) fn part<'a>(&self, bytes: &'a [u8]) -> Part<'a> {
        let text = |slot: usize, quoted: Json<'a>| JsonStr {
            content: quoted.inside(),
            flags: StrFlags::from_bits(self.flags >> (2 * slot)),
        };
        let value = |slot, key: &str| self.slot(slot, bytes).get(key.len() + 4..).map(Json);
        let string = |slot, key| value(slot, key).map(|quoted| text(slot, quoted));
        let set = |slot, key| string(slot, key).unwrap_or_default();
        let bare = || text(0, Json(self.slot(0, bytes)));
        let mut rest = self.slot(REST, bytes);
        let body = match self.kind {
            PartKind::Text => Body::Text(bare()),
            PartKind::Thinking => Body::Thinking(bare()),
            PartKind::Media(kind) => {
                let source = Source::ALL[usize::from(self.variant)];
                let (mime_type, filename) = (string(1, "mime_type"), string(2, "filename"));
                Body::Media(Media {
                    kind,
                    source,
                    value: set(0, source.key()),
                    mime_type,
                    filename,
                })
            }
            PartKind::Call => {
                let arguments = match self.variant {
                    0 => value(2, "arguments").map_or(Arguments::NONE, Arguments::Object),
                    _ => Arguments::Invalid(set(2, "raw_arguments")),
                };
                Body::Call(Call { id: string(0, "id"), name: set(1, "name"), arguments })
            }
            PartKind::Result => {
                let content = match value(3, "content") {
                    None => Content::None,
                    Some(list @ Json([b'[', ..])) => Content::List(list),
                    Some(quoted) => Content::Text(text(3, quoted)),
                };
                let (id, name, is_error) = (string(0, "id"), string(1, "name"), self.variant == 1);
                rest = &rest[usize::from(is_error) * IS_ERROR.len()..];
                Body::Result(ToolResult { id, name, value: value(2, "value"), content, is_error })
            }
            PartKind::Raw => Body::Raw { provider: set(0, "provider"), data: value(1, "data") },
            PartKind::Unknown => {
                return Part { unknown_members: rest, ..Body::Unknown(bare()).into() };
            }
        };
        if self.has_unknown_members {
            return with_unknown_members(body, rest);
        }
        Part { extensions: rest.get(EXTENSIONS.len()..).map(Json), ..body.into() }
    }
}

#[cold]
fn with_unknown_members<'a>(body: Body<'a>, rest: &'a [u8]) -> Part<'a> {
    let Some(after) = rest.strip_prefix(EXTENSIONS.as_bytes()) else {
        return Part { body, extensions: None, unknown_members: rest };
    };
    let extensions = Json::leading(after);
    Part { body, extensions: Some(extensions), unknown_members: &after[extensions.0.len()..] }
}
