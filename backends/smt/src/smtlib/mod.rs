//! The `smt` dialect as an SMT-LIB script.
//!
//! The body of the solver is run like a program whose values are the texts of terms, and whose
//! commands print. A term that grows long is given a name, so that the script stays in proportion to
//! the ops that ran, however often their results are shared.

mod helpers;
mod scopes;
mod spelling;
mod terms;

use std::fmt::Write;

use llzk_dialects::builtin::Module;
use llzk_dialects::func::{Call, Func};
use llzk_dialects::smt;
use llzk_ir::{
    BlockId, Diagnostic, Ir, Name, OpId, OpView, Property, SmtSort, Symbols, Value, Verdict,
    match_op, stack,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::helpers::{Helpers, Use};
use self::scopes::{Declared, Scopes};
use self::terms::{Frame, Sharing, Term};

const MAX_BYTES: usize = 4 << 30;
/// Calls are inlined, so a few functions can stand for any number of ops.
const MAX_STEPS: u64 = 1 << 28;

/// The script of the one `smt.solver` in a verified module.
pub fn to_smtlib(ir: &Ir, module: Module) -> Verdict<String> {
    let mut children = ir.children(module.id());
    let only = children.next().filter(|_| children.next().is_none());
    let module = only.and_then(|op| ir.cast(op)).unwrap_or(module);
    let mut solvers = ir.children(module.id()).filter_map(|op| ir.cast::<smt::Solver>(op));
    let Some(solver) = solvers.next() else {
        let why = "the module has no `smt.solver`; `llzk-opt -llzk-to-smt` makes one of a circuit";
        return Err(refuse(ir, module.id(), why));
    };
    if let Some(second) = solvers.next() {
        return Err(refuse(ir, second.id(), "a script has one solver, and this is a second"));
    }
    if !solver.inputs(ir).is_empty() || !solver.results(ir).is_empty() {
        return Err(refuse(ir, solver.id(), "a script can have neither inputs nor results"));
    }

    let symbols = Symbols::new(ir, module.id());
    let mut script = Script {
        ir,
        helpers: Helpers::new(ir, &symbols, module),
        text: String::new(),
        scopes: Scopes::default(),
        inlining: FxHashSet::default(),
        prefix: String::new(),
        steps: 0,
    };
    if !ir.children(solver.id()).any(|op| ir.is::<smt::SetLogic>(op)) {
        script.command("set-logic ALL");
    }
    let frame = &mut Frame::new(Sharing::Definitions, FxHashMap::default());
    script.run(frame, ir.blocks(solver.body(ir))[0])?;
    Ok(script.text)
}

fn refuse(ir: &Ir, op: OpId, why: impl Into<String>) -> Diagnostic {
    Diagnostic::error(ir.span(op), why)
}

struct Script<'a> {
    ir: &'a Ir,
    helpers: Helpers,
    text: String,
    scopes: Scopes,
    /// The functions whose calls are in progress.
    inlining: FxHashSet<Func>,
    /// What the [`smt::PREFIX`]es of those calls add up to.
    prefix: String,
    steps: u64,
}

