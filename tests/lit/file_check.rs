//! The common part of LLVM's FileCheck: `CHECK` with `-NEXT`, `-SAME`, `-EMPTY`, `-NOT`, `-DAG`,
//! `-LABEL` and `-COUNT-n`; `{{regex}}`, `[[NAME:regex]]`, `[[NAME]]` and `[[@LINE+n]]`.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

use clap::Parser;
use regex_lite::{Regex, escape};

#[derive(Parser)]
struct Options {
    checks: PathBuf,
    #[arg(long, alias = "check-prefixes", value_delimiter = ',', default_value = "CHECK")]
    check_prefix: Vec<String>,
    #[arg(long)]
    input_file: Option<PathBuf>,
    #[arg(long)]
    implicit_check_not: Vec<String>,
    #[arg(long)]
    match_full_lines: bool,
    #[arg(long)]
    strict_whitespace: bool,
    #[arg(long)]
    allow_empty: bool,
}

#[derive(Clone)]
struct Check {
    /// `NEXT`, `NOT` and so on; empty for a plain check.
    kind: String,
    pattern: String,
    line: usize,
}

pub fn main(words: &[String]) -> Result<(), String> {
    let words = words.iter().map(|word| match word.starts_with('-') {
        true => format!("--{}", word.trim_start_matches('-')),
        false => word.clone(),
    });
    let options = Options::parse_from(["FileCheck".into()].into_iter().chain(words));
    let read = |path: &PathBuf| {
        let text =
            std::fs::read_to_string(path).map_err(|why| format!("{}: {why}", path.display()))?;
        let blanks = Regex::new(if options.strict_whitespace { " " } else { "[ \t]+" }).unwrap();
        Ok::<_, String>(blanks.replace_all(&text, " ").replace("\r\n", "\n"))
    };
    let input = read(options.input_file.as_ref().unwrap_or(&"/dev/stdin".into()))?;
    let checks = checks(&read(&options.checks)?, &options)?;
    if input.is_empty() && !options.allow_empty {
        return Err("FileCheck: the input is empty".into());
    }
    let mut matcher =
        Matcher { options: &options, input: &input, variables: HashMap::new(), at: 0 };
    matcher.all(&checks).map_err(|(check, fault)| {
        let line_start = input[..matcher.at].rfind('\n').map_or(0, |at| at + 1);
        let nearby: Vec<_> = input[line_start..].lines().take(25).collect();
        let (file, Check { line, pattern, .. }) = (options.checks.display(), check);
        format!("{file}:{line}: `{pattern}` {fault}. The input from there:\n{}", nearby.join("\n"))
    })
}

fn checks(text: &str, options: &Options) -> Result<Vec<Check>, String> {
    let prefixes = options.check_prefix.join("|");
    let kinds = r"NEXT|SAME|EMPTY|NOT|DAG|LABEL|COUNT-(\d+)";
    let syntax = Regex::new(&format!(r"(?:^|[^\w-])({prefixes})(?:-({kinds}))?:(.*)")).unwrap();
    let (mut checks, mut unused) = (Vec::new(), options.check_prefix.clone());
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.contains("RUN:")) {
        let Some(found) = syntax.captures(line) else { continue };
        unused.retain(|prefix| *prefix != found[1]);
        let count = found.get(3).map(|count| count.as_str().parse().unwrap());
        let kind = found.get(2).filter(|_| count.is_none()).map_or("", |kind| kind.as_str());
        let check = Check { kind: kind.into(), pattern: found[4].trim().into(), line: index + 1 };
        if check.pattern.is_empty() != (kind == "EMPTY") {
            return Err(format!("FileCheck: line {} has no pattern, or one too many", check.line));
        }
        checks.extend(std::iter::repeat_n(check, count.unwrap_or(1)));
    }
    unused.first().map_or(Ok(checks), |prefix| Err(format!("FileCheck: no `{prefix}:` line")))
}

struct Matcher<'a> {
    options: &'a Options,
    input: &'a str,
    variables: HashMap<String, String>,
    /// The end of the last match.
    at: usize,
}

