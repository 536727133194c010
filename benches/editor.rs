//! `LIBRARIES=node_modules cargo bench --bench editor`: how long an author waits for the language
//! server after an edit, and for navigation meanwhile.

#[path = "../tests/editor/client.rs"]
mod client;

use std::path::Path;
use std::time::{Duration, Instant};

use client::Client;

const EDITS: usize = 11;
/// Each file, and a use in it of a library's template.
const CASES: [(&str, &str); 2] =
    [("membership.circom", "|Poseidon(2)"), ("email.circom", "|EmailVerifier(")];

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn median(mut times: Vec<Duration>) -> String {
    times.sort();
    format!("{:.1} ms", times[times.len() / 2].as_secs_f64() * 1e3)
}

fn main() {
    let libraries = std::env::var("LIBRARIES").expect("LIBRARIES names a node_modules folder");
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/editor");
    println!(
        "| Circuit | Size | Wrong name | Wrong constraint | Warning | Costs | Navigation, median | Slowest |"
    );
    println!("| --- | --: | --: | --: | --: | --: | --: | --: |");
    for (name, template) in CASES {
        let (mut client, text) = (
            Client::start(&folder, &["-l", &libraries]),
            std::fs::read_to_string(folder.join(name)).unwrap(),
        );
        // At the end of main's template, so that all else runs before it.
        let with = |statement: &str| {
            text.replace("}\n\ncomponent main", &format!("{statement}\n}}\n\ncomponent main"))
        };
        client.write(name, &text);
        let hints = client.eventually("inlayHint", name, "|", "constraints");
        let counts = hints
            .as_array()
            .unwrap()
            .iter()
            .map(|hint| hint["label"].as_str().unwrap().split(' ').next().unwrap());
        let size = counts.max_by_key(|count| (count.len(), *count)).unwrap();

        let mut until = |statement: &str, words: &str| {
            median(Vec::from_iter((0..EDITS).map(|_| {
                // This clears the last edit's diagnostic, which would otherwise stay until the next.
                client.write(name, &with("blank;"));
                client.diagnostics(name, |all| {
                    all.len() == 1 && all[0].to_string().contains("`blank`")
                });
                timed(|| {
                    client.write(name, &with(statement));
                    client.diagnostic(name, words)
                })
            })))
        };
        let wrong_name = until("typo === 1;", "`typo` is not declared");
        let wrong_constraint = until("signal input q; q * q * q === 1;", "not quadratic");
        let warning = until("signal input spare;", "the input `spare`");

        let (mut costs, mut navigation) = (Vec::new(), Vec::new());
        for _ in 0..EDITS {
            client.write(name, &with("blank;"));
            client.eventually("inlayHint", name, "|", "outdated");
            costs.push(timed(|| {
                client.write(name, &text);
                while client.ask_at("inlayHint", name, "|").to_string().contains("outdated") {
                    for what in ["definition", "hover", "references", "completion"] {
                        navigation.push(timed(|| {
                            assert!(!client.ask_at(what, name, template).is_null())
                        }));
                    }
                    std::thread::sleep(Duration::from_millis(10));
                }
            }));
        }
        let slowest = median(Vec::from_iter(navigation.iter().max().copied()));
        let (costs, navigation) = (median(costs), median(navigation));
        println!(
            "| {name} | {size} | {wrong_name} | {wrong_constraint} | {warning} | {costs} | {navigation} | {slowest} |"
        );
        client.finish();
    }
}
