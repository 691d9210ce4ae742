//! The fast path of loading: accepts a message that is valid and already in canonical form.
//!
//! It checks every byte, expects the keys in their stored order, and reports no errors. On anything
//! else it gives up, and `normalize` and `schema` decide. So it may refuse a valid message, but
//! must never accept one that they would refuse or change.

use super::index::{Entry, PartKind, REST};
use super::layout::{Layout, MessageFlags, Shape, offset};
use super::part::{MediaKind, Source};
use super::role::Role;
use super::uuid7::{Uuid, is_plain_id};
use super::vocabulary::{USAGE_KEYS, is_base64};
use crate::json::keys::any_repeated;
use crate::json::simd::{StrFlags, kernels};
use crate::json::text::is_canonical_unicode_escape;
use crate::json::{Json, number};
use crate::limits::{MAX_COUNT, MAX_DIGITS, MAX_FREE_DEPTH};
use crate::memory::Buffer;

/// Scratch space, kept between messages.
#[derive(Default)]
pub(crate) struct Scanner {
    /// The index of the last message accepted.
    pub entries: Buffer<Entry>,
    keys: Buffer<(usize, usize)>,
    float: Buffer,
}

impl Scanner {
    /// The layout of the stored message that `bytes` start with.
    #[inline(always)]
    pub fn message(&mut self, bytes: &[u8]) -> Option<Layout> {
        let mut scan = Scan::new(self, bytes);
        scan.expect(br#"{"id":""#)?;
        scan.id()?;
        scan.expect(b",")?;
        scan.body()
    }

    /// Index a stored list of parts.
    pub fn list(&mut self, bytes: &[u8]) -> Option<()> {
        let mut scan = Scan::new(self, bytes);
        scan.expect(b"[")?;
        scan.parts(false).map(drop)
    }
}

/// The bytes as `Json`, if they are one value in canonical form, within the depth of free-form
/// JSON.
pub fn free_form(bytes: &[u8]) -> Option<Json<'_>> {
    let mut scanner = Scanner::default();
    let mut scan = Scan::new(&mut scanner, bytes);
    scan.value(0)?;
    (scan.at == bytes.len()).then_some(Json(bytes))
}

#[derive(Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
    flags: StrFlags,
}

impl Span {
    #[inline(always)]
    fn entry(self, kind: PartKind) -> Entry {
        let mut entry = Entry::open(kind, self.start - 1);
        entry.close(0, self.end + 1, self.flags);
        entry
    }
}

/// A bare part has no extensions. In some positions the canonical form has a shorter way to write
/// it.
#[derive(Clone, Copy, PartialEq)]
enum PartShape {
    BareText,
    BareThinking,
    Other,
}

struct Scan<'a> {
    scratch: &'a mut Scanner,
    bytes: &'a [u8],
    at: usize,
    layout: Layout,
    has_text: bool,
}

impl<'a> Scan<'a> {
    #[inline(always)]
    fn new(scratch: &'a mut Scanner, bytes: &'a [u8]) -> Self {
        scratch.entries.clear();
        let layout = Layout { shape: Shape::Simple, ..Layout::default() };
        Self { scratch, bytes, at: 0, layout, has_text: false }
    }

    #[inline(always)]
    fn take<const N: usize>(&mut self, literal: &[u8; N]) -> bool {
        let found = self.bytes.get(self.at..self.at + N).is_some_and(|next| next == literal);
        if found {
            self.at += N;
        }
        found
    }

    #[inline(always)]
    fn expect<const N: usize>(&mut self, literal: &[u8; N]) -> Option<()> {
        self.take(literal).then_some(())
    }

    /// Step over a string whose opening quote has been taken.
    #[inline(always)]
    fn string(&mut self) -> Option<Span> {
        let start = self.at;
        let mut stop = kernels().scan(self.bytes, start);
        let mut flags = stop.flags;
        while *self.bytes.get(stop.at)? != b'"' {
            is_canonical_unicode_escape(&self.bytes[stop.at..]).then_some(())?;
            self.layout.flags.set(MessageFlags::SURROGATE, self.bytes[stop.at + 2] == b'd');
            stop = kernels().scan(self.bytes, stop.at + 6);
            flags |= stop.flags;
            flags |= StrFlags::ESCAPED;
        }
        if flags.has(StrFlags::NON_ASCII) {
            simdutf8::basic::from_utf8(&self.bytes[start..stop.at]).ok()?;
        }
        self.at = stop.at + 1;
        Some(Span { start, end: stop.at, flags })
    }

