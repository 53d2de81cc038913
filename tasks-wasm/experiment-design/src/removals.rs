//! Which parts each run of an ablation plan leaves out.

use std::collections::BTreeSet;

use rase_answers::{Words, sentences};

const REMOVES: &str =
    "remov*|without|w o|no|minus|drop*|disabl*|ablat*|omit*|exclud*|off|out|delet*";
const SINGLY: &str = "at a time|in turn|each of|each one|remove each|individual*|separately|one by one|\
    singly|on its own|on their own";
const JOINTLY: &str = "both|together|jointly|pair|simultaneous*|at once";
const KEEPS: &str = "keep*|kept|retain*|except|while|because|since|to see|to test|to check";
const FORBIDS: &str = "not|never|cannot";

/// Each set is the indices of the parts that one run lacks.
pub fn removals(plan: &str, parts: &[String]) -> BTreeSet<BTreeSet<usize>> {
    let mut runs = BTreeSet::new();
    // "Remove one at a time:" also governs the short lines under it.
    let mut under_heading = false;
    for sentence in sentences(&plan.to_lowercase().replace('−', "-")) {
        let sentence =
            sentence.replace("full - ", "full minus ").replace("system - ", "system minus ");
        let whole = Words::of(&sentence);
        let removes = whole.has(REMOVES) || (under_heading && whole.len() <= 6);
        under_heading = removes && (under_heading || sentence.trim_end_matches('*').ends_with(':'));
        if !removes {
            continue;
        }
        for piece in pieces(&sentence, &whole) {
            let piece = piece.slice(
                0..piece.positions(KEEPS).into_iter().find(|&at| at > 0).unwrap_or(piece.len()),
            );
            let forbidden =
                piece.positions(REMOVES).into_iter().any(|at| piece.preceded_by(at, 3, FORBIDS));
            if forbidden || piece.match_at(0, KEEPS).is_some() {
                continue;
            }
            let named = (0..parts.len()).filter(|&part| piece.has(&parts[part]));
            if piece.has(SINGLY) && !piece.has(JOINTLY) {
                runs.extend(named.map(|part| BTreeSet::from([part])));
            } else {
                runs.insert(named.collect());
            }
        }
    }
    runs.remove(&BTreeSet::new());
    runs
}

/// Parts a sentence into its runs. A comma parts runs where each has its own word of removal, and
/// otherwise only parts names.
fn pieces(sentence: &str, whole: &Words) -> Vec<Words> {
    let is_list_of_runs = whole.positions(REMOVES).len() > 1;
    let mut pieces: Vec<String> = vec![String::new()];
    let marked = sentence.replace(" then ", ", then ").replace(" and without ", ", without ");
    for chunk in marked.split([',', '|']) {
        let words = Words::of(chunk);
        let last = Words::of(&pieces[pieces.len() - 1]);
        let turns = words.has("then|plus|also|finally") || (words.has(JOINTLY) && last.has(SINGLY));
        if turns || (is_list_of_runs && words.has(REMOVES) && last.has(REMOVES)) {
            pieces.push(String::new());
        }
        let last = pieces.len() - 1;
        pieces[last] += &format!(" {chunk}");
    }
    pieces.iter().map(|piece| Words::of(piece)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_phrasings_are_read() {
        let parts = ["cache", "reranker", "filter", "index"].map(str::to_owned);
        let runs = BTreeSet::from([vec![0], vec![1], vec![2], vec![0, 1]].map(BTreeSet::from_iter));
        for plan in [
            "Remove the cache, the reranker and the filter one at a time, then cache and reranker together.",
            "Runs: no cache, no reranker, no filter, and no cache or reranker. Never remove the index.",
            "1. Full - cache\n2. Full - reranker\n3. Full - filter\n4. Full - cache - reranker",
            "Leave out in turn:\n- cache\n- reranker\n- filter\nThen turn off both the cache and the reranker, keeping the index.",
            "| A | cache removed |\n| B | reranker removed |\n| C | filter removed |\n| D | cache + reranker removed |",
        ] {
            assert_eq!(removals(plan, &parts), runs, "{plan}");
        }
    }
}
