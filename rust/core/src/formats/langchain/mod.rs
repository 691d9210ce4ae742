//! What LangChain's messages hold in their own places, as parts that providers can send.
//!
//! Only Python reads and writes this format. Python counterpart:
//! `formats/frameworks/langchain/translation.py`.

use super::common::values::{MaybeJson, Text, escaped, object, quoted};
use super::turns::sources::{Emit, Source};
use super::turns::translation::{media, texts};
use super::turns::turn::Body;
use super::{anthropic, openai_chat};
use crate::json::{Json, Type};
use crate::memory::{Arena, Buffer};
use crate::message::part::MediaKind;

const ABSENT: MaybeJson = MaybeJson(None);

pub const SOURCE: Source = Source {
    message: Some(parts_of),
    raw: Some(parts_in),
    signature: Some(with_signature),
    ..Source::named("langchain")
};

fn parts_of<'a>(extension: MaybeJson<'a>, arena: &'a Arena, emit: Emit<'_, 'a>) {
    let kwargs = extension.get("additional_kwargs");
    let audio = kwargs.get("audio");
    let text = texts([kwargs.get("refusal"), audio.get("transcript")], arena);
    text.into_iter()
        .chain(media(MediaKind::Audio, audio.get("data"), ABSENT, arena))
        .for_each(&mut *emit);
    openai_chat::translation::parts_of(kwargs, arena, emit);
}

fn parts_in<'a>(block: MaybeJson<'a>, arena: &'a Arena, emit: Emit<'_, 'a>) {
    let is_document =
        matches!(block.get("type").string(), Some(b"text-plain" | b"file" | b"document"));
    if !(is_document && block.get("source").get("type").is("\"content\"")) {
        return unwrapped(block, arena).into_iter().for_each(emit);
    }
    let blocks = block.get("source").get("content");
    let inner = blocks.objects().map(|block| block.get("text"));
    let words = [block.get("title"), block.get("context"), blocks].into_iter().chain(inner);
    texts(words, arena).into_iter().for_each(&mut *emit);
    anthropic::translation::images_among(blocks, arena, emit);
}

fn unwrapped<'a>(block: MaybeJson<'a>, arena: &'a Arena) -> Option<Body<'a>> {
    match block.get("type").string()? {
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

/// Move a signature from LangChain's extension to that of the provider which the message names.
fn with_signature<'a>(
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
