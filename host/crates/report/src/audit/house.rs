//! Checks that the judge's prompts never changed, and that the rulings on a document's drafts
//! follow from their marks under the house rules.

use std::collections::HashMap;

use rase_core::{
    Artifact, Call, Digest, Reply, Trial,
    judging::{Assessment, BlindPair, Objection, Pick},
};
use rase_record::{BlindTrial, Event, Ruling, Setup};

use super::{CheckResult, require};

/// The call of a blind comparison.
#[derive(PartialEq)]
struct ComparisonCall {
    /// The ids of the two texts, in the order shown to the judge.
    shown: [Digest; 2],
    pick: Option<Pick>,
}

pub(super) struct JudgeAudit {
    best: Digest,
    /// The best draft at the end of the last completed loop.
    leader: Digest,
    assessments: HashMap<Digest, Option<Assessment>>,
    /// The blind comparisons, by the key of their call.
    comparisons: HashMap<Digest, ComparisonCall>,
}

impl JudgeAudit {
    pub fn new(setup: &Setup) -> Self {
        let best = setup.baseline.id();
        Self { best, leader: best, assessments: HashMap::new(), comparisons: HashMap::new() }
    }

    pub fn check_call(
        &mut self,
        key: Digest,
        call: &Call,
        reply: &Reply,
        setup: &Setup,
    ) -> CheckResult {
        const FAULT: &str = "asks the judge under another prompt than the frozen one";
        let (Some(judging), [system, user]) = (&setup.settings.judging, &call.request.messages[..])
        else {
            return Err(FAULT);
        };
        if system.content == judging.comparison_prompt
            && let Ok(BlindPair { first, second, .. }) = serde_json::from_str(&user.content)
        {
            let shown = [first, second].map(|text| Artifact::new(text).id());
            self.comparisons.insert(key, ComparisonCall { shown, pick: Pick::read(reply) });
            return Ok(());
        }
        require(system.content == judging.prompt, FAULT)
    }

    pub fn check_trial(&mut self, trial: &Trial, setup: &Setup) -> CheckResult {
        if setup.settings.is_document() {
            self.assessments.insert(trial.artifact, trial.assessment.clone());
        }
        let adds_up =
            trial.assessment.iter().all(|assessment| assessment.total == assessment.add_up());
        require(adds_up, "has a total that its marks do not give")
    }

    pub fn check(&mut self, event: &Event, setup: &Setup) -> CheckResult {
        match event {
            Event::Ruled { ruling: Ruling { draft, best_so_far, objections, .. } } => {
                let assessed =
                    |id| self.assessments.get(id).ok_or("rules on a text that was never judged");
                let best = assessed(&self.best)?.as_ref().map(|best| best.total);
                let follows = best == Some(*best_so_far)
                    && *objections == Objection::all_to(assessed(draft)?.as_ref(), *best_so_far);
                require(follows, "has a ruling that the house rules do not give")?;
                if objections.is_empty() {
                    self.best = *draft;
                }
                Ok(())
            }
            Event::ChampionReplaced { champion } if setup.settings.is_document() => require(
                *champion == self.best,
                "crowns a draft that the house rules did not accept",
            ),
            Event::Compared { result, trials, .. } => {
                require(*result == self.best, "ends on a draft that is not the best accepted")?;
                let original = setup.baseline.id();
                let is_recorded = |(trial, order): (&BlindTrial, [Digest; 2])| {
                    let expected = ComparisonCall { shown: order, pick: trial.pick };
                    let matches_call = self.comparisons.get(&trial.call) == Some(&expected);
                    [trial.first, trial.second] == order
                        && (matches_call || setup.redacted_from.is_some())
                };
                let mut orders = trials.iter().zip([[original, *result], [*result, original]]);
                require(orders.all(is_recorded), "has a comparison that its calls do not give")
            }
            Event::GenerationEnded { leader, .. } => {
                self.leader = *leader;
                Ok(())
            }
            // A loop of drafts that was cut short is run again.
            Event::LoopChanged { .. } => {
                self.best = self.leader;
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
