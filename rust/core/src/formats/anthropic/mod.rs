//! Anthropic's Messages API.

mod declined;
mod gateways;
pub(super) mod reader;
pub(super) mod translation;
pub(super) mod writer;

use super::common::media::{Media, PDF};
use super::plan::rules::{MediaPosition, Rules};
use super::read::nodes::Read;
use super::rows::tools::{Tool, ToolForm};
use super::turns::turn::{Role, TurnPart};
use crate::declarations;
use crate::json::{Json, enclose};
use crate::memory::{Arena, Buffer};
use crate::message::part::{MediaKind, Source};

pub const RULES: Rules = Rules {
    declared: declarations::ANTHROPIC,
    adopt_signatures: Some(gateways::adopt_signatures),
    accepts_thinking: |thinking| {
        thinking.extra.has_truthy("signature") || thinking.extra.has_truthy("data")
    },
    allows_media: |position, _, _| {
        matches!(position, MediaPosition::Turn(Role::User) | MediaPosition::Result)
    },
    unsupported_media,
    ..Rules::DEFAULT
};

pub const TOOLS: ToolForm = ToolForm {
    format: RULES.declared.name,
    schema_keys: &["input_schema"],
    is_bare: true,
    write: write_tools,
    ..ToolForm::DEFAULT
};

fn write_tools(tools: &[Tool<'_>], out: &mut Buffer) -> Read<()> {
    for tool in tools {
        // An empty schema is replaced, and so fits.
        let schema = tool.schema.filter(|schema| schema.json().0 != b"{}");
        Tool { schema, ..*tool }.require_fit(RULES.declared.name)?;
        out.push(b',');
        tool.push("input_schema", Some(Json(br#"{"type":"object"}"#)), out);
    }
    enclose(0, *b"[]", out);
    Ok(())
}

fn unsupported_media<'a>(
    _: &TurnPart<'a>,
    media: &Media<'a>,
    arena: &'a Arena,
) -> Option<&'static str> {
    match media.kind {
        MediaKind::Audio | MediaKind::Video => Some(media.kind.name()),
        _ if media.has_non_http_url() => Some("a URL that is not on the web"),
        MediaKind::Image => media.unsupported_image(arena),
        MediaKind::Document => {
            let fits = media.source != Source::Data
                || media.essence(arena) == PDF
                || media.text_of_document(arena).is_some();
            (!fits).then_some("a document that is neither a PDF nor text")
        }
    }
}
