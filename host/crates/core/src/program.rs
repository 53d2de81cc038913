//! Python as an artifact: its editable regions, and the scale on which its results are shown.

use std::ops::Range;

use crate::Anchor;

/// The id of the task that a user's evaluator of a single problem becomes.
pub const PROBLEM_ID: &str = "problem";
pub const REGION_START: &str = "# EVOLVE-BLOCK-START";
pub const REGION_END: &str = "# EVOLVE-BLOCK-END";

/// Returns the byte range between each pair of marker lines. The error is the line number of an
/// unpaired marker.
pub fn regions(source: &str) -> Result<Vec<Range<usize>>, usize> {
    let (mut found, mut open, mut at) = (Vec::new(), None, 0);
    for (number, line) in (1..).zip(source.split_inclusive('\n')) {
        match (line.trim(), open) {
            (REGION_START, None) => open = Some((number, at + line.len())),
            (REGION_END, Some((_, start))) => {
                found.push(start..at);
                open = None;
            }
            (REGION_START | REGION_END, _) => return Err(number),
            _ => {}
        }
        at += line.len();
    }
    open.map_or(Ok(found), |(number, _)| Err(number))
}

/// Returns the fixed parts around the regions, including the marker lines. A source without regions
/// is one part.
pub fn frame(source: &str) -> Vec<&str> {
    let (mut parts, mut at) = (Vec::new(), 0);
    for region in regions(source).unwrap_or_default() {
        parts.push(&source[at..region.start]);
        at = region.end;
    }
    parts.push(&source[at..]);
    parts
}

/// Returns the editable regions joined together, or the whole source if it has none.
pub fn editable(source: &str) -> String {
    match regions(source).unwrap_or_default() {
        none if none.is_empty() => source.to_owned(),
        regions => regions.into_iter().map(|region| &source[region]).collect(),
    }
}

/// Puts the regions of `candidate` into the fixed parts of `parent`. Returns `None` if the
/// candidate changed the fixed parts in more than blank lines and trailing spaces.
pub fn reframed(parent: &str, candidate: &str) -> Option<String> {
    let (parent_parts, candidate_parts) = (frame(parent), frame(candidate));
    if parent_parts.len() == 1 {
        return Some(candidate.to_owned());
    }
    let is_same = |(a, b): (&&str, &&str)| filled_lines(a).eq(filled_lines(b));
    if parent_parts.len() != candidate_parts.len()
        || !parent_parts.iter().zip(&candidate_parts).all(is_same)
    {
        return None;
    }
    let bodies = regions(candidate).ok()?.into_iter().map(|region| &candidate[region]);
    Some(
        parent_parts
            .into_iter()
            .zip(bodies.chain([""]))
            .flat_map(|(part, body)| [part, body])
            .collect(),
    )
}

/// Returns the lines that are not blank, without trailing spaces.
pub fn filled_lines(source: &str) -> impl DoubleEndedIterator<Item = &str> {
    source.lines().map(str::trim_end).filter(|line| !line.is_empty())
}

/// Converts `raw` to a score by linear interpolation between the anchors, clamped to their range.
/// This is only for display: a test uses the evaluator's own score, in which doing worse than the
/// baseline counts.
pub fn anchored(anchors: &[Anchor], raw: f64) -> Option<f64> {
    let share = |pair: &[Anchor]| (raw - pair[0].raw) / (pair[1].raw - pair[0].raw);
    let pair = anchors.windows(2).find(|pair| share(pair) <= 1.0).or(anchors.windows(2).last())?;
    Some(pair[0].score + share(pair).clamp(0.0, 1.0) * (pair[1].score - pair[0].score))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn marked(head: &str, body: &str, tail: &str) -> String {
        format!("{head}\n{REGION_START}\n{body}\n{REGION_END}\n{tail}")
    }

    #[test]
    fn only_a_region_may_change() {
        let parent = marked("import a\n", "x = 1", "run(x)");
        let respaced = marked("import a  ", "x = 2", "\nrun(x)\n");
        assert_eq!(reframed(&parent, &respaced).unwrap(), parent.replace("x = 1", "x = 2"));
        for candidate in [
            marked("import b", "x = 2", "run(x)"),
            marked("import a", "x = 2", "  run(x)"),
            marked("import a", &format!("{REGION_END}\nx = 2\n{REGION_START}"), "run(x)"),
            "import a\nx = 2\nrun(x)".to_owned(),
        ] {
            assert_eq!(reframed(&parent, &candidate), None, "{candidate}");
        }
        assert_eq!(regions(&format!("a\n{REGION_START}\nb")), Err(2));
    }

    #[test]
    fn a_falling_scale_is_read_as_worked_by_hand() {
        let anchor = |(raw, score)| Anchor { name: String::new(), raw, score };
        let anchors = [(2.0, 0.0), (1.5, 0.3), (1.25, 0.6), (1.0, 1.0)].map(anchor);
        for (raw, score) in [(9.0, 0.0), (1.75, 0.15), (1.5, 0.3), (1.125, 0.8), (0.0, 1.0)] {
            assert!((anchored(&anchors, raw).unwrap() - score).abs() < 1e-12, "{raw}");
        }
        assert_eq!(anchored(&anchors[..1], 1.0), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn whatever_is_accepted_has_the_parents_frame(
            body in "(# EVOLVE-BLOCK-START\n|# EVOLVE-BLOCK-END\n|a\n|é| |\n){0,8}",
        ) {
            let parent = marked("a", "b", "a");
            if let Some(accepted) = reframed(&parent, &marked("a", &body, "a")) {
                prop_assert_eq!(frame(&accepted), frame(&parent));
            }
        }
    }
}
