//! `replay`, which shows a run's journal event by event, and never opens `sealed/`.

use std::io;

use rase::{
    Result,
    record::{Chain, Entry, RunFolder},
    report::{History, narration::describe_event},
};
use serde_json::json;

use crate::{args::ReplayArgs, display};

pub fn replay(args: &ReplayArgs) -> Result<()> {
    let folder = rase::open_run(&args.run)?;
    if args.json {
        return list(&folder);
    }
    let (mut history, mut is_stepping) = (History::new(folder.setup()?), args.step);
    if is_stepping {
        display::status("Enter shows the next event, `a` all the rest, and `q` quits.");
    }
    for entry in folder.entries(Chain::Main)? {
        let entry = entry.map_err(|cause| folder.damaged(Chain::Main, cause))?;
        history.apply(&entry);
        display::result(&step(&entry, &history, args.full))?;
        if is_stepping {
            match io::stdin().lines().next().and_then(Result::ok).as_deref().map(str::trim) {
                Some("q") => return Ok(()),
                None | Some("a") => is_stepping = false,
                Some(_) => {}
            }
        }
    }
    match history.phase.outcome {
        Some(_) => display::result(&display::RunResult::of(&history, folder.path(), None).text),
        None => display::result("\nThe run has not finished."),
    }
}

fn list(folder: &RunFolder) -> Result<()> {
    let damaged = |cause| folder.damaged(Chain::Main, cause);
    // A damaged journal is found first, so that half an array is never printed.
    folder.setup()?;
    folder.entries(Chain::Main)?.try_for_each(|entry| entry.map(drop)).map_err(damaged)?;
    display::json_array(folder.entries(Chain::Main)?.map(|entry| {
        let Entry { seq, elapsed_ms, event, .. } = entry.map_err(damaged)?;
        Ok(json!({ "seq": seq, "elapsed_ms": elapsed_ms, "event": event }))
    }))
}

fn step(entry: &Entry, history: &History, is_full: bool) -> String {
    const MARGIN: &str = "\n              ";
    let (minutes, seconds) = (entry.elapsed_ms / 60_000, entry.elapsed_ms / 1000 % 60);
    let text = describe_event(&entry.event, history, is_full).replace('\n', MARGIN);
    format!("{:>5} {minutes:>3}:{seconds:02}  {text}", entry.seq + 1)
}
