//! Generates the texts that cost masking the most for their size, and an ordinary text to compare them with. The output
//! is the same on every run.

/// Each text is a random sequence of its fragments.
const ADVERSARIAL_FRAGMENTS: [(&str, &[&str]); 6] = [
    ("database commands", &["mysql ", "redis-cli ", "a", "bb "]),
    ("labels", &["pw ", "=", ",_pw"]),
    ("labels and secrets", &["密码", "123-45-6789", "1."]),
    ("labelled codes", &["passcode ", "10:01", "\t", "0", "四"]),
    ("digit groups", &["4242 ", "444\n", "42 "]),
    ("spoken digits", &["four ", "two ", "oh, ", "um ", "sorry ", "四", "4242 a "]),
];

/// Model-written sentences from a support conversation. None has a secret.
const ORDINARY_SENTENCES: &[&str] = &[
    "Hello, my parcel was due on Tuesday and it still has not arrived. ",
    "I am sorry about the delay, and I will check with the carrier now. ",
    "The order number is 48213, and it was placed on 2027-01-04. ",
    "Could you confirm the delivery address that we have on file?\n",
    "I was charged $74.90 twice for one pair of shoes. ",
    "The refund should reach your account in three to five business days.\n",
    "I tried to reset my password, but the email never came. ",
    "Please send the replacement to my office instead. ",
    "Thank you for waiting. Is there anything else that I can help with today?\n",
    "The tracking page says that the label was created, and nothing more. ",
];

/// Pairs of a name and a text of exactly `byte_count` bytes.
pub fn generate_texts(byte_count: usize) -> Vec<(&'static str, String)> {
    ADVERSARIAL_FRAGMENTS
        .iter()
        .map(|(name, fragments)| (*name, join_random_fragments(fragments, byte_count)))
        .collect()
}

/// A support conversation of exactly `byte_count` bytes.
pub fn generate_ordinary_text(byte_count: usize) -> String {
    join_random_fragments(ORDINARY_SENTENCES, byte_count)
}

fn join_random_fragments(fragments: &[&str], byte_count: usize) -> String {
    let mut text = String::new();
    while text.len() < byte_count {
        // A hash of the offset is a random number that does not change with the version of `rand`.
        let random = xxhash_rust::xxh3::xxh3_64(&(text.len() as u64).to_le_bytes());
        text.push_str(fragments[(random % fragments.len() as u64) as usize]);
    }
    text.truncate(text.floor_char_boundary(byte_count));
    let padding = " ".repeat(byte_count - text.len());
    text + &padding
}
