//! A message as it is held: its stored bytes, in a block that its neighbours share.

use crate::json::simd::Traits;
use crate::json::text::Stored;
use crate::json::{Json, leading_string};
use crate::limits::MAX_MESSAGE_BYTES;
use crate::message::block::Block;

/// Small enough that a few kept messages pin little, large enough to be copied at full speed.
const BLOCK_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
    #[default]
    Other,
}

impl Role {
    pub const ALL: [Self; 5] = [Self::System, Self::User, Self::Assistant, Self::Tool, Self::Other];

    /// Known roles match in any case, and have other names.
    #[inline]
    pub fn of(name: &[u8]) -> Self {
        match name {
            b"user" => Self::User,
            b"assistant" => Self::Assistant,
            _ => Self::of_any_spelling(name),
        }
    }

    fn of_any_spelling(name: &[u8]) -> Self {
        let is = |known: &str| name.eq_ignore_ascii_case(known.as_bytes());
        if is("user") || is("human") {
            Self::User
        } else if is("assistant") || is("model") || is("ai") {
            Self::Assistant
        } else if is("tool") {
            Self::Tool
        } else if is("system") {
            Self::System
        } else {
            Self::Other
        }
    }

    pub fn name(self) -> Option<&'static str> {
        match self {
            Self::System => Some("system"),
            Self::User => Some("user"),
            Self::Assistant => Some("assistant"),
            Self::Tool => Some("tool"),
            Self::Other => None,
        }
    }
}

/// How much of a message is known without walking it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    /// A role and one string of content, and nothing else.
    Plain,
    /// Its text is the one string noted, and its calls are all in `tools`, with no extensions.
    Simple,
    /// As `Simple`, but its text must be gathered from several places.
    Pieced,
    /// Anything else, and anything with a lone surrogate.
    #[default]
    Unknown,
}

/// Where a message's fields are, counted from its first byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub length: u32,
    /// The `"role"` key, which is where comparing starts.
    pub body: u32,
    pub text_start: u32,
    pub text_end: u32,
    /// The array of `tools`, or 0.
    pub calls: u32,
    pub text_traits: Traits,
    pub role: Role,
    pub shape: Shape,
    /// With no free JSON, a value has one spelling, so that different bytes mean unequal.
    pub has_free_json: bool,
}

/// An offset within a message or block. One past the size limit stays past it.
#[inline(always)]
pub(crate) fn offset(position: usize) -> u32 {
    u32::try_from(position).unwrap_or(u32::MAX)
}

impl Layout {
    /// The least that can be said of any stored message.
    pub(crate) fn of_unscanned(message: &[u8]) -> Self {
        let body = leading_string(&message[6..]).content.len() + 9;
        Self {
            length: offset(message.len()),
            body: offset(body),
            role: Role::of(leading_string(&message[body + 7..]).content),
            has_free_json: true,
            ..Self::default()
        }
    }

    #[inline(always)]
    pub(crate) fn is_too_large(&self) -> bool {
        self.length as usize > MAX_MESSAGE_BYTES
    }
}

/// One checked message in its stored spelling.
#[derive(Clone, Debug)]
pub struct Record {
    pub(crate) block: Block,
    pub(crate) start: u32,
    /// The byte after the message in its block, kept here so that saving need not fetch it.
    pub(crate) followed_by: u8,
    pub layout: Layout,
}

impl Record {
    /// A message in a block of its own.
    pub(crate) fn alone(message: &[u8], layout: Layout) -> Self {
        Self { block: Block::copy_of(message), start: 0, followed_by: 0, layout }
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        self.block.get(self.start..self.end())
    }

    #[inline(always)]
    pub(crate) fn end(&self) -> u32 {
        self.start + self.layout.length
    }

    /// Whether `next` comes right after this message and one byte more, in the same block.
    #[inline(always)]
    pub(crate) fn is_followed_by(&self, next: &Self) -> bool {
        self.end() + 1 == next.start && self.block.address() == next.block.address()
    }

