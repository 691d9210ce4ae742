//! Writes what the declarations say about data sets' rows, for `src/formats/rows/`.

use std::fmt::Write;

use toml::Value;

use crate::conditions::parse;
use crate::formats::{Format, Formats, is_set, items_at, text_at};

pub fn all(formats: &Formats) -> String {
    let rules: String = formats.all.iter().map(row_rules).collect();
    let mut code = format!("pub static ROW_RULES: &[RowRules] = &[{rules}];\n");
    let bundle_keys = formats.all.iter().flat_map(|it| words(&it.declared, "rows.bundle_keys"));
    _ = writeln!(code, "pub const BUNDLE_KEYS: &[&str] = &{:?};", bundle_keys.collect::<Vec<_>>());
    let test = parse(formats, "huggingface", "@server_key").code();
    code + &format!(
        "pub fn has_server_key(value: super::conditions::Typed<'_>) -> bool {{ {test} }}"
    )
}

fn row_rules(Format { name, declared }: &Format) -> String {
    let list = |path| words(declared, path).collect::<Vec<_>>();
    format!(
        "RowRules {{ name: {name:?}, is_log: {}, has_weights: {}, has_tools_as_text: {}, \
         training_columns: &{:?}, settings: &{:?} }},",
        matches!(text_at(declared, "kind"), Some("transcript" | "export")),
        is_set(declared, "rows.has_weights"),
        is_set(declared, "rows.has_tools_as_text"),
        list("rows.training_columns"),
        list("request.settings"),
    )
}

fn words<'v>(declared: &'v Value, path: &str) -> impl Iterator<Item = &'v str> + use<'v> {
    items_at(declared, path).filter_map(Value::as_str)
}
