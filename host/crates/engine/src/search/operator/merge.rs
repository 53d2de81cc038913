//! Adds to the best candidate what others gained by, so that siblings' gains are not lost.

use std::collections::HashSet;

use rase_core::Artifact;

use crate::search::{population::Population, propose::Rules, selection::Normal};

/// A change is merged if its estimated gain is this many deviations above zero.
const MIN_DEVIATIONS: f64 = 0.2;
const MAX_DONORS: usize = 8;

pub(crate) struct Merge {
    pub child: Artifact,
    pub donors: Vec<usize>,
}

/// Merges into the candidate `base` the best changes that it lacks, if there are any.
pub(crate) fn merge(population: &Population, base: usize, rules: &Rules) -> Option<Merge> {
    let (table, entries) = (&population.table, population.table.entries());
    let lineage: HashSet<usize> = population.lineage(base).collect();
    // A change that has been merged before had its chance there.
    let merges = table.active().iter().flat_map(|&index| &entries[index].origin.donors);
    let used: HashSet<usize> = merges.copied().collect();
    let gain = |index: usize| {
        let entry = &entries[index];
        Some(entry.step.mean - entry.penalty() + entries[entry.origin.parent?].penalty())
    };
    let mut options = Vec::from_iter(table.active().iter().filter_map(|&index| {
        let is_new = !lineage.contains(&index) && !used.contains(&index);
        let gain = gain(index).filter(|_| is_new && !entries[index].scores.is_empty())?;
        let step = Normal { mean: gain, ..entries[index].step };
        (gain > MIN_DEVIATIONS * step.deviation() && table.is_worthwhile(base, step))
            .then_some((index, gain))
    }));
    options.sort_by(|a, b| b.1.total_cmp(&a.1));

    let mut merge = Merge { child: entries[base].artifact.clone(), donors: Vec::new() };
    for (donor, _) in options {
        let parent = population.artifact(entries[donor].origin.parent?);
        let child = with_change(&merge.child, parent, &entries[donor].artifact, rules);
        if let Some(child) = child.and_then(|child| rules.admit(child, &merge.child).ok())
            && merge.donors.len() < MAX_DONORS
        {
            merge.child = child;
            merge.donors.push(donor);
        }
    }
    (!merge.donors.is_empty() && !population.has_tried(&merge.child)).then_some(merge)
}

/// Applies to `base` the change from `parent` to `donor`. Returns `None` if the texts cannot be joined.
fn with_change(
    base: &Artifact,
    parent: &Artifact,
    donor: &Artifact,
    rules: &Rules,
) -> Option<Artifact> {
    let text = rules.format.merge([base, parent, donor].map(|one| &*one.text), &rules.template)?;
    let mut child = base.with_text(text);
    child
        .examples
        .retain(|shown| donor.examples.contains(shown) || !parent.examples.contains(shown));
    let is_new = |shown: &&_| !parent.examples.contains(shown) && !base.examples.contains(shown);
    child.examples.extend(donor.examples.iter().filter(is_new).cloned());
    if donor.retrieval != parent.retrieval {
        child.retrieval = donor.retrieval;
    }
    if donor.nearest_episodes != parent.nearest_episodes {
        child.nearest_episodes = donor.nearest_episodes;
    }
    for (path, text) in &donor.references {
        // Two changes to one reference are not joined.
        if base.references.get(path) == parent.references.get(path) {
            child.references.insert(path.clone(), text.clone());
        }
    }
    if donor.schema != parent.schema {
        child.schema.clone_from(&donor.schema);
    }
    Some(child)
}
