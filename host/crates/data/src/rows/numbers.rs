//! Targets that are numbers, however a locale or a spreadsheet wrote them.

use super::Row;
use crate::{ParseError, row_options::DecimalMark};

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];
const GROUP_SEPARATORS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The canonical spelling of `text`, or `None` if it is not a number with `mark` as its decimal
/// mark.
fn canonical(text: &str, mark: DecimalMark) -> Option<String> {
    let (decimal, thousands) = if mark == DecimalMark::Comma { (',', '.') } else { ('.', ',') };
    // A leading apostrophe tells a spreadsheet to keep a number as text.
    let text = text.trim_start_matches('\'').replace(CURRENCIES, "");
    let to_ascii = |c: char| match c {
        '−' => '-',
        '！'..='～' => char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c),
        _ => c,
    };
    let text: String = text.chars().map(to_ascii).collect();
    let text = text.trim().trim_end_matches('%').trim_end();
    // Accountants write a negative number as (5) or as 5-.
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negative = text.strip_prefix('-').or(text.strip_suffix('-')).or(bracketed);
    let (sign, digits) = negative.map_or(("", text.trim_start_matches('+')), |rest| ("-", rest));
    let (digits, exponent) =
        digits.trim_start().split_once(['e', 'E']).unwrap_or((digits.trim_start(), ""));
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let groups: Vec<&str> =
        whole.split(|c| c == thousands || GROUP_SEPARATORS.contains(&c)).collect();
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let is_grouped = match groups.as_slice() {
        [first, middle @ .., last] => {
            // In India, all groups but the last have two digits.
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
        }
        _ => true,
    };
    let whole = groups.concat();
    if !is_grouped
        || !is_digits(&whole)
        || !is_digits(fraction)
        || whole.len() + fraction.len() == 0
    {
        return None;
    }
    if text.contains(['e', 'E']) {
        let value: f64 = format!("{sign}0{whole}.{fraction}e{exponent}").parse().ok()?;
        return value.is_finite().then(|| value.to_string());
    }
    let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!("{sign}{whole:0>1}{point}{fraction}"))
}

fn readings(text: &str) -> [Option<String>; 2] {
    [DecimalMark::Point, DecimalMark::Comma].map(|mark| canonical(text, mark))
}

/// Whether the target is a code whose leading zero matters, such as a postcode. Competitions pad
/// their numbers to three digits.
pub fn is_code(target: &str) -> bool {
    target.len() > 3
        && target
            .strip_prefix('0')
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// Whether the target is a number or a fraction, either alone or after GSM8K's `####`.
pub fn is_number(target: &str) -> bool {
    let last = target.rsplit("####").next().unwrap_or_default().trim();
    !is_code(last)
        && last.splitn(2, '/').all(|part| {
            canonical(part, DecimalMark::Point)
                .or_else(|| canonical(part, DecimalMark::Comma))
                .is_some()
        })
}

/// Rewrites bare numeric targets in canonical form. Unless `stated` gives the decimal mark, a
/// target with only one valid reading decides it for all. If there is none, `1,250` is 1250, except
/// in a file with semicolons, where it is an error.
pub fn normalise(
    rows: &mut [Row],
    stated: Option<DecimalMark>,
    has_semicolons: bool,
) -> Result<(), ParseError> {
    let all: Vec<[Option<String>; 2]> = rows.iter().map(|row| readings(&row.target)).collect();
    let first =
        |test: fn(&[Option<String>; 2]) -> bool| all.iter().position(test).map(|at| &rows[at]);
    let ambiguity_error = |row: &Row, cause: String| {
        ParseError::at(
            row.line,
            format!(
                "`{}` {cause}. Say which with `--decimal point` or `--decimal comma`",
                row.target
            ),
        )
    };
    let with_point = first(|read| matches!(read, [Some(_), None]));
    let with_comma = first(|read| matches!(read, [None, Some(_)]));
    let ambiguous = first(|read| matches!(read, [Some(one), Some(other)] if one != other));
    let mark = match (stated, with_point, with_comma, ambiguous) {
        (Some(mark), ..) => mark,
        (None, Some(with_point), Some(_), Some(ambiguous)) => {
            return Err(ambiguity_error(
                ambiguous,
                format!(
                    "can be read in two ways, and line {} has a decimal point where others have commas",
                    with_point.line
                ),
            ));
        }
        (None, None, Some(_), _) => DecimalMark::Comma,
        (None, None, None, Some(ambiguous)) if has_semicolons => {
            return Err(ambiguity_error(
                ambiguous,
                "may have a decimal mark, or one between thousands".to_owned(),
            ));
        }
        _ => DecimalMark::Point,
    };
    for (row, [point, comma]) in rows.iter_mut().zip(all) {
        let read = if mark == DecimalMark::Comma { comma.or(point) } else { point.or(comma) };
        row.target = read.unwrap_or_else(|| std::mem::take(&mut row.target));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn normalised(targets: &[&str], has_semicolons: bool) -> Result<Vec<String>, ParseError> {
        let row = |(line, target): (usize, &&str)| Row {
            line,
            target: target.to_string(),
            ..Row::default()
        };
        let mut rows: Vec<Row> = (1..).zip(targets).map(row).collect();
        normalise(&mut rows, None, has_semicolons)
            .map(|()| rows.into_iter().map(|row| row.target).collect())
    }

    #[test]
    fn a_column_settles_how_its_numbers_are_read() {
        assert_eq!(
            normalised(&["1,250", "$1,250.00", "'１８", "(.50)", "1E+3"], false).unwrap(),
            ["1250", "1250", "18", "-0.5", "1000"]
        );
        assert_eq!(
            normalised(&["1,250", "3,5", "1.250", "1 250,5 €"], false).unwrap(),
            ["1.25", "3.5", "1250", "1250.5"]
        );
        assert_eq!(
            normalised(&["7", "3/4", "So 9.\n#### 9"], true).unwrap(),
            ["7", "3/4", "So 9.\n#### 9"]
        );
        assert_eq!(normalised(&["7", "1,250"], true).unwrap_err().line, Some(2));
        assert_eq!(normalised(&["1.5", "2,5", "1,250"], false).unwrap_err().line, Some(3));
    }

    #[test]
    fn codes_dates_and_words_are_no_numbers() {
        assert!(
            ["18", "042", "-3/4", "0.5", "12 %", "Sum it.\n#### 1,000"].into_iter().all(is_number)
        );
        assert!(
            !["", "00701", "1/2/2027", "2027-01-02", "1.2.3", "e", "1e", "nan", "1, 2"]
                .into_iter()
                .any(is_number)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn both_habits_spell_the_same_number(thousands in 1..999u32, units in 0..999u32, cents in 0..99u32) {
            let value = f64::from((thousands * 1000 + units) * 100 + cents) / 100.0;
            for text in [format!("{thousands},{units:03}.{cents:02}"), format!("{thousands}.{units:03},{cents:02}")] {
                prop_assert_eq!(normalised(&[&text], true).unwrap(), [value.to_string()]);
            }
        }
    }
}
