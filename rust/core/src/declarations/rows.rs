//! What the declarations say about a format's rows in a data set, and about its tools' schemas.

use super::fields::NameRules;

#[allow(clippy::struct_excessive_bools, reason = "they are independent facts")]
pub struct RowRules {
    pub name: &'static str,
    pub is_log: bool,
    pub has_weights: bool,
    pub has_tools_as_text: bool,
    pub training_columns: &'static [&'static str],
    /// The format's own keys that change what a model does.
    pub settings: &'static [&'static str],
    pub refused_at_top: &'static [&'static str],
    pub needs_members: bool,
    pub argument_names: Option<NameRules>,
}

impl RowRules {
    /// `None` for the stored format too, which has no declaration.
    pub fn of(format: &[u8]) -> Option<&'static Self> {
        super::ROW_RULES.iter().find(|rules| rules.name.as_bytes() == format)
    }
}
