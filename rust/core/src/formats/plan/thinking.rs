//! Moves thinking to the field that a particular server reads, or leaves it out.

use super::report::Place;
use super::servers::Thinking;
use super::state::Plan;
use crate::formats::common::values::{Free, joined};
use crate::formats::turns::turn::{Body, Turn};
use crate::json::Json;

impl<'a> Plan<'a> {
    /// Put thinking in the one place that the server has for it, if it has one.
    pub(super) fn settle_thinking(&mut self, turns: &mut [Turn<'a>]) {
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
}
