use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::target::score;

fn passes(target: &str, reply: &str) -> bool {
    score::<Math>(&[("target", target)], reply) == 1.0
}

fn are_equal(one: &str, other: &str) -> [bool; 2] {
    [(one, other), (other, one)]
        .map(|(target, given)| passes(target, &format!(r"So $\boxed{{{given}}}$.")))
}

#[test]
fn each_value_equals_its_other_spellings() {
    for spellings in [
        &[r"\dfrac{1}{6}", r"\frac16", "1/6", r"\frac{2}{12}", "6^{-1}"][..],
        &[r"2\frac{1}{4}", r"2 \frac{1}{4}", "2 1/4", "2.25", r"\frac94"],
        &[r"90,\!000", "90000", "90,000", r"9 \times 10^4", "9e4", r"\$90{,}000.00", "９００００"],
        &[r"2\sqrt{2}", r"\sqrt8", "2*sqrt(2)", "√8", "2^{3/2}", r"\frac{4}{\sqrt 2}"],
        &[r"\sqrt[3]{-8}", "-2", "x = -2", r"\log_2 \frac14", "-|-2|"],
        &[r"60^\circ", "60°", r"60^{\circ}", "60 degrees", "60"],
        &[r"60^\circ", r"\frac{\pi}{3}"],
        &[r"25\%", "25", "25 percent"],
        &[r"25\%", "0.25"],
        &[r"7\text{ metres}", "7", r"7 \mathrm{m}", "7 meters", "7 m"],
        &[r"24 \text{ cm}^2", "24", "24 square units"],
        &[r"5\text{ million}", "5000000"],
        &[r"\text{Monday}", "Monday", "monday"],
        &[r"\text{(B)}", "B"],
        &[r"\frac{x}{2}", "0.5x", r"\tfrac12 x"],
        &["(x+1)^2", "x^2 + 2x + 1", r"\left(1+x\right)(x+1)"],
        &[r"x\sqrt{x}", r"\sqrt{x^3}"],
        &[r"\sin 2x", r"2\sin x\cos x"],
        &["3+4i", "4i + 3", "(2+i)^2"],
        &["y = 2x + 3", "2x - y + 3 = 0", "2y = 4x + 6"],
        &[
            r"(3, \frac{\pi}{2})",
            r"\left( 3, 0.5\pi \right)",
            r"\begin{pmatrix} 3 \\ \pi/2 \end{pmatrix}",
        ],
        &["(1,3]", r"1 < x \le 3", r"x \in (1, 3]", r"3 \geq x > 1"],
        &[
            r"(-\infty, 0) \cup [2, \infty)",
            r"[2,\infty)\cup(-\infty,0)",
            r"x<0 \text{ or } x \ge 2",
        ],
        &[r"\{1, -2\}", "-2, 1", r"1 \text{ and } -2", "x = 1 or x = -2"],
        &[r"1 \pm \sqrt{2}", r"1-\sqrt2, 1+\sqrt2"],
        &["5!", "120", r"\binom{10}{3}"],
        &["52_8", "52_{8}", "52"],
        &["042", "42"],
        &[r"4:30 \text{ p.m.}", "4:30 p.m."],
    ] {
        for (one, other) in
            spellings.iter().flat_map(|one| spellings.iter().map(move |other| (one, other)))
        {
            assert_eq!(are_equal(one, other), [true; 2], "{one} and {other}");
        }
    }
}

#[test]
fn values_that_only_look_alike_differ() {
    for (one, other) in [
        ("2", r"\sqrt{2}"),
        ("2", "2x"),
        ("5", "5!"),
        ("9", r"\pm 9"),
        (r"\frac{1}{23}", r"\frac{12}{3}"),
        ("2 1/4", "21/4"),
        (r"\frac13", "0.333"),
        (r"25\%", r"0.25\%"),
        (r"7\text{ cm}", r"7\text{ m}"),
        ("(1,2)", "(2,1)"),
        ("(1,2)", "[1,2)"),
        ("1, 2", "1"),
        ("x < 3", "x > 3"),
        ("x < 3", r"x \le 3"),
        ("x + y = 5", "5"),
        ("x = 2", "x = 3"),
        ("x", "|x|"),
        ("x", "y"),
        (r"\infty", r"-\infty"),
        (r"\infty", "7"),
        ("1000000000001", "1000000000002"),
        ("2^{100}", "2^{100} + 1"),
        ("10^{-20}", "10^{-21}"),
        (r"\text{Monday}", r"\text{Dynamo}"),
    ] {
        assert_eq!(are_equal(one, other), [false; 2], "{one} and {other}");
    }
}

#[test]
fn the_answer_is_found_in_a_target_and_in_a_reply_alike() {
    let solution = r"Half of 3 parts in 2 is $\boxed{\frac{3}{4}}$ of the 8 pies.";
    for reply in [
        solution,
        r"\boxed{0.75}",
        "3/4",
        r"First \boxed{3}. Then we divide, and get \boxed{3/4}.",
        r"We halve $\frac32$, which leaves $\frac34$ in the end.",
        r"The answer is $\frac{3}{4}$. That took 2 steps.",
        "She keeps 0.75 of them.",
    ] {
        assert!(passes(solution, reply), "{reply}");
    }
    for reply in [
        "",
        r"\boxed{1/2} or \boxed{3/4}",
        r"It is $\frac12$ or $\frac34$.",
        r"$\frac14$, $\frac12$, $\frac34$",
        r"It is not $\frac34$.",
        r"I get 3/4, or rather \boxed{1}.",
    ] {
        assert!(!passes(solution, reply), "{reply}");
    }
    assert!(passes("1, 2", r"The roots are $\boxed{2}$ and $\boxed{1}$."));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn no_text_panics_and_each_equals_itself(
        text in r"(\\frac|\\sqrt|\\pm|\\sin|\\log_|\\binom|\\text\{é?m\}|\\infty|[0-9]{1,3}|[-+*/^!=<>,.|_%° xyeiπ()\[\]]|\{[0-9x]\}){1,14}",
    ) {
        let expression = Expression::read(&text);
        prop_assert!(expression.is_met_by(&expression));
    }

    #[test]
    fn a_fraction_equals_only_its_multiples(a in 1u32..999, b in 1u32..999, k in 1u32..99) {
        let fraction = format!(r"\frac{{{a}}}{{{b}}}");
        prop_assert_eq!(are_equal(&fraction, &format!("{}/{}", a * k, b * k)), [true; 2]);
        prop_assert_eq!(are_equal(&fraction, &format!("{}/{}", a * k + 1, b * k)), [false; 2]);
    }
}

#[test]
fn deep_nesting_is_compared_as_text() {
    for open in ["(", "-", r"\sqrt", r"\frac", "2^", r"1\frac{", r"\sin"] {
        assert!(!passes("1", &format!(r"\boxed{{{}", open.repeat(150))), "{open}");
    }
}
