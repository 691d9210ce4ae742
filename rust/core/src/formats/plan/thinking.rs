//! Moves thinking to the field that a particular server reads, or leaves it out.

use super::report::Location;
use super::state::Plan;
use crate::declarations::servers::Thinking;
use crate::formats::common::values::{MaybeJson, joined};
use crate::formats::turns::turn::{Body, Turn};
use crate::json::Json;

impl<'a> Plan<'a> {
    /// Put thinking in the one place that the server has for it, if it has one.
    pub(super) fn fit_thinking(&mut self, turns: &mut [Turn<'a>]) {
        let (target, report) = (self.server.thinking, &mut self.report);
        let hints = match target {
            Thinking::Field(key) => {
                Some(Json(joined(&[b"{\"fields\":[\"", key.as_bytes(), b"\"]}"], self.arena)))
            }
            _ => None,
        };
        for turn in turns {
            turn.parts = self.parts.retained(turn.parts, |part| {
                let Body::Thinking(text) = part.body else { return true };
                if target == Thinking::OwnParts && part.hints.get("part").is("true") {
                    return true;
                }
                if hints.is_some() {
                    (part.hints, part.extra) = (MaybeJson(hints), MaybeJson(None));
                    return !text.is_empty();
                }
                if !text.is_empty() || part.extra.0.is_some() {
                    report.add(
                        ["this server has no place for thinking", "", "", ""],
                        Location::Message(part.index),
                    );
                }
                false
            });
        }
    }
}
