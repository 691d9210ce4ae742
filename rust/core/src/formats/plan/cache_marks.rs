//! Moves cache marks between formats, and keeps them within what the provider accepts.
//!
//! A cache mark ends a prefix of the prompt that the provider should cache. It is a key of a
//! block or a block of its own, as the format's declaration says.

use super::cache_control::{ONE_HOUR, is_long, new_mark};
use super::parameters::Parameters;
use super::report::Location;
use super::state::Plan;
use crate::declarations::fields::Cache;
use crate::declarations::{TRANSLATED_CACHES, declared_for};
use crate::formats::common::values::{MaybeJson, is_blank};
use crate::formats::turns::turn::{Body, NO_PART, PartId, Role, Turn, TurnPart};
use crate::json::Type;
use crate::memory::{Arena, Buffer};

const MAX_MARKS: usize = 4;
/// From a mark, a provider looks at this many blocks for a prefix that it has cached.
const LOOKBACK: usize = 20;
const SHORTENED: &str = "a one-hour cache mark after a shorter one: shortened";

/// A mark that is a raw block, since its reader found no block before it.
fn cache_point_in<'a>(part: &TurnPart<'a>) -> MaybeJson<'a> {
    match part.body {
        Body::Raw { provider, data } => declared_for(TRANSLATED_CACHES, provider)
            .filter(|cache| cache.is_block)
            .map_or(MaybeJson(None), |cache| data.get(cache.key).object()),
        _ => MaybeJson(None),
    }
}

fn can_carry_mark(part: &TurnPart<'_>, format: &str, arena: &Arena) -> bool {
    match part.body {
        Body::Raw { provider, data } => {
            provider == format.as_bytes()
                && data.of_type(Type::Object).is_some()
                && cache_point_in(part).0.is_none()
        }
        Body::Text(text) => !is_blank(text, arena) || part.hints.has_truthy("is_separator"),
        Body::Thinking(_) => false,
        _ => true,
    }
}

/// A quick test that spares most parts a walk through their extensions.
#[inline(always)]
fn may_have_mark(part: &TurnPart<'_>, word: &memchr::memmem::Finder<'_>) -> bool {
    matches!(part.body, Body::Raw { .. })
        || part.extensions.0.is_some_and(|json| word.find(json.0).is_some())
}

/// Remove a part's cache mark from wherever its reader kept it, and return it.
fn take_mark<'a>(
    part: &mut TurnPart<'a>,
    format: &str,
    cache: Cache,
    arena: &'a Arena,
) -> MaybeJson<'a> {
    let converted = |mark: MaybeJson<'a>| match mark.object().0 {
        Some(_) => new_mark(
            cache,
            Some(mark.get("ttl")).filter(|ttl| ttl.is_truthy()).and_then(|ttl| ttl.0),
            arena,
        ),
        None => MaybeJson(None),
    };
    let or = |one: MaybeJson<'a>, other| if one.is_truthy() { one } else { other };
    let point = part.hints.get("cache_point");
    part.hints = part.hints.without(&["cache_point"], arena).object();
    let (control, is_foreign) = if let Body::Raw { provider, data } = &mut part.body {
        (
            std::mem::replace(data, data.without(&["cache_control"], arena)).get("cache_control"),
            *provider != format.as_bytes(),
        )
    } else {
        let rest = part.extra.without(&["cache_control"], arena).object();
        (std::mem::replace(&mut part.extra, rest).get("cache_control"), false)
    };
    let own = or(point, control);
    let own = if cache.is_block {
        or(if is_foreign { converted(own) } else { own }, cache_point_in(part))
    } else {
        own
    };
    let others = TRANSLATED_CACHES.iter().filter(|(source, _)| *source != format);
    let other = others.fold(MaybeJson(None), |found, (source, theirs)| {
        let extension = part.extensions.get(source);
        let hint = || extension.get("$form").get("cache_point");
        or(found, if theirs.is_block { hint() } else { extension.get(theirs.key) }.object())
    });
    or(own.object(), converted(or(other, cache_point_in(part))))
}

