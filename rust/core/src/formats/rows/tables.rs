//! Rows as the columns of Arrow record batches. Python counterparts, which have the schemas:
//! `columns.py` and `template_rows.py` in `conversion/`.

use super::arrays::{Array, Bits, Numbers, Offsets, Strings, Values};
use super::outputs::{Documents, Lose, Output, Row, Writing};
use crate::formats::common::values::MaybeJson;
use crate::formats::read::nodes::{Read, require};
use crate::json::Json;
use crate::json::simd::StrFlags;
use crate::json::text::{JsonStr, unescape};
use crate::memory::Buffer;
use crate::message::layout::MessageFlags;
use crate::message::part::{Arguments, Body};
use crate::message::usage::COUNTS;
use crate::message::views::{TextSegment, View};

/// A table stays far below the 2 GiB that its offsets can reach.
const MOST_BYTES: usize = 256 * 1024 * 1024;
/// The end of the year 9999, where Python's dates end.
const LATEST_MS: i64 = 253_402_300_799_999;

/// One row for each message.
#[derive(Default)]
pub struct MessageTable {
    /// The `conversation` of the batch's first row.
    first_number: usize,
    length: usize,
    conversation: Numbers<i64>,
    position: Numbers<i64>,
    id: Strings,
    role: Strings,
    created_at: Numbers<i64>,
    text: Strings,
    calls: Calls,
    model: Strings,
    counts: [Numbers<i64>; COUNTS],
    cost: Numbers<i128>,
    stored: Strings,
    metadata: Strings,
}

#[derive(Default)]
struct Calls {
    lists: Offsets,
    length: usize,
    id: Strings,
    name: Strings,
    arguments: Strings,
    is_valid: Bits,
}

impl Output for MessageTable {
    fn add<'a>(&mut self, row: &Row<'_, 'a>, _: &Writing<'a>, _: Lose<'_>) -> Read<()> {
        let metadata = row.metadata.0.map_or(0, |json| json.0.len());
        let size = row.messages.iter().map(|message| message.json().0.len()).sum::<usize>();
        require(
            size + metadata + self.stored.bytes.len() + self.metadata.bytes.len() < MOST_BYTES,
        )?;
        require(size > 0 && !row.messages.iter().any(|it| it.has(MessageFlags::SURROGATE)))?;
        row.metadata.0.inspect(|json| self.metadata.open(self.length).extend_from_slice(json.0));
        let number = i64::try_from(self.first_number + row.index).unwrap_or(i64::MAX);
        for (position, message) in (0..).zip(row.messages) {
            self.conversation.set(self.length, number);
            self.position.set(self.length, position);
            self.add_message(*message);
            self.length += 1;
        }
        Ok(())
    }
}

impl MessageTable {
    /// `size` is that of the rows to come, for reserving memory.
    pub fn new(first_number: usize, size: usize) -> Self {
        let mut table = Self { first_number, ..Self::default() };
        table.text.bytes.reserve(size);
        table.stored.bytes.reserve(size + size / 2);
        table
    }

    fn add_message(&mut self, message: View<'_>) {
        let (row, id) = (self.length, message.id());
        push_text(id, self.id.open(row));
        match message.role().name() {
            Some(name) => self.role.open(row).extend_from_slice(name.as_bytes()),
            None => push_text(message.role_name(), self.role.open(row)),
        }
        time_in(id.bytes()).inspect(|time| self.created_at.set(row, *time));
        self.stored.open(row).extend_from_slice(message.json().0);
        self.calls.lists.set(row, self.calls.length);
        let text = self.text.open(row);
        match message.simple_text() {
            Some(only) => push_text(only, text),
            None => message.text_segments().iter().for_each(|segment| match segment {
                TextSegment::String(string) => push_text(*string, text),
                TextSegment::Json(json) => text.extend_from_slice(json),
                TextSegment::Newline => text.push(b'\n'),
            }),
        }
        if message.is_plain() {
            return;
        }
        self.calls.add(message);
        message.member(b"model").inspect(|model| push_text(model.string(), self.model.open(row)));
        if let Some(usage) = message.usage() {
            for (column, count) in self.counts.iter_mut().zip(usage.counts) {
                column.set(row, count.cast_signed());
            }
            usage.cost_nano_usd.inspect(|cost| self.cost.set(row, i128::from(*cost)));
        }
    }

