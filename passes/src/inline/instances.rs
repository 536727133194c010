//! Where instances of structs go.
//!
//! The members and values that may hold the same instance form a *class*, which is inlined as a
//! whole or not at all. It can be if its instances come only from `@compute`, and are only stored in
//! members, read and constrained. Otherwise it *escapes*.

use llzk_dialects::function::{CONSTRAIN, Call, FuncDef, Return};
use llzk_dialects::llzk;
use llzk_dialects::structs::{self, Member, StructDef};
use llzk_ir::{Ir, OpId, OpView, Symbols, Type, TypeKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::only_block;
use crate::support::carried;
use crate::support::partition::Partition;
use crate::support::symbols::{definitions, member_of, struct_of, under_contract};

fn is_struct(ir: &Ir, ty: Type) -> bool {
    matches!(ir[ty], TypeKind::Struct { .. })
}

#[derive(Default)]
pub(super) struct Classes {
    pub partition: Partition,
    /// Every value that is an instance.
    pub values: Vec<Value>,
    /// A value that stands for each member which holds an instance.
    pub members: FxHashMap<Member, Value>,
    /// The structs whose functions need their own instance as a whole.
    pub escaping_selves: FxHashSet<StructDef>,
    stored: FxHashSet<Value>,
    escaping: FxHashSet<Value>,
    read_only: FxHashSet<Value>,
    /// The instances that are read from other structs, whose private members are out of reach.
    foreign: FxHashSet<Value>,
}

/// What an op does with the instances that it takes and gives.
#[derive(Default)]
struct Flow {
    /// The operands that it needs whole.
    consumed: Vec<Value>,
    /// The operands that it passes on with their private members.
    passed: Vec<Value>,
    /// Whether its results can dissolve.
    is_source: bool,
}

impl Classes {
    pub fn new(ir: &mut Ir, symbols: &Symbols, root: OpId) -> Self {
        let mut classes =
            Self { read_only: read_only_parameters(ir, symbols, root), ..Self::default() };
        for member in definitions::<Member>(ir, root) {
            if is_struct(ir, member.ty(ir)) {
                classes.members.insert(member, ir.detached_value(member.ty(ir)));
            }
        }
        let ir = &*ir;
        ir.walk(ir.ancestors(root).last().unwrap_or(root), &mut |op| {
            classes.examine(ir, symbols, op)
        });
        let find = |value: &Value| classes.partition.find(*value);
        classes.escaping = classes.escaping.iter().map(find).collect();
        classes.stored = classes.members.values().map(find).collect();
        classes
    }

    pub fn obstacle(&self, class: Value) -> Option<&'static str> {
        if !self.stored.contains(&class) {
            return Some("the instance is in no member of its own");
        }
        self.escaping.contains(&class).then_some("the instance is needed as a whole")
    }

    fn examine(&mut self, ir: &Ir, symbols: &Symbols, op: OpId) {
        let is_instance = |value: &Value| is_struct(ir, ir.type_of(*value));
        let arguments = ir.blocks_of(op).into_iter().flat_map(|block| ir.arguments(block));
        let defined: Vec<Value> =
            ir.results(op).iter().chain(arguments).copied().filter(is_instance).collect();
        if defined.is_empty() && !ir.operands(op).iter().any(is_instance) {
            return;
        }
        self.values.extend(&defined);
        let own = ir.enclosing::<StructDef>(op);
        let is_own = |value| own.is_some() && struct_of(ir, symbols, op, ir.type_of(value)) == own;
        let Flow { mut consumed, passed, is_source } = self.flow(ir, symbols, op, is_own);
        consumed.extend(passed.into_iter().filter(|&it| self.foreign.contains(&it) || is_own(it)));
        if !ir.is::<Return>(op) && consumed.iter().any(|&value| is_own(value)) {
            self.escaping_selves.extend(own);
        }
        self.escaping.extend(consumed);
        self.escaping.extend(defined.into_iter().filter(|&value| !is_source || is_own(value)));
        // The splitter follows only branches and loops.
        let around = ir.ancestors(op).skip(1).find(|&outer| !carried::is_carrier(ir, outer));
        if around.and_then(|outer| only_block(ir, ir.cast(outer)?)).is_none() {
            self.escaping.extend(ir.operands(op).iter().chain(ir.results(op)));
        }
    }

    fn flow(
        &mut self,
        ir: &Ir,
        symbols: &Symbols,
        op: OpId,
        is_own: impl Fn(Value) -> bool,
    ) -> Flow {
        let operands = ir.operands(op);
        if let Some(member) = member_of(ir, symbols, op) {
            let read = ir.cast::<structs::Read>(op);
            let held = read.map_or_else(|| operands[1], |read| read.result(ir));
            let stand_in = self.members.get(&member).copied();
            if read.is_some_and(|read| read.table_offset(ir).is_some()) {
                self.escaping.extend(stand_in);
                return Flow { consumed: operands.to_vec(), ..Flow::default() };
            }
            let Some(stand_in) = stand_in else {
                return Flow { consumed: operands[1..].to_vec(), ..Flow::default() };
            };
            self.partition.join(stand_in, held);
            self.escaping.extend((!is_struct(ir, ir.type_of(held))).then_some(held));
            self.foreign.extend((!is_own(operands[0])).then_some(held));
            return Flow { passed: operands[1..].to_vec(), is_source: true, ..Flow::default() };
        }
        if let Some(callee) = ir.cast::<Call>(op).and_then(|call| call.target(ir, symbols)) {
            let (own, others) = operands.split_at(callee.is_struct_function(ir, CONSTRAIN).into());
            let is_read_only =
                |at| parameters(ir, callee).get(at).is_some_and(|it| self.read_only.contains(it));
            let whole = others.iter().zip(own.len()..).filter(|&(_, at)| !is_read_only(at));
            let (consumed, is_source) =
                (whole.map(|it| *it.0).collect(), callee.parent_struct(ir).is_some());
            return Flow { consumed, passed: own.to_vec(), is_source };
        }
        for bundle in carried::bundles(ir, op) {
            for position in 0..bundle.width(ir) {
                let first = bundle.targets[0].get(ir)[position];
                let linked = bundle.given(ir, position).chain(bundle.received(ir, position));
                linked.for_each(|other| self.partition.join(first, other));
            }
        }
        match ir.is::<llzk::NonDet>(op) || carried::is_source(ir, op) || carried::is_carrier(ir, op)
        {
            true => Flow { passed: operands.to_vec(), is_source: true, ..Flow::default() },
            false => Flow { consumed: operands.to_vec(), ..Flow::default() },
        }
    }
}

