//! Helpers that shorten, escape and format text for display.

use std::path::Path;

/// Shortens `text` to about `limit` bytes by dropping its middle, and marks the gap.
pub fn clip(text: &str, limit: usize) -> String {
    const GAP: &str = " […] ";
    if text.len() <= limit + GAP.len() {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(limit * 2 / 3);
    let tail = text.ceil_char_boundary(text.len() - limit / 3);
    format!("{}{GAP}{}", &text[..head], &text[tail..])
}

/// Whether a terminal would treat `character` as a command. Newlines and tabs do not count.
pub fn is_obeyed(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// Escapes the characters that a terminal would treat as commands.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_obeyed(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Formats `value` as indented JSON, in which no character is a command to a terminal.
pub fn printable_json(value: &serde_json::Value) -> String {
    escape_json(&format!("{value:#}\n"))
}

/// As [`printable_json`], but on one line.
pub fn printable_json_line(value: &serde_json::Value) -> String {
    escape_json(&format!("{value}\n"))
}

fn escape_json(json: &str) -> String {
    // JSON itself escapes only the lowest control codes.
    let escape = |c: char| {
        if c > '~' && is_obeyed(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }
    };
    json.chars().map(escape).collect()
}

/// Quotes a path as one word of a shell command, which no command mistakes for a flag.
pub fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    let text = if text.starts_with('-') { format!("./{text}") } else { text.into_owned() };
    match text.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c)) {
        true => text,
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// Folds every run of white space into one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Normalises a name to lower case, with its words joined by underscores.
pub fn loose_name(name: &str) -> String {
    let is_separator = |c: char| c.is_whitespace() || "_-\u{200b}\u{feff}".contains(c);
    let words: Vec<&str> = name.split(is_separator).filter(|word| !word.is_empty()).collect();
    words.join("_").to_lowercase()
}

/// Formats a count with its noun, as in "1 call" or "2 calls".
pub fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

pub fn labelled(name: &str, value: impl std::fmt::Display) -> String {
    format!("{:9} {value}", format!("{name}:"))
}

/// Formats an estimated duration in whole seconds, whole minutes or tenths of an hour.
pub fn rough_time(seconds: f64) -> String {
    match seconds.round() as u64 {
        seconds @ ..90 => format!("{} s", seconds.max(1)),
        seconds @ ..5400 => format!("{} min", (seconds + 30) / 60),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

pub fn score(value: Option<f64>) -> String {
    value.map_or("none".to_owned(), |value| format!("{value:.2}"))
}

/// Formats a gain with its sign and `digits` decimals. A value that would round to zero gets up to
/// two more decimals, because an outcome depends on which side of zero an interval ends.
pub fn signed(value: f64, digits: usize) -> String {
    let mut shown = (digits..=digits + 2).map(|digits| format!("{value:+.digits$}"));
    let is_zero = |text: &str| text[1..].trim_matches(['0', '.']).is_empty();
    shown.find(|text| !is_zero(text)).unwrap_or_else(|| format!("{:+.digits$}", 0.0))
}

/// Removes leading blank lines and trailing white space. The first line keeps its indent.
pub fn trim_blank_lines(text: &str) -> &str {
    let start = text.len() - text.trim_start().len();
    text[text[..start].rfind('\n').map_or(0, |end| end + 1)..].trim_end()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_gain_shows_its_side_of_zero() {
        let shown = [0.316, -0.005_1, 0.003_2, -0.000_4, 0.0, -1e-17, 10.0].map(|x| signed(x, 2));
        assert_eq!(shown, ["+0.32", "-0.01", "+0.003", "-0.0004", "+0.00", "+0.00", "+10.00"]);
    }

    #[test]
    fn clipping_keeps_both_ends_at_every_length() {
        let text = format!("start {} end", "é漢🙂".repeat(40));
        for limit in 18..text.len() + 2 {
            let clipped = clip(&text, limit);
            assert!(clipped.len() <= limit + 7);
            assert!(clipped.starts_with("start"));
            assert!(clipped.ends_with("end"));
        }
    }

    #[test]
    fn terminal_escapes_are_spelt_out() {
        assert_eq!(printable("a\x1b[2J\r\u{9b}\u{202e}\né"), "a\\u{1b}[2J\\r\\u{9b}\\u{202e}\né");
    }
}
