//! Maps each turn's role and speaker name to those that the provider accepts.

use super::names::legal_name;
use super::report::Location;
use super::state::Plan;
use crate::formats::turns::turn::{Role, Turn};

impl<'a> Plan<'a> {
    #[inline(always)]
    pub(super) fn fit_speaker(&mut self, turn: &mut Turn<'a>) {
        if turn.role == Role::Other {
            self.report.add(
                [self.rules.declared.name, " has no such role: sent as the user's", "", ""],
                Location::Message(turn.index),
            );
            turn.role = Role::User;
        }
        if turn.role == Role::Developer && !self.server.has_developer_role {
            turn.role = Role::System;
        }
        let Some(name) = turn.name.take().filter(|_| turn.role != Role::Tool) else { return };
        let Some(name_rules) =
            self.rules.declared.speaker_names.filter(|_| self.server.has_speaker_names)
        else {
            return self.report.lose("the name of a speaker", turn.index);
        };
        turn.name = Some(legal_name(name, name_rules, self.arena));
        if turn.name != Some(name) {
            self.report.lose("such a name of a speaker: respelled", turn.index);
        }
    }
}
