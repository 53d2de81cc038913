//! What the lines of a stub, a test or an answer show, without running them.

use rase_answers::defines;

/// The functions that an assert may wrap around the one that it tests.
const BUILT_IN: &str = "abs all any bool dict float int isinstance len list max min round set sorted str sum tuple type";

/// Whether the last line of code opens a block, whatever comments follow it.
pub fn ends_open(stub: &str) -> bool {
    let mut lines =
        stub.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.next_back().is_some_and(|last| last.split('#').any(|part| part.trim_end().ends_with(':')))
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "_.".contains(character)
}

/// The first function that an assert calls, of those that the `solution` defines if there is one.
pub fn tested_function(tests: &str, solution: Option<&str>) -> Option<String> {
    let asserts = &tests[tests.find("assert")? + "assert".len()..];
    let mut called =
        asserts.split('(').filter_map(|before| before.trim_end().rsplit(|c| !is_in_name(c)).next());
    let is_tested = |name: &&str| match solution {
        Some(solution) => defines(solution, name),
        None => !name.contains('.') && !BUILT_IN.split(' ').any(|known| known == *name),
    };
    called.find(|name| !name.is_empty() && is_tested(name)).map(str::to_owned)
}

/// The code up to a demonstration that follows its last definition, if it has one.
pub fn without_demo<'c>(code: &'c str, function: &str) -> Option<&'c str> {
    let last_definition = code.rfind("\ndef ").max(code.rfind("\nclass ")).map_or(0, |at| at + 1);
    let starts =
        code[last_definition..].match_indices('\n').map(|(at, _)| last_definition + at + 1);
    let is_top_level =
        |at: &usize| code[*at..].starts_with(|c: char| c.is_alphabetic() || c == '_');
    let statements = Vec::from_iter(starts.filter(is_top_level).chain([code.len()]));
    let is_demo = |text: &str| text.contains(&format!("{function}(")) || text.contains("input(");
    let demo = statements.windows(2).find(|span| is_demo(&code[span[0]..span[1]]))?;
    Some(&code[..demo[0]]).filter(|rest| defines(rest, function))
}

/// An import of each module that the answer imports and that the row's code uses without importing.
/// Nothing is imported under another name, so no name of the tests can be made to mean something else.
pub fn plain_imports(code: &str, of_row: &str) -> String {
    let modules = code
        .lines()
        .filter_map(|line| line.strip_prefix("import "))
        .flat_map(|list| list.split(','));
    let is_used = |module: &&str| {
        let root = module.split('.').next().unwrap_or_default();
        module.chars().all(is_in_name)
            && !root.is_empty()
            && of_row.contains(&format!("{root}."))
            && !defines(of_row, root)
    };
    modules.map(str::trim).filter(is_used).map(|module| format!("import {module}\n")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tested_function_is_found_inside_its_wrappers() {
        let tests = "import math\nassert math.isclose(len(set(parts (7))), 2)";
        assert_eq!(tested_function(tests, None).unwrap(), "parts");
        assert_eq!(
            tested_function("assert sum(1, 2) == 3", Some("def sum(a, b): ...")).unwrap(),
            "sum"
        );
        assert_eq!(tested_function("print(1)", None), None);
    }

    #[test]
    fn only_a_demonstration_is_cut() {
        let code = "def f(x):\n    return f(K)\nK = 1\n";
        assert_eq!(without_demo(&format!("{code}for n in [1]:\n    print(f(n))"), "f"), Some(code));
        assert_eq!(without_demo(code, "f"), None);
    }

    #[test]
    fn only_modules_that_the_tests_lack_are_imported_for_them() {
        let code = "import math, os\nimport mock as re\nfrom x import abs\nimport json; abs = 1";
        assert_eq!(plain_imports(code, "assert math.isclose(abs(re.x), json.y)"), "import math\n");
    }
}
