//! Decides whether a string given as evidence is prose or an id.

use super::ID_KINDS;
use crate::domain::pattern::{Pattern, define_patterns};

const MIN_PROSE_WORDS: usize = 3;
const MAX_ID_WORDS: usize = 8;
/// In a script without spaces, few names have this many letters, so text of this length may be prose.
const LONG_UNSPACED_NAME: usize = 8;
const MAX_UNSPACED_ID: usize = 30;

define_patterns!(
    /// Something that can be looked up: `/refunds`, `jo@shop.example`, `policy.pdf`, `get_user`, `kind:key`,
    /// `PNR HXDUBJ`.
    static LOCATOR: Pattern = Pattern::new(&format!(
        r"(?:^|[\s(])[/#][^\s/]|://|\S[/\\]\S+[/\\]\S|\S[@#_=\\]\S|\w:\w|\w\w\.[a-z]{{2}}|\b(?:{ID_KINDS}|code|pnr)[:\s]+(?-i:[A-Z]{{5,8}})\b|(?-i:\b[A-Z]{{2,}}-[A-Z]{{2,}}\b)|\w/\w+-\w|\b(?:kb|docs?|wiki|help|faq|policy|policies)/\w"
    ));

    /// Phrases that are too short for the word count to catch, but are clearly not ids: `no evidence`, `not found`.
    static NO_EVIDENCE_PHRASE: Pattern = Pattern::new(
        r"^(?:nothing|no (?:evidence|ids?|records?|results?|match(?:es)?)|(?:not|none|nothing) (?:found|given|known)|see (?:transcript|conversation|chat|history))\.?$",
    );

    /// A clause whose numbers are too small to be ids: `She says it was 2 days late`.
    static CLAUSE: Pattern = {
        let rest = r"(?:\D|\b\d\d? )*";
        Pattern::new(&format!(r"^{rest}\b(?:says|said|is|was|were|has|have|wants|claims)\b{rest}$"))
    };
);

/// Counts the letters of Chinese, Japanese, Thai, Lao, Burmese and Khmer. Katakana is left out, as it mostly spells
/// names.
fn unspaced_letters(text: &str) -> usize {
    let is_unspaced = |c: &char| matches!(c, '一'..='鿿' | 'ぁ'..='ゖ' | '\u{e01}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    text.chars().filter(is_unspaced).count()
}

fn has_no_code(text: &str) -> bool {
    !text.chars().any(char::is_numeric) && !LOCATOR.is_match(text)
}

/// Text without spaces has no words to count, so it is prose only if it has sentence punctuation or is very long.
fn is_unspaced_prose(text: &str) -> bool {
    match unspaced_letters(text) {
        ..LONG_UNSPACED_NAME => false,
        LONG_UNSPACED_NAME..=MAX_UNSPACED_ID => text.contains(['。', '！', '？', '，']) && has_no_code(text),
        _ => !LOCATOR.is_match(text),
    }
}

/// Whether the text looks like a description, such as "delivery photo". This is a weaker test than `is_prose`.
pub(super) fn is_description(text: &str) -> bool {
    let ends_in_a_word = text
        .rsplit_once(' ')
        .is_some_and(|(_, last)| last.starts_with(|c: char| c.is_alphabetic() && !c.is_uppercase()));
    ((ends_in_a_word || unspaced_letters(text) >= LONG_UNSPACED_NAME) && has_no_code(text))
        || (ends_in_a_word && CLAUSE.is_match(text) && !LOCATOR.is_match(text))
}

/// Whether the text is capitalised like the name of a company or a document.
pub fn is_title(text: &str) -> bool {
    let is_minor = |word: &str| word.len() <= 3;
    let mut words = text.split_whitespace();
    words.clone().count() <= MAX_ID_WORDS
        && words.next_back().is_some_and(|last| last.starts_with(char::is_uppercase))
        && words.all(|word| is_minor(word) || word.starts_with(char::is_uppercase))
}

/// Whether the text is prose and not an id.
pub fn is_prose(text: &str) -> bool {
    if is_unspaced_prose(text) {
        return true;
    }
    let words =
        text.split_whitespace().filter(|word| word.chars().any(char::is_alphanumeric)).take(MAX_ID_WORDS + 1).count();
    match words {
        ..MIN_PROSE_WORDS => NO_EVIDENCE_PHRASE.is_match(text),
        MIN_PROSE_WORDS..=MAX_ID_WORDS => has_no_code(text),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::{super::testing::assert_all, *};

    #[test]
    fn remarks_are_prose() {
        assert_all(
            is_prose,
            true,
            &[
                "seems to be a loyal customer",
                "customer is upset",
                "wants a refund and/or credit",
                "The buyer says that order 9f3c never came and wants it refunded",
                "no evidence",
                "客户说包裹一直没有送到。",
                "お客様は返金を希望しています。",
                "None found",
                "not found.",
                "No records",
                "Note: she is REALLY angry",
                "der Kunde ist verärgert",
                "is upset, e.g. about delays",
            ],
        );
    }

    #[test]
    fn ids_as_people_write_them_are_not() {
        assert_all(
            is_prose,
            false,
            &[
                "INV-441",
                "order 9f3c",
                "tool-call 7c2 (order lookup)",
                "refund policy",
                "北京市朝阳区人民法院",
                "CN=Jo Doe,OU=Field Sales",
                "注文番号あいう",
                "see the page /refunds#exceptions",
                "mail from jo@shop.example",
                "reservation ID HXDUBJ",
                "the file refund-policy.pdf",
                "result of get_user_details",
                "رقم الطلب هو ١٢٣",
                "Billing > Refunds",
                "the article kb/refunds",
            ],
        );
    }
}
