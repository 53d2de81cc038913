//! `exec --batch`: one Python snippet on each line.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

const SHAPE: &str = r#"Write each job on one line, as {"id": 1, "code": "print(1)"}"#;

/// One line of a batch. Other keys are ignored.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Snippet {
    /// Any JSON value. It is copied to the result.
    pub id: Value,
    pub code: String,
    pub stdin: Option<String>,
    /// The text of each file that the code starts with, by its path.
    pub files: Option<BTreeMap<String, String>>,
}

impl Snippet {
    pub const MAX_LINE_BYTES: usize = 32 << 20;

    /// Returns `None` for a blank line. An error says what is wrong and how to fix it.
    pub fn from_line(line: &[u8]) -> Result<Option<Self>, String> {
        if line.len() > Self::MAX_LINE_BYTES {
            return Err(format!("it is over {} MiB. {SHAPE}", Self::MAX_LINE_BYTES >> 20));
        }
        let text = str::from_utf8(line).map_err(|_| "it is not UTF-8. Save the file as UTF-8")?;
        let text = text.trim_start_matches('\u{feff}').trim();
        let parse = |text| {
            serde_json::from_str(text).map_err(|error| {
                let error = error.to_string().replace("at line 1 column", "at column");
                format!("{}. {SHAPE}", rase_core::text::clip(&error, 200))
            })
        };
        Some(text).filter(|text| !text.is_empty()).map(parse).transpose()
    }
}
