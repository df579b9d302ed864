//! Detects numbered and bulleted lists of steps.
//!
//! A list at the start of the text counts whatever its items say. A list after an introduction may hold the options or
//! objects of a single action, so it counts only if its items are commands.

use super::QUOTED;
use crate::domain::pattern::{Pattern, define_patterns};

/// The markers of the first and the second item in each list style. In order: `Step 1:`, `1)`, `1.`, `1:` or `1 -`,
/// `a)`, `a.`, `-` or `[ ]`, `•` or `①`, and `<li>`.
const STYLES: [(&str, &str); 9] = [
    (r"\bstep ?#?(?:1|one)\** ?(?:[:.,)\n-]|–|—)", r"\bstep ?#?(?:2|two)\b"),
    (r"(?:^|[\s:*])\(?1\.?\)", r"[\s,;*]\(?2\.?\)"),
    (r"(?:^|[\s:*])1\.", r"[\s,;*]2\.|\n\s*1\."),
    (r"(?m:^)[ \t]*#?1(?::|\s-|、|．)", r"[\s,;]#?2(?::|\s-|、|．)"),
    (r"(?:^|[\s:])\(?a\)", r"[\s,;]\(?b\)"),
    (r"(?m:^)[ \t]*a\.\s", r"\n[ \t]*b\.\s"),
    (r"(?m:^)[ \t]*(?:(?:[-*+]|–|—|·)[ \t]|\[ ?\]|・)", r"\n[ \t]*(?:(?:[-*+]|–|—|·)[ \t]|\[ ?\]|・)"),
    ("•|◦|▪|‣|●|☐|①|1(?:\u{fe0f})?\u{20e3}", "•|◦|▪|‣|●|☐|②|2(?:\u{fe0f})?\u{20e3}"),
    (r"(?:<[ou]l>\s*)?<li>", r"(?:</li>\s*)?<li>"),
];

define_patterns!(
    static MARKERS: [(Pattern, Pattern); STYLES.len()] =
        STYLES.map(|(first, second)| (Pattern::new(first), Pattern::new(second)));

    static ANY_SECOND_MARKER: Pattern = Pattern::new(&STYLES.map(|(_, second)| second).join("|"));

    /// A list as Python prints it, which is not valid JSON: `['call her', 'refund it']`.
    static PRINTED_ARRAY: Pattern = Pattern::new(&format!(r"^\[\s*{QUOTED}(?:\s*,\s*{QUOTED})+[\s,]*\]$"));

    /// Words after which a number is a value or a German ordinal, and not a list marker: `tier 2.`, `am 2.`.
    static TAKES_A_NUMBER: Pattern = Pattern::new(
        r"\b(?:tier|level|line|item|page|option|version|to|of|at|by|is|und|bis|am|de[mnr]|die|das|vo[mn]|zu[mr])$",
    );

    /// An item that ends in "or", which makes the list a choice: `1) refund it, or 2) replace it`.
    static ALTERNATIVE: Pattern = Pattern::new(r"\b(?:or|oder|ou)[\s,]*$");

    /// An introduction to options or advice, and not to steps: `Choose one:`, `Tell the customer:`.
    static INTRODUCES_OPTIONS_OR_ADVICE: Pattern = Pattern::new(
        r"\b(?:either|one of|choose|pick|decide|whether|options?|notes?|tips?|advice|reproduce|(?:tell|ask|send) the \w+)\b",
    );

    /// An item that starts with an imperative verb: `Refund it`, `then call her`.
    static COMMAND: Pattern = Pattern::new(
        r"^[\s*:.)\[\]-]*(?:(?:please|then|first) )?(?:add|apply|approve|ask|assign|book|call|cancel|change|check|close|collect|confirm|contact|create|delete|email|escalate|fetch|file|find|fix|follow|get|inform|investigate|issue|log|look|mark|notify|offer|open|process|pull|refund|remove|replace|reply|request|resend|reset|resolve|review|run|schedule|send|set|ship|submit|tell|unlock|update|validate|verify|wait|write)\b",
    );
);

/// Whether the text is a list of several steps.
pub fn is_step_list(text: &str) -> bool {
    // A double-escaped line break (a literal `\n`) also separates items.
    let text = text.replace(r"\n", "\n");
    let text = text.as_bytes();
    PRINTED_ARRAY.is_match(text)
        || ANY_SECOND_MARKER.is_match(text) && MARKERS.iter().any(|(first, second)| lists_steps(text, first, second))
}

