//! The `pcl` dialect as the text that Picus reads. This crate knows nothing of how it was lowered.

use std::collections::HashMap;

use llzk_dialects::func::{Call, Func, Return};
use llzk_dialects::pcl;
use llzk_ir::field::Field;
use llzk_ir::{Diagnostic, Ir, Name, OpId, OpView, UniqueNames, Value, Verdict, match_op};

const MAX_BYTES: usize = 1 << 30;

/// With `spaced`, an empty line follows the prime and each module.
pub fn to_lisp(ir: &Ir, module: OpId, spaced: bool) -> Verdict<String> {
    let refuse = |op, why: &str| Diagnostic::error(ir.span(op), why);
    let prime = pcl::prime(ir, module).ok_or_else(|| {
        refuse(module, "the module has no `pcl.prime`; `llzk-opt -llzk-to-pcl` lowers it to PCL")
    })?;
    let field = Field::new(&prime)
        .map_err(|why| refuse(module, &format!("cannot export for {prime}: {why}")))?;
    let functions = ir.children(module).map(|op| ir.cast(op).ok_or_else(|| foreign(ir, op)));
    let functions: Vec<Func> = functions.collect::<Verdict<_>>()?;
    let mut names = UniqueNames::default();
    let named = functions.iter().map(|function| function.name(ir));
    let modules = named.map(|name| (name, names.fresh(&symbol(&ir[name])))).collect();

    let gap = if spaced { "\n" } else { "" };
    let mut text = format!("(prime-number {prime})\n{gap}");
    for function in functions {
        let (names, terms) = Default::default();
        Writer { ir, field, modules: &modules, text: &mut text, names, terms }.module(function)?;
        text += gap;
    }
    Ok(text)
}

/// A name that Lisp reads as one symbol, and not as a number, an operator or a comment.
fn symbol(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.:$".contains(c);
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    format!("{}{}", if starts_well { "" } else { "_" }, name.replace(|c| !is_plain(c), "_"))
}

fn foreign(ir: &Ir, op: OpId) -> Diagnostic {
    Diagnostic::error(ir.span(op), format!("`{}` is not part of PCL", ir.def(op).name))
}

fn operator(ir: &Ir, op: OpId) -> Option<&'static str> {
    Some(match_op!(ir, op, {
        pcl::Add(_) => "+",
        pcl::Sub(_) => "-",
        pcl::Neg(_) => "-",
        pcl::Mul(_) => "*",
        pcl::Eq(_) => "=",
        pcl::Lt(_) => "<",
        pcl::Le(_) => "<=",
        pcl::Gt(_) => ">",
        pcl::Ge(_) => ">=",
        pcl::And(_) => "&&",
        pcl::Or(_) => "||",
        pcl::Implies(_) => "=>",
        pcl::Iff(_) => "<=>",
        pcl::Not(_) => "!",
        pcl::Det(_) => "det",
        _ => return None,
    }))
}

#[derive(Clone)]
enum Term<'a> {
    Variable(String),
    Number(String),
    List { operator: &'static str, operands: &'a [Value], bytes: usize },
}

impl Term<'_> {
    fn bytes(&self) -> usize {
        match self {
            Self::Variable(text) | Self::Number(text) => text.len(),
            Self::List { bytes, .. } => *bytes,
        }
    }
}

struct Writer<'a> {
    ir: &'a Ir,
    field: Field,
    modules: &'a HashMap<Name, String>,
    text: &'a mut String,
    names: UniqueNames,
    terms: HashMap<Value, Term<'a>>,
}

impl<'a> Writer<'a> {
    fn module(&mut self, function: Func) -> Verdict {
        let ir = self.ir;
        let (inputs, outputs) = ir.signature(function.ty(ir));
        self.declare("begin-module", &self.modules[&function.name(ir)]);
        let inputs = (0..inputs.len()).map(|at| self.names.fresh(&format!("in{at}")));
        let inputs: Vec<String> = inputs.collect();
        inputs.iter().for_each(|name| self.declare("input", name));
        match ir.entry(function.body(ir)) {
            Some(block) => {
                let arguments = ir.arguments(block).iter().copied();
                self.terms.extend(arguments.zip(inputs.into_iter().map(Term::Variable)));
                self.body(function)?;
            }
            None => (0..outputs.len()).for_each(|at| self.declare("output", &format!("out{at}"))),
        }
        *self.text += "(end-module)\n";
        Ok(())
    }

