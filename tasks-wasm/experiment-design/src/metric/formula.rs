//! Finding a formula over a detector's counts in prose, Markdown or LaTeX.

use std::collections::{BTreeMap, BTreeSet};

use rase_answers::after_marker;

/// Bounds the parser's depth.
const MAX_TOKENS: usize = 300;

/// The longer of two spellings comes first.
const SPELLINGS: [(&str, &str); 35] = [
    ("negative of", "-"),
    ("negation of", "-"),
    ("true positives", "tp"),
    ("false positives", "fp"),
    ("false negatives", "fn"),
    ("true negatives", "tn"),
    ("false alarms", "fp"),
    ("misses", "fn"),
    ("\\max", "max"),
    ("\\min", "min"),
    ("\\bigl", ""),
    ("\\bigr", ""),
    ("\\big", ""),
    ("\\!", ""),
    ("\\;", " "),
    ("\\ ", " "),
    ("{,}", ""),
    ("\\dfrac", "\\frac"),
    ("\\times", "*"),
    ("\\cdot", "*"),
    ("\\left", ""),
    ("\\right", ""),
    ("\\text", ""),
    ("\\mathrm", ""),
    ("\\,", " "),
    (" times ", " * "),
    (" x ", " * "),
    (" plus ", " + "),
    (" minus ", " - "),
    (" divided by ", " / "),
    ("×", "*"),
    ("·", "*"),
    ("−", "-"),
    ("–", "-"),
    ("÷", "/"),
];

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Counts {
    pub hits: f64,
    pub false_alarms: f64,
    pub misses: f64,
    pub passes: f64,
}

const ANY: Counts = Counts { hits: 1.0, false_alarms: 1.0, misses: 1.0, passes: 1.0 };

impl Counts {
    pub fn total(&self) -> f64 {
        self.hits + self.false_alarms + self.misses + self.passes
    }

    fn named(&self, name: &str) -> Option<f64> {
        let Self { hits, false_alarms, misses, passes } = *self;
        Some(match name {
            "tp" => hits,
            "fp" => false_alarms,
            "fn" => misses,
            "tn" => passes,
            "n" => self.total(),
            "precision" => ratio(hits, hits + false_alarms),
            "recall" => ratio(hits, hits + misses),
            "specificity" => ratio(passes, passes + false_alarms),
            "accuracy" => ratio(hits + passes, self.total()),
            "f1" => ratio(2.0 * hits, 2.0 * hits + false_alarms + misses),
            _ => return None,
        })
    }
}

/// As is usual for precision, nothing over nothing is 0.
fn ratio(part: f64, whole: f64) -> f64 {
    if part == 0.0 { 0.0 } else { part / whole }
}

#[derive(Debug, Clone, PartialEq)]
enum Token {
    Number(f64),
    Name(String),
    Sign(char),
    Fraction,
    Max,
    Min,
    /// Any other word. It is part of a formula only if the reply defines it.
    Word(String),
    Equals,
    Break,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Formula(Vec<Token>);

impl Formula {
    /// The last of the fullest formulas in `reply`. A lone name, such as "accuracy", is none.
    pub fn find(reply: &str) -> Option<Self> {
        let definitions = definitions(&tokens(reply));
        let fullest = |text: &str| {
            let found = formulas(&tokens(text), &definitions);
            let best =
                found.iter().max_by_key(|formula| (formula.names().len(), formula.0.len() > 1))?;
            (best.0.len() > 1).then(|| best.clone())
        };
        let marked = after_marker(reply);
        let answer = marked.unwrap_or(reply).lines().next().unwrap_or_default();
        let offered = answer.split(" or ").filter(|part| fullest(part).is_some());
        if offered.count() > 1 && !answer.contains("equivalent") {
            return None;
        }
        marked.and_then(fullest).or_else(|| fullest(reply))
    }

    /// `None` where the tokens, without a remark's opening, are no formula over the counts.
    fn of(mut run: &[Token]) -> Option<Self> {
        while let [rest @ .., Token::Sign('(' | '-' | '*')] = run {
            run = rest;
        }
        let formula = (run.len() <= MAX_TOKENS).then(|| Self(run.to_vec()))?;
        (!formula.names().is_empty() && formula.value(&ANY).is_some()).then_some(formula)
    }

