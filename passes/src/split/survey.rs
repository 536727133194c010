//! Finding what can be split, given the layouts of types, and what is stuck.

use std::rc::Rc;

use llzk_dialects::function::{CONSTRAIN, Call, FuncDef, Return};
use llzk_dialects::structs::{self, Member, StructDef};
use llzk_dialects::type_rules::parameters;
use llzk_dialects::{array, boolean, constrain, llzk, pod, poly, scf};
use llzk_ir::{Ir, OpId, OpView, Symbols, Trait, Type, TypeKind, Value, match_op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::boundary::Positions;
use super::{Layout, Leaf, Plan, Signature, Splitter, split_member};
use crate::support::conditions::{Conditions, Rewrite};
use crate::support::objects::{Objects, element_read, written_by};
use crate::support::symbols::{Namespace, definitions, main_structs, member_of, under_contract};
use crate::support::{carried, copies, dead_code, fold};

pub(super) type Layouts = FxHashMap<Type, Rc<Layout>>;

/// What becomes of members and signatures.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Declarations {
    Split,
    Keep,
}

pub(super) struct Survey<'a> {
    ir: &'a Ir,
    symbols: &'a Symbols,
    pub objects: Objects,
    pub conditions: Conditions,
    /// Its `values` are all those with a layout, stuck or not.
    pub plan: Plan,
    /// The members that can be split.
    pub members: FxHashSet<Member>,
    /// The values that are made or used in a way that the splitter cannot follow.
    pub stuck: Vec<Value>,
}

/// The types of all values, members and signatures inside `root`.
pub(super) fn types_in(ir: &Ir, root: OpId) -> Vec<Type> {
    let (mut types, mut seen) = (Vec::new(), FxHashSet::default());
    let mut add = |ty| types.extend(seen.insert(ty).then_some(ty));
    ir.walk(root, &mut |op| {
        defined_by(ir, op).for_each(|value| add(ir.type_of(value)));
        ir.cast::<Member>(op).into_iter().for_each(|member| add(member.ty(ir)));
        if let Some(function) = ir.cast::<FuncDef>(op) {
            let (inputs, results) = ir.signature(function.ty(ir));
            inputs.iter().chain(results).for_each(|&ty| add(ty));
        }
    });
    types
}

fn defined_by(ir: &Ir, op: OpId) -> impl Iterator<Item = Value> {
    let arguments = ir.blocks_of(op).into_iter().flat_map(|block| ir.arguments(block));
    ir.results(op).iter().chain(arguments).copied()
}

impl<'a> Survey<'a> {
    pub fn new(
        ir: &'a Ir,
        symbols: &'a Symbols,
        root: OpId,
        layouts: Layouts,
        declarations: Declarations,
    ) -> Self {
        let (objects, plan) = (Objects::new(ir, root), Plan { layouts, ..Plan::default() });
        let (members, stuck) = Default::default();
        let conditions = Conditions::new(ir, root);
        let mut survey = Self { ir, symbols, objects, conditions, plan, members, stuck };
        if declarations == Declarations::Split {
            survey.choose_declarations(root);
        }
        let mut carried_classes = FxHashSet::default();
        ir.walk(root, &mut |op| {
            let has_layout = |value: &Value| survey.plan.layouts.contains_key(&ir.type_of(*value));
            survey.plan.values.extend(defined_by(ir, op).filter(has_layout));
            if carried::is_source(ir, op) {
                carried_classes
                    .extend(carried::passed(ir, op).iter().map(|&it| survey.objects.class(it)));
            }
        });
        ir.walk(root, &mut |op| survey.examine(op, &carried_classes));
        survey
    }

    fn layout(&self, value: Value) -> Option<&Rc<Layout>> {
        self.plan.layouts.get(&self.ir.type_of(value))
    }

    /// Whether each value can be split as its position is. One in a whole position always can.
    fn suit(&self, values: &[Value], positions: &Positions) -> bool {
        let suits =
            |&value, wanted: &Layout| self.layout(value).is_some_and(|own| own.matches(wanted));
        values
            .iter()
            .zip(positions)
            .all(|(value, it)| it.as_ref().is_none_or(|it| suits(value, it)))
    }

    fn positions(&self, types: &[Type]) -> Box<Positions> {
        types.iter().map(|ty| self.plan.layouts.get(ty).cloned()).collect()
    }

