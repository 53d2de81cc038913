//! Picking one date out of a note and writing it in ISO form.

use rase_answers::{single, without_echo};
use rase_sdk::{Config, Info, Instance, Level, Samples, Source, Task, Verdict};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

pub struct DueDate;

#[derive(Clone, Copy)]
struct Date {
    year: i64,
    month: i64,
    day: i64,
}

impl Date {
    fn iso(self) -> String {
        format!("{}-{:02}-{:02}", self.year, self.month, self.day)
    }

    fn in_words(self, source: &mut Source) -> String {
        let Self { year, day, .. } = self;
        let month = MONTHS[self.month as usize - 1];
        match source.index(3) {
            0 => format!("{day} {month} {year}"),
            1 => format!("{month} {day}, {year}"),
            _ => format!("{day} {} {year}", &month[..3]),
        }
    }
}

impl Task for DueDate {
    type Key = String;

    fn describe() -> Info {
        crate::describe("due-date", "Find when an invoice is due, and write it as YYYY-MM-DD")
    }

    fn generate(source: &mut Source) -> Result<Instance<String>, String> {
        let (year, month) = (source.number(2005..=2034), source.number(1..=9));
        let sent = Date { year, month, day: source.number(1..=28) };
        let due = Date { year, month: month + source.number(1..=3), day: source.number(1..=28) };
        let (sent_text, due_text) = (sent.in_words(source), due.in_words(source));
        let (note, key) = match (source.level, source.chance(0.5)) {
            (Level::Easy, _) => (format!("Please pay by {due_text}."), due),
            (Level::Medium, true) => (format!("Sent {sent_text}, pay by {due_text}."), due),
            (Level::Medium, false) => (format!("Pay by {due_text}. Sent {sent_text}."), due),
            (Level::Hard, _) => {
                let days = source.number(2..=9);
                let sent = Date { day: sent.day.min(28 - days), ..sent };
                let note = format!("Sent {}, pay {days} days later.", sent.in_words(source));
                (note, Date { day: sent.day + days, ..sent })
            }
        };
        let prompt = format!(
            "When is this invoice due? Reply with only the date, as YYYY-MM-DD.\nNote: {note}"
        );
        Ok(Instance::new(prompt, key.iso()))
    }

    fn evaluate(instance: &Instance<String>, answer: &str, _: &Config) -> Verdict {
        let given = single(&without_echo(answer, &instance.prompt), iso_dates);
        Verdict::against(&instance.key, given.as_deref()).explaining("Write it as YYYY-MM-DD.")
    }

    fn samples(instance: &Instance<String>) -> Samples {
        Samples {
            good: crate::phrasings("due date", &instance.key),
            bad: vec![format!("1999{}", &instance.key[4..]), "Some time in spring.".to_owned()],
        }
    }
}

fn iso_dates(sentence: &str) -> Vec<String> {
    let is_date = |token: &&str| token.split('-').map(str::len).eq([4, 2, 2]);
    let tokens = sentence.split(|c: char| !c.is_ascii_digit() && c != '-');
    tokens.filter(is_date).map(str::to_owned).collect()
}
