//! How to read the user's rows.

use std::path::Path;

use rase_core::SCRIPT_SCORER_ID;
use serde::{Deserialize, Serialize};

/// The options for reading rows. Any that is unset is detected from the file. A run keeps these in
/// `launch.json`, so the field names are a stored format.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RowOptions {
    /// The id of the scorer, such as `exact` or `number`, or a Python file.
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
    /// What the user's application does with the rows, if the job has one.
    #[doc(hidden)]
    #[serde(skip)]
    pub application: Option<ApplicationRole>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ApplicationRole {
    pub answers: bool,
    pub scores: bool,
}

/// Whether a scorer or a plugin is named by a file of Python source.
pub fn is_script(name: impl AsRef<Path>) -> bool {
    name.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py"))
}

impl RowOptions {
    pub(crate) fn application_answers(&self) -> bool {
        self.application.is_some_and(|role| role.answers)
    }

    pub(crate) fn application_scores(&self) -> bool {
        self.application.is_some_and(|role| role.scores)
    }

    /// Whether a row may lack a target. A judge has its rubric, and the user's code has any column.
    pub(crate) fn is_target_optional(&self) -> bool {
        self.application_scores()
            || self.has_script_scorer()
            || self.scorer.as_deref() == Some("judge")
    }

    pub(crate) fn has_script_scorer(&self) -> bool {
        self.scorer.as_deref().is_some_and(|id| id == SCRIPT_SCORER_ID || is_script(id))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DecimalMark {
    #[serde(alias = ".")]
    Point,
    #[serde(alias = ",")]
    Comma,
}
