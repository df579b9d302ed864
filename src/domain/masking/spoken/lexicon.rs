//! The words that occur in a spoken number, in the languages whose labels masking knows.

use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    /// A number from 0 to 99.
    Number(u8),
    /// A number that only Portuguese has. It shows that `Um` is a digit.
    PortugueseNumber(u8),
    /// An English hesitation, and Portuguese for 1.
    Um,
    /// Zero, or an interjection.
    Oh,
    /// "Double" or "triple": how many times the next digit occurs.
    Repeat(u8),
    /// "Hundred" or "thousand".
    Multiplier(u16),
    /// "And", which also occurs inside a number: "treinta y dos".
    Conjunction,
    /// A word that can stand between two digits of one number, or between a label and its number.
    Filler,
    /// A filler after which the speaker may repeat or replace digits.
    Correction,
    /// A filler that can follow a count of digits: "the last four are".
    AfterCount,
}

const GERMAN_UNITS: &str = "ein zwei drei vier fünf sechs sieben acht neun";
const GERMAN_TENS: &str = "zwanzig dreißig|dreissig vierzig fünfzig sechzig siebzig achtzig neunzig";

/// The first value, the step between values, and the words. `|` separates the spellings of one value.
const NUMBER_SERIES: &[(u8, u8, &str)] = &[
    (0, 1, "zero|nought|naught one two three four five six seven eight nine|niner"),
    (10, 1, "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"),
    (20, 10, "twenty thirty forty|fourty fifty sixty seventy eighty ninety"),
    (0, 1, "null eins zwei|zwo drei vier fünf|fuenf sechs sieben acht neun"),
    (10, 1, "zehn elf zwölf dreizehn vierzehn fünfzehn sechzehn siebzehn achtzehn neunzehn"),
    (20, 10, GERMAN_TENS),
    (0, 1, "zéro un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize"),
    (20, 10, "vingt|vingts trente quarante cinquante soixante septante huitante nonante"),
    (0, 1, "cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince"),
    (16, 1, "dieciséis|dieciseis diecisiete dieciocho diecinueve veinte veintiuno veintidós|veintidos"),
    (23, 1, "veintitrés|veintitres veinticuatro veinticinco veintiséis|veintiseis veintisiete veintiocho veintinueve"),
    (30, 10, "treinta cuarenta cincuenta sesenta setenta ochenta noventa"),
    (0, 1, "ноль|нуль один два три четыре пять шесть семь восемь девять десять одиннадцать двенадцать тринадцать"),
    (14, 1, "четырнадцать пятнадцать шестнадцать семнадцать восемнадцать девятнадцать"),
    (20, 10, "двадцать тридцать сорок пятьдесят шестьдесят семьдесят восемьдесят девяносто"),
    (0, 1, "صفر واحد اثنان|اثنين|اتنين ثلاثة|تلاتة أربعة|اربعة خمسة ستة سبعة ثمانية تسعة"),
    (0, 1, "शून्य|जीरो एक दो तीन चार पांच|पाँच छह|छः|छे सात आठ नौ"),
    (0, 1, "零|〇 一|幺 二|两|兩 三 四 五 六 七 八 九"),
    (0, 1, "ゼロ|ぜろ|れい|まる いち|イチ に|ニ さん|サン よん|ヨン ご|ゴ ろく|ロク なな|ナナ はち|ハチ きゅう|キュウ"),
    (0, 1, "공|영 일 이 삼 사 오 육 칠 팔 구"),
];

/// Like `NUMBER_SERIES`. A spelling that another language shares is an ordinary `Word::Number`.
const PORTUGUESE_SERIES: &[(u8, u8, &str)] = &[
    (2, 1, "dois|duas três quatro cinco meia sete oito nove dez onze doze treze quatorze quinze"),
    (16, 1, "dezesseis|dezasseis dezessete|dezassete dezoito dezenove|dezanove"),
    (20, 10, "vinte trinta quarenta cinquenta sessenta setenta oitenta noventa"),
];

