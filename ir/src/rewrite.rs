//! Copying and moving ops, and replacing values.
//!
//! Values have no lists of uses. A [`Rewriter`] instead records each replacement, and applies it to
//! an op's operands when its walk arrives there, so any number of replacements costs one walk.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{BlockId, Builder, Ir, OpId, Property, RegionId, Subject, Value};

/// From the values of an original to those of its copy. A value that is absent stands for itself.
pub type ValueMap = FxHashMap<Value, Value>;

impl Ir {
    /// A detached copy of `op` and all inside it. Every value that it defines is added to `map`.
    pub fn clone_op(&mut self, op: OpId, map: &mut ValueMap) -> OpId {
        let copy = self.clone_without_regions(op);
        self.map_operands(copy, map);
        if let Some(module) = self.included.get(&op).cloned() {
            self.included.insert(copy, module);
        }
        for position in 0..self.regions(op).len() {
            self.clone_region(self.regions(op)[position], self.regions(copy)[position], map);
        }
        map.extend(self.results(op).iter().copied().zip(self.results(copy).iter().copied()));
        copy
    }

    /// Appends copies of the blocks of `from` to `into`.
    pub fn clone_region(&mut self, from: RegionId, into: RegionId, map: &mut ValueMap) {
        let originals = SmallVec::<[BlockId; 1]>::from_slice(self.blocks(from));
        let copies: SmallVec<[BlockId; 1]> =
            originals.iter().map(|&block| self.clone_block(block, into, map)).collect();
        if copies.len() > 1 {
            // A block may use values and branch to blocks that come later in the text.
            let blocks: FxHashMap<_, _> = originals.into_iter().zip(copies.clone()).collect();
            for op in copies.iter().flat_map(|&block| self.ops(block)).collect::<Vec<_>>() {
                self.descendants(op).into_iter().for_each(|user| self.map_operands(user, map));
                let targets: Vec<_> = self.successors(op).iter().map(|old| blocks[old]).collect();
                self.set_successors(op, &targets);
            }
        }
    }

    fn clone_block(&mut self, block: BlockId, into: RegionId, map: &mut ValueMap) -> BlockId {
        let copy = self.add_block(into, &[]);
        for position in 0..self.arguments(block).len() {
            let original = self.arguments(block)[position];
            let argument = self.add_argument(copy, self.type_of(original));
            if let Some(location) = self.location(Subject::Argument(original)) {
                self.set_location(Subject::Argument(argument), location);
            }
            map.insert(original, argument);
        }
        let mut next = self.first_op(block);
        while let Some(op) = next {
            let cloned = self.clone_op(op, map);
            self.insert(cloned, copy, None);
            next = self.next_op(op);
        }
        copy
    }

    /// Sets the property that the op declares under `key`.
    pub fn set(&mut self, op: OpId, key: &str, value: impl Property) {
        let position = self.def(op).property_position(key).expect("the op declares the property");
        let attr = value.write(self);
        self.set_property(op, position, attr);
    }

    pub fn map_operands(&mut self, op: OpId, map: &ValueMap) {
        for operand in self.operands_mut(op) {
            *operand = *map.get(operand).unwrap_or(operand);
        }
    }

    /// `op` and everything inside it, in the order of the text: a list to edit the IR by.
    pub fn descendants(&self, op: OpId) -> Vec<OpId> {
        let mut all = Vec::new();
        self.walk(op, &mut |op| all.push(op));
        all
    }
}

impl Builder<'_> {
    /// Inserts a copy of `op`; see [`Ir::clone_op`].
    pub fn clone_op(&mut self, op: OpId, map: &mut ValueMap) -> OpId {
        let copy = self.ir.clone_op(op, map);
        self.insert(copy);
        copy
    }

    /// Inserts copies of the ops of a block, with `arguments` in place of its own, and gives the
    /// operands of its terminator, which is not copied.
    pub fn clone_body(
        &mut self,
        block: BlockId,
        arguments: &[Value],
        map: &mut ValueMap,
    ) -> Vec<Value> {
        map.extend(self.ir.arguments(block).iter().copied().zip(arguments.iter().copied()));
        let Some(end) = self.ir.last_op(block) else { return Vec::new() };
        let mut next = self.ir.first_op(block);
        while let Some(op) = next.filter(|&op| op != end) {
            self.clone_op(op, map);
            next = self.ir.next_op(op);
        }
        self.ir.operands(end).iter().map(|value| *map.get(value).unwrap_or(value)).collect()
    }

    /// Takes `op` from where it is and inserts it here.
    pub fn move_op(&mut self, op: OpId) {
        self.ir.detach(op);
        self.insert(op);
    }
}

