//! Text as terms for an FTS5 table with `tokenize = 'ascii'`. English words are stemmed. Korean is
//! written with its particles attached and its spaces optional, so it is cut into pairs of syllables,
//! as Chinese and Japanese are.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A query's further words, and a word's further letters, are ignored.
const MOST_WORDS: usize = 32;
const LONGEST_WORD: usize = 40;

/// Particles, and the endings that make a verb of a noun.
const ENDINGS: &str = "은 는 이 가 을 를 의 에 도 만 과 와 로 으로 에서 에게 에는 에도 에서는 에서도 에서의 으로는 로는 \
    부터 까지 보다 처럼 마다 이나 이랑 이란 이라는 들 들은 들이 들을 들의 이다 입니다 인가요 한 할 해 하다 한다 하는 하고 하면 하기 \
    하지 하여 해서 해야 해요 했다 하려면 하나요 하세요 할까요 합니다 했어요 된 되는 되면 된다 됩니다";

/// They say nothing of the topic.
const FILLERS: &str = "a an and are as at be by can do does for from how i in is it my of or s should that the \
    this to was we what when where which why with you 어떻게 언제 왜 무엇 뭐 어디 얼마나 하나요 해야 알려줘";

/// The terms of `text`, with a space between them.
pub fn index(text: &str) -> String {
    let mut terms = Vec::new();
    for word in split(text) {
        terms.extend(word.terms());
        terms.extend(word.lone_syllable());
    }
    terms.join(" ")
}

/// What someone typed. None of it is syntax.
#[derive(Clone, Debug)]
pub struct Query(Vec<Word>);

impl Query {
    pub fn new(text: &str) -> Self {
        let mut words = split(&text.chars().take(MOST_WORDS * LONGEST_WORD).collect::<String>());
        let is_filler = |word: &Word| FILLERS.split(' ').any(|filler| filler.chars().eq(word.0.clone()));
        if !words.iter().all(is_filler) {
            words.retain(|word| !is_filler(word));
        }
        Self(words.into_iter().take(MOST_WORDS).map(Word::without_ending).collect())
    }

    /// Each term once, for ranking by how many a text has.
    pub fn terms(&self) -> Vec<String> {
        let terms = self.0.iter().flat_map(|word| word.terms().into_iter().chain(word.lone_syllable()));
        let mut terms: Vec<_> = terms.take(2 * MOST_WORDS).collect();
        terms.sort();
        terms.dedup();
        terms
    }

    /// A `MATCH` expression for texts that have every word, if there is any word.
    pub fn every_word(&self) -> Option<String> {
        let words: Vec<_> =
            self.0.iter().map(|word| format!("({})", word.spellings().join(" OR "))).collect();
        (!words.is_empty()).then(|| words.join(" AND "))
    }
}

/// Letters of one kind of script, in lower case. Never empty.
#[derive(Clone, Debug)]
struct Word(Vec<char>);

fn is_syllable(letter: char) -> bool {
    matches!(letter, '가'..='힣' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

fn split(text: &str) -> Vec<Word> {
    let is_accent = |letter: &char| ('\u{300}'..='\u{36f}').contains(letter);
    let letters: Vec<char> =
        text.nfkd().filter(|letter| !is_accent(letter)).nfc().flat_map(char::to_lowercase).collect();
    let runs = letters.split(|&letter| !letter.is_alphanumeric() && !is_combining_mark(letter));
    let words = runs.flat_map(|run| run.chunk_by(|a, b| is_syllable(*a) == is_syllable(*b)));
    words.map(|word| Word(word.to_vec())).collect()
}

impl Word {
    fn is_syllabic(&self) -> bool {
        is_syllable(self.0[0])
    }

    fn terms(&self) -> Vec<String> {
        if self.is_syllabic() && self.0.len() > 1 {
            return self.0.windows(2).map(String::from_iter).collect();
        }
        let word: String = self.0.iter().take(LONGEST_WORD).collect();
        vec![Stemmer::create(Algorithm::English).stem(&word).into_owned()]
    }

    /// Leaves two syllables at least, since many nouns of two end like a particle: 온도, 오이.
    fn without_ending(mut self) -> Self {
        self.0.truncate(LONGEST_WORD);
        let text = String::from_iter(&self.0);
        let lengths = ENDINGS.split(' ').filter(|ending| text.ends_with(ending));
        let kept =
            lengths.map(|ending| self.0.len() - ending.chars().count()).filter(|&kept| kept >= 2).min();
        if let Some(kept) = kept.filter(|_| self.lone_syllable().is_none()) {
            self.0.truncate(kept);
        }
        self
    }

    /// The noun of one syllable in 물을 or 무는. A particle's form follows from the syllable before it.
    fn lone_syllable(&self) -> Option<String> {
        let (&first, rest) = self.0.split_first().filter(|(first, _)| ('가'..='힣').contains(*first))?;
        let ends_in_vowel = (first as u32 - '가' as u32).is_multiple_of(28);
        let fits = match String::from_iter(rest).as_str() {
            "의" | "에" | "에서" | "에는" | "에도" | "부터" | "까지" | "보다" => true,
            "는" | "를" | "가" | "와" => ends_in_vowel,
            "은" | "을" | "이" | "과" | "으로" => !ends_in_vowel,
            _ => false,
        };
        fits.then(|| first.to_string())
    }

    /// As FTS5 phrases: the word, and a compound as two words.
    fn spellings(&self) -> Vec<String> {
        let phrase = |letters: &[char]| format!("\"{}\"", Self(letters.to_vec()).terms().join(" "));
        let cuts = (2..self.0.len().saturating_sub(1)).filter(|_| self.is_syllabic());
        let halves = cuts.map(|at| format!("({} AND {})", phrase(&self.0[..at]), phrase(&self.0[at..])));
        let lone = self.lone_syllable().map(|syllable| format!("\"{syllable}\""));
        halves.chain(lone).chain([phrase(&self.0)]).collect()
    }
}
