//! How a run's result differs from its baseline, for a terminal.

use rase_core::{
    Artifact, parts,
    text::{clip, counted, one_line},
};
use similar::TextDiff;

use crate::History;

const CONTEXT_LINES: usize = 2;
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
        // The margin keeps a model's lines from passing for the run's own.
        let changes = group.iter().flat_map(|operation| diff.iter_changes(operation));
        lines.extend(changes.map(|line| format!("  {} | {}", line.tag(), line.value().trim_end())));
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
