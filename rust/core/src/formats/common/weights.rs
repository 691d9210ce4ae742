//! A message's weight in training. Python counterpart: `formats/shared/weights.py`.

use super::values::MaybeJson;
use crate::declarations::rows::RowRules;
use crate::json::{Json, Type};
use crate::message::views::View;

pub const WEIGHT: &str = "weight";

/// The weight that a message was read with, in whichever format.
#[inline]
pub fn weight_of(message: View<'_>) -> Option<Json<'_>> {
    if message.is_plain() {
        return None;
    }
    let [own, extensions] = message.members([WEIGHT.as_bytes(), b"extensions"]);
    let held = MaybeJson(extensions).members().filter(|(name, _)| RowRules::of(name).is_some());
    let mut weights = own.into_iter().chain(held.filter_map(|(_, members)| members.get(WEIGHT)));
    weights.find(|weight| matches!(weight.kind(), Type::Number | Type::Boolean))
}
