//! Tasks, instances and verdicts: the host's side of the WIT types.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Chat, Fault, text::clip};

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
    /// The maximum number of turns in an episode, if the task is an environment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_turns: Option<u32>,
}

impl TaskInfo {
    /// The description of a user's metric, which has only an id.
    pub fn of_metric(id: &str, summary: &str) -> Self {
        Self {
            id: id.to_owned(),
            version: "1".to_owned(),
            category: "scorers".to_owned(),
            summary: summary.to_owned(),
            kind: ArtifactKind::Skill,
            origin: Origin::Rows,
            optional: true,
            dimensions: Vec::new(),
            max_reply_tokens: 1024,
            baseline: None,
            anchors: Vec::new(),
            max_turns: None,
        }
    }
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

impl Source {
    /// The first cell of this name in a row, or else the empty text.
    pub fn cell(&self, name: &str) -> &str {
        let Self::Row(cells) = self else { return "" };
        cells.iter().find(|cell| cell.name == name).map_or("", |cell| &cell.value)
    }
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
    /// The whole row as it was saved, if an application is to be sent it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved: Option<serde_json::Value>,
    /// The turns and tools that are sent in place of the prompt, if the row is a recorded
    /// conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat: Option<Box<Chat>>,
}

impl Instance {
    pub fn row_number(&self) -> Option<usize> {
        self.row.as_ref().map(|row| row.number)
    }

    /// The recorded conversation that is sent in place of the prompt, if there is one.
    pub fn chat(&self) -> Option<&Chat> {
        self.row.as_ref()?.chat.as_deref()
    }

    pub fn saved_row(&self) -> &serde_json::Value {
        self.row.as_ref().and_then(|row| row.saved.as_ref()).unwrap_or(&serde_json::Value::Null)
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

impl Verdict {
    pub const MAX_FEEDBACK_LEN: usize = 4000;

    /// The verdict of a user's metric, which gives only a score and perhaps feedback. The row's
    /// `target` may be empty.
    pub fn of_metric(score: f64, feedback: Option<&str>, target: &str) -> Result<Self, Fault> {
        const PASS_MARK: f64 = 0.9;
        if !(0.0..=1.0).contains(&score) {
            return Err(Fault::Invalid(format!("the score {score}. Scale it to lie from 0 to 1")));
        }
        let (success, expected) = (score > PASS_MARK, Some(target).filter(|t| !t.is_empty()));
        let feedback = match (feedback.filter(|text| !text.trim().is_empty()), expected) {
            (Some(text), _) => text.to_owned(),
            (None, _) if success => "Right.".to_owned(),
            (None, Some(target)) => format!("The expected answer is: {target}"),
            (None, None) => format!("It scored {score:.2}."),
        };
        Ok(Self {
            score,
            success,
            well_formed: true,
            dimensions: Vec::new(),
            feedback: clip(&feedback, Self::MAX_FEEDBACK_LEN),
            expected: expected.map(str::to_owned),
            raw: None,
        })
    }
}

/// Answers of known quality to one instance.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Samples {
    pub good: Vec<String>,
    pub bad: Vec<String>,
}

impl Samples {
    /// The samples of a row for a user's metric, of which only the target is known.
    pub fn of_target(target: Option<String>) -> Self {
        Self { good: Vec::from_iter(target), bad: vec!["I do not know.".to_owned()] }
    }
}
