//! Runs cells on this machine, each as the process that a scheduler would start.

use std::{
    collections::HashMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
};

use rase::{Error, Host, Result, experiment::Experiment};
use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    process::{Child, Command},
    task::JoinSet,
};

use super::Invocation;
use crate::{BAD_INPUT, display, signals::STOP_WITH_PARENT};

/// Runs `cells`, up to `jobs` at once. A cancelled host passes the signal on, and waits for them.
pub async fn run(
    host: &Host,
    experiment: &Experiment,
    invocation: &Invocation,
    cells: &[usize],
    jobs: usize,
) -> Result<()> {
    let (mut waiting, mut running, mut processes) = (cells.iter(), JoinSet::new(), HashMap::new());
    let (mut stop, mut done) = (None, 0);
    loop {
        let room = if stop.is_some() { 0 } else { jobs - running.len() };
        for &number in waiting.by_ref().take(room) {
            let mut child = start(invocation, &log_file(experiment, number), number)
                .map_err(|error| Error::failed(format!("cannot start cell {number}: {error}")))?;
            processes.extend(
                child.id().and_then(|id| Pid::from_raw(id as i32)).map(|pid| (number, pid)),
            );
            running.spawn(async move {
                // Waiting would close the pipe, which the cell takes for this process's end.
                let _pipe = child.stdin.take();
                (number, child.wait().await)
            });
        }
        tokio::select! {
            ended = running.join_next() => {
                let Some(ended) = ended else { return stop.map_or(Ok(()), Err) };
                let (number, status) = ended.map_err(Error::failed)?;
                processes.remove(&number);
                done += 1;
                let failure = failure(&log_file(experiment, number), status.map_err(Error::failed)?);
                match failure {
                    _ if matches!(stop, Some(Error::Cancelled)) => {}
                    // Every other cell would most likely be refused too.
                    Some(error @ Error::Input(_)) => stop = stop.or(Some(error)),
                    _ => {
                        let record = experiment.read_cell(number)?;
                        display::cell_ended((done, cells.len()), &record, failure.as_ref());
                    }
                }
            }
            () = host.cancellation().cancelled(), if !matches!(stop, Some(Error::Cancelled)) => {
                stop = Some(Error::Cancelled);
                processes.values().for_each(|pid| _ = kill_process(*pid, Signal::TERM));
            }
        }
    }
}

fn log_file(experiment: &Experiment, number: usize) -> PathBuf {
    experiment.log_folder().join(format!("cell-{number}.log"))
}

fn start(Invocation(words): &Invocation, log: &Path, number: usize) -> io::Result<Child> {
    let log = File::options().create(true).append(true).open(log)?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).arg(format!("--cell={number}")).kill_on_drop(true);
    command.env(STOP_WITH_PARENT, "1").stdin(Stdio::piped());
    command.stdout(log.try_clone()?).stderr(log).spawn()
}

/// Returns the error that a failed cell printed last to its log at `path`.
fn failure(path: &Path, status: ExitStatus) -> Option<Error> {
    if status.success() {
        return None;
    }
    let log = fs::read_to_string(path).unwrap_or_default();
    let printed = log
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix("error: "))
        .filter(|_| status.code().is_some());
    let message =
        format!("{} (see {})", printed.map_or(status.to_string(), str::to_owned), path.display());
    Some(if status.code() == Some(BAD_INPUT.into()) {
        Error::Input(message)
    } else {
        Error::Failed(message)
    })
}
