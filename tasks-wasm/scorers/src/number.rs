//! The final number of the answer equals that of the target.

use rase_answers::{final_number, show_number};
use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};
use regex_lite::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::{
    math,
    reply::{own_part, replace, with_ascii_forms},
};

const SCALES: [(&str, f64); 7] = [
    ("thousand", 1e3),
    ("million", 1e6),
    ("billion", 1e9),
    ("万", 1e4),
    ("萬", 1e4),
    ("亿", 1e8),
    ("億", 1e8),
];

pub struct Number;

#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    value: f64,
    /// As the row has it, which may be a whole worked solution.
    text: String,
}

impl Task for Number {
    type Key = Target;

    fn describe() -> Info {
        Info::new("number", "scorers", "The final number equals the target's")
            .version("3")
            .reads_rows()
    }

    fn generate(source: &mut Source) -> Result<Instance<Target>, String> {
        let text = source.field("target")?.trim().to_owned();
        let value = math::boxed_number(&text).unwrap_or_else(|| final_number(&respelt(&text), ""));
        let value = value.ok_or("the target holds no single number")?;
        Ok(Instance::new(source.field("input")?, Target { value, text }))
    }

    fn evaluate(instance: &Instance<Target>, answer: &str, _: &Config) -> Verdict {
        let (prompt, reply) = (&instance.prompt, respelt(&own_part(answer, &instance.prompt)));
        // A question that speaks of millions may want its answer in them.
        let has_scale = SCALES.iter().any(|(word, _)| prompt.contains(word));
        let as_asked =
            final_number(&reply, prompt).filter(|given| has_scale && *given == instance.key.value);
        let in_prose = || as_asked.or_else(|| final_number(&scaled(&reply), prompt));
        let given = math::boxed_number(answer).unwrap_or_else(in_prose);
        Verdict::against(&show_number(instance.key.value), given.map(show_number).as_deref())
            .expecting(&instance.key.text)
    }

    fn samples(instance: &Instance<Target>) -> Samples {
        let right = show_number(instance.key.value);
        let wrong = show_number(instance.key.value.abs() * 2.0 + 1.0);
        Samples {
            good: vec![format!("That took 2 steps, so the answer is {right}."), right],
            bad: vec![format!("The answer is {wrong}."), wrong],
        }
    }
}

/// The number that the prose of `reply` gives as its answer to `prompt`.
pub fn given(reply: &str, prompt: &str) -> Option<f64> {
    final_number(&scaled(&respelt(reply)), prompt)
}

/// Writes the value of each match in its place.
fn evaluated(text: &str, pattern: &str) -> String {
    let value =
        |found: &Captures| math::constant(&found[0]).map_or(found[0].to_owned(), show_number);
    Regex::new(pattern)
        .expect("this crate's patterns are valid")
        .replace_all(text, value)
        .into_owned()
}

fn computed(text: &str, pattern: &str, value: impl Fn([f64; 3], &Captures) -> f64) -> String {
    let spell = |found: &Captures| {
        let part = |at| found.get(at).and_then(|part| part.as_str().replace(',', "").parse().ok());
        show_number(value([1, 2, 3].map(|at| part(at).unwrap_or(1.0)), found))
    };
    Regex::new(pattern)
        .expect("this crate's patterns are valid")
        .replace_all(text, spell)
        .into_owned()
}

