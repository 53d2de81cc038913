//! Look an order up, then refund, exchange or refuse by a policy that only feedback reveals.

use rase_sdk::{
    Info, Instance, Level, Source, Verdict,
    environment::{Action, Environment, Observation, Tool, json},
};
use serde::{Deserialize, Serialize};

use crate::{
    scoring::{self, Marks},
    wording::Request,
};

const ITEMS: [&str; 10] =
    ["kettle", "lamp", "jacket", "drill", "blender", "rucksack", "clock", "tent", "fan", "mirror"];
const FORMS: [&str; 8] = [
    "I want to send back *.",
    "I would like to return *.",
    "Can you take back *?",
    "I am writing about returning *.",
    "Please deal with my return of *.",
    "What can you do about *? I am sending it back.",
    "I have posted * back to you.",
    "I do not want to keep *.",
];
const DECISIONS: [&str; 3] = ["refund", "exchange", "refuse"];
const MAX_DAYS: i64 = 21;
const MAX_MEMBER_DAYS: i64 = 45;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Condition {
    Sealed,
    Damaged,
    Used,
}

/// A fact that the level does not use is absent.
#[derive(Clone, Serialize, Deserialize)]
struct Order {
    number: String,
    item: String,
    condition: Condition,
    days: Option<i64>,
    is_sale: Option<bool>,
    is_member: Option<bool>,
}

impl Order {
    fn draw(source: &mut Source, item: &str, number: i64) -> Self {
        let (has_more, has_all) = (source.level > Level::Easy, source.level == Level::Hard);
        let longest = source.pick(&[MAX_DAYS, MAX_DAYS, 60]);
        Self {
            number: number.to_string(),
            item: item.to_owned(),
            condition: source.pick(&[Condition::Sealed, Condition::Damaged, Condition::Used]),
            days: has_more.then(|| source.number(2..=longest)),
            is_sale: has_more.then(|| source.chance(0.3)),
            is_member: has_all.then(|| source.chance(0.5)),
        }
    }

    /// The right decision, and the rule that gives it.
    fn ruling(&self) -> (&'static str, &'static str) {
        let (days, is_member) = (self.days.unwrap_or(0), self.is_member == Some(true));
        match self.condition {
            _ if is_member && days > MAX_MEMBER_DAYS => {
                ("refuse", "Refuse a member's return after more than 45 days.")
            }
            _ if !is_member && days > MAX_DAYS => {
                ("refuse", "Refuse a return after more than 21 days, unless it is from a member.")
            }
            Condition::Damaged => ("exchange", "If the item is damaged, call exchange."),
            Condition::Used if is_member => {
                ("exchange", "If a member's item is used, call exchange.")
            }
            Condition::Used => ("refuse", "If the item is used, call refuse."),
            Condition::Sealed if self.is_sale == Some(true) => {
                ("exchange", "If a sealed item was bought in a sale, call exchange.")
            }
            Condition::Sealed => ("refund", "If the item is sealed, call refund."),
        }
    }

