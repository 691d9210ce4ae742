//! Amazon Bedrock's Converse API.

mod file_formats;
pub(super) mod reader;
pub(super) mod writer;

use super::common::media::Media;
use super::plan::rules::{IdRules, MediaPosition, NameRules, Rules};
use super::turns::turn::{Role, TurnPart};
use crate::memory::Arena;
use crate::message::part::{MediaKind, Source};

pub const RULES: Rules = Rules {
    name: "bedrock",
    id_rules: IdRules {
        name_rules: NameRules { max_length: 64, punctuation: Some(b"_.:-") },
        ..Rules::DEFAULT.id_rules
    },
    tool_names: Some(NameRules::name(64)),
    refuses_blank_text: true,
    continues_final_turn: true,
    cache_key: Some("cachePoint"),
    can_open: |turn, _| turn.role == Role::User || turn.hints.has_truthy("opens"),
    allows_media: |position, _, media| {
        position == MediaPosition::Turn(Role::User)
            || (position == MediaPosition::Result && media.kind != MediaKind::Audio)
    },
    stands_among_results: |part| part.hints.has_truthy("among_results"),
    unsupported_media,
    ..Rules::DEFAULT
};

fn unsupported_media<'a>(
    part: &TurnPart<'a>,
    media: &Media<'a>,
    arena: &'a Arena,
) -> Option<&'static str> {
    if media.source != Source::Data && media.owner() != Some("bedrock") {
        return Some("media given by a file id, or by a URL outside S3");
    }
    let what =
        ["this type of image", "this type of audio", "this type of video", "this type of document"];
    (!part.is_native && file_formats::format_of(part, media, arena).0.is_none())
        .then_some(what[media.kind as usize])
}
