//! Turns text into hashed word and character n-grams. The trainer uses this same code.

/// How many weights each field's model has.
pub const BUCKETS: usize = 1 << 18;

/// This and the next three are the fixed hashes of special tokens.
const SENTENCE_END: u64 = 1;
const COMMA: u64 = 2;
const NUMBER: u64 = 3;
const ID: u64 = 4;

/// Mixed into each hash, so that the same text gets different buckets as different kinds of feature.
#[derive(Clone, Copy)]
enum Kind {
    Word = 11,
    Pair,
    Letters,
    Prefix,
    Opening,
    Ending,
    Length,
}

fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Chinese, Japanese and Thai are written without spaces, so each character counts as a word.
fn is_one_character_word(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// Includes combining accents and Devanagari marks, which belong to a word though Unicode does not call them letters.
fn is_in_word(c: char) -> bool {
    c == '_' || c.is_alphanumeric() || matches!(c, '\u{300}'..='\u{36f}' | '\u{900}'..='\u{963}')
}

struct Tokenizer<F> {
    emit: F,
    /// The hash of the previous token.
    previous: u64,
    /// The number of tokens so far in the current sentence.
    tokens: u32,
    sentence: usize,
}

impl<F: FnMut(usize, usize)> Tokenizer<F> {
    fn feature(&mut self, kind: Kind, hash: u64) {
        (self.emit)(self.sentence, (mix(hash, kind as u64) >> (64 - BUCKETS.ilog2())) as usize);
    }

    fn token(&mut self, hash: u64) {
        self.feature(Kind::Word, hash);
        self.feature(Kind::Pair, mix(self.previous, hash));
        // The first three tokens also count by position. For example, "the" in second place suggests a command.
        if self.tokens < 3 {
            self.feature(Kind::Opening, mix(hash, self.tokens.into()));
        }
        self.previous = hash;
        self.tokens += 1;
        if hash == SENTENCE_END {
            self.feature(Kind::Length, u64::from(self.tokens.saturating_pow(2).ilog2()));
            (self.tokens, self.sentence) = (0, self.sentence + 1);
        }
    }

    fn word(&mut self, word: &str) {
        if word.chars().any(char::is_numeric) {
            return self.token(if word.chars().all(char::is_numeric) { NUMBER } else { ID });
        }
        // `window` holds the last four characters, 16 bits each. The value 1 marks the start or the end of the word.
        let (mut hash, mut window, mut length) = (0, 1, 0);
        for c in word.chars() {
            let c = if c.is_ascii() { c.to_ascii_lowercase() } else { c.to_lowercase().next().unwrap_or(c) };
            hash = mix(hash, c.into());
            window = window << 16 | u64::from(c as u16);
            length += 1;
            if length >= 3 {
                self.feature(Kind::Letters, window);
            }
            if length == 5 {
                self.feature(Kind::Prefix, hash);
            }
        }
        self.feature(Kind::Letters, window << 16 | 1);
        // A word's last two letters tell a command ("refund") from a report ("refunded"), above all in a first word.
        self.feature(Kind::Ending, mix(u64::from(self.previous == SENTENCE_END), window & 0xffff_ffff));
        self.token(hash);
    }
}

/// Calls `emit` with the sentence's number and the bucket of each feature, in time that is linear in the text's length.
pub fn for_each(text: &str, emit: impl FnMut(usize, usize)) {
    let mut tokenizer = Tokenizer { emit, previous: SENTENCE_END, tokens: 0, sentence: 0 };
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        let mut end = c.len_utf8();
        if is_one_character_word(c) {
            tokenizer.token(mix(0, c.into()));
        } else if is_in_word(c) {
            end = rest.find(|c| !is_in_word(c) || is_one_character_word(c)).unwrap_or(rest.len());
            tokenizer.word(&rest[..end]);
        } else {
            let is_inside_word = c.is_ascii() && c != '\n' && rest[end..].starts_with(char::is_alphanumeric);
            match c {
                _ if is_inside_word || tokenizer.previous == SENTENCE_END => {}
                '.' | ';' | ':' | '\n' | '。' | '；' | '：' | '।' => tokenizer.token(SENTENCE_END),
                '!' | '?' | '！' | '？' | '؟' => {
                    tokenizer.token(mix(0, c.into()));
                    tokenizer.token(SENTENCE_END);
                }
                ',' | '，' | '、' | '،' => tokenizer.token(COMMA),
                _ => {}
            }
        }
        rest = &rest[end..];
    }
    // Close the last sentence, so that a text scores the same with or without a final full stop.
    if tokenizer.previous != SENTENCE_END {
        tokenizer.token(SENTENCE_END);
    }
}
