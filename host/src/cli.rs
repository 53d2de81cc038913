//! The flags, as typed. `commands` resolves them once.

use std::{path::PathBuf, time::Duration};

use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum, value_parser};
use rase_core::Level;

/// Improves a language model's skill, and says truthfully whether it got better.
#[derive(Parser)]
#[command(name = "rase-host", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Show components' logs; twice for the host's own
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub verbose: u8,
}

#[derive(Subcommand)]
pub enum Command {
    /// Evolve a skill, and test it on sealed instances
    Run(Box<RunFlags>),
    /// List the tasks and scorers
    Tasks(TasksFlags),
}

#[derive(Args)]
pub struct TasksFlags {
    /// A component, or a folder of them, in place of the built-in tasks
    #[arg(long, value_name = "PATH")]
    pub plugins: Vec<PathBuf>,
    /// Print one JSON array
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct RunFlags {
    /// Where run folders go
    #[arg(long, value_name = "DIR", default_value = "results")]
    pub log_dir: PathBuf,
    /// Fixes the instances and the sampling
    #[arg(long, default_value_t = 42)]
    pub seed: u64,
    /// Print the summary as one JSON value
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub tasks: TaskFlags,
    #[command(flatten)]
    pub model: ModelFlags,
    #[command(flatten)]
    pub search: SearchFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Tasks")]
pub struct TaskFlags {
    /// `rase`, or `starter` for small models [default: every task that is not optional]
    #[arg(long, conflicts_with = "data")]
    pub suite: Option<String>,
    /// A task or a category; repeatable
    #[arg(long, value_name = "ID", conflicts_with = "data")]
    pub task: Vec<String>,
    /// How hard generated instances are: easy, medium or hard
    #[arg(long, default_value = "medium")]
    pub level: Level,
    /// A component, or a folder of them, in place of the built-in tasks; repeatable
    #[arg(long, value_name = "PATH")]
    pub plugins: Vec<PathBuf>,
    /// Your own rows, as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub data: Option<PathBuf>,
    /// How rows are scored: `exact` or `number` [default: chosen from the targets]
    #[arg(long, value_name = "ID", requires = "data")]
    pub scorer: Option<String>,
    /// The field that holds each prompt [default: found by its name]
    #[arg(long, value_name = "NAME", requires = "data")]
    pub input_field: Option<String>,
    /// The field that holds each right answer [default: found by its name]
    #[arg(long, value_name = "NAME", requires = "data")]
    pub target_field: Option<String>,
    /// The skill to start from [default: a plain instruction to answer accurately]
    #[arg(long, value_name = "FILE")]
    pub skill: Option<PathBuf>,
    /// A fixed system text ahead of the skill
    #[arg(long, value_name = "FILE")]
    pub system: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum BackendName {
    Ollama,
    Llamacpp,
    DryRun,
    Openai,
    Embedded,
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// [default: ollama if it answers or --model is given, else embedded]
    #[arg(long)]
    pub backend: Option<BackendName>,
    /// A tag, name, hub id or folder [default: qwen2.5:7b on Ollama, SmolLM2-1.7B embedded]
    #[arg(long)]
    pub model: Option<String>,
    /// Serves debate, proposals and meta-evolution [default: --model]
    #[arg(long, value_name = "MODEL")]
    pub improver_model: Option<String>,
    /// A model file for llamacpp to serve, or for embedded to load
    #[arg(long, value_name = "FILE", conflicts_with = "endpoint")]
    pub gguf_path: Option<PathBuf>,
    /// The server's address; for openai, the base that ends in /v1
    #[arg(long, value_name = "URL")]
    pub endpoint: Option<String>,
    /// Use a simulated model
    #[arg(long)]
    pub dry_run: bool,
    /// 0 is CPU only [default: the server's choice]
    #[arg(long, value_name = "N")]
    pub gpu_layers: Option<u32>,
    /// Of the model's answers to tasks
    #[arg(long, default_value_t = 0.0, value_parser = temperature)]
    pub temperature: f64,
    /// Tokens for one request [default: 8192, or what the server has]
    #[arg(long, value_name = "TOKENS", value_parser = value_parser!(u32).range(256..))]
    pub context: Option<u32>,
    /// Tokens for one answer to a task [default: the task's own]
    #[arg(long, value_name = "TOKENS", value_parser = value_parser!(u32).range(1..))]
    pub max_reply_tokens: Option<u32>,
    /// Let a reasoning model think first
    #[arg(long)]
    pub think: bool,
    /// Requests in flight [default: fitted to the server]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub concurrency: Option<u16>,
    /// How long a server may take over one request
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration)]
    pub request_timeout: Duration,
    /// How often a failed request is sent again
    #[arg(long, value_name = "N", default_value_t = 6)]
    pub retries: u32,
    /// Download nothing
    #[arg(long)]
    pub offline: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum GateName {
    /// A leader must beat the champion on held-out instances
    Evidence,
    /// Every new leader becomes the champion
    Greedy,
}

#[derive(Args)]
#[command(next_help_heading = "Search")]
pub struct SearchFlags {
    /// Upper bound on generations [default: 10; starter: 2]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(0..=100_000))]
    pub generations: Option<u32>,
    /// Candidates made and kept in each generation
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=256))]
    pub population: u16,
    /// 0 turns debate off
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = debate_agents)]
    pub debate_agents: usize,
    /// Keep the improver fixed
    #[arg(long)]
    pub no_meta: bool,
    #[arg(long, default_value = "evidence")]
    pub gate: GateName,
    /// The chance that the gate accepts anything when nothing is better
    #[arg(long, default_value_t = 0.05, value_parser = alpha)]
    pub alpha: f64,
    /// Over all roles [default: 1500; starter: 450]
    #[arg(long, value_name = "N")]
    pub max_calls: Option<u64>,
    /// Over all roles, prompts included
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub max_tokens: Option<u64>,
    /// Such as 90s, 30m or 2h
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub max_time: Option<Duration>,
}

fn temperature(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|value| (0.0..=2.0).contains(value)).ok_or("give a number from 0 to 2")
}

fn alpha(text: &str) -> Result<f64, &'static str> {
    let is_usable = |value: &f64| *value > 0.0 && *value <= 0.5;
    text.parse().ok().filter(is_usable).ok_or("give a number above 0 and at most 0.5")
}

fn debate_agents(text: &str) -> Result<usize, String> {
    let most = rase_engine::most_debate_agents();
    text.parse()
        .ok()
        .filter(|&count| count <= most)
        .ok_or(format!("give a number from 0 to {most}"))
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let parsed = seconds.or_else(|| humantime::parse_duration(text).ok());
    parsed
        .filter(|time| !time.is_zero() && *time <= YEAR)
        .ok_or("give a time such as 90s, 30m or 2h")
}
