//! Writes the declarations' data as constants of the types in `src/declarations/`.

use std::collections::BTreeSet;
use std::fmt::Write;

use toml::Value;

use crate::conditions::parse;
use crate::formats::{Format, Formats, at, is_set, items_at, read_toml, text_at};

pub fn all(formats: &Formats) -> String {
    let is_provider = |format: &&Format| text_at(&format.declared, "kind") == Some("provider");
    let providers = || formats.all.iter().filter(is_provider);
    let mut code: String = providers().map(declaration).collect();
    let mut table = |name: &str, item: &str, rows: Vec<String>| {
        _ = writeln!(code, "pub const {name}: &[{item}] = &[{}];", rows.join(", "));
    };
    // Each format that has something at the path, with that.
    let by_format = |path: &str| -> Vec<String> {
        let found = formats.all.iter().filter_map(|it| Some((&it.name, at(&it.declared, path)?)));
        found.map(|(name, value)| format!("({name:?}, {})", literal(value))).collect()
    };
    table("STATUS_KEYS", "(&str, &str)", by_format("extension.status_key"));
    table("DRAFT_KEYS", "(&str, &str)", by_format("extension.draft_key"));
    table("TRANSCRIPT_KEYS", "(&str, &str)", by_format("extension.transcript_key"));
    table("SEARCH_RESULT_KEYS", "(&str, &str)", by_format("extension.search_result_key"));
    table("CONTEXT_PATHS", "(&str, &[&str])", by_format("extension.context"));
    table("PRIVATE_URLS", "(&str, &[&str])", by_format("media.private_urls"));

    let quoted_name = |format: &Format| format!("{:?}", format.name);
    table("PROVIDER_NAMES", "&str", providers().map(quoted_name).collect());
    let has_listings = |it: &&Format| is_set(&it.declared, "extension.reads_listings_as_parts");
    table(
        "WITH_LISTINGS",
        "&str",
        formats.all.iter().filter(has_listings).map(quoted_name).collect(),
    );
    let translated = providers().filter(|it| at(&it.declared, "cache.type").is_some());
    let with_cache = |it: &Format| format!("({:?}, {})", it.name, cache(&it.declared["cache"]));
    table("TRANSLATED_CACHES", "(&str, Cache)", translated.map(with_cache).collect());

    let holders = providers().flat_map(|it| items_at(&it.declared, "tools.name_holders"));
    let holders: BTreeSet<_> = holders.map(literal).collect();
    table("NAME_HOLDERS", "&str", holders.into_iter().collect());
    let keys: BTreeSet<_> =
        formats.all.iter().map(Format::list_key).map(|key| (key != "messages", key)).collect();
    table("LIST_KEYS", "&str", keys.iter().map(|(_, key)| format!("{key:?}")).collect());

    let servers = providers().flat_map(|it| entries(&it.declared, "servers"));
    let servers = servers.map(|(name, rules)| format!("({name:?}, {})", server(rules)));
    table("SERVERS", "(&str, Server)", servers.collect());
    let shapes = |format: &Format| {
        let shapes = items_at(&format.declared, "built_ins").map(|it| shape(formats, format, it));
        format!("({:?}, &[{}])", format.name, shapes.collect::<String>())
    };
    table("BUILT_INS", "(&str, &[BuiltInShape])", providers().map(shapes).collect());
    let media_types = read_toml("media_types.toml");
    let suffixes = entries(&media_types, "suffixes");
    table(
        "BY_SUFFIX",
        "(&str, &str)",
        suffixes.map(|(key, it)| format!("({key:?}, {})", literal(it))).collect(),
    );
    code + &format!("pub const DEFAULT_FORMAT: &str = {};", literal(&formats.table["default"]))
}

fn declaration(format: &Format) -> String {
    let declared = &format.declared;
    let mut fields = format!("name: {:?}, list_key: {:?},", format.name, format.list_key());
    let mut set = |field: &str, path: &str, code: &dyn Fn(&Value) -> String| {
        if let Some(value) = at(declared, path) {
            _ = write!(fields, "{field}: {},", code(value));
        }
    };
    for (flag, _) in entries(declared, "turns").filter(|(_, value)| value.is_bool()) {
        set(flag, &format!("turns.{flag}"), &literal);
    }
    set("layout", "turns.layout", &|it| variant("Layout", it));
    set("speaker_names", "turns.speaker_names", &|it| format!("Some({})", names(it)));
    set("requires_ids", "call_ids.is_required", &literal);
    set("ids_may_recur", "call_ids.may_recur", &literal);
    set("ids", "call_ids.limits", &names);
    set("tool_names", "tools.names", &|it| format!("Some({})", names(it)));
    set("allowed_names", "tools.allowed_names", &literal);
    set("tools", "tools", &tool_form);
    set("item_ids", "request.item_ids", &literal);
    set("tools_path", "request.tools", &literal);
    set("system_key", "request.system_key", &literal);
    set("cache", "cache", &|it| format!("Some({})", cache(it)));
    set("shares_files_with", "media.shares_files_with", &literal);
    for (kind, _) in entries(declared, "media.types") {
        set(&format!("{kind}_types"), &format!("media.types.{kind}"), &literal);
    }
    let constant = format.name.to_uppercase().replace('-', "_");
    format!(
        "pub const {constant}: Declaration = Declaration {{ {fields} ..Declaration::DEFAULT }};\n"
    )
}