type Outcome<T = ()> = Result<T, (Check, &'static str)>;

impl Matcher<'_> {
    /// Labels are found first. They cut the input into blocks that no other check leaves.
    fn all(&mut self, checks: &[Check]) -> Outcome {
        for block in checks.split_inclusive(|check| check.kind == "LABEL") {
            let label = block.last().filter(|check| check.kind == "LABEL");
            let whole = self.at..self.input.len();
            let end = label.map(|label| self.require(label, whole.clone())).transpose()?;
            self.block(block, end.unwrap_or(whole).end)?;
        }
        self.forbid(&[], self.at..self.input.len())
    }

    fn block(&mut self, checks: &[Check], end: usize) -> Outcome {
        let mut forbidden = Vec::new();
        for group in checks.chunk_by(|a, b| a.kind == "DAG" && b.kind == "DAG") {
            if group[0].kind == "NOT" {
                forbidden.push(&group[0]);
                continue;
            }
            let mut matches: Vec<Range<usize>> = Vec::new();
            for check in group {
                let mut found = self.require(check, self.at..end)?;
                while let Some(taken) =
                    matches.iter().find(|it| it.start < found.end && found.start < it.end)
                {
                    found = self.require(check, taken.end..end)?;
                }
                let lines_skipped = self.input[self.at..found.start].matches('\n').count();
                match (check.kind.as_str(), lines_skipped) {
                    ("NEXT", 0 | 2..) | ("SAME" | "EMPTY", 1..) => {
                        return Err((check.clone(), "is on the wrong line"));
                    }
                    _ => matches.push(found),
                }
            }
            let start = matches.iter().map(|found| found.start).min().unwrap();
            self.forbid(&std::mem::take(&mut forbidden), self.at..start)?;
            self.at = matches.iter().map(|found| found.end).max().unwrap();
        }
        self.forbid(&forbidden, self.at..end)
    }

    fn forbid(&mut self, checks: &[&Check], range: Range<usize>) -> Outcome {
        let implicit = self.options.implicit_check_not.iter();
        let implicit =
            implicit.map(|pattern| Check { kind: "NOT".into(), pattern: pattern.clone(), line: 0 });
        for check in checks.iter().copied().cloned().chain(implicit) {
            if let Some(found) = self.find(&check, range.clone())? {
                self.at = found.start;
                return Err((check, "must not be there"));
            }
        }
        Ok(())
    }

    fn require(&mut self, check: &Check, range: Range<usize>) -> Outcome<Range<usize>> {
        self.find(check, range)?.ok_or_else(|| (check.clone(), "is not found"))
    }

    fn find(&mut self, check: &Check, range: Range<usize>) -> Outcome<Option<Range<usize>>> {
        let (regex, same_line_uses) = self.regex(check)?;
        let mut candidates = regex.captures_iter(&self.input[range.clone()]);
        let consistent = |found: &regex_lite::Captures<'_>| {
            same_line_uses
                .iter()
                .enumerate()
                .all(|(at, name)| found[&**name] == found[&*format!("_{at}")])
        };
        Ok(candidates.find(consistent).map(|found| {
            let names = regex.capture_names().flatten();
            self.variables.extend(names.map(|name| (name.into(), found[name].into())));
            let whole = found.get(0).unwrap();
            range.start + whole.start()..range.start + whole.end()
        }))
    }

    /// The pattern, and the variables that it uses after defining them. The n-th such use is the
    /// group `_n`, to be compared afterwards, as the regex engine has no back references.
    fn regex(&self, check: &Check) -> Outcome<(Regex, Vec<String>)> {
        static HOLE: LazyLock<Regex> = LazyLock::new(|| {
            let variable = r"\[\[(\w+)(?::((?:\[[^\]]*\]|[^\[\]])*))?\]\]";
            Regex::new(&format!(r"\{{\{{(.*?\}}*)\}}\}}|\[\[#?@LINE ?([+-] ?\d+)?\]\]|{variable}"))
                .unwrap()
        });
        let (mut regex, mut literal_start) = (String::new(), 0);
        let (mut defined, mut uses) = (HashMap::new(), Vec::new());
        for hole in HOLE.captures_iter(&check.pattern) {
            let whole = hole.get(0).unwrap();
            regex += &escape(&check.pattern[literal_start..whole.start()]);
            literal_start = whole.end();
            regex += &match [1, 2, 3, 4].map(|group| hole.get(group).map(|part| part.as_str())) {
                [Some(inner), ..] => format!("(?:{inner})"),
                [.., Some(name), Some(inner)] => {
                    defined.insert(name, inner);
                    format!("(?P<{name}>{inner})")
                }
                [.., Some(name), None] if defined.contains_key(name) => {
                    uses.push(name.to_owned());
                    format!("(?P<_{}>{})", uses.len() - 1, defined[name])
                }
                [.., Some(name), None] => escape(
                    self.variables.get(name).ok_or((check.clone(), "uses an unknown variable"))?,
                ),
                [_, shift, ..] => {
                    let shift: isize =
                        shift.map_or(0, |shift| shift.replace(' ', "").parse().unwrap());
                    (check.line as isize + shift).to_string()
                }
            };
        }
        regex += &escape(&check.pattern[literal_start..]);
        let regex = match check.kind.as_str() {
            "EMPTY" => "(?m)\n$".into(),
            kind if self.options.match_full_lines && kind != "NOT" => format!("(?m)^ *{regex} *$"),
            _ => format!("(?m){regex}"),
        };
        Ok((Regex::new(&regex).map_err(|_| (check.clone(), "is not a valid pattern"))?, uses))
    }
}
