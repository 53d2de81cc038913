//! The ways of making candidates. Their words, and what they cost, are in `prompts/strategies.toml`.

mod component;
mod debate;
mod deep_research;
mod gepa;
mod godel;
mod interface;
mod negative_knowledge;
mod population;
mod reflexion;
mod script;
mod self_refine;
mod stop;
mod textgrad;

use rase_record::{ProposerKind, Settings};

pub(super) use self::interface::{Results, Strategy, likeness};
use crate::{evaluate::Guests, plan::cost::takes_meta_trials};

pub(crate) fn new(proposing: &ProposerKind, guests: &Guests) -> Box<dyn Strategy> {
    match proposing {
        ProposerKind::Debate => Box::new(debate::Debate),
        &ProposerKind::Component { calls, .. } => {
            let module = guests.improver.clone().expect("the run has its improver");
            Box::new(component::Component { module, calls, state: String::new() })
        }
        &ProposerKind::Script { calls, .. } => {
            let python = guests.python.clone().expect("a run with a script has Python");
            Box::new(script::Script { python, calls })
        }
        ProposerKind::Strategy { id } => named(id),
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
        ProposerKind::Strategy { id } => named(id).revises_itself(),
        other => takes_meta_trials(other),
    };
    can_evolve && settings.meta && settings.searches()
}
