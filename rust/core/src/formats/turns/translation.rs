//! Content that one format keeps in a raw block or an extension, made plain for the others.

use super::builder::Maker;
use super::turn::{Body, List, Piece};
use crate::formats::common::media::{Media, standard_base64};
use crate::formats::common::values::{Free, Text, escaped, made, object, quoted};
use crate::json::{Json, Type, enclose};
use crate::memory::{Arena, Buffer};
use crate::message::part::{MediaKind, Source};

/// These keep an array in a result as content parts, though it may be what a tool listed.
const WITH_LISTINGS: [Text; 3] = [b"openai-chat", b"openai-responses", b"langchain"];
const NONE: Free = Free(None);

/// What cannot cross, and so is reported.
fn left_behind<'a>(provider: &'static str) -> Body<'a> {
    Body::Raw { provider: provider.as_bytes(), data: NONE }
}

/// Add a raw or media part, as the plain parts that it holds.
pub fn add_crossed<'a>(
    maker: &mut Maker<'_, 'a>,
    body: Body<'a>,
    extensions: Free<'a>,
    list: &mut List,
) {
    let arena = maker.arena;
    let kind = match body {
        _ if extensions.has(maker.format) => None,
        Body::Raw { provider, data } if provider != maker.format.as_bytes() => {
            if let Some(plain) = unwrapped(provider, data, arena) {
                return maker.add(plain, NONE, list);
            }
            None
        }
        Body::Media(media) if media.kind != MediaKind::Video => extensions.0.map(|_| media.kind),
        _ => None,
    };
    let Some(kind) = kind else { return maker.add(body, extensions, list) };
    if extensions.get("gemini").get("thought").is("true") {
        return maker.add(left_behind("gemini"), NONE, list); // A draft, which is thinking.
    }
    if let Some(transcript) = extensions.get("openai-chat").word("transcript") {
        maker.add(Body::Text(transcript), NONE, list);
    } else if kind == MediaKind::Document {
        return add_document(maker, body, extensions, list);
    }
    maker.add(body, extensions, list);
}

/// A document's context comes before it, and the images among its blocks after it.
fn add_document<'a>(
    maker: &mut Maker<'_, 'a>,
    document: Body<'a>,
    extensions: Free<'a>,
    list: &mut List,
) {
    let anthropic = extensions.get("anthropic");
    let holders =
        [anthropic, extensions.get("bedrock").get("document"), extensions.get("langchain")];
    for context in holders.into_iter().filter_map(|holder| holder.word("context")) {
        maker.add(Body::Text(context), NONE, list);
    }
    maker.add(document, extensions, list);
    for block in anthropic
        .get("$form")
        .get("blocks")
        .objects()
        .filter(|block| !block.get("type").is("\"text\""))
    {
        let source = block.get("source");
        let image = source.word("url").map(linked_image);
        let image = image.or_else(|| {
            media(MediaKind::Image, source.get("data"), source.get("media_type"), maker.arena)
        });
        maker.add(image.unwrap_or(left_behind("anthropic")), NONE, list);
    }
}

/// A result's content, as one text if it is all a tool's own objects.
pub fn with_listing_as_text<'a>(maker: &mut Maker<'_, 'a>, content: List) -> List {
    let listed = |piece: &Piece<'a>| match piece.body {
        Body::Raw { provider, data }
            if provider != maker.format.as_bytes() && WITH_LISTINGS.contains(&provider) =>
        {
            data.of_type(Type::Object).filter(|_| !data.has("data") && !data.has("source"))
        }
        _ => None,
    };
    let Some(items) = maker.pieces.iter(content).map(listed).collect::<Option<Buffer<_>>>() else {
        return content;
    };
    let array = made(maker.arena, |out| {
        items.iter().for_each(|item| out.push_all(&[b",", item.0]));
        enclose(0, *b"[]", out);
    });
    let mut list = List::EMPTY;
    maker.add(Body::Text(escaped(array.0, maker.arena)), NONE, &mut list);
    list
}

fn linked_image(url: Text<'_>) -> Body<'_> {
    Body::Media(Media::new(MediaKind::Image, Source::Url, url))
}

fn media<'a>(
    kind: MediaKind,
    base64: Free<'a>,
    mime_type: Free<'a>,
    arena: &'a Arena,
) -> Option<Body<'a>> {
    let data = standard_base64(base64.string()?, arena).filter(|data| !data.is_empty())?;
    Some(Body::Media(Media {
        mime_type: mime_type.string(),
        ..Media::new(kind, Source::Data, data)
    }))
}