/// Writes plainly the numbers that are spelt in several pieces, and drops those that are no answer.
fn respelt(text: &str) -> String {
    if text.len() < 4 && text.is_ascii() || text.parse::<f64>().is_ok() {
        return text.to_owned();
    }
    let mut text = with_ascii_forms(&text.replace('，', ", "))
        .replace('½', " 1/2")
        .replace('¼', " 1/4")
        .replace('¾', " 3/4");
    if text.contains(['\\', '√', 'π', '±']) || text.contains("!$") {
        const ROOT: &str = r"(?:\\sqrt(?:\[\d\])?|√) ?(?:\{[\d.]+\}|\([\d.]+\)|\d+)";
        const FRACTION: &str = r"\d+ ?\\[dt]?frac\{\d+\}\{\d+\}|(?:\d+ ?)?\\[dt]?frac\d\d";
        text =
            evaluated(&text, &format!(r"(?:\d[\d.]* ?)?(?:{ROOT}|\\pi\b|π)|{FRACTION}|\$\d+!\$"));
        text = replace(&text, r"(^|[^\d ]) ?(?:\\pm|±) ?(\d+(?:\.\d+)?)", "$1 $2 or -$2");
        text = replace(&text, r"(-?)\\[dt]?frac\{", r"\frac{$1");
    }
    if text.contains('^') {
        let power = r"(\d+(?:\.\d+)?) ?(?:\\times|×|x|\*) ?10\^\{?(-?\d{1,2})\}?";
        text = computed(&text, power, |[value, exponent, _], _| value * 10f64.powf(exponent));
        text = replace(&text, r"([a-z])\^\{?\d\}?", "$1");
        text = evaluated(&text, r"\d+(?:\.\d+)?\^(?:\{-?\d{1,2}\}|\d{1,2})");
    }
    let has = |text: &str, shape: &[fn(&u8) -> bool]| {
        text.as_bytes()
            .windows(shape.len())
            .any(|run| run.iter().zip(shape).all(|(byte, fits)| fits(byte)))
    };
    let [digit, space]: [fn(&u8) -> bool; 2] = [u8::is_ascii_digit, |byte| *byte == b' '];
    if has(&text, &[digit, space, digit]) {
        text = computed(&text, r"\b(\d+) (\d{1,2})/([1-9]\d?)\b", |[whole, a, b], _| whole + a / b);
        text = replace(&text, r"\b(\d{1,3}) (\d00)(?: (000))?\b", "$1$2$3");
    }
    if has(&text, &[digit, |byte| *byte == b',', digit]) {
        text = replace(&text, r"(^|[^\d,(\[])(\d+),(\d\d?)($|[^\d,])", "$1$2.$3$4");
    }
    if has(&text, &[digit, |byte| *byte == b'.', digit, digit, digit]) {
        // No price has three decimals, and no number two points.
        text = replace(&text, r"\b([1-9]\d{0,2})\.(\d{3})\.(\d{3})\b", "$1$2$3");
        text = replace(&text, r"\b([1-9]\d{0,2})\.(\d{3})( ?(?:€|Euro\b|EUR\b))", "$1$2$3");
    }
    if text.contains("not ") || text.contains("etween ") {
        text = replace(&text, r"\bnot \$?-?[\d,.]*\d", "not that");
        text = replace(&text, r"between (\S*\d) and (\S*\d\W*)$", "$1 or $2");
    }
    text
}

fn scaled(text: &str) -> String {
    let scale = |found: &Captures| {
        SCALES.iter().find(|(word, _)| found[0].ends_with(word)).map_or(1e3, |scale| scale.1)
    };
    computed(
        text,
        r"(\d[\d,]*(?:\.\d+)?)(?:(?:k| thousand| million| billion)\b|[万萬亿億])",
        |[value, ..], found| value * scale(found),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::score;

    #[test]
    fn a_number_is_read_in_its_usual_spellings() {
        for (target, answer, expected) in [
            ("70000", r"The profit is \$70,\!000.", 1.0),
            ("70000", "He made $70k.", 1.0),
            ("70000", r"It is $7 \times 10^4$.", 1.0),
            ("70000", "It is 70 000 dollars.", 1.0),
            ("-3/4", r"$m = -\dfrac{3}{4}$", 1.0),
            ("24", "The area is 24 cm^2.", 1.0),
            ("2.5", "It takes 2½ hours.", 1.0),
            ("18", "#### 1. Eggs\n16-7=9\n\n#### 2. Sales\nShe makes $18.", 1.0),
            ("2.5", r"The answer is $2\frac{1}{2}$", 1.0),
            ("0.5", r"\boxed{\frac12}", 1.0),
            ("0.5", r"It is $\frac12$ of it.", 1.0),
            ("1024", "That makes $2^{10}$ ways.", 1.0),
            ("6", r"\boxed{2\sqrt{9}}", 1.0),
            ("18", "答えは１８です。", 1.0),
            ("70000", "答案是7万。", 1.0),
            ("2.5", "Die Antwort ist 2,5.", 1.0),
            ("70000", "Das sind 70.000 Euro.", 1.0),
            ("5", "She has 5!", 1.0),
            ("70", "Das sind 70.000 Euro.", 0.0),
            ("2", r"\boxed{\sqrt{2}}", 0.0),
            ("2", r"\boxed{4\sqrt{2}}", 0.0),
            ("2", "The side is √2.", 0.0),
            ("4", r"The area is $4\pi$.", 0.0),
            ("10", "That makes $2^{10}$ ways.", 0.0),
            ("5", r"\boxed{5!}", 0.0),
            ("5", "There are $5!$ orders.", 0.0),
            ("9", r"\boxed{\pm 9}", 0.0),
            ("9", "So x is ±9.", 0.0),
            ("18", "The answer is 18 thousand.", 0.0),
            ("18", "The answer is not 18.", 0.0),
            ("18", "Somewhere between 16 and 18.", 0.0),
        ] {
            assert_eq!(score::<Number>(&[("target", target)], answer), expected, "{answer}");
        }
    }
}
