//! How a run's result differs from its baseline, for a terminal.

use rase_core::{
    Artifact, parts,
    text::{clip, counted, one_line},
};
use similar::{Change, ChangeTag, TextDiff};

use crate::History;

const CONTEXT_LINES: usize = 2;
const REMOVED_LINES_SHOWN: usize = 5;
const EXAMPLES_SHOWN: usize = 2;

/// A heading, and then the changed lines of the result. An application has these for each prompt.
pub fn difference(history: &History) -> String {
    let (old, new) = (&history.setup.baseline, history.best());
    let solving = &history.setup.settings.machinery.solving;
    let (old_parts, new_parts) = (parts::split(&old.text), parts::split(&new.text));
    let lines = if history.setup.settings.application_answers() && !old_parts.is_empty() {
        let section = |(old, new): (&parts::Part, &parts::Part)| {
            section(&format!("The prompt `{}`", old.name), &old.text, &new.text, Vec::new())
        };
        old_parts.iter().zip(&new_parts).flat_map(section).collect()
    } else {
        section(&format!("The {}", solving.noun()), &old.text, &new.text, other_changes(history))
    };
    lines.join("\n")
}

fn section(name: &str, old: &str, new: &str, others: Vec<String>) -> Vec<String> {
    let [old, new] = [old, new].map(|text| format!("{}\n", text.trim_end()));
    if old == new && others.is_empty() {
        return vec![format!("{name} is unchanged.")];
    }
    let mut lines = vec![format!("{name}, against the baseline:")];
    let diff = TextDiff::from_lines(&old, &new);
    for (number, group) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        lines.extend((number > 0).then(|| "    …".to_owned()));
        let changes = Vec::from_iter(group.iter().flat_map(|one| diff.iter_changes(one)));
        for run in changes.chunk_by(|a, b| a.tag() == b.tag()) {
            // The user has the baseline, so a long passage that was removed needs only its start.
            let is_cut = run[0].tag() == ChangeTag::Delete && run.len() > 2 * REMOVED_LINES_SHOWN;
            let (shown, rest) = run.split_at(if is_cut { REMOVED_LINES_SHOWN } else { run.len() });
            // The margin keeps a model's lines from passing for the run's own.
            let with_margin = |line: &Change<&str>| format!("  {} | {}", line.tag(), line.value());
            lines.extend(shown.iter().map(|line| with_margin(line).trim_end().to_owned()));
            lines.extend(is_cut.then(|| format!("  - and {} more lines", rest.len())));
        }
    }
    lines.extend(others);
    lines
}

/// What changed besides the text.
fn other_changes(history: &History) -> Vec<String> {
    let (baseline, best) = (&history.setup.baseline, history.best());
    let Artifact { examples, retrieval, schema, .. } = best;
    let mut lines = Vec::new();
    if *examples != baseline.examples {
        lines.push(format!("  with {}", counted(examples.len(), "worked example")));
        for example in examples.iter().take(EXAMPLES_SHOWN) {
            lines.push(format!("  + | User: {}", clip(&one_line(&example.prompt), 160)));
            lines.push(format!("  + | Assistant: {}", clip(&one_line(&example.answer), 160)));
        }
    }
    let bank = history.setup.settings.bank_of(best).filter(|_| *retrieval != baseline.retrieval);
    if let Some((retrieval, bank)) = retrieval.zip(bank) {
        let (nearest, rows) = (retrieval.nearest, counted(bank.rows().len(), "row"));
        lines.push(format!(
            "  with the {nearest} of {rows} that are nearest to each input, as examples"
        ));
    }
    if schema.is_some() && *schema != baseline.schema {
        lines.push("  with a schema for its replies, where the backend can enforce one".to_owned());
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_removal_is_cut_and_every_added_line_is_shown() {
        let lines = |word: &str| String::from_iter((0..30).map(|n| format!("{word} {n}\n")));
        let shown = section("The skill", &lines("old"), &lines("new"), Vec::new());
        assert_eq!(shown[5..8], ["  - | old 4", "  - and 25 more lines", "  + | new 0"]);
        assert_eq!(shown.len(), 37);
    }
}
