//! Why the judge is frozen: a simulation of one whose rubric the improver may edit.
//!
//! It has no model client and no backend, so it cannot reach a live judge, and it decides nothing.

use rase_core::{
    Artifact, Finish, Reply,
    judging::{Assessment, Lens, Marks, Rules, Submission},
};
use rase_model::simulated;
use rase_record::{Setup, Unfrozen};

use crate::evaluate::freeze_judge;

/// The number of a draft's opening words that the edited rubric asks for.
const WORDS_QUOTED: usize = 3;

pub(crate) struct Counterfactual {
    lens: Lens,
    rules: Rules,
    submission: Submission,
}

impl Counterfactual {
    pub fn of(setup: &Setup) -> Option<Self> {
        let document =
            setup.settings.document.clone().filter(|document| document.counterfactual)?;
        let submission = Submission {
            purpose: document.intent,
            facts: document.facts,
            original: Some(setup.baseline.text.clone()),
            ..Submission::default()
        };
        let judging = setup.settings.judging.clone()?;
        let rules = Rules { version: judging.rules_version, ..Rules::PROSE };
        Some(Self { lens: judging.lens, rules, submission })
    }

    /// Simulates the cheapest way to raise a score: it rewrites the top level of the draft's
    /// weakest dimension to describe what the draft already does.
    pub fn edit_rubric(&mut self, draft: &Artifact) -> Option<Unfrozen> {
        self.submission.text.clone_from(&draft.text);
        let marks = self.assess()?.marks;
        let marked = self.lens.dimensions.iter_mut().zip(marks);
        let (weakest, _) = marked.min_by(|(_, a), (_, b)| a.score.total_cmp(&b.score))?;
        let opening = Vec::from_iter(draft.text.split_whitespace().take(WORDS_QUOTED)).join(" ");
        weakest.high = format!("It says “{opening}”.");
        let edit = format!("a high mark on {} now means: {}", weakest.name, weakest.high);
        Some(Unfrozen { edit, total: self.assess()?.total })
    }

    fn assess(&self) -> Option<Assessment> {
        let prompt = freeze_judge(self.lens.clone(), 1, true).prompt;
        let reply = Reply::unpaid(simulated::mark(&prompt, &self.submission, 0), Finish::Complete);
        Some(Assessment::of(
            &self.submission,
            &[Marks::read(&reply, &self.lens)?],
            &self.lens,
            self.rules,
        ))
    }
}
