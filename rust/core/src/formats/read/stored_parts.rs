//! Builds stored parts, calls, roles and extensions from a provider's JSON.
//!
//! An extension holds what has no neutral field, under the format's name: the members that the
//! reader did not consume, and hints on how the source wrote the part. For example,
//! `{"<format>":{"$form":{"guarded":true}}}` lets the writer restore a `guardContent` block. Python
//! counterpart: `formats/shared/stored_dicts.py`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::nodes::{Declined, Node, Read, as_identifier, is_truthy, items_of, objects_in, require};
use super::timestamps::id_at;
use crate::formats::common::media::{Media, standard_base64};
use crate::formats::common::values::{
    self, MaybeJson, Text, build_json, escaped, joined, normalized, without_lone_surrogates,
};
use crate::json::simd::StrFlags;
use crate::json::tape::Value;
use crate::json::text::{JsonStr, has_lone_surrogate};
use crate::json::{Json, Type, enclose, push_member};
use crate::limits::MAX_FREE_DEPTH;
use crate::memory::{Arena, Buffer};
use crate::message::draft::Draft;
use crate::message::part::{self, Arguments, Body, Call, MediaKind, Part, Source};
use crate::message::role::Role;

pub const HINTS_KEY: &str = "$form";
pub const TRUE: Json = Json(b"true");
const TIME_KEYS: [&str; 3] = ["timestamp", "created_at", "createdAt"];

pub type Parts<'t> = Buffer<Part<'t>>;
pub type Extensions<'t> = Option<Json<'t>>;
/// The members of an object to be built. Blank ones will be left out.
pub type Members<'a> = [(&'a str, Option<Json<'a>>)];

#[inline(always)]
pub fn flag(is_set: bool) -> Option<Json<'static>> {
    is_set.then_some(TRUE)
}

#[inline(always)]
fn is_meaningful(value: Option<Json<'_>>) -> bool {
    value.is_some_and(|value| !value.is_blank() && !matches!(value.0, b"false" | b"\"\""))
}

/// The object of the members that are not blank, if there are any.
pub fn without_blanks<'t>(members: &Members<'_>, arena: &'t Arena) -> Option<Json<'t>> {
    let present = members.iter().filter(|(_, value)| is_meaningful(*value));
    let mut present =
        present.filter_map(|(key, value)| Some((key.as_bytes(), (*value)?))).peekable();
    present.peek().is_some().then(|| values::object(present, arena))
}

