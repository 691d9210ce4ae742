//! What becomes of a row's columns other than its messages, in a conversion to another format.
//!
//! Python counterpart: `conversion/other_columns.py`, which has the rules.

use super::tally::RowTally;
use super::tools;
use crate::declarations::rows::RowRules;
use crate::declarations::{DEFAULT_FORMAT, STORED};
use crate::formats::common::values::{MaybeJson, Text, escaped, object};
use crate::formats::read::nodes::{Declined, Read, require};
use crate::formats::read::stored_parts::HINTS_KEY;
use crate::formats::table::Format;
use crate::json::{Json, Type};
use crate::memory::{Arena, Buffer};
use crate::message::views::{TextSegment, View};
use crate::message::vocabulary::is_among;

/// Far enough for `response.body.choices[0].message`.
const DEEPEST_MESSAGE: usize = 5;
/// Each column is looked for among the others, so a row with more would take long.
const MOST_COLUMNS: usize = 256;

pub struct Columns<'c> {
    pub to: &'static RowRules,
    /// The keys that hold content or settings in any format, sorted.
    pub content_keys: &'c [Text<'c>],
}

impl Columns<'_> {
    /// The parameters to write with the messages. What is left out goes into the tally.
    pub fn carry<'a>(
        &self,
        metadata: Json<'a>,
        messages: &[View<'_>],
        arena: &'a Arena,
        tally: &mut RowTally<'_>,
    ) -> Read<MaybeJson<'a>> {
        let to = self.to.name.as_bytes();
        let (mut own, mut tools) = (MaybeJson(None), None);
        let (mut carried, mut dropped) = (Buffer::<(Text, Json)>::new(), Buffer::new());
        let mut formats = Buffer::new();
        for (name, parameters) in metadata.members() {
            let reader = if name == STORED.as_bytes() { DEFAULT_FORMAT.as_bytes() } else { name };
            let Some(rules) = RowRules::of(reader) else {
                dropped.push((name, Json(b"null")));
                continue;
            };
            require(!rules.is_log && parameters.kind() == Type::Object)?;
            formats.push(rules);
            if name == to {
                own = parameters.into();
                continue;
            }
            for (key, value) in parameters.members() {
                require(carried.len() + dropped.len() < MOST_COLUMNS)?;
                if key == HINTS_KEY.as_bytes() || is_nothing(value) {
                    continue;
                }
                if is_among(key, self.to.training_columns) {
                    require(carried.iter().all(|(earlier, _)| *earlier != key))?;
                    carried.push((key, value));
                } else if key == b"tools" {
                    require(tools.replace((rules, value)).is_none())?;
                } else {
                    // Other keys may define tools too, as `functions` and `toolConfig` do.
                    let tools_path =
                        Format::named(reader).ok_or(Declined)?.rules().declared.tools_path;
                    require(key != b"functions" && !is_among(key, &tools_path[..1]))?;
                    dropped.push((key, value));
                }
            }
        }
        if let Some((source, definitions)) = tools {
            require(own.0.is_none())?;
            own = self.translated(source, definitions, arena, tally)?;
        }
        if !carried.is_empty() {
            require(!carried.iter().any(|(key, _)| own.members().any(|(other, _)| other == *key)))?;
            own = object(carried.iter().copied().chain(own.members()), arena).into();
        }
        formats.extend(own.0.map(|_| self.to));
        for (key, value) in dropped {
            tally.leave_out(key);
            require(!may_have_messages(value, DEEPEST_MESSAGE))?;
            require(key != b"history" || value.kind() != Type::Array)?;
            let is_content = self.content_keys.binary_search(&key).is_ok()
                || formats.iter().any(|format| is_among(key, format.settings));
            if is_content && !is_nothing(value) && !is_said(value, messages, arena) {
                tally.lose(&[to, b" has no place for the column $.", key], &[b"$.", key]);
            }
        }
        Ok(own.object())
    }

    /// The parameters that define the tools in the target's way.
    fn translated<'a>(
        &self,
        source: &RowRules,
        mut definitions: Json<'a>,
        arena: &'a Arena,
        tally: &mut RowTally<'_>,
    ) -> Read<MaybeJson<'a>> {
        if source.has_tools_as_text && tools::is_text(definitions.into()) {
            definitions = tools::decoded(definitions, arena)?;
        }
        let named = |rules: &RowRules| Format::named(rules.name.as_bytes()).ok_or(Declined);
        let (source, target) = (named(source)?, named(self.to)?);
        let (written, relaxed) = tools::translate(definitions, [source, target], arena)?;
        for _ in 0..relaxed {
            let reason = [self.to.name.as_bytes(), b" has no place for a tool's strictness"];
            tally.lose(&reason, &[b"$.tools"]);
        }
        let path = target.rules().declared.tools_path.iter().rev();
        Ok(path
            .fold(written, |inner, key| object([(key.as_bytes(), inner)].into_iter(), arena))
            .into())
    }
}

fn is_nothing(value: Json<'_>) -> bool {
    value.is_blank() || matches!(value.0, br#""""# | br#""[]""#)
}

fn may_have_messages(value: Json<'_>, depth: usize) -> bool {
    let value = MaybeJson::from(value);
    let names_speaker =
        |(key, it): (Text, Json)| matches!(key, b"role" | b"from") && it.kind() == Type::String;
    let mut inner = value.members().map(|(_, member)| member).chain(value.items());
    depth > 0
        && (value.members().any(names_speaker) || inner.any(|it| may_have_messages(it, depth - 1)))
}

/// Whether the value only repeats the text of a message.
fn is_said(value: Json<'_>, messages: &[View<'_>], arena: &Arena) -> bool {
    let Some(text) = MaybeJson::from(value).string() else { return false };
    messages.iter().any(|message| {
        if let Some(own) = message.simple_text() {
            return own.bytes() == text;
        }
        let rest = message.text_segments().iter().try_fold(text, |rest, segment| match segment {
            TextSegment::String(string) => rest.strip_prefix(string.bytes()),
            TextSegment::Json(json) => rest.strip_prefix(escaped(json, arena)),
            TextSegment::Newline => rest.strip_prefix(b"\\n"),
        });
        rest.is_some_and(<[u8]>::is_empty)
    })
}
