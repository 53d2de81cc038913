//! Checks that a journal's records are consistent with one another.
//!
//! Nothing here runs the loop, so a run of any loop version can be checked. Whether each verdict
//! follows from its answer is left to the caller, who has the sandbox.

mod house;
mod problem;
mod proof;

use std::collections::HashMap;

use rase_core::{
    Artifact, Call, Cost, Digest, Finish, Instance, Reply, Role, Trial,
    application::ApplicationReply, stats::mean,
};
use rase_record::{Chain, Event, Executor, MarkedPair, Placing, Setup, Stage};
use serde::Serialize;

use self::{house::JudgeAudit, problem::ProblemAudit, proof::ProofAudit};
use crate::search_trials::SearchTrials;

/// The result of a check. An error ends a sentence whose subject is the faulty record.
type CheckResult = Result<(), &'static str>;

fn require(holds: bool, fault: &'static str) -> CheckResult {
    if holds { Ok(()) } else { Err(fault) }
}

/// Compares with a tolerance, because libraries may round differently between versions.
fn is_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs().max(1.0)
}

/// How many of each kind of record were checked.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Checked {
    pub calls: u64,
    pub races: u64,
    pub gate_tests: u64,
    pub sealed_tests: u64,
}

struct SolverCall {
    /// The hash of the call's chat, schema and reply.
    hash: Digest,
    cost: Cost,
    /// The score that an application gave with its answer.
    score: Option<f64>,
}

#[derive(Default)]
struct SealedCosts {
    main_chain: Cost,
    sealed_chain: Cost,
}

pub struct Audit {
    setup: Setup,
    has_sealed_chain: bool,
    checked: Checked,
    artifacts: HashMap<Digest, Artifact>,
    /// The solver calls, by key.
    solver_calls: HashMap<Digest, SolverCall>,
    /// The scores of each artifact in this generation, which is all that older loops counted.
    race: HashMap<Digest, Vec<f64>>,
    search_trials: SearchTrials,
    /// The cost of the sealed calls according to each chain. The two must agree.
    sealed_costs: SealedCosts,
    proof: ProofAudit,
    judge: JudgeAudit,
    problem: ProblemAudit,
}

impl Audit {
    pub fn new(setup: Setup, has_sealed_chain: bool) -> Self {
        Self {
            artifacts: setup.given_artifacts().map(|given| (given.id(), given.clone())).collect(),
            proof: ProofAudit::new(&setup),
            judge: JudgeAudit::new(&setup),
            problem: ProblemAudit::default(),
            setup,
            has_sealed_chain,
            checked: Checked::default(),
            solver_calls: HashMap::new(),
            race: HashMap::new(),
            search_trials: SearchTrials::default(),
            sealed_costs: Default::default(),
        }
    }

    pub fn checked(&self) -> Checked {
        self.checked
    }

    /// Checks one event. Pass the events in order, with a phase's sealed events just before the
    /// event that ends the phase.
    pub fn check(&mut self, chain: Chain, event: &Event) -> CheckResult {
        self.problem.check(event, &self.setup)?;
        match (chain, event) {
            (_, Event::Call { key, call, reply, .. }) => {
                if chain == Chain::Sealed {
                    self.sealed_costs.sealed_chain += reply.cost();
                }
                self.check_call(*key, call, reply)
            }
            (_, Event::Trial { stage, call, calls, instance, trial, .. }) => {
                let is_in_place = matches!(stage, Stage::Seal | Stage::Control | Stage::NearestRow)
                    == (chain == Chain::Sealed);
                require(is_in_place, "holds a trial that belongs in the other journal")?;
                match stage {
                    Stage::NearestRow => self.check_nearest_row(instance, trial)?,
                    _ => self.check_trial(*call, calls, instance, trial)?,
                }
                if *stage == Stage::Race {
                    self.search_trials.add(trial);
                    self.race.entry(trial.artifact).or_default().push(trial.score().unwrap_or(0.0));
                }
                self.judge.check_trial(trial, &self.setup)?;
                self.proof.check_trial(*stage, trial)
            }
            (_, Event::TimedOut { .. }) => Ok(()),
            (Chain::Sealed, _) => Err("is neither a call nor a trial"),
            (Chain::Main, event) => self.check_decision(event),
        }
    }

    fn check_decision(&mut self, event: &Event) -> CheckResult {
        match event {
            Event::Started { setup, judge } => {
                require(**setup == self.setup, "starts the run a second time")?;
                require(*judge == setup.judge(), "has a judge's hash that its setup does not give")?
            }
            Event::SealedCall { cost, .. } => self.sealed_costs.main_chain += *cost,
            Event::GenerationBegan { .. } => self.race.clear(),
            Event::Proposed { proposal } => {
                let is_known = self.artifacts.contains_key(&proposal.parent);
                require(is_known, "names a parent that nothing proposed")?;
                self.artifacts.extend(proposal.candidate.iter().map(|new| (new.id(), new.clone())));
            }
            Event::Raced { placings } => {
                self.checked.races += 1;
                placings.iter().try_for_each(|placing| self.check_placing(placing))?
            }
            // The process may have been killed between a sealed call and its entry in the main
            // chain.
            Event::LoopChanged { .. } => self.sealed_costs = Default::default(),
            Event::GateTested { .. } => self.checked.gate_tests += 1,
            Event::Finished { .. } => {
                self.checked.sealed_tests += 1;
                let SealedCosts { main_chain, sealed_chain } = self.sealed_costs;
                let agree = main_chain == sealed_chain || !self.has_sealed_chain;
                require(agree, "ends a test whose calls differ from those in the sealed journal")?
            }
            _ => {}
        }
        self.judge.check(event, &self.setup)?;
        self.proof.check(event, &self.setup, self.has_sealed_chain)
    }