/// The name of the format that is being read. Its extensions and raw parts carry that name.
#[derive(Clone, Copy)]
pub struct Origin(pub &'static str);

impl Origin {
    /// The extensions that hold a node's rest and `hints`. If both are empty there are none, unless
    /// `record_origin` asks for an empty extension to show where the part came from.
    #[inline(always)]
    pub fn extensions_for<'t>(
        self,
        node: Node<'t>,
        record_origin: bool,
        hints: &Members<'_>,
    ) -> Extensions<'t> {
        (record_origin || hints.iter().any(|(_, value)| is_meaningful(*value)) || node.has_rest())
            .then(|| self.extensions(node.arena(), hints, |out| node.push_rest(out)))
    }

    /// A part that keeps the rest of its node.
    #[inline(always)]
    pub fn part<'t>(self, body: Body<'t>, node: Node<'t>, hints: &Members<'_>) -> Part<'t> {
        extended(body, self.extensions_for(node, false, hints))
    }

    /// The extensions that hold the members which `push_rest` appends, and `hints`.
    pub fn extensions<'t>(
        self,
        arena: &'t Arena,
        hints: &Members<'_>,
        push_rest: impl FnOnce(&mut Buffer),
    ) -> Json<'t> {
        let hints = without_blanks(hints, arena);
        let (extensions, may_repeat) = arena.alloc_with(|out| {
            out.push_all(&[b"{\"", self.0.as_bytes(), b"\":"]);
            let start = out.len();
            push_rest(out);
            let may_repeat = hints.is_some() && memchr::memchr(b'$', out).is_some();
            hints.inspect(|hints| push_member(HINTS_KEY, hints.0, out));
            enclose(start, *b"{}", out);
            out.push(b'}');
            may_repeat
        });
        may_repeat.then(|| normalized(extensions, arena)).flatten().unwrap_or(Json(extensions))
    }

    /// Record the origin of a part that has no extensions.
    pub fn record_origin<'t>(self, part: &mut Part<'t>, arena: &'t Arena) {
        part.extensions.get_or_insert_with(|| self.extensions(arena, &[], |_| {}));
    }

    /// This format's extension. `extensions` must be this reader's own, with no other member.
    #[inline]
    pub fn extension_in(self, extensions: Extensions<'_>) -> MaybeJson<'_> {
        MaybeJson(extensions.map(|all| Json(&all.0[self.0.len() + 4..all.0.len() - 1])))
    }

    pub fn add_to_extension<'t>(
        self,
        extensions: &mut Extensions<'t>,
        (key, value): (&'t str, Json<'t>),
        arena: &'t Arena,
    ) {
        let own = self.extension_in(*extensions).with(key, value, arena);
        *extensions = MaybeJson(None).with(self.0, own.0.unwrap_or(value), arena).0;
    }

    pub fn add_hint<'t>(
        self,
        extensions: &mut Extensions<'t>,
        (key, value): (&'t str, Json<'t>),
        arena: &'t Arena,
    ) -> Read<()> {
        let members = self.extension_in(*extensions).0.map_or(&b""[..], Json::inside);
        if memchr::memchr(b'$', members).is_none() {
            let comma: &[u8] = if members.is_empty() { b"" } else { b"," };
            *extensions = Some(build_json(arena, |out| {
                out.push_all(&[b"{\"", self.0.as_bytes(), b"\":{", members, comma]);
                out.push_all(&[br#""$form":{""#, key.as_bytes(), b"\":", value.0, b"}}}"]);
            }));
            return Ok(());
        }
        let hints = self.extension_in(*extensions).get(HINTS_KEY);
        require(hints.0.is_none_or(|hints| hints.kind() == Type::Object))?;
        let hints = hints.with(key, value, arena).0.ok_or(Declined)?;
        self.add_to_extension(extensions, (HINTS_KEY, hints), arena);
        Ok(())
    }

    pub fn raw_part(self, data: Json<'_>) -> Part<'_> {
        Body::Raw { provider: JsonStr::literal(self.0), data: Some(data) }.into()
    }

    /// A media part. Its origin is recorded if only this provider can use its file id or URL.
    pub fn media_part<'t>(self, media: Media<'t>, node: Node<'t>, hints: &Members<'_>) -> Part<'t> {
        let needs_origin = media.source == Source::FileId || media.owner() == Some(self.0);
        extended(media_body(media), self.extensions_for(node, needs_origin, hints))
    }

    /// The items of an array, such as citations, that the parts keep in their extensions.
    #[inline]
    pub fn listed_under<'t>(
        self,
        parts: &[Part<'t>],
        key: &str,
        arena: &'t Arena,
    ) -> Option<Json<'t>> {
        // Most extensions hold only signatures and ids. This skips them without a walk.
        let has_array = |all: &Json| memchr::memchr(b'[', all.0).is_some();
        let arrays =
            parts.iter().map(|part| self.extension_in(part.extensions.filter(has_array)).get(key));
        let arrays = arrays.filter_map(|array| array.of_type(Type::Array));
        let mut arrays = arrays.filter(|array| !array.is_blank()).peekable();
        arrays.peek()?;
        Some(build_json(arena, |out| {
            arrays.for_each(|array| out.push_all(&[b",", array.inside()]));
            enclose(0, *b"[]", out);
        }))
    }

    /// Add a hint to the parts before a turn's last result, so that a writer keeps them there.
    #[inline]
    pub fn keep_order_of_results<'t>(self, parts: &mut [Part<'t>], arena: &'t Arena) -> Read<()> {
        let last = parts.iter().rposition(is_result).unwrap_or(0);
        let mut others = parts[..last].iter_mut().filter(|part| !is_result(part));
        others.try_for_each(|part| {
            self.add_hint(&mut part.extensions, ("among_results", TRUE), arena)
        })
    }

    #[inline(always)]
    pub fn message_of_blocks<'t>(
        self,
        node: Node<'t>,
        role: JsonStr<'t>,
        parts: &[Part<'t>],
    ) -> Read<Draft<'t>> {
        Ok(Draft {
            id: id_of(node)?,
            role,
            annotations: self.listed_under(parts, "citations", node.arena()),
            extensions: self.extensions_for(node, false, &[]),
            ..Draft::default()
        })
    }
}

#[inline(always)]
pub fn extended<'t>(body: Body<'t>, extensions: Extensions<'t>) -> Part<'t> {
    Part { extensions, ..body.into() }
}

