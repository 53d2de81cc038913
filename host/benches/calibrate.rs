//! The tables of `docs/calibration.md`. Every figure is simulated.
//!
//! Arguments name the tables to print: `null`, `power`, `smallest`, `coverage`, `adding`,
//! `recursion`. With `tuned`, they come from the worlds on which the loop's constants were chosen.

use rase_calibration::{
    Design, Effect, REPORTED, Shape, TUNED, Tally, Traps, World, gepa, many,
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
    let rival = many(RUNS, |seed| f64::from(gepa::search(flat, seed, 1000, 50).1));
    println!("\nThe GEPA-style search claims a gain in {}.", percent(mean(rival).unwrap()));
}

fn power(shapes: &[Shape]) {
    heading("A skill worth +0.2, with 300 pairs for the gate (target: 90% accept)", &CLAIMS);
    for &shape in shapes {
        let tallies =
            both(World::new(shape, Effect::Step(0.2)), |d| d.settings.budget.calls = 3000);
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
                design.tally(world, 0, RUNS / 2).improved() < 0.8
            };
            let gains: Vec<u32> = (2..33).collect();
            format!("+0.{:02}", 2 + gains.partition_point(is_missed))
        };
        row([shape.name.to_owned(), search(None), search(Some(200))]);
    }
}

fn coverage(shapes: &[Shape]) {
    let columns = ["World", "10 pairs", "30 pairs", "150 pairs"];
    heading("The interval holds the true gain, evidence / greedy (target: 93%)", &columns);
    for &shape in shapes {
        let covered = |pairs: usize| {
            let tallies = both(World::new(shape, Effect::Adding), |design| {
                design.settings.sealed_pairs = Some(pairs);
                design.settings.budget.generations = 4;
            });
            tallies.map(|runs| percent(runs.covered())).join(" / ")
        };
        row([shape.name.to_owned()].into_iter().chain([10, 30, 150].map(covered)));
    }
}

fn adding(shapes: &[Shape]) {
    let columns = [
        "World",
        "Task calls",
        "Evidence: champion",
        "Evidence: delivered",
        "Greedy",
        "GEPA-style",
        "Champion over greedy",
        "Calls used: evidence, greedy",
    ];
    heading("Small gains add up: mean true gain (target at 2000: GEPA-style, and 80%)", &columns);
    for (calls, &shape) in [2000, 500].into_iter().flat_map(|n| shapes.iter().map(move |s| (n, s)))
    {
        let world = World::new(shape, Effect::Adding);
        let [gated, greedy] =
            [Evidence, Greedy].map(|gate| Design::of_task_calls(gate, calls).tally(world, 0, RUNS));
        let rival = |size: u64| mean(many(RUNS, |seed| gepa::search(world, seed, calls, size).0));
        let best_rival = [10, 20, 50, 100].into_iter().flat_map(rival).fold(f64::MIN, f64::max);
        let [champion, unchecked] = [&gated, &greedy].map(|runs| runs.mean(|r| r.champions_gain));
        let gains = [champion, gated.mean(|run| run.finalists_gain), unchecked, best_rival];
        let used =
            [&gated, &greedy].map(|runs| format!("{:.0}", runs.mean(|r| r.task_calls as f64)));
        let names = [shape.name.to_owned(), calls.to_string()].into_iter();
        let last = [percent(champion / unchecked), used.join(", ")];
        row(names.chain(gains.map(|gain| format!("{gain:+.3}"))).chain(last));
    }
}

fn recursion(shapes: &[Shape]) {
    const SEEDS: [usize; 6] = [3, 5, 10, 20, 30, 50];
    let columns = ["Rewriting", "Adopted", "True effect", "3 seeds", "5", "10", "20", "30", "50"];
    heading("Recursion is claimed, of 3000 seeds (target: 5% and 80%)", &columns);
    for (name, insight) in [("does nothing", 1), ("helps", 4)] {
        let world = World { insight, ..World::new(shapes[0], Effect::Adding) };
        let all = lineages(&Design::with_defaults(Evidence), world, 3000, 2);
        let adopted = mean(all.iter().map(|one| f64::from(one.was_rewritten))).unwrap();
        let truth = mean(all.iter().map(|one| one.truth)).unwrap();
        let about = [name.to_owned(), percent(adopted), format!("{truth:+.3}")];
        row(about.into_iter().chain(SEEDS.map(|seeds| percent(claimed(&all, seeds)))));
    }
}

fn main() {
    type Table = fn(&[Shape]);
    let tables: [(&str, Table); 6] = [
        ("null", null),
        ("power", power),
        ("smallest", smallest),
        ("coverage", coverage),
        ("adding", adding),
        ("recursion", recursion),
    ];
    let is_named = |name: &str| std::env::args().any(|argument| argument == name);
    let shapes: &[Shape] = if is_named("tuned") { &TUNED } else { &REPORTED };
    let prints_all = !tables.iter().any(|(name, _)| is_named(name));
    println!("SIMULATED: {RUNS} runs for each figure, seeded from 0.");
    for (_, print) in tables.iter().filter(|(name, _)| prints_all || is_named(name)) {
        print(shapes);
    }
}
