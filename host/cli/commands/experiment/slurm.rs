//! Submits the cells to Slurm as a job array, with a job that merges them when it has ended.

use std::{
    ffi::OsString,
    io::{self, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, absolute},
    process::{Command, Stdio},
};

use rase::{
    Error, Result,
    core::text::{clip, labelled, one_line},
    experiment::{Experiment, SbatchOption},
};
use serde::Serialize;

use super::Invocation;

/// The merge needs no GPU and little time, but must be let into the queue.
const MERGE_OPTIONS: [&str; 5] = ["account", "partition", "qos", "reservation", "clusters"];
/// By default, Slurm refuses an array index above this.
const ARRAY_SIZE: usize = 1000;

#[derive(Serialize)]
pub struct Jobs {
    /// The arrays' ids, parted by commas. It is `None` if every cell has finished.
    pub cells: Option<String>,
    pub merge: String,
}

impl Jobs {
    pub fn lines(&self, folder: &Path) -> Vec<String> {
        let cells = self.cells.iter().map(|id| labelled("Cells", format!("job {id}")));
        let report = folder.join("report.html");
        let merge = format!("job {}, which will write {}", self.merge, report.display());
        cells.chain([labelled("Merge", merge)]).collect()
    }
}

/// `jobs` bounds how many cells run at once.
pub fn submit(
    experiment: &Experiment,
    invocation: &Invocation,
    cells: &[usize],
    jobs: Option<u16>,
) -> Result<Jobs> {
    let options = |is_wanted: fn(&str) -> bool| {
        let wanted = experiment.sbatch_options().iter().filter(|option| is_wanted(&option.name));
        Vec::from_iter(wanted.map(|SbatchOption { name, value }| match value {
            Some(value) => format!("--{name}={value}"),
            None => format!("--{name}"),
        }))
    };
    let name = &experiment.design().name;
    let logs = absolute(experiment.log_folder()).map_err(Error::input)?;
    let throttle = jobs.map(|most| format!("%{most}")).unwrap_or_default();
    let after = |id: &String| format!("--dependency=afterany:{id}");
    let mut ids = Vec::new();
    for Array { indices, cell, log } in arrays(cells) {
        let mut array_options = vec![
            format!("--job-name={name}"),
            format!("--array={indices}{throttle}"),
            "--requeue".into(),
        ];
        // One array follows another, so that --jobs bounds them all.
        array_options.extend(ids.last().map(after).into_iter().chain(options(|_| true)));
        let script = script(invocation, &format!(r#"--cell "{cell}""#));
        ids.push(sbatch(&logs, &log, array_options, &script)?);
    }
    let array = Some(ids.join(",")).filter(|_| !ids.is_empty());
    let mut merge_options = vec![format!("--job-name={name}-merge"), "--time=30".to_owned()];
    merge_options.extend(ids.last().map(after));
    merge_options.extend(options(|name| MERGE_OPTIONS.contains(&name)));
    let merge = sbatch(&logs, "merge.log", merge_options, &script(invocation, "--merge")).map_err(
        |error| match &array {
            Some(id) => Error::failed(format!(
                "{error}. The cells are job {id}: run this with --merge when it has ended"
            )),
            None => error,
        },
    )?;
    Ok(Jobs { cells: array, merge })
}

/// `exec` lets the host receive the signal that comes before a requeue.
fn script(Invocation(words): &Invocation, part: &str) -> Vec<u8> {
    let quoted = |word: &OsString| {
        let pieces = Vec::from_iter(word.as_bytes().split(|byte| *byte == b'\''));
        [b"'", &pieces.join(&br"'\''"[..])[..], b"' "].concat()
    };
    let words = words.iter().flat_map(quoted);
    b"#!/bin/sh\nexec ".iter().copied().chain(words).chain(part.bytes()).chain(*b"\n").collect()
}

/// The part of the cells that one job array runs.
struct Array {
    indices: String,
    /// A task's cell, as a word of the shell.
    cell: String,
    log: String,
}

fn arrays(cells: &[usize]) -> impl Iterator<Item = Array> {
    cells.chunk_by(|a, b| a / ARRAY_SIZE == b / ARRAY_SIZE).map(|cells| {
        let indices = ranges(&Vec::from_iter(cells.iter().map(|cell| cell % ARRAY_SIZE)));
        let (cell, log) = match cells[0] / ARRAY_SIZE {
            0 => ("$SLURM_ARRAY_TASK_ID".to_owned(), "cell-%a.log".to_owned()),
            thousands => (
                format!("$((SLURM_ARRAY_TASK_ID + {}))", thousands * ARRAY_SIZE),
                format!("cell-{thousands}%3a.log"),
            ),
        };
        Array { indices, cell, log }
    })
}

fn ranges(cells: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    Vec::from_iter(cells.chunk_by(|a, b| a + 1 == *b).map(range)).join(",")
}

/// Returns the job's id.
fn sbatch(logs: &Path, log: &str, options: Vec<String>, script: &[u8]) -> Result<String> {
    // In a log's name, Slurm reads a % as a pattern.
    let logs = logs.to_string_lossy().replace('%', "%%");
    let run = || {
        let mut command = Command::new("sbatch");
        command
            .args(["--parsable", "--open-mode=append"])
            .arg(format!("--output={logs}/{log}"))
            .args(options);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // Where it refuses an option it reads nothing, and says why.
        child.stdin.take().map(|mut input| input.write_all(script));
        child.wait_with_output()
    };
    let output = run().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::input(
            "there is no `sbatch` here. Run this on a Slurm login node, or give each job of another scheduler a --cell",
        ),
        _ => Error::failed(format!("cannot run sbatch: {error}")),
    })?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let id = printed.lines().last().and_then(|line| line.split(';').next());
    match id.filter(|id| output.status.success() && id.parse::<u64>().is_ok()) {
        Some(id) => Ok(id.to_owned()),
        None => {
            let reason = clip(&one_line(&String::from_utf8_lossy(&output.stderr)), 400);
            Err(Error::input(format!(
                "sbatch refused the job ({reason}). Check [slurm] in the file"
            )))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unfinished_cells_are_in_the_array() {
        assert_eq!(ranges(&[0, 1, 2, 5, 7, 8]), "0-2,5,7-8");
    }

    #[test]
    fn no_index_is_over_slurms_default_limit() {
        let cells_of_task_7 = arrays(&[7, 999, 1000, 1001, 1007, 3007]).map(|array| {
            let mut shell = Command::new("sh");
            shell.env("SLURM_ARRAY_TASK_ID", "7").args(["-c", &format!("printf {}", array.cell)]);
            format!("{}: {}", array.indices, shell.output().unwrap().stdout.escape_ascii())
        });
        assert_eq!(Vec::from_iter(cells_of_task_7), ["7,999: 7", "0-1,7: 1007", "7: 3007"]);
    }

    #[test]
    fn a_path_reaches_the_job_as_it_was_typed() {
        let odd = "it's $HOME `id` \"%a\"\n;";
        let words = Invocation(["printf", "%s", odd].map(OsString::from).into());
        let script = String::from_utf8(script(&words, "")).unwrap();
        let printed = Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(printed.stdout, odd.as_bytes());
    }
}
