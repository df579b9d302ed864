//! Masks payment card and US social security numbers in prose, except for their last four digits.
//!
//! One random number in ten passes the Luhn check, so a number is also judged by its issuer, its layout and the text
//! around it. Only `CONTEXT_BYTES` of that text are read on each side, which keeps the time linear.

use std::ops::{Range, RangeInclusive};

use crate::domain::pattern::{Pattern, define_patterns};
use crate::domain::wording::ID_KINDS;

pub const DIGITS_SHOWN: usize = 4;
pub const SSN_DIGITS: usize = 9;
pub const MIN_CARD_DIGITS: usize = 13;
pub const MAX_CARD_DIGITS: usize = 19;
pub const CONTEXT_BYTES: usize = 64;

/// The first four digits of each issuer's numbers, and their lengths.
const ISSUERS: [(RangeInclusive<u32>, &[usize]); 16] = [
    (2200..=2204, &[16, 17, 18, 19]), // Mir
    (2221..=2720, &[16]),             // Mastercard
    (3000..=3059, &[14, 16]),         // Diners Club
    (3400..=3499, &[15]),             // American Express
    (3528..=3589, &[16, 17, 18, 19]), // JCB
    (3600..=3699, &[14, 16]),         // Diners Club
    (3700..=3799, &[15]),             // American Express
    (3800..=3999, &[14, 16]),         // Diners Club
    (4000..=4999, &[13, 16, 19]),     // Visa
    (5018..=5099, &[16, 18, 19]),     // Maestro, Dankort, Elo, Verve
    (5100..=5599, &[16]),             // Mastercard
    (5600..=5899, &[16, 18, 19]),     // Maestro
    (6000..=6099, &[16, 19]),         // Discover, RuPay
    (6200..=6399, &[16, 17, 18, 19]), // UnionPay, Maestro, Elo
    (6440..=6599, &[16, 19]),         // Discover
    (6759..=6763, &[16, 18, 19]),     // Maestro
];

pub const CARD_NAMES: &str = "card|cc|pan|visa|mastercard|amex|discover|diners|maestro|jcb|(?:kredit)?karte|kartennummer|carte|tarjeta|cartão|carta";

/// The text between a label and its number: `: `, ` number is `, ` no. `.
const LINK: &str = r#"(?:[\s:#=*."'(-]|\b(?:number|num|no|nr|id|is|was|as|on file)\b)*"#;

