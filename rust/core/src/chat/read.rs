//! OpenAI chat messages to stored ones.

use std::ops::Range;

use super::is_web_url;
use crate::json::respell::Reader;
use crate::json::tape::Tape;
use crate::json::{Json, Type, enclose};
use crate::memory::Buffer;
use crate::message::packer::{Packed, Packer};
use crate::message::part::push_object_in;
use crate::message::record::{Layout, Role, offset};
use crate::message::scan::Scanner;
use crate::message::schema;
use crate::message::uuid7::{OPENING_LENGTH, open_message};
use crate::message::vocabulary::is_base64;

/// The messages of an array, an envelope with nothing else, or lines.
pub fn decode(input: &[u8]) -> Option<Packed> {
    let mut decoder = Decoder {
        reader: Reader::new(input),
        scanner: Scanner::default(),
        packer: Packer::new(input),
        values: Buffer::new(),
        calls: Buffer::new(),
        text: Buffer::new(),
    };
    decoder.document()?;
    decoder.reader.peek().is_none().then(|| decoder.packer.finish())
}

struct Decoder<'a> {
    reader: Reader<'a>,
    scanner: Scanner,
    packer: Packer<'a>,
    /// The respelled values of the message being read.
    values: Buffer,
    /// Its calls in their stored form, each led by a comma.
    calls: Buffer,
    text: Buffer,
}

/// Where a value lies in `values`. An empty one is absent or null.
type Slot = Range<usize>;

#[derive(Default)]
struct Members {
    role: Slot,
    content: Slot,
    reasoning: Slot,
    name: Slot,
    call_id: Slot,
}

impl<'a> Decoder<'a> {
    fn document(&mut self) -> Option<()> {
        if self.reader.peek()? == b'[' {
            return self.each_item(Self::message);
        }
        let start = self.reader.at;
        if self.reader.take(b'{') && self.key()? == b"messages" {
            self.each_item(Self::message)?;
            return self.reader.take(b'}').then_some(());
        }
        self.reader.at = start;
        loop {
            self.message()?;
            let end = self.reader.at;
            if self.reader.peek().is_none() {
                return Some(());
            }
            self.reader.input[end..self.reader.at].contains(&b'\n').then_some(())?;
        }
    }

    #[inline(always)]
    fn each_item(&mut self, read: impl Fn(&mut Self) -> Option<()>) -> Option<()> {
        (self.reader.peek()? == b'[').then_some(())?;
        let mut first = true;
        while self.reader.has_next(b']', std::mem::take(&mut first)).ok()? {
            read(self)?;
        }
        Some(())
    }

    /// `read` is given each key, and must take its value and name it by a bit of its own.
    #[inline(always)]
    fn each_member(&mut self, mut read: impl FnMut(&mut Self, &[u8]) -> Option<u32>) -> Option<()> {
        (self.reader.peek()? == b'{').then_some(())?;
        let mut seen = 0;
        while self.reader.has_next(b'}', seen == 0).ok()? {
            let key = self.key()?;
            let bit = 1 << read(self, key)?;
            (seen & bit == 0).then_some(())?;
            seen |= bit;
        }
        Some(())
    }

