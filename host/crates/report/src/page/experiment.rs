//! Builds the values for an experiment's HTML report, and renders it.

use minijinja::context;

use super::{
    plot::{Heading, Row, Series, forest, lines},
    render_template,
};
use crate::{
    analysis::Figure,
    experiment::{ArmFindings, Finding, Findings},
};

pub(crate) fn render_experiment(findings: &Findings) -> String {
    let heading = |title| Heading { title, simulated: findings.simulated };
    let row = |name: String, finding: &Finding| {
        let figure = Figure { value: finding.mean?, interval: finding.interval, n: None };
        Some(Row { name, figure, parts: finding.values.iter().flatten().copied().collect() })
    };
    let of_arms = |finding: fn(&ArmFindings) -> &Finding| {
        Vec::from_iter(findings.arms.iter().filter_map(|arm| row(arm.name.clone(), finding(arm))))
    };
    let contrasts =
        findings.contrasts.iter().filter_map(|contrast| row(contrast.label(), &contrast.finding));
    let recursion = findings
        .answers
        .iter()
        .filter_map(|answer| row(answer.model.clone(), &answer.recursion.finding));
    let course = |arm: &ArmFindings| Series {
        name: arm.name.clone(),
        points: (0..).zip(arm.course.clone()).collect(),
    };
    let plots = [
        (
            forest(heading("Test gain"), &of_arms(|arm| &arm.performance), 0.1),
            "Over the baseline. A small dot is one seed.",
        ),
        (
            forest(heading("Differences, paired by seed"), &Vec::from_iter(contrasts), 0.1),
            "On the same test instances.",
        ),
        (
            forest(heading("Gain on transfer tasks"), &of_arms(|arm| &arm.transfer), 0.1),
            "Nothing was trained on these.",
        ),
        (
            forest(heading("The last improver, less the first"), &Vec::from_iter(recursion), 0.1),
            "In test gain, from the same fresh starts and at the same budget.",
        ),
        (
            lines(
                heading("The leader's training score"),
                findings.arms.iter().map(course).collect(),
                1.0,
            ),
            "Over the runs that got so far. These scores flatter, and their intervals are not corrected.",
        ),
    ];
    let plots =
        plots.into_iter().filter_map(|(svg, caption)| Some(context! { svg => svg?, caption }));
    let labels = Vec::from_iter(findings.contrasts.iter().map(|contrast| contrast.label()));
    render_template(
        "experiment.html",
        context! { findings, labels, plots => Vec::from_iter(plots) },
    )
}
