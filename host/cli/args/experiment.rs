//! The arguments of `experiment`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, value_parser};

#[derive(Args)]
#[command(allow_negative_numbers = true, group = ArgGroup::new("part").args(["plan", "cell", "merge", "slurm"]))]
pub struct ExperimentArgs {
    /// A TOML file whose keys are the flags of `run`, with `arms`, `models` and `seeds`
    pub file: PathBuf,
    /// The experiment's folder [default: results/ and the file's name]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Use a simulated model
    #[arg(long)]
    pub dry_run: bool,
    /// How many cells run at once [default: 2 on a server, 1 if each loads a model, or one for
    /// each core if simulated]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    pub jobs: Option<u16>,
    /// Print the plan and its cells, and run nothing
    #[arg(long)]
    pub plan: bool,
    /// Run one cell, counted from 0, as a scheduler's job does
    #[arg(long, value_name = "N", conflicts_with = "json")]
    pub cell: Option<usize>,
    /// Write the report from the runs that are there, and run nothing
    #[arg(long)]
    pub merge: bool,
    /// Submit the cells as a Slurm job array, with a job that merges them
    #[arg(long)]
    pub slurm: bool,
    /// Print one JSON value
    #[arg(long)]
    pub json: bool,
}
