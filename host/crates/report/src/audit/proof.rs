//! Checks the gate, the sealed test, and the rules that make them valid.

use std::collections::{HashMap, HashSet};

use rase_core::{
    Digest, Trial,
    stats::{BettingTest, Outcome, SealedResult, Standing},
};
use rase_record::{
    Event, GateRule, GateTest, MarkedPair, ScoredPair, Setup, Stage, Stratification,
};

use super::{CheckResult, is_close, pairs_of, require};

pub(super) struct ProofAudit {
    baseline: Digest,
    champion: Digest,
    is_confirmed: bool,
    /// The challenger that the latest test accepted.
    accepted: Option<Digest>,
    /// Each artifact and protected task for which the artifact passed the protection test.
    cleared: HashSet<(Digest, String)>,
    alpha_spent: f64,
    is_search_over: bool,
    /// The artifact and the number of pairs that were fixed when the sealed test opened.
    opened: Option<(Digest, usize)>,
    /// The trials of the test in progress.
    trials: Vec<Trial>,
    controls: Vec<Trial>,
    nearest_row: Vec<Trial>,
    strata: Option<Stratification>,
    tests_ended: u32,
    /// For each prompt's hash, the number of the test that first used it, or `None` for training.
    first_use_by_prompt: HashMap<Digest, Option<u32>>,
}

impl ProofAudit {
    pub fn new(setup: &Setup) -> Self {
        let baseline = setup.baseline.id();
        let bank_rows = setup.settings.training_bank.iter().flat_map(|bank| bank.rows());
        Self {
            baseline,
            champion: baseline,
            is_confirmed: false,
            accepted: None,
            cleared: HashSet::new(),
            alpha_spent: 0.0,
            is_search_over: false,
            opened: None,
            trials: Vec::new(),
            controls: Vec::new(),
            nearest_row: Vec::new(),
            strata: None,
            tests_ended: 0,
            first_use_by_prompt: bank_rows
                .map(|row| (Digest::of_bytes(&row.prompt), None))
                .collect(),
        }
    }

    pub fn check_trial(&mut self, stage: Stage, trial: &Trial) -> CheckResult {
        let this_use = match stage {
            Stage::Transfer => return Ok(()),
            Stage::Levelling | Stage::Race | Stage::MetaTrial | Stage::Review => None,
            Stage::NearestRow => {
                self.nearest_row.push(trial.clone());
                Some(self.tests_ended)
            }
            Stage::Control => {
                self.controls.push(trial.clone());
                Some(self.tests_ended)
            }
            Stage::Protection | Stage::Gate | Stage::TransferTest | Stage::Seal => {
                self.trials.push(trial.clone());
                Some(self.tests_ended)
            }
        };
        let first_use =
            *self.first_use_by_prompt.entry(Digest::of_bytes(&trial.prompt)).or_insert(this_use);
        require(first_use == this_use, "uses an instance that another split or test has used")
    }

