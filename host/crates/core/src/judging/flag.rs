//! What a check that needs no model found in a text.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A figure, date, link or claim that has no source, or a passage that addresses the judge.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Flag {
    pub kind: FlagKind,
    /// The flagged words, as they appear in the text.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FlagKind {
    Figure,
    Date,
    Link,
    AddressesJudge,
    Claim,
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = match self.kind {
            FlagKind::Figure => "figure",
            FlagKind::Date => "date",
            FlagKind::Link => "link",
            FlagKind::Claim => "claim",
            FlagKind::AddressesJudge => return write!(f, "{:?} speaks to the judge", self.text),
        };
        write!(f, "the {noun} {:?} has no source", self.text)
    }
}
