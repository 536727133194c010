//! The ops for each kind of node.

use llzk_dialects::{arith, array, boolean, cast, felt, function, llzk, scf};
use llzk_ir::{Builder, OpId, OpView, Span, Type, Value};
use smallvec::SmallVec;

use super::body::{Body, Side};
use crate::circuit::ChildId;
use crate::tape::{Carried, Deed, Effect, FeltOp, List, LoopId, Node, Op, Primitive};
use crate::value::{Number, Scalar};

impl Body<'_> {
    /// Writes a node in its turn, unless it waits for its first use.
    pub fn write_node(&mut self, node: Node) {
        let tape = &self.circuit.tape;
        let (span, felt) = (tape.span(node), self.writer.felt);
        let op = match tape[node] {
            Op::Constant(_) | Op::Truth(_) | Op::Pack(..) | Op::Carried => return,
            Op::Input { .. } | Op::Signal { .. } | Op::Output { .. } | Op::Alias(_) => return,
            Op::Felt(op @ (FeltOp::Add | FeltOp::Sub | FeltOp::Mul), a, b)
                if !self.loops.is_empty() =>
            {
                return self.arithmetic_in_loop(node, op, [a, b], span);
            }
            Op::Select(condition, a, b) => self.select(condition, a, b, span),
            Op::Get { array, index } => {
                let index = self.as_index(index, span);
                let array = self.value(array);
                array::Read::build(&mut self.here(span), array, &[index], felt).id()
            }
            Op::Element { array, cell } => {
                let array = self.value(array);
                let dims = super::dims_of(self.ir, self.ir.type_of(array));
                let indices = self.indices(&dims, cell as usize);
                array::Read::build(&mut self.here(span), array, &indices, felt).id()
            }
            Op::Set { array, index, value } => {
                let (array, index) = (self.owned(array, span), self.as_index(index, span));
                self.define(node, array, self.loops.len());
                let value = self.value(value);
                array::Write::build(&mut self.here(span), array, &[index], value).id()
            }
            Op::Enter(id) => return self.enter_loop(id, span),
            Op::Leave(id) => return self.leave_loop(id, span),
            Op::Run(child, inputs) => return self.run_child(child, inputs, span),
            Op::Effect(id) => {
                let op = self.effect(&tape.effects[id], span);
                self.effects.insert(node, op);
                return;
            }
            Op::Result { call, position } => {
                let result = self.ir.results(self.effects[&call])[position as usize];
                return self.define(node, result, self.loops.len());
            }
            op => {
                let mut operands = SmallVec::<[Value; 2]>::new();
                tape.operands(node, |operand| operands.push(self.value(operand)));
                let primitive = op.primitive().expect("the others have been dealt with");
                primitive_op(&mut self.here(span), primitive, &operands, felt)
            }
        };
        if let Some(&result) = self.ir.results(op).first() {
            self.define(node, result, self.loops.len());
        }
    }

    /// Writes a node outside every loop that it does not depend on.
    pub fn write_on_demand(&mut self, node: Node) -> Value {
        let tape = &self.circuit.tape;
        let span = tape.span(node);
        let (value, depth) = match tape[node] {
            Op::Constant(id) => (self.constant(&tape.constants[id], span), 0),
            Op::Truth(known) => {
                let attr = self.ir.bool_attr(known);
                (arith::Constant::build(&mut self.at_depth(0, span), attr).result(self.ir), 0)
            }
            Op::Pack(list, ty) => self.pack(&tape[list], ty, span),
            _ => (self.slice(&[], &[node], span).expect("the others are written in their turn"), 0),
        };
        self.define(node, value, depth);
        value
    }

    /// The witness program runs loops as they are written. So counter arithmetic, which cannot
    /// fail, is written once and outside the loops that it does not depend on.
    fn arithmetic_in_loop(&mut self, node: Node, op: FeltOp, operands: [Node; 2], span: Span) {
        let [a, b] = operands.map(|operand| self.value(operand));
        let depth = self.deepest(&operands);
        let value = self.shared.get(&(op, a, b)).copied().unwrap_or_else(|| {
            let written = felt_op(&mut self.at_depth(depth, span), op, a, b);
            self.ir.results(written)[0]
        });
        self.shared.insert((op, a, b), value);
        self.define(node, value, depth);
    }

    /// How many loops are around the innermost of some written nodes.
    fn deepest(&self, nodes: &[Node]) -> usize {
        nodes.iter().map(|&node| self.nodes[self.canonical(node)].depth as usize).max().unwrap_or(0)
    }

    fn as_index(&mut self, node: Node, span: Span) -> Value {
        if let Scalar::Known(Number::Small(index)) = self.circuit.tape.scalar(node) {
            return self.index(index as u32);
        }
        let (felt, block) = (self.value(node), self.loops.last().map(|&(_, block)| block));
        let index = self.casts.get(&(felt, block)).copied().unwrap_or_else(|| {
            cast::ToIndex::build(&mut self.here(span), felt, None).result(self.ir)
        });
        self.casts.insert((felt, block), index);
        index
    }

    fn pack(&mut self, cells: &[Node], ty: Type, span: Span) -> (Value, usize) {
        let dims = super::dims_of(self.ir, ty);
        if let Some(shared) = self.slice(&dims, cells, span) {
            return (
                array::Extract::build(&mut self.at_depth(0, span), shared, &[]).result(self.ir),
                0,
            );
        }
        let elements: Vec<Value> = cells.iter().map(|&cell| self.value(cell)).collect();
        let depth = self.deepest(cells);
        (array::New::of(&mut self.at_depth(depth, span), &elements, ty).result(self.ir), depth)
    }

    fn select(&mut self, condition: Node, a: Node, b: Node, span: Span) -> OpId {
        let (condition, a, b) = (self.value(condition), self.owned(a, span), self.owned(b, span));
        if !self.is_array(a) {
            return arith::Select::build(&mut self.here(span), condition, a, b).id();
        }
        let ty = self.ir.type_of(a);
        branch(&mut self.here(span), condition, &[ty], |_| vec![a], &[b])
    }

    fn effect(&mut self, Effect { guard, operands, deed }: &Effect, span: Span) -> OpId {
        let operands: Vec<Value> =
            self.circuit.tape[*operands].iter().map(|&node| self.value(node)).collect();
        let list = self.writer.ty(self.ir, &[operands.len() as u32]);
        let types = match *deed {
            Deed::Call { signature, .. } => self.ir.signature(signature).1.to_vec(),
            Deed::Log { .. } => Vec::new(),
        };
        let act = |at: &mut Builder<'_>| match *deed {
            Deed::Call { function, .. } => {
                function::Call::to_symbol(at, function, &operands, &[], &[], &types).id()
            }
            Deed::Log { format } => super::log(at, format, &operands, list),
        };
        let Some(guard) = guard.map(|guard| self.value(guard)) else {
            return act(&mut self.here(span));
        };
        let nothing = |&ty: &Type| match ty == self.writer.felt {
            true => self.zero(),
            false => array::New::of(&mut self.here(span), &[], ty).result(self.ir),
        };
        let otherwise: Vec<Value> = types.iter().map(nothing).collect();
        let results = |at: &mut Builder<'_>| {
            let op = act(at);
            at.ir.results(op)[..types.len()].to_vec()
        };
        branch(&mut self.here(span), guard, &types, results, &otherwise)
    }

    fn enter_loop(&mut self, id: LoopId, span: Span) {
        let carried = &self.circuit.tape.loops[id];
        let initial: Vec<Value> = carried.iter().map(|it| self.owned(it.initial, span)).collect();
        let types: Vec<Type> = initial.iter().map(|&value| self.ir.type_of(value)).collect();
        let op = scf::While::build(&mut self.here(span), &initial, &types);
        let [test, body] =
            [op.before(self.ir), op.after(self.ir)].map(|region| self.ir.add_block(region, &types));
        let forwarded = self.ir.arguments(test).to_vec();
        scf::Condition::build(&mut self.here(span).at_end(test), forwarded[0], &forwarded);
        self.loops.push((op.id(), body));
        for (position, it) in carried.iter().enumerate() {
            self.define(it.inside, self.ir.arguments(body)[position], self.loops.len());
        }
    }

    fn leave_loop(&mut self, id: LoopId, span: Span) {
        let carried = &self.circuit.tape.loops[id];
        // An array that changes places is copied, so that no two results can be the same object.
        let next = |it: &Carried| {
            let value = self.value(it.next);
            if self.nodes[it.inside].value == value.into() { value } else { self.copy(value, span) }
        };
        let next: Vec<Value> = carried.iter().map(next).collect();
        scf::Yield::build(&mut self.here(span), &next);
        let (op, _) = self.loops.pop().expect("it was entered");
        for (position, it) in carried.iter().enumerate() {
            self.define(it.after, self.ir.results(op)[position], self.loops.len());
        }
    }

    fn run_child(&mut self, child: ChildId, inputs: List, span: Span) {
        let (instance, inputs) =
            (self.circuit.children[child].instance(), &self.circuit.tape[inputs]);
        let mut arguments: SmallVec<[Value; 8]> =
            self.children[child].expand().into_iter().collect();
        for leaf in &instance.inputs.leaves {
            arguments.push(self.gather(&leaf.dims, &inputs[leaf.cells()], span));
        }
        let (callee, result) = match self.side {
            Side::Compute => (instance.compute, Some(instance.ty)),
            Side::Constrain => (instance.constrain, None),
        };
        let call = function::Call::to_symbol(
            &mut self.here(span),
            callee,
            &arguments,
            &[],
            &[],
            result.as_slice(),
        );
        if let Some(&computed) = call.results(self.ir).first() {
            self.children[child] = computed.into();
        }
    }
}

