//! What the declarations say about a format's rows in a data set.

pub struct RowRules {
    pub name: &'static str,
    pub is_log: bool,
    pub has_weights: bool,
    pub has_tools_as_text: bool,
    pub training_columns: &'static [&'static str],
    /// The format's own keys that change what a model does.
    pub settings: &'static [&'static str],
}

impl RowRules {
    /// `None` for the stored format too, which has no declaration.
    pub fn of(format: &[u8]) -> Option<&'static Self> {
        super::ROW_RULES.iter().find(|rules| rules.name.as_bytes() == format)
    }
}