fn texts<'a>(texts: impl IntoIterator<Item = Free<'a>>, arena: &'a Arena) -> Option<Body<'a>> {
    let said = texts.into_iter().filter_map(Free::string).filter(|text| !text.is_empty());
    let lines = arena.keep(|out| said.for_each(|text| out.push_all(&[b"\\n", text]))).0;
    lines.get(2..).map(Body::Text)
}

/// The plain part in a raw block. `LangChain` keeps the providers' blocks unchanged.
fn unwrapped<'a>(source: Text<'_>, block: Free<'a>, arena: &'a Arena) -> Option<Body<'a>> {
    let kind = block.get("type").string().unwrap_or_default();
    if kind == b"search_result" || (source == b"bedrock" && block.has("searchResult")) {
        let found = if block.says("type") { block } else { block.get("searchResult") };
        let content = found.get("content");
        let inner = content.objects().map(|block| block.get("text"));
        return texts(
            [found.get("title"), found.get("source"), content].into_iter().chain(inner),
            arena,
        );
    }
    let as_mcp_spells = |kind| media(kind, block.get("data"), block.get("mimeType"), arena);
    match kind {
        b"compaction" => texts([block.get("content")], arena),
        b"image_generation_call" => media(MediaKind::Image, block.get("result"), NONE, arena),
        b"image" if block.has("mimeType") => as_mcp_spells(MediaKind::Image),
        b"audio" if block.has("mimeType") => as_mcp_spells(MediaKind::Audio),
        _ if source != b"langchain" => None,
        b"json" => block.get("json").0.map(|json| Body::Text(escaped(json.0, arena))),
        b"refusal" => texts([block.get("refusal")], arena),
        b"text-plain" | b"file" | b"document" => {
            let held = block.get("source");
            let text = if held.get("type").is("\"text\"") {
                Free(held.get("data").of_type(Type::String))
            } else {
                block.get("text")
            };
            texts([block.get("title"), block.get("context"), text], arena)
                .filter(|_| text.is_truthy())
        }
        _ => None,
    }
}

/// The pieces, with what a message keeps in its extensions put before its calls.
pub fn with_content_beside<'a>(
    maker: &mut Maker<'_, 'a>,
    extensions: Free<'a>,
    mut pieces: List,
) -> List {
    let (arena, mut found) = (maker.arena, List::EMPTY);
    if maker.format != "openai-chat" {
        add_beside_chat_content(maker, extensions.get("openai-chat"), &mut found);
    }
    let kwargs = extensions.get("langchain").get("additional_kwargs");
    if kwargs.0.is_some() {
        let audio = kwargs.get("audio");
        let said = texts([kwargs.get("refusal"), audio.get("transcript")], arena);
        for body in said.into_iter().chain(media(MediaKind::Audio, audio.get("data"), NONE, arena))
        {
            maker.add(body, NONE, &mut found);
        }
        add_beside_chat_content(maker, kwargs, &mut found);
    }
    if found.is_empty() {
        return pieces;
    }
    let mut all = List::EMPTY;
    while let Some(id) = maker.pieces.shift(&mut pieces) {
        if maker.pieces[id].is_call() {
            maker.pieces.join(&mut all, std::mem::replace(&mut found, List::EMPTY));
        }
        maker.pieces.append(&mut all, id);
    }
    maker.pieces.join(&mut all, found);
    all
}

/// Generated images, as gateways give them, and what a server's own tools found.
fn add_beside_chat_content<'a>(maker: &mut Maker<'_, 'a>, members: Free<'a>, list: &mut List) {
    for item in members.get("images").objects() {
        let image = item.get("image_url").word("url").map(linked_image);
        maker.add(image.unwrap_or(left_behind("openai-chat")), NONE, list);
    }
    if members.get("$reply").says("executed_tools") {
        maker.add(left_behind("openai-chat"), NONE, list);
    }
}

/// `LangChain` spells every provider's signatures alike, and names the provider on the message.
pub fn signed<'a>(
    mut body: Body<'a>,
    mut extensions: Free<'a>,
    message: Free<'a>,
    arena: &'a Arena,
) -> (Body<'a>, Free<'a>) {
    let mut provider = match message.get("response_metadata").word("model_provider") {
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
            (body, extensions) = (Body::Thinking(block.word("text").unwrap_or_default()), NONE);
        }
    }
    let word = |key| if block.has(key) { block.word(key) } else { block.get("extras").word(key) };
    let mut signature = word("signature");
    if let Body::Call(call) = body {
        let mut of_calls = message
            .get("additional_kwargs")
            .get("__gemini_function_call_thought_signatures__")
            .members();
        let found = of_calls
            .find(|(id, _)| *id == call.id)
            .and_then(|(_, found)| Free::from(found).string());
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
