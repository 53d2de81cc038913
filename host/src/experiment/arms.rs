//! The arms that have a name already, and what any arm comes to.

use rase_engine::strategies;
use rase_record::{Proposing, Settings};
use rase_report::experiment::Arm;
use rase_sandbox::World;

use super::layer::Layer;
use crate::{catalog, display::counted};

pub const BUILT_IN: [&str; 4] = ["full", "fixed-improver", "no-debate", "sampling"];

/// What may differ between arms. The tasks, the budget and the tests may not.
pub const OWN_KEYS: [&str; 11] = [
    "strategy",
    "improver",
    "improver-calls",
    "improver-text",
    "population",
    "debate-agents",
    "no-meta",
    "no-examples",
    "no-feedback",
    "patience",
    "skill",
];

/// A built-in arm, or a strategy.
pub fn named(name: &str) -> Option<Layer> {
    let layer = Layer::default();
    match name {
        "full" => Some(layer),
        "fixed-improver" => Some(layer.with_switch("no-meta")),
        "no-debate" => Some(layer.with("debate-agents", "0")),
        "sampling" => Some(layer.with_switch("no-feedback")),
        _ => {
            strategies().iter().any(|known| known.id == name).then(|| layer.with("strategy", name))
        }
    }
}

/// A file, or a shipped component.
pub fn is_improver(name: &str) -> bool {
    let mut shipped = catalog::shipped_modules(World::Improver);
    name.ends_with(".wasm") || name.ends_with(".py") || shipped.any(|(own, _)| own == name)
}

/// From the settings, so that an arm cannot be called what it is not.
pub fn describe(name: &str, settings: &Settings) -> Arm {
    let proposing = &settings.machinery.proposing;
    let evolves_improver = rase_engine::evolves_improver(settings);
    let about = if !settings.searches() {
        format!("a given {}, with no search", settings.machinery.solving.noun())
    } else if !settings.feedback {
        "rewrites of the baseline, sampled with no feedback and no worked examples".to_owned()
    } else {
        let parts = [
            Some(match proposing {
                Proposing::Debate => "proposals from feedback".to_owned(),
                Proposing::Strategy { id } => format!("the strategy {id}"),
                other => other.to_string(),
            }),
            Some(match settings.debate_agents {
                0 => "no debate".to_owned(),
                agents => format!("a debate of {}", counted(agents, "agent")),
            }),
            settings.examples.then(|| "worked examples".to_owned()),
            Some(
                if evolves_improver { "a rewritten improver" } else { "a fixed improver" }
                    .to_owned(),
            ),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    };
    Arm { name: name.to_owned(), about, evolves_improver }
}
