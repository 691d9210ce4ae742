//! Gives tool calls and results ids that the provider accepts.
//!
//! An id that is missing, illegal or repeated is replaced by one with a hash in it. So the same
//! history always gets the same ids.

use super::names::{DIGEST_LENGTH, digest, legal_name};
use super::state::Plan;
use crate::declarations::fields::NameRules;
use crate::declarations::servers::CallIds;
use crate::formats::common::values::{Text, joined, json_without_lone_surrogates, unescaped};
use crate::formats::turns::turn::{Body, Call, Role, Turn};
use crate::history::table::Table;
use crate::memory::Arena;
use crate::message::views::View;

struct Ids<'a> {
    name_rules: NameRules,
    arena: &'a Arena,
    /// Each id in use, with the number of the last run of assistant turns that used it, from 1.
    in_use: Table<Text<'a>, u32>,
    run: u32,
    attempts: Table<Text<'a>, usize>,
}

impl<'a> Plan<'a> {
    /// Set the id of each call and result. No id depends on a later message, so a growing history
    /// keeps its cached prefix.
    pub(super) fn assign_ids(&mut self, turns: &[Turn<'a>]) {
        let (rules, arena) = (&self.rules.declared, self.arena);
        let capacity = turns.iter().filter(|turn| turn.role == Role::Tool).count();
        let mut ids = Ids {
            name_rules: rules.ids,
            arena,
            in_use: Table::with_capacity(capacity),
            run: 1,
            attempts: Table::with_capacity(0),
        };
        let mut previous_role = Role::Other;
        for turn in turns {
            ids.run += u32::from(
                rules.ids_may_recur
                    && turn.role == Role::Assistant
                    && previous_role != Role::Assistant,
            );
            previous_role = turn.role;
            let mut rest = turn.parts;
            while let Some(id) = self.parts.shift(&mut rest) {
                let paired = match &self.parts[id].body {
                    Body::Result(result) => self.parts.get(result.call).map(|call| &call.body),
                    _ => None,
                };
                let paired = if let Some(Body::Call(call)) = paired { call.id } else { b"" };
                let index = self.parts[id].index;
                match &mut self.parts[id].body {
                    Body::Call(call) if rules.requires_ids || !call.id.is_empty() => {
                        let seed = match call.id {
                            [] => fingerprint(call, self.messages[index as usize], arena),
                            given => given,
                        };
                        call.id = ids.unused(call.id, seed);
                    }
                    Body::Result(result) if rules.requires_ids || !result.id.is_empty() => {
                        result.id = match (paired, result.id) {
                            ([], []) => digest(&format!("result {index}"), arena),
                            ([], given) => ids.legal(given),
                            _ => paired,
                        };
                    }
                    _ => {}
                }
            }
        }
        if self.server.call_ids != CallIds::Any {
            self.fit_ids_to_server(turns);
        }
    }

    fn fit_ids_to_server(&mut self, turns: &[Turn<'a>]) {
        let (wanted, arena) = (self.server.call_ids, self.arena);
        let for_server = |id: Text<'a>| match wanted {
            CallIds::None => b"",
            _ if id.is_empty()
                || (id.len() == DIGEST_LENGTH && id.iter().all(u8::is_ascii_alphanumeric)) =>
            {
                id
            }
            _ => digest(unescaped(id, arena), arena),
        };
        for turn in turns {
            self.parts.retained(turn.parts, |part| {
                match &mut part.body {
                    Body::Call(call) => call.id = for_server(call.id),
                    Body::Result(result) => result.id = for_server(result.id),
                    _ => {}
                }
                true
            });
        }
    }
}

/// What a missing id is made from. It differs between replies that are written one by one.
///
/// The extensions have the reply's own id. The message's id would not do, being new on each read.
#[cold]
pub fn fingerprint<'a>(call: &Call<'a>, message: View<'a>, arena: &'a Arena) -> Text<'a> {
    let [extensions, usage] = message
        .members([b"extensions", b"usage"])
        .map(|json| json.map_or(&b"null"[..], |json| json_without_lone_surrogates(json, arena).0));
    let arguments = call.arguments.map_or_else(|raw| unescaped(raw, arena).as_bytes(), |it| it.0);
    let name = unescaped(call.name, arena).as_bytes();
    let seed = joined(&[name, b" ", arguments, b" ", extensions, b" ", usage], arena);
    digest(&String::from_utf8_lossy(seed), arena)
}

impl<'a> Ids<'a> {
    fn unused(&mut self, given: Text<'a>, seed: Text<'a>) -> Text<'a> {
        let mut chosen = self.legal(given);
        // An id that is made up never recurs, also if an earlier write made the same one.
        let since = if given.is_empty() { 1 } else { self.run };
        while chosen.is_empty() || !self.take(chosen, since) {
            let attempt = self.attempts.get_or_insert(seed, 0);
            *attempt += 1;
            let seed = format!("{} {attempt}", unescaped(seed, self.arena));
            chosen = self.with_digest(given, &seed);
        }
        chosen
    }

    /// Use the id, unless the run `since` or a later one has.
    fn take(&mut self, id: Text<'a>, since: u32) -> bool {
        let last_use = self.in_use.get_or_insert(id, 0);
        let is_free = *last_use < since;
        if is_free {
            *last_use = self.run;
        }
        is_free
    }

    fn legal(&self, given: Text<'a>) -> Text<'a> {
        let legal = legal_name(given, self.name_rules, self.arena);
        if std::ptr::eq(legal, given) || legal == given {
            given
        } else {
            self.with_digest(given, unescaped(given, self.arena))
        }
    }

    fn with_digest(&self, given: Text<'a>, seed: &str) -> Text<'a> {
        let max_length = self.name_rules.max_length - DIGEST_LENGTH - 1;
        let stem = legal_name(given, NameRules { max_length, ..self.name_rules }, self.arena);
        joined(
            &[stem, if stem.is_empty() { b"" } else { b"_" }, digest(seed, self.arena)],
            self.arena,
        )
    }
}
