//! Takes the typography off an answer: boxes, spacing, wrappers and units.

use super::{parser::parse, value::Value};
use crate::reply::{replace, with_ascii_forms};

/// A longer text is compared as text.
const MAX_FORMULA_BYTES: usize = 1000;
/// Each spelling, and the one that the parser reads. Earlier ones are replaced first.
const SPELLINGS: [(&str, &str); 47] = [
    (r",\!", ""),
    ("{,}", ""),
    (r"\!", ""),
    (r"\,", " "),
    (r"\;", " "),
    (r"\:", " "),
    ("~", " "),
    (r"\qquad", " "),
    (r"\quad", " "),
    (r"\ ", " "),
    (r"\$", ""),
    ("$", ""),
    ("**", ""),
    (r"\(", ""),
    (r"\)", ""),
    (r"\[", ""),
    (r"\]", ""),
    (r"\left", ""),
    (r"\right", ""),
    (r"\displaystyle", ""),
    (r"\dfrac", r"\frac"),
    (r"\tfrac", r"\frac"),
    (r"\dbinom", r"\binom"),
    (r"\%", "%"),
    (r"^{\circ}", "°"),
    (r"^\circ", "°"),
    (r"\degree", "°"),
    (" degrees", "°"),
    (r"\cdot", "*"),
    (r"\times", "*"),
    ("×", "*"),
    ("·", "*"),
    (r"\div", "/"),
    ("−", "-"),
    (r"\infty", "∞"),
    (r"\pm", "±"),
    (r"\cup", "∪"),
    (r"\leq", "≤"),
    (r"\le", "≤"),
    ("<=", "≤"),
    (r"\geq", "≥"),
    (r"\ge", "≥"),
    (">=", "≥"),
    (r"\in", "="),
    ("²", "^2"),
    ("³", "^3"),
    (r"\emptyset", r"\{\}"),
];
/// The spellings of each unit, of which the first stands for the rest.
const UNITS: [&str; 14] = [
    "m metre meter",
    "cm centimetre centimeter",
    "mm millimetre millimeter",
    "km kilometre kilometer",
    "in inch inche",
    "ft foot feet",
    "mi mile",
    "g gram",
    "kg kilogram",
    "l litre liter",
    "s sec second",
    "min minute",
    "h hr hour",
    "% percent",
];
const SCALES: [(&str, &str); 3] = [("thousand", "10^3"), ("million", "10^6"), ("billion", "10^9")];
/// The unit of a percentage or an angle once it has been turned into a plain number.
const CONVERTED: &str = "1";

/// The contents of the last box. Boxes that follow one another are the items of one list.
pub fn boxed(text: &str) -> Option<String> {
    const MAX_BOXES: usize = 50;
    let (mut found, mut end) = (Vec::new(), text.len());
    while let Some(start) = text[..end].rfind(r"\boxed").max(text[..end].rfind(r"\fbox"))
        && found.len() < MAX_BOXES
    {
        let after = text[start + 1..end].trim_start_matches(char::is_alphabetic).trim_start();
        let (inside, rest) =
            braced(after).unwrap_or_else(|| after.split_once('$').unwrap_or((after, "")));
        let mut between =
            rest.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        if !found.is_empty() && !between.all(|word| ["and", "or", "text", "quad"].contains(&word)) {
            break;
        }
        found.insert(0, inside.trim());
        end = start;
    }
    found.dedup();
    (!found.is_empty()).then(|| found.join(", "))
}

/// The text inside the braces that open `text`, and what follows them.
fn braced(text: &str) -> Option<(&str, &str)> {
    let (text, mut depth) = (text.strip_prefix('{')?, 1);
    let end = text.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    });
    Some(end.map_or((text, ""), |end| (&text[..end], &text[end + 1..])))
}

pub struct Expression {
    text: String,
    /// Each value that the text can stand for, with its unit. There is none if it is not mathematics.
    readings: Vec<(Value, Option<String>)>,
}

impl Expression {
    pub fn read(text: &str) -> Self {
        if text.len() > MAX_FORMULA_BYTES {
            return Self { text: text.trim().to_owned(), readings: Vec::new() };
        }
        let text = plain(text);
        let read = |(formula, unit): (String, Option<String>)| Some((parse(&formula)?, unit));
        let readings = readings(&text).into_iter().filter_map(read).collect();
        Self { text: text.replace(['⟨', '⟩'], " "), readings }
    }

    pub fn is_mathematics(&self) -> bool {
        !self.readings.is_empty() && !self.is_word()
    }

    fn is_word(&self) -> bool {
        let text = self.text.trim();
        text.len() > 1 && text != "pi" && text.chars().all(|c| c.is_ascii_alphabetic() || c == ' ')
    }

    pub fn constant(&self) -> Option<f64> {
        self.readings.iter().find_map(|(value, _)| value.constant())
    }

