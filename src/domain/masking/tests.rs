//! Tests of masking. The credentials are assembled at run time, so that secret scanners do not flag this file.

use proptest::{prelude::*, sample::select};

use super::*;
use crate::domain::wording::testing::{assert_all, seeded};

fn random(length: usize) -> String {
    let alphabets = ["qwzxkvjh", "739482", "RTPLMNB"];
    (0..length).map(|at| alphabets[at % 3].chars().cycle().nth(at * 5 / 3).unwrap()).collect()
}

/// Texts with `§` in the place of a secret, and that secret.
fn secrets() -> Vec<(&'static str, String)> {
    let mut all = Vec::new();
    let mut add = |secret: String, texts: &[&'static str]| all.extend(texts.iter().map(|text| (*text, secret.clone())));
    add(
        format!("{}!{}", random(5), random(4)),
        &[
            "password: §",
            "his new password, §, fails",
            "creds admin:§",
            "My password is §.",
            "my password's §",
            "the password for the portal is § and it fails",
            "changed the password to §",
            "logged in with password § twice",
            "**Password:** §",
            "user ana, pw §",
            r#"{"password":"§","user":"ana"}"#,
            r#"{\"newPassword\": \"§\"}"#,
            "{'passwd': '§'}",
            "PGPASSWORD=§ psql",
            "DB_PASS=§",
            "login --password § --force",
            "Server=db;Pwd=§;Port=1",
            "<password>§</password>",
            "curl -u ana:§ localhost",
            "mysql -u root -p§ shop",
            "postgres://app:§@db.example/shop",
            "redis://:§@cache.example",
            "Mein Passwort lautet §",
            "mot de passe : §",
            "mi contraseña es §",
            "minha senha é §",
            "我的密码是§，请帮忙",
            "パスワードは§です",
            "Пароль: §",
            "비밀번호는 §입니다",
        ],
    );
    add(["sun", "flower"].concat(), &["my password is §", "password=§", "Password: §\nThanks"]);
    add(["maple", "horse", "battery", "staple"].join(" "), &["passphrase: §", "the seed phrase is §."]);
    add(
        482_913.to_string(),
        &[
            "OTP §",
            "the code from the authenticator app is §",
            "Ihr Code lautet §",
            "Le code reçu par SMS est §",
            "el código que me llegó es §",
            "the verification code is §.",
            "2FA code: §",
            "one-time password §",
            "§ is your verification code",
            "I got a text with the code §",
            "The verification code I received was §",
            r#"{"otp":§}"#,
            "Bestätigungscode: §",
            "le code de vérification est §",
            "código de verificación: §",
            "código de verificação é §",
            "验证码§",
            "認証コードは§です",
        ],
    );
    add(
        7391.to_string(),
        &[
            "my PIN is §",
            "passcode §",
            "the digits on the back are §",
            "ＣＶＶ：§",
            "PIN code §",
            "cvv§",
            "CVC: §",
            "security code on the back is §",
            "暗証番号は§",
        ],
    );
    add(format!("{0}-{0}, {0}-{0}", random(5)), &["recovery codes: §"]);
    add(
        random(32),
        &[
            "401 with Authorization: Bearer §",
            r#"{\"Authorization\":\"Basic §\"}"#,
            "Authorization: Token §",
            "x-api-key: §",
            "the key is §",
            "session cookie §",
            "our API key is §.",
            "STRIPE_KEY=§",
            r#"{"client_secret": "§"}"#,
            "deploy --token §",
            "AccountKey=§;Suffix=a",
            "https://app.example/r?token=§&lang=en",
            "https://app.example/reset-password/§",
            "https://§@git.example/a.git",
            "https://files.example/a?X-Amz-Signature=§",
            "https://app.example/cb?code=§",
        ],
    );
    for prefix in ["sk|_live_", "sk|-proj-", "gh|p_", "xo|xb-", "gl|pat-", "AI|za", "wh|sec_", "sh|pat_", "h|f_"] {
        add(prefix.replace('|', "") + &random(30), &["It rejects § again."]);
    }
    add(["AK", "IA", &random(16).to_uppercase()].concat(), &["uses §"]);
    add(format!("ey{}{}.{1}.{1}", 'J', random(20)), &["got § back"]);
    add(format!("sid={}; theme=dark", random(20)), &["Cookie: §"]);
    add(format!("T01/B02/{}", random(24)), &["POST https://hooks.slack.com/services/§ failed"]);
    let edge = |word: &str| format!("-----{word} RSA {} KEY-----", "PRIVATE");
    add(format!("{}\n{}\nAb==\n{}", edge("BEGIN"), random(64), edge("END")), &["Here: § Thanks"]);
    add(format!("{}\\n{}", edge("BEGIN"), random(40)), &["§... (cut)"]);
    all
}

#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "password reset failed", "the password is expired", "The password is incorrect.", "Password: required", "I forgot my password.",
    "password must be 12 characters", "The password is too short", "Send a password reset link to ana@shop.example",
    "password changed 2027-01-04", "Reset the password for order 48213", "password was changed on Monday", "passwordless login",
    r#"{"password": "is required"}"#, r#"{"password":null}"#, "password: ********", "password=${DB_PASSWORD}", "password: [REDACTED]",
    "wrong password 3 times", "Send the password to ana@shop.example", "error: INVALID_PASSWORD", "password: TOO_SHORT",
    "Das Passwort ist abgelaufen.", "le mot de passe est incorrect", "la contraseña es incorrecta", "a senha é inválida",
    "密码错误", "パスワードを忘れました", "验证码已过期", "boarding pass BA2490X", "passport number X1234567",
    "the passphrase is not the one on file", "PIN code 560001", "Ship to MG Road, PIN 560001", "pincode: 400 001", "the PIN is blocked",
    "PIN entered 3 times", "spinning 1200 rpm", "pink 1234", "CVV check failed", "CVV mismatch on order 4821", "OTP expired after 300 seconds",
    "verification code was not received", "2FA enabled 2027-01-04", "error code 500123", "login failed with error code 500123",
    "promo code SAVE20", "I got the discount code 202712", "zip code 94107", "confirmation code ABC123", "status code 401",
    "the token is expired", "token tok_1Nv0a2Bc3De4Fg5H", "next_page_token=Ab12Cd34Ef56Gh78", "max_tokens: 4096", "API key is invalid",
    "Bearer token missing", "Authorization: required", "Return authorization: RMA-20418", "Basic subscription", "cookies are disabled",
    "IMEI 356938035643809", "DE89 3704 0044 0532 0130 00", "1Z999AA10123456784", "order 112-1234567-1234567", "SK-2027-000123",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8", "550e8400-e29b-41d4-a716-446655440000", "https://shop.example:8443/o?id=4821&code=SAVE20",
    "Send the verification code to 415-555-0132", "refund for my order 4242424242424242", "sizes 10 42 42 42 42 42 42 42 42 44",
];

