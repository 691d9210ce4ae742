//! Translates content that one format keeps in a raw block or an extension into ordinary parts, so
//! that other formats can send it. An Anthropic `search_result` becomes text, for example.

use super::builder::TurnBuilder;
use super::turn::{Body, PartList, TurnPart};
use crate::formats::common::media::{Media, standard_base64};
use crate::formats::common::values::{MaybeJson, Text, build_json, escaped, object, quoted};
use crate::json::{Json, Type, enclose};
use crate::memory::{Arena, Buffer};
use crate::message::part::{MediaKind, Source};

/// These keep an array in a result as content parts, though it may be what a tool listed.
const WITH_LISTINGS: [Text; 3] = [b"openai-chat", b"openai-responses", b"langchain"];
const ABSENT: MaybeJson = MaybeJson(None);

/// An empty raw part, which the plan will report as a loss.
fn untranslatable<'a>(provider: &'static str) -> Body<'a> {
    Body::Raw { provider: provider.as_bytes(), data: ABSENT }
}

/// Add a raw or media part, as the plain parts that it holds.
pub fn add_translated<'a>(
    builder: &mut TurnBuilder<'_, 'a>,
    body: Body<'a>,
    extensions: MaybeJson<'a>,
    list: &mut PartList,
) {
    let arena = builder.arena;
    let kind = match body {
        _ if extensions.has(builder.format) => None,
        Body::Raw { provider, data } if provider != builder.format.as_bytes() => {
            if let Some(plain) = unwrapped(provider, data, arena) {
                return builder.add(plain, ABSENT, list);
            }
            None
        }
        Body::Media(media) if media.kind != MediaKind::Video => extensions.0.map(|_| media.kind),
        _ => None,
    };
    let Some(kind) = kind else { return builder.add(body, extensions, list) };
    if extensions.get("gemini").get("thought").is("true") {
        return builder.add(untranslatable("gemini"), ABSENT, list); // A draft, which is thinking.
    }
    if let Some(transcript) = extensions.get("openai-chat").nonempty_string("transcript") {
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
    let anthropic = extensions.get("anthropic");
    let containers =
        [anthropic, extensions.get("bedrock").get("document"), extensions.get("langchain")];
    for context in
        containers.into_iter().filter_map(|container| container.nonempty_string("context"))
    {
        builder.add(Body::Text(context), ABSENT, list);
    }
    builder.add(document, extensions, list);
    for block in anthropic
        .get("$form")
        .get("blocks")
        .objects()
        .filter(|block| !block.get("type").is("\"text\""))
    {
        let source = block.get("source");
        let image = source.nonempty_string("url").map(linked_image);
        let image = image.or_else(|| {
            media(MediaKind::Image, source.get("data"), source.get("media_type"), builder.arena)
        });
        builder.add(image.unwrap_or(untranslatable("anthropic")), ABSENT, list);
    }
}

/// A result's content, as one text if it is all a tool's own objects.
pub fn with_listing_as_text<'a>(builder: &mut TurnBuilder<'_, 'a>, content: PartList) -> PartList {
    let listed = |part: &TurnPart<'a>| match part.body {
        Body::Raw { provider, data }
            if provider != builder.format.as_bytes() && WITH_LISTINGS.contains(&provider) =>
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

fn linked_image(url: Text<'_>) -> Body<'_> {
    Body::Media(Media::new(MediaKind::Image, Source::Url, url))
}

fn media<'a>(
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

fn texts<'a>(texts: impl IntoIterator<Item = MaybeJson<'a>>, arena: &'a Arena) -> Option<Body<'a>> {
    let nonempty = texts.into_iter().filter_map(MaybeJson::string).filter(|text| !text.is_empty());
    let lines = arena.alloc_with(|out| nonempty.for_each(|text| out.push_all(&[b"\\n", text]))).0;
    lines.get(2..).map(Body::Text)
}

/// The plain part in a raw block. `LangChain` keeps the providers' blocks unchanged.
fn unwrapped<'a>(source: Text<'_>, block: MaybeJson<'a>, arena: &'a Arena) -> Option<Body<'a>> {
    let kind = block.get("type").string().unwrap_or_default();
    if kind == b"search_result" || (source == b"bedrock" && block.has("searchResult")) {
        let found = if block.has_truthy("type") { block } else { block.get("searchResult") };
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
        _ if source != b"langchain" => None,
        b"json" => block.get("json").0.map(|json| Body::Text(escaped(json.0, arena))),
        b"refusal" => texts([block.get("refusal")], arena),
        b"text-plain" | b"file" | b"document" => {
            let held = block.get("source");
            let text = if held.get("type").is("\"text\"") {
                MaybeJson(held.get("data").of_type(Type::String))
            } else {
                block.get("text")
            };
            texts([block.get("title"), block.get("context"), text], arena)
                .filter(|_| text.is_truthy())
        }
        _ => None,
    }
}

