//! One of several options, by its letter or by its text.

use rase_answers::{Words, after_marker, single};
use rase_sdk::{Config, Info, Instance, Samples, Source, Task, Verdict};
use serde::{Deserialize, Serialize};

use crate::{
    reply::{is_unspaced, own_part, unwrapped, with_ascii_forms},
    target::labels,
};

const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// What a letter is called, just before it.
const NAMES_A_LETTER: [&str; 4] = ["option", "choice", "letter", "answer"];
/// After these, "A" is no article and "I" no pronoun.
const FOLLOWS_A_LETTER: [&str; 8] = ["is", "and", "or", "because", "since", "as", "seems", "fits"];

pub struct Choice;

#[derive(Serialize, Deserialize)]
pub struct Question {
    /// A text is empty where the prompt does not show it.
    options: Vec<String>,
    /// Otherwise the options are the data's labels.
    is_lettered: bool,
    right: usize,
}

impl Question {
    fn show(&self, option: usize) -> String {
        match self.is_lettered {
            true => format!("({})", &LETTERS[option..=option]),
            false => self.options[option].clone(),
        }
    }

    fn picked(&self, reply: &str) -> Option<usize> {
        let read = |text: &str| single(text, |sentence| self.mentions(sentence));
        let reviewed = self.by_review(reply).or_else(|| self.by_opening(reply));
        let reviewed = reviewed.filter(|_| after_marker(reply).is_none());
        let left = || read(reply.rsplit_once(" leaves ").or(reply.rsplit_once(" leaving "))?.1);
        let claimed = || {
            read(
                reply
                    .split_once(" since ")
                    .or(reply.split_once(" because "))
                    .filter(|_| !reply.contains('\n'))?
                    .0,
            )
        };
        let picked = reviewed.or_else(|| read(reply)).or_else(left).or_else(claimed)?;
        // A label too rare to be listed can still be hedged with.
        let (own, words) = (
            tokens(&self.options[picked]).join(" "),
            tokens(after_marker(reply).unwrap_or(reply)).join(" "),
        );
        let is_hedged = !self.is_lettered
            && (words.contains(&format!("{own} or ")) || words.contains(&format!(" or {own}")));
        (!is_hedged).then_some(picked)
    }

    /// The option that the first line is, if the rest explains it and offers no other in its way.
    fn by_opening(&self, reply: &str) -> Option<usize> {
        let as_option = |line: &str| {
            let (option, text) =
                option_line(line).or_else(|| Some((letter_of(line.trim())?, "")))?;
            (text.is_empty() || tokens(text) == tokens(self.options.get(option)?)).then_some(option)
        };
        let (first, rest) = reply.trim().split_once('\n').filter(|_| self.is_lettered)?;
        let second = rest.trim().lines().next()?;
        let reconsiders = Words::of(rest).has("wait|actually|instead|maybe|perhaps|alternatively");
        let explains = option_line(second).is_none()
            && as_option(second).is_none()
            && Words::of(rest).len() > 3;
        as_option(first).filter(|option| *option < self.options.len() && explains && !reconsiders)
    }

    /// Sets apart each lone capital that touches a script without spaces, as in `答案是B。`.
    fn with_letters_apart(&self, reply: &str) -> String {
        let characters = Vec::from_iter(with_ascii_forms(reply).chars());
        let apart = |(at, &letter): (usize, &char)| {
            let beside =
                [at.wrapping_sub(1), at + 1].map(|at| characters.get(at).copied().unwrap_or(' '));
            let is_alone = !beside.iter().any(char::is_ascii_alphanumeric);
            let is_foreign = |c: &char| is_unspaced(*c) || ('가'..='힣').contains(c);
            let is_text =
                || self.options.iter().any(|text| text.contains(&format!("{}{letter}", beside[0])));
            match letter {
                'A'..='Z' if is_alone && beside.iter().any(is_foreign) && !is_text() => {
                    format!(" ({letter}) ")
                }
                '(' | ':' if is_foreign(&beside[0]) => format!(" {letter} ").replace("( ", "("),
                ')' if is_foreign(&beside[1]) => ") ".to_owned(),
                '。' => ". ".to_owned(),
                other => other.to_string(),
            }
        };
        characters.iter().enumerate().map(apart).collect()
    }

