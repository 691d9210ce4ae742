//! Detects which provider a document is from: each provider scores the document's `Signature`.
//!
//! Only Python reads the frameworks' formats, so a document that may be one is left to it. Python
//! counterparts: `formats/shared/marks.py`, and each format's `score`.

use super::common::values::Text;
use super::read::nodes::{Node, is_truthy, items_of, listed, objects_in};
use super::{anthropic, bedrock, gemini, ollama, openai_responses};
use crate::json::Type;
use crate::json::tape::Value;
use crate::memory::Buffer;
use crate::message::vocabulary::{HIDDEN_ROLES, is_among};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Score {
    No,
    Possible,
    Likely,
    Certain,
}

impl Score {
    fn only_if(self, holds: bool) -> Self {
        if holds { self } else { Self::No }
    }
}

/// The distinct keys or types that were met.
#[derive(Default)]
struct Words<'t>(Buffer<Text<'t>>);

impl<'t> Words<'t> {
    /// No format has so many, and searching more would take long.
    const MAX_COUNT: usize = 128;

    #[inline(always)]
    fn add(&mut self, word: Text<'t>) {
        if !self.has(word) && self.0.len() < Self::MAX_COUNT {
            self.0.push(word);
        }
    }

    #[inline(always)]
    fn has(&self, word: Text<'_>) -> bool {
        self.0.iter().any(|met| met.len() == word.len() && met.iter().eq(word))
    }

    /// `words` has spaces between them.
    fn any(&self, words: &str) -> bool {
        !self.0.is_empty()
            && words.as_bytes().split(|byte| *byte == b' ').any(|word| self.has(word))
    }

    fn only(&self, words: &str) -> bool {
        self.0.iter().all(|word| is_one_of(word, words))
    }
}

fn is_one_of(word: Text<'_>, words: &str) -> bool {
    words.as_bytes().split(|byte| *byte == b' ').any(|known| known == word)
}

/// The keys and types in a document. All messages count, since a telling key may come late.
#[allow(clippy::struct_excessive_bools, reason = "each is a mark of its own")]
pub struct Signature<'t> {
    /// The document, if it is an object.
    outer: Option<Node<'t>>,
    /// The key that holds the messages, or none for a bare list, one message or a reply.
    pub list_key: Option<&'static str>,
    pub list: Value<'t>,
    keys: Words<'t>,
    message_keys: Words<'t>,
    message_types: Words<'t>,
    part_keys: Words<'t>,
    part_types: Words<'t>,
    has_parts: bool,
    has_bare_text: bool,
    /// Whether some content is an object, or has an array in it.
    has_nested_content: bool,
    looks_stored: bool,
}

