//! The inputs of a strategy.

use rase_core::{Artifact, FailureMode};
use rase_record::{ProposerKind, Setup};

use super::rules::Rules;
use crate::search::{
    artifact::format_of,
    population::{Population, Sizes},
    prompts::PromptBuilder,
};

/// What one generation's proposals start from.
pub(crate) struct Brief<'p> {
    pub generation: u32,
    pub population: &'p Population,
    pub failure_modes: Vec<FailureMode>,
    /// Each debate agent's final turn.
    pub advice: Vec<String>,
    /// Earlier attempts with their measured effects, newest first.
    pub notebook: Vec<String>,
}

/// The proposer's configuration, which is fixed for a whole run.
pub(crate) struct ProposerConfig {
    pub prompts: PromptBuilder,
    pub rules: Rules,
    pub seed: u64,
    /// The baseline, if the improver gets no feedback. It is then the only parent.
    pub blind_parent: Option<Artifact>,
    pub may_evolve: bool,
    /// The room for the notebook. The named strategies keep their own kinds of memory instead.
    pub notebook_bytes: usize,
}

impl ProposerConfig {
    pub fn new(setup: &Setup) -> Self {
        let (settings, format) = (&setup.settings, format_of(setup));
        let prompts = PromptBuilder::new(setup, format.vocabulary());
        let keeps_notebook = settings.machinery.proposing == ProposerKind::Debate
            && settings.feedback
            && !settings.has_one_instance();
        Self {
            notebook_bytes: if keeps_notebook { prompts.notebook_bytes() } else { 0 },
            prompts,
            rules: Rules {
                format,
                template: settings.template.clone(),
                sizes: Sizes::new(settings),
            },
            seed: settings.seed,
            blind_parent: (!settings.feedback).then(|| setup.baseline.clone()),
            may_evolve: settings.meta,
        }
    }
}
