//! Reads Responses requests and replies. The items of one assistant turn become one message.

use crate::formats::common::media::kind_of;
use crate::formats::common::values::{Text, build_json};
use crate::formats::read::conversation::{Conversation, as_plain};
use crate::formats::read::nodes::{
    Declined, Node, Read, is_truthy, listed, objects_in, push_value, require, split_envelope,
};
use crate::formats::read::replies::{Counts, Reply, billed};
use crate::formats::read::stored_parts::{
    Origin, Parts, TRUE, arguments_in, call_body, custom_arguments, extended, file_in, flag,
    input_audio_in, invalid_arguments, is_all_space, is_empty_text, is_one_text, joined_texts,
    json_str, media_body, role_of, take_media, texts_of,
};
use crate::formats::read::timestamps::id_at;
use crate::json::tape::Value;
use crate::json::text::JsonStr;
use crate::json::{Json, Type, enclose};
use crate::memory::Arena;
use crate::message::draft::Draft;
use crate::message::part::{Arguments, Body, Content, MediaKind, Part, Source, ToolResult};
use crate::message::role::Role;
use crate::message::usage::Usage;

pub const ORIGIN: Origin = Origin("openai-responses");
const BETWEEN_THOUGHTS: &str = "\\n\\n";

pub fn is_reply(node: Node<'_>) -> bool {
    let has_output = node.has_type("output", Type::Array) && !node.has_any_key(&["type", "input"]);
    node.is("object", "response")
        || node.is("object", "response.compaction")
        || (has_output && node.has_any_key(&["usage", "status", "model"]))
}

/// Whether a whole reply stands among the items.
#[inline]
pub fn is_logged_reply(item: Node<'_>) -> bool {
    item.is("object", "response") && item.has_key("output")
}

pub fn read_conversation<'t>(value: Value<'t>, conversation: &mut Conversation<'t>) -> Read<()> {
    let (list, envelope) = match Node::of(value) {
        Ok(node) if node.is("object", "response.compaction") => {
            return read_compacted(node, conversation);
        }
        Ok(node) if node.has_key("type") => (Some(value), None),
        Ok(node) if node.has_key("input") => {
            require(node.has_type("input", Type::Array) || node.has_type("input", Type::String))?;
            (node.get("input"), Some(node))
        }
        Ok(node) if node.has_truthy("error") && !node.has_truthy("output") => return Err(Declined),
        Ok(node) if is_reply(node) || node.has_key("output") => {
            return read_reply(node, &mut conversation.parts)
                .and_then(|reply| conversation.add_reply(&reply));
        }
        Ok(node) if node.has_key("model") => (None, Some(node)),
        _ => (Some(split_envelope(value, "input")?.0), None),
    };
    conversation.keep_parameters(envelope, &["input", "instructions"])?;
    let instructions =
        envelope.map_or(Ok(None), |envelope| envelope.nonempty_string("instructions"))?;
    let prompt = list.and_then(Value::as_string);
    for (role, text) in [(Role::System, instructions), (Role::User, prompt)] {
        if let Some(text) = text {
            conversation.parts.push(Body::Text(text).into());
            conversation.add(Draft::new(role, &[]))?;
        }
    }
    let Some(list) = list.filter(|_| prompt.is_none()) else { return Ok(()) };
    read_items(list, conversation)?.map_or(Ok(()), |last| conversation.add(last))
}

/// Read a compaction reply, whose output is a whole history that ends in the summary.
fn read_compacted<'t>(reply: Node<'t>, conversation: &mut Conversation<'t>) -> Read<()> {
    let Some(output) = reply.optional("output", Type::Array)? else { return Ok(()) };
    require(!objects_in(Some(output)).any(is_logged_reply))?;
    match read_items(output, conversation)? {
        Some(last) if last.role.bytes() == b"assistant" => {
            conversation.add_reply(&as_reply(&last, reply)?)
        }
        last => last.map_or(Ok(()), |last| conversation.add(last)),
    }
}

