//! Writes to the terminal. Every line passes through here, so none can carry a control code.

mod analysis;
mod data;
mod document;
mod evaluation;
mod experiment;
mod forecast;
mod grid;
mod plan;
mod progress;
mod tables;
mod terminal;
mod transfer;
mod verdict;

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
};

use rase::{
    Error, Result,
    core::text::{counted, labelled, printable, printable_json, rough_time, score},
    report::{History, Summary},
};
use serde_json::{Value, json};

pub use self::{
    analysis::{analysis, comparison},
    experiment::{cell_ended, cells, experiment_plan, findings},
    forecast::{forecast, forecast_json},
    terminal::Terminal,
};

/// Describes how a run of any kind ended. `output` is where an improved document was written.
pub fn run_verdict(history: &History, folder: &Path, output: Option<&Path>) -> String {
    if history.drafts.is_some() {
        document::document_verdict(history, folder, output)
    } else if history.setup.settings.is_evaluation() {
        evaluation::evaluation(history, folder)
    } else {
        verdict::verdict(history, folder)
    }
}

/// What `--json` prints for a run.
pub fn run_json(history: &History, folder: &Path) -> Value {
    let mut summary = if history.setup.settings.is_evaluation() {
        evaluation::evaluation_json(history)
    } else {
        json!(Summary::of(history))
    };
    summary["run_folder"] = folder.to_string_lossy().into();
    summary
}

pub fn simulated_label(is_simulated: bool) -> &'static str {
    if is_simulated { " (SIMULATED)" } else { "" }
}

/// Writes a line to standard error. A failure is ignored, as a run may outlive its terminal.
pub fn status(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&line.to_string()));
}

pub fn field(name: &str, value: impl Display) {
    status(labelled(name, value));
}

pub fn result(text: &str) -> Result<()> {
    print(&(printable(text) + "\n"))
}

pub fn lines(lines: impl IntoIterator<Item = String>) -> Result<()> {
    result(&Vec::from_iter(lines).join("\n"))
}

pub fn json(value: &Value) -> Result<()> {
    print(&printable_json(value))
}

/// Prints what `json` would for an array, but holds only one item at a time.
pub fn json_array(items: impl Iterator<Item = Result<Value>>) -> Result<()> {
    print("[")?;
    for (index, item) in items.enumerate() {
        let text = printable_json(&item?).trim_end().replace('\n', "\n  ");
        print(&format!("{}\n  {text}", if index == 0 { "" } else { "," }))?;
    }
    print("\n]\n")
}

/// Prints what a sandboxed program wrote, with its line ends unchanged.
pub fn program_output(stdout: &str, stderr: &str) -> Result<()> {
    let escape = |text: &str| text.split("\r\n").map(printable).collect::<Vec<_>>().join("\r\n");
    print(&escape(stdout))?;
    let _ = io::stderr().write_all(escape(stderr).as_bytes());
    Ok(())
}

fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}
