//! Compiles the formats' `detect` rules to functions of a `Signature`.
//!
//! A signature knows which keys each scope's objects have, and the JSON types under them. So a term
//! such as `part.source` is a look-up, and most other terms visit the values only if one passes.

use std::fmt::Write;

use crate::conditions::{Condition, join, parse};
use crate::formats::{Formats, is_set, items_at, read_toml, text_at};

/// The code of the rules, and the code that numbers the keys which they look up.
pub fn rules(formats: &Formats) -> (String, String) {
    let mut compiler = Compiler::default();
    let mut code = String::from("pub(super) static DETECTORS: &[Detector] = &[\n");
    for format in &formats.all {
        let mut body = String::new();
        for rule in items_at(&format.declared, "detect").filter_map(toml::Value::as_str) {
            let (level, condition) = rule.split_once(" if ").unwrap_or((rule, ""));
            let test = match condition {
                "" => "true".to_owned(),
                _ => compiler.rule(&parse(formats, &format.name, condition)),
            };
            let level = level[..1].to_uppercase() + &level[1..];
            _ = writeln!(body, "if {test} {{ return Confidence::{level}; }}");
        }
        _ = writeln!(
            code,
            "Detector {{ format: {:?}, under_any_key: {}, confidence: |it| {{ {body} Confidence::No }} }},",
            format.name,
            is_set(&format.declared, "items.under_any_key"),
        );
    }
    code += "];\n";
    let unread = read_toml("unread.toml");
    let tests = unread.as_table().into_iter().flatten().map(|(name, format)| {
        let when = text_at(format, "when").unwrap_or_else(|| panic!("{name} has no condition"));
        compiler.rule(&parse(formats, "", when))
    });
    _ = writeln!(code, "pub fn is_unread(it: &Signature<'_>) -> bool {{ {} }}", join(tests, "||"));
    assert!(compiler.named.len() <= 64, "a signature remembers at most 64 named conditions");
    for (number, (_, test)) in compiler.named.iter().enumerate() {
        _ = writeln!(
            code,
            "fn named_{number}(it: &Signature<'_>) -> bool {{ it.remembered({number}, || {test}) }}"
        );
    }
    for name in ["paired_row", "answered_row", "wrapped_row"] {
        let test = parse(formats, "", formats.condition("", name).1).code();
        _ = writeln!(code, "pub fn is_{name}(value: Value<'_>) -> bool {{ {test} }}");
    }

    let arms = compiler.keys.iter().zip(1..).map(|(key, number)| format!("b{key:?} => {number},"));
    let keys = format!(
        "const KEYS: usize = {};\n#[inline(always)] fn number_of(key: &[u8]) -> usize {{ match key {{ {} _ => 0 }} }}",
        compiler.keys.len() + 1,
        arms.collect::<String>(),
    );
    (code, keys)
}

#[derive(Default)]
struct Compiler {
    keys: Vec<String>,
    /// Each named condition that a rule uses, and its code.
    named: Vec<(String, String)>,
}

impl Compiler {
    /// An expression that tests the signature `it`.
    fn rule(&mut self, condition: &Condition) -> String {
        match condition {
            Condition::Any(terms) => join(terms.iter().map(|term| self.rule(term)), "||"),
            Condition::All(terms) => join(terms.iter().map(|term| self.rule(term)), "&&"),
            Condition::Not(inner) => format!("!{}", self.rule(inner)),
            Condition::Named(name, inner) => {
                let known = self.named.iter().position(|(known, _)| known == name);
                let number = known.unwrap_or_else(|| {
                    let code = self.rule(inner);
                    self.named.push((name.clone(), code));
                    self.named.len() - 1
                });
                format!("named_{number}(it)")
            }
            Condition::Member(scope, test) => self.term(&scope.listed[0], test),
            _ => unreachable!("a term starts with a word"),
        }
    }

    fn term(&mut self, scope: &str, test: &Condition) -> String {
        match (scope, test) {
            ("list_key", Condition::Text(words)) => {
                return format!("it.list_key.map(str::as_bytes).is_some_and({})", words.code());
            }
            ("list_key", _) => return "it.list_key.is_some()".into(),
            _ => {}
        }
        let scope = format!("Scope::{}{}", scope[..1].to_uppercase(), &scope[1..]);
        let scan = format!("it.any({scope}, |value| {})", test.code());
        let summary = format!("it.summary({scope})");
        let quick = self.quick_test(&summary, test);
        match test {
            // These share the summary of all the messages.
            _ if matches!(&*scope, "Scope::First" | "Scope::Only") => {
                format!("({quick} && {scan})")
            }
            _ if is_type_test(test) => quick,
            Condition::Member(keys, inner) if keys.is_literal() => match &**inner {
                inner if is_type_test(inner) => quick,
                Condition::Text(words) if keys.listed == ["type"] => {
                    format!("{summary}.any_type({}).unwrap_or_else(|| {scan})", words.code())
                }
                _ => format!("({quick} && {scan})"),
            },
            _ => format!("({quick} && {scan})"),
        }
    }

    /// An expression that is false only if no value of the summary's scope meets the condition.
    fn quick_test(&mut self, summary: &str, condition: &Condition) -> String {
        let mut each = |terms: &[Condition], operator| {
            join(terms.iter().map(|term| self.quick_test(summary, term)), operator)
        };
        match condition {
            Condition::Any(terms) => each(terms, "||"),
            Condition::All(terms) => each(terms, "&&"),
            Condition::Named(_, inner) | Condition::Object(inner) => {
                self.quick_test(summary, inner)
            }
            Condition::Member(keys, test) if keys.is_literal() => {
                let numbers: Vec<_> = keys.listed.iter().map(|key| self.number_of(key)).collect();
                format!("{summary}.has_key({numbers:?}, {})", types_for(test))
            }
            Condition::Not(_) => "true".into(),
            _ => format!("{summary}.has_value({})", types_for(condition)),
        }
    }

    fn number_of(&mut self, key: &String) -> usize {
        if !self.keys.contains(key) {
            self.keys.push(key.clone());
        }
        self.keys.iter().take_while(|known| *known != key).count() + 1
    }
}

/// Whether a value's JSON type alone says if it passes.
fn is_type_test(test: &Condition) -> bool {
    match test {
        Condition::Anything => true,
        Condition::Types(names) => !names.iter().any(|name| name.starts_with("tru")),
        _ => false,
    }
}

/// The mask of the JSON types that can pass.
fn types_for(test: &Condition) -> String {
    match test {
        Condition::Member(..) | Condition::Object(_) => "OBJECT".into(),
        Condition::Item(_) => "ARRAY".into(),
        Condition::Text(_) => "STRING".into(),
        Condition::Types(names) if is_type_test(test) => {
            join(names.iter().map(|name| name.to_uppercase()), "|")
        }
        _ => "ANY".into(),
    }
}