pub fn list_key_of(outer: Node<'_>) -> Option<&'static str> {
    let mut keys = ["messages", "contents", "conversations", "input"].into_iter();
    keys.find(|key| outer.has_type(key, Type::Array)).filter(|_| !outer.has_key("role"))
}

impl<'t> Signature<'t> {
    pub fn of(value: Value<'t>) -> Self {
        let outer = Node::of(value).ok();
        let list_key = outer.and_then(list_key_of);
        let (keys, message_keys, message_types, part_keys, part_types) = Default::default();
        let mut signature = Self {
            outer,
            list_key,
            list: list_key.and_then(|key| value.get(key)).unwrap_or(value),
            keys,
            message_keys,
            message_types,
            part_keys,
            part_types,
            has_parts: false,
            has_bare_text: false,
            has_nested_content: false,
            looks_stored: false,
        };
        value.members().for_each(|(key, _)| signature.keys.add(key));
        for (key, member) in listed(signature.list).flat_map(Value::members) {
            signature.message_keys.add(key);
            match (key, member.as_string()) {
                (b"type", Some(kind)) => signature.message_types.add(kind.bytes()),
                (b"content", None) => signature.note_content(member),
                _ => {}
            }
        }
        signature.looks_stored = signature.has_stored_only_keys();
        signature
    }

    fn note_content(&mut self, content: Value<'t>) {
        self.has_nested_content |= content.kind() == Type::Object;
        for entry in content.items() {
            self.has_parts |= entry.kind() == Type::Object;
            self.has_bare_text |= entry.kind() == Type::String;
            self.has_nested_content |= entry.kind() == Type::Array;
            for (key, member) in entry.members() {
                self.part_keys.add(key);
                if let (b"type", Some(kind)) = (key, member.as_string()) {
                    self.part_types.add(kind.bytes());
                }
            }
        }
    }

    fn messages(&self) -> impl Iterator<Item = Node<'t>> + use<'t> {
        listed(self.list).filter_map(|item| Node::of(item).ok())
    }

    fn parts(&self) -> impl Iterator<Item = Node<'t>> + use<'t> {
        let messages = self.has_parts.then(|| self.messages()).into_iter().flatten();
        messages.flat_map(|message| objects_in(message.get("content")))
    }

    /// The `function` objects in the messages' `tool_calls`.
    fn functions(&self) -> impl Iterator<Item = Node<'t>> + use<'t> {
        let messages = self.has("tool_calls").then(|| self.messages()).into_iter().flatten();
        let calls = messages.flat_map(|message| items_of(message.get("tool_calls")));
        calls.filter_map(|call| Node::of(call.get("function")?).ok())
    }

    fn has(&self, keys: &str) -> bool {
        self.message_keys.any(keys)
    }

    fn is(&self, test: fn(Node<'t>) -> bool) -> bool {
        self.outer.is_some_and(test)
    }

    fn has_parameter(&self, keys: &str) -> bool {
        !self.keys.any("role") && self.keys.any(keys)
    }

    fn parameter(&self, key: &str) -> Option<Value<'t>> {
        self.outer.filter(|outer| !outer.has_key("role"))?.get(key)
    }

    fn lists_messages(&self) -> bool {
        matches!(self.list_key, None | Some("messages"))
    }

    /// Whether something is OpenAI chat's alone, which outweighs what gateways borrow.
    fn has_chat_only_keys(&self) -> bool {
        self.has_parameter(
            "max_completion_tokens response_format stream_options reasoning_effort n \
             frequency_penalty presence_penalty logit_bias parallel_tool_calls functions \
             modalities prediction web_search_options prompt_cache_key safety_identifier",
        ) || self.part_keys.any("prompt_cache_breakpoint")
    }

    /// Whether the document has something that only the stored format has.
    fn has_stored_only_keys(&self) -> bool {
        let has_calls =
            |it: Node| it.has_truthy("tools") && it.is("role", "assistant") && !it.has_key("type");
        let is_stored = |part: Node| {
            matches!(part.text("type"), Some(b"tool_result" | b"image" | b"document"))
                && !part.has_any_key(&["tool_use_id", "source"])
        };
        self.part_types.any("tool_call raw audio video")
            || (self.has_bare_text && !self.part_types.any("image_url"))
            || (self.has("extensions") && self.has("id"))
            || (self.has("tools") && self.messages().any(has_calls))
            || (self.part_types.any("tool_result image document") && self.parts().any(is_stored))
    }

    /// Whether a framework's format might score, or there were too many distinct keys to record.
    pub fn needs_python(&self) -> bool {
        let all = [
            &self.keys,
            &self.message_keys,
            &self.message_types,
            &self.part_keys,
            &self.part_types,
        ];
        let is_state = self.list_key.is_none() && self.is(|outer| !outer.has_key("role"));
        let members = self.outer.filter(|_| is_state).into_iter().flat_map(Node::members);
        let mut lists = members.filter(|(_, member)| member.kind() == Type::Array);
        all.iter().any(|words| words.0.len() == Words::MAX_COUNT)
            || self.may_be_framework()
            || self.may_be_recognised()
            || lists.any(|(_, list)| Self::of(list).needs_python())
    }

    /// The quick half of the tests in `formats/recognition.py`.
    fn may_be_recognised(&self) -> bool {
        let has_typed_parts =
            |message: Node| objects_in(message.get("parts")).any(|part| part.has_key("type"));
        if !self.has("role") {
            let newest = self.parameter("message").and_then(|message| Node::of(message).ok());
            return self.list_key.is_none()
                && (self.keys.any("instruction attributes resourceSpans resourceLogs")
                    || self.keys.0.iter().any(|key| key.contains(&b'.'))
                    || newest.is_some_and(has_typed_parts));
        }
        // Gemini's own score looks at its parts, and nothing outscores it under its own key.
        let may_have_typed_parts = self.has("parts") && self.list_key != Some("contents");
        (may_have_typed_parts && self.messages().any(has_typed_parts))
            || self.has("toolInvocations experimental_attachments")
            || self.may_be_for_a_template()
    }

    fn may_be_for_a_template(&self) -> bool {
        self.lists_messages()
            && self.part_types.any("image audio video")
            && !self.part_keys.any("source tool_use_id")
    }

    fn may_be_framework(&self) -> bool {
        let is_an_items_type =
            |kind: &Text| kind.contains(&b'_') || is_one_of(kind, "message reasoning compaction");
        let is_typed_by_role = !self.has("role")
            && self.has("content data conversation_id")
            && !self.message_types.0.iter().all(is_an_items_type);
        let is_blockless = |message: Node| {
            message.get("content").is_none_or(|it| it.kind() == Type::Array && it.is_empty())
        };
        let is_hidden = |it: Node| it.text("role").is_some_and(|role| is_among(role, HIDDEN_ROLES));
        let has_signed_calls =
            |it: Node| objects_in(it.get("tools")).any(|it| it.has_key("signature"));
        self.list_key == Some("conversations")
            || self.keys.0.iter().any(|key| key.contains(&b'-'))
            || self.keys.any(
                "schema_version updated_at_timestamp model_usage queued_messages fid can_replay",
            )
            || self.has(
                "kind lc messageType from original_tool_calls tool-calls tool-call-id toolCalls \
                 toolResponses additional_kwargs",
            )
            || self.part_keys.any("kind __llm_kind__ value")
            || is_typed_by_role
            || (self.has("role")
                && self.has_nested_content
                && !self.has("tool_calls tool_call_id parts type"))
            || (self.has("tools") && self.messages().any(has_signed_calls))
            || (self.has("id")
                && self.has("done metrics structured_content is_error tool_call_id")
                && self.messages().all(is_blockless))
            || (self.has("timestamp")
                && (self.has("thinking images hidden") || self.messages().any(is_hidden)))
    }

    pub fn openai_chat(&self) -> Score {
        if self.keys.any("choices") {
            return Score::Certain;
        }
        let has_content = self.has(
            "content tool_calls tool_call_id function_call refusal audio choices \
             reasoning_content reasoning reasoning_details",
        );
        if !self.lists_messages()
            || self.looks_stored
            || self.has("parts kind lc messageType toolCalls tool-calls call_id")
            || self.part_keys.any("source tool_use_id kind __llm_kind__")
            || self.part_types.any("tool_use redacted_thinking input_text output_text tool-call")
            || !(self.has("role") || self.list_key.is_some())
            || !(has_content || self.message_keys.only("role name"))
        {
            return Score::No;
        }
        let is_distinctive =
            self.part_types.any("image_url input_audio file document_url video_url audio_url")
                || self.has("function_call reasoning_details")
                || self.functions().any(has_text_arguments);
        if is_distinctive { Score::Likely } else { Score::Possible }
    }

    pub fn openai_responses(&self) -> Score {
        if self.is(openai_responses::reader::is_reply) {
            return Score::Certain;
        }
        if self.list_key.is_none() && self.is(|outer| outer.has_type("input", Type::String)) {
            let is_distinctive = self.has_parameter(
                "model previous_response_id max_output_tokens max_tool_calls truncation",
            );
            return Score::Likely.only_if(is_distinctive || self.keys.only("input instructions"));
        }
        if self.has("tool_calls tool_call_id kind lc") || self.looks_stored {
            return Score::No;
        }
        let endings = ["_call", "_call_output", "_approval_request", "_approval_response"];
        let has_own_ending = |kind: &Text| endings.iter().any(|end| kind.ends_with(end.as_bytes()));
        let has_own_parts = self.part_types.any("input_text output_text input_image input_file");
        let is_input = self.list_key == Some("input");
        if (self.has("object") && self.messages().any(openai_responses::reader::is_logged_reply))
            || self
                .message_types
                .any("reasoning item_reference compaction mcp_list_tools additional_tools")
            || self.message_types.0.iter().any(has_own_ending)
            || (self.has("role") && (has_own_parts || is_input))
        {
            return Score::Certain;
        }
        let is_typed = *self.message_types.0 == [b"message"] && self.has("role") && !self.has_parts;
        Score::Likely.only_if(is_typed || (is_input && self.list.is_empty()))
    }

    pub fn anthropic(&self) -> Score {
        if !self.lists_messages()
            || self.looks_stored
            || self.has("tool_calls tool_call_id function_call parts images tool_name")
            || self.part_types.any("image_url input_audio file input_text output_text")
            || !self.message_types.only("message")
            || !(self.has("role") || self.list_key.is_some())
            || self.parts().any(|part| !part.has_key("type"))
        {
            return Score::No;
        }
        if self.part_types.any("tool_use redacted_thinking server_tool_use container_upload")
            || self.part_keys.any("tool_use_id source")
            || (self.has("type") && self.messages().any(anthropic::reader::is_reply))
            || self.parts().any(|part| part.has_type("thinking", Type::String))
        {
            return Score::Certain;
        }
        let (system, tools) = (self.parameter("system"), self.parameter("tools"));
        let is_own_tool = |tool: Node| {
            tool.has_key("input_schema") || tool.text("type").is_some_and(is_anthropics_tool_type)
        };
        let is_request = self.list_key.is_some();
        if is_request
            && (system.is_some_and(|system| system.kind() == Type::String)
                || objects_in(system).any(|block| block.has_key("type"))
                || objects_in(tools).any(is_own_tool))
        {
            return Score::Likely;
        }
        if self.has_chat_only_keys() || objects_in(tools).any(|tool| tool.has_key("function")) {
            return Score::No;
        }
        let setting = |key| self.parameter(key).and_then(|value| Node::of(value).ok());
        let is_own_choice =
            |it: Node| it.text("type").is_some_and(|it| is_one_of(it, "auto any tool none"));
        let is_own_request = setting("thinking")
            .is_some_and(|it| it.has_key("budget_tokens") || it.is("type", "adaptive"))
            || setting("tool_choice").is_some_and(is_own_choice)
            || self.has_parameter(
                "anthropic_version anthropic_beta betas stop_sequences mcp_servers container \
                 context_management output_config output_format inference_geo",
            );
        // Gateways take cache marks in OpenAI's form too, where the system prompt is a message.
        let is_dialogue = |it: Node| matches!(it.text("role"), None | Some(b"user" | b"assistant"));
        let is_marked = self.part_keys.any("cache_control") && self.messages().all(is_dialogue);
        Score::Likely
            .only_if((is_request && is_own_request) || is_marked || self.part_keys.any("citations"))
    }

    pub fn gemini(&self) -> Score {
        if self.is(gemini::reader::is_reply) {
            return Score::Certain;
        }
        Score::Certain.only_if(if self.has("kind messageType content") {
            false
        } else if self.list_key.is_none() && self.keys.any("contents") {
            self.keys.only("contents")
                || self.has_parameter(
                    "model systemInstruction generationConfig safetySettings toolConfig \
                     cachedContent system_instruction generation_config safety_settings \
                     tool_config cached_content",
                )
        } else if self.has("parts") {
            let mut parts = self.messages().flat_map(|message| objects_in(message.get("parts")));
            !parts.any(|part| {
                part.has_key("type") || part.has_key("part_kind") || part.has_key("kind")
            })
        } else {
            self.list_key == Some("contents") && self.messages().next().is_none()
        })
    }

    pub fn ollama(&self) -> Score {
        if self.is(ollama::reader::is_reply) {
            return Score::Certain.only_if(self.keys.any("done model"));
        }
        if !self.lists_messages() || self.has_parts || self.looks_stored {
            return Score::No;
        }
        // Whole replies may be logged among the messages. A stream's chunks do not count.
        let replies = || self.messages().filter(|message| ollama::reader::is_reply(*message));
        if self.has("done") && replies().next().is_some() {
            let is_done = |done: Value| done.kind() == Type::Boolean && is_truthy(done);
            return Score::Certain.only_if(replies().all(|it| it.get("done").is_some_and(is_done)));
        }
        if self.has("reasoning_content reasoning function_call parts type tool-calls")
            || self.functions().any(has_text_arguments)
            || !self.has("role")
        {
            return Score::No;
        }
        if self.has("thinking tool_name") || self.keys.any("options think keep_alive") {
            return Score::Likely;
        }
        let is_own_format = |it: Value| it.kind() == Type::Object || it.json().0 == br#""json""#;
        let has_image_objects = |message: Node| objects_in(message.get("images")).next().is_some();
        // With ids, object arguments are as likely to be a chat template's input.
        let has_ids = self.has("tool_call_id");
        let is_distinctive = (self.has_parameter("model")
            && self.parameter("format").is_some_and(is_own_format))
            || (self.has("images") && !self.messages().any(has_image_objects))
            || self.functions().any(|function| !has_ids || function.has_key("index"));
        Score::Likely.only_if(is_distinctive && !self.has_chat_only_keys())
    }

    pub fn bedrock(&self) -> Score {
        if self.is(bedrock::reader::is_reply) {
            return Score::Certain;
        }
        if !self.lists_messages()
            || self.has("tool_calls tool_call_id")
            || self.part_keys.any("type kind __llm_kind__")
            || self.looks_stored
        {
            return Score::No;
        }
        let has_blocks = self.part_keys.any(
            "text image document video audio toolUse toolResult reasoningContent \
             citationsContent guardContent cachePoint",
        );
        let is_own_request = objects_in(self.parameter("system"))
            .any(|block| !block.has_key("type"))
            || self.keys.any(
                "modelId inferenceConfig additionalModelRequestFields toolConfig guardrailConfig \
                 promptVariables requestMetadata performanceConfig",
            );
        Score::Certain.only_if(
            (self.has("role") && has_blocks) || (self.list_key.is_some() && is_own_request),
        )
    }
}

fn has_text_arguments(function: Node<'_>) -> bool {
    function.has_type("arguments", Type::String)
}

/// A name and a date, as in `web_search_20250305`.
fn is_anthropics_tool_type(kind: Text<'_>) -> bool {
    let is_in_a_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let dated = std::str::from_utf8(kind).ok().and_then(|kind| kind.rsplit_once('_'));
    kind == b"mcp_toolset"
        || dated.is_some_and(|(name, date)| {
            let is_date = date.len() == 8 && date.bytes().all(|digit| digit.is_ascii_digit());
            is_date && !name.is_empty() && name.chars().all(is_in_a_word)
        })
}
