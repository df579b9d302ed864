//! Finds credentials by their format, or by their position in a header, a URL or a command line.

use std::ops::Range;

use super::labels::CODE_LABEL_AFTER;
use crate::domain::pattern::{Pattern, PatternSet, define_patterns};

/// A credential's format. `lead`, `secret` and `trail` together match the whole of it, and the secret must pass
/// `check`.
struct Shape {
    trigger: Trigger,
    /// The text before the secret. `Trigger::Prefix` is put in front of it.
    lead: &'static str,
    secret: &'static str,
    /// How many bytes at the end of `lead` belong to the secret, as a look-ahead.
    look_ahead_bytes: usize,
    /// The text after the secret.
    trail: &'static str,
    check: fn(&[u8]) -> bool,
}

/// What makes masking try a shape.
enum Trigger {
    /// The text that precedes `lead`. The shape is tried at each match, so an attempt that fails must not be able to
    /// read past many later matches.
    Prefix(&'static str),
    /// Like `Prefix`, for a shape whose own patterns match this text again.
    Start(&'static str),
    /// Text that is somewhere in every match. If it occurs, the whole text is searched for the shape once.
    Keyword(&'static str),
}

use Trigger::{Keyword, Prefix, Start};

impl Shape {
    const fn new(trigger: Trigger, lead: &'static str, secret: &'static str, check: fn(&[u8]) -> bool) -> Self {
        Self { trigger, lead, secret, look_ahead_bytes: 0, trail: "", check }
    }

    fn get_trigger(&self) -> &'static str {
        let (Prefix(source) | Start(source) | Keyword(source)) = self.trigger;
        source
    }

    fn compile(&self) -> CompiledShape {
        let prefix = if let Prefix(prefix) = self.trigger { prefix } else { "" };
        let lead = format!("(?:{prefix})(?:{})", self.lead);
        let compile_whole = if let Keyword(_) = self.trigger { Pattern::new } else { Pattern::new_anchored };
        CompiledShape {
            whole: compile_whole(&format!("{lead}(?:{}){}", self.secret, self.trail)),
            lead: Pattern::new_anchored(&lead),
            trail: Pattern::new(&format!("{}$", self.trail)),
        }
    }
}

/// A word boundary, or a JSON escape for a line break or a tab.
macro_rules! boundary {
    () => {
        r"(?:\\[nt]|\b)"
    };
}

/// Vendors' prefixes that are distinctive enough for a key of 8 more characters.
macro_rules! long_prefixes {
    () => {
        concat!(
            r"(?-i:[sr]k_(?:live|test|prod)_|whsec_|gh[pousr]_|github_pat_|gl(?:pat|rt|dt)-|glsa_|xox[a-z][-.]|xapp-",
            r"|shp(?:at|ss|ca|pa)_|sq0(?:atp|csp)-|do[opr]_v1_|lin_api_|sntry[su]_|GOCSPX-|xkeysib-|dckr_pat_|PMAK-",
            r"|NRAK-|pat-(?:na|eu)\d-)",
        )
    };
}

/// Vendors' prefixes that need a key of 20 more characters.
macro_rules! short_prefixes {
    () => {
        r"(?-i:sk[-_]|hf_|npm_|pypi-|gsk_|xai-|pplx-|r8_|ntn_|sbp_|hvs\.|ya29\.|AIza|ATATT|EAAA)"
    };
}

const SHAPES: [Shape; 16] = [
    // A private key, whose end may have been cut off.
    Shape::new(
        Start("-{3,5} ?BEGIN "),
        "",
        concat!(
            r"-{3,5} ?BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{3,5}",
            r"(?:(?:\s|\\{1,4}[nr])*(?:(?:Proc-Type|DEK-Info|Version): [\w,.-]+|(?:[a-z\d+/=]|\\/){10,}))+",
            r"(?:(?:[a-z\d+/=.\s\\]){0,40}-{3,5} ?END [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{3,5})?",
        ),
        any,
    ),
    // An API key with a vendor's prefix, such as `sk_live_`, `ghp_` or `AKIA`.
    Shape::new(
        Start(concat!(
            boundary!(),
            "(?:",
            long_prefixes!(),
            "|",
            short_prefixes!(),
            r"|(?-i:A[KS]IA|SG\.|SK|key-|dapi))"
        )),
        boundary!(),
        concat!(
            long_prefixes!(),
            r"[\w-]{8,}|",
            short_prefixes!(),
            r"[\w=-]{20,}|(?-i:A[KS]IA[A-Z\d]{16}\b|SG\.[\w-]{16,}\.[\w-]{16,}|(?:SK|key-|dapi)[a-f\d]{32}\b)",
        ),
        is_random,
    ),
    // A Mailchimp key, which has a suffix and no prefix.
    Shape::new(Keyword(r"-us\d"), boundary!(), r"(?-i:[a-f\d]{32}-us\d\d?\b)", is_random),
    // A JWT, whole or cut short.
    Shape::new(
        Keyword("(?-i:eyJ)"),
        "",
        r"(?-i:eyJ(?:[\w-]{8,}(?:\.[\w-]{4,}){2,4}|(?:hbGci|0eXAi)[\w-]{4,}(?:\.[\w-]+)*))",
        any,
    ),
    // `Bearer TOKEN`.
    Shape::new(Prefix("bearer"), ":? +|%20", r"[\w~+/=|-]{6,}(?:\.[\w~+/=-]+)*", is_random),
    // `Authorization: Token TOKEN`, also inside JSON.
    Shape::new(
        Prefix("authorization"),
        r#"[\\"']*(?: header)? ?(?:=>|[:=])[ \\"'\[]*(?:[a-z-]{3,10} +)?"#,
        r"[\w~+/=-]{8,}(?:[.:][\w~+/=-]+)*",
        is_opaque,
    ),
    // `Basic BASE64`.
    Shape::new(Prefix(r"\b(?-i:Basic) "), " *", r"[a-z\d+/]{12,}={0,2}", is_opaque),
    // `Cookie: sid=VALUE; theme=dark`, or curl's `--cookie` and `-b`.
    Shape::new(
        Keyword("cookie| -b"),
        r#"(?:cookies?[\\"']* ?[:=]|--cookie| -b)[ \\"'\[]*"#,
        r#"[\w.-]+=[^\s;"'\\]+(?:; ?[\w.-]+=[^\s;"'\\]*)*"#,
        any,
    ),
    // The password in a URL or a connection string: `postgres://app:PASSWORD@host`.
    Shape { trail: r"@[\w\[]", ..Shape::new(Prefix(r":\\?/\\?/"), r#"[^\s/:"]{0,100}:"#, r#"[^\s/"]{1,200}"#, any) },
    // A token as the user name in a URL: `https://TOKEN@host`.
    Shape { trail: "@", ..Shape::new(Prefix("://"), "", r"[\w-]{20,}", is_random) },
    // A query parameter: `?token=TOKEN`, `&X-Amz-Signature=SIGNATURE`.
    Shape::new(
        Keyword("(?:token|signature|secret|key|sig|auth|jwt|oobcode|session|sid)="),
        r"[?&#](?:amp;)?(?:[\w-]{0,20}(?:token|signature|secret|api[_-]?key)|key|sig|auth|jwt|oobcode|session|sid)=",
        r"[\w%~+/=-]{6,}(?:\.[\w%~+/=-]+)*",
        is_random,
    ),
    // A sign-in link: `/reset-password/TOKEN`, `?code=TOKEN`. The minimum of 16 characters spares promotion codes.
    Shape::new(
        Keyword("[?&]code=|[a-z_/-]reset|/(?:magic|verify|activate|invite|login)"),
        concat!(
            r"[?&]code=|/(?:[a-z_-]{0,12}reset[a-z_-]{0,12}|magic[a-z_-]{0,6}|verify(?:-email)?|activate|invite|login)",
            r"(?:/(?:[\w-]{1,8}/)?|\?\w{1,8}=)",
        ),
        r"[\w%-]{16,}",
        is_opaque,
    ),
    // The path of a Slack, Discord, Teams or Zapier webhook: `hooks.slack.com/services/PATH`.
    Shape::new(
        Prefix(concat!(
            r"hooks\.slack\.com\\?/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks",
            r"|webhook\.office\.com/webhookb2|hooks\.zapier\.com/hooks/catch",
        )),
        r"\\?/",
        r"(?:[\w/@-]|\\/){12,}",
        any,
    ),
    // `curl -u ana:PASSWORD`, `creds admin:PASSWORD`.
    Shape::new(
        Prefix(r"\s(?-i:-u|--user)[ =]?|\b(?:credentials|creds)(?: are|:)? "),
        r#"[\\"']*[\w.@/+-]+:"#,
        r#"[^\s"'\\/][^\s"'\\]*"#,
        any,
    ),
    // `mysql -pPASSWORD`, `sshpass -p PASSWORD`, `redis-cli -a PASSWORD`.
    Shape {
        look_ahead_bytes: 4,
        ..Shape::new(
            Start(r"\b(?:mysql(?:dump)?|sshpass|redis-cli) "),
            r#"(?:mysql(?:dump)? [^\n]{0,80}?(?-i:-p)|sshpass -p ?|redis-cli [^\n]{0,60}?-a )["']?[^\s"'-][^\s"']{3}"#,
            r#"[^\s"']*"#,
            is_random,
        )
    },
    // A code before its label: `482913 is your verification code`.
    Shape { trail: CODE_LABEL_AFTER, ..Shape::new(Keyword(r"\d is (?:your|my|the|her|his) "), r"\b", r"\d{4,8}", any) },
];

struct CompiledShape {
    whole: Pattern,
    lead: Pattern,
    trail: Pattern,
}

define_patterns!(
    static COMPILED_SHAPES: [CompiledShape; SHAPES.len()] = SHAPES.each_ref().map(Shape::compile);
    static TRIGGERS: PatternSet = PatternSet::new(&SHAPES.each_ref().map(Shape::get_trigger));
);

/// The byte ranges of the secrets in `text` that have a known shape.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    TRIGGERS.visit_matches(text, |index, start| collect_secrets(index, text, start, &mut secrets));
    secrets
}

/// Appends to `secrets` what `SHAPES[index]` finds for its trigger at `start`. Returns the offset before which its
/// other triggers can be skipped.
fn collect_secrets(index: usize, text: &str, start: usize, secrets: &mut Vec<Range<usize>>) -> usize {
    let (shape, compiled, text) = (&SHAPES[index], &COMPILED_SHAPES[index], text.as_bytes());
    let mut collect = |whole: Range<usize>| {
        let lead = compiled.lead.find_at(&text[..whole.end], whole.start);
        let trail = compiled.trail.find_at(&text[..whole.end], whole.start);
        let secret = lead.zip(trail).map(|(lead, trail)| lead.end - shape.look_ahead_bytes..trail.start);
        secrets.extend(secret.filter(|secret| text.get(secret.clone()).is_some_and(shape.check)));
        whole.end
    };
    if let Keyword(_) = shape.trigger {
        compiled.whole.find_iter(text).for_each(|whole| _ = collect(whole));
        return text.len();
    }
    compiled.whole.find_at(text, start).map_or(start + 1, collect)
}

fn any(_: &[u8]) -> bool {
    true
}

/// Whether the value is unlike an ordinary word: it has a digit, or an upper-case letter after a lower-case one.
pub fn is_random(value: &[u8]) -> bool {
    let pairs = value.iter().zip(value.get(1..).unwrap_or_default());
    has_byte(value, |byte| byte.is_ascii_digit())
        || pairs
            .fold(false, |found, (first, second)| found | (first.is_ascii_lowercase() & second.is_ascii_uppercase()))
}

/// Like `Iterator::any`, but with no early exit, so that it is vectorised. Many labels can share one long value.
pub fn has_byte(value: &[u8], predicate: impl Fn(u8) -> bool) -> bool {
    value.iter().fold(false, |found, byte| found | predicate(*byte))
}

/// Like `is_random`, but excludes short upper-case references such as `RMA-20418`.
pub fn is_opaque(value: &[u8]) -> bool {
    is_random(value) && (value.len() >= 24 || value.iter().any(u8::is_ascii_lowercase))
}
