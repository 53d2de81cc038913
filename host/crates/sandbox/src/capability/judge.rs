//! `judge`: an evaluator has one text marked by the run's judge.
//!
//! As with `model`, nothing here reaches a model. The evaluator is stopped at its request, and is
//! run again once the caller has the assessment.

use rase_core::{EvaluationStep, JudgeResponse, judging::Submission};
use wasmtime::{Result, bail};

use crate::wit::rase::plugin::{
    judge::{self, Host, Refusal},
    types::Dimension,
};

pub(super) const MAX_REQUEST_LEN: usize = 1 << 20;

#[derive(Default)]
pub(crate) enum Judge {
    #[default]
    Denied,
    Open,
    Waiting(EvaluationStep),
    Answering(JudgeResponse),
    Spent,
}

impl Judge {
    /// Stops the guest with a trap, because it could catch an ordinary error.
    pub(super) fn wait_for<T>(&mut self, step: EvaluationStep) -> Result<T> {
        *self = Self::Waiting(step);
        bail!("it waits for the judge")
    }
}

impl Host for Judge {
    fn assess(&mut self, given: judge::Submission) -> Result<Result<judge::Assessment, Refusal>> {
        let judge::Submission { purpose, facts, original, reference, text } = given;
        let parts = [&purpose, &text].into_iter().chain(&facts).chain(&original).chain(&reference);
        if parts.map(String::len).sum::<usize>() > MAX_REQUEST_LEN {
            return Ok(Err(Refusal::TooLarge));
        }
        match self {
            Self::Denied => Ok(Err(Refusal::Denied)),
            Self::Open => {
                let submission = Submission { purpose, facts, original, reference, text };
                self.wait_for(EvaluationStep::Submits(submission))
            }
            Self::Answering(JudgeResponse::Assessment(assessment)) => {
                let marks = assessment.marks.iter();
                let result = judge::Assessment {
                    marks: marks
                        .map(|m| Dimension { name: m.name.clone(), score: m.score })
                        .collect(),
                    total: assessment.total,
                    barred: !assessment.bars().is_empty(),
                    account: assessment.to_string(),
                };
                *self = Self::Spent;
                Ok(Ok(result))
            }
            _ => Ok(Err(Refusal::Spent)),
        }
    }
}
