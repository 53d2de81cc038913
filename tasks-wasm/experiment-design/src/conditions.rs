//! Which parts each condition of an ablation plan leaves out, in prose, a list, a table or JSON.

use std::collections::BTreeSet;

use rase_answers::{Words, sentences};

const REMOVES: &str = "remov*|without|w o|no|neither|minus|lack*|drop*|disabl*|ablat*|omit*|exclud*|\
    off|out|delet*|missing";
const SINGLY: &str = "at a time|in turn|each of|each one|remove each|individual*|separately|one by one|\
    singly|on its own|on their own|leave one out|alone";
const JOINTLY: &str = "both|together|jointly|pair|simultaneous*|at once|neither";
const KEEPS: &str = "keep*|kept|retain*|except|but the|other than|apart from|while|because|since";
const ALL_PARTS: &str = "leave one out|each part|every part|each component|every component|each other|\
    each optional|each remaining|each removable|other parts|other components";
/// A sentence with these says why a part stays.
const FORBIDS: &str =
    "not|never|cannot|crash*|required|essential|mandatory|impossible|always|stays|skip*";
/// A list item of this many words or fewer is a condition's name.
const TERSE: usize = 8;

/// The indices of the parts that one condition lacks.
pub type Condition = BTreeSet<usize>;

/// The last of `parts` is the core, which "every part" is not taken to include if the plan names it.
pub fn conditions(plan: &str, parts: &[String]) -> BTreeSet<Condition> {
    let plan = parts.iter().fold(plan.to_lowercase().replace('−', "-"), |plan, part| {
        let signs = [" -", "(-", "full - ", "system - "];
        signs.iter().fold(plan, |plan, sign| {
            plan.replace(&format!("{sign}{part}"), &format!(" minus {part}"))
        })
    });
    let whole = Words::of(&plan);
    let (removes, names_core) = (whole.has(REMOVES), whole.has(&parts[parts.len() - 1]));
    let named = |words: &Words| (0..parts.len()).filter(|&part| words.has(&parts[part])).collect();
    let mut found = matrix(&plan, parts);
    let is_json = plan.contains("\":") && plan.contains('}');
    let lines = if is_json { plan.replace('\n', " ").replace('}', "\n") } else { plan.clone() };
    for line in lines.lines().filter(|_| removes) {
        let words = Words::of(line);
        let start = line.trim_start();
        let is_item =
            start.starts_with(['-', '*', '•']) || start.starts_with(|c: char| c.is_ascii_digit());
        let is_record = start.starts_with('|') || line.contains("\":");
        let is_terse_item = is_item && words.len() <= TERSE && !words.has(REMOVES);
        if (is_record || is_terse_item) && !words.has(FORBIDS) && !words.has(KEEPS) {
            // In a row, the first cell that names a part says which are gone.
            found.extend(
                line.split('|')
                    .map(|cell| named(&Words::of(cell)))
                    .find(|c: &Condition| !c.is_empty()),
            );
            continue;
        }
        for sentence in sentences(line).into_iter().filter(|s| Words::of(s).has(REMOVES)) {
            let core = parts.len() - 1;
            let explains = Words::of(sentence).has(FORBIDS);
            for piece in pieces(sentence) {
                let singly = piece.has(SINGLY) && !piece.has(JOINTLY);
                let piece =
                    piece.slice(0..piece.positions(KEEPS).first().copied().unwrap_or(piece.len()));
                let mut lacking: Condition = named(&piece);
                lacking.retain(|&part| part != core || !explains);
                if singly && lacking.is_empty() && piece.has(ALL_PARTS) && names_core {
                    lacking.extend(0..core);
                }
                if piece
                    .positions(REMOVES)
                    .into_iter()
                    .any(|at| piece.preceded_by(at, 2, "not|never"))
                {
                    continue;
                } else if singly {
                    found.extend(lacking.into_iter().map(|part| Condition::from([part])));
                } else {
                    found.insert(lacking);
                }
            }
        }
    }
    // A list of most parts describes the system, or a table's columns.
    found.retain(|condition| (1..=2).contains(&condition.len()));
    found
}

/// A table with a column for each part, and a mark where one is absent.
fn matrix(plan: &str, parts: &[String]) -> BTreeSet<Condition> {
    const ABSENT: [&str; 12] =
        ["✗", "✘", "❌", "×", "-", "–", "—", "0", "no", "n", "off", "removed"];
    let mut columns: Vec<Option<usize>> = Vec::new();
    let mut found = BTreeSet::new();
    for row in plan.lines().filter(|line| line.contains('|')) {
        let cells = || row.split('|').map(|cell| cell.trim_matches([' ', '*', '`']));
        let headings: Vec<Option<usize>> =
            cells().map(|cell| parts.iter().position(|p| p == cell)).collect();
        if headings.iter().flatten().count() > 2 {
            columns = headings;
        }
        let absent = cells().zip(&columns).filter(|(cell, _)| ABSENT.contains(cell));
        found.insert(absent.filter_map(|(_, part)| *part).collect());
    }
    found
}

/// Parts a sentence into its conditions. A comma parts conditions where each has its own word of
/// removal, and otherwise only parts names.
fn pieces(sentence: &str) -> Vec<Words> {
    let mut pieces: Vec<Words> = Vec::new();
    let mut current = String::new();
    let marked = sentence.replace(" then ", ", then ").replace(" and without ", ", without ");
    for chunk in marked.split(',') {
        let words = Words::of(chunk);
        let so_far = Words::of(&current);
        let turns = words.has("then|plus|also|finally")
            || (words.has(JOINTLY) && so_far.has(SINGLY))
            || (words.has(REMOVES) && (so_far.has(REMOVES) || so_far.has(KEEPS)));
        if turns || so_far.len() > 100 {
            pieces.push(so_far);
            current.clear();
        }
        current += &format!(" {chunk}");
    }
    pieces.push(Words::of(&current));
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_phrasings_are_read() {
        let parts = ["cache", "reranker", "filter", "index"].map(str::to_owned);
        let runs = BTreeSet::from([vec![0], vec![1], vec![2], vec![0, 1]].map(BTreeSet::from_iter));
        for plan in [
            "| # | Removed | Seeds |\n| 1 | cache | 5 |\n| 2 | reranker | 5 |\n| 3 | filter | 5 |\n| 4 | cache + reranker | 5 |",
            "| Run | cache | reranker | filter |\n| 1 | ✗ | ✓ | ✓ |\n| 2 | ✓ | ✗ | ✓ |\n| 3 | ✓ | ✓ | ✗ |\n| 4 | ✗ | ✗ | ✓ |",
            "- Full\n- −cache\n- −reranker\n- −filter\n- −cache −reranker\nRemoving the index would crash it.",
            "Run leave-one-out on every part except the index, plus a run with neither the cache nor the reranker.",
            r#"[{"lacks": ["cache"]}, {"lacks": ["reranker"]}, {"lacks": ["filter"]}, {"lacks": ["cache", "reranker"]}]"#,
            "Remove the cache, the reranker and the filter one at a time, then cache and reranker together.",
            "Runs: no cache, no reranker, no filter, and no cache or reranker. Never remove the index.",
            "1. Full - cache\n2. Full - reranker\n3. Full - filter\n4. Full - cache - reranker",
            "Leave out in turn:\n- cache\n- reranker\n- filter\nThen turn off both the cache and the reranker, keeping the index.",
            "| A | cache removed |\n| B | reranker removed |\n| C | filter removed |\n| D | cache + reranker removed |",
        ] {
            assert_eq!(conditions(plan, &parts), runs, "{plan}");
        }
    }
}