    /// A key as it is written. One with an escape matches no known key, and so is given up on.
    #[inline(always)]
    fn key(&mut self) -> Option<&'a [u8]> {
        self.reader.take(b'"').then_some(())?;
        let rest = self.reader.rest();
        let length = rest.iter().take(24).position(|byte| *byte == b'"')?;
        self.reader.at += length + 1;
        self.reader.take(b':').then(|| &rest[..length])
    }

    #[inline(always)]
    fn take_null(&mut self) -> bool {
        let found = self.reader.peek() == Some(b'n') && self.reader.rest().starts_with(b"null");
        self.reader.at += 4 * usize::from(found);
        found
    }

    #[inline(always)]
    fn value(&mut self) -> Option<Slot> {
        let start = self.values.len();
        if !self.take_null() {
            self.reader.value(1, &mut self.values).ok()?;
        }
        Some(start..self.values.len())
    }

    /// A string that is not empty, or null.
    #[inline(always)]
    fn word(&mut self) -> Option<Slot> {
        let slot = self.value()?;
        (slot.is_empty() || (slot.len() > 2 && self.values[slot.start] == b'"')).then_some(slot)
    }

    #[inline(always)]
    fn message(&mut self) -> Option<()> {
        let rest = self.reader.rest();
        let layout = match self.scanner.plain_message_without_id(rest) {
            Some(layout) if !matches!(layout.role, Role::Tool | Role::Other) => layout,
            _ => return self.other_message(),
        };
        let start = self.packer.begin_staged();
        open_message(&mut self.packer.staged);
        self.packer.staged.push(b',');
        self.packer.staged.extend_from_slice(&rest[1..layout.length as usize]);
        self.reader.at += layout.length as usize;
        let moved = |position: u32| offset(position as usize + OPENING_LENGTH);
        let layout = Layout {
            length: moved(layout.length),
            body: moved(layout.body),
            text_start: moved(layout.text_start),
            text_end: moved(layout.text_end),
            tail: moved(layout.tail),
            ..layout
        };
        (!layout.is_too_large()).then(|| self.packer.add_staged(start, layout, &[]))
    }

    fn other_message(&mut self) -> Option<()> {
        self.values.clear();
        self.calls.clear();
        let mut members = Members::default();
        self.each_member(|this, key| this.member(key, &mut members))?;
        let start = self.packer.begin_staged();
        open_message(&mut self.packer.staged);
        let value = |slot: Slot| &self.values[slot];
        let Members { role, content, reasoning, name, call_id } = members;
        let [role, content, reasoning, name, call_id] =
            [role, content, reasoning, name, call_id].map(value);
        let out = &mut self.packer.staged;
        push_member(b",\"role\":", role, out);
        if role == b"\"tool\"" {
            let is_usual = !call_id.is_empty() && content.first() == Some(&b'"');
            (is_usual && reasoning.is_empty() && self.calls.is_empty()).then_some(())?;
            push_member(br#","content":[{"type":"tool_result","id":"#, call_id, out);
            push_member(b",\"name\":", name, out);
            push_member(b",\"content\":", content, out);
            out.extend_from_slice(b"}]");
        } else {
            let is_known =
                matches!(role, b"\"user\"" | b"\"assistant\"" | b"\"system\"" | b"\"developer\"");
            (is_known && call_id.is_empty()).then_some(())?;
            out.extend_from_slice(b",\"content\":");
            match content {
                // Beside calls, empty text is no text. Beside reasoning, it depends on the format.
                b"\"\"" if !self.calls.is_empty() => out.extend_from_slice(b"null"),
                b"\"\"" if !reasoning.is_empty() => return None,
                [] => out.extend_from_slice(b"null"),
                [b'"', ..] => out.extend_from_slice(content),
                [b'[', ..] => push_parts(Json(content), out)?,
                _ => return None,
            }
            push_member(b",\"reasoning_content\":", reasoning, out);
            if !self.calls.is_empty() {
                enclose(0, *b"[]", &mut self.calls);
                push_member(b",\"tools\":", &self.calls, out);
            }
            push_member(b",\"name\":", name, out);
        }
        out.push(b'}');
        let layout = self.scanner.message(&out[start..]).or_else(|| {
            let (message, entries) = (out.split_off(start), &mut self.scanner.entries);
            schema::push_message(Tape::read(&message).ok()?.root(), true, out, entries).ok()
        })?;
        self.packer.add_staged(start, layout, &self.scanner.entries);
        Some(())
    }

    #[inline(always)]
    fn member(&mut self, key: &[u8], members: &mut Members) -> Option<u32> {
        let mut keep = |slot: Option<Slot>, place: fn(&mut Members) -> &mut Slot| {
            slot.map(|slot| *place(members) = slot)
        };
        match key {
            b"role" => keep(self.word(), |members| &mut members.role).and(Some(0)),
            b"content" => keep(self.value(), |members| &mut members.content).and(Some(1)),
            b"reasoning_content" => {
                keep(self.word(), |members| &mut members.reasoning).and(Some(2))
            }
            b"name" => keep(self.word(), |members| &mut members.name).and(Some(3)),
            b"tool_call_id" => keep(self.word(), |members| &mut members.call_id).and(Some(4)),
            b"tool_calls" if self.take_null() => Some(5),
            b"tool_calls" => self.each_item(Self::call).and(Some(5)),
            // An SDK's reply, dumped whole, has these with nothing in them.
            b"refusal" if self.take_null() => Some(6),
            b"audio" if self.take_null() => Some(7),
            b"function_call" if self.take_null() => Some(8),
            b"annotations" if self.take_null() => Some(9),
            b"annotations" => self.each_item(|_| None).and(Some(9)),
            _ => None,
        }
    }

    fn call(&mut self) -> Option<()> {
        let [mut id, mut kind, mut name, mut arguments] = [const { 0..0 }; 4];
        self.each_member(|this, key| match key {
            b"id" => this.word().map(|slot| id = slot).and(Some(0)),
            b"type" => this.word().map(|slot| kind = slot).and(Some(1)),
            b"function" => this
                .each_member(|this, key| match key {
                    b"name" => this.word().map(|slot| name = slot).and(Some(0)),
                    b"arguments" => this.value().map(|slot| arguments = slot).and(Some(1)),
                    _ => None,
                })
                .and(Some(2)),
            _ => None,
        })?;
        let [id, kind, name, arguments] =
            [id, kind, name, arguments].map(|slot| &self.values[slot]);
        let is_whole = !id.is_empty() && !name.is_empty() && arguments.first() == Some(&b'"');
        (is_whole && kind == b"\"function\"").then_some(())?;
        push_member(b",{\"id\":", id, &mut self.calls);
        push_member(b",\"name\":", name, &mut self.calls);
        let member = self.calls.len();
        self.calls.extend_from_slice(b",\"arguments\":");
        if !push_object_in(Json(arguments).string(), &mut self.text, &mut self.calls) {
            self.calls.truncate(member);
            push_member(b",\"raw_arguments\":", arguments, &mut self.calls);
        }
        self.calls.push(b'}');
        Some(())
    }
}

