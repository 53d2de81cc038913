//! A MolP2SBench release: `data/PROPERTY/VIEW.jsonl`, each beside its `VIEW.labels.jsonl`.
//!
//! The `correct` view supplies the rows. The other two are controls, used only in the sealed test.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use rase_core::{Field, text::counted};

use super::{DataFiles, Part, Role, Row, Rows, RowsSummary, cell::cell, file_name};
use crate::{
    ParseError,
    error::{InputError, Result},
    row_options::RowOptions,
    table::{Column, Table},
};

const TRUE_VIEW: &str = "correct";
const ID: &str = "record_id";
const FIELDS: [&str; 5] = [ID, "masked_smiles", "mask", "properties", "candidate_completed_smiles"];
/// Each control view, with the indices in `FIELDS` that match its records to the true ones. A
/// shuffled record shares the id. A counterfactual one shares the scaffold and the candidates.
const CONTROLS: [(&str, &[usize]); 2] = [("shuffled", &[0]), ("counterfactual", &[1, 4])];

fn labels_of(view: &Path) -> PathBuf {
    view.with_extension("labels.jsonl")
}

/// The file of the view to use, if `path` is a release, a property's folder or one view.
pub fn find(path: &Path, flags: &RowOptions) -> Result<Option<PathBuf>> {
    let true_view = |folder: &Path| {
        Some(folder.join(format!("{TRUE_VIEW}.jsonl"))).filter(|file| file.is_file())
    };
    if !path.is_dir() {
        let is_view = CONTROLS
            .iter()
            .map(|&(name, _)| name)
            .chain([TRUE_VIEW])
            .any(|view| path.ends_with(format!("{view}.jsonl")));
        let is_release =
            is_view && labels_of(path).is_file() || flags.scorer.as_deref() == Some("molecules");
        if flags.property.is_some() {
            return Err(InputError::new(
                "--property chooses from a release's folder. Give that as --data",
            ));
        }
        return Ok(is_release.then(|| path.to_owned()));
    }
    let mut folders = vec![path.to_owned()];
    for parent in [path, &path.join("data")] {
        folders
            .extend(fs::read_dir(parent).into_iter().flatten().flatten().map(|entry| entry.path()));
    }
    let mut views: Vec<(String, PathBuf)> =
        folders.iter().filter_map(|folder| Some((file_name(folder), true_view(folder)?))).collect();
    views.sort();
    let names = Vec::from_iter(views.iter().map(|(name, _)| name.as_str())).join(", ");
    views.retain(|(name, _)| flags.property.as_ref().is_none_or(|property| property == name));
    let fault = match views.len() {
        1 => return Ok(views.pop().map(|(_, view)| view)),
        _ if names.is_empty() => {
            "is a folder, and holds no MolP2SBench release. Give a file of rows as --data"
                .to_owned()
        }
        _ => format!("has the properties [{names}]. Choose one with --property"),
    };
    Err(ParseError::whole(fault).in_file(path))
}

