//! Tests that every format of a note keeps its order, fits its size limit and escapes users' text.

use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};
use strum::VariantArray;
use uuid::Uuid;

use super::{Note, sanitise};
use crate::domain::{
    DateTime,
    event_type::EventType,
    finding::{Warning, WarningCode},
    ids::{DeskId, TicketId},
    ownership::{Owner, Status},
    packet::{Brief, Context, GiveUpNote},
    ticket::Facts,
    view::{EventData, EventView, HandoffView, ReplyView, SlaState, SlaView, TicketView},
};

const LINK: &str = "https://handoffd.example/tickets/T-1842";
const RECORD: &str = "https://shop.example/invoices/441";
const TITLES: [&str; 18] = [
    "Finish line",
    "Evidence",
    "Next action",
    "Limits",
    "Promised to the customer",
    "Decisions",
    "Facts",
    "Unverified",
    "The customer asked",
    "Reason",
    "The agent is unsure",
    "Tool errors",
    "Draft (not sent)",
    "The agent's last reply",
    "Links",
    "Warnings",
    "Hand-back note",
    "Resolution",
];

fn at(hour: u8) -> DateTime {
    format!("2027-01-12T{hour:02}:00:00Z").parse().unwrap()
}

fn from<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// A ticket with `text` in every place that a user can write, and `count` items in every list.
fn ticket(text: &str, count: usize, url: &str) -> TicketView {
    let list = vec![text; count];
    let mut evidence = vec![json!({"id": text, "url": url}); count];
    evidence.push(json!({"kind": "account", "missing": text}));
    TicketView {
        ticket_id: TicketId::unchecked(text),
        status: Status::Claimed,
        human_took_over: true,
        owner: Some(Owner { desk: Some(DeskId::unchecked("refunds")), assignee: Some(text.into()) }),
        packet: from(json!({
            "finish_line": text, "evidence_ids": evidence, "next_action": text,
            "limits": {"forbidden": list, "notes": list, "retries_used": 1},
        })),
        context: from(json!({
            "reason": "missing_grant", "category": text, "asked": text, "promised": list, "decisions": list,
            "facts": vec![json!({"claim": text, "source": text}); count], "unverified": list, "unsure": list,
            "tool_errors": list, "draft": text, "thread_url": url, "trace_url": url,
        })),
        sla: Some(SlaView {
            state: SlaState::Running,
            started_at: at(9),
            due_at: at(13),
            breached: false,
            at_risk: false,
            paused_until: None,
        }),
        handoff: Some(HandoffView {
            id: Uuid::nil(),
            from: text.into(),
            desk: None,
            at: at(10),
            warnings: vec![Warning { code: WarningCode::Masked, pointer: String::new(), detail: text.into() }],
            give_up: None,
            earlier_job: false,
        }),
        last_agent_reply: Some(ReplyView { body: text.into(), at: at(9) }),
        last_customer_message: None,
        unanswered_since: None,
        reopened: None,
        resolved_at: None,
        customer: None,
        finish_line: None,
        hand_back_note: Some(text.into()),
        opened_at: None,
        epoch: 1,
        version: 1,
        writes_refused: 0,
        next_action: None,
        escalates_at: None,
        resolution: from(json!({"summary": text, "actions_taken": list})),
        feedback: None,
        erased: false,
        agent_must_stop: None,
        customer_notice: None,
        message: None,
        unsent_replies: 0,
        warnings: Vec::new(),
        dry_run: false,
        breached_before_reopen: false,
        claim_was_passed: false,
    }
}

fn note(text: &str) -> Note {
    Note::of_ticket(&ticket(text, 1, RECORD), LINK)
}

fn formats(note: &Note) -> [String; 4] {
    [note.text(), note.markdown(), note.html(), note.slack().to_string()]
}

fn assert_says(ticket: &TicketView, phrases: &[&str]) {
    for output in formats(&Note::of_ticket(ticket, LINK)) {
        let mut rest = output.as_str();
        for phrase in phrases {
            rest = rest.split_once(phrase).unwrap_or_else(|| panic!("no {phrase:?} in its place in {output}")).1;
        }
    }
}

#[test]
fn every_format_keeps_the_order() {
    let ticket = ticket("x", 1, RECORD);
    assert_says(&ticket, &TITLES);
    assert_says(&ticket, &["Ticket x", "Owner: x at refunds.", "Due 2027-01-12 13:00 UTC.", "MISSING:", RECORD, LINK]);
}

#[test]
fn ordinary_text_is_verbatim() {
    for text in
        ["INV-441", "740.50 is due, it's late (see #12): ask sam@example.com!", "-5% on order_9f3c", "Rückgabe 返金"]
    {
        for output in formats(&note(text)) {
            assert!(output.matches(text).count() > 20 && !output.contains("\\-"), "{output}");
        }
    }
    assert!(note("AT&T owes < 5").markdown().contains("\nAT&T owes < 5\n"));
}

