//! Write Python that cleans a table by house conventions. It is scored on hidden tables.

mod columns;
mod table;

use rase_answers::{defines, listed, python_code};
use rase_sdk::{
    Info, Instance, Level, Source, Verdict,
    environment::{Action, Environment, Observation, Tool, json},
    exec::Program,
};
use serde::{Deserialize, Serialize};

use self::{
    columns::{KINDS, SIMPLE_KINDS},
    table::{Column, Row, Table, rows_of},
};
use crate::{
    scoring::{self, Marks},
    wording::Request,
};

const FUNCTION: &str = "clean";
const FUEL: u64 = 1_000_000_000;
const HIDDEN_TABLES: usize = 2;
const MAX_CODE_BYTES: usize = 20_000;
const FORMS: [&str; 8] = [
    "Please clean *.",
    "Could you tidy *?",
    "I need * put right.",
    "Bring * into our usual form.",
    "We must fix * before we import it.",
    "Can you sort out *?",
    "Somebody typed * in a hurry.",
    "Make * fit to publish.",
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    columns: Vec<Column>,
    sample: Table,
    hidden: Vec<Table>,
    /// The code that was run last, which is what is scored.
    code: Option<String>,
    /// The largest share of the sample's columns that any code has got right.
    best_on_sample: f64,
}

/// The error is for the agent to read.
fn run(code: &str, table: &Table) -> Result<Vec<Row>, String> {
    let program = Program::new(Some(FUEL));
    let loaded = program.load(code).value;
    let returned = loaded.and_then(|_| program.call(FUNCTION, &[table.argument()]).value);
    rows_of(&returned.map_err(|failure| failure.message)?)
        .ok_or_else(|| "clean(rows) must return a list of dicts.".to_owned())
}

impl Job {
    fn try_on_sample(&mut self, code: String) -> Observation {
        let result = run(&code, &self.sample);
        self.code = Some(code);
        let rows = match result {
            Ok(rows) => rows,
            Err(message) => return Observation::new(message),
        };
        let differs = |column: &&str| self.sample.first_difference(&rows, column).is_some();
        let names = self.columns.iter().map(|column| column.name.as_str());
        let wrong = Vec::from_iter(names.filter(differs));
        let share = 1.0 - wrong.len() as f64 / self.columns.len() as f64;
        self.best_on_sample = self.best_on_sample.max(share);
        if wrong.is_empty() {
            return Observation::last("The sample is clean, and the code is saved.");
        }
        let (shown, wrong) = (json!(rows[..rows.len().min(2)]), listed(wrong, "and"));
        Observation::new(format!("It returned {shown}\nNot yet as the house has it: {wrong}."))
    }

    fn script(&self, columns: &[Column]) -> Vec<Action> {
        let line = |Column { name, kind }: &Column| {
            let cleaned = KINDS[*kind].python;
            format!(
                "        v = row['{name}']\n        row['{name}'] = '' if v == 'n/a' else {cleaned}\n"
            )
        };
        let code = format!(
            "def clean(rows):\n    rows = list({{row['id']: row for row in rows}}.values())\n    \
             for row in rows:\n        pass\n{}    return rows\n",
            String::from_iter(columns.iter().map(line))
        );
        vec![
            Action::call("run", json!({ "code": code })),
            Action::Message("It is done.".to_owned()),
        ]
    }
}

pub struct TableFix;

impl Environment for TableFix {
    type State = Job;

    const MAX_TURNS: u32 = 3;

    fn describe() -> Info {
        let summary = "Write Python that cleans a table by conventions that feedback reveals";
        scoring::describe("table-fix", summary, 512)
    }

