//! Evaluates a formula in LaTeX or in plain text.

use std::f64::consts::{E, PI};

use num_complex::Complex64;

use super::value::{Scalar, Value, is_real, real, variable};

const MAX_DEPTH: usize = 40;
/// A float holds no more digits, so a longer number is compared as text.
const MAX_DIGITS: usize = 15;
/// A longer run of letters is a word, and no product of variables.
const MAX_VARIABLES_IN_A_ROW: usize = 3;
const MAX_FACTORIAL: f64 = 170.0;
const GREEK: [&str; 9] =
    ["alpha", "beta", "gamma", "delta", "theta", "lambda", "mu", "phi", "omega"];

type Function = fn(Complex64) -> Complex64;

const FUNCTIONS: [(&str, Function); 12] = [
    ("arcsin", Complex64::asin),
    ("arccos", Complex64::acos),
    ("arctan", Complex64::atan),
    ("sin", Complex64::sin),
    ("cos", Complex64::cos),
    ("tan", Complex64::tan),
    ("cot", |angle| angle.tan().inv()),
    ("sec", |angle| angle.cos().inv()),
    ("csc", |angle| angle.sin().inv()),
    ("exp", Complex64::exp),
    ("ln", Complex64::ln),
    ("log", Complex64::log10),
];

/// Returns `None` unless all of `text` is a formula.
pub fn parse(text: &str) -> Option<Value> {
    if text.contains('±') {
        let signed = ["+", "-"].map(|sign| parse(&text.replace('±', sign)));
        let items = |value| match value {
            Value::List(items) | Value::Set(items) => items,
            value => vec![value],
        };
        return Some(Value::Set(
            Option::<Vec<_>>::from_iter(signed)?.into_iter().flat_map(items).collect(),
        ));
    }
    let mut parser = Parser { rest: text, depth: 0, open_bars: 0 };
    let items = parser.items()?;
    parser.rest.trim().is_empty().then(|| one_or(items, Value::List))
}

struct Parser<'t> {
    rest: &'t str,
    depth: usize,
    /// The number of absolute values that have begun and not ended.
    open_bars: usize,
}

fn one_or(mut items: Vec<Value>, several: impl FnOnce(Vec<Value>) -> Value) -> Value {
    if items.len() == 1 { items.remove(0) } else { several(items) }
}

fn scalar(value: Value) -> Option<Scalar> {
    if let Value::Scalar(scalar) = value { Some(scalar) } else { None }
}

fn combine(a: Scalar, b: Scalar, operation: impl Fn(Complex64, Complex64) -> Complex64) -> Scalar {
    [0, 1, 2].map(|at| operation(a[at], b[at]))
}

/// Whole powers are exact, and an odd root of a negative number is real.
fn power(base: Complex64, exponent: Complex64) -> Complex64 {
    let is_odd_root = (exponent.re.recip().abs() % 2.0 - 1.0).abs() < 1e-12;
    match (base.im == 0.0, exponent.im == 0.0) {
        (true, true) if base.re >= 0.0 || exponent.re.fract() == 0.0 => {
            base.re.powf(exponent.re).into()
        }
        (true, true) if is_odd_root => (-(-base.re).powf(exponent.re)).into(),
        (true, _) => Complex64::from(base.re).powc(exponent),
        (false, _) => base.powc(exponent),
    }
}

fn factorial(number: Scalar) -> Option<Scalar> {
    let count = number[0].re;
    let is_countable =
        number == real(count) && count.fract() == 0.0 && (0.0..=MAX_FACTORIAL).contains(&count);
    is_countable.then(|| real((1..=count as u32).map(f64::from).product()))
}