    /// A declaration is split if all its users are here and can follow.
    fn choose_declarations(&mut self, root: OpId) {
        let (ir, symbols) = (self.ir, self.symbols);
        let outermost = ir.ancestors(root).last().unwrap_or(root);
        // The functions of a struct have the same arguments, so they stay or change together.
        let unit =
            |function: FuncDef| function.parent_struct(ir).map_or(function.id(), StructDef::id);
        let (mut fixed, mut first_inputs) =
            (under_contract(ir, symbols, outermost), FxHashMap::default());
        for function in definitions::<FuncDef>(ir, root) {
            let (inputs, results) = ir.signature(function.ty(ir));
            let shared = &inputs[usize::from(function.is_struct_function(ir, CONSTRAIN))..];
            if *first_inputs.entry(unit(function)).or_insert(shared) != shared {
                fixed.insert(unit(function));
            }
            let (inputs, results) = (self.positions(inputs), self.positions(results));
            self.plan.signatures.insert(function, Rc::new(Signature { inputs, results }));
        }
        let members = definitions::<Member>(ir, root).into_iter();
        self.members = members.filter(|it| self.plan.layouts.contains_key(&it.ty(ir))).collect();
        ir.walk(outermost, &mut |op| {
            let is_here = || root == outermost || ir.ancestors(op).any(|outer| outer == root);
            if let Some((function, signature)) = self.signature_for(op) {
                let (given, taken) = match ir.cast::<Call>(op) {
                    Some(call) => (call.args(ir), call.results(ir)),
                    None => (&[][..], ir.operands(op)),
                };
                if !(self.suit(given, &signature.inputs)
                    && self.suit(taken, &signature.results)
                    && is_here())
                {
                    fixed.insert(unit(function));
                }
            } else if let Some(member) = member_of(ir, symbols, op)
                && !(self.suit(&[accessed(ir, op)], &self.positions(&[member.ty(ir)])) && is_here())
            {
                self.members.remove(&member);
            }
        });
        self.plan.signatures.retain(|&function, _| !fixed.contains(&unit(function)));
    }

    /// The function that `op` calls or returns from.
    fn signature_for(&self, op: OpId) -> Option<(FuncDef, &Signature)> {
        let ir = self.ir;
        let function = match_op!(ir, op, {
            Call(call) => call.target(ir, self.symbols)?,
            Return(_) => ir.cast(ir.parent(op)?)?,
            _ => return None,
        });
        Some((function, self.plan.signatures.get(&function)?))
    }

    fn examine(&mut self, op: OpId, carried_classes: &FxHashSet<Value>) {
        let ir = self.ir;
        let involved = ir.operands(op).iter().copied().chain(defined_by(ir, op));
        let mut involved: Vec<Value> =
            involved.filter(|it| self.plan.values.contains(it)).collect();
        if involved.is_empty() {
            return;
        }
        let whole = |values: &[Value], positions: &Positions| -> Vec<Value> {
            values.iter().zip(positions).filter(|it| it.1.is_none()).map(|it| *it.0).collect()
        };
        let signature =
            ir.cast(op).and_then(|function: FuncDef| self.plan.signatures.get(&function));
        if !is_structured(ir, op) {
            // All of them are stuck.
        } else if let Some((_, signature)) = self.signature_for(op) {
            involved = match ir.cast::<Call>(op) {
                Some(call) => [
                    whole(call.args(ir), &signature.inputs),
                    whole(call.results(ir), &signature.results),
                ]
                .concat(),
                None => whole(ir.operands(op), &signature.results),
            };
        } else if signature.is_some() || self.is_understood(op, carried_classes) {
            involved.clear();
        }
        self.stuck.extend(involved.into_iter().filter(|value| self.plan.values.contains(value)));
    }

    fn is_understood(&self, op: OpId, carried_classes: &FxHashSet<Value>) -> bool {
        let ir = self.ir;
        let alike = |one: Value, other: Value| {
            self.layout(one).zip(self.layout(other)).is_some_and(|(one, other)| one.matches(other))
        };
        match_op!(ir, op, {
            structs::Read(_) => member_of(ir, self.symbols, op).is_some_and(|it| self.members.contains(&it)),
            structs::Write(_) => member_of(ir, self.symbols, op).is_some_and(|it| self.members.contains(&it)),
            array::Read(_) => self.can_index(op),
            array::Write(_) => self.can_index(op),
            array::Extract(_) => self.can_index(op),
            array::Insert(_) => self.can_index(op),
            array::Len(_) => true,
            array::New(new) => self.layout(new.result(ir)).is_some() && !dead_code::has_effect(ir, op),
            llzk::NonDet(_) => true,
            pod::New(new) => self.layout(new.result(ir)).is_some(),
            pod::Read(read) => self.layout(read.pod(ir)).is_some(),
            pod::Write(write) => self.layout(write.pod(ir)).is_some(),
            constrain::EmitEq(equal) => alike(equal.lhs(ir), equal.rhs(ir)),
            poly::UnifiableCast(cast) => {
                alike(cast.input(ir), cast.result(ir))
                    && element_read(ir, cast.input(ir)).is_none()
                    && !carried_classes.contains(&self.objects.class(cast.input(ir)))
            },
            scf::If(_) => true,
            _ => carried::is_source(ir, op) && self.can_carry(op),
        })
    }