    fn body(&mut self, function: Func) -> Verdict {
        let ir = self.ir;
        let (mut variables, mut calls) = (HashMap::new(), 0..);
        for op in ir.children(function.id()) {
            match_op!(ir, op, {
                pcl::Var(variable) => {
                    let name = variable.name(ir);
                    let name =
                        variables.entry(name).or_insert_with(|| self.names.fresh(&symbol(&ir[name])));
                    self.terms.insert(variable.result(ir), Term::Variable(name.clone()));
                },
                pcl::Assert(_) => self.statement(op, "(assert ", ir.operands(op), ")")?,
                pcl::PostCondition(_) => self.statement(op, "(post-condition ", ir.operands(op), ")")?,
                pcl::AssumeDeterministic(_) => {
                    self.statement(op, "(assume-deterministic ", ir.operands(op), ")")?;
                },
                Call(call) => self.call(call, calls.next().unwrap_or_default())?,
                Return(end) => self.outputs(end, ir.signature(function.ty(ir)).0.len())?,
                _ => {
                    let term = self.term(op).ok_or_else(|| foreign(ir, op))?;
                    self.terms.insert(ir.results(op)[0], term);
                },
            });
        }
        Ok(())
    }

    fn term(&self, op: OpId) -> Option<Term<'a>> {
        let (ir, operands) = (self.ir, self.ir.operands(op));
        Some(match_op!(ir, op, {
            pcl::Const(constant) => Term::Number(self.field.element(&constant.value(ir)).to_string()),
            pcl::True(_) => Term::Number("1".into()),
            pcl::False(_) => Term::Number("0".into()),
            pcl::AsFelt(cast) => self.terms[&cast.value(ir)].clone(),
            _ => {
                let operator = operator(ir, op)?;
                let bytes = self.bytes(operands).saturating_add(operator.len() + 2);
                Term::List { operator, operands, bytes }
            },
        }))
    }

    fn call(&mut self, call: Call, number: usize) -> Verdict {
        let ir = self.ir;
        let callee = &self.modules[&ir.leaf(call.callee(ir))];
        let name = |at| self.names.fresh(&format!("{callee}_call{number}_out{at}"));
        let outputs: Vec<String> = (0..call.results(ir).len()).map(name).collect();
        let start = format!("(call [{}] {callee} [", outputs.join(" "));
        let results = call.results(ir).iter().copied();
        self.terms.extend(results.zip(outputs.into_iter().map(Term::Variable)));
        self.statement(call.id(), &start, call.args(ir), "])")
    }

    /// An output that is no variable gets one, whose number continues those of the inputs.
    fn outputs(&mut self, end: Return, inputs: usize) -> Verdict {
        for (number, &value) in (inputs..).zip(end.values(self.ir)) {
            let name = match &self.terms[&value] {
                Term::Variable(name) => name.clone(),
                _ => {
                    let name = self.names.fresh(&format!("out{number}"));
                    self.statement(end.id(), &format!("(assert (= {name} "), &[value], "))")?;
                    name
                }
            };
            self.declare("output", &name);
        }
        Ok(())
    }

    fn declare(&mut self, keyword: &str, name: &str) {
        self.text.extend(["(", keyword, " ", name, ")\n"]);
    }

    /// The length of the values' text, each with a space.
    fn bytes(&self, values: &[Value]) -> usize {
        let lengths = values.iter().map(|value| self.terms[value].bytes().saturating_add(1));
        lengths.fold(0, usize::saturating_add)
    }

    /// Writes a line with `values` between two texts. Their depth takes no stack.
    fn statement(&mut self, op: OpId, start: &str, values: &[Value], end: &str) -> Verdict {
        if self.text.len().saturating_add(self.bytes(values)) > MAX_BYTES {
            let message = "the text would exceed 1 GiB, since it repeats an expression at each \
                           use; `llzk-opt -pcl-trim-expression-size` names the large ones";
            return Err(Diagnostic::error(self.ir.span(op), message));
        }
        *self.text += start;
        let mut open = vec![(values.iter(), end)];
        while let Some((rest, closer)) = open.last_mut() {
            let Some(value) = rest.next() else {
                *self.text += closer;
                open.pop();
                continue;
            };
            if !self.text.ends_with([' ', '[']) {
                self.text.push(' ');
            }
            match &self.terms[value] {
                Term::Variable(atom) | Term::Number(atom) => *self.text += atom,
                Term::List { operator, operands, .. } => {
                    self.text.extend(["(", operator]);
                    open.push((operands.iter(), ")"));
                }
            }
        }
        self.text.push('\n');
        Ok(())
    }
}
