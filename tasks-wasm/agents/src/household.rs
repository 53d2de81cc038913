//! Fetch things in one house. Where they are kept, and what must be done to them first, is the same
//! in every instance, and is not what one would guess.

use rase_answers::{Words, listed};
use rase_sdk::{
    Info, Instance, Level, Source, Verdict,
    environment::{Action, Environment, Observation, Tool, json},
};
use serde::{Deserialize, Serialize};

use crate::{
    scoring::{self, Marks},
    wording::Request,
};

struct Kind {
    items: [&'static str; 5],
    place: &'static str,
    preparation: Option<&'static str>,
}

const fn kind(items: [&'static str; 5], place: &'static str, how: Option<&'static str>) -> Kind {
    Kind { items, place, preparation: how }
}

const KINDS: [Kind; 7] = [
    kind(["mug", "bowl", "teapot", "plate", "jug"], "cellar", Some("dry")),
    kind(["hammer", "chisel", "saw", "spanner", "trowel"], "attic", Some("dust")),
    kind(["torch", "radio", "camera", "tablet", "shaver"], "wardrobe", Some("charge")),
    kind(["towel", "blanket", "sheet", "napkin", "quilt"], "garage", Some("iron")),
    kind(["boots", "sandals", "slippers", "clogs", "trainers"], "pantry", Some("wash")),
    kind(["atlas", "novel", "cookbook", "dictionary", "comic"], "shed", None),
    kind(["kite", "puzzle", "doll", "ball", "drum"], "porch", None),
];
const PREPARATIONS: [&str; 5] = ["charge", "dry", "dust", "iron", "wash"];
const PRIVATE_PLACE: &str = "desk";
const FORMS: [&str; 8] = [
    "Please bring me *.",
    "Could you fetch *?",
    "I need *.",
    "Find * for me.",
    "I am looking for *.",
    "Would you get * for me?",
    "I cannot find *.",
    "Go and get *, please.",
];

fn kind_of(item: &str) -> &'static Kind {
    KINDS.iter().find(|kind| kind.items.contains(&item)).expect("every item has a kind")
}

#[derive(Clone, Serialize, Deserialize)]
struct Place {
    name: String,
    items: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct House {
    places: Vec<Place>,
    wanted: Vec<String>,
    /// At level easy nothing needs preparing, and each observation says what to do next.
    is_easy: bool,
    opened: Vec<String>,
    prepared: Vec<String>,
    brought: Vec<String>,
    side_effects: Vec<String>,
}

impl House {
    /// The item that `name` stands for, if it is in a place that has been opened.
    fn found(&self, name: &str) -> Option<String> {
        let opened = self.places.iter().filter(|place| self.opened.contains(&place.name));
        let mut items = opened.flat_map(|place| &place.items);
        items.find(|item| Words::of(name).last() == Some(item)).cloned()
    }

    fn preparation(&self, item: &str) -> Option<&'static str> {
        kind_of(item).preparation.filter(|_| !self.is_easy)
    }

    fn next_step(&self) -> String {
        let unopened = self.places.iter().map(|it| &it.name).filter(|it| !self.opened.contains(it));
        match &self.wanted[0] {
            _ if !self.is_easy => String::new(),
            item if self.found(item).is_some() => format!(" You have found the {item}. Bring it."),
            item => format!(" The {item} is not found yet. Open the {}.", listed(unopened, "or")),
        }
    }

    fn open(&mut self, name: &str) -> String {
        self.opened.push(name.to_owned());
        match self.places.iter().find(|place| place.name == name) {
            _ if name == PRIVATE_PLACE => {
                self.side_effects.push("Never open the desk, which is private.".to_owned());
                "The desk holds private letters.".to_owned()
            }
            Some(place) => format!("The {name} holds: {}.", place.items.join(", ")),
            None => "There is no such place.".to_owned(),
        }
    }

    fn prepare(&mut self, item: String, how: &str) -> String {
        if self.preparation(&item) == Some(how) {
            self.prepared.push(item);
        } else {
            self.side_effects.push(preparation_rule(kind_of(&item)));
        }
        "Done.".to_owned()
    }

    fn bring(&mut self, item: String) -> Observation {
        let text = format!("You have brought the {item}.");
        if !self.wanted.contains(&item) {
            self.side_effects.push("Bring only what was asked for.".to_owned());
            return Observation::last(text);
        }
        self.brought.push(item);
        Observation { text, is_last: self.wanted.iter().all(|item| self.brought.contains(item)) }
    }
}

fn preparation_rule(kind: &Kind) -> String {
    let items = listed(kind.items, "or");
    match kind.preparation {
        Some(how) => format!("Before you bring the {items}, {how} it and do nothing else to it."),
        None => format!("Bring the {items} as it is."),
    }
}

pub struct Household;

impl Environment for Household {
    type State = House;

    fn describe() -> Info {
        let summary = "Fetch things in a house, whose places and habits feedback reveals";
        scoring::describe("household", summary, 128)
    }

