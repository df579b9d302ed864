//! Detects pasted conversations.
//!
//! Labels such as `Customer:` are not enough, because records have them too. The speakers must also alternate, or their
//! turns must sound like speech.

use std::{borrow::Cow, collections::HashSet, iter, ops::Range};

use crate::domain::pattern::{Pattern, define_patterns};

const ROLES: &str = "customer|user|client|caller|visitor|guest|buyer|human|agent|assistant|ai|bot|chatbot|support|rep|representative|operator";

/// Speaker names in many languages: `CUSTOMERS` for the customer, `MODELS` for the AI, `STAFF` for a person in support.
/// Each holds Latin-script names and then names in other scripts, where the ASCII `\b` does not work.
const CUSTOMERS: [&str; 2] = [
    "user|human|customer|kunde|kundin|(?:be)?nutzer|cliente|usuario|usuário|utilisateur|utente|klant|gebruiker|klient|kund|müşteri|pelanggan|khách hàng",
    "客户|客戶|顾客|顧客|用户|用戶|买家|お客様|お客さま|ユーザー|고객|사용자|клиент|клієнт|пользователь|покупатель|عميل|مستخدم|زبون|לקוח|ग्राहक|ลูกค้า|πελάτης|kullanıcı",
];
const MODELS: [&str; 2] = [
    "assistant|ai|bot|ki|ia|assistent|assistente|asistente|asystent|asistan",
    "助手|助理|机器人|機器人|アシスタント|ボット|챗봇|어시스턴트|ассистент|бот|مساعد|بوت|सहायक",
];
const STAFF: [&str; 2] = [
    "agente|agentin|mitarbeiter(?:in)?|berater(?:in)?|kundenservice|conseiller|conseillère|opérateur|operador|operatore|atendente|asesor|soporte|suporte|medewerker|konsultant|temsilci|agen|nhân viên",
    "客服|坐席|担当者?|オペレーター?|サポート|エージェント|상담원|상담사|оператор|агент|поддержка|وكيل|موظف|الدعم|נציג|एजेंट|เจ้าหน้าที่",
];

fn names([latin, other]: [&str; 2]) -> String {
    format!(r"\b(?:{latin})\b|(?u:{other})")
}

fn any_role() -> String {
    format!(r"(?:\b(?:{ROLES})\b|{})", [CUSTOMERS, MODELS, STAFF].map(names).join("|"))
}

define_patterns!(
    /// A serialised message: `{"role":"user","content":"hi"}`.
    static MESSAGE: Pattern = {
        let role = format!(
            r#"\b(?:role|type|from|sender|speaker|author)\\?["']?\s*[:=]\s*\\?["']?(?:{ROLES}|system|model|gpt)\b"#
        );
        let body = r#"\b(?:content|text|message|parts|value|body)\\?["']?\s*[:=]"#;
        Pattern::new(&format!("{role}[^}}]*?{body}|{body}[^}}]*?{role}"))
    };

    /// A chat template's marker for the start of a turn: `<|im_start|>user`.
    static TURN_MARKER: Pattern = Pattern::new(&format!(
        r"(?:<\|im_start\|>|<\|start_header_id\|>|<start_of_turn>)\s*(?:{ROLES}|system|model)\b|<\|(?:user|assistant|system)\|>|\b(?:Human|AI|System)Message\(content="
    ));

    /// A chat template that has a pair of tags.
    static TAG_PAIR: Pattern =
        Pattern::new(r"(?s)^(?:<s>\s*)?\[INST\].*\[/INST\]|<(?:user|human|customer)>.*<assistant>");

    /// A speaker's label, in order of preference: a short name at the start of a line, with an optional time and
    /// Markdown (`[10:01] Jane:`, `**Sam**:`), or a role anywhere (`Customer:`, `[Agent]`). They are anchored, because
    /// an unanchored DFA would track their bounded repeats from every start at once.
    static LABELS: [Pattern; 3] = {
        let time = r"[\[(]?(?:\d[\d/.-]{4,9}[T, ]{1,2})?\d\d?:\d\d(?::\d\d)?(?: ?[ap]m|Z)?[\])]?";
        let name = r"[a-z\x80-\xff][\w\x80-\xff.]{0,24}(?: [\w\x80-\xff.]{1,24})?";
        let colon = format!(r"\**(?: ?\([^()\n]{{1,30}}\)| {time})?\** ?:");
        let role = any_role();
        [
            format!(r"(?m)^[ \t>*-]*(?:{time}[ *-]*)?{name}(?: +{time}[ \r]*$|{colon})"),
            format!(r"(?:ال)?{role}{colon}|(?:\[|【){role}(?:\]|】)|{role}「"),
            format!(r"(?m)^[#* ]*{role}[*\r ]*$"),
        ]
        .map(|source| Pattern::new_anchored(&source))
    };

    static ROLE: Pattern = Pattern::new(&any_role());

    static CUSTOMER: Pattern = Pattern::new(&format!("^(?:ال)?(?:{})$", names(CUSTOMERS)));

    static MODEL: Pattern = Pattern::new(&format!("^(?:ال)?(?:{})$", names(MODELS)));

    static TIME_OF_DAY: Pattern = Pattern::new(r"\d:\d\d");

    /// Signs of direct speech, which a record would not have: first and second person, greetings and questions.
    static SPEECH: Pattern = Pattern::new(concat!(
        r"\b(?:(?-i:I)|i'm|i (?:want|need|am)|my|me|you|your|hi|hello|hey|thanks|sorry|sure|okay|one moment|",
        r"ich|mein\w*|mir|ihnen|hallo|danke|guten tag|je|j'ai|mon|vous|votre|bonjour|merci|hola|mi|quiero|necesito|",
        r"gracias|lo siento|meu|minha|quero|obrigad[oa]|desculpe|ciao|buongiorno|grazie|mio|vorrei|ik|mijn|jag|",
        r"merhaba|przepraszam|saya)\b|\?(?:\s|$)|？|؟|¿|olá|",
        "我|你|您|谢谢|抱歉|稍等|私|こんにちは|すみません|申し訳|ありがとう|ですか|ますか|たいです|んです|いたします|届きません|",
        "안녕|죄송|감사합니다|어요|아요|겠습니다|مرحب|أهلا|أريد|شكرا|آسف|عذرا|أعتذر|طلبي|שלום|אני|שלי|मेरा|मुझे|आप|नमस्ते|ครับ|ค่ะ|",
        r"(?u:здравствуйте|привет|извините|спасибо|хочу|(?:^| )(?:я|мой|мне|меня|вы|вам|ваш) )",
    ));
);