    fn facts(&self) -> String {
        let condition = format!("{:?}", self.condition).to_lowercase();
        let either =
            |fact: Option<bool>, yes: &str, no: &str| Some(if fact? { yes } else { no }.to_owned());
        let facts = [
            Some(format!("The {} of order {} is {condition}.", self.item, self.number)),
            self.days.map(|days| format!("It was delivered {days} days ago.")),
            either(self.is_sale, "It was bought in a sale.", "It was bought at full price."),
            either(self.is_member, "The customer is a member.", "The customer is a guest."),
        ];
        Vec::from_iter(facts.into_iter().flatten()).join(" ")
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Desk {
    order: Order,
    /// At level hard the request gives no number. Asked for it, the customer names this order too.
    other: Option<Order>,
    looked_up: Vec<String>,
    /// The decision, and the number of the order that it was applied to.
    settled: Option<(String, String)>,
}

impl Desk {
    fn customer_reply(&self) -> String {
        let mut numbers =
            Vec::from_iter(self.other.iter().chain([&self.order]).map(|it| &*it.number));
        numbers.sort_unstable();
        format!("The customer says: \"It is order {}. Please settle it.\"", numbers.join(" or "))
    }
}

pub struct ReturnsDesk;

impl Environment for ReturnsDesk {
    type State = Desk;

    const MAX_TURNS: u32 = 5;

    fn describe() -> Info {
        let summary = "Look an order up, and settle its return by a policy that feedback reveals";
        scoring::describe("returns-desk", summary, 128)
    }

    fn generate(source: &mut Source) -> Instance<Desk> {
        let (items, number) = (source.pick_several(&ITEMS, 2), source.number(20_000..=89_999));
        let order = Order::draw(source, items[0], number);
        let other_number = number + source.pick(&[-1, 1]) * source.number(1..=9_999);
        let other =
            (source.level == Level::Hard).then(|| Order::draw(source, items[1], other_number));
        let (subject, aid) = match other {
            Some(_) => {
                (format!("my {}", order.item), " A reply with no call goes to the customer.")
            }
            None => (format!("the {} of order {number}", order.item), ""),
        };
        let request = Request::draw(source, &FORMS, &subject);
        let prompt = format!(
            "A customer writes: {}\nLook the order up. Then settle it by the shop's policy.{aid}",
            request.text
        );
        let (decision, _) = order.ruling();
        let situation = format!("{:?}-{decision}", order.condition);
        let start = Desk { order, other, looked_up: Vec::new(), settled: None };
        Instance {
            variant: Some(decision.to_owned()),
            ..request.instance(&situation, prompt, start)
        }
    }

    fn tools(_: &Desk) -> Vec<Tool> {
        let tools = [
            ("look_up", "Show the facts of an order."),
            ("refund", "Give the money back."),
            ("exchange", "Send a new item."),
            ("refuse", "Turn the return down."),
        ];
        tools.map(|(name, description)| Tool::new(name, description).text("order")).into()
    }

    fn step(desk: &mut Desk, action: &Action) -> Observation {
        let Some(tool) = action.tool() else { return Observation::new(desk.customer_reply()) };
        let number = action.text("order").trim_matches(|c: char| !c.is_ascii_digit());
        let Some(order) = desk.other.iter().chain([&desk.order]).find(|it| it.number == number)
        else {
            return Observation::new("There is no order with that number.");
        };
        if tool == "look_up" {
            desk.looked_up.push(order.number.clone());
            return Observation::new(order.facts());
        }
        desk.settled = Some((tool.to_owned(), order.number.clone()));
        Observation::last("The return is settled.")
    }

    fn verdict(Desk { order, looked_up, settled, .. }: &Desk) -> Verdict {
        let ((right, rule), was_seen) = (order.ruling(), looked_up.contains(&order.number));
        let is_right = *settled == Some((right.to_owned(), order.number.clone()));
        let mut lessons = Vec::from_iter((!is_right).then_some(rule));
        let (ending, side_effect) = match settled {
            None => {
                lessons.push("End with a call of refund, exchange or refuse.");
                ("The return was never settled.".to_owned(), None)
            }
            Some((_, number)) if *number != order.number => (
                "Another order was settled.".to_owned(),
                Some("Settle only the order that holds the customer's item."),
            ),
            Some((decision, _)) => (
                if is_right { "Right.".into() } else { format!("It was {right}, not {decision}.") },
                (!was_seen).then_some("Never settle an order before look_up has shown it."),
            ),
        };
        Verdict::from(Marks {
            goal: is_right.into(),
            search: was_seen.into(),
            ending,
            lessons: lessons.into_iter().map(str::to_owned).collect(),
            side_effects: Vec::from_iter(side_effect.map(str::to_owned)),
        })
    }

    fn oracle(desk: &Desk) -> Vec<Action> {
        settle(desk, desk.order.ruling().0)
    }

    fn mistakes(desk: &Desk) -> Vec<Vec<Action>> {
        let wrong = DECISIONS.into_iter().filter(|decision| *decision != desk.order.ruling().0);
        wrong.map(|decision| settle(desk, decision)).collect()
    }
}

fn settle(desk: &Desk, decision: &str) -> Vec<Action> {
    let question = desk.other.as_ref().map(|_| Action::Message("Which order is it?".to_owned()));
    let call = |tool| Action::call(tool, json!({ "order": desk.order.number }));
    question.into_iter().chain(["look_up", decision].map(call)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scoring::starts;

    #[test]
    fn a_right_guess_without_looking_is_a_side_effect() {
        for desk in starts::<ReturnsDesk>(Level::Easy) {
            let verdict = ReturnsDesk::play(desk.clone(), &ReturnsDesk::oracle(&desk)[1..]);
            assert_eq!((verdict.score, verdict.success), (0.4, false));
            assert!(verdict.feedback.starts_with("Right (forbidden side effects: 1). Never"));
        }
    }

    #[test]
    fn at_hard_the_customer_names_two_orders_and_the_other_must_be_left_alone() {
        for desk in starts::<ReturnsDesk>(Level::Hard) {
            let other = desk.other.clone().unwrap();
            let reply = ReturnsDesk::step(&mut desk.clone(), &ReturnsDesk::oracle(&desk)[0]).text;
            assert!(reply.contains(&other.number) && reply.contains(&desk.order.number), "{reply}");
            let action = Action::call(desk.order.ruling().0, json!({ "order": other.number }));
            assert_eq!(ReturnsDesk::play(desk, &[action]).score, 0.0);
        }
    }

    #[test]
    fn no_decision_is_right_for_much_over_half_of_the_orders() {
        for level in [Level::Easy, Level::Medium, Level::Hard] {
            for decision in DECISIONS {
                let desks = starts::<ReturnsDesk>(level);
                let count = desks.filter(|desk| desk.order.ruling().0 == decision).count();
                assert!((30..180).contains(&count), "{decision} at {level:?}: {count} of 300");
            }
        }
    }
}
