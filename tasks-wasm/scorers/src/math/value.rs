//! Mathematical values, and when two are the same.
//!
//! An expression is kept as its values at a few fixed points, so no algebra is needed to compare two.

use num_complex::Complex64;

const TOLERANCE: f64 = 1e-11;
/// What is left of a zero such as `sin(pi)`.
const ROUNDING_OF_ZERO: f64 = 1e-14;

/// An expression's value at each point. At the last, variables are negative.
pub type Scalar = [Complex64; 3];

pub fn real(number: f64) -> Scalar {
    [Complex64::new(number, 0.0); 3]
}

pub fn variable(name: &str) -> Scalar {
    let code = name.bytes().fold(7u64, |code, byte| (code * 131 + u64::from(byte)) % 100_003);
    let at = |factor: u64| 0.3 + (code * code * factor % 10_007) as f64 / 7001.0;
    [at(37), at(59), -at(83)].map(Complex64::from)
}

#[derive(Debug, Clone)]
pub enum Value {
    Scalar(Scalar),
    /// A tuple or an interval, with its two brackets.
    Bracketed([char; 2], Vec<Value>),
    /// Items between commas, with no brackets.
    List(Vec<Value>),
    Set(Vec<Value>),
    Union(Vec<Value>),
    /// A chain such as `1 < x ≤ 2`, in ascending order. It has one more side than signs.
    Relation {
        signs: Vec<char>,
        sides: Vec<Scalar>,
    },
}

impl Value {
    /// The number, if this is a real one or states that a variable is.
    pub fn constant(&self) -> Option<f64> {
        match self.stated().as_ref().unwrap_or(self) {
            Self::Scalar([first, second, _]) if first == second && is_real(*first) => {
                Some(first.re).filter(|number| number.is_finite())
            }
            _ => None,
        }
    }

    pub fn equals(&self, other: &Self) -> bool {
        use Value::{Bracketed, List, Relation, Scalar, Set, Union};
        let in_order = |a: &[Self], b: &[Self]| {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.equals(b))
        };
        let covers =
            |a: &[Self], b: &[Self]| b.iter().all(|item| a.iter().any(|own| own.equals(item)));
        match (self, other) {
            (Scalar(a), Scalar(b)) => are_same(a, b),
            (Bracketed(own, a), Bracketed(others, b)) => own == others && in_order(a, b),
            (Bracketed(['(', ')'], a), List(b)) | (List(a), Bracketed(['(', ')'], b)) => {
                in_order(a, b)
            }
            (List(a) | Set(a), List(b) | Set(b))
            | (Union(a), Union(b) | List(b))
            | (List(a), Union(b)) => covers(a, b) && covers(b, a),
            (Set(items), one @ Scalar(_)) | (one @ Scalar(_), Set(items)) => {
                in_order(items, std::slice::from_ref(one))
            }
            (Relation { signs, sides }, Relation { signs: other_signs, sides: other_sides }) => {
                let steps = sides.windows(2).zip(other_sides.windows(2)).zip(signs);
                signs == other_signs
                    && steps.into_iter().all(|((a, b), sign)| is_same_step(a, b, *sign))
            }
            (relation @ Relation { .. }, value) | (value, relation @ Relation { .. }) => {
                relation.stated().is_some_and(|stated| stated.equals(value))
            }
            _ => false,
        }
    }

    /// The value that an equation gives its variable, or the interval that an inequality does.
    fn stated(&self) -> Option<Self> {
        let Self::Relation { signs, sides } = self else { return None };
        let last = *sides.last()?;
        if signs.iter().all(|sign| *sign == '=') {
            return (is_variable(&sides[0]) || are_same(&sides[0], &last))
                .then_some(Self::Scalar(last));
        }
        let at =
            sides.iter().position(is_variable).filter(|&at| at < 2 && sides.len() - at <= 2)?;
        let lower =
            at.checked_sub(1).map_or(('<', real(f64::NEG_INFINITY)), |at| (signs[at], sides[at]));
        let upper = signs.get(at).map_or(('<', real(f64::INFINITY)), |sign| (*sign, sides[at + 1]));
        let brackets =
            [if lower.0 == '<' { '(' } else { '[' }, if upper.0 == '<' { ')' } else { ']' }];
        Some(Self::Bracketed(brackets, vec![Self::Scalar(lower.1), Self::Scalar(upper.1)]))
    }
}

fn is_variable(scalar: &Scalar) -> bool {
    ('A'..='z').any(|letter| variable(&letter.to_string()) == *scalar)
}

pub fn is_real(number: Complex64) -> bool {
    number.im.abs() <= TOLERANCE * number.re.abs()
}

fn are_close(a: Complex64, b: Complex64) -> bool {
    let is_whole =
        |number: Complex64| number.im == 0.0 && number.re.fract() == 0.0 && number.re.abs() < 9e15;
    let (gap, [smaller, larger]) =
        ((a - b).norm(), [a.norm().min(b.norm()), a.norm().max(b.norm())]);
    let allowed = if smaller == 0.0 { ROUNDING_OF_ZERO } else { TOLERANCE * larger };
    a == b || (!(is_whole(a) && is_whole(b)) && gap.is_finite() && gap <= allowed)
}

/// A negative variable may be outside an expression's domain, and then that point is left out.
fn are_same([a, b, negative]: &Scalar, [c, d, other]: &Scalar) -> bool {
    let is_defined = |number: &Complex64| is_real(*number) && number.is_finite();
    are_close(*a, *c)
        && are_close(*b, *d)
        && (!is_defined(negative) || !is_defined(other) || are_close(*negative, *other))
}

/// Whether two equations or inequalities are multiples of each other.
fn is_same_step(one: &[Scalar], other: &[Scalar], sign: char) -> bool {
    let ratio = |at: usize| (one[1][at] - one[0][at]) / (other[1][at] - other[0][at]);
    let has_variable = one.iter().any(|side| side[0] != side[1]);
    let is_identical = are_same(&one[0], &other[0]) && are_same(&one[1], &other[1]);
    let is_multiple =
        ratio(0).norm() > 0.0 && ratio(0).is_finite() && are_close(ratio(0), ratio(1));
    is_identical || (has_variable && is_multiple && (sign == '=' || ratio(0).re > 0.0))
}
