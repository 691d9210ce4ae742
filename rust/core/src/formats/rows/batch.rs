//! Converts each row of a batch: reads it, repairs it, and writes it. Python counterpart:
//! `convert_shard` in `conversion/shards.py`.

use std::ops::Range;

use memchr::memmem;

use super::other_columns::Columns;
use super::outputs::{Output, Row, Writing};
use super::tally::{RowTally, Tally};
use super::tools;
use crate::declarations::STORED;
use crate::declarations::rows::RowRules;
use crate::formats::common::values::{MaybeJson, Text};
use crate::formats::common::weights::{WEIGHT, weight_of};
use crate::formats::decode::{Decoded, read_row};
use crate::formats::plan::report::{Location, Loss};
use crate::formats::read::nodes::{Declined, Read, require};
use crate::formats::table::Format;
use crate::history::repairing::{Repaired, repair};
use crate::json::Json;
use crate::limits::MAX_FREE_DEPTH;
use crate::memory::{Arena, Buffer};
use crate::message::builder::Builder;
use crate::message::draft::Draft;
use crate::message::record::Record;
use crate::message::uuid7::Concurrency;
use crate::message::views::View;

pub struct Options<'o> {
    /// The format to read, or `auto`.
    pub format: &'o [u8],
    /// `None` writes the stored format.
    pub to: Option<Format>,
    pub repairs: bool,
    pub lists_all_losses: bool,
    /// The keys that hold content or settings in any format, sorted.
    pub content_keys: &'o [Text<'o>],
}

/// Consecutive rows that were converted.
pub struct Run<O> {
    pub rows: Range<usize>,
    pub output: O,
    /// JSON, as `Tally::into_json` describes it.
    pub tally: Buffer,
}

/// The rows between the runs were declined. `new_output` makes each run's empty output.
pub fn convert<O: Output>(
    rows: &[&[u8]],
    options: &Options<'_>,
    mut new_output: impl FnMut() -> O,
) -> Buffer<Run<O>> {
    let (mut runs, mut start) = (Buffer::new(), 0);
    let (texts, mut arena, mut builder) = (Arena::default(), Arena::default(), Builder::new());
    let mut row_tally = RowTally::new(&texts);
    let (mut output, mut tally) = (new_output(), Tally::new(options.lists_all_losses));
    for index in 0..=rows.len() {
        arena.clear();
        row_tally.clear();
        let converter =
            Converter { options, arena: &arena, builder: &mut builder, tally: &mut row_tally };
        if rows.get(index).is_some_and(|row| converter.convert(row, index, &mut output).is_ok()) {
            tally.add(index, &row_tally);
            continue;
        }
        if start < index {
            let output = std::mem::replace(&mut output, new_output());
            let tally = std::mem::replace(&mut tally, Tally::new(options.lists_all_losses));
            runs.push(Run { rows: start..index, output, tally: tally.into_json() });
        }
        start = index + 1;
    }
    runs
}

/// Read one row. Python counterpart: `read_conversation` in `codec/data_sets.py`.
pub fn read(data: &[u8], format: &[u8], makes_ids: bool, arena: &Arena) -> Read<Decoded> {
    let mut row = read_row(data, format, makes_ids)?;
    if let Some(json) = row.metadata.as_deref().map(Json)
        && let Some(changed) = with_tools_decoded(json, row.format, arena)?
    {
        row.metadata = Some(changed.0.into());
    }
    Ok(row)
}

struct Converter<'c, 'b> {
    options: &'c Options<'c>,
    arena: &'c Arena,
    builder: &'c mut Builder,
    tally: &'c mut RowTally<'b>,
}