impl<'a> Plan<'a> {
    /// Convert each mark to the target format, and set it on the last part so far that can carry
    /// one. Returns whether there is any mark.
    pub(super) fn lift_cache_marks(&mut self, turns: &mut [Turn<'a>], cache: Cache) -> bool {
        static WORD: std::sync::LazyLock<memchr::memmem::Finder> =
            std::sync::LazyLock::new(|| memchr::memmem::Finder::new("\"cache_"));
        let (format, arena, word) = (self.rules.declared.name, self.arena, &*WORD);
        // Only the turns up to `seen` have been searched for a carrier.
        let (mut carrier, mut seen, mut has_any) = (NO_PART, 0, false);
        for at in 0..turns.len() {
            let parts = &self.parts;
            let is_marked = |part: &TurnPart| {
                may_have_mark(part, word)
                    || parts.any(part.content(), |item| may_have_mark(item, word))
            };
            if !parts.any(turns[at].parts, is_marked) {
                continue;
            }
            let last_carrier = |turn: &Turn<'a>| {
                parts.ids(turn.parts).filter(|id| can_carry_mark(&parts[*id], format, arena)).last()
            };
            carrier = turns[seen..at].iter().rev().find_map(last_carrier).unwrap_or(carrier);
            seen = at + 1;
            let with_outer =
                |outer| parts.ids(parts[outer].content()).chain([outer]).map(move |id| (id, outer));
            for (id, outer) in
                parts.ids(turns[at].parts).flat_map(with_outer).collect::<Buffer<_>>()
            {
                let mark = take_mark(&mut self.parts[id], format, cache, arena);
                if can_carry_mark(&self.parts[id], format, arena) {
                    carrier = id;
                }
                // A mark that is a block cannot stand inside a result.
                let marked = if id != outer && cache.is_block { outer } else { carrier };
                if mark.0.is_some() && marked != NO_PART {
                    (self.parts[marked].cache_mark, has_any) = (mark, true);
                }
            }
            turns[at].parts =
                self.parts.retained(turns[at].parts, |part| cache_point_in(part).0.is_none());
        }
        has_any
    }

    /// Add the marks that the caller asked for, and drop the earliest ones that are over the limit.
    /// The last marks stay, since each covers everything before it.
    pub(super) fn limit_cache_marks(&mut self, parameters: &Parameters<'a>, cache: Cache) {
        let (format, arena, parts) = (self.rules.declared.name, self.arena, &self.parts);
        let end_of = |turns: &[Turn<'a>]| {
            let end = |turn: &Turn<'a>| {
                parts.ids(turn.parts).filter(|id| can_carry_mark(&parts[*id], format, arena)).last()
            };
            turns.iter().rev().find_map(end).filter(|_| parameters.adds_cache_marks)
        };
        // After a wide step, a mark at the end cannot find where the last request ended.
        let step = self.turns.iter().rposition(|turn| turn.role == Role::Assistant).unwrap_or(0);
        let is_wide =
            self.turns[step..].iter().flat_map(|turn| parts.ids(turn.parts)).count() >= LOOKBACK;
        let last_end = is_wide.then(|| end_of(&self.turns[..step])).flatten();
        let ends: Buffer<PartId> =
            [last_end, end_of(&self.system), end_of(&self.turns)].into_iter().flatten().collect();
        let all =
            self.all_parts().flat_map(|outer| parts.ids(parts[outer].content()).chain([outer]));
        let marked: Buffer<_> =
            all.filter(|id| parts[*id].cache_mark.0.is_some() || ends.contains(id)).collect();
        let room = match (self.server.has_cache_marks, self.is_request) {
            (false, _) => 0,
            (true, true) => MAX_MARKS.saturating_sub(parameters.cache_marks),
            (true, false) => marked.len(),
        };
        let by_worth = marked.iter().filter(|id| !ends.contains(id)).chain(&*ends);
        for &id in by_worth.take(marked.len().saturating_sub(room)) {
            self.parts[id].cache_mark = MaybeJson(None);
            if self.server.has_cache_marks && !parameters.adds_cache_marks {
                self.report.lose_at("more than 4 cache marks", "", Location::Path("$"));
            }
        }
        let (added, mut precedes_long) =
            (&ends[ends.len().saturating_sub(room)..], parameters.ends_in_long_mark);
        for id in marked.iter().rev() {
            let mark = &mut self.parts[*id].cache_mark;
            if added.contains(id) && mark.0.is_none() {
                *mark = new_mark(
                    cache,
                    (precedes_long && !parameters.has_short_mark).then_some(ONE_HOUR),
                    arena,
                );
            }
            precedes_long |= is_long(*mark);
        }
        // JSON Lines are only a log. Their marks are put in order when they are sent as a request.
        let mut follows_short = parameters.has_short_mark;
        for &id in marked.iter().filter(|_| self.is_request) {
            let TurnPart { cache_mark: mark, index, .. } = &mut self.parts[id];
            if mark.0.is_none() {
                continue;
            }
            if follows_short && is_long(*mark) {
                *mark = mark.without(&["ttl"], arena).object();
                self.report.lose(SHORTENED, *index);
            }
            follows_short |= !is_long(*mark);
            self.has_long_mark |= !follows_short;
        }
        if parameters.ends_in_long_mark && follows_short {
            self.shortens_last_mark = true;
            self.report.lose_at(SHORTENED, "", Location::Path("$.cache_control"));
        }
        self.has_long_mark |= parameters.ends_in_long_mark && !follows_short;
    }
}
