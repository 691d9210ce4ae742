//! Reads `table.toml` and each format's `format.toml`. `declarations/fields.py` explains the keys.

use toml::{Table, Value};

const FOLDER: &str = "../../python/chatcodec/formats";

pub fn read_toml(path: &str) -> Value {
    let path = format!("{FOLDER}/{path}");
    println!("cargo::rerun-if-changed={path}");
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    text.parse::<Table>().unwrap_or_else(|error| panic!("{path}: {error}")).into()
}

/// The value at a dotted path.
pub fn at<'v>(value: &'v Value, path: &str) -> Option<&'v Value> {
    path.split('.').try_fold(value, |value, key| value.get(key))
}

pub fn text_at<'v>(value: &'v Value, path: &str) -> Option<&'v str> {
    at(value, path)?.as_str()
}

pub fn is_set(value: &Value, path: &str) -> bool {
    at(value, path).and_then(Value::as_bool) == Some(true)
}

pub fn items_at<'v>(value: &'v Value, path: &str) -> impl Iterator<Item = &'v Value> + use<'v> {
    at(value, path).and_then(Value::as_array).into_iter().flatten()
}

pub struct Format {
    pub name: String,
    pub declared: Value,
}

impl Format {
    pub fn list_key(&self) -> &str {
        text_at(&self.declared, "items.key").unwrap_or("messages")
    }
}

pub struct Formats {
    pub table: Value,
    pub all: Vec<Format>,
}

impl Formats {
    pub fn read() -> Self {
        let table = read_toml("table.toml");
        let all = items_at(&table, "formats").filter_map(Value::as_str).map(|folder| Format {
            name: folder.rsplit('/').next().unwrap_or(folder).replace('_', "-"),
            declared: read_toml(&format!("{folder}/format.toml")),
        });
        Self { all: all.collect(), table }
    }

    /// The owner and the text of `@name`: the format's own, the table's, or `@other-format/name`.
    pub fn condition(&self, format: &str, name: &str) -> (&str, &str) {
        let (format, name) = name.split_once('/').unwrap_or((format, name));
        let path = format!("conditions.{name}");
        let owner = self.all.iter().find(|owner| owner.name == format);
        let own = owner.and_then(|it| Some((it.name.as_str(), text_at(&it.declared, &path)?)));
        own.or_else(|| Some(("", text_at(&self.table, &path)?)))
            .unwrap_or_else(|| panic!("{format} uses @{name}, which is not declared"))
    }
}
