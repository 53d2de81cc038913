//! Which columns make a row's input, its target and the rest.

use std::collections::HashSet;

use rase_core::{
    Field,
    template::{fill, placeholders},
    text::loose_name,
};

use super::{
    Row, RowsSummary,
    cell::cell,
    columns::{
        ColumnFinder, INPUT_NAMES, NameTiers, TARGET_NAMES, TEST_NAMES, is_sure_target_name,
    },
    doubts,
    options::Options,
};
use crate::{
    ParseError,
    row_options::RowOptions,
    table::{Column, Record, Table},
};

/// Pairs of columns that are joined to make the input.
const INPUT_PAIRS: [[&str; 2]; 3] =
    [["context", "question"], ["passage", "question"], ["instruction", "input"]];
/// More such pairs, which a literal reading does not join.
const MORE_INPUT_PAIRS: [[&str; 2]; 3] =
    [["body", "question"], ["story", "question"], ["article", "question"]];
/// The placeholder that stands for the input in any skill.
const INPUT: &str = "input";

enum Input {
    Column(Column),
    /// A text with placeholders, and the column of each.
    Composed(String, Vec<(String, Column)>),
}

pub struct Layout {
    input: Input,
    target: Column,
    group: Option<Column>,
    label: Option<Column>,
    fills: Vec<(String, Column)>,
    pub options: Option<Options>,
    pub has_tests: bool,
    pub input_placeholder: Option<String>,
}

/// Whether a row of a file names both a target and an input.
pub fn is_header(cells: &[String], flags: &RowOptions, skills_placeholders: &[String]) -> bool {
    let has = |name: &str| {
        let name = loose_name(name);
        cells.iter().any(|cell| cell.len() < 200 && loose_name(cell) == name)
    };
    let has_any = |named: &Option<String>, defaults: NameTiers| match named {
        Some(name) => has(name),
        None => defaults.concat().into_iter().any(has),
    };
    let composed = placeholders(flags.prompt.as_deref().unwrap_or_default());
    let mut filled = composed.iter().map(|found| &found.name).chain(skills_placeholders);
    (has_any(&flags.target_field, TARGET_NAMES)
        || flags.is_target_optional()
        || has("test_list")
        || (has("test") && has("entry_point")))
        && (has_any(&flags.input_field, INPUT_NAMES) || filled.any(|name| has(name)))
}

impl Layout {
    pub fn find(
        table: &Table,
        flags: &RowOptions,
        placeholders: &[String],
    ) -> Result<Self, ParseError> {
        let find = ColumnFinder { table };
        let has_tests = match flags.scorer.as_deref() {
            Some(scorer) => scorer == "python-tests",
            None if flags.application_scores() => false,
            None if table.column("test_list")?.is_some() => {
                flags.target_field.as_deref().is_none_or(|name| name == "test_list")
            }
            None => table.column("test")?.is_some() && table.column("entry_point")?.is_some(),
        };
        let group = find.optional(&flags.group_field, "--group-field")?;
        let label = find.optional(&flags.label_field, "--label-field")?;
        let named_input = find.optional(&flags.input_field, "--input-field")?;
        let mut taken: Vec<usize> = named_input.iter().map(|column| column.index).collect();
        let target = match find.optional(&flags.target_field, "--target-field")? {
            Some(target) => Some(target),
            None if table.is_numbered() => {
                let last = table.column_at(table.columns.len().max(1) - 1);
                (last.index == 1 || Options::numbered(table, &last).is_some()).then_some(last)
            }
            None => {
                let names = if has_tests { TEST_NAMES } else { TARGET_NAMES };
                find.by_default_name(names, &taken, "Name the target with --target-field")?
            }
        };
        let target = target.or(flags.is_target_optional().then(Column::absent));
        let target = target.ok_or_else(|| find.no_column_error("target", "--target-field"))?;
        // SQuAD stores its accepted answers in `answers.text`, beside their offsets.
        let nested = table.column(&format!("{}.text", target.name))?;
        let is_filled = |column: &Column| {
            loose_name(&target.name) == "answers" && !column.of(&table.records[0]).is_empty()
        };
        let target = nested.filter(is_filled).unwrap_or(target);
        taken.push(target.index);
        taken.extend(group.iter().chain(&label).map(|column| column.index));

        let mut fills = Vec::new();
        for name in placeholders {
            let remedy =
                "Fix the skill's placeholder, or send its braces as text with --no-placeholders";
            if name != INPUT || table.column(INPUT)?.is_some() {
                fills.push((name.clone(), find.named(name, remedy)?));
            }
        }
        // An application builds its own requests from the whole row.
        let is_whole = flags.application_answers();
        let options = if is_whole { None } else { Options::find(table, &target, flags)? };
        let input = match (&flags.prompt, named_input) {
            (Some(prompt), _) => Some(Self::compose(&prompt.replace(r"\n", "\n"), &find)?),
            (None, Some(column)) => Some(Input::Column(column)),
            (None, None) if is_whole => Self::all_remaining(&find, &taken),
            (None, None) if table.is_numbered() && options.is_some() => {
                Some(Input::Column(table.column_at(0)))
            }
            (None, None) => Self::default_input(&find, &fills, &taken, flags.is_literal)?,
        };
        let input = input.ok_or_else(|| find.no_column_error("input", "--input-field"))?;
        let mut layout = Self {
            input,
            target,
            group,
            label,
            fills,
            options,
            has_tests,
            input_placeholder: None,
        };
        if let Some(column) = layout.shown_columns().find(|column| **column == layout.target) {
            return Err(find.parse_error(format!(
                "`{}` is the target, so the model must not be shown it. Take it out of the input \
                 and the placeholders, or name another --target-field",
                column.name
            )));
        }
        layout.check_guesses(table, flags)?;
        layout.place_input(placeholders);
        Ok(layout)
    }

