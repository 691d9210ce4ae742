//! The hot views of a message: its text and its calls. Twin: `_pure/record.py`.

use crate::json::text::Stored;
use crate::json::{Json, Type, leading_string};
use crate::message::record::{Record, Role, Shape};

/// A piece of a message's text.
#[derive(Clone, Copy, Debug)]
pub enum Piece<'a> {
    String(Stored<'a>),
    /// A result's value, whose JSON is its text.
    Json(&'a [u8]),
    Newline,
}

/// A call with valid arguments and no extensions.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    pub id: Option<Stored<'a>>,
    pub name: Stored<'a>,
    pub arguments: Json<'a>,
}

impl Record {
    /// The text, if it is one string whose place is known.
    #[inline(always)]
    pub fn simple_text(&self) -> Option<Stored<'_>> {
        let layout = &self.layout;
        matches!(layout.shape, Shape::Plain | Shape::Simple).then(|| Stored {
            content: &self.bytes()[layout.text_start as usize..layout.text_end as usize],
            traits: layout.text_traits,
        })
    }

    /// The texts and the results' texts. An assistant's adjacent texts are one run of prose.
    pub fn text_pieces(&self) -> Vec<Piece<'_>> {
        let (mut pieces, mut after_text, mut is_first) = (Vec::new(), false, true);
        for part in parts(self.json()) {
            let text = text_of(part);
            if text.is_some() || has_type(part, "tool_result") {
                let continues = after_text && text.is_some() && self.layout.role == Role::Assistant;
                if !is_first && !continues {
                    pieces.push(Piece::Newline);
                }
                is_first = false;
                match text {
                    Some(text) => pieces.push(Piece::String(text)),
                    None => push_result(part, &mut pieces),
                }
            }
            after_text = text.is_some();
        }
        pieces
    }

    /// The calls, unless some may be of an unusual kind.
    #[inline]
    pub fn simple_calls(&self) -> Option<Calls<'_>> {
        (self.layout.shape != Shape::Unknown).then(|| match self.layout.calls {
            0 => Calls(b"]"),
            start => Calls(&self.bytes()[start as usize..]),
        })
    }
}

/// What is left of a scanned `tools` array, from the bracket or comma before the next call.
#[derive(Clone)]
pub struct Calls<'a>(&'a [u8]);

impl<'a> Iterator for Calls<'a> {
    type Item = Call<'a>;

    #[inline]
    fn next(&mut self) -> Option<Call<'a>> {
        let [b'[' | b',', b'{', rest @ ..] = self.0 else { return None };
        let id = rest.strip_prefix(b"\"id\":").map(leading_string);
        let rest = &rest[id.map_or(0, |id| br#""id":"","#.len() + id.content.len())..];
        let name = leading_string(&rest[br#""name":"#.len()..]);
        let rest = &rest[br#""name":"","arguments":"#.len() + name.content.len()..];
        let arguments = Json::leading(rest);
        self.0 = &rest[arguments.0.len() + 1..];
        Some(Call { id, name, arguments })
    }
}

/// The parts in the `content` of a message or a result.
pub(crate) fn parts(owner: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let content = owner.get("content");
    let of_kind = |kind| content.filter(|content| content.kind() == kind);
    of_kind(Type::String).into_iter().chain(of_kind(Type::Array).into_iter().flat_map(Json::items))
}

fn has_type(part: Json<'_>, kind: &str) -> bool {
    let typed = part.0.strip_prefix(br#"{"type":"#);
    typed.is_some_and(|rest| leading_string(rest).content == kind.as_bytes())
}

fn text_of(part: Json<'_>) -> Option<Stored<'_>> {
    match part.kind() {
        Type::String => Some(part.string()),
        _ if has_type(part, "text") => part.get("text").map(Json::string),
        _ => None,
    }
}

fn push_result<'a>(result: Json<'a>, pieces: &mut Vec<Piece<'a>>) {
    let start = pieces.len();
    for text in parts(result).filter_map(text_of) {
        if pieces.len() > start {
            pieces.push(Piece::Newline);
        }
        pieces.push(Piece::String(text));
    }
    if pieces.len() == start {
        pieces.extend(result.get("value").map(|value| match value.kind() {
            Type::String => Piece::String(value.string()),
            _ => Piece::Json(value.0),
        }));
    }
}
