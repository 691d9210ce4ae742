//! Reads Gemini's requests and replies. Keys may be in camel case or snake case.

use crate::formats::common::media::kind_of;
use crate::formats::common::values::{Text, build_json};
use crate::formats::read::conversation::{Conversation, role_and};
use crate::formats::read::nodes::{
    Declined, Node, Read, is_truthy, listed, require, split_envelope,
};
use crate::formats::read::replies::{Counts, Reply, billed};
use crate::formats::read::stored_parts::{
    Origin, Parts, TRUE, arguments_in, call_body, extended, flag, id_of, malformed_call,
    media_body, take_media,
};
use crate::formats::read::timestamps::id_at;
use crate::json::tape::Value;
use crate::json::text::JsonStr;
use crate::json::{Json, Type, enclose};
use crate::message::draft::Draft;
use crate::message::part::{Body, Content, MediaKind, Part, Source, ToolResult};
use crate::message::role::Role;
use crate::message::usage::Usage;

pub const ORIGIN: Origin = Origin("gemini");
const BILLED: &[&str] = &[
    "promptTokensDetails",
    "candidatesTokensDetails",
    "cacheTokensDetails",
    "toolUsePromptTokensDetails",
    "serviceTier",
    "trafficType",
];
/// The keys that are accepted in snake case too, in addition to `BILLED`.
const KNOWN_KEYS: &[&str] = &[
    "systemInstruction",
    "inlineData",
    "fileData",
    "mimeType",
    "fileUri",
    "functionCall",
    "functionResponse",
    "thoughtSignature",
    "videoMetadata",
    "partialArgs",
    "willContinue",
    "jsonPath",
    "stringValue",
    "numberValue",
    "boolValue",
    "nullValue",
    "finishReason",
    "finishMessage",
    "promptFeedback",
    "blockReason",
    "modelVersion",
    "responseId",
    "createTime",
    "groundingMetadata",
    "citationMetadata",
    "urlContextMetadata",
    "safetyRatings",
    "usageMetadata",
    "promptTokenCount",
    "candidatesTokenCount",
    "tokenCount",
    "thoughtsTokenCount",
    "toolUsePromptTokenCount",
    "cachedContentTokenCount",
    "totalTokenCount",
    "functionDeclarations",
    "parametersJsonSchema",
];
const CITATIONS: [&str; 3] = ["groundingMetadata", "citationMetadata", "urlContextMetadata"];

