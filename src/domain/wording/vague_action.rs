//! Detects next actions that consist only of politeness, generic verbs and generic objects: "Please look into this".
//!
//! A single word outside this grammar makes the action acceptable, because that word may name the step.

use crate::domain::pattern::{Pattern, define_patterns};

const PADDING: &str = "please|pls|plz|kindly|just|hi|hello|hey|thanks|thank you|and|or|then|also|so|\
    (?:can|could|would|will) (?:you|we|someone|somebody)|(?:you|we) (?:should|need to|must|can)|\
    try to|go ahead and|now|asap|urgent(?:ly)?|immediately|promptly|soon|quickly|today|further|\
    manually|carefully|accordingly|appropriately|properly|from here|from there|for (?:me|us)|\
    (?:as|if|when|where) (?:needed|necessary|appropriate|required|possible|you see fit|you can)|\
    as soon as (?:possible|you can)|at your earliest convenience|when you (?:get|have) a (?:chance|moment)";

const VERBS: &str = "(?:(?:take|have) (?:a|another) (?:closer |quick )?)?look(?: into| at| over)?|\
    handle|review|check(?: on| into| out)?|investigate|examine|assess|evaluate|analy[sz]e|triage|\
    resolve|solve|fix|deal with|take care of|attend to|see to|(?:sort|figure)(?: out)?|\
    help(?: out)?|assist|support|advise|process|manage|work on|act(?: on)?|action|proceed|continue|\
    carry on|take over|pick up|step in|intervene|dig into|escalate|hand (?:off|over)";

const DETERMINERS: &str = "the|this|that|these|an?|any|some|all|their|his|her|my|your|our";

const ADJECTIVES: &str = "appropriate|necessary|needed|required|further|additional|next|proper|\
    relevant|suitable|immediate|urgent|manual|human|best|right|current|above|remaining|open";

const GENERIC_OBJECTS: &str = "(?:issue|problem|ticket|case|request|matter|situation|concern|question|\
    complaint|escalation|conversation|thing|task|detail)s?|(?:inquir|enquir|quer)(?:y|ies)|rest|above";

const GENERIC_ACTIONS: &str = "help|assistance|support|attention|review|investigation|actions?|steps?|\
    measures|handling|resolution|intervention|escalation|follow up|followup|handoff|solution|guidance";

const IDIOMS: &str = "over to you|up to you|all yours|your call|fyi|do something|do the needful|\
    do your (?:best|thing)|use your (?:best )?(?:judge?ment|discretion)|let (?:me|us) know|\
    (?:review|read) and (?:respond|reply)|\
    (?:respond|reply) (?:accordingly|appropriately|as (?:needed|appropriate))|make (?:it|this) right|\
    see (?:the )?(?:above|below|ticket|notes|details|transcript|conversation|history|thread|context)|\
    (?:do|see|decide|determine|figure out|find out) (?:what|whatever) (?:(?:is|s) (?:needed|necessary|\
    appropriate|required|best|wrong|going on)|you can(?: do)?|to do(?: next)?|it takes|\
    needs to be done|you think is (?:best|right))";

