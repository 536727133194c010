//! What a struct's functions do with its members: `@compute` stores them, and `@constrain` reads
//! and constrains them.

use cranelift_entity::packed_option::{PackedOption, ReservedValue};
use llzk_dialects::function::{self, COMPUTE, CONSTRAIN};
use llzk_dialects::{array, constrain, llzk, structs};
use llzk_ir::{Attr, Builder, Ir, Name, OpView, Span, Type, Value};

use super::body::{Body, Side};
use super::stretch::Stretch;
use crate::circuit::{ChildId, Circuit, Leaf};
use crate::layout::{self, Dims};
use crate::syntax::Role;
use crate::tape::Node;

/// A member that holds one subcomponent, or a full array of the same instance.
pub struct Holder<'a> {
    pub name: Name,
    pub span: Span,
    pub ty: Type,
    element: Type,
    dims: &'a [u32],
    children: &'a [PackedOption<ChildId>],
}

/// The symbol of a member. The struct's functions have two of the names that Circom allows.
fn symbol(ir: &mut Ir, name: Name) -> Name {
    match &ir[name] {
        // No name in Circom starts with a dot, so this one is free.
        taken @ (COMPUTE | CONSTRAIN) => ir.name(&format!(".{taken}")),
        _ => name,
    }
}

pub fn declare(at: &mut Builder<'_>, name: Name, ty: Type, is_signal: bool) -> structs::Member {
    let symbol = symbol(at.ir, name);
    let member = structs::Member::build(at, symbol, ty, false, is_signal);
    if symbol != name {
        at.ir.set_discardable_attr(member.id(), llzk::ESCAPED, Some(Attr::UNIT));
    }
    member
}

pub fn read(at: &mut Builder<'_>, component: Value, name: Name, ty: Type) -> Value {
    let symbol = symbol(at.ir, name);
    structs::Read::of(at, component, symbol, ty).result(at.ir)
}

/// Splits each array of components into as few members as can hold it, named like `hasher[2]`.
pub fn holders<'a>(ir: &mut Ir, circuit: &'a Circuit) -> Vec<Holder<'a>> {
    let mut holders = Vec::new();
    for group in circuit.groups.values() {
        let mut parts = vec![(Dims::new(), &group.children[..])];
        while let Some((prefix, children)) = parts.pop() {
            let mut types =
                children.iter().map(|it| Some(circuit.children[it.expand()?].instance().ty));
            let (Some(first), dims) = (types.next(), &group.dims[prefix.len()..]) else { continue };
            match (first, types.all(|ty| ty == first)) {
                (None, true) => {}
                (Some(element), true) => {
                    let name = ir.name(&layout::subscripted(&ir[group.name], &prefix));
                    let ty =
                        if dims.is_empty() { element } else { super::array_of(ir, dims, element) };
                    holders.push(Holder { name, span: group.span, ty, element, dims, children });
                }
                (_, false) => {
                    let rows = children.chunks(layout::count(&dims[1..])).enumerate().rev();
                    parts.extend(rows.map(|(index, row)| {
                        (prefix.iter().copied().chain([index as u32]).collect(), row)
                    }));
                }
            }
        }
    }
    holders
}