/// Add the items as messages. If the last is an assistant or tool message, it is returned instead
/// of added, and its parts are still in `conversation.parts`.
fn read_items<'t>(list: Value<'t>, conversation: &mut Conversation<'t>) -> Read<Option<Draft<'t>>> {
    // At most one of these two has not been added yet, and `conversation` has its parts.
    let (mut turn, mut earlier) = (None::<AssistantTurn>, None::<Draft>);
    let (mut parts, arena) = (Parts::new(), list.arena());
    let mut items = listed(list).map(|item| (item, as_plain(item))).peekable();
    while let Some((item, plain)) = items.next() {
        // Fast path. Assistant text is a whole turn only if another plain message follows it.
        if let Some(plain) = plain
            && turn.is_none()
            && earlier.is_none()
            && (plain.0 == Role::User || items.peek().is_some_and(|(_, next)| next.is_some()))
        {
            conversation.add_text(plain)?;
            continue;
        }
        let item = Node::of(item)?;
        let kind = kind_of_item(item)?;
        let other = if is_logged_reply(item) {
            Some(read_reply(item, &mut parts)?)
        } else {
            read_other(item, kind, &mut parts)?
        };
        let ends_in_text =
            matches!(conversation.parts.last(), Some(Part { body: Body::Text(_), .. }));
        if turn.take_if(|_| other.is_some() || (kind == b"message" && ends_in_text)).is_some() {
            conversation.add(assistant_message(&conversation.parts, arena))?;
        }
        if let (Some(earlier), Some(later)) = (&earlier, &other)
            && are_one_answer((earlier, &conversation.parts), (later, &parts))
        {
            conversation.parts.extend(parts.drain(..));
            continue;
        }
        if let Some(message) = &earlier {
            conversation.add(*message)?;
            earlier = None;
        }
        let Some(message) = other else {
            turn.get_or_insert_default().add(item, kind, &mut conversation.parts)?;
            continue;
        };
        std::mem::swap(&mut conversation.parts, &mut parts);
        if matches!(message.role.bytes(), b"tool" | b"assistant") {
            earlier = Some(message);
        } else {
            conversation.add(message)?;
        }
    }
    Ok(turn.map(|_| assistant_message(&conversation.parts, arena)).or(earlier))
}

fn read_reply<'t>(reply: Node<'t>, parts: &mut Parts<'t>) -> Read<Draft<'t>> {
    let mut turn = AssistantTurn::default();
    for item in reply.items("output")? {
        let item = item?;
        turn.add(item, kind_of_item(item)?, parts)?;
    }
    as_reply(&assistant_message(parts, reply.arena()), reply)
}

fn as_reply<'t>(message: &Draft<'t>, reply: Node<'t>) -> Read<Draft<'t>> {
    let status = reply.nonempty_string("status")?;
    let status = status.filter(|status| !matches!(status.bytes(), b"in_progress" | b"queued"));
    let detail = |key| (key, reply.take_json(key));
    let extras = ("usage", billed(reply, &["service_tier"]).0);
    let details = [detail("id"), detail("conversation"), detail("error"), extras];
    let fields = Reply {
        id: id_at(reply.take("created_at"))?,
        model: reply.nonempty_string("model")?,
        stop_reason: reply.child("incomplete_details")?.nonempty_string("reason")?.or(status),
        usage: read_usage(reply.child("usage")?)?,
    };
    Ok(fields.apply_to(*message, ORIGIN, &details, reply.arena()))
}

