//! An editor's side of the protocol, over the server's standard input and output.

// The tests and the benchmark each use a part of it.
#![allow(dead_code)]

use std::collections::{HashMap, VecDeque};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value, json};

/// Only a server that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Client {
    pub server: Child,
    pub folder: PathBuf,
    input: ChildStdin,
    messages: Receiver<Value>,
    /// What has come while it waited for a response.
    backlog: VecDeque<Value>,
    /// The version and text of each open file.
    open: HashMap<String, (i32, String)>,
    requests: i32,
}

impl Client {
    pub fn start(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_llzk-lsp-server"));
        let mut server =
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, mut output) =
            (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut output) {
                _ = sender.send(json!(message));
            }
        });
        let (folder, backlog, open) =
            (folder.canonicalize().unwrap(), VecDeque::new(), HashMap::new());
        let mut client = Self { server, folder, input, messages, backlog, open, requests: 0 };
        let capabilities = json!({"workspace": {"inlayHint": {"refreshSupport": true}}});
        client.request(
            "initialize",
            json!({"capabilities": capabilities, "rootUri": client.uri("")}),
        );
        client.notify("initialized", json!({}));
        client
    }

    pub fn uri(&self, name: &str) -> String {
        const ESCAPED: &AsciiSet = &CONTROLS.add(b' ');
        format!("file://{}", utf8_percent_encode(self.folder.join(name).to_str().unwrap(), ESCAPED))
    }

    pub fn notify(&mut self, method: &str, parameters: Value) {
        Message::from(Notification::new(method.into(), parameters)).write(&mut self.input).unwrap();
    }

    pub fn response(&mut self, method: &str, parameters: Value) -> Value {
        self.requests += 1;
        let request = Request::new(self.requests.into(), method.into(), parameters);
        Message::from(request).write(&mut self.input).unwrap();
        loop {
            let message = self.messages.recv_timeout(PATIENCE).expect("the server answers");
            if message["id"] == self.requests && message["method"].is_null() {
                return message;
            }
            self.backlog.push_back(message);
        }
    }

    pub fn request(&mut self, method: &str, parameters: Value) -> Value {
        let mut response = self.response(method, parameters);
        assert!(response["error"].is_null(), "{method}: {response}");
        response["result"].take()
    }

    /// Opens a file, or changes it, without saving it.
    pub fn write(&mut self, name: &str, text: &str) {
        let (uri, version) = (self.uri(name), self.open.get(name).map_or(0, |it| it.0) + 1);
        self.open.insert(name.into(), (version, text.into()));
        match version {
            1 => self.notify(
                "textDocument/didOpen",
                json!({"textDocument": {"uri": uri, "version": 1, "languageId": "", "text": text}}),
            ),
            _ => self.notify(
                "textDocument/didChange",
                json!({"textDocument": {"uri": uri, "version": version}, "contentChanges": [{"text": text}]}),
            ),
        }
    }

    pub fn close(&mut self, name: &str) {
        self.open.remove(name);
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(name)}}));
    }

    /// The position of `|` where the rest of `needle` first occurs, in UTF-16.
    pub fn position(&self, name: &str, needle: &str) -> Value {
        let saved = || std::fs::read_to_string(self.folder.join(name)).unwrap();
        let text = self.open.get(name).map_or_else(saved, |it| it.1.clone());
        let start = text.find(&needle.replace('|', "")).unwrap_or_else(|| panic!("no {needle}"));
        let before = &text[..start + needle.find('|').unwrap_or(0)];
        let line = before.rsplit('\n').next().unwrap();
        json!({"line": before.matches('\n').count(), "character": line.encode_utf16().count()})
    }

    /// Makes a request that is about a position.
    pub fn ask(&mut self, what: &str, name: &str, position: Value) -> Value {
        let range = json!({"start": {"line": 0, "character": 0}, "end": {"line": u32::MAX, "character": 0}});
        let parameters = json!({
            "textDocument": {"uri": self.uri(name)},
            "position": position,
            "range": range,
            "context": if what == "references" { json!({"includeDeclaration": false}) } else { Value::Null },
        });
        self.request(&format!("textDocument/{what}"), parameters)
    }

    pub fn ask_at(&mut self, what: &str, name: &str, needle: &str) -> Value {
        self.ask(what, name, self.position(name, needle))
    }

    fn wait_for(&mut self, what: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        let mut passed = Vec::new();
        loop {
            let next =
                self.backlog.pop_front().or_else(|| self.messages.recv_timeout(PATIENCE).ok());
            match next {
                Some(message) if is_wanted(&message) => return message,
                Some(message) => passed.push(message),
                None => panic!("no {what} came, but {passed:#?}"),
            }
        }
    }

    /// Waits until the diagnostics of a file's current text pass a test.
    pub fn diagnostics(&mut self, name: &str, are_wanted: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        let (uri, version) = (self.uri(name), json!(self.open.get(name).map(|it| it.0)));
        let message = self.wait_for("such diagnostics", |message| {
            let published = &message["params"];
            let is_current = published["uri"] == uri && published["version"] == version;
            is_current && are_wanted(published["diagnostics"].as_array().unwrap())
        });
        message["params"]["diagnostics"].as_array().unwrap().clone()
    }

    /// Waits for a diagnostic that has these words.
    pub fn diagnostic(&mut self, name: &str, words: &str) -> Value {
        let says = |it: &Value| it["message"].as_str().unwrap().contains(words);
        self.diagnostics(name, |all| all.iter().any(says)).into_iter().find(says).unwrap()
    }

    /// Asks again after each refresh, until the answer has these words.
    pub fn eventually(&mut self, what: &str, name: &str, needle: &str, words: &str) -> Value {
        loop {
            let answer = self.ask_at(what, name, needle);
            if answer.to_string().contains(words) {
                return answer;
            }
            let what = format!("refresh after {answer}");
            self.wait_for(&what, |message| message["method"] == "workspace/inlayHint/refresh");
        }
    }

    pub fn finish(mut self) {
        self.request("shutdown", Value::Null);
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}