#[test]
fn breach_and_pause_show() {
    let mut ticket = ticket("x", 1, RECORD);
    let sla = ticket.sla.as_mut().unwrap();
    (sla.breached, sla.state, sla.paused_until) = (true, SlaState::Paused, Some(at(20)));
    assert_says(&ticket, &["SLA BREACHED, clock paused until 2027-01-12 20:00 UTC"]);
}

#[test]
fn a_missing_or_earlier_packet_is_explained() {
    let mut ticket = ticket("x", 1, RECORD);
    ticket.finish_line = Some("Parcel found".into());
    ticket.handoff.as_mut().unwrap().earlier_job = true;
    assert_says(&ticket, &["earlier job", "Parcel found", "Evidence"]);

    (ticket.packet, ticket.context) = (None, Context::default());
    let handoff = ticket.handoff.as_mut().unwrap();
    handoff.earlier_job = false;
    handoff.give_up =
        Some(from::<GiveUpNote>(json!({"detail": "CRM down", "limits": {"already_done": ["Refunded 20"]}})));
    assert_says(&ticket, &["No packet", "gave up", "CRM down", "Parcel found", "Already done", "Refunded 20"]);

    ticket.handoff = None;
    assert_says(&ticket, &["No packet", "no handoff"]);
    ticket.erased = true;
    assert_says(&ticket, &["No packet", "erased"]);
    for output in formats(&Note::of_ticket(&ticket, LINK)) {
        assert!(["Evidence", "Limits", "Facts", "Links"].iter().all(|title| !output.contains(title)), "{output}");
    }
}

#[test]
fn only_an_arrival_gives_the_full_note() {
    for &kind in EventType::VARIANTS {
        let data = EventData {
            desk: Some(DeskId::unchecked("refunds")),
            facts: Facts { assignee: Some("<!here>".into()), due_at: Some(at(13)), ..Facts::default() },
            brief: Some(Brief { packet: ticket("x", 1, RECORD).packet, ..Brief::default() }),
            text: Default::default(),
        };
        let event = EventView {
            id: Uuid::nil(),
            r#type: kind,
            ticket_id: TicketId::unchecked("T-1"),
            version: 1,
            at: at(10),
            actor: "a\nb".into(),
            data,
        };
        let note = Note::of_event(&event, LINK);
        let text = note.text();
        let is_full = matches!(kind, EventType::HandoffCreated | EventType::Transferred);
        assert_eq!((text.contains("Next action"), text.lines().count() > 1), (is_full, is_full), "{text}");
        assert_eq!(
            text.contains("at refunds."),
            !matches!(kind, EventType::HandedBack | EventType::HandoffRefused),
            "{text}"
        );
        let has_deadline = !matches!(kind, EventType::HandedBack | EventType::Resolved | EventType::CustomerWrote);
        assert_eq!(text.contains("Due "), has_deadline, "{text}");
        assert!(formats(&note).iter().all(|output| output.contains(LINK)));
        assert_slack_is_safe(&note.slack());
    }
}

fn assert_slack_is_safe(message: &Value) {
    let blocks = message["blocks"].as_array().unwrap();
    assert!(blocks.len() <= 50);
    let check_plain = |text: &str| {
        let bare = text.replace("&lt;", "").replace("&gt;", "").replace("&amp;", "");
        assert!(!bare.contains(['<', '>', '&']), "{text}");
    };
    let notification = message["text"].as_str().unwrap();
    check_plain(notification);
    assert!(!notification.contains(" @channel"));
    let markup =
        regex::Regex::new(r"^(\*[\w' ()-]+\*|(\w+: )?<https://[^<>| ]+(\|Open the ticket)?>|… \(cut.*)$").unwrap();
    for block in blocks.iter().filter(|block| block["type"] != "rich_text") {
        let text = block["text"]["text"].as_str().unwrap();
        let max = if block["type"] == "header" { 150 } else { 3_000 };
        assert!((1..=max).contains(&text.encode_utf16().count()), "{block}");
        if block["text"]["type"] == "plain_text" {
            check_plain(text);
        } else {
            assert!(block["text"]["verbatim"] == true && text.lines().all(|line| markup.is_match(line)), "{block}");
        }
    }
}

#[test]
fn the_largest_packet_fits_slack() {
    let link = format!("{LINK}{}", "%F0%9F%98%80".repeat(512));
    for (piece, url) in [("&", RECORD.into()), ("😀", format!("{RECORD}{}", "&".repeat(3_900)))] {
        let mut ticket = ticket(&piece.repeat(8_000), 100, &url);
        ticket.handoff.as_mut().unwrap().earlier_job = true;
        let message = Note::of_ticket(&ticket, &link).slack();
        assert_slack_is_safe(&message);
        let message = message.to_string();
        assert!(message.len() <= 11_000 && TITLES[..5].iter().all(|title| message.contains(title)));
        assert!(message.contains(&link) && message.contains("Shortened") && message.contains("MISSING"));
    }
}

