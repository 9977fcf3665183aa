//! What a message means. Pure; letter case does not count.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input<'a> {
    Version,
    Help,
    /// With its code.
    Link(&'a str),
    Command(Command),
    Ask(Ask<'a>),
}

/// These need a linked user, and no model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Status,
    Approvals,
    Stop { all: bool },
    Resume,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ask<'a> {
    pub is_public: bool,
    /// The question, unless `named` turns out to be a model.
    pub whole: &'a str,
    pub named: Option<Named<'a>>,
}

/// A word that stands where a model's name may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Named<'a> {
    pub model: &'a str,
    /// Without one, the model is to become the room's default.
    pub question: Option<&'a str>,
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

pub fn parse(text: &str) -> Input<'_> {
    let (mut whole, mut is_public) = (text.trim(), false);
    while let (word, rest) = first_word(whole)
        && word.eq_ignore_ascii_case("/public")
    {
        (whole, is_public) = (rest, true);
    }
    command(whole).unwrap_or_else(|| Input::Ask(Ask { is_public, whole, named: named(whole) }))
}

/// People type it in a hurry, and what is not read here goes to a model, which cannot stop anything.
fn stop(line: &str) -> Option<Command> {
    const STOP: &[&str] =
        &["stop", "정지", "정지해", "정지해줘", "중지", "멈춰", "멈춰줘", "물정지", "전체정지"];
    const ALL: &[&str] = &["all", "everything", "전체", "모두", "전체정지"];
    const WATER: &[&str] = &["water", "watering", "물", "관수", "물정지"];
    const FILLERS: &[&str] = &["the", "now", "please", "지금", "당장", "줘"];
    let line = line.trim().to_lowercase();
    let words: Vec<_> = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let has = |kind: &[&str]| words.iter().any(|word| kind.contains(word));
    let is_plain =
        words.iter().all(|word| [STOP, ALL, WATER, FILLERS].iter().any(|kind| kind.contains(word)));
    // Whatever follows `/stop`, the water stops.
    let is_command = line.starts_with(['/', '／']) && words.first().is_some_and(|word| STOP.contains(word));
    // "Stop all the water" must not cost the heating.
    let all = is_plain && has(ALL) && !has(WATER);
    (is_command || is_plain && has(STOP)).then_some(Command::Stop { all })
}

fn command(text: &str) -> Option<Input<'_>> {
    // A reply to an alarm may come below its quotation.
    let last_line = text.lines().next_back().filter(|line| line.trim_start().starts_with('/'));
    if let Some(stop) = stop(text).or_else(|| stop(last_line?)) {
        return Some(Input::Command(stop));
    }
    let (word, rest) = first_word(text);
    let word = word.trim_end_matches(['.', '!', '?']).to_lowercase();
    let (has_slash, word) = word.strip_prefix('/').map_or((false, &*word), |word| (true, word));
    Some(match word {
        // Without a slash, a command is the whole message.
        _ if !has_slash && !rest.is_empty() => return None,
        "version" | "버전" => Input::Version,
        "help" | "도움말" => Input::Help,
        "status" | "상태" => Input::Command(Command::Status),
        "approvals" | "승인" | "승인목록" => Input::Command(Command::Approvals),
        "resume" | "재개" if rest.is_empty() => Input::Command(Command::Resume),
        "link" | "연결" if has_slash => Input::Link(rest),
        // "/resume tomorrow" must not resume now.
        "resume" | "재개" => Input::Help,
        "" | "model" if rest.is_empty() => Input::Help,
        _ => return None,
    })
}