fn parameters(ir: &Ir, function: FuncDef) -> &[Value] {
    ir.entry(function.body(ir)).map_or(&[], |block| ir.arguments(block))
}

/// The parameters that hold an instance which their function only reads public members of, or
/// passes to other such parameters. Each of them can be split into those members.
pub(super) fn read_only_parameters(ir: &Ir, symbols: &Symbols, root: OpId) -> FxHashSet<Value> {
    let fixed = under_contract(ir, symbols, ir.ancestors(root).last().unwrap_or(root));
    let (mut found, mut lost) = (FxHashSet::default(), Vec::new());
    // If the key is lost, so are the values.
    let mut depending = FxHashMap::<Value, Vec<Value>>::default();
    let mut siblings = FxHashMap::default();
    let is_flat =
        |def: StructDef| !def.members(ir).any(|it| it.is_public(ir) && is_struct(ir, it.ty(ir)));
    for function in definitions::<FuncDef>(ir, root) {
        // The functions of a struct have the same arguments, so they change together.
        let unit = function.parent_struct(ir).map_or(function.id(), StructDef::id);
        let can_change = only_block(ir, function).is_some()
            && ir.root_of(function.id()) == Some(root)
            && !fixed.contains(&unit);
        let shared =
            parameters(ir, function).iter().skip(function.is_struct_function(ir, CONSTRAIN).into());
        for (position, &parameter) in shared.enumerate() {
            let def = struct_of(ir, symbols, function.id(), ir.type_of(parameter));
            if can_change && def.is_some_and(|def| def.id() != unit && is_flat(def)) {
                found.insert(parameter);
            } else {
                lost.push(parameter);
            }
            let sibling = *siblings.entry((unit, position)).or_insert(parameter);
            depending.entry(sibling).or_default().push(parameter);
            depending.entry(parameter).or_default().push(sibling);
        }
    }
    if found.is_empty() {
        return found;
    }
    ir.walk(root, &mut |op| {
        let callee = ir.cast::<Call>(op).and_then(|call| call.target(ir, symbols));
        let parameters = callee.map_or(&[][..], |callee| parameters(ir, callee));
        let is_read = ir.cast::<structs::Read>(op).is_some_and(|it| it.table_offset(ir).is_none());
        for (position, &operand) in ir.operands(op).iter().enumerate() {
            match parameters.get(position).filter(|parameter| found.contains(parameter)) {
                Some(&it) if ir.type_of(it) != ir.type_of(operand) => lost.extend([it, operand]),
                Some(&parameter) => depending.entry(parameter).or_default().push(operand),
                None => lost.extend((!is_read && found.contains(&operand)).then_some(operand)),
            }
        }
    });
    while let Some(parameter) = lost.pop() {
        found.remove(&parameter);
        lost.extend(depending.remove(&parameter).unwrap_or_default());
    }
    found
}