define_patterns!(
    /// The text between two groups of digits: a dash, dot, slash or comma, or up to four spaces.
    static SEPARATOR: Pattern =
        Pattern::new(r"^(?: ?(?:[-./_]|(?u:[\u{2010}-\u{2015}\u{2212}·•・ー])) ?|, ?|(?u:[\s\u{200b}]){1,4})");

    /// A card label just before the number: `card number is `, `Visa: `.
    pub static CARD_LABEL: Pattern = Pattern::new(&format!(r"\b(?:{CARD_NAMES}){LINK}$"));

    /// A label just before the number: `SSN: `, `social security number is `.
    pub static SSN_LABEL: Pattern =
        Pattern::new(&format!(r"(?:\b|_)(?:ssn|ss ?#|social(?:[ _-]security)?(?:_number)?){LINK}$"));

    /// A label just after the number: ` is her SSN`, ` (SSN)`.
    pub static SSN_LABEL_AFTER: Pattern = Pattern::new(r"^ (?:\(|(?:is|as) \w+ )(?:ssn|social security)\b");

    /// The label of another kind of number: `order `, `tracking number: `, `IMEI `. `refund`, `return` and `call` are
    /// left out, because they are often verbs whose object is a card.
    pub static OTHER_LABEL: Pattern = {
        let kinds: Vec<_> = ID_KINDS.split('|').filter(|kind| !["refund", "return", "call"].contains(kind)).collect();
        Pattern::new(&format!(r"(?:\b|_)(?:{}|imei|phone|tel|fax|part|iban)s?(?:_id|_number)?{LINK}$", kinds.join("|")))
    };

    /// Text that the number continues: an id (`INV-`), a URL, a decimal (`0.`), a phone number (`+`) or an IBAN
    /// (`DE89 `).
    pub static JOINED_BEFORE: Pattern =
        Pattern::new(r"(?:[\w/\\+]|\w-|\d\.|(?:://|\?\w+=)\S*|(?-i:\b[A-Z]{2}\d\d (?:[A-Z\d]{4} )*))$");

    /// Text that matches `OTHER_LABEL` or `JOINED_BEFORE` but does not rule out a card: `phone `, since no phone number
    /// is that long, and the JSON escapes `\n` and `\t`.
    pub static CARD_MAY_FOLLOW: Pattern = Pattern::new(&format!(r"\b(?:phone|tel|fax){LINK}$|\\[nt]$"));

    /// A word such as `order` that ends a phrase and does not label the number: `for the order: `, `placed an order. `.
    pub static PHRASE_END: Pattern = Pattern::new(&format!(
        r"\b(?:(?:for|on|with|to|in|\w+ed|pay|place) (?:the|my|this|that|an?|his|her|their|your|our) (?:\w+ )?(?:order|booking|invoice|subscription|reservation|ticket|transaction)(?: is| was)?[:\s(-]+|(?:{ID_KINDS})\.\s+)$"
    ));

    /// Another digit, or a masked one, at most three separators before the number: `10 `.
    static DIGIT_BEFORE: Pattern = Pattern::new(r"[\d*]\W{1,3}$");

    /// Another digit, or a masked one, at most three separators after the number: ` 44`.
    static DIGIT_AFTER: Pattern = Pattern::new(r"^\W{1,3}[\d*]");

    /// Text that continues the number as an id, an email address, a decimal or a file name: `-A`, `@`, `.5`, `.pdf`.
    pub static JOINED_AFTER: Pattern = Pattern::new(r"^(?:[\w@]|[-/]\w|\.\d|\.[a-z]{3}\b(?:\W|$))");

    /// An expiry date or a CVV attached to a card number: `/12/27`, `exp`, `-cvv`.
    static EXPIRY_OR_CODE: Pattern =
        Pattern::new(r"^(?:(?:[-/.]\d{2,4}){1,3}(?:[\s,;)]|\.?$|\. )|[-/.]?(?:exp|cv[vc]))");

    /// The asterisks of an already masked number: `**** **** `. Its visible digits must not start a new number.
    static MASKED_BEFORE: Pattern = Pattern::new(r"(?:\*[^\w*\n]{0,3}){5}(?:\d[^\w*\n]{0,3}){0,3}$");

    /// A group of digits just before the number: `9400 `, `(415) `.
    static GROUP_BEFORE: Pattern = Pattern::new(r"(?:^|[\s(+])\d{2,4}\)? $");

    /// A group of digits just after the number: ` 90`.
    static GROUP_AFTER: Pattern = Pattern::new(r"^ [\d*]{2}");
);

/// The text with its card and social security numbers masked, or `None` if it has none.
pub fn mask(text: &str) -> Option<String> {
    if text.is_ascii() || text.chars().all(|c| to_ascii(c) == c) {
        return mask_ascii_digits(text);
    }
    let masked = mask_ascii_digits(&text.chars().map(to_ascii).collect::<String>())?;
    Some(text.chars().zip(masked.chars()).map(|(old, new)| if to_ascii(old) == new { old } else { new }).collect())
}

/// The ASCII form of another script's digit, or of a full-width character.
pub fn to_ascii(c: char) -> char {
    let code = u32::from(c);
    let ascii = match code {
        0xff01..=0xff5e => code - 0xfee0,
        // Arabic-Indic, Persian, Thai, Lao and Burmese.
        0x660..=0x669 | 0x6f0..=0x6f9 | 0xe50..=0xe59 | 0xed0..=0xed9 | 0x1040..=0x1049 => 0x30 + code % 16,
        // The scripts of India have their digits at the same place in each block.
        0x966..=0xd6f if (0x66..=0x6f).contains(&(code % 0x80)) => 0x30 + code % 0x80 - 0x66,
        _ => code,
    };
    char::from_u32(ascii).unwrap_or(c)
}

fn mask_ascii_digits(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    if bytes.iter().filter(|byte| byte.is_ascii_digit()).count() < SSN_DIGITS {
        return None;
    }
    let mut masked: Option<Vec<u8>> = None;
    let (mut at, mut last_secret_end) = (0, None);
    while let Some(offset) = bytes[at..].iter().position(u8::is_ascii_digit) {
        let start = at + offset;
        let follows_secret = last_secret_end == Some(at);
        let Some(end) = secret_end(bytes, start, follows_secret) else {
            at = digit_run(bytes, start).end;
            continue;
        };
        let number = &mut masked.get_or_insert_with(|| bytes.to_vec())[start..end];
        let digits = number.iter_mut().rev().filter(|byte| byte.is_ascii_digit());
        digits.skip(DIGITS_SHOWN).for_each(|digit| *digit = b'*');
        (at, last_secret_end) = (end, Some(end));
    }
    masked.map(|bytes| String::from_utf8(bytes).expect("only ASCII digits were replaced"))
}