impl Converter<'_, '_> {
    fn convert(mut self, data: &[u8], index: usize, output: &mut impl Output) -> Read<()> {
        let (options, arena) = (self.options, self.arena);
        let Decoded { messages, metadata, .. } =
            read(data, options.format, options.to.is_none(), arena)?;
        let (mut records, metadata) = (messages.into_records(), metadata.as_deref().map(Json));
        if options.repairs {
            self.repair(&mut records)?;
        }
        if let Some(Format::Provider(provider)) = options.to {
            self.carry_weights(data, &mut records, provider.rules.declared.name)?;
        }
        let messages: Buffer<_> = records.iter().map(Record::view).collect();
        self.tally.messages = messages.len();
        let mut parameters = MaybeJson(None);
        if let Some(metadata) = metadata {
            if let Some(writer) = options.to {
                let to = RowRules::of(writer.name().as_bytes()).ok_or(Declined)?;
                let columns = Columns { to, content_keys: options.content_keys };
                parameters = columns.carry(metadata, &messages, arena, self.tally)?;
                require(
                    parameters.0.is_none_or(|json| !json.nests_deeper_than(MAX_FREE_DEPTH - 2)),
                )?;
            } else {
                // A log's other branches are counted.
                require(memmem::find(metadata.0, br#""branches""#).is_none())?;
            }
        }
        let row = Row { index, messages: &messages, metadata: MaybeJson(metadata) };
        let writing = Writing { to: options.to, parameters, arena };
        output.add(&row, &writing, &mut |loss| self.tally.add(loss))
    }

    fn repair(&mut self, records: &mut Buffer<Record>) -> Read<()> {
        let views: Buffer<View> = records.iter().map(Record::view).collect();
        let build = |draft: &Draft<'_>| self.builder.build(draft, Concurrency::MultiThread);
        let Some(repaired) = repair(&views, build)? else { return Ok(()) };
        let repaired = repaired.into_iter().map(|message| match message {
            Repaired::Kept(index) => records[index].clone(),
            Repaired::Changed(_, record) | Repaired::Added(record) => record,
        });
        (*records, self.tally.is_repaired) = (repaired.collect(), true);
        Ok(())
    }

    /// Give a provider's writer the messages' weights, which a request to it would not have.
    fn carry_weights(&mut self, data: &[u8], records: &mut [Record], to: &'static str) -> Read<()> {
        let mut rules = None;
        for (index, record) in (0..).zip(records) {
            let message = record.view();
            let Some(weight) = weight_of(message) else { continue };
            if rules.is_none() {
                // Python looks for weights only in a row that has the key written plainly.
                memmem::find(data, br#""weight"#).ok_or(Declined)?;
                rules = RowRules::of(to.as_bytes());
            }
            if rules.is_some_and(|rules| rules.has_weights) {
                let extensions = MaybeJson(message.member(b"extensions"));
                let own = extensions.get(to);
                require(own.0.is_none_or(|own| own.0.starts_with(b"{")))?;
                let own = own.with(WEIGHT, weight, self.arena).0.ok_or(Declined)?;
                let parts: Buffer<_> = message.parts().iter().collect();
                let extensions = extensions.with(to, own, self.arena).0;
                let draft = Draft { extensions, ..message.draft(&parts) };
                *record = self.builder.build(&draft, Concurrency::MultiThread)?;
            } else if !matches!(weight.0, b"1" | b"1.0" | b"true") {
                let reason = [to, " has no place for ", "a message's weight", ""];
                self.tally.add(&Loss { reason, location: Location::Message(index) });
            }
        }
        Ok(())
    }
}

/// Data sets often store `tools` as JSON text, only to give the column a fixed type. `None` if
/// nothing changes.
fn with_tools_decoded<'a>(
    metadata: Json<'a>,
    format: &'static str,
    arena: &'a Arena,
) -> Read<Option<Json<'a>>> {
    let parameters = MaybeJson::from(metadata).get(format);
    let given = parameters.get("tools");
    let keeps_text = || {
        format != STORED && RowRules::of(format.as_bytes()).is_some_and(|it| it.has_tools_as_text)
    };
    let Some(text) =
        given.0.filter(|json| tools::is_text(given) && json.0 != b"\"\"" && !keeps_text())
    else {
        return Ok(None);
    };
    let listed = tools::decoded(text, arena)?;
    require(
        (!listed.is_blank() || given.is(r#""[]""#))
            && !listed.nests_deeper_than(MAX_FREE_DEPTH - 2),
    )?;
    let parameters = parameters.with("tools", listed, arena).0.ok_or(Declined)?;
    MaybeJson::from(metadata).with(format, parameters, arena).0.ok_or(Declined).map(Some)
}