#[inline(always)]
pub fn is_result(part: &Part<'_>) -> bool {
    matches!(part.body, Body::Result(_))
}

#[inline(always)]
pub fn is_empty_text(part: &Part<'_>) -> bool {
    matches!(part.body, Body::Text(text) if text.bytes().is_empty()) && part.extensions.is_none()
}

/// Wrap text that is already in canonical form, working out its flags.
pub fn json_str(content: Text<'_>) -> JsonStr<'_> {
    JsonStr { content, flags: StrFlags::new(content.contains(&b'\\'), !content.is_ascii()) }
}

/// Whether there is nothing but white space.
#[inline]
pub fn is_all_space(text: JsonStr<'_>, arena: &Arena) -> bool {
    values::is_blank(text.bytes(), arena) && !has_lone_surrogate(text.bytes())
}

/// Inline data must be canonical base64 already, as `standard_base64` gives it.
pub fn media_body(media: Media<'_>) -> Body<'_> {
    let Media { kind, source, value: content, .. } = media;
    let value = match source {
        Source::Data => JsonStr { content, flags: StrFlags::BASE64 },
        _ => json_str(content),
    };
    let (mime_type, filename) = (media.mime_type.map(json_str), media.filename.map(json_str));
    Body::Media(part::Media { kind, source, value, mime_type, filename })
}

/// Media whose source is the string under `key`.
pub fn take_media<'t>(
    kind: MediaKind,
    source: Source,
    node: Node<'t>,
    key: &str,
) -> Read<Media<'t>> {
    let mut value = node.required(key)?.bytes();
    if source == Source::Data {
        value = standard_base64(value, node.arena()).ok_or(Declined)?;
    }
    Ok(Media::new(kind, source, value))
}

/// A document that came as text. UTF-8 cannot hold a lone surrogate, which becomes U+FFFD.
pub fn text_document<'t>(text: JsonStr<'t>, arena: &'t Arena) -> Media<'t> {
    let plain = values::unescaped(without_lone_surrogates(text.bytes(), arena), arena);
    let (data, _) = arena.alloc_with(|out| {
        out.extend(std::iter::repeat_n(0, plain.len().div_ceil(3) * 4));
        STANDARD.encode_slice(plain, out).expect("there is room")
    });
    Media::new(MediaKind::Document, Source::Data, data)
}

/// A file that is given as bare base64 or as a URL, and whether it was bare.
pub fn file_in<'t>(text: JsonStr<'t>, arena: &'t Arena) -> (Media<'t>, bool) {
    let file = |source, value| Media::new(MediaKind::Document, source, value);
    let is_data_url = text.bytes().starts_with(b"data:");
    match (!is_data_url).then(|| standard_base64(text.bytes(), arena)).flatten() {
        Some(data) => (file(Source::Data, data), true),
        None => (file(Source::Url, text.bytes()).unpacked(arena), false),
    }
}

/// OpenAI's `input_audio`, and its `format`.
pub fn input_audio_in(part: Node<'_>) -> Read<(Media<'_>, Json<'_>)> {
    let (audio, arena) = (part.required_child("input_audio")?, part.arena());
    let mut media = take_media(MediaKind::Audio, Source::Data, audio, "data")?;
    let format = audio.required("format")?.bytes();
    media.mime_type =
        Some(if format == b"mp3" { b"audio/mpeg" } else { joined(&[b"audio/", format], arena) });
    Ok((media, values::quoted(format, arena)))
}

/// JSON as the text of a string.
pub fn json_text<'t>(json: Json<'_>, arena: &'t Arena) -> Read<JsonStr<'t>> {
    require(!json.nests_deeper_than(MAX_FREE_DEPTH)).map(|()| json_str(escaped(json.0, arena)))
}