    /// The one option that is approved, where each has a line of its own.
    fn by_review(&self, reply: &str) -> Option<usize> {
        let is_approved = |(option, remark): &(usize, &str)| {
            let remark = self
                .options
                .get(*option)
                .map_or(*remark, |own| remark.trim_start_matches(own.as_str()));
            let words = Words::of(remark);
            remark.contains(['✅', '✓', '✔'])
                || (words.affirms("correct|right|yes", 2) && !words.has("incorrect|wrong"))
        };
        let lines: Vec<(usize, &str)> = reply.lines().filter_map(option_line).collect();
        let approved: Vec<usize> =
            lines.iter().filter(|line| is_approved(line)).map(|line| line.0).collect();
        <[usize; 1]>::try_from(approved)
            .ok()
            .map(|[option]| option)
            .filter(|option| lines.len() > 1 && *option < self.options.len())
    }

    /// The options that `sentence` affirms, in its order.
    fn mentions(&self, sentence: &str) -> Vec<usize> {
        let mut named = if self.is_lettered { self.by_letter(sentence) } else { Vec::new() };
        let words = tokens(sentence);
        let mut spans = Vec::new();
        for (option, text) in self.options.iter().enumerate() {
            let wanted = tokens(text);
            // "A" as an option's whole text cannot be told from the letter.
            let is_letter = self.is_lettered && letter_of(text).is_some();
            let starts = (0..words.len()).filter(|&at| words[at..].starts_with(&wanted));
            let starts = starts.filter(|_| !wanted.is_empty() && !is_letter).take(50);
            spans.extend(starts.map(|at| (at, at + wanted.len(), option)));
        }
        for &(start, end, option) in &spans {
            let is_part =
                spans.iter().any(|o| o.0 <= start && end <= o.1 && o.1 - o.0 > end - start);
            let before = Words::of(&words[start.saturating_sub(2)..start].join(" "));
            let is_twin =
                named.iter().any(|(_, other)| tokens(&self.options[*other]) == words[start..end]);
            if !is_part && !is_twin && !before.is_negated(before.len(), 2) {
                named.push((start, option));
            }
        }
        named.sort_unstable();
        named.into_iter().map(|(_, option)| option).collect()
    }

    /// Each with the place of its word.
    fn by_letter(&self, sentence: &str) -> Vec<(usize, usize)> {
        let spaced = sentence.replace(['/', ','], ", ");
        let words: Vec<&str> = spaced.split_whitespace().collect();
        let bare = |at: usize| {
            words
                .get(at)
                .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase())
        };
        let mut named = Vec::new();
        for (at, word) in words.iter().enumerate() {
            let Some(option) = letter_of(word).filter(|option| *option < self.options.len()) else {
                continue;
            };
            let is_marked = word.contains(['(', ')', '*', '[']) || words.len() == 1;
            let is_named =
                bare(at.wrapping_sub(1)).is_some_and(|word| NAMES_A_LETTER.contains(&&*word));
            let ends_phrase = word.ends_with(['.', ',', ':'])
                || bare(at + 1)
                    .is_none_or(|next| next.len() <= 1 || FOLLOWS_A_LETTER.contains(&&*next));
            let is_capital = word.contains(char::is_uppercase);
            // An article has a capital only where a sentence starts.
            let opens_sentence = at == 0 || words[at - 1].ends_with([':', '-', '*']);
            let is_a_word =
                word.contains(['I', 'a', 'i']) || (word.contains('A') && opens_sentence);
            let is_meant = is_marked
                || (is_capital && (is_named || !is_a_word || ends_phrase))
                || (is_named && ends_phrase);
            let before = Words::of(&words[at.saturating_sub(2)..at].join(" "));
            let after = Words::of(&words[at + 1..words.len().min(at + 4)].join(" "));
            let is_denied = before.is_negated(before.len(), 2)
                || after.match_at(0, "is not|is wrong|is incorrect|is false|does not").is_some();
            // The C of "vitamin C" is a part of an option's text.
            let phrase = [bare(at.wrapping_sub(1)), bare(at)].map(Option::unwrap_or_default);
            let is_text = self.options.iter().any(|text| tokens(text).ends_with(&phrase));
            if is_meant && !is_denied && !is_text {
                named.push((at, option));
            }
        }
        named
    }
}

