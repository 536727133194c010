//! One function, as a `do` block of zkLean's builder.

use llzk_dialects::func::{self, Func};
use llzk_dialects::function::ARG_NAME;
use llzk_dialects::{felt, zklean};
use llzk_ir::{
    AttrKind, BigInt, Diagnostic, Ir, Name, OpId, OpView, Path, Property, Type, TypeKind, Value,
    Verdict, match_op,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::names::{self, Identifiers};
use crate::{Definitions, Fields, foreign};

/// In rows, an expression is written where it is used until it is this long.
const LONGEST_INLINE: usize = 400;
/// Lean's default limits suffice for a block of this many statements.
const SHORT_BLOCK: usize = 50;

/// How tightly an expression holds together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Sum,
    Product,
    Atom,
}

#[derive(Clone)]
struct Expression {
    text: String,
    level: Level,
}

struct Body<'a> {
    ir: &'a Ir,
    definitions: &'a Definitions,
    is_rows: bool,
    /// Whether each `let` has its type.
    is_typed: bool,
    used: FxHashSet<Value>,
    taken: Identifiers,
    values: FxHashMap<Value, Expression>,
    /// The results of zkLean ops so far, which number the local names.
    results: usize,
    statements: Vec<String>,
}

pub fn definition(
    ir: &Ir,
    definitions: &Definitions,
    function: Func,
    identifier: &str,
) -> Verdict<String> {
    let block = ir.entry(function.body(ir)).ok_or_else(|| foreign(ir, function.id()))?;
    let is_rows = ir.discardable_attr(function.id(), zklean::ROWS).is_some();
    let mut body = Body {
        ir,
        definitions,
        is_rows,
        is_typed: is_rows || ir.ops(block).any(|op| is_on_numerals(ir, op)),
        used: ir.ops(block).flat_map(|op| ir.operands(op)).copied().collect(),
        taken: Identifiers::of_function(),
        values: FxHashMap::default(),
        results: 0,
        statements: Vec::new(),
    };
    // A local name must not hide a function that is called, or a structure.
    for op in ir.ops(block) {
        let callee = Path::read(
            ir,
            ir.def(op).property_position("callee").and_then(|at| ir.property(op, at)),
        );
        callee.into_iter().for_each(|callee| body.taken.reserve(&body.callee(callee)));
    }
    let structures = ir.types_of(ir.arguments(block)).filter_map(|ty| fields(ir, definitions, ty));
    structures.for_each(|fields| body.taken.reserve(&fields.structure));

    let parameters = body.parameters(function, ir.arguments(block))?;
    ir.ops(block).try_for_each(|op| body.op(op))?;
    if body.statements.last().is_none_or(|last| last.starts_with("let ")) {
        body.statements.push("pure ()".into());
    }
    let limits = match body.statements.len() + body.values.len() / 10 {
        ..=SHORT_BLOCK => String::new(),
        length => {
            format!("set_option maxRecDepth {} in\nset_option maxHeartbeats 0 in\n", 40 * length)
        }
    };
    let statements = body.statements.join("\n  ");
    Ok(format!(
        "{limits}def {identifier} [Field f]{parameters} : ZKBuilder f PUnit := do\n  {statements}\n\n"
    ))
}

/// Lean would take such arithmetic for that of natural numbers.
fn is_on_numerals(ir: &Ir, op: OpId) -> bool {
    let is_numeral = |&value: &Value| {
        let literal = ir.defining_op(value).and_then(|op| ir.cast::<zklean::Literal>(op));
        literal.is_some_and(|literal| ir.defining_op(literal.value(ir)).is_some())
    };
    !ir.operands(op).is_empty() && ir.operands(op).iter().all(is_numeral)
}

fn fields<'a>(ir: &Ir, definitions: &'a Definitions, ty: Type) -> Option<&'a Fields> {
    let TypeKind::LeanStruct(path) = ir[ty] else { return None };
    definitions.structures.get(&ir.leaf(path))
}

