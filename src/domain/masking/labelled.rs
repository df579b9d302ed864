//! Finds credentials that are recognisable only by a label, as in "my password is hunter2". The value must look like a
//! credential too, because most sentences that mention a password do not contain it.

use std::ops::Range;

use super::{
    MASK, is_hidden,
    labels::{ADDRESS, Kind, LABELS, OTHER_CODES, OTHER_KEYS, REMARKS, SIGNING_IN, VERBS},
    shapes::{has_byte, is_opaque, is_random},
    spoken,
};
use crate::domain::pattern::{Pattern, PatternSet, define_patterns};

/// How much text is examined on each side of a label. The limit keeps the time linear.
const CONTEXT_BYTES: usize = 64;
const MIN_VALUE_BYTES: usize = 4;
const MAX_VALUE_BYTES: usize = 256;
const MAX_KEY_BYTES: usize = 1_024;

/// What may close a label: `password's`, `"password"`, `**Password**`.
const LABEL_END: &str = r#"(?:'s\b|\\*["'`\]]|\*\*|\))"#;

fn build_verb_source() -> String {
    format!("(?: (?:{VERBS})(?: now| still)?(?: ?:| )| ?(?:是|为|為|は|는|은)(?::|：|、)?)")
}

define_patterns!(
    static ANY_LABEL: PatternSet = PatternSet::new(&LABELS.map(|(_, source)| source));
    static LABEL_PATTERNS: [Pattern; LABELS.len()] = LABELS.map(|(_, source)| Pattern::new_anchored(source));
    /// The text after a label, up to a sign or a verb that joins it to its value: `":`, ` for the app is `, `=`.
    static CONNECTOR: Pattern = Pattern::new(&format!(
        concat!(
            r"^{}?(?: \([^()\n]{{1,20}}\)| (?:for|on|of|from|i|you|she|he|they|we|that|für|reçu|que|de|du|para|do|da)(?: [^\s:=,]+){{1,4}}?)?",
            r"(?: (?:has been |was |is )?(?:re)?(?:set|changed))?(?:[ \t]*(?:=>|->|[:=>]|：|＝| - )|{})",
        ),
        LABEL_END,
        build_verb_source()
    ));
    static FINAL_VERB: Pattern = Pattern::new(&format!("{}$", build_verb_source()));
    static SPACE_AFTER_CONNECTOR: Pattern = Pattern::new(r"^(?:\*\* \s{0,4}|\s{1,4})");
    /// The text between a label and its value if there is no `CONNECTOR`.
    static SPACE_AFTER_LABEL: Pattern = Pattern::new(&format!(r"^(?:{LABEL_END},?|[, \t])[ \t]*"));
    static OPENING_QUOTE: Pattern = Pattern::new(r#"^\[?(?:\\*["'`]|(?u:[“‘«「„] ?))"#);
    /// A quoted value, up to its closing quote. An apostrophe inside a word, as in `it's`, does not close it.
    static QUOTED: Pattern = Pattern::new(r#"^(?:(?u:[^"'`”“’»」\n])|'\w)*"#);
    /// "To" introduces a value only after these verbs: "changed the password to X", but not "send the code to X".
    static CHANGE_VERB: Pattern = Pattern::new(r"set|chang|updat");
    /// An unquoted value. It ends at a space or at CJK text, because Chinese and Japanese put no space after a value.
    static UNQUOTED: Pattern = Pattern::new(r#"^(?u:[^\s"`\\\u{2e80}-\u{d7ff}\u{ff00}-\u{ff0f}])+"#);
    /// What ends a value inside structured text: `;Port=`, `</`, `',`.
    static NEXT_SETTING: Pattern = Pattern::new(r"[;&,][\w ]+=|</|'[,)}]");
    /// A numeric code: `482913`, `482 913`, `4 8 2 9`.
    static DIGITS: Pattern =
        Pattern::new(r"^(?u:\d{3,10}(?:[ -]\d{3,4}){0,3}(?:, \d{4} \d{4})*|\d{1,2}(?:[ -]\d{1,2}){2,7})");
    /// A code that may have letters (`G-482913`), or a list of recovery codes (`ab12c-de34f, gh56i-jk78l`).
    static CODES: Pattern = Pattern::new(
        r"^(?:[a-z\d]{4,10}(?:-[a-z\d]{3,6}){1,7}|(?-i:G-)?[a-z\d]{6,12})(?:(?:, ?|\s)(?:[a-z\d]{4,6}-[a-z\d]{4,6}|\d{8})\b)*",
    );
    /// A phrase of 3 to 24 words: `maple horse battery staple`.
    static PHRASE: Pattern = Pattern::new(r"^[a-z]+(?:[ -][a-z]+){2,23}");
    /// Text after a value that makes it part of a date, an amount or a count: `-01-04`, `%`, ` times`.
    static QUANTITY: Pattern = Pattern::new(
        r"^(?:[\w%]|[-/:.,]\d| (?:times|attempts|tries|digits|char|sec|min|hours|days|errors?\b|users|customers))",
    );
    /// Values that are not passwords: a URL, a path, an email address, `2027-01-04`, `12-char`, `TOO_SHORT`, `OPS-12`.
    static NOT_A_PASSWORD: Pattern = Pattern::new(
        r"^(?:https?:|/|[\[{(]|[\w.+-]+@[\w-]+\.[a-z.]+$|\d+(?:[-/:.]\d+)+(?:t[\d:.]+z?)?$|\d+\+?-?(?:char|digit|day|hour|min)|(?-i:[A-Z]+(?:_[A-Z]+)+$|[A-Z]+-\d+$))",
    );
    /// Values that are not keys: a URL, a path, an object id such as `tok_1Nv0`, a date, `TimeoutError`.
    static NOT_A_KEY: Pattern =
        Pattern::new(r"^(?:https?:|/|(?:tok|pm|pk|ch|pi|cus|req|card)_|\d{4}-\d\d-\d\d|[a-z]+(?:error|exception)$)");
    /// A value that starts with a describing word: `expired`, `too short`.
    static REMARK: Pattern = Pattern::new(&format!(r"^(?:{REMARKS})(?:$|[ ,.!?])"));
    /// The end of a clause: the end of the text, punctuation, ` and`, ` but` or ` if`.
    static CLAUSE_END: Pattern = Pattern::new(r#"^(?:$|[\n.,;!)"\\]| (?:and|but|if)\b)"#);
    static SIGN_IN_CONTEXT: Pattern = Pattern::new(SIGNING_IN);
    static OTHER_CODE: Pattern = Pattern::new(OTHER_CODES);
    static OTHER_KEY: Pattern = Pattern::new(OTHER_KEYS);
    /// Context for a postal code: `Ship to MG Road, PIN`, `pincode`.
    static POSTAL: Pattern = Pattern::new(&format!(r"{ADDRESS}|pin ?code$"));
    /// A "pass" that is not a password: `boarding pass`, `ski pass`.
    static TICKET_PASS: Pattern =
        Pattern::new(r"(?:boarding|day|season|bus|rail|ski|gym|guest|annual|monthly|parking) pass$");
);

/// The byte ranges of the labelled secrets in `text`.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut secrets: Vec<Range<usize>> = Vec::new();
    let mut reader = LabelReader { text, quoted: 0..0, unquoted: 0..0, setting: 0..0 };
    ANY_LABEL.visit_matches(text, |index, start| {
        let label = LABEL_PATTERNS[index].find_at(text, start).unwrap_or(start..start + 1);
        // A label that is this far inside a secret has its value inside it too.
        if secrets.last().is_none_or(|secret| label.start < secret.start || label.end + CONTEXT_BYTES > secret.end) {
            secrets.extend(reader.find_secret(label.clone(), LABELS[index].0));
        }
        label.end
    });
    secrets
}

/// Reads the labels of one text, in order of their offsets.
struct LabelReader<'a> {
    text: &'a str,
    /// The last matches of `QUOTED` and `UNQUOTED`. One long value can hold many labels, as in `pw:pw:pw:`, and their
    /// values all end where it does, so it is scanned only once.
    quoted: Range<usize>,
    unquoted: Range<usize>,
    /// The text that the last search for `NEXT_SETTING` skipped.
    setting: Range<usize>,
}

impl<'a> LabelReader<'a> {
    /// The end of the quoted or unquoted value at `start`.
    fn find_value_end(&mut self, start: usize, is_quoted: bool) -> usize {
        let text = self.text.as_bytes();
        let (pattern, value) = if is_quoted { (&QUOTED, &mut self.quoted) } else { (&UNQUOTED, &mut self.unquoted) };
        if !value.contains(&start) {
            *value = start..start + pattern.find(&text[start..]).map_or(0, |found| found.end);
        }
        if is_quoted {
            return value.end;
        }
        if !self.setting.contains(&start) {
            let next_setting = NEXT_SETTING.find(&text[start..value.end]);
            self.setting = start..next_setting.map_or(value.end, |found| start + found.start);
        }
        self.setting.end
    }

    fn find_secret(&mut self, label: Range<usize>, kind: Kind) -> Option<Range<usize>> {
        let text = self.text;
        let window = |start: usize, length: usize| text.get(start..text.floor_char_boundary(start + length));
        let link = Link::parse(window(label.end, CONTEXT_BYTES)?.as_bytes());
        let start = label.end + link.byte_count;
        let context = text.as_bytes().get(label.start.saturating_sub(CONTEXT_BYTES)..label.end)?;
        let rest = window(start, if kind == Kind::Key { MAX_KEY_BYTES } else { MAX_VALUE_BYTES })?;
        // Skip a label that only starts a longer word ("passwordless"), unless digits follow a code's label ("cvv123").
        let is_joined = start == label.end && context.last()?.is_ascii();
        if is_joined
            && rest.starts_with(char::is_alphanumeric)
            && (kind != Kind::Code || !rest.starts_with(char::is_numeric))
        {
            return None;
        }
        let candidate = Candidate {
            before: &context[..context.len() - label.len()],
            context,
            lead: &text.as_bytes()[label.end - context.len()..start],
            rest,
            sign: link.sign,
            verb: link.verb,
            is_quoted: link.is_quoted,
        };
        if matches!(candidate.verb, Some(b"to")) && !CHANGE_VERB.is_match(candidate.lead) {
            return None;
        }
        let mut read_value = || {
            let byte_count = self.find_value_end(start, link.is_quoted) - start;
            // A value that is cut off at the limit has no punctuation at its end.
            rest.get(..byte_count).map_or(Some(rest), |value| candidate.trim_value(value))
        };
        let written = match kind {
            _ if is_joined && !rest.starts_with(char::is_numeric) => None,
            Kind::Password => read_value().and_then(|value| candidate.password(value)),
            Kind::Phrase => candidate.phrase(),
            Kind::Code => candidate.code(),
            Kind::BareCode => candidate.bare_code(),
            Kind::Key => read_value().and_then(|value| candidate.key(value)),
        };
        let written = written.map(|value| 0..value.len());
        let value = [candidate.find_spoken_code(kind), written].into_iter().flatten().max_by_key(|value| value.end)?;
        (!is_hidden(&rest[value.clone()])).then_some(start + value.start..start + value.end)
    }
}

fn has_space(value: &str) -> bool {
    has_byte(value.as_bytes(), |byte| byte == b' ')
}

/// One of `!@#$%&^*+`. It has no branches, so that `has_byte` is vectorised.
fn is_password_symbol(byte: u8) -> bool {
    (byte == b'!') | (byte == b'@') | (byte == b'^') | (byte.wrapping_sub(b'#') < 4) | (byte.wrapping_sub(b'*') < 2)
}

/// The text between a label and its value.
struct Link<'a> {
    byte_count: usize,
    sign: Option<u8>,
    verb: Option<&'a [u8]>,
    is_quoted: bool,
}

impl<'a> Link<'a> {
    /// Parses the link at the start of `text`. It may be empty.
    fn parse(text: &'a [u8]) -> Self {
        let measure = |pattern: &Pattern, start: usize| pattern.find(&text[start..]).map_or(0, |found| found.end);
        let connector = &text[..measure(&CONNECTOR, 0)];
        let space = if connector.is_empty() { &SPACE_AFTER_LABEL } else { &SPACE_AFTER_CONNECTOR };
        let quote_start = connector.len() + measure(space, connector.len());
        let quote_bytes = measure(&OPENING_QUOTE, quote_start);
        let verb = connector.last().and_then(|_| FINAL_VERB.find(connector)).map(|verb| connector[verb].trim_ascii());
        let sign = connector.last().copied().filter(|_| verb.is_none());
        Self { byte_count: quote_start + quote_bytes, sign, verb, is_quoted: quote_bytes > 0 }
    }
}

/// A label and the text around it. Each method named after a `Kind` returns the secret, if one of that kind follows.
struct Candidate<'a> {
    /// The text before the label.
    before: &'a [u8],
    /// `before` and the label.
    context: &'a [u8],
    /// `context` and the text that `Link` covers.
    lead: &'a [u8],
    /// The text from where the value would start.
    rest: &'a str,
    /// The last byte of the sign.
    sign: Option<u8>,
    verb: Option<&'a [u8]>,
    is_quoted: bool,
}

