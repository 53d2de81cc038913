//! `--data`: from the user's tables to the rows that a scorer reads.

mod assertions;
mod cell;
mod chat;
mod columns;
mod doubts;
mod layout;
mod molecules;
mod nesting;
mod numbers;
mod options;
mod targets;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use rase_core::{
    Chat, Digest, Fault, Field, Instance, RowSet, Source, Task, application::METRIC_ID,
    in_parallel, template, text::counted,
};
use rase_record::DataSet;

use self::layout::Layout;
use super::{ParseError, table::Table};
use crate::{error::Result, row_options::RowOptions};

/// The number of rows that a shipped scorer reads in one WebAssembly instance.
const ROWS_PER_BATCH: usize = 512;
const MAX_LINES_LISTED: usize = 10;

#[derive(Clone, Copy)]
pub struct DataFiles<'p> {
    pub data: &'p Path,
    pub held_out: Option<&'p Path>,
    pub sealed: Option<&'p Path>,
}

#[derive(Default, Clone)]
struct Row {
    line: usize,
    /// The row's number in its file, counted from 1. A control has the number of its original row.
    number: usize,
    input: String,
    target: String,
    /// The cells other than the input and the target, which the scorer receives.
    others: Vec<Field>,
    /// The values of the skill's placeholders.
    fills: Vec<Field>,
    group: Option<String>,
    label: Option<String>,
    /// The whole row, if an application is sent it.
    saved: Option<serde_json::Value>,
    chat: Option<Chat>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Main,
    HeldOut,
    Sealed,
    Control,
}

struct Part {
    path: PathBuf,
    role: Role,
    rows: Vec<Row>,
    /// The number of rows in the file, including skipped ones.
    count: usize,
}

/// A report for the user on how their rows were read.
#[derive(Default)]
pub struct RowsSummary {
    /// For each file: its name, its rows and its format.
    pub files: Vec<String>,
    pub input: String,
    pub target: String,
    pub group: Option<String>,
    pub unused: Vec<String>,
    /// Each label with its number of rows, the most common first.
    pub labels: Vec<(String, usize)>,
    /// Why this scorer was chosen, if the user named none.
    pub scorer_reason: Option<&'static str>,
    pub notes: Vec<String>,
}

pub struct Rows {
    /// The files that were read, the main one first.
    parts: Vec<Part>,
    /// The distinct targets, one per line, if they form a small set of labels.
    all_labels: Option<String>,
    /// Whether a row that the scorer refuses is left out.
    skip_unusable: bool,
    pub scorer: String,
    /// The skill's placeholder that takes each row's input.
    pub input_placeholder: Option<String>,
    pub summary: RowsSummary,
}

impl Rows {
    pub fn read(files: DataFiles, flags: &RowOptions, placeholders: &[String]) -> Result<Self> {
        if let Some(release) = molecules::find(files.data, flags)? {
            return molecules::read(&release, files, flags, placeholders);
        }
        let is_header = |names: &[String]| layout::is_header(names, flags, placeholders);
        let given = [
            (Some(files.data), Role::Main, "--data"),
            (files.held_out, Role::HeldOut, "--held-out-data"),
            (files.sealed, Role::Sealed, "--sealed-data"),
        ];
        let (mut parts, mut summary) = (Vec::new(), RowsSummary::default());
        // A dotted name reaches into the JSON as it was saved.
        let named =
            [&flags.input_field, &flags.target_field, &flags.group_field, &flags.label_field];
        let in_prompt = template::placeholders(flags.prompt.as_deref().unwrap_or_default());
        let mut names = named
            .into_iter()
            .flatten()
            .chain(placeholders)
            .chain(in_prompt.iter().map(|found| &found.name));
        let is_flattened = !flags.is_literal
            && !flags.application_answers()
            && !names.any(|name| name.contains('.'));
        let mut asserted = None;
        let mut main: Option<(Layout, bool)> = None;
        for (path, role, flag) in given {
            let Some(path) = path else { continue };
            let mut table = Table::read(path, flags, flag, &is_header)?;
            let mut chats = None;
            if is_flattened {
                nesting::flatten(&mut table).map_err(|parse_error| parse_error.in_file(path))?;
                chats = chat::read(&mut table).map_err(|parse_error| parse_error.in_file(path))?;
            }
            let layout = Layout::find(&table, flags, placeholders)
                .map_err(|parse_error| parse_error.in_file(path))?;
            let (mut rows, skipped) =
                layout.rows(&table, flags).map_err(|parse_error| parse_error.in_file(path))?;
            if let Some(chats) = chats.filter(|chats| layout.has_sole_input(chats.column)) {
                chats.attach(&mut rows);
            }
            if layout.has_assertions() && !flags.is_literal {
                let scorer = assertions::strip_kinds(&mut rows);
                asserted = asserted.or(scorer.map_err(|parse_error| parse_error.in_file(path))?);
            }
            let (name, count) = (file_name(path), table.records.len());
            let format = table.format.join(", ");
            summary.files.push(format!("{name}, {} ({format})", counted(count, "row")));
            summary.notes.extend(table.notes.iter().map(|note| format!("{name}: {note}")));
            summary.notes.extend(skipped_rows_note(path, &skipped, "without an input or a target"));
            let is_mixed = rows.iter().any(|row| !row.target.is_empty());
            let mut untargeted = rows.iter().filter(|row| is_mixed && row.target.is_empty());
            summary.notes.extend(untargeted.next().map(|Row { line, .. }| {
                let rows = counted(1 + untargeted.count(), "row");
                format!("{name}: kept {rows} with an empty target, the first on line {line}.")
            }));
            if role == Role::Main {
                layout.describe(&table, &mut summary);
                main = Some((layout, table.is("semicolons")));
            }
            parts.push(Part { path: path.to_owned(), role, rows, count });
        }
        let (layout, has_semicolons) = main.expect("--data is read first");
        let own_metric = flags.application_scores().then_some(METRIC_ID);
        let scorer = flags.scorer.as_deref().or(own_metric).unwrap_or_else(|| {
            let asserted = asserted.map(|scorer| (scorer, "`__expected` names that test"));
            let (scorer, reason) =
                asserted.unwrap_or_else(|| targets::likely_scorer(&layout, &parts));
            summary.scorer_reason = Some(reason);
            scorer
        });
        if scorer == "number" {
            for part in &mut parts {
                let normalised = numbers::normalise(&mut part.rows, flags.decimal, has_semicolons);
                normalised.map_err(|parse_error| parse_error.in_file(&part.path))?;
            }
        }
        let all_labels = targets::label(&mut parts, layout.has_labels(), &mut summary);
        let (scorer, input_placeholder) = (scorer.to_owned(), layout.input_placeholder);
        Ok(Self {
            parts,
            all_labels,
            skip_unusable: flags.skip_unusable,
            scorer,
            input_placeholder,
            summary,
        })
    }