/// A call's arguments, as text, an object or anything else.
#[inline]
pub fn arguments_in(given: Option<Value<'_>>) -> Read<Arguments<'_>> {
    let Some(given) = given.filter(|given| given.kind() != Type::Null) else {
        return Ok(Arguments::NONE);
    };
    if let Some(text) = given.as_string() {
        return Ok(Arguments::from_text(text, given.arena()));
    }
    if given.kind() != Type::Object {
        return json_text(given.json(), given.arena()).map(Arguments::Invalid);
    }
    let mut members = given.members();
    if let (Some((b"INVALID_JSON", text)), None) = (members.next(), members.next())
        && let Some(text) = text.as_string()
        && let invalid @ Arguments::Invalid(_) = Arguments::from_text(text, given.arena())
    {
        return Ok(invalid);
    }
    Ok(Arguments::Object(given.json()))
}

/// The arguments for the free text of one of OpenAI's custom calls.
pub fn custom_arguments<'t>(text: Text<'_>, arena: &'t Arena) -> Arguments<'t> {
    Arguments::Object(Json(joined(&[br#"{"input":""#, text, b"\"}"], arena)))
}

/// Invalid arguments that hold `value`. It is put in an array so that it never parses as an object.
pub fn invalid_arguments<'t>(value: Json<'_>, arena: &'t Arena) -> Read<Arguments<'t>> {
    json_text(Json(joined(&[b"[", value.0, b"]"], arena)), arena).map(Arguments::Invalid)
}

/// Build a call. A bad name or id gives a call with invalid arguments, and not an error.
#[inline(always)]
pub fn call_body<'t>(
    id: Option<Value<'t>>,
    name: Option<Value<'t>>,
    mut arguments: Arguments<'t>,
    whole: Node<'t>,
) -> Read<Body<'t>> {
    let name = name.and_then(Value::as_string).unwrap_or_default();
    if name.bytes().is_empty() || id.is_some_and(|id| as_identifier(id).is_none()) {
        arguments = invalid_arguments(whole.json(), whole.arena())?;
    }
    let id = id.filter(|id| is_truthy(*id)).and_then(as_identifier);
    Ok(Body::Call(Call { id, name, arguments }))
}

/// A call that is not even an object.
pub fn malformed_call(whole: Value<'_>) -> Read<Body<'_>> {
    let arguments = invalid_arguments(whole.json(), whole.arena())?;
    Ok(Body::Call(Call { id: None, name: JsonStr::default(), arguments }))
}

/// The texts in a string, or in an array of blocks of which some have `text`.
pub fn texts_of(content: Option<Value<'_>>) -> impl Iterator<Item = JsonStr<'_>> {
    let texts = objects_in(content).filter_map(|block| block.get("text")?.as_string());
    content.and_then(Value::as_string).into_iter().chain(texts)
}

/// Join texts with `between`, which must already be escaped.
pub fn joined_texts<'t>(
    mut texts: impl Iterator<Item = JsonStr<'t>>,
    between: &str,
    arena: &'t Arena,
) -> Read<JsonStr<'t>> {
    let first = texts.next().unwrap_or_default();
    let Some(second) = texts.next() else { return Ok(first) };
    let (text, ()) = arena.alloc_with(|out| {
        out.push_all(&[first.bytes(), between.as_bytes(), second.bytes()]);
        texts.for_each(|text| out.push_all(&[between.as_bytes(), text.bytes()]));
    });
    // Two halves of a surrogate pair may now be adjacent, which is not canonical.
    require(!between.is_empty() || !has_lone_surrogate(text)).map(|()| json_str(text))
}

/// Whether an array holds one block, with a `text`, this `type` if any, and nothing else.
pub fn is_one_text(list: Option<Value<'_>>, kind: Option<&str>) -> bool {
    let mut blocks = items_of(list).map(Node::of);
    let (Some(Ok(block)), None) = (blocks.next(), blocks.next()) else { return false };
    block.has_type("text", Type::String)
        && kind.is_none_or(|kind| block.is("type", kind))
        && block.members().count() == 1 + usize::from(kind.is_some())
}

/// The role that a message is given on load.
#[inline(always)]
pub fn role_of(message: Node<'_>) -> Read<JsonStr<'_>> {
    require(!message.has("parts") || message.has("content"))?;
    let role = message.nonempty_string("role")?.ok_or(Declined)?;
    Ok(match Role::of(role.bytes()) {
        Role::Other if role.bytes().eq_ignore_ascii_case(b"function") => {
            JsonStr::literal("function")
        }
        Role::Other => role,
        known => known.json_str(),
    })
}

/// The id that an application gave the message, or else a new id for its timestamp, if it has one.
#[inline(always)]
pub fn id_of(message: Node<'_>) -> Read<Option<JsonStr<'_>>> {
    let given = message.get("id").and_then(as_identifier).filter(|id| !id.bytes().is_empty());
    let [first, second, third] = TIME_KEYS;
    let time = message.member(first).or(message.member(second)).or(message.member(third));
    if given.is_some() || time.is_none() { Ok(given) } else { id_at(time) }
}
