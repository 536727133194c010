//! Terms and sorts, as text.

use llzk_dialects::builtin::UnrealizedCast;
use llzk_dialects::{arith, func, smt, type_rules};
use llzk_ir::{
    AttrKind, BlockId, OpId, OpView, RegionId, SmtSort, Type, Value, Verdict, match_op, stack,
};
use rustc_hash::FxHashMap;

use super::helpers::is_command;
use super::scopes::{Declared, Scope};
use super::{Script, refuse, spelling};

/// A longer term is written once, under a name.
const LONGEST_TERM: usize = 1000;

#[derive(Clone)]
pub struct Term {
    pub text: String,
    /// The innermost scope that declares any of its symbols.
    pub needs: Option<Scope>,
}

impl Term {
    /// A term that is good anywhere.
    pub fn closed(text: String) -> Self {
        Self { text, needs: None }
    }

    pub fn application(mut function: Self, args: &[Self]) -> Self {
        if !args.is_empty() {
            function.text.insert(0, '(');
            for arg in args {
                function.text.extend([" ", &arg.text]);
                function.needs = function.needs.max(arg.needs);
            }
            function.text.push(')');
        }
        function
    }
}

/// Which terms of a block get names, and how.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// Long ones, by `define-fun`. Only here can there be commands.
    Definitions,
    /// Long ones, by `let`.
    LongTerms,
    /// All that are not atoms, by `let`.
    EveryTerm,
}

/// A block that is being run.
pub struct Frame {
    pub sharing: Sharing,
    pub values: FxHashMap<Value, Term>,
    lets: Lets,
}

/// The start of a term, which opens `count` bindings.
#[derive(Default)]
struct Lets {
    text: String,
    count: usize,
    needs: Option<Scope>,
}

impl Frame {
    pub fn new(sharing: Sharing, values: FxHashMap<Value, Term>) -> Self {
        Self { sharing, values, lets: Lets::default() }
    }

    pub fn pending_bytes(&self) -> usize {
        self.lets.text.len()
    }

    /// A term of this block, for use outside it.
    pub fn close(&self, term: Term) -> Term {
        let Lets { text, count, needs } = &self.lets;
        Term {
            text: [text, &*term.text, &")".repeat(*count)].concat(),
            needs: term.needs.max(*needs),
        }
    }
}

