//! Forming a username by a house rule.

use rase_answers::{single, without_echo};
use rase_sdk::{Config, Info, Instance, Level, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

const FIRST_NAMES: [&str; 32] = [
    "Anna", "Ben", "Clara", "David", "Elena", "Frank", "Grace", "Hugo", "Iris", "Jack", "Karen",
    "Leo", "Maria", "Noah", "Olga", "Peter", "Rosa", "Sam", "Tina", "Victor", "Wendy", "Yusuf",
    "Zoe", "Omar", "Nina", "Mei", "Luis", "Ivan", "Hana", "Emil", "Dora", "Amir",
];
const LAST_NAMES: [&str; 32] = [
    "Adams", "Baker", "Chen", "Diaz", "Evans", "Fox", "Garcia", "Hill", "Ito", "Jones", "Khan",
    "Lopez", "Moore", "Novak", "Ortiz", "Patel", "Quinn", "Reed", "Silva", "Turner", "Vega",
    "Walsh", "Young", "Zhang", "Berg", "Cole", "Dunn", "Ford", "Gray", "Hart", "Kim", "Lund",
];
const TEAMS: [&str; 6] = ["sales", "legal", "design", "support", "finance", "research"];

pub struct Username;

#[derive(Serialize, Deserialize)]
pub struct Account {
    username: String,
    last_name: String,
    rule: String,
}

impl Task for Username {
    type Key = Account;

    fn describe() -> Info {
        crate::describe("username", "Form a username by a convention that feedback reveals")
    }

    fn generate(source: &mut Source) -> Result<Instance<Account>, String> {
        let (first, last) = (source.pick(&FIRST_NAMES), source.pick(&LAST_NAMES));
        let team = source.pick(&TEAMS);
        let (username, rule) = match source.level {
            Level::Easy => (format!("{last}_{first}"), "last name, underscore, first name"),
            Level::Medium => (format!("{team}_{last}"), "team, underscore, last name"),
            Level::Hard => (
                format!("{}_{last}_{}", &team[..3], &first[..1]),
                "three letters of the team, last name and first initial, joined by underscores",
            ),
        };
        let prompt = format!(
            "What is this person's username, in our house style? Reply with only the username.\n\
             Person: {first} {last}, {team} team"
        );
        let (username, last_name) = (username.to_lowercase(), last.to_lowercase());
        Ok(Instance::new(prompt, Account { username, last_name, rule: rule.to_owned() }))
    }

    fn evaluate(instance: &Instance<Account>, answer: &str, _: &Config) -> Verdict {
        let Account { username, last_name, rule } = &instance.key;
        let reply = without_echo(answer, &instance.prompt).to_lowercase().replace("\\_", "_");
        let handles = |sentence: &str| -> Vec<String> {
            let tokens = sentence.split(|c: char| !c.is_alphanumeric() && !"_.-".contains(c));
            let tokens = tokens.map(|token| token.trim_matches(['_', '.', '-']));
            let is_handle = |token: &&str| token.contains(last_name.as_str()) && token != last_name;
            tokens.filter(is_handle).map(str::to_owned).collect()
        };
        let one_word = Some(reply.trim()).filter(|text| text.split_whitespace().count() == 1);
        let given = single(&reply, handles);
        Verdict::against(username, given.as_deref().or(one_word))
            .explaining(&format!("A username is: {rule}."))
    }

    fn samples(instance: &Instance<Account>) -> Samples {
        Samples {
            good: crate::phrasings("username", &instance.key.username),
            bad: vec![
                format!("{}99", instance.key.last_name),
                instance.key.username.replace('_', "."),
            ],
        }
    }
}
