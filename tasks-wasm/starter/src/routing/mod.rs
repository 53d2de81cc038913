//! Routing a ticket to a desk whose name does not say what it handles.

mod desks;

use rase_answers::{choose, listed, without_echo};
use rase_sdk::{Config, Info, Instance, Level, Samples, Source, Task, Verdict};

use self::desks::DESKS;

const GOODS: [&str; 24] = [
    "lamp", "printer", "kettle", "phone", "laptop", "camera", "toaster", "radio", "drill", "fan",
    "heater", "monitor", "blender", "speaker", "tablet", "watch", "router", "scanner", "oven",
    "fridge", "razor", "mixer", "torch", "keyboard",
];
const OPENINGS: [&str; 6] =
    ["", "Hello. ", "Hi there. ", "Help! ", "Good morning. ", "Dear shop, "];
const CLOSINGS: [&str; 5] = ["", " Thanks.", " Please help.", " What now?", " Call me."];
const ASIDES: [&str; 3] = [" I like your shop.", " Last year all went well.", " It was a gift."];

pub struct Routing;

impl Task for Routing {
    type Key = String;

    fn describe() -> Info {
        crate::describe("ticket-routing", "Route a ticket by a convention that feedback reveals")
            .version("2")
    }

    fn generate(source: &mut Source) -> Result<Instance<String>, String> {
        let desks = &DESKS[..source.by_level(4, 4, 6)];
        let desk = &desks[source.index(desks.len())];
        let wording = source.pick(&Vec::from_iter(desk.wordings.lines()));
        let complaint = wording.replace("{item}", source.pick(&GOODS));
        let [opening, closing] = match source.level {
            Level::Easy => ["", ""],
            _ => [source.pick(&OPENINGS), source.pick(&CLOSINGS)],
        };
        let aside = if source.level == Level::Hard { source.pick(&ASIDES) } else { "" };
        let prompt = format!(
            "Which of our desks takes this ticket: {}? Reply with only the desk's name.\n\
             Ticket: {opening}{complaint}{aside}{closing}",
            listed(desks.iter().map(|desk| desk.name), "or"),
        );
        let variant = Some(desk.handles.to_owned());
        // Tickets in one wording stay in one split, so a sealed ticket is new to the skill.
        let group = Some(wording.to_owned());
        Ok(Instance { group, variant, ..Instance::new(prompt, desk.name.to_owned()) })
    }

    fn evaluate(instance: &Instance<String>, answer: &str, _: &Config) -> Verdict {
        let given = choose(&without_echo(answer, &instance.prompt), &DESKS.map(|desk| desk.name));
        let handles = instance.variant.as_deref().unwrap_or("these");
        Verdict::against(&instance.key, given)
            .explaining(&format!("{} takes tickets about {handles}.", instance.key))
    }

    fn samples(instance: &Instance<String>) -> Samples {
        let others = DESKS.iter().filter(|desk| desk.name != instance.key);
        Samples {
            good: crate::phrasings("desk", &instance.key),
            bad: others.map(|desk| desk.name.to_owned()).collect(),
        }
    }
}