fn digit_run(text: &[u8], start: usize) -> Range<usize> {
    start..start + text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// Adds one group of digits after another from `start`, and returns their end as soon as they form a card or social
/// security number.
fn secret_end(text: &[u8], start: usize, follows_secret: bool) -> Option<usize> {
    let mut groups = [0; MAX_CARD_DIGITS];
    let mut digits = [0; MAX_CARD_DIGITS];
    let (mut at, mut length) = (start, 0);
    for count in 1..=MAX_CARD_DIGITS {
        let run = digit_run(text, at);
        if run.is_empty() {
            break;
        }
        digits.get_mut(length..length + run.len())?.copy_from_slice(&text[run.clone()]);
        length += run.len();
        groups[count - 1] = run.len();
        let number = Number {
            written: &text[start..run.end],
            digits: &digits[..length],
            groups: &groups[..count],
            before: &text[start.saturating_sub(CONTEXT_BYTES)..start],
            after: &text[run.end..text.len().min(run.end + CONTEXT_BYTES)],
            follows_secret,
        };
        if number.is_ssn() || number.is_card() {
            return Some(run.end);
        }
        // No card or SSN starts with so short a group right after other digits. Stopping keeps tables of numbers fast.
        if count == 1 && length < 3 && DIGIT_BEFORE.is_match(number.before) {
            break;
        }
        at = run.end
            + match number.after {
                // A fast path for the usual separators.
                [b' ' | b'\t' | b'\n' | b'-' | b'.' | b'/' | b'_' | b',', b'0'..=b'9', ..] => 1,
                after => SEPARATOR.find(after)?.end,
            };
    }
    None
}

struct Number<'a> {
    written: &'a [u8],
    digits: &'a [u8],
    /// The length of each group of digits.
    groups: &'a [usize],
    before: &'a [u8],
    after: &'a [u8],
    /// The previous digits in the text were a secret, so they are not the start of this number.
    follows_secret: bool,
}

impl Number<'_> {
    fn is_card(&self) -> bool {
        if !is_card_number(self.digits) {
            return false;
        }
        let usual_layout = match self.groups {
            // Thirteen digits in a row are more often a barcode or a phone number.
            [length] => *length > MIN_CARD_DIGITS,
            [4, 6, 4 | 5] | [4, 4, 4, _] | [4, 4, 4, 4, ..=3] => true,
            [first, rest @ ..] => {
                let is_even = self.digits.len() == 16 && rest.iter().all(|group| group == first);
                is_even && !DIGIT_BEFORE.is_match(self.before) && !DIGIT_AFTER.is_match(self.after)
            }
            [] => false,
        };
        let unlabelled = || {
            self.is_standalone()
                || CARD_MAY_FOLLOW.is_match(self.before)
                || (self.groups.len() > 1 && PHRASE_END.is_match(self.before))
        };
        let inside_longer = || self.groups.len() > 1 && self.has_group_before();
        (CARD_LABEL.is_match(self.before) || (usual_layout && !inside_longer() && unlabelled()))
            && (!JOINED_AFTER.is_match(self.after) || EXPIRY_OR_CODE.is_match(self.after))
            && !self.is_masked_tail()
    }

    fn is_ssn(&self) -> bool {
        if !is_issuable_ssn(self.digits) || JOINED_AFTER.is_match(self.after) {
            return false;
        }
        let usual_layout = self.groups == [3, 2, 4]
            && match (self.written[3], self.written[6]) {
                (b' ', b' ') => !self.has_group_before() && !GROUP_AFTER.is_match(self.after),
                (separator, _) => separator == b'-' || !separator.is_ascii(),
            };
        (SSN_LABEL.is_match(self.before)
            || ((usual_layout || SSN_LABEL_AFTER.is_match(self.after)) && self.is_standalone()))
            && !self.is_masked_tail()
    }

    /// Whether the number neither continues other text nor has the label of another kind of number.
    fn is_standalone(&self) -> bool {
        !JOINED_BEFORE.is_match(self.before) && !OTHER_LABEL.is_match(self.before)
    }

    fn has_group_before(&self) -> bool {
        !self.follows_secret && GROUP_BEFORE.is_match(self.before)
    }

    /// Whether the number starts with the visible last digits of a number that is already masked.
    fn is_masked_tail(&self) -> bool {
        self.groups[0] <= DIGITS_SHOWN && MASKED_BEFORE.is_match(self.before)
    }
}

/// Whether the ASCII `digits` have an issuer's prefix and length, and a correct check digit.
pub fn is_card_number(digits: &[u8]) -> bool {
    digits.len() >= MIN_CARD_DIGITS && has_issuer(digits) && passes_luhn(digits)
}