const OTHER_WORDS: &[(Word, &str)] = &[
    (Word::Um, "um"),
    (Word::Oh, "oh o"),
    (Word::Repeat(2), "double doppel doble duplo zweimal डबल"),
    (Word::Repeat(3), "triple treble triplo dreimal ट्रिपल"),
    (Word::Repeat(4), "quadruple viermal"),
    (Word::Multiplier(100), "hundred"),
    (Word::Multiplier(1000), "thousand"),
    (Word::Conjunction, "and und et y e и و और"),
    (Word::Correction, "sorry no oops wait mean meant actually correction scratch rather apologies excuse pardon"),
    (Word::Correction, "entschuldigung nein non désolé désolée perdón perdona disculpe desculpa desculpe não извините"),
    // The speakers in a transcript.
    (Word::Filler, "agent caller customer user client assistant bot ai rep operator speaker kunde cliente agente"),
    // Hesitations.
    (Word::Filler, "uh er err erm ah ahh eh ehm em hm mm pause inaudible"),
    (Word::Filler, "äh ähm öhm euh heu ben bah este pues bueno hum ahn né tipo э ээ эм ну يعني"),
    (Word::Filler, "嗯 呃 啊 那个 然后 えーと えっと ええと えー あのー あの の 음 어 그리고"),
    // What either speaker says between two groups of digits.
    (
        Word::Filler,
        "then next followed by after that dash hyphen space so well like okay ok yeah yes yep right alright",
    ),
    (Word::Filler, "sure got go ahead on hold hang let me see i you know just a sec second moment please thanks thank"),
    (Word::Filler, "it its is s was the last finally rest number again continue check"),
    (Word::AfterCount, "are digits numbers"),
    (Word::Filler, "dann also ja ist lautet puis ensuite alors oui c est luego después sí es depois então sim é потом"),
];

/// Longer words are not looked up.
pub const MAX_WORD_BYTES: usize = 32;
const BUCKET_COUNT: usize = 1 << 12;

/// A hash table. `HashMap` is too slow for every word of every text, and a fixed table cannot be flooded.
static BUCKETS: LazyLock<Vec<Vec<(String, Word)>>> = LazyLock::new(|| {
    let mut buckets = vec![Vec::new(); BUCKET_COUNT];
    for (spelling, word) in list_words() {
        let first_char = spelling.chars().next().filter(|c| is_unspaced(*c));
        let key = &spelling[..first_char.map_or(spelling.len(), char::len_utf8)];
        buckets[get_bucket_index(key.as_bytes())].push((spelling, word));
    }
    buckets
});

/// Every spelling and its meaning. If a spelling occurs twice, the first is used.
fn list_words() -> impl Iterator<Item = (String, Word)> {
    let numbers = NUMBER_SERIES.iter().flat_map(expand_series).map(|(text, value)| (text, Word::Number(value)));
    let portuguese =
        PORTUGUESE_SERIES.iter().flat_map(expand_series).map(|(text, value)| (text, Word::PortugueseNumber(value)));
    let others = OTHER_WORDS.iter().flat_map(|(word, texts)| texts.split(' ').map(|text| (text, *word)));
    let german_compounds = expand_series(&(20, 10, GERMAN_TENS)).flat_map(|(tens, tens_value)| {
        let units = expand_series(&(1, 1, GERMAN_UNITS));
        units.map(move |(unit, unit_value)| (format!("{unit}und{tens}"), Word::Number(tens_value + unit_value)))
    });
    numbers.chain(portuguese).chain(others).map(|(text, word)| (text.to_owned(), word)).chain(german_compounds)
}

fn expand_series(&(first, step, words): &(u8, u8, &'static str)) -> impl Iterator<Item = (&'static str, u8)> {
    let values = (first..).step_by(step.into());
    words.split(' ').zip(values).flat_map(|(spellings, value)| spellings.split('|').map(move |text| (text, value)))
}

fn get_bucket_index(key: &[u8]) -> usize {
    xxh3_64(key) as usize % BUCKET_COUNT
}

/// Whether `c` is kana, a CJK ideograph or Hangul, in which a number has no spaces around it.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '〇' | '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}')
}

pub fn find_word(lower_case: &[u8]) -> Option<Word> {
    let bucket = &BUCKETS[get_bucket_index(lower_case)];
    bucket.iter().find(|(spelling, _)| spelling.as_bytes() == lower_case).map(|(_, word)| *word)
}

/// The word at the start of `text`, whose first character is unspaced, and its length in bytes.
pub fn find_unspaced_word(text: &str) -> Option<(Word, usize)> {
    let bucket = &BUCKETS[get_bucket_index(&text.as_bytes()[..text.ceil_char_boundary(1)])];
    bucket.iter().find(|(spelling, _)| text.starts_with(spelling)).map(|(spelling, word)| (*word, spelling.len()))
}
