//! Checks an id or a link that is given as evidence, and the reason given for a missing record.

use super::{ID_KINDS, has_residue, is_placeholder, placeholder::ANY_RESIDUE, prose::is_description};
use crate::domain::pattern::{Pattern, define_patterns};

/// What a program prints into a link for a value that it does not have.
const ABSENT: &str = r"(?-i:undefined|null|None|NaN)";

/// More kinds of record, besides `ID_KINDS`, that appear in field names such as `customer_id`.
const RECORDS: &str = "customer|client|user|account|payment|charge|product|evidence|record|conversation|session|\
    document|e?mail|member|patient|employee|log|source|link|url";

/// Shorter sequences, as in OPS-123 and INV-1234, occur naturally in any counter.
const MIN_MADE_UP_DIGITS: usize = 5;

define_patterns!(
    /// A reference whose value was never filled in: `https://shop.example/orders/undefined`, `ORD-{order_id}`, the nil
    /// UUID.
    static UNFILLED: Pattern = {
        let slot = r"(?:\{[a-z_.]+\}|%7B[a-z_.]+%7D|<[a-z_]+>|%7B%7B|\[object%20\w+\])";
        let in_link = format!(r"{slot}|/#?{ABSENT}(?:[/?#)]|$)|(?:id|number)={ABSENT}(?:[&#)]|$)|\?\w+={ABSENT}$");
        // A path with no host, such as /orders/{id}, may be the name of a route.
        Pattern::new(&format!(
            r"://\S*(?:{in_link})|^[^/]*\{{[a-z_.]*(?:id|number)\}}|^(?:[a-z]+[ :_])?\{{?0{{8}}(?:-0{{4}}){{3}}-0{{12}}\}}?$"
        ))
    };

    /// The name of a field or a tool in place of its value: `orderNumber`, `order_id_1`, `evidence_2`, `get_order`.
    static FIELD_NAME: Pattern = {
        let kind = format!("(?:{ID_KINDS}|{RECORDS})");
        let suffix = "(?:ids?|numbers?|num|no|ref|reference|identifier|url|link|details|history|data|info)";
        let names = [
            format!(r"(?:(?:the|your|my|some)[ _-]?)?(?:{kind}s?[ _.-]?){{1,2}}{suffix}?(?:[ _-]here)?"),
            format!(r"(?:{kind}[ _.-]?){{1,2}}{suffix}[ _#-]?\d\d?"),
            format!(
                r"{kind}_\d|(?:evidence|example|sample|string|value|(?-i:id|item|record|source|link|url))[ _#-]?\d"
            ),
            r"(?:[a-z]+[ _]){1,3}(?:ids?|numbers?)(?:_\d)?|(?-i:[a-z]+(?:[A-Z][a-z]+)?(?:Ids?|ID|Number))".to_owned(),
            r"(?:get|lookup|search|fetch|find)_[a-z_]+(?:\(\))?|array|object|kind|missing|note|true|false".to_owned(),
            r"(?:bestell|kunden|rechnungs|auftrags|order)nummer|订单号|订单编号|注文番号|주문 ?번호".to_owned(),
        ];
        Pattern::new(&format!(r"^[\[<:$]?(?:{})[\]>]?$", names.join("|")))
    };

    /// Typical invented ids: `ABC123`, `INV-XXXX`, `cus_123`, and well-known sample UUIDs such as `550e8400-e29b-…`.
    static MADE_UP: Pattern = Pattern::new(concat!(
        r"^(?:[a-z]+[ _:-])?#?(?:(?:abc(?:d|def)?|xyz|def)[_-]?(?:1234?|456|789|xyz)|123[_-]?(?:abc|xyz)|abcd[a-h]*|xyz|",
        r"x{3,}(?:[ -]x+)*|#{3,}|\?{3,}|a1b2c3(?:d4)?)$|^#?(?:1234?|abc|bar|baz|example|sample|fake)$|",
        r"^(?-i:[a-z]+)(?:_id)?_?(?:123|456|789|1234)$|^(?:fake|dummy|placeholder|(?-i:example|sample|mock|test))[_-]?(?:id|order|ticket|\d)|",
        r"\b(?:123e4567-e89b|550e8400-e29b|3fa85f64-5717|12345678-1234)-",
    ));

    /// A sample or partly unfilled link: `https://example.com/o/7`, `yourcompany.zendesk.com`,
    /// `https://a.example/TICKET_ID`.
    static SAMPLE_LINK: Pattern = Pattern::new(&format!(
        r"(?:^|[/.@])(?:example\.(?:com|org|net)(?:[/:?#)]|$)|(?:your|my)-?(?:company|domain|store|site|subdomain)\.|your-?(?:shop|app|org|crm|helpdesk|instance)\.)|://(?:\.\.\.|link[-_]to|(?:url|link)$)|://\S*(?:[/=](?:(?-i:[A-Z]+_(?:ID|NUMBER))|:[a-z_]+|\[[a-z_]+\]|x{{3,}}|\.\.\.)(?:[/?&#]|$)|={ABSENT}(?:&|$)|id=$)"
    ));

    /// A reference to the conversation itself, in several languages: `chat_history`, `see above`, `siehe Chat`.
    static CHAT: Pattern = Pattern::new(concat!(
        r"^(?:[^\d/@:._-]*[ _])?(?:chat(?:verlauf|[ _]?(?:log|history))?|transcript|conversation|above|attached|verlauf|oben|",
        r"gespräch|conversación|conversa|conversazione|arriba|acima|sopra|gesprek|ci-dessus|sohbet|czat)\.?$|",
        r"^[^\d/@]*(?:聊天|对话|對話|上文|见上|同上|会話|チャット|上記|대화|채팅|чат|переписк|выше|المحادثة|الدردشة|أعلاه|बातचीत|चैट|แชท)[^\d/@]*$",
    ));

    /// A reason that explains nothing: `missing`, `error`, or the schema's own description echoed back.
    static NO_REASON: Pattern = Pattern::new(
        r"^(?:missing|yes|no|error|failed|reason|why|fehlt|falta|manquant|缺失|无|なし|不明|нет|why (?:the lookup failed|you could not get it))\.?$",
    );
);