#[inline(always)]
fn push_member<const N: usize>(opening: &[u8; N], value: &[u8], out: &mut Buffer) {
    if !value.is_empty() {
        out.extend_from_slice(opening);
        out.extend_from_slice(value);
    }
}

fn push_parts(parts: Json<'_>, out: &mut Buffer) -> Option<()> {
    let (start, mut count) = (out.len(), 0);
    for part in parts.items() {
        out.push(b',');
        push_part(part, out)?;
        count += 1;
    }
    match out[start..] {
        [] | [b',', b'"', b'"'] => return None,
        [b',', b'"', ..] if count == 1 => _ = out.drain(start..=start),
        _ => enclose(start, *b"[]", out),
    }
    Some(())
}

fn push_part(part: Json<'_>, out: &mut Buffer) -> Option<()> {
    (part.kind() == Type::Object).then_some(())?;
    let mut members = part.members();
    let ([(b"type", kind), (key, value)] | [(key, value), (b"type", kind)], None) =
        ([members.next()?, members.next()?], members.next())
    else {
        return None;
    };
    match (kind.0, key, value.kind()) {
        (b"\"text\"", b"text", Type::String) => out.extend_from_slice(value.0),
        (b"\"image_url\"", b"image_url", Type::Object) => {
            let mut members = value.members();
            let (Some((b"url", url)), None) = (members.next(), members.next()) else { return None };
            (url.kind() == Type::String).then_some(())?;
            push_image(url.inside(), out)?;
        }
        _ => return None,
    }
    Some(())
}

fn push_image(url: &[u8], out: &mut Buffer) -> Option<()> {
    let pieces: &[&[u8]] = if is_web_url(url) {
        &[br#"{"type":"image","url":""#, url, b"\"}"]
    } else {
        let rest = url.strip_prefix(b"data:")?;
        let (header, data) = rest.split_at(rest.iter().position(|byte| *byte == b',')? + 1);
        let mime_type = header.strip_suffix(b";base64,").filter(|name| !name.is_empty())?;
        is_base64(data).then_some(())?;
        &[br#"{"type":"image","data":""#, data, br#"","mime_type":""#, mime_type, b"\"}"]
    };
    for piece in pieces {
        out.extend_from_slice(piece);
    }
    Some(())
}
