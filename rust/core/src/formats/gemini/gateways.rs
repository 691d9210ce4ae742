//! Finds Gemini's signatures in calls that came through a Chat Completions endpoint.

use crate::declarations::{GEMINI, OPENAI_CHAT};
use crate::formats::common::values::{MaybeJson, joined};
use crate::formats::turns::builder::TurnBuilder;
use crate::formats::turns::turn::{Body, PartList};
use crate::json::Json;
use crate::message::views::View;

/// One gateway appends the signature to the id, since clients drop keys that they do not know.
const SEPARATOR: &[u8] = b"__thought__";

pub fn adopt_signatures<'a>(
    builder: &mut TurnBuilder<'_, 'a>,
    _: View<'a>,
    _: MaybeJson<'a>,
    parts: &mut PartList,
) {
    let (mut rest, arena) = (*parts, builder.arena);
    while let Some(id) = builder.parts.shift(&mut rest) {
        let part = &mut builder.parts[id];
        let (Body::Call(call), false) = (&mut part.body, part.is_native) else { continue };
        let at = call.id.windows(SEPARATOR.len()).position(|it| it == SEPARATOR);
        let in_id = at.map(|at| &call.id[at + SEPARATOR.len()..]).filter(|it| !it.is_empty());
        let chat = part.extensions.get(OPENAI_CHAT.name);
        let holders =
            [chat.get("extra_content").get("google"), chat.get("provider_specific_fields")];
        let held = holders.iter().find_map(|holder| holder.nonempty_string("thought_signature"));
        let Some(signature) = held.or(in_id) else { continue };
        call.id = &call.id[..at.unwrap_or(call.id.len())];
        let own = joined(&[br#"{"gemini":{"thoughtSignature":""#, signature, br#""}}"#], arena);
        *part = part.extended(Json(own).into(), GEMINI.name, arena);
    }
}
