//! The built-in arms, and the description of any arm.

use rase_core::text::counted;
use rase_engine::strategies;
use rase_plugins::builtin;
use rase_record::{ProposerKind, Settings};
use rase_report::experiment::Arm;
use rase_sandbox::World;

use super::layer::Layer;

pub const BUILT_IN: [&str; 4] = ["full", "fixed-improver", "no-debate", "sampling"];

/// The settings that may differ between arms. The tasks, the budget and the tests may not.
pub const ARM_KEYS: [&str; 14] = [
    "strategy",
    "improver",
    "improver-calls",
    "improver-text",
    "population",
    "debate-agents",
    "no-meta",
    "no-examples",
    "no-retrieval",
    "max-skill-tokens",
    "width",
    "no-feedback",
    "patience",
    "skill",
];

/// Finds a built-in arm, or makes an arm of the strategy with this id.
pub fn named(name: &str) -> Option<Layer> {
    Some(match name {
        "full" => Layer::default(),
        "fixed-improver" => Layer::new(|spec| spec.search.no_meta = true),
        "no-debate" => Layer::new(|spec| spec.search.debate_agents = Some(0)),
        "sampling" => Layer::new(|spec| spec.search.no_feedback = true),
        id if strategies().iter().any(|known| known.id == id) => {
            Layer::new(|spec| spec.search.strategy = Some(id.to_owned()))
        }
        _ => return None,
    })
}

/// Whether `name` is an improver's file, or a built-in improver.
pub fn is_improver(name: &str) -> bool {
    let is_builtin = builtin::modules(World::Improver).iter().any(|known| known.name == name);
    is_builtin || name.ends_with(".wasm") || name.ends_with(".py")
}

/// Describes an arm from its settings, since its name could mislead.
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
                ProposerKind::Debate => "proposals from feedback".to_owned(),
                ProposerKind::Strategy { id } => format!("the strategy {id}"),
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
