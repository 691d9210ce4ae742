//! Anthropic's Messages API.

pub(super) mod reader;
pub(super) mod writer;

use super::common::media::{Media, PDF};
use super::plan::rules::{IdRules, Place, Rules, Spelling};
use super::turns::turn::{Piece, Role};
use crate::memory::Arena;
use crate::message::part::{MediaKind, Source};

pub const RULES: Rules = Rules {
    name: "anthropic",
    id_rules: IdRules { spelling: Spelling::name(usize::MAX), ..Rules::USUAL.id_rules },
    tool_names: Some(Spelling::name(200)),
    refuses_blank_text: true,
    keeps_thinking_apart: true,
    continues_final_turn: true,
    cache_key: Some("cache_control"),
    accepts_thinking: |thinking| thinking.wire.says("signature") || thinking.wire.says("data"),
    allows_media: |place, _, _| matches!(place, Place::Turn(Role::User) | Place::Result),
    refusal_of,
    ..Rules::USUAL
};

fn refusal_of<'a>(_: &Piece<'a>, media: &Media<'a>, arena: &'a Arena) -> Option<&'static str> {
    match media.kind {
        MediaKind::Audio | MediaKind::Video => Some(media.kind.name()),
        _ if media.is_off_the_web() => Some("a URL that is not on the web"),
        MediaKind::Image => media.refusal_of_image(arena),
        MediaKind::Document => {
            let fits = media.source != Source::Data
                || media.essence(arena) == PDF
                || media.text_of_document(arena).is_some();
            (!fits).then_some("a document that is neither a PDF nor text")
        }
    }
}
