//! Fast path for `message[key]`: the commonest members of a message in this format, straight from
//! the stored bytes. Python counterpart: `write_alone` in `openai_chat/writer.py`.

use super::RULES;
use crate::json::Type;
use crate::json::text::JsonStr;
use crate::message::index::PartKind;
use crate::message::part::{Body, Content};
use crate::message::role::Role;
use crate::message::views::View;

pub enum Member<'a> {
    /// The same as the message's `role`.
    Role,
    Text(JsonStr<'a>),
    /// JSON that is given as its text.
    Json(&'a [u8]),
    Null,
    Missing,
}

/// `None` leaves the member to the writer.
#[inline(always)]
pub fn member<'a>(message: View<'a>, key: &[u8]) -> Option<Member<'a>> {
    match key {
        b"role" if message.role() != Role::Tool || is_bare(message) => Some(Member::Role),
        b"content" if message.is_plain() && message.role() != Role::Tool => {
            message.simple_text().map(Member::Text)
        }
        b"content" if is_bare(message) => content(message),
        b"tool_calls" if is_bare(message) && !message.has_part(|kind| kind == PartKind::Call) => {
            Some(Member::Missing)
        }
        _ => None,
    }
}

/// Whether no extension can change the members: parts have none for this format, and the message
/// has no other format's, which may hold content.
fn is_bare(message: View<'_>) -> bool {
    let name = RULES.declared.name;
    let is_harmless = |(format, extension): (&[u8], crate::json::Json<'_>)| {
        format == name.as_bytes() && extension.get("tool_calls").is_none()
    };
    message.member(b"extensions").is_none_or(|all| all.members().all(is_harmless))
        && message.parts().iter().all(|part| part.extension(name).is_none())
}

fn content(message: View<'_>) -> Option<Member<'_>> {
    let (mut found, mut has_calls) = (None, false);
    for part in message.parts().iter() {
        let member = match (part.body, message.role()) {
            (Body::Result(result), Role::Tool) if part.is_bare() && !result.is_error => {
                match (result.content, result.value) {
                    (Content::Text(text), None) => Member::Text(text),
                    (Content::None, Some(value)) if value.kind() == Type::String => {
                        Member::Text(value.string())
                    }
                    (Content::None, Some(value)) => Member::Json(value.0),
                    _ => return None,
                }
            }
            (Body::Call(_), Role::Assistant) => {
                has_calls = true;
                continue;
            }
            (Body::Thinking(_), Role::Assistant) => continue,
            (Body::Text(text), role) if role != Role::Tool && !text.content.is_empty() => {
                Member::Text(text)
            }
            _ => return None,
        };
        found.replace(member).is_none().then_some(())?;
    }
    found.or(has_calls.then_some(Member::Null))
}
