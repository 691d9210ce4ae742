//! Puts a call's arguments and a result's content into the shapes that the writers need.

use super::state::Plan;
use crate::formats::common::values::{MaybeJson, Text, escaped, joined};
use crate::formats::turns::turn::{Body, Call, ToolResult, TurnPart};
use crate::memory::Buffer;

// Placeholders for providers that refuse an empty result or name.
pub const NO_OUTPUT: Text = b"(no output)";
pub const UNNAMED: Text = b"unnamed";

pub fn or_unnamed(name: Text<'_>) -> Text<'_> {
    if name.is_empty() { UNNAMED } else { name }
}

/// The free text of a call that came as one of OpenAI's custom tool calls.
#[inline]
pub fn custom_input<'a>(part: &TurnPart<'a>) -> Option<Text<'a>> {
    let Body::Call(Call { arguments: Ok(arguments), .. }) = part.body else { return None };
    let arguments = MaybeJson(Some(arguments).filter(|_| part.hints.has_truthy("custom")));
    arguments.get("input").string().filter(|_| arguments.members().count() == 1)
}

impl<'a> Plan<'a> {
    /// Fast path for `result_parts`: the text of a successful result that is only one plain text.
    #[inline(always)]
    pub fn single_text(&self, result: &ToolResult<'a>) -> Option<Text<'a>> {
        self.parts.plain_text(result.content).filter(|_| result.value.is_none() && !result.is_error)
    }

    /// A result's content, followed by its value as text unless the content already has that text.
    ///
    /// `show_error` is for providers with no error flag. It starts a failed result with `ERROR`.
    pub fn result_parts(
        &self,
        result_part: &TurnPart<'a>,
        show_error: bool,
    ) -> Buffer<TurnPart<'a>> {
        let mut parts: Buffer<_> = self.parts.iter(result_part.content()).copied().collect();
        let Body::Result(result) = result_part.body else { return parts };
        if let Some(value) = result.value {
            let text =
                MaybeJson::from(value).string().unwrap_or_else(|| escaped(value.0, self.arena));
            if !parts.iter().any(|part| part.text() == Some(text)) {
                parts.push(TurnPart::new(Body::Text(text), result_part.index));
            }
        }
        if show_error && result.is_error {
            match parts.first_mut().map(|first| &mut first.body) {
                Some(Body::Text(text))
                    if text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case(b"error")) => {}
                Some(Body::Text(text)) => *text = joined(&[b"ERROR: ", text], self.arena),
                _ => parts.insert(0, TurnPart::new(Body::Text(b"ERROR"), result_part.index)),
            }
        }
        parts
    }
}