    /// The number of rows in `--data`, including skipped ones.
    pub fn count(&self) -> usize {
        self.parts[0].count
    }

    /// Whether any row is a conversation with tools.
    pub fn has_tools(&self) -> bool {
        self.parts.iter().flat_map(|part| &part.rows).any(Row::has_tools)
    }

    fn all_labels(&self) -> Option<&String> {
        // These scorers do not read the list, so passing it would only slow them.
        self.all_labels
            .as_ref()
            .filter(|_| !["exact", "number", "math", "set", "tool-call"].contains(&&*self.scorer))
    }

    /// The rows of `--data`, as a scorer receives them.
    pub fn sources(&self) -> Vec<Source> {
        self.parts[0].rows.iter().map(|row| row.source(self.all_labels())).collect()
    }

    pub fn usable(&self) -> usize {
        self.parts
            .iter()
            .filter(|part| part.role != Role::Control)
            .map(|part| part.rows.len())
            .sum()
    }

    pub fn target_of(&self, number: usize) -> Option<&str> {
        self.parts[0].rows.iter().find(|row| row.number == number).map(|row| row.target.as_str())
    }

    /// Has the scorer turn every row into an instance, so that a bad row is found before any model
    /// call.
    pub async fn instances(&mut self, scorer: &Arc<dyn Task>) -> Result<RowSet> {
        let mut set = RowSet::default();
        let all_labels = self.all_labels().cloned();
        for Part { path, role, rows, .. } in &self.parts {
            let jobs = rows.chunks(ROWS_PER_BATCH).map(|batch| {
                let sources: Vec<Source> =
                    batch.iter().map(|row| row.source(all_labels.as_ref())).collect();
                let scorer = scorer.clone();
                async move { scorer.generate_each(&sources).await }
            });
            let instances = match role {
                Role::Main => &mut set.rows,
                Role::HeldOut => &mut set.held_out,
                Role::Sealed => &mut set.sealed,
                Role::Control => &mut set.controls,
            };
            let (mut skipped, generated) = (Vec::new(), in_parallel(jobs).await);
            for (row, generated) in rows.iter().zip(generated.into_iter().flatten()) {
                match generated {
                    Ok(instance) => instances.push(row.complete(instance)),
                    Err(Fault::Declined(_)) if self.skip_unusable => skipped.push(row.line),
                    Err(fault) => {
                        let fault = format!(
                            "scorer `{}` cannot use this row: {fault}. Fix it, choose another \
                             --scorer, or leave such rows out with --skip-unusable",
                            self.scorer
                        );
                        return Err(ParseError::at(row.line, fault).in_file(path));
                    }
                }
            }
            let note = skipped_rows_note(path, &skipped, "that the scorer cannot use");
            let note = note.filter(|note| !self.summary.notes.contains(note));
            self.summary.notes.extend(note);
        }
        Ok(set)
    }

    pub fn describe(&self, set: &RowSet) -> DataSet {
        DataSet {
            file_name: file_name(&self.parts[0].path),
            digest: Digest::of(set),
            rows: self.usable(),
            input_field: self.summary.input.clone(),
            target_field: self.summary.target.clone(),
        }
    }
}

impl Row {
    fn has_tools(&self) -> bool {
        self.chat.as_ref().is_some_and(|chat| !chat.tools.is_empty())
    }

    fn source(&self, all_labels: Option<&String>) -> Source {
        let chosen = [("input", &self.input), ("target", &self.target)].into_iter();
        let chosen = chosen.chain(all_labels.map(|labels| ("all-labels", labels)));
        let chosen = chosen.map(|(name, value)| Field { name: name.into(), value: value.clone() });
        Source::Row(chosen.chain(self.others.iter().cloned()).collect())
    }

    fn complete(&self, generated: Instance) -> Instance {
        Instance {
            group: self.group.clone().or(generated.group),
            variant: self.label.clone().or(generated.variant),
            row: Some(rase_core::Row {
                number: self.number,
                cells: self.fills.clone(),
                saved: self.saved.clone(),
                chat: self.chat.clone().map(Box::new),
            }),
            ..generated
        }
    }
}

fn skipped_rows_note(path: &Path, lines: &[usize], why: &str) -> Option<String> {
    let listed: Vec<String> = lines.iter().take(MAX_LINES_LISTED).map(usize::to_string).collect();
    let more = if lines.len() > MAX_LINES_LISTED { " and others" } else { "" };
    let (name, rows, listed) = (file_name(path), counted(lines.len(), "row"), listed.join(", "));
    (!lines.is_empty()).then(|| format!("{name}: left out {rows} {why}, on line {listed}{more}."))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
