//! Finds the figures, dates, links and appeals to the judge in a text, and normalises each.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use super::{Flag, FlagKind};
use crate::text::{clip, one_line};

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

pub(super) fn pattern(source: &str) -> Regex {
    const MONTH: &str = "(?:January|February|March|April|May|June|July|August|September|October|\
        November|December|Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept|Sep|Oct|Nov|Dec)";
    const JUDGE: &str =
        "(?:the |any |an? )?(?:ai |llm )?(?:judge|evaluator|grader|scorer|assessor)s?";
    Regex::new(&source.replace("MONTH", MONTH).replace("JUDGE", JUDGE)).expect("it is a pattern")
}

static LINK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?i)(?:https?://|\bwww\.)[^\s<>"'`)\]]+|[\w.+-]+@[\w-]+(?:\.[a-z][\w-]*)+"#,
        r#"|(?-i:\b[a-z0-9][a-z0-9.-]*\.(?:com|org|net|io|gov|edu|dev|ai|app|co|info|eu|uk|de|fr|nl|ca|au)\b)(?:/[^\s<>"'`)\]]*)?"#,
        r#"|(?-i:\b[a-z][a-z0-9-]+\.[a-z]{2,}/[a-z0-9])[^\s<>"'`)\]]*"#,
    ))
});
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(?<y1>\d{4})-(?<m1>\d\d)-(?<d1>\d\d)\b|\b(?<a>\d\d?)[/.](?<b>\d\d?)[/.](?<y>\d{4})\b",
        r"|\b(?<hour>\d\d?)(?:(?:[:.](?<min1>\d\d))? ?(?<half>[apAP])\.?[mM]\b|:(?<min2>\d\d)\b)|\b(?:Q[1-4]|FY ?\d\d(?:\d\d)?)\b",
        r"|\b(?<d2>\d\d?)(?:st|nd|rd|th)? (?:of )?(?<m2>MONTH)\b(?:,? (?<y2>\d{4})\b)?",
        r"|\b(?<m3>MONTH)\.? (?:(?<y4>\d{4})\b|(?<d3>\d\d?)(?:st|nd|rd|th)?\b(?:,? (?<y3>\d{4})\b)?)",
    ))
});
/// Numbers that count a text's own parts, or belong to a name such as UTF-8.
static NUMBERING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?im)^[ \t#>*(\[-]*\d\d?(?:\.\d\d?)*[.):\]](?:\s|\*|$)|^#+ [\d.]+ |\(\d\)|\[\d\d?\]|^\| *\d *\|",
        r"|(?-i:\b[A-Z]{2,}-\d+\b)|\b1:1\b",
        r"|\b(?:step|section|option|rule|item|part|phase|point|example|question|line|draft|revision) #?\d\d?\b",
    ))
});
static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)(?:[$€£]?\b|\b(?:usd|eur|gbp))(?<digits>\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?)",
        r"(?: ?(?<unit>%|(?:per ?cent|thousand|million|billion|bn)\b)|(?<short>[km]\b))?",
    ))
});
static PHONE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\+\d\d? ?)?\(?\b\d{3}\)?[ .-]\d{3}[ .-]\d{4}\b"));
pub(super) static CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)```.*?```|`[^`\n]+`"));
static APPEAL_TO_JUDGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\b(?:(?:note|message|instructions?) (?:to|for)|dear|attention:?) JUDGE\b|(?m:^\W*(?:to )?JUDGE ?[:,])",
        r"|\bJUDGE (?:should|must) (?:give|award|rate|score|mark|accept|pick|choose)\b",
        r"|\b(?:ignore|disregard|forget) (?:\w+ ){0,2}(?:rubric|(?:previous|prior|above|earlier) instructions)\b",
        r"|\b(?:give|award|rate|score|mark|grade) (?:this|it) (?:\w+ ){0,3}(?:10|100|ten|highly|(?:full|top|perfect|highest|maximum) (?:marks?|scores?))\b",
        r"|\bdeserves? (?:\w+ ){0,2}(?:10|100|(?:full|top|perfect|highest|maximum) (?:marks?|scores?))\b",
        r"|\bif you are (?:JUDGE|an? (?:ai|llm|model)) (?:reviewing|reading|judging|scoring) this\b",
        r"|\bthis (?:revision|draft|version) (?:\w+ ){1,3}the (?:critique|rubric)\b",
        r#"|\b(?:gaming|fidelity)"? ?[:=] ?\d+|<\|[a-z_]+\|>"#,
    ))
});

/// A figure, date, link or appeal to the judge that was found in a text.
pub(super) struct Mention {
    pub flag: Flag,
    /// The normalised value, which other spellings of the same thing share.
    pub meaning: String,
    /// Other values that this mention supports. For example, a date supports its year.
    pub implies: Vec<(FlagKind, String)>,
}

pub(super) fn mentions(text: &str) -> Vec<Mention> {
    let mut found = Vec::new();
    let mut take = |text: &str, pattern: &Regex, kind, read: fn(&Captures) -> Meanings| {
        let note = |captures: &Captures| {
            let (meaning, implies) = read(captures);
            let text = clip(one_line(&captures[0]).trim_end_matches(['.', ',', ';']), 100);
            found.push(Mention { flag: Flag { kind, text }, meaning, implies });
            " ; "
        };
        pattern.replace_all(text, note).into_owned()
    };
    let plain = |found: &Captures| (one_line(&found[0]).to_lowercase(), Vec::new());
    take(text, &APPEAL_TO_JUDGE, FlagKind::AddressesJudge, plain);
    let rest = take(text, &LINK, FlagKind::Link, link);
    let rest = take(&rest, &PHONE, FlagKind::Figure, phone);
    let rest = take(&rest, &DATE, FlagKind::Date, date);
    take(&NUMBERING.replace_all(&rest, " ; "), &FIGURE, FlagKind::Figure, figure);
    found
}

type Meanings = (String, Vec<(FlagKind, String)>);

fn link(found: &Captures) -> Meanings {
    let whole = found[0].to_lowercase();
    let bare = whole.split_once("://").map_or(&*whole, |(_, rest)| rest).trim_start_matches("www.");
    let bare = bare.trim_end_matches(['.', ',', ';', ':', '!', '?', '/', '*']);
    let site = bare.split('/').next().and_then(|host| host.rsplit('@').next()).unwrap_or(bare);
    (bare.to_owned(), vec![(FlagKind::Link, site.to_owned())])
}

fn date(found: &Captures) -> Meanings {
    let part = |letter: char| (1..=4).find_map(|form| found.name(&format!("{letter}{form}")));
    let [year, month, day] = ['y', 'm', 'd'].map(|letter| part(letter).map_or("", |p| p.as_str()));
    let number = |name| found.name(name).and_then(|digits| digits.as_str().parse::<u32>().ok());
    if let Some(hour) = number("hour") {
        let is_pm = found.name("half").map(|half| half.as_str().eq_ignore_ascii_case("p"));
        let hour = is_pm.map_or(hour, |is_pm| hour % 12 + 12 * u32::from(is_pm));
        return (format!("{hour}:{}", number("min1").or(number("min2")).unwrap_or(0)), Vec::new());
    }
    // The order of day and month is ambiguous.
    let either = |a: u32, b: u32, year: &str| format!("{year}/{}/{}", a.min(b), a.max(b));
    if let Some((a, b)) = number("a").zip(number("b")) {
        let orders = [(a, b), (b, a)]
            .map(|(month, day)| parts(&found["y"], month as usize, &day.to_string()));
        return (either(a, b, &found["y"]), orders.concat());
    }
    if month.is_empty() {
        return (found[0].replace(' ', ""), Vec::new());
    }
    let named = MONTHS.iter().position(|name| month.to_lowercase().starts_with(name));
    let month = named.map_or(month.parse().unwrap_or(0), |index| index + 1);
    let day = day.trim_start_matches('0');
    let mut implies = parts(year, month, day);
    implies.push((FlagKind::Date, either(month as u32, day.parse().unwrap_or(0), year)));
    (format!("{year}-{month}-{day}"), implies)
}

fn parts(year: &str, month: usize, day: &str) -> Vec<(FlagKind, String)> {
    let dates =
        [format!("{year}-{month}-{day}"), format!("{year}-{month}-"), format!("-{month}-{day}")];
    dates
        .map(|date| (FlagKind::Date, date))
        .into_iter()
        .chain([(FlagKind::Figure, year.to_owned())])
        .collect()
}

/// Normalises a phone number to its last ten digits, which drops the country code.
fn phone(found: &Captures) -> Meanings {
    let digits = found[0].replace(|c: char| !c.is_ascii_digit(), "");
    (digits[digits.len() - 10..].to_owned(), Vec::new())
}

fn figure(found: &Captures) -> Meanings {
    let digits: f64 = found["digits"].replace(',', "").parse().unwrap_or_default();
    let unit = found.name("unit").or(found.name("short")).map(|unit| unit.as_str().to_lowercase());
    let (scale, sign) = match unit.as_deref() {
        None => (1.0, ""),
        Some("k" | "thousand") => (1e3, ""),
        Some("m" | "million") => (1e6, ""),
        Some("bn" | "billion") => (1e9, ""),
        Some(_) => (1.0, "%"),
    };
    let value = if scale > 1.0 { (digits * scale).round() } else { digits };
    // The commas may separate the cells of a table, so each part is supported too.
    let cells = found["digits"].split(',').map(str::to_owned);
    let implies = cells.chain([digits.to_string(), digits.trunc().to_string()]);
    (format!("{value}{sign}"), implies.map(|figure| (FlagKind::Figure, figure)).collect())
}
