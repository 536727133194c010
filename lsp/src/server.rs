//! The protocol: one thread that takes messages from the editor and reports from compilations.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crossbeam_channel::select_biased;
use indexmap::{IndexMap, IndexSet};
use llzk_ir::outline::Kind;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as notified, Notification as _};
use lsp_types::request::{self, Request as _};
use lsp_types::{InitializeParams, PublishDiagnosticsParams, TextDocumentPositionParams, Uri};
use serde_json::{Value, from_value, json};

use crate::compilers::{Compiler, Compilers, Report};
use crate::file::{File, Language};
use crate::findings::Findings;
use crate::job::{Finding, Job, Task};
use crate::names::Names;
use crate::workspace::{Document, Workspace};
use crate::{completion, hover, navigation, uri};

/// Each reads the whole file again.
const MOST_TRIALS: usize = 64;

/// Serves one editor on standard input and output. `libraries` come before a project's own.
pub fn serve(compiler: Compiler, libraries: Vec<PathBuf>) -> Result<(), Box<dyn Error>> {
    let (connection, threads) = Connection::stdio();
    let (id, parameters) = connection.initialize_start()?;
    let parameters: InitializeParams = from_value(parameters)?;
    let about = json!({"name": "llzk", "version": env!("CARGO_PKG_VERSION")});
    connection
        .initialize_finish(id, json!({"capabilities": capabilities(), "serverInfo": about}))?;

    #[expect(deprecated, reason = "older clients send only this")]
    let root = parameters.root_uri;
    let folders = parameters.workspace_folders.into_iter().flatten().map(|it| it.uri).chain(root);
    let client = parameters.capabilities.workspace.unwrap_or_default();
    let mut server = Server {
        workspace: Workspace::new(libraries, folders.map(|it| uri::to_path(&it)).collect()),
        compilers: Compilers::new(compiler),
        findings: Findings::default(),
        waiting: IndexSet::new(),
        published: IndexMap::new(),
        refreshes_hints: client.inlay_hint.and_then(|it| it.refresh_support) == Some(true),
        requests_sent: 0,
        connection,
    };
    if client.did_change_watched_files.and_then(|it| it.dynamic_registration) == Some(true) {
        server.watch_files();
    }
    let was_shut_down = server.run();
    drop(server);
    threads.join()?;
    if was_shut_down { Ok(()) } else { Err("the editor left without asking for a shutdown".into()) }
}

fn capabilities() -> Value {
    json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": {"openClose": true, "change": lsp_types::TextDocumentSyncKind::FULL, "save": true},
        "completionProvider": {"triggerCharacters": [".", "@", "%"]},
        "definitionProvider": true,
        "referencesProvider": true,
        "hoverProvider": true,
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "inlayHintProvider": true,
    })
}

struct Server {
    connection: Connection,
    workspace: Workspace,
    compilers: Compilers,
    findings: Findings,
    /// The files to compile, the most urgent first.
    waiting: IndexSet<PathBuf>,
    /// The files of which the editor shows diagnostics.
    published: IndexMap<PathBuf, Uri>,
    refreshes_hints: bool,
    requests_sent: i32,
}

impl Server {
    /// Until the editor leaves. Says whether it asked for a shutdown first.
    fn run(&mut self) -> bool {
        let mut is_shut_down = false;
        loop {
            // Keys that have piled up cost one compilation, and not one each.
            if self.connection.receiver.is_empty() && !is_shut_down {
                self.start_waiting();
            }
            select_biased! {
                recv(self.connection.receiver) -> message => match message {
                    Ok(Message::Request(request)) if is_shut_down => {
                        let refusal = "the server has been shut down".into();
                        self.send(Response::new_err(request.id, ErrorCode::InvalidRequest as i32, refusal));
                    }
                    Ok(Message::Request(request)) if request.method == request::Shutdown::METHOD => {
                        is_shut_down = true;
                        self.compilers.stop();
                        self.send(Response::new_ok(request.id, ()));
                    }
                    Ok(Message::Request(request)) => self.respond(request),
                    Ok(Message::Notification(it)) if it.method == notified::Exit::METHOD => break,
                    Ok(Message::Notification(it)) => _ = self.guarded(|server| server.notice(it)),
                    Ok(Message::Response(_)) => {}
                    Err(_) => break,
                },
                recv(self.compilers.reports) -> report => {
                    _ = self.guarded(|server| report.map(|it| server.take_report(it)));
                }
            }
        }
        is_shut_down
    }