    pub fn is_met_by(&self, given: &Self) -> bool {
        let has_value = self.readings.iter().any(|(wanted, unit)| {
            let units_agree =
                |other: &Option<String>| unit.is_none() || other.is_none() || unit == other;
            given.readings.iter().any(|(value, other)| units_agree(other) && wanted.equals(value))
        });
        let letters =
            |text: &str| text.trim_end_matches(['.', ' ']).replace(' ', "").to_lowercase();
        let is_text = !self.is_mathematics() || !given.is_mathematics();
        has_value || (is_text && letters(&self.text) == letters(&given.text))
    }
}

/// The text in the parser's spelling. Words that were set as text stand between ⟨ and ⟩.
fn plain(text: &str) -> String {
    let mut text = with_ascii_forms(text);
    if text.contains(r"\begin{") {
        let rows = replace(&text, r"(\\\\)?\s*\\end\{[pb]?matrix\}", "))");
        text =
            replace(&rows, r"\\begin\{[pb]?matrix\}", "((").replace(r"\\", "),(").replace('&', ",");
    }
    if text.contains('{') {
        text = replace(&text, r"\\(?:mathbf|boldsymbol|operatorname)\{([^{}]*)\}", "$1");
        text =
            replace(&text, r"\\(?:text|textbf|textrm|mathrm|mbox)\s*\{\s*([^{}]*?)\s*\}", "⟨$1⟩");
    }
    for (spelling, usual) in SPELLINGS {
        if text.contains(spelling) {
            text = text.replace(spelling, usual);
        }
    }
    for joint in ["⟨and⟩", "⟨or⟩", " and ", " or "] {
        text = text.replace(&format!(",{joint}"), ",").replace(joint, ",");
    }
    text.trim().trim_end_matches(['.', ' ']).to_owned()
}

/// Each formula that `text` can stand for, with its unit.
fn readings(text: &str) -> Vec<(String, Option<String>)> {
    let unwrapped = |text: &str| without_thousands(text.replace(['⟨', '⟩'], " ").trim());
    let tagged = |formula: String, unit: &str| (formula, Some(unit.to_owned()));
    let Some((amount, unit)) = split_unit(text) else { return vec![(unwrapped(text), None)] };
    let (amount, word) = (unwrapped(amount), unit.to_lowercase());
    if let Some((_, factor)) = SCALES.iter().find(|(scale, _)| word.starts_with(scale)) {
        return vec![(format!("({amount})*{factor}"), None)];
    }
    match known_unit(&word) {
        Some("%") => {
            vec![tagged(amount.clone(), "%"), tagged(format!("({amount})/100"), CONVERTED)]
        }
        None if unit == "°" => {
            vec![tagged(amount.replace('°', ""), "°"), tagged(unwrapped(text), CONVERTED)]
        }
        // A letter after a space may also be a variable.
        Some(known) if !text.contains('⟨') => {
            vec![(unwrapped(text), None), tagged(amount, known)]
        }
        known => vec![(amount, known.map(str::to_owned))],
    }
}

fn known_unit(word: &str) -> Option<&'static str> {
    let is_spelt = |spelling: &str| {
        word == spelling || (spelling.len() > 1 && word.strip_suffix('s') == Some(spelling))
    };
    UNITS.into_iter().find(|all| all.split(' ').any(is_spelt))?.split(' ').next()
}

/// Splits off the unit at the end: a sign, a text, a base, or words after a number.
fn split_unit(text: &str) -> Option<(&str, &str)> {
    if let Some(amount) = text.strip_suffix(['%', '°']) {
        return Some(text.split_at(amount.len()));
    }
    if let Some((digits, base)) = text.split_once('_').filter(|(digits, base)| {
        [digits, &base.trim_matches(['{', '}'])].iter().all(|part| part.parse::<u64>().is_ok())
    }) {
        return Some((digits, base));
    }
    let powers = ["^2", "^3", "^{2}", "^{3}"];
    let rest = powers.into_iter().find_map(|power| text.strip_suffix(power)).unwrap_or(text);
    let (amount, unit) = match rest.strip_suffix('⟩') {
        Some(open) => open.split_once('⟨')?,
        None => {
            let amount = rest.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == ' ');
            let words = rest[amount.len()..].strip_prefix(' ')?;
            let is_unit =
                known_unit(words).is_some() || words.split(' ').all(|word| word.len() > 3);
            let follows_value = amount.ends_with(|c: char| c.is_ascii_digit() || c == '}');
            (is_unit && follows_value).then_some((amount, words))?
        }
    };
    (!amount.trim().is_empty()).then_some((amount, unit))
}

/// Takes the commas out of a text that is one number, such as `1,250`.
fn without_thousands(text: &str) -> String {
    let whole = text.trim_start_matches('-').split('.').next().unwrap_or_default();
    let is_group = |(at, group): (usize, &str)| {
        group.bytes().all(|byte| byte.is_ascii_digit())
            && (group.len() == 3 || (at == 0 && group.len() < 3))
    };
    if whole.split(',').enumerate().all(is_group) { text.replace(',', "") } else { text.to_owned() }
}
