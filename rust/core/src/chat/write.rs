//! Stored messages to OpenAI chat ones, for a history that needs no rearranging.

use super::is_web_url;
use crate::json::simd::kernels;
use crate::json::{Json, Type, leading_string};
use crate::memory::Buffer;
use crate::message::output::Output;
use crate::message::part::{Arguments, Body};
use crate::message::record::{Marks, Record, Role, Shape};

const LONGEST_CALL_ID: usize = 40;
/// Pairing compares ids one by one, which must not grow quadratic.
const MOST_CALLS: usize = 64;

/// Write the messages with `separator` between them. An item that is `None` is no message.
pub fn encode<'a>(
    records: impl Iterator<Item = Option<&'a Record>>,
    separator: u8,
    out: &mut Output,
) -> Option<()> {
    let mut writer = Writer {
        out,
        separator,
        open_calls: Buffer::new(),
        after_calls: false,
        has_instructions: false,
    };
    for (index, record) in records.enumerate() {
        if index > 0 {
            writer.out.glue.push(separator);
        }
        writer.message(record?)?;
    }
    Some(())
}

struct Writer<'a, 'out> {
    out: &'out mut Output,
    separator: u8,
    /// The ids of the calls that a result may answer here.
    open_calls: Buffer<&'a [u8]>,
    after_calls: bool,
    has_instructions: bool,
}

/// The members of a message that matter to this format.
#[derive(Default)]
struct Members<'a> {
    content: Option<Json<'a>>,
    reasoning: Option<Json<'a>>,
    name: Option<Json<'a>>,
    has_calls: bool,
}

