//! Graphs in Graphviz's DOT language.

use std::fmt::Write;

use crate::{Context, SavedGraph, Stream};

/// A directed graph whose nodes have numbers, and labels that may be any text.
pub struct Graphviz {
    name: &'static str,
    body: String,
}

impl Graphviz {
    pub fn new(name: &'static str) -> Self {
        Self { name, body: String::new() }
    }

    pub fn node(&mut self, number: usize, label: &str) {
        _ = writeln!(self.body, "  n{number} [label={}];", quoted(label));
    }

    /// A node with no label, which joins others.
    pub fn junction(&mut self, number: usize) {
        _ = writeln!(self.body, "  n{number} [shape=point];");
    }

    pub fn edge(&mut self, from: usize, to: usize) {
        _ = writeln!(self.body, "  n{from} -> n{to};");
    }

    /// Draws a frame around what `fill` adds.
    pub fn cluster(&mut self, number: usize, label: &str, fill: impl FnOnce(&mut Self)) {
        _ = writeln!(self.body, "  subgraph cluster{number} {{\n  label={};", quoted(label));
        fill(self);
        self.body += "  }\n";
    }

    /// Prints the graph if there is a stream for it, and has the tool save it if `save`.
    pub fn deliver(self, context: &mut Context<'_>, stream: Option<Stream>, save: bool) {
        let text = format!("digraph {} {{\n  node [shape=box];\n{}}}\n", self.name, self.body);
        stream.into_iter().for_each(|stream| context.print(stream, &text));
        context.graphs.extend(save.then_some(SavedGraph { name: self.name, text }));
    }
}

/// In a label, Graphviz gives a meaning to backslashes and to HTML's entities.
fn quoted(label: &str) -> String {
    let mut text = String::from('"');
    for character in label.chars() {
        match character {
            '"' | '\\' => text.extend(['\\', character]),
            '&' => text += "&amp;",
            _ if character.is_control() => _ = write!(text, "\\{}", character.escape_debug()),
            _ => text.push(character),
        }
    }
    text + "\""
}
