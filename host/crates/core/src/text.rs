//! Keeping other people's text short and inert.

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

/// Whether a terminal would act on `character`, beyond starting a line or a column.
pub fn is_obeyed(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// Spells out the characters that a terminal would obey.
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

/// Folds every run of white space into one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// One spelling for a name, whatever its letter case, and whatever parts its words.
pub fn loose_name(name: &str) -> String {
    let is_gap = |c: char| c.is_whitespace() || "_-\u{200b}\u{feff}".contains(c);
    let words: Vec<&str> = name.split(is_gap).filter(|word| !word.is_empty()).collect();
    words.join("_").to_lowercase()
}

pub fn counted(count: impl std::fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

pub fn labelled(name: &str, value: impl std::fmt::Display) -> String {
    format!("{:10}{value}", format!("{name}:"))
}

/// To about the precision that an estimate has.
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

/// A gain with its sign. One that `digits` would round to nothing gets up to two more, as an
/// outcome turns on which side of zero an interval ends.
pub fn signed(value: f64, digits: usize) -> String {
    let mut shown = (digits..=digits + 2).map(|digits| format!("{value:+.digits$}"));
    let is_nothing = |text: &str| text[1..].trim_matches(['0', '.']).is_empty();
    shown.find(|text| !is_nothing(text)).unwrap_or_else(|| format!("{:+.digits$}", 0.0))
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
            assert!(clipped.starts_with("start") && clipped.ends_with("end"));
        }
    }

    #[test]
    fn terminal_escapes_are_spelt_out() {
        assert_eq!(printable("a\x1b[2J\r\u{9b}\u{202e}\né"), "a\\u{1b}[2J\\r\\u{9b}\\u{202e}\né");
    }
}
