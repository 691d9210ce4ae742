//! Cache marks: they cross between Anthropic and Bedrock, and stay within what each accepts.

use super::cache_control::{ONE_HOUR, is_long, new_mark};
use super::parameters::Surroundings;
use super::report::Place;
use super::state::Plan;
use crate::formats::common::values::{Free, is_blank};
use crate::formats::turns::turn::{Body, NONE, Piece, PieceId, Turn};
use crate::json::Type;
use crate::memory::{Arena, Buffer};

const MOST: usize = 4;
/// A cache point that Bedrock's reader found no block before.
fn point_in<'a>(piece: &Piece<'a>) -> Free<'a> {
    match piece.body {
        Body::Raw { provider: b"bedrock", data } => data.get("cachePoint").object(),
        _ => Free(None),
    }
}

fn can_bear(piece: &Piece<'_>, format: &str, arena: &Arena) -> bool {
    match piece.body {
        Body::Raw { provider, data } => {
            provider == format.as_bytes()
                && data.of_type(Type::Object).is_some()
                && point_in(piece).0.is_none()
        }
        Body::Text(text) => !is_blank(text, arena) || piece.form.says("is_separator"),
        Body::Thinking(_) => false,
        _ => true,
    }
}

/// Most pieces can be seen to have none without reading their extensions.
#[inline(always)]
fn may_have_mark(piece: &Piece<'_>, word: &memchr::memmem::Finder<'_>) -> bool {
    matches!(piece.body, Body::Raw { .. })
        || piece.extensions.0.is_some_and(|json| word.find(json.0).is_some())
}

/// A piece's mark, which leaves the place where its reader kept it.
fn taken<'a>(piece: &mut Piece<'a>, format: &str, arena: &'a Arena) -> Free<'a> {
    let respelled = |mark: Free<'a>| match mark.object().0 {
        Some(_) => new_mark(
            format,
            Some(mark.get("ttl")).filter(|ttl| ttl.is_truthy()).and_then(|ttl| ttl.0),
            arena,
        ),
        None => Free(None),
    };
    let or = |one: Free<'a>, other| if one.is_truthy() { one } else { other };
    let point = piece.form.get("cache_point");
    piece.form = piece.form.without(&["cache_point"], arena).object();
    let (control, is_foreign) = if let Body::Raw { provider, data } = &mut piece.body {
        (
            std::mem::replace(data, data.without(&["cache_control"], arena)).get("cache_control"),
            *provider != format.as_bytes(),
        )
    } else {
        let rest = piece.wire.without(&["cache_control"], arena).object();
        (std::mem::replace(&mut piece.wire, rest).get("cache_control"), false)
    };
    let own = or(point, control);
    let (own, other) = match format {
        "anthropic" => (
            own,
            or(
                piece.extensions.get("bedrock").get("$form").get("cache_point").object(),
                point_in(piece),
            ),
        ),
        "bedrock" => (
            or(if is_foreign { respelled(own) } else { own }, point_in(piece)),
            piece.extensions.get("anthropic").get("cache_control"),
        ),
        _ => (own, Free(None)),
    };
    or(own.object(), respelled(other))
}