fn read_usage(usage: Node<'_>) -> Read<Option<Usage<'_>>> {
    let given = usage.child("input_tokens_details")?;
    let counts = Counts {
        input: usage.count("input_tokens")?,
        output: usage.count("output_tokens")?,
        reasoning: usage.child("output_tokens_details")?.count("reasoning_tokens")?,
        cache_read: given.count("cached_tokens")?,
        cache_write: given.count("cache_write_tokens")?,
        total: usage.count("total_tokens")?,
        ..Counts::default()
    };
    Ok(counts.with_cost(usage))
}

/// Whether two tool messages must merge. A raw output joins its neighbouring results, because as a
/// message of its own it would separate them from their calls.
#[inline(always)]
fn are_one_answer(earlier: (&Draft<'_>, &[Part<'_>]), later: (&Draft<'_>, &[Part<'_>])) -> bool {
    let (Some(last), Some(first)) = (earlier.1.last(), later.1.first()) else { return false };
    [earlier.0, later.0].iter().all(|message| message.role.bytes() == b"tool")
        && [last, first].iter().any(|part| matches!(part.body, Body::Raw { .. }))
}

#[inline(always)]
fn kind_of_item(item: Node<'_>) -> Read<Text<'_>> {
    Ok(match item.nonempty_string("type")? {
        Some(kind) => kind.bytes(),
        None if item.has("id") && item.has_only_keys(&["id", "type"]) => b"item_reference",
        None => b"message",
    })
}

#[derive(Default)]
struct AssistantTurn<'t> {
    reasoning_id: Option<Value<'t>>,
}

impl<'t> AssistantTurn<'t> {
    fn add(&mut self, item: Node<'t>, kind: Text<'_>, parts: &mut Parts<'t>) -> Read<()> {
        let start = parts.len();
        match kind {
            b"reasoning" => {
                self.reasoning_id = item.get("id").filter(|id| is_truthy(*id));
                return read_reasoning(item).map(|part| parts.push(part));
            }
            b"message" => read_answer(item, parts)?,
            b"function_call" => parts.push(read_call(item, false)?),
            b"custom_tool_call" => parts.push(read_call(item, true)?),
            _ => parts.push(ORIGIN.raw_part(item.json())),
        }
        if let Some(id) = self.reasoning_id.filter(|_| item.has("id")) {
            // The item's id is refused if that reasoning is not sent with it.
            ORIGIN.add_hint(
                &mut parts[start].extensions,
                ("reasoning", id.json()),
                item.arena(),
            )?;
        }
        Ok(())
    }
}

#[inline(always)]
fn assistant_message<'t>(parts: &[Part<'t>], arena: &'t Arena) -> Draft<'t> {
    let annotations = ORIGIN.listed_under(parts, "annotations", arena);
    Draft { annotations, ..Draft::new(Role::Assistant, &[]) }
}

/// The message for an item that is not the assistant's.
#[inline(always)]
fn read_other<'t>(
    item: Node<'t>,
    kind: Text<'_>,
    parts: &mut Parts<'t>,
) -> Read<Option<Draft<'t>>> {
    let is_answer = || {
        (kind.ends_with(b"_output") || kind.ends_with(b"_response"))
            && !item.is("execution", "server")
    };
    let (role, part) = match kind {
        b"function_call_output" => (Role::Tool.json_str(), read_result(item, false, parts)?),
        b"custom_tool_call_output" => (Role::Tool.json_str(), read_result(item, true, parts)?),
        b"message" => {
            let role = role_of(item)?;
            if role.bytes() == b"assistant" {
                return Ok(None);
            }
            read_content(item.take("content"), role.bytes(), parts)?;
            let extensions = ORIGIN.extensions_for(item, false, &[]);
            return Ok(Some(Draft { role, extensions, ..Draft::default() }));
        }
        _ if is_answer() => (Role::Tool.json_str(), ORIGIN.raw_part(item.json())),
        _ => match item.text("role") {
            Some(role @ (b"user" | b"system" | b"developer")) => {
                (json_str(role), ORIGIN.raw_part(item.json()))
            }
            _ => return Ok(None),
        },
    };
    parts.push(part);
    Ok(Some(Draft { role, ..Draft::default() }))
}

