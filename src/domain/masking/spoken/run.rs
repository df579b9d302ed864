//! Parses a run: numbers in words or digits with only punctuation and fillers between them.

use std::ops::Range;

use super::{
    lexer::{Lexeme, read_lexeme},
    lexicon::Word,
};
use crate::domain::masking::numbers::{MAX_CARD_DIGITS, to_ascii};

/// More text than this between two numbers ends a run.
const MAX_GAP_BYTES: usize = 96;
const MAX_ASIDE_WORDS: usize = 4;
/// The digit counts at which a group of a card number ends, except the last.
const PARTIAL_CARD_DIGITS: [usize; 4] = [4, 8, 10, 12];

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Only fillers and punctuation may precede the run. It ends at a second annotation, because each could be a label
    /// that starts another parse.
    Anchored,
    Unanchored,
    /// Like `Unanchored`, but a few words of any kind may stand between the groups of a card number.
    AcrossAsides,
}

/// What is between a token and the previous one. A gap with several of these has the greatest.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Eq, Ord)]
pub enum Gap {
    #[default]
    Space,
    Punctuation,
    Conjunction,
    Filler,
    Correction,
}

/// One spoken or written number: `four`, `forty-two`, `double one`, `4111`.
#[derive(Clone, Debug)]
pub struct Token {
    /// Its bytes in the text.
    pub bytes: Range<usize>,
    /// Its digits in `Run::digits`.
    pub digits: Range<usize>,
    pub gap: Gap,
    /// Its first word, or `None` if it is written in digits.
    pub word: Option<Word>,
}

#[derive(Default)]
pub struct Run {
    pub tokens: Vec<Token>,
    /// The digits of all tokens, in ASCII.
    pub digits: Vec<u8>,
    /// The end of the last text before the run that is not punctuation or a filler. A label would end here.
    pub lead_end: usize,
    /// How many asterisks precede the run. They may be the masked digits of the same number.
    pub asterisk_count: usize,
}

impl Run {
    /// Replaces this run with the first one at or after `start`, and returns the offset at which to continue. The run
    /// is empty if there is none.
    pub fn parse(&mut self, text: &str, start: usize, mode: Mode) -> usize {
        self.tokens.clear();
        self.digits.clear();
        (self.lead_end, self.asterisk_count) = (start, 0);
        let (mut offset, mut gap, mut aside_count) = (start, Gap::Space, 0);
        let mut has_annotation = false;
        while let Some((lexeme, mut end)) = read_lexeme(text, offset) {
            let previous_end = self.tokens.last().map(|token| token.bytes.end);
            if previous_end.is_some_and(|previous_end| offset - previous_end > MAX_GAP_BYTES) {
                break;
            }
            match lexeme {
                Lexeme::Space => {}
                Lexeme::Annotation if mode == Mode::Anchored && has_annotation => break,
                Lexeme::Annotation => (has_annotation, gap) = (true, gap.max(Gap::Filler)),
                Lexeme::Punctuation => gap = gap.max(Gap::Punctuation),
                Lexeme::Word(Word::Conjunction) => gap = gap.max(Gap::Conjunction),
                Lexeme::Word(Word::Filler | Word::AfterCount) => gap = gap.max(Gap::Filler),
                Lexeme::Word(Word::Correction) => gap = Gap::Correction,
                Lexeme::Word(Word::Number(4)) if gap >= Gap::Filler && is_before(text, end, Word::AfterCount) => {}
                Lexeme::Other
                    if mode == Mode::AcrossAsides
                        && previous_end.is_some()
                        && aside_count < MAX_ASIDE_WORDS
                        && self.is_partial_card() =>
                {
                    (aside_count, gap) = (aside_count + 1, gap.max(Gap::Filler));
                }
                Lexeme::Asterisks if is_bold_marker(text, offset..end) => gap = gap.max(Gap::Punctuation),
                Lexeme::Asterisks | Lexeme::Other if mode == Mode::Anchored || previous_end.is_some() => break,
                Lexeme::Asterisks => self.asterisk_count += end - offset,
                Lexeme::Other => (self.lead_end, self.asterisk_count, gap) = (end, 0, Gap::Space),
                Lexeme::Digits | Lexeme::Word(_) => {
                    let word = if let Lexeme::Word(word) = lexeme { Some(word) } else { None };
                    match self.push_token(text, offset..end, word, gap) {
                        Some(token_end) => (end, gap, aside_count) = (token_end, Gap::Space, 0),
                        None => gap = gap.max(Gap::Filler),
                    }
                }
            }
            offset = end;
        }
        self.remove_hesitations();
        offset
    }

    /// Whether the run has as many digits as the first groups of a card number, with or without each "um".
    pub fn is_partial_card(&self) -> bool {
        let count_um = || self.tokens.iter().filter(|token| token.word == Some(Word::Um)).count();
        let digit_count = self.digits.len();
        (4..=2 * MAX_CARD_DIGITS).contains(&digit_count)
            && (PARTIAL_CARD_DIGITS.contains(&digit_count) || PARTIAL_CARD_DIGITS.contains(&(digit_count - count_um())))
    }

    /// Appends the token that starts with the lexeme at `bytes`, and returns its end. `None` if no number starts there.
    fn push_token(&mut self, text: &str, bytes: Range<usize>, word: Option<Word>, gap: Gap) -> Option<usize> {
        let digits_start = self.digits.len();
        let end = match word {
            None => {
                self.digits.extend(text[bytes.clone()].chars().map(|digit| to_ascii(digit) as u8));
                bytes.end
            }
            Some(Word::Repeat(count)) => {
                let (digit, end) = read_repeated_digit(text, bytes.end)?;
                self.digits.extend(std::iter::repeat_n(b'0' + digit, count.into()));
                end
            }
            Some(word) => {
                let (value, end) = read_number(text, word, bytes.clone())?;
                let powers = [10_000, 1_000, 100, 10, 1].into_iter().filter(|power| *power <= value.max(1));
                self.digits.extend(powers.map(|power| b'0' + (value / power % 10) as u8));
                end
            }
        };
        self.tokens.push(Token { bytes: bytes.start..end, digits: digits_start..self.digits.len(), gap, word });
        Some(end)
    }

