//! Lists of finds that stop short.

use crate::model::Report;

/// Opens the warning that a search failed its rule, but did not get to its end.
pub(crate) const CUT_SHORT: &str = "there may be more finds of ";

impl Report {
    /// A sentence for each list of finds that may not be whole.
    pub fn cuts(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().filter_map(|warning| warning.find(CUT_SHORT).map(|start| &warning[start..]))
    }
}
