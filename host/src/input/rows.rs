//! `--data`: the user's rows.

use std::path::{Path, PathBuf};

use rase_core::{Digest, Field, Instance, Source};
use rase_engine::Task;
use rase_record::DataSet;
use serde_json::Value;

use super::{
    json_lines::{self, Object, at, lookup},
    read_text,
};
use crate::{
    cli::RowFlags,
    error::{Error, Result},
};

const SHAPE: &str = r#"--data takes JSON Lines, with a row such as {"input": "2 + 2?", "target": "4"} on each line"#;
const INPUT_NAMES: [&str; 7] =
    ["input", "question", "prompt", "problem", "query", "text", "instruction"];
const TARGET_NAMES: [&str; 7] =
    ["target", "answer", "label", "output", "expected", "solution", "response"];

struct Row {
    line: usize,
    /// `input` and `target`, and then the others under their own names, in lower case.
    cells: Vec<Field>,
}

pub struct Rows {
    path: PathBuf,
    input_field: String,
    target_field: String,
    has_tests: bool,
    rows: Vec<Row>,
}

impl Rows {
    pub fn read(path: &Path, flags: &RowFlags) -> Result<Self> {
        let text = read_text(path, json_lines::LIMIT_MIB, "--data")?;
        let Some((line, first)) = json_lines::numbered(&text).next() else {
            return Err(Error::input(format!("{} has no rows. Check --data", path.display())));
        };
        let first = json_lines::object(first, SHAPE).map_err(at(path, line))?;
        let has_tests = match flags.scorer.as_deref() {
            Some(scorer) => scorer == "python-tests",
            None => ["test", "entry_point"].iter().all(|name| lookup(&first, name).is_some()),
        };
        let target_names: &[&str] = if has_tests { &["test", "tests"] } else { &TARGET_NAMES };
        let find = |named: &Option<String>, usual, flag| {
            find_field(&first, named.as_deref(), usual, flag).map_err(at(path, line))
        };
        let input_field = find(&flags.input_field, &INPUT_NAMES[..], "--input-field")?;
        let target_field = find(&flags.target_field, target_names, "--target-field")?;
        if input_field == target_field {
            let fault = format!(
                "`{input_field}` is both input and target. Name another with --target-field"
            );
            return Err(at(path, line)(fault));
        }
        let row = |(line, text): (usize, &str)| {
            let cells = json_lines::object(text, SHAPE)
                .and_then(|row| cells(&row, &input_field, &target_field));
            cells.map(|cells| Row { line, cells }).map_err(at(path, line))
        };
        let rows = json_lines::numbered(&text).map(row).collect::<Result<_>>()?;
        Ok(Self { path: path.to_owned(), input_field, target_field, has_tests, rows })
    }

    pub fn count(&self) -> usize {
        self.rows.len()
    }

    /// `number` where every target is one, bare or after GSM8K's `####`.
    pub fn likely_scorer(&self) -> &'static str {
        let is_number = |row: &Row| {
            let last = row.cells[1].value.rsplit("####").next().unwrap_or_default();
            last.trim().replace(['$', ','], "").parse::<f64>().is_ok_and(f64::is_finite)
        };
        match self.has_tests {
            true => "python-tests",
            false if self.rows.iter().all(is_number) => "number",
            false => "exact",
        }
    }

    /// The scorer sees every row before any model does.
    pub async fn instances(&self, scorer: &dyn Task) -> Result<Vec<Instance>> {
        let mut instances = Vec::new();
        for Row { line, cells } in &self.rows {
            instances.push(scorer.generate(&Source::Row(cells.clone())).await.map_err(|fault| {
                let id = &scorer.info().id;
                at(&self.path, *line)(format!(
                    "scorer `{id}` cannot use this row: {fault}. Mend the row, or choose another --scorer"
                ))
            })?);
        }
        Ok(instances)
    }

    pub fn describe(&self, instances: &[Instance]) -> DataSet {
        DataSet {
            file_name: self.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            digest: Digest::of(&instances),
            rows: self.rows.len(),
            input_field: self.input_field.clone(),
            target_field: self.target_field.clone(),
        }
    }
}

fn find_field(
    row: &Object,
    named: Option<&str>,
    usual: &[&str],
    flag: &str,
) -> Result<String, String> {
    let names = named.as_ref().map_or(usual, std::slice::from_ref);
    let found = names.iter().find_map(|name| lookup(row, name));
    found.map(|(key, _)| key.clone()).ok_or_else(|| {
        let present: Vec<&str> = row.keys().map(String::as_str).take(20).collect();
        format!(
            "no field is named {}. Choose one of [{}] with {flag}",
            names.join(", or "),
            present.join(", ")
        )
    })
}

fn cells(row: &Object, input: &str, target: &str) -> Result<Vec<Field>, String> {
    let field = |name: &str, value: String| Field { name: name.trim().to_lowercase(), value };
    let mut cells =
        vec![field("input", required(row, input)?), field("target", required(row, target)?)];
    for (name, value) in row.iter().filter(|(name, _)| *name != input && *name != target) {
        cells.push(field(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned)));
    }
    Ok(cells)
}

fn required(row: &Object, name: &str) -> Result<String, String> {
    match lookup(row, name).map(|(_, value)| value) {
        Some(Value::String(text)) if !text.trim().is_empty() => Ok(text.trim().to_owned()),
        Some(value @ (Value::Number(_) | Value::Bool(_))) => Ok(value.to_string()),
        Some(Value::Array(_) | Value::Object(_)) => {
            Err(format!("`{name}` is a list or an object. Make it a text or a number"))
        }
        _ => Err(format!("`{name}` is missing or empty. Fill it in, or remove the row")),
    }
}
