//! The ways of making candidates. Their words, and what they cost, are in `prompts/strategies.toml`.

mod component;
mod debate;
mod deep_research;
mod gepa;
mod godel;
mod negative_knowledge;
mod population;
mod reflexion;
mod script;
mod self_refine;
mod stop;
mod textgrad;

use std::{collections::BTreeMap, sync::LazyLock};

use async_trait::async_trait;
use rase_core::{Artifact, Role};
use rase_record::{Machinery, Proposing, Rates, Rejection, Remark, Settings};
use serde::{Deserialize, Serialize};

use super::studio::Studio;
use crate::{
    Guests,
    converse::Terms,
    error::Halt,
    race::{Entrant, race_score},
};

pub(super) const FILE: &str = include_str!("../../../prompts/strategies.toml");

#[async_trait(?Send)]
pub(super) trait Strategy {
    async fn propose(&mut self, studio: &mut Studio<'_, '_>) -> Result<(), Halt>;

    /// It makes no call, so a spent budget cannot come between a race and its record.
    fn learn(&mut self, _race: &Race) -> Vec<Remark> {
        Vec::new()
    }

    /// Whether it rewrites its own text as it goes, with no trial.
    fn revises_itself(&self) -> bool {
        false
    }

    /// What was written, and the rival in it for meta-evolution's matched trial.
    async fn rewrite_self(
        &self,
        studio: &mut Studio<'_, '_>,
        history: &[String],
    ) -> Result<(String, Result<String, Rejection>), Halt> {
        let text = studio.version().prompt.clone();
        studio.rewrite_text("meta", &text, history).await
    }
}

/// A generation's result.
pub(super) struct Race<'r> {
    pub incumbent: &'r Artifact,
    /// Best first. They ran the same instances in the same order, each until it was dropped.
    pub ranked: &'r [Entrant],
}

/// A candidate, and how far it was ahead of the incumbent on the instances that it ran.
struct Attempt<'r> {
    candidate: &'r Artifact,
    gain: f64,
    instances: usize,
}

impl<'r> Race<'r> {
    /// Best first.
    fn attempts(&self) -> Vec<Attempt<'r>> {
        let (own, others): (Vec<_>, Vec<_>) =
            self.ranked.iter().partition(|e| e.0 == *self.incumbent);
        let attempt = |(candidate, trials): &'r Entrant| Attempt {
            candidate,
            gain: race_score(trials) - race_score(&own[0].1[..trials.len()]),
            instances: trials.len(),
        };
        others.into_iter().map(attempt).collect()
    }

    /// The new leader's gain, if there is one.
    fn acceptance(&self) -> Option<f64> {
        let best = self.attempts().into_iter().next();
        best.filter(|best| *best.candidate == self.ranked[0].0).map(|best| best.gain)
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StrategyInfo {
    pub id: String,
    pub summary: String,
    pub guard: String,
    #[serde(default)]
    pub papers: Vec<String>,
    /// Where it takes no notice of `--population`.
    pub candidates: Option<usize>,
    /// The most.
    pub calls_for_a_candidate: u64,
    #[serde(default)]
    pub calls_for_a_generation: u64,
    #[serde(default, skip_serializing)]
    pub(super) prompts: BTreeMap<String, String>,
}

/// The default first.
pub fn strategies() -> &'static [StrategyInfo] {
    #[derive(Deserialize)]
    struct File {
        strategies: Vec<StrategyInfo>,
    }
    static PARSED: LazyLock<File> =
        LazyLock::new(|| toml::from_str(FILE).expect("the shipped strategies parse"));
    &PARSED.strategies
}

fn info(proposing: &Proposing) -> Option<&'static StrategyInfo> {
    let Proposing::Strategy { id } = proposing else { return None };
    strategies().iter().find(|info| info.id == *id)
}

pub(crate) fn rates(settings: &Settings) -> Rates {
    let Machinery { solving, proposing } = &settings.machinery;
    let (candidate, generation) = match proposing {
        Proposing::Component { calls, .. } | Proposing::Script { calls, .. } => {
            (0, (*calls).into())
        }
        _ => {
            let info = info(proposing).unwrap_or(&strategies()[0]);
            (info.calls_for_a_candidate, info.calls_for_a_generation)
        }
    };
    Rates { trial: settings.calls_for_a_trial(solving).into(), candidate, generation }
}

pub(crate) fn candidates(proposing: &Proposing, population: usize) -> usize {
    info(proposing).and_then(|info| info.candidates).unwrap_or(population)
}

pub(super) fn new(proposing: &Proposing, guests: &Guests) -> Box<dyn Strategy> {
    match proposing {
        Proposing::Debate => Box::new(debate::Debate),
        &Proposing::Component { calls, .. } => {
            let module = guests.improver.clone().expect("the run has its improver");
            Box::new(component::Component { module, calls, state: String::new() })
        }
        &Proposing::Script { calls, .. } => {
            let python = guests.python.clone().expect("a run with a script has Python");
            Box::new(script::Script { python, calls })
        }
        Proposing::Strategy { id } => named(id),
    }
}

fn named(id: &str) -> Box<dyn Strategy> {
    match id {
        "self-refine" => Box::<self_refine::SelfRefine>::default(),
        "reflexion" => Box::<reflexion::Reflexion>::default(),
        "textgrad" => Box::new(textgrad::TextGrad),
        "population" => Box::new(population::Breeding),
        "godel" => Box::<godel::Godel>::default(),
        "stop" => Box::<stop::Stop>::default(),
        "deep-research" => Box::new(deep_research::DeepResearch),
        "gepa" => Box::<gepa::Gepa>::default(),
        "negative-knowledge" => Box::<negative_knowledge::NegativeKnowledge>::default(),
        _ => unreachable!("a run starts or resumes only with a listed strategy"),
    }
}

/// Whether a run's last improver can differ from its first.
pub fn evolves_improver(settings: &Settings) -> bool {
    let can_evolve = match &settings.machinery.proposing {
        Proposing::Strategy { id } => named(id).revises_itself(),
        other => crate::meta::takes_trials(other),
    };
    can_evolve && settings.meta && settings.searches()
}

/// For an improver that is a guest.
fn guest_terms(studio: &Studio, role: Role, allowance: u32) -> Terms {
    Terms {
        role,
        allowance,
        temperature: super::prompts::TEMPERATURE,
        reply_tokens: (1024, 4096),
        think: studio.workings.voice.thinks(),
        first_sample: studio.sample(0),
        subject: None,
        schema: None,
    }
}

/// From 0 to 1, by the words that two texts share in order.
fn likeness(a: &str, b: &str) -> f32 {
    let words = |text: &str| Vec::from_iter(text.split_whitespace().map(str::to_lowercase));
    let (a, b) = (words(a), words(b));
    let steps = similar::capture_diff_slices(similar::Algorithm::Myers, &a, &b);
    similar::get_diff_ratio(&steps, a.len(), b.len())
}
