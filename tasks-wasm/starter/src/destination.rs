//! Reading a short message for the one city that matters.

use rase_answers::{choose, without_echo};
use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};

const CITIES: [&str; 30] = [
    "Oslo", "Lima", "Cairo", "Tokyo", "Dublin", "Madrid", "Vienna", "Prague", "Lisbon", "Boston",
    "Denver", "Sydney", "Nairobi", "Seoul", "Toronto", "Mumbai", "Athens", "Warsaw", "Zurich",
    "Havana", "Manila", "Dallas", "Munich", "Naples", "Glasgow", "Lagos", "Quito", "Perth",
    "Osaka", "Geneva",
];
const GOODS: [&str; 8] = ["lamp", "book", "chair", "phone", "kettle", "coat", "bike", "desk"];

// {to} is the destination; {a} and {b} are other cities.
const EASY: &[&str] = &[
    "Send the {item} from {a} to {to}.",
    "The {item} goes to {to}, from {a}.",
    "I am in {a}. Post the {item} to {to}.",
];
const MEDIUM: &[&str] = &[
    "Send the {item} to {a}. No, wait, make that {to}.",
    "I moved to {to} from {a}, so send the {item} to my new home.",
    "I left {a} for {to}. Send the {item} to where I live now.",
    "The {item} is for my aunt in {to}. Send the bill to {a}.",
    "Send the bill to {a} and the {item} to {to}.",
    "The {item} is stuck in {a} on its way to {to}.",
];
const HARD: &[&str] = &[
    "Send the {item} to {a}. No, {b}. Sorry, {to} after all.",
    "I live in {a} and work in {to}. My son is in {b}. Send the {item} to my office.",
    "The {item} left {a} for {b}, but forward it to {to}. Do not return it to {a}.",
    "Mum is in {to}, Dad in {a}, and I am in {b}. The {item} is for her.",
];

pub struct Destination;

impl Task for Destination {
    type Key = String;

    fn describe() -> Info {
        crate::describe("destination", "Find the city that a parcel must reach")
    }

    fn generate(source: &mut Source) -> Result<Instance<String>, String> {
        let cities = source.pick_several(&CITIES, 3);
        let message = source
            .pick(source.by_level(EASY, MEDIUM, HARD))
            .replace("{item}", source.pick(&GOODS))
            .replace("{to}", cities[0])
            .replace("{a}", cities[1])
            .replace("{b}", cities[2]);
        let prompt = format!(
            "Which city must the goods end up in? Reply with only the city.\nMessage: {message}"
        );
        Ok(Instance::new(prompt, cities[0].to_owned()))
    }

    fn evaluate(instance: &Instance<String>, answer: &str, _: &Config) -> Verdict {
        Verdict::against(&instance.key, choose(&without_echo(answer, &instance.prompt), &CITIES))
    }

    fn samples(instance: &Instance<String>) -> Samples {
        let others = CITIES.iter().filter(|&&c| c != instance.key && instance.prompt.contains(c));
        Samples {
            good: crate::phrasings("destination", &instance.key),
            bad: others.map(|&city| city.to_owned()).collect(),
        }
    }
}
