//! Finds secrets in call transcripts, where digits are words ("four one double one") or have fillers between them
//! ("4111, uh, 1111"). `run` converts each such number to digits once. This module then applies the checks and the
//! labels of `numbers` to them, with pauses in the role that layout has in a written number.

mod lexer;
mod lexicon;
mod run;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::{
    MASK,
    labels::CODE_LABEL_AFTER,
    numbers::{
        CARD_LABEL, CARD_MAY_FOLLOW, CARD_NAMES, CONTEXT_BYTES, DIGITS_SHOWN, JOINED_AFTER, JOINED_BEFORE,
        MAX_CARD_DIGITS, MIN_CARD_DIGITS, OTHER_LABEL, PHRASE_END, SSN_DIGITS, SSN_LABEL, SSN_LABEL_AFTER,
        is_card_number, is_issuable_ssn,
    },
};
use crate::domain::pattern::{Pattern, define_patterns};
use lexicon::Word;
use run::{Gap, Mode, Run, Token};

/// The lengths of nearly all cards. Only these are looked for inside a longer run that has no card label.
const USUAL_CARD_DIGITS: [usize; 2] = [16, 15];
/// The most digits that a correction can replace, as in "one one one two, sorry, one one one one".
const MAX_CORRECTED_DIGITS: usize = 4;
/// A run that follows this many asterisks starts with the visible digits of a masked number.
const MIN_MASKED_DIGITS: usize = SSN_DIGITS - DIGITS_SHOWN;

define_patterns!(
    static CODE_LABEL: Pattern = Pattern::new_anchored(CODE_LABEL_AFTER);

    /// A card is mentioned, perhaps in the other speaker's question.
    static CARD_MENTION: Pattern =
        Pattern::new(&format!(r"\b(?:{CARD_NAMES})\b|卡号|卡號|カード|카드|(?u:карт)|بطاقة|कार्ड"));
);

/// The range and the digit count of the spoken number at the start of `text`, after any fillers. `None` if there is no
/// number, or if it is plainly written in digits.
pub fn find_code(text: &str) -> Option<(Range<usize>, usize)> {
    let mut run = Run::default();
    run.parse(text, 0, Mode::Anchored);
    let token_count = (1..run.tokens.len()).find(|index| ends_code(text, &run.tokens, *index));
    let tokens = &run.tokens[..token_count.unwrap_or(run.tokens.len())];
    let (first, last) = (tokens.first()?, tokens.last()?);
    (first.gap >= Gap::Filler || is_spoken(tokens, Gap::Filler))
        .then_some((first.bytes.start..last.bytes.end, last.digits.end))
}

/// Whether a code that starts at the first of `tokens` ends before the one at `index`.
fn ends_code(text: &str, tokens: &[Token], index: usize) -> bool {
    let (token, digit_count) = (&tokens[index], tokens[index].digits.start);
    // A bare "and" starts another clause: "123 and one more thing".
    if token.gap == Gap::Space || token.gap == Gap::Conjunction {
        return token.gap == Gap::Conjunction;
    }
    // A code that is read in groups may have any pause between them.
    if tokens[1..index].iter().any(|token| token.gap > Gap::Space) {
        return false;
    }
    let gap = &text[tokens[index - 1].bytes.end..token.bytes.start];
    let ends_sentence = gap.contains(['\n', ':', '。']) || (gap.contains('.') && !gap.contains(".."));
    let is_last_digit = index + 1 == tokens.len() && token.digits.len() == 1;
    match digit_count {
        ..3 => false,
        3 => ends_sentence && is_last_digit,
        // "7391, one moment".
        4..6 => ends_sentence || is_last_digit,
        6.. => true,
    }
}

