//! `tasks`, `strategies`, `lenses` and `completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use rase::{
    Host, Result, StrategyInfo,
    core::{TaskInfo, judging::Lens, text::one_line},
    data::lenses,
};
use serde_json::json;

use crate::{
    args::{Cli, TasksArgs},
    display,
};

pub async fn tasks(host: &Host, args: &TasksArgs) -> Result<()> {
    let mut tasks = host.tasks(&args.settings.spec).await?;
    tasks.sort_by_cached_key(|(task, _)| (task.optional, task.category.clone()));
    if args.json {
        let entries = tasks.iter().map(|(task, digest)| {
            let mut entry = json!(task);
            entry["component"] = json!(digest);
            entry
        });
        return display::json(&entries.collect());
    }
    let id_width = widest(tasks.iter().map(|(task, _)| &task.id));
    let category_width = widest(tasks.iter().map(|(task, _)| &task.category));
    display::lines(tasks.iter().map(|(TaskInfo { id, category, summary, .. }, _)| {
        format!("{id:id_width$}  {category:category_width$}  {}", one_line(summary))
    }))
}

pub fn strategies(json: bool) -> Result<()> {
    let all = rase::strategies();
    if json {
        return display::json(&json!(all));
    }
    let width = widest(all.iter().map(|strategy| &strategy.id));
    display::lines(all.iter().map(|StrategyInfo { id, summary, guard, .. }| {
        format!("{id:width$}  {summary}.\n{:width$}  Guard: {guard}.", "")
    }))
}

pub fn lenses(json: bool) -> Result<()> {
    let all = lenses::builtin();
    if json {
        return display::json(&json!(all));
    }
    let width = widest(all.iter().map(|lens| &lens.id));
    display::lines(all.iter().map(|Lens { id, idea, suits, dimensions, .. }| {
        let marks = Vec::from_iter(dimensions.iter().map(|mark| &*mark.name)).join(", ");
        let suits = suits.join(", ");
        format!("{id:width$}  {idea}. Good for {suits}.\n{:width$}  Marks: {marks}.", "")
    }))
}

pub fn completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "rase-host", &mut script);
    // For Bash, the generator spells a name with a hyphen in two ways, which then never match.
    display::result(&String::from_utf8_lossy(&script).replace("rase__subcmd__host", "rase__host"))
}

fn widest(texts: impl Iterator<Item = impl AsRef<str>>) -> usize {
    texts.map(|text| text.as_ref().len()).max().unwrap_or(0)
}