define_patterns!(
    /// A whole text made of one or more `clauses`, with optional `complement`s after the first. It matches
    /// lower-case text with one space after each word, and backwards. Both keep its DFA small.
    static STOCK_PHRASE: Pattern = {
        let modifiers = format!("(?:(?:{DETERMINERS}) )?(?:(?:{ADJECTIVES}) )*");
        let customer = "(?:(?:the|this|our) )?(?:customer|user|client) ";
        let staff = "(?:(?:an?|the) )?(?:(?:human|live|real|support) )*(?:human|agent|person|representative|team|someone|somebody) ";
        let object = format!(
            "(?:(?:it|this|that|these|them|things|everything|this one) |{modifiers}(?:(?:customer|user|client)(?: s|s)? )?(?:{GENERIC_OBJECTS}) )"
        );
        let action = format!("{modifiers}(?:{GENERIC_ACTIONS}) ");
        let clauses = [
            // "please", "over to you"
            format!("(?:{PADDING}|{IDIOMS}) "),
            // "look into this issue"
            format!("(?:(?:{VERBS}) |(?:follow up|followup) (?:on )?)(?:{object}(?:out |over |up )?)?"),
            // "assist the customer"
            format!("(?:help|assist|support|handle|take care of|deal with|attend to) {customer}(?:out )?"),
            "address (?:accordingly|appropriately|as needed) ".to_owned(),
            // "take it over"
            format!("(?:take|pick|follow|hand|address) {object}(?:over |up |off )?"),
            // "take appropriate action"
            format!("(?:take|provide|offer|find|determine|decide(?: on)?) {action}(?:to {customer})?"),
            // "customer needs help"
            format!(
                "(?:{customer}|{object})?(?:needs?|requires?|wants|requests|requesting|is requesting) (?:{action}|{staff}|to be (?:looked (?:at|into)|handled|reviewed|resolved|investigated) )"
            ),
            // "manual review required"
            format!("{action}(?:(?:is|are) )?(?:(?:needed|required|requested) )?"),
            // "transfer to a human agent"
            format!(
                "(?:escalate|escalating|escalated|transfer|transferring|hand|handing|handoff|pass|route|forward) (?:{object}|{customer})?(?:off |over )?to {staff}"
            ),
            // "pending manual review"
            format!("(?:awaiting|waiting (?:for|on)|pending) (?:{action}|{staff})"),
            // "a human should"
            format!("(?:have )?{staff}(?:(?:should|must|will|needs to|to|needed|required) )?"),
        ]
        .join("|");
        // "with their request", "for further assistance"
        let complement = format!(
            "(?:with|on|about|regarding|for) (?:{object}|{action})|for {customer}|(?:by|from) {staff}|to (?:resolve|fix|help|assist|proceed) {object}?"
        );
        Pattern::new_reversed(&format!("(?-i)^ ?(?:{clauses})(?:{clauses}|{complement})*$"))
    };

    /// Faces and gestures (U+1F600 to U+1F64F) count as punctuation; another emoji may stand for a step.
    static PUNCTUATION: Pattern =
        Pattern::new(r#"(?:[\s.,;:!?&/*()"'-]|’|…|—|–|\xF0\x9F(?:\x98[\x80-\xBF]|\x99[\x80-\x8F]))+"#);
);

/// Whether the whole next action is a stock phrase that names no step.
pub fn is_vague_action(text: &str) -> bool {
    let text = text.to_ascii_lowercase() + " ";
    STOCK_PHRASE.is_match(&*PUNCTUATION.replace_all(&text, |_, output| output.push(' ')))
}

#[cfg(test)]
mod tests {
    use super::{super::testing::assert_all, *};

    #[test]
    fn stock_phrases_are_vague() {
        assert_all(
            is_vague_action,
            true,
            &[
                "Please look into this.",
                "Handle it",
                "Please advise",
                "Follow-up",
                "Take it from here!",
                "Review and take appropriate action.",
                "Can someone take a look ASAP? Thanks",
                "Escalate",
                "Please assist the customer with their request.",
                "Resolve the customer’s issue",
                "Do the needful",
                "Needs human review",
                "Transfer to a human agent for further assistance",
                "Investigate and resolve as needed",
                "Customer needs help",
                "Over to you",
                "Please help 🙏",
                "Review and respond.",
                "Awaiting human",
                "Pending manual review",
                "Waiting for a support agent",
                "Sort it out",
                "Figure it out",
                "A human should review this case.",
                "Do what's necessary",
                "Take the necessary next steps",
            ],
        );
    }

    #[test]
    fn any_step_passes() {
        assert_all(
            is_vague_action,
            false,
            &[
                "Approve or refuse",
                "fetch the id, then apply the cap",
                "Call the customer",
                "Refund it",
                "Close the ticket",
                "Check with the customer",
                "Escalate to legal",
                "Review the draft",
                "Look into the double charge",
                "Reply to the customer",
                "Do not follow up",
                "Transfer it",
                "Review ticket 1842",
                "Have the customer check it",
                "Bitte prüfen",
                "Review 返金",
                "Approve",
                "Follow up with the customer",
                "Take no action",
                "Check address",
                "Please 📞",
                "Review and respond with the tracking number",
                "Waiting for the customer",
            ],
        );
    }
}
