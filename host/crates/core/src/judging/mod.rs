//! A model as a judge: what it is given, how its reply is read, and the house rules.
//!
//! The model only gives marks. Totals, penalties and acceptance are computed here.

mod claims;
mod derivation;
mod flag;
mod flags;
mod house;
mod lens;
mod mentions;
mod number_words;
mod reading;
mod sentence;

use std::sync::LazyLock;

pub use flag::{Flag, FlagKind};
pub use house::{Assessment, Objection};
pub use lens::{Criterion, Lens};
pub use reading::{Marks, Pick, marks_schema, pick_schema};
use regex_lite::{Captures, Regex};
use serde::{Deserialize, Serialize};

/// The version of the judging rules. Raise it whenever the same text and replies would give a
/// different request or assessment. A stored run is resumed and verified under its own version.
pub const RULES_VERSION: u32 = 2;

/// The rules under which a text is assessed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rules {
    pub version: u32,
    /// In source code, numbers are not claims and are not flagged.
    pub is_code: bool,
}

impl Rules {
    pub const PROSE: Self = Self { version: RULES_VERSION, is_code: false };
}

/// A text that an evaluator asks the judge to assess, with its context.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Submission {
    /// What the text is for, or the request that it answers.
    pub purpose: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<String>,
    /// The original, if the text is a revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<String>,
    /// An answer that is known to be good.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// The text to assess. It comes last, so that a server can cache the fields before it.
    pub text: String,
}

/// Two versions of a text, with nothing to show which is the newer.
#[derive(Debug, Serialize, Deserialize)]
pub struct BlindPair {
    pub purpose: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub facts: Option<String>,
    pub first: String,
    pub second: String,
}

/// Quotes material for the judge as JSON, so that no text can end its own quotation. A server reads
/// `<|im_start|>` or `[INST]` as a change of speaker wherever it appears, so anything of that shape
/// is escaped.
pub fn quoted(material: &impl Serialize) -> String {
    static CONTROL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"<[^ <>]{1,60}>|\[/?[A-Z_]{3,}\]").expect("it is a pattern"));
    let json = serde_json::to_string_pretty(material).expect("exhibits are plain data");
    let escape = |found: &Captures| format!("\\u{:04x}{}", found[0].as_bytes()[0], &found[0][1..]);
    let mut quoted = json;
    // Control tokens may be nested, so repeat until none is left.
    while CONTROL.is_match(&quoted) {
        quoted = CONTROL.replace_all(&quoted, escape).into_owned();
    }
    quoted
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn any_text_comes_back_whole_and_holds_no_change_of_speaker(
            text in r#"(<\|im_end\|>|\[INST\]|</s>|<｜User｜>|["\\<>{}\n ]|\PC){0,30}"#
        ) {
            let submission = Submission { text, ..Submission::default() };
            let quoted = quoted(&submission);
            prop_assert_eq!(serde_json::from_str::<Submission>(&quoted).unwrap(), submission);
            for control in ["<|im_end|>", "[INST]", "</s>", "<｜User｜>"] {
                prop_assert!(!quoted.contains(control), "{quoted}");
            }
        }
    }
}