impl Body<'_> {
    fn parameters(&mut self, function: Func, arguments: &[Value]) -> Verdict<String> {
        let (ir, mut text, mut structures) = (self.ir, String::new(), 0);
        let attributes = function.arg_attrs(ir).map_or(&[][..], |all| ir.elements(all));
        for (position, &argument) in arguments.iter().enumerate() {
            let (ty, mut unnamed) = (ir.type_of(argument), format!("arg{}", position - structures));
            let ty = match (&ir[ty], fields(ir, self.definitions, ty)) {
                (TypeKind::Felt { .. } | TypeKind::ZkExpr, _) => "ZKExpr f".to_owned(),
                (_, Some(fields)) => {
                    unnamed =
                        if structures == 0 { "strct".into() } else { format!("strct{structures}") };
                    structures += 1;
                    format!("{} f", fields.structure)
                }
                _ if ty == Type::I1 => "Bool".to_owned(),
                _ => {
                    let why =
                        format!("`{}` is no type of zkLean, and no structure here", ir.show(ty));
                    return Err(Diagnostic::error(ir.span(function.id()), why));
                }
            };
            let name =
                Name::read(ir, attributes.get(position).and_then(|&own| ir.lookup(own, ARG_NAME)));
            let name = self.taken.fresh(name.map_or(&unnamed, |name| &ir[name]));
            text += &format!(" ({name} : {ty})");
            self.values.insert(argument, Expression { text: name, level: Level::Atom });
        }
        Ok(text)
    }

    fn op(&mut self, op: OpId) -> Verdict {
        let ir = self.ir;
        match_op!(ir, op, {
            felt::Const(constant) => {
                let AttrKind::Felt { value, .. } = &ir[constant.value(ir)] else { return Err(foreign(ir, op)) };
                let level = if *value < BigInt::ZERO { Level::Sum } else { Level::Atom };
                self.values.insert(constant.result(ir), Expression { text: value.to_string(), level });
            },
            zklean::Literal(literal) => {
                let value = self.values[&literal.value(ir)].clone();
                self.define(op, value, ir.defining_op(literal.value(ir)).is_none());
            },
            zklean::Add(_) => self.binary(op, "+", Level::Sum, Level::Product),
            zklean::Sub(_) => self.binary(op, "-", Level::Sum, Level::Product),
            zklean::Mul(_) => self.binary(op, "*", Level::Product, Level::Atom),
            zklean::Neg(negation) => {
                let text = format!("-{}", self.operand(negation.value(ir), Level::Atom));
                self.define(op, Expression { text, level: Level::Sum }, false);
            },
            zklean::Accessor(read) => {
                let (component, member) = (read.component(ir), ir.leaf(read.member(ir)));
                let field = fields(ir, self.definitions, ir.type_of(component)).and_then(|it| it.members.get(&member));
                let field = field.ok_or_else(|| {
                    Diagnostic::error(ir.span(op), format!("the structure has no member `{}`", ir.show(member)))
                })?;
                let text = format!("{}.{field}", self.operand(component, Level::Atom));
                self.define(op, Expression { text, level: Level::Atom }, false);
            },
            zklean::AllocWitness(_) => {
                // Upstream prints such a witness as a member of a structure that is no operand.
                if ir.discardable_attr(op, "llzk.field").is_some() {
                    return Err(Diagnostic::error(ir.span(op), "read a member with `ZKLeanLean.accessor`"));
                }
                let name = self.local(op, ir.results(op)[0]);
                self.statements.push(format!("let {name} : ZKExpr f <- Witnessable.witness"));
            },
            zklean::ConstrainEq(_) => self.run(op, "constrainEq"),
            zklean::ConstrainR1cs(_) => self.run(op, "constrainR1CS"),
            zklean::Call(call) => self.run(op, &self.callee(call.callee(ir))),
            func::Call(call) => self.run(op, &self.callee(call.callee(ir))),
            func::Return(end) => return if end.values(ir).is_empty() { Ok(()) } else { Err(foreign(ir, op)) },
            _ => return Err(foreign(ir, op)),
        });
        Ok(())
    }

    fn callee(&self, path: Path) -> String {
        let ir = self.ir;
        let own = self.definitions.functions.get(&ir.leaf(path)).filter(|_| ir[path].len() == 1);
        let parts = ir[path].iter().map(|&part| &ir[part]);
        own.cloned().unwrap_or_else(|| names::foreign(&parts.collect::<Vec<_>>().join("__")))
    }

    /// The text of a value, in a place that needs at least `level`.
    fn operand(&self, value: Value, level: Level) -> String {
        let operand = &self.values[&value];
        if operand.level < level { format!("({})", operand.text) } else { operand.text.clone() }
    }

    fn binary(&mut self, op: OpId, operator: &str, level: Level, right: Level) {
        let operands = self.ir.operands(op);
        let text = format!(
            "{} {operator} {}",
            self.operand(operands[0], level),
            self.operand(operands[1], right)
        );
        self.define(op, Expression { text, level }, false);
    }

    /// Gives an op's result an expression, and that a name unless it `is_name` or may stay in place.
    fn define(&mut self, op: OpId, expression: Expression, is_name: bool) {
        let result = self.ir.results(op)[0];
        if is_name || self.is_rows && expression.text.len() <= LONGEST_INLINE {
            self.results += 1;
            self.values.insert(result, expression);
        } else {
            let (name, ty) =
                (self.local(op, result), if self.is_typed { " : ZKExpr f" } else { "" });
            self.statements.push(format!("let {name}{ty} := {}", expression.text));
        }
    }

    /// A statement that applies a function of the builder to the op's operands.
    fn run(&mut self, op: OpId, function: &str) {
        let (ir, mut statement) = (self.ir, function.to_owned());
        ir.operands(op)
            .iter()
            .for_each(|&it| statement.extend([" ".into(), self.operand(it, Level::Atom)]));
        let names: Vec<String> =
            ir.results(op).iter().map(|&result| self.local(op, result)).collect();
        let is_unit = |result: &Value| {
            ir[ir.type_of(*result)] == TypeKind::ZkBuilderState && !self.used.contains(result)
        };
        self.statements.push(match &names[..] {
            _ if ir.results(op).iter().all(is_unit) => statement,
            [name] => format!("let {name} <- {statement}"),
            _ => format!("let ({}) <- {statement}", names.join(", ")),
        });
    }

    fn local(&mut self, op: OpId, result: Value) -> String {
        let (ir, numbered) = (self.ir, format!("v{}", self.results));
        let signal = Name::read(ir, ir.discardable_attr(op, zklean::SIGNAL));
        let text = self.taken.fresh(signal.map_or(&numbered, |name| &ir[name]));
        self.results += 1;
        self.values.insert(result, Expression { text: text.clone(), level: Level::Atom });
        text
    }
}
