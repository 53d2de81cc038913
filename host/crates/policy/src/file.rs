//! Parses a policy file. An unknown key or value is an error, because ignoring it would allow more
//! than the operator meant.

use std::{collections::BTreeMap, fs, os::unix::fs::MetadataExt, path::Path};

use rase_data::{InputError, ParseError, line_after, parse_toml, read_text};
use rase_record::Policy as Rules;
use serde::Deserialize;
use toml::{Spanned, Value};

use crate::ceilings::{self, CEILINGS};

const CAPABILITIES: [&str; 5] = ["application", "exec", "judge", "log", "model"];

type List = Option<Vec<Spanned<String>>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    components: List,
    endpoints: List,
    capabilities: List,
    #[serde(default)]
    offline: bool,
    #[serde(default)]
    ceilings: BTreeMap<Spanned<String>, Value>,
}

pub fn read(path: &Path) -> Result<Rules, InputError> {
    let text = read_text(path, 8, "the policy: nothing runs without it")?;
    if fs::metadata(path).is_ok_and(|file| file.is_file() && file.mode() & 0o002 != 0) {
        return Err(ParseError::whole(
            "is a policy that anyone can rewrite. Run `chmod o-w` on it",
        )
        .in_file(path));
    }
    parse(&text).map_err(|parse_error| parse_error.in_file(path))
}

pub fn parse(text: &str) -> Result<Rules, ParseError> {
    fn each<T>(
        text: &str,
        list: List,
        read: fn(&str) -> Option<T>,
        expected: &str,
    ) -> Result<Option<Vec<T>>, ParseError> {
        let item = |item: Spanned<String>| {
            read(item.get_ref())
                .ok_or_else(|| parse_error(text, &item, &format!("is not {expected}")))
        };
        list.map(|list| list.into_iter().map(item).collect()).transpose()
    }
    let file: File = parse_toml(text)?;
    let mut ceilings = BTreeMap::new();
    for (key, value) in &file.ceilings {
        let flag = key.get_ref().replace('_', "-");
        let known = CEILINGS.map(|(flag, _)| flag).join(", ");
        let unit = ceilings::unit_of(&flag)
            .ok_or_else(|| parse_error(text, key, &format!("is no ceiling. They are {known}")))?;
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let max = (unit.parse(&value))
            .map_err(|remedy| parse_error(text, key, &format!("cannot be {value}: {remedy}")))?;
        ceilings.entry(flag).and_modify(|known: &mut u64| *known = max.min(*known)).or_insert(max);
    }
    let digest = |text: &str| text.trim_start_matches("sha256:").parse().ok();
    let capability = |name: &str| CAPABILITIES.contains(&name).then(|| name.to_owned());
    Ok(Rules {
        components: each(
            text,
            file.components,
            digest,
            "a digest. `rase-host plugin inspect` shows one",
        )?,
        endpoints: each(
            text,
            file.endpoints,
            rase_model::origin_of,
            "a scheme, a host and a port, such as http://127.0.0.1:11434",
        )?,
        capabilities: each(
            text,
            file.capabilities,
            capability,
            &format!("a capability. They are {}", CAPABILITIES.join(", ")),
        )?,
        offline: file.offline,
        ceilings,
    })
}

fn parse_error(text: &str, item: &Spanned<String>, message: &str) -> ParseError {
    ParseError::at(
        line_after(&text[..item.span().start]),
        format!("`{}` {message}", item.get_ref()),
    )
}
