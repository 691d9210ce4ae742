//! The Responses API.

pub(super) mod reader;
pub(super) mod writer;

use super::common::media::Media;
use super::common::values::{Free, Text};
use super::plan::rules::{IdRules, Layout, Place, Rules, Spelling};
use super::turns::turn::{Body, Piece, Role};
use crate::memory::Arena;
use crate::message::part::{MediaKind, Source};

const RUNNING: [Text; 5] =
    [b"in_progress", b"searching", b"generating", b"interpreting", b"calling"];

pub const RULES: Rules = Rules {
    name: "openai-responses",
    layout: Layout::Items,
    id_rules: IdRules { spelling: Spelling { longest: 64, marks: None }, ..Rules::USUAL.id_rules },
    tool_names: Some(Spelling::name(64)),
    shares_files_with: Some("openai-chat"),
    has_text_arguments: true,
    allows_media: |place, piece, _| match place {
        Place::Turn(Role::User) | Place::Result => true,
        Place::Turn(role) => role != Role::Assistant && piece.is_own,
    },
    stands_among_results: |piece| {
        matches!(piece.body, Body::Raw { .. }) && !piece.form.says("part")
    },
    refusal_of,
    refusal_of_raw,
    history_keys: ["instructions", "input"],
    ..Rules::USUAL
};

fn refusal_of<'a>(piece: &Piece<'a>, media: &Media<'a>, arena: &'a Arena) -> Option<&'static str> {
    let by_kind = match media.kind {
        MediaKind::Video if piece.form.0.is_none() => Some("video"),
        MediaKind::Audio if !piece.is_own => {
            return (!piece.in_result || media.source == Source::Url)
                .then_some("audio given by URL, or outside a result");
        }
        MediaKind::Image if !piece.form.says("file") => media.refusal_of_image(arena),
        _ => None,
    };
    by_kind.or((!piece.is_own && media.is_off_the_web()).then_some("a URL that is not on the web"))
}

/// A call with a `call_id` is the client's to answer, whatever its status.
fn refusal_of_raw(item: Free<'_>) -> Option<&'static str> {
    let is_running = item.word("status").is_some_and(|status| RUNNING.contains(&status));
    (is_running && !item.has("call_id")).then_some("an item that never finished")
}