    /// Step over a member with a string value, if `opening` is next.
    #[inline(always)]
    fn optional_string<const N: usize>(&mut self, opening: &[u8; N]) -> Option<()> {
        if self.take(opening) {
            self.string()?;
        }
        Some(())
    }

    /// As `optional_string`, for a slot of a part's entry.
    #[inline(always)]
    fn string_slot<const N: usize>(
        &mut self,
        entry: &mut Entry,
        slot: usize,
        opening: &[u8; N],
    ) -> Option<bool> {
        let found = self.take(opening);
        if found {
            let string = self.string()?;
            entry.close(slot, self.at, string.flags);
        }
        Some(found)
    }

    #[inline(always)]
    fn id(&mut self) -> Option<()> {
        // Nearly every id is a UUID. Knowing its length lets the CPU go on before it is checked.
        if let Some([id @ .., b'"']) =
            self.bytes[self.at..].first_chunk::<{ size_of::<Uuid>() + 1 }>()
            && is_plain_id(id)
        {
            self.at += size_of::<Uuid>() + 1;
            return Some(());
        }
        let id = self.string()?;
        (id.end > id.start).then_some(())
    }

    #[inline(always)]
    fn body(mut self) -> Option<Layout> {
        self.role_member()?;
        if !self.take(br#","content":""#) {
            self.other_content()?;
        } else if !self.plain_content()? {
            self.after_content(false)?;
        }
        self.finish()
    }

    #[inline(always)]
    fn finish(mut self) -> Option<Layout> {
        self.layout.length = offset(self.at);
        (!self.layout.is_too_large()).then_some(self.layout)
    }

    /// Step over a string of content, and say whether the message ends there.
    #[inline(always)]
    fn plain_content(&mut self) -> Option<bool> {
        let text = self.string()?;
        self.record_text(text);
        let ends = self.take(b"}");
        if ends {
            (self.layout.shape, self.layout.tail) = (Shape::Plain, offset(self.at - 1));
        } else {
            self.scratch.entries.push(text.entry(PartKind::Text));
        }
        Some(ends)
    }

