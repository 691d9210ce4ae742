//! `JsonWriter`: appends JSON to the output, with helpers for what all providers' writers need.
//!
//! Text is already escaped, so the writer only copies it. Callers put a comma after every item, and
//! `close` replaces the last comma by the closing bracket.

use super::output_buffer::{OutputBuffer, PlainTurn};
use crate::formats::common::media::Media;
use crate::formats::common::values::{MaybeJson, Text, normalized, push_merged};
use crate::formats::plan::state::Plan;
use crate::formats::turns::turn::{Call, Role, Turn, TurnPart};
use crate::json::simd::kernels;
use crate::json::{Json, push_member};
use crate::message::part::Source;

/// A provider's writer. It writes the members named in `Declaration::history_keys`, without braces.
pub type WriteHistory = fn(&mut JsonWriter<'_, '_>);

pub struct JsonWriter<'p, 'a> {
    pub output: &'p mut OutputBuffer<'a>,
    pub plan: &'p Plan<'a>,
}

impl<'a> JsonWriter<'_, 'a> {
    #[inline(always)]
    pub fn at(&self) -> usize {
        self.output.json.len()
    }

    #[inline(always)]
    pub fn put(&mut self, json: &str) -> &mut Self {
        self.bytes(json.as_bytes())
    }

    #[inline(always)]
    pub fn bytes(&mut self, json: &[u8]) -> &mut Self {
        self.output.json.extend_from_slice(json);
        self
    }

    /// Append text inside a string value. It must not be part of a key.
    #[inline(always)]
    pub fn text(&mut self, text: Text<'a>) -> &mut Self {
        self.output.push_text(text);
        self
    }

    /// Append `text` between two fragments of JSON, which supply its quotes.
    #[inline(always)]
    pub fn between(&mut self, before: &str, text: Text<'a>, after: &str) -> &mut Self {
        self.put(before).text(text).put(after)
    }

    #[inline(always)]
    pub fn string(&mut self, text: Text<'a>) -> &mut Self {
        self.between("\"", text, "\"")
    }

    /// The opening of a message, up to its content.
    #[inline(always)]
    pub fn role(&mut self, role: Role) -> &mut Self {
        match role {
            Role::User | Role::Other => self.put(r#"{"role":"user","content":"#),
            Role::Assistant => self.put(r#"{"role":"assistant","content":"#),
            Role::System => self.put(r#"{"role":"system","content":"#),
            Role::Developer => self.put(r#"{"role":"developer","content":"#),
            Role::Tool => self.put(r#"{"role":"tool","content":"#),
        }
    }

    /// `,"key":"text"`, unless the text is empty.
    #[inline(always)]
    pub fn optional_member(&mut self, key: &str, text: Text<'a>) -> &mut Self {
        if text.is_empty() { self } else { self.put(",\"").put(key).put("\":").string(text) }
    }

    pub fn maybe_json(&mut self, data: MaybeJson<'_>) -> &mut Self {
        self.bytes(data.0.map_or(b"null", |json| json.0))
    }

    /// Texts with a separator between them, as one string.
    pub fn joined(&mut self, texts: impl Iterator<Item = Text<'a>>, separator: &str) -> &mut Self {
        self.put("\"");
        for (at, text) in texts.enumerate() {
            self.put(if at == 0 { "" } else { separator }).text(text);
        }
        self.put("\"")
    }

    /// A turn's own texts as one string, joined as `Message.text` joins them.
    #[inline]
    pub fn joined_text(&mut self, turn: &Turn<'a>) -> &mut Self {
        let (plan, mut is_first, mut goes_on) = (self.plan, true, false);
        self.put("\"");
        for part in plan.parts.iter(turn.parts) {
            if let Some(text) = part.text() {
                if !std::mem::take(&mut is_first) && !goes_on {
                    self.put("\\n");
                }
                self.text(text);
            }
            goes_on = part.text().is_some() && turn.role == Role::Assistant;
        }
        self.put("\"")
    }

    /// An array. `write` puts a comma after each item that it writes.
    #[inline(always)]
    pub fn array<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        self.put("[");
        for item in items {
            write(self, item);
        }
        self.close(b']')
    }

    #[inline(always)]
    pub fn comma(&mut self) {
        self.output.json.push(b',');
    }

    /// End an array or object, in place of the comma after its last item.
    #[inline(always)]
    pub fn close(&mut self, bracket: u8) -> &mut Self {
        match self.output.json.last_mut() {
            Some(last @ b',') => *last = bracket,
            _ => self.output.json.push(bracket),
        }
        self
    }

    /// A string if the parts are one plain text, else an array of what `write` makes of each.
    #[inline(always)]
    pub fn content<'i>(
        &mut self,
        parts: impl Iterator<Item = &'i TurnPart<'a>> + Clone,
        write: impl Fn(&mut Self, &TurnPart<'a>),
    ) -> &mut Self
    where
        'a: 'i,
    {
        let mut first_two = parts.clone();
        match (first_two.next().and_then(TurnPart::plain_text), first_two.next()) {
            (Some(text), None) => self.string(text),
            _ => self.array(parts, |writer, part| {
                write(writer, part);
                writer.comma();
            }),
        }
    }

    /// Append a call's arguments as an object. The plan has already wrapped invalid ones.
    pub fn object_arguments(&mut self, call: &Call<'_>) -> &mut Self {
        self.bytes(call.arguments.map_or(b"{}", |object| object.0))
    }

    pub fn text_arguments(&mut self, call: &Call<'_>) -> &mut Self {
        self.put("\"");
        match call.arguments {
            Ok(object) => kernels().escape(object.0, &mut self.output.json),
            Err(text) => self.output.json.extend_from_slice(text),
        }
        self.put("\"")
    }

    /// Append the media's URL, or a data URL if it is inline data.
    pub fn url(&mut self, media: &Media<'a>) -> &mut Self {
        if media.source == Source::Url {
            return self.string(media.value);
        }
        let mime_type = media.any_type().unwrap_or(b"application/octet-stream");
        self.between("\"data:", mime_type, ";base64,").text(media.value).put("\"")
    }

    /// Add the members of `rest` that the object written since `start` lacks, at every depth.
    #[inline(always)]
    pub fn add_missing(&mut self, start: usize, rest: MaybeJson<'_>) -> &mut Self {
        if let Some(rest) = rest.0 {
            self.add_members(start, rest, false);
        }
        self
    }

    /// Add the members of `rest` to the object written since `start`, replacing any that it has.
    #[inline(always)]
    pub fn overwrite(&mut self, start: usize, rest: MaybeJson<'_>) -> &mut Self {
        if let Some(rest) = rest.object().0 {
            self.add_members(start, rest, true);
        }
        self
    }

    fn add_members(&mut self, start: usize, rest: Json<'_>, replaces: bool) {
        // One hashed bit for each key shows cheaply that most objects share no key.
        let bits = |object: Json| {
            let bit = |key: &[u8]| {
                (key.len()
                    + 7 * usize::from(*key.first().unwrap_or(&0))
                    + usize::from(*key.last().unwrap_or(&0)))
                    % 128
            };
            object.members().fold(0_u128, |all, (key, _)| all | 1 << bit(key))
        };
        let own = bits(Json(&self.output.json[start..]));
        let may_share = own & bits(rest) != 0;
        if may_share && !replaces {
            let block = self.output.take_from(start);
            return push_merged(Json(&block), rest, &mut self.output.json);
        }
        self.output.json.pop();
        self.put(if own == 0 { "" } else { "," }).bytes(&rest.0[1..]);
        if may_share {
            self.keep_last_values(start);
        }
    }

    /// Merge repeated keys in the object written since `start`: first position, last value.
    pub fn keep_last_values(&mut self, start: usize) {
        let written = self.output.take_from(start);
        self.bytes(normalized(&written, self.plan.arena).map_or(&written, |json| json.0));
    }

    /// Put a part's cache mark in the block written since `start`.
    #[inline(always)]
    pub fn cache_mark(&mut self, start: usize, part: &TurnPart<'_>) -> &mut Self {
        let Some(mark) = part.cache_mark.0 else { return self };
        let member = MaybeJson(None).with("cache_control", mark, self.plan.arena);
        self.add_missing(start, member)
    }

    /// Append the plain turns that the plan skipped after `turn`, with a comma after each.
    #[inline(always)]
    pub fn skipped_turns(&mut self, turn: &Turn<'_>, form: &'static PlainTurn) {
        if turn.skipped > 0 {
            let later = &self.plan.messages[turn.index as usize + 1..];
            self.output.push_turns(&later[..turn.skipped as usize], form);
        }
    }

    /// Write a whole request: the parameters, and then the history.
    pub fn document(&mut self, parameters: MaybeJson<'_>, write_history: WriteHistory) {
        let start = self.at();
        match parameters.0 {
            Some(json) => self.put("{").bytes(json.inside()).put(","),
            None => self.put("{"),
        };
        write_history(self);
        self.put("}");
        let keys = self.plan.rules.declared.history_keys();
        let is_given =
            |key: &&str| !key.is_empty() && parameters.0.is_some_and(|it| it.has_key(key));
        if keys.iter().any(is_given) {
            self.keep_last_values(start);
        }
    }

    /// Write one message to a line, with the system prompt as the first.
    pub fn lines(&mut self, write_history: WriteHistory) {
        self.document(MaybeJson(None), write_history);
        let request = self.output.take_from(0);
        let [system, list] = self
            .plan
            .rules
            .declared
            .history_keys()
            .map(|key| MaybeJson::from(Json(&request)).get(key));
        if let Some(prompt) = system.object().0 {
            self.bytes(prompt.0).overwrite(0, Json(br#"{"role":"system"}"#).into()).put("\n");
        } else if let Some(prompt) = system.0 {
            self.put(r#"{"role":"system""#);
            push_member("content", prompt.0, &mut self.output.json);
            self.put("}\n");
        }
        for item in list.items() {
            self.bytes(item.0).put("\n");
        }
    }
}
