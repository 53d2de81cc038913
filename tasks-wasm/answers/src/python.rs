//! Finding the Python in a reply.

const OPENERS: [&str; 5] = ["def ", "import ", "from ", "class ", "@"];

/// Whether `code` has `def name(` at its top level, or assigns to `name` there.
pub fn defines(code: &str, name: &str) -> bool {
    code.lines().any(|line| {
        let after = |prefix: &str| line.strip_prefix(prefix)?.trim_start().strip_prefix(name);
        let next =
            |rest: Option<&str>, sign: char| rest.is_some_and(|r| r.trim_start().starts_with(sign));
        next(after("def "), '(') || next(line.strip_prefix(name), '=')
    })
}

/// The code that `reply` offers for `function`: the last fenced block that defines it, or else the
/// first block, or else the reply without the prose around its code.
pub fn python_code(reply: &str, function: &str) -> String {
    let blocks = fenced_blocks(reply);
    let defining = blocks.iter().rposition(|block| defines(&dedented(block), function));
    if let Some(at) = defining {
        // Imports and helpers may have blocks of their own. A rival version or a demo is left out.
        let names = |block: &str| {
            block.split(|c: char| !c.is_alphanumeric() && c != '_').any(|name| name == function)
        };
        let supports = |block: &&String| !names(block) && starts_like_code(block.trim_start());
        let parts = blocks[..at].iter().filter(supports).chain([&blocks[at]]);
        return parts.map(|block| dedented(block)).collect::<Vec<_>>().join("\n");
    }
    let code = blocks.into_iter().next().unwrap_or_else(|| reply.to_owned());
    let lines = || code.lines();
    let start =
        lines().position(starts_like_code).filter(|_| defines(&code, function)).unwrap_or(0);
    let start = if lines().take(start).any(is_prose) { start } else { 0 };
    let mut in_string = false;
    let kept = lines().skip(start).take_while(|line| {
        let goes_on = in_string || !is_prose(line);
        in_string ^= (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1;
        goes_on
    });
    kept.collect::<Vec<_>>().join("\n")
}

/// `body` as the body of a function, however it was indented.
pub fn indented(body: &str) -> String {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let lines: Vec<&str> = body.lines().skip_while(|line| line.trim().is_empty()).collect();
    let mut later =
        lines.iter().skip(1).filter(|line| !line.trim().is_empty()).map(|line| depth(line));
    let Some(first) = lines.first() else { return String::new() };
    // Many clients trim a reply, which unindents its first line alone.
    let second = later.clone().next().unwrap_or(0);
    let only_first =
        later.all(|depth| depth >= 4) && second >= if first.ends_with(':') { 8 } else { 4 };
    let line = |(number, line): (usize, &&str)| {
        let needs = depth(first) == 0 && (number == 0 || !only_first);
        format!("{}{line}\n", if needs { "    " } else { "" })
    };
    lines.iter().enumerate().map(line).collect()
}

fn starts_like_code(line: &str) -> bool {
    OPENERS.iter().any(|opener| line.starts_with(opener))
}

/// An unindented line that opens with two plain words, the first capitalised.
fn is_prose(line: &str) -> bool {
    let mut words = line.split(' ');
    let is_word =
        |word: &str| word.starts_with(char::is_alphabetic) && !word.contains(['=', '(', '[']);
    line.starts_with(char::is_uppercase)
        && words.next().is_some_and(is_word)
        && words.next().is_some_and(|word| is_word(word) || word.starts_with('`'))
}

/// A last block may lack its closing fence.
fn fenced_blocks(reply: &str) -> Vec<String> {
    let mut blocks: Vec<String> = Vec::new();
    let mut inside = false;
    for line in reply.lines() {
        match (line.trim_start().starts_with("```"), inside, blocks.last_mut()) {
            (true, false, _) => {
                blocks.push(String::new());
                inside = true;
            }
            (true, true, _) => inside = false,
            (false, true, Some(block)) => *block += &format!("{line}\n"),
            _ => {}
        }
    }
    blocks.retain(|block| !block.trim().is_empty());
    blocks
}

/// A block in a Markdown list is indented as a whole.
fn dedented(block: &str) -> String {
    let depths = block.lines().filter(|line| !line.trim().is_empty());
    let margin =
        depths.map(|line| line.len() - line.trim_start_matches(' ').len()).min().unwrap_or(0);
    block.lines().map(|line| format!("{}\n", line.get(margin..).unwrap_or_default())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str =
        "import math\ndef f(x):\n    \"\"\"Halves.\n\nThat is all.\"\"\"\n    return x / 2";

    #[test]
    fn a_function_is_found_in_each_wrapping() {
        for reply in [
            CODE.to_owned(),
            format!("Here is my code:\n\n{CODE}\n\nThis runs in constant time."),
            format!(
                "Before:\n```python\ndef f(x):\n    pass\n```\nAfter:\n```py\n{CODE}\n```\n```python\nprint(f(2))\n```"
            ),
            format!("```python\n{CODE}"),
            format!("1. Code:\n   ```python\n   {}\n   ```", CODE.replace('\n', "\n   ")),
        ] {
            assert_eq!(python_code(&reply, "f").trim_end(), CODE, "{reply}");
        }
    }

    #[test]
    fn a_body_gets_its_indentation_back() {
        let body = "    for x in xs:\n        n += x\n    return n\n";
        for given in [body, body.trim(), "for x in xs:\n    n += x\nreturn n"] {
            assert_eq!(indented(&python_code(given, "f")), body, "{given}");
        }
    }
}