/// The camel-case form of a known key. Any other key is returned unchanged.
#[inline]
fn in_camel_case(key: Text<'_>) -> Text<'_> {
    // The shortest that it knows is `file_uri`.
    let Some(start) = key.first_chunk::<8>() else { return key };
    let has_underscore = |word: &[u8; 8]| word.map(|byte| byte == b'_') != [false; 8];
    if !key.as_chunks().0.iter().chain(key.last_chunk()).any(has_underscore) {
        return key;
    }
    let matches_key = |known: &&&str| {
        let mut rest = key.iter().copied();
        known.as_bytes()[..3] == start[..3]
            && known.bytes().all(|letter| {
                (!letter.is_ascii_uppercase() || rest.next() == Some(b'_'))
                    && rest.next() == Some(letter | 0x20)
            })
            && rest.next().is_none()
    };
    KNOWN_KEYS.iter().chain(BILLED).find(matches_key).map_or(key, |known| known.as_bytes())
}

#[inline(always)]
fn camel_node(value: Value<'_>) -> Read<Node<'_>> {
    Node::with_normalized_keys(value, in_camel_case)
}

#[inline(always)]
pub fn is_reply(node: Node<'_>) -> bool {
    node.has_key("candidates")
        || node.has_key("promptFeedback")
        || node.has_key("prompt_feedback")
        || node.has_key("usageMetadata")
}

pub fn read_conversation<'t>(value: Value<'t>, conversation: &mut Conversation<'t>) -> Read<()> {
    let (list, envelope) = match Node::of(value) {
        Ok(node) if node.has_only_keys(&["error"]) => return Err(Declined),
        Ok(node) if is_reply(node) => {
            let reply = read_reply(camel_node(value)?, &mut conversation.parts)?;
            return conversation.add_reply(&reply);
        }
        Ok(node)
            if node.has_type("contents", Type::String)
                || node.has_type("contents", Type::Object) =>
        {
            (node.get("contents").ok_or(Declined)?, Some(node))
        }
        _ => split_envelope(value, "contents")?,
    };
    conversation
        .keep_parameters(envelope, &["contents", "systemInstruction", "system_instruction"])?;
    for key in ["systemInstruction", "system_instruction"] {
        if let Some(system) = envelope.and_then(|it| it.take(key)).filter(|it| is_truthy(*it)) {
            let message = read_system(system, &mut conversation.parts)?;
            conversation.add(message)?;
        }
    }
    let mut has_begun = false;
    for (index, item) in listed(list).enumerate() {
        if has_begun && let Some(plain) = as_plain(item) {
            conversation.add_text(plain)?;
            continue;
        }
        let mut message = read_content(item, &mut conversation.parts)?;
        let role = message.role.bytes();
        if !has_begun && role == b"assistant" && listed(list).skip(index + 1).any(is_dialogue) {
            ORIGIN.add_hint(&mut message.extensions, ("opens", TRUE), value.arena())?;
        }
        has_begun |= role != b"system";
        conversation.add(message)?;
    }
    Ok(())
}

/// Fast path: the role and text of an item that is only one user or model text, as most are.
#[inline(always)]
fn as_plain(content: Value<'_>) -> Option<(Role, JsonStr<'_>)> {
    let (role, parts) = role_and("parts", content)?;
    let (b"text", text) = only(only(parts.items())?.members())? else { return None };
    let text = text.as_string().filter(|text| !text.bytes().is_empty())?;
    match role {
        b"user" => Some((Role::User, text)),
        b"model" => Some((Role::Assistant, text)),
        _ => None,
    }
}

#[inline(always)]
fn only<T>(mut all: impl Iterator<Item = T>) -> Option<T> {
    all.next().filter(|_| all.next().is_none())
}

fn is_dialogue(content: Value<'_>) -> bool {
    !camel_node(content).is_ok_and(|node| !is_reply(node) && has_role(node, "system"))
}

fn has_role(node: Node<'_>, role: &str) -> bool {
    node.text("role").is_some_and(|given| given.eq_ignore_ascii_case(role.as_bytes()))
}

fn read_reply<'t>(reply: Node<'t>, parts: &mut Parts<'t>) -> Read<Draft<'t>> {
    let (mut candidates, arena) = (reply.items("candidates")?, reply.arena());
    let first = candidates.next().unwrap_or(Ok(reply.emptied()))?;
    let (feedback, usage) = (reply.child("promptFeedback")?, reply.child("usageMetadata")?);
    let is_blocked = !first.is("finishReason", "STOP") && !first.is("finishReason", "MAX_TOKENS");
    let details = [
        ("responseId", reply.take_json("responseId")),
        ("finishMessage", first.take_json("finishMessage")),
        ("promptFeedback", Some(feedback.json())),
        ("safetyRatings", first.take_json("safetyRatings").filter(|_| is_blocked)),
        ("usage", billed(usage, BILLED).0),
        ("other_candidates", Some(Node::array(candidates, arena)?)),
    ];
    read_parts(first.child("content")?.take("parts"), false, parts)?;
    let fields = Reply {
        id: id_at(reply.take("createTime"))?,
        model: reply.nonempty_string("modelVersion")?,
        stop_reason: first
            .nonempty_string("finishReason")?
            .or(feedback.nonempty_string("blockReason")?),
        usage: read_usage(usage)?,
    };
    let annotations = Some(build_json(arena, |out| {
        for key in CITATIONS {
            if let Some(cited) = first.get(key).filter(|cited| is_truthy(*cited)) {
                out.push_all(&[b",{\"", key.as_bytes(), b"\":", cited.json().0, b"}"]);
            }
        }
        enclose(0, *b"[]", out);
    }));
    Ok(fields.apply_to(
        Draft { annotations, ..Draft::new(Role::Assistant, &[]) },
        ORIGIN,
        &details,
        arena,
    ))
}

fn read_usage(usage: Node<'_>) -> Read<Option<Usage<'_>>> {
    let reasoning = usage.count("thoughtsTokenCount")?;
    let counts = Counts {
        input: usage.count("promptTokenCount")? + usage.count("toolUsePromptTokenCount")?,
        output: usage.count("candidatesTokenCount")? + reasoning,
        reasoning,
        input_audio: count_of_kind(usage, "promptTokensDetails", b"AUDIO")?,
        output_audio: count_of_kind(usage, "candidatesTokensDetails", b"AUDIO")?,
        input_image: count_of_kind(usage, "promptTokensDetails", b"IMAGE")?,
        cache_read: usage.count("cachedContentTokenCount")?,
        cache_write: 0,
        total: usage.count("totalTokenCount")?,
    };
    Ok((!usage.is_empty()).then(|| counts.usage()))
}

fn count_of_kind(usage: Node<'_>, key: &str, kind: Text<'_>) -> Read<u64> {
    usage.items(key)?.try_fold(0, |last, item| {
        let item = item?;
        let (modality, count) = (item.string("modality")?, item.count("tokenCount")?);
        Ok(if modality.map(JsonStr::bytes) == Some(kind) { count } else { last })
    })
}

fn read_system<'t>(value: Value<'t>, parts: &mut Parts<'t>) -> Read<Draft<'t>> {
    let message = Draft::new(Role::System, &[]);
    if matches!(value.kind(), Type::String | Type::Array) {
        return read_parts(Some(value), true, parts).map(|()| message);
    }
    let node = camel_node(value)?;
    if has_role(node, "user") || has_role(node, "system") {
        node.take("role");
    }
    read_parts(node.take("parts"), true, parts)?;
    Ok(Draft { extensions: ORIGIN.extensions_for(node, false, &[]), ..message })
}

#[inline(always)]
fn read_content<'t>(value: Value<'t>, parts: &mut Parts<'t>) -> Read<Draft<'t>> {
    if let Some(text) = value.as_string() {
        parts.push(Body::Text(text).into());
        return Ok(Draft::new(Role::User, &[]));
    }
    let node = camel_node(value)?;
    if is_reply(node) {
        return read_reply(node, parts);
    }
    let (given, listed) = (node.string("role")?, node.take("parts"));
    require(listed.is_some() || (given.is_some() && !node.has("content")))?;
    let given = given.unwrap_or_default();
    let role = match Role::of(given.bytes()) {
        Role::Tool => Role::User.json_str(),
        Role::Other if given.bytes().is_empty() || has_role(node, "function") => {
            Role::User.json_str()
        }
        Role::Other => given,
        // `human` is stored as `user`. It stays as given here so that `UsageTracker` does not
        // reset.
        Role::User if given.bytes().len() == "human".len() => given,
        known => known.json_str(),
    };
    read_parts(listed, role.bytes() == b"system", parts)?;
    Ok(Draft {
        id: id_of(node)?,
        role,
        extensions: ORIGIN.extensions_for(node, false, &[]),
        ..Draft::default()
    })
}

#[inline]
fn read_parts<'t>(given: Option<Value<'t>>, is_system: bool, parts: &mut Parts<'t>) -> Read<()> {
    let Some(given) = given else { return Ok(()) };
    for item in listed(given) {
        let part = read_part(item, is_system, parts)?;
        parts.push(part);
    }
    ORIGIN.keep_order_of_results(parts, given.arena())?;
    if let Some(first_call) = parts.iter_mut().find(|part| matches!(part.body, Body::Call(_))) {
        // The writer adds a placeholder signature to a first call that is not Gemini's own.
        ORIGIN.record_origin(first_call, given.arena());
    }
    Ok(())
}

#[inline(always)]
fn read_part<'t>(value: Value<'t>, is_system: bool, parts: &mut Parts<'t>) -> Read<Part<'t>> {
    if let Some(text) = value.as_string() {
        return Ok(Body::Text(text).into());
    }
    let part = camel_node(value)?;
    if part.has("functionCall") {
        return read_call(part);
    }
    if part.has("functionResponse") {
        return read_result(part, parts);
    }
    if is_media(part) {
        return read_media(part, is_system);
    }
    let given = part.string("text")?;
    if given.is_none() && (part.is_empty() || !part.has_only_keys(&["thought", "thoughtSignature"]))
    {
        return Ok(ORIGIN.raw_part(value.json()));
    }
    let text = given.unwrap_or_default();
    let is_thought = part.has_type("thought", Type::Boolean) && part.has_truthy("thought");
    let body = if is_thought { Body::Thinking(text) } else { Body::Text(text) };
    let hints = [("textless", flag(given.is_none()))];
    Ok(extended(body, ORIGIN.extensions_for(part, text.bytes().is_empty(), &hints)))
}

#[inline(always)]
fn is_media(part: Node<'_>) -> bool {
    part.has("inlineData") || part.has("fileData")
}

fn read_media(part: Node<'_>, keep_in_place: bool) -> Read<Part<'_>> {
    let (key, source, source_key) = if part.has("inlineData") {
        ("inlineData", Source::Data, "data")
    } else {
        ("fileData", Source::Url, "fileUri")
    };
    let body = part.child(key)?;
    let mut media = take_media(MediaKind::Video, source, body, source_key)?;
    media.mime_type = body.nonempty_string("mimeType")?.map(JsonStr::bytes);
    let url = media.given(Source::Url).unwrap_or_default();
    if !is_on_a_video_site(url) {
        media.kind = kind_of(media.any_type().unwrap_or_default());
    }
    let needs_origin =
        !url.is_empty() && (media.owner() == Some(ORIGIN.0) || !url.starts_with(b"http"));
    let hints = [("untyped", flag(media.mime_type.is_none()))];
    Ok(extended(
        media_body(media),
        ORIGIN.extensions_for(part, keep_in_place || needs_origin, &hints),
    ))
}

fn is_on_a_video_site(url: Text<'_>) -> bool {
    url.strip_prefix(b"https://").or(url.strip_prefix(b"http://")).is_some_and(|host| {
        let site = host.strip_prefix(b"www.").or(host.strip_prefix(b"m.")).unwrap_or(host);
        site.starts_with(b"youtube.com/") || site.starts_with(b"youtu.be/")
    })
}

fn read_call(part: Node<'_>) -> Read<Part<'_>> {
    let call = if part.has_type("functionCall", Type::Object) {
        let body = part.child("functionCall")?;
        call_body(body.take("id"), body.take("name"), arguments_in(body.take("args"))?, body)?
    } else {
        malformed_call(part.take("functionCall").ok_or(Declined)?)?
    };
    Ok(ORIGIN.part(call, part, &[]))
}

/// Reads a tool result. Its own parts are gathered at the end of `parts` for a while.
fn read_result<'t>(part: Node<'t>, parts: &mut Parts<'t>) -> Read<Part<'t>> {
    let (body, start) = (part.child("functionResponse")?, parts.len());
    let (id, name, response) =
        (body.identifier("id")?, body.string("name")?, body.take("response"));
    let mut result = ToolResult { id, name, ..ToolResult::default() };
    let member = response.and_then(|response| only(response.members()));
    match member.map(|(key, value)| (key, value, value.as_string())) {
        Some((key @ (b"output" | b"error"), _, Some(text))) => {
            parts.push(Body::Text(text).into());
            result.is_error = key == b"error";
        }
        Some((b"output", value, _)) if !matches!(value.kind(), Type::Null | Type::Object) => {
            result.value = Some(value.json());
        }
        other => {
            result.value = Some(response.map_or(Json(b"{}"), Value::json));
            result.is_error = matches!(other, Some((b"error", error, _)) if is_truthy(error));
        }
    }
    for item in body.items("parts")? {
        let item = item?;
        parts.push(if is_media(item) {
            read_media(item, true)?
        } else {
            ORIGIN.raw_part(item.json())
        });
    }
    result.content = Content::of(&parts[start..], part.arena())?;
    parts.truncate(start);
    Ok(extended(
        Body::Result(result),
        ORIGIN.extensions_for(part, response.is_some_and(has_reference), &[]),
    ))
}

/// Whether a response has a `$ref` key, which Gemini takes for a reference to an attached part.
fn has_reference(value: Value<'_>) -> bool {
    value.members().any(|(key, inner)| key == b"$ref" || has_reference(inner))
        || value.items().any(has_reference)
}
