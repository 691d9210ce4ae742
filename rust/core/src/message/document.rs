//! Reads a document in the stored format: an array of messages, an envelope (an object with
//! `messages` and `metadata`), or one message to a line. Python counterpart: `_pure/document.py`.

use crate::error::{Error, Result};
use crate::json::normalize::Reader;
use crate::json::tape::{Tape, Value};
use crate::json::{Json, Type};
use crate::memory::Buffer;
use crate::message::packer::{Packed, Packer};
use crate::message::record::Record;
use crate::message::scan::Scanner;
use crate::message::schema;
use crate::message::vocabulary::{MESSAGE_KEYS, is_among};

pub struct Document {
    pub messages: Packed,
    /// An object in canonical form, with at least one member.
    pub metadata: Option<Buffer>,
}

/// Read a document. Unless the caller named the format, an unknown key is taken as a sign of
/// another format if any message has no id. Every version of this one writes ids.
pub fn decode(input: &[u8], is_format_named: bool) -> Result<Document> {
    let mut decoder = Decoder::new(input, is_format_named);
    let mut metadata = None;
    match decoder.reader.peek() {
        Some(b'[') => decoder.array()?,
        Some(b'{') if is_envelope(input) => metadata = decoder.envelope()?,
        Some(b'{') => decoder.lines()?,
        _ => return Err(decoder.reader.unexpected("an array or an object")),
    }
    decoder.reader.expect_end()?;
    if !is_format_named && decoder.lacks_ids && decoder.has_unknown_keys {
        return Err(Error::foreign("an unknown key, and a message with no id").at(0));
    }
    Ok(Document { messages: decoder.packer.finish(), metadata })
}

/// Fast path for a document of exactly one message in canonical form, which needs no packing.
#[inline]
pub fn decode_single(input: &[u8]) -> Option<Record> {
    let ([b'[', message @ .., b']'] | [message @ .., b'\n'] | message) = input;
    let mut scanner = Scanner::default();
    let layout = scanner.message(message)?;
    (layout.length as usize == message.len())
        .then(|| Record::in_own_block(message, layout, &scanner.entries))
}

/// Read one message that the caller says is in the stored format.
pub fn decode_message(input: &[u8]) -> Result<Record> {
    if let Some(record) = decode_single(input).filter(|_| input[0] == b'{') {
        return Ok(record);
    }
    let mut decoder = Decoder::new(input, true);
    decoder.message()?;
    decoder.reader.expect_end()?;
    Ok(decoder.packer.finish().into_records().pop().expect("one was read"))
}

/// Read complete messages from `start` on, for input that arrives in chunks. A message is complete
/// once a comma, a closing bracket or a new line follows it. Returns the messages, and where the
/// last one ends.
///
/// It stops at anything else without an error, because the input may only be cut off.
pub fn decode_run(
    input: &[u8],
    start: usize,
    lines: bool,
    is_format_named: bool,
) -> (Packed, usize) {
    let mut decoder = Decoder::new(input, is_format_named);
    let (mut count, mut end) = (0, start.min(input.len()));
    decoder.reader.at = end;
    loop {
        let from = decoder.reader.at;
        if decoder.message().is_err() {
            break;
        }
        let message_end = decoder.reader.at;
        let ends = if lines {
            let is_one_line = !input[from..message_end].contains(&b'\n');
            is_one_line && matches!(decoder.reader.rest(), [b'\n', ..] | [b'\r', b'\n', ..])
        } else {
            matches!(decoder.reader.peek(), Some(b',' | b']'))
        };
        if !ends {
            break;
        }
        (count, end) = (count + 1, message_end);
        if !lines && !decoder.reader.take(b',') {
            break;
        }
        decoder.reader.peek();
    }
    (decoder.packer.finish().first(count), end)
}

/// Whether `messages` is the first key, or the first after `metadata`.
fn is_envelope(input: &[u8]) -> bool {
    let mut reader = Reader::new(input);
    reader.peek();
    if reader.rest().starts_with(br#"{"id":"#) {
        return false;
    }
    let (mut first, mut skipped) = (true, Buffer::new());
    // On damage, reading it as a message gives the error.
    while let Ok(true) = reader.has_next(b'}', first) {
        match reader.key(&mut skipped).map(|key| &skipped[key]) {
            Ok(b"metadata") => {}
            key => return matches!(key, Ok(b"messages")),
        }
        if reader.value(0, &mut skipped).is_err() {
            break;
        }
        first = false;
    }
    false
}