impl<'a> Writer<'a, '_> {
    #[inline(always)]
    fn message(&mut self, record: &'a Record) -> Option<()> {
        let role = record.layout.role;
        let follows_calls = std::mem::take(&mut self.after_calls);
        match role {
            _ if record.layout.marks.has(Marks::SURROGATE) => return None,
            _ if record.layout.marks.has(Marks::INSTRUCTIONS) && self.has_instructions => {
                return None;
            }
            Role::Tool => return self.results(record),
            Role::Assistant if follows_calls => return None,
            Role::Other if record.view().role_name().content != b"developer" => return None,
            _ => self.open_calls.clear(),
        }
        let is_empty_reply =
            role == Role::Assistant && record.body().ends_with(br#""content":""}"#);
        if record.layout.shape != Shape::Plain || is_empty_reply {
            self.has_instructions |= record.layout.marks.has(Marks::INSTRUCTIONS);
            return self.other_message(record);
        }
        self.out.glue.push(b'{');
        self.out.push_span(record, record.layout.body..record.layout.length);
        Some(())
    }

    fn other_message(&mut self, record: &'a Record) -> Option<()> {
        let Members { content, reasoning, name, has_calls } = members(record)?;
        (record.layout.role == Role::Assistant || !(has_calls || reasoning.is_some()))
            .then_some(())?;
        let has_words = [content, reasoning].iter().flatten().any(|text| text.0 != b"\"\"");
        let is_empty_reply = record.layout.role == Role::Assistant && !has_calls && !has_words;
        (!is_empty_reply && reasoning.is_none_or(|text| text.0 != b"\"\"")).then_some(())?;
        self.put(b"{\"role\":\"");
        self.put(record.view().role_name().content);
        self.put(b"\",\"content\":");
        match content {
            None if has_calls => self.put(b"null"),
            None => self.put(b"\"\""),
            Some(text) if text.kind() == Type::String => self.out.push_slice(record, text.0),
            Some(parts) => self.parts(record, parts)?,
        }
        self.word(record, b",\"reasoning_content\":", reasoning);
        if has_calls {
            self.calls(record)?;
        }
        self.word(record, b",\"name\":", name);
        self.put(b"}");
        Some(())
    }

    fn parts(&mut self, record: &Record, parts: Json<'_>) -> Option<()> {
        for (index, part) in parts.items().enumerate() {
            self.put(if index == 0 { b"[" } else { b"," });
            if part.kind() == Type::String {
                (part.0 != b"\"\"").then_some(())?;
                self.put(br#"{"type":"text","text":"#);
                self.out.push_slice(record, part.0);
                self.put(b"}");
            } else {
                (record.layout.role == Role::User).then_some(())?;
                self.image(record, part)?;
            }
        }
        self.put(b"]");
        Some(())
    }

    fn image(&mut self, record: &Record, part: Json<'_>) -> Option<()> {
        let mut members = part.members();
        let [Some((_, Json(b"\"image\""))), Some(source), second, None] =
            [(); 4].map(|()| members.next())
        else {
            return None;
        };
        self.put(br#"{"type":"image_url","image_url":{"url":""#);
        match (source, second) {
            ((b"url", url), None) if is_web_url(url.inside()) => self.put(url.inside()),
            ((b"data", data), Some((b"mime_type", mime_type)))
                if is_true_type(mime_type.inside(), data.inside()) =>
            {
                self.put(b"data:");
                self.put(mime_type.inside());
                self.put(b";base64,");
                self.out.push_slice(record, data.inside());
            }
            _ => return None,
        }
        self.put(b"\"}}");
        Some(())
    }

    fn calls(&mut self, record: &'a Record) -> Option<()> {
        for part in record.view().parts().iter() {
            let Body::Call(call) = part.body else { continue };
            let (Arguments::Object(arguments), true) = (call.arguments, part.is_bare()) else {
                return None;
            };
            let (id, name) = (call.id?.content, call.name.content);
            let is_legal = (1..=LONGEST_CALL_ID).contains(&id.len()) && is_legal_name(name);
            let is_new = self.open_calls.len() < MOST_CALLS && !self.open_calls.contains(&id);
            (is_legal && is_new).then_some(())?;
            self.put(if self.open_calls.is_empty() { b",\"tool_calls\":[" } else { b"," });
            self.open_calls.push(id);
            self.put(b"{\"id\":\"");
            self.put(id);
            self.put(br#"","type":"function","function":{"name":""#);
            self.put(name);
            self.put(br#"","arguments":""#);
            kernels().escape(arguments.0, &mut self.out.glue);
            self.put(b"\"}}");
        }
        self.put(b"]");
        self.after_calls = true;
        Some(())
    }

    fn results(&mut self, record: &'a Record) -> Option<()> {
        if let Some((id, text)) = lone_text_result(record) {
            self.open_result(id)?;
            self.out.push_slice(record, text);
            self.put(b"}");
            return Some(());
        }
        let Members { content: Some(parts), reasoning: None, has_calls: false, .. } =
            members(record)?
        else {
            return None;
        };
        (parts.kind() == Type::Array).then_some(())?;
        for (index, part) in parts.items().enumerate() {
            if index > 0 {
                self.out.glue.push(self.separator);
            }
            self.result(record, part)?;
        }
        Some(())
    }

    fn result(&mut self, record: &Record, part: Json<'_>) -> Option<()> {
        part.0.starts_with(br#"{"type":"tool_result""#).then_some(())?;
        let (mut id, mut name, mut answer) = (None, None, None);
        for (key, value) in part.members().skip(1) {
            match key {
                b"id" => id = Some(value.inside()),
                b"name" if is_legal_name(value.inside()) => name = Some(value),
                b"value" => answer = Some(value),
                b"content" if answer.is_none() && value.kind() == Type::String => {
                    answer = Some(value);
                }
                _ => return None,
            }
        }
        self.open_result(id?)?;
        match answer {
            Some(text) if text.kind() == Type::String => self.out.push_slice(record, text.0),
            other => {
                self.put(b"\"");
                kernels().escape(other.map_or(b"", |value| value.0), &mut self.out.glue);
                self.put(b"\"");
            }
        }
        self.word(record, b",\"name\":", name);
        self.put(b"}");
        Some(())
    }

    #[inline(always)]
    fn open_result(&mut self, id: &[u8]) -> Option<()> {
        let answered = self.open_calls.iter().position(|open| *open == id)?;
        self.open_calls.drain(answered..=answered);
        self.put(br#"{"role":"tool","tool_call_id":""#);
        self.put(id);
        self.put(br#"","content":"#);
        Some(())
    }

    /// Write a member whose value is a string, unless that is absent or empty.
    #[inline(always)]
    fn word(&mut self, record: &Record, opening: &[u8], string: Option<Json<'_>>) {
        if let Some(string) = string.filter(|string| string.0 != b"\"\"") {
            self.put(opening);
            self.out.push_slice(record, string.0);
        }
    }

    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.out.glue.extend_from_slice(bytes);
    }
}

/// The id and the quoted text of a message that is one result with just those. The scan noted
/// where the text is, so it need not be read.
#[inline(always)]
fn lone_text_result(record: &Record) -> Option<(&[u8], &[u8])> {
    let (bytes, layout) = (record.bytes(), record.layout);
    let rest =
        record.body().strip_prefix(br#""role":"tool","content":[{"type":"tool_result","id":"#)?;
    let id = leading_string(rest).content;
    let text = rest[id.len() + 2..].strip_prefix(br#","content":"#)?.strip_suffix(b"}]}")?;
    let noted = (layout.shape == Shape::Simple)
        .then(|| &bytes[layout.text_start as usize - 1..=layout.text_end as usize])?;
    (noted.len() == text.len()).then_some((id, text))
}

fn members(record: &Record) -> Option<Members<'_>> {
    let mut found = Members::default();
    for (key, value) in record.view().json().members() {
        match key {
            b"content" if value.kind() != Type::Null => found.content = Some(value),
            b"reasoning_content" => found.reasoning = Some(value),
            b"name" => found.name = Some(is_legal_name(value.inside()).then_some(value)?),
            b"extensions" => is_never_sent(value).then_some(())?,
            b"tools" => found.has_calls = true,
            _ => {}
        }
    }
    Some(found)
}

/// What came with a reply, such as its id, stays behind. A framework's extension may hold content.
fn is_never_sent(extensions: Json<'_>) -> bool {
    extensions.get("langchain").is_none()
        && extensions.get("openai-chat").is_none_or(|own| {
            own.kind() == Type::Object && own.members().all(|(key, _)| key == b"$reply")
        })
}

fn is_legal_name(name: &[u8]) -> bool {
    let is_legal = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    (1..=64).contains(&name.len()) && name.iter().all(is_legal)
}

fn is_true_type(mime_type: &[u8], base64: &[u8]) -> bool {
    match mime_type {
        b"image/png" => base64.starts_with(b"iVBORw0KGg"),
        b"image/jpeg" => base64.starts_with(b"/9j/"),
        _ => false,
    }
}
