//! What a document's extension holds, as parts that other formats can send.

use crate::declarations::ANTHROPIC;
use crate::formats::common::values::MaybeJson;
use crate::formats::turns::sources::{Emit, Source};
use crate::formats::turns::translation::{linked_image, media, untranslatable};
use crate::memory::Arena;
use crate::message::part::MediaKind;

pub const SOURCE: Source = Source { document: Some(images_of), ..Source::named(ANTHROPIC.name) };

/// The images among a document's own blocks, whose texts the document itself has.
fn images_of<'a>(extension: MaybeJson<'a>, arena: &'a Arena, emit: Emit<'_, 'a>) {
    images_among(extension.get("$form").get("blocks"), arena, emit);
}

pub fn images_among<'a>(blocks: MaybeJson<'a>, arena: &'a Arena, emit: Emit<'_, 'a>) {
    for block in blocks.objects().filter(|block| !block.get("type").is("\"text\"")) {
        let source = block.get("source");
        let inline =
            || media(MediaKind::Image, source.get("data"), source.get("media_type"), arena);
        let image = source.nonempty_string("url").map(linked_image).or_else(inline);
        emit(image.unwrap_or(untranslatable(ANTHROPIC.name)));
    }
}
