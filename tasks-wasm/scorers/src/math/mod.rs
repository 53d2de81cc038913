//! The final answer has the target's mathematical value, however either is written.

mod notation;
mod parser;
mod value;

use rase_answers::{Words, after_marker};
use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

use self::notation::{Expression, boxed};
use crate::{
    exact::statements,
    number,
    reply::{own_part, said},
    target::quoted,
};

pub struct Math;

#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    answer: String,
    /// As the row has it, which may be a whole worked solution.
    text: String,
}

impl Task for Math {
    type Key = Target;

    fn describe() -> Info {
        Info::new(
            "math",
            "scorers",
            "The final answer has the value of the target, in LaTeX or not",
        )
        .max_reply_tokens(1024)
        .reads_rows()
    }

    fn generate(source: &mut Source) -> Result<Instance<Target>, String> {
        let text = source.field("target")?.trim().to_owned();
        let marked = || text.rsplit("####").next().unwrap_or_default().trim().to_owned();
        let answer = boxed(&text).unwrap_or_else(marked);
        if answer.is_empty() {
            return Err("the target's box is empty".to_owned());
        }
        Ok(Instance::new(source.field("input")?, Target { answer, text }))
    }

    fn evaluate(instance: &Instance<Target>, reply: &str, _: &Config) -> Verdict {
        let Target { answer, text } = &instance.key;
        let (wanted, given) = (Expression::read(answer), answers_in(reply, &instance.prompt));
        let shown = match given.iter().any(|given| wanted.is_met_by(&Expression::read(given))) {
            true => Some(answer.clone()),
            false => given.first().and_then(|given| quoted(given)),
        };
        Verdict::against(answer, shown.as_deref()).expecting(text)
    }

    fn samples(instance: &Instance<Target>) -> Samples {
        let right = &instance.key.answer;
        Samples {
            good: vec![
                format!("That took 2 steps, and gives $\\boxed{{{right}}}$."),
                right.clone(),
            ],
            bad: vec![r"\boxed{-987 \pi}".to_owned(), "I cannot tell.".to_owned()],
        }
    }
}

/// The parts of a reply that can be meant as its answer, the likeliest first.
fn answers_in(reply: &str, prompt: &str) -> Vec<String> {
    let said = said(reply);
    if let Some(answer) = boxed(said) {
        return vec![answer];
    }
    let mut found = Vec::from_iter(statements(said).into_iter().map(str::to_owned));
    let conclusion =
        after_marker(said).map_or(said.lines().next_back(), |tail| tail.lines().next());
    found.extend(conclusion.and_then(last_formula));
    if let Some(at) = found.iter().position(|text| Expression::read(text).is_mathematics()) {
        found[..=at].rotate_right(1);
    } else if let Some(number) = number::given(&own_part(reply, prompt), prompt) {
        found.insert(0, number.to_string());
    }
    found
}

/// The last formula between dollars in a line, unless the line offers another or denies it.
fn last_formula(line: &str) -> Option<String> {
    let line = line.replace(r"\$", "").replace("$$", "$").replace(r"\(", "$").replace(r"\)", "$");
    let mut parts = line.rsplit('$').skip(1);
    let (formula, before) = (parts.next()?, Words::of(parts.next()?));
    let is_listed = before.len() <= 1 && parts.next().is_some();
    let is_doubted = before.is_negated(before.len(), 2) || before.has("or|either|maybe");
    (!is_listed && !is_doubted).then(|| formula.to_owned())
}

/// The value of a real constant such as `2\sqrt{9}`. It is `None` for anything else.
pub fn constant(text: &str) -> Option<f64> {
    Expression::read(text).constant()
}

/// If a reply's box holds mathematical notation, the number that it comes to, if any.
pub fn boxed_number(reply: &str) -> Option<Option<f64>> {
    const NOTATION: [&str; 9] = ["sqrt", "√", "!", r"\pm", "±", "pi", "π", "frac", "^"];
    let has_notation = |text: &String| NOTATION.iter().any(|sign| text.contains(sign));
    let expression = Expression::read(&boxed(said(reply)).filter(has_notation)?);
    expression.is_mathematics().then(|| expression.constant())
}

#[cfg(test)]
mod tests;
