//! A call's arguments and a result's content, in the shapes that providers take them in.

use super::state::Plan;
use crate::formats::common::values::{Free, Text, escaped, joined};
use crate::formats::turns::turn::{Answer, Body, Call, Piece};
use crate::memory::Buffer;

// These stand where a provider refuses to have nothing.
pub const NO_OUTPUT: Text = b"(no output)";
pub const UNNAMED: Text = b"unnamed";

pub fn or_unnamed(name: Text<'_>) -> Text<'_> {
    if name.is_empty() { UNNAMED } else { name }
}

/// The free text of a call that came as one of `OpenAI`'s custom tool calls.
#[inline]
pub fn custom_input<'a>(piece: &Piece<'a>) -> Option<Text<'a>> {
    let Body::Call(Call { arguments: Ok(arguments), .. }) = piece.body else { return None };
    let arguments = Free(Some(arguments).filter(|_| piece.form.says("custom")));
    arguments.get("input").string().filter(|_| arguments.members().count() == 1)
}

impl<'a> Plan<'a> {
    /// What `result_pieces` gives, if that is the one plain text that the result holds.
    #[inline(always)]
    pub fn lone_text(&self, answer: &Answer<'a>) -> Option<Text<'a>> {
        self.pieces
            .plain_text(answer.content)
            .filter(|_| answer.value.is_none() && !answer.is_error)
    }

    /// A result's content, then its value as text unless the content says the same.
    ///
    /// `show_error` is for providers with no error flag: it has the text say so.
    pub fn result_pieces(&self, result: &Piece<'a>, show_error: bool) -> Buffer<Piece<'a>> {
        let mut pieces: Buffer<_> = self.pieces.iter(result.content()).copied().collect();
        let Body::Result(answer) = result.body else { return pieces };
        if let Some(value) = answer.value {
            let text = Free::from(value).string().unwrap_or_else(|| escaped(value.0, self.arena));
            if !pieces.iter().any(|piece| piece.text() == Some(text)) {
                pieces.push(Piece::new(Body::Text(text), result.index));
            }
        }
        if show_error && answer.is_error {
            match pieces.first_mut().map(|first| &mut first.body) {
                Some(Body::Text(text))
                    if text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case(b"error")) => {}
                Some(Body::Text(text)) => *text = joined(&[b"ERROR: ", text], self.arena),
                _ => pieces.insert(0, Piece::new(Body::Text(b"ERROR"), result.index)),
            }
        }
        pieces
    }
}
