//! The ops of the routine that is being written.

use llzk_dialects::boolean::Predicate;
use llzk_dialects::{arith, boolean, cast, felt, function};
use llzk_ir::{BlockId, Builder, Ir, Name, OpId, OpView, Position, Span, Type, Value};
use rustc_hash::FxHashMap;

use super::Host;
use crate::operators::Operations;
use crate::tape::FeltOp;
use crate::value::{Number, Scalar, Truth};
use crate::{Result, emit};

/// A scalar. One that is not known is a felt, or an `i1` that stands for 0 or 1.
pub type Term = Scalar<Value>;
pub type Condition = Truth<Value>;

impl From<Condition> for Term {
    fn from(condition: Condition) -> Self {
        match condition {
            Truth::Known(known) => Self::Known(known.into()),
            Truth::Unknown(bit) => Self::Unknown(bit),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Constant {
    Felt(Number),
    Index(u32),
    Bool(bool),
}

pub struct Code<'h> {
    pub host: &'h mut dyn Host,
    pub entry: BlockId,
    /// Where ops go.
    pub block: BlockId,
    /// How many regions are around that block.
    pub depth: usize,
    constants: FxHashMap<Constant, Value>,
}

impl<'h> Code<'h> {
    pub fn new(host: &'h mut dyn Host) -> Self {
        let entry = host.output().0.detached_block();
        Self { host, entry, block: entry, depth: 0, constants: FxHashMap::default() }
    }

    /// Gives a `function.def` that is in no module yet.
    pub fn finish(mut self, name: Name, results: &[Value], span: Span) -> OpId {
        let entry = self.entry;
        function::Return::build(&mut self.at(span), results);
        let ir = self.ir();
        let inputs: Vec<Type> = ir.types_of(ir.arguments(entry)).collect();
        let results: Vec<Type> = ir.types_of(results).collect();
        let at = &mut Builder::new(ir, Position::Detached, span);
        let function =
            emit::declare(at, name, &inputs, &results, None, &[function::ALLOW_NON_NATIVE]);
        ir.append_block(function.body(ir), entry);
        function.id()
    }

    pub fn ir(&mut self) -> &mut Ir {
        self.host.output().0
    }

    pub fn spend(&mut self, steps: u64, span: Span) -> Result<()> {
        self.host.budget().spend(steps, span)
    }

    /// A felt, or an array of them.
    pub fn ty(&mut self, dims: &[u32]) -> Type {
        let (ir, writer) = self.host.output();
        writer.ty(ir, dims)
    }

    pub fn at(&mut self, span: Span) -> Builder<'_> {
        let position = Position::End(self.block);
        Builder::new(self.ir(), position, span)
    }

    /// A builder for what the whole function can see.
    pub fn at_start(&mut self, span: Span) -> Builder<'_> {
        let (entry, ir) = (self.entry, self.ir());
        let position = Position::start(ir, entry);
        Builder::new(ir, position, span)
    }