impl Script<'_> {
    fn command(&mut self, command: impl std::fmt::Display) {
        writeln!(self.text, "({command})").expect("a string takes any text");
    }

    /// Runs a block, and gives the operands of its terminator.
    fn run(&mut self, frame: &mut Frame, block: BlockId) -> Verdict<Vec<Term>> {
        let ir = self.ir;
        let end = ir.last_op(block).expect("the block has a terminator");
        for op in ir.ops(block).filter(|&op| op != end) {
            self.steps += 1;
            if self.steps > MAX_STEPS || self.text.len() + frame.pending_bytes() > MAX_BYTES {
                let why = "with its calls inlined, the script is over 4 GiB or 2^28 ops long";
                return Err(refuse(ir, op, why));
            }
            match ir.cast::<Call>(op) {
                Some(call) => self.call(frame, call)?,
                None if !helpers::is_command(ir, op) => _ = self.define(frame, op)?,
                None if frame.sharing == Sharing::Definitions => self.execute(frame, op)?,
                None => return Err(refuse(ir, op, "a command cannot be part of a term")),
            }
        }
        self.operands(frame, end)
    }

    fn execute(&mut self, frame: &mut Frame, op: OpId) -> Verdict {
        let ir = self.ir;
        match_op!(ir, op, {
            smt::Assert(_) => {
                let formula = self.operands(frame, op)?.remove(0).text;
                if self.scopes.is_news(&formula) {
                    self.command(format_args!("assert {formula}"));
                }
            },
            smt::DeclareFun(declaration) => {
                let (value, name) = (declaration.result(ir), declaration.name(ir));
                let ty = ir.type_of(value);
                let (domain, range) = match smt::sort(ir, ty) {
                    Some(SmtSort::Function { domain, range }) => (&domain[..], *range),
                    _ => (&[][..], ty),
                };
                let symbol = match name.map(|name| format!("{}{}", self.prefix, &ir[name])) {
                    Some(name) if domain.is_empty() => self.scopes.symbol(&name),
                    Some(name) => self.scopes.symbol(spelling::of_function(&name)),
                    None => self.scopes.numbered("tmp"),
                };
                let (domain, range) = (self.sorts(op, domain)?, self.sort(op, range)?);
                self.command(format_args!("declare-fun {symbol} ({domain}) {range}"));
                frame.values.insert(value, self.scopes.declared(symbol));
            },
            smt::SetLogic(set) => {
                let logic = &ir[set.logic(ir)];
                smt::atom_flaw(logic).map_or(Ok(()), |flaw| Err(refuse(ir, op, flaw)))?;
                self.command(format_args!("set-logic {logic}"));
            },
            smt::SetInfo(info) => {
                let (key, value) = (&ir[info.key(ir).0], spelling::info(ir, info.value(ir)));
                self.command(format_args!("set-info :{key} {value}"));
            },
            smt::Push(push) => {
                self.scopes.push(push.count(ir).0);
                self.command(format_args!("push {}", push.count(ir).0));
            },
            smt::Pop(pop) => {
                if !self.scopes.pop(pop.count(ir).0) {
                    return Err(refuse(ir, op, "this pops more levels than were pushed"));
                }
                self.command(format_args!("pop {}", pop.count(ir).0));
            },
            smt::Reset(_) => {
                self.scopes.reset();
                self.command("reset");
            },
            smt::Check(check) => {
                let reacts = ir.children(op).any(|inner| !ir.is::<smt::Yield>(inner));
                if reacts || !check.results(ir).is_empty() {
                    return Err(refuse(ir, op, "a script cannot act on the answer to a check"));
                }
                self.command("check-sat");
            },
            _ => return Err(refuse(ir, op, "a script has one solver; nest with push and pop")),
        });
        Ok(())
    }

    fn call(&mut self, frame: &mut Frame, call: Call) -> Verdict {
        let (ir, op) = (self.ir, call.id());
        let (callee, args) = (self.helpers.callee(call), self.operands(frame, op)?);
        let Some(body) = ir.entry(callee.body(ir)) else {
            return Err(refuse(ir, op, "the function that this calls has no body"));
        };
        let sharing = match self.helpers.use_of(callee) {
            Use::Defined => {
                let function = stack::grow(|| self.function(callee))?;
                let term = Term::application(function, &args);
                return self.bind(frame, op, call.results(ir)[0], term).map(drop);
            }
            Use::InlinedTerms => Sharing::EveryTerm,
            Use::InlinedCommands if frame.sharing == Sharing::Definitions => Sharing::Definitions,
            Use::InlinedCommands => {
                return Err(refuse(ir, op, "a function with commands cannot be part of a term"));
            }
        };
        if !self.inlining.insert(callee) {
            return Err(refuse(ir, op, "only a function that gives one term can be recursive"));
        }
        let (prefix, outer) =
            (Name::read(ir, ir.discardable_attr(op, smt::PREFIX)), self.prefix.len());
        self.prefix += prefix.map_or("", |prefix| &ir[prefix]);
        let results = stack::grow(|| match frame.sharing {
            Sharing::Definitions => self.run_apart(sharing, body, args),
            _ => self.run_within(frame, body, args),
        })?;
        self.prefix.truncate(outer);
        self.inlining.remove(&callee);
        let mut results = call.results(ir).iter().zip(results);
        results.try_for_each(|(&result, term)| self.bind(frame, op, result, term).map(drop))
    }

    /// Like [`Self::run_apart`], but all results share one copy of the terms that get names.
    fn run_within(
        &mut self,
        frame: &mut Frame,
        block: BlockId,
        args: Vec<Term>,
    ) -> Verdict<Vec<Term>> {
        let own = self.ir.arguments(block).iter().copied().zip(args).collect();
        let outer = std::mem::replace(&mut frame.values, own);
        let results = self.run(frame, block);
        frame.values = outer;
        results
    }

    /// Runs a block that sees nothing but its arguments.
    fn run_apart(
        &mut self,
        sharing: Sharing,
        block: BlockId,
        args: Vec<Term>,
    ) -> Verdict<Vec<Term>> {
        let parameters: &[Value] = self.ir.arguments(block);
        let mut frame = Frame::new(sharing, parameters.iter().copied().zip(args).collect());
        let results = self.run(&mut frame, block)?;
        Ok(results.into_iter().map(|term| frame.close(term)).collect())
    }

    /// The symbol of a function, which is defined first if the solver does not have it now.
    fn function(&mut self, function: Func) -> Verdict<Term> {
        if let Some(symbol) = self.scopes.find(Declared::Function(function)) {
            return Ok(symbol);
        }
        let (ir, group) = (self.ir, self.helpers.group_of(function).clone());
        for &callee in &group.callees {
            stack::grow(|| self.function(callee))?;
        }
        let declare = |&member: &Func| {
            self.scopes
                .declare(Declared::Function(member), spelling::of_function(&ir[member.name(ir)]))
        };
        let symbols: Vec<Term> = group.members.iter().map(declare).collect();
        let (mut headers, mut bodies) = (Vec::new(), Vec::new());
        for (member, symbol) in group.members.iter().zip(symbols) {
            let (block, op) = (ir.blocks(member.body(ir))[0], member.id());
            let names =
                (0..ir.arguments(block).len()).map(|at| format!("{}__arg{at}", symbol.text));
            let args: Vec<Term> =
                names.map(|name| Term::closed(self.scopes.symbol(&name))).collect();
            let parameters = self.binders(op, &args, block)?;
            let result = self.sort(op, ir.signature(member.ty(ir)).1[0])?;
            headers.push(format!("{} ({parameters}) {result}", symbol.text));
            bodies.push(self.run_apart(Sharing::EveryTerm, block, args)?.remove(0).text);
        }
        if let ([header], [body]) = (&headers[..], &bodies[..]) {
            let recursion = if group.is_recursive { "-rec" } else { "" };
            self.command(format_args!("define-fun{recursion} {header} {body}"));
        } else {
            let (headers, bodies) = (headers.join(")\n  ("), bodies.join("\n  "));
            self.command(format_args!("define-funs-rec (\n  ({headers})\n) (\n  {bodies}\n)"));
        }
        self.function(function)
    }
}
