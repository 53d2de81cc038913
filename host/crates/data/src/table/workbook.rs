//! Reads Excel workbooks (`.xlsx`).

use std::{
    fmt::Display,
    io::{self, Cursor, Read},
};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use rase_core::text::loose_name;

use super::{HeaderTest, LIMIT_MIB, Record, RecordCollector, Table, check_size, grid};
use crate::{ParseError, row_options::RowOptions};

type Workbook<'b> = Xlsx<Cursor<&'b [u8]>>;

fn damaged(cause: impl Display) -> ParseError {
    ParseError::whole(format!(
        "is no readable .xlsx workbook ({cause}). Save it again, as .xlsx or CSV"
    ))
}

/// Reads the sheet that is named, or else the only one with the wanted columns, or else the first.
pub fn read(bytes: &[u8], flags: &RowOptions, is_header: HeaderTest) -> Result<Table, ParseError> {
    check_unpacked_size(bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    let choose = |names: Vec<&str>| format!("[{}]. Choose one with --sheet", names.join(", "));
    let all = choose(sheets.iter().map(|sheet| &*sheet.name).collect());
    sheets.retain(|sheet| match &flags.sheet {
        Some(name) => loose_name(name) == loose_name(&sheet.name),
        None => sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible,
    });
    if sheets.is_empty() {
        return Err(ParseError::whole(format!("has no such sheet, only {all}")));
    }
    let mut found = Vec::new();
    for sheet in &sheets {
        let opening = records(&mut workbook, &sheet.name, grid::OPENING_ROWS)?;
        let is_known = grid::recognised_header(&opening, is_header).is_some();
        found.extend((!opening.is_empty()).then_some((is_known, sheet.name.as_str())));
    }
    let known: Vec<&str> =
        found.iter().filter(|(is_known, _)| *is_known).map(|&(_, name)| name).collect();
    if known.len() > 1 {
        return Err(ParseError::whole(format!("has rows on the sheets {}", choose(known))));
    }
    let Some(name) = known.first().or(found.first().map(|(_, name)| name)) else {
        return Ok(Table::default());
    };
    let mut table =
        grid::table(records(&mut workbook, name, usize::MAX)?, flags.no_header, is_header);
    let others = Vec::from_iter(found.iter().map(|&(_, name)| name).filter(|other| other != name));
    table.notes.extend(
        (!others.is_empty()).then(|| format!("Other sheets are not read: {}.", choose(others))),
    );
    Ok(Table { format: vec!["xlsx".into(), format!("sheet `{name}`")], ..table })
}

/// An archive may misstate its sizes, so this unpacks it to measure them.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), ParseError> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut bytes_left = (LIMIT_MIB as u64) << 20;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(damaged)?.take(bytes_left + 1);
        let size = io::copy(&mut part, &mut io::sink()).map_err(damaged)?;
        bytes_left = bytes_left.checked_sub(size).ok_or_else(|| {
            ParseError::whole(format!(
                "unpacks to over the {LIMIT_MIB} MiB that it may be. Give a smaller file"
            ))
        })?;
    }
    Ok(())
}

/// Reads a sheet cell by cell, so that one distant stray cell does not allocate a whole grid.
fn records(
    workbook: &mut Workbook,
    sheet: &str,
    max_records: usize,
) -> Result<Vec<Record>, ParseError> {
    let mut cells = workbook.worksheet_cells_reader(sheet).map_err(damaged)?;
    let (mut collector, mut line, mut row) = (RecordCollector::default(), 0, Vec::new());
    let (mut row_bytes, mut all_bytes) = (0, 0);
    while collector.records.len() < max_records
        && let Some((cell, style)) = cells.next_cell_with_style_id().map_err(damaged)?
    {
        let format = cells.styles().get(style).and_then(|style| style.number_format.as_ref());
        let Some(text) = text_of(cell.get_value(), format.map_or("", |format| &format.format_code))
        else {
            continue;
        };
        let (row_index, column_index) = cell.get_position();
        let (number, column) = (row_index as usize + 1, column_index as usize);
        if number != line {
            collector.push(line, std::mem::take(&mut row))?;
            (line, row_bytes) = (number, 0);
        }
        // One long text may be shared by any number of cells.
        (row_bytes, all_bytes) = (row_bytes + text.len(), all_bytes + text.len());
        check_size(line, row_bytes, column + 1)?;
        if all_bytes > LIMIT_MIB << 20 {
            return Err(ParseError::whole(format!(
                "holds over {LIMIT_MIB} MiB of text. Give a smaller file"
            )));
        }
        row.resize(row.len().max(column + 1), String::new());
        row[column] = text;
    }
    collector.push(line, row)?;
    Ok(collector.records)
}

/// A cell's text. Returns `None` for an empty cell or a formula error such as `#N/A`.
fn text_of(value: &DataRef, format: &str) -> Option<String> {
    Some(match value {
        DataRef::Empty | DataRef::Error(_) => return None,
        DataRef::SharedString(text) => text.replace("\r\n", "\n"),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.replace("\r\n", "\n")
        }
        DataRef::Bool(value) => value.to_string(),
        DataRef::Int(value) => value.to_string(),
        DataRef::Float(value) => format_number(*value, format),
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
            let (date, time) = (
                format!("{year}-{month:02}-{day:02}"),
                format!("{hour:02}:{minute:02}:{second:02}"),
            );
            match moment.as_f64() {
                days if days < 1.0 => time,
                days if days.fract() == 0.0 => date,
                _ => format!("{date} {time}"),
            }
        }
    })
}

/// Formats a number as a CSV export would, under a cell format such as `0%`, `0.00` or `00000`.
fn format_number(value: f64, format: &str) -> String {
    let format = format.split(';').next().unwrap_or_default();
    let (value, unit) = if format.ends_with('%') { (value * 100.0, "%") } else { (value, "") };
    let plain = format.trim_end_matches('%').trim_start_matches("#,##");
    let (whole, fraction) = plain.split_once('.').unwrap_or((plain, ""));
    if !whole.is_empty()
        && whole.chars().chain(fraction.chars()).all(|c| c == '0')
        && plain.len() < 30
    {
        return format!(
            "{value:0width$.places$}{unit}",
            width = plain.len(),
            places = fraction.len()
        );
    }
    // A spreadsheet shows 15 digits, which hides the error of 0.1 + 0.2.
    format!("{}{unit}", format!("{value:.14e}").parse().unwrap_or(value))
}