    pub fn finish(self) -> Array {
        let length = self.length;
        let int64 = |column: Numbers<i64>| column.finish(length, Values::Int64);
        let before = [
            int64(self.conversation),
            int64(self.position),
            self.id.finish(length),
            self.role.finish(length),
            int64(self.created_at),
            self.text.finish(length),
            self.calls.finish(length),
            self.model.finish(length),
        ];
        let after = [
            self.cost.finish(length, Values::Int128),
            self.stored.finish(length),
            self.metadata.finish(length),
        ];
        Array::of_struct(length, before.into_iter().chain(self.counts.map(int64)).chain(after))
    }
}

impl Calls {
    fn add(&mut self, message: View<'_>) {
        for part in message.parts().iter() {
            let (Body::Call(call), row) = (part.body, self.length) else { continue };
            call.id.inspect(|id| push_text(*id, self.id.open(row)));
            push_text(call.name, self.name.open(row));
            match call.arguments {
                Arguments::Object(object) => {
                    self.arguments.open(row).extend_from_slice(object.0);
                    self.is_valid.set(row);
                }
                Arguments::Invalid(text) => push_text(text, self.arguments.open(row)),
            }
            self.length += 1;
        }
    }

    fn finish(self, rows: usize) -> Array {
        let length = self.length;
        let texts = [self.id, self.name, self.arguments].map(|column| column.finish(length));
        let fields = texts.into_iter().chain([Array::of_booleans(length, self.is_valid)]);
        self.lists.finish(rows, Array::of_struct(length, fields))
    }
}

#[inline(always)]
fn push_text(text: JsonStr<'_>, out: &mut Buffer) {
    if text.flags.has(StrFlags::ESCAPED) {
        unescape(text.bytes(), out);
    } else {
        out.extend_from_slice(text.bytes());
    }
}

/// The time in a UUIDv7, in milliseconds. Python counterpart: `time_in` in `message/views.py`.
fn time_in(id: &[u8]) -> Option<i64> {
    let (mut time, mut count) = (0, 0);
    for byte in id.iter().filter(|byte| **byte != b'-') {
        let digit = char::from(*byte).to_digit(16).filter(|digit| count != 12 || *digit == 7)?;
        if count < 12 {
            time = time << 4 | i64::from(digit);
        }
        count += 1;
    }
    (count == 32 && time <= LATEST_MS).then_some(time)
}

/// One row for each conversation, with lists of its messages and its tools as JSON.
#[derive(Default)]
pub struct TemplateTable {
    length: usize,
    columns: [JsonLists; 2],
    /// Scratch space for a row.
    written: Buffer,
}

#[derive(Default)]
struct JsonLists {
    lists: Offsets,
    length: usize,
    items: Strings,
}

impl Output for TemplateTable {
    fn add<'a>(&mut self, row: &Row<'_, 'a>, writing: &Writing<'a>, lose: Lose<'_>) -> Read<()> {
        // Any other column is left out, and may be a loss.
        require(writing.parameters.members().all(|(key, _)| key == b"tools"))?;
        let mut document = Documents { json: std::mem::take(&mut self.written), ending: b"" };
        document.json.clear();
        document.add(row, writing, lose)?;
        let size = self.columns.iter().map(|column| column.items.bytes.len()).sum::<usize>();
        require(size + document.json.len() < MOST_BYTES)?;
        for (key, list) in Json(&document.json).members() {
            let column = &mut self.columns[usize::from(key == b"tools")];
            // Some templates announce tools for an empty list of them.
            if key == b"messages" || !list.is_blank() {
                column.lists.set(self.length, column.length);
            }
            for item in MaybeJson::from(list).items() {
                column.items.open(column.length).extend_from_slice(item.0);
                column.length += 1;
            }
        }
        (self.length, self.written) = (self.length + 1, document.json);
        Ok(())
    }
}

impl TemplateTable {
    pub fn finish(self) -> Array {
        let finish = |it: JsonLists| it.lists.finish(self.length, it.items.finish(it.length));
        Array::of_struct(self.length, self.columns.map(finish))
    }
}
