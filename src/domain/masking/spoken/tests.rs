//! Tests of masking in call transcripts. The examples are model-written, and use the card networks' test numbers.

use proptest::{prelude::*, sample::select};

use crate::domain::{
    masking::mask,
    wording::testing::{assert_all, seeded},
};

const ENGLISH: &str = "zero one two three four five six seven eight nine";

/// Replaces each digit in `template` with its word from `digit_words`, and puts `separator` between adjacent ones.
fn spell_digits(template: &str, digit_words: &str, separator: &str) -> String {
    let words: Vec<_> = digit_words.split(' ').collect();
    let (mut text, mut follows_digit) = (String::new(), false);
    for c in template.chars() {
        let is_digit = c.is_ascii_digit() || c == '*';
        text.push_str(if is_digit && follows_digit { separator } else { "" });
        text += &c.to_digit(10).map_or(c.to_string(), |digit| words[digit as usize].to_owned());
        follows_digit = is_digit;
    }
    text
}

#[track_caller]
fn assert_masked(cases: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) {
    for (text, expected) in cases {
        assert_eq!(mask(text.as_ref()).as_deref(), Some(expected.as_ref()), "{}", text.as_ref());
        assert_eq!(mask(expected.as_ref()), None, "{}", expected.as_ref());
    }
}

#[test]
fn a_card_in_words_is_masked_in_every_language_and_case() {
    for (digit_words, separator) in [
        (ENGLISH, " "),
        (ENGLISH, ", "),
        (ENGLISH, "-"),
        ("oh one two three four five six seven eight nine", " "),
        ("null eins zwo drei vier fünf sechs sieben acht neun", " "),
        ("zéro un deux trois quatre cinq six sept huit neuf", " "),
        ("cero uno dos tres cuatro cinco seis siete ocho nueve", " "),
        ("zero um dois três quatro cinco meia sete oito nove", " "),
        ("ноль один два три четыре пять шесть семь восемь девять", " "),
        ("صفر واحد اثنان ثلاثة أربعة خمسة ستة سبعة ثمانية تسعة", " "),
        ("शून्य एक दो तीन चार पांच छह सात आठ नौ", " "),
        ("零 幺 二 三 四 五 六 七 八 九", ""),
        ("ゼロ いち に さん よん ご ろく なな はち きゅう", ""),
        ("공 일 이 삼 사 오 육 칠 팔 구", ""),
    ] {
        for digit_words in [digit_words.to_owned(), digit_words.to_uppercase()] {
            let spell = |template| spell_digits(template, &digit_words, separator);
            assert_masked([
                (spell("4012888888881881"), spell("************1881")),
                (spell("Use 3782, 822463, 10005."), spell("Use ****, ******, *0005.")),
                (spell("6011000990139424"), spell("************9424")),
            ]);
        }
    }
}

#[test]
fn fillers_and_turns_do_not_hide_a_number() {
    let cases = [
        ("4111 1111 uh 1111 1111", "**** **** uh **** 1111"),
        ("4111, um, 1111... 1111 and then 1111", "****, um, ****... **** and then 1111"),
        ("card is, er, 41 sorry 11111111 — hold on — 111111", "card is, er, ** sorry ******** — hold on — **1111"),
        ("4111 1111\nAgent: Mm-hmm.\nCaller: 1111 1111", "**** ****\nAgent: Mm-hmm.\nCaller: **** 1111"),
        ("4111 uhhhh 1111 [noise] 1111 (coughs) 1111", "**** uhhhh **** [noise] **** (coughs) 1111"),
        (
            "card 4111 1111, where is it, 1111\nTom: okay\nAna: 1111",
            "card **** ****, where is it, ****\nTom: okay\nAna: 1111",
        ),
        ("card 4111 1111 and 1111 1111", "card **** **** and **** 1111"),
        (
            "4242 4242, next four are 4242, last four digits 4242",
            "**** ****, next four are ****, last four digits 4242",
        ),
        ("ssn is 1234 uh 56789 one moment", "ssn is **** uh *6789 one moment"),
        ("482 uh 913 is my verification code", "[masked] is my verification code"),
        ("4111 1112, sorry, 1111 1111 1111", "**** ****, sorry, **** **** 1111"),
        ("4111 11, no, sorry, 4111 1111 uh 1111 1111", "**** **, no, sorry, **** **** uh **** 1111"),
        ("Oh, 4111 1111, oh, sorry, 1111 1111", "*, **** ****, *, sorry, **** 1111"),
        ("4242 uh 4242 4242 4242 1227, 123", "**** uh **** **** 4242 1227, 123"),
        ("my social is, uh, 123456789.", "my social is, uh, *****6789."),
        ("123, uh, 45, 6789", "***, uh, **, 6789"),
        ("my PIN is, um, 7391.", "my PIN is, um, [masked]."),
        ("the CVV is 73, uh, 9 and the name is Ana", "the CVV is [masked] and the name is Ana"),
        ("Agent: And the security code?\nCaller: It's 739.", "Agent: And the security code?\nCaller: It's [masked]."),
        ("I got a text with the code 482 uh 913", "I got a text with the code [masked]"),
        ("the one-time password is 482 uh 913", "the one-time password is [masked]"),
    ];
    let spell = |template| spell_digits(template, ENGLISH, " ");
    assert_masked(cases.map(|(text, expected)| (spell(text), spell(expected))));
    assert_masked(cases);
    assert_masked([
        ("4111 1111\n**Agent:** ok\n**Caller:** 1111 1111", "**** ****\n**Agent:** ok\n**Caller:** **** 1111"),
        ("4111 1111\n[00:12] Speaker 2: 1111 1111", "**** ****\n[00:12] Speaker 2: **** 1111"),
        (
            "The PIN is 7391, one moment. CVV 123. One second.",
            "The PIN is [masked], one moment. CVV [masked]. One second.",
        ),
    ]);
}