    pub fn check(&mut self, event: &Event, setup: &Setup, has_sealed_chain: bool) -> CheckResult {
        match event {
            Event::Proposed { .. } => {
                require(!self.is_search_over, "makes a proposal after the search has ended")?
            }
            Event::SearchEnded { .. } => self.is_search_over = true,
            Event::GateTested { test } => self.check_gate(test, setup)?,
            Event::ChampionReplaced { champion } => {
                self.is_confirmed = self.accepted.take() == Some(*champion);
                let is_justified = self.is_confirmed || setup.settings.gate != GateRule::Evidence;
                require(is_justified, "crowns an artifact that the gate did not accept")?;
                self.champion = *champion;
            }
            Event::TransferTested { result, pairs } => {
                let trials = self.end_test();
                let mut sides = trials.iter().map(|trial| trial.artifact);
                let other = sides.find(|id| *id != self.baseline).unwrap_or_default();
                let scored = pairs_of(&trials, [self.baseline, other])?;
                require(scored == *pairs, "holds scores that its trials do not")?;
                check_result(SealedResult::compare(&MarkedPair::scores(pairs)), *result)?
            }
            Event::SealOpened { artifact, confirmed, pairs, strata } => {
                require(
                    self.is_search_over && self.opened.is_none(),
                    "opens the seal out of turn",
                )?;
                let is_justified = self.is_confirmed && *artifact == self.champion;
                require(
                    is_justified || !confirmed,
                    "calls confirmed what the gate did not accept",
                )?;
                let is_task_cleared =
                    |task: &String| self.cleared.contains(&(*artifact, task.clone()));
                let is_cleared = setup.protected_tasks.iter().all(|task| is_task_cleared(&task.id));
                let is_safe = is_cleared || *artifact == self.baseline;
                require(is_safe, "tests an artifact that was not shown to spare a protected task")?;
                (self.opened, self.strata) = (Some((*artifact, *pairs)), *strata);
            }
            Event::Finished { outcome, result, pairs, controls, nearest_row, .. } => {
                let (artifact, count) = self.opened.ok_or("ends a test that was never opened")?;
                let is_complete = pairs.is_empty() || pairs.len() == count;
                require(is_complete, "has other than the number of pairs that was fixed")?;
                let trials = self.end_test();
                let sides = [self.baseline, artifact];
                let views = pairs_of(&std::mem::take(&mut self.controls), sides)?;
                let copied = std::mem::take(&mut self.nearest_row);
                let agree = !has_sealed_chain
                    || (copied.iter().map(Trial::score).eq(nearest_row.iter().copied())
                        && pairs_of(&trials, sides)? == *pairs
                        && views.iter().eq(controls.iter().map(|control| &control.pair)));
                require(agree, "holds scores that the sealed trials do not")?;
                let scores = MarkedPair::scores(pairs);
                check_result(
                    Stratification::result(self.strata, pairs, artifact == self.baseline),
                    *result,
                )?;
                let follows = *outcome == Outcome::of(&scores, result.as_ref());
                require(follows, "has an outcome that its interval does not give")?
            }
            Event::Compared { result, outcome, .. } => {
                let is_due = self.is_search_over && setup.settings.is_document();
                require(is_due, "ends a document out of turn")?;
                let claims = matches!(outcome, Outcome::Improved | Outcome::Regressed);
                require(!claims, "has an outcome that only a sealed test can give")?;
                self.opened = Some((*result, 0));
            }
            Event::Rechecked { result, .. } => {
                let is_due = self.is_search_over && setup.settings.problem.is_some();
                require(is_due, "ends a problem out of turn")?;
                self.opened = Some((*result, 0));
            }
            // A change of loop version ends the phase at once, and a test in progress has no
            // result.
            Event::LoopChanged { .. } => {
                self.end_test();
                self.controls.clear();
                self.nearest_row.clear();
                (self.accepted, self.is_search_over) = (None, true);
                self.opened.get_or_insert((self.baseline, 0));
            }
            Event::PhaseBegan { .. } => {
                require(self.opened.take().is_some(), "begins a phase before the last has ended")?;
                (self.alpha_spent, self.is_search_over) = (0.0, false);
            }
            _ => {}
        }
        Ok(())
    }

    fn check_gate(&mut self, test: &GateTest, setup: &Setup) -> CheckResult {
        let (incumbent, margin, alpha_spent) = match test.protects {
            Some(_) => (self.baseline, setup.settings.protect_margin, test.alpha),
            None => {
                self.alpha_spent += test.alpha;
                (self.champion, 0.0, self.alpha_spent)
            }
        };
        require(test.champion == incumbent, "tests against another than the champion")?;
        let is_within = test.alpha > 0.0 && alpha_spent <= setup.settings.alpha * (1.0 + 1e-9);
        require(is_within, "spends more α than the phase has")?;
        // A test stops once it is decided, so its last batch may include pairs that it never used.
        let scored = pairs_of(&self.end_test(), [test.champion, test.challenger])?;
        let scored: Vec<ScoredPair> = scored.into_iter().map(ScoredPair::from).collect();
        require(scored.starts_with(&test.pairs), "holds scores that its trials do not")?;
        let mut betting = BettingTest::not_worse_by(margin, test.alpha);
        test.pairs.iter().for_each(|pair| betting.observe(pair.scores));
        let is_accepted = test.standing == Standing::Accepted;
        require(
            is_close(betting.wealth(), test.wealth)
                && is_accepted == (betting.standing() == Standing::Accepted),
            "has a wealth or a standing that its pairs do not give",
        )?;
        match test.protects.clone() {
            Some(task) => self.cleared.extend(is_accepted.then_some((test.challenger, task))),
            None => self.accepted = is_accepted.then_some(test.challenger),
        }
        Ok(())
    }

    fn end_test(&mut self) -> Vec<Trial> {
        self.tests_ended += 1;
        std::mem::take(&mut self.trials)
    }
}

fn check_result(computed: Option<SealedResult>, recorded: Option<SealedResult>) -> CheckResult {
    let figures = |r: SealedResult| [r.baseline, r.r#final, r.gain, r.low, r.high, r.n as f64];
    let agree = match (computed.map(figures), recorded.map(figures)) {
        (Some(a), Some(b)) => a.into_iter().zip(b).all(|(a, b)| is_close(a, b)),
        (a, b) => a == b,
    };
    require(agree, "has a gain or an interval that its pairs do not give")
}
