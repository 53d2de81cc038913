//! The arguments of `plugin`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use rase::plugins::scaffold;

use super::{selections, settings::Settings};

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Start a task, a scorer, an improver or a skill module in a new folder
    New {
        /// The folder, whose name is its id
        name: PathBuf,
        /// The language to write it in
        #[arg(long)]
        lang: Language,
        /// The kind of component
        #[arg(long, default_value = "task")]
        kind: Kind,
    },
    /// Build a folder from `plugin new` into a component, and check it
    Build(BuildArgs),
    /// Review a component's tasks for the faults that spoil a benchmark
    Check(CheckArgs),
    /// Show a component's digest, its tasks and what it asks for
    Inspect(InspectArgs),
    /// Publish a component to an OCI registry
    Push(PushArgs),
    /// Fetch a component from an OCI registry, and pin it by its digest
    Pull(PullArgs),
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Language {
    Rust,
    Python,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    /// A task on which a skill evolves
    Task,
    /// A task on which a program evolves
    ProgramTask,
    /// A task of several turns, with tools
    Environment,
    /// An improver, for --improver
    Improver,
    /// A skill module, for --skill-module
    Skill,
    /// A Python function for --scorer, which needs no build
    Scorer,
}

impl From<Language> for scaffold::Language {
    fn from(language: Language) -> Self {
        match language {
            Language::Rust => Self::Rust,
            Language::Python => Self::Python,
        }
    }
}

impl From<Kind> for scaffold::Kind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Task => Self::Task,
            Kind::ProgramTask => Self::ProgramTask,
            Kind::Environment => Self::Environment,
            Kind::Improver => Self::Improver,
            Kind::Skill => Self::Skill,
            Kind::Scorer => Self::Scorer,
        }
    }
}

#[derive(Args)]
pub struct InspectArgs {
    /// The component
    pub file: PathBuf,
    /// Print one JSON value
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub settings: Settings<selections::Loading>,
}

#[derive(Args)]
pub struct BuildArgs {
    /// The folder that `plugin new` made
    #[arg(default_value = ".")]
    pub folder: PathBuf,
    /// Build it without checking it
    #[arg(long)]
    pub no_check: bool,
    #[command(flatten)]
    pub settings: Settings<selections::Loading>,
}

#[derive(Args)]
pub struct CheckArgs {
    /// A component, or a folder of them
    pub file: PathBuf,
    /// Print one JSON value
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub settings: Settings<selections::PluginCheck>,
}

#[derive(Args)]
pub struct PushArgs {
    /// The component
    pub file: PathBuf,
    /// The reference, such as registry.example.org/lab/my-task:1
    pub reference: String,
    /// Connect without TLS, which is the default for a registry on this machine
    #[arg(long)]
    pub plain_http: bool,
    #[command(flatten)]
    pub settings: Settings<selections::Loading>,
}

#[derive(Args)]
pub struct PullArgs {
    /// The reference, such as registry.example.org/lab/my-task:1 [default: all that the lock file pins]
    pub reference: Option<String>,
    /// The folder of the components and their plugins.lock
    #[arg(long, value_name = "DIR", default_value = "plugins")]
    pub out: PathBuf,
    /// Take what the tag names now, and pin that
    #[arg(long)]
    pub update: bool,
    /// Connect without TLS, which is the default for a registry on this machine
    #[arg(long)]
    pub plain_http: bool,
}