    fn names(&self) -> BTreeSet<&String> {
        self.0
            .iter()
            .filter_map(|t| if let Token::Name(name) = t { Some(name) } else { None })
            .collect()
    }

    /// `None` where the tokens are no formula.
    pub fn value(&self, counts: &Counts) -> Option<f64> {
        let mut parser = Parser { tokens: &self.0, counts };
        parser.sum().filter(|_| parser.tokens.is_empty())
    }
}

fn tokens(text: &str) -> Vec<Token> {
    let plain = text.to_lowercase().replace("**", "").replace(['`', '$'], "");
    let plain = SPELLINGS.iter().fold(plain, |text, (from, to)| text.replace(from, to));
    let mut tokens = Vec::new();
    let (mut rest, mut depth) = (plain.as_str(), 0);
    while let Some(first) = rest.chars().next() {
        let run_of = |belongs: fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
        let (length, token) = match first {
            '0'..='9' => number(rest),
            'a'..='z' => {
                let word = &rest[..run_of(|c| c.is_ascii_alphanumeric() || c == '_')];
                let token = match word {
                    "max" => Token::Max,
                    "min" => Token::Min,
                    _ if ANY.named(word).is_some() => Token::Name(word.to_owned()),
                    _ => Token::Word(word.to_owned()),
                };
                (word.len(), token)
            }
            ',' if depth > 0 => (1, Token::Sign(',')),
            '\\' if rest.starts_with("\\frac") => (5, Token::Fraction),
            '\\' => (1 + usize::from(rest[1..].starts_with(['(', ')', '[', ']'])), Token::Break),
            '(' | '[' | '{' => (1, Token::Sign('(')),
            ')' | ']' | '}' => (1, Token::Sign(')')),
            '+' | '-' | '*' | '/' | '^' => (1, Token::Sign(first)),
            '=' => (1, Token::Equals),
            _ => (first.len_utf8(), Token::Break),
        };
        depth = match token {
            Token::Sign('(') => depth + 1,
            Token::Sign(')') => depth - i32::from(depth > 0),
            Token::Break => 0,
            _ => depth,
        };
        tokens.push(token);
        rest = rest[length..].trim_start_matches([' ', '\t']);
    }
    tokens
}

/// The number that starts `text`, and its length: `12.5`, `6,000` or `20%`.
fn number(text: &str) -> (usize, Token) {
    let digits = |from: usize| text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let mut end = digits(0);
    while !text.starts_with('0') && text[end..].starts_with(',') && digits(end + 1) == 3 {
        end += 4;
    }
    if text[end..].starts_with('.') && digits(end + 1) > 0 {
        end += 1 + digits(end + 1);
    }
    let value: f64 = text[..end].replace(',', "").parse().unwrap_or(f64::NAN);
    match text[end..].starts_with('%') {
        true => (end + 1, Token::Number(value / 100.0)),
        false => (end, Token::Number(value)),
    }
}

fn ends_a_run(token: &Token) -> bool {
    matches!(token, Token::Word(_) | Token::Equals | Token::Break)
}

/// Each `word = formula`.
fn definitions(tokens: &[Token]) -> BTreeMap<String, Formula> {
    let mut found = BTreeMap::new();
    for at in 0..tokens.len() {
        if let [Token::Word(word), Token::Equals, rest @ ..] = &tokens[at..] {
            found.extend(
                rest.split(ends_a_run).next().and_then(Formula::of).map(|f| (word.clone(), f)),
            );
        }
    }
    found
}

/// Every formula, with defined words put in. What only defines a part of another is left out.
fn formulas(tokens: &[Token], definitions: &BTreeMap<String, Formula>) -> Vec<Formula> {
    let is_operator = |at: Option<usize>| {
        matches!(at.and_then(|at| tokens.get(at)), Some(Token::Sign('+' | '-' | '*' | '/')))
    };
    let (mut expanded, mut parts) = (Vec::new(), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        match (token, &tokens[at + 1..]) {
            (Token::Word(word), _)
                if is_operator(at.checked_sub(1)) || is_operator(Some(at + 1)) =>
            {
                if let Some(definition) = definitions.get(word) {
                    expanded.extend(
                        [&[Token::Sign('(')][..], &definition.0, &[Token::Sign(')')]].concat(),
                    );
                    parts.push(definition.clone());
                    continue;
                }
            }
            (Token::Name(name), [Token::Equals, rest @ ..]) if name == "n" => {
                parts.extend(rest.split(ends_a_run).next().and_then(Formula::of));
            }
            _ => {}
        }
        expanded.push(token.clone());
    }
    let all: Vec<Formula> = expanded.split(ends_a_run).filter_map(Formula::of).collect();
    parts.dedup();
    all.into_iter().filter(|formula| !parts.contains(formula)).collect()
}

struct Parser<'a> {
    tokens: &'a [Token],
    counts: &'a Counts,
}