#[test]
fn a_credential_is_replaced_and_its_sentence_stays() {
    let masked = secrets().into_iter().map(|(text, secret)| (text, mask(&text.replace('§', &secret))));
    let wrong: Vec<_> = masked.filter(|(text, masked)| *masked != Some(text.replace('§', MASK))).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_card_is_masked_in_any_digits_and_spacing() {
    let card = "4242".repeat(4);
    for zero in ['0', '０', '٠', '۰', '०'] {
        let digits: Vec<_> = card.chars().filter_map(|c| char::from_u32(u32::from(zero) + c.to_digit(10)?)).collect();
        for (size, separator) in
            [(4, " "), (4, "\u{3000}"), (4, "\n"), (4, " / "), (4, "－"), (2, " "), (1, " "), (8, "-")]
        {
            let written = digits.chunks(size).map(String::from_iter).collect::<Vec<_>>().join(separator);
            for lead in ["", "given over the phone ", "Use this for the order: ", "I placed an order. "] {
                let masked = mask(&format!("{lead}{written}")).unwrap_or_default();
                assert_eq!(masked.chars().filter(|c| c.is_numeric()).count(), 4, "{lead}{written}");
            }
        }
    }
}

#[test]
fn harmless_text_stays_whole() {
    assert_all(|text| mask(text).is_some(), false, HARMLESS);
}

#[test]
fn a_quote_is_masked_before_it_is_cut() {
    let text = format!("{} Bearer {}", "a".repeat(188), random(32));
    assert!(quote(&text).ends_with(" Bearer [mas"));
}

#[test]
fn a_long_chain_of_labels_is_masked_within_the_pass_limit() {
    for link in ["passcode1", "pw:]", "_pw:pass"] {
        let masked = mask(&link.repeat(2_000)).unwrap();
        assert_eq!(mask(&masked), None, "{link}");
    }
}

fn piece() -> impl Strategy<Value = String> {
    let secrets: Vec<_> = secrets().iter().map(|(text, secret)| text.replace('§', secret)).collect();
    prop_oneof![select(secrets), select(HARMLESS).prop_map(String::from), "[ :=\"'\\\\*é密0-9]{0,4}", "(4242 ){1,5}"]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, ..seeded() })]

    #[test]
    fn masked_text_has_nothing_left_to_mask(pieces in prop::collection::vec(piece(), 1..6), joint in "[ \n,]?") {
        if let Some(masked) = mask(&pieces.join(&joint)) {
            prop_assert_eq!(mask(&masked), None);
        }
    }
}
