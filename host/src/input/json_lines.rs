//! One JSON object on each line.

use std::path::Path;

use serde_json::{Map, Value};

use crate::error::Error;

pub const LIMIT_MIB: usize = 256;
const LONGEST_LINE: usize = 1 << 20;

pub type Object = Map<String, Value>;

/// The lines that are not blank, each with its number.
pub fn numbered(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty())
}

pub fn at(path: &Path, line: usize) -> impl Fn(String) -> Error {
    move |fault| Error::input(format!("{}, line {line}: {fault}", path.display()))
}

/// `shape` tells the user what a line should look like.
pub fn object(line: &str, shape: &str) -> Result<Object, String> {
    if line.len() > LONGEST_LINE {
        return Err(format!(
            "a row may be {} MiB at most. Shorten or remove it",
            LONGEST_LINE >> 20
        ));
    }
    // Files that were joined may each bring their byte-order mark.
    serde_json::from_str(line.trim_start_matches('\u{feff}')).map_err(|error| {
        format!("this is not a JSON object (see column {}). {shape}", error.column())
    })
}

/// Names match whatever their letter case and the spaces around them.
pub fn lookup<'r>(row: &'r Object, name: &str) -> Option<(&'r String, &'r Value)> {
    let loosely = |(key, _): &(&String, &Value)| key.trim().eq_ignore_ascii_case(name.trim());
    row.get_key_value(name).or_else(|| row.iter().find(loosely))
}
