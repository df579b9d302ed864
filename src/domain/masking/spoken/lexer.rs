//! Splits a text into the words, digits and punctuation that a spoken number can have.

use super::lexicon::{self, MAX_WORD_BYTES, Word};
use crate::domain::masking::{MASK, numbers::to_ascii};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lexeme {
    Word(Word),
    /// Digits in any script.
    Digits,
    /// A space or a hyphen, which can occur inside a number word: "forty-two".
    Space,
    Punctuation,
    /// One word in brackets: `[noise]`, `(laughs)`.
    Annotation,
    Asterisks,
    /// Anything that ends a number, such as an ordinary word or a currency sign.
    Other,
}

/// The lexeme at `start` and its end offset, or `None` at the end of the text.
#[inline]
pub fn read_lexeme(text: &str, start: usize) -> Option<(Lexeme, usize)> {
    let rest = &text.as_bytes()[start..];
    let count_while = |predicate: fn(&u8) -> bool| rest.iter().take_while(|byte| predicate(byte)).count();
    let (lexeme, byte_count) = match rest {
        [] => return None,
        [b'a'..=b'z' | b'A'..=b'Z', ..] => read_word(&text[start..]),
        [b'0'..=b'9', ..] => read_digits(&text[start..]),
        [b'.', b'.', ..] | [b'-', b'-', ..] => (Lexeme::Word(Word::Filler), count_while(|byte| b".-".contains(byte))),
        [b'[' | b'(' | b'<', ..] if let Some(length) = measure_annotation(&text[start..]) => {
            (Lexeme::Annotation, length)
        }
        [b' ' | b'-', ..] => (Lexeme::Space, 1),
        [b'*', ..] => (Lexeme::Asterisks, count_while(|byte| *byte == b'*')),
        [b'\\', b'n' | b'r' | b't', ..] => (Lexeme::Punctuation, 2),
        [byte @ ..0x80, ..] => (classify_symbol(char::from(*byte)), 1),
        _ => read_non_ascii(&text[start..]),
    };
    Some((lexeme, start + byte_count))
}

/// The length of the transcriber's annotation at the start of `text`.
fn measure_annotation(text: &str) -> Option<usize> {
    let (lexeme, length) = read_word(&text[1..]);
    let is_closed = length > 0 && text[1 + length..].starts_with([']', ')', '>']);
    (is_closed && lexeme == Lexeme::Other && !text.starts_with(MASK)).then_some(length + 2)
}

fn classify_symbol(symbol: char) -> Lexeme {
    match symbol {
        '…' => Lexeme::Word(Word::Filler),
        '\u{a0}' | '\u{2010}' | '\u{2011}' | '\u{3000}' => Lexeme::Space,
        '\t' | '\n' | '\r' | ',' | '.' | ';' | ':' | '!' | '?' | '/' | '-' | '(' | ')' | '[' | ']' | '\'' | '"' => {
            Lexeme::Punctuation
        }
        '\u{2000}'..='\u{201f}' | '、' | '。' | '・' | '،' | '؟' | '¿' | '।' => Lexeme::Punctuation,
        _ => Lexeme::Other,
    }
}

fn read_non_ascii(text: &str) -> (Lexeme, usize) {
    let first = text.chars().next().unwrap_or_default();
    if lexicon::is_unspaced(first) {
        let word = lexicon::find_unspaced_word(text);
        word.map_or((Lexeme::Other, first.len_utf8()), |(word, byte_count)| (Lexeme::Word(word), byte_count))
    } else if to_ascii(first).is_ascii_digit() {
        read_digits(text)
    } else if is_letter(first) {
        read_word(text)
    } else {
        (classify_symbol(to_ascii(first)), first.len_utf8())
    }
}

/// The letters of the alphabets in the lexicon. `char::is_alphabetic` searches a table, and omits combining marks.
fn is_letter(c: char) -> bool {
    matches!(c, 'a'..='z' | 'A'..='Z' | 'À'..='\u{52f}' | '\u{620}'..='\u{65f}' | '\u{900}'..='\u{963}')
}

/// The lower-case form of an ASCII, Latin-1 or Russian letter. It has the same length in UTF-8.
fn fold_case(c: char) -> char {
    match c {
        'A'..='Z' | 'À'..='Þ' | 'А'..='Я' => char::from_u32(u32::from(c) + 0x20).unwrap_or(c),
        _ => c,
    }
}

fn read_word(text: &str) -> (Lexeme, usize) {
    let (mut lower_case, mut length) = ([0; MAX_WORD_BYTES], 0);
    for byte in text.bytes().take_while(u8::is_ascii_alphabetic) {
        lower_case[length % MAX_WORD_BYTES] = byte.to_ascii_lowercase();
        length += 1;
    }
    if text.as_bytes().get(length).is_some_and(|byte| !byte.is_ascii()) {
        for c in text[length..].chars().take_while(|c| is_letter(*c)) {
            if let Some(buffer) = lower_case.get_mut(length..length + c.len_utf8()) {
                fold_case(c).encode_utf8(buffer);
            }
            length += c.len_utf8();
        }
    }
    // A word with digits attached is an id: `A12`, `no_1`.
    let id_length =
        text.as_bytes()[length..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    let word = lower_case
        .get(..length)
        .filter(|_| id_length == 0)
        .and_then(|word| lexicon::find_word(word).or_else(|| find_long_hesitation(word)));
    (word.map_or(Lexeme::Other, Lexeme::Word), length + id_length)
}

/// A hesitation of any length: "uhhh", "ummmm", "errr".
fn find_long_hesitation(word: &[u8]) -> Option<Word> {
    (word.len() > 2 && word.iter().all(|letter| b"uhm".contains(letter)) || word.starts_with(b"errr"))
        .then_some(Word::Filler)
}

fn read_digits(text: &str) -> (Lexeme, usize) {
    let length = text.find(|c| !to_ascii(c).is_ascii_digit()).unwrap_or(text.len());
    let after = &text.as_bytes()[length..];
    match after {
        // A transcript's timestamp, `00:12`, or the number of a speaker, `Speaker 1:`.
        [b':', ..] if length <= 2 => {
            let time = after.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.'));
            (Lexeme::Word(Word::Filler), length + time.count())
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'%', ..] => (Lexeme::Other, length),
        _ => (Lexeme::Digits, length),
    }
}
