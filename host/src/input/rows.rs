//! `--data`: one JSON object on each line.

use std::path::{Path, PathBuf};

use rase_core::{Digest, Field, Instance, Source};
use rase_engine::Task;
use rase_record::DataSet;
use serde_json::{Map, Value};

use super::read_text;
use crate::error::{Error, Result};

const LIMIT_MIB: usize = 256;
const LONGEST_LINE: usize = 1 << 20;
const INPUT_NAMES: [&str; 7] =
    ["input", "question", "prompt", "problem", "query", "text", "instruction"];
const TARGET_NAMES: [&str; 7] =
    ["target", "answer", "label", "output", "expected", "solution", "response"];

type Object = Map<String, Value>;

struct Row {
    line: usize,
    input: String,
    target: String,
}

pub struct Rows {
    path: PathBuf,
    input_field: String,
    target_field: String,
    rows: Vec<Row>,
}

impl Rows {
    pub fn read(path: &Path, input: Option<&str>, target: Option<&str>) -> Result<Self> {
        let text = read_text(path, LIMIT_MIB, "--data")?;
        let at = |line: usize| {
            move |fault: String| Error::input(format!("{}, line {line}: {fault}", path.display()))
        };
        let mut lines =
            (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty()).peekable();
        let Some(&(line, first)) = lines.peek() else {
            return Err(Error::input(format!("{} has no rows. Check --data", path.display())));
        };
        let first = object(first).map_err(at(line))?;
        let input_field =
            find_field(&first, input, &INPUT_NAMES, "--input-field").map_err(at(line))?;
        let target_field =
            find_field(&first, target, &TARGET_NAMES, "--target-field").map_err(at(line))?;
        if input_field == target_field {
            let fault = format!(
                "`{input_field}` is both input and target. Name another with --target-field"
            );
            return Err(at(line)(fault));
        }
        let row = |(line, text): (usize, &str)| {
            let cells = object(text)
                .and_then(|row| Ok((cell(&row, &input_field)?, cell(&row, &target_field)?)));
            cells.map(|(input, target)| Row { line, input, target }).map_err(at(line))
        };
        let rows = lines.map(row).collect::<Result<_>>()?;
        Ok(Self { path: path.to_owned(), input_field, target_field, rows })
    }

    /// `number` where every target is one, bare or after GSM8K's `####`.
    pub fn likely_scorer(&self) -> &'static str {
        let is_number = |row: &Row| {
            let last = row.target.rsplit("####").next().unwrap_or_default();
            last.trim().replace(['$', ','], "").parse::<f64>().is_ok_and(f64::is_finite)
        };
        if self.rows.iter().all(is_number) { "number" } else { "exact" }
    }

    /// The scorer sees every row before any model does.
    pub async fn instances(&self, scorer: &dyn Task) -> Result<Vec<Instance>> {
        let mut instances = Vec::new();
        for Row { line, input, target } in &self.rows {
            let field =
                |name: &str, value: &String| Field { name: name.to_owned(), value: value.clone() };
            let source = Source::Row(vec![field("input", input), field("target", target)]);
            instances.push(scorer.generate(&source).await.map_err(|fault| {
                Error::input(format!(
                    "{}, line {line}: scorer `{}` cannot use this row: {fault}. Mend the row, or \
                     choose another --scorer",
                    self.path.display(),
                    scorer.info().id
                ))
            })?);
        }
        Ok(instances)
    }

    pub fn describe(&self) -> DataSet {
        let cells: Vec<_> = self.rows.iter().map(|row| (&row.input, &row.target)).collect();
        DataSet {
            file_name: self.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            digest: Digest::of(&cells),
            rows: self.rows.len(),
            input_field: self.input_field.clone(),
            target_field: self.target_field.clone(),
        }
    }
}

fn object(line: &str) -> Result<Object, String> {
    if line.len() > LONGEST_LINE {
        return Err(format!(
            "a row may be {} MiB at most. Shorten or remove it",
            LONGEST_LINE >> 20
        ));
    }
    serde_json::from_str(line.trim_start_matches('\u{feff}')).map_err(|error| {
        format!(
            "this is not a JSON object (see column {}). --data takes JSON Lines, with a row such as \
             {{\"input\": \"2 + 2?\", \"target\": \"4\"}} on each line",
            error.column()
        )
    })
}

/// Names match whatever their letter case and the spaces around them.
fn lookup<'r>(row: &'r Object, name: &str) -> Option<(&'r String, &'r Value)> {
    let loosely = |(key, _): &(&String, &Value)| key.trim().eq_ignore_ascii_case(name.trim());
    row.get_key_value(name).or_else(|| row.iter().find(loosely))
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

fn cell(row: &Object, name: &str) -> Result<String, String> {
    match lookup(row, name).map(|(_, value)| value) {
        Some(Value::String(text)) if !text.trim().is_empty() => Ok(text.trim().to_owned()),
        Some(value @ (Value::Number(_) | Value::Bool(_))) => Ok(value.to_string()),
        Some(Value::Array(_) | Value::Object(_)) => {
            Err(format!("`{name}` is a list or an object. Make it a text or a number"))
        }
        _ => Err(format!("`{name}` is missing or empty. Fill it in, or remove the row")),
    }
}
