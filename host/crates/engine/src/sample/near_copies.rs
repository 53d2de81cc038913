//! Puts near-copies of a row in one group, so that they stay in one split and count once in a test.

use std::collections::{HashMap, hash_map::Entry};

use rase_core::{Digest, Instance, RowSet, near_copy::gist};

use super::identity::prompt_hash;

/// Gives one group to rows with the same gist and the same answer, and joins any groups that they
/// were in. Rows with different answers differ in what matters, however alike they look.
///
/// Returns the number of rows that are near-copies of an earlier one, apart from exact repeats.
pub(super) fn group(set: &mut RowSet) -> usize {
    let RowSet { rows, held_out, sealed, .. } = set;
    let mut rows: Vec<&mut Instance> = rows.iter_mut().chain(held_out).chain(sealed).collect();
    let mut families = Families((0..rows.len()).collect());
    let (mut by_group, mut by_gist) = (HashMap::new(), HashMap::new());
    let mut copies = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        if let Some(group) = &row.group {
            families.join(index, *by_group.entry(group).or_insert(index));
        }
        let gist = Some(gist(&row.prompt)).filter(|gist| !gist.is_empty());
        match gist.map(|gist| by_gist.entry(Digest::of(&(gist, row.key.to_lowercase())))) {
            Some(Entry::Vacant(place)) => _ = place.insert(index),
            Some(Entry::Occupied(first)) if prompt_hash(rows[*first.get()]) != prompt_hash(row) => {
                families.join(index, *first.get());
                copies.push(index);
            }
            _ => {}
        }
    }
    let mut names = HashMap::new();
    for &copy in &copies {
        let root = families.root(copy);
        let name = || format!("near-copies {}", prompt_hash(rows[root]).short());
        names.entry(root).or_insert_with(|| rows[root].group.clone().unwrap_or_else(name));
    }
    for (index, row) in rows.iter_mut().enumerate() {
        if let Some(name) = names.get(&families.root(index)) {
            row.group = Some(name.clone());
        }
    }
    copies.len()
}

/// Disjoint sets of rows. Each row points to an earlier one of its set, and the first to itself.
struct Families(Vec<usize>);

impl Families {
    fn root(&mut self, mut row: usize) -> usize {
        while self.0[row] != row {
            self.0[row] = self.0[self.0[row]];
            row = self.0[row];
        }
        row
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn groups(rows: &[(&str, &str, Option<&str>)]) -> (usize, Vec<Option<String>>) {
        let instance = |&(prompt, key, group): &(&str, &str, Option<&str>)| Instance {
            prompt: prompt.into(),
            key: key.into(),
            group: group.map(String::from),
            ..Instance::default()
        };
        let mut set = RowSet { rows: rows.iter().map(instance).collect(), ..RowSet::default() };
        (group(&mut set), set.rows.into_iter().map(|row| row.group).collect())
    }

    #[test]
    fn rows_that_look_alike_and_differ_in_their_answer_stay_apart() {
        assert_eq!(groups(&[("5 + 7?", "12", None), ("5 - 7?", "-2", None)]), (0, vec![None; 2]));
    }

    #[test]
    fn a_near_copy_joins_the_groups_of_both_rows() {
        let (count, groups) = groups(&[
            ("Where is it?", "x", Some("ana")),
            ("Refund me.", "y", Some("bo")),
            ("RE: where is it", "x", Some("bo")),
            ("Hi, where is it", "x", None),
            ("Cancel it.", "y", Some("cy")),
        ]);
        assert_eq!(count, 2);
        assert_eq!(groups, ["ana", "ana", "ana", "ana", "cy"].map(|name| Some(name.to_owned())));
    }
}