impl Parser<'_> {
    fn take(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(token);
        rest.inspect(|rest| self.rest = rest).is_some()
    }

    fn take_any(&mut self, characters: &str) -> Option<char> {
        characters.chars().find(|character| self.take(character.encode_utf8(&mut [0; 4])))
    }

    /// Takes a command, which plain text writes without its backslash.
    fn take_name(&mut self, name: &str) -> bool {
        self.take(&format!("\\{name}")) || self.take(name)
    }

    fn items(&mut self) -> Option<Vec<Value>> {
        let mut items = Vec::new();
        while items.is_empty() || self.take(",") {
            let mut parts = vec![self.relation()?];
            while self.take("∪") {
                parts.push(self.relation()?);
            }
            items.push(one_or(parts, Value::Union));
        }
        Some(items)
    }

    fn relation(&mut self) -> Option<Value> {
        let (mut sides, mut signs) = (vec![self.sum()?], Vec::new());
        while let Some(sign) = self.take_any("=<>≤≥") {
            signs.push(sign);
            sides.push(self.sum()?);
        }
        // In `x = (1, 2)` the name adds nothing.
        if signs.is_empty() || (signs == ['='] && !matches!(sides[1], Value::Scalar(_))) {
            return sides.pop();
        }
        if signs.iter().all(|sign| ">≥".contains(*sign)) {
            sides.reverse();
            signs =
                signs.into_iter().rev().map(|sign| if sign == '>' { '<' } else { '≤' }).collect();
        }
        Some(Value::Relation {
            signs,
            sides: sides.into_iter().map(scalar).collect::<Option<_>>()?,
        })
    }

    fn sum(&mut self) -> Option<Value> {
        let mut total = self.product()?;
        while self.rest.trim_start().starts_with(['+', '-']) {
            let (before, term) = (scalar(total)?, scalar(self.product()?)?);
            let sum = combine(before, term, |a, b| a + b);
            // A term that rounding swallows would make different numbers equal.
            let is_lost = |kept: Scalar, lost: Scalar| sum[0] == kept[0] && lost[0].norm() >= 0.5;
            if is_lost(before, term) || is_lost(term, before) {
                return None;
            }
            total = Value::Scalar(sum);
        }
        Some(total)
    }

    fn product(&mut self) -> Option<Value> {
        let mut total = self.signed()?;
        loop {
            let sign = self.take_any("*/");
            if sign.is_none() && !self.is_at_factor() {
                return Some(total);
            }
            let operation = |a: Complex64, b| if sign == Some('/') { a / b } else { a * b };
            total = Value::Scalar(combine(scalar(total)?, scalar(self.signed()?)?, operation));
        }
    }

    /// Whether a factor follows with no sign. A number is none, since `2 3` is no product.
    fn is_at_factor(&self) -> bool {
        let rest = self.rest.trim_start();
        let opens =
            |c: char| c.is_alphabetic() || "({\\√".contains(c) || (c == '|' && self.open_bars == 0);
        rest.starts_with(opens) && !rest.starts_with("\\}")
    }

    /// Every nested formula passes through here, so this limits the depth.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let parsed = if self.depth > MAX_DEPTH { None } else { parse(self) };
        self.depth -= 1;
        parsed
    }

    fn signed(&mut self) -> Option<Value> {
        self.nested(|parser| match parser.take_any("+-") {
            // Negating the real part alone keeps an infinity free of undefined parts.
            Some('-') => Some(Value::Scalar(
                scalar(parser.signed()?)?.map(|z| Complex64::new(-z.re, 0.0 - z.im)),
            )),
            Some(_) => parser.signed(),
            None => parser.raised(),
        })
    }

    fn raised(&mut self) -> Option<Value> {
        let mut value = self.atom()?;
        while let Some(sign) = self.take_any("!°^") {
            let base = scalar(value)?;
            value = Value::Scalar(match sign {
                '!' => factorial(base)?,
                '°' => base.map(|angle| angle * PI / 180.0),
                _ => combine(base, self.exponent()?, power),
            });
        }
        Some(value)
    }

    fn exponent(&mut self) -> Option<Scalar> {
        let sign = if self.take("-") { -1.0 } else { 1.0 };
        let number = match self.digits() {
            Some(digits) => real(digits.parse().ok()?),
            None => scalar(self.nested(Self::atom)?)?,
        };
        Some(number.map(|number| number * sign))
    }

    /// The argument of a command. Without braces it is one digit, as in `\frac12`.
    fn argument(&mut self) -> Option<Scalar> {
        match self.take_any("0123456789") {
            Some(digit) => Some(real(digit.to_digit(10)?.into())),
            None => scalar(self.nested(Self::atom)?),
        }
    }

    fn atom(&mut self) -> Option<Value> {
        if self.take("\\{") {
            let items =
                if self.rest.trim_start().starts_with("\\}") { Vec::new() } else { self.items()? };
            return self.take("\\}").then_some(Value::Set(items));
        }
        if let Some(open) = self.take_any("([{") {
            let (items, close) = (self.items()?, self.take_any(")]}")?);
            let several = |items| {
                if open == '{' { Value::Set(items) } else { Value::Bracketed([open, close], items) }
            };
            return Some(one_or(items, several));
        }
        if self.take("|") {
            self.open_bars += 1;
            let inside = scalar(self.sum()?)?;
            self.open_bars -= 1;
            return self
                .take("|")
                .then(|| Value::Scalar(inside.map(|number| number.norm().into())));
        }
        let is_number =
            self.rest.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '.');
        Some(Value::Scalar(if is_number { self.number()? } else { self.named()? }))
    }

    fn digits(&mut self) -> Option<&str> {
        let text = self.rest.trim_start();
        let (digits, rest) = text
            .split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        (!digits.is_empty()).then(|| self.rest = rest).map(|()| digits)
    }

    /// A number, which may be a mixed one such as `2\frac{1}{4}` or `2 1/4`, or end as in `1e-3`.
    fn number(&mut self) -> Option<Scalar> {
        let digits =
            self.digits().filter(|digits| digits.trim_matches(['0', '.']).len() <= MAX_DIGITS)?;
        let (number, after): (f64, _) = (digits.parse().ok()?, self.rest);
        if let Some(rest) =
            after.strip_prefix(['e', 'E']).filter(|rest| rest.parse::<i16>().is_ok())
        {
            self.rest = "";
            return Some(real(format!("{number}e{rest}").parse().ok()?));
        }
        let parts = match self.take("\\frac") {
            true => self.argument().zip(self.argument()),
            false => (|| {
                let above = real(self.digits()?.parse().ok()?);
                Some((above, real(self.take("/").then(|| self.digits())??.parse().ok()?)))
            })(),
        };
        let is_whole = |part: &Scalar| {
            *part == real(part[0].re) && part[0].re.fract() == 0.0 && is_real(part[0])
        };
        match parts.filter(|(above, below)| [real(number), *above, *below].iter().all(is_whole)) {
            Some((above, below)) => Some(real(number + above[0].re / below[0].re)),
            None => {
                self.rest = after;
                Some(real(number))
            }
        }
    }

    /// A command, a function, a constant or a variable.
    fn named(&mut self) -> Option<Scalar> {
        if self.take("\\frac") {
            return Some(combine(self.argument()?, self.argument()?, |a, b| a / b));
        }
        if self.take("\\binom") {
            let (all, chosen) = (self.argument()?, self.argument()?);
            let others = factorial(combine(all, chosen, |a, b| a - b))?[0].re;
            return Some(real((factorial(all)?[0].re / factorial(chosen)?[0].re / others).round()));
        }
        if self.take_name("sqrt") || self.take("√") {
            let has_degree = self.rest.starts_with('[');
            let degree = if has_degree { scalar(self.nested(Self::atom)?)? } else { real(2.0) };
            return Some(combine(self.exponent()?, degree, |base, degree| {
                power(base, degree.inv())
            }));
        }
        if let Some((_, function)) = FUNCTIONS.into_iter().find(|(name, _)| self.take_name(name)) {
            return self.applied(function);
        }
        if self.take_name("pi") || self.take("π") {
            return Some(real(PI));
        }
        if self.take("∞") {
            return Some(real(f64::INFINITY));
        }
        let letters = self.rest.trim_start().bytes().take_while(u8::is_ascii_alphabetic).count();
        let mut name = match GREEK.into_iter().find(|name| self.take_name(name)) {
            Some(name) => name.to_owned(),
            None if (1..=MAX_VARIABLES_IN_A_ROW).contains(&letters) => {
                let (letter, rest) = self.rest.trim_start().split_at(1);
                self.rest = rest;
                letter.to_owned()
            }
            None => return None,
        };
        if self.take("_") {
            name += &self.argument()?[0].to_string();
        }
        Some(match name.as_str() {
            "i" => [Complex64::I; 3],
            "e" => real(E),
            name => variable(name),
        })
    }

    /// What follows a function's name: a base, a power, and the argument.
    fn applied(&mut self, function: Function) -> Option<Scalar> {
        let base = if self.take("_") { Some(self.argument()?) } else { None };
        let exponent = if self.take("^") { self.exponent()? } else { real(1.0) };
        let is_bracketed = self.rest.trim_start().starts_with(['(', '{']);
        let mut argument =
            scalar(self.nested(if is_bracketed { Self::atom } else { Self::raised })?)?;
        // `\sin 2x` is the sine of a product.
        while !is_bracketed && self.rest.starts_with(|c: char| c.is_ascii_alphabetic()) {
            argument = combine(argument, scalar(self.nested(Self::raised)?)?, |a, b| a * b);
        }
        let value = match base {
            Some(base) => combine(argument, base, |a, b| function(a) / function(b)),
            None => argument.map(function),
        };
        Some(combine(value, exponent, power))
    }
}