#[test]
fn a_note_is_cut_only_when_too_long_and_keeps_what_matters() {
    assert_eq!(note("x").fit(5_000, Note::html), note("x").html());
    for (piece, write) in [("&", Note::html as fn(&Note) -> String), ("😀", Note::markdown), ("a\n", Note::text)] {
        let mut ticket = ticket(&piece.repeat(200), 30, RECORD);
        ticket.packet.as_mut().unwrap().next_action = "Approve the exception".into();
        let fitted = Note::of_ticket(&ticket, LINK).fit(10_000, write);
        assert!((9_000..=10_000).contains(&fitted.len()), "{}", fitted.len());
        for kept in TITLES[..5].iter().chain(&["Approve the exception", "MISSING", "cut to fit", LINK]) {
            assert!(fitted.contains(kept), "no {kept} in {fitted}");
        }
        assert!(!fitted.contains("Tool errors"));
    }
}

/// Generates a random mix of every format's markup. The result is never blank.
fn markup() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "\n",
        "\n\n",
        "\r",
        "\u{2028}",
        " ",
        "    ",
        "\t",
        "a",
        "1",
        "1. ",
        "2)",
        "# ",
        " #",
        "---",
        "===",
        "- ",
        "+ ",
        "> ",
        "**",
        "_",
        "```",
        "~~",
        "|",
        "-|-",
        ":-",
        "[a](b)",
        "![a](b)",
        "[a]: b",
        "[^a]",
        "[ ] ",
        "<script>",
        "<https://a.example>",
        "<a@b.example>",
        "<!--",
        "&amp;",
        "&#35;",
        "\\",
        "{{",
        "{%",
        "(mention://user/1/a)",
        "<!channel>",
        " @channel",
        "\u{1b}[2J",
        "\u{9b}",
        "\u{202e}",
        "\nNext action\n",
        "é",
        "😀",
    ];
    let piece = prop_oneof![3 => select(PIECES).prop_map(String::from), 1 => "[ -~]"];
    prop::collection::vec(piece, 1..12)
        .prop_map(|pieces| pieces.concat())
        .prop_filter("blank", |text| !sanitise::lines(text).is_empty())
}

/// The elements other than paragraphs, and the text without its white space.
fn parse(markdown: &str) -> (Vec<String>, String) {
    let extensions = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_SUPERSCRIPT;
    let (mut elements, mut text) = (Vec::new(), String::new());
    for event in Parser::new_ext(markdown, extensions) {
        match event {
            Event::Text(piece) => text.extend(piece.split_whitespace()),
            Event::Start(Tag::Paragraph) | Event::End(_) | Event::HardBreak => {}
            other => elements.push(format!("{other:?}")),
        }
    }
    (elements, text)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1842), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn markdown_shows_users_text_and_nothing_more(text in markup()) {
        let markdown = note(&text).markdown();
        let (elements, template) = parse(&note("§").markdown());
        let shown: String = sanitise::lines(&text).split_whitespace().collect();
        prop_assert_eq!(parse(&markdown), (elements, template.replace('§', &shown)));
    }

    #[test]
    fn html_gains_no_tags(text in markup()) {
        let tags = |html: String| html.replace("<br>", "").matches(['<', '>', '"']).collect::<String>();
        prop_assert_eq!(tags(note(&text).html()), tags(note("x").html()));
    }

    #[test]
    fn no_template_or_mention_reaches_a_helpdesk(text in markup()) {
        let note = Note::of_ticket(&ticket(&text, 1, &format!("{RECORD}{text}")), LINK);
        let (markdown, html) = (note.markdown(), note.html());
        prop_assert!(!markdown.contains("(mention://"));
        for opening in ["{{", "{%", "<script"] {
            prop_assert!(!markdown.contains(opening) && !html.contains(opening));
        }
    }

    #[test]
    fn text_has_no_escapes_and_no_forged_titles(text in markup()) {
        let text = note(&text).text();
        prop_assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t' || c == '\u{2028}'), "{:?}", text);
        let margin: Vec<_> = text.lines().skip(2).filter(|line| !line.is_empty() && !line.starts_with(' ')).collect();
        prop_assert_eq!(&margin[..margin.len() - 1], TITLES);
    }

    #[test]
    fn slack_is_inert_and_within_limits(text in markup(), times in 1..200_usize, count in 1..4_usize) {
        let ticket = ticket(&text.repeat(times), count, &format!("{RECORD}{text}"));
        assert_slack_is_safe(&Note::of_ticket(&ticket, LINK).slack());
    }
}