    fn check_guesses(&self, table: &Table, flags: &RowOptions) -> Result<(), ParseError> {
        let mut unused = self.unused_columns(table);
        unused.retain(|column| !flags.is_literal && !self.has_tests && !table.is_empty(column));
        if flags.target_field.is_none()
            && !is_sure_target_name(self.target.name.trim_end_matches(".text"))
            && flags.scorer.as_deref() != Some("judge")
            && self.target != Column::absent()
        {
            doubts::check_target(table, &self.target, &unused)?;
        }
        let is_named = flags.input_field.is_some() || flags.prompt.is_some();
        if !is_named && self.fills.is_empty() && !flags.application_answers() {
            let told_apart = self.options.iter().flat_map(Options::columns);
            doubts::check_input(
                table,
                &self.input_columns(),
                &Vec::from_iter(told_apart),
                &self.target,
                &unused,
            )?;
        }
        Ok(())
    }

    fn unused_columns(&self, table: &Table) -> Vec<Column> {
        let options = self.options.iter().flat_map(Options::columns);
        let used = self
            .shown_columns()
            .chain(options)
            .chain([&self.target])
            .chain(&self.group)
            .chain(&self.label);
        let used = Vec::from_iter(used.map(|column| column.index));
        let unused = (0..table.columns.len())
            .filter(|at| !used.contains(at) && !table.columns[*at].is_empty());
        unused.map(|at| table.column_at(at)).collect()
    }

    fn compose(prompt: &str, find: &ColumnFinder) -> Result<Input, ParseError> {
        // A placeholder cannot start with a digit, so a numbered column's gets a prefix.
        const PREFIX: &str = "column_";
        let numbers = find.table.columns.iter().filter(|_| find.table.is_numbered());
        let prefixed = |text: String, number| {
            text.replace(&format!("{{{number}}}"), &format!("{{{PREFIX}{number}}}"))
        };
        let prompt = &numbers.fold(prompt.to_owned(), prefixed);
        let column = |name: String| {
            let number = name.strip_prefix(PREFIX).filter(|_| find.table.is_numbered());
            Ok((name.clone(), find.named(number.unwrap_or(&name), "Check --prompt")?))
        };
        let columns = placeholders(prompt).into_iter().map(|found| column(found.name));
        let columns = columns.collect::<Result<Vec<_>, ParseError>>()?;
        if columns.is_empty() {
            let listing = find.table.listing();
            return Err(find
                .parse_error(format!("--prompt names no column. Put one of {listing} in braces")));
        }
        Ok(Input::Composed(prompt.to_owned(), columns))
    }