/// Why a piece of evidence may not lead to a record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    FieldName,
    MadeUp,
    SampleLink,
    Chat,
    Description,
    UnfilledTemplate,
}

/// Whether an id or a link certainly leads to no record, because a value was never put into it.
pub fn is_unfilled_reference(text: &str) -> bool {
    UNFILLED.is_match(text) || ANY_RESIDUE.is_match(text)
}

pub fn doubt_about_reference(text: &str) -> Option<Doubt> {
    let bytes = text.as_bytes();
    if FIELD_NAME.is_match(bytes) {
        Some(Doubt::FieldName)
    } else if SAMPLE_LINK.is_match(bytes) {
        Some(Doubt::SampleLink)
    } else if CHAT.is_match(bytes) {
        Some(Doubt::Chat)
    // Two letters, such as NA, are as often a code.
    } else if MADE_UP.is_match(bytes) || has_made_up_digits(text) || (text.len() > 2 && is_placeholder(text)) {
        Some(Doubt::MadeUp)
    } else if has_residue(text) {
        Some(Doubt::UnfilledTemplate)
    } else {
        is_description(text).then_some(Doubt::Description)
    }
}

/// Whether the text's digits count up (`12345`), count down (`98765`) or repeat one digit (`00000`).
fn has_made_up_digits(text: &str) -> bool {
    let digits = || text.bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0');
    let steps_by = |step| digits().zip(digits().skip(1)).all(|(digit, next)| (digit + step) % 10 == next);
    [1, 9, 0].into_iter().any(steps_by) && digits().count() >= MIN_MADE_UP_DIGITS
}

/// Whether the ids are only list indexes, such as `1`, `2`, `3` or `[0]`, `[1]`.
pub fn are_list_positions<'a>(ids: impl Iterator<Item = &'a str> + Clone) -> bool {
    let numbers = ids.map(|id| id.trim_matches(['#', '[', ']', '.']).parse::<usize>().ok());
    [0, 1].into_iter().any(|first| numbers.clone().zip(first..).all(|(number, place)| number == Some(place)))
}