    fn can_index(&self, op: OpId) -> bool {
        let ir = self.ir;
        let (array, indices, part) =
            (ir.operands(op)[0], ir.operand_group(op, 1), accessed(ir, op));
        let Some(layout) = self.layout(array) else { return false };
        let (dims, part_type) = (parameters(ir, ir.type_of(array)), ir.type_of(part));
        if layout.is_parallel {
            let paths = |layout: &'_ Layout| {
                Vec::from_iter(payload(ir, layout).map(|leaf| leaf.path.clone()))
            };
            return self.layout(part).is_some_and(|own| paths(own) == paths(layout));
        }
        let is_inside = |(&index, &dim)| {
            fold::integer(ir, index)
                .zip(ir.integer(dim))
                .is_some_and(|(at, size)| (0..size).contains(&at))
        };
        let is_exact_row = || {
            self.layout(part).is_some()
                && parameters(ir, part_type) == &dims[indices.len()..]
                && array::element_type(ir, part_type) == array::element_type(ir, ir.type_of(array))
        };
        let is_row = matches!(ir[part_type], TypeKind::Array { .. });
        // A pod that is written through the array would have to stay its element.
        let is_shared = element_read(ir, part).is_some() && self.objects.is_written(part);
        indices.iter().zip(dims).all(is_inside) && (!is_row || is_exact_row()) && !is_shared
    }

    /// Carrying the leaves copies them. That makes no difference if the object is never written,
    /// or if its old name is not used again.
    fn can_carry(&self, source: OpId) -> bool {
        let (ir, objects) = (self.ir, &self.objects);
        let passed = carried::passed(ir, source);
        let carrier = if ir.def(source).has(Trait::Terminator) { ir.parent(source) } else { None };
        let deadline = match carrier {
            Some(branch) if ir.is::<scf::If>(branch) => *objects.time(branch).end(),
            _ => *objects.time(source).start(),
        };
        let mut seen = FxHashSet::default();
        passed.iter().filter(|value| self.plan.values.contains(value)).all(|&value| {
            let is_moved = seen.insert(value)
                && *objects.life(value).end() <= deadline
                && !self.conditions.may_lose(ir, Rewrite::Unalias(value));
            element_read(ir, value).is_none() && (is_moved || !objects.is_written(value))
        })
    }
}

/// The leaves that hold data.
fn payload<'a>(ir: &'a Ir, layout: &'a Layout) -> impl Iterator<Item = &'a Leaf> {
    layout.leaves.iter().filter(|leaf| !leaf.is_shape(ir))
}

/// What a read gives or a write stores.
fn accessed(ir: &Ir, op: OpId) -> Value {
    ir.results(op).first().copied().unwrap_or_else(|| ir.operands(op)[ir.operands(op).len() - 1])
}

/// Whether cells can be followed to `op` from the start of its function.
fn is_structured(ir: &Ir, op: OpId) -> bool {
    let is_read_only = written_by(ir, op).is_none();
    for outer in ir.ancestors(op).filter(|&outer| !ir.regions(outer).is_empty()) {
        if ir.def(outer).has(Trait::Isolated) {
            return ir.blocks_of(outer).len() <= 1;
        }
        let is_quantifier = ir.is::<boolean::ForAll>(outer) || ir.is::<boolean::Exists>(outer);
        if !(carried::is_carrier(ir, outer) || (is_quantifier && is_read_only)) {
            return false;
        }
    }
    true
}

/// Splits the members and then everything else, and removes the copies that make no difference.
pub(super) fn carry_out(
    ir: &mut Ir,
    symbols: &Symbols,
    root: OpId,
    (mut plan, members): (Plan, FxHashSet<Member>),
    suffix: impl Fn(&Ir, &Leaf) -> String,
) {
    let mains = main_structs(ir, symbols, root);
    for def in definitions::<StructDef>(ir, root) {
        let mut names = Namespace::of(ir, def.id());
        for member in def.members(ir).filter(|member| members.contains(member)).collect::<Vec<_>>()
        {
            let layout = &plan.layouts[&member.ty(ir)];
            let new = split_member(ir, member, layout, &mut names, mains.contains(&def), &suffix);
            plan.members.insert(member, new);
        }
    }
    let mut splitter = Splitter::new(plan, symbols);
    splitter.run(ir, root);
    dead_code::remove_with_writes(ir, root, |_, _| true);
    copies::settle(ir, root, &mut splitter.rewriter);
}
