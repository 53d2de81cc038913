//! How to read the user's rows.

use serde::{Deserialize, Serialize};

/// The options for reading rows. Any that is unset is detected from the file. A run keeps these in
/// `launch.json`, so the field names are a stored format.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RowOptions {
    /// The id of the scorer, such as `exact` or `number`.
    pub scorer: Option<String>,
    pub input_field: Option<String>,
    pub target_field: Option<String>,
    /// A template that makes the input from several columns, such as `{title}\n{body}`.
    pub prompt: Option<String>,
    /// The column that groups rows. A group stays in one split, and counts once in a test.
    pub group_field: Option<String>,
    /// The column to stratify and report by.
    pub label_field: Option<String>,
    /// Whether a row that cannot be used is left out. Otherwise it is an error.
    pub skip_unusable: bool,
    pub no_header: bool,
    /// A workbook's sheet, or the key of a JSON object's rows.
    pub sheet: Option<String>,
    pub delimiter: Option<char>,
    pub encoding: Option<String>,
    pub decimal: Option<DecimalMark>,
    /// Whether targets number the options from 0 or from 1.
    pub first_option: Option<u8>,
    /// The property to take from a MolP2SBench release.
    pub property: Option<String>,
    /// Whether the columns are taken as they are, with no flattening and no doubts. A run of a loop
    /// before version 4 read its rows so, and must find the same ones again.
    #[doc(hidden)]
    #[serde(skip)]
    pub is_literal: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    #[serde(alias = ".")]
    Point,
    #[serde(alias = ",")]
    Comma,
}