/// The parts, with what a message keeps in its extensions put before its calls.
pub fn with_extension_content<'a>(
    builder: &mut TurnBuilder<'_, 'a>,
    extensions: MaybeJson<'a>,
    mut parts: PartList,
) -> PartList {
    let (arena, mut found) = (builder.arena, PartList::EMPTY);
    if builder.format != "openai-chat" {
        add_chat_extension_content(builder, extensions.get("openai-chat"), &mut found);
    }
    let kwargs = extensions.get("langchain").get("additional_kwargs");
    if kwargs.0.is_some() {
        let audio = kwargs.get("audio");
        let text = texts([kwargs.get("refusal"), audio.get("transcript")], arena);
        for body in
            text.into_iter().chain(media(MediaKind::Audio, audio.get("data"), ABSENT, arena))
        {
            builder.add(body, ABSENT, &mut found);
        }
        add_chat_extension_content(builder, kwargs, &mut found);
    }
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

/// Generated images, as gateways give them, and what a server's own tools found.
fn add_chat_extension_content<'a>(
    builder: &mut TurnBuilder<'_, 'a>,
    members: MaybeJson<'a>,
    list: &mut PartList,
) {
    for item in members.get("images").objects() {
        let image = item.get("image_url").nonempty_string("url").map(linked_image);
        builder.add(image.unwrap_or(untranslatable("openai-chat")), ABSENT, list);
    }
    if members.get("$reply").has_truthy("executed_tools") {
        builder.add(untranslatable("openai-chat"), ABSENT, list);
    }
}

/// Move a signature from LangChain's extension to that of the provider which the message names.
pub fn with_langchain_signature<'a>(
    mut body: Body<'a>,
    mut extensions: MaybeJson<'a>,
    message: MaybeJson<'a>,
    arena: &'a Arena,
) -> (Body<'a>, MaybeJson<'a>) {
    let mut provider = match message.get("response_metadata").nonempty_string("model_provider") {
        Some(b"anthropic") => "anthropic",
        Some(b"bedrock_converse") => "bedrock",
        Some(b"google_genai" | b"google_vertexai") => "gemini",
        Some(b"openai") => "openai-responses",
        _ => "",
    };
    let mut block = extensions.get("langchain");
    if let Body::Raw { provider: b"langchain", data } = body
        && provider == "bedrock"
    {
        block = data.get("reasoning_content").object();
        if block.0.is_some() {
            (body, extensions) =
                (Body::Thinking(block.nonempty_string("text").unwrap_or_default()), ABSENT);
        }
    }
    let word = |key| {
        if block.has(key) {
            block.nonempty_string(key)
        } else {
            block.get("extras").nonempty_string(key)
        }
    };
    let mut signature = word("signature");
    if let Body::Call(call) = body {
        let mut of_calls = message
            .get("additional_kwargs")
            .get("__gemini_function_call_thought_signatures__")
            .members();
        let found = of_calls
            .find(|(id, _)| *id == call.id)
            .and_then(|(_, found)| MaybeJson::from(found).string());
        (provider, signature) = ("gemini", found.filter(|found| !found.is_empty()));
    }
    let members = match (provider, body) {
        ("gemini", _) => [("thoughtSignature", signature), ("", None)],
        ("openai-responses", Body::Thinking(_)) => {
            ["id", "encrypted_content"].map(|key| (key, word(key)))
        }
        (_, Body::Thinking(_)) => [("signature", signature), ("", None)],
        _ => return (body, extensions),
    };
    let members: Buffer<(Text, Json)> = members
        .into_iter()
        .filter_map(|(key, text)| Some((key.as_bytes(), quoted(text?, arena))))
        .collect();
    if members.is_empty() || provider.is_empty() {
        return (body, extensions);
    }
    // The reader takes a signature for Anthropic's until it is known whose it is.
    (
        body,
        extensions.without(&["anthropic"], arena).with(
            provider,
            object(members.into_iter(), arena),
            arena,
        ),
    )
}
