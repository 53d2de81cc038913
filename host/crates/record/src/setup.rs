//! What is fixed when a run starts.

use std::collections::BTreeMap;

use rase_core::{Artifact, Digest, Level, ModelIdentity};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub format_version: u32,
    pub loop_version: u32,
    pub host_version: String,
    pub model: ModelIdentity,
    pub improver_model: ModelIdentity,
    pub suite: Option<String>,
    pub tasks: Vec<FrozenTask>,
    pub transfer_tasks: Vec<FrozenTask>,
    pub data: Option<DataSet>,
    /// Where a task runs Python. Fuel repeats exactly only on the same runtime.
    pub python_runtime: Option<Digest>,
    /// The sandbox's limits, by name.
    pub limits: BTreeMap<String, u64>,
    pub baseline: Artifact,
    pub settings: Settings,
    pub plan: Plan,
}

impl Setup {
    /// One hash of all that judges an artifact: evaluators, limits, splits and the gate's rule.
    pub fn judge(&self) -> Digest {
        let Settings { seed, level, gate, alpha, .. } = self.settings;
        let rows = self.data.as_ref().map(|data| data.digest);
        let evaluators = (&self.tasks, self.python_runtime, &self.limits);
        Digest::of(&(self.loop_version, evaluators, rows, seed, level, gate, alpha))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrozenTask {
    pub id: String,
    pub version: String,
    pub component: Digest,
}

/// The user's rows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataSet {
    pub file_name: String,
    /// Of the instances, however the file spelt them.
    pub digest: Digest,
    pub rows: usize,
    pub input_field: String,
    pub target_field: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GateRule {
    /// The leader must beat the champion on held-out instances.
    Evidence,
    /// Every new leader becomes the champion.
    Greedy,
}

/// What the user asked for, with the defaults filled in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub seed: u64,
    pub level: Level,
    pub generations: u32,
    pub population: usize,
    pub debate_agents: usize,
    pub meta: bool,
    pub gate: GateRule,
    pub alpha: f64,
    /// Sent ahead of the skill. It never evolves.
    pub fixed_system: Option<String>,
    /// Of the solver, as are the next two.
    pub temperature: f64,
    /// `None` leaves it to each task.
    pub max_reply_tokens: Option<u32>,
    pub think: bool,
    /// Less evidence and shorter replies in debates and proposals, for slow models.
    pub brief: bool,
    pub max_calls: u64,
    pub max_tokens: Option<u64>,
    pub max_seconds: Option<f64>,
    pub concurrency: usize,
}

/// How the call budget is shared out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// New candidates in each generation.
    pub candidates: usize,
    /// How many training instances a candidate has seen by the end of each rung.
    pub rungs: Vec<usize>,
    pub debate_agents: usize,
    /// In each transfer probe.
    pub transfer_instances: usize,
    pub gate_pairs: usize,
    pub sealed_pairs: usize,
    pub expected_generations: u32,
    pub expected_calls: u64,
    /// What was skipped or shortened, and why.
    pub notes: Vec<String>,
}
