//! Splits an uploaded JSON array, JSON Lines or CSV file into rows. The format is detected from the content, because
//! curl sends every file with the Content-Type of a form.

use csv::{Reader, ReaderBuilder, StringRecord};
use serde_json::{Value, value::RawValue};

use crate::domain::{
    finding::{Fault, FaultCode},
    input::{excerpt, same_name},
    problem::{Code, Problem},
};

const MAX_ROWS: usize = 50_000;
const REQUIRED_COLUMNS: [&str; 2] = ["ticket_id", "should_escalate"];
const COLUMNS: [&str; 3] = ["ticket_id", "should_escalate", "desk"];

pub struct Row {
    /// The row's position in the file, such as "line 7".
    pub location: String,
    /// The row as a JSON object, or why it could not be parsed.
    pub fields: Result<Value, String>,
}

pub fn read_rows(body: &[u8]) -> Result<Vec<Row>, Problem> {
    // Decode lossily, because invalid UTF-8 is harmless in a column that is not read.
    let text = encoding_rs::UTF_8.decode(body).0.replace("\r\n", "\n").replace('\r', "\n");
    // Look for a CSV header first, because a title line above the header may begin with `[` or `{`.
    let rows = match (CsvFile::find(&text), text.trim_start().chars().next()) {
        (Some(table), _) => table.rows()?,
        (None, Some('[')) => array_rows(&text)?,
        (None, Some('{') | None) => line_rows(&text),
        (None, Some(_)) => {
            let start = excerpt(text.trim_start().lines().next().unwrap_or_default());
            let complaint = format!(
                "starts with {start:?}, so it is neither a JSON array nor JSON Lines, and as CSV it has no header \
                 with `ticket_id` and `should_escalate`; from a spreadsheet, save as CSV UTF-8"
            );
            return Err(refuse_file(FaultCode::Required, &complaint));
        }
    };
    match rows.len() {
        0 => Err(refuse_file(
            FaultCode::Required,
            "has no rows; list at least one ticket, and give curl a file as `--data-binary @file`, since `-d` drops line breaks",
        )),
        1..=MAX_ROWS => Ok(rows),
        _ => Err(refuse_file(FaultCode::TooLong, &format!("has more than {MAX_ROWS} rows; send it in parts"))),
    }
}

pub fn refuse(faults: Vec<Fault>) -> Problem {
    Problem::of_faults(Code::InvalidRequest, "Nothing was judged. Fix this and send the set again:", faults)
}

fn refuse_file(code: FaultCode, complaint: &str) -> Problem {
    refuse(vec![Fault::new("", code, complaint)])
}

/// Takes one row more than `MAX_ROWS`, so that the caller can detect an oversized file.
fn up_to_limit(rows: impl Iterator<Item = Row>) -> Vec<Row> {
    rows.take(MAX_ROWS + 1).collect()
}

/// Returns a function from byte offset to line number. Offsets must be passed in ascending order.
fn line_finder(text: &str) -> impl FnMut(usize) -> usize {
    let (mut line, mut counted) = (1, 0);
    move |offset| {
        line += text[std::mem::replace(&mut counted, offset)..offset].matches('\n').count();
        line
    }
}

fn json_row(location: String, json: &str, complaint: &str) -> Row {
    Row { location, fields: serde_json::from_str(json).ok().filter(Value::is_object).ok_or_else(|| complaint.into()) }
}

fn array_rows(text: &str) -> Result<Vec<Row>, Problem> {
    let items: Vec<&RawValue> = serde_json::from_str(text).map_err(|error| {
        Problem::new(Code::MalformedJson, format!("The body is not a JSON array: {error}. Fix that and send it again."))
    })?;
    let mut line_at = line_finder(text);
    Ok(up_to_limit(items.iter().zip(1..).map(|(item, number)| {
        let line = line_at(text.substr_range(item.get()).expect("the item borrows from the text").start);
        json_row(format!("line {line}, item {number}"), item.get(), "it must be a JSON object")
    })))
}

fn line_rows(text: &str) -> Vec<Row> {
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let complaint = "it must be one whole JSON object, as every line of JSON Lines is";
    up_to_limit(lines.map(|(line, number)| json_row(format!("line {number}"), line, complaint)))
}

/// A CSV file whose reader is positioned just after the header.
struct CsvFile<'t> {
    text: &'t str,
    reader: Reader<&'t [u8]>,
    header: StringRecord,
}

impl<'t> CsvFile<'t> {
    /// Tries each delimiter, and skips any lines above the header.
    fn find(text: &'t str) -> Option<Self> {
        b",;\t".iter().copied().find_map(|delimiter| {
            let mut format = ReaderBuilder::new();
            format.delimiter(delimiter).has_headers(false).flexible(true);
            let (mut reader, mut header) = (format.from_reader(text.as_bytes()), StringRecord::new());
            while reader.read_record(&mut header).ok()? {
                if is_header(&header) {
                    return Some(Self { text, reader, header });
                }
            }
            None
        })
    }

    fn rows(mut self) -> Result<Vec<Row>, Problem> {
        let mut columns = Vec::new();
        for name in COLUMNS {
            let mut found = self.header.iter().enumerate().filter(|(_, cell)| is_named(cell, name));
            columns.extend(found.next().map(|(index, _)| (name, index)));
            if found.next().is_some() {
                return Err(refuse_file(FaultCode::Invalid, &format!("has two columns named `{name}`; rename one")));
            }
        }
        let (mut line_at, mut record, mut rows) = (line_finder(self.text), StringRecord::new(), Vec::new());
        let mut end = self.reader.position().byte() as usize;
        while rows.len() <= MAX_ROWS && self.reader.read_record(&mut record).expect("text in memory, of any shape") {
            let start = std::mem::replace(&mut end, self.reader.position().byte() as usize);
            // The CSV reader's position includes blank lines before a record, so skip them to get the right line
            // number.
            let raw = self.text[start..end].trim_start_matches('\n');
            let cells = columns.iter().map(|&(name, index)| (name, record.get(index).unwrap_or_default().trim()));
            let has_unclosed_quote = record.as_slice().contains('\n') && raw.matches('"').count() % 2 == 1;
            let fields = if has_unclosed_quote {
                Err("a quote opens here and swallows the rows below; close it".into())
            } else if cells.clone().all(|(_, cell)| cell.is_empty()) || is_header(&record) {
                continue;
            } else {
                Ok(cells.collect())
            };
            rows.push(Row { location: format!("line {}", line_at(end - raw.len())), fields });
        }
        Ok(rows)
    }
}

fn is_named(cell: &str, name: &str) -> bool {
    same_name(&cell.trim().replace(char::is_whitespace, " "), name)
}

fn is_header(record: &StringRecord) -> bool {
    REQUIRED_COLUMNS.iter().all(|name| record.iter().any(|cell| is_named(cell, name)))
}