fn tool_form(declared: &Value) -> String {
    let paths = [
        ("kind", "type"),
        ("group_key", "group_key"),
        ("states_strict", "states_strict"),
        ("function_path", "schemas.function"),
        ("schema_path", "schemas.path"),
        ("refused_at_top", "schemas.refused_at_top"),
        ("needs_members", "schemas.needs_members"),
    ];
    let set = |(field, path)| Some(format!("{field}: {},", literal(at(declared, path)?)));
    let mut fields: String = paths.into_iter().filter_map(set).collect();
    if let Some(limits) = at(declared, "schemas.argument_names") {
        _ = write!(fields, "argument_names: Some({}),", names(limits));
    }
    format!("ToolForm {{ {fields} ..ToolForm::DEFAULT }}")
}

fn names(limits: &Value) -> String {
    let longest = limits.get("longest").map_or("usize::MAX".into(), literal);
    let punctuation = limits.get("punctuation").map(|it| format!("Some(b{})", literal(it)));
    let punctuation = punctuation.as_deref().unwrap_or("None");
    let starts = is_set(limits, "starts_with_letter");
    format!(
        "NameRules {{ max_length: {longest}, punctuation: {punctuation}, starts_with_letter: {starts} }}"
    )
}

fn cache(declared: &Value) -> String {
    let mark = text_at(declared, "type").map(|kind| format!(r#"{{"type":"{kind}"}}"#));
    let (key, is_block) = (literal(&declared["key"]), is_set(declared, "is_block"));
    format!("Cache {{ key: {key}, new_mark: {mark:?}, is_block: {is_block} }}")
}

fn server(rules: &Value) -> String {
    let fields = rules.as_table().into_iter().flatten().filter_map(|(key, value)| {
        let code = match (key.as_str(), value.as_str()) {
            ("max_tokens" | "refused_keys" | "paths", _) => return None,
            ("call_ids", _) => variant("CallIds", value),
            ("thinking", Some("as_given" | "own_parts" | "none")) => variant("Thinking", value),
            ("thinking", _) => format!("Thinking::Field({})", literal(value)),
            ("thinking_placeholder", text) => format!("{text:?}"),
            _ => literal(value),
        };
        Some(format!("{key}: {code},"))
    });
    format!("Server {{ {} ..Server::ANY }}", fields.collect::<String>())
}

fn shape(formats: &Formats, format: &Format, declared: &Value) -> String {
    let when = text_at(declared, "when").map(|text| parse(formats, &format.name, text).code());
    format!(
        "BuiltInShape {{ when: |value| {}, within: {}, is_call: {}, id_key: {}, family: {:?}, is_run_by_server: {} }},",
        when.as_deref().unwrap_or("false"),
        declared.get("within").map_or("&[]".into(), literal),
        is_set(declared, "is_call"),
        literal(&declared["id_key"]),
        text_at(declared, "family"),
        is_set(declared, "is_run_by_server"),
    )
}

fn entries<'v>(
    value: &'v Value,
    path: &str,
) -> impl Iterator<Item = (&'v String, &'v Value)> + use<'v> {
    at(value, path).and_then(Value::as_table).into_iter().flatten()
}

/// `"calls_last"` becomes `Layout::CallsLast`.
fn variant(enumeration: &str, name: &Value) -> String {
    let words = name.as_str().unwrap_or_default().split('_');
    words.fold(format!("{enumeration}::"), |code, word| {
        code + &word[..1].to_uppercase() + &word[1..]
    })
}

fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text:?}"),
        Value::Boolean(flag) => flag.to_string(),
        Value::Integer(number) => number.to_string(),
        Value::Array(items) => {
            format!("&[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        other => panic!("expected a string, a boolean, an integer or an array, found {other:?}"),
    }
}