    /// Writes an op with one result.
    pub fn op<V: OpView>(
        &mut self,
        span: Span,
        build: impl FnOnce(&mut Builder<'_>) -> V,
    ) -> Value {
        let op = build(&mut self.at(span)).id();
        self.ir().results(op)[0]
    }

    /// Writes at the end of another block, which is one region deeper.
    pub fn inside<T>(&mut self, block: BlockId, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.enter(block);
        let result = write(self);
        self.leave(outer);
        result
    }

    /// Gives the block to [`Self::leave`] for.
    pub fn enter(&mut self, block: BlockId) -> BlockId {
        self.depth += 1;
        std::mem::replace(&mut self.block, block)
    }

    pub fn leave(&mut self, outer: BlockId) {
        self.depth -= 1;
        self.block = outer;
    }

    fn constant(&mut self, constant: Constant, span: Span) -> Value {
        if let Some(&value) = self.constants.get(&constant) {
            return value;
        }
        let (ir, writer) = self.host.output();
        let attr = match &constant {
            Constant::Felt(number) => writer.constant(ir, number),
            Constant::Index(index) => ir.index_attr((*index).into()),
            Constant::Bool(truth) => ir.bool_attr(*truth),
        };
        let at = &mut self.at_start(span);
        let value = match constant {
            Constant::Felt(_) => felt::Const::build(at, attr).result(at.ir),
            _ => arith::Constant::build(at, attr).result(at.ir),
        };
        self.constants.insert(constant, value);
        value
    }

    fn is_felt(&mut self, value: Value) -> bool {
        self.ir().type_of(value) == self.ty(&[])
    }

    pub fn as_felt(&mut self, term: &Term, span: Span) -> Value {
        match *term {
            Scalar::Known(ref number) => self.constant(Constant::Felt(number.clone()), span),
            Scalar::Unknown(value) if self.is_felt(value) => value,
            Scalar::Unknown(bit) => {
                let felt = self.ty(&[]);
                self.op(span, |at| cast::ToFelt::build(at, bit, None, felt))
            }
        }
    }

    pub fn as_bit(&mut self, condition: Condition, span: Span) -> Value {
        match condition {
            Truth::Known(truth) => self.constant(Constant::Bool(truth), span),
            Truth::Unknown(bit) => bit,
        }
    }

    pub fn as_kind(&mut self, term: &Term, is_bit: bool, span: Span) -> Value {
        if !is_bit {
            return self.as_felt(term, span);
        }
        let condition = self.truth(term, span);
        self.as_bit(condition, span)
    }

    /// Whether a term is certain to be 0 or 1, without looking into felts.
    pub fn is_bit(&mut self, term: &Term) -> bool {
        match *term {
            Scalar::Known(ref number) => matches!(number, Number::Small(0 | 1)),
            Scalar::Unknown(value) => !self.is_felt(value),
        }
    }

    pub fn index(&mut self, index: u32, span: Span) -> Value {
        self.constant(Constant::Index(index), span)
    }

    pub fn and(&mut self, a: Condition, b: Condition, span: Span) -> Condition {
        a.connect(b, true, |a, b| self.op(span, |at| boolean::And::build(at, a, b)))
    }

    pub fn or(&mut self, a: Condition, b: Condition, span: Span) -> Condition {
        a.connect(b, false, |a, b| self.op(span, |at| boolean::Or::build(at, a, b)))
    }

    pub fn assert(&mut self, condition: Condition, message: &str, span: Span) {
        let (bit, message) = (self.as_bit(condition, span), self.ir().name(message));
        boolean::Assert::build(&mut self.at(span), bit, Some(message));
    }
}

impl Operations for Code<'_> {
    type Id = Value;

    fn felt(&mut self, op: FeltOp, a: &Term, b: &Term, span: Span) -> Term {
        if let Some(same) = op.unchanged_operand(a, b) {
            return Scalar::Unknown(same);
        }
        let [a, b] = [a, b].map(|operand| self.as_felt(operand, span));
        let op = emit::felt_op(&mut self.at(span), op, a, b);
        Scalar::Unknown(self.ir().results(op)[0])
    }

    fn negate(&mut self, a: Value, span: Span) -> Value {
        let a = self.as_felt(&Scalar::Unknown(a), span);
        self.op(span, |at| felt::Neg::build(at, a))
    }

    fn complement(&mut self, a: Value, span: Span) -> Value {
        let a = self.as_felt(&Scalar::Unknown(a), span);
        self.op(span, |at| felt::BitNot::build(at, a))
    }

    fn compare(&mut self, how: Predicate, a: &Term, b: &Term, span: Span) -> Value {
        let [a, b] = [a, b].map(|operand| self.as_felt(operand, span));
        self.op(span, |at| boolean::Cmp::build(at, a, b, how))
    }

    fn choose(&mut self, test: Value, a: &Term, b: &Term, span: Span) -> Term {
        let [a, b] = [a, b].map(|operand| self.as_felt(operand, span));
        Scalar::Unknown(self.op(span, |at| arith::Select::build(at, test, a, b)))
    }

    fn truth(&mut self, a: &Term, span: Span) -> Condition {
        match *a {
            Scalar::Known(ref number) => Truth::Known(!number.is_zero()),
            Scalar::Unknown(bit) if !self.is_felt(bit) => Truth::Unknown(bit),
            Scalar::Unknown(_) => Truth::Unknown(self.compare(Predicate::Ne, a, &Term::ZERO, span)),
        }
    }

    fn not(&mut self, truth: Condition, span: Span) -> Condition {
        match truth {
            Truth::Known(known) => Truth::Known(!known),
            Truth::Unknown(bit) => Truth::Unknown(self.op(span, |at| boolean::Not::build(at, bit))),
        }
    }

    fn indicator(&mut self, truth: Condition, _: Span) -> Term {
        truth.into()
    }
}
