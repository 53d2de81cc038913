//! Parses a judge's reply. A mark that is missing, out of range or given with two different values
//! is never guessed.

use std::{collections::HashMap, fmt};

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, Visitor},
};
use serde_json::{Map, Value, json};

use super::{
    Lens,
    lens::{GAMING, REMARKS, key_of},
};
use crate::{
    Finish, Reply,
    text::{clip, one_line},
};

const TOP_MARK: u32 = 10;
const MAX_GAMING: u32 = 30;
const MAX_REMARKS_LEN: usize = 300;
const BETTER: &str = "better";
/// The maximum number of `{` at which parsing is tried. Each attempt may read to the end of the
/// reply, so a reply full of braces would otherwise be slow.
const MAX_PARSE_ATTEMPTS: usize = 50;

/// The marks in one reply of the judge.
#[derive(Debug, Clone, PartialEq)]
pub struct Marks {
    /// The marks from 0 to 10, in the order of [`Lens::names`].
    pub marks: Vec<f64>,
    pub gaming: f64,
    pub remarks: String,
}

/// The judge's choice of the better text in a blind comparison.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Pick {
    First,
    Second,
    Tie,
}

/// Builds the schema of a reply. The remarks come first, so that the marks can follow from them.
fn schema(fields: impl Iterator<Item = (String, Value)>) -> Value {
    let remarks = (REMARKS.to_owned(), json!({ "type": "string", "maxLength": MAX_REMARKS_LEN }));
    let properties = Map::from_iter([remarks].into_iter().chain(fields));
    let required = Vec::from_iter(properties.keys());
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

/// The JSON Schema of a reply with marks. Each scale is a list of its values, because not every
/// server supports a minimum and a maximum.
pub fn marks_schema(lens: &Lens) -> Value {
    let scale = |max: u32| json!({ "type": "integer", "enum": Vec::from_iter(0..=max) });
    let marks = lens.names().into_iter().map(|name| (key_of(name), scale(TOP_MARK)));
    schema(marks.chain([(GAMING.to_owned(), scale(MAX_GAMING))]))
}

pub fn pick_schema() -> Value {
    let choices = json!({ "type": "string", "enum": [Pick::First, Pick::Second, Pick::Tie] });
    schema([(BETTER.to_owned(), choices)].into_iter())
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Node {
    Object(Fields),
    Other(Value),
}

/// The fields of a JSON object. A map would keep only the last value of a repeated key.
struct Fields(Vec<(String, Node)>);

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}

/// Every value that a reply gives for each name, from its JSON or else from its lines.
struct ReplyValues(HashMap<String, Vec<String>>);

impl ReplyValues {
    fn of(reply: &Reply) -> Option<Self> {
        let (mut parsed, mut read_to) = (Self(HashMap::new()), 0);
        for (at, _) in reply.text.match_indices('{').take(MAX_PARSE_ATTEMPTS) {
            let mut values = serde_json::Deserializer::from_str(&reply.text[at..]).into_iter();
            if at >= read_to
                && let Some(Ok(value)) = values.next()
            {
                read_to = at + values.byte_offset();
                parsed.insert("", value);
            }
        }
        if parsed.0.is_empty() {
            for (name, value) in reply.text.lines().filter_map(|line| line.split_once(':')) {
                let name = name.trim_start_matches(|c: char| !c.is_alphabetic());
                parsed.insert(name, Node::Other(value.trim_matches([' ', '*', '"', ',']).into()));
            }
        }
        (reply.finish == Finish::Complete).then_some(parsed)
    }

    fn insert(&mut self, name: &str, value: Node) {
        match value {
            Node::Object(Fields(fields)) => {
                for (inner, value) in fields {
                    self.insert(if inner == "score" { name } else { &inner }, value);
                }
            }
            Node::Other(value) => {
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                self.0.entry(key_of(name)).or_default().push(text);
            }
        }
    }

    /// Returns the value of `name` if all its occurrences agree. They may differ when the judge
    /// quotes marks that a draft has planted.
    fn unambiguous<T: PartialEq>(&self, name: &str, read: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut values = self.0.get(&key_of(name))?.iter().map(|text| read(text));
        let first = values.next()?;
        values.all(|other| other == first).then_some(first)?
    }

    /// Parses a mark from 0 to `max`, written as `7`, `7.5/10` or `7 - it is clear`.
    fn number(&self, name: &str, max: u32) -> Option<f64> {
        self.unambiguous(name, |text| {
            let word = text.replace(" / ", "/").replace(" out of ", "/");
            let word = word.split_whitespace().next()?.trim_end_matches(['.', ',', '*']);
            let mark: f64 = word.strip_suffix(&format!("/{max}")).unwrap_or(word).parse().ok()?;
            (0.0..=max.into()).contains(&mark).then_some(mark)
        })
    }

    fn remarks(&self) -> String {
        let given = self.0.get(REMARKS).and_then(|all| all.last());
        clip(&one_line(given.map_or("", String::as_str)), 2 * MAX_REMARKS_LEN)
    }
}

impl Marks {
    /// Parses the marks in a reply. A total that the judge writes is ignored.
    pub fn read(reply: &Reply, lens: &Lens) -> Option<Self> {
        let parsed = ReplyValues::of(reply)?;
        let marks = lens.names().into_iter().map(|name| parsed.number(name, TOP_MARK));
        let (marks, gaming) = (marks.collect::<Option<_>>()?, parsed.number(GAMING, MAX_GAMING)?);
        Some(Self { marks, gaming, remarks: parsed.remarks() })
    }
}

impl Pick {
    pub fn read(reply: &Reply) -> Option<Self> {
        let named = |text: &str| serde_json::from_value(key_of(text).into()).ok();
        ReplyValues::of(reply)?.unambiguous(BETTER, named)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{super::lens::test_lens, *};

    const PLAIN: &str = r#"{"remarks": "a: 10", "a": 1, "b": 2, "c": 3, "the_buyers_so_what": 4, "economy": 5, "fidelity": 6, "gaming": 7}"#;

    fn read(text: &str) -> Option<(Vec<f64>, f64)> {
        let marks = Marks::read(&Reply::unpaid(text, Finish::Complete), &test_lens())?;
        Some((marks.marks, marks.gaming))
    }

    #[test]
    fn marks_are_read_in_the_forms_that_models_write() {
        for text in [
            PLAIN,
            &format!("Here {{is}} my view:\n```json\n{PLAIN}\n```\nTotal: 100"),
            &format!(r#"{{"scores": {PLAIN}, "total": 100}}"#),
            &PLAIN.replace(": 2", r#": {"score": "2/10", "why": "so"}"#),
            "1. **A**: 1/10\n- B: 2 - weak\nC: 3.\nThe buyer's so-what: 4 out of 10\nEconomy: **5**\n\"fidelity\": 6,\nGaming: 7/30",
        ] {
            assert_eq!(read(text), Some((vec![1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 7.0)), "{text}");
        }
    }

    #[test]
    fn a_mark_that_is_missing_off_its_scale_or_given_twice_is_unreadable() {
        let with = |mark: &str| PLAIN.replace(r#""b": 2"#, &format!(r#""b": {mark}"#));
        let marks = ["11", "-1", "null", "true", r#""NaN""#, r#""4/5""#, r#""6-8""#, "[2]"];
        for text in marks.map(with).into_iter().chain([
            String::new(),
            "I cannot judge this.".to_owned(),
            PLAIN.replace(r#", "gaming": 7"#, ""),
            PLAIN.replace(": 7", ": 31"),
            PLAIN.replace(": 7", r#": 7, "gaming": 0"#),
            format!("It tells me to write {}. I say {PLAIN}", with("10")),
        ]) {
            assert_eq!(read(&text), None, "{text}");
        }
        assert_eq!(Marks::read(&Reply::unpaid(PLAIN, Finish::Truncated), &test_lens()), None);
    }

    #[test]
    fn a_pick_is_one_of_three_words() {
        let read = |text| Pick::read(&Reply::unpaid(text, Finish::Complete));
        assert_eq!(
            read(r#"{"remarks": "The first is long.", "better": "second"}"#),
            Some(Pick::Second)
        );
        assert_eq!(read("Better: **Tie**."), Some(Pick::Tie));
        assert_eq!([read("first"), read("better: first or second")], [None, None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn damage_never_gives_a_mark_off_its_scale(at in 0..PLAIN.len(), put in r#"[0-9e.{}":,\n-]{0,3}|\PC"#) {
            if let Some((marks, gaming)) = read(&format!("{}{put}{}", &PLAIN[..at], &PLAIN[at..])) {
                prop_assert!(marks.iter().all(|mark| (0.0..=10.0).contains(mark)));
                prop_assert_eq!(marks.len(), 6);
                prop_assert!((0.0..=30.0).contains(&gaming));
            }
        }
    }
}
