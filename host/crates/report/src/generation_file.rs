//! The contents of `generation_N.json`.

use std::collections::BTreeMap;

use rase_core::{Cost, Digest, ModelIdentity, Role, Trial};
use rase_record::{
    DebateTurn, FORMAT_VERSION, FailureMode, GateTest, MetaTrial, Placing, Proposal, Remark, Stage,
};
use schemars::JsonSchema;
use serde::Serialize;
use similar::TextDiff;

use crate::{Branch, Fate, Generation, History, TaskScore};

#[derive(Serialize, JsonSchema)]
pub(crate) struct GenerationFile<'h> {
    format_version: u32,
    simulated: bool,
    generation: u32,
    complete: bool,
    leader: Option<Digest>,
    /// The leader's estimated score on training instances.
    score: Option<f64>,
    success_rate: Option<f64>,
    change: Option<Difference<'h>>,
    tasks: &'h BTreeMap<String, TaskScore>,
    model_calls: u64,
    tokens: u64,
    cost_by_role: &'h BTreeMap<Role, Cost>,
    duration_seconds: f64,
    /// The version of the improver's prompt that is current at the end of the generation.
    improver: u32,
    frozen: Frozen<'h>,
    failure_modes: &'h [FailureMode],
    debate: &'h [DebateTurn],
    /// The notes that the strategy recorded while it worked.
    remarks: &'h [Remark],
    meta: Option<&'h MetaTrial>,
    proposals: Vec<ProposalRecord<'h>>,
    race: &'h [Placing],
    population: &'h [Digest],
    gate: Vec<&'h GateTest>,
    protected: Vec<&'h GateTest>,
    transfer: Option<&'h BTreeMap<String, TaskScore>>,
    trajectories: Vec<StagedTrial<'h>>,
}

/// The change from the previous generation.
#[derive(Serialize, JsonSchema)]
struct Difference<'h> {
    score: Option<f64>,
    tasks: BTreeMap<&'h str, Option<f64>>,
    leader_changed: bool,
}

/// The fixed conditions under which the generation ran.
#[derive(Serialize, JsonSchema)]
struct Frozen<'h> {
    judge: Digest,
    /// The hash of each task's component, by task id.
    components: BTreeMap<&'h str, Digest>,
    python_runtime: Option<Digest>,
    model: &'h ModelIdentity,
    improver_model: &'h ModelIdentity,
    prompts: Digest,
    improver_prompt: Digest,
    limits: &'h BTreeMap<String, u64>,
}

#[derive(Serialize, JsonSchema)]
struct ProposalRecord<'h> {
    #[serde(flatten)]
    proposal: Proposal,
    id: Option<Digest>,
    /// A unified diff from the parent.
    diff: Option<String>,
    debate: &'h [DebateTurn],
    fate: Fate,
    race: Option<&'h Placing>,
}

#[derive(Serialize, JsonSchema)]
struct StagedTrial<'h> {
    #[serde(flatten)]
    trial: &'h Trial,
    stage: Stage,
}

impl<'h> GenerationFile<'h> {
    pub fn of(generation: &'h Generation, history: &'h History) -> Self {
        let (setup, cost) = (&history.setup, generation.cost());
        let earlier = history.finished_generations().rfind(|g| g.number < generation.number);
        let (gate, protected) = generation.gate_tests.iter().partition(|t| t.protects.is_none());
        let record = |branch| ProposalRecord::of(branch, generation, history);
        let staged = |(stage, trial): &'h (Stage, Trial)| StagedTrial { trial, stage: *stage };
        Self {
            format_version: FORMAT_VERSION,
            simulated: history.is_simulated(),
            generation: generation.number,
            complete: generation.leader.is_some(),
            leader: generation.leader,
            score: generation.score(),
            success_rate: generation.success_rate(),
            change: earlier.map(|earlier| Difference::between(earlier, generation)),
            tasks: &generation.tasks,
            model_calls: cost.calls,
            tokens: cost.tokens(),
            cost_by_role: &generation.costs,
            duration_seconds: generation.seconds(),
            improver: generation.improver.version,
            frozen: Frozen {
                judge: setup.judge(),
                components: setup.all_tasks().map(|t| (t.id.as_str(), t.component)).collect(),
                python_runtime: setup.python_runtime,
                model: &setup.model,
                improver_model: &setup.improver_model,
                prompts: setup.prompts,
                improver_prompt: Digest::of_bytes(&generation.improver.prompt),
                limits: &setup.limits,
            },
            failure_modes: &generation.failure_modes,
            debate: &generation.debate,
            remarks: &generation.remarks,
            meta: generation.meta.as_ref(),
            proposals: generation.branches.iter().map(record).collect(),
            race: &generation.placings,
            population: &generation.population,
            gate,
            protected,
            transfer: Some(&generation.transfer).filter(|tasks| !tasks.is_empty()),
            trajectories: generation.trials.iter().map(staged).collect(),
        }
    }
}

impl<'h> Difference<'h> {
    fn between(earlier: &Generation, later: &'h Generation) -> Self {
        let subtract = |now: Option<f64>, then: Option<f64>| Some(now? - then?);
        let by_task = |(task, now): (&'h String, &TaskScore)| {
            (
                task.as_str(),
                subtract(now.score, earlier.tasks.get(task).and_then(|then| then.score)),
            )
        };
        Self {
            score: subtract(later.score(), earlier.score()),
            tasks: later.tasks.iter().map(by_task).collect(),
            leader_changed: later.leader.is_some() && later.leader != earlier.leader,
        }
    }
}

impl<'h> ProposalRecord<'h> {
    fn of(branch: &Branch, generation: &'h Generation, history: &History) -> Self {
        let artifact = |id: Digest| history.artifacts.get(&id).map(|lineage| &lineage.artifact);
        let (parent, candidate) = (artifact(branch.proposal.parent), branch.id.and_then(artifact));
        let diff = parent.zip(candidate).map(|(parent, candidate)| {
            let (parent, candidate) = (parent.to_string(), candidate.to_string());
            TextDiff::from_lines(&parent, &candidate).unified_diff().context_radius(1).to_string()
        });
        Self {
            proposal: Proposal { candidate: candidate.cloned(), ..branch.proposal.clone() },
            id: branch.id,
            diff,
            debate: generation.debate_behind(branch),
            fate: generation.fate(branch),
            race: generation.placing(branch),
        }
    }
}