struct Decoder<'a> {
    reader: Reader<'a>,
    scanner: Scanner,
    packer: Packer<'a>,
    is_format_named: bool,
    /// The scanner declines messages with either, so only the slow path has to note them.
    lacks_ids: bool,
    has_unknown_keys: bool,
}

impl<'a> Decoder<'a> {
    fn new(input: &'a [u8], is_format_named: bool) -> Self {
        Self {
            reader: Reader::new(input),
            scanner: Scanner::default(),
            packer: Packer::new(input),
            is_format_named,
            lacks_ids: false,
            has_unknown_keys: false,
        }
    }

    fn array(&mut self) -> Result<()> {
        let mut index = 0;
        while self.reader.has_next(b']', index == 0)? {
            self.message().map_err(|error| error.in_item(index))?;
            index += 1;
        }
        Ok(())
    }

    fn lines(&mut self) -> Result<()> {
        let mut index = 0;
        loop {
            self.message().map_err(|error| error.in_item(index))?;
            let end = self.reader.at;
            if self.reader.peek().is_none() {
                return Ok(());
            }
            if !self.reader.input[end..self.reader.at].contains(&b'\n') {
                return Err(self.reader.unexpected("a new line"));
            }
            index += 1;
        }
    }

    fn envelope(&mut self) -> Result<Option<Buffer>> {
        let (mut first, mut metadata, mut keys) = (true, None, Buffer::new());
        while self.reader.has_next(b'}', first)? {
            let key = self.reader.key(&mut keys)?;
            let key = &keys[key];
            match (key, self.reader.peek()) {
                (b"metadata", _) => self.metadata().map(|value| metadata = value),
                (b"messages", Some(b'[')) => {
                    // The last of a repeated key wins.
                    self.packer = Packer::new(self.reader.input);
                    self.array()
                }
                (b"messages", _) => Err(self.reader.unexpected("an array")),
                _ => Err(Error::foreign("another key beside the messages").at(self.reader.at)),
            }
            .map_err(|error| error.in_key(key))?;
            first = false;
        }
        Ok(metadata)
    }

    fn metadata(&mut self) -> Result<Option<Buffer>> {
        let (start, mut canonical) = (self.reader.at, Buffer::new());
        self.reader.value(0, &mut canonical)?;
        let tape = Tape::of(Json(&canonical));
        if tape.root().kind() == Type::Null {
            return Ok(None);
        }
        tape.root()
            .object("an object")
            .and_then(Value::free_form)
            .map_err(|error| error.at(start))?;
        drop(tape);
        Ok((!Json(&canonical).is_blank()).then_some(canonical))
    }

    #[inline(always)]
    fn message(&mut self) -> Result<()> {
        let Some(layout) = self.scanner.message(self.reader.rest()) else {
            return self.noncanonical_message();
        };
        self.packer.add_from_input(self.reader.at, layout, &self.scanner.entries);
        self.reader.at += layout.length as usize;
        Ok(())
    }

    #[inline(never)]
    fn noncanonical_message(&mut self) -> Result<()> {
        self.reader.peek();
        let source = self.reader.at;
        let start = self.packer.begin_staged();
        let staged = &mut self.packer.staged;
        self.reader.message(staged)?;
        let layout = if let Some(layout) = self.scanner.message(&staged[start..]) {
            layout
        } else {
            let value = staged.split_off(start);
            let (tape, entries) = (Tape::of(Json(&value)), &mut self.scanner.entries);
            if Json(&value).kind() == Type::Object {
                let id = Json(&value).get("id");
                self.lacks_ids |= id.is_none_or(|id| matches!(id.0, b"null" | b"\"\""));
                self.has_unknown_keys |=
                    Json(&value).members().any(|(key, _)| !is_among(key, MESSAGE_KEYS));
            }
            schema::push_message(tape.root(), self.is_format_named, staged, entries)
                .map_err(|error| self.reader.with_offset(error, source))?
        };
        self.packer.add_staged(start, layout, &self.scanner.entries);
        Ok(())
    }
}