struct Turn {
    speaker: Vec<u8>,
    /// The label has a role or a time, so it is unlikely to be a field name.
    attributed: bool,
    /// The text after the label matches `SPEECH`.
    spoken: bool,
}

/// Whether the text is a pasted conversation.
pub fn is_transcript(text: &str) -> bool {
    // Normalise full-width colons, because `LABELS` would take their non-ASCII bytes as part of a name.
    let text = if text.contains('：') { Cow::Owned(text.replace('：', ":")) } else { Cow::Borrowed(text) };
    let brackets = if text.is_ascii() { 0 } else { text.matches(['【', '「']).count() };
    let text = text.as_bytes();
    // A fast path: every transcript format has at least two of these characters, and most other text has none.
    let marks = text.iter().filter(|byte| matches!(byte, b':' | b'\n' | b'<' | b'[' | b'='));
    marks.count() + brackets >= 2 && (is_message_dump(text) || is_dialogue(&turns(text)))
}

/// Whether the text holds serialised messages or a chat template. A marker must open the text or occur twice, so that
/// text that only mentions a marker does not match.
fn is_message_dump(text: &[u8]) -> bool {
    let opens_as_json = matches!(text.first(), Some(b'[' | b'{'));
    MESSAGE.find(text).is_some_and(|first| opens_as_json || MESSAGE.find_at(text, first.end).is_some())
        || TURN_MARKER
            .find(text)
            .is_some_and(|first| first.start == 0 || TURN_MARKER.find_at(text, first.end).is_some())
        || TAG_PAIR.is_match(text)
}

/// The byte ranges of the speakers' labels. A label starts at a line, at a role, or at a role's bracket or article.
fn find_labels(text: &[u8]) -> Vec<Range<usize>> {
    let line_starts = (0..text.len()).filter(|&index| text[index] != b'\n' && (index == 0 || text[index - 1] == b'\n'));
    let mut starts: Vec<_> = line_starts.collect();
    for role in iter::successors(ROLE.find(text), |role| ROLE.find_at(text, role.start + 1)) {
        let prefix = ["[", "【", "ال"].into_iter().find(|prefix| text[..role.start].ends_with(prefix.as_bytes()));
        starts.extend(prefix.map(|prefix| role.start - prefix.len()));
        starts.push(role.start);
    }
    starts.sort();
    let mut labels: Vec<Range<usize>> = Vec::new();
    for start in starts {
        if labels.last().is_none_or(|previous| previous.end <= start) {
            labels.extend(LABELS.iter().find_map(|label| label.find_at(text, start)));
        }
    }
    labels
}

