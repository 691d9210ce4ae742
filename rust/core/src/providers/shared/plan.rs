//! The plan: a history as one provider accepts it. Every writer only spells this.
//!
//! `make_plan` is the whole of it, step by step. What a step leaves out or changes is reported.

use super::dialogue::Dialogue;
use super::names::{Respellings, legal_name};
use super::output::{File, Options, Place, Report};
use super::pieces::{PieceId, Pieces};
use super::rules::Rules;
use super::servers::{Server, Thinking};
use super::surroundings::Surroundings;
use super::tool_payloads::UNNAMED;
use super::turns::{Body, Role, Turn};
use super::values::{Free, Text, joined};
use crate::json::Json;
use crate::memory::{Arena, Buffer};
use crate::message::views::View;

pub struct Plan<'a> {
    pub pieces: Pieces<'a>,
    /// What is hoisted out of the turns, into the system prompt.
    pub system: Buffer<Turn<'a>>,
    pub turns: Buffer<Turn<'a>>,
    pub dialogue: Dialogue<'a>,
    /// The tools' names that had to change.
    pub respelled: Respellings<'a>,
    pub has_long_mark: bool,
    pub report: Report<'a>,
    pub arena: &'a Arena,
    pub rules: &'static Rules,
    pub server: &'static Server,
    pub(super) is_whole: bool,
    pub(super) files: &'a [(Text<'a>, File<'a>)],
    /// Without any call or result, several steps have nothing to do.
    pub(super) has_tools: bool,
}

pub fn make_plan<'a>(
    messages: &[View<'a>],
    options: &Options<'a>,
    around: &Surroundings<'a>,
    arena: &'a Arena,
) -> Plan<'a> {
    let Options { rules, server, is_whole, files, .. } = *options;
    let mut plan = Plan {
        pieces: Pieces::default(),
        system: Buffer::new(),
        turns: Buffer::new(),
        dialogue: Dialogue::default(),
        respelled: Respellings::default(),
        has_long_mark: false,
        report: Report::new(options),
        arena,
        rules,
        server,
        is_whole,
        files,
        has_tools: false,
    };
    let mut turns = plan.turns_of(messages);
    let has_marks = rules.cache_key.is_some() && plan.lift_cache_marks(&mut turns);
    retain(&mut turns, |turn| {
        let was_empty = turn.pieces.is_empty();
        turn.pieces = plan.fitted(turn.pieces, turn.role);
        let stays = was_empty || !turn.pieces.is_empty();
        if stays {
            plan.settle_speaker(turn);
        }
        stays
    });
    if server.thinking != Thinking::AsGiven {
        plan.settle_thinking(&mut turns);
    }
    let turns = plan.placed(turns);
    if plan.has_tools {
        plan.assign_ids(&turns);
    }
    plan.lay_out(turns);
    plan.settle_calls(around);
    if has_marks || around.adds_cache_marks {
        plan.limit_cache_marks(around);
    }
    plan
}

/// Keep the turns that `keeps` does, as it changes them.
#[inline(always)]
pub fn retain<'a>(turns: &mut Buffer<Turn<'a>>, mut keeps: impl FnMut(&mut Turn<'a>) -> bool) {
    let mut kept = 0;
    for at in 0..turns.len() {
        if keeps(&mut turns[at]) {
            if kept < at {
                turns[kept] = turns[at];
            }
            kept += 1;
        }
    }
    turns.truncate(kept);
}

impl<'a> Plan<'a> {
    /// The pieces of the system prompt, and then of the turns.
    pub fn all_pieces(&self) -> impl Iterator<Item = PieceId> {
        self.system.iter().chain(&*self.turns).flat_map(|turn| self.pieces.ids(turn.pieces))
    }

    #[inline(always)]
    fn settle_speaker(&mut self, turn: &mut Turn<'a>) {
        if turn.role == Role::Other {
            self.report.note(
                [self.rules.name, " has no such role: sent as the user's", "", ""],
                Place::Message(turn.index),
            );
            turn.role = Role::User;
        }
        if turn.role == Role::Developer && !self.server.has_developer_role {
            turn.role = Role::System;
        }
        let Some(name) = turn.name.take().filter(|_| turn.role != Role::Tool) else { return };
        let Some(spelling) = self.rules.speaker_names.filter(|_| self.server.has_speaker_names)
        else {
            return self.report.lose("the name of a speaker", turn.index);
        };
        turn.name = Some(legal_name(name, spelling, self.arena));
        if turn.name != Some(name) {
            self.report.lose("such a name of a speaker: respelled", turn.index);
        }
    }

    /// Put thinking in the one place that the server has for it, if it has one.
    fn settle_thinking(&mut self, turns: &mut [Turn<'a>]) {
        let (place, report) = (self.server.thinking, &mut self.report);
        let form = match place {
            Thinking::Field(key) => {
                Some(Json(joined(&[b"{\"fields\":[\"", key.as_bytes(), b"\"]}"], self.arena)))
            }
            _ => None,
        };
        for turn in turns {
            turn.pieces = self.pieces.retained(turn.pieces, |piece| {
                let Body::Thinking(text) = piece.body else { return true };
                if place == Thinking::OwnParts && piece.form.get("part").is("true") {
                    return true;
                }
                if form.is_some() {
                    (piece.form, piece.wire) = (Free(form), Free(None));
                    return !text.is_empty();
                }
                if !text.is_empty() || piece.wire.0.is_some() {
                    report.note(
                        ["this server has no place for thinking", "", "", ""],
                        Place::Message(piece.index),
                    );
                }
                false
            });
        }
    }

    fn settle_calls(&mut self, around: &Surroundings<'a>) {
        let is_tool =
            |id: &PieceId| matches!(self.pieces[*id].body, Body::Call(_) | Body::Result(_));
        let tools: Buffer<_> = if self.has_tools {
            self.all_pieces().filter(is_tool).collect()
        } else {
            Buffer::new()
        };
        if let Some(spelling) = self.rules.tool_names {
            let names = tools.iter().map(|id| match &self.pieces[*id].body {
                Body::Call(call) => call.name,
                Body::Result(answer) => self.pieces.name_of(answer),
                _ => b"",
            });
            let names = names.map(|name| if name.is_empty() { UNNAMED } else { name });
            self.respelled = Respellings::of(around, &names, spelling, self.arena);
        }
        for id in tools {
            let index = self.pieces[id].index;
            match &mut self.pieces[id].body {
                Body::Result(answer) if !self.server.has_result_names => answer.name = b"",
                Body::Result(answer) => {
                    answer.name = self.respelled.get(answer.name).unwrap_or(answer.name);
                }
                Body::Call(call) => {
                    if let Some(name) = self.respelled.get(call.name) {
                        call.name = name;
                        self.report.lose("such a tool name: respelled", index);
                    }
                    if let (Err(text), false) = (call.arguments, self.rules.has_text_arguments) {
                        self.report.lose("invalid arguments: sent under INVALID_JSON", index);
                        call.arguments =
                            Ok(Json(joined(&[b"{\"INVALID_JSON\":\"", text, b"\"}"], self.arena)));
                    }
                }
                _ => {}
            }
        }
    }
}
