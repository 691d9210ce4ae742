//! Reads Chat Completions requests and replies. Each message becomes one stored message.

use crate::formats::common::media::{Media, kind_of};
use crate::formats::common::values::{Text, quoted};
use crate::formats::read::conversation::{Conversation, as_plain};
use crate::formats::read::nodes::{
    Declined, Node, Read, is_truthy, listed, objects_in, push_value, require, split_envelope,
};
use crate::formats::read::replies::{Counts, Reply, billed};
use crate::formats::read::stored_parts::{
    Origin, Parts, TRUE, arguments_in, call_body, custom_arguments, extended, file_in, flag, id_of,
    input_audio_in, invalid_arguments, is_empty_text, is_one_text, joined_texts, malformed_call,
    media_body, role_of, take_media, texts_of,
};
use crate::formats::read::timestamps::id_at;
use crate::json::tape::Value;
use crate::json::text::JsonStr;
use crate::json::{Json, Type, push_member};
use crate::memory::Arena;
use crate::message::draft::Draft;
use crate::message::part::{Arguments, Body, Content, MediaKind, Part, Source, ToolResult};
use crate::message::role::Role;
use crate::message::usage::Usage;

pub const ORIGIN: Origin = Origin("openai-chat");

pub fn read_conversation<'t>(value: Value<'t>, conversation: &mut Conversation<'t>) -> Read<()> {
    if let Ok(node) = Node::of(value) {
        if node.has_key("choices") && (node.has_truthy("choices") || !node.has_truthy("error")) {
            return read_reply(node, &mut conversation.parts)
                .and_then(|reply| conversation.add_reply(&reply));
        }
        require(!node.has_truthy("error") || node.has_any_key(&["messages", "role"]))?;
    }
    let (list, envelope) = split_envelope(value, "messages")?;
    conversation.keep_parameters(envelope, &["messages"])?;
    for item in listed(list) {
        if let Some(plain) = as_plain(item) {
            conversation.add_text(plain)?;
            continue;
        }
        let message = read_message(Node::of(item)?, false, &mut conversation.parts)?;
        conversation.add(message)?;
    }
    Ok(())
}

#[inline(never)]
fn read_reply<'t>(reply: Node<'t>, parts: &mut Parts<'t>) -> Read<Draft<'t>> {
    let (mut choices, arena) = (reply.items("choices")?, reply.arena());
    let choice = choices.next().ok_or(Declined)??;
    require(!choice.has_truthy("error"))?;
    let (body, usage) = (choice.required_child("message")?, reply.child("usage")?);
    let extras = billed(usage, &["cache_creation", "server_tool_use"]);
    let details = [
        ("id", reply.take_json("id")),
        ("citations", reply.take_json("citations")),
        ("logprobs", choice.take_json("logprobs")),
        ("usage", billed(reply, &["service_tier"]).merged(extras, arena).0),
        ("other_choices", Some(Node::array(choices, arena)?)),
        ("executed_tools", body.take_json("executed_tools")),
    ];
    let message = read_message(body, true, parts)?;
    let fields = Reply {
        id: id_at(reply.take("created"))?,
        model: reply.nonempty_string("model")?,
        stop_reason: choice.nonempty_string("finish_reason")?,
        usage: read_usage(usage)?,
    };
    Ok(fields.apply_to(message, ORIGIN, &details, arena))
}

