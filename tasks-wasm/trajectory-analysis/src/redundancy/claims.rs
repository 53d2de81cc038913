//! Reads which steps a reply calls redundant.

use std::collections::BTreeSet;

use rase_answers::{Words, sentences};

use crate::mentions::{mentions, words_of};

const NEEDLESS: &str = "redundant|unused|unnecessary|unneeded|needless|irrelevant|superfluous|useless|\
    dead|remov*|drop*|delet*|omit*|skip*|cut|can go";
const NEEDED: &str = "need*|necessary|used|uses|essential|required|contribut*|depend*|feed*|affect*|\
    matter*|rest*|reach*|cited|keep";
const TURNS: &str = "but|while|whereas|so|therefore|leaving";
const REASONS: &str = "because|since|as they|as it|as no*|as step*";

/// The steps that `text` calls redundant. A bare list follows the last heading, and is a claim if
/// there was none. Steps that are only written out again count where they are all that an answer,
/// or a list of redundant steps, holds.
pub fn claims(text: &str, is_answer: bool) -> BTreeSet<usize> {
    let (mut claimed, mut written_out) = (BTreeSet::new(), BTreeSet::new());
    let mut is_listing = is_answer;
    let mut under_needless = true;
    let mut subject: Vec<usize> = Vec::new();
    for line in text.lines() {
        if line.trim_start().starts_with('|') {
            // A column of yes and no, under "Needed?" or "Redundant?".
            let row = Words::of(line);
            let says = |word: &str| {
                line.split('|').any(|cell| Words::of(cell).match_at(0, word).is_some())
            };
            match mentions(&row, true).first() {
                None if !row.is_empty() => under_needless = row.has(NEEDLESS),
                Some(step) if says(if under_needless { "yes" } else { "no" }) || says(NEEDLESS) => {
                    claimed.insert(step.steps[0]);
                }
                _ => {}
            }
            continue;
        }
        if let Some(step) = restated_step(line) {
            written_out.extend(later_labels(line).chain([step]).filter(|_| is_listing));
            continue;
        }
        for clause in
            sentences(without_count(without_list_number(line))).into_iter().flat_map(clauses)
        {
            let named = mentions(&clause, false).into_iter().next();
            let steps = named.or_else(|| mentions(&clause, true).into_iter().next());
            let is_bare = steps.as_ref().is_some_and(|m| clause.len() - (m.end - m.start) <= 2);
            let needless = clause.affirms(NEEDLESS, 2) || clause.denies(NEEDED, 3);
            let needed = !needless && (clause.has(NEEDED) || clause.has(NEEDLESS));
            match steps {
                Some(mention)
                    if needless || (under_needless && !needed && (is_bare || is_item(line))) =>
                {
                    claimed.extend(mention.steps);
                    subject.clear();
                }
                Some(mention) => subject = mention.steps,
                None if line.trim_end_matches(['*', ' ']).ends_with(':') => {
                    (under_needless, is_listing) = (needless, needless)
                }
                None if needless && clause.has("it|this|they|these") => {
                    claimed.extend(subject.drain(..))
                }
                None => {}
            }
        }
    }
    if claimed.is_empty() { written_out } else { claimed }
}

/// The step that `line` writes out, with its sum, and says nothing of.
fn restated_step(line: &str) -> Option<usize> {
    let words = words_of(line);
    if !line.contains('=') || words.has(NEEDLESS) || words.has(NEEDED) {
        return None;
    }
    // In "1. Step 4: …" the first number only counts the list.
    let label = mentions(&words, false).into_iter().find(|mention| mention.start <= 1);
    let numbered = || {
        let (number, _) = line.trim_start().split_once(". ").or(line.split_once(") "))?;
        number.trim().parse().ok()
    };
    label.map(|mention| mention.steps[0]).or_else(numbered)
}

/// The numbers that open further steps on one line, as the 2 in "… = 7. 2. Add …".
fn later_labels(line: &str) -> impl Iterator<Item = usize> {
    let words: Vec<&str> = line.split(' ').filter(|w| !w.eq_ignore_ascii_case("step")).collect();
    (1..words.len()).filter_map(move |at| {
        let number = words[at].strip_suffix(['.', ':', ')'])?.parse().ok()?;
        words[at - 1].ends_with(['.', ';']).then_some(number)
    })
}

fn is_item(line: &str) -> bool {
    let is_marked = line.trim_start().starts_with(['-', '•']) || without_list_number(line) != line;
    is_marked && !line.contains('=')
}

/// Drops a closing remark such as "(3 steps in all)".
fn without_count(line: &str) -> &str {
    let counts = |remark: &str| Words::of(remark).match_at(1, "step|steps").is_some();
    line.rsplit_once('(').filter(|(_, remark)| counts(remark)).map_or(line, |(claim, _)| claim)
}

fn without_list_number(line: &str) -> &str {
    let rest = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    let item = rest.strip_prefix(". ").or(rest.strip_prefix(") "));
    item.filter(|item| item.to_lowercase().contains("step")).unwrap_or(line)
}

/// Parts a sentence where it turns, and drops its reasons.
fn clauses(sentence: &str) -> Vec<Words> {
    let words = words_of(sentence);
    let end = words.positions(REASONS).into_iter().find(|&at| at > 0).unwrap_or(words.len());
    let mut cuts: Vec<usize> = words.positions(TURNS).into_iter().filter(|&at| at < end).collect();
    cuts.insert(0, 0);
    cuts.push(end);
    cuts.windows(2).map(|cut| words.slice(cut[0]..cut[1])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_phrasings_are_read() {
        for text in [
            "[2, 5]",
            "2, 5 (two steps in total)",
            "These are redundant:\n1. **Step 2**: it adds the hens.\n2. **Step 5**: it never reaches step 9.",
            "| Step | Needed? |\n|---|---|\n| 1 | Yes |\n| 2 | No |\n| 5 | No |",
            "Step 2 and step 5.",
            "Redundant: 2, 5. Needed: 1, 3, 4.",
            "1. Step 2 is never used.\n2. Step 3 is not redundant.\n3. Step 5 does not affect step 6.",
            "Step 2 adds the hens, but it is never used. The fifth step is unnecessary too.",
            "Needed steps:\n- 1\n- 3\n\n**Redundant steps:**\n- 2\n- 5",
        ] {
            assert_eq!(claims(text, false), BTreeSet::from([2, 5]), "{text}");
        }
    }

    #[test]
    fn steps_that_are_written_out_again_count_only_as_an_answer_and_then_all_do() {
        let written = "2. Add the hens: 3 + 4 = 7.\n3. Add step 1 and the ducks: 9 + 1 = 10.\nStep 5: 1 + 1 = 2.";
        assert_eq!(claims(written, true), BTreeSet::from([2, 3, 5]));
        assert_eq!(
            claims(&format!("Redundant steps:\n{written}"), false),
            BTreeSet::from([2, 3, 5])
        );
        assert_eq!(claims(&written.replace('\n', " "), true), BTreeSet::from([2, 3, 5]));
        assert_eq!(claims(written, false), BTreeSet::new());
        assert_eq!(claims(&format!("4 and 6\n{written}"), true), BTreeSet::from([4, 6]));
    }
}
