//! Finding a program in what a model wrote, and fitting it into its parent's frame.

use rase_core::{
    Finish, Reply,
    program::{REGION_END, REGION_START, editable, filled_lines, frame, reframed, regions},
};
use rase_record::Rejection;

/// Returns the last fenced block that defines a function, since models often quote the old version
/// first. A reply with no fence counts as one block.
pub(crate) fn read(reply: &Reply) -> Result<String, Rejection> {
    let (mut blocks, mut indent) = (Vec::<String>::new(), None);
    for line in reply.text.lines() {
        match (line.trim_start().starts_with("```"), indent, blocks.last_mut()) {
            (true, None, _) => {
                indent = Some(&line[..line.len() - line.trim_start().len()]);
                blocks.push(String::new());
            }
            (true, Some(_), _) => indent = None,
            (false, Some(indent), Some(block)) => {
                block.extend([line.strip_prefix(indent).unwrap_or(line), "\n"]);
            }
            _ => {}
        }
    }
    match reply.finish {
        Finish::Overflow => return Err(Rejection::Overflow),
        Finish::Refused => return Err(Rejection::Refused),
        Finish::Truncated if indent.is_some() || blocks.is_empty() => {
            return Err(Rejection::Truncated);
        }
        _ => blocks.extend(blocks.is_empty().then(|| reply.text.clone())),
    }
    let defines = |block: &String| block.lines().any(|line| line.starts_with("def "));
    blocks.into_iter().rfind(defines).ok_or(Rejection::NoCode)
}

/// Fits `code` into its parent's frame, the fixed code around the editable regions. Models often
/// omit the markers or the frame. So if there is one region, at the top level, every statement that
/// is not part of the frame goes into it.
pub(crate) fn fit(parent: &str, code: &str) -> Result<String, Rejection> {
    if let Some(whole) = reframed(parent, code) {
        return Ok(whole);
    }
    let [head, tail] = frame(parent)[..] else { return Err(Rejection::OutsideRegion) };
    let fixed = [statements(head), statements(tail)].concat();
    let is_fixed = |statement: &String| {
        fixed.iter().any(|fixed_statement| says_the_same(fixed_statement, statement))
    };
    let is_marked = regions(code).is_ok_and(|found| !found.is_empty());
    let outside = if is_marked { statements(&frame(code).concat()) } else { Vec::new() };
    let mut body = statements(code);
    body.retain(|statement| !is_fixed(statement));
    let replaces_fixed = |statement: &String| {
        name_of(statement).is_some()
            && fixed.iter().any(|fixed_statement| name_of(fixed_statement) == name_of(statement))
    };
    let is_top_level = head.lines().next_back() == Some(REGION_START);
    if !is_top_level || !outside.iter().all(is_fixed) || body.iter().any(replaces_fixed) {
        return Err(Rejection::OutsideRegion);
    }
    Ok(format!("{head}{}\n{tail}", body.concat().trim()))
}

/// Splits a source into its fixed code, if [`fit`] can restore that, and the rest. A small model
/// that is shown one listing copies all of it, and changes whatever comes last.
pub(crate) fn apart(source: &str) -> (Option<String>, String) {
    match frame(source)[..] {
        [head, tail] if head.lines().next_back() == Some(REGION_START) => {
            let fixed = [statements(head), statements(tail)].concat().concat();
            let region = format!("{REGION_START}\n{}\n{REGION_END}", editable(source).trim_end());
            (Some(fixed.trim().to_owned()), region)
        }
        _ => (None, source.to_owned()),
    }
}

/// Splits a source into top-level statements with their indented lines, without region markers.
fn statements(source: &str) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    for line in source.lines().filter(|line| ![REGION_START, REGION_END].contains(&line.trim())) {
        let is_continuation = line.is_empty() || line.starts_with([' ', '\t', ')', ']', '}']);
        match found.last_mut().filter(|_| is_continuation) {
            Some(last) => last.extend([line, "\n"]),
            None => found.push(format!("{line}\n")),
        }
    }
    found.retain(|statement| !statement.trim().is_empty());
    found
}

fn name_of(statement: &str) -> Option<&str> {
    let named = statement.strip_prefix("def ").or_else(|| statement.strip_prefix("class "))?;
    named.split(['(', ':']).next()
}

/// Whether two programs differ only in empty lines, trailing spaces and lines of comment.
pub(crate) fn says_the_same(a: &str, b: &str) -> bool {
    let is_code = |line: &&str| !line.trim_start().starts_with('#');
    filled_lines(a).filter(is_code).eq(filled_lines(b).filter(is_code))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_region_that_is_shown_apart_fits_its_frame_again() {
        let source = format!("import a\n{REGION_START}\ndef f(): ...\n{REGION_END}\ndef g(): ...");
        let (fixed, region) = apart(&source);
        assert_eq!(fixed.unwrap(), "import a\ndef g(): ...");
        assert_eq!(fit(&source, &region), Ok(source));
    }

    const HEAD: &str = "import math\n\n";
    const TAIL: &str = "\n\ndef main(x):\n    return f(x)\n";

    fn whole(body: &str) -> String {
        format!("{HEAD}{REGION_START}\n{body}\n{REGION_END}\n{TAIL}")
    }

    fn proposed(reply: &str) -> Result<String, Rejection> {
        fit(&whole("def f(x):\n    return 0"), &read(&Reply::unpaid(reply, Finish::Complete))?)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_region_survives_every_wrapping(
            body in "(import re\n\n)?def f\\(x\\):(\n\n?    [a-z]{1,6} = [0-9é\"]{1,4}){1,3}",
        ) {
            for reply in [
                body.clone(),
                whole(&body),
                format!("Old:\n```python\ndef f(x): pass\n```\nNew:\n```python\n{body}\n```\n```\nf(1)\n```"),
                format!("```python\n{HEAD}{body}{TAIL}```"),
                format!("```\n{REGION_START}\n{body}\n{REGION_END}\n```"),
                format!("1. This:\n   ```py\n   {}\n   ```", body.replace('\n', "\n   ")),
            ] {
                prop_assert_eq!(proposed(&reply), Ok(whole(&body)), "{}", reply);
            }
        }

        #[test]
        fn no_reply_gets_out_of_the_frame(
            reply in "(```\n|# EVOLVE-BLOCK-START\n|# EVOLVE-BLOCK-END\n|def main\\(x\\):\n|def f:\n|é| |\n){0,9}",
        ) {
            if let Ok(source) = proposed(&reply) {
                let parent = whole("");
                prop_assert_eq!(frame(&source), frame(&parent));
            }
        }
    }

    #[test]
    fn what_is_no_proposal_is_named() {
        let new = whole("def f(x):\n    return 1");
        for reply in [
            new.replace("return f(x)", "return 7"),
            new.replace("import math", "import os"),
            "def main(x):\n    return 7".to_owned(),
        ] {
            assert_eq!(proposed(&reply), Err(Rejection::OutsideRegion), "{reply}");
        }
        assert_eq!(proposed("Use a heap."), Err(Rejection::NoCode));
        let cut = Reply::unpaid("```python\ndef f(x):\n    ret", Finish::Truncated);
        assert_eq!(read(&cut), Err(Rejection::Truncated));
    }
}