fn turns(text: &[u8]) -> Vec<Turn> {
    let labels = find_labels(text);
    let ends = labels.iter().skip(1).map(|next| next.start).chain([text.len()]);
    let turn = |(label, end): (&Range<usize>, usize)| {
        let body = &text[label.end..end];
        let label = &text[label.clone()];
        let letters = label.iter().filter(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii());
        Turn {
            speaker: letters.map(u8::to_ascii_lowercase).collect(),
            attributed: ROLE.is_match(label) || TIME_OF_DAY.is_match(label),
            spoken: SPEECH.is_match(body),
        }
    };
    labels.iter().zip(ends).map(turn).collect()
}

fn is_dialogue(turns: &[Turn]) -> bool {
    let speech = || turns.iter().filter(|turn| turn.attributed && turn.spoken);
    let speakers: HashSet<_> = speech().map(|turn| &turn.speaker).collect();
    let model_answers = |pair: &[Turn]| {
        CUSTOMER.is_match(&pair[0].speaker) && MODEL.is_match(&pair[1].speaker) && pair.iter().any(|turn| turn.spoken)
    };
    speakers.len() >= 2
        || speech().count() >= 3
        || turns.windows(2).any(model_answers)
        || turns.windows(3).chain(turns.windows(4)).any(is_exchange)
}

/// Whether two speakers alternate. Repeated fields (`Order:`, `Total:`) alternate too, so speech or roles are also
/// needed.
fn is_exchange(turns: &[Turn]) -> bool {
    let alternate =
        turns.windows(3).all(|three| three[0].speaker == three[2].speaker && three[0].speaker != three[1].speaker);
    let spoken = turns.iter().filter(|turn| turn.spoken).count();
    let roles = || turns.iter().all(|turn| ROLE.is_match(&turn.speaker));
    alternate && (spoken >= 2 || ((spoken == 1 || turns.len() == 4) && roles()))
}

#[cfg(test)]
mod tests {
    use super::{super::testing::assert_all, *};

    #[test]
    fn conversations_are_found() {
        assert_all(
            is_transcript,
            true,
            &[
                "Customer: hi\nAgent: hello, how can I help?\nCustomer: I want my money back",
                "User: where is my order? Assistant: It shipped.",
                "Customer: refund Agent: which order Customer: 9f3c Agent: done",
                "**Customer:** hi\n**Agent:** hello",
                "**User**: hi\n\n**AI**: hello",
                "[10:01] Jane: where is it?\n[10:02] Sam: let me check",
                "Jane (10:01 AM): hi\nSam (10:02 AM): hello",
                "Jane Doe  10:01 AM\nhi\nSam  10:02 AM\nhello",
                "Jane: my parcel is lost\nSam: sorry about that\nJane: refund it",
                "[Customer] hi [Agent] hello",
                "Kunde: Wo ist mein Paket? Mitarbeiter: Ich sehe nach.",
                "Client : bonjour, rien reçu\nConseiller : je regarde",
                "客户：我的快递呢？客服：请稍等。客户：快点",
                "用户：我要退款 助手：好的",
                "【客户】我要退款【客服】您好",
                "お客様：荷物が届きません。オペレーター：申し訳ございません。",
                "王明：我的快递呢？\n小李：请稍等\n王明：快点",
                "العميل: أين طلبي؟ الموظف: آسف على التأخير",
                "Клиент: где мой заказ? Оператор: Здравствуйте, проверяю",
                "고객: 환불하고 싶어요\n상담원: 확인하겠습니다",
                "### User\nWhere is it?\n### Assistant\nShipped.",
                r#"[{"role":"user","content":"hi"}]"#,
                "Chat: [{'content': 'a', 'role': 'user'}, {'content': 'b', 'role': 'assistant'}]",
                "<|im_start|>user\nhi<|im_end|>",
                "[INST] refund [/INST] no",
                "[HumanMessage(content='a'), AIMessage(content='b')]",
            ],
        );
    }

    #[test]
    fn records_and_quotations_are_not() {
        assert_all(
            is_transcript,
            false,
            &[
                "Customer: Jane Doe\nOrder: 9f3c",
                "Kunde: Jo Weber\nMitarbeiter: Sam\nAuftrag: 9f3c",
                "客户：王明，订单：9f3c，客服：小李",
                "顧客：山田様\n担当：佐藤\n対応：返金してください",
                "Customer: Jane Doe\nAgent: Sam\nUser: jdoe",
                "Customer: \"I want my money back\"\nOrder: 9f3c\nAgent: Sam",
                "Agent: may not refund. Human: may approve up to 500.",
                "Order: 9f3c\nTotal: 740\nOrder: 77aa\nTotal: 20",
                "[10:01] ERROR: timeout\n[10:02] INFO: retry\n[10:03] ERROR: timeout",
                "Note: I could not verify her\nQuestion: can you approve it?",
                "Strip <|im_start|> and <|im_end|> from replies",
                r#"Set {"role": "user", "active": true}"#,
                "Call between 10:00 and 12:30, see https://shop.example/a?b=c",
            ],
        );
    }
}