fn named(text: &str) -> Option<Named<'_>> {
    let (word, rest) = first_word(text);
    let is_given = |text: &&str| !text.is_empty();
    if word.eq_ignore_ascii_case("/model") {
        let (model, question) = first_word(rest);
        return Some(Named { model, question: Some(question).filter(is_given) });
    }
    let (model, question) = match text.strip_prefix('[') {
        Some(inside) => inside.split_once(']').map(|(model, rest)| (model.trim(), rest.trim_start()))?,
        None => (word.strip_suffix("으로").or_else(|| word.strip_suffix('로'))?, rest),
    };
    (is_given(&model) && is_given(&question)).then_some(Named { model, question: Some(question) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask<'a>(is_public: bool, whole: &'a str, named: Option<(&'a str, Option<&'a str>)>) -> Input<'a> {
        Input::Ask(Ask { is_public, whole, named: named.map(|(model, question)| Named { model, question }) })
    }

    #[test]
    fn each_form_is_read() {
        let stop = |all| Input::Command(Command::Stop { all });
        for (text, meant) in [
            ("/VERSION", Input::Version),
            ("/public /help", Input::Help),
            ("", Input::Help),
            ("/public", Input::Help),
            ("/model", Input::Help),
            ("/Model opus", ask(false, "/Model opus", Some(("opus", None)))),
            ("/model opus why?", ask(false, "/model opus why?", Some(("opus", Some("why?"))))),
            ("/PUBLIC [haiku]why?", ask(true, "[haiku]why?", Some(("haiku", Some("why?"))))),
            ("opus로 왜?", ask(false, "opus로 왜?", Some(("opus", Some("왜?"))))),
            ("sonnet으로 왜?", ask(false, "sonnet으로 왜?", Some(("sonnet", Some("왜?"))))),
            ("[opus]", ask(false, "[opus]", None)),
            ("/publicity", ask(false, "/publicity", None)),
            ("정지", stop(false)),
            ("Stop!", stop(false)),
            ("/stop the mist", stop(false)),
            ("/stop ALL", stop(true)),
            ("전체 정지", stop(true)),
            ("/stop, it is flooding", stop(false)),
            ("/stop all of the mist", stop(false)),
            ("/stop all now", stop(true)),
            ("Stop all the water!", stop(false)),
            ("please STOP", stop(false)),
            ("／정지", stop(false)),
            ("물 정지", stop(false)),
            ("당장 멈춰~", stop(false)),
            ("전체정지", stop(true)),
            ("Headgate\nFlow is too high\n\n/stop", stop(false)),
            ("/stopwatch", ask(false, "/stopwatch", None)),
            ("do not stop", ask(false, "do not stop", None)),
            ("what does /stop do?", ask(false, "what does /stop do?", None)),
            ("water now", ask(false, "water now", None)),
            ("stop the mist", ask(false, "stop the mist", None)),
            ("상태 어때?", ask(false, "상태 어때?", None)),
            ("/상태", Input::Command(Command::Status)),
            ("승인", Input::Command(Command::Approvals)),
            ("재개", Input::Command(Command::Resume)),
            ("/resume tomorrow", Input::Help),
            ("/link ABCD EFGH", Input::Link("ABCD EFGH")),
        ] {
            assert_eq!(parse(text), meant, "{text}");
        }
    }

    #[test]
    fn public_always_holds_nothing_resumes_by_chance_and_a_question_is_the_end_of_its_message() {
        const PIECES: &[&str] = &[
            "/public", "/model", "/stop", "/resume", "재개", "/", "[", "]", "opus", "으로", "로", " ", " ",
            " ", "\n", "\u{3000}", "İ", "물", "all", "?",
        ];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..7)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
            let (parsed, forced) = (parse(&text), format!("/public {text}"));
            match parsed {
                Input::Ask(ask) => {
                    assert_eq!(parse(&forced), Input::Ask(Ask { is_public: true, ..ask }));
                    assert_eq!(ask.is_public, text.split_whitespace().next() == Some("/public"), "{text:?}");
                    let question = ask.named.and_then(|named| named.question).unwrap_or(ask.whole);
                    assert!(!question.is_empty() && text.trim_end().ends_with(question), "{text:?}");
                }
                Input::Command(Command::Resume) => {
                    assert_eq!(
                        text.split_whitespace().filter(|word| *word != "/public").count(),
                        1,
                        "{text:?}"
                    );
                }
                _ => assert_eq!(parse(&forced), parsed),
            }
        }
    }
}
