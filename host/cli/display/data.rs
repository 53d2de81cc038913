//! What was understood of the user's rows.

use rase::{
    core::{
        Instance,
        text::{clip, one_line},
    },
    data::Rows,
};

use super::field;

const LABELS_SHOWN: usize = 8;

fn short(text: &str, bytes: usize) -> String {
    clip(&one_line(text), bytes)
}

/// `example` is never a sealed row.
pub fn data(rows: &Rows, example: Option<&Instance>) {
    let summary = &rows.summary;
    summary.files.iter().for_each(|file| field("Data", file));
    let group = summary.group.as_ref().map(|group| format!(", in groups by `{group}`"));
    let unused = Some(summary.unused.join(", ")).filter(|names| !names.is_empty());
    let unused = unused.map(|names| format!("; not shown to the model: {}", short(&names, 200)));
    let (input, target) = (short(&summary.input, 200), short(&summary.target, 80));
    field(
        "Columns",
        format!(
            "`{input}` {}{}{}",
            if target.is_empty() { "alone".to_owned() } else { format!("to `{target}`") },
            group.unwrap_or_default(),
            unused.unwrap_or_default()
        ),
    );
    if !summary.labels.is_empty() {
        let label = |(label, count): &(String, usize)| format!("{} {count}", short(label, 40));
        let mut shown: Vec<String> = summary.labels.iter().take(LABELS_SHOWN).map(label).collect();
        let more = summary.labels.len() - shown.len();
        shown.extend((more > 0).then(|| format!("and {more} more")));
        field("Labels", shown.join(", "));
    }
    let reason = summary.scorer_reason.map(|reason| format!(", as {reason}"));
    field("Scorer", format!("{}{}", rows.scorer, reason.unwrap_or_default()));
    if let Some((example, number)) = example.and_then(|row| Some((row, row.row_number()?))) {
        let target = short(rows.target_of(number).unwrap_or_default(), 80);
        let target = if target.is_empty() { target } else { format!(" → {target}") };
        field("Example", format!("row {number}: {}{target}", short(&example.prompt, 200)));
    }
    summary.notes.iter().for_each(super::note);
}
