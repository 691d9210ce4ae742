//! Whole documents: an array of messages, an envelope, or one message per line.
//! Twin: `_pure/document.py`.

use crate::error::{Error, Kind, Result};
use crate::json::respell::Reader;
use crate::json::{Json, Type};
use crate::limits::TOO_LARGE;
use crate::message::fields::{check_depth, mismatch};
use crate::message::record::{Packer, Record};
use crate::message::scan::Scanner;
use crate::message::schema;

pub struct Document {
    pub records: Vec<Record>,
    /// An object in the stored spelling, with at least one member.
    pub metadata: Option<Vec<u8>>,
}

/// Read a document. Unless the format is `claimed`, an unknown key on a message with no id
/// marks it as foreign.
pub fn decode(input: &[u8], claimed: bool) -> Result<Document> {
    let mut decoder = Decoder::new(input, claimed);
    let mut metadata = None;
    match decoder.reader.peek() {
        Some(b'[') => decoder.array()?,
        Some(b'{') if is_envelope(input) => metadata = decoder.envelope()?,
        Some(b'{') => decoder.lines()?,
        _ => return Err(decoder.reader.unexpected("an array or an object")),
    }
    decoder.reader.expect_end()?;
    Ok(Document { records: decoder.packer.finish(), metadata })
}

/// The message of a document that has just one, in the stored spelling. It needs no packing.
#[inline]
pub fn decode_lone(input: &[u8]) -> Option<Record> {
    let ([b'[', message @ .., b']'] | [message @ .., b'\n'] | message) = input;
    let layout = Scanner::default().message(message)?;
    (layout.length as usize == message.len()).then(|| Record::alone(message, layout))
}

/// Read one message that the caller says is in the stored format.
pub fn decode_message(input: &[u8]) -> Result<Record> {
    if let Some(record) = decode_lone(input).filter(|_| input[0] == b'{') {
        return Ok(record);
    }
    let mut decoder = Decoder::new(input, true);
    decoder.message()?;
    decoder.reader.expect_end()?;
    Ok(decoder.packer.finish().swap_remove(0))
}

/// Whether `messages` is the first key, or the first after `metadata`.
fn is_envelope(input: &[u8]) -> bool {
    let mut reader = Reader::new(input);
    reader.peek();
    if reader.rest().starts_with(br#"{"id":"#) {
        return false;
    }
    let (mut first, mut skipped) = (true, Vec::new());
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
    claimed: bool,
}

impl<'a> Decoder<'a> {
    fn new(input: &'a [u8], claimed: bool) -> Self {
        Self {
            reader: Reader::new(input),
            scanner: Scanner::default(),
            packer: Packer::new(input),
            claimed,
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

    fn envelope(&mut self) -> Result<Option<Vec<u8>>> {
        let (mut first, mut metadata, mut spelled_keys) = (true, None, Vec::new());
        while self.reader.has_next(b'}', first)? {
            let key = self.reader.key(&mut spelled_keys)?;
            let key = &spelled_keys[key];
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

    fn metadata(&mut self) -> Result<Option<Vec<u8>>> {
        let (start, mut spelled) = (self.reader.at, Vec::new());
        self.reader.value(0, &mut spelled)?;
        let value = Json(&spelled);
        match value.kind() {
            Type::Null => return Ok(None),
            Type::Object => check_depth(value).map_err(|error| error.at(start))?,
            _ => return Err(mismatch("an object", value).at(start)),
        };
        Ok((spelled != b"{}").then_some(spelled))
    }

    #[inline(always)]
    fn message(&mut self) -> Result<()> {
        let Some(layout) = self.scanner.message(self.reader.rest()) else {
            return self.message_in_another_spelling();
        };
        self.packer.add_from_input(self.reader.at, layout);
        self.reader.at += layout.length as usize;
        Ok(())
    }

    #[inline(never)]
    fn message_in_another_spelling(&mut self) -> Result<()> {
        self.reader.peek();
        let source = self.reader.at;
        let start = self.packer.begin_staged();
        let staged = &mut self.packer.staged;
        self.reader.message(staged)?;
        let layout = if let Some(layout) = self.scanner.message(&staged[start..]) {
            layout
        } else {
            let value = staged.split_off(start);
            schema::push_message(Json(&value), self.claimed, staged)
                .map_err(|error| self.reader.place(error, source))?;
            self.scanner.layout_of(&staged[start..])
        };
        if layout.is_too_large() {
            return Err(Error::new(Kind::Limit, TOO_LARGE).at(source));
        }
        self.packer.add_staged(start, layout);
        Ok(())
    }
}
