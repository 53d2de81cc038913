//! From a file's bytes to its text.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use flate2::read::MultiGzDecoder;

use crate::{
    ParseError,
    error::Result,
    file::{read_at_most, read_bytes},
    line_after,
};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub fn encoding_named(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("give a name such as utf-8, utf-16le, windows-1250, macintosh or shift_jis")
}

pub fn read_text(path: &Path, limit_mib: usize, flag: &str) -> Result<String> {
    let bytes = read_unpacked(path, limit_mib, flag)?;
    let (text, _) = decode(&bytes, None, "").map_err(|parse_error| parse_error.in_file(path))?;
    Ok(text)
}

/// Reads a file, and unpacks it if it is a gzip. The limit applies to the unpacked size too.
pub(crate) fn read_unpacked(path: &Path, limit_mib: usize, flag: &str) -> Result<Vec<u8>> {
    let parse_error = |message: String| ParseError::whole(message).in_file(path);
    let too_large = |verb| {
        parse_error(format!("{verb} over the {limit_mib} MiB that it may be. Give a smaller file"))
    };
    let bytes = read_bytes(path, limit_mib << 20, flag)?.ok_or_else(|| too_large("is"))?;
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(bytes);
    }
    read_at_most(MultiGzDecoder::new(bytes.as_slice()), limit_mib << 20)
        .map_err(|error| {
            parse_error(format!("is a damaged gzip ({error}). Pack or copy it again"))
        })?
        .ok_or_else(|| too_large("unpacks to"))
}

/// Decodes by the byte-order mark, or else by the `named` encoding. With neither, it uses UTF-8, or
/// Windows-1252 if most non-ASCII bytes are invalid UTF-8. Every line ending becomes a line feed.
pub(crate) fn decode(
    bytes: &[u8],
    named: Option<&'static Encoding>,
    other_remedy: &str,
) -> Result<(String, &'static Encoding), ParseError> {
    let (stated, mark) = Encoding::for_bom(bytes).map_or((named, 0), |(e, mark)| (Some(e), mark));
    let bytes = &bytes[mark..];
    // Some pairs of Windows-1252 letters happen to be valid UTF-8, but never most of them.
    let is_utf8 = || {
        let beyond_ascii = |text: &str| text.bytes().filter(|byte| !byte.is_ascii()).count();
        let chunks = bytes.utf8_chunks().map(|c| (beyond_ascii(c.valid()), c.invalid().len()));
        let (valid, invalid) =
            chunks.fold((0, 0), |(valid, invalid), (v, i)| (valid + v, invalid + i));
        valid >= invalid
    };
    let encoding = stated.unwrap_or_else(|| if is_utf8() { UTF_8 } else { WINDOWS_1252 });
    let (text, is_damaged) = encoding.decode_without_bom_handling(bytes);
    let fault = text.find('\0').or_else(|| is_damaged.then(|| text.find('\u{fffd}')).flatten());
    if let Some(at) = fault {
        let what = if is_damaged { encoding.name() } else { "plain" };
        let message = format!("this is not {what} text. Save the file as UTF-8{other_remedy}");
        return Err(ParseError::at(line_after(&text[..at]), message));
    }
    let mut text = text.into_owned();
    // Concatenated files may each start with a byte-order mark.
    for (from, to) in [("\r\n", "\n"), ("\r", "\n"), ("\n\u{feff}", "\n")] {
        if text.contains(from) {
            text = text.replace(from, to);
        }
    }
    Ok((text, encoding))
}

pub fn parse_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, ParseError> {
    toml::from_str(text).map_err(|error: toml::de::Error| {
        let line = line_after(&text[..error.span().map_or(0, |span| span.start)]);
        ParseError::at(
            line,
            format!("{}. Fix this line of TOML", error.message().trim_end().replace('\n', ", ")),
        )
    })
}