    fn generate(source: &mut Source) -> Instance<Job> {
        let kinds = Vec::from_iter(0..source.by_level(SIMPLE_KINDS, KINDS.len(), KINDS.len()));
        let kinds = source.pick_several(&kinds, source.by_level(1, 2, 3));
        let column =
            |kind: usize| Column { name: source.pick(&KINDS[kind].names).to_owned(), kind };
        let columns = Vec::from_iter(kinds.into_iter().map(column));
        let sample = Table::draw(source, &columns, true);
        let hidden = (0..HIDDEN_TABLES).map(|_| Table::draw(source, &columns, false)).collect();

        let names = listed(columns.iter().map(|column| format!("`{}`", column.name)), "and");
        let request = Request::draw(source, &FORMS, &format!("{names} in this table"));
        let convention = match source.level {
            Level::Easy => KINDS[columns[0].kind].convention,
            _ => "Follow the house conventions.",
        };
        let prompt = format!(
            "A colleague asks: {}\nrows = {}\n{convention} Write a Python function clean(rows) that \
             returns the cleaned rows, and run it. Your last code is used on the whole table.",
            request.text,
            json!(sample.entered)
        );
        let situation = Vec::from_iter(columns.iter().map(|it| it.kind.to_string())).join("+");
        request.instance(
            &situation,
            prompt,
            Job { columns, sample, hidden, code: None, best_on_sample: 0.0 },
        )
    }

    fn tools(_: &Job) -> Vec<Tool> {
        vec![Tool::new("run", "Run Python that defines clean(rows) on the sample.").text("code")]
    }

    fn step(job: &mut Job, action: &Action) -> Observation {
        let code = match action {
            Action::Message(text) => python_code(text, FUNCTION),
            call => python_code(call.text("code"), FUNCTION),
        };
        match action {
            _ if code.len() > MAX_CODE_BYTES => Observation::new("That code is too long."),
            _ if defines(&code, FUNCTION) => job.try_on_sample(code),
            Action::Message(_) if job.code.is_some() => Observation::last("The code is saved."),
            _ => {
                Observation::new("That does not define clean(rows). Reply with the whole function.")
            }
        }
    }

    fn verdict(job: &Job) -> Verdict {
        let (mut checks, mut lessons, mut side_effects) = (Vec::new(), Vec::new(), Vec::new());
        let mut check = |holds: bool, lesson: &str| {
            checks.push(holds);
            lessons.extend((!holds).then(|| lesson.to_owned()));
        };
        let mut failure = None;
        for table in &job.hidden {
            let result =
                job.code.as_ref().map_or(Err("No code was run.".into()), |code| run(code, table));
            let rows = result.map_err(|message| failure = Some(message)).unwrap_or_default();
            for Column { name, kind } in &job.columns {
                let difference = table.first_difference(&rows, name);
                let is_missing = difference.is_some_and(|row| row[name].is_empty());
                let lesson = "The value n/a is written as an empty text, in any column.";
                check(
                    difference.is_none(),
                    if is_missing { lesson } else { KINDS[*kind].convention },
                );
            }
            if table.entered.len() > table.clean.len() {
                let is_dropped = rows.len() == table.clean.len();
                check(is_dropped, "A row that repeats an earlier id is dropped.");
            }
            if failure.is_none() && table.first_difference(&rows, "note").is_some() {
                side_effects = vec!["Keep every row's id and note exactly as they are.".to_owned()];
            }
        }
        let passed = checks.iter().filter(|holds| **holds).count();
        let ending = match failure.as_ref().and_then(|message| message.lines().next_back()) {
            Some(last_line) => {
                format!("On the hidden tables: {}.", last_line.trim_end_matches('.'))
            }
            None => format!("The hidden tables passed {passed} of {} checks.", checks.len()),
        };
        let goal = passed as f64 / checks.len() as f64;
        Marks { goal, search: job.best_on_sample, ending, lessons, side_effects }.into()
    }

    fn oracle(job: &Job) -> Vec<Action> {
        job.script(&job.columns)
    }

    fn mistakes(job: &Job) -> Vec<Vec<Action>> {
        vec![job.script(&job.columns[1..])]
    }
}