impl Parser<'_> {
    fn take(&mut self, sign: char) -> bool {
        let found = self.tokens.first() == Some(&Token::Sign(sign));
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn sum(&mut self) -> Option<f64> {
        let mut value = self.product()?;
        loop {
            if self.take('+') {
                value += self.product()?;
            } else if self.take('-') {
                value -= self.product()?;
            } else {
                return Some(value);
            }
        }
    }

    fn product(&mut self) -> Option<f64> {
        let mut value = self.factor()?;
        loop {
            if self.take('*') {
                value *= self.factor()?;
            } else if self.take('/') {
                value = ratio(value, self.factor()?);
            } else {
                return Some(value);
            }
        }
    }

    fn arguments(&mut self) -> Option<(f64, f64)> {
        self.take('(').then_some(())?;
        let first = self.sum().filter(|_| self.take(','))?;
        Some((first, self.sum().filter(|_| self.take(')'))?))
    }

    fn factor(&mut self) -> Option<f64> {
        if self.take('-') {
            return Some(-self.factor()?);
        }
        let (token, rest) = self.tokens.split_first()?;
        self.tokens = rest;
        let value = match token {
            // "5FN" and "5(FN + TP)" multiply.
            Token::Number(number)
                if matches!(
                    rest.first(),
                    Some(Token::Name(_) | Token::Sign('(') | Token::Max | Token::Min)
                ) =>
            {
                number * self.factor()?
            }
            Token::Number(number) => *number,
            Token::Name(name) => self.counts.named(name)?,
            Token::Sign('(') => self.sum().filter(|_| self.take(')'))?,
            Token::Sign(_) | Token::Word(_) | Token::Equals | Token::Break => return None,
            Token::Max => self.arguments().map(|(a, b)| a.max(b))?,
            Token::Min => self.arguments().map(|(a, b)| a.min(b))?,
            Token::Fraction => ratio(self.factor()?, self.factor()?),
        };
        Some(if self.take('^') { value.powf(self.factor()?) } else { value })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_phrasings_are_read() {
        let counts = Counts { hits: 10.0, false_alarms: 20.0, misses: 4.0, passes: 66.0 };
        for text in [
            "-(5*FN + FP) / N",
            "Answer: Score = −(5·FN + FP) / N, where N = TP + FP + FN + TN.",
            "Cost = 5*FN + FP\nAnswer: Metric = -Cost / N",
            "Answer: -C/N, where C = 5*FN + FP",
            "Answer: the negative of (5*FN + FP) / N",
            "I suggest **Score = -(5FN + FP)/N** (higher is better), where FN counts the misses.",
            r"\[ M = -\frac{5 \times \text{FN} + \text{FP}}{TP + FP + FN + TN} \]",
            "Take (0 minus 5 times the misses).\nAnswer: (0 minus 5 times misses minus false alarms) divided by N.",
            "Answer: -(20% * 25*FN + min(FP, 6,000) + 3 max(0,FP-100)) / N",
            r"$$-\frac{5\,FN + \max\left(0,\; FP\right)}{N}$$",
            "Recall alone fails. Use `−(5 × false negatives + false positives) ÷ N`.",
        ] {
            assert_eq!(Formula::find(text).and_then(|f| f.value(&counts)), Some(-0.4), "{text}");
        }
    }

    #[test]
    fn a_list_of_names_is_no_formula() {
        for text in
            ["precision, recall, F1", "TP FP FN TN", "TP / N or -FN / N", "", &"(".repeat(100_000)]
        {
            assert_eq!(Formula::find(text), None);
        }
    }
}
