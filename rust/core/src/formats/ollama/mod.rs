//! Ollama's `/api/chat`.

pub(super) mod reader;
pub(super) mod writer;

use super::plan::rules::{MediaPosition, Rules};
use super::turns::turn::Role;
use crate::declarations;
use crate::message::part::{MediaKind, Source};

pub const RULES: Rules = Rules {
    declared: declarations::OLLAMA,
    accepts_thinking: |thinking| thinking.is_native || thinking.origins().next().is_none(),
    allows_media: |position, part, _| position == MediaPosition::Turn(Role::User) || part.is_native,
    unsupported_media: |_, media, _| match media.kind {
        MediaKind::Image => {
            (media.source != Source::Data).then_some("an image given by URL or file id")
        }
        MediaKind::Document => Some("a document"),
        other => Some(other.name()),
    },
    ..Rules::DEFAULT
};