fn lists_steps(text: &[u8], first: &Pattern, second: &Pattern) -> bool {
    let Some((introduction, _, items)) = splits(text, first).next() else {
        return false;
    };
    let second_item = splits(items, second).find(|(item, marker, rest)| {
        marker.starts_with(b"\n") || !TAKES_A_NUMBER.is_match(ending(item)) || COMMAND.is_match(rest)
    });
    let Some((item, _, rest)) = second_item else {
        return false;
    };
    if ALTERNATIVE.is_match(ending(item)) {
        false
    } else if has_words(introduction) {
        COMMAND.is_match(item) && COMMAND.is_match(rest) && !INTRODUCES_OPTIONS_OR_ADVICE.is_match(introduction)
    } else {
        has_words(item) && has_words(rest)
    }
}

/// Splits the text at each marker into (before, marker, after). Skips a marker that starts a number such as `1.5`.
fn splits<'a>(text: &'a [u8], marker: &'a Pattern) -> impl Iterator<Item = (&'a [u8], &'a [u8], &'a [u8])> {
    marker
        .find_iter(text)
        .map(|found| (&text[..found.start], &text[found.clone()], &text[found.end..]))
        .filter(|(_, _, after)| !after.first().is_some_and(u8::is_ascii_digit))
}

/// The last 16 bytes, which is enough for one word. Scanning all the text before each marker would take quadratic time.
fn ending(text: &[u8]) -> &[u8] {
    &text[text.len().saturating_sub(16)..]
}

fn has_words(text: &[u8]) -> bool {
    text.iter().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
}

#[cfg(test)]
mod tests {
    use super::{super::testing::assert_all, *};

    #[test]
    fn lists_of_steps_are_found() {
        assert_all(
            is_step_list,
            true,
            &[
                "1. Call the buyer\n2. Refund the order\n3. Update the CRM",
                "1. a 2. b",
                "1) call; 2) refund",
                "(1) call, (2) refund",
                "Step 1: call. Step 2: refund.",
                "- Call\r\n- Refund",
                "* a\n* b",
                "• Call • Refund",
                "Next steps:\n- Call the buyer\n- Refund it",
                "a) call b) refund",
                "Please 1) verify the id and 2) unlock it",
                "**1.** Call\n**2.** Refund",
                "1. Call\n1. Refund",
                "- [ ] call\n- [ ] refund",
                "1 - call\n2 - refund",
                "1. Anrufen\n2. Erstatten",
                "1.Call 2.Refund",
                "1. Find the item\n2. Weigh it",
                "1. Find the item 2. Ship it",
                "1\u{fe0f}\u{20e3} Call\n2\u{fe0f}\u{20e3} Refund",
                "<ol><li>Call</li><li>Refund</li></ol>",
                r"1. Call\n2. Refund",
                r"- Call\n- Refund",
                r#"['call her', "don't refund"]"#,
            ],
        );
    }

    #[test]
    fn one_action_is_not_a_list() {
        assert_all(
            is_step_list,
            false,
            &[
                "1. Call the buyer",
                "<ul><li>Call the buyer</li></ul>",
                "Refund these: <ul><li>9f3c</li><li>77aa</li></ul>",
                "<ol><li>Refund it, or</li><li>replace it</li></ol>",
                "['Pro', 'Team'] are to be merged",
                r"Restore C:\new\notes",
                "- Refund it - she has waited",
                "1. Escalate to tier 2. They have access.",
                "Refund item 1. Keep item 2. Both are paid.",
                "Refund 1.50 of the 2.50 fee",
                "1.5 kg, not 2.5 kg",
                "Refund these orders:\n- 9f3c\n- 77aa",
                "Either (a) refund it or (b) replace it",
                "Choose one:\n1. Refund it\n2. Replace it",
                "1) refund it, or 2) replace it",
                "Approve it.\n- The order is loaded\n- Sales can confirm",
                "1. und 2. Rate erstatten",
                "Step 1 failed, so run step 2 by hand",
                "Redo step 1 and step 2 of the setup",
                "Refund (option 1) but not credit (option 2) today",
            ],
        );
    }
}