/// The text with its spoken card and social security numbers masked, or `None` if it has none. Each masked digit
/// becomes an asterisk. Fillers and the last four digits stay as they are.
pub fn mask(text: &str) -> Option<String> {
    let mut output = Output { text, masked: String::new(), copied_end: 0 };
    let (mut run, mut offset) = (Run::default(), 0);
    while offset < text.len() {
        let start = offset;
        offset = run.parse(text, start, Mode::Unanchored);
        if let Some(code) = find_code_before_label(text, &run) {
            output.replace(code, MASK.chars());
        } else if run.digits.len() >= SSN_DIGITS
            && (run.tokens[0].gap >= Gap::Filler || is_spoken(&run.tokens, Gap::Conjunction))
        {
            Search::new(text, &run).find_secrets().into_iter().for_each(|secret| output.mask_tokens(&run, secret));
        }
        if output.copied_end <= start && run.is_partial_card() {
            run.parse(text, start, Mode::AcrossAsides);
            if let Some(end) = find_interrupted_card_end(text, &run) {
                output.mask_tokens(&run, 0..end);
                offset = run.tokens[end - 1].bytes.end;
            }
        }
    }
    (output.copied_end > 0).then(|| output.masked + &text[output.copied_end..])
}

struct Output<'a> {
    text: &'a str,
    /// The masked form of `text[..copied_end]`.
    masked: String,
    copied_end: usize,
}

impl Output<'_> {
    fn replace(&mut self, bytes: Range<usize>, replacement: impl Iterator<Item = char>) {
        self.masked.push_str(&self.text[self.copied_end..bytes.start]);
        self.masked.extend(replacement);
        self.copied_end = bytes.end;
    }

    fn mask_tokens(&mut self, run: &Run, secret: Range<usize>) {
        let visible_start = run.tokens[secret.end - 1].digits.end - DIGITS_SHOWN;
        let mask_digit = |index| if index < visible_start { '*' } else { char::from(run.digits[index]) };
        for token in run.tokens[secret].iter().take_while(|token| token.digits.start < visible_start) {
            self.replace(token.bytes.clone(), token.digits.clone().map(mask_digit));
        }
    }
}

/// Whether `tokens` have a word, or a gap of at least `min_gap`. Without either, the rules for written numbers decide.
fn is_spoken(tokens: &[Token], min_gap: Gap) -> bool {
    tokens.iter().any(|token| token.word.is_some()) || tokens.iter().skip(1).any(|token| token.gap >= min_gap)
}

/// The byte range of `run`, if its label follows it: "four eight two one is my PIN".
fn find_code_before_label(text: &str, run: &Run) -> Option<Range<usize>> {
    let bytes = run.tokens.first()?.bytes.start..run.tokens.last()?.bytes.end;
    let is_code = (4..=8).contains(&run.digits.len()) && run.asterisk_count == 0 && is_spoken(&run.tokens, Gap::Filler);
    (is_code && CODE_LABEL.find_at(text, bytes.end).is_some()).then_some(bytes)
}

/// The index after the last token of a card number that starts `run`, which was parsed across asides. Any text can be
/// an aside, so the number must be in words or have a label.
fn find_interrupted_card_end(text: &str, run: &Run) -> Option<usize> {
    let is_card = |digit_count: &usize| run.digits.get(..*digit_count).is_some_and(is_card_number);
    let digit_count = USUAL_CARD_DIGITS.into_iter().find(is_card).filter(|_| run.asterisk_count < MIN_MASKED_DIGITS)?;
    let search = Search::new(text, run);
    let (end, _) = search.take_digits(0, digit_count).filter(|(end, _)| search.is_boundary(*end))?;
    let is_in_words = run.tokens[..end].iter().all(|token| token.word.is_some());
    let is_allowed =
        search.label == Label::Card || (is_in_words && matches!(search.label, Label::CardMention | Label::None));
    is_allowed.then_some(end)
}

/// What the text before a run says about it.
#[derive(Clone, Copy, PartialEq)]
enum Label {
    Card,
    /// No label, but `CARD_MENTION` matches.
    CardMention,
    Ssn,
    /// A label such as "phone", which rules out only a part of a run: no phone number is as long as a card number.
    Phone,
    /// A label such as "order" or "tracking number".
    Other,
    None,
}

struct Search<'a> {
    text: &'a str,
    run: &'a Run,
    label: Label,
}