    /// A bug in one answer should not cost the author all the others. The panic is on standard error.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(|| work(self))).ok()
    }

    fn send(&self, message: impl Into<Message>) {
        // If the editor has gone, the next read says so.
        _ = self.connection.sender.send(message.into());
    }

    fn ask(&mut self, method: &str, parameters: Value) {
        self.requests_sent += 1;
        self.send(Request::new(self.requests_sent.into(), method.into(), parameters));
    }

    fn watch_files(&mut self) {
        let method = notified::DidChangeWatchedFiles::METHOD;
        let patterns = ["*.circom", "*.llzk", llzk_project::FILE_NAME];
        let watchers = patterns.map(|pattern| json!({"globPattern": format!("**/{pattern}")}));
        let registration =
            json!({"id": method, "method": method, "registerOptions": {"watchers": watchers}});
        self.ask(request::RegisterCapability::METHOD, json!({"registrations": [registration]}));
    }

    fn respond(&mut self, Request { id, method, params }: Request) {
        let (code, message) = match self.guarded(|server| server.answer(&method, params)) {
            Some(Ok(Some(result))) => return self.send(Response::new_ok(id, result)),
            Some(Ok(None)) => (ErrorCode::MethodNotFound, format!("there is no method `{method}`")),
            Some(Err(why)) => (ErrorCode::InvalidParams, why.to_string()),
            None => (ErrorCode::InternalError, "the server has a bug; its log says where".into()),
        };
        self.send(Response::new_err(id, code as i32, message));
    }

    /// `None` for a method that it does not know.
    fn answer(&mut self, method: &str, parameters: Value) -> serde_json::Result<Option<Value>> {
        let Self { workspace, findings, .. } = self;
        let names = &mut Names::new(workspace);
        let mut file = |uri: &Uri| names.workspace.file(&uri::to_path(uri));
        let mut cursor = |at: TextDocumentPositionParams| {
            file(&at.text_document.uri).map(|file| (file.offset(at.position), file))
        };
        Ok(Some(match method {
            request::GotoDefinition::METHOD => {
                json!(
                    cursor(from_value(parameters)?)
                        .and_then(|(at, file)| navigation::definition(names, &file, at))
                )
            }
            request::HoverRequest::METHOD => {
                json!(
                    cursor(from_value(parameters)?)
                        .and_then(|(at, file)| hover::hover(names, findings, &file, at))
                )
            }
            request::Completion::METHOD => {
                json!(
                    cursor(from_value(parameters)?)
                        .map(|(at, file)| completion::complete(names, &file, at))
                )
            }
            request::References::METHOD => {
                let asked: lsp_types::ReferenceParams = from_value(parameters)?;
                let (cursor, all) =
                    (cursor(asked.text_document_position), asked.context.include_declaration);
                json!(cursor.and_then(|(at, file)| navigation::references(names, &file, at, all)))
            }
            request::DocumentSymbolRequest::METHOD => {
                let asked: lsp_types::DocumentSymbolParams = from_value(parameters)?;
                json!(
                    file(&asked.text_document.uri).map(|file| navigation::document_symbols(&file))
                )
            }
            request::WorkspaceSymbolRequest::METHOD => {
                let asked: lsp_types::WorkspaceSymbolParams = from_value(parameters)?;
                json!(navigation::workspace_symbols(names.workspace, &asked.query))
            }
            request::InlayHintRequest::METHOD => {
                let lsp_types::InlayHintParams { text_document, range, .. } =
                    from_value(parameters)?;
                let hints = |file: Rc<File>| {
                    findings.hints(&file, &(file.offset(range.start)..file.offset(range.end)))
                };
                json!(file(&text_document.uri).map(hints))
            }
            _ => return Ok(None),
        }))
    }

    fn notice(&mut self, Notification { method, params }: Notification) -> serde_json::Result<()> {
        match &*method {
            notified::DidOpenTextDocument::METHOD => {
                let opened =
                    from_value::<lsp_types::DidOpenTextDocumentParams>(params)?.text_document;
                let path = uri::to_path(&opened.uri);
                let language = Language::of(&path).or(Language::named(&opened.language_id));
                let file = File::new(
                    path.clone(),
                    opened.uri,
                    language.unwrap_or(Language::Llzk),
                    opened.text,
                );
                let document =
                    Document { file: file.into(), version: opened.version, within: None };
                self.workspace.open.insert(path.clone(), document);
                self.workspace.survey();
                self.invalidate(Some(&path));
                // Its includes are read while it first compiles, and not at the first question.
                self.start_waiting();
                self.workspace.everything();
            }
            notified::DidChangeTextDocument::METHOD => self.change(from_value(params)?),
            notified::DidCloseTextDocument::METHOD => {
                let closed =
                    from_value::<lsp_types::DidCloseTextDocumentParams>(params)?.text_document;
                let path = uri::to_path(&closed.uri);
                self.workspace.open.shift_remove(&path);
                self.workspace.survey();
                self.invalidate(Some(&path));
                self.publish();
            }
            notified::DidSaveTextDocument::METHOD | notified::DidChangeWatchedFiles::METHOD => {
                self.workspace.survey();
                self.invalidate(None);
            }
            _ => {}
        }
        Ok(())
    }

    fn change(&mut self, mut change: lsp_types::DidChangeTextDocumentParams) {
        let lsp_types::VersionedTextDocumentIdentifier { uri, version } = change.text_document;
        let path = uri::to_path(&uri);
        let (Some(document), Some(whole)) =
            (self.workspace.open.get_mut(&path), change.content_changes.pop())
        else {
            return;
        };
        let file = File::new(path.clone(), uri, document.file.language, whole.text);
        self.findings.follow(&document.file, &file);
        (document.file, document.version) = (file.into(), version);
        self.invalidate(Some(&path));
    }

    /// Has all that depends on a file compiled again, or else everything. That goes before the
    /// work that it interrupts.
    fn invalidate(&mut self, changed: Option<&Path>) {
        let open = &self.workspace.open;
        let first = changed.and_then(|path| open.get(path));
        let documents = first.into_iter().chain(open.values());
        let wanted: IndexSet<PathBuf> = documents
            .flat_map(|it| [Some(&it.file.path), it.within.as_ref()])
            .flatten()
            .cloned()
            .collect();
        let mut urgent = wanted.clone();
        if let Some(changed) = changed {
            let within = first.and_then(|it| it.within.clone());
            urgent.retain(|path| {
                path == changed
                    || Some(path) == within.as_ref()
                    || self
                        .workspace
                        .open
                        .get(path)
                        .is_some_and(|it| it.within.as_deref() == Some(changed))
                    || self
                        .workspace
                        .file(path)
                        .is_some_and(|it| self.workspace.reach(&it).contains_key(changed))
            });
        }
        urgent.iter().for_each(|path| self.findings.expire(path));
        self.findings.retain(|path| wanted.contains(path));
        urgent.extend(self.compilers.stop().into_iter().chain(self.waiting.drain(..)));
        urgent.retain(|path| wanted.contains(path));
        self.waiting = urgent;
    }

    fn start_waiting(&mut self) {
        while self.compilers.has_room()
            && let Some(path) = self.waiting.shift_remove_index(0)
        {
            let Some(job) = self.guarded(|server| server.job(&path)).flatten() else { continue };
            if let Err(why) = self.compilers.start(job) {
                self.findings.record_crash(path, &format!("it cannot be started: {why}"));
                self.publish();
            }
        }
    }

    fn job(&mut self, path: &Path) -> Option<Job> {
        let file = self.workspace.file(path)?;
        let within = self.workspace.open.get(path).and_then(|it| it.within.clone());
        let task = match (file.language, file.has_main()) {
            (Language::Circom, true) => Task::BuildCircom,
            (Language::Circom, false) => Task::CheckCircom {
                trials: if within.is_some() { Vec::new() } else { trials(&file) },
                within,
            },
            (Language::Llzk, true) => Task::BuildLlzk,
            (Language::Llzk, false) => Task::CheckLlzk,
        };
        let unsaved =
            self.workspace.open.iter().map(|(path, it)| (path.clone(), it.file.text.clone()));
        Some(Job { file: path.to_owned(), task, unsaved: unsaved.collect() })
    }

    fn take_report(&mut self, report: Report) {
        let Some((compiled, finding)) = self.compilers.accept(report) else { return };
        let has_problems = !matches!(finding, Ok(Finding::Costs(_) | Finding::Ranges(_)));
        let has_hints = matches!(finding, Ok(Finding::Costs(_) | Finding::Done) | Err(_));
        match finding {
            Ok(finding) => self.findings.record(compiled, finding),
            Err(complaint) => self.findings.record_crash(compiled, &complaint),
        }
        if has_problems {
            self.publish();
        }
        if has_hints && self.refreshes_hints {
            self.ask(request::InlayHintRefreshRequest::METHOD, Value::Null);
        }
    }

    /// Every open file gets an answer, even an empty one, and so does a file whose problems are gone.
    fn publish(&mut self) {
        let mut all = self.findings.diagnostics(&mut self.workspace);
        let mut uris = std::mem::take(&mut self.published);
        let paths = Vec::from_iter(all.keys().chain(self.workspace.open.keys()).cloned());
        uris.extend(
            paths
                .into_iter()
                .filter_map(|path| Some((path.clone(), self.workspace.file(&path)?.uri.clone()))),
        );
        for (path, uri) in uris {
            let diagnostics = all.swap_remove(&path).unwrap_or_default();
            let version = self.workspace.open.get(&path).map(|it| it.version);
            if !diagnostics.is_empty() {
                self.published.insert(path, uri.clone());
            }
            let parameters = PublishDiagnosticsParams { uri, diagnostics, version };
            self.send(Notification::new(notified::PublishDiagnostics::METHOD.into(), parameters));
        }
    }
}

/// The templates that can be a main component as they are: with no parameter, and no tagged input.
fn trials(file: &File) -> Vec<String> {
    let declarations = &file.outline().declarations;
    let needs = declarations.values().filter(|it| match it.kind {
        Kind::Input => it.instance_of.is_some() || file[&it.signature].contains('{'),
        kind => kind == Kind::Parameter,
    });
    let needy: IndexSet<_> = needs.filter_map(|it| it.parent).collect();
    let ready =
        declarations.iter().filter(|(id, it)| it.kind == Kind::Template && !needy.contains(id));
    ready.take(MOST_TRIALS).map(|(_, it)| file[&it.name].to_owned()).collect()
}
