//! Detects residue inside a text, in any language: an unfilled template variable, or a model's own markup.

use super::{ID_KINDS, placeholder::ANY_RESIDUE};
use crate::domain::pattern::{Pattern, define_patterns};

/// Reasoning tags, tool-call tags and special tokens: `<think>`, `<tool_call>`, `<|im_end|>`, `[INST]`.
const MARKUP: &str = concat!(
    r"</?(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|scratchpad|reflection|inner_monologue|",
    r"tool_(?:calls?|use|code|response|result)|function_(?:calls?|results?)|(?:start|end)_of_turn)>|",
    r"<(?:\w+:)?(?:invoke|parameter|function|tool_call)(?: name)?=|<\|\w+\|>|<｜[^<>]+｜>|<</?SYS>>|",
    r"(?-i:\[/?(?:INST|TOOL_CALLS|THINK)\])",
);

define_patterns!(
    static OPENING_MARKUP: Pattern = Pattern::new(&format!(r"^(?:<s>\s*)?(?:{MARKUP})"));

    /// Markup or an unfilled template variable anywhere in a text. One DFA for all forms would be too large.
    static RESIDUE_IN_TEXT: [Pattern; 2] = {
        let field =
            "id|number|name|date|time|amount|total|e?mail|address|phone|reason|issue|link|url|product|details|here";
        // `[ORDER_ID]`, `[customer name]`. The name must look like a field name, since `[URGENT]` is an ordinary tag.
        let square = format!(
            r"\[(?:(?:[a-z]+_)+(?:{field})|(?:(?:{ID_KINDS}|customer|client|user|agent|account|company|product|first|last|due)(?:'s)? ?)?(?:{field})|(?:insert|your|enter|describe|specify) [a-z' ]+|customer|x+x|placeholder|nombre|nom|nome|datum|fecha|betrag|montant)\](?:[^(]|$)"
        );
        // `<tracking number>`, `<first_name>`.
        let angle = format!(r"<(?:[a-z]+(?:_[a-z]+)+|(?:[a-z]+[ -]?)?(?:{field})|(?:insert|your|describe) [a-z ]+)>");
        // `{order_id}`, `{0}`, but not after a slash, as in the route `/orders/{id}`.
        let curly = r"(?:^|[^/])\{(?:[a-z_\x80-\xff][\w.\x80-\xff]*(?: [a-z]+)?|\d?)\}";
        // Format specifiers and merge tags: `%s`, `%FIRST_NAME%`, `*|FNAME|*`.
        let printed = r"(?:^|[\s#$:(\x80-\xff])%(?:[sd]|\d\$[sd]|\.\df)\b|(?-i:%[A-Z]+_[A-Z_]+%|\*\|[A-Z_]+\|\*)";
        // A missing value printed into a sentence: `order undefined`, `$NaN`.
        let absent = format!(
            r"\b(?:{ID_KINDS}|customer|account|user|refund of|to|for|call|contact|email) #?(?-i:undefined|null|NaN|None)(?:$|[.,;:)]| (?:to|for|and|on|at|of|by|from|is|has|was|with|about)\b)|(?:[#$]|€|£)(?-i:undefined|null|NaN)\b|(?-i:\bNaN (?:USD|EUR|GBP|days)\b|\bundefined undefined\b|\b(?:Bestellung|commande|pedido|ordine) undefined\b)"
        );
        [format!("{MARKUP}|{angle}|{curly}"), format!("{square}|{printed}|{absent}")]
            .map(|source| Pattern::new(&source))
    };

    /// Words that show that the text describes a template bug on purpose: "the page shows [object Object]".
    static DESCRIBES_TEMPLATE_BUG: Pattern = Pattern::new(concat!(
        r"\b(?:templates?|placeholders?|variables?|merge (?:tags?|fields?)|macros?|literal(?:ly)?|unrendered|",
        r"render(?:s|ed|ing)?|shows|showing|displays|displaying|prints|instead of|in place of|no longer|strip|",
        r"greet(?:s|ed|ing)|format string|null and void|vorlage|platzhalter|plantilla|gabarit)\b|\bset \S+(?: \S+)? to null|",
        "modèle|テンプレート|模板|템플릿|шаблон|قالب",
    ));
);

/// Whether the text seems to hold an unfilled template or a model's markup. This can be wrong, so it only causes a
/// warning.
pub fn has_residue(text: &str) -> bool {
    let has_match = || ANY_RESIDUE.is_match(text) || RESIDUE_IN_TEXT.iter().any(|pattern| pattern.is_match(text));
    is_leaked_markup(text) || (has_match() && !DESCRIBES_TEMPLATE_BUG.is_match(text))
}

/// Whether the text opens with a reasoning tag, a tool-call tag or a special token.
pub fn is_leaked_markup(text: &str) -> bool {
    text.starts_with(['<', '[']) && OPENING_MARKUP.is_match(text)
}

#[cfg(test)]
mod tests {
    use super::{super::testing::assert_all, *};

    #[test]
    fn markup_is_certain_only_at_the_start() {
        let opening = [
            "<think>The user wants a refund</think> Refund it",
            "</thinking>Refund it",
            "<tool_call>{\"name\": \"refund\"}",
            "<function=refund>",
            "<|im_end|>",
            "<｜tool▁calls▁begin｜>",
            "[TOOL_CALLS] refund",
        ];
        assert_all(is_leaked_markup, true, &opening);
        assert_all(has_residue, true, &opening);
        assert_all(is_leaked_markup, false, &["Refund it<|im_end|>", "<b>Refund</b> it", "[Think twice] Refund it"]);
    }

    #[test]
    fn gaps_in_a_sentence_are_found() {
        assert_all(
            has_residue,
            true,
            &[
                "Refund {{order.total}} to {{customer.name}}",
                "Call ${customerName} today",
                "Erstatte die Bestellung {order_id}",
                "请退款给{客户姓名}",
                "Cancel [ORDER_ID]",
                "Contact [CUSTOMER NAME] by Friday",
                "Send <tracking number> to the buyer",
                "Reship [object Object] today",
                "Refund order undefined",
                "Refund $NaN to the card",
                "Send a replacement for order %s to %s",
                "Refund it.</think>",
                "Refund it<|eot_id|>",
            ],
        );
    }

    #[test]
    fn brackets_and_reports_of_gaps_are_not() {
        assert_all(
            has_residue,
            false,
            &[
                "Fix the template that prints {{first_name}}",
                "The invoice page shows [object Object]; file a bug",
                "Set the account to null and sync again",
                "Check the account for null values",
                "Fix the undefined variable in checkout",
                "[URGENT] Refund 20% of order [9f3c]",
                "Write to Jo <jo@shop.example>",
                "Open the [link](https://shop.example/a%20b%d0)",
                "Find why GET /orders/{id} fails",
                r#"Set the cap to {"max": 200}"#,
                "Declare the contract null and void",
            ],
        );
    }
}
