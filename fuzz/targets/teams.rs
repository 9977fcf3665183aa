//! What people type in Teams, and what a model answers there.

use super::{Target, as_text, texts};
use crate::grammar::{Ask, Command, Input, parse};
use crate::markdown::messages;

pub const GRAMMAR: Target = Target {
    name: "teams_grammar",
    check: |input| as_text(input, grammar),
    seeds: || {
        let seeds = "/version|/public /help|/model opus why?|/PUBLIC [haiku]why?|sonnet으로 왜?|Stop all the water!|／정지|\
            전체 정지|당장 멈춰줘|Flow is high\n\n/stop|/상태|승인목록|재개|/resume tomorrow|/link ABCD EFGH";
        texts(seeds.split('|'))
    },
    change: None,
};

pub const MARKDOWN: Target = Target {
    name: "teams_markdown",
    check: |input| as_text(input, markdown),
    seeds: || {
        texts([
            "## Soil\n| Bed | Now |\n|---|:-:|\n| **A** | 12 % |\n| 밭 | \\| |\n\n```\n# a | b\n```",
            "> # Note\n> a | b\n> -|-\n> 1 | 2\n\n- ## One\n\t- x|y\n\t  -|-\n\nTitle\n===\n[a]: b",
            "_Done._",
        ])
    },
    change: None,
};

fn grammar(text: &str) -> bool {
    let (read, forced) = (parse(text), format!("/public {text}"));
    assert_eq!(parse(&format!(" {text}\r\n")), read);
    assert!(matches!(parse(&format!("/stop {text}")), Input::Command(Command::Stop { .. })));
    let is_public = |word: &&str| word.eq_ignore_ascii_case("/public");
    if let Input::Ask(ask) = read {
        assert_eq!(parse(&forced), Input::Ask(Ask { is_public: true, ..ask }));
        assert_eq!(ask.is_public, text.split_whitespace().next().as_ref().is_some_and(is_public));
        let question = ask.named.and_then(|named| named.question).unwrap_or(ask.whole);
        assert!(!question.is_empty() && text.trim_end().ends_with(question));
        assert!(matches!(parse(&text.to_ascii_uppercase()), Input::Ask(_)));
    } else {
        assert_eq!(parse(&forced), read);
        let words = text.split_whitespace().skip_while(is_public).count();
        assert!(read != Input::Command(Command::Resume) || words == 1);
    }
    true
}

fn markdown(text: &str) -> bool {
    let parts = messages(text);
    assert!(!parts.is_empty() && parts.iter().all(|part| part.encode_utf16().count() <= 20_000));
    if !text.contains(['|', '#', '_']) {
        assert_eq!(parts.concat(), text.trim());
    }
    true
}