pub fn read(
    view: &Path,
    files: DataFiles,
    flags: &RowOptions,
    placeholders: &[String],
) -> Result<Rows> {
    if files.sealed.is_some() || placeholders.iter().any(|name| name != "input") {
        return Err(InputError::new(
            "a release is split by scaffold, and fills no placeholder but {input}. Leave out \
             --sealed-data, and any other placeholder",
        ));
    }
    let property =
        file_name(std::path::absolute(view).map_err(InputError::new)?.parent().unwrap_or(view));
    let mut summary = RowsSummary {
        input: FIELDS[1..].join(", "),
        target: "label".to_owned(),
        group: Some(FIELDS[1].to_owned()),
        scorer_reason: Some("the rows are a MolP2SBench release"),
        ..RowsSummary::default()
    };
    let mut read = |path: &Path, role| -> Result<Part> {
        let rows = read_view(path)?;
        summary.files.push(format!(
            "{property}/{}, {}",
            file_name(path),
            counted(rows.len(), "record")
        ));
        Ok(Part { path: path.to_owned(), role, count: rows.len(), rows })
    };
    let mut parts = vec![read(view, Role::Main)?];
    let mut notes = Vec::new();
    for (name, shared) in CONTROLS.iter().filter(|_| view.ends_with(format!("{TRUE_VIEW}.jsonl"))) {
        let path = view.with_file_name(format!("{name}.jsonl"));
        if !path.is_file() {
            notes.push(format!("There is no {name}.jsonl, so that view is not reported."));
            continue;
        }
        let mut part = read(&path, Role::Control)?;
        let unmatched = attach(&mut part.rows, &parts[0].rows, name, shared);
        notes.extend((unmatched > 0).then(|| {
            format!("{name}.jsonl: {} of no true one, left out.", counted(unmatched, "record"))
        }));
        parts.push(part);
    }
    let (summary, input_placeholder) =
        (RowsSummary { notes, ..summary }, placeholders.first().cloned());
    Ok(Rows {
        parts,
        all_labels: None,
        skip_unusable: flags.skip_unusable,
        scorer: "molecules".to_owned(),
        input_placeholder,
        summary,
    })
}

/// Gives each control the number of the row that has the same `shared` fields. Returns how many
/// have no such row.
fn attach(controls: &mut Vec<Row>, rows: &[Row], view: &str, shared: &[usize]) -> usize {
    let match_key =
        |row: &Row| Vec::from_iter(shared.iter().map(|&at| row.others[at].value.clone()));
    let mut numbers: HashMap<Vec<String>, Vec<usize>> = HashMap::new();
    rows.iter().for_each(|row| numbers.entry(match_key(row)).or_default().push(row.number));
    let mut unmatched = 0;
    for control in std::mem::take(controls) {
        let numbers = numbers.get(&match_key(&control)).map_or(&[][..], Vec::as_slice);
        unmatched += usize::from(numbers.is_empty());
        controls.extend(numbers.iter().map(|&number| Row {
            number,
            label: Some(view.to_owned()),
            ..control.clone()
        }));
    }
    unmatched
}

fn read_view(path: &Path) -> Result<Vec<Row>> {
    let labels_path = labels_of(path);
    let (label_table, [id, label]) = read_columns(&labels_path, [ID, "label"])?;
    let mut labels = HashMap::new();
    for record in &label_table.records {
        if labels.insert(cell(&id, record), cell(&label, record)).is_some() {
            return Err(ParseError::at(
                record.line,
                format!("this `{ID}` has a label already. Remove one"),
            )
            .in_file(&labels_path));
        }
    }
    let (table, columns) = read_columns(path, FIELDS)?;
    let mut rows = Vec::new();
    for (number, record) in (1..).zip(&table.records) {
        let field = |column: &Column| Field {
            name: column.name.to_lowercase(),
            value: cell(column, record),
        };
        let others: Vec<Field> = columns.iter().map(field).collect();
        let target = labels.remove(&others[0].value).ok_or_else(|| {
            let fault = format!(
                "{} has no label of its own for this `{ID}`. Add one",
                file_name(&labels_path)
            );
            ParseError::at(record.line, fault).in_file(path)
        })?;
        rows.push(Row {
            line: record.line,
            number,
            input: others[1].value.clone(),
            target,
            others,
            ..Row::default()
        });
    }
    Ok(rows)
}

fn read_columns<const N: usize>(path: &Path, names: [&str; N]) -> Result<(Table, [Column; N])> {
    let table = Table::read(path, &RowOptions::default(), "--data", &|_| true)?;
    let column = |name| {
        let absent = || {
            ParseError::at(
                table.header_line,
                format!("a MolP2SBench record has `{name}`, and this has none. Check --data"),
            )
        };
        table.column(name)?.ok_or_else(absent)
    };
    let columns: Vec<Column> = names
        .into_iter()
        .map(column)
        .collect::<Result<_, ParseError>>()
        .map_err(|parse_error| parse_error.in_file(path))?;
    Ok((table, columns.try_into().expect("each name has given a column")))
}