    fn all_remaining(find: &ColumnFinder, taken: &[usize]) -> Option<Input> {
        // An id that several rows share, such as a document's, is a part of the problem.
        let is_shared = |column: &Column| {
            let mut seen = HashSet::new();
            !find.table.records.iter().all(|record| seen.insert(column.of(record)))
        };
        let (plain, table) = (find.remaining(taken), find.table);
        let all =
            (0..table.columns.len()).filter(|at| !taken.contains(at)).map(|at| table.column_at(at));
        let mut columns = Vec::from_iter(all.filter(|one| plain.contains(one) || is_shared(one)));
        if columns.len() < 2 {
            return columns.pop().map(Input::Column);
        }
        let named = columns.into_iter().map(|column| (format!("column_{}", column.index), column));
        let named = Vec::from_iter(named);
        let lines = named.iter().map(|(name, column)| format!("{}: {{{name}}}", column.name));
        Some(Input::Composed(Vec::from_iter(lines).join("\n"), named))
    }

    /// Chooses the input when no flag names it. A placeholder with a default input name decides.
    /// Any other placeholder is used only if no column has such a name.
    fn default_input(
        find: &ColumnFinder,
        fills: &[(String, Column)],
        taken: &[usize],
        is_literal: bool,
    ) -> Result<Option<Input>, ParseError> {
        let is_likely =
            |(name, _): &&(String, Column)| INPUT_NAMES.concat().contains(&name.as_str());
        let has = |name: &&str| {
            find.table.column(name).is_ok_and(|c| c.is_some_and(|c| !taken.contains(&c.index)))
        };
        let mut pairs = INPUT_PAIRS.iter().chain(MORE_INPUT_PAIRS.iter().filter(|_| !is_literal));
        if let Some([first, second]) = pairs.find(|pair| fills.is_empty() && pair.iter().all(has)) {
            return Self::compose(&format!("{{{first}}}\n\n{{{second}}}"), find).map(Some);
        }
        let column = match fills.iter().find(is_likely) {
            Some((_, column)) => Some(column.clone()),
            None => {
                let remedy = "Name the input with --input-field, or join several with --prompt";
                let found = find.by_default_name(INPUT_NAMES, taken, remedy)?;
                found.or_else(|| fills.first().map(|(_, column)| column.clone()))
            }
        };
        Ok(column.or_else(|| find.only_remaining(taken)).map(Input::Column))
    }

    /// Finds the placeholder that takes the input. If the skill has other placeholders too, the
    /// input is composed from all of them, so that rows are told apart by all of them.
    fn place_input(&mut self, placeholders: &[String]) {
        let holder = match &self.input {
            Input::Column(input) => self.fills.iter().position(|(_, column)| column == input),
            Input::Composed(..) => None,
        };
        self.input_placeholder = match holder {
            Some(at) if self.fills.len() == 1 => Some(self.fills.remove(at).0),
            Some(at) => {
                let lines: Vec<String> =
                    self.fills.iter().map(|(name, _)| format!("{name}: {{{name}}}")).collect();
                self.input = Input::Composed(lines.join("\n"), self.fills.clone());
                Some(self.fills[at].0.clone())
            }
            None => {
                let is_free = self.fills.iter().all(|(name, _)| name != INPUT);
                placeholders.iter().find(|name| *name == INPUT && is_free).cloned()
            }
        };
    }

    fn input_columns(&self) -> Vec<&Column> {
        match &self.input {
            Input::Column(column) => vec![column],
            Input::Composed(_, columns) => columns.iter().map(|(_, column)| column).collect(),
        }
    }

    fn shown_columns(&self) -> impl Iterator<Item = &Column> {
        self.input_columns().into_iter().chain(self.fills.iter().map(|(_, column)| column))
    }

    /// Whether the input is the column at `index`, with nothing added.
    pub fn has_sole_input(&self, index: usize) -> bool {
        self.options.is_none() && matches!(&self.input, Input::Column(it) if it.index == index)
    }

    /// The target column's name, without its case and spacing.
    pub fn target_name(&self) -> String {
        loose_name(&self.target.name)
    }

    /// Whether the targets are promptfoo's assertions.
    pub fn has_assertions(&self) -> bool {
        self.target.name.to_lowercase().starts_with("__expected")
    }

