//! Reads CSV and TSV files.

use std::borrow::Cow;

use super::{
    HeaderTest, Record, RecordCollector, Table, check_size,
    grid::{self, OPENING_ROWS},
};
use crate::{ParseError, line_after, row_options::RowOptions};

const DELIMITERS: [(char, &str); 4] =
    [(',', "commas"), (';', "semicolons"), ('\t', "tabs"), ('|', "bars")];
/// The number of bytes at the start of the file that are used to detect the delimiter.
const SAMPLE_BYTES: usize = 2 << 20;

pub fn read(text: &str, flags: &RowOptions, is_header: HeaderTest) -> Result<Table, ParseError> {
    // Excel reads the delimiter from a first line such as `sep=;`.
    let stated = text.strip_prefix("sep=").and_then(|rest| match rest.as_bytes() {
        [delimiter, b'\n', ..] => Some((char::from(*delimiter), &rest[1..])),
        _ => None,
    });
    let text = stated.map_or(text, |(_, rest)| rest);
    let delimiter = match flags.delimiter.or(stated.map(|(delimiter, _)| delimiter)) {
        Some(delimiter) => delimiter,
        None => find_delimiter(text, is_header)?,
    };
    let records = match normalise_quotes(text, delimiter) {
        Ok(_) if delimiter == '\t' && has_stray_quotes(text) => {
            split(text, delimiter, false, usize::MAX)?
        }
        Ok(text) => split(&text, delimiter, true, usize::MAX)?,
        // Most TSV writers quote nothing, so a quote there is part of the cell.
        Err(_) if delimiter == '\t' => split(text, delimiter, false, usize::MAX)?,
        Err(at) => {
            let fault = "a cell opens with a quote that does not close it. Put the whole cell in \
                         quotes, and double each quote within it";
            return Err(ParseError::at(line_after(&text[..at]), fault));
        }
    };
    let mut table = grid::table(records, flags.no_header, is_header);
    let name = DELIMITERS.iter().find(|(known, _)| *known == delimiter).map(|&(_, name)| name);
    // R writes no name over its column of row names.
    let is_numbered = |record: &Record| {
        record.cells.len() == table.columns.len() + 1 && record.cells[0].parse::<usize>().is_ok()
    };
    if table.records.iter().all(is_numbered) && table.columns.len() > 1 {
        table.columns.insert(0, String::new());
    }
    check_widths(&table, text, delimiter)?;
    table.format = match delimiter {
        ',' => vec!["CSV".into()],
        '\t' => vec!["TSV".into()],
        _ => vec!["CSV".into(), name.map_or_else(|| format!("`{delimiter}`"), str::to_owned)],
    };
    Ok(table)
}

/// Whether several lines have an unpaired quote although every line is a whole row. Lines within a
/// real quoted cell would have fewer tabs.
fn has_stray_quotes(text: &str) -> bool {
    let lines = || text.lines().filter(|line| !line.is_empty());
    let tabs = lines().next().map(|line| line.matches('\t').count());
    lines().filter(|line| line.matches('"').count() % 2 == 1).count() > 1
        && lines().all(|line| Some(line.matches('\t').count()) == tabs)
}

/// Rejects a row that is wider than the header, which most often means an unquoted delimiter. If
/// the header ends in empty cells, a spreadsheet wrote it, and cells under them are allowed as
/// comments beside the table.
fn check_widths(table: &Table, text: &str, delimiter: char) -> Result<(), ParseError> {
    let header = text.lines().nth(table.header_line.saturating_sub(1)).unwrap_or_default();
    let padding = header.len() - header.trim_end_matches(delimiter).len();
    let width = table.columns.len() + padding;
    table.records.iter().find(|record| record.cells.len() > width).map_or(Ok(()), |record| {
        let fault = format!(
            "this row has {} cells, and the header {width}. Put a cell that holds {delimiter:?} in \
             quotes, or name another --delimiter",
            record.cells.len()
        );
        Err(ParseError::at(record.line, fault))
    })
}

/// Picks the delimiter that gives a recognised header or, failing that, the most rows of one width.
fn find_delimiter(text: &str, is_header: HeaderTest) -> Result<char, ParseError> {
    let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let mut ranked = DELIMITERS.map(|(delimiter, name)| {
        let normalised = normalise_quotes(sample, delimiter).unwrap_or(sample.into());
        let records = split(&normalised, delimiter, true, OPENING_ROWS).unwrap_or_default();
        let is_known = grid::recognised_header(&records, is_header).is_some();
        let (_, rows_of_one_width) = grid::most_common_width(&records);
        ((is_known, rows_of_one_width), delimiter, name)
    });
    ranked.sort_by_key(|(rank, ..)| std::cmp::Reverse(*rank));
    match ranked {
        [(best @ (false, 1..), _, one), (next, _, other), ..] if best == next => {
            Err(ParseError::at(
                1,
                format!("cells may be parted by {one} or by {other}. Name the --delimiter"),
            ))
        }
        [(_, delimiter, _), ..] => Ok(delimiter),
    }
}

