//! Detects values that are entirely filler (`TBD`) or an unfilled template (`{{order.id}}`).

use super::ID_KINDS;
use crate::domain::pattern::{Pattern, define_patterns};

/// What programs print for a missing value (`undefined`, `null`), and the few placeholders that are never a real id.
const ABSENT: &str = r"undefined|null|none|nil|(?-i:NaN|nan)|n/a|tbd|todo|unknown|placeholder|string|redacted|no value|(?:your[ _])?(?:ticket|order|evidence)[ _]?ids?(?:[ _]here)?";

/// Filler in text, some of which could be a real id: `xxx`, `test`, `to be determined`, `see above`.
const FILLER: &str = concat!(
    r"n\.? ?a|n / a|t\.b\.[dac]|tb[ac]|to[ -]do|fixme|wip|x{3,}|asdf[a-z]*|qwerty|foo|foo ?bar|blah|test|",
    r"dummy|empty|blank|etc|idk|change ?me|replace[ _]?me|(?:example|sample|some|your) (?:text|value)|",
    r"to be (?:determined|decided|defined|confirmed|announced|added|done|filled(?: in)?)|",
    r"(?:not|none) (?:applicable|available|specified|provided|set)|unspecified|fill (?:this |me )?in|",
    r"(?:see|as|same as) (?:above|below)|(?:(?:insert|enter|write) )?(?:your |the )?(?:finish[ _]line|next[ _]action)",
);

/// Syntax that only a template engine or a bad string conversion produces: `{{ id }}`, `${id}`, `[object Object]`.
const RESIDUE: &str = concat!(
    r"\{\{(?:[^{}]|\{[^{}]*\})*\}\}|\{%[^%]*%\}|<%[^%]*%>|[$#]\{[^{}]*\}|\[object \w+\]|%\(\w+\)[sd]|",
    r"\$(?:json|input|node)[.\[]\S+|<[\w.]+ object at 0x\w+>",
);

/// A template variable: `{ticket_id}`, `<ticket id>`, `[insert id here]`, `%s`, `$TICKET_ID`. Brackets also hold real
/// ids and sentences, so the name inside must look like a field name.
fn template_variable() -> String {
    let field =
        r"(?:[a-z]+[ _-]){0,2}(?:ids?|number|name|action|steps?|line|limits?|evidence|value|text|description|here)";
    let prompt = r"(?:insert|your|describe|fill in)[ _][a-z _-]+";
    format!(
        r"\{{\s*(?:[a-z_][a-z_.]*|\d|{field}|{prompt})\s*\}}|<(?:[a-z_]+|{field}|{prompt})>|\[(?:{field}|{prompt})\]|%[a-z_]{{3,}}%|%[sdv]|(?-i:\$[A-Z]+_[A-Z_]+|\$[a-z]+_[a-z_]+)"
    )
}

define_patterns!(
    pub(super) static ANY_RESIDUE: Pattern = Pattern::new(RESIDUE);

    static TEMPLATE_VARIABLE: Pattern = Pattern::new(&template_variable());

    /// A text of only filler, templates and punctuation: `N/A - not applicable`, `TODO: fill in later`,
    /// `T-{ticket_id}`. The byte 0xFF stands for a template, whose open brackets would multiply the states of the DFA.
    static WHOLE_VALUE: Pattern = {
        let punctuation = r#"(?:[\s"'`*_.,;:!?=()\[\]<>{}-]|…|—|–|“|”)"#;
        let item = format!(r"(?:(?:{ABSENT}|{FILLER})(?:\b|_)|\xFF)");
        let aside = r"(?:later|yet|for now|here|text|value)\b";
        Pattern::new(&format!(
            r"(?s)^{punctuation}*(?:{item}(?:{punctuation}|/|{item}|{aside})*|lorem ipsum(?: dolor\b.*|{punctuation}*)|[a-z]+[-_:#]\xFF)$"
        ))
    };

    /// What may precede residue in an id: `order zd/`.
    static ID_START: Pattern = Pattern::new(r"^(?:\S+ )?\S*");

    /// An id that is a placeholder: `<nil>`, `T-{ticket_id}`, `T-undefined`.
    static WHOLE_ID: Pattern = {
        let template_variable = template_variable();
        let prefix = format!("(?:(?-i:[A-Z]{{1,8}})|{ID_KINDS})[-_:# ]");
        Pattern::new(&format!(
            r#"^(?:["'(<\[]?(?:{ABSENT})["')>\]]?|=?(?:{prefix}|[a-z]+[-_:#])?(?:{template_variable})|(?:{prefix}|undefined[-_:/])(?-i:undefined|null|None|NaN))$"#
        ))
    };
);

/// Whether the whole text is filler or template residue. A filler word inside real text is not.
pub fn is_placeholder(text: &str) -> bool {
    let is_filler = |text: &[u8]| WHOLE_VALUE.is_match(replace_templates(&TEMPLATE_VARIABLE, text));
    // `order#{id}` has both a variable and residue, and matches only as the former.
    is_only_punctuation(text)
        || is_filler(text.as_bytes())
        || (ANY_RESIDUE.is_match(text) && is_filler(&replace_templates(&ANY_RESIDUE, text.as_bytes())))
}

