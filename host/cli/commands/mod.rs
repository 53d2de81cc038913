//! Calls the library for each command, and prints the result.

mod doctor;
mod evaluate;
mod exec;
mod experiment;
mod job;
mod list;
mod plugin;
mod replay;
mod score;
mod stored;

use std::{env, path::Path, process::ExitCode, sync::Arc};

use rase::{Host, Result, plugins::serve_compilation, spec::Mode};

use crate::{
    args::{Cli, Command},
    display::Terminal,
    signals,
};

pub async fn dispatch(Cli { command, policy, .. }: Cli) -> Result<ExitCode> {
    // Every command refuses to work under a policy that cannot be read.
    let check_policy = || new_host(policy.as_deref()).map(drop);
    let host = || stoppable_host(policy.as_deref());
    match command {
        Command::Run(args) if args.plan => job::plan(args.job.resolve(Mode::Run, policy)?).await,
        Command::Run(args) => {
            job::run(args.job.resolve(Mode::Run, policy)?, args.resume.as_deref()).await
        }
        Command::Eval(args) => {
            evaluate::evaluate(args.job.resolve(Mode::Eval, policy)?, &args).await
        }
        Command::Improve(args) => {
            job::improve(&args.file, args.job.resolve(Mode::Improve, policy)?).await
        }
        Command::Resume(args) => job::resume(&host()?, &args).await,
        Command::Experiment(args) => experiment::experiment(&host()?, &args).await,
        Command::Verify(args) => stored::verify(&host()?, &args).await,
        Command::Show(args) => check_policy().and_then(|()| stored::show(&args)),
        Command::Analyze(args) => check_policy().and_then(|()| stored::analyze(&args)),
        Command::Report(args) => check_policy().and_then(|()| stored::report(&args)),
        Command::Export(args) => check_policy().and_then(|()| stored::export(args)),
        Command::Replay(args) => check_policy().and_then(|()| replay::replay(&args)),
        Command::Score(args) => score::score(&host()?, &args).await,
        Command::Exec(args) => return exec::exec(&host()?, &args).await,
        Command::Doctor(args) => return doctor::doctor(host(), &args).await,
        Command::Tasks(args) => list::tasks(&host()?, &args).await,
        Command::Strategies { json } => check_policy().and_then(|()| list::strategies(json)),
        Command::Lenses { json } => check_policy().and_then(|()| list::lenses(json)),
        Command::Completions { shell } => check_policy().and_then(|()| list::completions(shell)),
        Command::Plugin(command) => {
            let host = host()?;
            host.until_cancelled(plugin::plugin(&host, command)).await
        }
        Command::Compile { seconds } => serve_compilation(seconds),
    }?;
    Ok(ExitCode::SUCCESS)
}

fn new_host(policy: Option<&Path>) -> Result<Host> {
    let mut builder = Host::builder().reporter(Arc::new(Terminal::default()));
    if let Ok(program) = env::current_exe() {
        builder = builder.program(program);
    }
    if let Some(file) = policy {
        builder = builder.policy_file(file);
    }
    builder.build()
}

/// Returns a host whose jobs a signal stops cleanly.
fn stoppable_host(policy: Option<&Path>) -> Result<Host> {
    Ok(new_host(policy)?.with_cancellation(signals::cancellation()?))
}
