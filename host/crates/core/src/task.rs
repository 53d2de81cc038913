//! Tasks, instances and verdicts: the host's side of the WIT types.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ArtifactKind {
    Skill,
    Program,
    Document,
}

/// Where a task's instances come from. A task that reads rows is a scorer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Generated,
    Rows,
}

/// A measured point on an open-ended scale: the value `raw` is shown as `score`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Anchor {
    pub name: String,
    pub raw: f64,
    pub score: f64,
}

/// A task's description of itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskInfo {
    pub id: String,
    pub version: String,
    pub category: String,
    pub summary: String,
    pub kind: ArtifactKind,
    pub origin: Origin,
    /// Whether the task runs only when it is asked for.
    pub optional: bool,
    pub dimensions: Vec<String>,
    pub max_reply_tokens: u32,
    pub baseline: Option<String>,
    pub anchors: Vec<Anchor>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Easy,
    Medium,
    Hard,
}

impl Level {
    pub const ALL: [Self; 3] = [Self::Easy, Self::Medium, Self::Hard];
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Easy => "easy",
            Self::Medium => "medium",
            Self::Hard => "hard",
        })
    }
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = |level: &Self| level.to_string().eq_ignore_ascii_case(text);
        Self::ALL.into_iter().find(named).ok_or("choose easy, medium or hard")
    }
}

/// One setting of a configuration, or one cell of a row.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Field {
    pub name: String,
    pub value: String,
}

/// The input from which a task generates an instance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Drawn { seed: u64, level: Level },
    Row(Vec<Field>),
}

/// One problem: a prompt for the model, and a key for the evaluator.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Instance {
    pub prompt: String,
    /// The data needed to score an answer. Only the evaluator reads it.
    pub key: String,
    /// The instance's group. Instances of one group stay in one split.
    pub group: Option<String>,
    /// A label, by which rows are stratified and scores are reported.
    pub variant: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row: Option<Row>,
}

/// The host's record of the user's row that an instance came from. No component sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    /// The row's number in its file, counting from 1.
    pub number: usize,
    /// The values that fill the skill's placeholders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cells: Vec<Field>,
}

impl Instance {
    pub fn row_number(&self) -> Option<usize> {
        self.row.as_ref().map(|row| row.number)
    }
}

/// A named part of a score.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Dimension {
    pub name: String,
    pub score: f64,
}

/// An evaluator's result for one answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    /// The overall score, from 0 to 1.
    pub score: f64,
    pub success: bool,
    /// Whether an answer could be parsed at all, right or wrong.
    pub well_formed: bool,
    pub dimensions: Vec<Dimension>,
    pub feedback: String,
    /// A full-marks answer that the task reveals as part of its feedback.
    pub expected: Option<String>,
    /// The measurement behind an open-ended score, in the task's own unit.
    pub raw: Option<f64>,
}

/// Answers of known quality to one instance.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Samples {
    pub good: Vec<String>,
    pub bad: Vec<String>,
}