/// `text` with the byte 0xFF, which UTF-8 never has, for each match of `template`.
fn replace_templates(template: &Pattern, text: &[u8]) -> Vec<u8> {
    let (mut replaced, mut copied_end) = (Vec::with_capacity(text.len()), 0);
    for found in template.find_iter(text) {
        replaced.extend(&text[copied_end..found.start]);
        replaced.push(0xff);
        copied_end = found.end;
    }
    replaced.extend(&text[copied_end..]);
    replaced
}

/// Whether an id is a placeholder. `test` and `xxx` are accepted, but a template anywhere inside the id is not.
pub fn is_placeholder_id(id: &str) -> bool {
    is_only_punctuation(id) || WHOLE_ID.is_match(id) || has_residue_inside(id)
}

/// Whether `id` is residue with the rest of an id around it: `zd/${id}/2`.
fn has_residue_inside(id: &str) -> bool {
    let max_start = ID_START.find(id).map_or(0, |start| start.end);
    let min_end = id.rfind(|c: char| c.is_ascii_whitespace()).map_or(0, |space| space + 1);
    ANY_RESIDUE.find_iter(id).any(|residue| residue.start <= max_start && residue.end >= min_end)
}

/// Whether a name or a reference is a placeholder. One word is checked as an id, and a phrase also as text.
pub fn is_placeholder_name(name: &str) -> bool {
    is_placeholder_id(name) || name.contains(char::is_whitespace) && is_placeholder(name)
}

/// Whether the text is only punctuation. A symbol such as ∞ or an emoji may carry meaning, so it does not count.
fn is_only_punctuation(text: &str) -> bool {
    let is_punctuation =
        |c: char| matches!(c, '\0'..='¿' | '\u{2000}'..='\u{206f}' | '\u{3000}'..='\u{303f}' | '\u{fe10}'..='\u{ffff}');
    text.chars().all(|c| is_punctuation(c) && !c.is_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::{super::testing::assert_all, *};

    #[test]
    fn residue_is_neither_text_nor_an_id() {
        let texts = [
            "TBD",
            "n/a",
            "undefined",
            "null",
            "None",
            "NaN",
            "...",
            "—",
            "???",
            "{}",
            "<nil>",
            "{{ $json.id }}",
            "={{ $('Webhook').item.json.id }}",
            "${x}",
            "{ticket_id}",
            "{0}",
            "%s",
            "<ticket id>",
            "[object Object]",
            "<%= id %>",
            "$TICKET_ID",
            "[insert id here]",
            "<no value>",
            "T-{{ $json.id }}",
            "T-{ticket_id}",
            "$json.id",
            "[REDACTED]",
        ];
        assert_all(is_placeholder, true, &texts);
        assert_all(is_placeholder_id, true, &texts);
    }

    #[test]
    fn filler_is_not_text() {
        assert_all(
            is_placeholder,
            true,
            &[
                "T.B.D.",
                "**TODO**",
                "TODO: fill in later",
                "N/A - not applicable",
                "To be determined.",
                "Lorem ipsum dolor sit amet, consectetur",
                "{{a}} {{b}}",
                "xxx",
                "see above",
                "(none)",
                "[object Object],[object Object]",
                "<describe the next step>",
                "[Next action]",
                "Your next action here",
                "Insert the finish line here.",
            ],
        );
    }

    #[test]
    fn residue_glued_into_an_id_spoils_it() {
        assert_all(
            is_placeholder_id,
            true,
            &["T-undefined", "ticket_None", "zd/${id}/2", "order {{ id }}", "1-[object Object]"],
        );
    }

    #[test]
    fn real_values_pass() {
        let ids = [
            "<a/b+c=@mail.example>",
            "{6F9619FF-8B86-D011-B42D-00C04FC964FF}",
            "0",
            "x",
            "TODO-12",
            "NA-4",
            "a%2Fb",
            "acme/shop#12",
            "/todo",
            "/dev/null",
            "<INV-441>",
            "[T-1842]",
            "nullable",
            "/orders/{id}",
            "<https://shop.example/o/1>",
            "fix-undefined",
            "返金",
            "$200",
            "nana",
            "Nan",
            "∞",
        ];
        assert_all(is_placeholder, false, &ids);
        assert_all(is_placeholder_id, false, &ids);
        assert_all(is_placeholder_id, false, &["test", "NA", "foo", "xxx"]);
        assert_all(
            is_placeholder,
            false,
            &[
                "Fix the undefined variable.",
                "TODO: call the buyer",
                "None of the refunds posted",
                "Remove {{name}} from the template",
                "Lorem ipsum is gone from the home page",
                "{{name}} is replaced by the value of {{first_name}}",
                "[Approve the refund]",
                "no limits",
                "<200 USD",
                r#"{"cap": 200}"#,
                "nothing",
            ],
        );
    }
}