/// Whether the text says only that a record is missing, and not why. "Not provided" is a reason.
pub fn is_no_reason(text: &str) -> bool {
    let is_denial = text.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("not "));
    NO_REASON.is_match(text) || FIELD_NAME.is_match(text) || (!is_denial && is_placeholder(text))
}

#[cfg(test)]
mod tests {
    use super::{super::testing::assert_all, *};

    #[test]
    fn a_value_that_was_never_filled_in_is_certain() {
        assert_all(
            is_unfilled_reference,
            true,
            &[
                "00000000-0000-0000-0000-000000000000",
                "https://shop.example/orders/undefined",
                "https://shop.example/orders/null/items",
                "https://shop.example/o?tab=2&order_id=None",
                "https://shop.example/orders/{id}",
                "https://shop.example/orders/%7Border_id%7D",
                "order {{ id }} (refunded)",
                "ORD-{order_id}-EU",
            ],
        );
        assert_all(is_unfilled_reference, false, &["GET /orders/{id}", "https://shop.example/o?id=7&sort=null"]);
    }

    #[test]
    fn each_doubt_is_told_apart() {
        let table: [(Doubt, &[&str]); 6] = [
            (
                Doubt::FieldName,
                &["orderNumber", "order_id_1", "ORDER_ID", "Policy Number", "evidence_2", "id1", "invoice"],
            ),
            (
                Doubt::MadeUp,
                &["12345", "ORD-123456", "987654321", "ABC123", "XXXXX", "INV-XXXX", "foo", "cus_123", "000000"],
            ),
            (
                Doubt::SampleLink,
                &["https://example.com/o/7", "https://yourcompany.zendesk.com/t/7", "https://a.example/TICKET_ID"],
            ),
            (Doubt::Chat, &["siehe Chat", "ver conversación", "见聊天记录", "チャット参照", "см. чат", "chat_history"]),
            (Doubt::Description, &["delivery photo", "客户说包裹一直没有送到", "She says it was 2 days late"]),
            (Doubt::UnfilledTemplate, &["order [ORDER_ID] of 3 May"]),
        ];
        for (doubt, texts) in table {
            for text in texts {
                assert_eq!(doubt_about_reference(text), Some(doubt), "{text}");
            }
        }
    }

    #[test]
    fn real_ids_raise_no_doubt() {
        let is_faulted = |text: &str| is_unfilled_reference(text) || doubt_about_reference(text).is_some();
        assert_all(
            is_faulted,
            false,
            &[
                "T-1842",
                "9f3c",
                "INV-441",
                "order 9f3c",
                "OPS-123",
                "TEST-1",
                "PLANET",
                "david",
                "android",
                "NA",
                "0",
                "xXxShadowFoxXx",
                "SAMPLE-KIT-04",
                "INC0012345",
                "XXXX-XXXX-4242",
                "chat-88213",
                "Jane Doe",
                "PNR HXDUBJ",
                "https://shop.example/orders/9f3c",
                "https://shop.example/docs/null-values",
                "https://shop.example/chat",
                "{6F9619FF-8B86-D011-B42D-00C04FC964FF}",
                "<a7@mail.example>",
                "注文番号：249-4481920",
                "/dev/null",
                "tool-call 7c2 (order lookup)",
                "/refunds#exceptions",
                "品川ストア",
                "ABC-4471",
                "refund-policy.pdf",
            ],
        );
    }

    #[test]
    fn positions_count_from_the_start_of_the_list() {
        assert!(are_list_positions(["1", "2", "3"].into_iter()) && are_list_positions(["[0]", "[1]"].into_iter()));
        assert!(!are_list_positions(["2", "3"].into_iter()) && !are_list_positions(["1", "9f3c"].into_iter()));
    }

    #[test]
    fn a_miss_needs_a_reason() {
        assert_all(is_no_reason, true, &["missing", "true", "order_id", "see above", "Error."]);
        assert_all(is_no_reason, false, &["timeout", "404", "not provided", "CRM down", "权限不足"]);
    }
}
