//! Translates content that one format keeps in a raw block or an extension into ordinary parts, so
//! that other formats can send it. A `search_result` block becomes text, for example.

use super::builder::TurnBuilder;
use super::sources::{self, Parts};
use super::turn::{Body, PartList, TurnPart};
use crate::declarations::{
    CONTEXT_PATHS, DRAFT_KEYS, SEARCH_RESULT_KEYS, TRANSCRIPT_KEYS, WITH_LISTINGS, declared_for,
};
use crate::formats::common::media::{Media, standard_base64};
use crate::formats::common::values::{MaybeJson, Text, build_json, escaped};
use crate::json::{Type, enclose};
use crate::memory::{Arena, Buffer};
use crate::message::part::{MediaKind, Source};
use crate::message::vocabulary::is_among;

const ABSENT: MaybeJson = MaybeJson(None);

/// An empty raw part, which the plan will report as a loss.
pub fn untranslatable<'a>(provider: &'static str) -> Body<'a> {
    Body::Raw { provider: provider.as_bytes(), data: ABSENT }
}

/// Add a raw or media part, as the plain parts that it holds.
pub fn add_translated<'a>(
    builder: &mut TurnBuilder<'_, 'a>,
    body: Body<'a>,
    extensions: MaybeJson<'a>,
    list: &mut PartList,
) {
    let kind = match body {
        _ if extensions.has(builder.format) => None,
        Body::Raw { provider, data } if provider != builder.format.as_bytes() => {
            if let Some(plain) = unwrapped(builder, provider, data) {
                return builder.add(plain, ABSENT, list);
            }
            let (source, end) =
                (builder.sources.iter().find(|it| it.name.as_bytes() == provider), list.last);
            if let Some(parts_of) = source.and_then(|source| source.raw) {
                parts_of(data, builder.arena, &mut |body| builder.add(body, ABSENT, list));
            }
            if list.last != end {
                return;
            }
            None
        }
        Body::Media(media) if media.kind != MediaKind::Video => extensions.0.map(|_| media.kind),
        _ => None,
    };
    let Some(kind) = kind else { return builder.add(body, extensions, list) };
    for (source, key) in DRAFT_KEYS {
        if extensions.get(source).get(key).is("true") {
            return builder.add(untranslatable(source), ABSENT, list);
        }
    }
    let transcript = |(source, key): &(&str, &str)| extensions.get(source).nonempty_string(key);
    if let Some(transcript) = TRANSCRIPT_KEYS.iter().find_map(transcript) {
        builder.add(Body::Text(transcript), ABSENT, list);
    } else if kind == MediaKind::Document {
        return add_document(builder, body, extensions, list);
    }
    builder.add(body, extensions, list);
}

/// A document's context comes before it, and the images among its blocks after it.
fn add_document<'a>(
    builder: &mut TurnBuilder<'_, 'a>,
    document: Body<'a>,
    extensions: MaybeJson<'a>,
    list: &mut PartList,
) {
    for (source, path) in CONTEXT_PATHS {
        let context = path.iter().fold(extensions.get(source), |object, key| object.get(key));
        if let Some(text) = texts([context], builder.arena) {
            builder.add(text, ABSENT, list);
        }
    }
    builder.add(document, extensions, list);
    add_parts_of(builder, extensions, |source| source.document, list);
}

/// Add what other formats' code finds in their extensions.
#[inline(always)]
fn add_parts_of<'a>(
    builder: &mut TurnBuilder<'_, 'a>,
    extensions: MaybeJson<'a>,
    code_of: impl Fn(&sources::Source) -> Option<Parts>,
    list: &mut PartList,
) {
    for source in builder.sources {
        if let Some(parts_of) = code_of(source)
            && source.name != builder.format
            && let Some(extension) = extensions.get(source.name).0
        {
            parts_of(extension.into(), builder.arena, &mut |body| builder.add(body, ABSENT, list));
        }
    }
}

