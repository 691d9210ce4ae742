//! `View`: read access to a stored message. Nothing here can fail, because loading checked it.
//! Python counterparts: `_pure/record.py` and `message/views.py`.

use super::draft::Draft;
use super::index::{Entry, PartKind};
use super::layout::{Layout, MessageFlags, Shape};
use super::part::{Body, Part, ToolResult};
use super::parts::Parts;
use super::role::Role;
use super::usage::Usage;
use crate::json::text::JsonStr;
use crate::json::{Json, Type, leading_string};
use crate::memory::Buffer;

/// A borrowed message. Unlike its `Record`, it may go to another thread.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) entries: Option<&'a [Entry]>,
    pub(super) layout: &'a Layout,
}

/// A segment of a message's text.
#[derive(Clone, Copy, Debug)]
pub enum TextSegment<'a> {
    String(JsonStr<'a>),
    /// A result's value, whose JSON is its text.
    Json(&'a [u8]),
    Newline,
}

impl<'a> View<'a> {
    pub fn json(self) -> Json<'a> {
        Json(self.bytes)
    }

    pub fn id(self) -> JsonStr<'a> {
        leading_string(&self.bytes[br#"{"id":"#.len()..])
    }

    #[inline(always)]
    pub fn role(self) -> Role {
        self.layout.role
    }

    pub fn role_name(self) -> JsonStr<'a> {
        leading_string(&self.bytes[self.layout.body as usize + br#""role":"#.len()..])
    }

    /// The JSON from the key `role` to the end.
    #[inline(always)]
    pub fn after_id(self) -> &'a [u8] {
        &self.bytes[self.layout.body as usize..]
    }

    #[inline(always)]
    pub fn has(self, flag: MessageFlags) -> bool {
        self.layout.flags.has(flag)
    }

    /// Whether it has a role and one string of content, and nothing else.
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        self.layout.shape == Shape::Plain
    }

    #[inline(always)]
    pub fn parts(self) -> Parts<'a> {
        match self.entries {
            _ if self.is_plain() => Parts::single_text(self.simple_text()),
            Some(entries) => Parts::indexed(self.bytes, entries),
            None => Parts::of_message(self.bytes),
        }
    }

    /// The text, if it is one string whose place is known.
    #[inline(always)]
    pub fn simple_text(self) -> Option<JsonStr<'a>> {
        self.layout.simple_text(self.bytes)
    }

    /// The texts and the results' texts. An assistant's adjacent texts are one run of prose.
    pub fn text_segments(self) -> Buffer<TextSegment<'a>> {
        let (mut segments, mut after_text, mut is_first) = (Buffer::new(), false, true);
        for part in self.parts().iter() {
            let is_text = matches!(part.body, Body::Text(_));
            if is_text || matches!(part.body, Body::Result(_)) {
                let continues = after_text && is_text && self.role() == Role::Assistant;
                if !std::mem::take(&mut is_first) && !continues {
                    segments.push(TextSegment::Newline);
                }
            }
            match part.body {
                Body::Text(text) => segments.push(TextSegment::String(text)),
                Body::Result(result) => push_result(&result, &mut segments),
                _ => {}
            }
            after_text = is_text;
        }
        segments
    }

    pub fn has_part(self, is_wanted: impl Fn(PartKind) -> bool) -> bool {
        let parts = self.parts();
        (0..parts.len()).any(|position| is_wanted(parts.kind(position)))
    }

    #[inline]
    pub fn usage(self) -> Option<Usage<'a>> {
        Some(Usage::leading(self.tail().strip_prefix(br#","usage":"#)?).0)
    }

    /// One of the members that follow the parts: from `usage` on.
    pub fn member(self, key: &[u8]) -> Option<Json<'a>> {
        members_from(self.tail()).find(|found| found.0 == key).map(|found| found.1)
    }

    /// Several of those, in one pass.
    #[inline(always)]
    pub fn members<const N: usize>(self, keys: [&[u8]; N]) -> [Option<Json<'a>>; N] {
        let mut found = [None; N];
        // Most messages have none, and their bytes need not be fetched from memory.
        if self.layout.tail + 1 == self.layout.length {
            return found;
        }
        for (key, value, _) in members_from(self.tail()) {
            if let Some(at) = keys.iter().position(|wanted| *wanted == key) {
                found[at] = Some(value);
            }
        }
        found
    }

    /// A draft with this message's fields and the given parts. Building it gives a changed copy.
    pub fn draft(self, parts: &'a [Part<'a>]) -> Draft<'a> {
        let mut draft = Draft {
            id: Some(self.id()),
            role: if self.role() == Role::Other {
                self.role_name()
            } else {
                self.role().json_str()
            },
            parts,
            compaction: self.has(MessageFlags::COMPACTION),
            instructions: self.has(MessageFlags::INSTRUCTIONS),
            ..Draft::default()
        };
        for (key, value, from_here) in members_from(self.tail()) {
            match key {
                b"usage" => {
                    let (usage, rest) = Usage::leading(value.0);
                    let unknown_members = if rest == b"{}" { b"" } else { &rest[..rest.len() - 1] };
                    draft.usage = Some(Usage { unknown_members, ..usage });
                }
                b"name" => draft.name = Some(value.string()),
                b"model" => draft.model = Some(value.string()),
                b"stop_reason" => draft.stop_reason = Some(value.string()),
                b"annotations" => draft.annotations = Some(value),
                b"metadata" => draft.metadata = Some(value),
                b"extensions" => draft.extensions = Some(value),
                _ => return Draft { unknown_members: &from_here[..from_here.len() - 1], ..draft },
            }
        }
        draft
    }

    #[inline(always)]
    fn tail(self) -> &'a [u8] {
        &self.bytes[self.layout.tail as usize..]
    }
}

fn push_result<'a>(result: &ToolResult<'a>, segments: &mut Buffer<TextSegment<'a>>) {
    let start = segments.len();
    for part in result.content.parts().iter() {
        if let Body::Text(text) = part.body {
            if segments.len() > start {
                segments.push(TextSegment::Newline);
            }
            segments.push(TextSegment::String(text));
        }
    }
    if segments.len() == start {
        segments.extend(result.value.map(|value| match value.kind() {
            Type::String => TextSegment::String(value.string()),
            _ => TextSegment::Json(value.0),
        }));
    }
}

/// Iterate over a run of `,"key":value`. Each item also has the bytes from that member on.
fn members_from(mut rest: &[u8]) -> impl Iterator<Item = (&[u8], Json<'_>, &[u8])> {
    std::iter::from_fn(move || {
        let from = rest.strip_prefix(b",")?;
        let key = leading_string(from).content;
        let value = Json::leading(&from[key.len() + 3..]);
        let member = rest;
        rest = &from[key.len() + 3 + value.0.len()..];
        Some((key, value, member))
    })
}
