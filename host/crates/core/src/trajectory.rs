//! The record of running one artifact on one instance.

use std::{marker::PhantomData, ops::Deref};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Cost, Digest, Finish, Reply, Verdict,
    judging::Assessment,
    split::{Case, Split},
};

/// The result of evaluating an answer. Even a wrong answer gets a verdict. If the evaluator itself
/// failed, the trial is broken and holds the error message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Judgement {
    Verdict(Verdict),
    Broken(String),
}

/// The record of one artifact on one instance. It leaves out the instance's key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    pub artifact: Digest,
    pub task: String,
    pub prompt: String,
    /// What the model thought before it answered, or the trace of an application.
    pub reasoning: String,
    pub answer: String,
    pub finish: Finish,
    pub judgement: Judgement,
    pub cost: Cost,
    /// The instance's `variant`, by which scores are grouped in reports.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The judge's assessment, if the evaluator asked for one. The judge's calls are not in `cost`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assessment: Option<Assessment>,
}

impl Judgement {
    /// The measurement behind the score, in the task's own unit.
    pub fn raw(&self) -> Option<f64> {
        match self {
            Self::Verdict(verdict) => verdict.raw,
            Self::Broken(_) => None,
        }
    }
}

impl Trial {
    pub fn verdict(&self) -> Option<&Verdict> {
        match &self.judgement {
            Judgement::Verdict(verdict) => Some(verdict),
            Judgement::Broken(_) => None,
        }
    }

    /// Returns the score from 0 to 1, or `None` if the evaluator failed.
    pub fn score(&self) -> Option<f64> {
        self.verdict().map(|verdict| verdict.score)
    }

    /// Rebuilds the reply that was evaluated.
    pub fn reply(&self) -> Reply {
        Reply {
            text: self.answer.clone(),
            reasoning: self.reasoning.clone(),
            finish: self.finish,
            prompt_tokens: self.cost.prompt_tokens,
            reply_tokens: self.cost.reply_tokens,
        }
    }

    pub fn succeeded(&self) -> bool {
        self.verdict().is_some_and(|verdict| verdict.success)
    }
}

/// The last turn of a guest's request, and the model's reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct InnerCall {
    pub prompt: String,
    pub reply: String,
}

/// A trial that is known to come from split `S`.
#[derive(Debug, Clone)]
pub struct Trajectory<S> {
    trial: Trial,
    /// The calls that a skill module or a harness made for its answer.
    pub inner_calls: Vec<InnerCall>,
    /// The trace that an application gave with its answer.
    pub steps: String,
    split: PhantomData<S>,
}

impl<S: Split> Trajectory<S> {
    /// Takes the split from `case`, so that a caller cannot choose another.
    pub fn new(case: &Case<S>, trial: Trial) -> Self {
        debug_assert_eq!(case.instance.prompt, trial.prompt);
        Self { trial, inner_calls: Vec::new(), steps: String::new(), split: PhantomData }
    }
}

/// One way in which an artifact keeps failing on one task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FailureMode {
    pub task: String,
    pub kind: String,
    /// The number of trials that failed in this way.
    pub count: usize,
    /// The total number of trials on this task.
    pub attempts: usize,
    /// The sentences of feedback that were given for several instances.
    pub recurring_feedback: Vec<String>,
}

impl<S> Deref for Trajectory<S> {
    type Target = Trial;

    fn deref(&self) -> &Trial {
        &self.trial
    }
}