impl<'a> Search<'a> {
    fn new(text: &'a str, run: &'a Run) -> Self {
        let read_before = |end: usize| &text.as_bytes()[end.saturating_sub(CONTEXT_BYTES)..end];
        let (lead, before) = (read_before(run.lead_end), read_before(run.tokens[0].bytes.start));
        let has_label = |label: &Pattern| label.is_match(lead) || label.is_match(before);
        let label = if has_label(&SSN_LABEL) {
            Label::Ssn
        } else if has_label(&CARD_LABEL) {
            Label::Card
        } else if has_label(&CARD_MAY_FOLLOW) {
            Label::Phone
        } else if (has_label(&OTHER_LABEL) && !PHRASE_END.is_match(before))
            || (run.tokens[0].word.is_none() && JOINED_BEFORE.is_match(before))
        {
            Label::Other
        } else if CARD_MENTION.is_match(lead) {
            Label::CardMention
        } else {
            Label::None
        };
        Self { text, run, label }
    }

    /// The token ranges of the secrets in the run.
    fn find_secrets(&self) -> Vec<Range<usize>> {
        let tokens = &self.run.tokens;
        let mut secrets = Vec::new();
        let visible_digits = if self.run.asterisk_count >= MIN_MASKED_DIGITS { DIGITS_SHOWN } else { 0 };
        // The first token that is not part of a secret.
        let mut first = tokens.partition_point(|token| token.digits.start < visible_digits);
        let mut start = first;
        while start < tokens.len() && self.label != Label::Other {
            let is_initial = start == first || (start == first + 1 && self.is_stray_word(first));
            let end = (is_initial || self.starts_group(start))
                .then(|| self.find_card_end(start, is_initial).or_else(|| self.find_ssn_end(start, first)))
                .flatten()
                .or_else(|| (start == first).then(|| self.find_corrected_card_end(start))?);
            let Some(end) = end.filter(|end| self.is_spoken(start..*end)) else {
                start += 1;
                continue;
            };
            // A false start has the same digits as the number that follows it.
            secrets.push(if tokens[start].gap == Gap::Correction { first..end } else { start..end });
            (first, start) = (end, end);
        }
        secrets
    }

    /// Whether the rules for written numbers cannot read the tokens in `range`, or cannot see their label.
    fn is_spoken(&self, range: Range<usize>) -> bool {
        let tokens = &self.run.tokens[range];
        if !matches!(self.label, Label::Card | Label::Ssn) {
            // Without a label, written numbers with only "and" between them are a list.
            return is_spoken(tokens, Gap::Filler);
        }
        let after = &self.text[tokens[tokens.len() - 1].bytes.end..];
        is_spoken(tokens, Gap::Conjunction) || (tokens[0].gap >= Gap::Filler && !JOINED_AFTER.is_match(after))
    }

    /// Whether the token at `index` may be an ordinary word before a number: "oh four one", "this one four one".
    fn is_stray_word(&self, index: usize) -> bool {
        let token = &self.run.tokens[index];
        let is_short_word = token.word.is_some() && token.digits.len() == 1;
        // Counting from one is not a stray word and a number.
        let is_counting = self.run.digits[token.digits.start..].starts_with(b"12345");
        is_short_word && !is_counting
    }

    /// Whether a pause precedes the token at `index`, or the run ends there.
    fn is_boundary(&self, index: usize) -> bool {
        self.run.tokens.get(index).is_none_or(|token| token.gap > Gap::Space)
    }

    /// Whether the token at `index` starts a group of digits. In a list such as "one, two, three", none does.
    fn starts_group(&self, index: usize) -> bool {
        let (token, next) = (&self.run.tokens[index], self.run.tokens.get(index + 1));
        token.gap > Gap::Space && (token.digits.len() >= 4 || next.is_some_and(|next| next.gap < token.gap))
    }

    /// The index after the token that completes `digit_count` digits from the token at `start`, and those digits.
    fn take_digits(&self, start: usize, digit_count: usize) -> Option<(usize, &'a [u8])> {
        let tokens = &self.run.tokens[start..];
        let range = tokens[0].digits.start..tokens[0].digits.start + digit_count;
        let last =
            tokens[..digit_count.min(tokens.len())].binary_search_by_key(&range.end, |token| token.digits.end).ok()?;
        Some((start + last + 1, &self.run.digits[range]))
    }

