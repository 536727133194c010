//! Creating ops at a position.

use smallvec::SmallVec;

use crate::{Arity, Attr, BlockId, Ir, NewOp, OpDef, OpId, Span, Type, Value};

/// Where a [`Builder`] puts the ops it creates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// In no block, as a root module is.
    Detached,
    End(BlockId),
    Before(OpId),
}

impl Position {
    /// Right behind `op`. Successive ops built there keep their order.
    pub fn after(ir: &Ir, op: OpId) -> Self {
        let end = || ir.block_of(op).map_or(Self::Detached, Self::End);
        ir.next_op(op).map_or_else(end, Self::Before)
    }

    pub fn start(ir: &Ir, block: BlockId) -> Self {
        ir.first_op(block).map_or(Self::End(block), Self::Before)
    }
}

/// The first argument of every op's `build`.
pub struct Builder<'ir> {
    pub ir: &'ir mut Ir,
    pub position: Position,
    /// The place in the source that new ops come from.
    pub span: Span,
}

impl<'ir> Builder<'ir> {
    pub fn new(ir: &'ir mut Ir, position: Position, span: Span) -> Self {
        Self { ir, position, span }
    }

    /// A builder for ops that go in front of `op`, and come from the same place in the source.
    pub fn before(ir: &'ir mut Ir, op: OpId) -> Self {
        let span = ir.span(op);
        Self::new(ir, Position::Before(op), span)
    }

    /// A builder for the end of `block`, which leaves this one where it is.
    pub fn at_end(&mut self, block: BlockId) -> Builder<'_> {
        Builder::new(self.ir, Position::End(block), self.span)
    }

    /// Inserts a detached op.
    pub fn insert(&mut self, op: OpId) {
        match self.position {
            Position::Detached => {}
            Position::End(block) => self.ir.insert(op, block, None),
            Position::Before(next) => {
                let block = self.ir.block_of(next).expect("the position is inside a block");
                self.ir.insert(op, block, Some(next));
            }
        }
    }

    /// Builds an op with no properties and at most one variadic group, and gives its inferred result.
    pub fn apply(&mut self, def: &'static OpDef, operands: &[Value]) -> Value {
        let op = self.build(def, &[operands], &[], &[]);
        self.ir.results(op)[0]
    }

    /// Creates and inserts an op, given one slice for each declared operand and result group.
    pub fn build(
        &mut self,
        def: &'static OpDef,
        operand_groups: &[&[Value]],
        properties: &[Option<Attr>],
        result_groups: &[&[Type]],
    ) -> OpId {
        let operands: SmallVec<[Value; 8]> =
            operand_groups.iter().copied().flatten().copied().collect();
        let mut results: SmallVec<[Type; 4]> =
            result_groups.iter().copied().flatten().copied().collect();
        if let (Some(infer), true) = (def.infer, results.is_empty()) {
            let types: SmallVec<[Type; 8]> = operands.iter().map(|&v| self.ir.type_of(v)).collect();
            results.push(infer(self.ir, &types, properties).expect("the operands suit the op"));
        }
        let first_variadic = def.operands.iter().position(|group| group.arity == Arity::Many);
        let op = self.ir.create(NewOp {
            def,
            span: self.span,
            operands: &operands,
            first_variadic_len: first_variadic.map_or(0, |at| operand_groups[at].len() as u32),
            properties,
            results: &results,
        });
        self.insert(op);
        op
    }
}