impl Body<'_> {
    pub fn write_struct_function(
        mut self,
        own: Type,
        holders: &[Holder<'_>],
        is_member: impl Fn(&Leaf) -> bool,
    ) {
        let circuit = self.circuit;
        let arguments = self.ir.arguments(self.entry).to_vec();
        let inputs = self
            .leaves
            .iter_mut()
            .zip(&circuit.leaves)
            .filter(|(_, leaf)| leaf.role == Role::Input);
        inputs
            .rev()
            .zip(arguments.iter().rev())
            .for_each(|((value, _), &argument)| *value = Some(argument));
        let members = circuit.leaves.iter().enumerate().filter(|(_, leaf)| is_member(leaf));
        let span = self.span;
        let result = match self.side {
            Side::Compute => {
                let this = structs::New::build(&mut self.here(span), own).result(self.ir);
                self.write_tape(circuit.cells.iter().filter_map(|cell| cell.expand()));
                members.for_each(|(position, leaf)| self.store_signals(this, position, leaf));
                holders.iter().for_each(|holder| self.store_children(this, holder));
                Some(this)
            }
            Side::Constrain => {
                members
                    .for_each(|(position, leaf)| self.load_signals(arguments[0], position, leaf));
                holders.iter().for_each(|holder| self.load_children(arguments[0], holder));
                self.constraints();
                None
            }
        };
        function::Return::build(&mut self.here(span), result.as_slice());
    }

    fn nodes_of(&self, leaf: &Leaf) -> Vec<Node> {
        let cells = &self.circuit.cells[leaf.cells()];
        cells.iter().map(|cell| cell.expand().unwrap_or(Node::reserved_value())).collect()
    }

    fn store(&mut self, this: Value, member: Name, value: Value, span: Span) {
        let member = symbol(self.ir, member);
        let member = self.ir.path(&[member]);
        structs::Write::build(&mut self.here(span), this, value, member);
    }

    fn store_signals(&mut self, this: Value, position: usize, leaf: &Leaf) {
        let value = self.leaves[position]
            .unwrap_or_else(|| self.gather(&leaf.dims, &self.nodes_of(leaf), leaf.span));
        self.store(this, leaf.name, value, leaf.span);
    }

    fn store_children(&mut self, this: Value, holder: &Holder<'_>) {
        let computed = |child: &PackedOption<ChildId>| {
            self.children[child.unwrap()].expect("every child has run")
        };
        let children: Vec<Value> = holder.children.iter().map(computed).collect();
        let value = match holder.dims {
            [] => children[0],
            _ => array::New::of(&mut self.here(holder.span), &children, holder.ty).result(self.ir),
        };
        self.store(this, holder.name, value, holder.span);
    }

    fn load_signals(&mut self, this: Value, position: usize, leaf: &Leaf) {
        let member = read(&mut self.here(leaf.span), this, leaf.name, leaf.ty);
        match self.leaves[position] {
            Some(argument) => {
                constrain::EmitEq::build(&mut self.here(leaf.span), member, argument);
            }
            None => self.leaves[position] = Some(member),
        }
    }

    fn load_children(
        &mut self,
        this: Value,
        &Holder { name, span, ty, element, dims, children }: &Holder<'_>,
    ) {
        let member = read(&mut self.here(span), this, name, ty);
        for (position, child) in children.iter().enumerate() {
            let indices = self.indices(dims, position);
            let value = match dims {
                [] => member,
                _ => array::Read::build(&mut self.here(span), member, &indices, element)
                    .result(self.ir),
            };
            self.children[child.unwrap()] = value.into();
        }
    }

    /// What a signal must equal, unless a loop has stated that.
    fn left_to_bind(&self, signal: Node) -> Option<Node> {
        (!signal.is_reserved_value() && !self.nodes[signal].is_rolled).then_some(())?;
        self.circuit.bound_value(signal)
    }

    fn constraints(&mut self) {
        let circuit = self.circuit;
        let bound = circuit.cells.iter().filter_map(|cell| circuit.bound_value(cell.expand()?));
        let stretches =
            self.write_tape(bound.chain(circuit.constraints.iter().flat_map(|it| it.sides)));
        for leaf in circuit.leaves.iter().filter(|leaf| leaf.role != Role::Input) {
            self.bind_signals(&leaf.dims, &self.nodes_of(leaf));
        }
        let mut is_stated = vec![false; circuit.constraints.len()];
        for Stretch { range, .. } in &stretches {
            is_stated[range.start.constraints..range.end.constraints].fill(true);
        }
        for (constraint, _) in
            circuit.constraints.iter().zip(is_stated).filter(|(_, is_stated)| !is_stated)
        {
            let [lhs, rhs] = constraint.sides.map(|side| self.value(side));
            constrain::EmitEq::build(&mut self.here(constraint.span), lhs, rhs);
        }
    }

    /// Writes the constraints of `<==`. A whole array takes one op if that hides no line that
    /// costs anything: one statement assigns all of it, or it holds only copies.
    fn bind_signals(&mut self, dims: &[u32], signals: &[Node]) {
        let tape = &self.circuit.tape;
        let values: Option<Vec<Node>> = signals.iter().map(|&it| self.left_to_bind(it)).collect();
        let Some(&first) = signals.first() else { return };
        if let Some(values) = values
            && let span = tape.span(first)
            && (signals.iter().all(|&it| tape.span(it) == span)
                || values.iter().all(|&it| self.origin(it).is_some()))
        {
            let (lhs, rhs) = (self.gather(dims, signals, span), self.gather(dims, &values, span));
            constrain::EmitEq::build(&mut self.here(span), lhs, rhs);
        } else if let [_, inner @ ..] = dims {
            signals.chunks(layout::count(inner)).for_each(|row| self.bind_signals(inner, row));
        }
    }
}
