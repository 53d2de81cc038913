//! Which one of several things a reply commits to.

use crate::{Words, after_marker, sentences};

const HEDGES: &str = "or|either|maybe|perhaps|could|might|possibly|also";
const CONCLUDES: &str = "so|therefore|thus|hence|overall|means|conclusion|finally";
const EXPLAINS: &str = "because|since|as|behind|ahead|after|before|while|whereas|although|though";

/// The one value that `reply` commits to, given a way to list those that a sentence affirms.
pub fn single<T: PartialEq>(reply: &str, mentions: impl Fn(&str) -> Vec<T>) -> Option<T> {
    let marked = after_marker(reply).filter(|tail| !mentions(tail).is_empty());
    let mut stated: Vec<(&str, Vec<T>)> = sentences(marked.unwrap_or(reply))
        .into_iter()
        .map(|sentence| (sentence, mentions(sentence)))
        .filter(|(_, values)| !values.is_empty())
        .collect();
    let agree = |values: &[T]| values.iter().all(|value| *value == values[0]);
    let first = &stated.first()?.1[0];
    if stated.iter().all(|(_, values)| values.iter().all(|value| value == first)) {
        return stated.pop()?.1.pop();
    }
    // Several values are named. One may still stand out, as a conclusion after reasoning or as
    // an opening that the rest explains. Bare or hedged mentions are a list.
    let has = |sentence: &str, pattern: &str| Words::of(sentence).has(pattern);
    let length = |sentence: &str| Words::of(sentence).len();
    let argues = |sentence: &str| length(sentence) >= 4 && !has(sentence, HEDGES);
    let commits = |sentence: &str| {
        let claimed = mentions(before_explanation(sentence));
        !has(sentence, HEDGES) && !claimed.is_empty() && agree(&claimed)
    };
    let ((last, _), reasoning) = stated.split_last()?;
    let concluded = has(last, CONCLUDES)
        || (length(last) <= 2 && reasoning.iter().all(|(sentence, _)| argues(sentence)));
    if marked.is_none() && concluded && commits(last) {
        return Some(stated.pop()?.1.swap_remove(0));
    }
    let ((opening, _), rest) = stated.split_first()?;
    let explains = |(sentence, values): &(&str, Vec<T>)| {
        argues(sentence) && (length(opening) <= 3 || values.len() > 1 || has(sentence, EXPLAINS))
    };
    (commits(opening) && rest.iter().all(explains)).then(|| stated.swap_remove(0).1.swap_remove(0))
}

fn before_explanation(sentence: &str) -> &str {
    let starts = EXPLAINS.split('|').filter_map(|word| sentence.find(&format!(" {word} ")));
    &sentence[..starts.min().unwrap_or(sentence.len())]
}

/// The option that `reply` picks. Options are matched as whole words, in any letter case.
pub fn choose<'a>(reply: &str, options: &[&'a str]) -> Option<&'a str> {
    let phrases: Vec<String> = options.iter().map(|option| Words::of(option).phrase()).collect();
    single(reply, |sentence| {
        let words = Words::of(sentence);
        let mut named = Vec::new();
        for (option, phrase) in options.iter().zip(&phrases) {
            let affirmed =
                words.positions(phrase).into_iter().filter(|&at| !words.is_negated(at, 2));
            named.extend(affirmed.map(|at| (at, *option)));
        }
        named.sort_unstable();
        named.into_iter().map(|(_, option)| option).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPTIONS: [&str; 3] = ["Ana", "Bo", "Cy"];

    #[test]
    fn a_commitment_is_found_in_any_phrasing() {
        for reply in [
            "Bo",
            "**bo**.",
            "It was Bo, I think.",
            "Not Ana, but Bo.",
            "Bo rather than Cy",
            "Ana is first and Cy is last. So Bo came second.",
            "Ana is first and Cy is last.\n\nBo",
            "The order is Ana, Bo, Cy. The answer is Bo.",
            "Bo. Ana was faster and Cy was slower.",
            "Bo finished second, behind Ana.",
            "Bo came second. The order is Ana, Bo, Cy.",
            r#"{"answer": "Bo"}"#,
        ] {
            assert_eq!(choose(reply, &OPTIONS), Some("Bo"), "{reply}");
        }
    }

    #[test]
    fn a_list_or_a_hedge_is_no_answer() {
        for reply in [
            "",
            "Boris",
            "Ana Bo Cy",
            "Bo\nAna\nCy",
            "Bo or Ana",
            "The answer is Bo, Ana or Cy.",
            "It could be Bo. It could be Ana.",
            "I say it is Bo. I say it is Ana. I say it is Cy.",
            "It is not Bo.",
        ] {
            assert_eq!(choose(reply, &OPTIONS), None, "{reply}");
        }
    }
}
