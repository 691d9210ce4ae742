//! Amazon Bedrock's Converse API.

mod file_formats;
pub(super) mod reader;
pub(super) mod writer;

use super::common::media::Media;
use super::plan::rules::{MediaPosition, Rules};
use super::turns::turn::{Role, TurnPart};
use crate::declarations;
use crate::memory::Arena;
use crate::message::part::{MediaKind, Source};

pub const RULES: Rules = Rules {
    declared: declarations::BEDROCK,
    can_open: |turn, _| turn.role == Role::User || turn.hints.has_truthy("opens"),
    allows_media: |position, _, media| {
        position == MediaPosition::Turn(Role::User)
            || (position == MediaPosition::Result && media.kind != MediaKind::Audio)
    },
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
