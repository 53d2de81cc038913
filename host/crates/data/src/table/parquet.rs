//! Reads a Parquet file. A nested value becomes JSON.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::{LIMIT_MIB, MAX_ROWS, RecordCollector, Table, json::cell, too_many_rows};
use crate::{ParseError, RowOptions};

pub fn read(bytes: &[u8], flags: &RowOptions) -> Result<Table, ParseError> {
    // The library panics on some damaged files, and on some rare types.
    catch_unwind(AssertUnwindSafe(|| read_rows(bytes, flags)))
        .unwrap_or_else(|_| Err(unreadable("its values")))
}

fn unreadable(cause: impl std::fmt::Display) -> ParseError {
    ParseError::whole(format!(
        "is a Parquet file that cannot be read ({cause}). Save it again with Snappy or gzip compression, or as JSON Lines"
    ))
}

fn read_rows(bytes: &[u8], flags: &RowOptions) -> Result<Table, ParseError> {
    let reader = SerializedFileReader::new(Bytes::copy_from_slice(bytes)).map_err(unreadable)?;
    let (file, groups) = (reader.metadata().file_metadata(), reader.metadata().row_groups());
    if file.num_rows() > MAX_ROWS as i64 {
        return Err(too_many_rows());
    }
    let too_large =
        || ParseError::whole(format!("is over {LIMIT_MIB} MiB once unpacked. Give a sample of it"));
    let mut left = (LIMIT_MIB << 20) as i64;
    if groups.iter().map(|group| group.total_byte_size()).fold(0, i64::saturating_add) > left {
        return Err(too_large());
    }
    let columns =
        file.schema().get_fields().iter().map(|field| field.name().trim().to_owned()).collect();
    let mut collector = RecordCollector::default();
    for (number, row) in (1..).zip(reader.get_row_iter(None).map_err(unreadable)?) {
        let row = row.map_err(unreadable)?;
        let cells =
            Vec::from_iter(row.get_column_iter().map(|(_, field)| cell(field.to_json_value())));
        // A dictionary can make the rows far larger than the file says.
        left -= cells.iter().map(String::len).sum::<usize>() as i64;
        if left < 0 {
            return Err(too_large());
        }
        collector.push_saved(number, cells, flags.application.map(|_| row.to_json_value()))?;
    }
    let format = vec!["Parquet".to_owned()];
    let RecordCollector { records, saved, .. } = collector;
    Ok(Table { columns, header_line: 1, records, saved, format, notes: Vec::new() })
}
