//! The tables of `docs/calibration.md`. Every figure is simulated.
//!
//! Arguments name the tables to print: `null`, `faults`, `power`, `smallest`, `coverage`, `missing`,
//! `recursion`, `gepa`. With `tuned`, they come from the worlds on which the loop's constants were chosen.

mod binary;
mod faults;
mod gepa;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/cli/support/server.rs"]
mod server;

use rase_calibration::{
    Design, Effect, REPORTED, Shape, TUNED, Tally, Traps, World, compared_worlds,
    recursion::{claimed, lineages},
};
use rase_core::stats::mean;
use rase_record::GateRule::{Evidence, Greedy};

const RUNS: u64 = 400;

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

fn row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

/// The evidence gate's runs, and the greedy one's.
fn both(world: World, change: impl Fn(&mut Design)) -> [Tally; 2] {
    [Evidence, Greedy].map(|gate| {
        let mut design = Design::with_defaults(gate);
        change(&mut design);
        design.tally(world, 0, RUNS)
    })
}

fn claims(tallies: &[Tally; 2]) -> impl Iterator<Item = String> {
    tallies.iter().flat_map(|runs| [runs.accepted(), runs.improved()]).map(percent)
}

const CLAIMS: [&str; 5] =
    ["World", "Evidence: accepts", "Evidence: `improved`", "Greedy: accepts", "Greedy: `improved`"];

fn null(shapes: &[Shape]) {
    heading("No skill helps, at the default budget (target: evidence at most 5%)", &CLAIMS);
    let flat = World::new(shapes[0], Effect::None);
    let plain = shapes.iter().map(|&shape| (shape.name, World::new(shape, Effect::None)));
    for (name, world) in plain.chain([
        ("two tasks that move in opposite directions", World { effect: Effect::Opposed, ..flat }),
        ("3% of trials trap", World { traps: Traps::AtRandom(0.03), ..flat }),
        ("10% of a new skill's failures trap", World { traps: Traps::OnFailure(0.1), ..flat }),
    ]) {
        row([name.to_owned()].into_iter().chain(claims(&both(world, |_| ()))));
    }
}

fn power(shapes: &[Shape]) {
    heading("A skill worth +0.2, with 300 pairs for the gate (target: 90% accept)", &CLAIMS);
    for &shape in shapes {
        let tallies = both(World::new(shape, Effect::Step(0.2)), |d| {
            (d.settings.budget.calls, d.settings.budget.generations) = (7500, 10)
        });
        row([shape.name.to_owned()].into_iter().chain(claims(&tallies)));
    }
}

fn smallest(shapes: &[Shape]) {
    let columns = ["World", "Default budget", "200 rows"];
    heading("The smallest gain that ends `improved` in four runs of five", &columns);
    for &shape in shapes {
        let search = |rows: Option<u64>| {
            let design = Design { rows, ..Design::with_defaults(Evidence) };
            let is_missed = |hundredths: &u32| {
                let world = World::new(shape, Effect::Step(f64::from(*hundredths) / 100.0));
                design.tally(world, 0, RUNS / 4).improved() < 0.8
            };
            let gains: Vec<u32> = (2..33).collect();
            format!("+0.{:02}", 2 + gains.partition_point(is_missed))
        };
        row([shape.name.to_owned(), search(None), search(Some(200))]);
    }
}

fn coverage(shapes: &[Shape]) {
    let columns = ["World", "10 pairs", "30 pairs", "150 pairs"];
    heading("The interval holds the true gain (target: 93%)", &columns);
    for &shape in shapes {
        let covered = |pairs: usize| {
            let mut design = Design::with_defaults(Evidence);
            (design.settings.sealed_pairs, design.settings.budget.generations) = (Some(pairs), 4);
            percent(design.tally(World::new(shape, Effect::Adding), 0, RUNS).covered())
        };
        row([shape.name.to_owned()].into_iter().chain([10, 30, 150].map(covered)));
    }
}

fn missing(_: &[Shape]) {
    let columns = ["Calls", "Proposed", "Kept, where proposed"];
    heading("A baseline of 0.9 lacks one rule (target: kept in 90%)", &columns);
    let [_, _, (_, world), _] = compared_worlds(is_named("tuned"));
    for calls in [650, 1500, 2400] {
        let mut design = Design { rows: Some(1000), ..Design::with_defaults(Evidence) };
        design.settings.budget.calls = calls;
        let runs = design.tally(world, 0, RUNS);
        let proposed = runs.mean(|run| run.proposed_missing_rule.into());
        row([calls.to_string(), percent(proposed), percent(runs.kept_missing_rule())]);
    }
}

fn recursion(shapes: &[Shape]) {
    const SEEDS: [usize; 4] = [3, 5, 10, 20];
    let columns = ["Rewriting", "Adopted", "True effect", "3 seeds", "5", "10", "20"];
    heading("Recursion is claimed, of 400 seeds (target: 5% and 80%)", &columns);
    for (name, insight) in [("does nothing", 1), ("helps", 4)] {
        let world = World { insight, ..World::new(shapes[0], Effect::Adding) };
        let all = lineages(&Design::with_defaults(Evidence), world, RUNS, 2);
        let adopted = mean(all.iter().map(|one| f64::from(one.was_rewritten))).unwrap();
        let truth = mean(all.iter().map(|one| one.truth)).unwrap();
        let about = [name.to_owned(), percent(adopted), format!("{truth:+.3}")];
        row(about.into_iter().chain(SEEDS.map(|seeds| percent(claimed(&all, seeds)))));
    }
}

fn is_named(name: &str) -> bool {
    std::env::args().any(|argument| argument == name)
}

fn main() {
    type Table = fn(&[Shape]);
    let tables: [(&str, Table); 8] = [
        ("null", null),
        ("faults", faults::report),
        ("power", power),
        ("smallest", smallest),
        ("coverage", coverage),
        ("missing", missing),
        ("recursion", recursion),
        ("gepa", |_| gepa::compare(is_named("tuned"))),
    ];
    let shapes: &[Shape] = if is_named("tuned") { &TUNED } else { &REPORTED };
    let prints_all = !tables.iter().any(|(name, _)| is_named(name));
    println!("SIMULATED: {RUNS} runs for each figure unless it says otherwise, seeded from 0.");
    for (_, print) in tables.iter().filter(|(name, _)| prints_all || is_named(name)) {
        print(shapes);
    }
}
