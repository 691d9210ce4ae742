//! Call ids that a provider accepts. The same history always gets the same ones.

use super::names::{DIGEST_LENGTH, digest, legal_name};
use super::rules::{IdRules, Spelling};
use super::servers::CallIds;
use super::state::Plan;
use crate::formats::common::values::{Text, joined, unescaped};
use crate::formats::turns::turn::{Body, Role, Turn};
use crate::history::table::Table;
use crate::memory::Arena;

struct Ids<'a> {
    rules: IdRules,
    arena: &'a Arena,
    /// Each id that is in use, and in which run of the assistant's turns. Runs count from 1.
    taken: Table<Text<'a>, u32>,
    run: u32,
    attempts: Table<Text<'a>, usize>,
}

impl<'a> Plan<'a> {
    /// Set each call's and result's id. None depends on a later message, which keeps caches.
    pub(super) fn assign_ids(&mut self, turns: &[Turn<'a>]) {
        let (rules, arena) = (self.rules.id_rules, self.arena);
        let capacity = if rules.may_recur { 0 } else { turns.len() / 2 };
        let mut ids = Ids {
            rules,
            arena,
            taken: Table::with_capacity(capacity),
            run: 1,
            attempts: Table::with_capacity(0),
        };
        let mut previous_role = Role::Other;
        for turn in turns {
            ids.run += u32::from(
                rules.may_recur && turn.role == Role::Assistant && previous_role != Role::Assistant,
            );
            previous_role = turn.role;
            let mut rest = turn.pieces;
            while let Some(id) = self.pieces.shift(&mut rest) {
                let paired = match &self.pieces[id].body {
                    Body::Result(answer) => self.pieces.get(answer.call).map(|call| &call.body),
                    _ => None,
                };
                let paired = if let Some(Body::Call(call)) = paired { call.id } else { b"" };
                let index = self.pieces[id].index;
                match &mut self.pieces[id].body {
                    Body::Call(call) if rules.required || !call.id.is_empty() => {
                        call.id = ids.unused(call.id);
                    }
                    Body::Result(answer) if rules.required || !answer.id.is_empty() => {
                        answer.id = match (paired, answer.id) {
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
            self.respell_ids(turns);
        }
    }

    fn respell_ids(&mut self, turns: &[Turn<'a>]) {
        let (wanted, arena) = (self.server.call_ids, self.arena);
        let respelled = |id: Text<'a>| match wanted {
            CallIds::None => b"",
            _ if id.is_empty()
                || (id.len() == DIGEST_LENGTH && id.iter().all(u8::is_ascii_alphanumeric)) =>
            {
                id
            }
            _ => digest(unescaped(id, arena), arena),
        };
        for turn in turns {
            self.pieces.retained(turn.pieces, |piece| {
                match &mut piece.body {
                    Body::Call(call) => call.id = respelled(call.id),
                    Body::Result(answer) => answer.id = respelled(answer.id),
                    _ => {}
                }
                true
            });
        }
    }
}

impl<'a> Ids<'a> {
    fn unused(&mut self, given: Text<'a>) -> Text<'a> {
        let mut chosen = self.legal(given);
        while chosen.is_empty()
            || std::mem::replace(self.taken.get_or_insert(chosen, 0), self.run) == self.run
        {
            let attempt = self.attempts.get_or_insert(given, 0);
            *attempt += 1;
            let seed = format!("{} {attempt}", unescaped(given, self.arena));
            chosen = self.with_digest(given, &seed);
        }
        chosen
    }

    fn legal(&self, given: Text<'a>) -> Text<'a> {
        let spelled = legal_name(given, self.rules.spelling, self.arena);
        if std::ptr::eq(spelled, given) || spelled == given {
            given
        } else {
            self.with_digest(given, unescaped(given, self.arena))
        }
    }

    fn with_digest(&self, given: Text<'a>, seed: &str) -> Text<'a> {
        let longest = self.rules.spelling.longest - DIGEST_LENGTH - 1;
        let stem = legal_name(given, Spelling { longest, ..self.rules.spelling }, self.arena);
        joined(
            &[stem, if stem.is_empty() { b"" } else { b"_" }, digest(seed, self.arena)],
            self.arena,
        )
    }
}