    pub fn has_labels(&self) -> bool {
        self.label.is_some()
    }

    pub fn describe(&self, table: &Table, summary: &mut RowsSummary) {
        let options = self.options.iter().flat_map(Options::columns);
        let mut inputs: Vec<&Column> = Vec::new();
        for column in self.shown_columns().chain(options) {
            inputs.extend((!inputs.contains(&column)).then_some(column));
        }
        let unused = self.unused_columns(table).into_iter().filter(|_| !self.has_tests);
        summary.unused = unused.map(|column| column.name).collect();
        summary.input = Vec::from_iter(inputs.iter().map(|column| &*column.name)).join(", ");
        summary.target.clone_from(&self.target.name);
        summary.group = self.group.as_ref().map(|column| column.name.clone());
    }

    /// Returns the usable rows, and the line numbers of those that were skipped.
    pub fn rows(
        &self,
        table: &Table,
        flags: &RowOptions,
    ) -> Result<(Vec<Row>, Vec<usize>), ParseError> {
        let (mut rows, mut skipped) = (Vec::with_capacity(table.records.len()), Vec::new());
        let inputs = self.input_columns();
        let hint =
            if table.is("xlsx") { ", or is merged, or has a formula with no result" } else { "" };
        let is_chosen = |at: usize| {
            at == self.target.index
                || matches!(&self.input, Input::Column(input) if input.index == at)
        };
        let others = table.columns.iter().enumerate().filter(|(at, name)| {
            (!is_chosen(*at) || flags.has_script_scorer()) && !name.is_empty()
        });
        let others: Vec<(usize, String)> =
            others.map(|(at, name)| (at, loose_name(name))).collect();
        for (number, record) in (1..).zip(&table.records) {
            let is_empty = |column: &&Column| cell(column, record).is_empty();
            let empty_column =
                Some(inputs[0]).filter(|_| inputs.iter().all(is_empty)).or(Some(&self.target)
                    .filter(|target| is_empty(target) && !flags.is_target_optional()));
            match empty_column {
                None => {
                    let saved = flags.application.map(|_| table.saved_row(number - 1));
                    rows.push(Row { saved, ..self.row(record, number, &others)? });
                }
                Some(_) if flags.skip_unusable => skipped.push(record.line),
                Some(Column { name, .. }) => {
                    let fault = format!(
                        "`{name}` is empty{hint}. Fill it in, or leave such rows out with --skip-unusable"
                    );
                    return Err(ParseError::at(record.line, fault));
                }
            }
        }
        if rows.is_empty() {
            return Err(ParseError::whole(
                "has no row with both an input and a target. Check the columns",
            ));
        }
        Ok((rows, skipped))
    }

    fn row(
        &self,
        record: &Record,
        number: usize,
        others: &[(usize, String)],
    ) -> Result<Row, ParseError> {
        let mut input = match &self.input {
            Input::Column(column) => cell(column, record),
            Input::Composed(text, columns) => fill(text, |name| {
                columns
                    .iter()
                    .find(|(placeholder, _)| placeholder == name)
                    .map(|(_, column)| cell(column, record))
            })
            .trim()
            .to_owned(),
        };
        let field = |name: &String, value| Field { name: name.clone(), value };
        let mut fills: Vec<Field> =
            self.fills.iter().map(|(name, column)| field(name, cell(column, record))).collect();
        let mut target = cell(&self.target, record);
        if let Some(options) = &self.options {
            let (list, letter) = options.present(record, &target, &input)?;
            let holder =
                fills.iter_mut().find(|fill| Some(&fill.name) == self.input_placeholder.as_ref());
            holder.into_iter().for_each(|fill| fill.value += &list);
            (input, target) = (input + &list, letter);
        }
        let class = |column: &Option<Column>| {
            let text = cell(column.as_ref()?, record).to_lowercase();
            Some(text).filter(|text| !text.is_empty())
        };
        let other =
            |(at, name): &(usize, String)| Some(field(name, record.cells.get(*at)?.clone()));
        Ok(Row {
            line: record.line,
            number,
            input,
            target,
            others: others.iter().filter_map(other).collect(),
            fills,
            group: class(&self.group),
            label: class(&self.label),
            saved: None,
            chat: None,
        })
    }
}
