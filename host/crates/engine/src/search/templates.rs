//! The templates in `prompts/`, and which of them a run uses.

use std::{collections::BTreeMap, sync::LazyLock};

use minijinja::Environment;
use rase_core::Digest;
use rase_record::{Executor, Pipeline, ProposerKind, Settings};
use serde::{Deserialize, Serialize};

use crate::strategies::{self, StrategyInfo, strategies};

const AGENT_FILE: &str = include_str!("../../prompts/agents.toml");

macro_rules! sources {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../prompts/", $name, ".md")))),+] };
}

const SOURCES: [(&str, &str); 14] = sources!(
    "application",
    "artifact",
    "critique",
    "document",
    "episodes",
    "evidence",
    "improver",
    "itself",
    "meta",
    "problem",
    "program",
    "proposal",
    "rebuttal",
    "system"
);

pub(crate) static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    let strategies = strategies().iter().flat_map(templates_of);
    for (name, source) in
        SOURCES.map(|(name, text)| (name.to_owned(), text)).into_iter().chain(strategies)
    {
        templates.add_template_owned(name, source).expect("the shipped templates parse");
    }
    templates
});

/// Each strategy that uses another's prompts, with that other strategy.
const BORROWED_PROMPTS: [(&str, &str); 1] = [("stop", "self-refine")];

/// The source of each template that a run with these settings can render, by name.
pub(crate) fn used_by(settings: &Settings) -> BTreeMap<String, &'static str> {
    let Pipeline { solving, proposing } = &settings.machinery;
    let mut names = vec!["system", "improver", "proposal"];
    names.extend_from_slice(match solving {
        Executor::Agent { .. } => &["episodes", "evidence", "artifact"],
        Executor::Application => &["application", "artifact"],
        Executor::Document => &["document"],
        Executor::Program if settings.problem.is_some() => &["problem", "artifact"],
        Executor::Program => &["program", "artifact"],
        Executor::Model | Executor::Module { .. } | Executor::Harness { .. } => {
            &["evidence", "artifact"]
        }
    });
    if settings.debate_agents > 0 {
        names.extend(["critique", "rebuttal", "agents"]);
    }
    if settings.meta {
        names.push(if let ProposerKind::Script { .. } = proposing { "itself" } else { "meta" });
    }
    let shared = SOURCES
        .into_iter()
        .chain([("agents", AGENT_FILE)])
        .filter(|(name, _)| names.contains(name));
    let mut used = BTreeMap::from_iter(shared.map(|(name, source)| (name.to_owned(), source)));
    if let ProposerKind::Strategy { id } = proposing {
        let is_used =
            |info: &&StrategyInfo| info.id == *id || BORROWED_PROMPTS.contains(&(id, &info.id));
        used.extend(strategies().iter().filter(is_used).flat_map(templates_of));
    }
    used.retain(|_, _| settings.searches());
    used
}

/// The hash of the templates that a run with these settings uses. Editing others leaves it alone.
pub fn prompts_digest(settings: &Settings) -> Digest {
    Digest::of(&used_by(settings))
}

/// Whether `recorded` is the hash of the templates that this host would use. The first release
/// hashed every file in `prompts/`.
pub fn has_same_prompts(settings: &Settings, recorded: Digest) -> bool {
    !settings.searches()
        || [prompts_digest(settings), Digest::of(&(SOURCES, AGENT_FILE, strategies::FILE))]
            .contains(&recorded)
}

fn templates_of(info: &'static StrategyInfo) -> impl Iterator<Item = (String, &'static str)> {
    info.prompts.iter().map(|(name, source)| (format!("{}/{name}", info.id), source.as_str()))
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Agent {
    pub name: String,
    viewpoint: String,
    on_programs: String,
    on_documents: String,
}

pub(crate) static AGENTS: LazyLock<Vec<Agent>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Panel {
        agents: Vec<Agent>,
    }
    let panel = toml::from_str::<Panel>(AGENT_FILE);
    panel.expect("the shipped agents parse").agents
});

/// The maximum number of debate agents, which is the number of shipped viewpoints.
pub fn max_debate_agents() -> usize {
    AGENTS.len()
}