impl Task for Choice {
    type Key = Question;

    fn describe() -> Info {
        Info::new(
            "choice",
            "scorers",
            "The reply picks the right option, by its letter or its text",
        )
        .version("2")
        .reads_rows()
    }

    fn generate(source: &mut Source) -> Result<Instance<Question>, String> {
        let (prompt, target) = (source.field("input")?, source.field("target")?.trim());
        let mut options = lettered_options(prompt);
        let place =
            |options: &[String], text: &str| options.iter().position(|o| tokens(o) == tokens(text));
        let letter = letter_of(target).or_else(|| {
            let (first, rest) = target.split_once(' ')?;
            letter_of(first).filter(|&at| place(&options, rest) == Some(at))
        });
        if let (Some(letter), true) = (letter, options.is_empty()) {
            let last = labels(source).iter().filter_map(|label| letter_of(label)).max();
            options = vec![String::new(); last.unwrap_or(4).max(letter) + 1];
        }
        let is_lettered = !options.is_empty();
        if !is_lettered {
            options = labels(source);
            // The host does not list the rarest.
            let is_unlisted = !options.is_empty() && place(&options, target).is_none();
            options.extend(is_unlisted.then(|| target.to_owned()));
        }
        let right = letter.filter(|&at| at < options.len()).or_else(|| place(&options, target));
        let right = right.ok_or("the target is not the letter or the text of an option in the input, nor one of a few labels that each have three rows")?;
        Ok(Instance::new(prompt, Question { options, is_lettered, right }))
    }

    fn evaluate(instance: &Instance<Question>, answer: &str, _: &Config) -> Verdict {
        let question = &instance.key;
        let is_respelt = question.is_lettered && !answer.is_ascii() && answer != instance.prompt;
        let answer =
            &if is_respelt { question.with_letters_apart(answer) } else { answer.to_owned() };
        // An option's own line is an answer, however long. All of them together are a list.
        let is_option = question.is_lettered
            && answer.trim().lines().count() == 1
            && option_line(answer).is_some();
        let reply = if is_option { unwrapped(answer) } else { own_part(answer, &instance.prompt) };
        let whole = tokens(after_marker(&reply).unwrap_or(&reply));
        let spelt = |at: &usize| {
            let own = tokens(&question.options[*at]);
            let letter = LETTERS.get(*at..=*at).filter(|_| question.is_lettered).map(tokens);
            (own == whole && own.len() > 1)
                || letter.is_some_and(|letter| [letter, own].concat() == whole)
        };
        let given = (0..question.options.len()).find(spelt).or_else(|| question.picked(&reply));
        Verdict::against(
            &question.show(question.right),
            given.map(|at| question.show(at)).as_deref(),
        )
    }

    fn samples(instance: &Instance<Question>) -> Samples {
        let question = &instance.key;
        let (right, count) = (question.show(question.right), question.options.len());
        let others = (0..count).filter(|&at| at != question.right).map(|at| question.show(at));
        let mut bad: Vec<String> = others.take(3).collect();
        bad.push("I cannot tell.".to_owned());
        Samples { good: vec![format!("I weighed each. So the answer is {right}."), right], bad }
    }
}

/// Lower-case words. A number keeps its sign and its point.
fn tokens(text: &str) -> Vec<String> {
    let token = |word: &str| {
        let end = word.trim_end_matches(|c: char| !c.is_alphanumeric() && !"+#%".contains(c));
        let core = end.trim_start_matches(|c: char| !c.is_alphanumeric());
        let is_signed = core.starts_with(|c: char| c.is_ascii_digit())
            && end[..end.len() - core.len()].ends_with('-');
        format!("{}{}", if is_signed { "-" } else { "" }, core.to_lowercase())
    };
    text.split([' ', '\n', '\t', '|'])
        .flat_map(|word| word.split(", "))
        .map(token)
        .filter(|word| !word.is_empty())
        .collect()
}

/// The place of a lone letter, in any wrapping: `B`, `(b)`, `B.`.
fn letter_of(word: &str) -> Option<usize> {
    let core = word.trim_matches(|c: char| "()[]{}*.,:;!\"'$`".contains(c));
    LETTERS.find(&core.to_ascii_uppercase()).filter(|_| core.len() == 1)
}