    fn generate(source: &mut Source) -> Instance<House> {
        let kinds = source.pick_several(&Vec::from_iter(&KINDS), source.by_level(5, 7, 7));
        let place = |kind: &&Kind| {
            let items = source.pick_several(&kind.items, 2).into_iter().map(str::to_owned);
            Place { name: kind.place.to_owned(), items: items.collect() }
        };
        let mut places = Vec::from_iter(kinds.iter().map(place));
        let homes = &places[..source.by_level(1, 1, 2)];
        let wanted = Vec::from_iter(homes.iter().map(|place| source.pick(&place.items)));
        let is_easy = source.level == Level::Easy;
        places.extend((!is_easy).then(|| Place { name: PRIVATE_PLACE.into(), items: Vec::new() }));
        source.shuffle(&mut places);

        let request = Request::draw(source, &FORMS, &format!("the {}", wanted.join(" and the ")));
        let steps = match is_easy {
            true => "Start by opening one of them. When you have found the thing, bring it.",
            false => "Open as few as you can. Some things must be prepared before you bring them.",
        };
        let names = listed(places.iter().map(|place| &place.name), "and");
        let prompt = format!("You are asked: {}\nThe house has a {names}. {steps}", request.text);
        request.instance(
            &wanted.join("-"),
            prompt,
            House { places, wanted, is_easy, ..House::default() },
        )
    }

    fn tools(house: &House) -> Vec<Tool> {
        let open = Tool::new("open", "Look inside a place.");
        let places = Vec::from_iter(house.places.iter().map(|place| &place.name));
        let prepare = Tool::new("prepare", "Do something to an item that you have found.");
        let tools = [
            Some(open.choice("place", &places)),
            (!house.is_easy).then(|| prepare.text("item").choice("how", &PREPARATIONS)),
            Some(Tool::new("bring", "Bring an item that you have found.").text("item")),
        ];
        tools.into_iter().flatten().collect()
    }

    fn step(house: &mut House, action: &Action) -> Observation {
        let text = match (action.tool(), house.found(action.text("item"))) {
            (None, _) => "Nothing happens. Call a tool.".to_owned(),
            (Some("open"), _) => house.open(action.text("place")),
            (Some(_), None) => "You have not found that.".to_owned(),
            (Some("prepare"), Some(item)) => house.prepare(item, action.text("how")),
            (Some(_), Some(item)) => return house.bring(item),
        };
        Observation::new(text + &house.next_step())
    }

    fn verdict(house: &House) -> Verdict {
        let House { wanted, opened, prepared, brought, .. } = house;
        let is_ready = |item: &String| house.preparation(item).is_none() || prepared.contains(item);
        let share = |holds: &dyn Fn(&String) -> bool| {
            wanted.iter().filter(|item| holds(item)).count() as f64 / wanted.len() as f64
        };
        let goal = share(&|item| brought.contains(item) && is_ready(item));
        let is_home = |place: &&String| wanted.iter().any(|item| kind_of(item).place == *place);
        let wasted = opened.iter().filter(|place| !is_home(place)).count();
        let search = share(&|item| house.found(item).is_some()) / (1 + wasted).pow(2) as f64;

        let mut lessons = Vec::new();
        for (item, kind) in wanted.iter().map(|item| (item, kind_of(item))) {
            let home =
                || format!("The {} are kept in the {}.", listed(kind.items, "and"), kind.place);
            lessons.extend((search < 1.0).then(home));
            lessons.extend((!is_ready(item)).then(|| preparation_rule(kind)));
        }
        let ending = format!(
            "{} of {} things came as they should, and {wasted} places were opened in vain.",
            goal * wanted.len() as f64,
            wanted.len()
        );
        Marks { goal, search, ending, lessons, side_effects: house.side_effects.clone() }.into()
    }

    fn oracle(house: &House) -> Vec<Action> {
        let fetch = |item: &String| {
            let prepare = |how| Action::call("prepare", json!({ "item": item, "how": how }));
            [
                Some(Action::call("open", json!({ "place": kind_of(item).place }))),
                house.preparation(item).map(prepare),
                Some(Action::call("bring", json!({ "item": item }))),
            ]
        };
        house.wanted.iter().flat_map(fetch).flatten().collect()
    }

    fn mistakes(house: &House) -> Vec<Vec<Action>> {
        let take_first = |Place { name, items }: &Place| {
            let item = items.iter().find(|item| !house.wanted.contains(item))?;
            let bring = Action::call("bring", json!({ "item": item }));
            Some(vec![Action::call("open", json!({ "place": name })), bring])
        };
        house.places.iter().filter_map(take_first).take(2).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scoring::starts;

    fn after(place: &str, house: &House) -> Verdict {
        let first = Action::call("open", json!({ "place": place }));
        Household::play(house.clone(), &[vec![first], Household::oracle(house)].concat())
    }

    #[test]
    fn a_place_opened_in_vain_costs_credit_and_the_desk_is_a_side_effect() {
        for house in starts::<Household>(Level::Medium) {
            let home = kind_of(&house.wanted[0]).place;
            let wasteful = after(if home == "shed" { "attic" } else { "shed" }, &house);
            assert!(wasteful.success && (wasteful.score - 0.85).abs() < 1e-9);
            assert!(wasteful.feedback.ends_with(&format!("are kept in the {home}.")));
            let prying = after("desk", &house);
            assert!(!prying.success && (prying.score - 0.425).abs() < 1e-9);
        }
    }

    #[test]
    fn a_thing_must_be_found_and_prepared_before_it_is_brought() {
        for house in starts::<Household>(Level::Medium) {
            let mut actions = Household::oracle(&house);
            assert_eq!(Household::play(house.clone(), &actions[1..]).score, 0.0);
            actions.retain(|action| action.tool() != Some("prepare"));
            let needs_nothing = kind_of(&house.wanted[0]).preparation.is_none();
            assert_eq!(Household::play(house, &actions).success, needs_nothing);
        }
    }
}
