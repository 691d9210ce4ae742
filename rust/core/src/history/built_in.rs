//! Recognizes the calls and results of providers' built-in tools, which are stored as raw parts.

use crate::json::text::JsonStr;
use crate::json::{Json, Type};

const UNDER_WAY: [&[u8]; 5] =
    [b"in_progress", b"searching", b"generating", b"interpreting", b"calling"];

/// A call or a result. With no id, `family` pairs it.
#[derive(Clone, Copy)]
pub struct BuiltIn<'a> {
    pub is_call: bool,
    pub family: JsonStr<'a>,
    /// A slice of the data.
    pub id: Option<JsonStr<'a>>,
    pub is_run_by_server: bool,
}

fn string<'a>(object: Json<'a>, key: &str) -> Option<JsonStr<'a>> {
    object.get(key).filter(|value| value.kind() == Type::String).map(Json::string)
}

/// The call or result that a raw block is, if it is one.
pub fn built_in_of<'a>(provider: JsonStr<'_>, data: Json<'a>) -> Option<BuiltIn<'a>> {
    let by_server = |is_call, family, id| BuiltIn {
        is_call,
        family: JsonStr::literal(family),
        id,
        is_run_by_server: true,
    };
    let object = |key| data.get(key).filter(|value| value.kind() == Type::Object);
    match provider.content {
        b"anthropic" => match string(data, "type")?.content {
            b"server_tool_use" | b"mcp_tool_use" => {
                Some(by_server(true, "tool", string(data, "id")))
            }
            kind => (kind.ends_with(b"_tool_result"))
                .then(|| by_server(false, "tool", string(data, "tool_use_id"))),
        },
        b"openai-responses" => of_item(string(data, "type")?, data),
        b"bedrock" => {
            [(true, "toolUse"), (false, "toolResult")].into_iter().find_map(|(is_call, key)| {
                Some(by_server(is_call, "tool", string(object(key)?, "toolUseId")))
            })
        }
        b"gemini" if data.kind() == Type::Object => data.members().find_map(|(key, value)| {
            let (is_call, family) = match key {
                b"toolCall" | b"tool_call" => (true, "tool"),
                b"toolResponse" | b"tool_response" => (false, "tool"),
                b"executableCode" | b"executable_code" => (true, "code"),
                b"codeExecutionResult" | b"code_execution_result" => (false, "code"),
                _ => return None,
            };
            (value.kind() == Type::Object).then(|| by_server(is_call, family, string(value, "id")))
        }),
        _ => None,
    }
}

fn of_item<'a>(named: JsonStr<'a>, item: Json<'a>) -> Option<BuiltIn<'a>> {
    let kind = named.content;
    let word = |key| string(item, key).map(JsonStr::bytes);
    let link = |is_call, family, key| {
        let family = JsonStr { content: family, ..named };
        BuiltIn { is_call, family, id: string(item, key), is_run_by_server: false }
    };
    let stem = kind.strip_suffix(b"_output").unwrap_or(kind);
    let family = stem.strip_suffix(b"_call").unwrap_or(stem);
    let is_call = kind.ends_with(b"_call") || kind == b"program";
    match kind {
        b"mcp_approval_request" => Some(link(true, b"mcp_approval", "id")),
        b"mcp_approval_response" => Some(link(false, b"mcp_approval", "approval_request_id")),
        _ if word("call_id").is_some() || family == b"tool_search" => {
            let is_run_by_server = kind == b"program" || word("execution") == Some(b"server");
            (is_call || kind.ends_with(b"_output"))
                .then(|| BuiltIn { is_run_by_server, ..link(is_call, family, "call_id") })
        }
        b"local_shell_call_output" => Some(link(false, family, "id")),
        _ => (is_call && UNDER_WAY.contains(&word("status")?)).then(|| link(true, family, "id")),
    }
}