impl<'a> Candidate<'a> {
    fn match_at_start(&self, form: &Pattern) -> Option<&'a str> {
        self.rest.get(form.find(self.rest)?)
    }

    fn after(&self, value: &str) -> &'a [u8] {
        &self.rest.as_bytes()[value.len()..]
    }

    fn is_linked(&self) -> bool {
        self.sign.is_some() || self.verb.is_some()
    }

    /// `value` without the punctuation that follows it.
    fn trim_value(&self, value: &'a str) -> Option<&'a str> {
        let trimmed = match self.is_quoted {
            true => value.trim_end_matches(['\\', ' ']),
            false => value.trim_end_matches(['.', ',', ';', ':', ')', '}', '\'', '?']),
        };
        (trimmed.len() >= MIN_VALUE_BYTES).then_some(trimmed)
    }

    fn password(&self, value: &'a str) -> Option<&'a str> {
        if NOT_A_PASSWORD.is_match(value) || TICKET_PASS.is_match(self.context) || QUANTITY.is_match(self.after(value))
        {
            return None;
        }
        let has_symbol = || has_byte(value.trim_end_matches('!').as_bytes(), is_password_symbol);
        if !has_space(value) && (is_random(value.as_bytes()) || has_symbol()) {
            let is_flag = self.before.ends_with(b"--");
            let is_verb = self.context[self.before.len()..].eq_ignore_ascii_case(b"pass");
            return (self.is_linked() || is_flag || (value.len() >= 6 && !is_verb)).then_some(value);
        }
        // An ordinary word is a password only if it is assigned (`password=x`), quoted, or ends a clause ("password is
        // x.").
        let is_stated = self.sign.is_some() || matches!(self.verb, Some(b"is" | b"was" | b"is:" | b"lautet"));
        let ends_clause = is_stated && value.is_ascii() && CLAUSE_END.is_match(self.after(value));
        let is_setting = matches!(self.sign, Some(b'=')) || self.before.ends_with(b"--");
        let is_secret = is_setting || ends_clause || (self.is_quoted && self.is_linked());
        (is_secret && !REMARK.is_match(value)).then_some(value)
    }

    fn phrase(&self) -> Option<&'a str> {
        let words = self.match_at_start(&PHRASE).filter(|_| self.is_linked())?;
        // Allow a quarter of the words to be short or describing words. A sentence has more than that.
        let word_count = words.bytes().filter(|byte| matches!(byte, b' ' | b'-')).count() + 1;
        let mut minor_words = words
            .as_bytes()
            .split(|byte| matches!(byte, b' ' | b'-'))
            .filter(|word| word.len() <= 2 || REMARK.is_match(word));
        minor_words.nth(word_count / 4).is_none().then_some(words)
    }

    fn code(&self) -> Option<&'a str> {
        let has_digit =
            |code: &&str| code.split([',', ' ']).next().is_some_and(|first| first.contains(char::is_numeric));
        let forms = [self.match_at_start(&DIGITS), self.match_at_start(&CODES).filter(has_digit)];
        let code = forms.into_iter().flatten().max_by_key(|code| code.len())?;
        let is_postal = self.is_postal_code(code.len() - code.matches(' ').count());
        // In `passcode1passcode[masked]`, the apparent code ends with the label of another. Masking it would expose the
        // previous one in the same way, and such a chain would take one pass for each link.
        let ends_with_label = code.ends_with(char::is_alphabetic) && self.after(code).starts_with(MASK.as_bytes());
        (!is_postal && !ends_with_label && !QUANTITY.is_match(self.after(code)) && !NOT_A_KEY.is_match(code))
            .then_some(code)
    }

    /// India's postal code is a "PIN code" of six digits.
    fn is_postal_code(&self, digit_count: usize) -> bool {
        let says_pin =
            self.context[self.before.len()..].get(..3).is_some_and(|start| start.eq_ignore_ascii_case(b"pin"));
        says_pin && digit_count == 6 && POSTAL.is_match(self.context)
    }

    fn bare_code(&self) -> Option<&'a str> {
        let has_six_digits = |code: &&str| code.len() <= 7 && code.chars().filter(|c| c.is_numeric()).count() == 6;
        self.code().filter(has_six_digits).filter(|_| self.is_about_signing_in())
    }

    fn is_about_signing_in(&self) -> bool {
        let following = &self.rest.as_bytes()[..self.rest.len().min(CONTEXT_BYTES)];
        (SIGN_IN_CONTEXT.is_match(self.lead) || SIGN_IN_CONTEXT.is_match(following))
            && !OTHER_CODE.is_match(self.before)
    }

    /// The range in `rest` of a numeric secret that is spoken: `uh, four eight double two`.
    fn find_spoken_code(&self, kind: Kind) -> Option<Range<usize>> {
        let digit_counts = match kind {
            Kind::Password => MIN_VALUE_BYTES..=usize::MAX,
            Kind::Code => 3..=usize::MAX,
            Kind::BareCode => 6..=6,
            Kind::Phrase | Kind::Key => return None,
        };
        let (range, digit_count) = spoken::find_code(self.rest)?;
        let is_secret = digit_counts.contains(&digit_count)
            && !QUANTITY.is_match(&self.rest[range.end..])
            && !self.is_postal_code(digit_count)
            && !TICKET_PASS.is_match(self.context)
            && (kind != Kind::Password || self.is_linked() || self.rest[range.clone()].contains(char::is_alphabetic))
            && (kind != Kind::BareCode || self.is_about_signing_in());
        is_secret.then_some(range)
    }

    fn key(&self, value: &'a str) -> Option<&'a str> {
        if has_space(value) || NOT_A_KEY.is_match(value) {
            return None;
        }
        let is_setting = matches!(self.sign, Some(b'=')) || (self.is_quoted && self.is_linked());
        let is_key = match value.len() {
            ..8 => false,
            8..16 => self.is_linked() && is_opaque(value.as_bytes()),
            _ => is_random(value.as_bytes()) || (is_setting && !value.contains('_')),
        };
        (is_key && !OTHER_KEY.is_match(self.before)).then_some(value)
    }
}