fn read_usage(usage: Node<'_>) -> Read<Option<Usage<'_>>> {
    let given = usage.child("prompt_tokens_details")?;
    let output_details = usage.child("completion_tokens_details")?;
    let most = |node: Node, keys: &[&str]| {
        keys.iter().try_fold(0, |most, key| node.count(key).map(|count| count.max(most)))
    };
    let cached = [
        "cached_tokens",
        "prompt_cache_hit_tokens",
        "num_cached_tokens",
        "cache_read_input_tokens",
    ];
    let written = ["cache_write_tokens", "cache_creation_tokens", "cache_creation_input_tokens"];
    let mut counts = Counts {
        input: usage.count("prompt_tokens")?,
        output: usage.count("completion_tokens")?,
        reasoning: match output_details.count("reasoning_tokens")? {
            0 => usage.count("reasoning_tokens")?,
            count => count,
        },
        input_audio: given.count("audio_tokens")?,
        output_audio: output_details.count("audio_tokens")?,
        input_image: given.count("image_tokens")?,
        cache_read: most(usage, &cached)?.max(given.count("cached_tokens")?),
        cache_write: most(given, &written)?.max(usage.count("cache_creation_input_tokens")?),
        total: usage.count("total_tokens")?,
    };
    // Gateways that use Anthropic's cache keys may leave cached tokens out of the prompt's count.
    let in_cache = counts.cache_read + counts.cache_write;
    if in_cache > counts.input && usage.has("cache_creation_input_tokens") {
        (counts.input, counts.total) = (counts.input + in_cache, 0);
    }
    // Some servers leave reasoning out of the completion's count. Their total shows when they do.
    if counts.total == counts.input + counts.output + counts.reasoning {
        counts.output += counts.reasoning;
    }
    Ok(counts.with_cost(usage))
}

#[inline(always)]
fn read_message<'t>(node: Node<'t>, is_reply: bool, parts: &mut Parts<'t>) -> Read<Draft<'t>> {
    if node.has("choices") && !node.has("role") {
        return read_reply(node, parts);
    }
    // Some servers leave out the role of a reply's message.
    let role = if is_reply || (node.has_truthy("tool_calls") && !node.has_truthy("role")) {
        node.take("role");
        Role::Assistant.json_str()
    } else {
        role_of(node)?
    };
    let id = id_of(node)?;
    if let name @ (b"tool" | b"function") = role.bytes() {
        read_result(node, name == b"function", parts)?;
        return Ok(Draft { id, ..Draft::new(Role::Tool, &[]) });
    }
    // An SDK's `parse` helper adds this key, which only repeats the content.
    node.take("parsed");
    read_thinking(node, role.bytes() == b"assistant", parts)?;
    let start = parts.len();
    read_content(node.take("content"), false, parts)?;
    let is_empty = matches!(&parts[start..], [only] if is_empty_text(only));
    if let Some(refusal) = node.nonempty_string("refusal")? {
        let hints = [("refusal", Some(Json(br#""field""#)))];
        parts.push(ORIGIN.part(Body::Text(refusal), node.emptied(), &hints));
    }
    if let Some(audio) = node.take("audio") {
        parts.extend(read_audio(Node::of(audio)?)?);
    }
    read_calls(node, is_reply, parts)?;
    if is_empty && parts.len() > 1 {
        parts.drain(start..=start);
    }
    let (name, annotations) =
        (node.nonempty_string("name")?, node.optional("annotations", Type::Array)?);
    let (annotations, extensions) =
        (annotations.map(Value::json), ORIGIN.extensions_for(node, false, &[]));
    Ok(Draft { id, role, name, annotations, extensions, ..Draft::default() })
}

fn read_result<'t>(node: Node<'t>, is_legacy: bool, parts: &mut Parts<'t>) -> Read<()> {
    let (id, name) = (node.identifier("tool_call_id")?, node.nonempty_string("name")?);
    let (mut result, content) =
        (ToolResult { id, name, ..ToolResult::default() }, node.take("content"));
    let is_parts = |list: Value| list.kind() == Type::Array && list.items().all(is_part);
    if content.is_none_or(|content| content.kind() == Type::String || is_parts(content)) {
        read_content(content, true, parts)?;
        result.content = Content::of(parts, node.arena())?;
        parts.clear();
    } else {
        // Applications often store what the tool returned before it was turned into text.
        result.value = content.map(Value::json);
    }
    parts.push(ORIGIN.part(Body::Result(result), node, &[("legacy", flag(is_legacy))]));
    Ok(())
}

fn is_part(item: Value<'_>) -> bool {
    item.get("type").and_then(Value::as_string).map(JsonStr::bytes).is_some_and(|kind| {
        let needs_its_key = matches!(kind, b"text" | b"refusal") || url_part(kind).is_some();
        !needs_its_key || item.members().any(|(key, _)| key == kind)
    })
}

/// The key and the kind of media for a type of part that holds a URL.
fn url_part(kind: Text<'_>) -> Option<(&'static str, MediaKind)> {
    let known = [
        ("image_url", MediaKind::Image),
        ("document_url", MediaKind::Document),
        ("video_url", MediaKind::Video),
        ("audio_url", MediaKind::Audio),
    ];
    known.into_iter().find(|(key, _)| key.as_bytes() == kind)
}

#[inline(always)]
fn read_thinking<'t>(node: Node<'t>, is_assistant: bool, parts: &mut Parts<'t>) -> Read<()> {
    let given = node.string("reasoning_content")?;
    let has_other = node.text("reasoning").is_some_and(|text| !text.is_empty());
    let other = if has_other { node.string("reasoning")? } else { None };
    let details = node.optional("reasoning_details", Type::Array)?.filter(|it| !it.is_empty());
    let primary = given.filter(|text| !text.bytes().is_empty());
    if other.is_some() || details.is_some() {
        return read_other_thinking(primary, other, details, node.arena(), parts);
    }
    if let Some(text) = if is_assistant { given } else { primary } {
        parts.push(Body::Thinking(text).into());
    }
    Ok(())
}

/// Read thinking from `reasoning` or `reasoning_details`. `primary` is `reasoning_content`.
fn read_other_thinking<'t>(
    primary: Option<JsonStr<'t>>,
    other: Option<JsonStr<'t>>,
    details: Option<Value<'t>>,
    arena: &'t Arena,
    parts: &mut Parts<'t>,
) -> Read<()> {
    let mut add = |text, key, value: &[u8]| {
        let extensions = ORIGIN.extensions(arena, &[(key, Some(Json(value)))], |out| {
            details.inspect(|details| push_value("reasoning_details", *details, out));
        });
        parts.push(extended(Body::Thinking(text), Some(extensions)));
    };
    match (primary, other) {
        (None, None) => {
            let shown = objects_in(details).filter_map(|item| {
                item.get(if item.has_truthy("text") { "text" } else { "summary" })?.as_string()
            });
            add(joined_texts(shown, "\\n", arena)?, "details_only", TRUE.0);
        }
        (Some(primary), Some(other)) if primary.bytes() == other.bytes() => {
            add(primary, "fields", br#"["reasoning_content","reasoning"]"#);
        }
        _ => {
            primary.inspect(|text| add(*text, "fields", br#"["reasoning_content"]"#));
            other.inspect(|text| add(*text, "fields", br#"["reasoning"]"#));
        }
    }
    Ok(())
}

#[inline(always)]
fn read_content<'t>(
    content: Option<Value<'t>>,
    in_result: bool,
    parts: &mut Parts<'t>,
) -> Read<()> {
    let Some(content) = content else { return Ok(()) };
    require(content.kind() != Type::Object)?;
    for item in listed(content) {
        // LangChain writes a text among other parts as a bare string.
        match item.as_string() {
            Some(text) => parts.push(Body::Text(text).into()),
            None => parts.push(read_part(Node::of(item)?, in_result)?),
        }
    }
    Ok(())
}

fn read_part(node: Node<'_>, in_result: bool) -> Read<Part<'_>> {
    let kind = node.nonempty_string("type")?.map_or(&b"text"[..], JsonStr::bytes);
    let thinking =
        |key| joined_texts(texts_of(node.get(key)), "", node.arena()).map(Body::Thinking);
    Ok(match kind {
        b"text" => ORIGIN.part(Body::Text(node.required("text")?), node, &[]),
        b"refusal" => {
            let text = Body::Text(node.required("refusal")?);
            ORIGIN.part(text, node, &[("refusal", Some(Json(br#""part""#)))])
        }
        b"input_audio" if node.has_type("input_audio", Type::Object) => {
            let (audio, format) = input_audio_in(node)?;
            let is_standard = matches!(format.inside(), b"wav" | b"mp3");
            ORIGIN.media_part(audio, node, &[("format", (!is_standard).then_some(format))])
        }
        b"file" if node.has_type("file", Type::Object) => read_file(node)?,
        b"thinking" if !in_result => {
            if is_one_text(node.get("thinking"), Some("text")) {
                node.take("thinking");
            }
            ORIGIN.part(thinking("thinking")?, node, &[("part", Some(TRUE))])
        }
        b"reasoning" if !in_result && node.has("summary") => {
            ORIGIN.part(thinking("summary")?, node, &[("part", Some(Json(br#""reasoning""#)))])
        }
        _ => match url_part(kind) {
            Some((key, kind)) => read_url_part(node, key, kind)?,
            None => ORIGIN.raw_part(node.json()),
        },
    })
}

fn read_url_part<'t>(node: Node<'t>, key: &str, kind: MediaKind) -> Read<Part<'t>> {
    let (is_bare, arena) = (node.has_type(key, Type::String), node.arena());
    let (owner, url_key) = if is_bare { (node, key) } else { (node.required_child(key)?, "url") };
    let media = take_media(kind, Source::Url, owner, url_key)?.unpacked(arena);
    let dialect = (kind != MediaKind::Image || is_bare).then(|| quoted(key.as_bytes(), arena));
    Ok(ORIGIN.media_part(media, node, &[("type", dialect), ("bare", flag(is_bare))]))
}

fn read_file(node: Node<'_>) -> Read<Part<'_>> {
    let file = node.child("file")?;
    let has_data = file.text("file_data").is_some_and(|data| !data.is_empty());
    let (mut media, is_bare) = if has_data || !file.has("file_id") {
        file_in(file.required("file_data")?, node.arena())
    } else {
        (take_media(MediaKind::Document, Source::FileId, file, "file_id")?, false)
    };
    media.filename = file.nonempty_string("filename")?.map(JsonStr::bytes);
    let is_named_pdf = media.mime_type == Some(b"application/pdf") && media.filename.is_some();
    let is_standard = media.source == Source::FileId || is_named_pdf;
    if !is_standard {
        media.kind = kind_of(media.any_type().unwrap_or_default());
    }
    let dialect = (!is_standard).then_some(Json(br#""file""#));
    Ok(ORIGIN.media_part(media, node, &[("type", dialect), ("bare", flag(is_bare))]))
}

/// Read an audio reply. A later request sends only its id back.
fn read_audio(audio: Node<'_>) -> Read<Option<Part<'_>>> {
    let (id, arena) = (audio.nonempty_string("id")?.map(JsonStr::bytes), audio.arena());
    let media = match id {
        _ if audio.text("data").is_some_and(|data| !data.is_empty()) => {
            take_media(MediaKind::Audio, Source::Data, audio, "data")?
        }
        Some(id) => Media::new(MediaKind::Audio, Source::FileId, id),
        None => return Ok(None),
    };
    let id = id.map(|id| quoted(id, arena));
    let extensions = ORIGIN.extensions(arena, &[("field", Some(Json(br#""audio""#)))], |out| {
        audio.push_rest(out);
        id.inspect(|id| push_member("id", id.0, out));
    });
    Ok(Some(extended(media_body(media), Some(extensions))))
}

#[inline(always)]
fn read_calls<'t>(node: Node<'t>, is_reply: bool, parts: &mut Parts<'t>) -> Read<()> {
    if let Some(calls) = node.take("tool_calls").filter(|calls| is_truthy(*calls)) {
        for call in listed(calls) {
            parts.push(read_call(call, is_reply)?);
        }
    }
    if let Some(legacy) = node.take("function_call").filter(|call| is_truthy(*call)) {
        parts.extend(read_legacy_call(legacy)?);
    }
    Ok(())
}

fn has_truthy_member(object: Value<'_>) -> bool {
    object.members().any(|(_, value)| is_truthy(value))
}

fn read_legacy_call(value: Value<'_>) -> Read<Option<Part<'_>>> {
    let Ok(function) = Node::of(value) else { return Ok(Some(malformed_call(value)?.into())) };
    let arguments = arguments_in(function.take("arguments"))?;
    let call = call_body(None, function.take("name"), arguments, function)?;
    Ok(has_truthy_member(value).then(|| ORIGIN.part(call, function, &[("legacy", Some(TRUE))])))
}

fn read_call(value: Value<'_>, is_reply: bool) -> Read<Part<'_>> {
    let Ok(node) = Node::of(value) else { return malformed_call(value).map(Part::from) };
    let (kind, id, arena) = (node.take("type"), node.take("id"), node.arena());
    let is_custom = kind.and_then(Value::as_string).is_some_and(|kind| kind.bytes() == b"custom");
    let (used, unused) = if is_custom { ("custom", "function") } else { ("function", "custom") };
    if !node.has_type(used, Type::Object) {
        return call_body(id, None, Arguments::NONE, node).map(Part::from);
    }
    let body = node.child(used)?;
    let arguments = if is_custom {
        match body.take("input").filter(|input| is_truthy(*input)).map(Value::json) {
            None => custom_arguments(b"", arena),
            Some(text) if text.kind() == Type::String => custom_arguments(text.inside(), arena),
            Some(other) => invalid_arguments(other, arena)?,
        }
    } else {
        arguments_in(body.take("arguments"))?
    };
    let call = call_body(id, body.take("name"), arguments, node)?;
    body.take("parsed_arguments");
    if is_reply {
        node.take("index");
    }
    if node.get(unused).is_some_and(|it| it.kind() == Type::Object && !has_truthy_member(it)) {
        node.take(unused);
    }
    Ok(ORIGIN.part(call, node, &[("custom", flag(is_custom))]))
}
