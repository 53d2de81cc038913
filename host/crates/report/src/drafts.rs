//! What the journal says of a document's drafts.

use std::collections::HashMap;

use rase_core::{Digest, Judgement, judging::Assessment};
use rase_record::{Event, Ruling};

/// The judge's assessments and the rulings on drafts, in a run that improves a document.
#[derive(Debug, Clone, Default)]
pub struct Drafts {
    /// Each draft's assessment, or the reason why judging it failed.
    assessments: HashMap<Digest, Result<Assessment, String>>,
    /// Each ruling, with the number of the loop that made it.
    pub(crate) rulings: Vec<(u32, Ruling)>,
}

impl Drafts {
    pub(crate) fn apply(&mut self, event: &Event, generation: u32) {
        match event {
            Event::Trial { trial, .. } => {
                let cause = || match &trial.judgement {
                    Judgement::Broken(cause) => cause.clone(),
                    Judgement::Verdict(verdict) => verdict.feedback.clone(),
                };
                self.assessments.insert(trial.artifact, trial.assessment.clone().ok_or_else(cause));
            }
            Event::Ruled { ruling } => self.rulings.push((generation, ruling.clone())),
            _ => {}
        }
    }

    pub fn assessment(&self, id: Digest) -> Option<&Assessment> {
        self.assessments.get(&id)?.as_ref().ok()
    }

    pub fn why_broken(&self, id: Digest) -> Option<&String> {
        self.assessments.get(&id)?.as_ref().err()
    }
}
