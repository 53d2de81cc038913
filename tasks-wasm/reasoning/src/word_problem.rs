//! Arithmetic over several steps, told as a story.

use rase_answers::{final_number, show_number, without_echo};
use rase_sdk::{Config, Info, Instance, Level, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

const THINGS: [&str; 8] =
    ["marbles", "stamps", "beads", "shells", "cards", "buttons", "coins", "stickers"];

pub struct WordProblem;

#[derive(Serialize, Deserialize)]
pub struct Solution {
    working: Vec<String>,
    total: i64,
}

/// One turn of the story: its sentence, its sum, and the new total.
fn event(source: &mut Source, name: &str, things: &str, total: i64) -> (String, String, i64) {
    let shares: Vec<i64> = (2..=5).filter(|parts| total % parts == 0 && total > *parts).collect();
    match source.index(5) {
        0 if total > 4 => {
            let lost = source.number(2..=total / 2);
            (
                format!("{name} gives away {lost} {things}."),
                format!("{total} - {lost}"),
                total - lost,
            )
        }
        1 if !shares.is_empty() => {
            let parts = source.pick(&shares);
            let told =
                format!("{name} splits them all into {parts} equal piles and keeps only one pile.");
            (told, format!("{total} / {parts}"), total / parts)
        }
        2 if total < 200 => {
            (format!("{name} doubles the collection."), format!("{total} * 2"), total * 2)
        }
        3 => {
            let (bags, each) = (source.number(2..=6), source.number(3..=12));
            let told = format!("{name} buys {bags} bags with {each} {things} in each.");
            (told, format!("{total} + {bags} * {each}"), total + bags * each)
        }
        _ => {
            let found = source.number(3..=40);
            (format!("{name} finds {found} more."), format!("{total} + {found}"), total + found)
        }
    }
}

impl Task for WordProblem {
    type Key = Solution;

    fn describe() -> Info {
        Info::new("word-problems", "reasoning", "Solve a word problem of several steps").optional()
    }

    fn generate(source: &mut Source) -> Result<Instance<Solution>, String> {
        let people = source.pick_several(&crate::PEOPLE, 2);
        let (name, things) = (people[0], source.pick(&THINGS));
        let mut total = source.number(8..=60);
        let mut story = vec![format!("{name} has {total} {things}.")];
        if source.level == Level::Hard {
            story.push(format!("{} has {}.", people[1], source.number(8..=60)));
        }
        let mut working = Vec::new();
        for _ in 0..source.by_level(2, 3, 6) {
            let (told, sum, next) = event(source, name, things, total);
            story.push(format!("Then {told}"));
            working.push(format!("{sum} = {next}"));
            total = next;
        }
        let prompt = format!(
            "Solve this problem. End with a line that reads \"Answer:\" and the number.\n\n\
             {} How many {things} does {name} have now?",
            story.join(" ")
        );
        Ok(Instance::new(prompt, Solution { working, total }))
    }

    fn evaluate(instance: &Instance<Solution>, answer: &str, _: &Config) -> Verdict {
        let Solution { working, total } = &instance.key;
        let given = final_number(&without_echo(answer, &instance.prompt), &instance.prompt);
        Verdict::against(&total.to_string(), given.map(show_number).as_deref())
            .explaining(&format!("The steps are {}.", working.join("; ")))
            .expecting(format!("{}\nAnswer: {total}", working.join("\n")))
    }

    fn samples(instance: &Instance<Solution>) -> Samples {
        let Solution { working, total } = &instance.key;
        Samples {
            good: vec![
                format!("{}\nAnswer: {total}", working.join("\n")),
                format!("First {}. So there are **{total}** in the end.", working.join(", then ")),
                format!("\\boxed{{{total}}}"),
                total.to_string(),
            ],
            bad: vec![format!("Answer: {}", total + 1), format!("It comes to {total}7.")],
        }
    }
}