    fn find_card_end(&self, start: usize, is_initial: bool) -> Option<usize> {
        let remaining_digits = self.run.digits.len() - self.run.tokens[start].digits.start;
        let find_end = |digit_count: usize| {
            self.take_digits(start, digit_count).filter(|(_, digits)| is_card_number(digits)).map(|(end, _)| end)
        };
        let is_about_card = matches!(self.label, Label::Card | Label::CardMention);
        let min_digits = if is_about_card { MIN_CARD_DIGITS } else { MIN_CARD_DIGITS + 1 };
        let is_whole_run = is_initial && (min_digits..=MAX_CARD_DIGITS).contains(&remaining_digits);
        // An expiry date or a CVV often follows with no pause.
        let find_usual_end =
            || USUAL_CARD_DIGITS.into_iter().filter_map(find_end).find(|end| is_initial || self.is_boundary(*end));
        let find_labelled_end =
            || (MIN_CARD_DIGITS..=MAX_CARD_DIGITS).rev().filter_map(find_end).find(|end| self.is_boundary(*end));
        is_whole_run
            .then(|| find_end(remaining_digits))
            .flatten()
            .or_else(|| (self.label != Label::Phone).then(find_usual_end)?)
            .or_else(|| (is_about_card && is_initial).then(find_labelled_end)?)
    }

    /// Like `find_card_end`, if some tokens are not digits of the card: an "oh" before a pause, or the digits that a
    /// correction replaces.
    fn find_corrected_card_end(&self, start: usize) -> Option<usize> {
        let tokens = &self.run.tokens[start..self.run.tokens.len().min(start + 2 * MAX_CARD_DIGITS)];
        let is_interjection =
            |index: usize| tokens[index].word == Some(Word::Oh) && self.is_boundary(start + index + 1);
        if !(0..tokens.len()).any(|index| is_interjection(index) || (index > 0 && tokens[index].gap == Gap::Correction))
        {
            return None;
        }
        let mut digits = Vec::with_capacity(2 * MAX_CARD_DIGITS);
        (0..=MAX_CORRECTED_DIGITS).find_map(|corrected_count| {
            digits.clear();
            for (index, token) in tokens.iter().enumerate().filter(|(index, _)| !is_interjection(*index)) {
                if token.gap == Gap::Correction {
                    digits.truncate(digits.len().saturating_sub(corrected_count));
                }
                digits.extend(&self.run.digits[token.digits.clone()]);
                let end = start + index + 1;
                if USUAL_CARD_DIGITS.contains(&digits.len()) && self.is_boundary(end) && is_card_number(&digits) {
                    return Some(end);
                }
            }
            None
        })
    }

    /// `first` is the first token that is not part of another secret.
    fn find_ssn_end(&self, start: usize, first: usize) -> Option<usize> {
        let (end, _) = self.take_digits(start, SSN_DIGITS).filter(|(_, digits)| is_issuable_ssn(digits))?;
        let tokens = &self.run.tokens;
        if self.label == Label::Ssn {
            let is_restart = tokens[start].gap == Gap::Correction;
            // "... eight nine one moment".
            let is_complete =
                self.is_boundary(end) || (end + 1 == tokens.len() && tokens[end].word == Some(Word::Number(1)));
            return ((start <= first + 1 || is_restart) && is_complete).then_some(end);
        }
        if start != first || end != tokens.len() || self.label == Label::Phone {
            return None;
        }
        let after = &self.text.as_bytes()[tokens[end - 1].bytes.end..];
        let pauses = tokens[start + 1..].iter().filter(|token| token.gap > Gap::Space || token.word.is_none());
        let has_usual_layout = pauses.map(|token| token.digits.start - tokens[start].digits.start).eq([3, 5]);
        let has_label_after = || SSN_LABEL_AFTER.is_match(&after[..after.len().min(CONTEXT_BYTES)]);
        (!JOINED_AFTER.is_match(after) && (has_usual_layout || has_label_after())).then_some(end)
    }
}
