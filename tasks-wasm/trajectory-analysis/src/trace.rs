//! A worked calculation whose steps cite the givens and each other.

use std::{collections::BTreeSet, ops::RangeInclusive};

use rase_sdk::Source;

const SETTINGS: [(&str, [&str; 8]); 4] = [
    ("A depot", ["crates", "sacks", "drums", "pallets", "barrels", "cartons", "tins", "reels"]),
    ("A farm", ["hens", "goats", "ducks", "lambs", "calves", "geese", "ponies", "piglets"]),
    (
        "A library",
        ["novels", "atlases", "comics", "journals", "plays", "maps", "diaries", "scores"],
    ),
    ("A workshop", ["bolts", "hinges", "rivets", "clamps", "washers", "springs", "gears", "pins"]),
];
const GIVENS: usize = 5;
const COUNTS: RangeInclusive<i64> = 3..=40;

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
}

impl Operation {
    pub const ALL: [Self; 3] = [Self::Add, Self::Subtract, Self::Multiply];

    pub fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
        }
    }

    fn sign(self) -> char {
        match self {
            Self::Add => '+',
            Self::Subtract => '-',
            Self::Multiply => '*',
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reference {
    /// An index into the setting's names. Only the first few are stated.
    Count(usize),
    /// Steps are numbered from 1.
    Step(usize),
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub reference: Reference,
    pub value: i64,
}

pub struct Step {
    pub operands: [Operand; 2],
    /// What the step says that it does, and what it does.
    pub announced: Operation,
    pub performed: Operation,
    pub result: i64,
    /// A word that is shown beside the step.
    pub tag: Option<&'static str>,
}

pub struct Trace {
    setting: &'static str,
    names: Vec<&'static str>,
    givens: Vec<i64>,
    pub steps: Vec<Step>,
}

impl Trace {
    pub fn new(source: &mut Source) -> Self {
        let (setting, names) = source.pick(&SETTINGS);
        let givens = source.pick_several(&Vec::from_iter(COUNTS), GIVENS);
        Self { setting, names: source.pick_several(&names, names.len()), givens, steps: Vec::new() }
    }

    pub fn given(&self, source: &mut Source) -> Operand {
        let index = source.index(GIVENS);
        Operand { reference: Reference::Count(index), value: self.givens[index] }
    }

    /// `wanted`, unless it is `first` again. A step that uses one value twice would stand out.
    pub fn other_than(&self, source: &mut Source, first: Operand, mut wanted: Operand) -> Operand {
        while wanted.reference == first.reference {
            wanted = self.given(source);
        }
        wanted
    }

    /// A count that the problem never states.
    pub fn invented(&self, source: &mut Source) -> Operand {
        let index = GIVENS + source.index(self.names.len() - GIVENS);
        Operand { reference: Reference::Count(index), value: source.number(COUNTS) }
    }

    pub fn result_of(&self, number: usize) -> Operand {
        Operand { reference: Reference::Step(number), value: self.steps[number - 1].result }
    }

    /// A sound step whose result stays positive and small.
    pub fn step(source: &mut Source, a: Operand, b: Operand) -> Step {
        let operation = match source.index(3) {
            0 if a.value * b.value <= 400 => Operation::Multiply,
            1 if a.value > b.value + 2 => Operation::Subtract,
            _ if a.value > b.value.max(300) + 2 => Operation::Subtract,
            _ => Operation::Add,
        };
        let result = operation.apply(a.value, b.value);
        Step { operands: [a, b], announced: operation, performed: operation, result, tag: None }
    }

    /// The steps that `conclusions` rest on, themselves among them.
    pub fn needed_by(&self, conclusions: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let mut needed = BTreeSet::from_iter(conclusions);
        for (index, step) in self.steps.iter().enumerate().rev() {
            for operand in step.operands {
                if let (Reference::Step(cited), true) =
                    (operand.reference, needed.contains(&(index + 1)))
                {
                    needed.insert(cited);
                }
            }
        }
        needed
    }

    pub fn text(&self) -> String {
        let counts = self.names.iter().zip(&self.givens).map(|(name, n)| format!("{n} {name}"));
        let mut text =
            format!("Given: {} has {}.", self.setting, rase_answers::listed(counts, "and"));
        for (number, step) in (1..).zip(&self.steps) {
            let [a, b] = step.operands.map(|operand| match operand.reference {
                Reference::Count(index) => format!("the {}", self.names[index]),
                Reference::Step(cited) => format!("the result of step {cited}"),
            });
            let action = match step.announced {
                Operation::Add => format!("Add {a} and {b}"),
                Operation::Subtract => format!("From {a}, subtract {b}"),
                Operation::Multiply => format!("Multiply {a} by {b}"),
            };
            let ([x, y], sign) =
                (step.operands.map(|operand| operand.value), step.performed.sign());
            text += &format!("\nStep {number}: {action}: {x} {sign} {y} = {}.", step.result);
            text.extend(step.tag.map(|tag| format!(" [{tag}]")));
        }
        text
    }
}
