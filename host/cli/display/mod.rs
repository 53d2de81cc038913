//! Writes to the terminal. Every line passes through here, so none can carry a control code.

mod analysis;
mod data;
mod document;
mod evaluation;
pub mod events;
mod experiment;
mod forecast;
mod grid;
mod next_step;
mod plan;
mod problem;
mod progress;
mod run_result;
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
    core::text::{counted, labelled, printable, printable_json, rough_time, score, shell_word},
};
use serde_json::Value;

use self::events::{Event, Kind};
pub use self::{
    analysis::{analysis, comparison},
    experiment::{cell_ended, cells, experiment_plan, findings},
    forecast::{forecast, forecast_json},
    run_result::RunResult,
    terminal::Terminal,
};

pub fn simulated_label(is_simulated: bool) -> &'static str {
    if is_simulated { " (SIMULATED)" } else { "" }
}

/// Writes a line to standard error. A failure is ignored, as a run may outlive its terminal.
pub fn status(line: impl Display) {
    message(Kind::Log, line);
}

/// Like [`status`]. A program that reads events is also told the `kind` of the message.
pub fn message(kind: Kind, text: impl Display) {
    let text = printable(&text.to_string());
    if events::are_enabled() {
        return events::emit(&Event::Message { kind, text });
    }
    let prefix = if kind == Kind::Error { "error: " } else { "" };
    let _ = writeln!(io::stderr(), "{prefix}{text}");
}

pub fn field(name: &str, value: impl Display) {
    status(labelled(name, value));
}

/// A note on how the input was read or the run was planned. No program may hide it.
pub fn note(text: impl Display) {
    message(Kind::Notice, labelled("Note", text));
}

/// The command that continues the run in `folder`.
pub fn resume_command(folder: &Path) -> String {
    let setup = rase::open_run(folder).ok().and_then(|folder| folder.setup().ok());
    let has_application = setup.is_some_and(|setup| setup.settings.has_application());
    let app = if has_application { " --app COMMAND" } else { "" };
    format!("rase-host resume {}{app}", shell_word(folder))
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

pub fn json_line(value: &Value) -> Result<()> {
    print(&rase::core::text::printable_json_line(value))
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
