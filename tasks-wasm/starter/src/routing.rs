//! Routing a ticket to a desk whose name does not say what it handles.

use rase_answers::{choose, listed, without_echo};
use rase_sdk::{Config, Info, Instance, Level, Samples, Source, Task, Verdict};

struct Desk {
    name: &'static str,
    handles: &'static str,
    complaints: [&'static str; 6],
}

const DESKS: [Desk; 4] = [
    Desk {
        name: "Amber",
        handles: "payments",
        complaints: [
            "I was charged twice for my {item}.",
            "The bill for my {item} is too high.",
            "You charged my card extra for the {item}.",
            "I paid too much for my {item}.",
            "The invoice for my {item} has the wrong price.",
            "My payment for the {item} was taken twice.",
        ],
    },
    Desk {
        name: "Jade",
        handles: "deliveries",
        complaints: [
            "My {item} has not arrived yet.",
            "The courier lost my {item}.",
            "The delivery of my {item} is late.",
            "My {item} was delivered to the wrong house.",
            "I am still waiting for my {item} to arrive.",
            "The parcel with my {item} never came.",
        ],
    },
    Desk {
        name: "Onyx",
        handles: "faulty goods",
        complaints: [
            "My {item} is broken.",
            "My {item} stopped working.",
            "There is a crack in my {item}.",
            "My {item} will not turn on.",
            "A part broke off my {item}.",
            "My {item} makes a noise and does not work.",
        ],
    },
    Desk {
        name: "Pearl",
        handles: "accounts",
        complaints: [
            "I cannot log in to review my {item}.",
            "I forgot the password for my {item} account.",
            "My account was locked after I viewed a {item}.",
            "The login page fails when I look up my {item}.",
            "I need a new password to register my {item}.",
            "I cannot sign in to see my {item}.",
        ],
    },
];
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
    }

    fn generate(source: &mut Source) -> Result<Instance<String>, String> {
        let desks = &DESKS[..source.by_level(2, 3, 4)];
        let desk = &desks[source.index(desks.len())];
        let complaint = source.pick(&desk.complaints).replace("{item}", source.pick(&GOODS));
        let aside = if source.level == Level::Hard { source.pick(&ASIDES) } else { "" };
        let prompt = format!(
            "Which of our desks takes this ticket: {}? Reply with only the desk's name.\n\
             Ticket: {}{complaint}{aside}{}",
            listed(desks.iter().map(|desk| desk.name), "or"),
            source.pick(&OPENINGS),
            source.pick(&CLOSINGS),
        );
        let variant = Some(desk.handles.to_owned());
        Ok(Instance { variant, ..Instance::new(prompt, desk.name.to_owned()) })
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