    fn check_call(&mut self, key: Digest, call: &Call, reply: &Reply) -> CheckResult {
        self.checked.calls += 1;
        let Setup { model, improver_model, judge_model, .. } = &self.setup;
        let mut models = [model, improver_model].into_iter().chain(judge_model);
        let is_keyed = models.any(|model| key == call.key(model));
        require(is_keyed || self.is_redacted(), "holds a request that does not give its key")?;
        // A probe has no frozen prompt. It is checked when its evaluator is run again.
        let is_probe = self.setup.settings.probing.is_some() && call.request.schema.is_none();
        if call.role == Role::Judge && !is_probe && !self.is_redacted() {
            self.judge.check_call(key, call, reply, &self.setup)?;
        }
        if call.role == Role::Solver {
            let own = Some(reply).filter(|_| self.setup.settings.application_answers());
            let own = own.map(ApplicationReply::from_recorded);
            let answer = own.as_ref().map(ApplicationReply::answer);
            let (chat, schema) = (call.request.chat_hash(), &call.request.schema);
            let hash = Digest::of(&(chat, schema, answer.as_ref().unwrap_or(reply)));
            let score = own.and_then(|own| own.score);
            self.solver_calls.insert(key, SolverCall { hash, cost: reply.cost(), score });
        }
        Ok(())
    }

    fn check_trial(
        &self,
        call: Digest,
        calls: &[Digest],
        instance: &Instance,
        trial: &Trial,
    ) -> CheckResult {
        let artifact = self.artifacts.get(&trial.artifact);
        let artifact = artifact.ok_or("tries an artifact that nothing proposed")?;
        if self.is_redacted() {
            return Ok(());
        }
        let settings = &self.setup.settings;
        let has_bank = artifact.retrieval.is_none() || settings.bank_of(artifact).is_some();
        require(has_bank, "tries a skill whose bank the run does not have")?;
        let has_folder = artifact.folder.is_none() || settings.folder_of(artifact).is_some();
        require(has_folder, "tries a skill whose folder the run does not have")?;
        let executor = match settings.solving(artifact) {
            Executor::Agent { .. } if call != Digest::default() => &Executor::Model,
            executor => executor,
        };
        let follows = match executor {
            Executor::Model | Executor::Application => {
                let exchange = Digest::of(&(
                    Digest::of(&settings.chat(artifact, instance)),
                    &artifact.schema,
                    trial.reply(),
                ));
                let has_own_score = settings.application_answers()
                    && settings.application_scores
                    && trial.finish == Finish::Complete
                    && trial.score().is_some();
                self.solver_calls.get(&call).is_some_and(|known| {
                    known.hash == exchange && (!has_own_score || known.score == trial.score())
                })
            }
            Executor::Program | Executor::Document => {
                trial.reply() == Reply::unpaid(&artifact.text, Finish::Complete)
            }
            guest => {
                let cost: Option<Cost> =
                    calls.iter().map(|key| Some(self.solver_calls.get(key)?.cost)).sum();
                cost == Some(trial.cost) && calls.len() <= guest.calls() as usize
            }
        };
        require(
            instance.prompt == trial.prompt && follows,
            "holds a trial whose skill, prompt or answer is not that of its call",
        )
    }

    fn check_nearest_row(&self, instance: &Instance, trial: &Trial) -> CheckResult {
        let bank = self.setup.settings.training_bank.as_ref();
        let is_nearest = bank.is_some_and(|bank| bank.nearest_answer(instance) == trial.answer);
        require(is_nearest, "holds an answer that is not the nearest training row's")
    }

    /// Whether the journal is redacted, in which case it has no requests to check.
    fn is_redacted(&self) -> bool {
        self.setup.redacted_from.is_some()
    }

    fn check_placing(&self, placing: &Placing) -> CheckResult {
        let all = self.search_trials.of(placing.artifact).map(|trial| trial.score().unwrap_or(0.0));
        let scores = match placing.estimate {
            Some(_) => all.collect(),
            None => self.race.get(&placing.artifact).cloned().unwrap_or_default(),
        };
        let score = mean(scores.iter().copied()).unwrap_or(0.0);
        require(
            scores.len() == placing.instances && is_close(score, placing.score),
            "gives a race's entrant a score that its trials do not",
        )
    }
}

/// Pairs up a test's trials of the two artifacts in `sides`.
fn pairs_of(trials: &[Trial], sides: [Digest; 2]) -> Result<Vec<MarkedPair>, &'static str> {
    let [firsts, seconds] =
        sides.map(|id| trials.iter().filter(|trial| trial.artifact == id).collect::<Vec<_>>());
    let are_paired = firsts.len() == seconds.len()
        && trials.iter().all(|trial| sides.contains(&trial.artifact))
        && firsts.iter().zip(&seconds).all(|(first, second)| first.prompt == second.prompt);
    require(are_paired, "ends a test whose trials do not come in pairs")?;
    Ok(firsts.iter().zip(seconds).map(|(first, second)| MarkedPair::of(first, second)).collect())
}
