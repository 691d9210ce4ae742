//! Compiles a declaration's condition to a Rust expression.
//!
//! Python counterpart: `declarations/conditions.py`, which describes the language.

use crate::formats::Formats;

/// The keys or strings that a term takes.
pub struct Words {
    pub listed: Vec<String>,
    pub is_negated: bool,
}

pub enum Condition {
    Anything,
    Any(Vec<Self>),
    All(Vec<Self>),
    Not(Box<Self>),
    /// An `@name`, by its owner and name, and what it stands for.
    Named(String, Box<Self>),
    Member(Words, Box<Self>),
    Item(Box<Self>),
    Object(Box<Self>),
    Types(Vec<String>),
    Text(Words),
}

pub fn parse(formats: &Formats, format: &str, text: &str) -> Condition {
    let mut parser = Parser { formats, format, text, rest: text };
    let condition = parser.any();
    assert!(parser.rest.trim().is_empty(), "expected the end in the condition {text:?}");
    condition
}

struct Parser<'a> {
    formats: &'a Formats,
    format: &'a str,
    text: &'a str,
    rest: &'a str,
}

fn is_in_a_word(letter: char) -> bool {
    letter.is_alphanumeric() || "_*#$/-".contains(letter)
}

impl Parser<'_> {
    fn any(&mut self) -> Condition {
        Condition::Any(self.joined("or", |it| Condition::All(it.joined("and", Self::one))))
    }

    fn one(&mut self) -> Condition {
        if self.take("not") {
            Condition::Not(self.one().into())
        } else if self.take("(") {
            self.closed_by(")", Self::any)
        } else {
            self.member()
        }
    }

    fn member(&mut self) -> Condition {
        if !self.take("@") {
            return Condition::Member(self.words(), self.test().into());
        }
        let name = self.word();
        let (owner, text) = self.formats.condition(self.format, &name);
        let bare = name.rsplit('/').next().unwrap_or(&name);
        Condition::Named(format!("{owner}/{bare}"), parse(self.formats, owner, text).into())
    }

    fn test(&mut self) -> Condition {
        if self.take(".") {
            self.member()
        } else if self.take("[]") {
            Condition::Item(self.test().into())
        } else if self.take("{") {
            Condition::Object(self.closed_by("}", Self::any).into())
        } else if self.take(":") {
            Condition::Types(self.joined("|", Self::word))
        } else if self.take("=") {
            Condition::Text(self.words())
        } else {
            Condition::Anything
        }
    }

    fn words(&mut self) -> Words {
        if self.take("except") && self.take("(") {
            return Words { is_negated: true, ..self.closed_by(")", Self::words) };
        }
        Words { listed: self.joined("|", Self::word), is_negated: false }
    }

    fn word(&mut self) -> String {
        let rest = self.rest.trim_start();
        let quoted = rest.strip_prefix('\'').and_then(|rest| rest.split_once('\''));
        let bare = rest.split_at(rest.find(|it| !is_in_a_word(it)).unwrap_or(rest.len()));
        let (word, rest) = quoted.unwrap_or(bare);
        assert!(quoted.is_some() || !word.is_empty(), "expected a word in {:?}", self.text);
        self.rest = rest;
        word.to_owned()
    }

    fn joined<T>(&mut self, separator: &str, read: impl Fn(&mut Self) -> T) -> Vec<T> {
        let mut all = vec![read(self)];
        while self.take(separator) {
            all.push(read(self));
        }
        all
    }

    fn closed_by<T>(&mut self, closer: &str, read: impl Fn(&mut Self) -> T) -> T {
        let inner = read(self);
        assert!(self.take(closer), "expected {closer} in the condition {:?}", self.text);
        inner
    }

    fn take(&mut self, token: &str) -> bool {
        let is_whole =
            |rest: &&str| !(token.ends_with(is_in_a_word) && rest.starts_with(is_in_a_word));
        let rest = self.rest.trim_start().strip_prefix(token).filter(is_whole);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }
}

impl Words {
    /// Whether the list has all the words that pass.
    pub fn is_literal(&self) -> bool {
        !self.is_negated && !self.listed.iter().any(|word| word.contains(['*', '#']))
    }

    /// A closure that tests a word.
    pub fn code(&self) -> String {
        let tests = self.listed.iter().map(|word| {
            if word.contains(['*', '#']) {
                format!("matches_glob(b{word:?}, word)")
            } else {
                format!("word == b{word:?}")
            }
        });
        format!("|word: &[u8]| {}{}", if self.is_negated { "!" } else { "" }, join(tests, "||"))
    }
}

impl Condition {
    /// An expression that tests `value`, which implements `declarations::conditions::Data`.
    pub fn code(&self) -> String {
        match self {
            Self::Anything => "true".into(),
            Self::Any(terms) => join(terms.iter().map(Self::code), "||"),
            Self::All(terms) => join(terms.iter().map(Self::code), "&&"),
            Self::Not(inner) => format!("!{}", inner.code()),
            Self::Named(_, inner) => inner.code(),
            Self::Member(keys, test) if keys.is_literal() && keys.listed.len() == 1 => {
                format!("value.under({:?}).is_some_and(|value| {})", keys.listed[0], test.code())
            }
            Self::Member(keys, test) => {
                format!("value.any_member({}, |value| {})", keys.code(), test.code())
            }
            Self::Item(test) => format!("value.any_item(|value| {})", test.code()),
            Self::Object(inner) => format!("(value.is_object() && {})", inner.code()),
            Self::Types(names) => join(names.iter().map(|name| format!("value.is_{name}()")), "||"),
            Self::Text(words) => format!("value.text().is_some_and({})", words.code()),
        }
    }
}

pub fn join(terms: impl Iterator<Item = String>, operator: &str) -> String {
    format!("({})", terms.collect::<Vec<_>>().join(&format!(" {operator} ")))
}