#[test]
fn compound_numbers_are_read_as_their_digits() {
    let repeat = |words: &str, count: usize| vec![words; count].join(" ");
    for pair in ["forty-two", "Forty Two", "zweiundvierzig", "quarante-deux", "cuarenta y dos", "quarenta e dois"] {
        assert_masked([(repeat(pair, 8), format!("{} {pair} {pair}", repeat("**", 6)))]);
    }
    assert_masked([
        ("four triple one, double one double one, 1111, one triple one", "* ***, ** **, ****, one triple one"),
        ("triple five triple five double five quadruple five double four 44", "*** *** ** **** double four 44"),
        ("four triple one triple one triple one triple one triple one", "* *** *** *** **1 triple one"),
        ("4111 one one one one 11 eleven 1111", "**** * * * * ** ** 1111"),
        ("four thousand, double oh double oh, 0000, oh oh oh two", "****, ** **, ****, oh oh oh two"),
        (
            "fifty-one oh five, one oh five one, oh five ten, fifty-one hundred",
            "** * *, * * * *, * * **, fifty-one hundred",
        ),
        ("four thousand one hundred and eleven, 1111 1111 1111", "****, **** **** 1111"),
        ("soixante, onze 00 zéro neuf quatre-vingt-dix treize 94 24", "**, ** ** * * ** ** 94 24"),
        ("SSN one twenty-three, forty-five, sixty-seven eighty-nine", "SSN * **, **, sixty-seven eighty-nine"),
        ("one two three four five six seven eight nine is my SSN", "* * * * * six seven eight nine is my SSN"),
        ("PIN twelve thirty-four", "PIN [masked]"),
        ("cvv: double oh seven", "cvv: [masked]"),
        ("验证码是四八二九一三", "验证码是[masked]"),
    ]);
}

#[test]
fn ordinary_numbers_in_words_stay() {
    assert_all(
        |text| mask(text).is_some(),
        false,
        &[
            "It was four thousand one hundred and eleven dollars and forty-two cents.",
            "March twenty-first, nineteen eighty-four, or, uh, twenty twenty-seven",
            "Call four one five, five five five, oh one three two.",
            "one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, thirteen, fourteen, fifteen",
            "I entered the PIN three times, and the OTP expired after three hundred seconds.",
            "PIN one hundred times",
            "The CVV is three digits. One moment.",
            "My PIN? Oh, one second.",
            "Ship to MG Road, PIN five six zero zero zero one",
            "error code five zero zero one two three",
            "The card ends in 4242, the order is 4242, and it costs 4242 or 4242.",
            "I need 4111, 1111, 1111 and 1111.",
            "$41.11, uh, $11.11, uh, $11.11, uh, $11.11",
        ],
    );
    let templates = [
        "4242 4242 uh 4242 4241",
        "my order number is, uh, 4242 4242 uh 4242 4242",
        "Tracking number: 9400 4242 uh 4242 4242 4242 90",
        "the order is 123, 45, uh, 6789",
        "my phone number is 123456789",
        "the account is 123456789",
    ];
    let texts = templates.map(|template| spell_digits(template, ENGLISH, " "));
    assert_all(|text| mask(text).is_some(), false, &templates);
    assert_all(|text| mask(text).is_some(), false, &texts.each_ref().map(String::as_str));
}

const GAPS: &[&str] = &[" ", " ", " ", ", ", "-", " uh ", ", um, ", "... ", " and then ", ", sorry, ", ". "];

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, ..seeded() })]

    #[test]
    fn any_valid_card_is_masked_in_any_mix_of_words_and_fillers(
        body in "(4[0-9]|5[1-5])[0-9]{13}",
        styles in prop::collection::vec((select(GAPS), any::<bool>()), 16),
    ) {
        let cards = (0..10).map(|check_digit| format!("{body}{check_digit}"));
        let card = cards.into_iter().find(|card| super::is_card_number(card.as_bytes())).unwrap();
        let (mut text, mut expected) = ("Use uh".to_owned(), "Use uh".to_owned());
        for (index, (gap, is_word)) in styles.into_iter().enumerate() {
            let digit = &card[index..=index];
            let spoken = if is_word || index == 0 { spell_digits(digit, ENGLISH, "") } else { digit.to_owned() };
            text.extend([gap, &spoken]);
            expected.extend([gap, if index < 12 { "*" } else { &spoken }]);
        }
        prop_assert_eq!(mask(&text), Some(expected));
    }

    #[test]
    fn masking_a_transcript_is_idempotent(
        text in "((four two|forty-two|4242|double one|oh|um|uh|sorry|and|card|ssn|pin|123 45|四二|\\*\\*)(, | |\n)){1,60}"
    ) {
        prop_assert_eq!(mask(&text).and_then(|masked| mask(&masked)), None);
    }
}
