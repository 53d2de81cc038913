//! What evolves, what proposes its candidates, and how it answers an instance.

use std::fmt;

use rase_core::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How an artifact answers an instance, and what proposes its candidates. The default is a skill
/// that answers with one model call, improved by the `debate` strategy.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pipeline {
    pub solving: Executor,
    pub proposing: ProposerKind,
}

/// How an artifact answers an instance. `calls` is the maximum number of model calls per instance.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "kebab-case")]
pub enum Executor {
    /// The skill is sent to the model in a single call.
    #[default]
    Model,
    /// A skill module answers, using the skill and several model calls.
    Module { module: FrozenModule, calls: u32 },
    /// The artifact is Python, which calls the model.
    Harness { calls: u32 },
    /// The artifact is Python, and is itself the answer.
    Program,
    /// The artifact is any text, and is itself the answer.
    Document,
    /// The artifact is the prompts of the user's application, and one run of that is one call.
    Application,
    /// The skill is sent to the model at every turn of an episode. A task that is no environment
    /// gets a single call. `runs_scripts` is whether a skill's folder has Python files.
    Agent { calls: u32, runs_scripts: bool },
}

/// What proposes candidates. `calls` is the maximum number of model calls per generation.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "kebab-case")]
pub enum ProposerKind {
    #[default]
    Debate,
    Strategy {
        id: String,
    },
    Component {
        module: FrozenModule,
        calls: u32,
    },
    /// An improver written in Python, which meta-evolution applies to its own source.
    Script {
        source: String,
        calls: u32,
    },
}

/// An improver or a skill module, pinned to the hash of its component.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FrozenModule {
    pub id: String,
    pub version: String,
    pub component: Digest,
}

impl Pipeline {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn modules(&self) -> impl Iterator<Item = &FrozenModule> {
        let improver = match &self.proposing {
            ProposerKind::Component { module, .. } => Some(module),
            _ => None,
        };
        self.solving.module().into_iter().chain(improver)
    }
}

impl Executor {
    pub fn is_code(&self) -> bool {
        matches!(self, Self::Harness { .. } | Self::Program)
    }

    pub fn is_skill(&self) -> bool {
        matches!(self, Self::Model | Self::Module { .. } | Self::Agent { .. })
    }

    pub fn is_agent(&self) -> bool {
        matches!(self, Self::Agent { .. })
    }

    /// Whether the artifact is instructions that a model is sent.
    pub fn is_prompt(&self) -> bool {
        self.is_skill() || *self == Self::Application
    }

    /// Whether an answer is the reply to one call, which is known before any other reply.
    pub fn is_single_call(&self) -> bool {
        matches!(self, Self::Model | Self::Application)
    }

    /// The word for the artifact in messages to the user.
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Model | Self::Module { .. } | Self::Agent { .. } => "skill",
            Self::Harness { .. } => "harness",
            Self::Program => "program",
            Self::Document => "document",
            Self::Application => "prompt set",
        }
    }

    pub fn module(&self) -> Option<&FrozenModule> {
        if let Self::Module { module, .. } = self { Some(module) } else { None }
    }

    /// The maximum number of model calls in one trial, not counting the judge's.
    pub fn calls(&self) -> u32 {
        match *self {
            Self::Model | Self::Application => 1,
            Self::Module { calls, .. } | Self::Harness { calls } | Self::Agent { calls, .. } => {
                calls
            }
            Self::Program | Self::Document => 0,
        }
    }
}

impl fmt::Display for ProposerKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Debate => f.write_str("debate"),
            Self::Strategy { id } => f.write_str(id),
            Self::Component { module, .. } => write!(f, "the improver {}", module.id),
            Self::Script { .. } => f.write_str("a self-rewriting improver"),
        }
    }
}

/// The maximum number of model calls for each unit of work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rates {
    /// The maximum number of calls per trial.
    pub trial: u64,
    /// The maximum number of calls per candidate that the model writes.
    pub candidate: u64,
    /// The maximum number of other calls that the improver makes per generation, not counting the
    /// debate.
    pub generation: u64,
    /// The further calls that the sealed test may need, if only some of its tasks send probes.
    #[serde(default, skip_serializing_if = "crate::setup::is_zero")]
    pub spare: u64,
}

impl Default for Rates {
    fn default() -> Self {
        Self { trial: 1, candidate: 2, generation: 0, spare: 0 }
    }
}
