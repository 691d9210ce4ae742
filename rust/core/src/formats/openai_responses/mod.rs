//! The Responses API.

mod raw_audio;
pub(super) mod reader;
pub(super) mod writer;

use super::common::media::Media;
use super::common::values::{MaybeJson, Text};
use super::plan::rules::{MediaPosition, Rules};
use super::turns::turn::{Body, Role, TurnPart};
use crate::declarations;
use crate::memory::Arena;
use crate::message::part::{MediaKind, Source};

const RUNNING: [Text; 5] =
    [b"in_progress", b"searching", b"generating", b"interpreting", b"calling"];

pub const RULES: Rules = Rules {
    declared: declarations::OPENAI_RESPONSES,
    allows_media: |position, part, _| match position {
        MediaPosition::Turn(Role::User) | MediaPosition::Result => true,
        MediaPosition::TextResult => false,
        MediaPosition::Turn(role) => role != Role::Assistant && part.is_native,
    },
    stands_among_results: |part| {
        matches!(part.body, Body::Raw { .. }) && !part.hints.has_truthy("part")
    },
    unsupported_media,
    unsupported_raw,
    ..Rules::DEFAULT
};

fn unsupported_media<'a>(
    part: &TurnPart<'a>,
    media: &Media<'a>,
    arena: &'a Arena,
) -> Option<&'static str> {
    let by_kind = match media.kind {
        MediaKind::Video if part.hints.0.is_none() => Some("video"),
        MediaKind::Audio if !part.is_native => {
            if raw_audio::is_raw(media, arena) && raw_audio::sample_rate(media, arena).is_none() {
                return Some("raw audio that is not PCM of a known rate");
            }
            return (!part.in_result || media.source == Source::Url)
                .then_some("audio given by URL, or outside a result");
        }
        MediaKind::Image if !part.hints.has_truthy("file") => media.unsupported_image(arena),
        _ => None,
    };
    by_kind
        .or((!part.is_native && media.has_non_http_url()).then_some("a URL that is not on the web"))
}

/// A call with a `call_id` is the client's to answer, whatever its status.
fn unsupported_raw(item: MaybeJson<'_>) -> Option<&'static str> {
    let is_running = item.nonempty_string("status").is_some_and(|status| RUNNING.contains(&status));
    (is_running && !item.has("call_id")).then_some("an item that never finished")
}