/// The values that a pass has replaced. Make one for each pass, not for each function: its table
/// is as long as the list of all values.
#[derive(Default)]
pub struct Rewriter {
    replacements: SecondaryMap<Value, PackedOption<Value>>,
}

impl Rewriter {
    /// Makes every use of `old` a use of `new`, once a walk or [`Self::apply`] reaches it.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if new != old {
            self.replacements[old] = new.into();
        }
    }

    /// Erases an op, whose results become `values`.
    pub fn replace_op(&mut self, ir: &mut Ir, op: OpId, values: &[Value]) {
        ir.results(op).iter().zip(values).for_each(|(&old, &new)| self.replace(old, new));
        ir.detach(op);
    }

    /// Replaces `op` by the ops of one of its blocks, which gets `arguments`. The operands of the
    /// block's terminator become the results.
    pub fn splice(&mut self, ir: &mut Ir, op: OpId, block: BlockId, arguments: &[Value]) {
        ir.arguments(block).iter().zip(arguments).for_each(|(&old, &new)| self.replace(old, new));
        let end = ir.last_op(block).expect("the block has a terminator");
        while let Some(inner) = ir.first_op(block).filter(|&inner| inner != end) {
            Builder::before(ir, op).move_op(inner);
        }
        let values = ir.operands(end).to_vec();
        self.replace_op(ir, op, &values);
    }

    /// What stands for `value` now.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(next) = self.replacements[value].expand() {
            value = next;
        }
        value
    }

    /// Brings the operands of one op up to date.
    pub fn update(&self, ir: &mut Ir, op: OpId) {
        ir.operands_mut(op).iter_mut().for_each(|operand| *operand = self.resolve(*operand));
    }

    /// Brings the operands of `root` and of all inside it up to date.
    pub fn apply(&mut self, ir: &mut Ir, root: OpId) {
        self.update(ir, root);
        for op in ir.descendants(root) {
            self.update(ir, op);
        }
    }

    /// Visits the ops inside `root` in the order of the text, each with its operands up to date
    /// and before the ops inside it. `visit` may erase the op that it is given and insert ops
    /// around it, and says where to go on. Afterwards every replacement has been applied.
    pub fn walk(
        &mut self,
        ir: &mut Ir,
        root: OpId,
        visit: &mut impl FnMut(&mut Self, &mut Ir, OpId) -> Next,
    ) {
        self.walk_regions(ir, root, visit);
        self.apply(ir, root);
    }

    fn walk_regions(
        &mut self,
        ir: &mut Ir,
        owner: OpId,
        visit: &mut impl FnMut(&mut Self, &mut Ir, OpId) -> Next,
    ) {
        for block in ir.blocks_of(owner) {
            let mut next = ir.first_op(block);
            while let Some(op) = next {
                let previous = ir.previous_op(op);
                next = ir.next_op(op);
                self.update(ir, op);
                match visit(self, ir, op) {
                    Next::Enter if ir.block_of(op).is_some() => self.walk_regions(ir, op, visit),
                    Next::Enter | Next::Skip => {}
                    Next::Revisit => {
                        next = previous.map_or(ir.first_op(block), |op| ir.next_op(op))
                    }
                }
            }
        }
    }
}

/// Where [`Rewriter::walk`] goes after an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Into its regions, unless it was erased, and then to the op that followed it.
    Enter,
    /// To the op that followed it.
    Skip,
    /// To the first of the ops that now stand in its place.
    Revisit,
}

impl Ir {
    /// The blocks of all regions of `op`.
    pub fn blocks_of(&self, op: OpId) -> SmallVec<[BlockId; 2]> {
        self.regions(op).iter().flat_map(|&region| self.blocks(region)).copied().collect()
    }
}