/// A result's content, as one text if it is all a tool's own objects.
pub fn with_listing_as_text<'a>(builder: &mut TurnBuilder<'_, 'a>, content: PartList) -> PartList {
    let listed = |part: &TurnPart<'a>| match part.body {
        Body::Raw { provider, data }
            if provider != builder.format.as_bytes() && is_among(provider, WITH_LISTINGS) =>
        {
            data.of_type(Type::Object).filter(|_| !data.has("data") && !data.has("source"))
        }
        _ => None,
    };
    let Some(items) = builder.parts.iter(content).map(listed).collect::<Option<Buffer<_>>>() else {
        return content;
    };
    let array = build_json(builder.arena, |out| {
        items.iter().for_each(|item| out.push_all(&[b",", item.0]));
        enclose(0, *b"[]", out);
    });
    let mut list = PartList::EMPTY;
    builder.add(Body::Text(escaped(array.0, builder.arena)), ABSENT, &mut list);
    list
}

pub fn linked_image(url: Text<'_>) -> Body<'_> {
    Body::Media(Media::new(MediaKind::Image, Source::Url, url))
}

pub fn media<'a>(
    kind: MediaKind,
    base64: MaybeJson<'a>,
    mime_type: MaybeJson<'a>,
    arena: &'a Arena,
) -> Option<Body<'a>> {
    let data = standard_base64(base64.string()?, arena).filter(|data| !data.is_empty())?;
    Some(Body::Media(Media {
        mime_type: mime_type.string(),
        ..Media::new(kind, Source::Data, data)
    }))
}

pub fn texts<'a>(
    texts: impl IntoIterator<Item = MaybeJson<'a>>,
    arena: &'a Arena,
) -> Option<Body<'a>> {
    let nonempty = texts.into_iter().filter_map(MaybeJson::string).filter(|text| !text.is_empty());
    let lines = arena.alloc_with(|out| nonempty.for_each(|text| out.push_all(&[b"\\n", text]))).0;
    lines.get(2..).map(Body::Text)
}

/// The plain part in a raw block. Frameworks keep the providers' blocks unchanged.
fn unwrapped<'a>(
    builder: &TurnBuilder<'_, 'a>,
    source: Text<'_>,
    block: MaybeJson<'a>,
) -> Option<Body<'a>> {
    let arena = builder.arena;
    let wrapped = declared_for(SEARCH_RESULT_KEYS, source).map_or(ABSENT, |key| block.get(key));
    let kind = block.get("type").string().unwrap_or_default();
    if kind == b"search_result" || wrapped.0.is_some() {
        let found = if block.has_truthy("type") { block } else { wrapped };
        let content = found.get("content");
        let inner = content.objects().map(|block| block.get("text"));
        return texts(
            [found.get("title"), found.get("source"), content].into_iter().chain(inner),
            arena,
        );
    }
    let mcp_media = |kind| media(kind, block.get("data"), block.get("mimeType"), arena);
    match kind {
        b"compaction" => texts([block.get("content")], arena),
        b"image_generation_call" => media(MediaKind::Image, block.get("result"), ABSENT, arena),
        b"image" if block.has("mimeType") => mcp_media(MediaKind::Image),
        b"audio" if block.has("mimeType") => mcp_media(MediaKind::Audio),
        _ => None,
    }
}

/// The parts, with what a message keeps in its extensions put before its calls.
pub fn with_extension_content<'a>(
    builder: &mut TurnBuilder<'_, 'a>,
    extensions: MaybeJson<'a>,
    mut parts: PartList,
) -> PartList {
    let mut found = PartList::EMPTY;
    add_parts_of(builder, extensions, |source| source.message, &mut found);
    if found.is_empty() {
        return parts;
    }
    let mut all = PartList::EMPTY;
    while let Some(id) = builder.parts.shift(&mut parts) {
        if builder.parts[id].is_call() {
            builder.parts.join(&mut all, std::mem::replace(&mut found, PartList::EMPTY));
        }
        builder.parts.append(&mut all, id);
    }
    builder.parts.join(&mut all, found);
    all
}
