//! Detects one string that holds a list of ids. Such a string is refused and not split, because any separator could be
//! part of an id.

use super::{ID_KINDS, QUOTED};
use crate::domain::pattern::{Pattern, define_patterns};

define_patterns!(
    /// An unambiguous list: `['a1','b2']`, `[a1, b2]`, `T-1842 INV-441`, `1842, 1843`.
    static PLAIN_LIST: Pattern = {
        let key = r"(?:(?-i:[A-Z]+)-\d+|https?://\S+)";
        Pattern::new(&format!(
            r"^(?:[\[({{]?\s*{QUOTED}(?:\s*,\s*{QUOTED})+[\s,]*[\])}}]?|\[\s*[\w-]+(?:\s*,\s*[\w-]+)+\s*\]|{key}(?:\s+{key})+|\d+(?:(?:, |[;\n]\s*)\d+)+)$"
        ))
    };

    /// The text up to a comma, semicolon or line break. A separator inside parentheses, a URL or `1,200` does not
    /// count.
    static PIECE: Pattern = Pattern::new(r"(?:\([^()]*\)|https?://\S*[^\s,;]|\b\d{1,3}(?:,\d{1,3}\b)+|[^,;\n])+");

    static CONJUNCTION: Pattern = Pattern::new(r" (?:and|&|\||\+|/) ");

    /// A remark in parentheses, as in `INV-441 (paid, late)`.
    static PARENTHESES: Pattern = Pattern::new(r"\s\([^()]*\)");

    /// One id, perhaps after a list marker and its kind: `INV-441`, `- order 12`, `#13`. Any other word prevents a
    /// match.
    static ID: Pattern = {
        let kind = format!(
            r"(?:(?:{ID_KINDS}|account|customer|user|payment|charge|tool|e?mail|log|kb|doc|crm)s?(?: number| no\.?)?[-:\s]+)"
        );
        let code = r"[\w:#./-]*(?:[a-z][\w:#./-]*\d|\d[\w:#./-]*[a-z])[\w:#./-]*";
        let locator = r"https?://\S+|/\w\S*|\S+@\S+\.\S+|[a-z]+[_:]\w+";
        Pattern::new(&format!(
            r#"^(?:(?:[-*]|•|\d[.)])\s+)?[\['"]*(?:{kind}{{0,3}}(?:{code}|{locator}|#\d+|\d{{5,}})|{kind}{{1,3}}(?:\d[\d.-]*|(?-i:[A-Z]{{6}})))[\]'".]*$"#
        ))
    };

    /// Text that looks like an id but is a timestamp, a version, an ordinal or a quantity: `v2`, `3rd`, `10am`, `5kg`.
    static MEASURE: Pattern = Pattern::new(
        r"^(?:\d{4}-\d\d-\d\dT\S*|v\d[\d.]*|pp?\.\d+|q[1-4]|x\d|(?:usd|eur|gbp)[\d.]+|[\d.:]+-?(?:st|nd|rd|th|[ap]m|[hdsmkx]|ms|min|kg|[kmg]b|days?|hours?|usd|eur|gbp))\.?$",
    );

    /// A fast path: the text starts with more plain words than `MAX_PIECE_WORDS`, as in `The buyer wants to cancel`.
    static STARTS_WITH_CLAUSE: Pattern = Pattern::new(&format!(r"^(?:[a-z']+ ){{{MAX_PIECE_WORDS}}}[a-z']+\b"));
);

/// A longer piece is a clause, so the whole text is a sentence and not a list.
const MAX_PIECE_WORDS: usize = 4;

/// Whether the text lists two or more ids, as opposed to one id with a remark, or a sentence.
pub fn is_several_ids(text: &str) -> bool {
    if !text.contains([',', ';', '\n', ' ']) || STARTS_WITH_CLAUSE.is_match(text) {
        return false;
    }
    if PLAIN_LIST.is_match(text) {
        return true;
    }
    if !text.contains([',', ';', '\n']) && !CONJUNCTION.is_match(text) {
        return false;
    }
    let mut ids = 0;
    for piece in PIECE.find_iter(text).flat_map(|piece| split_at_conjunctions(&text[piece])) {
        let piece = PARENTHESES.replace_all(piece, |_, _| {});
        let piece = piece.trim_ascii();
        if ID.is_match(piece) && !MEASURE.is_match(piece) {
            ids += 1;
        } else if piece.as_bytes().split(u8::is_ascii_whitespace).count() > MAX_PIECE_WORDS {
            return false;
        }
    }
    ids >= 2
}

fn split_at_conjunctions(text: &str) -> impl Iterator<Item = &str> {
    let separators = CONJUNCTION.find_iter(text).chain(std::iter::once(text.len()..text.len()));
    separators.scan(0, |start, separator| Some(&text[std::mem::replace(start, separator.end)..separator.start]))
}

#[cfg(test)]
mod tests {
    use super::{super::testing::assert_all, *};

    #[test]
    fn lists_are_several() {
        assert_all(
            is_several_ids,
            true,
            &[
                "T-1842, order 9f3c, INV-441",
                "['a1','b2']",
                "('abc', 'def')",
                "[a1, b2]",
                "[1842,1843]",
                "T-1842\r\nINV-441",
                "order:9f3c;INV-441",
                "INV-441 and INV-442",
                "T-1842 INV-441",
                "- T-1842\n- order 12",
                "1842, 1843",
                "#12,#13",
                "T-1 | T-2",
                "T-1, T-2, refund policy",
                "https://a.example/1, https://a.example/2",
                "INV-441 (paid, late), tool call 7c2 (lookup)",
            ],
        );
    }

    #[test]
    fn one_id_or_a_sentence_is_not() {
        assert_all(
            is_several_ids,
            false,
            &[
                "INV-441",
                "order 9f3c",
                "INV-441, 740 USD",
                "INV-441, line 3",
                "order 9f3c, 1,200 USD",
                "1,200",
                "1,200,300",
                "https://maps.example/@52.5,13.4,15z?ids=a1,b2",
                "['a1']",
                "auth0|a1",
                "order 9f3c, placed 2027-01-12",
                "INV-441, 2027-01-12T09:58:00Z",
                "INV-441, Jan 12, 2027",
                "INV-441, replaces INV-440",
                "order 9f3c (items a1, b2)",
                "CN=a1,OU=b2",
                "policy P-4, v2",
                "The buyer wants to cancel UDMOP1, XAZ3C0, and 4XGCCM",
                "loyal, polite, upset",
                "SW1A 1AA",
            ],
        );
    }
}