/// `(B) text`, `B. text`, `B) text` or `B: text`.
fn option_line(line: &str) -> Option<(usize, &str)> {
    let (mark, text) = line.trim().trim_start_matches(['-', '*', ' ']).split_once(' ')?;
    Some((letter_of(mark).filter(|_| mark.ends_with([')', '.', ':', ']']))?, text.trim()))
}

/// The last run of options from A onward, on lines of their own or within one.
fn lettered_options(prompt: &str) -> Vec<String> {
    let run = |lines: &mut dyn Iterator<Item = &str>| {
        let (mut found, mut current) = (Vec::new(), Vec::new());
        for (letter, text) in lines.filter_map(option_line) {
            if letter == 0 {
                current.clear();
            }
            if letter == current.len() {
                current.push(text.trim_end_matches([',', ';']).to_owned());
                if current.len() > 1 {
                    found.clone_from(&current);
                }
            }
        }
        found
    };
    let on_lines = run(&mut prompt.lines());
    if !on_lines.is_empty() {
        return on_lines;
    }
    let is_mark = |word: &str| letter_of(word).is_some() && word.ends_with([')', '.']);
    let broken = prompt.split(' ').flat_map(|word| [if is_mark(word) { "\n" } else { " " }, word]);
    run(&mut broken.collect::<String>().lines())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::score;

    const PROMPT: &str =
        "Which is a fruit?\nOptions:\n(A) a red brick\n(B) an apple\n(C) apple pie\n(D) -5";

    fn passes(target: &str, answer: &str) -> bool {
        score::<Choice>(&[("input", PROMPT), ("target", target)], answer) == 1.0
    }

    #[test]
    fn the_option_is_found_by_its_letter_or_its_text() {
        for target in ["(B)", "b", "An apple", "B. an apple"] {
            for answer in [
                "(B)",
                "B.",
                "b",
                "**B**",
                "(B) an apple",
                "B. an apple",
                "It is an apple.",
                r"\boxed{\text{B}}",
                "A brick is no fruit, so the answer is B.",
                "(A) is wrong. (B) is right.",
                "Not A, but B",
                "I think option B fits best.",
                "The answer is **B. an apple**.\n\nWhy not the others:\n- A. Clay.\n- C. Baked.",
                "A) a red brick ❌\nB) an apple ✅\nC) apple pie ❌",
                "We can rule out A, C and D, which leaves B.",
                "(A) is made of clay. (C) is a dessert. Therefore (B).",
                "B. an apple\n\nExplanation: A (a red brick) is not one, and C (apple pie) is not one.",
                "答案是B。",
                "答案：B",
                "正解はBです。",
                "정답은 B입니다.",
                "Ｂ",
                "答案是(B)",
            ] {
                assert!(passes(target, answer), "{target}: {answer}");
            }
        }
        assert!(passes("A", "A") && passes("A", "The answer is A because it is red."));
        assert!(passes("A", "正解はAです。") && passes("A", "La respuesta es A porque es roja."));
        assert!(passes("C", "apple pie") && passes("D", "It is -5."));
    }

    #[test]
    fn another_option_or_a_list_is_wrong() {
        for answer in
            ["", "(C)", "A B C D", "(A) (B) (C) (D)", "A/B", "B or C", "B\nC", "Not B", PROMPT]
        {
            assert!(!passes("B", answer), "{answer}");
        }
        assert!(!passes("B", "答案是A或B。") && !passes("B", "B. an apple\nC. apple pie\nD. -5"));
        assert!(!passes("B", "a red brick, an apple, apple pie"));
        assert!(!passes("A", "A fruit grows on trees.") && !passes("D", "5"));
    }

    #[test]
    fn options_may_stand_in_one_line_or_be_the_labels() {
        let inline = [("input", "Pick: A) cat B) dog C) eel"), ("target", "B")];
        assert_eq!(score::<Choice>(&inline, "The dog."), 1.0);
        let labelled = [("target", "tier 2"), ("all-labels", "billing\ntier 2")];
        assert_eq!(score::<Choice>(&labelled, "Send this one to Tier 2 today."), 1.0);
        assert_eq!(score::<Choice>(&labelled, "billing, tier 2"), 0.0);
    }
}