    /// Turns each "um" into a filler, unless the run is in Portuguese.
    fn remove_hesitations(&mut self) {
        let has_word = |predicate: fn(Word) -> bool| self.tokens.iter().any(|token| token.word.is_some_and(predicate));
        if !has_word(|word| word == Word::Um) || has_word(|word| matches!(word, Word::PortugueseNumber(_))) {
            return;
        }
        let (digits, mut digit_count, mut gap) = (&mut self.digits, 0, Gap::Space);
        self.tokens.retain_mut(|token| {
            gap = gap.max(token.gap);
            if token.word == Some(Word::Um) {
                gap = gap.max(Gap::Filler);
                return false;
            }
            digits.copy_within(token.digits.clone(), digit_count);
            (token.digits, token.gap) = (digit_count..digit_count + token.digits.len(), std::mem::take(&mut gap));
            digit_count = token.digits.end;
            true
        });
        digits.truncate(digit_count);
    }
}

/// Whether the asterisks at `bytes` are Markdown around a speaker's name: `**Caller:**`.
fn is_bold_marker(text: &str, bytes: Range<usize>) -> bool {
    let (before, after) = (text.as_bytes()[..bytes.start].last(), text.as_bytes().get(bytes.end));
    bytes.len() == 2 && (after.is_some_and(|byte| byte.is_ascii_alphabetic() || *byte == b':') || before == Some(&b':'))
}

/// The lexeme after the one space or hyphen at `offset`, and its range.
fn read_adjacent(text: &str, offset: usize) -> Option<(Lexeme, Range<usize>)> {
    let (Lexeme::Space, start) = read_lexeme(text, offset)? else { return None };
    read_lexeme(text, start).map(|(lexeme, end)| (lexeme, start..end))
}

fn get_value(word: Word) -> Option<u32> {
    match word {
        Word::Number(value) | Word::PortugueseNumber(value) => Some(value.into()),
        Word::Um => Some(1),
        Word::Oh => Some(0),
        _ => None,
    }
}

/// The digit that follows "double" or "triple", which ends at `offset`, and the digit's end.
fn read_repeated_digit(text: &str, offset: usize) -> Option<(u8, usize)> {
    let (digit, end) = match read_adjacent(text, offset)? {
        (Lexeme::Word(word), bytes) if word != Word::Um => (get_value(word)?, bytes.end),
        (Lexeme::Digits, bytes) if bytes.len() == 1 => (text[bytes.clone()].parse().ok()?, bytes.end),
        _ => return None,
    };
    (digit < 10).then_some((digit as u8, end))
}

/// The value and the end of the longest number that starts with `word`, which is at `bytes`.
fn read_number(text: &str, word: Word, bytes: Range<usize>) -> Option<(u32, usize)> {
    let (mut value, mut end) = (get_value(word)?, bytes.end);
    // The value since the last multiplier, and whether that part is French, which counts in twenties.
    let mut part = value;
    let starts_with = |prefix: &str| {
        text.as_bytes()[bytes.clone()]
            .get(..prefix.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
    };
    let is_french = starts_with("quatre") || starts_with("soixante") || starts_with("dix");
    while value > 0
        && let Some((Lexeme::Word(mut next), mut next_bytes)) = read_adjacent(text, end)
    {
        let has_conjunction = next == Word::Conjunction;
        if has_conjunction {
            // English has "and" only after a multiplier: "forty and two" is two numbers.
            let is_inside = part == 0 || next_bytes.len() < "and".len();
            let Some((Lexeme::Word(word), bytes)) = read_adjacent(text, next_bytes.end).filter(|_| is_inside) else {
                break;
            };
            (next, next_bytes) = (word, bytes);
        }
        let is_hesitation = next == Word::Um && !has_conjunction;
        (value, part) = match (next, get_value(next).filter(|_| !is_hesitation)) {
            (Word::Multiplier(factor), _)
                if part > 0 && (part == value || (factor == 100 && part < 10 && value > 1_000)) =>
            {
                (value - part + part * u32::from(factor), 0)
            }
            (_, Some(20)) if is_french && value == 4 => (80, 80),
            (_, Some(addend @ 1..10)) if part >= 20 && part % 10 == 0 => (value + addend, part + addend),
            (_, Some(addend @ 7..10)) if is_french && part == 10 => (value + addend, part + addend),
            (_, Some(addend @ 10..20)) if is_french && matches!(value, 60 | 80) => (value + addend, addend),
            // "Four thousand one two" is 4000, 1 and 2, so a single digit needs "and" or its own multiplier.
            (_, Some(addend @ 1..))
                if part == 0
                    && value % 100 == 0
                    && (addend >= 10
                        || has_conjunction
                        || (value % 1_000 == 0 && is_before(text, next_bytes.end, Word::Multiplier(100)))) =>
            {
                (value + addend, addend)
            }
            _ => break,
        };
        end = next_bytes.end;
    }
    Some((value, end))
}

/// Whether `word` is adjacent to the lexeme that ends at `offset`.
fn is_before(text: &str, offset: usize, word: Word) -> bool {
    read_adjacent(text, offset).is_some_and(|(lexeme, _)| lexeme == Lexeme::Word(word))
}