    #[inline(always)]
    fn role_member(&mut self) -> Option<()> {
        self.layout.body = offset(self.at);
        self.expect(br#""role":""#)?;
        self.layout.role = self.role()?;
        Some(())
    }

    #[inline(always)]
    fn role(&mut self) -> Option<Role> {
        if self.take(b"user\"") {
            Some(Role::User)
        } else if self.take(b"assistant\"") {
            Some(Role::Assistant)
        } else if self.take(b"tool\"") {
            Some(Role::Tool)
        } else if self.take(b"system\"") {
            Some(Role::System)
        } else {
            let name = self.string()?;
            let name = &self.bytes[name.start..name.end];
            (!name.is_empty() && Role::of(name) == Role::Other).then_some(Role::Other)
        }
    }

    #[inline(always)]
    fn record_text(&mut self, text: Span) {
        if self.has_text {
            self.layout.shape = Shape::Fragmented;
        }
        self.has_text = true;
        self.layout.text_start = offset(text.start);
        self.layout.text_end = offset(text.end);
        self.layout.text_flags = text.flags;
    }

    fn other_content(&mut self) -> Option<()> {
        if self.take(br#","content":null"#) {
            return self.after_content(false);
        }
        self.expect(br#","content":["#)?;
        let first = self.parts(false)?;
        self.after_content(first == PartShape::BareThinking)
    }

    fn after_content(&mut self, needs_reasoning: bool) -> Option<()> {
        if self.take(br#","reasoning_content":""#) {
            let entry = self.string()?.entry(PartKind::Thinking);
            self.scratch.entries.insert(0, entry);
        } else if needs_reasoning {
            return None;
        }
        self.layout.tail = offset(self.at);
        if self.take(b"}") {
            return Some(());
        }
        let flags = [self.take(br#","compaction":true"#), self.take(br#","instructions":true"#)];
        self.layout.flags.set(MessageFlags::COMPACTION, flags[0]);
        self.layout.flags.set(MessageFlags::INSTRUCTIONS, flags[1]);
        if self.take(br#","tools":["#) {
            self.calls()?;
        }
        self.layout.tail = offset(self.at);
        if self.take(b"}") {
            return Some(());
        }
        if self.take(br#","usage":{"#) {
            self.usage()?;
        }
        self.optional_string(br#","name":""#)?;
        self.optional_string(br#","model":""#)?;
        self.optional_string(br#","stop_reason":""#)?;
        if self.take(br#","annotations":"#) {
            self.collection(b'[')?;
        }
        if self.take(br#","metadata":"#) {
            self.collection(b'{')?;
        }
        self.extensions()?;
        self.expect(b"}")
    }

    /// Step over a list of parts whose bracket has been taken. Returns what the first was.
    fn parts(&mut self, in_result: bool) -> Option<PartShape> {
        let first = self.part(in_result)?;
        if self.take(b"]") {
            return (first != PartShape::BareText).then_some(first);
        }
        while self.take(b",") {
            self.part(in_result)?;
        }
        self.expect(b"]").map(|()| first)
    }

    fn part(&mut self, in_result: bool) -> Option<PartShape> {
        if self.take(b"\"") {
            let text = self.string()?;
            self.record_text(text);
            if !in_result {
                self.scratch.entries.push(text.entry(PartKind::Text));
            }
            return Some(PartShape::BareText);
        }
        self.expect(br#"{"type":""#)?;
        let mut seen = PartShape::Other;
        let mut entry = if !in_result && self.take(b"tool_result\"") {
            self.result()?
        } else if !in_result && self.take(br#"thinking","text":""#) {
            let text = self.string()?;
            if self.bytes.get(self.at) == Some(&b'}') {
                seen = PartShape::BareThinking;
            }
            text.entry(PartKind::Thinking)
        } else if self.take(br#"text","text":""#) {
            let text = self.string()?;
            self.record_text(text);
            (!self.take(b"}")).then(|| text.entry(PartKind::Text))?
        } else if self.take(b"raw\"") {
            self.raw()?
        } else {
            self.media()?
        };
        self.extensions()?;
        entry.close(REST, self.at, StrFlags::default());
        if !in_result {
            self.scratch.entries.push(entry);
        }
        self.expect(b"}").map(|()| seen)
    }

    #[inline(always)]
    fn result(&mut self) -> Option<Entry> {
        matches!(self.layout.role, Role::Tool | Role::Assistant).then_some(())?;
        let mut entry = Entry::open(PartKind::Result, self.at);
        self.string_slot(&mut entry, 0, br#","id":""#)?;
        self.string_slot(&mut entry, 1, br#","name":""#)?;
        let (mut text, mut flags) = (None, StrFlags::default());
        if self.take(br#","value":""#) {
            text = Some(self.string()?);
        } else if self.take(br#","value":"#) {
            self.set_value()?;
        }
        entry.close(2, self.at, StrFlags::default());
        if self.take(br#","content":""#) {
            let content = self.string()?;
            (text, flags) = (Some(content), content.flags);
        } else if self.take(br#","content":["#) {
            self.parts(true)?;
            text = None;
        }
        entry.close(3, self.at, flags);
        match text {
            Some(text) => self.record_text(text),
            None => self.layout.shape = Shape::Fragmented,
        }
        entry.variant = u8::from(self.take(br#","is_error":true"#));
        Some(entry)
    }

    fn raw(&mut self) -> Option<Entry> {
        let mut entry = Entry::open(PartKind::Raw, self.at);
        self.string_slot(&mut entry, 0, br#","provider":""#)?.then_some(())?;
        if self.take(br#","data":"#) {
            self.set_value()?;
        }
        entry.close(1, self.at, StrFlags::default());
        Some(entry)
    }

    fn media(&mut self) -> Option<Entry> {
        let kind = MediaKind::ALL.into_iter().find(|kind| self.take_word(kind.name()))?;
        let mut entry = Entry::open(PartKind::Media(kind), self.at);
        self.expect(b",\"")?;
        let source = Source::ALL.into_iter().find(|source| self.take_word(source.key()))?;
        self.expect(b":\"")?;
        let value = self.string()?;
        (source != Source::Data || is_base64(&self.bytes[value.start..value.end])).then_some(())?;
        entry.variant = source as u8;
        entry.close(0, self.at, value.flags);
        self.string_slot(&mut entry, 1, br#","mime_type":""#)?;
        self.string_slot(&mut entry, 2, br#","filename":""#)?;
        Some(entry)
    }

    /// Step over the rest of a string, if it is `word`.
    fn take_word(&mut self, word: &str) -> bool {
        let after = self.bytes[self.at..].strip_prefix(word.as_bytes());
        let found = after.is_some_and(|after| after.starts_with(b"\""));
        self.at += usize::from(found) * (word.len() + 1);
        found
    }

    fn calls(&mut self) -> Option<()> {
        loop {
            let mut entry = Entry::open(PartKind::Call, self.at);
            let has_name = if self.string_slot(&mut entry, 0, br#"{"id":""#)? {
                self.string_slot(&mut entry, 1, br#","name":""#)?
            } else {
                self.string_slot(&mut entry, 1, br#"{"name":""#)?
            };
            (has_name && self.take(br#","arguments":"#)).then_some(())?;
            if !self.take(b"{}") {
                self.collection(b'{')?;
            }
            entry.close(2, self.at, StrFlags::default());
            self.extensions()?;
            entry.close(REST, self.at, StrFlags::default());
            self.scratch.entries.push(entry);
            self.expect(b"}")?;
            if !self.take(b",") {
                return self.expect(b"]");
            }
        }
    }

    fn usage(&mut self) -> Option<()> {
        (self.layout.role == Role::Assistant).then_some(())?;
        let (mut keys, mut has_total) = (USAGE_KEYS.iter(), false);
        loop {
            let rest = self.bytes[self.at..].strip_prefix(b"\"")?;
            let key = *keys.find(|key| rest.starts_with(key.as_bytes()))?;
            self.at += 1 + key.len();
            self.expect(b"\":")?;
            let token = number::token(&self.bytes[self.at..])?;
            let digits = std::str::from_utf8(&self.bytes[self.at..][..token.length]).ok()?;
            let count = digits.parse::<u64>().ok()?;
            (count <= MAX_COUNT && (count > 0 || key == "cost_nano_usd")).then_some(())?;
            self.at += token.length;
            has_total |= key == "total_tokens";
            if !self.take(b",") {
                return self.expect(b"}").filter(|()| has_total);
            }
        }
    }

    #[inline(always)]
    fn extensions(&mut self) -> Option<()> {
        if self.take(br#","extensions":"#) { self.collection(b'{') } else { Some(()) }
    }

    /// A free-form array or object that is not empty.
    fn collection(&mut self, bracket: u8) -> Option<()> {
        let [first, second] = *self.bytes[self.at..].first_chunk()?;
        (first == bracket && !matches!(second, b']' | b'}')).then_some(())?;
        self.set_value()
    }

    /// Free-form JSON other than null.
    fn set_value(&mut self) -> Option<()> {
        (!self.take(b"null")).then_some(())?;
        self.layout.flags.set(MessageFlags::FREE_FORM_JSON, true);
        self.scratch.keys.clear();
        self.value(0)
    }

    fn value(&mut self, depth: usize) -> Option<()> {
        if self.take(b"\"") {
            return self.string().map(drop);
        }
        match self.bytes.get(self.at)? {
            b'{' | b'[' if depth == MAX_FREE_DEPTH => None,
            b'{' => self.object(depth + 1),
            b'[' => self.array(depth + 1),
            b'n' => self.expect(b"null"),
            b't' => self.expect(b"true"),
            b'f' => self.expect(b"false"),
            _ => self.number(),
        }
    }

    fn array(&mut self, depth: usize) -> Option<()> {
        if self.take(b"[]") {
            return Some(());
        }
        loop {
            self.at += 1;
            self.value(depth)?;
            if self.bytes.get(self.at) != Some(&b',') {
                return self.expect(b"]");
            }
        }
    }

    fn object(&mut self, depth: usize) -> Option<()> {
        if self.take(b"{}") {
            return Some(());
        }
        let outer_keys = self.scratch.keys.len();
        loop {
            self.at += 1;
            self.expect(b"\"")?;
            let key = self.string()?;
            self.scratch.keys.push((key.start, key.end));
            self.expect(b":")?;
            self.value(depth)?;
            if self.bytes.get(self.at) != Some(&b',') {
                break;
            }
        }
        let keys = &self.scratch.keys[outer_keys..];
        (!any_repeated(keys, |&(start, end)| &self.bytes[start..end])).then_some(())?;
        self.scratch.keys.truncate(outer_keys);
        self.expect(b"}")
    }

    fn number(&mut self) -> Option<()> {
        let token = number::token(&self.bytes[self.at..])?;
        let text = &self.bytes[self.at..][..token.length];
        self.at += token.length;
        if !token.is_float {
            return (token.digits <= MAX_DIGITS && text != b"-0").then_some(());
        }
        self.scratch.float.clear();
        number::push_float(number::parse_float(text)?, &mut self.scratch.float);
        (*self.scratch.float == *text).then_some(())
    }
}