fn split(
    text: &str,
    delimiter: char,
    quoting: bool,
    max_records: usize,
) -> Result<Vec<Record>, ParseError> {
    let mut settings = csv::ReaderBuilder::new();
    settings.has_headers(false).flexible(true).quoting(quoting).delimiter(delimiter as u8);
    // Check each line's size before the reader allocates a cell for every delimiter in it.
    for (number, line) in (1..).zip(text.lines()).take(max_records) {
        check_size(number, line.len(), 0)?;
    }
    let (mut reader, mut collector) =
        (settings.from_reader(text.as_bytes()), RecordCollector::default());
    let mut record = csv::StringRecord::new();
    while collector.records.len() < max_records
        && reader.read_record(&mut record).map_err(ParseError::whole)?
    {
        let start = record.position().expect("a reader tells positions");
        // The reported position is before any empty lines that the reader skipped.
        let empty = text.as_bytes()[start.byte() as usize..].iter().take_while(|&&b| b == b'\n');
        let line = start.line() as usize + empty.count();
        collector.push(line, record.iter().map(str::to_owned).collect())?;
    }
    Ok(collector.records)
}

/// Removes the spaces around quoted cells. The error is the byte offset of an unclosed quote. The
/// CSV reader would extend such a cell to the end of the file, and read a quote after a space as
/// text.
fn normalise_quotes(text: &str, delimiter: char) -> Result<Cow<'_, str>, usize> {
    let (mut normalised, mut copied, mut searched) = (String::new(), 0, 0);
    let ends_cell = |edge: Option<char>| edge.is_none_or(|c| c == delimiter || c == '\n');
    while let Some(open) = text[searched..].find('"').map(|at| searched + at) {
        let start = text[..open].trim_end_matches(' ').len();
        searched = open + 1;
        if !ends_cell(text[..start].chars().next_back()) {
            continue;
        }
        let closed = closing_quote(text, open)
            .map(|close| (close, text.len() - text[close + 1..].trim_start_matches(' ').len()));
        match closed.filter(|(_, end)| ends_cell(text[*end..].chars().next())) {
            Some((close, end)) => {
                if start < open || close + 1 < end {
                    normalised.extend([&text[copied..start], &text[open..=close]]);
                    copied = end;
                }
                searched = end;
            }
            None if start < open => {}
            None => return Err(open),
        }
    }
    Ok(if copied == 0 { text.into() } else { (normalised + &text[copied..]).into() })
}

fn closing_quote(text: &str, open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let quote = from + text[from..].find('"')?;
        if !text[quote + 1..].starts_with('"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn read(text: &str) -> Result<Table, ParseError> {
        super::read(text, &RowOptions::default(), &|names| names == ["q", "a"])
    }

    fn cells(text: &str) -> Vec<Vec<String>> {
        read(text).unwrap().records.into_iter().map(|record| record.cells).collect()
    }

    #[test]
    fn rows_keep_the_lines_that_they_start_on() {
        let table = read("Title\n\nq,a\n\n\n\"x\ny\",1\n,\nz,2").unwrap();
        assert_eq!(table.header_line, 3);
        assert_eq!(Vec::from_iter(table.records.iter().map(|record| record.line)), [6, 9]);
    }

    #[test]
    fn quotes_are_read_as_they_were_meant() {
        assert_eq!(cells("q,a\n5\" nail, \"x, y\" \n"), [["5\" nail", "x, y"]]);
        assert_eq!(
            cells("q\ta\n\"Hi\" she said\t1\n\"Bye\t2"),
            [["\"Hi\" she said", "1"], ["\"Bye", "2"]]
        );
        assert_eq!(cells("q\ta\n\"Open\t1\nx\t2\n27\"\t3").len(), 3);
        assert_eq!(read("q,a\nx,1\n\"open,2\ny,3\n\"z\",4").unwrap_err().line, Some(3));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_a_writer_wrote_reads_back(
            rows in prop::collection::vec(["[x,;\t|\"\n é]{0,8}x", "[1,;\" ]{0,4}1"], 1..8),
            delimiter in prop::sample::select(b",;\t|".as_slice()),
        ) {
            let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
            writer.write_record(["q", "a"]).unwrap();
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
            prop_assume!(delimiter != b'\t' || !has_stray_quotes(&text));
            prop_assert_eq!(cells(&text), rows);
        }

        #[test]
        fn no_text_makes_the_reader_panic(text in "(sep=|[qa,;\t\"\n é]){0,30}") {
            prop_assert!(read(&text).map_or(true, |table| table.records.len() <= text.lines().count()));
        }
    }
}