    /// Everything after the id.
    #[inline(always)]
    pub fn body(&self) -> &[u8] {
        &self.bytes()[self.layout.body as usize..]
    }

    pub fn json(&self) -> Json<'_> {
        Json(self.bytes())
    }

    pub fn id(&self) -> Stored<'_> {
        leading_string(&self.bytes()[6..])
    }

    pub fn role_name(&self) -> Stored<'_> {
        leading_string(&self.body()[7..])
    }
}

/// Packs messages into blocks as they are read.
///
/// Messages that lie side by side in the input are copied straight from it, in one go.
/// Others are written to `staged` first.
pub(crate) struct Packer<'a> {
    input: &'a [u8],
    /// The stretch of the input that the waiting messages lie in, if they lie in the input.
    stretch: std::ops::Range<usize>,
    pub staged: Vec<u8>,
    waiting: Vec<(u32, Layout)>,
    records: Vec<Record>,
}

impl<'a> Packer<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        Self { input, stretch: 0..0, staged: Vec::new(), waiting: Vec::new(), records: Vec::new() }
    }

    /// Add the stored message that starts at `start` in the input.
    #[inline(always)]
    pub fn add_from_input(&mut self, start: usize, layout: Layout) {
        let end = start + layout.length as usize;
        if end - self.stretch.start > BLOCK_BYTES || start != self.stretch.end + 1 {
            self.add_apart(start, layout);
        } else {
            self.waiting.push((offset(start - self.stretch.start), layout));
            self.stretch.end = end;
        }
    }

    fn add_apart(&mut self, start: usize, layout: Layout) {
        let end = start + layout.length as usize;
        let after_gap = !self.stretch.is_empty() && start != self.stretch.end + 1;
        let has_room = self.staged.len() + (end - start) <= BLOCK_BYTES;
        if after_gap || (!self.staged.is_empty() && has_room) {
            let staged_at = self.begin_staged();
            self.staged.extend_from_slice(&self.input[start..end]);
            self.add_staged(staged_at, layout);
        } else {
            self.seal();
            self.stretch = start..end;
            self.waiting.push((0, layout));
        }
    }

    /// Make ready for a message to be written to `staged`, and say where it will start.
    #[inline]
    pub fn begin_staged(&mut self) -> usize {
        if self.stretch.len() + self.staged.len() > BLOCK_BYTES {
            self.seal();
        }
        if !self.stretch.is_empty() {
            self.staged.extend_from_slice(&self.input[std::mem::take(&mut self.stretch)]);
            self.staged.push(b',');
        }
        self.staged.len()
    }

    /// Add the message that was written to `staged` from `start` to its end.
    #[inline]
    pub fn add_staged(&mut self, mut start: usize, layout: Layout) {
        if self.staged.len() > BLOCK_BYTES && start > 0 {
            // It overflows the block, so it opens the next one.
            Self::share(&self.staged[..start], &mut self.waiting, &mut self.records);
            self.staged.drain(..start);
            start = 0;
        }
        self.waiting.push((offset(start), layout));
        self.staged.push(b',');
    }

    pub fn finish(mut self) -> Vec<Record> {
        self.seal();
        self.records
    }

    fn seal(&mut self) {
        let stretch = &self.input[std::mem::take(&mut self.stretch)];
        let bytes = if stretch.is_empty() { &self.staged } else { stretch };
        Self::share(bytes, &mut self.waiting, &mut self.records);
        self.staged.clear();
    }

    fn share(bytes: &[u8], waiting: &mut Vec<(u32, Layout)>, records: &mut Vec<Record>) {
        if waiting.is_empty() {
            return;
        }
        let block = Block::copy_of(bytes);
        records.extend(waiting.drain(..).map(|(start, layout)| {
            let followed_by = bytes.get((start + layout.length) as usize).copied().unwrap_or(0);
            Record { block: block.clone(), start, followed_by, layout }
        }));
    }
}
