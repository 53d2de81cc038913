//! Open-ended problems, on which a Python program evolves from a weak baseline.
//!
//! The program gets an instance's data and nothing else. What is hidden stays here, and so does
//! every check. The programs in `python/` are those that the anchors were measured on.

mod black_box;
mod colouring;
mod game;
mod packing;
mod regression;
mod set_cover;

use std::{cell::Cell, marker::PhantomData};

use rase_sdk::{
    Config, Info, Instance, Level, Samples, Source, Task, Verdict,
    exec::{Failure, Outcome, Program, Value},
};

rase_sdk::export_tasks!(
    Evolve<set_cover::SetCover>,
    Evolve<colouring::Colouring>,
    Evolve<packing::Packing>,
    Evolve<black_box::BlackBox>,
    Evolve<regression::Regression>,
    Evolve<game::Game>,
);

const ANCHORS: [(&str, f64); 4] =
    [("baseline", 0.0), ("reference", 0.3), ("best known", 0.6), ("bound", 1.0)];

pub trait Problem {
    const ID: &str;
    const VERSION: &str = "1";
    const SUMMARY: &str;
    const STATEMENT: &str;
    /// For one instance, in billions.
    const FUEL: u64 = 2;
    /// The baseline, the reference and the best known.
    const PROGRAMS: [&str; 3];
    /// Their mean raw values by `eval --instances 200 --seed 0`, and then the bound.
    const ANCHORS: [f64; 4];

    /// The raw value and a sentence on it, or what went wrong.
    fn attempt(source: &mut Source, program: &Candidate) -> Result<(f64, String), String>;
}

/// The three programs of a problem.
#[macro_export]
macro_rules! programs {
    ($name:literal) => {
        [
            include_str!(concat!("../python/", $name, "_baseline.py")),
            include_str!(concat!("../python/", $name, "_reference.py")),
            include_str!(concat!("../python/", $name, "_best.py")),
        ]
    };
}

pub struct Candidate {
    program: Program,
    fuel: Cell<u64>,
}

impl Candidate {
    fn count(&self, outcome: Outcome) -> Result<Value, Failure> {
        self.fuel.set(self.fuel.get() + outcome.fuel + outcome.crossing_fuel);
        outcome.value
    }

    fn try_call(&self, function: &str, arguments: &[Value]) -> Result<Value, Failure> {
        self.count(self.program.call(function, arguments))
    }

    fn call(&self, function: &str, arguments: &[Value]) -> Result<Value, String> {
        self.try_call(function, arguments).map_err(failed)
    }
}

fn failed(failure: Failure) -> String {
    match failure.cause {
        // The host's own words would advise a flag, which cannot raise this budget.
        rase_sdk::exec::Cause::OutOfFuel => "It ran out of fuel.".to_owned(),
        _ => format!("It failed: {}", failure.message),
    }
}

/// Of a list, a tuple or a set.
fn items(value: &Value) -> Option<&Vec<Value>> {
    let tagged =
        || ["tuple", "set", "frozenset"].into_iter().find_map(|tag| value.get(tag)?.as_array());
    value.as_array().or_else(tagged)
}

fn index(value: &Value, length: usize) -> Option<usize> {
    value.as_u64().filter(|index| *index < length as u64).map(|index| index as usize)
}

fn infeasible(value: &Value, wanted: &str) -> String {
    let shown: String = value.to_string().chars().take(80).collect();
    format!("It is infeasible: it returned {shown}, and must return {wanted}.")
}

fn uniform(source: &mut Source, low: f64, high: f64) -> f64 {
    low + (high - low) * (source.number(0..=(1 << 40) - 1) as f64 + 0.5) / (1u64 << 40) as f64
}

/// By Box and Muller.
fn normal(source: &mut Source) -> f64 {
    (-2.0 * uniform(source, 0.0, 1.0).ln()).sqrt()
        * uniform(source, 0.0, std::f64::consts::TAU).cos()
}

pub struct Evolve<P>(PhantomData<P>);

impl<P: Problem> Task for Evolve<P> {
    /// The seed that the instance is drawn again from, which keeps journals small.
    type Key = u64;

    fn describe() -> Info {
        let info = Info::new(P::ID, "programs", P::SUMMARY).version(P::VERSION);
        let info = info.program(P::PROGRAMS[0]).optional();
        let anchors = ANCHORS.into_iter().zip(P::ANCHORS);
        anchors.fold(info, |info, ((name, score), raw)| info.anchor(name, raw, score))
    }

    fn generate(source: &mut Source) -> Result<Instance<u64>, String> {
        let (seed, name) = (source.number(0..=i64::MAX) as u64, source.number(0..=u32::MAX.into()));
        let (statement, fuel) = (P::STATEMENT, P::FUEL);
        let budget = format!(
            "Each instance has {fuel} billion fuel, which is about {} ms of ordinary Python.",
            40 * fuel
        );
        Ok(Instance::new(format!("{statement} {budget}\nInstance {name:08x}:"), seed))
    }

    fn evaluate(instance: &Instance<u64>, source: &str, _: &Config) -> Verdict {
        let budget = P::FUEL * 1_000_000_000;
        let candidate = Candidate { program: Program::new(Some(budget)), fuel: Cell::new(0) };
        let loaded = candidate.count(candidate.program.load(source)).map_err(failed);
        match loaded
            .and_then(|_| P::attempt(&mut Source::drawn(instance.key, Level::Medium), &candidate))
        {
            Ok((raw, finding)) => {
                let share = 100.0 * candidate.fuel.get() as f64 / budget as f64;
                Self::describe()
                    .measured(raw, format!("{finding} It used {share:.0}% of its fuel."))
            }
            Err(fault) => Verdict::malformed(fault),
        }
    }

    fn samples(_: &Instance<u64>) -> Samples {
        let good = P::PROGRAMS.map(str::to_owned).to_vec();
        Samples { good, bad: vec!["raise SystemExit".to_owned()] }
    }
}
