//! Amazon Bedrock's Converse API.

mod file_formats;
pub(super) mod reader;
pub(super) mod writer;

use super::common::media::Media;
use super::plan::rules::{IdRules, Place, Rules, Spelling};
use super::turns::turn::{Piece, Role};
use crate::memory::Arena;
use crate::message::part::{MediaKind, Source};

pub const RULES: Rules = Rules {
    name: "bedrock",
    id_rules: IdRules {
        spelling: Spelling { longest: 64, marks: Some(b"_.:-") },
        ..Rules::USUAL.id_rules
    },
    tool_names: Some(Spelling::name(64)),
    refuses_blank_text: true,
    continues_final_turn: true,
    cache_key: Some("cachePoint"),
    can_open: |turn, _| turn.role == Role::User || turn.form.says("opens"),
    allows_media: |place, _, media| {
        place == Place::Turn(Role::User)
            || (place == Place::Result && media.kind != MediaKind::Audio)
    },
    stands_among_results: |piece| piece.form.says("among_results"),
    refusal_of,
    ..Rules::USUAL
};

fn refusal_of<'a>(piece: &Piece<'a>, media: &Media<'a>, arena: &'a Arena) -> Option<&'static str> {
    if media.source != Source::Data && media.owner() != Some("bedrock") {
        return Some("media given by a file id, or by a URL outside S3");
    }
    let what =
        ["this type of image", "this type of audio", "this type of video", "this type of document"];
    (!piece.is_own && file_formats::format_of(piece, media, arena).0.is_none())
        .then_some(what[media.kind as usize])
}