/// Read an assistant's message item. The item's other members are kept on its first part.
fn read_answer<'t>(item: Node<'t>, parts: &mut Parts<'t>) -> Read<()> {
    let (start, arena) = (parts.len(), item.arena());
    item.take("role");
    read_content(item.take("content"), b"assistant", parts)?;
    let has_rest = item.has_rest();
    if parts.len() == start {
        let empty = Body::Text(JsonStr::default());
        parts.push(ORIGIN.part(empty, item.emptied(), &[("empty", flag(has_rest))]));
    }
    let [first, others @ ..] = &mut parts[start..] else { unreachable!("there is a part") };
    if others.is_empty() && is_empty_text(first) {
        ORIGIN.record_origin(first, arena);
    }
    if has_rest || !others.is_empty() {
        let rest = build_json(arena, |out| {
            item.push_rest(out);
            enclose(0, *b"{}", out);
        });
        ORIGIN.add_hint(&mut first.extensions, ("item", rest), arena)?;
    }
    let mut others = others.iter_mut();
    others.try_for_each(|part| ORIGIN.add_hint(&mut part.extensions, ("continues", TRUE), arena))
}

fn read_reasoning(item: Node<'_>) -> Read<Part<'_>> {
    let summary = item.optional("summary", Type::Array)?.filter(|list| !list.is_empty());
    let content = item.optional("content", Type::Array)?.filter(|list| !list.is_empty());
    let shown = if texts_of(content).next().is_some() { content } else { summary };
    let text = joined_texts(texts_of(shown), BETWEEN_THOUGHTS, item.arena())?;
    let is_content = is_one_text(content, Some("reasoning_text"));
    let is_summary =
        content.is_none() && !text.bytes().is_empty() && is_one_text(summary, Some("summary_text"));
    let extensions = ORIGIN.extensions(item.arena(), &[("in_content", flag(is_content))], |out| {
        item.push_rest(out);
        content.filter(|_| !is_content).inspect(|list| push_value("content", *list, out));
        summary.filter(|_| !is_summary).inspect(|list| push_value("summary", *list, out));
    });
    Ok(extended(Body::Thinking(text), Some(extensions)))
}

fn read_call(item: Node<'_>, is_custom: bool) -> Read<Part<'_>> {
    let given = if is_custom { item.take("input") } else { item.take("arguments") };
    let (text, arena) = (given.map_or(Some(JsonStr::default()), Value::as_string), item.arena());
    let is_whole = !matches!(item.text("status"), Some(b"in_progress" | b"incomplete"));
    let arguments = match text {
        Some(text) if is_custom && is_whole => custom_arguments(text.bytes(), arena),
        _ if is_custom => invalid_arguments(given.map_or(Json(b"null"), Value::json), arena)?,
        // Empty text would read as `{}`.
        Some(text) if !is_whole && is_all_space(text, arena) => {
            Arguments::Invalid(JsonStr::literal("{"))
        }
        _ => arguments_in(given)?,
    };
    let call = call_body(item.take("call_id"), item.take("name"), arguments, item)?;
    // The SDK's `parse` helper adds this key, which only repeats the arguments.
    item.take("parsed_arguments");
    Ok(ORIGIN.part(call, item, &[("custom", flag(is_custom))]))
}

/// Read a tool result. `parts` must be empty, and serves as scratch space.
fn read_result<'t>(item: Node<'t>, is_custom: bool, parts: &mut Parts<'t>) -> Read<Part<'t>> {
    let mut result = ToolResult { id: item.identifier("call_id")?, ..ToolResult::default() };
    let output = item.take("output");
    let is_parts = |list: Value| list.kind() == Type::Array && list.items().all(is_part);
    if output.is_none_or(|output| output.kind() == Type::String || is_parts(output)) {
        read_content(output, b"result", parts)?;
        result.content = Content::of(parts, item.arena())?;
        parts.clear();
    } else {
        result.value = output.map(Value::json);
    }
    Ok(ORIGIN.part(Body::Result(result), item, &[("custom", flag(is_custom))]))
}

fn is_part(item: Value<'_>) -> bool {
    Node::of(item)
        .is_ok_and(|it| it.text("type").is_some_and(|kind| kind != b"text" || it.has_key("text")))
}

#[inline(always)]
fn read_content<'t>(
    content: Option<Value<'t>>,
    place: Text<'_>,
    parts: &mut Parts<'t>,
) -> Read<()> {
    let Some(content) = content else { return Ok(()) };
    if let Some(text) = content.as_string() {
        parts.push(Body::Text(text).into());
        return Ok(());
    }
    require(content.kind() == Type::Array)?;
    for part in content.items() {
        parts.push(read_part(Node::of(part)?, place)?);
    }
    Ok(())
}

fn read_part<'t>(part: Node<'t>, place: Text<'_>) -> Read<Part<'t>> {
    let kind = part.required("type")?.bytes();
    let mut media = match kind {
        b"input_text" | b"output_text" | b"text" => {
            part.take("parsed");
            return Ok(ORIGIN.part(Body::Text(part.required("text")?), part, &[]));
        }
        b"refusal" => {
            let text = Body::Text(part.required("refusal")?);
            return Ok(ORIGIN.part(text, part, &[("refusal", Some(TRUE))]));
        }
        b"input_image" => read_image(part)?,
        b"input_file" => read_file(part)?,
        b"input_audio" => read_audio(part)?,
        _ => {
            let raw = ORIGIN.raw_part(part.json()).body;
            return Ok(ORIGIN.part(raw, part.emptied(), &[("part", Some(TRUE))]));
        }
    };
    if matches!(place, b"system" | b"developer") || (kind == b"input_audio" && place != b"result") {
        ORIGIN.record_origin(&mut media, part.arena());
    }
    Ok(media)
}

fn read_image(part: Node<'_>) -> Read<Part<'_>> {
    if part.is("detail", "auto") {
        part.take("detail");
    }
    let image = if part.has("file_id") && !part.has_truthy("image_url") {
        take_media(MediaKind::Image, Source::FileId, part, "file_id")?
    } else {
        take_media(MediaKind::Image, Source::Url, part, "image_url")?.unpacked(part.arena())
    };
    Ok(ORIGIN.media_part(image, part, &[("no_detail", flag(!part.has("detail")))]))
}

fn read_file(part: Node<'_>) -> Read<Part<'_>> {
    let (mut file, is_bare) = if part.has_truthy("file_url") {
        (take_media(MediaKind::Document, Source::Url, part, "file_url")?, false)
    } else if part.has("file_id") && !part.has_truthy("file_data") {
        (take_media(MediaKind::Document, Source::FileId, part, "file_id")?, false)
    } else {
        let (file, is_bare) = file_in(part.required("file_data")?, part.arena());
        require(file.source == Source::Data)?;
        (file, is_bare)
    };
    file.filename = part.nonempty_string("filename")?.map(JsonStr::bytes);
    file.kind = kind_of(file.any_type().unwrap_or_default());
    let hints = [
        ("bare", flag(is_bare)),
        ("file", flag(file.kind != MediaKind::Document)),
        ("unnamed", flag(file.source == Source::Data && file.filename.is_none())),
    ];
    Ok(ORIGIN.media_part(file, part, &hints))
}

fn read_audio(part: Node<'_>) -> Read<Part<'_>> {
    if part.has("audio_url") {
        let audio =
            take_media(MediaKind::Audio, Source::Url, part, "audio_url")?.unpacked(part.arena());
        return Ok(extended(
            media_body(audio),
            ORIGIN.extensions_for(part, audio.source == Source::Url, &[]),
        ));
    }
    if part.has("file_id") {
        let audio = take_media(MediaKind::Audio, Source::FileId, part, "file_id")?;
        return Ok(ORIGIN.media_part(audio, part, &[]));
    }
    // An earlier version of the API used the same shape as Chat Completions.
    let (audio, format) = input_audio_in(part)?;
    Ok(ORIGIN.media_part(audio, part, &[("format", Some(format))]))
}