impl<'a> Plan<'a> {
    /// Give each mark, as the format spells it, to the last piece so far that can bear one.
    /// Says whether there is any.
    pub(super) fn lift_cache_marks(&mut self, turns: &mut [Turn<'a>]) -> bool {
        static WORD: std::sync::LazyLock<memchr::memmem::Finder> =
            std::sync::LazyLock::new(|| memchr::memmem::Finder::new("\"cache_"));
        let (format, arena, word) = (self.rules.name, self.arena, &*WORD);
        // Only the turns up to `seen` have been searched for a bearer.
        let (mut bearer, mut seen, mut has_any) = (NONE, 0, false);
        for at in 0..turns.len() {
            let pieces = &self.pieces;
            let is_marked = |piece: &Piece| {
                may_have_mark(piece, word)
                    || pieces.any(piece.content(), |item| may_have_mark(item, word))
            };
            if !pieces.any(turns[at].pieces, is_marked) {
                continue;
            }
            let last_bearer = |turn: &Turn<'a>| {
                pieces.ids(turn.pieces).filter(|id| can_bear(&pieces[*id], format, arena)).last()
            };
            bearer = turns[seen..at].iter().rev().find_map(last_bearer).unwrap_or(bearer);
            seen = at + 1;
            let with_outer = |outer| {
                pieces.ids(pieces[outer].content()).chain([outer]).map(move |id| (id, outer))
            };
            for (id, outer) in
                pieces.ids(turns[at].pieces).flat_map(with_outer).collect::<Buffer<_>>()
            {
                let mark = taken(&mut self.pieces[id], format, arena);
                if can_bear(&self.pieces[id], format, arena) {
                    bearer = id;
                }
                // Bedrock has no marks inside a result.
                let marked = if id != outer && format == "bedrock" { outer } else { bearer };
                if mark.0.is_some() && marked != NONE {
                    (self.pieces[marked].cache_mark, has_any) = (mark, true);
                }
            }
            turns[at].pieces =
                self.pieces.retained(turns[at].pieces, |piece| point_in(piece).0.is_none());
        }
        has_any
    }

    /// The last marks stay, since each covers all before it.
    pub(super) fn limit_cache_marks(&mut self, around: &Surroundings<'a>) {
        let (format, arena, pieces) = (self.rules.name, self.arena, &self.pieces);
        let end_of = |turns: &[Turn<'a>]| {
            let end = |turn: &Turn<'a>| {
                pieces.ids(turn.pieces).filter(|id| can_bear(&pieces[*id], format, arena)).last()
            };
            turns.iter().rev().find_map(end).filter(|_| around.adds_cache_marks)
        };
        let ends: Buffer<PieceId> =
            [end_of(&self.system), end_of(&self.turns)].into_iter().flatten().collect();
        let all =
            self.all_pieces().flat_map(|outer| pieces.ids(pieces[outer].content()).chain([outer]));
        let marked: Buffer<_> =
            all.filter(|id| pieces[*id].cache_mark.0.is_some() || ends.contains(id)).collect();
        let room = match (self.server.has_cache_marks, self.is_whole) {
            (false, _) => 0,
            (true, true) => MOST.saturating_sub(around.cache_marks),
            (true, false) => marked.len(),
        };
        let by_worth = marked.iter().filter(|id| !ends.contains(id)).chain(&*ends);
        for &id in by_worth.take(marked.len().saturating_sub(room)) {
            self.pieces[id].cache_mark = Free(None);
            if self.server.has_cache_marks && !around.adds_cache_marks {
                self.report.lose_at("more than 4 cache marks", "", Place::Path("$"));
            }
        }
        let (added, mut precedes_long) = (&ends[ends.len().saturating_sub(room)..], false);
        for id in marked.iter().rev() {
            let mark = &mut self.pieces[*id].cache_mark;
            if added.contains(id) && mark.0.is_none() {
                *mark = new_mark(
                    format,
                    (precedes_long && !around.has_short_mark).then_some(ONE_HOUR),
                    arena,
                );
            }
            precedes_long |= is_long(*mark);
        }
        // Lines are a log, whose marks are put in order when it is sent.
        let mut follows_short = around.has_short_mark;
        for &id in marked.iter().filter(|_| self.is_whole) {
            let Piece { cache_mark: mark, index, .. } = &mut self.pieces[id];
            if mark.0.is_none() {
                continue;
            }
            if follows_short && is_long(*mark) {
                *mark = mark.without(&["ttl"], arena).object();
                self.report.lose("a one-hour cache mark after a shorter one: shortened", *index);
            }
            follows_short |= !is_long(*mark);
            self.has_long_mark |= !follows_short;
        }
    }
}
