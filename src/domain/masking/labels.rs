//! The vocabulary for `labelled.rs`: labels that introduce a secret, and words that show that no secret follows.

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Password,
    /// A passphrase or seed phrase: several words, with no quotes around them.
    Phrase,
    /// A PIN, a CVV or a one-time code.
    Code,
    /// The word "code" alone, which labels a secret only if nearby text is about signing in.
    BareCode,
    /// An API key or a token.
    Key,
}

pub const LABELS: [(Kind, &str); 5] = [
    (
        Kind::Password,
        concat!(
            r"pass(?:w(?:or)?d|wort|code|[ _-]?phrase)|(?:\b|_)(?:pass|pwd?|psk|mdp|clave|senha)\b|kennwort|mot de passe",
            r"|contrase(?:ñ|Ñ|n)a|palavra-passe|wachtwoord|hasło|lösenord|şifre(?:m|si)?|kata sandi|(?u:пароль)",
            r"|密码|密碼|口令|パスワード|비밀번호|كلمة (?:المرور|السر)|पासवर्ड|security answer",
        ),
    ),
    (Kind::Phrase, r"pass[ _-]?phrase|(?:seed|recovery|backup|secret)[ _-]?(?:phrase|words)|mnemonic"),
    (
        Kind::Code,
        concat!(
            r"(?:\b|_)(?:m?pin(?:[ _-]?(?:code|number))?|puk|cv[vcn]2?|ccv|csc|t?otp|2fa|mfa)(?:[ _-]?code)?",
            r"|(?:security|verification|verify|recovery|backup|one[ -]time|two[ -](?:factor|step)|sms|log-?in|sign[ -]in",
            r"|authenticat(?:or|ion)|reset|access|unlock|door|gate|alarm|lockbox|digit)[ _-]?codes?",
            r"|(?:bestätigungs|sicherheits|verifizierungs|einmal|sms-|wiederherstellungs|verificatie)code|geheimzahl|passcode|digits on the back|ＣＶＶ|ＣＶＣ",
            r"|prüf(?:nummer|ziffer)|\b(?-i:TAN)\b|cryptogramme(?: visuel)?",
            r"|code (?:de (?:vérification|sécurité|récupération|connexion)|secret|confidentiel|à usage unique|sms)",
            r"|c(?:ó|o)digo (?:de (?:verifica|seguridad|segurança|recupera|acceso|acesso|un solo uso)(?:ci(?:ó|o)n|ção)?|sms)",
            r"|codice (?:di )?(?:verifica|sicurezza)|(?u:код подтверждения|код из смс|пин(?:-код)?)",
            r"|验证码|驗證碼|安全码|动态码|(?:認証|確認|セキュリティ)コード|暗証番号|인증 ?번호|رمز التحقق|ओटीपी",
        ),
    ),
    (Kind::BareCode, r"\b(?:code|c(?:ó|o)digo)"),
    (
        Kind::Key,
        concat!(
            r"(?:api|access|secret|private|signing|encryption|master|account|subscription|auth|app|recovery|licen[cs]e)",
            r"[ _-]?key(?:[ _-]?base)?|(?-i:[A-Z]_KEY)|(?:the|my|our|your) key|session cookie|secret|token|credentials?|\b(?:jsessionid|phpsessid|sessionid)",
            r"|api-schlüssel|clé (?:d')?api|(?:clave|chave) (?:de |da )?api|密钥|令牌|apiキー|トークン",
        ),
    ),
];

/// A label that follows its code, as in "482913 is your verification code".
pub const CODE_LABEL_AFTER: &str =
    r" is (?:your|my|the|her|his) (?:\w+ )?(?:otp|pin|cvv|(?:verification|security|login|2fa|one-time) code)\b";

/// Verbs that join a label to its value.
pub const VERBS: &str = "is|was|are|to|as|be|ist|lautet|war|est|c'est|es|era|é|è|это|هي|هو|है";

/// Words that describe a password and are not its value, as in "the password is expired" or "password: too short".
pub const REMARKS: &str = concat!(
    r"\w{3,}(?:ed|ing|ble|ly)|(?:in)?(?:correct|valid|secure|active)\w{0,2}|wrong|right|fine|good|bad|ok(?:ay)?|weak|strong",
    r"|short|long|old|new|same|different|empty|blank|null|nil|none|true|false|yes|no|not|n/a|unknown|string|reset|set",
    r"|lost|gone|forgotten|stolen|broken|hidden|sent|used|shown|given|known|safe|private|secret|mandatory|optional|due",
    r"|case-sensitive|temporary|current|error|failure|mismatch|unset|is|was|has|must|should|can|can't|cannot|does|too",
    r"|the|an?|my|your|this|that|it|in|on|at|be|please|see|still|now|there|here|change|update|expire|login|work|match",
    r"|continue|proceed|them|him|her|me|customers?|users?|falsch|abgelaufen|ungültig|vergessen|gesperrt|expiré|oublié",
    r"|(?:expir|olvid|caduc|bloque|err|inválid|incorret)[a-z]*",
);

/// Words that suggest a sign-in code, as in "I got a text with the code".
pub const SIGNING_IN: &str = r"\b(?:sms|text(?:ed)?|2fa|mfa|authenticator|verif\w+|log ?in|sign[ -]?in|received|got|sent|e?mailed|reçu|recib\w+|receb\w+|erhalten|lleg\w*|(?:my|ihr|mein) code)\b";

/// Words before "code" that show that it is not a secret, as in "error code" or "promo code".
pub const OTHER_CODES: &str = concat!(
    r"(?:err(?:or)?|status|exit|fault|failure|response|reason|decline|promo\w*|discount|coupon|voucher|referral|zip|post(?:al)?",
    r"|area|country|sort|product|item|tracking|booking|confirmation|order|return|reference|with|returned|http|hs|tax)[ _-]$",
);

/// Words before "token" or "key" that show that it is not a secret, as in "page token" or "idempotency key".
pub const OTHER_KEYS: &str =
    r"(?:page|next|continuation|sync|idempotency|public|publishable|cache|partition|unexpected)[ _-]?\w?$";

/// Words that suggest a postal address, where "PIN" means India's postal code.
pub const ADDRESS: &str = r"\b(?:address|postal|deliver\w*|ship\w*|road|street|nagar|area|india|delhi|mumbai|bengaluru|bangalore|chennai|pune|kolkata|hyderabad)\b";
