//! Recovering a finishing order from clues that allow exactly one.

use rase_answers::{choose, listed, without_echo};
use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

const PLACES: [&str; 7] = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh"];

pub struct Ordering;

#[derive(Serialize, Deserialize)]
pub struct Race {
    order: Vec<String>,
    asked: usize,
}

impl Task for Ordering {
    type Key = Race;

    fn describe() -> Info {
        Info::new("ordering-puzzles", "reasoning", "Work out who finished where, from clues")
            .optional()
    }

    fn generate(source: &mut Source) -> Result<Instance<Race>, String> {
        let order = source.pick_several(&crate::PEOPLE, source.by_level(4, 5, 7));
        // A clue for each pair of neighbours fixes the order.
        let mut clues: Vec<String> = order
            .windows(2)
            .map(|pair| match source.index(3) {
                0 => format!("{} finished before {}.", pair[0], pair[1]),
                1 => format!("{} finished after {}.", pair[1], pair[0]),
                _ => format!("{} was slower than {}.", pair[1], pair[0]),
            })
            .collect();
        source.shuffle(&mut clues);
        let asked = source.index(order.len());
        let runners = crate::PEOPLE.iter().filter(|name| order.contains(name));
        let prompt = format!(
            "Solve this puzzle. End with a line that reads \"Answer:\" and one name.\n\n\
             {} ran a race, with no ties. {} Who finished {}?",
            listed(runners, "and"),
            clues.join(" "),
            PLACES[asked]
        );
        Ok(Instance::new(
            prompt,
            Race { order: order.into_iter().map(str::to_owned).collect(), asked },
        ))
    }

    fn evaluate(instance: &Instance<Race>, answer: &str, _: &Config) -> Verdict {
        let Race { order, asked } = &instance.key;
        let given = choose(&without_echo(answer, &instance.prompt), &crate::PEOPLE);
        let working = format!("The order is {}.", order.join(", "));
        Verdict::against(&order[*asked], given)
            .explaining(&working)
            .expecting(format!("{working}\nAnswer: {}", order[*asked]))
    }

    fn samples(instance: &Instance<Race>) -> Samples {
        let Race { order, asked } = &instance.key;
        let (name, place) = (&order[*asked], PLACES[*asked]);
        let others = order.iter().filter(|other| *other != name);
        Samples {
            good: vec![
                format!("The order is {}.\nAnswer: {name}", order.join(", ")),
                format!("The order must be {}. So {name} finished {place}.", order.join(" > ")),
                format!("{name} came {place}."),
            ],
            bad: others.map(|other| format!("Answer: {other}")).collect(),
        }
    }
}