impl Script<'_> {
    pub fn operands(&mut self, frame: &mut Frame, user: OpId) -> Verdict<Vec<Term>> {
        self.ir.operands(user).iter().map(|&value| self.operand(frame, user, value)).collect()
    }

    fn operand(&mut self, frame: &mut Frame, user: OpId, value: Value) -> Verdict<Term> {
        let (ir, term) = (self.ir, &frame.values[&value]);
        if self.scopes.knows(term) {
            return Ok(term.clone());
        }
        // What was forgotten may be no more than a sort, or the name of a long term.
        let is_term = |&op: &OpId| !is_command(ir, op) && !ir.is::<func::Call>(op);
        match ir.defining_op(value).filter(is_term) {
            Some(op) => stack::grow(|| self.define(frame, op)),
            None => Err(refuse(ir, user, "this uses a symbol that a pop or a reset has removed")),
        }
    }

    /// Runs an op that gives one term.
    pub fn define(&mut self, frame: &mut Frame, op: OpId) -> Verdict<Term> {
        let ir = self.ir;
        let foreign =
            || refuse(ir, op, format!("SMT-LIB cannot express this `{}`", ir.def(op).name));
        let &[result] = ir.results(op) else { return Err(foreign()) };
        let mut args = self.operands(frame, op)?;
        let term = match_op!(ir, op, {
            UnrealizedCast(_) => args.pop().filter(|_| args.is_empty()).ok_or_else(foreign)?,
            arith::Constant(it) => Term::closed(spelling::literal(ir, it.value(ir)).ok_or_else(foreign)?),
            smt::Constant(it) => Term::closed(it.value(ir).0.to_string()),
            smt::IntConstant(it) => Term::closed(spelling::integer(&it.value(ir).0)),
            smt::BvConstant(it) => {
                let AttrKind::BitVector { value, .. } = &ir[it.value(ir)] else { return Err(foreign()) };
                Term::closed(spelling::bit_vector(value, smt::width(ir, result)))
            },
            smt::FieldConstant(it) => {
                let field = self.sort(op, ir.type_of(result))?;
                self.scopes.declared(format!("(as ff{} {field})", it.value(ir).0))
            },
            smt::ApplyFunc(_) => Term::application(args.remove(0), &args),
            smt::Broadcast(_) => {
                let array = self.sort(op, ir.type_of(result))?;
                Term::application(self.on_sorts(format!("(as const {array})"), &[result]), &args)
            },
            smt::ForAll(_) => self.quantifier(frame, op, "forall")?,
            smt::Exists(_) => self.quantifier(frame, op, "exists")?,
            _ => apply(spelling::operator(ir, op).ok_or_else(foreign)?, args),
        });
        let is_own = ir.def(op).name.starts_with("smt.");
        let term = match frame.sharing == Sharing::EveryTerm && is_own && term.text.starts_with('(')
        {
            true => self.bind_by_let(frame, term),
            false => term,
        };
        self.bind(frame, op, result, term)
    }

    /// Makes a term the value of a result of `op`.
    pub fn bind(
        &mut self,
        frame: &mut Frame,
        op: OpId,
        value: Value,
        mut term: Term,
    ) -> Verdict<Term> {
        if term.text.len() > LONGEST_TERM && term.text.starts_with('(') {
            term = match frame.sharing {
                Sharing::Definitions => {
                    let sort = self.sort(op, self.ir.type_of(value))?;
                    let symbol = self.scopes.numbered("__term");
                    self.command(format_args!("define-fun {symbol} () {sort} {}", term.text));
                    self.scopes.declared(symbol)
                }
                _ => self.bind_by_let(frame, term),
            };
        }
        self.steps += term.text.len() as u64 / LONGEST_TERM as u64;
        frame.values.insert(value, term.clone());
        Ok(term)
    }

    fn bind_by_let(&mut self, frame: &mut Frame, term: Term) -> Term {
        let (symbol, lets) = (self.scopes.numbered("__let"), &mut frame.lets);
        lets.text.extend(["(let ((", &symbol, " ", &term.text, ")) "]);
        (lets.count, lets.needs) = (lets.count + 1, lets.needs.max(term.needs));
        Term { text: symbol, ..term }
    }

    fn quantifier(&mut self, frame: &mut Frame, op: OpId, keyword: &str) -> Verdict<Term> {
        let (ir, quantifier) = (self.ir, smt::ForAll::assume(op));
        // What must be made again is made here, where it can outlive the quantifier.
        for inner in ir.descendants(op) {
            for &value in ir.operands(inner) {
                frame
                    .values
                    .contains_key(&value)
                    .then(|| self.operand(frame, inner, value))
                    .transpose()?;
            }
        }
        let (block, names) = (ir.blocks(quantifier.body(ir))[0], quantifier.names(ir));
        let variable = |position: usize| match &names {
            Some(names) => Term::closed(self.scopes.symbol(&ir[names[position]])),
            None => Term::closed(self.scopes.numbered("q")),
        };
        let variables: Vec<Term> = (0..ir.arguments(block).len()).map(variable).collect();

        let mut body = self.region(frame, quantifier.body(ir), &variables)?.remove(0);
        let mut hints = Vec::new();
        for &pattern in &ir.regions(op)[1..] {
            let mut terms = self.region(frame, pattern, &variables)?;
            let list = Term::application(terms.remove(0), &terms);
            let text = if terms.is_empty() {
                format!(":pattern ({})", list.text)
            } else {
                format!(":pattern {}", list.text)
            };
            hints.push(Term { text, ..list });
        }
        hints.extend(quantifier.weight(ir).map(|it| Term::closed(format!(":weight {}", it.0))));
        if !hints.is_empty() {
            hints.insert(0, body);
            body = Term::application(Term::closed("!".into()), &hints);
        }
        let binders = self.binders(op, &variables, block)?;
        variables.iter().for_each(|variable| self.scopes.release(&variable.text));
        Ok(match variables.is_empty() {
            true => body,
            false => Term::application(
                self.on_sorts(format!("{keyword} ({binders})"), ir.arguments(block)),
                &[body],
            ),
        })
    }

    /// Runs a region of a quantifier, which sees the values around it.
    fn region(&mut self, frame: &mut Frame, region: RegionId, args: &[Term]) -> Verdict<Vec<Term>> {
        let block = self.ir.blocks(region)[0];
        let is_body = self.ir.regions(self.ir.owner(region))[0] == region;
        let sharing = match frame.sharing {
            Sharing::EveryTerm if is_body => Sharing::EveryTerm,
            _ => Sharing::LongTerms,
        };
        let mut inner = Frame::new(sharing, std::mem::take(&mut frame.values));
        inner.values.extend(self.ir.arguments(block).iter().copied().zip(args.iter().cloned()));
        let results =
            self.run(&mut inner, block)?.into_iter().map(|term| inner.close(term)).collect();
        frame.values = inner.values;
        let own = self.ir.ops(block).flat_map(|op| self.ir.results(op));
        own.chain(self.ir.arguments(block)).for_each(|value| _ = frame.values.remove(value));
        Ok(results)
    }

    /// A text that names the sorts of some values.
    fn on_sorts(&self, text: String, values: &[Value]) -> Term {
        let ir = self.ir;
        let is_declared = &mut |ty| {
            matches!(
                smt::sort(ir, ty),
                Some(SmtSort::Uninterpreted { .. } | SmtSort::FiniteField(_))
            )
        };
        match ir.types_of(values).any(|ty| type_rules::any_part(ir, ty, is_declared)) {
            true => self.scopes.declared(text),
            false => Term::closed(text),
        }
    }

    /// `(x Int) (y Bool)`, for the arguments of a block.
    pub fn binders(&mut self, op: OpId, variables: &[Term], block: BlockId) -> Verdict<String> {
        let typed = variables.iter().zip(self.ir.types_of(self.ir.arguments(block)));
        let binders =
            typed.map(|(variable, ty)| Ok(format!("({} {})", variable.text, self.sort(op, ty)?)));
        Ok(binders.collect::<Verdict<Vec<_>>>()?.join(" "))
    }

    pub fn sorts(&mut self, user: OpId, types: &[Type]) -> Verdict<String> {
        Ok(types.iter().map(|&ty| self.sort(user, ty)).collect::<Verdict<Vec<_>>>()?.join(" "))
    }

    /// Declares what the sort needs, if the solver does not have that now.
    pub fn sort(&mut self, user: OpId, ty: Type) -> Verdict<String> {
        let ir = self.ir;
        Ok(match smt::sort(ir, ty) {
            Some(SmtSort::Bool) => "Bool".into(),
            Some(SmtSort::Int) => "Int".into(),
            Some(SmtSort::BitVector(width)) => format!("(_ BitVec {width})"),
            Some(&SmtSort::Array { domain, range }) => {
                format!("(Array {})", self.sorts(user, &[domain, range])?)
            }
            Some(SmtSort::FiniteField(prime)) => {
                self.named_sort(Declared::Field(ty), "F", |symbol| {
                    format!("define-sort {symbol} () (_ FiniteField {prime})")
                })
            }
            Some(SmtSort::Uninterpreted { name, params }) => {
                let arity = params.len();
                let symbol =
                    self.named_sort(Declared::Sort { name: *name, arity }, &ir[*name], |symbol| {
                        format!("declare-sort {symbol} {arity}")
                    });
                if arity == 0 {
                    symbol
                } else {
                    format!("({symbol} {})", self.sorts(user, params)?)
                }
            }
            Some(SmtSort::Function { .. }) | None => {
                return Err(refuse(
                    ir,
                    user,
                    format!("`{}` is not a sort of SMT-LIB", ir.show(ty)),
                ));
            }
        })
    }

    fn named_sort(
        &mut self,
        sort: Declared,
        name: &str,
        command: impl Fn(&str) -> String,
    ) -> String {
        let symbol = self.scopes.find(sort).unwrap_or_else(|| {
            let symbol = self.scopes.declare(sort, name);
            self.command(command(&symbol.text));
            symbol
        });
        symbol.text
    }
}

/// The operators of any number of operands take at least two in a script.
fn apply(operator: String, mut args: Vec<Term>) -> Term {
    if operator == "and" {
        args.retain(|arg| arg.text != "true");
        if args.iter().any(|arg| arg.text == "false") {
            return Term::closed("false".into());
        }
    }
    match spelling::unit(&operator).filter(|_| args.len() < 2) {
        Some(unit) => args.pop().unwrap_or_else(|| Term::closed(unit.into())),
        None => Term::application(Term::closed(operator), &args),
    }
}
