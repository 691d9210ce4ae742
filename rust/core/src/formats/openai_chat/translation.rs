//! What a message's extension holds, as parts that other formats can send.

use crate::declarations::OPENAI_CHAT;
use crate::formats::common::values::MaybeJson;
use crate::formats::turns::sources::{Emit, Source};
use crate::formats::turns::translation::{linked_image, untranslatable};
use crate::memory::Arena;

pub const SOURCE: Source = Source { message: Some(parts_of), ..Source::named(OPENAI_CHAT.name) };

/// Generated images, as gateways give them, and what a server's own tools found.
pub fn parts_of<'a>(extension: MaybeJson<'a>, _: &'a Arena, emit: Emit<'_, 'a>) {
    for item in extension.get("images").objects() {
        let image = item.get("image_url").nonempty_string("url").map(linked_image);
        emit(image.unwrap_or(untranslatable(OPENAI_CHAT.name)));
    }
    if extension.get("$reply").has_truthy("executed_tools") {
        emit(untranslatable(OPENAI_CHAT.name));
    }
}
