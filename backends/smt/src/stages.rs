//! The answers that a script expects. Before a `check-sat`, `(set-info :status unsat)` gives one,
//! `:llzk-stage` names it, and `:llzk-root` names all that follow.

use std::fmt;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Sat,
    Unsat,
    Unknown,
}

impl Answer {
    const WORDS: [&str; 3] = ["sat", "unsat", "unknown"];

    pub fn from_word(word: &str) -> Option<Self> {
        [Self::Sat, Self::Unsat, Self::Unknown]
            .into_iter()
            .find(|&it| Self::WORDS[it as usize] == word)
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(Self::WORDS[*self as usize])
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Stage {
    pub label: String,
    pub expected: Option<Answer>,
}

#[derive(Debug)]
pub struct Staged {
    /// One for each check.
    pub stages: Vec<Stage>,
    /// The script with blanks for its expectations, which a solver would act on. Lines stay in place.
    pub script: String,
}

/// A fault in the expectations. The tests of upstream's tool match these messages.
#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    pub message: String,
    /// The byte of the script that it is at.
    pub offset: usize,
}

/// Reads the expectations. Any other fault of the script is left for the solver to find.
pub fn read(text: &str) -> Result<Staged, Fault> {
    let (mut stages, mut script, mut copied) = (Vec::new(), String::new(), 0);
    let (mut root, mut name, mut expected, mut first_silent) = (None, None, None, None);
    let mut tokens = Tokens { text, next: 0 };
    while let Some(Command { words, bytes }) = tokens.command() {
        let fault = |message| Fault { message, offset: bytes.start };
        let invalid = || fault(format!("invalid set-info annotation: '{}'", &text[bytes.clone()]));
        match words[..] {
            ["set-info", key @ (":status" | ":llzk-stage" | ":llzk-root"), ref values @ ..] => {
                let &[value] = values else { return Err(invalid()) };
                match key {
                    ":status" => expected = Some(Answer::from_word(value).ok_or_else(invalid)?),
                    ":llzk-stage" => name = Some(unquote(value).ok_or_else(invalid)?),
                    _ => root = Some(unquote(value).ok_or_else(invalid)?),
                }
                script += &text[copied..bytes.start];
                script += &text[bytes.clone()].replace(|c| c != '\n', " ");
                copied = bytes.end;
            }
            ["check-sat" | "check-sat-assuming" | "check-sat-using", ..] => {
                let label = match (&root, name.take(), expected) {
                    (_, Some(name), None) => {
                        let missing = "missing expected result before check-sat";
                        return Err(fault(format!("{missing} for stage '{name}'")));
                    }
                    (Some(root), Some(name), _) => format!("{root}/{name}"),
                    (None, Some(name), _) => name,
                    (_, None, _) => format!("check[{}]", stages.len()),
                };
                first_silent = first_silent.or(expected.is_none().then_some(bytes.start));
                stages.push(Stage { label, expected: expected.take() });
            }
            _ => {}
        }
    }
    let (all, expecting) = (stages.len(), stages.iter().filter(|it| it.expected.is_some()).count());
    match first_silent.filter(|_| expecting > 0) {
        Some(offset) => Err(Fault {
            message: format!(
                "check metadata count ({expecting}) does not match check-sat count ({all})"
            ),
            offset,
        }),
        None => Ok(Staged { stages, script: script + &text[copied..] }),
    }
}

fn unquote(literal: &str) -> Option<String> {
    Some(literal.strip_prefix('"')?.strip_suffix('"')?.replace("\"\"", "\""))
}

struct Command<'a> {
    /// Its first few tokens.
    words: Vec<&'a str>,
    bytes: Range<usize>,
}

struct Tokens<'a> {
    text: &'a str,
    next: usize,
}

impl<'a> Tokens<'a> {
    /// The next list, if it is ever closed.
    fn command(&mut self) -> Option<Command<'a>> {
        self.find(|&token| token == "(")?;
        let (start, mut depth, mut words) = (self.next - 1, 1, Vec::new());
        loop {
            let token = self.next()?;
            depth += i64::from(token == "(") - i64::from(token == ")");
            if depth == 0 {
                return Some(Command { words, bytes: start..self.next });
            }
            words.extend((words.len() < 4).then_some(token));
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let mut rest = self.text[self.next..].trim_start();
        while rest.starts_with(';') {
            rest = rest.trim_start_matches(|c| c != '\n' && c != '\r').trim_start();
        }
        let through = |quote: char, from: usize| rest[from..].find(quote).map(|at| from + at + 1);
        let length = match rest.chars().next()? {
            '(' | ')' => 1,
            '|' => through('|', 1)?,
            '"' => {
                let mut end = through('"', 1)?;
                while rest[end..].starts_with('"') {
                    end = through('"', end + 1)?;
                }
                end
            }
            _ => {
                rest.find(|c: char| c.is_whitespace() || "()|\";".contains(c)).unwrap_or(rest.len())
            }
        };
        self.next = self.text.len() - rest.len() + length;
        Some(&rest[..length])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_commands_count() {
        let script = "; (check-sat)\r\n(echo \"(check-sat) \"\" ;\")(declare-const |(check-sat)| Bool)\r\n\
                      ( set-info\n:llzk-stage \"a \"\"b\"\"\" )(set-info :status sat) ( check-sat )";
        let staged = read(script).unwrap();
        assert_eq!(staged.stages, [Stage { label: "a \"b\"".into(), expected: Some(Answer::Sat) }]);
        assert!(!staged.script.contains("set-info"));
        assert_eq!(staged.script.lines().count(), script.lines().count());
    }
}
