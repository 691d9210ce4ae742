//! Says which format a document is in, by the `detect` rules of all the formats' declarations.
//!
//! The rules of formats that only Python reads run here too, so that Rust never takes their
//! documents for a provider's. Python counterpart: `formats/detection.py`.

use super::signature::Signature;
use crate::json::Type;
use rules::DETECTORS;
pub use rules::{is_answered_row, is_paired_row, is_unread, is_wrapped_row};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    No,
    Fallback,
    Possible,
    Likely,
    Certain,
    Decisive,
}

struct Detector {
    format: &'static str,
    /// Whether the format's list may be under any key of an application's state.
    under_any_key: bool,
    confidence: fn(&Signature<'_>) -> Confidence,
}

#[allow(unused_parens, unused_variables, clippy::all, clippy::pedantic, reason = "generated")]
mod rules {
    use super::{Confidence, Detector};
    use crate::declarations::conditions::{Data, matches_glob};
    use crate::formats::signature::{ANY, ARRAY, OBJECT, STRING, Scope, Signature};
    use crate::json::tape::Value;

    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

pub struct Detection {
    pub confidence: Confidence,
    /// The format with that confidence, if it is the only one and at least `Possible`.
    pub format: Option<&'static str>,
    pub has_fallback: bool,
}

pub fn detect(signature: &Signature<'_>) -> Detection {
    let mut found = Detection { confidence: Confidence::No, format: None, has_fallback: false };
    for detector in DETECTORS {
        match (detector.confidence)(signature) {
            Confidence::Fallback => found.has_fallback = true,
            confidence if confidence > found.confidence => {
                (found.confidence, found.format) = (confidence, Some(detector.format));
            }
            confidence if confidence == found.confidence => found.format = None,
            _ => {}
        }
    }
    found
}

/// Whether the document may be an application's state, with a framework's list under some key.
pub fn has_a_frameworks_list(signature: &Signature<'_>) -> bool {
    let members = signature.list.members().map(|(_, member)| member);
    let mut lists = members.filter(|member| member.kind() == Type::Array && !member.is_empty());
    signature.is_listless()
        && lists.any(|list| {
            let inner = Signature::of(list);
            let mut detectors = DETECTORS.iter().filter(|detector| detector.under_any_key);
            detectors.any(|detector| (detector.confidence)(&inner) != Confidence::No)
        })
}
