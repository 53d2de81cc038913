//! What `analyze` prints.

use rase::{
    core::text::{self, clip, one_line},
    report::analysis::{Analyses, Analysis, Candidate, Details, ExperimentArms, Figure, Point},
};
use serde_json::json;

use super::{
    grid::{grid, or_none, plain},
    labelled, rough_time, verdict,
};

pub fn analysis(run: &Analysis) -> String {
    let mut parts = Vec::from_iter(run.simulated.then(|| verdict::SIMULATED.trim_end().to_owned()));
    parts.extend([overview(run), generations(run), splits(run), proposals(run)]);
    parts.extend(run.details.iter().flat_map(|own| [tasks(run, own), candidates(own)]));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

pub fn comparison(all: &Analyses) -> String {
    let row = |(run, group): (&Analysis, Option<usize>)| {
        let label = super::simulated_label(run.simulated);
        vec![
            one_line(&run.run),
            name(&run.model_name) + label,
            or_none(run.hardware.as_ref().map(|own| name(&own.to_string()))),
            or_none(group),
            or_none(run.generations.last().map(|last| last.generation)),
            rough_time(run.duration_seconds),
            run.total_tokens.to_string(),
            signed(run.training_gain, 2),
            gain(run.sealed.map(Figure::from), 2),
            outcome(run),
        ]
    };
    let headings = "Run|Model|Hardware|Evaluators|Generations|Time|Tokens|Training gain|\
                    Test gain (95%)|Outcome";
    let table = grid(headings, 3, all.runs.iter().zip(all.groups()).map(row));
    let warnings =
        all.warnings.iter().map(|warning| format!("\n\n{}", labelled("Warning", warning)));
    let arms = all.experiments.iter().map(|ExperimentArms { experiment, arms }| {
        format!("{}, by arm:\n{}\n\n", one_line(experiment), super::experiment::arms(arms))
    });
    String::from_iter(arms.chain([table]).chain(warnings))
}

fn overview(run: &Analysis) -> String {
    let each =
        run.seconds_per_generation.map(|time| format!("; {} a generation", rough_time(time)));
    let time = rough_time(run.duration_seconds) + &each.unwrap_or_default();
    let rates = [
        run.sealed_gain_per_10k_tokens.map(|rate| format!("test {}", gain(Some(rate), 3))),
        run.training_gain_per_10k_tokens.map(|rate| format!("training {rate:+.3}")),
    ];
    let rates = Vec::from_iter(rates.into_iter().flatten()).join(", ");
    let fields = [
        ("Run", Some(run.run.clone())),
        ("Model", Some(run.model_name.clone())),
        ("Hardware", run.hardware.as_ref().map(ToString::to_string)),
        ("Outcome", Some(outcome(run))),
        ("Gain", run.sealed.map(|result| verdict::gain(result, "test"))),
        ("Transfer", run.transfer.map(|result| verdict::gain(result, "transfer"))),
        ("Training", run.training_gain.map(|gain| format!("{gain:+.2}, which proves nothing"))),
        ("Cost", Some(format!("{} tokens, {time}", run.total_tokens))),
        ("Rate", (!rates.is_empty()).then(|| format!("for each 10,000 tokens: {rates}"))),
        ("Plateau", run.plateau.map(|plateau| plateau.to_string())),
    ];
    let phases = (1..).zip(&run.earlier_phases).map(|(number, phase)| {
        let (last, outcome) = (phase.last_generation, or_none(phase.outcome));
        let gain = phase.sealed.map(|result| format!(", {}", verdict::gain(result, "test")));
        let gain = gain.unwrap_or_default();
        ("Earlier", Some(format!("phase {number}, to generation {last}: {outcome}{gain}")))
    });
    let notices = run.notices.iter().map(|notice| ("Note", Some(notice.clone())));
    let line = |(label, value): (&str, Option<String>)| Some(labelled(label, one_line(&value?)));
    Vec::from_iter(fields.into_iter().chain(phases).chain(notices).filter_map(line)).join("\n")
}

fn outcome(run: &Analysis) -> String {
    let unknown = if run.finished { "untested" } else { "unfinished" };
    run.outcome.map_or(unknown.to_owned(), |outcome| outcome.to_string())
}

fn generations(run: &Analysis) -> String {
    let row = |point: &Point| {
        vec![
            point.generation.to_string(),
            level(point.score),
            plain(point.transfer.map(|own| own.value)),
            signed(point.gain.map(|own| own.value), 2),
            or_none(point.tokens),
            signed(point.gain_per_10k_tokens.map(|own| own.value), 3),
            or_none(point.seconds.map(rough_time)),
        ]
    };
    let headings = "Generation|Training score|Transfer|Gain|Tokens|Gain for 10,000|Time";
    grid(headings, 1, run.generations.iter().map(row))
}

fn splits(run: &Analysis) -> String {
    let row = |(split, score, gap): (&str, Figure, _)| {
        vec![split.to_owned(), level(Some(score)), or_none(score.n), gain(gap, 2)]
    };
    grid(
        "The result on|Score|Instances|Training score minus this",
        1,
        run.splits.rows().into_iter().map(row),
    )
}

fn proposals(run: &Analysis) -> String {
    let rows = run.proposals.iter().map(|own| {
        let counts = [own.proposed, own.usable, own.compared, own.beat_parent];
        let counts = counts.map(|count| count.to_string());
        [own.origin.to_string()].into_iter().chain(counts).chain([level(own.share)]).collect()
    });
    grid("Proposals|Made|Usable|Compared with their parent|Better than it|Share", 1, rows)
}

fn tasks(run: &Analysis, details: &Details) -> String {
    let rows = details.tasks.iter().map(|(task, course)| {
        let training =
            [course.scores.first(), course.scores.last()].map(|own| plain(own.copied().flatten()));
        let sealed = course.sealed.as_ref();
        let [baseline, result] =
            [sealed.and_then(|own| own.baseline), sealed.and_then(|own| own.r#final)];
        let sealed = [plain(baseline), plain(result), or_none(sealed.map(|own| own.n))];
        [name(task)].into_iter().chain(training).chain(sealed).collect()
    });
    let last = run.generations.last().map_or(0, |point| point.generation);
    let headings =
        format!("Task|Generation 0|Generation {last}|Test baseline|Test result|Instances");
    grid(&headings, 1, rows)
}

fn candidates(details: &Details) -> String {
    let row = |one: &Candidate| {
        let reason = one.rejection.map(|rejection| format!(": {rejection}")).unwrap_or_default();
        vec![
            one.generation.to_string(),
            or_none(one.id.map(|id| id.short())),
            one.parent.short(),
            one.method.to_string(),
            json!(one.fate).as_str().unwrap_or_default().to_owned() + &reason,
            one.improver.to_string(),
            plain(one.score),
            or_none(
                one.gain_over_parent.map(|gain| format!("{gain:+.2} on {}", one.shared_instances)),
            ),
        ]
    };
    let headings = "Generation|Candidate|Parent|Method|Fate|Improver|Score|Over its parent";
    grid(headings, 5, details.candidates.iter().map(row))
}

fn name(text: &str) -> String {
    clip(&one_line(text), 60)
}

fn signed(value: Option<f64>, digits: usize) -> String {
    or_none(value.map(|value| text::signed(value, digits)))
}

fn with_interval(figure: Option<Figure>, show: impl Fn(Option<f64>) -> String) -> String {
    let ends = figure.and_then(|figure| figure.interval).map(|ends| ends.map(Some).map(&show));
    let interval = ends.map(|[low, high]| format!(" ({low} to {high})"));
    show(figure.map(|figure| figure.value)) + &interval.unwrap_or_default()
}

fn level(figure: Option<Figure>) -> String {
    with_interval(figure, plain)
}

fn gain(figure: Option<Figure>, digits: usize) -> String {
    with_interval(figure, |value| signed(value, digits))
}