fn has_issuer(digits: &[u8]) -> bool {
    let prefix = digits.iter().take(4).fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
    ISSUERS.iter().any(|(prefixes, lengths)| prefixes.contains(&prefix) && lengths.contains(&digits.len()))
}

fn passes_luhn(digits: &[u8]) -> bool {
    let weighted = digits.iter().rev().zip([1, 2].into_iter().cycle());
    let products = weighted.map(|(digit, weight)| u32::from(digit - b'0') * weight);
    products.map(|product| product / 10 + product % 10).sum::<u32>().is_multiple_of(10)
}

/// No part is all zeros, and areas 666 and 900 to 999 are never issued.
pub fn is_issuable_ssn(digits: &[u8]) -> bool {
    digits.len() == SSN_DIGITS
        && !matches!(&digits[..3], b"000" | b"666" | [b'9', ..])
        && &digits[3..5] != b"00"
        && &digits[5..] != b"0000"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::wording::testing::{assert_all, seeded};
    use proptest::prelude::*;

    #[test]
    fn secrets_keep_their_last_four_digits() {
        for (text, expected) in [
            ("to card 4242 4242 4242 4242 please", "to card **** **** **** 4242 please"),
            ("Refund 5555-5555-5555-4444.", "Refund ****-****-****-4444."),
            ("4111.1111.1111.1111", "****.****.****.1111"),
            ("3782 822463 10005", "**** ****** *0005"),
            ("カード4242424242424242です", "カード************4242です"),
            ("4242 4242 4242 4242 12/27 123", "**** **** **** 4242 12/27 123"),
            ("4242424242424242/12/27", "************4242/12/27"),
            ("**6011111111111117**", "**************1117**"),
            ("card id 4222222222222", "card id *********2222"),
            ("4242 4242 4242 4242 4111 1111 1111 1111", "**** **** **** 4242 **** **** **** 1111"),
            ("it is 123-45-6789.", "it is ***-**-6789."),
            ("123 45 6789", "*** ** 6789"),
            ("Social Security number is 123456789", "Social Security number is *****6789"),
            ("123456789 is her SSN", "*****6789 is her SSN"),
        ] {
            assert_eq!(mask(text).as_deref(), Some(expected));
            assert_eq!(mask(expected), None);
        }
    }

    #[test]
    fn other_numbers_stay() {
        assert_all(
            |text| mask(text).is_some(),
            false,
            &[
                "4242 4242 4242 4241",
                "order 4242424242424242",
                "Tracking number: 4242 4242 4242 4242",
                "9400 4242 4242 4242 4242 90",
                "DE89 4242 4242 4242 4242 00",
                "GB29 NWBK 4242 4242 4242 4242",
                "ch_4242424242424242",
                "INV-4242424242424242",
                "4242424242424242-A",
                "0.4242424242424242",
                "https://shop.example/o?n=4242424242424242",
                "42424242-4242-4242-4242-424242424242",
                "+4222222222222",
                "415-555-0132",
                "+49 171 23 4567",
                "1767225600.000200",
                "20270112095800",
                "123456789",
                "SSN missing on order 123456789",
                "000-12-3456",
                "666-12-3456",
                "912-34-5678",
                "123-00-4567",
                "123-45-0000",
                "A-123-45-6789",
                "order 123-45-6789",
                "112-1234567-1234567",
            ],
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_valid_card_is_masked(body in "(4[0-9]|5[1-5])[0-9]{13}", separator in "[ .-]?") {
            let card = (0..10).map(|check| format!("{body}{check}")).find(|card| passes_luhn(card.as_bytes())).unwrap();
            let written = [&card[..4], &card[4..8], &card[8..12], &card[12..]].join(&separator);
            let expected = ["****", "****", "****", &card[12..]].join(&separator);
            prop_assert_eq!(mask(&format!("Use {written} today")), Some(format!("Use {expected} today")));
        }

        #[test]
        fn masking_only_hides_digits_and_is_idempotent(
            text in "((4242|4242 4242 4242 4242|4111111111111111|123-45-6789|123 45 6789|[0-9]{1,4}|card|ssn|é)[ ./-]?){1,12}"
        ) {
            if let Some(masked) = mask(&text) {
                prop_assert_eq!(masked.len(), text.len());
                prop_assert!(text.bytes().zip(masked.bytes()).all(|(old, new)| old == new || (old.is_ascii_digit() && new == b'*')));
                prop_assert_eq!(mask(&masked), None);
            }
        }
    }
}