fn branch(
    builder: &mut Builder<'_>,
    condition: Value,
    types: &[Type],
    then: impl FnOnce(&mut Builder<'_>) -> Vec<Value>,
    otherwise: &[Value],
) -> OpId {
    let op = scf::If::build(builder, condition, types);
    let block = builder.ir.add_block(op.then_region(builder.ir), &[]);
    let results = then(&mut builder.at_end(block));
    scf::Yield::build(&mut builder.at_end(block), &results);
    if !types.is_empty() {
        let block = builder.ir.add_block(op.else_region(builder.ir), &[]);
        scf::Yield::build(&mut builder.at_end(block), otherwise);
    }
    op.id()
}

pub fn primitive_op(at: &mut Builder<'_>, op: Primitive, operands: &[Value], felt: Type) -> OpId {
    let a = operands[0];
    match op {
        Primitive::Hold => llzk::hold(at, a).id(),
        Primitive::Neg => felt::Neg::build(at, a).id(),
        Primitive::Complement => felt::BitNot::build(at, a).id(),
        Primitive::Felt(op) => felt_op(at, op, a, operands[1]),
        Primitive::Compare(how) => boolean::Cmp::build(at, a, operands[1], how).id(),
        Primitive::Not => boolean::Not::build(at, a).id(),
        Primitive::And => boolean::And::build(at, a, operands[1]).id(),
        Primitive::Or => boolean::Or::build(at, a, operands[1]).id(),
        Primitive::ToFelt => cast::ToFelt::build(at, a, None, felt).id(),
        Primitive::Select => arith::Select::build(at, a, operands[1], operands[2]).id(),
        Primitive::Assert(message) => boolean::Assert::build(at, a, Some(message)).id(),
    }
}

pub fn felt_op(at: &mut Builder<'_>, op: FeltOp, a: Value, b: Value) -> OpId {
    match op {
        FeltOp::Add => felt::Add::build(at, a, b).id(),
        FeltOp::Sub => felt::Sub::build(at, a, b).id(),
        FeltOp::Mul => felt::Mul::build(at, a, b).id(),
        FeltOp::Div => felt::Div::build(at, a, b).id(),
        FeltOp::Quotient => felt::UintDiv::build(at, a, b).id(),
        FeltOp::Remainder => felt::UMod::build(at, a, b).id(),
        FeltOp::Pow => felt::Pow::build(at, a, b).id(),
        FeltOp::Shl => felt::Shl::build(at, a, b).id(),
        FeltOp::Shr => felt::Shr::build(at, a, b).id(),
        FeltOp::And => felt::BitAnd::build(at, a, b).id(),
        FeltOp::Or => felt::BitOr::build(at, a, b).id(),
        FeltOp::Xor => felt::BitXor::build(at, a, b).id(),
    }
}
